//! Getting at a field's values: views of its arrays, and the value of a global.
#![allow(unsafe_code)]

use std::array::from_fn;
use std::ffi::{c_int, c_void};
use std::rc::Rc;

use seamline::{AnyField, Intent, RawArray, Side};
use seamline_blocks::with_type;

use crate::arguments::{natural, required, room};
use crate::arrays::{data_type, seamline_type, stated_type, type_code};
use crate::device::{SEAMLINE_DEVICE, SEAMLINE_HOST, seamline_side, side_code};
use crate::grid::seamline_region;
use crate::handles::seamline_field;
use crate::status::{Failure, Result, call, query, seamline_status};

/// What a view is for. It is on the host, unless `| SEAMLINE_DEVICE` is added. Asking for a view
/// brings its side up to date.
pub type seamline_access = c_int;

/// To read values.
pub const SEAMLINE_READ: seamline_access = 0;
/// To read and write them. It marks the field as written, and is an error on a read-only one.
pub const SEAMLINE_WRITE: seamline_access = 1;
/// To write them, with no copy from the other side. All old values of the field are lost: those of
/// its ghosts and of its other patches too.
pub const SEAMLINE_OVERWRITE: seamline_access = 2;

/// One array of a field. `SEAMLINE_AT` indexes it by the grid's indices. It is valid until the
/// field is rebound or gone, at `seamline_finish` at the latest. For a field on the GPU, ask anew
/// after the other side has been used, which links, ghost fills and reductions do to a host view.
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
    /// The side that `data` is on.
    pub side: seamline_side,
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
            side: side_code(array.side),
            region: array.region.into(),
            valid: array.valid.into(),
            shape: from_fn(|axis| array.shape.get(axis).map_or(1, |&n| n as i64)),
            strides: from_fn(|axis| array.strides.get(axis).map_or(0, |&n| n as i64)),
        }
    }
}

pub(crate) fn intent(access: seamline_access) -> Result<Intent> {
    match access {
        SEAMLINE_READ => Ok(Intent::Read),
        SEAMLINE_WRITE => Ok(Intent::Write),
        SEAMLINE_OVERWRITE => Ok(Intent::Overwrite),
        _ => Err(Failure::argument(
            "`access` is SEAMLINE_READ, SEAMLINE_WRITE or SEAMLINE_OVERWRITE",
        )),
    }
}

/// A field that has arrays: not all levels of a hierarchy at once, nor one that is gone.
#[inline]
fn with_arrays(field: seamline_field) -> Result<Rc<AnyField>> {
    let field = field.get()?;
    match field.storage().retired() {
        Some(why) => Err(field.header().error(why).into()),
        None => Ok(field),
    }
}

/// A request for views, which suits its field. All that could refuse it comes before `open`, since
/// opening a field to overwrite it loses its values.
struct Request {
    field: Rc<AnyField>,
    side: Side,
    intent: Intent,
}

impl Request {
    #[inline]
    fn new(field: seamline_field, stated: seamline_type, access: seamline_access) -> Result<Self> {
        let field = with_arrays(field)?;
        let header = field.header();
        if let Some(stated) = stated_type(stated)?.filter(|&stated| stated != header.data_type) {
            return Err(header.error(format!("holds {}, not {stated}", header.data_type)).into());
        }
        let (side, intent) = match access & SEAMLINE_DEVICE {
            0 => (Side::Host, intent(access & !SEAMLINE_HOST)?),
            _ => (Side::Device, intent(access & !SEAMLINE_DEVICE)?),
        };
        if intent != Intent::Read && header.read_only {
            return Err(header.error("is read-only").into());
        }
        Ok(Self { field, side, intent })
    }

    #[inline]
    fn involves_gpu(&self) -> bool {
        self.side == Side::Device || self.field.side() == Side::Device
    }

    /// Brings the side up to date, for one array or for all.
    #[inline]
    fn open(&self, number: Option<usize>) -> Result<()> {
        let Self { field, side, intent } = self;
        match number {
            _ if !self.involves_gpu() && *intent == Intent::Read => {}
            _ if !self.involves_gpu() => field.storage().mark_written(),
            Some(number) => field.open_array(*side, *intent, number)?,
            None => field.open(*side, *intent)?,
        }
        Ok(())
    }

    #[inline]
    fn view(&self, array: &RawArray) -> seamline_view {
        seamline_view {
            read_only: (self.intent == Intent::Read).into(),
            ..seamline_view::new(array)
        }
    }

    /// Opens the one array that `select` gives on a side.
    #[inline]
    fn one(
        &self,
        number: Option<usize>,
        view: Option<&mut seamline_view>,
        select: impl Fn(&AnyField, Side) -> seamline_blocks::Result<RawArray>,
    ) -> Result<()> {
        let (view, array) = (required(view, "view")?, select(&self.field, self.field.side())?);
        self.open(number)?;
        let array = if array.side == self.side { array } else { select(&self.field, self.side)? };
        *view = self.view(&array);
        Ok(())
    }
}

/// Returns the number of a field's arrays on this rank, or -1 on an error: one for each patch, or
/// on all faces or edges one for each axis of each patch.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_array_count(field: seamline_field) -> i64 {
    query("seamline_array_count", -1, || Ok(with_arrays(field)?.array_count() as i64))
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
        Request::new(field, r#type, access)?
            .one(Some(number), view, |field, side| field.raw_array(side, number))
    })
}

/// Views of all `count` of those arrays. That is one copy from a solver's device arrays, where
/// `seamline_view_patch` makes a small one for each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_view_patches(
    field: seamline_field,
    r#type: seamline_type,
    access: seamline_access,
    count: i64,
    views: *mut seamline_view,
) -> seamline_status {
    call("seamline_view_patches", || {
        let request = Request::new(field, r#type, access)?;
        let count = room(views, count, request.field.array_count(), "views")?;
        request.open(None)?;
        for number in 0..count {
            let view = request.view(&request.field.raw_array(request.side, number)?);
            // SAFETY: the caller passes room for `count` views.
            unsafe { views.add(number).write_unaligned(view) };
        }
        Ok(())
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
        Request::new(field, r#type, access)?.one(None, view, |field, side| field.raw_whole(side))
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
