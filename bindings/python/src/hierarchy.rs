//! Hierarchies: the options of the package's `Block.hierarchy`, the calls that change their levels,
//! and flux registers.

use pyo3::prelude::*;
use seamline::{HierarchyBuilder, Index, Region};

use crate::arrays::{Lent, solver_arrays};
use crate::errors::raise;
use crate::field::Field;
use crate::grid::{Cells, Grid};
use crate::home_thread::{AtHome, waiting};

/// What is `None` keeps the library's default.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct HierarchyOptions {
    ratios: Vec<Vec<usize>>,
    max_patch: Option<usize>,
    buffer: Option<usize>,
    blocking: Option<usize>,
    efficiency: Option<f64>,
}

impl HierarchyOptions {
    pub fn describe(self, mesh: HierarchyBuilder<'_>) -> HierarchyBuilder<'_> {
        let mesh = self.ratios.into_iter().fold(mesh, HierarchyBuilder::refine_per_axis);
        let mesh = self.max_patch.into_iter().fold(mesh, HierarchyBuilder::max_patch);
        let mesh = self.buffer.into_iter().fold(mesh, HierarchyBuilder::buffer);
        let mesh = self.blocking.into_iter().fold(mesh, HierarchyBuilder::blocking);
        self.efficiency.into_iter().fold(mesh, HierarchyBuilder::efficiency)
    }
}

#[pyclass(frozen, module = "seamline._native")]
pub struct Hierarchy(pub AtHome<seamline::Hierarchy>);

#[pymethods]
impl Hierarchy {
    /// The grid that stands for it.
    fn grid(&self) -> PyResult<Grid> {
        Ok(Grid(seamline::Grid::clone(self.0.get()?)))
    }

    fn levels(&self) -> PyResult<usize> {
        Ok(self.0.get()?.levels())
    }

    fn ratios(&self) -> PyResult<Vec<Index>> {
        let mesh = self.0.get()?;
        Ok((0..).map_while(|level| mesh.ratio(level)).collect())
    }

    fn level(&self, level: usize) -> PyResult<Grid> {
        self.0.get()?.level(level).map(Grid).map_err(raise)
    }

    fn regrid(&self, py: Python<'_>, tags: &Field, above: usize) -> PyResult<()> {
        let (mesh, tags) = (self.0.get()?, tags.0.get()?);
        waiting(py, || mesh.regrid_above(above, tags))
    }

    fn rebalance(&self, py: Python<'_>, costs: Vec<f64>) -> PyResult<()> {
        let mesh = self.0.get()?;
        waiting(py, || mesh.rebalance(&costs))
    }

    fn set_levels(
        &self,
        py: Python<'_>,
        patches: Vec<Vec<Cells>>,
        data: Vec<(Bound<'_, Field>, Vec<Lent>)>,
    ) -> PyResult<()> {
        let mine = patches.into_iter().enumerate().flat_map(|(level, patches)| {
            patches.into_iter().map(move |(zone, lo, hi)| (level, zone, Region { lo, hi }))
        });
        let (fields, lent): (Vec<_>, Vec<_>) = data.into_iter().unzip();
        let arrays = fields.iter().zip(lent);
        let arrays = arrays.map(|(field, lent)| Ok((field.get().0.get()?, solver_arrays(lent)?)));
        let (mesh, arrays) = (self.0.get()?, arrays.collect::<PyResult<_>>()?);
        waiting(py, || mesh.set_levels(mine, arrays))
    }
}

#[pyclass(frozen, module = "seamline._native")]
pub struct FluxRegister(pub AtHome<seamline::FluxRegister>);

#[pymethods]
impl FluxRegister {
    fn add(&self, fluxes: &Field, dt: f64) -> PyResult<()> {
        self.0.get()?.add(fluxes.0.get()?, dt).map_err(raise)
    }

    fn reflux(&self, py: Python<'_>, level: usize) -> PyResult<()> {
        let register = self.0.get()?;
        waiting(py, || register.reflux(level))
    }
}
