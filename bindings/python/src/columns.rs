//! Columns of particles across the boundary, in both directions and without a copy.
#![allow(unsafe_code)]

use std::any::Any;
use std::sync::Arc;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use seamline::{DataType, RawColumn, Values};
use seamline_blocks::with_type;

use crate::arrays::data_type;

/// The base of NumPy's view of a column. It keeps that memory allocated, on any thread.
#[pyclass(frozen, module = "seamline._native")]
pub struct Column {
    address: usize,
    len: usize,
    data_type: DataType,
    read_only: bool,
    _keep_alive: Arc<dyn Any + Send + Sync>,
}

impl Column {
    pub fn new(raw: RawColumn, read_only: bool) -> Self {
        let RawColumn { address, len, data_type, keep_alive } = raw;
        let address = address.expose_provenance();
        Self { address, len, data_type, read_only, _keep_alive: keep_alive }
    }
}

#[pymethods]
impl Column {
    #[getter(__array_interface__)]
    fn interface<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let typestr = match self.data_type {
            DataType::F64 => intern!(py, "=f8"),
            DataType::F32 => intern!(py, "=f4"),
            DataType::I64 => intern!(py, "=i8"),
            DataType::I32 => intern!(py, "=i4"),
            DataType::U8 => intern!(py, "|u1"),
        };
        let interface = PyDict::new(py);
        interface.set_item(intern!(py, "version"), 3)?;
        interface.set_item(intern!(py, "typestr"), typestr)?;
        interface.set_item(intern!(py, "data"), (self.address, self.read_only))?;
        interface.set_item(intern!(py, "shape"), (self.len,))?;
        Ok(interface)
    }
}

/// An aligned array without gaps: its type, address and number of values, and the array itself.
#[derive(FromPyObject)]
pub struct Dense(String, usize, usize, #[allow(dead_code)] Py<PyAny>);

impl Dense {
    pub fn values(&self) -> PyResult<Values<'_>> {
        let Self(name, address, len, _) = self;
        Ok(with_type!(data_type(name)?, T => match len {
            0 => <&[T]>::default().into(),
            // SAFETY: the package takes all three from the array, which `self` holds.
            _ => unsafe {
                std::slice::from_raw_parts(std::ptr::with_exposed_provenance::<T>(*address), *len)
            }
            .into(),
        }))
    }
}
