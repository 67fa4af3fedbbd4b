//! Ghost filling: a link from a field to itself, planned on first use round what other links write.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use seamline_blocks::{Alignment, AnyField, Centring, Grid, Intent, Rank, Region, Storage};
use seamline_mappings::{
    Action, Atlas, Directory, Footprint, Intake, Map, Plan, Planner, Skin, array_key, find_seams,
};

use crate::error::{Error, Result};
use crate::links::{plan, source_port, target_port};
use crate::lone_link::{end, inflow};
use crate::mover::{Cargo, Exchange, Order, connect};
use crate::net::{Net, Scope};
use crate::session::Session;

/// What the ghost fills of a block must know of its links.
#[derive(Default)]
pub(crate) struct Surroundings {
    /// Each link into the block: its target and what it writes there.
    pub claims: Vec<(AnyField, Arc<Intake>)>,
    /// The atlas of each storage that `abutting` links fill, which holds its partners' zones too.
    pub linked: Vec<(Arc<Storage>, Arc<Atlas>)>,
    /// The atlas of each grid by itself, once it is needed.
    pub plain: Vec<(Grid, Arc<Atlas>)>,
}

impl Surroundings {
    fn atlas(&mut self, net: &Net, field: &AnyField) -> Result<Arc<Atlas>> {
        let linked = self
            .linked
            .iter()
            .find(|(storage, _)| Arc::ptr_eq(storage, field.storage()))
            .map(|known| &known.1);
        linked.cloned().map_or_else(|| self.plain_atlas(net, field.grid()), Ok)
    }

    /// The atlas of a grid by itself. Collective over the block.
    pub fn plain_atlas(&mut self, net: &Net, grid: &Grid) -> Result<Arc<Atlas>> {
        if let Some((_, atlas)) = self.plain.iter().find(|known| known.0.is(grid)) {
            return Ok(atlas.clone());
        }
        let atlas = own_atlas(net, grid)?;
        self.plain.push((grid.clone(), atlas.clone()));
        Ok(atlas)
    }
}

/// The seams among a grid's own zones. Collective.
pub(crate) fn own_atlas(net: &Net, grid: &Grid) -> Result<Arc<Atlas>> {
    let seams = (net.home.rank.0 == 0).then(|| find_seams(&[&Skin::of(grid)])).transpose();
    let seams = net.agree(Scope::Block, seams.map_err(Error::from))?;
    let seams: Vec<_> = net.broadcast(Scope::Block, Rank(0), seams.as_ref())?;
    Ok(Arc::new(Atlas::new(grid.floor_plan().zones(), &seams)))
}

/// The planned fills of one storage, which all handles to it and to its slices share.
#[derive(Clone, Default)]
pub(crate) struct Fills {
    planned: Rc<RefCell<Vec<Fill>>>,
    /// The seams of its grid, if that is a level of a hierarchy.
    atlas: Option<Arc<Atlas>>,
}

/// The replayable fill of one field or slice.
struct Fill {
    /// The values that it fills, and whether it was planned with the links known.
    key: (Region, Centring, Alignment, bool),
    exchange: Exchange,
}

impl Fills {
    pub fn within(atlas: Option<Arc<Atlas>>) -> Self {
        Self { atlas, ..Self::default() }
    }

    /// Fills the ghosts of `field`, and plans that first if need be.
    pub fn run(&self, session: &Session, field: &AnyField) -> Result<()> {
        let (_loan, header) = (field.lend_to_mover(Intent::Write)?, field.header());
        let key = (field.components(), header.centring, header.alignment, session.has_started());
        let mut fills = self.planned.borrow_mut();
        if let Some(fill) = fills.iter_mut().find(|fill| fill.key == key) {
            return fill.exchange.run(&session.net);
        }
        fills.retain(|fill| fill.key.3 == key.3);
        let mut exchange = self.plan(session, field)?;
        exchange.run(&session.net)?;
        fills.push(Fill { key, exchange });
        Ok(())
    }

