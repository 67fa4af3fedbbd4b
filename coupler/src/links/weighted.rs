//! Plans the links that have weights or masks. Only the two blocks of a link take part, and the
//! links between the same two are planned side by side, so that both directions compute at once.

use std::collections::BTreeMap;
use std::sync::Arc;

use seamline_blocks::{AnyField, Element, Header, with_type};
use seamline_case::{End, Map, Outside};
use seamline_mappings::sparse::{Items, Origin, Party, Progress, Request, Round, Rule};
use seamline_mappings::{Intake, PlanError};

use super::checked::{Checked, link_error};
use super::lowering::Lowering;
use super::weight_file;
use super::wiring::Plans;
use crate::error::{Error, Result};
use crate::net::{Net, Scope};
use crate::registry::Registry;

/// What each masked link would bring if it had no masks.
pub(super) type Unmasked = BTreeMap<usize, Arc<Intake>>;

impl Checked {
    /// Whether two links have the same rows.
    fn is_planned_as(&self, other: &Self) -> bool {
        let key = |checked: &'_ Self| {
            let end = |header: &Header| {
                (header.centring, header.amount, header.mask.clone(), header.areas.clone())
            };
            (
                checked.grids(),
                [&checked.from.0, &checked.to.0].map(end),
                checked.link.outside,
                checked.fraction.is_some(),
            )
        };
        [self.lowering, other.lowering] == [Lowering::Rows; 2]
            && self.link.map == other.link.map
            && key(self) == key(other)
    }
}

/// This rank's plans of some links, made together with all ranks of their blocks.
pub(super) fn plan(
    net: &Net,
    registry: &Registry,
    links: &[&Checked],
    unmasked: &Unmasked,
    is_first: bool,
) -> Result<Plans> {
    let (mut teams, mut twins) = (BTreeMap::<_, Vec<&Checked>>::new(), Vec::new());
    for &checked in links {
        let team = teams.entry(net.scope_of(&checked.blocks())).or_default();
        match team.iter().find(|known| known.is_planned_as(checked)) {
            Some(known) => twins.push((checked.id, known.id)),
            None => team.push(checked),
        }
    }
    let mut plans = Plans::new();
    for (team, links) in teams {
        plans.extend(plan_in(net, team, &links, |checked| {
            request(net, registry, checked, unmasked, is_first)
        })?);
    }
    for (id, known) in twins {
        plans.insert(id, plans[&known].clone());
    }
    Ok(plans)
}

fn refuse(net: &Net, checked: &Checked, cause: PlanError) -> Error {
    link_error(&net.case, &checked.link, "cannot map its fields", &checked.link.map_span, cause)
}

fn plan_in(
    net: &Net,
    team: Scope,
    links: &[&Checked],
    request: impl Fn(&Checked) -> Result<Request>,
) -> Result<Plans> {
    let task = |&checked| Ok((checked, request(checked)?.task(&net.home.threads), None));
    let (mut tasks, mut plans) = (links.iter().map(task).collect::<Result<Vec<_>>>(), Plans::new());
    loop {
        let mut waiting = Vec::new();
        let stepped = tasks.and_then(|tasks| {
            tasks.into_iter().try_for_each(|(checked, mut task, outcome): (&Checked, _, _)| {
                match task.step(outcome).map_err(|cause| refuse(net, checked, cause))? {
                    Progress::Done(plan) => _ = plans.insert(checked.id, plan),
                    Progress::Needs(round) => waiting.push((checked, task, round)),
                }
                Ok(())
            })
        });
        net.agree(team, stepped)?;
        if waiting.is_empty() {
            return Ok(plans);
        }
        let served = waiting
            .into_iter()
            .map(|(checked, task, round)| Ok((checked, task, Some(serve(net, team, round)?))));
        tasks = Ok(served.collect::<Result<_>>()?);
    }
}

fn serve(net: &Net, team: Scope, round: Round) -> Result<Round> {
    Ok(match round {
        Round::Mail(mut letters) => {
            let own = letters.remove_entry(&net.rank);
            let arrived = net.mail_bytes(team, Ok(letters.into_iter().collect()))?;
            Round::Mail(arrived.into_iter().chain(own).collect())
        }
        Round::Notices(mine) => {
            Round::Notices(net.gather(team, &mine)?.into_iter().flatten().collect())
        }
        Round::Count(mine) => {
            let mut all = [mine];
            net.add_up(team, &mut all).map(|()| Round::Count(all[0]))?
        }
    })
}

fn request(
    net: &Net,
    registry: &Registry,
    checked: &Checked,
    unmasked: &Unmasked,
    is_first: bool,
) -> Result<Request> {
    let link = &checked.link;
    let party = |end: &End, header: &Header| -> Result<_> {
        let items = match end.block == net.block {
            true => items(net, registry, checked, &registry.fields[&end.field])?,
            false => Items::none(),
        };
        let (name, ranks) = (net.case.end_name(end), net.members[end.block.0].clone());
        Ok(Party { name, header: header.clone(), ranks, rank: net.rank, items })
    };
    let ends = [party(&link.from, &checked.from.0)?, party(&link.to, &checked.to.0)?];
    let rule = match &link.map {
        _ if checked.lowering == Lowering::Masked => Rule::Masked(unmasked[&checked.id].clone()),
        Map::Near(method) => Rule::Near(*method),
        Map::Overlap => Rule::Overlap,
        Map::Weights(path, bases) => {
            let terms = weight_file::read(net, registry, checked, path, *bases);
            Rule::Listed(terms.map_err(|cause| refuse(net, checked, cause))?, Origin::Weights)
        }
        Map::Custom(name) => {
            let mine = registry.rows.get(name).filter(|_| checked.mapper == Some(net.block));
            Rule::Listed(mine.cloned().unwrap_or_default(), Origin::Solver)
        }
        Map::Id | Map::Same | Map::Index(_) | Map::Abutting => Rule::Id,
    };
    Ok(Request {
        ends,
        rule,
        reaches_out: link.outside == Outside::Nearest,
        may_drop: link.outside == Outside::Keep,
        has_fraction: checked.fraction.is_some(),
        checks_ids: is_first,
    })
}

/// This rank's items of a field, with its mask and its areas as they stand.
fn items(net: &Net, registry: &Registry, checked: &Checked, field: &AnyField) -> Result<Items> {
    let (grid, header) = (field.grid(), field.header());
    let ((points, nodes), stagger) =
        (registry.geometry(grid), header.centring.stagger(0, grid.dim()));
    let mut items = Items::new(grid.floor_plan().clone(), net.home.rank, stagger, points, nodes)
        .map_err(|cause| refuse(net, checked, cause))?;
    if let Some(mask) = &header.mask {
        items.active = valid_values(&registry.fields[mask], |value| value != 0.0)?;
    }
    items.areas = header
        .areas
        .as_ref()
        .map(|areas| valid_values(&registry.fields[areas], |area| area))
        .transpose()?;
    Ok(items)
}

fn valid_values<V>(field: &AnyField, convert: impl Fn(f64) -> V) -> Result<Vec<V>> {
    let mut values = Vec::new();
    with_type!(field.header().data_type, T => {
        for patch in field.typed::<T>()?.read()?.patches() {
            patch.valid().indices().for_each(|at| values.push(convert(patch[at].to_f64())));
        }
    });
    Ok(values)
}
