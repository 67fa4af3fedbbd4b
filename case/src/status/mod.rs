//! The page of memory by which a rank's state reaches the launcher and the hub without MPI.
//! The rank writes its [`Page`]. Its keeper and its agent each have a [`Watch`] on it.

mod gate;
mod lookout;
mod memory;
mod page;
mod tally;

use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

pub use self::gate::{Gate, Setting, Sight};
pub use self::lookout::{LOOK, Lookout, Sign, process_state};
pub use self::page::{Page, PageKey, Watch};
pub use self::tally::{LinkTimes, Tally, Times};
use crate::model::{BlockId, LinkId};

/// The environment variable that leads a rank to its page: `PID:FD` of the watcher's file.
pub const PAGE_VAR: &str = "SEAMLINE_PAGE";
/// The longest message that a page holds. A longer one is cut.
pub const MESSAGE_BYTES: usize = 8192;

/// How far a rank has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Stage {
    /// Inside `join`, waiting for the other programs.
    Joining = 1,
    /// Joined, and before its first window.
    Setup,
    /// In its time loop.
    Running,
    /// Past its last window, and still in the job.
    Over,
    /// Out of the job, in good order.
    Finished,
}

/// What a rank waits for, as far as it knows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Wait {
    /// The link, or none for a ghost fill, a reduction or set-up.
    pub link: Option<LinkId>,
    /// The block of the awaited rank.
    pub block: Option<BlockId>,
    /// The awaited rank, within its block.
    pub rank: Option<usize>,
}

/// What keeps a rank at the boundary after its window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Hold {
    /// The hub, for a pause or a command.
    Gate = 1,
    /// A rank that has fallen behind.
    Leash,
}

/// Why a rank gave up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    /// Seamline found an error here.
    Own = 1,
    /// The solver dropped its block before the last window.
    LeftEarly,
    /// Another rank failed.
    Partner,
}

/// What a rank said when it gave up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// Why.
    pub cause: Cause,
    /// The error, ready to print.
    pub message: String,
    /// When, as [`now`] gives it.
    pub at: u64,
}

/// A page as it stood at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// The stage, or none before `join`.
    pub stage: Option<Stage>,
    /// The window being computed, from 1, or 0 before the first.
    pub window: u64,
    /// What the rank is waiting for.
    pub wait: Option<Wait>,
    /// What keeps it after that window.
    pub hold: Option<Hold>,
    /// The number of calls of [`Page::wait`], which tells a new wait from the same one.
    pub waits: u64,
}

/// Microseconds on the wall clock, which puts the failures of different ranks in order.
pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_micros() as u64)
}
