//! Particles: the options of the package's `Block.particles`, and the calls on a set.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use seamline::{Count, Intent, Max, Min, ParticlesBuilder, Sampling, Shape, Sum};

use crate::arrays::data_type;
use crate::columns::{Column, Dense};
use crate::errors::raise;
use crate::field::Field;
use crate::grid::{Cells, cells};
use crate::home_thread::{AtHome, waiting};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct ParticlesOptions {
    positions: String,
    attributes: Vec<(String, String)>,
    aligned: Vec<Vec<String>>,
}

impl ParticlesOptions {
    pub fn build(self, set: ParticlesBuilder<'_>) -> PyResult<Particles> {
        let mut set = set.positions(data_type(&self.positions)?);
        for (name, dtype) in &self.attributes {
            set = set.attribute(name, data_type(dtype)?);
        }
        let set = self.aligned.into_iter().fold(set, ParticlesBuilder::aligned);
        Ok(Particles(AtHome::new(set.build().map_err(raise)?)))
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct SampleOptions {
    per_cell: Option<usize>,
    mass: Option<f64>,
    momentum: Option<Py<Field>>,
    energy: Option<Py<Field>>,
    velocity: Vec<String>,
    seed: u64,
}

/// What to reduce: a column, or a value for each row.
#[derive(FromPyObject)]
pub enum Terms {
    Column(String),
    Rows(Dense),
}

fn shape(name: &str) -> PyResult<Shape> {
    match name {
        "nearest" => Ok(Shape::Nearest),
        "cloud-in-cell" => Ok(Shape::CloudInCell),
        "quadratic" => Ok(Shape::Quadratic),
        _ => Err(PyValueError::new_err(format!(
            r#"shape is {name:?}, not "nearest", "cloud-in-cell" or "quadratic""#
        ))),
    }
}

#[pyclass(frozen, module = "seamline._native")]
pub struct Particles(AtHome<seamline::Particles>);

impl Particles {
    fn collective<T>(
        &self,
        py: Python<'_>,
        call: impl FnOnce(&seamline::Particles) -> seamline::Result<T>,
    ) -> PyResult<T> {
        let set = self.0.get()?;
        waiting(py, || call(set))
    }

    fn reduce(
        &self,
        py: Python<'_>,
        terms: &Terms,
        of_column: fn(&seamline::Particles, &str) -> seamline::Result<f64>,
        of_rows: fn(&seamline::Particles, &[f64]) -> seamline::Result<f64>,
    ) -> PyResult<f64> {
        let values = match terms {
            Terms::Column(name) => return self.collective(py, |set| of_column(set, name)),
            Terms::Rows(array) => array.values()?.typed(),
        };
        let (set, given) = (self.0.get()?, values.len());
        if given != set.len() {
            let (name, len) = (set.name(), set.len());
            let problem =
                format!("got {given} values to reduce, but this rank has {len} particles");
            return Err(PyValueError::new_err(format!("particles {name}: {problem}")));
        }
        waiting(py, || of_rows(set, values))
    }
}

#[pymethods]
impl Particles {
    fn columns(&self) -> PyResult<Vec<(String, String)>> {
        let all = self.0.get()?.columns().iter();
        Ok(all.map(|(name, data_type)| (name.clone(), data_type.to_string())).collect())
    }

    fn len(&self) -> PyResult<usize> {
        Ok(self.0.get()?.len())
    }

    /// The cells, the level, the first row and the end of the rows of each patch.
    fn patches(&self) -> PyResult<Vec<(Cells, usize, usize, usize)>> {
        let all = self.0.get()?.patches().into_iter();
        Ok(all.map(|bin| (cells(&bin.patch), bin.level, bin.rows.start, bin.rows.end)).collect())
    }

    fn lost(&self) -> PyResult<u64> {
        Ok(self.0.get()?.lost())
    }

    fn waiting(&self) -> PyResult<usize> {
        Ok(self.0.get()?.waiting())
    }

    fn column(&self, name: &str, read_only: bool) -> PyResult<Column> {
        let intent = if read_only { Intent::Read } else { Intent::Write };
        Ok(Column::new(self.0.get()?.raw(name, intent).map_err(raise)?, read_only))
    }

    fn add(&self, columns: Vec<(String, Dense)>) -> PyResult<()> {
        let given = columns.iter().map(|(name, array)| Ok((name.as_str(), array.values()?)));
        self.0.get()?.add(&given.collect::<PyResult<Vec<_>>>()?).map_err(raise)
    }

    fn remove(&self, marks: &[u8]) -> PyResult<()> {
        let marks: Vec<_> = marks.iter().map(|&mark| mark != 0).collect();
        self.0.get()?.remove(&marks).map_err(raise)
    }

    fn redistribute(&self, py: Python<'_>) -> PyResult<u64> {
        self.collective(py, seamline::Particles::redistribute)
    }

    fn sort(&self, py: Python<'_>) -> PyResult<()> {
        self.collective(py, seamline::Particles::sort)
    }

    fn count(&self, py: Python<'_>) -> PyResult<u64> {
        self.collective(py, seamline::Particles::count)
    }

    fn sum(&self, py: Python<'_>, terms: Terms) -> PyResult<f64> {
        self.reduce(py, &terms, seamline::Particles::sum, |set, x| Ok(set.reduce(|n| Sum(x[n]))?.0))
    }

    fn min(&self, py: Python<'_>, terms: Terms) -> PyResult<f64> {
        self.reduce(py, &terms, seamline::Particles::min, |set, x| Ok(set.reduce(|n| Min(x[n]))?.0))
    }

    fn max(&self, py: Python<'_>, terms: Terms) -> PyResult<f64> {
        self.reduce(py, &terms, seamline::Particles::max, |set, x| Ok(set.reduce(|n| Max(x[n]))?.0))
    }

    fn deposit(
        &self,
        py: Python<'_>,
        column: Option<&str>,
        field: &Field,
        spread: &str,
    ) -> PyResult<()> {
        let (field, shape) = (field.0.get()?, shape(spread)?);
        self.collective(py, |set| set.deposit(column, field, shape))
    }

    fn accumulate(
        &self,
        py: Python<'_>,
        column: Option<&str>,
        field: &Field,
        spread: &str,
    ) -> PyResult<()> {
        let (field, shape) = (field.0.get()?, shape(spread)?);
        self.collective(py, |set| set.accumulate(column, field, shape))
    }

    fn gather(&self, py: Python<'_>, field: &Field, column: &str, spread: &str) -> PyResult<()> {
        let (field, shape) = (field.0.get()?, shape(spread)?);
        self.collective(py, |set| set.gather(field, column, shape))
    }

    fn sample(
        &self,
        py: Python<'_>,
        field: &Field,
        column: &str,
        options: SampleOptions,
    ) -> PyResult<u64> {
        let count = match (options.per_cell, options.mass) {
            (Some(count), None) => Count::PerCell(count),
            (None, Some(mass)) => Count::OfMass(mass),
            _ => return Err(PyTypeError::new_err("a sampling takes either per_cell or mass")),
        };
        let [momentum, energy] = [&options.momentum, &options.energy]
            .map(|field| field.as_ref().map(|field| field.get().0.get()).transpose());
        let velocity: Vec<_> = options.velocity.iter().map(String::as_str).collect();
        let sampling = Sampling {
            momentum: momentum?,
            energy: energy?,
            velocity: &velocity,
            seed: options.seed,
            ..Sampling::new(field.0.get()?, column, count)
        };
        self.collective(py, |set| set.sample(&sampling))
    }
}
