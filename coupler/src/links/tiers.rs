//! Links with a hierarchy at an end: their checks, their plans, and what a regrid does to them.
//! A regrid only marks them. Their two blocks plan them again when they next meet for an exchange.

use std::collections::BTreeMap;
use std::sync::Arc;

use seamline_blocks::{Centring, FloorPlan, Header, Side};
use seamline_case::{Case, End, Link, LinkId, Map, Time, Timing, Transfer};
use seamline_mappings::levels::{Composite, Seams};
use seamline_mappings::{Plan, PlanError, Planner};

use super::checked::{Checked, link_error};
use super::outlet::Outlet;
use super::wiring::{self, Plans};
use super::{Context, Links};
use crate::error::{Error, Result};
use crate::hierarchy::{Mesh, partners_name};
use crate::net::Net;
use crate::registry::Registry;

/// The links of this kind into this block, with the levels that they were last planned for.
pub(super) type Composites = BTreeMap<usize, Composite>;

/// Refuses what such a link cannot do. `registers` says which of its ends are flux registers.
pub(super) fn check(
    case: &Case,
    link: &Link,
    headers: [&Header; 2],
    registers: [bool; 2],
) -> Result<Option<Seams>, PlanError> {
    let either = |is_wrong: fn(&Header) -> bool| headers.into_iter().any(is_wrong);
    let is_plain =
        (link.timing, link.every, &link.transfer) == (Timing::Lagged, 1, &Transfer::Copy);
    let is_other_term =
        |other: &&Link| other.to.block == link.to.block && other.to.field == link.to.field;
    let mut terms =
        case.links.iter().filter(|other| other.transfer == Transfer::Add).filter(is_other_term);
    let (problem, help) = if !matches!(link.map, Map::Same | Map::Index(_) | Map::Abutting) {
        (
            "this map does not reach into a hierarchy",
            "use `same`, `index` or `abutting`, or give one `level(0)` a name and link that",
        )
    } else if either(|header| header.centring != Centring::Cell || !header.data_type.is_float()) {
        (
            "a link with a hierarchy joins reals in cells",
            "use f64 or f32 in cells, or give one `level(0)` a name and link that",
        )
    } else if either(|header| header.mask.is_some())
        || matches!(link.transfer, Transfer::Custom(_))
        || link.coverage.is_some()
    {
        (
            "a link with a hierarchy takes no mask, `coverage` or custom transfer",
            "go through a field on a plain grid",
        )
    } else if terms.any(|other| (other.timing, other.every) != (link.timing, link.every)) {
        (
            "links that add into one field fire at different times",
            "with a hierarchy, give them the same `timing` and `every`",
        )
    } else if registers == [false; 2] {
        return Ok(None);
    } else if registers != [true; 2] {
        ("only one end is a flux register", "link a register to a register")
    } else if !is_plain || link.time.is_some_and(|time| time != Time::Hold) {
        (
            "flux registers are compared at the end of every window",
            "remove `timing`, `every`, `time` and `transfer`",
        )
    } else {
        let is = |a: &End, b: &End| (a.block, &a.field) == (b.block, &b.field);
        let has_way_back =
            case.links.iter().any(|other| is(&other.from, &link.to) && is(&other.to, &link.from));
        return Ok(Some(if has_way_back { Seams::Shared } else { Seams::Dictated }));
    };
    Err(PlanError::new(problem, help))
}

fn refuse(net: &Net, link: &Link, cause: PlanError) -> Error {
    link_error(&net.case, link, "cannot map its fields", &link.map_span, cause)
}

/// Refuses a target that such a link cannot write.
pub(super) fn check_target(net: &Net, registry: &Registry, checked: &Checked) -> Result<()> {
    let (link, field) = (&checked.link, &registry.fields[&checked.link.to.field]);
    let is_tiered = registry.stacks.contains_key(&link.to.field);
    let over_period = |map: seamline_mappings::IndexMap| {
        let zone = &field.grid().floor_plan().zones()[map.to.zone as usize];
        let (all, named) = (zone.cells, map.to.region);
        (0..3).any(|n| zone.periodic[n] && (named.lo[n] < all.lo[n] || named.hi[n] > all.hi[n]))
    };
    let (problem, help) = if field.side() == Side::Device {
        ("its target is on a GPU", "a link from a hierarchy writes a field on the host")
    } else if is_tiered
        && (net.case.alone.is_some() || net.case.run.record.is_some())
        && link.from.block != net.block
    {
        (
            "its target lies on a hierarchy",
            "constants and recordings are for targets on plain grids",
        )
    } else if is_tiered
        && checked.seams.is_none()
        && matches!(link.map, Map::Index(map) if over_period(map))
    {
        (
            "`to` names ghosts round a period of a hierarchy",
            "keep `to` within the zone on periodic axes: the corners are filled too",
        )
    } else {
        return Ok(());
    };
    Err(refuse(net, link, PlanError::new(problem, help)))
}

