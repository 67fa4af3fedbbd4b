//! The links of a block at run time: which fire when, and the local work before and after the move.

mod assembly;
mod census;
mod delivery;
mod geography;
mod inlet;
mod manual;
mod outlet;
mod recording;
mod relays;
mod stage;
mod staging;
mod stand_in;
mod sums;
mod wiring;

use std::collections::BTreeMap;

pub(crate) use delivery::{Delivery, typed_transfer};
pub(crate) use inlet::target_port;
pub(crate) use outlet::source_port;
use seamline_blocks::Loan;
use seamline_case::LinkId;
pub(crate) use wiring::plan;

use self::inlet::Inlet;
use self::manual::Manual;
use self::outlet::Outlet;
use self::recording::Recorder;
use self::stage::Stage;
use self::stand_in::StandIn;
use crate::clock::Clock;
use crate::error::{Error, Result};
use crate::mover::Flow;
use crate::net::{Doing, Net};
use crate::registry::CustomTransfer;

/// This rank's ends of its block's links, by link.
#[derive(Default)]
struct Ends {
    outlets: BTreeMap<usize, Outlet>,
    inlets: BTreeMap<usize, Inlet>,
    stand_ins: BTreeMap<usize, StandIn>,
    recorders: BTreeMap<usize, Recorder>,
    transfers: BTreeMap<String, CustomTransfer>,
    /// The loans of the stage in progress. The list keeps its room.
    loans: Vec<Loan>,
}

/// Something that a block does between two windows.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Act {
    /// Meets its partners for lagged links, or to hand on fresh ones.
    Meet(usize),
    /// Waits for fresh links: values of the window to come.
    Await(usize),
    /// Leaves a copy for a block of a later phase.
    Post(usize),
    /// Takes such a copy.
    Collect(usize),
}

/// All links of one block, ready to fire.
#[derive(Default)]
pub(crate) struct Links {
    ends: Ends,
    stages: Vec<Stage>,
    /// The stages that fire at the start, of which those from `steady` on never fire again.
    initial: Vec<usize>,
    steady: usize,
    /// What happens at the end of each window, in order.
    acts: Vec<Act>,
    /// The manual links of this block, by name.
    manual: BTreeMap<String, Manual>,
}

impl Links {
    /// Fires the initial exchanges.
    pub fn begin(&mut self, net: &Net, clock: &Clock) -> Result<()> {
        for &stage in &self.initial {
            // A mean starts as the value itself, which an earlier stage may have brought.
            for link in &self.stages[stage].outgoing {
                self.ends.outlets.get_mut(link).expect("it leaves this block").sample(net, 1.0)?;
            }
            self.stages[stage].run(net, &mut self.ends, clock.time())?;
        }
        self.stages.truncate(self.steady);
        Ok(())
    }

    /// Adds a step that took this share of the window to each running mean.
    pub fn sample(&mut self, net: &Net, share: f64) -> Result<()> {
        self.ends.outlets.values_mut().try_for_each(|outlet| outlet.sample(net, share))
    }

    /// Ends a stretch of the solver's. Kernels that a link is about to wait for belong to it.
    #[inline]
    pub fn stop_computing(&self, net: &Net) -> Result<()> {
        if let Some(gpu) = net.home.open_gpu().filter(|_| net.meter.is_on())
            && self.stages().flat_map(|(_, flows)| flows).any(|flow| flow.route.waits_for_gpu())
        {
            gpu.wait()?;
        }
        net.meter.mark(Doing::Computing);
        Ok(())
    }

    /// Fires what is due once `clock` has ended a window.
    pub fn end_window(&mut self, net: &Net, clock: &Clock) -> Result<()> {
        if let Some((name, _)) = self.manual.iter().find(|(_, manual)| manual.is_started) {
            return Err(Error::new(format!(
                "exchange {name:?} was started and not finished in window {}",
                clock.done
            )));
        }
        self.act(net, clock, |act| !matches!(act, Act::Await(_)))
    }

    /// Waits for the fresh links of the window to come.
    pub fn open_window(&mut self, net: &Net, clock: &Clock) -> Result<()> {
        self.act(net, clock, |act| matches!(act, Act::Await(_)))
    }

    fn act(&mut self, net: &Net, clock: &Clock, is_due: impl Fn(Act) -> bool) -> Result<()> {
        let (Self { ends, stages, acts, .. }, now) = (self, clock.time());
        for act in acts.iter().copied().filter(|act| is_due(*act)) {
            match act {
                Act::Meet(stage) => stages[stage].run(net, ends, now)?,
                Act::Await(stage) => {
                    stages[stage].run(net, ends, clock.time_after(clock.done + 1))?
                }
                Act::Post(stage) => stages[stage].post(net, ends)?,
                Act::Collect(stage) => stages[stage].complete(net, ends, now)?,
            }
            net.meter.mark(match act {
                Act::Post(stage) => Doing::Posting(stage),
                Act::Meet(stage) | Act::Await(stage) | Act::Collect(stage) => {
                    Doing::Exchanging(stage)
                }
            });
        }
        ends.outlets.values_mut().for_each(Outlet::restart_mean);
        Ok(())
    }

    /// Waits until all that this rank has sent is out of its hands, and known to have been taken.
    pub fn close(&mut self, net: &Net) -> Result<()> {
        self.compare_counts(net)?;
        self.stages.iter_mut().try_for_each(|stage| stage.exchange.flush(net))
    }

    /// The links of each stage that have an end in this block, and this rank's part in them.
    pub fn stages(&self) -> impl Iterator<Item = (impl Iterator<Item = LinkId>, &[Flow])> {
        self.stages.iter().map(|Stage { exchange, outgoing, incoming, .. }| {
            (outgoing.iter().chain(incoming).copied().map(LinkId), &exchange.flows[..])
        })
    }

    /// What arrives at this rank.
    pub fn arrivals(&self) -> impl Iterator<Item = &Flow> {
        self.stages().flat_map(|(_, flows)| flows).filter(|flow| flow.is_incoming)
    }
}
