//! The ids of new particles. From the top, an id holds its block's number plus 1, whether it was
//! sampled, and a serial number. So ids below 2⁵³ are free for a solver's own.

use std::cell::Cell;

use crate::error::{Error, Result};
use crate::net::Net;

const SERIAL_BITS: u32 = 52;

/// The ranks of a block take turns at runs of this many serial numbers, and so need not talk.
const RUN: u64 = 1 << 24;

/// How far a block has got.
#[derive(Clone, Copy, Default)]
pub(super) struct Used {
    /// By this rank, counted within its own runs.
    added: u64,
    /// By the whole block.
    sampled: u64,
    /// Past the highest serial number of each kind that the solver has given back to this rank.
    pub seen: [u64; 2],
}

#[derive(Default)]
pub(super) struct Ids(pub Cell<Used>);

fn id(net: &Net, is_sampled: bool, serial: u64) -> Result<i64> {
    if serial >> SERIAL_BITS > 0 {
        return Err(Error::new(format!("block {} has used up its ids for particles", net.name())));
    }
    let kind = 2 * (net.block.0 as u64 + 1) + u64::from(is_sampled);
    Ok((kind << SERIAL_BITS | serial) as i64)
}

impl Ids {
    /// Gives ids to particles that this rank adds.
    pub fn fill(&self, net: &Net, ids: &mut [i64]) -> Result<()> {
        let (ranks, rank) = (net.block_ranks().len() as u64, u64::from(net.home.rank.0));
        let used = self.0.get();
        for (n, new) in (used.added..).zip(&mut *ids) {
            *new = id(net, false, (n / RUN * ranks + rank) * RUN + n % RUN)?;
        }
        self.0.set(Used { added: used.added + ids.len() as u64, ..used });
        Ok(())
    }

    /// Notes ids that the solver has kept from an earlier run.
    pub fn note(&self, net: &Net, ids: &[i64]) {
        let mut used = self.0.get();
        for &id in ids.iter().filter(|&&id| id >> (SERIAL_BITS + 1) == net.block.0 as i64 + 1) {
            let seen = &mut used.seen[(id >> SERIAL_BITS & 1) as usize];
            *seen = (id as u64 % (1 << SERIAL_BITS) + 1).max(*seen);
        }
        self.0.set(used);
    }

    /// Goes past the ids that any rank has seen.
    pub fn skip(&self, net: &Net, [added, sampled]: [u64; 2]) {
        let (used, round) = (self.0.get(), RUN * net.block_ranks().len() as u64);
        let added = used.added.max(added.div_ceil(round) * RUN);
        self.0.set(Used { added, sampled: used.sampled.max(sampled), ..used });
    }

    /// Counts this many particles as sampled, and gives the id of the next.
    pub fn next_sampled(&self, net: &Net, after: u64) -> Result<i64> {
        let used = self.0.get();
        self.0.set(Used { sampled: used.sampled + after, ..used });
        id(net, true, used.sampled + after)
    }
}
