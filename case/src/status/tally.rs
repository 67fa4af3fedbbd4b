//! Where a rank's time has gone, as it last wrote that on its page. Times are in nanoseconds.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::limits;
use crate::model::LinkId;

/// Part of a status page. The memory for links that a case lacks is never touched.
#[repr(C)]
pub struct Tally {
    times: [AtomicU64; 4],
    links: [[AtomicU64; 3]; limits::LINKS],
}

/// The whole time of a rank since its first window.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[allow(missing_docs)]
pub struct Times {
    pub computing: u64,
    pub exchanging: u64,
    pub waiting: u64,
    pub paused: u64,
}

/// The part of that which went on some links.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[allow(missing_docs)]
pub struct LinkTimes {
    pub exchanges: u64,
    pub moving: u64,
    pub waiting: u64,
}

fn store<const N: usize>(cells: &[AtomicU64; N], values: [u64; N]) {
    cells.iter().zip(values).for_each(|(cell, value)| cell.store(value, Relaxed));
}

fn load<const N: usize>(cells: &[AtomicU64; N]) -> [u64; N] {
    cells.each_ref().map(|cell| cell.load(Relaxed))
}

#[allow(missing_docs)]
impl Tally {
    pub fn set_times(&self, Times { computing, exchanging, waiting, paused }: Times) {
        store(&self.times, [computing, exchanging, waiting, paused]);
    }

    pub fn times(&self) -> Times {
        let [computing, exchanging, waiting, paused] = load(&self.times);
        Times { computing, exchanging, waiting, paused }
    }

    pub fn set_link(&self, link: LinkId, LinkTimes { exchanges, moving, waiting }: LinkTimes) {
        store(&self.links[link.0], [exchanges, moving, waiting]);
    }

    pub fn link(&self, link: LinkId) -> LinkTimes {
        let [exchanges, moving, waiting] = load(&self.links[link.0]);
        LinkTimes { exchanges, moving, waiting }
    }
}
