//! Making grids and points, and moving them.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};

use seamline::{Bounds, GridBuilder, Nodes, Patch, Region, Zone};
use seamline_blocks::{MAX_INDEX, MAX_PATCHES};

use crate::arguments::{bounded, list, natural, naturals, required};
use crate::handles::{seamline_block, seamline_grid};
use crate::status::{Result, call, in_callback, seamline_status};

/// The most nodes that a zone may have. Every rank holds them all.
const MAX_NODES: usize = 1 << 32;

/// A box of indices, bounds included. On axes that the grid lacks, both are 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct seamline_region {
    pub lo: [c_int; 3],
    pub hi: [c_int; 3],
}

/// A box of cells that one rank holds.
#[repr(C)]
pub struct seamline_patch {
    pub cells: seamline_region,
    pub zone: c_int,
}

/// One index space of a grid.
#[repr(C)]
pub struct seamline_zone {
    pub cells: seamline_region,
    /// The axes on which it wraps round.
    pub periodic: [c_int; 3],
    /// The positions of its lowest and highest nodes; all zeros if it has no place in space.
    pub lower: [f64; 3],
    pub upper: [f64; 3],
}

/// The nodes of a body-fitted zone.
#[repr(C)]
pub struct seamline_nodes {
    /// The number of nodes on each axis, with 1 for axes that the grid lacks.
    pub shape: [c_int; 3],
    /// x, y and z of each node in turn, with i running fastest. They are copied.
    pub xyz: *const f64,
}

/// Returns the cost of a patch, by which patches are dealt to ranks.
pub type seamline_weight_function =
    Option<unsafe extern "C" fn(context: *mut c_void, patch: *const seamline_patch) -> f64>;

/// What a grid may say besides its zones.
#[repr(C)]
pub struct seamline_grid_options {
    /// The corners in space of a grid of one uniform zone.
    pub lower: [f64; 3],
    pub upper: [f64; 3],
    /// The axes on which every zone wraps round.
    pub periodic: [c_int; 3],
    /// The most cells of a patch along each axis. An axis with 0 takes the first entry.
    pub max_patch: [c_int; 3],
    /// A flag: the solver has its own decomposition. It is implied where `patches` is not NULL.
    pub own_patches: c_int,
    /// This rank's patches of that decomposition, which may be none.
    pub patches: *const seamline_patch,
    pub patch_count: i64,
    /// The cost of a patch, in place of its cell count, and the first argument that it gets.
    pub weight: seamline_weight_function,
    pub context: *mut c_void,
    /// The index of the first node, and so of the first cell, of each body-fitted zone.
    pub first_node: [c_int; 3],
}

/// What points may say besides their ids.
#[repr(C)]
pub struct seamline_points_options {
    /// x, y and z of each point in turn. They are copied.
    pub coords: *const f64,
    /// Stores fields as (nproma, extra axes..., blocks), with the last block partly filled.
    pub nproma: c_int,
    /// The three ids of each triangle in turn, all of this rank's own points. They are copied.
    pub triangles: *const i64,
    pub triangle_count: i64,
    /// Likewise, the two ids of each segment.
    pub segments: *const i64,
    pub segment_count: i64,
}

impl From<seamline_region> for Region {
    fn from(seamline_region { lo, hi }: seamline_region) -> Self {
        Self { lo, hi }
    }
}

impl From<Region> for seamline_region {
    fn from(Region { lo, hi }: Region) -> Self {
        Self { lo, hi }
    }
}

impl From<&Patch> for seamline_patch {
    fn from(patch: &Patch) -> Self {
        Self { cells: patch.cells.into(), zone: patch.zone as c_int }
    }
}

fn bounds(lower: [f64; 3], upper: [f64; 3]) -> Option<Bounds> {
    ([lower, upper] != [[0.0; 3]; 2]).then_some(Bounds { lower, upper })
}

/// # Safety
/// The pointers in `options` are what its type says.
unsafe fn build<'a>(
    mut builder: GridBuilder<'a>,
    dim: usize,
    options: Option<&'a seamline_grid_options>,
    grid: Option<&mut seamline_grid>,
) -> Result<()> {
    let grid = required(grid, "grid")?;
    if let Some(options) = options {
        if let Some(Bounds { lower, upper }) = bounds(options.lower, options.upper) {
            builder = builder.bounds(&lower[..dim], &upper[..dim]);
        }
        if options.periodic != [0; 3] {
            builder = builder.periodic(&options.periodic.map(|flag| flag != 0)[..dim]);
        }
        if options.max_patch != [0; 3] {
            let cells = options.max_patch.map(|n| if n == 0 { options.max_patch[0] } else { n });
            builder = builder.max_patch_shape(naturals(&cells[..dim], "max_patch")?);
        }
        if options.own_patches != 0 || !options.patches.is_null() || options.patch_count != 0 {
            // SAFETY: by the caller's promise.
            let own = unsafe { list(options.patches, options.patch_count, MAX_PATCHES, "patches") };
            let pair = |patch: &seamline_patch| {
                Ok((natural(patch.zone, "zone")? as u32, patch.cells.into()))
            };
            builder = builder.patches(own?.iter().map(pair).collect::<Result<Vec<_>>>()?);
        }
        if let Some(weight) = options.weight {
            builder = builder.weights(move |patch| {
                // SAFETY: the function is the solver's, and gets the context that came with it.
                in_callback(|| unsafe { weight(options.context, &patch.into()) })
            });
        }
    }
    *grid = seamline_grid::new(builder.build()?)?;
    Ok(())
}

