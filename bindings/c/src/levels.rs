//! The levels of a hierarchy and of its fields: handles to them, which last until a level is
//! replaced, and what passes between them.
#![allow(unsafe_code)]

use std::ffi::c_int;

use seamline::Grid;

use crate::arguments::{natural, required};
use crate::handles::{self, seamline_field, seamline_grid};
use crate::status::{Result, call, query, seamline_status};

/// The number of this rank's patches: on a hierarchy, those of all its levels.
pub(crate) fn patches_on_all_levels(grid: &Grid) -> usize {
    let Some(hierarchy) = handles::block().and_then(|block| block.hierarchy_of(grid)) else {
        return grid.patches().len();
    };
    (0..hierarchy.levels()).flat_map(|n| hierarchy.level(n)).map(|its| its.patches().len()).sum()
}

/// Runs a regrid, or a step that may roll one back. Then frees the handles to the levels that it
/// has replaced, which would keep their memory.
pub(crate) fn changing_levels<T>(change: impl FnOnce() -> seamline::Result<T>) -> Result<T> {
    let outcome = change();
    handles::remove_levels(|owner, level, id| match (seamline_grid { id: owner }).hierarchy() {
        Ok(hierarchy) => match (hierarchy.level(level), seamline_grid { id }.get()) {
            (Ok(now), Ok(held)) => !now.is(&held),
            _ => true,
        },
        Err(_) => seamline_field { id }.get().is_ok_and(|its| its.storage().retired().is_some()),
    });
    Ok(outcome?)
}

/// The grid of one level. Each call gives the same handle, which need not be freed. It is stale
/// once a regrid has changed that level or one below it, or `hierarchy` has been freed.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_grid_level(
    hierarchy: seamline_grid,
    level: c_int,
    grid: Option<&mut seamline_grid>,
) -> seamline_status {
    call("seamline_grid_level", || {
        let (grid, level) = (required(grid, "grid")?, natural(level, "level")?);
        let make = || Ok(seamline_grid::new(hierarchy.hierarchy()?.level(level)?)?.id);
        hierarchy.get()?;
        grid.id = handles::level(hierarchy.id, level, make)?;
        Ok(())
    })
}

/// One level of a field, as an ordinary field. The handle is as that of `seamline_grid_level`: the
/// same in each call, until a regrid replaces the level or `field` is freed.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_field_level(
    field: seamline_field,
    level: c_int,
    result: Option<&mut seamline_field>,
) -> seamline_status {
    call("seamline_field_level", || {
        let (whole, result) = (field.get()?, required(result, "result")?);
        let level = natural(level, "level")?;
        let make = || Ok(seamline_field::new(whole.level(level)?)?.id);
        result.id = handles::level(field.id, level, make)?;
        Ok(())
    })
}

/// Returns the number of levels that a field has now, which is 1 on a plain grid, or -1 on an error.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_field_level_count(field: seamline_field) -> c_int {
    query("seamline_field_level_count", -1, || Ok(field.get()?.levels() as c_int))
}

/// Returns the level that a handle sees. It is -1 for all levels of a hierarchy, and on an error.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_field_level_number(field: seamline_field) -> c_int {
    query("seamline_field_level_number", -1, || {
        Ok(field.get()?.level_number().map_or(-1, |level| level as c_int))
    })
}

/// As `seamline_fill_ghosts` on one level, with the level below taken at `share` of the way from
/// what it holds in `earlier` to what it holds in this field. Collective.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_fill_ghosts_between(
    field: seamline_field,
    earlier: seamline_field,
    share: f64,
) -> seamline_status {
    call("seamline_fill_ghosts_between", || {
        Ok(field.get()?.fill_ghosts_between(&*earlier.get()?, share)?)
    })
}

/// Gives each item under a finer level the mean of the items there: from this level to the one
/// below, or of a whole field from the finest all the way down. Collective.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_average_down(field: seamline_field) -> seamline_status {
    call("seamline_average_down", || Ok(field.get()?.average_down()?))
}
