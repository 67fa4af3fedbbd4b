//! This rank's ends of its block's links, and how a plan becomes them.

use std::collections::BTreeMap;

use seamline_blocks::Loan;
use seamline_case::{LinkId, Time};
use seamline_mappings::Plan;

use super::checked::Checked;
use super::coverage;
use super::history::History;
use super::inlet::{Inlet, Treatment};
use super::outlet::Outlet;
use super::recording::Recorder;
use super::stand_in::StandIn;
use crate::error::Result;
use crate::net::Net;
use crate::registry::{CustomTransfer, Registry};

/// The ends, by link.
#[derive(Default)]
pub(super) struct Ends {
    pub outlets: BTreeMap<usize, Outlet>,
    pub inlets: BTreeMap<usize, Inlet>,
    pub histories: BTreeMap<usize, History>,
    pub stand_ins: BTreeMap<usize, StandIn>,
    pub recorders: BTreeMap<usize, Recorder>,
    pub transfers: BTreeMap<String, CustomTransfer>,
    /// The loans of the stage in progress. The list keeps its room.
    pub loans: Vec<Loan>,
}

impl Ends {
    /// Makes the ends that a link has in this block.
    pub fn open(
        &mut self,
        net: &Net,
        registry: &Registry,
        checked: &Checked,
        plan: Plan,
    ) -> Result<()> {
        let &Checked { id, ref link, .. } = checked;
        if link.from.block == net.block {
            self.outlets.insert(id, Outlet::new(net, checked, registry, plan.outgoing.clone())?);
        }
        if link.to.block != net.block {
            return Ok(());
        }
        let inlet = self.inlet(net, registry, checked, plan)?;
        let is_recorded = |_: &_| link.from.block != net.block && !checked.is_constant;
        if let Some(folder) = net.case.run.record.as_ref().filter(is_recorded) {
            self.recorders
                .insert(id, Recorder::new(net, folder, LinkId(id), &inlet, checked.arriving())?);
        }
        let is_iterated = link.tolerance.is_some() && !net.case.iterations.is_empty();
        if is_iterated || checked.is_linear() {
            // A solver that iterates may read at any time, also when it runs alone.
            let is_asked_for = link.time == Some(Time::Linear) || link.tolerance.is_some();
            self.histories
                .insert(id, History::new(&inlet, checked.is_linear(), is_asked_for, is_iterated));
        }
        self.inlets.insert(id, inlet);
        Ok(())
    }

    /// Has the ends of a link follow a new plan.
    pub fn reopen(
        &mut self,
        net: &Net,
        registry: &Registry,
        checked: &Checked,
        plan: Plan,
    ) -> Result<()> {
        let id = checked.id;
        if let Some(outlet) = self.outlets.get_mut(&id) {
            outlet.batches = plan.outgoing.clone();
        }
        if checked.link.to.block != net.block {
            return Ok(());
        }
        let inlet = self.inlet(net, registry, checked, plan)?;
        self.recorders.get_mut(&id).map_or(Ok(()), |recorder| recorder.follow(&inlet))?;
        self.histories.get_mut(&id).map_or(Ok(()), |history| history.follow(net, &inlet))?;
        self.inlets.insert(id, inlet);
        Ok(())
    }

    fn inlet(
        &self,
        net: &Net,
        registry: &Registry,
        checked: &Checked,
        plan: Plan,
    ) -> Result<Inlet> {
        let field = registry.fields[&checked.link.to.field].clone();
        let intake = self.stand_ins.get(&checked.id).map_or(plan.intake, |its| its.intake.clone());
        if let Some(end) = &checked.link.coverage {
            coverage::show(&registry.fields[&end.field], &intake)?;
        }
        let treatment = Treatment {
            writes: checked.writes,
            resampling: checked.resampling(),
            custom: checked.custom().cloned(),
            has_fraction: checked.fraction.is_some(),
        };
        Inlet::new(net, field, intake, treatment, checked.arriving())
    }
}
