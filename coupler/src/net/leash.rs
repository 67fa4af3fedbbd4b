//! Keeps ranks that no link ties together from drifting apart, since a command lands where the
//! foremost rank is. Neighbours in a tree grant each other the boundaries that they may pass: as
//! far as links allow anyway, plus what the granter will cover in the next few milliseconds.
#![allow(unsafe_code)]

use seamline_blocks::Rank;
use seamline_case::Timing;
use seamline_case::status::Hold;

use super::{Doing, Net, Poll, Request, tag};
use crate::error::Result;

/// How far ahead of its granter a grant reaches, in nanoseconds.
const REACH: u64 = 20_000_000;
const FAN_OUT: usize = 16;
/// The last grant, which has no limit.
const FREE: u64 = u64::MAX;

struct Tether {
    peer: Rank,
    /// The last boundary that the peer lets this rank pass.
    granted: Option<u64>,
    /// What is being sent and received.
    words: Box<[u64; 2]>,
    send: Request,
    receive: Request,
}

pub(crate) struct Leash {
    tethers: Vec<Tether>,
    /// By how many windows a chain of fresh links can run ahead of its end.
    slack: u64,
    /// The boundary and the busy time of the last grant, and how far beyond the slack it reached.
    last: (u64, u64, u64),
    /// The boundary of the next grant, and the first at which there is anything to do.
    renewal: u64,
    next: u64,
}

/// The parent and the children of `me` in the tree over `ranks`.
fn neighbours(ranks: &[Rank], me: Rank) -> Vec<Rank> {
    let Some(at) = ranks.iter().position(|&rank| rank == me) else { return Vec::new() };
    let parent = at.checked_sub(1).map(|before| &ranks[before / FAN_OUT]);
    parent.into_iter().chain(ranks.iter().skip(at * FAN_OUT + 1).take(FAN_OUT)).copied().collect()
}

impl Leash {
    pub fn new(net: &Net) -> Self {
        let mut peers = neighbours(net.block_ranks(), net.rank);
        // Blocks that exchange by hand may do so in different windows, which a leash would forbid.
        let mut between_blocks = net.case.links.iter().filter(|l| l.from.block != l.to.block);
        if between_blocks.all(|link| link.timing != Timing::Manual) {
            let firsts: Vec<_> =
                net.members.iter().filter_map(|all| all.first().copied()).collect();
            peers.extend(neighbours(&firsts, net.rank));
        }
        let tether = |peer| Tether {
            peer,
            granted: None,
            words: Box::default(),
            send: Request::NONE,
            receive: Request::NONE,
        };
        let (tethers, slack) =
            (peers.into_iter().map(tether).collect(), net.case.schedule.ticks.len());
        Self { tethers, slack: slack as u64, last: (0, 0, 0), renewal: 0, next: 0 }
    }

    /// Returns once this rank may pass `boundary`.
    #[inline]
    pub fn pass(&mut self, net: &Net, boundary: u64) -> Result<()> {
        if boundary < self.next { Ok(()) } else { self.tend(net, boundary) }
    }

    #[cold]
    fn tend(&mut self, net: &Net, boundary: u64) -> Result<()> {
        if boundary >= self.renewal {
            let busy = {
                let readings = net.meter.readings();
                readings.now - readings.times.paused
            };
            let (then, busy_then, reached) = self.last;
            // One quick window says little of the next, so the reach grows by steps.
            let reach =
                (REACH * (boundary - then) / (busy - busy_then).max(1)).min(2 * reached + 1);
            (self.last, self.renewal) = ((boundary, busy, reach), boundary + (reach / 2).max(1));
            self.grant(net, boundary + self.slack + reach)?;
        }
        if self.wait_for(net, boundary)? {
            net.meter.mark(Doing::Waiting);
        }
        let ends = self.tethers.iter().map(|tether| tether.granted.unwrap_or(0).saturating_add(1));
        self.next = ends.fold(self.renewal, u64::min);
        Ok(())
    }

    /// Lets the neighbours go, after the last window.
    pub fn release(&mut self, net: &Net) -> Result<()> {
        self.grant(net, FREE)
    }

    /// Waits until no grant is on its way.
    pub fn close(&mut self, net: &Net) -> Result<()> {
        self.wait_for(net, FREE)?;
        self.tethers.iter_mut().try_for_each(|tether| tether.finish_sending(net))
    }

    fn grant(&mut self, net: &Net, boundary: u64) -> Result<()> {
        for tether in &mut self.tethers {
            tether.finish_sending(net)?;
            tether.words[0] = boundary;
            let word = (&raw const tether.words[0]).cast();
            // SAFETY: the word outlives the request, and is left alone until the request is done.
            tether.send = unsafe { net.job.start_send(word, 8, tether.peer, tag::LEASH, false) };
        }
        Ok(())
    }

    /// Waits until every neighbour has granted `boundary`, and says whether that took any waiting.
    fn wait_for(&mut self, net: &Net, boundary: u64) -> Result<bool> {
        let mut poll = || {
            let states = self.tethers.iter_mut().map(|tether| tether.poll(net, boundary));
            states.fold(Poll::Done, Poll::and)
        };
        if poll() == Poll::Done {
            return Ok(false);
        }
        net.page.set_hold(Some(Hold::Leash));
        net.wait(poll)?;
        net.page.set_hold(None);
        Ok(true)
    }
}

impl Tether {
    fn idle(&self) -> Poll {
        Poll::Idle { link: None, peer: Some(self.peer), on_mpi: true }
    }

    fn finish_sending(&mut self, net: &Net) -> Result<()> {
        net.wait(|| if self.send.is_done() { Poll::Done } else { self.idle() })
    }

    /// Takes every grant that has come.
    fn poll(&mut self, net: &Net, boundary: u64) -> Poll {
        while self.granted != Some(FREE) {
            if !self.receive.is_pending() {
                let word = (&raw mut self.words[1]).cast();
                // SAFETY: the word outlives the request, and is read only once the request is done.
                self.receive = unsafe { net.job.start_receive(word, 8, self.peer, tag::LEASH) };
            }
            if !self.receive.is_done() {
                break;
            }
            self.granted = Some(self.words[1]);
        }
        if self.granted >= Some(boundary) { Poll::Done } else { self.idle() }
    }
}

impl Drop for Tether {
    /// After a failure MPI may still be using the words.
    fn drop(&mut self) {
        if self.send.is_pending() || self.receive.is_pending() {
            std::mem::forget(std::mem::take(&mut self.words));
        }
    }
}
