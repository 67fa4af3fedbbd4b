//! Sorts links into stages by the case's schedule, and has the mover open the channels of each.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use seamline_blocks::{AnyField, DataType, Header};
use seamline_case::{Link, LinkId, Schedule, Timing};
use seamline_mappings::{Action, Footprint, Writes};

use super::checked::Checked;
use super::inlet::Inlet;
use super::manual::Manual;
use super::outlet::{Outlet, array, source_port};
use super::stage::{Part, Stage};
use super::stand_in::StandIn;
use super::sums::Sums;
use super::{Act, Ends, Links};
use crate::error::Result;
use crate::mover::{Cargo, Exchange, Order, connect};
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
    /// `own` is the block's `[[iterate]]` group.
    pub(super) fn schedule(
        &mut self,
        net: &Net,
        initial: &[Vec<LinkId>],
        own: Option<usize>,
    ) -> Vec<Group> {
        let (case, mut groups) = (&net.case, Vec::new());
        self.acts = self.add_ticks(net, &case.schedule, &mut groups);
        for (number, schedule) in case.schedule.inner.iter().enumerate() {
            let acts = self.add_ticks(net, schedule, &mut groups);
            if own == Some(number) {
                self.inner_acts = acts;
            }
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
        // Blocks may differ on the first stage if a link has moved there from among the posted.
        let skipped = usize::from(case.schedule.ticks.iter().any(|tick| !tick.posted.is_empty()));
        for links in initial {
            let group = Group { links: links.clone(), posted: false };
            let known = (skipped..groups.len()).find(|&known| groups[known] == group);
            self.initial.push(known.unwrap_or(groups.len()));
            groups.extend(known.is_none().then_some(group));
        }
        groups
    }

    /// Adds two groups for each tick of a schedule, and gives what this block does with them.
    fn add_ticks(&self, net: &Net, schedule: &Schedule, all: &mut Vec<Group>) -> Vec<Act> {
        let first = all.len();
        for tick in &schedule.ticks {
            // A sender that may have to plan again cannot leave a copy and go on.
            let (movable, posted) = tick.posted.iter().partition::<Vec<_>, _>(|id| {
                self.link(id.0).is_some_and(Checked::is_movable)
                    || self.couriers.contains_key(&id.0)
            });
            all.push(Group { links: tick.together.clone(), posted: false });
            all.push(Group { links: posted, posted: true });
            all[first].links.extend(movable);
        }
        let (ticks, mut acts) = (schedule.ticks.len(), Vec::new());
        let links = |group: usize| {
            let is_open =
                |id: &&LinkId| self.link(id.0).is_some() || self.couriers.contains_key(&id.0);
            all[group].links.iter().filter(is_open).map(|id| &net.case.links[id.0])
        };
        let sends = |group: usize| links(group).any(|link| link.from.block == net.block);
        let receives = |group: usize| links(group).any(|link| link.to.block == net.block);
        for tick in (1..=ticks).map(|later| (schedule.phases[net.block.0] + later) % ticks) {
            let (together, posted) = (first + 2 * tick, first + 2 * tick + 1);
            if tick > 0 && receives(together) {
                acts.push(Act::Await(together));
            } else if sends(together) || receives(together) {
                acts.push(Act::Meet(together));
            }
            acts.extend(sends(posted).then_some(Act::Post(posted)));
            let copies =
                (first + 1..all.len()).step_by(2).filter(|&posted| tick == 0 && receives(posted));
            acts.extend(copies.map(Act::Collect));
        }
        acts
    }

    /// A link, if it has an end in this block.
    fn link(&self, id: usize) -> Option<&Checked> {
        self.checked.binary_search_by_key(&id, |checked| checked.id).ok().map(|n| &self.checked[n])
    }

    /// Makes the stage of each group, together with every rank of the job.
    pub(super) fn assemble(&mut self, net: &Net, groups: &[Group]) -> Result<()> {
        // Every rank lists a part for each `every` of the case, if only an empty one.
        let periods: BTreeSet<_> = net.case.links.iter().map(|link| link.every).collect();
        for group in groups {
            let mut parts: BTreeMap<_, Vec<_>> =
                periods.iter().map(|&every| ((None, every), Vec::new())).collect();
            for checked in group.links.iter().filter_map(|id| self.link(id.0)) {
                let team = checked.is_movable().then(|| net.scope_of(&checked.blocks()));
                parts.entry((team, checked.link.every)).or_default().push(checked.id);
            }
            let part = |((team, every), mut links): (_, Vec<_>)| {
                links.sort_unstable();
                let outgoing =
                    links.iter().copied().filter(|id| self.ends.outlets.contains_key(id)).collect();
                links.retain(|id| self.ends.inlets.contains_key(id));
                Part {
                    every,
                    team,
                    exchange: Exchange::default(),
                    outgoing,
                    incoming: links,
                    sums: Vec::new(),
                }
            };
            let mut couriers: Vec<_> = group.links.iter().map(|id| id.0).collect();
            couriers.retain(|id| self.couriers.contains_key(id));
            couriers.sort_unstable();
            self.stages.push(Stage {
                couriers,
                parts: parts.into_iter().map(part).collect(),
                is_posted: group.posted,
            });
        }
        let places = self.stages.iter().enumerate().flat_map(|(n, stage)| {
            stage.parts.iter().enumerate().map(move |(m, part)| (part.team, (n, m)))
        });
        let (common, movable): (Vec<_>, Vec<_>) = places.partition(|(team, _)| team.is_none());
        let orders: Vec<_> = common.iter().map(|&(_, place)| self.order(net, place)).collect();
        let exchanges = connect(net, Scope::Job, &orders)?;
        drop(orders);
        for ((_, (stage, part)), exchange) in common.into_iter().zip(exchanges) {
            self.stages[stage].parts[part].exchange = exchange;
        }
        for (team, place) in movable {
            self.connect_part(net, team.expect("it is movable"), place)?;
        }
        self.stages
            .iter_mut()
            .for_each(|stage| stage.parts.retain(|part| part.links().next().is_some()));
        let planned = self.plan_sums(net);
        net.agree(Scope::Job, planned)
    }

    /// Opens the channels of one part of a stage, together with all ranks of its team.
    pub(super) fn connect_part(
        &mut self,
        net: &Net,
        team: Scope,
        place: (usize, usize),
    ) -> Result<()> {
        let exchange = connect(net, team, &[self.order(net, place)])?.remove(0);
        self.stages[place.0].parts[place.1].exchange = exchange;
        Ok(())
    }

    /// What one part of a stage carries. Parts take turns, and so can share a number.
    fn order(&self, net: &Net, (number, part): (usize, usize)) -> Order<'_> {
        let (ends, stage, mut cargo) = (&self.ends, &self.stages[number], Vec::new());
        let written = Written::by(stage, ends);
        for id in stage.parts[part].links().collect::<BTreeSet<_>>() {
            let checked = self.link(id).expect("it has an end here");
            let (outlet, inlet, from) =
                (ends.outlets.get(&id), ends.inlets.get(&id), &checked.from.0);
            let is_buffered = |source: Option<&AnyField>| {
                outlet.is_some_and(|outlet| {
                    stage.is_posted || source.is_some_and(|source| written.disturbs(source, outlet))
                })
            };
            cargo.push(Cargo {
                id,
                link: Some(LinkId(id)),
                values: Header { centring: checked.to.0.centring, ..from.clone() },
                types: (
                    if checked.averages { DataType::F64 } else { from.data_type },
                    if checked.is_corrected() {
                        DataType::F64
                    } else {
                        checked.arriving().data_type
                    },
                ),
                action: checked.action,
                source: outlet
                    .map(Outlet::port)
                    .or_else(|| ends.stand_ins.get(&id).map(StandIn::port)),
                target: inlet.map(Inlet::port),
                buffered: is_buffered(
                    outlet.filter(|outlet| outlet.is_live()).map(|outlet| &outlet.field),
                ),
            });
            let fraction = outlet.and_then(|outlet| outlet.fraction.as_ref());
            cargo.extend(checked.fraction.map(|data_type| Cargo {
                id: net.case.links.len() + id,
                link: Some(LinkId(id)),
                values: Header::new("fraction", data_type),
                types: (data_type, DataType::F64),
                action: Action::COPY,
                source:
                    fraction.zip(outlet).map(|(field, outlet)| source_port(field, &outlet.batches)),
                target: inlet.and_then(Inlet::fraction_port),
                buffered: is_buffered(fraction),
            }));
        }
        Order { cargo, number: 1 + number }
    }

    /// Works out what each stage and each history must add up after writing contributions.
    pub(super) fn plan_sums(&mut self, net: &Net) -> Result<()> {
        for part in self.stages.iter_mut().flat_map(|stage| &mut stage.parts) {
            part.sums = sums(net, &self.ends, &part.incoming)?;
        }
        let adding =
            self.ends.histories.keys().filter(|id| self.ends.inlets[id].contribution.is_some());
        for id in adding.copied().collect::<Vec<_>>() {
            let sums = sums(net, &self.ends, &[id])?;
            self.ends.histories.get_mut(&id).expect("it was listed").sums = sums;
        }
        Ok(())
    }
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

