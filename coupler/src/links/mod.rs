//! The links of a block at run time: which fire when, and the local work before and after the move.

mod assembly;
mod census;
mod checked;
mod couriers;
mod coverage;
mod delivery;
mod ends;
mod geography;
mod halo;
mod history;
mod inlet;
mod integral;
mod iteration;
mod lowering;
mod manual;
mod outlet;
mod recording;
mod relays;
mod replan;
mod snapshot;
mod stage;
mod staging;
mod stand_in;
mod sums;
mod tiers;
mod weight_file;
mod weighted;
mod wiring;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

pub(crate) use checked::link_error;
pub(crate) use couriers::Courier;
pub(crate) use delivery::{Delivery, typed_transfer};
pub(crate) use inlet::target_port;
pub(crate) use outlet::{array, source_port};
use seamline_case::LinkId;
pub(crate) use wiring::plan;

use self::checked::Checked;
use self::ends::Ends;
use self::iteration::Iteration;
use self::manual::Manual;
use self::stage::{Due, Stage};
use crate::clock::Clock;
use crate::error::{Error, Result};
use crate::hierarchy::Mesh;
use crate::mover::Flow;
use crate::net::{Doing, Net};
use crate::registry::Registry;

/// What an exchange needs of its rank. The declarations are read only to plan again.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub net: &'a Net,
    pub registry: &'a RefCell<Registry>,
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
    /// The links, in the order of the case file.
    checked: Vec<Checked>,
    ends: Ends,
    couriers: couriers::Couriers,
    stages: Vec<Stage>,
    /// The stages that fire at the start, of which those from `steady` on never fire again.
    initial: Vec<usize>,
    steady: usize,
    /// What happens between two windows, in order, and between two iterations.
    acts: Vec<Act>,
    inner_acts: Vec<Act>,
    iteration: Option<Iteration>,
    /// The manual links of this block, by name.
    manual: BTreeMap<String, Manual>,
    /// The links that this rank wants planned again, and what that needs of masked ones.
    asked: BTreeSet<usize>,
    unmasked: weighted::Unmasked,
    composites: tiers::Composites,
    /// Room for asking the other ranks.
    scratch: Vec<f64>,
}

impl Links {
    /// Fires the initial exchanges.
    pub fn begin(
        &mut self,
        context @ Context { net, .. }: Context<'_>,
        clock: &Clock,
    ) -> Result<()> {
        for stage in std::mem::take(&mut self.initial) {
            // A mean starts as the value itself, which an earlier stage may have brought.
            for link in self.stages[stage].parts.iter().flat_map(|part| &part.outgoing) {
                self.ends.outlets.get_mut(link).expect("it leaves this block").sample_once(net)?;
            }
            self.stages[stage].run(net, &mut self.ends, Due::always(clock.time()))?;
            self.send_couriers(context, stage, Due::always(clock.time()))?;
        }
        self.stages.truncate(self.steady);
        Ok(())
    }

    /// Adds a step of `dt` to each running mean.
    pub fn sample(&mut self, net: &Net, dt: f64, window: f64) -> Result<()> {
        self.ends.outlets.values_mut().try_for_each(|outlet| outlet.sample(net, dt, window))
    }

    /// Gives the targets that are linear in time their values at a share of the current window.
    #[inline]
    pub fn read_at(&mut self, net: &Net, clock: &Clock, share: f64) -> Result<()> {
        for (&id, history) in &mut self.ends.histories {
            if share < 1.0 && history.was_skipped() {
                return Err(Error::new(format!(
                    "{} has kept no earlier value, since `steps` takes this window in one step: give it `time = \"linear\"` or `\"hold\"`",
                    net.case.link_name(LinkId(id))
                )));
            }
            history.show(net, share)?;
            history.stamp(clock.time_after(clock.done + 1) - (1.0 - share) * clock.window);
        }
        Ok(())
    }

    /// Ends a stretch of the solver's. Kernels that a link is about to wait for belong to it.
    #[inline]
    pub fn stop_computing(&self, net: &Net) -> Result<()> {
        if let Some(gpu) = net.home.open_gpu().filter(|_| net.meter.is_on())
            && self.flows().any(|flow| flow.route.waits_for_gpu())
        {
            gpu.wait()?;
        }
        net.meter.mark(Doing::Computing);
        Ok(())
    }

    /// Ends the solver's part in the window that `clock` has ended.
    #[inline]
    pub fn close_window(&mut self, net: &Net, clock: &Clock) -> Result<()> {
        if let Some((name, _)) = self.manual.iter().find(|(_, manual)| manual.is_started) {
            return Err(Error::new(format!(
                "exchange {name:?} was started and not finished in window {}",
                clock.done
            )));
        }
        self.ends.histories.values_mut().try_for_each(|history| history.show(net, 1.0))
    }

    /// Whether this block repeats its windows.
    #[inline]
    pub fn iterates(&self) -> bool {
        self.iteration.is_some()
    }

    /// Fires the links of the block's group after an iteration, and says whether they agree.
    pub fn end_iteration(
        &mut self,
        context: Context<'_>,
        clock: &Clock,
        number: u32,
    ) -> Result<bool> {
        self.act(context, clock, (true, false))?;
        let (net, iteration) = (context.net, self.iteration.as_mut().expect("it iterates"));
        let has_converged = iteration.judge(net, &mut self.ends, clock.done, number)?;
        if has_converged {
            iteration.record(net, &mut self.ends)?;
        }
        self.mark_iterating(net);
        Ok(has_converged)
    }

