//! The mover: replays plans over the best route for each pair of ranks.
//!
//! An [`Exchange`] is all the traffic that falls due together. It has one channel for each peer,
//! direction and route, and polls them in turn, so that no peer waits behind another.
#![allow(unsafe_code)]

mod handshake;
mod leg;
mod pace;
mod room;
mod route;
mod shared;
mod signal;
mod stream;

use std::sync::Arc;

pub(crate) use handshake::{Cargo, Order, Port, connect};
pub(crate) use route::Flow;
pub use route::{Route, Traffic};
use seamline_blocks::Storage;
use seamline_blocks::gpu::Gpu;
use seamline_mappings::{Action, Program};

use self::shared::Shared;
use self::stream::Stream;
use crate::error::Result;
use crate::net::{Net, Poll};

/// A copy within this rank.
struct Local {
    program: Program,
    ends: [Arc<Storage>; 2],
    action: Action,
}

/// This rank's channels for the links that fall due together. Replaying allocates nothing.
///
/// Its caller holds the mover's loans on every field involved for the length of each call.
#[derive(Default)]
pub(crate) struct Exchange {
    local: Vec<Local>,
    shared: Vec<Shared>,
    /// Streams whose sender takes a whole copy before anything is written.
    posted: Vec<Stream>,
    /// All other streams, outgoing first.
    streams: Vec<Stream>,
    /// This rank's GPU, if a peer or MPI touches its fields there, and so must find it at rest.
    lends: Option<Arc<Gpu>>,
    /// What comes and goes, for reports.
    pub flows: Vec<Flow>,
}

impl Exchange {
    /// Copies the sources that are buffered. It waits only for the last copy to have been taken.
    pub fn post(&mut self, net: &Net) -> Result<()> {
        if self.posted.is_empty() {
            return Ok(());
        }
        self.posted.iter_mut().for_each(Stream::begin);
        drive(net, || {
            self.posted
                .iter_mut()
                .try_fold(Poll::Done, |all, stream| Ok(all.and(stream.poll(net)?)))
        })
    }

    /// Sends the other sources and fills every target.
    pub fn complete(&mut self, net: &Net) -> Result<()> {
        self.lends.iter().try_for_each(|gpu| gpu.wait())?;
        self.shared.iter_mut().for_each(Shared::begin);
        self.streams.iter_mut().for_each(Stream::begin);
        let mut local = self.local.iter();
        drive(net, || {
            let mut remote = Poll::Done;
            for stream in &mut self.streams {
                remote = remote.and(stream.poll(net)?);
            }
            for shared in &mut self.shared {
                remote = remote.and(shared.poll(net)?);
            }
            // Local copies wait for a moment when they hold no peer up.
            let next = if remote == Poll::Progress { None } else { local.next() };
            let Some(Local { program, ends: [from, to], action }) = next else { return Ok(remote) };
            // SAFETY: the program was made for these storages, the caller holds their loans, and
            // a source that overlaps a target is posted instead.
            unsafe { program.between(from, to, *action, &net.home.threads) }?;
            Ok(Poll::Progress)
        })
    }

    /// Waits until every posted copy has left this rank.
    pub fn flush(&mut self, net: &Net) -> Result<()> {
        net.wait(|| self.posted.iter_mut().fold(Poll::Done, |all, stream| all.and(stream.flush())))
    }

    /// One whole exchange, with sender and receiver both present.
    pub fn run(&mut self, net: &Net) -> Result<()> {
        self.post(net)?;
        self.complete(net)?;
        self.flush(net)
    }
}

/// Polls until the work is done, or a GPU fails.
#[inline]
fn drive(net: &Net, mut poll: impl FnMut() -> Result<Poll>) -> Result<()> {
    let mut outcome = Ok(());
    net.wait(|| {
        poll().unwrap_or_else(|error| {
            outcome = Err(error);
            Poll::Done
        })
    })?;
    outcome
}
