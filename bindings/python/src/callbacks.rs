//! Python functions and tables as the library's custom maps, transfers and interrupt check.
//! Sites and donors cross as the bytes of rows of five `i32`, which `_maps.py` reads and writes.

use std::cell::Cell;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use seamline::{Donor, RawArray, Result, Site, Turn};

use crate::arrays::{Raw, values};
use crate::errors::{Error, call_back};

/// Taking the GIL from a busy thread is slow, so a wait does it no more often than this.
const SIGNAL_PERIOD: Duration = Duration::from_millis(20);

/// Rows of zone, `i`, `j`, `k` and an entry of the list of axes. A negative zone or entry is none.
/// Then that list, and the fewest axes that an index was given with.
#[derive(FromPyObject)]
pub struct Donors(PyBackedBytes, Vec<Vec<String>>, u8);

impl Donors {
    pub fn decode(&self) -> PyResult<Vec<Option<Donor>>> {
        let turns = self.1.iter().map(|names| Turn::parse(names)).collect::<Result<Vec<_>, _>>();
        let turns = turns.map_err(|cause| Error::new_err(cause.to_string()))?;
        let donor = |[zone, i, j, k, turn]: [i32; 5]| {
            let axes = usize::try_from(turn).ok().and_then(|turn| turns.get(turn).copied());
            Some(Donor { zone: zone.try_into().ok()?, index: [i, j, k], axes, dim: self.2 })
        };
        Ok(rows(&self.0).map(donor).collect())
    }
}

/// Rows of zone, `i`, `j`, `k` and part.
pub fn sites(bytes: &[u8]) -> impl Iterator<Item = Site> {
    rows(bytes).map(|[zone, i, j, k, part]| Site {
        zone: zone as u32,
        index: [i, j, k],
        part: part as _,
    })
}

fn rows(bytes: &[u8]) -> impl Iterator<Item = [i32; 5]> {
    values(bytes, |row: [u8; 20]| std::array::from_fn(|n| i32::from_ne_bytes(row.as_chunks().0[n])))
}

pub fn map(function: Py<PyAny>) -> impl Fn(&[Site]) -> Result<Vec<Option<Donor>>> {
    move |sites| {
        let row = |&Site { zone, index: [i, j, k], part }| [zone as i32, i, j, k, part as i32];
        let bytes: Vec<u8> = sites.iter().flat_map(row).flat_map(i32::to_ne_bytes).collect();
        call_back(|py| {
            function.bind(py).call1((PyBytes::new(py, &bytes),))?.extract::<Donors>()?.decode()
        })
    }
}

pub fn transfer(function: Py<PyAny>) -> impl FnMut(RawArray, RawArray) -> Result<()> {
    move |source, target| {
        call_back(|py| function.call1(py, (Raw::from(source), Raw::from(target))).map(drop))
    }
}

/// Runs Python's signal handlers, whose exception ends a wait.
pub fn check_signals() -> impl Fn() -> Result<()> {
    let checked = Cell::new(Instant::now());
    move || {
        if checked.get().elapsed() < SIGNAL_PERIOD {
            return Ok(());
        }
        checked.set(Instant::now());
        call_back(|py| py.check_signals())
    }
}
