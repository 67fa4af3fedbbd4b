//! Collectives on Rust values, for setting up and for reductions. Field data never goes this way.
//! Where a step can fail on some ranks, its collective carries the failure to all of them.
#![allow(unsafe_code)]

use std::collections::BTreeMap;

use mpi::datatype::Equivalence;
use seamline_blocks::{Rank, Totals};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::comm::Combine;
use super::{Comm, Net, Poll, Request, tag};
use crate::error::{Error, Result};

/// The most bytes in one step of setting up.
const MAX_BYTES: usize = i32::MAX as usize;

/// Who takes part in a collective.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    /// Every rank that joined.
    Job,
    /// The ranks of this block.
    Block,
    /// The ranks of some blocks, by the number that [`Net::scope_of`] gives.
    Team(usize),
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("Seamline's own types serialise")
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|_| {
        Error::new("ranks disagree on what they are doing: all ranks of a block must make the same collective calls in the same order")
    })
}

fn check_size(bytes: usize) -> Result<usize> {
    if bytes > MAX_BYTES {
        return Err(Error::new(format!(
            "setting up would take a message of {bytes} bytes, more than {MAX_BYTES}: use larger patches or more ranks"
        )));
    }
    Ok(bytes)
}

impl Net {
    fn comm(&self, scope: Scope) -> &Comm {
        match scope {
            Scope::Job => &self.job,
            Scope::Block => &self.own,
            Scope::Team(number) => &self.team(number).comm,
        }
    }

    /// Waits for a request on heap memory. If the wait fails, MPI may still use it, so it is leaked.
    fn complete<M>(&self, mut request: Request, memory: M) -> Result<M> {
        match self.wait(|| if request.is_done() { Poll::Done } else { Poll::COLLECTIVE }) {
            Ok(()) => Ok(memory),
            Err(error) => {
                std::mem::forget(memory);
                Err(error)
            }
        }
    }

    /// The value that `root`, a rank of the scope, gives. The others give none.
    pub fn broadcast<T: Serialize + DeserializeOwned>(
        &self,
        scope: Scope,
        root: Rank,
        value: Option<&T>,
    ) -> Result<T> {
        let send = |mut bytes: Vec<u8>| {
            // SAFETY: `complete` keeps the vector.
            self.complete(unsafe { self.comm(scope).start_broadcast(&mut bytes, root) }, bytes)
        };
        let mut bytes = value.map(encode).unwrap_or_default();
        let len = send(bytes.len().to_le_bytes().into())?;
        bytes.resize(check_size(usize::from_le_bytes(len.try_into().expect("as sent")))?, 0);
        decode(&send(bytes)?)
    }

    /// Every rank's value, in order of rank.
    pub fn gather<T: Serialize + DeserializeOwned>(
        &self,
        scope: Scope,
        value: &T,
    ) -> Result<Vec<T>> {
        self.gather_on(self.comm(scope), value)
    }

    pub(super) fn gather_on<T: Serialize + DeserializeOwned>(
        &self,
        comm: &Comm,
        value: &T,
    ) -> Result<Vec<T>> {
        let mine = encode(value);
        let (len, mut lens) = (vec![check_size(mine.len())? as i32], vec![0; comm.size()]);
        // SAFETY: `complete` keeps the vectors.
        let (_, lens) =
            self.complete(unsafe { comm.start_gather_even(&len, &mut lens) }, (len, lens))?;
        let mut all = vec![0; check_size(lens.iter().map(|&len| len as usize).sum())?];
        let starts: Vec<_> =
            lens.iter().scan(0, |end, len| Some(std::mem::replace(end, *end + len))).collect();
        // SAFETY: as above.
        let request = unsafe { comm.start_gather(&mine, &mut all, &lens, &starts) };
        let (_, all, lens, starts) = self.complete(request, (mine, all, lens, starts))?;
        starts
            .iter()
            .zip(lens)
            .map(|(&start, len)| decode(&all[start as usize..][..len as usize]))
            .collect()
    }

