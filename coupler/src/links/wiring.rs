//! The start of a run: from checked links to plans, and from plans to the ends of each link.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use seamline_blocks::{Header, MAX_GHOSTS};
use seamline_case::{self as case, LinkId};
use seamline_mappings::levels::Composite;
use seamline_mappings::{
    Directory, End, Inflow, Link, Mail, Map, Plan, PlanError, Planner, Step, check_map,
};

use super::census::census;
use super::checked::{Checked, link_error};
use super::geography::{Geography, GridId, atlas_grids};
use super::iteration::{self, Iteration};
use super::lowering::Lowering;
use super::relays::initial_order;
use super::stand_in::StandIn;
use super::{Ends, Links, couriers, coverage, tiers, weighted};
use crate::error::{Error, Result};
use crate::ghosts::Surroundings;
use crate::net::{Net, Scope};
use crate::registry::Registry;

pub(super) type Plans = BTreeMap<usize, Plan>;

/// Drives a planner to its end, together with the other ranks of the scope.
pub(crate) fn plan(
    net: &Net,
    scope: Scope,
    mut planner: Planner<'_>,
    explain: impl Fn(PlanError) -> Error,
) -> Result<Plans> {
    let mut mail = Mail::new();
    loop {
        let outbox = match planner.step(mail) {
            Ok(Step::Done(plans)) => return Ok(plans),
            Ok(Step::Send(outbox)) => Ok(outbox),
            Err(cause) => Err(explain(cause)),
        };
        mail = net.mail(scope, outbox)?;
    }
}

/// The links of this block while they are planned.
struct Wiring<'a> {
    net: &'a Net,
    registry: &'a Registry,
    links: &'a [&'a Checked],
    /// The links into this block, grouped by the storage that they write.
    inflows: Vec<Vec<&'a Checked>>,
    /// The first `id` link between each pair of point sets, whose number their directory takes.
    directories: BTreeMap<[GridId; 2], usize>,
}

impl Links {
    /// Checks, plans and connects the links of this block, together with every rank of the job.
    pub fn connect(net: &Net, cell: &RefCell<Registry>) -> Result<(Self, Surroundings)> {
        let registry = cell.borrow();
        registry.declaration().check(net)?;
        let stand_ins = net.agree(Scope::Block, StandIn::all(net, &registry.fields))?;
        let (checked, for_couriers) = census(net, &registry, &stand_ins)?;
        let group = net.agree(Scope::Job, iteration::group_of(net, &registry))?;
        let planned = || checked.iter().filter(|checked| !stand_ins.contains_key(&checked.id));
        let sparse: Vec<_> =
            planned().filter(|checked| checked.lowering != Lowering::Pieces).collect();
        let groups = group.iter().map(|&group| net.case.iterations[group].blocks.clone());
        let paired =
            sparse.iter().map(|checked| checked.id).chain(for_couriers.iter().map(|its| its.0));
        let pairs =
            paired.map(|id| vec![net.case.links[id].from.block, net.case.links[id].to.block]);
        let is_tiered = |checked: &&Checked| {
            checked.lowering == Lowering::Levels
                || registry.stacks.contains_key(&checked.link.to.field)
        };
        let mut targets =
            checked.iter().filter(|checked| checked.link.to.block == net.block).filter(is_tiered);
        net.agree(
            Scope::Job,
            targets.try_for_each(|checked| tiers::check_target(net, &registry, checked)),
        )?;
        net.form_teams(pairs.chain(groups));
        let couriers = couriers::open(net, &registry, &for_couriers)?;

        let plain: Vec<_> =
            planned().filter(|checked| checked.lowering != Lowering::Rows).collect();
        let wiring = Wiring::new(net, &registry, &plain);
        let geography = Geography::survey(net, &registry, &plain, &wiring.inflows)?;
        let mut plans = wiring.plan(&geography)?;
        let masked = plain.iter().filter(|checked| checked.lowering == Lowering::Masked);
        let whole = |id| plans.get(&id).map(|plan: &Plan| plan.intake.clone()).unwrap_or_default();
        let unmasked = masked.map(|checked| (checked.id, whole(checked.id))).collect();
        let (tiered, sparse): (Vec<_>, Vec<_>) =
            sparse.into_iter().partition(|checked| checked.lowering == Lowering::Levels);
        let mut composites = net.agree(Scope::Job, wiring.composites(&geography))?;
        plans.extend(weighted::plan(net, &registry, &sparse, &unmasked, true)?);
        plans.extend(tiers::plan(net, &registry, &tiered, &mut composites)?);
        net.agree(Scope::Job, coverage::check(net, planned(), &plans))?;

        let mut ends = Ends { stand_ins, ..Ends::default() };
        let opened = checked.iter().try_for_each(|checked| {
            ends.open(net, &registry, checked, plans.remove(&checked.id).unwrap_or_default())
        });
        net.agree(Scope::Job, opened.and_then(|()| coverage::check_apart(net, &checked, &ends)))?;
        let surroundings = wiring.surroundings(&geography, &ends);
        let mut links = Self { ends, couriers, checked, unmasked, composites, ..Self::default() };
        let groups = links.schedule(net, &initial_order(net, &registry)?, group);
        links.assemble(net, &groups)?;
        let iteration = group.map(|group| Iteration::new(net, &registry, group, &links));
        links.iteration = net.agree(Scope::Job, iteration.transpose())?;
        drop(registry);
        links.ends.transfers = std::mem::take(&mut cell.borrow_mut().transfers);
        Ok((links, surroundings))
    }
}

