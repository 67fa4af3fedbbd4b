//! The page of memory by which a rank's state reaches the launcher without MPI.
//! The rank writes its [`Page`], and the process that started it reads it through a [`Watch`].

mod memory;

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{SystemTime, UNIX_EPOCH};
use std::{env, fmt, process};

use serde::{Deserialize, Serialize};

use self::memory::Memory;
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
    /// The number of calls of [`Page::wait`], which tells a new wait from the same one.
    pub waits: u64,
}

/// Microseconds on the wall clock, which puts the failures of different ranks in order.
pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_micros() as u64)
}

/// A wait is one word, so that a reader never sees half of it: a set lowest bit, then link, block
/// and rank at these shifts. Each is stored plus one, and is 0 where unknown.
const WAIT_SHIFTS: [u32; 3] = [1, 22, 43];
const WAIT_MASK: u64 = (1 << 21) - 1;

impl Wait {
    fn pack(self) -> u64 {
        let parts = [self.link.map(|id| id.0), self.block.map(|id| id.0), self.rank];
        let stored =
            parts.map(|part| part.filter(|&n| n < WAIT_MASK as usize).map_or(0, |n| n + 1));
        stored.into_iter().zip(WAIT_SHIFTS).fold(1, |word, (n, shift)| word | (n as u64) << shift)
    }

    fn unpack(word: u64) -> Option<Self> {
        let [link, block, rank] =
            WAIT_SHIFTS.map(|shift| ((word >> shift & WAIT_MASK) as usize).checked_sub(1));
        (word != 0).then_some(Self { link: link.map(LinkId), block: block.map(BlockId), rank })
    }
}

/// The rank's side of the page.
pub struct Page(Memory);

impl Page {
    /// The page that the launcher made for this rank, or else one that nobody reads.
    pub fn from_env() -> Self {
        Self::open(&env::var(PAGE_VAR).unwrap_or_default())
    }

    /// The page at a [`Watch::address`], or else one that nobody reads.
    pub fn open(address: &str) -> Self {
        // A script in between may have closed the inherited file, or a container may hide the
        // watcher, so there are two ways to it.
        let shared = address.split_once(':').and_then(|(pid, fd)| {
            ["self", pid].into_iter().find_map(|pid| Memory::open(&format!("/proc/{pid}/fd/{fd}")))
        });
        let page = Self(shared.unwrap_or_else(Memory::private));
        page.0.pid.store(process::id(), Relaxed);
        page
    }

    /// Whether a launcher reads this page, and so will tell the user of a failure.
    pub fn is_watched(&self) -> bool {
        self.0.is_shared()
    }

    /// Says how far the rank has come.
    pub fn set_stage(&self, stage: Stage) {
        self.0.stage.store(stage as u32, Release);
    }

    /// Says which window the rank computes, from 1.
    #[inline]
    pub fn set_window(&self, window: u64) {
        self.0.window.store(window, Relaxed);
    }

    /// Says that the rank can do nothing until another acts. Each call counts as progress.
    #[inline]
    pub fn wait(&self, wait: Wait) {
        self.0.waits.store(self.0.waits.load(Relaxed).wrapping_add(1), Relaxed);
        self.0.wait.store(wait.pack(), Release);
    }

    /// Says that the wait is over.
    #[inline]
    pub fn resume(&self) {
        self.0.wait.store(0, Relaxed);
    }

    /// Says that the rank gives up. Only the first call counts.
    pub fn fail(&self, cause: Cause, message: &str) {
        if self.0.failed_at.compare_exchange(0, now().max(1), Relaxed, Relaxed).is_err() {
            return;
        }
        let length = (0..=message.len().min(MESSAGE_BYTES)).rfind(|&n| message.is_char_boundary(n));
        for (cell, byte) in self.0.message.iter().zip(message.bytes()) {
            cell.store(byte, Relaxed);
        }
        self.0.message_bytes.store(length.unwrap_or(0) as u32, Relaxed);
        self.0.cause.store(cause as u32, Release);
    }
}

impl fmt::Debug for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Page").field("watched", &self.is_watched()).finish()
    }
}

/// The launcher's side of the page.
pub struct Watch {
    memory: Memory,
    file: OwnedFd,
}

impl Watch {
    /// Makes a page that the children of this process inherit. It has no name in any file system.
    pub fn new() -> io::Result<Self> {
        Memory::create().map(|(memory, file)| Self { memory, file })
    }

    /// The value of [`PAGE_VAR`] that leads to this page.
    pub fn address(&self) -> String {
        format!("{}:{}", process::id(), self.file.as_raw_fd())
    }

    /// The process that opened the page, which a script may have started.
    pub fn pid(&self) -> Option<u32> {
        Some(self.memory.pid.load(Relaxed)).filter(|&pid| pid != 0)
    }

    /// What the page says now.
    pub fn state(&self) -> State {
        let stage = self.memory.stage.load(Acquire);
        let stages = [Stage::Joining, Stage::Setup, Stage::Running, Stage::Over, Stage::Finished];
        State {
            stage: stages.into_iter().find(|&known| known as u32 == stage),
            wait: Wait::unpack(self.memory.wait.load(Acquire)),
            waits: self.memory.waits.load(Relaxed),
            window: self.memory.window.load(Relaxed),
        }
    }

    /// Why the rank gave up, if it has.
    pub fn failure(&self) -> Option<Failure> {
        let cause = self.memory.cause.load(Acquire);
        let causes = [Cause::Own, Cause::LeftEarly, Cause::Partner];
        let cause = causes.into_iter().find(|&known| known as u32 == cause)?;
        let cells =
            self.memory.message.iter().take(self.memory.message_bytes.load(Relaxed) as usize);
        let bytes: Vec<_> = cells.map(|cell| cell.load(Relaxed)).collect();
        let message = String::from_utf8_lossy(&bytes).into_owned();
        Some(Failure { cause, message, at: self.memory.failed_at.load(Relaxed) })
    }
}