/// What the mover writes into this rank's fields during one stage. Links that can be planned again
/// have no footprint, since they may come to write anything.
struct Written<'a>(Vec<(&'a Inlet, Option<OnceCell<Footprint>>)>);

impl<'a> Written<'a> {
    fn by(stage: &Stage, ends: &'a Ends) -> Self {
        let inlets = stage.parts.iter().flat_map(|part| {
            part.incoming
                .iter()
                .map(|id| (&ends.inlets[id], part.team.is_none().then(OnceCell::new)))
        });
        Self(inlets.filter(|(inlet, _)| inlet.is_live()).collect())
    }

    /// Whether the stage writes something that `outlet` sends of `source`, which must then be copied first.
    fn disturbs(&self, source: &AnyField, outlet: &Outlet) -> bool {
        self.0.iter().any(|(Inlet { field: target, intake, .. }, footprint)| {
            if !Arc::ptr_eq(source.storage(), target.storage()) {
                return source.storage().may_alias(target.storage());
            }
            let meets = |footprint: &OnceCell<Footprint>| {
                let footprint = footprint.get_or_init(|| {
                    intake.targets().map(|(slot, items)| (array(target, slot), items)).collect()
                });
                let mut pieces = outlet.batches.values().flat_map(|pieces| pieces.iter());
                pieces.any(|piece| {
                    footprint.overlap(array(source, piece.from), &piece.source_items()).is_some()
                })
            };
            source.components().intersect(&target.components()).is_some()
                && footprint.as_ref().is_none_or(meets)
        })
    }
}