    /// Books the time since the last mark as part of moving the group's links.
    fn mark_iterating(&self, net: &Net) {
        net.meter.mark(match self.inner_acts.first() {
            Some(&(Act::Meet(stage) | Act::Await(stage))) => Doing::Posting(stage),
            _ => Doing::Waiting,
        });
    }

    /// What there is to report of the window that has converged.
    pub fn findings(&self) -> impl Iterator<Item = (&str, f64)> {
        self.iteration.iter().flat_map(Iteration::findings)
    }

    /// Goes back to where the window opened, with the next guess.
    pub fn repeat_window(&mut self, context: Context<'_>, opening: &Clock) -> Result<()> {
        let Context { net, registry } = context;
        self.iteration.as_ref().expect("it iterates").load_guess(&mut self.ends);
        let has_changed = |mesh: &&Rc<Mesh>| {
            mesh.kept.borrow().as_ref().is_some_and(|kept| !kept.is(&mesh.levels()))
        };
        let changed: Vec<_> =
            registry.borrow().meshes.iter().filter(has_changed).cloned().collect();
        for mesh in changed {
            // The guess is for the levels at the window's end, and is carried back with its target.
            self.iteration.as_ref().expect("it iterates").write_guess(net, &mut self.ends)?;
            self.regrid(context, &mesh, || mesh.roll_back(net, registry))?;
        }
        let iteration = self.iteration.as_mut().expect("it iterates");
        iteration.roll_back(net, &registry.borrow(), &mut self.ends, opening)?;
        context.registry.borrow().passengers.values().try_for_each(|its| its.put_back())?;
        self.mark_iterating(context.net);
        self.act(context, opening, (true, true))
    }

    /// Fires what is due once a window is over.
    pub fn end_window(&mut self, context: Context<'_>, clock: &Clock) -> Result<()> {
        self.act(context, clock, (false, false))?;
        self.settle_registers(context)
    }

    /// Waits for the fresh links of the window to come, which the solver may take in one step.
    pub fn open_window(
        &mut self,
        context: Context<'_>,
        clock: &Clock,
        is_one_step: bool,
    ) -> Result<()> {
        let net = context.net;
        self.ends
            .histories
            .values_mut()
            .try_for_each(|history| history.open_window(net, is_one_step))?;
        self.act(context, clock, (false, true))?;
        let Some(iteration) = &mut self.iteration else { return Ok(()) };
        context.registry.borrow().passengers.values().try_for_each(|its| its.keep())?;
        iteration.open(net, &context.registry.borrow(), &mut self.ends, clock.window)?;
        self.mark_iterating(net);
        self.act(context, clock, (true, true))
    }

    /// Does the acts of the block's group or of the job: those that open a window, or the others.
    #[inline]
    fn act(
        &mut self,
        context: Context<'_>,
        clock: &Clock,
        (is_inner, opens): (bool, bool),
    ) -> Result<()> {
        let (net, window) = (context.net, clock.done + u64::from(opens));
        let due = Due { window, time: clock.time_after(window) };
        for n in 0..if is_inner { self.inner_acts.len() } else { self.acts.len() } {
            let act = if is_inner { self.inner_acts[n] } else { self.acts[n] };
            let doing = match act {
                _ if matches!(act, Act::Await(_)) != opens => continue,
                Act::Meet(stage) | Act::Await(stage) => {
                    self.refresh(context, stage, due)?;
                    self.stages[stage].run(net, &mut self.ends, due)?;
                    self.send_couriers(context, stage, due).map(|()| Doing::Exchanging(stage))
                }
                Act::Post(stage) => self.stages[stage]
                    .post(net, &mut self.ends, due)
                    .map(|()| Doing::Posting(stage)),
                Act::Collect(stage) => self.stages[stage]
                    .complete(net, &mut self.ends, due)
                    .map(|()| Doing::Exchanging(stage)),
            };
            net.meter.mark(doing?);
        }
        Ok(())
    }

    /// Waits until all that this rank has sent is out of its hands, and known to have been taken.
    pub fn close(&mut self, net: &Net) -> Result<()> {
        self.compare_counts(net)?;
        self.stages
            .iter_mut()
            .flat_map(|stage| &mut stage.parts)
            .try_for_each(|part| part.exchange.flush(net))
    }

    /// The links of each stage that have an end in this block, and this rank's part in them.
    pub fn stages(
        &self,
    ) -> impl Iterator<Item = (impl Iterator<Item = LinkId>, impl Iterator<Item = &Flow> + Clone)>
    {
        self.stages.iter().map(|Stage { parts, couriers, .. }| {
            (
                parts.iter().flat_map(|part| part.links()).chain(couriers.clone()).map(LinkId),
                parts.iter().flat_map(|part| &part.exchange.flows),
            )
        })
    }

    fn flows(&self) -> impl Iterator<Item = &Flow> {
        self.stages().flat_map(|(_, flows)| flows)
    }

    /// What arrives at this rank.
    pub fn arrivals(&self) -> impl Iterator<Item = &Flow> {
        self.flows().filter(|flow| flow.is_incoming)
    }
}
