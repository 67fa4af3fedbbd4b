//! A stage: links that fire together, from the loans on their fields to the last local kernel.

use seamline_blocks::Intent;

use super::Ends;
use super::stand_in::StandIn;
use super::sums::Sums;
use crate::error::Result;
use crate::mover::Exchange;
use crate::net::{Net, Scope};

/// This rank's share of links that fire at one point of a window.
#[derive(Default)]
pub(super) struct Stage {
    /// All ranks take the parts that they share in the same order.
    pub parts: Vec<Part>,
    /// Its links that couriers carry, in order.
    pub couriers: Vec<usize>,
    /// Whether senders leave a copy, and do not wait for their receivers.
    pub is_posted: bool,
}

/// The links of a stage that fire in the same windows, and are connected as one.
pub(super) struct Part {
    pub every: u64,
    /// The two blocks, if its links can be planned again.
    pub team: Option<Scope>,
    pub exchange: Exchange,
    /// The links out of this block, and into it.
    pub outgoing: Vec<usize>,
    pub incoming: Vec<usize>,
    pub sums: Vec<Sums>,
}

/// The window that a stage fires for, and the time that its targets then belong to.
#[derive(Clone, Copy)]
pub(super) struct Due {
    pub window: u64,
    pub time: f64,
}

impl Due {
    /// For the start and for manual links, where all parts fire.
    pub fn always(time: f64) -> Self {
        Self { window: 0, time }
    }

    #[inline]
    pub fn includes(self, part: &Part) -> bool {
        part.every == 1 || self.window.is_multiple_of(part.every)
    }
}

impl Stage {
    #[inline]
    fn each(&mut self, due: Due, work: impl FnMut(&mut Part) -> Result<()>) -> Result<()> {
        self.parts.iter_mut().filter(|part| due.includes(part)).try_for_each(work)
    }

    /// The whole stage.
    pub fn run(&mut self, net: &Net, ends: &mut Ends, due: Due) -> Result<()> {
        self.with_loans(net, ends, due, (true, true), |stage, ends| {
            stage.each(due, |part| part.load(ends).and_then(|()| part.exchange.post(net)))?;
            stage.each(due, |part| part.exchange.complete(net))?;
            stage.each(due, |part| part.exchange.flush(net))?;
            stage.settle(net, ends, due)
        })
    }

    /// The sender's half of a stage whose links are all buffered.
    pub fn post(&mut self, net: &Net, ends: &mut Ends, due: Due) -> Result<()> {
        self.with_loans(net, ends, due, (true, false), |stage, _| {
            stage.each(due, |part| part.exchange.post(net))
        })
    }

    /// The receiver's half.
    pub fn complete(&mut self, net: &Net, ends: &mut Ends, due: Due) -> Result<()> {
        self.with_loans(net, ends, due, (false, true), |stage, ends| {
            stage.each(due, |part| part.load(ends).and_then(|()| part.exchange.complete(net)))?;
            stage.settle(net, ends, due)
        })
    }

    fn with_loans(
        &mut self,
        net: &Net,
        ends: &mut Ends,
        due: Due,
        (reads, writes): (bool, bool),
        work: impl FnOnce(&mut Self, &mut Ends) -> Result<()>,
    ) -> Result<()> {
        self.each(due, |part| {
            for link in part.outgoing.iter().filter(|_| reads) {
                let outlet = ends.outlets.get_mut(link).expect("it leaves this block");
                outlet.close_mean(net)?;
                for field in [&outlet.field].into_iter().chain(&outlet.fraction) {
                    ends.loans.push(field.lend_to_mover(Intent::Read)?);
                }
            }
            for link in part.incoming.iter().filter(|_| writes) {
                ends.loans.push(ends.inlets[link].field.lend_to_mover(Intent::Write)?);
            }
            Ok(())
        })?;
        let result = work(self, ends);
        ends.loans.drain(..).try_fold((), |(), loan| Ok(loan.end()?)).and(result)
    }

    /// Takes what arrived in the links' buffers to their targets.
    fn settle(&mut self, net: &Net, ends: &mut Ends, due: Due) -> Result<()> {
        self.each(due, |part| {
            part.incoming.iter().try_for_each(|link| {
                let inlet = &ends.inlets[link];
                inlet.apply_rows(net)?;
                // An iteration records only what it accepts.
                let is_final = |_: &_| due.window == 0 || net.case.links[*link].tolerance.is_none();
                ends.recorders
                    .get_mut(link)
                    .filter(is_final)
                    .map_or(Ok(()), |its| its.record(net))?;
                inlet.settle(&mut ends.transfers)?;
                inlet.field.storage().set_time_stamp(due.time);
                ends.histories.get_mut(link).map_or(Ok(()), |history| history.arrive(net))
            })
        })?;
        self.each(due, |part| part.sums.iter().try_for_each(|sums| sums.run(net)))
    }
}

impl Part {
    /// Has whatever stands in for absent partners get their values ready.
    fn load(&self, ends: &mut Ends) -> Result<()> {
        self.incoming
            .iter()
            .try_for_each(|link| ends.stand_ins.get_mut(link).map_or(Ok(()), StandIn::load))
    }

    /// Its links that have an end in this block.
    pub fn links(&self) -> impl Iterator<Item = usize> {
        self.outgoing.iter().chain(&self.incoming).copied()
    }
}