/// What this rank receives over a link into its block, with the target's levels as they stand.
fn intake(
    net: &Net,
    registry: &Registry,
    checked: &Checked,
    composite: &mut Composite,
) -> Result<seamline_mappings::Intake> {
    composite.levels[1] = registry.fields[&checked.link.to.field].grid().floor_plan().clone();
    composite.intake(net.home.rank).map_err(|cause| refuse(net, &checked.link, cause))
}

/// This rank's plans of some links, made in order together with all ranks of their blocks.
pub(super) fn plan(
    net: &Net,
    registry: &Registry,
    links: &[&Checked],
    composites: &mut Composites,
) -> Result<Plans> {
    let mut plans = Plans::new();
    for checked @ Checked { id, link, .. } in links {
        let (team, is_teller) =
            (net.scope_of(&checked.blocks()), net.members[link.from.block.0][0] == net.rank);
        let mine = is_teller.then(|| registry.fields[&link.from.field].grid().floor_plan().clone());
        let source: Option<Arc<FloorPlan>> = net.gather(team, &mine)?.into_iter().flatten().next();
        let taken = composites.get_mut(id).map(|composite| {
            composite.levels[0] = source.expect("the source's first rank has told");
            Ok((*id, intake(net, registry, checked, composite)?))
        });
        let planner = Planner::of_intakes(net.rank, net.agree(team, taken.transpose())?);
        plans.insert(
            *id,
            wiring::plan(net, team, planner, Error::from)?.remove(id).unwrap_or_default(),
        );
    }
    Ok(plans)
}

/// Whether an end of a link lies on a mesh of this block.
fn lies_on(net: &Net, registry: &Registry, end: &End, mesh: &Mesh) -> bool {
    end.block == net.block
        && registry.stacks.get(&end.field).is_some_and(|(stack, _)| mesh.holds(stack))
}

impl Links {
    /// Refuses a regrid that would lose what a link has in hand.
    pub fn check_regrid(&self, net: &Net, registry: &Registry, mesh: &Mesh) -> Result<()> {
        for Checked { id, link, .. } in &self.checked {
            let [sends, receives] =
                [&link.from, &link.to].map(|end| lies_on(net, registry, end, mesh));
            let manual = link.name.as_ref().and_then(|name| self.manual.get(name));
            let problem = if (sends || receives) && manual.is_some_and(|manual| manual.is_started) {
                "has been started: finish the exchange first"
            } else if sends && self.ends.outlets[id].is_averaging() {
                "is taking a mean over time: regrid in the first step after it has fired, or set `time = \"hold\"`"
            } else {
                continue;
            };
            return Err(Error::new(format!(
                "cannot regrid while {} {problem}",
                net.case.link_name(LinkId(*id))
            )));
        }
        Ok(())
    }

    /// Has the links on a mesh follow a `change` of its levels.
    pub fn regrid(
        &mut self,
        Context { net, registry }: Context<'_>,
        mesh: &Mesh,
        change: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        // A target that follows the steps cannot do so on other patches, and takes its last value along.
        for Checked { id, link, .. } in &self.checked {
            let registry = registry.borrow();
            if lies_on(net, &registry, &link.to, mesh)
                && !registry.stacks[&link.to.field].0.is_solvers
            {
                self.ends.histories.get_mut(id).map_or(Ok(()), |history| history.show(net, 1.0))?;
            }
        }
        change()?;
        let registry = &registry.borrow();
        for checked @ Checked { id, link, .. } in &self.checked {
            if lies_on(net, registry, &link.to, mesh) {
                let composite = self.composites.get_mut(id).expect("it ends on a hierarchy");
                let intake = Arc::new(intake(net, registry, checked, composite)?);
                self.ends.reopen(net, registry, checked, Plan { intake, ..Plan::default() })?;
                self.asked.insert(*id);
            }
            if lies_on(net, registry, &link.from, mesh) {
                self.ends
                    .outlets
                    .insert(*id, Outlet::new(net, checked, registry, Default::default())?);
                self.asked.insert(*id);
            }
        }
        self.plan_sums(net)
    }

    /// Ends a window of the flux registers, whose links have fired.
    #[inline]
    pub(super) fn settle_registers(&self, Context { net, registry }: Context<'_>) -> Result<()> {
        registry.borrow().registers.iter().try_for_each(|register| {
            let target = partners_name(&register.name);
            let links =
                self.ends.inlets.values().filter(|inlet| inlet.field.header().name == target);
            register.settle(net, links.filter_map(|inlet| inlet.intake.remap.as_deref()))
        })
    }
}
