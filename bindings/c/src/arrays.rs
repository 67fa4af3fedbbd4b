//! The types of values, and the solver's own arrays.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};

use seamline::{DataType, Grid, SolverArray};

use crate::arguments::{bounded, list, natural, naturals};
use crate::levels::patches_on_all_levels;
use crate::status::{Failure, Result};

/// The type of a field's values.
pub type seamline_type = c_int;

/// Where a type is stated only to have it checked: no check.
pub const SEAMLINE_ANY_TYPE: seamline_type = 0;
/// `double`
pub const SEAMLINE_F64: seamline_type = 1;
/// `float`
pub const SEAMLINE_F32: seamline_type = 2;
/// `int64_t`
pub const SEAMLINE_I64: seamline_type = 3;
/// `int32_t`
pub const SEAMLINE_I32: seamline_type = 4;
/// `uint8_t`
pub const SEAMLINE_U8: seamline_type = 5;

/// The solver's memory for one patch, ghosts included, or for all of this rank's points. Its axes
/// are the grid's and then the field's extra ones. Only `data` is needed.
#[repr(C)]
pub struct seamline_array {
    /// The address of the lowest ghost.
    pub data: *mut c_void,
    /// The type of the values, to have it checked.
    pub r#type: seamline_type,
    /// The number of entries in `shape` and `strides`.
    pub axes: c_int,
    /// The number of values from `data` on, to have it checked.
    pub length: i64,
    /// The extent of each axis, to have it checked.
    pub shape: [i64; 6],
    /// The distance between neighbours on each axis. All zeros mean dense, with i fastest.
    pub strides: [i64; 6],
}

pub(crate) fn data_type(code: seamline_type) -> Result<DataType> {
    match code {
        SEAMLINE_F64 => Ok(DataType::F64),
        SEAMLINE_F32 => Ok(DataType::F32),
        SEAMLINE_I64 => Ok(DataType::I64),
        SEAMLINE_I32 => Ok(DataType::I32),
        SEAMLINE_U8 => Ok(DataType::U8),
        _ => Err(Failure::argument(format!("{code} is not a type such as SEAMLINE_F64"))),
    }
}

/// A type that is stated only to have it checked.
pub(crate) fn stated_type(code: seamline_type) -> Result<Option<DataType>> {
    (code != SEAMLINE_ANY_TYPE).then(|| data_type(code)).transpose()
}

pub(crate) fn type_code(data_type: DataType) -> seamline_type {
    match data_type {
        DataType::F64 => SEAMLINE_F64,
        DataType::F32 => SEAMLINE_F32,
        DataType::I64 => SEAMLINE_I64,
        DataType::I32 => SEAMLINE_I32,
        DataType::U8 => SEAMLINE_U8,
    }
}

impl seamline_array {
    /// # Safety
    /// As for [`SolverArray::from_raw`].
    pub(crate) unsafe fn to_host(&self, field_type: DataType) -> Result<SolverArray> {
        let (data_type, axes) = (stated_type(self.r#type)?, bounded(self.axes, 6, "axes")?);
        // SAFETY: by the caller's promise.
        let mut array =
            unsafe { SolverArray::from_raw(data_type.unwrap_or(field_type), self.data.cast()) };
        if axes == 0 && [self.shape, self.strides] != [[0; 6]; 2] {
            return Err(Failure::argument("an array with a shape or strides must set `axes`"));
        }
        if self.length != 0 {
            array = array.length(natural(self.length, "length")?);
        }
        if self.shape != [0; 6] {
            array = array.shape(&naturals(&self.shape[..axes], "shape")?);
        }
        if self.strides != [0; 6] {
            array = array.strides(&self.strides.map(|stride| stride as isize)[..axes]);
        }
        Ok(array)
    }
}

/// One dense array, or none on a rank that holds nothing of `grid`.
///
/// # Safety
/// As for [`SolverArray::from_raw`].
pub(crate) unsafe fn dense(
    grid: &Grid,
    data_type: DataType,
    data: *mut c_void,
) -> Vec<SolverArray> {
    // SAFETY: by the caller's promise.
    let array = || unsafe { SolverArray::from_raw(data_type, data.cast()) };
    Vec::from_iter((patches_on_all_levels(grid) > 0).then(array))
}

/// # Safety
/// `arrays` is null or leads to `count` arrays, each as for [`SolverArray::from_raw`].
pub(crate) unsafe fn described(
    patches: usize,
    data_type: DataType,
    count: i64,
    arrays: *const seamline_array,
) -> Result<Vec<SolverArray>> {
    // A count that no field on these patches could need is refused before anything is read.
    let limit = 3 * patches.max(1);
    // SAFETY: by the caller's promise.
    unsafe { list(arrays, count, limit, "arrays")?.iter().map(|a| a.to_host(data_type)).collect() }
}
