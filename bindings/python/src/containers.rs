//! Python objects as the library's containers. The package's `_containers.py` wraps each of them,
//! so that regions cross as plain bounds and contents as `bytes`.

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use seamline::{Container, ContainerPatch, ContainersBuilder, Index, Region, Result};

use crate::errors::{call_back, raise};
use crate::home_thread::{AtHome, waiting};

fn bounds(cells: Region) -> (Index, Index) {
    (cells.lo, cells.hi)
}

struct Held(Py<PyAny>);

impl Container for Held {
    fn pack(&self, cells: Region, bytes: &mut Vec<u8>) -> Result<()> {
        call_back(|py| {
            let packed = self.0.bind(py).call_method1("pack", bounds(cells))?;
            bytes.extend_from_slice(packed.extract()?);
            Ok(())
        })
    }

    fn unpack(&mut self, arrival: &seamline::Arrival, bytes: &[u8]) -> Result<()> {
        call_back(|py| {
            let arguments = (Arrival(*arrival), PyBytes::new(py, bytes));
            self.0.call_method1(py, "unpack", arguments).map(drop)
        })
    }

    /// The wrapper keeps an exception for the next `pack` or `unpack`, which can fail.
    fn fixed_size(&self, cells: Region) -> Option<usize> {
        Python::attach(|py| {
            self.0.bind(py).call_method1("fixed_size", bounds(cells)).ok()?.extract().ok()
        })
    }
}

#[pyclass(frozen, module = "seamline._native")]
pub struct Arrival(seamline::Arrival);

#[pymethods]
impl Arrival {
    fn regions(&self) -> [(Index, Index); 2] {
        [self.0.cells, self.0.packed].map(bounds)
    }

    fn place(&self, packed: Index) -> Index {
        self.0.place(packed)
    }

    fn axes(&self) -> [String; 3] {
        self.0.turn().names()
    }
}

#[pyclass(frozen, module = "seamline._native")]
pub struct Containers(AtHome<seamline::Containers<Held>>);

impl Containers {
    pub fn build(set: ContainersBuilder<'_>, factory: Py<PyAny>) -> PyResult<Self> {
        let make = move |&ContainerPatch { zone, level, cells, with_ghosts }: &ContainerPatch| {
            let patch = (zone, level, bounds(cells), bounds(with_ghosts));
            call_back(|py| factory.call1(py, patch).map(Held))
        };
        Ok(Self(AtHome::new(set.build(make).map_err(raise)?)))
    }
}

#[pymethods]
impl Containers {
    fn held(&self, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        let all = self.0.get()?.read().map_err(raise)?;
        Ok(all.patches().map(|(_, held)| held.0.clone_ref(py)).collect())
    }

    fn fill_ghosts(&self, py: Python<'_>, level: Option<usize>) -> PyResult<()> {
        let set = self.0.get()?;
        waiting(py, || level.map_or_else(|| set.fill_ghosts(), |level| set.fill_ghosts_on(level)))
    }
}
