//! Making hierarchies, changing their levels, and flux registers. A hierarchy is a grid handle.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};

use seamline::{Error, Hierarchy};
use seamline_blocks::MAX_PATCHES;

use crate::arguments::{list, name_of, natural, naturals, required};
use crate::arrays::{described, seamline_array};
use crate::grid::seamline_region;
use crate::handles::{self, seamline_block, seamline_field, seamline_flux_register, seamline_grid};
use crate::levels::changing_levels;
use crate::status::{Failure, Result, call, query, seamline_status};

/// More ratios or fields than this are refused before any is read.
const MAX_ENTRIES: usize = 1 << 16;

/// How to read the ratios of a hierarchy, and how its tags become patches.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct seamline_hierarchy_options {
    /// A flag: each level has a ratio for each axis of the grid, and not one for all.
    pub per_axis: c_int,
    /// The most cells along a side of a patch that a regrid makes: 32, or 1024 on one axis.
    pub max_patch: c_int,
    /// The cells round each tag that are refined too: 1, or none with the flag `no_buffer`.
    pub buffer: c_int,
    pub no_buffer: c_int,
    /// Cells are refined in blocks of this many along each axis: 4.
    pub blocking: c_int,
    /// The least share of a box's blocks that have a tag: 0.7.
    pub efficiency: f64,
}

/// A box of cells of one level, in that level's indices.
#[repr(C)]
pub struct seamline_level_patch {
    pub cells: seamline_region,
    pub zone: c_int,
    pub level: c_int,
}

/// The solver's `count` new arrays for one field, level by level in the order of the patches.
#[repr(C)]
pub struct seamline_field_arrays {
    pub field: seamline_field,
    pub count: i64,
    pub arrays: *const seamline_array,
}

/// A hierarchy whose level 0 starts as `base`. Each of the `count` ratios allows one more level.
/// The result takes the place of a grid for fields, particles and containers. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_make_hierarchy(
    block: seamline_block,
    base: seamline_grid,
    count: c_int,
    ratios: *const c_int,
    options: Option<&seamline_hierarchy_options>,
    hierarchy: Option<&mut seamline_grid>,
) -> seamline_status {
    call("seamline_make_hierarchy", || {
        let (block, base, hierarchy) =
            (block.get()?, base.get()?, required(hierarchy, "hierarchy")?);
        let (options, mut builder) = (options.copied().unwrap_or_default(), block.hierarchy(&base));
        let each = if options.per_axis != 0 { base.dim().max(1) } else { 1 };
        let count = (natural(count, "count")? * each) as i64;
        // SAFETY: the caller passes that many ratios.
        let ratios = naturals(unsafe { list(ratios, count, MAX_ENTRIES, "ratios") }?, "ratios")?;
        for ratios in ratios.chunks(each) {
            builder = match ratios {
                &[ratio] => builder.refine(ratio),
                _ => builder.refine_per_axis(ratios),
            };
        }
        if options.max_patch != 0 {
            builder = builder.max_patch(natural(options.max_patch, "max_patch")?);
        }
        builder = match (options.buffer, options.no_buffer != 0) {
            (0, false) => builder,
            (0, true) | (_, false) => builder.buffer(natural(options.buffer, "buffer")?),
            _ => return Err(Failure::argument("set `buffer` or `no_buffer`, not both")),
        };
        if options.blocking != 0 {
            builder = builder.blocking(natural(options.blocking, "blocking")?);
        }
        if options.efficiency != 0.0 {
            builder = builder.efficiency(options.efficiency);
        }
        *hierarchy = seamline_grid::new((*builder.build()?).clone())?;
        Ok(())
    })
}

impl seamline_grid {
    /// The hierarchy that it stands for.
    pub(crate) fn hierarchy(self) -> Result<Hierarchy> {
        let grid = self.get()?;
        handles::block().and_then(|block| block.hierarchy_of(&grid)).ok_or_else(|| {
            Failure::argument("the grid is no hierarchy: `seamline_make_hierarchy` makes one")
        })
    }
}

/// Returns the number of levels that a hierarchy has now, or -1 on an error.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_level_count(hierarchy: seamline_grid) -> c_int {
    query("seamline_level_count", -1, || Ok(hierarchy.hierarchy()?.levels() as c_int))
}

/// Returns the number of levels that it may have, or -1 on an error.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_max_level_count(hierarchy: seamline_grid) -> c_int {
    query("seamline_max_level_count", -1, || Ok(hierarchy.hierarchy()?.max_levels() as c_int))
}

