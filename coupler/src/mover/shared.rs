//! The one-copy routes, on which a rank reads or writes its peer's live memory.
//!
//! In round n a rank counts to 2n − 1 when its field may be touched, and to 2n when it has copied
//! its share. Where both can copy, they claim work from opposite ends until they meet, so the one
//! with less else to do takes more.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use seamline_blocks::gpu::Table;
use seamline_blocks::{Rank, Storage};
use seamline_case::LinkId;
use seamline_mappings::{Action, Program};

use super::room::Room;
use super::route::Route;
use super::signal::Signal;
use crate::error::Result;
use crate::net::{Net, Poll};

/// The most shares that one round is cut into.
const MAX_SHARES: usize = 64;

/// One link's copy between this rank's storage and the peer's.
pub(super) struct Copy {
    pub program: Program,
    pub action: Action,
    pub mine: Arc<Storage>,
    pub theirs: Room,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    AwaitingPeer,
    Copying { claimed: usize },
    AwaitingCopy,
    Done,
}

/// A channel of one-copy links between two ranks.
pub(super) struct Shared {
    /// Empty on a rank that leaves the copying to its peer.
    copies: Vec<Copy>,
    chunks: usize,
    signal: Signal,
    /// As between hosts.
    route: Route,
    is_receiver: bool,
    idle: Poll,
    round: u64,
    state: State,
}

impl Shared {
    pub fn new(
        copies: Vec<Copy>,
        signal: Signal,
        route: Route,
        is_receiver: bool,
        (link, peer): (Option<LinkId>, Rank),
    ) -> Self {
        let chunks = copies.iter().map(|copy| copy.program.chunks()).sum();
        let idle = Poll::Idle { link, peer: Some(peer), on_mpi: false };
        Self {
            copies,
            chunks,
            signal,
            route: route.base(),
            is_receiver,
            idle,
            round: 0,
            state: State::Done,
        }
    }

    pub fn begin(&mut self) {
        self.round += 1;
        if self.copies.is_empty() || self.route == Route::Split {
            self.signal.tell(2 * self.round - 1);
        }
        self.state = if self.copies.is_empty() { State::AwaitingCopy } else { State::AwaitingPeer };
    }

    pub fn poll(&mut self, net: &Net) -> Result<Poll> {
        self.state = match self.state {
            State::Done => return Ok(Poll::Done),
            State::AwaitingPeer if self.signal.heard() < 2 * self.round - 1 => return Ok(self.idle),
            State::AwaitingCopy if self.signal.heard() < 2 * self.round => return Ok(self.idle),
            State::AwaitingPeer => State::Copying { claimed: 0 },
            State::AwaitingCopy => State::Done,
            State::Copying { claimed } => match self.claim(claimed) {
                Some(chunks) => {
                    self.copy(chunks, net)?;
                    State::Copying { claimed: claimed + 1 }
                }
                None => {
                    self.signal.tell(2 * self.round);
                    if self.route == Route::Split { State::AwaitingCopy } else { State::Done }
                }
            },
        };
        Ok(if self.state == State::Done { Poll::Done } else { Poll::Progress })
    }

    /// The chunks of this rank's next share, after it has had `claimed` of them.
    fn claim(&self, claimed: usize) -> Option<Range<usize>> {
        if self.route != Route::Split {
            return (claimed == 0).then_some(0..self.chunks);
        }
        // Each rank has its first share by right, which is all that a small copy has.
        let shares = (self.chunks / 2).clamp(2, MAX_SHARES);
        let is_mine = claimed == 0
            || (shares > 2 && {
                // A round adds one for each share to be won, and one for each rank's last try.
                let tries = self.signal.claims(self.is_receiver).fetch_add(1, Relaxed);
                tries % (shares as u64) < shares as u64 - 2
            });
        let share = if self.is_receiver { claimed } else { shares - 1 - claimed };
        let edge = |share: usize| (self.chunks * share).div_ceil(shares);
        is_mine.then(|| edge(share)..edge(share + 1))
    }

    fn copy(&self, mut chunks: Range<usize>, net: &Net) -> Result<()> {
        for Copy { program, action, mine, theirs } in &self.copies {
            if let Some(gpu) = mine.gpu() {
                let mut ends = [mine.table(gpu)?, Table::of(theirs.on(gpu)?)];
                ends.rotate_left(self.is_receiver.into());
                // SAFETY: as below. A GPU does all of a copy, and is waited for before the peer is told.
                unsafe { program.queue(gpu, ends, *action) }?;
                continue;
            }
            let here = chunks.start.min(program.chunks())..chunks.end.min(program.chunks());
            chunks = chunks.start - here.start..chunks.end - here.end;
            let theirs = [AtomicPtr::new(theirs.start())];
            let (from, to) = if self.is_receiver {
                (&theirs[..], mine.bases())
            } else {
                (mine.bases(), &theirs[..])
            };
            // SAFETY: the program was made for these two storages. Both ranks are inside the
            // exchange with their loans, and each chunk is claimed by one of them.
            unsafe { program.run_chunks(here, from, to, *action, &net.home.threads) };
        }
        Ok(self.copies.first().and_then(|copy| copy.mine.gpu()).map_or(Ok(()), |gpu| gpu.wait())?)
    }
}
