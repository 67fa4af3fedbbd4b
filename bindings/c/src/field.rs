//! Making fields and handles to parts of them, and the operations on a field that span ranks.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_void};

use seamline::{AnyField, DataType, Grid, SolverArray};

use crate::arguments::{item, name_of, natural, required};
use crate::arrays::{data_type, dense, described, seamline_array, seamline_type};
use crate::field_options::seamline_field_options;
use crate::handles::{self, seamline_block, seamline_field, seamline_grid};
use crate::levels::patches_on_all_levels;
use crate::status::{Result, call, query, seamline_status};

/// A field on `grid`, or without one a global value.
///
/// # Safety
/// `name` and the pointers in `options` are text or null.
unsafe fn make(
    (block, name): (seamline_block, *const c_char),
    grid: Option<&Grid>,
    options: Option<&seamline_field_options>,
    (data_type, arrays): (DataType, Option<Vec<SolverArray>>),
    field: Option<&mut seamline_field>,
) -> Result<()> {
    // SAFETY: by the caller's promise.
    let (block, name) = (block.get()?, unsafe { name_of(name) }?);
    let mut builder = grid.map_or_else(|| block.global(name), |grid| block.field(name, grid));
    if let Some(options) = options {
        // SAFETY: by the caller's promise.
        builder = unsafe { options.declare(builder, grid.map_or(0, Grid::dim)) }?;
    }
    give(builder.build(data_type, arrays)?, field)
}

/// Links reach a field by its name, so the solver need not take a handle.
fn give(made: AnyField, field: Option<&mut seamline_field>) -> Result<()> {
    if let Some(field) = field {
        *field = seamline_field::new(made)?;
    }
    Ok(())
}

/// A field in Seamline's memory, which is the quickest to exchange. Values start as 0, and ghosts
/// of floating-point type as NaN.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_allocate(
    block: seamline_block,
    name: *const c_char,
    grid: seamline_grid,
    r#type: seamline_type,
    options: Option<&seamline_field_options>,
    field: Option<&mut seamline_field>,
) -> seamline_status {
    call("seamline_allocate", || {
        let (grid, memory) = (grid.get()?, (data_type(r#type)?, None));
        // SAFETY: the caller passes text or null.
        unsafe { make((block, name), Some(&grid), options, memory, field) }
    })
}

/// A field in one dense array of the solver's, for this rank's one patch or all its points. A rank
/// with neither may pass anything. The array is used in place until `seamline_finish` or a rebind.
/// `field` may be NULL if the solver needs no handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_wrap(
    block: seamline_block,
    name: *const c_char,
    grid: seamline_grid,
    r#type: seamline_type,
    data: *mut c_void,
    options: Option<&seamline_field_options>,
    field: Option<&mut seamline_field>,
) -> seamline_status {
    call("seamline_wrap", || {
        let (grid, data_type) = (grid.get()?, data_type(r#type)?);
        // SAFETY: the caller passes text or null, and lends the array.
        unsafe {
            let memory = (data_type, Some(dense(&grid, data_type, data)));
            make((block, name), Some(&grid), options, memory, field)
        }
    })
}

/// As `seamline_wrap`, for `count` arrays of any strides: one for each of this rank's patches, or on
/// all faces or edges one for each axis of each patch. On a hierarchy they come level by level.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_wrap_arrays(
    block: seamline_block,
    name: *const c_char,
    grid: seamline_grid,
    r#type: seamline_type,
    count: i64,
    arrays: *const seamline_array,
    options: Option<&seamline_field_options>,
    field: Option<&mut seamline_field>,
) -> seamline_status {
    call("seamline_wrap_arrays", || {
        let (grid, data_type) = (grid.get()?, data_type(r#type)?);
        // SAFETY: the caller passes text or null, and lends `count` arrays.
        unsafe {
            let memory = (
                data_type,
                Some(described(patches_on_all_levels(&grid), data_type, count, arrays)?),
            );
            make((block, name), Some(&grid), options, memory, field)
        }
    })
}

/// A global value, of which every rank has a copy: in the solver's `array`, or with NULL in
/// Seamline's memory. Links read the first rank's and write all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_global(
    block: seamline_block,
    name: *const c_char,
    r#type: seamline_type,
    array: Option<&seamline_array>,
    options: Option<&seamline_field_options>,
    field: Option<&mut seamline_field>,
) -> seamline_status {
    call("seamline_global", || {
        let data_type = data_type(r#type)?;
        // SAFETY: the caller passes text or null, and lends the array.
        unsafe {
            let array = array.map(|array| array.to_host(data_type)).transpose()?;
            make((block, name), None, options, (data_type, array.map(|a| vec![a])), field)
        }
    })
}

/// Follows a solver that swaps its buffers, for a field made by `seamline_wrap`. No plan changes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_rebind(
    field: seamline_field,
    data: *mut c_void,
) -> seamline_status {
    call("seamline_rebind", || {
        let field = field.get()?;
        // SAFETY: the caller lends the array.
        field.rebind(unsafe { dense(field.grid(), field.header().data_type, data) })?;
        Ok(())
    })
}

/// As `seamline_rebind`, for `count` arrays with the strides of the old ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_rebind_arrays(
    field: seamline_field,
    count: i64,
    arrays: *const seamline_array,
) -> seamline_status {
    call("seamline_rebind_arrays", || {
        let field = field.get()?;
        let patches = patches_on_all_levels(field.grid());
        // SAFETY: the caller lends `count` arrays.
        let arrays = unsafe { described(patches, field.header().data_type, count, arrays) }?;
        field.rebind(arrays)?;
        Ok(())
    })
}

fn derive(
    field: seamline_field,
    result: Option<&mut seamline_field>,
    select: impl FnOnce(
        &seamline_blocks::AnyField,
    ) -> seamline_blocks::Result<seamline_blocks::AnyField>,
) -> Result<()> {
    give(field.get()?.derive(select)?, Some(required(result, "result")?))
}

/// The `count` values from `first` on of extra axis `axis`, in the same storage.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_slice(
    field: seamline_field,
    axis: c_int,
    first: c_int,
    count: c_int,
    result: Option<&mut seamline_field>,
) -> seamline_status {
    call("seamline_slice", || {
        let (axis, first) = (natural(axis, "axis")?, natural(first, "first")?);
        let range = first..first + natural(count, "count")?;
        derive(field, result, |field| field.slice(axis, range))
    })
}

/// The values at `index` of extra axis `axis`, which the result no longer has.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_component(
    field: seamline_field,
    axis: c_int,
    index: c_int,
    result: Option<&mut seamline_field>,
) -> seamline_status {
    call("seamline_component", || {
        let (axis, index) = (natural(axis, "axis")?, natural(index, "index")?);
        derive(field, result, |field| field.component(axis, index))
    })
}

/// One direction of a field on all faces or edges.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_part(
    field: seamline_field,
    axis: c_int,
    result: Option<&mut seamline_field>,
) -> seamline_status {
    call("seamline_part", || {
        let axis = natural(axis, "axis")?;
        derive(field, result, |field| field.part(axis))
    })
}

