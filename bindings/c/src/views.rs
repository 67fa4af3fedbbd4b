//! Getting at a field's values: views of its arrays, and the value of a global.
#![allow(unsafe_code)]

use std::array::from_fn;
use std::ffi::{c_int, c_void};

use seamline::{AnyField, RawArray};
use seamline_blocks::with_type;

use crate::arguments::{natural, required};
use crate::arrays::{data_type, seamline_type, stated_type, type_code};
use crate::grid::seamline_region;
use crate::handles::seamline_field;
use crate::status::{Failure, Result, call, query, seamline_status};

/// What a view is for.
pub type seamline_access = c_int;

/// To read values.
pub const SEAMLINE_READ: seamline_access = 0;
/// To read and write them. It marks the field as written, and is an error on a read-only one.
pub const SEAMLINE_WRITE: seamline_access = 1;

/// One array of a field. `SEAMLINE_AT` indexes it by the grid's indices. It is valid until the
/// field is rebound or gone, at `seamline_finish` at the latest.
#[repr(C)]
pub struct seamline_view {
    /// The address of the item at `region.lo`. It is NULL only if there are no values.
    pub data: *mut c_void,
    pub r#type: seamline_type,
    /// The number of axes of the grid, and of the array: the grid's, then the extra ones.
    pub dim: c_int,
    pub axes: c_int,
    /// The zone that it lies in.
    pub zone: c_int,
    /// For a field on all faces or edges, the axis that it belongs to; else 0.
    pub part: c_int,
    /// A flag: it may not be written.
    pub read_only: c_int,
    /// Its indices with ghosts, and without.
    pub region: seamline_region,
    pub valid: seamline_region,
    /// The extent of each axis, and the distance between neighbours on it. Beyond `axes`, 1 and 0.
    pub shape: [i64; 6],
    pub strides: [i64; 6],
}

impl seamline_view {
    pub(crate) fn new(array: &RawArray) -> Self {
        Self {
            data: array.first.cast(),
            r#type: type_code(array.data_type),
            dim: array.dim as c_int,
            axes: array.shape.len() as c_int,
            zone: array.zone as c_int,
            part: array.part as c_int,
            read_only: array.read_only.into(),
            region: array.region.into(),
            valid: array.valid.into(),
            shape: from_fn(|axis| array.shape.get(axis).map_or(1, |&n| n as i64)),
            strides: from_fn(|axis| array.strides.get(axis).map_or(0, |&n| n as i64)),
        }
    }
}

fn open(
    field: seamline_field,
    (stated, access): (seamline_type, seamline_access),
    view: Option<&mut seamline_view>,
    select: impl FnOnce(&AnyField) -> seamline_blocks::Result<RawArray>,
) -> Result<()> {
    let (field, view) = (field.get()?, required(view, "view")?);
    let header = field.header();
    if let Some(stated) = stated_type(stated)?.filter(|&stated| stated != header.data_type) {
        return Err(header.error(format!("holds {}, not {stated}", header.data_type)).into());
    }
    let mut array = select(&field)?;
    match access {
        SEAMLINE_READ => array.read_only = true,
        SEAMLINE_WRITE if array.read_only => return Err(header.error("is read-only").into()),
        SEAMLINE_WRITE => array.storage.mark_written(),
        _ => return Err(Failure::argument("`access` is SEAMLINE_READ or SEAMLINE_WRITE")),
    }
    *view = seamline_view::new(&array);
    Ok(())
}

/// Returns the number of a field's arrays on this rank, or -1 on an error: one for each patch, or
/// on all faces or edges one for each axis of each patch.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_array_count(field: seamline_field) -> i64 {
    query("seamline_array_count", -1, || Ok(field.get()?.array_count() as i64))
}

/// A view of one of those arrays. It is an error if the field does not hold `type`.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_view_patch(
    field: seamline_field,
    number: i64,
    r#type: seamline_type,
    access: seamline_access,
    view: Option<&mut seamline_view>,
) -> seamline_status {
    call("seamline_view_patch", || {
        let number = natural(number, "number")?;
        open(field, (r#type, access), view, |field| field.raw_array(seamline::Side::Host, number))
    })
}

/// A view of all of this rank's values: for points, a global value, or a single patch. Points in
/// blocks have the shape (nproma, extra axes..., blocks), and are indexed through `strides`.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_view_whole(
    field: seamline_field,
    r#type: seamline_type,
    access: seamline_access,
    view: Option<&mut seamline_view>,
) -> seamline_status {
    call("seamline_view_whole", || {
        open(field, (r#type, access), view, |field| field.raw_whole(seamline::Side::Host))
    })
}

/// This rank's copy of a global value of this type, or its first component.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_get(
    field: seamline_field,
    r#type: seamline_type,
    value: *mut c_void,
) -> seamline_status {
    call("seamline_get", || {
        let (field, value) =
            (field.get()?, required((!value.is_null()).then_some(value), "value")?);
        with_type!(data_type(r#type)?, T => {
            let held = field.typed::<T>()?.get()?;
            // SAFETY: the caller passes room for a value of the type that it names.
            unsafe { value.cast::<T>().write_unaligned(held) };
        });
        Ok(())
    })
}

/// Sets this rank's copy of a global value of this type, or its first component.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_set(
    field: seamline_field,
    r#type: seamline_type,
    value: *const c_void,
) -> seamline_status {
    call("seamline_set", || {
        let (field, value) =
            (field.get()?, required((!value.is_null()).then_some(value), "value")?);
        with_type!(data_type(r#type)?, T => {
            // SAFETY: the caller passes a value of the type that it names.
            field.typed::<T>()?.set(unsafe { value.cast::<T>().read_unaligned() })?;
        });
        Ok(())
    })
}
