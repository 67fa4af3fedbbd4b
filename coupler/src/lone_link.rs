//! What the planner is asked for a link that no other competes with: a ghost fill, a move between
//! levels, or one level of a set of containers.

use std::collections::BTreeMap;
use std::sync::Arc;

use seamline_blocks::{FloorPlan, Grid, Header, Rank, Region};
use seamline_mappings::{End, Footprint, Inflow, Link, Map, Plan, Planner, Writes};

use crate::error::{Error, Result};
use crate::links::plan;
use crate::net::{Net, Scope};

/// An end in the block that has these ranks.
pub(crate) fn end_on(header: &Header, floor_plan: &Arc<FloorPlan>, ranks: &Arc<[Rank]>) -> End {
    let (header, floor_plan, ranks) = (header.clone(), floor_plan.clone(), ranks.clone());
    End { name: header.name.clone(), header, floor_plan, ranks }
}

/// An end in this block.
pub(crate) fn end(net: &Net, header: &Header, grid: &Grid) -> End {
    end_on(header, grid.floor_plan(), net.block_ranks())
}

/// The link numbered `id`. Its components play no part, since it has no rival to share them with.
pub(crate) fn inflow(
    id: usize,
    [from, to]: [End; 2],
    map: Map,
    reserved: Option<Footprint>,
) -> Inflow {
    let (name, writes, components) = (to.name.clone(), Writes::Alone, Region::at([0; 3]));
    Inflow { links: vec![Link { id, name, from, to, map, writes, components }], reserved }
}

/// Plans links that have both ends in this block, together with its other ranks.
pub(crate) fn plan_in_block(net: &Net, inflows: Vec<Inflow>) -> Result<BTreeMap<usize, Plan>> {
    plan(net, Scope::Block, Planner::new(net.rank, inflows, Vec::new()), Error::from)
}
