//! Turns regular looks at a page into news of what has changed.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Failure, State, Watch};

/// The time between two looks.
pub const LOOK: Duration = Duration::from_millis(250);
const LOOKS_A_SECOND: u32 = 4;

/// News of a rank.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sign {
    /// Its page has changed.
    State(State),
    /// It has spent one more second in the same wait, and no debugger holds it.
    StillWaiting,
    /// It gave up.
    Failed(Failure),
}

/// What has been told of one page.
#[derive(Default)]
pub struct Lookout {
    /// The page as last told.
    pub state: State,
    /// Whether a failure has been told.
    pub has_failed: bool,
    looks: u32,
}

impl Lookout {
    /// Takes the look that is due every [`LOOK`].
    pub fn look(&mut self, watch: &Watch) -> Option<Sign> {
        let state = watch.state();
        if state != self.state {
            (self.state, self.looks) = (state, 0);
            return Some(Sign::State(state));
        }
        self.looks = (self.looks + 1) % LOOKS_A_SECOND;
        let waits = state.wait.is_some() && self.looks == 0;
        (waits && !watch.is_stopped()).then_some(Sign::StillWaiting)
    }

    /// The rank's failure, once, after the state in which it failed.
    pub fn failure(&mut self, watch: &Watch) -> Vec<Sign> {
        let Some(failure) = watch.failure().filter(|_| !self.has_failed) else { return Vec::new() };
        self.has_failed = true;
        self.look(watch).into_iter().chain([Sign::Failed(failure)]).collect()
    }
}

/// The state of a process as the kernel's letter for it, and the id of its parent.
pub fn process_state(pid: u32) -> Option<(char, i32)> {
    let bytes = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let mut fields = text.rsplit_once(')')?.1.split_whitespace();
    Some((fields.next()?.parse().ok()?, fields.next()?.parse().ok()?))
}
