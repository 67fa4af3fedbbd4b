//! Ghost filling: a link from a field to itself, planned on first use round what other links write.

use std::sync::Arc;

use seamline_blocks::{AnyField, Grid, Intent, Rank, Region, Storage};
use seamline_mappings::{
    Action, Atlas, End, Inflow, Intake, Link, Map, Planner, Skin, Writes, array_key, find_seams,
};

use crate::error::{Error, Result};
use crate::links::{plan, source_port, target_port};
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
        let grid = field.grid();
        let linked = self
            .linked
            .iter()
            .find(|(storage, _)| Arc::ptr_eq(storage, field.storage()))
            .map(|known| &known.1);
        if let Some(atlas) = linked
            .or_else(|| self.plain.iter().find(|known| known.0.is(grid)).map(|known| &known.1))
        {
            return Ok(atlas.clone());
        }
        let seams = (net.home.rank.0 == 0).then(|| find_seams(&[&Skin::of(grid)])).transpose();
        let seams = net.agree(Scope::Block, seams.map_err(Error::from))?;
        let seams: Vec<_> = net.broadcast(Scope::Block, Rank(0), seams.as_ref())?;
        let atlas = Arc::new(Atlas::new(grid.floor_plan().zones(), &seams));
        self.plain.push((grid.clone(), atlas.clone()));
        Ok(atlas)
    }
}

/// The replayable fill of one field.
pub(crate) struct GhostFill {
    exchange: Exchange,
    /// Whether it was planned with the links known.
    knows_links: bool,
}

impl GhostFill {
    /// Fills the ghosts of `field`, with the plan in `known` if that still holds.
    pub fn run(known: &mut Option<Self>, session: &Session, field: &AnyField) -> Result<()> {
        let _loan = field.lend_to_mover(Intent::Write)?;
        let fill = match known.take().filter(|fill| fill.knows_links == session.has_started()) {
            Some(fill) => fill,
            None => {
                Self { exchange: Self::plan(session, field)?, knows_links: session.has_started() }
            }
        };
        known.insert(fill).exchange.run(&session.net)
    }

    fn plan(session: &Session, field: &AnyField) -> Result<Exchange> {
        let (net, mut surroundings) = (&session.net, session.surroundings.borrow_mut());
        let mut declaration = crate::registry::Declaration::of("fill_ghosts");
        let header = field.header();
        let layout = format!(
            "{} ({}, {}, {:?}, {:?})",
            header.name, header.data_type, header.centring, header.ghosts, header.shape
        );
        declaration.add("the field to fill", layout);
        declaration.check(net)?;
        let atlas = surroundings.atlas(net, field)?;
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
        let inflow = |(id, slice): (usize, &AnyField)| {
            let (header, components) = (slice.header().clone(), slice.components());
            let (floor_plan, ranks) =
                (slice.grid().floor_plan().clone(), net.block_ranks().clone());
            let end = End { name: header.name.clone(), header, floor_plan, ranks };
            let (map, writes) = (Map::Ghosts(atlas.clone()), Writes::Alone);
            let link = Link {
                id,
                name: "fill_ghosts".into(),
                from: end.clone(),
                to: end,
                map,
                writes,
                components,
            };
            let claims =
                claims.clone().filter(|(target, _)| target.components().encloses(&components));
            let reserved = claims.flat_map(|(target, intake)| {
                intake
                    .targets()
                    .map(|(slot, items)| (array_key(target.header().centring, slot), items))
            });
            Inflow { links: vec![link], reserved: Some(reserved.collect()) }
        };
        let planner =
            Planner::new(net.rank, slices.iter().enumerate().map(inflow).collect(), Vec::new());
        let plans = plan(net, Scope::Block, planner, |cause| {
            header.error(format!("cannot fill its ghosts: {cause}")).into()
        })?;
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

/// The parts of `whole` inside and outside `other`.
fn split(whole: &Region, other: &Region) -> Vec<Region> {
    whole.intersect(other).into_iter().chain(whole.without([*other])).collect()
}
