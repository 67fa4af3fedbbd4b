//! The rim of a hierarchy: the cells along the walls of its zones, as a hierarchy of its own. What has
//! flowed through the walls is a field on it, and so follows regrids and crosses links like any other.

use std::rc::Rc;
use std::sync::Arc;

use seamline_blocks::{FloorPlan, Grid, Levels, Patch, Zone};
use seamline_mappings::levels::rim_zone;

use super::Mesh;
use crate::error::Result;

/// One side of a patch that lies against a wall.
#[derive(Clone, Copy)]
pub(super) struct Wall {
    pub axis: usize,
    /// 0 for the low side, 1 for the high one.
    pub side: usize,
    /// The index along `axis` of the cells beside it.
    pub index: i32,
}

/// The walls of a patch, in the order of their patches in the rim.
pub(super) fn walls(plan: &FloorPlan, patch: &Patch) -> impl Iterator<Item = Wall> + use<> {
    let (&Zone { cells: all, periodic, .. }, cells) =
        (&plan.zones()[patch.zone as usize], patch.cells);
    (0..2 * plan.dim()).map(|way| (way / 2, way % 2)).filter_map(move |(axis, side)| {
        let index = [cells.lo, cells.hi][side][axis];
        (!periodic[axis] && index == [all.lo, all.hi][side][axis]).then_some(Wall {
            axis,
            side,
            index,
        })
    })
}

fn zones(dim: usize, zones: &[Zone]) -> Vec<Zone> {
    let side = |zone: &Zone, axis: usize| {
        let mut side =
            Zone { periodic: zone.periodic, ..Zone::new(zone.cells.with_bounds(axis, 0, 0)) };
        side.periodic[axis] = false;
        side
    };
    zones.iter().flat_map(|zone| (0..2 * dim).map(move |way| side(zone, way / 2))).collect()
}

fn grid(of: &Grid) -> Result<Grid> {
    let (plan, dim) = (of.floor_plan(), of.dim());
    let patches = plan.patches().iter().flat_map(|patch| {
        walls(plan, patch).map(move |Wall { axis, side, .. }| Patch {
            zone: rim_zone(patch.zone, dim, axis, side),
            cells: patch.cells.with_bounds(axis, 0, 0),
            rank: patch.rank,
        })
    });
    let plan = FloorPlan::new(dim, zones(dim, plan.zones()), patches.collect())?;
    Ok(Grid::new(of.home().clone(), Arc::new(plan), Vec::new()))
}

/// The rim of some levels, of which the first ones have theirs already.
pub(super) fn levels(kept: &[Grid], of: &Levels) -> Result<Levels> {
    let rest = of.grids()[kept.len()..].iter().map(grid);
    Ok(Levels::new(kept.iter().cloned().map(Ok).chain(rest).collect::<Result<_>>()?))
}

/// The rim of a mesh, which the first call makes.
pub(super) fn of(mesh: &Mesh) -> Result<Rc<Mesh>> {
    if let Some(rim) = mesh.rim.get() {
        return Ok(rim.clone());
    }
    let all =
        (0..mesh.depth()).flat_map(|level| zones(mesh.root.dim(), mesh.zones(level))).collect();
    let rim = Mesh::new(
        grid(&mesh.root)?,
        all,
        Vec::new(),
        mesh.clustering,
        levels(&[], &mesh.levels())?,
    );
    Ok(mesh.rim.get_or_init(|| Rc::new(rim)).clone())
}
