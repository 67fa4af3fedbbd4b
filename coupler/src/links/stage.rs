//! A stage: links that fire together, from the loans on their fields to the last local kernel.

use seamline_blocks::Intent;

use super::Ends;
use super::stand_in::StandIn;
use super::sums::Sums;
use crate::error::Result;
use crate::mover::Exchange;
use crate::net::Net;

/// This rank's share of links that fire together.
pub(super) struct Stage {
    pub exchange: Exchange,
    /// The links out of this block, and into it.
    pub outgoing: Vec<usize>,
    pub incoming: Vec<usize>,
    pub sums: Vec<Sums>,
}

impl Stage {
    /// The whole stage. Its targets then belong to `time`.
    pub fn run(&mut self, net: &Net, ends: &mut Ends, time: f64) -> Result<()> {
        self.with_loans(ends, (true, true), |stage, ends| {
            stage.load(ends)?;
            stage.exchange.run(net)?;
            stage.settle(net, ends, time)
        })
    }

    /// The sender's half of a stage whose links are all buffered.
    pub fn post(&mut self, net: &Net, ends: &mut Ends) -> Result<()> {
        self.with_loans(ends, (true, false), |stage, _| stage.exchange.post(net))
    }

    /// The receiver's half.
    pub fn complete(&mut self, net: &Net, ends: &mut Ends, time: f64) -> Result<()> {
        self.with_loans(ends, (false, true), |stage, ends| {
            stage.load(ends)?;
            stage.exchange.complete(net)?;
            stage.settle(net, ends, time)
        })
    }

    fn with_loans(
        &mut self,
        ends: &mut Ends,
        (reads, writes): (bool, bool),
        work: impl FnOnce(&mut Self, &mut Ends) -> Result<()>,
    ) -> Result<()> {
        for link in self.outgoing.iter().filter(|_| reads) {
            ends.loans.push(ends.outlets[link].field.lend_to_mover(Intent::Read)?);
        }
        for link in self.incoming.iter().filter(|_| writes) {
            ends.loans.push(ends.inlets[link].field.lend_to_mover(Intent::Write)?);
        }
        let result = work(self, ends);
        ends.loans.drain(..).try_fold((), |(), loan| Ok(loan.end()?)).and(result)
    }

    /// Has whatever stands in for absent partners get their values ready.
    fn load(&self, ends: &mut Ends) -> Result<()> {
        self.incoming
            .iter()
            .try_for_each(|link| ends.stand_ins.get_mut(link).map_or(Ok(()), StandIn::load))
    }

    /// Takes what arrived in the links' buffers to their targets.
    fn settle(&self, net: &Net, ends: &mut Ends, time: f64) -> Result<()> {
        for link in &self.incoming {
            ends.recorders.get_mut(link).map_or(Ok(()), |recorder| recorder.record(net))?;
            let inlet = &ends.inlets[link];
            inlet.settle(&mut ends.transfers)?;
            inlet.field.storage().set_time_stamp(time);
        }
        self.sums.iter().try_for_each(|sums| sums.run(net))
    }
}
