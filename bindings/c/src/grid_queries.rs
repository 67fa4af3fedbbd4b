//! What a grid knows of itself: its zones, this rank's patches, and positions.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::ptr::null;

use seamline::{Bounds, Error};

use crate::arguments::{item, list, natural, required};
use crate::grid::{seamline_patch, seamline_zone};
use crate::handles::{self, seamline_grid};
use crate::levels::patches_on_all_levels;
use crate::status::{call, query, seamline_status};

/// The outline of a grid. Its pointers are valid while the grid or a field on it is, and `coords`
/// only until `seamline_move_to`.
#[repr(C)]
pub struct seamline_grid_info {
    /// The number of axes: 1 for points, and 0 under a global value.
    pub dim: c_int,
    /// The number of points in a block, or 0.
    pub nproma: c_int,
    pub zone_count: i64,
    /// The number of patches, and of points, on this rank.
    pub patch_count: i64,
    pub point_count: i64,
    /// The id of each point, and its x, y and z; NULL where there are none.
    pub ids: *const i64,
    pub coords: *const f64,
    /// As `patch_count`, but for a hierarchy, which has none of its own, those of all its levels.
    pub patches_on_all_levels: i64,
    /// For a level of a hierarchy, its cells along each axis of a cell of level 0; else ones.
    pub refinement: [c_int; 3],
}

fn address<T>(items: &[T]) -> *const T {
    if items.is_empty() { null() } else { items.as_ptr() }
}

/// The outline of a grid.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_grid_describe(
    grid: seamline_grid,
    info: Option<&mut seamline_grid_info>,
) -> seamline_status {
    call("seamline_grid_describe", || {
        let grid = grid.get()?;
        let (points, coords) =
            (grid.points(), handles::block().and_then(|block| block.coords(&grid)));
        *required(info, "info")? = seamline_grid_info {
            dim: grid.dim() as c_int,
            nproma: points.and_then(|points| points.block_len()).unwrap_or(0) as c_int,
            zone_count: grid.floor_plan().zones().len() as i64,
            patch_count: grid.patches().len() as i64,
            point_count: points.map_or(0, |points| points.ids().len() as i64),
            ids: points.map_or(null(), |points| address(points.ids())),
            coords: coords.map_or(null(), |coords| address(&coords).cast()),
            patches_on_all_levels: patches_on_all_levels(&grid) as i64,
            refinement: handles::block().map_or([1; 3], |block| block.refinement_of(&grid)),
        };
        Ok(())
    })
}

/// Returns the number of patches on this rank, or -1 on an error.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_patch_count(grid: seamline_grid) -> i64 {
    query("seamline_patch_count", -1, || Ok(grid.get()?.patches().len() as i64))
}

/// One of this rank's patches, in the order in which fields hold them.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_grid_patch(
    grid: seamline_grid,
    number: i64,
    patch: Option<&mut seamline_patch>,
) -> seamline_status {
    call("seamline_grid_patch", || {
        let grid = grid.get()?;
        *required(patch, "patch")? = item(grid.patches(), number, "patches on this rank")?.into();
        Ok(())
    })
}

/// One of a grid's zones.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_grid_zone(
    grid: seamline_grid,
    number: i64,
    zone: Option<&mut seamline_zone>,
) -> seamline_status {
    call("seamline_grid_zone", || {
        let grid = grid.get()?;
        let found = item(grid.floor_plan().zones(), number, "zones")?;
        let nowhere = Bounds { lower: [0.0; 3], upper: [0.0; 3] };
        let Bounds { lower, upper } = found.bounds.unwrap_or(nowhere);
        let (cells, periodic) = (found.cells.into(), found.periodic.map(c_int::from));
        *required(zone, "zone")? = seamline_zone { cells, periodic, lower, upper };
        Ok(())
    })
}

/// The position of a node. Both `index` and `xyz` have three entries.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_grid_node(
    grid: seamline_grid,
    zone: c_int,
    index: *const c_int,
    xyz: *mut f64,
) -> seamline_status {
    call("seamline_grid_node", || {
        // SAFETY: the caller passes three indices, and room for three coordinates.
        let (index, xyz) =
            unsafe { (list(index, 3, 3, "index")?, xyz.cast::<[f64; 3]>().as_mut()) };
        let (grid, number) = (grid.get()?, natural(zone, "zone")? as u32);
        let position = handles::block()
            .and_then(|block| block.node(&grid, number, [index[0], index[1], index[2]]));
        *required(xyz, "xyz")? = position.ok_or_else(|| {
            Error::new(format!("the grid has no position for node {index:?} of zone {zone}"))
        })?;
        Ok(())
    })
}

/// Frees a handle before `seamline_finish` does. Fields on the grid live on.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_grid_free(grid: seamline_grid) -> seamline_status {
    call("seamline_grid_free", || grid.get().map(|_| handles::remove(grid.id)))
}