/// The same values, which cannot be written through the result.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_read_only(
    field: seamline_field,
    result: Option<&mut seamline_field>,
) -> seamline_status {
    call("seamline_read_only", || derive(field, result, |field| Ok(field.read_only())))
}

/// Gives a slice or the like a name of its own, so that links can reach it. `result` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_named(
    field: seamline_field,
    name: *const c_char,
    result: Option<&mut seamline_field>,
) -> seamline_status {
    // SAFETY: the caller passes text or null.
    call("seamline_named", || give(field.get()?.named(unsafe { name_of(name) }?)?, result))
}

/// Returns the number of fields that declared this group before the start, or -1 on an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_group_size(block: seamline_block, name: *const c_char) -> i64 {
    query("seamline_group_size", -1, || {
        // SAFETY: the caller passes text or null.
        Ok(block.get()?.group(unsafe { name_of(name) }?).len() as i64)
    })
}

/// A new handle to one field of a group, in order of name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_group_field(
    block: seamline_block,
    name: *const c_char,
    number: i64,
    field: Option<&mut seamline_field>,
) -> seamline_status {
    call("seamline_group_field", || {
        // SAFETY: the caller passes text or null.
        let group = block.get()?.group(unsafe { name_of(name) }?);
        give(item(&group, number, "fields in the group")?.clone(), Some(required(field, "field")?))
    })
}

/// Fills each ghost from the item that it stands for. What a link writes is left alone. Collective.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_fill_ghosts(field: seamline_field) -> seamline_status {
    call("seamline_fill_ghosts", || Ok(field.get()?.fill_ghosts()?))
}

fn reduce(
    field: seamline_field,
    result: Option<&mut f64>,
    reduction: fn(&AnyField) -> seamline::Result<f64>,
) -> Result<()> {
    let (field, result) = (field.get()?, required(result, "result")?);
    *result = reduction(&field)?;
    Ok(())
}

/// The sum of all valid values on all ranks. Collective.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_sum(field: seamline_field, result: Option<&mut f64>) -> seamline_status {
    call("seamline_sum", || reduce(field, result, AnyField::sum))
}

/// The least valid value on any rank, or NaN if any is. Collective.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_min(field: seamline_field, result: Option<&mut f64>) -> seamline_status {
    call("seamline_min", || reduce(field, result, AnyField::min))
}

/// The greatest valid value on any rank, or NaN if any is. Collective.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_max(field: seamline_field, result: Option<&mut f64>) -> seamline_status {
    call("seamline_max", || reduce(field, result, AnyField::max))
}

/// Frees a handle before `seamline_finish` does. A field that was made before the start lives on,
/// and links still use its arrays.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_field_free(field: seamline_field) -> seamline_status {
    call("seamline_field_free", || field.get().map(|_| handles::remove(field.id)))
}