impl<'a> Wiring<'a> {
    fn new(net: &'a Net, registry: &'a Registry, links: &'a [&'a Checked]) -> Self {
        let (mut inflows, mut numbers) = (Vec::<Vec<_>>::new(), BTreeMap::new());
        for &checked in links.iter().filter(|checked| checked.link.to.block == net.block) {
            let storage = Arc::as_ptr(registry.fields[&checked.link.to.field].storage());
            // Masks may keep links apart that would otherwise write the same items.
            let is_apart = checked.lowering == Lowering::Levels
                || (checked.lowering == Lowering::Masked
                    && checked.link.map != case::Map::Abutting);
            let number =
                *numbers.entry((storage, is_apart.then_some(checked.id))).or_insert(inflows.len());
            inflows.resize(inflows.len().max(number + 1), Vec::new());
            inflows[number].push(checked);
        }
        let by_id = links.iter().rev().filter(|checked| checked.link.map == case::Map::Id);
        let directories = by_id.fold(BTreeMap::new(), |mut firsts, checked| {
            firsts.insert(checked.grids(), checked.id);
            firsts
        });
        Self { net, registry, links, inflows, directories }
    }

    fn refuse(&self, id: usize, cause: PlanError) -> Error {
        let link = &self.net.case.links[id];
        link_error(&self.net.case, link, "cannot map its fields", &link.map_span, cause)
    }

    /// The link as the planner sees it. `inflow` is empty on the sender's side.
    fn describe(
        &self,
        checked: &Checked,
        inflow: &[&Checked],
        geography: &Geography,
    ) -> Result<Link> {
        let (Checked { id, link, writes, .. }, case) = (checked, &self.net.case);
        let end = |end: &case::End, (header, grid): &(Header, usize)| End {
            name: case.end_name(end),
            header: header.clone(),
            floor_plan: geography.floor_plans[&(end.block, *grid)].clone(),
            ranks: self.net.members[end.block.0].clone(),
        };
        let map = match &link.map {
            case::Map::Same => Map::Same,
            case::Map::Index(map) => Map::Index(*map),
            case::Map::Id => Map::Id(self.directories[&checked.grids()]),
            case::Map::Custom(name) => Map::Custom(name.clone()),
            case::Map::Near(_) | case::Map::Overlap | case::Map::Weights(..) => {
                unreachable!("these lower to rows")
            }
            case::Map::Abutting => {
                let grids = atlas_grids(inflow);
                let before = grids.iter().take_while(|grid| **grid != checked.source_grid());
                let first_zone =
                    before.map(|grid| geography.floor_plans[grid].zones().len() as u32).sum();
                Map::Abutting(geography.atlases[&grids].clone(), first_zone)
            }
        };
        let target =
            self.registry.fields.get(&link.to.field).filter(|_| link.to.block == self.net.block);
        let components =
            target.map_or(seamline_blocks::Region::at([0; 3]), |field| field.components());
        let (from, to, name) = (
            end(&link.from, &checked.from),
            end(&link.to, &checked.to),
            case.link_name(LinkId(*id)),
        );
        let mut described = Link { id: *id, name, from, to, map, writes: *writes, components };
        if checked.seams.is_some() {
            // A register has no ghosts, and takes the map of a field that has any.
            described.to.header.ghosts[..described.to.floor_plan.dim()].fill(MAX_GHOSTS);
        }
        check_map(&described).map_err(|cause| self.refuse(*id, cause))?;
        if checked.resampling().is_some() && checked.custom().is_some() {
            let help = "give both regions the same extents, or resample into a field of its own";
            return Err(self
                .refuse(*id, PlanError::new("a custom transfer takes no map with a ratio", help)));
        }
        Ok(described)
    }

    /// The links into this block that have a hierarchy at an end.
    fn composites(&self, geography: &Geography) -> Result<tiers::Composites> {
        let composite = |inflow: &Vec<&Checked>| {
            let link = self.describe(inflow[0], inflow, geography)?;
            let levels = [&link.from, &link.to].map(|end| end.floor_plan.clone());
            Ok((link.id, Composite { link, levels, seams: inflow[0].seams }))
        };
        self.inflows
            .iter()
            .filter(|inflow| inflow[0].lowering == Lowering::Levels)
            .map(composite)
            .collect()
    }

    fn plan(&self, geography: &Geography) -> Result<Plans> {
        let inflow = |inflow: &Vec<&Checked>| {
            let links = inflow.iter().map(|checked| self.describe(checked, inflow, geography));
            Ok(Inflow { links: links.collect::<Result<_>>()?, reserved: None })
        };
        let custom = self.links.iter().filter_map(|checked| match &checked.link.map {
            case::Map::Custom(name) if checked.mapper == Some(self.net.block) => Some(
                self.describe(checked, &[], geography)
                    .map(|link| (link, &self.registry.maps[name])),
            ),
            _ => None,
        });
        let plain = self.inflows.iter().filter(|inflow| inflow[0].lowering != Lowering::Levels);
        let inflows: Result<_> = plain.map(inflow).collect();
        let planner = inflows.and_then(|inflows| {
            Ok(Planner::new(self.net.rank, inflows, custom.collect::<Result<_>>()?))
        });
        let points = |(block, grid): GridId| {
            (block == self.net.block).then(|| self.registry.grids[grid].points().cloned())?
        };
        let directories = self.directories.iter().map(|(&[from, to], &number)| {
            (
                number,
                Directory {
                    keepers: self.net.members[from.0.0].clone(),
                    sources: points(from),
                    targets: points(to),
                },
            )
        });
        let planner = self.net.agree(Scope::Job, planner)?.with_directories(directories.collect());
        plan(self.net, Scope::Job, planner, |cause| {
            self.refuse(cause.link.expect("the planner names it"), cause)
        })
    }

    fn surroundings(&self, geography: &Geography, ends: &Ends) -> Surroundings {
        let is_plain = |field: &str| !self.registry.stacks.contains_key(field);
        let inlets = ends.inlets.values().filter(|inlet| is_plain(&inlet.field.header().name));
        let claims = inlets.map(|inlet| (inlet.field.clone(), inlet.intake.clone())).collect();
        let inflows = self.inflows.iter().filter(|inflow| is_plain(&inflow[0].link.to.field));
        let linked = inflows.filter_map(|inflow| {
            let atlas = geography.atlases.get(&atlas_grids(inflow))?;
            Some((ends.inlets[&inflow[0].id].field.storage().clone(), atlas.clone()))
        });
        Surroundings { claims, linked: linked.collect(), plain: Vec::new() }
    }
}
