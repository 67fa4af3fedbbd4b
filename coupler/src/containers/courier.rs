//! A link between containers. It is planned at the start, and again when either end has regridded.

use std::any::Any;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use seamline_blocks::{DataType, FloorPlan, Header, Rank};
use seamline_case::{self as case, Link, LinkId, Outside, Time, Timing, Transfer};
use seamline_mappings::{Inflow, Map, PlanError, Planner, check_map};

use super::set::Set;
use super::shipment::{Plans, Shipment};
use crate::error::{Error, Result};
use crate::links::{Courier, link_error, plan};
use crate::lone_link::{end_on, inflow};
use crate::net::{Net, Scope};
use crate::passenger::Passenger;
use crate::registry::Registry;

/// A link, and those of its ends that lie in this block.
struct Ends {
    id: LinkId,
    team: Scope,
    source: Option<Rc<Set>>,
    target: Option<Rc<Set>>,
}

struct ContainerCourier {
    ends: Ends,
    /// Whether either end lies on a hierarchy, so that the blocks must ask each other for news.
    may_regrid: bool,
    /// The regrids that this block's ends had been through when the shipment was planned.
    regrids: u64,
    shipment: Shipment,
}

/// Checks and plans a link with a container at one end, together with all ranks of `team`.
pub(crate) fn open_link(
    net: &Net,
    registry: &Registry,
    id: LinkId,
    team: Scope,
) -> Result<Box<dyn Courier>> {
    let link = &net.case.links[id.0];
    let find = |end: &case::End| {
        (end.block == net.block).then(|| set_at(net, registry, link, end)).transpose()
    };
    let found = check_keys(net, link).and_then(|()| Ok((find(&link.from)?, find(&link.to)?)));
    let (source, target) = net.agree(team, found)?;
    let ends = Ends { id, team, source, target };
    let may_regrid = ends.any(net, ends.sets().any(|set| registry.mesh(set.grid()).is_some()))?;
    let (regrids, shipment) = (ends.regrids(), ends.plan(net)?);
    Ok(Box::new(ContainerCourier { ends, may_regrid, regrids, shipment }))
}

fn set_at(net: &Net, registry: &Registry, link: &Link, end: &case::End) -> Result<Rc<Set>> {
    let passenger = registry.passengers.get(&end.field).cloned();
    passenger.and_then(|its| (its as Rc<dyn Any>).downcast().ok()).ok_or_else(|| {
        let problem =
            format!("block {} made no container {:?} before its start", net.name(), end.field);
        let cause = PlanError::new(problem, "a container links only to another, as a whole");
        link_error(&net.case, link, "has a container at one end only", &end.span, cause)
    })
}

/// Refuses the keys that need numbers to work on.
fn check_keys(net: &Net, link: &Link) -> Result<()> {
    let (span, problem, help) = match &link.map {
        case::Map::Index(map) if map.resamples() => {
            (&link.map_span, "a ratio cannot join them", "give both regions the same extents")
        }
        map if !matches!(map, case::Map::Same | case::Map::Index(_)) => {
            (&link.map_span, "this map cannot join them", "use `same` or `index`")
        }
        _ if link.transfer != Transfer::Copy => {
            (&link.transfer_span, "they take no transfer", "do that work in `unpack`")
        }
        _ if link.time.is_some_and(|time| time != Time::Hold) => {
            (&link.to.span, "they cannot be interpolated or averaged in time", "remove `time`")
        }
        _ if link.fraction.is_some() || link.coverage.is_some() => {
            (&link.to.span, "their cells arrive whole", "remove `fraction` and `coverage`")
        }
        _ if link.outside == Outside::Nearest => {
            (&link.to.span, "they have no nearest cell", "use `outside = \"keep\"`")
        }
        _ if link.tolerance.is_some() && link.timing == Timing::Lagged => (
            &link.to.span,
            "[[iterate]] cannot test or accelerate them",
            "make this link \"fresh\", and iterate on fields",
        ),
        _ => return Ok(()),
    };
    let what = "joins containers, whose bytes Seamline cannot read";
    Err(link_error(&net.case, link, what, span, PlanError::new(problem, help)))
}

impl Ends {
    fn sets(&self) -> impl Iterator<Item = &Rc<Set>> {
        self.source.iter().chain(&self.target)
    }

    fn regrids(&self) -> u64 {
        self.sets().map(|set| set.regrids.get()).sum()
    }

    /// Whether something holds on any rank of the two blocks.
    fn any(&self, net: &Net, holds: bool) -> Result<bool> {
        let mut count = [holds.into()];
        net.add_up(self.team, &mut count).map(|()| count != [0])
    }

    fn refuse(&self, net: &Net, cause: PlanError) -> Error {
        let link = &net.case.links[self.id.0];
        link_error(&net.case, link, "cannot map its containers", &link.map_span, cause)
    }