/// A grid of one zone with `shape` cells on `dim` axes, 1 to 3, numbered from 0. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_grid_of_shape(
    block: seamline_block,
    dim: c_int,
    shape: *const c_int,
    options: Option<&seamline_grid_options>,
    grid: Option<&mut seamline_grid>,
) -> seamline_status {
    call("seamline_grid_of_shape", || {
        let (block, axes) = (block.get()?, bounded(dim, 3, "dim")?);
        // SAFETY: the caller passes `dim` extents.
        let shape = naturals(unsafe { list(shape, dim, 3, "shape") }?, "shape")?;
        // SAFETY: the caller passes valid options.
        unsafe { build(block.grid(shape), axes, options, grid) }
    })
}

/// A grid of `count` zones with any bounds, on `dim` axes. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_grid_of_zones(
    block: seamline_block,
    dim: c_int,
    count: i64,
    zones: *const seamline_zone,
    options: Option<&seamline_grid_options>,
    grid: Option<&mut seamline_grid>,
) -> seamline_status {
    call("seamline_grid_of_zones", || {
        let (block, dim) = (block.get()?, bounded(dim, 3, "dim")?);
        let zone = |zone: &seamline_zone| Zone {
            cells: zone.cells.into(),
            periodic: std::array::from_fn(|axis| axis < dim && zone.periodic[axis] != 0),
            bounds: bounds(zone.lower, zone.upper),
        };
        // SAFETY: the caller passes `count` zones.
        let zones = unsafe { list(zones, count, MAX_PATCHES, "zones") }?.iter().map(zone).collect();
        // SAFETY: the caller passes valid options.
        unsafe { build(block.grid_of_zones(dim, zones), dim, options, grid) }
    })
}

/// A body-fitted grid of `count` zones. Every rank gives all zones. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_grid_of_nodes(
    block: seamline_block,
    count: i64,
    zones: *const seamline_nodes,
    options: Option<&seamline_grid_options>,
    grid: Option<&mut seamline_grid>,
) -> seamline_status {
    call("seamline_grid_of_nodes", || {
        let block = block.get()?;
        let first = options.map_or([0; 3], |options| options.first_node);
        let copy = |&seamline_nodes { shape, xyz }: &seamline_nodes| {
            let count = naturals(&shape, "shape")?.into_iter().fold(1, usize::saturating_mul);
            let count = i64::try_from(count).unwrap_or(i64::MAX);
            // SAFETY: the caller passes a position for each node.
            let xyz = unsafe { list(xyz.cast::<[f64; 3]>(), count, MAX_NODES, "xyz") }?;
            Ok(Nodes::new(shape.map(|n| n as usize), xyz.to_vec())?.numbered_from(first))
        };
        // SAFETY: the caller passes `count` zones.
        let zones = unsafe { list(zones, count, MAX_PATCHES, "zones") }?;
        let zones = zones.iter().map(copy).collect::<Result<Vec<_>>>()?;
        let dim = zones.first().map_or(1, Nodes::dim);
        // SAFETY: the caller passes valid options.
        unsafe { build(block.grid_of_nodes(zones), dim, options, grid) }
    })
}

/// This rank's `count` points, which may be none, in the order of the solver's arrays. Fields lie
/// on them as on a grid of one axis. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_points(
    block: seamline_block,
    count: i64,
    ids: *const i64,
    options: Option<&seamline_points_options>,
    grid: Option<&mut seamline_grid>,
) -> seamline_status {
    call("seamline_points", || {
        let (block, grid, limit) = (block.get()?, required(grid, "grid")?, MAX_INDEX as usize);
        // SAFETY: the caller passes `count` ids.
        let mut points = block.points(unsafe { list(ids, count, limit, "ids") }?);
        if let Some(options @ &seamline_points_options { coords, nproma, .. }) = options {
            if !coords.is_null() {
                // SAFETY: the caller passes `count` positions.
                let coords = unsafe { list(coords.cast::<[f64; 3]>(), count, limit, "coords") }?;
                points = points.coords(coords);
            }
            // SAFETY: the caller passes as many triangles and segments as it says.
            let (triangles, segments): (&[[i64; 3]], &[[i64; 2]]) = unsafe {
                (
                    list(options.triangles.cast(), options.triangle_count, limit, "triangles")?,
                    list(options.segments.cast(), options.segment_count, limit, "segments")?,
                )
            };
            points = points.triangles(triangles).segments(segments);
            if nproma != 0 {
                points = points.blocked(natural(nproma, "nproma")?);
            }
        }
        *grid = seamline_grid::new(points.build()?)?;
        Ok(())
    })
}

/// Gives new positions to this rank's `count` points, or to all `count` nodes of a body-fitted
/// grid, zone after zone. `xyz` has x, y and z of each in turn, and is copied. A link takes them
/// after `seamline_replan`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_move_to(
    block: seamline_block,
    grid: seamline_grid,
    count: i64,
    xyz: *const f64,
) -> seamline_status {
    call("seamline_move_to", || {
        // SAFETY: the caller passes `count` positions.
        let xyz = unsafe { list(xyz.cast::<[f64; 3]>(), count, MAX_NODES, "xyz") }?;
        Ok(block.get()?.move_to(&*grid.get()?, xyz)?)
    })
}
