//! The gate at which a rank can be held between two windows, by a thread of another process.
//! Passing an open gate costs one store and one load. Boundary `n` comes after `n` windows.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;

use rustix::thread::futex;

/// Part of a status page. It starts shut.
#[repr(C)]
pub struct Gate {
    /// One more than the last boundary that the rank reached.
    reached: AtomicU64,
    /// The first boundary that it may not pass.
    limit: AtomicU64,
    orders: AtomicU32,
    flags: AtomicU32,
    /// Counts the changes, for the rank to sleep on.
    changes: AtomicU32,
}

/// How a gate is set.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Setting {
    /// The first boundary that the rank may not pass, if there is one.
    pub limit: Option<u64>,
    /// Whether the run ends where the rank stands.
    pub stops: bool,
    /// Whether every rank of the job stands at the limit, so that none needs this one's help.
    pub is_still: bool,
}

/// What a rank that is held sees.
#[derive(Clone, Copy, Debug)]
pub struct Sight {
    /// The setting.
    pub setting: Setting,
    /// The number of orders that have been given so far.
    pub orders: u32,
    changes: u32,
}

/// The rank's side.
impl Gate {
    /// Arrives at a boundary, and says whether the rank may pass it.
    ///
    /// The rank stores and then loads, and so does whoever shuts the gate. So either the rank sees
    /// the gate shut, or the other sees that it has come this far.
    #[inline]
    pub fn arrive(&self, boundary: u64) -> bool {
        self.reached.store(boundary + 1, SeqCst);
        boundary < self.limit.load(SeqCst)
    }

    /// Looks again. An order comes after the setting that it belongs to, so it is read first.
    pub fn look(&self) -> Sight {
        let (changes, orders) = (self.changes.load(SeqCst), self.orders.load(SeqCst));
        let limit = Some(self.limit.load(SeqCst)).filter(|&limit| limit != u64::MAX);
        let flags = self.flags.load(SeqCst);
        let setting = Setting { limit, stops: flags & 1 != 0, is_still: flags & 2 != 0 };
        Sight { setting, orders, changes }
    }

    /// Sleeps for at most `limit`, which is under a second, unless something changed since `sight`.
    pub fn sleep(&self, sight: &Sight, limit: Duration) {
        let limit = futex::Timespec { tv_sec: 0, tv_nsec: limit.subsec_nanos().into() };
        // A change, a time-out and a signal all mean the same: look again.
        let _ = futex::wait(&self.changes, futex::Flags::empty(), sight.changes, Some(&limit));
    }
}

/// The side of whoever holds the rank.
impl Gate {
    /// Sets the gate. Whatever [`Gate::reached`] then gives, the rank will pass no later boundary
    /// that the setting forbids.
    pub fn set(&self, Setting { limit, stops, is_still }: Setting) {
        self.flags.store(u32::from(stops) | u32::from(is_still) << 1, SeqCst);
        self.limit.store(limit.unwrap_or(u64::MAX), SeqCst);
        self.wake();
    }

    /// Tells a rank that stands at the limit that its block has one more order to carry out.
    pub fn order(&self) {
        self.orders.fetch_add(1, SeqCst);
        self.wake();
    }

    /// The last boundary that the rank has reached.
    pub fn reached(&self) -> Option<u64> {
        self.reached.load(SeqCst).checked_sub(1)
    }

    fn wake(&self) {
        self.changes.fetch_add(1, Relaxed);
        let _ = futex::wake(&self.changes, futex::Flags::empty(), 1);
    }
}