    fn plan(&self, session: &Session, field: &AnyField) -> Result<Exchange> {
        let (net, mut surroundings) = (&session.net, session.surroundings.borrow_mut());
        let mut declaration = crate::registry::Declaration::of("fill_ghosts");
        let header = field.header();
        let layout = format!(
            "{} ({}, {}, {:?}, {:?})",
            header.name, header.data_type, header.centring, header.ghosts, header.shape
        );
        declaration.add("the field to fill", layout);
        declaration.check(net)?;
        let map = match (field.grid().points(), &self.atlas) {
            (Some(_), _) => Map::Copies(0),
            (None, Some(atlas)) => Map::Ghosts(atlas.clone()),
            (None, None) => Map::Ghosts(surroundings.atlas(net, field)?),
        };
        let claims = surroundings
            .claims
            .iter()
            .filter(|(target, _)| Arc::ptr_eq(target.storage(), field.storage()));
        // Links into slices leave different ghosts to fill for different components.
        let slices = claims.clone().fold(vec![field.components()], |boxes, (target, _)| {
            boxes.iter().flat_map(|whole| split(whole, &target.components())).collect()
        });
        let slices: Vec<_> =
            slices.into_iter().map(|components| field.within(components)).collect();
        let reserved = |slice: &AnyField| {
            let claims = claims
                .clone()
                .filter(|(target, _)| target.components().encloses(&slice.components()));
            let written = claims.flat_map(|(target, intake)| {
                intake
                    .targets()
                    .map(|(slot, items)| (array_key(target.header().centring, slot), items))
            });
            written.collect()
        };
        let plans = plan_within(net, &slices, &map, reserved)?;
        let cargo = plans.iter().map(|(&id, plan)| Cargo {
            id,
            link: None,
            values: slices[id].header().clone(),
            types: (header.data_type, header.data_type),
            action: Action::COPY,
            source: Some(source_port(&slices[id], &plan.outgoing)),
            target: Some(target_port(&slices[id], &plan.intake.batches)),
            buffered: false,
        });
        // Fills never overlap in time, so they all share one number.
        let order = Order { cargo: cargo.collect(), number: 0 };
        Ok(connect(net, Scope::Block, &[order])?.remove(0))
    }
}

/// The plan of a link from each of some slices of one field to itself.
fn plan_within(
    net: &Net,
    slices: &[AnyField],
    map: &Map,
    reserved: impl Fn(&AnyField) -> Footprint,
) -> Result<BTreeMap<usize, Plan>> {
    let (grid, ranks) = (slices[0].grid(), net.block_ranks());
    let of_slice = |(id, slice): (usize, &AnyField)| {
        let ends = [slice; 2].map(|slice| end(net, slice.header(), grid));
        inflow(id, ends, map.clone(), Some(reserved(slice)))
    };
    let directory = grid.points().map(|points| {
        (
            0,
            Directory {
                keepers: ranks.clone(),
                sources: Some(points.clone()),
                targets: Some(points.clone()),
            },
        )
    });
    let planner =
        Planner::new(net.rank, slices.iter().enumerate().map(of_slice).collect(), Vec::new());
    plan(net, Scope::Block, planner.with_directories(directory.into_iter().collect()), |cause| {
        slices[0].header().error(format!("cannot fill its ghosts: {cause}")).into()
    })
}

/// Tells the points under `field` which of them this rank owns, unless they know or are no points.
pub(crate) fn find_owners(session: &Session, field: &AnyField) -> Result<()> {
    let grid = field.grid();
    if !grid.needs_owners() {
        return Ok(());
    }
    let plans = session.together(|| {
        plan_within(&session.net, std::slice::from_ref(field), &Map::Copies(0), |_| {
            Footprint::default()
        })
    })?;
    let copies: Footprint =
        plans[&0].intake.targets().map(|(slot, items)| (slot.patch as usize, items)).collect();
    let owned = grid.patches().iter().enumerate().flat_map(|(slot, patch)| {
        copies.uncovered(slot, &patch.cells).into_iter().map(move |items| (slot, items))
    });
    grid.set_owned(owned);
    Ok(())
}

/// The parts of `whole` inside and outside `other`.
fn split(whole: &Region, other: &Region) -> Vec<Region> {
    whole.intersect(other).into_iter().chain(whole.without([*other])).collect()
}