/// By how much the level after `level` is finer along each axis. `ratio` has three entries.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_level_ratio(
    hierarchy: seamline_grid,
    level: c_int,
    ratio: *mut c_int,
) -> seamline_status {
    call("seamline_level_ratio", || {
        // SAFETY: the caller passes room for three numbers.
        let ratio = required(unsafe { ratio.cast::<[c_int; 3]>().as_mut() }, "ratio")?;
        let hierarchy = hierarchy.hierarchy()?;
        *ratio = hierarchy.ratio(natural(level, "level")?).ok_or_else(|| {
            let last = hierarchy.max_levels() - 1;
            Error::new(format!("level {level} has no ratio: no level can follow level {last}"))
        })?;
        Ok(())
    })
}

fn regrid(hierarchy: seamline_grid, level: c_int, tags: seamline_field) -> Result<()> {
    let (hierarchy, level, tags) = (hierarchy.hierarchy()?, natural(level, "level")?, tags.get()?);
    changing_levels(|| hierarchy.regrid_above(level, &tags))
}

/// Refines each level where `tags`, a field on its cells, is not zero, and nowhere else. Fields and
/// particles come along. One call adds at most one level. Collective.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_regrid(
    hierarchy: seamline_grid,
    tags: seamline_field,
) -> seamline_status {
    call("seamline_regrid", || regrid(hierarchy, 0, tags))
}

/// As `seamline_regrid`, but `level` and those below it stay as they are.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_regrid_above(
    hierarchy: seamline_grid,
    level: c_int,
    tags: seamline_field,
) -> seamline_status {
    call("seamline_regrid_above", || regrid(hierarchy, level, tags))
}

/// Deals each level's patches afresh, by a cost for each of this rank's, level by level. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_rebalance(
    hierarchy: seamline_grid,
    count: i64,
    costs: *const f64,
) -> seamline_status {
    call("seamline_rebalance", || {
        // SAFETY: the caller passes `count` costs.
        let costs = unsafe { list(costs, count, MAX_PATCHES, "costs") }?;
        let hierarchy = hierarchy.hierarchy()?;
        changing_levels(|| hierarchy.rebalance(costs))
    })
}

/// Takes over the levels of a solver with its own refinement: this rank's patches on all levels,
/// level 0 included, and new arrays for each field that lives in the solver's. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_set_levels(
    hierarchy: seamline_grid,
    patch_count: i64,
    patches: *const seamline_level_patch,
    field_count: i64,
    fields: *const seamline_field_arrays,
) -> seamline_status {
    call("seamline_set_levels", || {
        let hierarchy = hierarchy.hierarchy()?;
        // SAFETY: the caller passes as many patches and fields as it says.
        let (patches, fields) = unsafe {
            (
                list(patches, patch_count, MAX_PATCHES, "patches")?,
                list(fields, field_count, MAX_ENTRIES, "fields")?,
            )
        };
        let triple = |&seamline_level_patch { cells, zone, level }: &seamline_level_patch| {
            Ok((natural(level, "level")?, natural(zone, "zone")? as u32, cells.into()))
        };
        let mine = patches.iter().map(triple).collect::<Result<Vec<_>>>()?;
        let held = fields.iter().map(|given| given.field.get()).collect::<Result<Vec<_>>>()?;
        let arrays = held.iter().zip(fields).map(|(field, given)| {
            let data_type = field.header().data_type;
            // SAFETY: the caller lends `count` arrays.
            Ok((&**field, unsafe { described(mine.len(), data_type, given.count, given.arrays) }?))
        });
        let arrays = arrays.collect::<Result<_>>()?;
        changing_levels(|| hierarchy.set_levels(mine, arrays))
    })
}

/// A register for the fluxes of `field`, which lies in the cells of a hierarchy. Links can name one
/// that is made before the start. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_make_flux_register(
    block: seamline_block,
    name: *const c_char,
    field: seamline_field,
    result: Option<&mut seamline_flux_register>,
) -> seamline_status {
    call("seamline_make_flux_register", || {
        // SAFETY: the caller passes text or null.
        let (name, result) = (unsafe { name_of(name) }?, required(result, "result")?);
        *result = seamline_flux_register::new(block.get()?.flux_register(name, &*field.get()?)?)?;
        Ok(())
    })
}

/// Notes a step of `dt` on one level. `fluxes` is that level of a field on all faces.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_add_fluxes(
    flux_register: seamline_flux_register,
    fluxes: seamline_field,
    dt: f64,
) -> seamline_status {
    call("seamline_add_fluxes", || Ok(flux_register.get()?.add(&*fluxes.get()?, dt)?))
}

/// Gives the cells of `level` that border the next its fluxes, once it has caught up. Collective.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_reflux(
    flux_register: seamline_flux_register,
    level: c_int,
) -> seamline_status {
    call("seamline_reflux", || Ok(flux_register.get()?.reflux(natural(level, "level")?)?))
}
