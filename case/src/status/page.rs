//! The two sides of a status page.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::{env, fmt, io, process};

use serde::{Deserialize, Serialize};

use super::memory::Memory;
use super::{
    Cause, Failure, Gate, Hold, MESSAGE_BYTES, PAGE_VAR, Stage, State, Tally, Wait, now,
    process_state,
};
use crate::model::{BlockId, LinkId};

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
pub struct Page {
    memory: Memory,
    is_watched: bool,
}

/// What leads another rank of the node to a page.
#[derive(Clone, Serialize, Deserialize)]
pub struct PageKey {
    address: String,
    mark: u64,
}

impl Page {
    /// The page that the launcher made for this rank, or else a new one.
    pub fn from_env() -> io::Result<Self> {
        Self::open(&env::var(PAGE_VAR).unwrap_or_default())
    }

    /// The page at a [`Watch::address`], or else a new one.
    pub fn open(address: &str) -> io::Result<Self> {
        // A script in between may have closed the inherited file, or a container may hide the
        // watcher, so there are two ways to it.
        let found = address
            .split_once(':')
            .and_then(|(pid, fd)| ["self", pid].into_iter().find_map(|pid| Memory::open(pid, fd)));
        let is_watched = found.is_some();
        let memory = found.map_or_else(|| Memory::create(false), Ok)?;
        memory.pid.store(process::id(), Relaxed);
        Ok(Self { memory, is_watched })
    }

    /// Whether a launcher reads this page, and so will tell the user of a failure.
    pub fn is_watched(&self) -> bool {
        self.is_watched
    }

    /// A watch for a thread of this process.
    pub fn watch(&self) -> io::Result<Watch> {
        self.memory.again().map(|memory| Watch { memory })
    }

    /// The key for [`Watch::adopt`]. No other rank of the job has the number `rank`.
    pub fn key(&self, rank: u32) -> PageKey {
        let mark = now() << 32 | u64::from(rank);
        self.memory.mark.store(mark, Relaxed);
        PageKey { address: self.memory.address(), mark }
    }

    /// Whether another rank has adopted it.
    pub fn is_adopted(&self) -> bool {
        self.memory.is_adopted.load(Acquire) != 0
    }

    /// The gate that the rank passes between windows.
    #[inline]
    pub fn gate(&self) -> &Gate {
        &self.memory.gate
    }

    /// Where the rank writes its times.
    pub fn tally(&self) -> &Tally {
        &self.memory.tally
    }

    /// Says what keeps the rank after its window.
    pub fn set_hold(&self, hold: Option<Hold>) {
        self.memory.hold.store(hold.map_or(0, |hold| hold as u32), Release);
    }

    /// Says how far the rank has come.
    pub fn set_stage(&self, stage: Stage) {
        self.memory.stage.store(stage as u32, Release);
    }

    /// Says which window the rank computes, from 1.
    #[inline]
    pub fn set_window(&self, window: u64) {
        self.memory.window.store(window, Relaxed);
    }

    /// Says that the rank can do nothing until another acts. Each call counts as progress.
    #[inline]
    pub fn wait(&self, wait: Wait) {
        self.memory.waits.store(self.memory.waits.load(Relaxed).wrapping_add(1), Relaxed);
        self.memory.wait.store(wait.pack(), Release);
    }

    /// Says that the wait is over.
    #[inline]
    pub fn resume(&self) {
        self.memory.wait.store(0, Relaxed);
    }

    /// Says that the rank gives up. Only the first failure counts.
    pub fn fail(&self, cause: Cause, message: &str) {
        self.memory.fail(cause, message);
    }

    /// Why the rank has given up, or has been told to.
    pub fn failure(&self) -> Option<Failure> {
        self.memory.failure()
    }
}

impl Memory {
    fn fail(&self, cause: Cause, message: &str) {
        if self.failed_at.compare_exchange(0, now().max(1), Relaxed, Relaxed).is_err() {
            return;
        }
        let length = (0..=message.len().min(MESSAGE_BYTES)).rfind(|&n| message.is_char_boundary(n));
        for (cell, byte) in self.message.iter().zip(message.bytes()) {
            cell.store(byte, Relaxed);
        }
        self.message_bytes.store(length.unwrap_or(0) as u32, Relaxed);
        self.cause.store(cause as u32, Release);
    }

    fn failure(&self) -> Option<Failure> {
        let cause = self.cause.load(Acquire);
        let causes = [Cause::Own, Cause::LeftEarly, Cause::Partner];
        let cause = causes.into_iter().find(|&known| known as u32 == cause)?;
        let cells = self.message.iter().take(self.message_bytes.load(Relaxed) as usize);
        let bytes: Vec<_> = cells.map(|cell| cell.load(Relaxed)).collect();
        let message = String::from_utf8_lossy(&bytes).into_owned();
        Some(Failure { cause, message, at: self.failed_at.load(Relaxed) })
    }
}

impl fmt::Debug for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Page").field("watched", &self.is_watched()).finish()
    }
}

/// The side of a keeper or an agent.
pub struct Watch {
    memory: Memory,
}

impl Watch {
    /// Makes a page that the children of this process inherit. It has no name in any file system.
    pub fn new() -> io::Result<Self> {
        Memory::create(true).map(|memory| Self { memory })
    }

    /// Opens the page of another rank of this node, if it can, and marks it as adopted.
    pub fn adopt(key: &PageKey) -> Option<Self> {
        let (pid, fd) = key.address.split_once(':')?;
        let memory =
            Memory::open(pid, fd).filter(|memory| memory.mark.load(Relaxed) == key.mark)?;
        memory.is_adopted.store(1, Release);
        Some(Self { memory })
    }

    /// The value of [`PAGE_VAR`] that leads to this page.
    pub fn address(&self) -> String {
        self.memory.address()
    }

    /// Whether a debugger or a signal holds the process that opened the page.
    pub fn is_stopped(&self) -> bool {
        matches!(process_state(self.memory.pid.load(Relaxed)), Some(('T' | 't', _)))
    }

    /// The rank's gate.
    pub fn gate(&self) -> &Gate {
        &self.memory.gate
    }

    /// The rank's times.
    pub fn tally(&self) -> &Tally {
        &self.memory.tally
    }

    /// What the page says now.
    pub fn state(&self) -> State {
        let stage = self.memory.stage.load(Acquire);
        let hold = self.memory.hold.load(Acquire);
        let stages = [Stage::Joining, Stage::Setup, Stage::Running, Stage::Over, Stage::Finished];
        State {
            stage: stages.into_iter().find(|&known| known as u32 == stage),
            wait: Wait::unpack(self.memory.wait.load(Acquire)),
            hold: [Hold::Gate, Hold::Leash].into_iter().find(|&known| known as u32 == hold),
            waits: self.memory.waits.load(Relaxed),
            window: self.memory.window.load(Relaxed),
        }
    }

    /// Why the rank gave up, if it has.
    pub fn failure(&self) -> Option<Failure> {
        self.memory.failure()
    }

    /// Tells the rank to give up. It sees that in its next long wait.
    pub fn fail(&self, cause: Cause, message: &str) {
        self.memory.fail(cause, message);
    }
}
