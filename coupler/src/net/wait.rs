//! The one way in which a rank waits: it spins, then yields, then sleeps, and all the while keeps
//! MPI moving. A long wait says what it is for, and any wait ends when another rank fails.
#![allow(unsafe_code)]

use std::time::{Duration, Instant};

use seamline_blocks::Rank;
use seamline_case::LinkId;
use seamline_case::status::Wait;

use super::{Net, tag};
use crate::error::{Error, Result};

/// How long a rank with a core of its own spins, and until when it then yields.
const SPIN: Duration = Duration::from_micros(50);
const YIELD: Duration = Duration::from_micros(500);

/// The longest sleep, where a peer will ring and where only MPI can end the wait.
const LONGEST_SLEEP: [Duration; 2] = [Duration::from_millis(10), Duration::from_millis(1)];

/// After this long a wait shows on the status page, and after this long on the terminal if no
/// launcher watches the page.
const PUBLISH: Duration = Duration::from_millis(1);
const COMPLAIN: Duration = Duration::from_secs(30);

/// What one look at an operation found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Poll {
    /// It is over.
    Done,
    /// It moved on.
    Progress,
    /// It waits.
    Idle {
        link: Option<LinkId>,
        peer: Option<Rank>,
        /// Whether it waits for MPI, which cannot ring the bell.
        on_mpi: bool,
    },
}

impl Poll {
    /// Waiting for no rank in particular.
    pub const COLLECTIVE: Self = Self::Idle { link: None, peer: None, on_mpi: true };

    /// Waiting for a thread or for the hub, which cannot ring the bell either.
    pub const OUTSIDE: Self = Self::COLLECTIVE;

    /// The state of two operations together.
    #[inline]
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Done, either) | (either, Self::Done) => either,
            (Self::Progress, _) | (_, Self::Progress) => Self::Progress,
            (_, Self::Idle { on_mpi: true, .. }) => other,
            _ => self,
        }
    }
}

impl Net {
    /// Polls until the operation is over.
    #[inline]
    pub fn wait(&self, mut poll: impl FnMut() -> Poll) -> Result<()> {
        loop {
            match poll() {
                Poll::Done => return Ok(()),
                Poll::Progress => {}
                Poll::Idle { .. } if self.idle(&mut poll)? == Poll::Done => return Ok(()),
                Poll::Idle { .. } => {}
            }
        }
    }

    /// Waits for the first sign of progress.
    fn idle(&self, poll: &mut impl FnMut() -> Poll) -> Result<Poll> {
        let since = Instant::now();
        let spin = if self.node.cores >= 1.0 { SPIN } else { Duration::ZERO };
        loop {
            let waited = since.elapsed();
            if waited > YIELD {
                let woken = self.sleep(since, poll);
                self.node.bell.disarm();
                self.page.resume();
                self.meter.add_wait(since.elapsed());
                return woken;
            }
            for _ in 0..if waited < spin { 16 } else { 1 } {
                if let found @ (Poll::Done | Poll::Progress) = poll() {
                    self.meter.add_wait(waited);
                    return Ok(found);
                }
                std::hint::spin_loop();
            }
            if waited >= spin {
                std::thread::yield_now();
            }
        }
    }

    #[cold]
    fn sleep(&self, since: Instant, poll: &mut dyn FnMut() -> Poll) -> Result<Poll> {
        let (mut published, mut complained) = (false, self.page.is_watched());
        loop {
            self.node.bell.arm();
            let (link, peer, on_mpi) = match poll() {
                Poll::Idle { link, peer, on_mpi } => (link, peer, on_mpi),
                found => return Ok(found),
            };
            self.check_interruptions()?;
            let waited = since.elapsed();
            if waited > PUBLISH && !std::mem::replace(&mut published, true) {
                let place = peer.and_then(|peer| self.places.get(peer.0 as usize));
                self.page.wait(Wait {
                    link,
                    block: place.map(|p| p.0),
                    rank: place.map(|p| p.1 as usize),
                });
            }
            if waited > COMPLAIN && !std::mem::replace(&mut complained, true) {
                let whom = peer.map_or("other ranks".into(), |peer| self.describe(peer));
                let what =
                    link.map_or(String::new(), |link| format!(" on {}", self.case.link_name(link)));
                eprintln!(
                    "seamline: block {} has waited {COMPLAIN:?} for {whom}{what}",
                    self.name()
                );
            }
            // Short against the wait so far, so that sleeping adds little to it.
            self.node.bell.sleep((waited / 16).min(LONGEST_SLEEP[usize::from(on_mpi)]));
        }
    }

    /// Keeps MPI moving, and fails if another rank has, or the hub or the solver ends the wait.
    pub fn check_interruptions(&self) -> Result<()> {
        if let Some(failure) = self.page.failure() {
            return Err(Error::of_partner(failure.message));
        } else if self.job.probe(tag::FAILED).is_some() {
            return Err(Error::of_partner("another rank of the job has failed".into()));
        }
        self.interrupt.borrow().as_ref().map_or(Ok(()), |check| check())
    }

    /// Tells a few ranks that this one has failed. Each that hears of it fails and tells more.
    pub fn announce_failure(&self) {
        if mpi::is_finalized() {
            return;
        }
        let size = self.job.size() as u32;
        for step in (0..size.next_power_of_two().ilog2()).map(|bit| 1 << bit) {
            let to = Rank((self.rank.0 + step) % size);
            // SAFETY: an empty message reads no memory.
            unsafe { self.job.start_send([].as_ptr(), 0, to, tag::FAILED, false) }.is_done();
        }
    }
}
