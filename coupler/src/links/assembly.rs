//! Sorts links into stages by the case's schedule, and has the mover open the channels of each.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use seamline_blocks::{DataType, Header};
use seamline_case::{Link, LinkId, Timing};
use seamline_mappings::{Footprint, Writes};

use super::census::Checked;
use super::inlet::Inlet;
use super::manual::Manual;
use super::outlet::{Outlet, array};
use super::stage::Stage;
use super::stand_in::StandIn;
use super::sums::Sums;
use super::{Act, Ends, Links};
use crate::error::Result;
use crate::mover::{Cargo, Order, connect};
use crate::net::{Net, Scope};

/// The links of one stage over the whole job.
#[derive(PartialEq)]
pub(super) struct Group {
    links: Vec<LinkId>,
    /// Whether senders leave a copy, and do not wait for their receivers.
    posted: bool,
}

impl Links {
    /// Lists the stages of the job, the same on every rank, and notes when this block runs each.
    pub(super) fn schedule(&mut self, net: &Net, initial: &[Vec<LinkId>]) -> Vec<Group> {
        let (case, schedule) = (&net.case, &net.case.schedule);
        let mut groups = Vec::new();
        for tick in &schedule.ticks {
            groups.push(Group { links: tick.together.clone(), posted: false });
            groups.push(Group { links: tick.posted.clone(), posted: true });
        }
        let ends = &self.ends;
        let sends = |group: &Group| group.links.iter().any(|id| ends.outlets.contains_key(&id.0));
        let receives = |group: &Group| group.links.iter().any(|id| ends.inlets.contains_key(&id.0));
        let ticks = schedule.ticks.len();
        for tick in (1..=ticks).map(|later| (schedule.phases[net.block.0] + later) % ticks) {
            let (together, posted) = (2 * tick, 2 * tick + 1);
            if tick > 0 && receives(&groups[together]) {
                self.acts.push(Act::Await(together));
            } else if sends(&groups[together]) || receives(&groups[together]) {
                self.acts.push(Act::Meet(together));
            }
            self.acts.extend(sends(&groups[posted]).then_some(Act::Post(posted)));
            let copies =
                (1..2 * ticks).step_by(2).filter(|&posted| tick == 0 && receives(&groups[posted]));
            self.acts.extend(copies.map(Act::Collect));
        }

        let mut named = BTreeMap::<_, Vec<_>>::new();
        for (id, link) in
            case.links.iter().enumerate().filter(|(_, link)| link.timing == Timing::Manual)
        {
            named.entry(link.name.clone().unwrap_or_default()).or_default().push(LinkId(id));
        }
        for (name, links) in named {
            let group = Group { links, posted: true };
            let is_mine = |link: &Link| [link.from.block, link.to.block].contains(&net.block);
            if group.links.iter().any(|id| is_mine(&case.links[id.0])) {
                self.manual.insert(name, Manual { stage: groups.len(), ..Manual::default() });
            }
            groups.push(group);
        }

        self.steady = groups.len();
        for links in initial {
            let group = Group { links: links.clone(), posted: false };
            let known = groups.iter().position(|known| *known == group);
            self.initial.push(known.unwrap_or(groups.len()));
            groups.extend(known.is_none().then_some(group));
        }
        groups
    }
}

/// The stage of each group, made together with every rank of the job.
pub(super) fn assemble(
    net: &Net,
    checked: &[Checked<'_>],
    ends: &Ends,
    groups: &[Group],
) -> Result<Vec<Stage>> {
    let checked: BTreeMap<_, _> = checked.iter().map(|checked| (checked.id, checked)).collect();
    let order = |(number, group): (usize, &Group)| {
        let written = Written::by(group, ends);
        let cargo = group.links.iter().filter_map(|id| checked.get(&id.0)).map(|checked| {
            let (outlet, from) = (ends.outlets.get(&checked.id), &checked.from.0);
            Cargo {
                id: checked.id,
                link: Some(LinkId(checked.id)),
                values: Header { centring: checked.to.0.centring, ..from.clone() },
                types: (
                    if checked.averages { DataType::F64 } else { from.data_type },
                    checked.arriving().data_type,
                ),
                action: checked.action,
                source: outlet
                    .map(Outlet::port)
                    .or_else(|| ends.stand_ins.get(&checked.id).map(StandIn::port)),
                target: ends.inlets.get(&checked.id).map(|inlet| inlet.port()),
                buffered: outlet.is_some_and(|outlet| group.posted || written.disturbs(outlet)),
            }
        });
        Order { cargo: cargo.collect(), number: 1 + number }
    };
    let exchanges =
        connect(net, Scope::Job, &groups.iter().enumerate().map(order).collect::<Vec<_>>())?;
    let stages = groups.iter().zip(exchanges).map(|(group, exchange)| {
        let links = || group.links.iter().map(|id| id.0);
        let outgoing = links().filter(|id| ends.outlets.contains_key(id)).collect();
        let incoming: Vec<_> = links().filter(|id| ends.inlets.contains_key(id)).collect();
        Ok(Stage { exchange, outgoing, sums: sums(net, ends, &incoming)?, incoming })
    });
    net.agree(Scope::Job, stages.collect())
}

/// The sums that the `firing` links change.
fn sums(net: &Net, ends: &Ends, firing: &[usize]) -> Result<Vec<Sums>> {
    let firing: BTreeSet<_> = firing.iter().collect();
    let mut targets = BTreeMap::<_, Vec<_>>::new();
    for (id, inlet) in
        ends.inlets.iter().filter(|(_, inlet)| inlet.treatment.writes != Writes::Alone)
    {
        let target = (Arc::as_ptr(inlet.field.storage()), inlet.field.components());
        targets.entry(target).or_default().push((inlet, firing.contains(id)));
    }
    let changed = targets.values().filter(|terms| terms.iter().any(|(_, fires)| *fires));
    changed.map(|terms| Sums::new(net, terms)).collect()
}

/// What the mover writes into this rank's fields during one stage.
struct Written<'a>(Vec<(&'a Inlet, OnceCell<Footprint>)>);

impl<'a> Written<'a> {
    fn by(group: &Group, ends: &'a Ends) -> Self {
        let inlets = group
            .links
            .iter()
            .filter_map(|id| ends.inlets.get(&id.0))
            .filter(|inlet| inlet.is_live());
        Self(inlets.map(|inlet| (inlet, OnceCell::new())).collect())
    }

    /// Whether the stage writes something that `outlet` sends, which must then be copied first.
    fn disturbs(&self, outlet: &Outlet) -> bool {
        let source = &outlet.field;
        outlet.is_live()
            && self.0.iter().any(|(Inlet { field: target, intake, .. }, footprint)| {
                if !Arc::ptr_eq(source.storage(), target.storage()) {
                    return source.storage().may_alias(target.storage());
                }
                let footprint = footprint.get_or_init(|| {
                    intake.targets().map(|(slot, items)| (array(target, slot), items)).collect()
                });
                let mut pieces = outlet.batches.values().flat_map(|pieces| pieces.iter());
                source.components().intersect(&target.components()).is_some()
                    && pieces.any(|piece| {
                        footprint
                            .overlap(array(source, piece.from), &piece.source_items())
                            .is_some()
                    })
            })
    }
}