    /// Combines numbers over the scope in place. `scratch` keeps its room for the next call.
    fn combine<T: Equivalence + Copy>(
        &self,
        scope: Scope,
        values: &mut [T],
        how: Combine,
        scratch: &mut Vec<T>,
    ) -> Result<()> {
        if values.is_empty() || self.comm(scope).size() == 1 {
            return Ok(());
        }
        let mut both = std::mem::take(scratch);
        both.clear();
        (0..2).for_each(|_| both.extend_from_slice(values));
        let (mine, all) = both.split_at_mut(values.len());
        // SAFETY: `complete` keeps the vector.
        *scratch = self.complete(unsafe { self.comm(scope).start_reduce(mine, all, how) }, both)?;
        values.copy_from_slice(&scratch[values.len()..]);
        Ok(())
    }

    /// Adds counts over the scope.
    pub fn add_up(&self, scope: Scope, counts: &mut [i64]) -> Result<()> {
        self.combine(scope, counts, Combine::Sum, &mut Vec::new())
    }

    /// Adds numbers over the scope. MPI gives all ranks the same result. `scratch` keeps its room.
    pub fn sum<T: Equivalence + Copy>(
        &self,
        scope: Scope,
        values: &mut [T],
        scratch: &mut Vec<T>,
    ) -> Result<()> {
        self.combine(scope, values, Combine::Sum, scratch)
    }

    /// Completes a reduction over the block, if all ranks give the same signature, and says whether
    /// they did. The first step has one size for all reductions, so that any two can meet in it.
    pub fn total(
        &self,
        totals: &mut Totals,
        signature: u64,
        scratch: &mut Vec<i64>,
    ) -> Result<bool> {
        let ((sums, peaks), signature) = (totals.integers(), signature as i64);
        let mut first = [0; 2 + Totals::MAX_RESULTS];
        first[..2].copy_from_slice(&[signature, !signature]);
        first[2..][..peaks.len()].copy_from_slice(peaks);
        self.combine(Scope::Block, &mut first, Combine::Max, scratch)?;
        if first[0] != !first[1] {
            return Ok(false);
        }
        peaks.copy_from_slice(&first[2..][..peaks.len()]);
        self.combine(Scope::Block, sums, Combine::Sum, scratch).map(|()| true)
    }

    /// Sends each count to its rank, and receives one from each of `senders`, in order.
    pub fn trade_counts(&self, counts: Vec<(Rank, u64)>, senders: &[Rank]) -> Result<Vec<u64>> {
        let mut received = vec![0u64; senders.len()];
        // SAFETY: `complete` keeps the vectors.
        let requests: Vec<_> = unsafe {
            let sends = counts.iter().map(|(to, count)| {
                self.job.start_send(std::ptr::from_ref(count).cast(), 8, *to, tag::COUNT, false)
            });
            let receives = senders.iter().zip(&mut received).map(|(from, count)| {
                self.job.start_receive(std::ptr::from_mut(count).cast(), 8, *from, tag::COUNT)
            });
            sends.chain(receives).collect()
        };
        let memory = requests
            .into_iter()
            .try_fold((counts, received), |memory, request| self.complete(request, memory))?;
        Ok(memory.1)
    }

    /// The result, if no rank of the scope has an error.
    pub fn agree<T>(&self, scope: Scope, result: Result<T>) -> Result<T> {
        let outbox = result.as_ref().map(|_| BTreeMap::<Rank, ()>::new()).map_err(Error::clone);
        self.mail(scope, outbox)?;
        result
    }

    /// Delivers values to the ranks that they are for, which need not know who writes to them.
    /// If a rank brings an error, all return one, and the first such rank's is the cause.
    pub fn mail<T: Serialize + DeserializeOwned>(
        &self,
        scope: Scope,
        outbox: Result<BTreeMap<Rank, T>>,
    ) -> Result<BTreeMap<Rank, T>> {
        let mut inbox = BTreeMap::new();
        let letters = outbox.map(|mut outbox| {
            inbox.extend(outbox.remove_entry(&self.rank));
            outbox.iter().map(|(&to, value)| (to, encode(value))).collect()
        });
        for (from, bytes) in self.mail_bytes(scope, letters)? {
            inbox.insert(from, decode(&bytes)?);
        }
        Ok(inbox)
    }

