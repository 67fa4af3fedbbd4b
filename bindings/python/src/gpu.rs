//! A rank's GPU, for the package's device arrays: its stream, and the copies that DLPack can ask for.
//! Streams cross as the integers of both array protocols, in which the legacy default stream is 1.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::with_exposed_provenance_mut;
use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use seamline::{Counts, Side};
use seamline_blocks::gpu::{Buffer, Kind};

use crate::home_thread::waiting;

#[pyfunction]
pub fn has_gpu() -> bool {
    seamline::has_gpu()
}

pub fn side(device: &str) -> PyResult<Side> {
    match device {
        "cpu" => Ok(Side::Host),
        "cuda" => Ok(Side::Device),
        _ => Err(PyValueError::new_err(format!(r#"device is {device:?}, not "cpu" or "cuda""#))),
    }
}

pub fn stream(handle: usize) -> *mut c_void {
    with_exposed_provenance_mut(handle)
}

#[pyclass(frozen, module = "seamline._native")]
pub struct Gpu(pub Arc<seamline::Gpu>);

#[pymethods]
impl Gpu {
    #[getter]
    fn number(&self) -> i32 {
        self.0.number
    }

    /// The stream that the solver has named, if it has.
    fn stream(&self) -> Option<usize> {
        self.0.is_ordered().then(|| self.0.stream().expose_provenance().max(1))
    }

    fn order(&self, py: Python<'_>, first: usize, then: usize) -> PyResult<()> {
        // SAFETY: those who pass streams through the protocols vouch for them.
        waiting(py, || Ok(unsafe { self.0.order(stream(first), stream(then)) }?))
    }

    fn wait(&self, py: Python<'_>) -> PyResult<()> {
        waiting(py, || Ok(self.0.wait()?))
    }

    /// The launches, uploads and downloads.
    fn counts(&self) -> (u64, u64, u64) {
        let Counts { launches, uploads, downloads } = self.0.counts();
        (launches, uploads, downloads)
    }

    /// A finished copy of some of the GPU's memory.
    fn copy(&self, py: Python<'_>, address: usize, bytes: usize, device: &str) -> PyResult<Copy> {
        let kind = if side(device)? == Side::Host { Kind::Pinned } else { Kind::Device };
        waiting(py, || {
            let copy = Copy(self.0.allocate(kind, bytes)?, self.0.clone());
            copy.wait_for_solver()?;
            // SAFETY: the package takes the range from an array that it holds.
            unsafe { self.0.copy(with_exposed_provenance_mut(address), copy.0.start(), bytes) }?;
            self.0.wait()?;
            Ok(copy)
        })
    }
}

/// Memory for a consumer to keep.
#[pyclass(frozen, module = "seamline._native")]
pub struct Copy(Buffer, Arc<seamline::Gpu>);

impl Copy {
    /// Puts Seamline's next work after the solver's, which a named stream does of itself.
    fn wait_for_solver(&self) -> seamline::Result<()> {
        // SAFETY: no stream is given.
        Ok(if self.1.is_ordered() { Ok(()) } else { unsafe { self.1.set_stream(None) } }?)
    }
}

#[pymethods]
impl Copy {
    #[getter]
    fn address(&self) -> usize {
        self.0.start().expose_provenance()
    }
}

impl Drop for Copy {
    fn drop(&mut self) {
        // An error of the GPU stays, and comes back with the next call that uses it.
        let _ = self.wait_for_solver();
    }
}
