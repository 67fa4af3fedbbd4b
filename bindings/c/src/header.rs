//! What a field says about itself, read back.
#![allow(unsafe_code)]

use std::array::from_fn;
use std::ffi::{c_char, c_int};
use std::ptr::null;

use seamline::{Alignment, Amount, Positive, Shared};

use crate::arguments::required;
use crate::arrays::{seamline_type, type_code};
use crate::field_options::{
    SEAMLINE_ADD, SEAMLINE_DOWN, SEAMLINE_EQUAL, SEAMLINE_UP, centring_code, seamline_centring,
};
use crate::handles::{lasting, seamline_field, seamline_grid};
use crate::status::{call, seamline_status};

/// The description of a field. Members mean what those of `seamline_field_options` do.
#[repr(C)]
pub struct seamline_header {
    pub name: *const c_char,
    /// NULL if it has none.
    pub units: *const c_char,
    /// Its groups, the fields that links bring into it, and those that links take it to. Each is a
    /// list with commas, and fields are written `block.field`.
    pub groups: *const c_char,
    pub providers: *const c_char,
    pub customers: *const c_char,
    pub r#type: seamline_type,
    /// The number of axes of its grid.
    pub dim: c_int,
    pub centring: seamline_centring,
    pub axis: c_int,
    pub ghosts: [c_int; 3],
    /// Its extra axes, with 0 for those that it lacks.
    pub shape: [c_int; 3],
    pub positive: c_int,
    pub aligned: c_int,
    pub flux: c_int,
    pub read_only: c_int,
    /// The time that the values belong to, or NaN if they were written in the current step.
    pub time_stamp: f64,
    pub extensive: c_int,
    pub density: c_int,
    /// Each is NULL if it has none.
    pub mask: *const c_char,
    pub areas: *const c_char,
    pub no_rollback: c_int,
}

/// The description of a field.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_field_header(
    field: seamline_field,
    header: Option<&mut seamline_header>,
) -> seamline_status {
    call("seamline_field_header", || {
        let field = field.get()?;
        let known = field.header();
        *required(header, "header")? = seamline_header {
            name: lasting(&known.name),
            units: known.units.as_deref().map_or(null(), lasting),
            groups: lasting(&known.groups.join(",")),
            providers: lasting(&known.providers.join(",")),
            customers: lasting(&known.customers.join(",")),
            r#type: type_code(known.data_type),
            dim: field.grid().dim() as c_int,
            centring: centring_code(known.centring),
            axis: known.centring.axis().unwrap_or(0) as c_int,
            ghosts: known.ghosts,
            shape: from_fn(|axis| known.shape.get(axis).map_or(0, |&n| n as c_int)),
            positive: match known.positive {
                Some(Positive::Up) => SEAMLINE_UP,
                Some(Positive::Down) => SEAMLINE_DOWN,
                None => 0,
            },
            aligned: (known.alignment != Alignment::None).into(),
            flux: known.flux.into(),
            read_only: known.read_only.into(),
            time_stamp: field.time_stamp().unwrap_or(f64::NAN),
            extensive: match known.amount {
                Amount::Extensive(Shared::Equal) => SEAMLINE_EQUAL,
                Amount::Extensive(Shared::Add) => SEAMLINE_ADD,
                Amount::Intensive | Amount::Density => 0,
            },
            density: (known.amount == Amount::Density).into(),
            mask: known.mask.as_deref().map_or(null(), lasting),
            areas: known.areas.as_deref().map_or(null(), lasting),
            no_rollback: (!known.rolls_back).into(),
        };
        Ok(())
    })
}

/// A new handle to the grid that a field lies on.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_field_grid(
    field: seamline_field,
    grid: Option<&mut seamline_grid>,
) -> seamline_status {
    call("seamline_field_grid", || {
        let grid = required(grid, "grid")?;
        *grid = seamline_grid::new(field.get()?.grid().clone())?;
        Ok(())
    })
}