    /// As [`Net::mail`], for letters that are bytes already.
    pub fn mail_bytes(&self, scope: Scope, letters: Result<Letters>) -> Result<Letters> {
        let letters = letters.and_then(|letters| {
            letters.iter().try_for_each(|(_, bytes)| check_size(bytes.len()).map(drop))?;
            Ok(letters)
        });
        let (letters, error) =
            letters.map_or_else(|error| (Vec::new(), Some(error)), |letters| (letters, None));
        let (arrived, failed) = match self.deliver(scope, letters, error.is_some()) {
            Ok(delivered) => delivered,
            Err(interrupted) => return Err(error.unwrap_or(interrupted)),
        };
        failed.map_or(Ok(arrived), |failed| Err(self.spread(scope, failed, error)))
    }

    /// A rank joins a reduction once all its letters have been taken, so when that reduction ends
    /// nothing is on its way. It also finds the first rank of the scope that failed.
    fn deliver(
        &self,
        scope: Scope,
        letters: Letters,
        has_failed: bool,
    ) -> Result<(Letters, Option<Rank>)> {
        // A quick rank can be one round ahead of a slow one, but not two.
        let comm = self.comm(scope);
        let (wire, round, team) = match scope {
            Scope::Team(number) => (comm, &self.team(number).round, Some(self.team(number))),
            _ => (&self.job, &self.rounds[usize::from(scope == Scope::Block)], None),
        };
        let first = tag::MAIL + 2 * i32::from(scope == Scope::Block);
        let tag = first + i32::from(round.replace(round.get() ^ 1));
        let mut votes = vec![if has_failed { -i64::from(comm.rank().0) } else { i64::MIN }; 2];
        let (mut arrived, mut vote) = (Letters::new(), None);
        // SAFETY: all these buffers are on the heap, and are leaked if the wait fails.
        let send = |(to, bytes): &(Rank, Vec<u8>)| unsafe {
            let to = team.map_or(*to, |team| team.number_of(*to));
            wire.start_send(bytes.as_ptr(), bytes.len(), to, tag, true)
        };
        let (mut sends, mut receives): (Vec<_>, Vec<Request>) =
            (letters.iter().map(send).collect(), Vec::new());
        let outcome = self.wait(|| {
            if let Some((from, len)) = wire.probe(tag) {
                let mut bytes = seamline_blocks::pages::zeros(len);
                // SAFETY: as above.
                receives.push(unsafe { wire.start_receive(bytes.as_mut_ptr(), len, from, tag) });
                arrived.push((team.map_or(from, |team| team.ranks[from.0 as usize]), bytes));
                return Poll::Progress;
            }
            sends.retain_mut(|send| !send.is_done());
            receives.retain_mut(|receive| !receive.is_done());
            if !sends.is_empty() {
                return Poll::COLLECTIVE;
            }
            let (mine, all) = votes.split_at_mut(1);
            // SAFETY: as above.
            let vote =
                vote.get_or_insert_with(|| unsafe { comm.start_reduce(mine, all, Combine::Max) });
            if vote.is_done() && receives.is_empty() { Poll::Done } else { Poll::COLLECTIVE }
        });
        if let Err(error) = outcome {
            std::mem::forget((letters, arrived, votes));
            return Err(error);
        }
        Ok((arrived, votes[1].checked_neg().map(|rank| Rank(rank as u32))))
    }

    /// The error that this rank returns when `failed`, a rank of the scope, was the first to fail.
    fn spread(&self, scope: Scope, failed: Rank, mine: Option<Error>) -> Error {
        let mine = mine.filter(|_| self.comm(scope).rank() == failed);
        let message = self.broadcast(scope, failed, mine.as_ref().map(Error::to_string).as_ref());
        let rank = match scope {
            Scope::Job => failed,
            Scope::Block => self.block_ranks()[failed.0 as usize],
            Scope::Team(number) => self.team(number).ranks[failed.0 as usize],
        };
        mine.unwrap_or_else(|| {
            let message = message.unwrap_or_else(|interrupted| interrupted.to_string());
            let headline = message.lines().next().unwrap_or_default();
            Error::of_partner(format!("{} reports: {headline}", self.describe(rank)))
        })
    }
}

type Letters = Vec<(Rank, Vec<u8>)>;
