//! Arrays across the boundary, as an address, a shape and strides.
//! The package's `_arrays.py` is the other half: it makes these from and into arrays.
#![allow(unsafe_code)]

use std::sync::Arc;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use seamline::{DataType, Index, RawArray, Side, SolverArray};

use crate::gpu::Gpu;

/// Keeps the memory of a field or of a link's buffer alive, on any thread.
#[pyclass(frozen, module = "seamline._native")]
pub struct Storage(pub Arc<seamline_blocks::Storage>);

#[pymethods]
impl Storage {
    /// The same for all handles to one storage.
    #[getter]
    pub fn key(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// The GPU that it lives on, if it does.
    fn gpu(&self) -> Option<Gpu> {
        self.0.gpu().cloned().map(Gpu)
    }

    fn mark_written(&self) {
        self.0.mark_written();
    }
}

/// One of the solver's arrays: its type, address, shape, strides in values, and what keeps it alive.
#[derive(FromPyObject)]
pub struct Lent(String, usize, Vec<usize>, Vec<isize>, Py<PyAny>);

pub fn solver_arrays(lent: Vec<Lent>) -> PyResult<Vec<SolverArray>> {
    let convert = |Lent(name, address, shape, strides, owner)| {
        let first = std::ptr::with_exposed_provenance_mut(address);
        // SAFETY: the package takes all five from one array, which `owner` holds. The library
        // checks the shape, and the package declares a field read-only if its memory is.
        let array = unsafe { SolverArray::from_raw(data_type(&name)?, first) };
        Ok(array.shape(&shape).strides(&strides).owned_by(owner))
    };
    lent.into_iter().map(convert).collect()
}

pub fn data_type(name: &str) -> PyResult<DataType> {
    use DataType::*;
    let known = [F64, F32, I64, I32, U8].into_iter().find(|known| known.to_string() == name);
    known.ok_or_else(|| PyTypeError::new_err(format!("a field cannot hold {name}")))
}

/// One array of a field, for the package to view. Strides are in values.
#[derive(IntoPyObject)]
pub struct Raw {
    storage: Storage,
    dtype: String,
    address: usize,
    /// The GPU that the address is on, if it is.
    gpu: Option<Gpu>,
    shape: Vec<usize>,
    strides: Vec<isize>,
    read_only: bool,
    dim: usize,
    zone: u32,
    part: usize,
    first: Index,
    lo: Index,
    hi: Index,
}

impl From<RawArray> for Raw {
    fn from(array: RawArray) -> Self {
        Self {
            gpu: array.storage.gpu().filter(|_| array.side == Side::Device).cloned().map(Gpu),
            storage: Storage(array.storage),
            dtype: array.data_type.to_string(),
            address: array.first.expose_provenance(),
            shape: array.shape,
            strides: array.strides,
            read_only: array.read_only,
            dim: array.dim,
            zone: array.zone,
            part: array.part,
            first: array.region.lo,
            lo: array.valid.lo,
            hi: array.valid.hi,
        }
    }
}

/// The values in the bytes of a dense array.
pub fn values<T, const N: usize>(
    bytes: &[u8],
    decode: impl Fn([u8; N]) -> T,
) -> impl Iterator<Item = T> {
    bytes.as_chunks().0.iter().map(move |value| decode(*value))
}

/// The ids in the bytes of a dense array.
pub fn ids(bytes: &[u8]) -> Vec<i64> {
    values(bytes, i64::from_ne_bytes).collect()
}

/// The positions in the bytes of a dense array of shape `(n, 3)`.
pub fn positions(bytes: &[u8]) -> Vec<[f64; 3]> {
    let position = |xyz: [u8; 24]| [0, 1, 2].map(|n| f64::from_ne_bytes(xyz.as_chunks().0[n]));
    values(bytes, position).collect()
}
