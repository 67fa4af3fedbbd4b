//! The counters by which two ranks of a node keep in step on one channel.
//! Each rank polls only its own memory, so either may free its end as soon as it is done.
#![allow(unsafe_code)]

use std::rc::Rc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use seamline_blocks::Mapping;

use crate::net::Peer;

/// The bytes of one inbox: a pair of cache lines for the counter, and a pair for claims.
pub(super) const INBOX_BYTES: usize = 256;

/// A place in a mapping.
#[derive(Clone)]
pub(super) struct Spot(pub Rc<Mapping>, pub usize);

impl Spot {
    #[inline]
    fn word(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: inboxes are reached through this type alone.
        unsafe { self.0.word(self.1 + offset) }
    }
}

/// A counter in each direction. Counters only ever grow.
pub(super) struct Signal {
    pub mine: Spot,
    pub theirs: Spot,
    pub peer: Rc<Peer>,
}

impl Signal {
    /// Publishes a count, and with it everything that this rank has written.
    #[inline]
    pub fn tell(&self, count: u64) {
        self.theirs.word(0).store(count, Release);
        self.peer.wake();
    }

    /// The peer's latest count.
    #[inline]
    pub fn heard(&self) -> u64 {
        self.mine.word(0).load(Acquire)
    }

    /// The counter from which both ranks claim work. It lies with the receiver.
    #[inline]
    pub fn claims(&self, is_receiver: bool) -> &AtomicU64 {
        if is_receiver { &self.mine } else { &self.theirs }.word(INBOX_BYTES / 2)
    }
}