    /// Plans the link for the levels as they stand. Collective over the two blocks.
    fn plan(&self, net: &Net) -> Result<Shipment> {
        let link = &net.case.links[self.id.0];
        let source = self.source.as_deref().map(Set::read).transpose()?;
        let letter = source.iter().filter(|_| net.home.rank.0 == 0).map(|stock| {
            let floor_plans = stock.levels.grids().iter().map(|grid| grid.floor_plan().clone());
            (net.members[link.to.block.0][0], floor_plans.collect())
        });
        let news: BTreeMap<_, Vec<Arc<FloorPlan>>> = net.mail(self.team, Ok(letter.collect()))?;
        let inflows = self.target.as_ref().map_or(Ok(Vec::new()), |target| {
            self.inflows(net, target, &net.broadcast(Scope::Block, Rank(0), news.values().next())?)
        });
        let planner = Planner::new(net.rank, net.agree(self.team, inflows)?, Vec::new());
        let plans = plan(net, self.team, planner, |cause| self.refuse(net, cause))?;
        let claimed = self.target.iter().try_for_each(|target| self.claim(net, target, &plans));
        net.agree(self.team, claimed)?;
        Shipment::new(self.team, &plans, source.as_deref()).for_replay(net, Some(self.id))
    }

    /// What the target's levels want of a source with these floor plans.
    fn inflows(&self, net: &Net, target: &Set, source: &[Arc<FloorPlan>]) -> Result<Vec<Inflow>> {
        let (link, stock) = (&net.case.links[self.id.0], target.read()?);
        let (map, levels) = match link.map {
            case::Map::Index(map) => (Map::Index(map), 1),
            _ => (Map::Same, stock.held.len()),
        };
        let header = Header::new(&net.case.end_name(&link.from), DataType::U8);
        let of_level = |level: usize| {
            let mut to = target.end(net, stock.grid(level));
            to.name = net.case.end_name(&link.to);
            let floor_plan = match source.get(level) {
                Some(floor_plan) => floor_plan.clone(),
                None => {
                    let (dim, zones) = (to.floor_plan.dim(), to.floor_plan.zones().to_vec());
                    Arc::new(FloorPlan::new(dim, zones, Vec::new())?)
                }
            };
            let from = end_on(&header, &floor_plan, &net.members[link.from.block.0]);
            let inflow = inflow(level, [from, to], map.clone(), None);
            check_map(&inflow.links[0]).map_err(|cause| self.refuse(net, cause))?;
            let theirs =
                source.get(level).map(|its| source[0].zones()[0].ratio_to(&its.zones()[0]));
            let ours = stock.levels.ratio(0, 0, level);
            if let Some(theirs) = theirs.filter(|theirs| *theirs != ours) {
                let [theirs, ours] = [&theirs, &ours].map(|ratio| &ratio[..floor_plan.dim()]);
                let problem = format!(
                    "level {level} is refined by {ours:?}, but in the source by {theirs:?}"
                );
                let help = "give both hierarchies the same ratios";
                return Err(self.refuse(net, PlanError::new(problem, help)));
            }
            Ok(inflow)
        };
        (0..levels).map(of_level).collect()
    }

    /// Checks that each target cell has one source. Collective over the target's block.
    fn claim(&self, net: &Net, target: &Set, plans: &Plans) -> Result<()> {
        let must_cover = net.case.links[self.id.0].outside == Outside::Error;
        let covered = plans.values().map(|plan| plan.intake.coverage.covered as i64);
        let mut counts = [covered.sum(), 0];
        counts[1] = plans.values().map(|plan| plan.intake.coverage.uncovered as i64).sum();
        net.add_up(Scope::Block, &mut counts)?;
        let [covered, uncovered] = counts;
        target.release(self.id);
        let claimed = plans.iter().try_for_each(|(&level, plan)| {
            match plan.intake.coverage.example.as_ref().filter(|_| must_cover) {
                Some(example) => Err(PlanError::new(
                    format!("{uncovered} target cells have no source: on level {level}, {example}"),
                    "check the bounds, which are inclusive; `outside = \"keep\"` leaves such cells as they are",
                )),
                None if covered == 0 && (uncovered == 0 || !must_cover) => Err(PlanError::new(
                    "this map finds a source for no target cell",
                    "check the map against the patches of both grids",
                )),
                None => target.claim(net, self.id, level, &plan.intake),
            }
        });
        claimed.map_err(|cause| self.refuse(net, cause))
    }
}

impl Courier for ContainerCourier {
    fn fire(&mut self, net: &Net, _: &Registry, _: f64) -> Result<()> {
        let Self { ends, may_regrid, regrids, shipment } = self;
        if *may_regrid && ends.any(net, ends.regrids() != *regrids)? {
            (*regrids, *shipment) = (ends.regrids(), ends.plan(net)?);
        }
        shipment.send(net, ends.source.as_deref().map(Set::read).transpose()?.as_deref())?;
        ends.target.iter().try_for_each(|target| shipment.deliver(&mut *target.write()?))
    }
}
