//! The calls on a block. Those that may wait for other ranks release the GIL.
#![allow(unsafe_code)]

use std::cell::{Ref, RefCell};
use std::collections::BTreeMap;
use std::path::PathBuf;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use seamline::Param;

use crate::arrays::{ids, positions, values};
use crate::callbacks::{self, Donors};
use crate::containers::Containers;
use crate::errors::{Error, raise};
use crate::field::{Field, FieldOptions};
use crate::gpu::{self, Gpu};
use crate::grid::{Grid, GridOptions, PointsOptions};
use crate::hierarchy::{FluxRegister, Hierarchy, HierarchyOptions};
use crate::home_thread::{AtHome, waiting};
use crate::kernels::Kernel;
use crate::particles::{Particles, ParticlesOptions};
use crate::shutdown;

const FINISHED: &str = "this block has finished";

/// It holds no block once that has finished.
#[pyclass(frozen, module = "seamline._native")]
pub struct Block(AtHome<RefCell<Option<seamline::Block>>>);

impl Block {
    fn open(&self) -> PyResult<Ref<'_, seamline::Block>> {
        Ref::filter_map(self.0.get()?.borrow(), Option::as_ref)
            .map_err(|_| Error::new_err(FINISHED))
    }

    fn collective<T>(
        &self,
        py: Python<'_>,
        call: impl FnOnce(&seamline::Block) -> seamline::Result<T>,
    ) -> PyResult<T> {
        let block = self.open()?;
        waiting(py, || call(&block))
    }
}

#[pymethods]
impl Block {
    #[new]
    fn join(py: Python<'_>, comm: Option<i32>) -> PyResult<Self> {
        let block = waiting(py, || comm.map_or_else(seamline::join, seamline::join_with_handle))?;
        shutdown::take_over(py, &block);
        block.while_waiting(callbacks::check_signals());
        Ok(Self(AtHome::new(RefCell::new(Some(block)))))
    }

    /// The name, rank, size, thread count, run directory and Fortran handle of the communicator.
    fn facts(&self) -> PyResult<(String, usize, usize, usize, PathBuf, i32)> {
        let block = self.open()?;
        let (name, output) = (block.name().into(), block.output().into());
        Ok((name, block.rank(), block.size(), block.threads(), output, block.comm_handle()))
    }

    fn params(&self, py: Python<'_>) -> PyResult<BTreeMap<String, Py<PyAny>>> {
        let all = self.open()?.params().into_iter();
        all.map(|(name, value)| Ok((name, param(py, &value)?))).collect()
    }

    /// One parameter, or `None` if the case lacks it.
    fn param(&self, py: Python<'_>, name: &str) -> PyResult<Option<Py<PyAny>>> {
        let block = self.open()?;
        block.has_param(name).then(|| param(py, &block.param(name).map_err(raise)?)).transpose()
    }

    fn report(&self, name: &str, value: f64) -> PyResult<()> {
        self.open()?.report(name, value).map_err(raise)
    }

    fn grid(&self, py: Python<'_>, options: GridOptions) -> PyResult<Grid> {
        let block = self.open()?;
        let grid = options.describe(&block)?;
        waiting(py, || grid.build()).map(Grid)
    }

    fn points(&self, py: Python<'_>, options: PointsOptions) -> PyResult<Grid> {
        let block = self.open()?;
        let points = options.describe(&block);
        waiting(py, || points.build()).map(Grid)
    }

    fn move_to(&self, py: Python<'_>, grid: &Grid, coords: &[u8]) -> PyResult<()> {
        self.collective(py, |block| block.move_to(&grid.0, positions(coords)))
    }

    fn field(&self, name: &str, grid: Option<&Grid>, options: FieldOptions) -> PyResult<Field> {
        let block = self.open()?;
        options.build(grid.map_or_else(|| block.global(name), |grid| block.field(name, &grid.0)))
    }

    fn hierarchy(
        &self,
        py: Python<'_>,
        base: &Grid,
        options: HierarchyOptions,
    ) -> PyResult<Hierarchy> {
        let mesh = self.collective(py, |block| options.describe(block.hierarchy(&base.0)).build());
        Ok(Hierarchy(AtHome::new(mesh?)))
    }

    fn flux_register(&self, py: Python<'_>, name: &str, field: &Field) -> PyResult<FluxRegister> {
        let field = field.0.get()?;
        let register = self.collective(py, |block| block.flux_register(name, field))?;
        Ok(FluxRegister(AtHome::new(register)))
    }

    fn particles(&self, name: &str, grid: &Grid, options: ParticlesOptions) -> PyResult<Particles> {
        options.build(self.open()?.particles(name, &grid.0))
    }

    fn containers(
        &self,
        name: &str,
        grid: &Grid,
        factory: Py<PyAny>,
        ghosts: Vec<usize>,
        rollback: bool,
    ) -> PyResult<Containers> {
        let block = self.open()?;
        let set = block.containers(name, &grid.0).ghosts_per_axis(ghosts);
        Containers::build(if rollback { set } else { set.no_rollback() }, factory)
    }

    fn gpu(&self) -> PyResult<Gpu> {
        Ok(Gpu(self.open()?.gpu().map_err(raise)?.clone()))
    }

    fn allocate_on(&self, device: &str) -> PyResult<()> {
        self.open()?.allocate_on(gpu::side(device)?).map_err(raise)
    }

    fn set_stream(&self, py: Python<'_>, stream: Option<usize>) -> PyResult<()> {
        // SAFETY: the solver vouches for its stream, which the package keeps alive.
        self.collective(py, |block| unsafe {
            match stream {
                Some(stream) => block.set_stream(gpu::stream(stream)),
                None => Ok(block.gpu()?.set_stream(None)?),
            }
        })
    }

    fn parallel_for(&self, py: Python<'_>, kernel: Kernel<'_>) -> PyResult<()> {
        let (body, arguments) = kernel.parts()?;
        self.collective(py, |_| seamline::parallel_for_device(body, &arguments))
    }

    fn reduce(&self, py: Python<'_>, kernel: Kernel<'_>) -> PyResult<Vec<f64>> {
        let (body, arguments) = kernel.parts()?;
        Ok(self.collective(py, |block| block.reduce_device(body, &arguments))?.to_vec())
    }

    fn check_kernel(&self, py: Python<'_>, kernel: Kernel<'_>) -> PyResult<()> {
        let (body, arguments) = kernel.parts()?;
        self.collective(py, |_| Ok(seamline::check_kernel(body, &arguments)?))
    }

    fn group(&self, name: &str) -> PyResult<Vec<String>> {
        Ok(self.open()?.group(name).iter().map(|field| field.header().name.clone()).collect())
    }

    fn map(&self, name: &str, function: Py<PyAny>) -> PyResult<()> {
        self.open()?.map_batches(name, callbacks::map(function)).map_err(raise)
    }

    fn map_table(&self, name: &str, sites: &[u8], donors: Donors) -> PyResult<()> {
        let rows = callbacks::sites(sites).zip(donors.decode()?);
        let rows = rows.filter_map(|(site, donor)| Some((site, donor?)));
        self.open()?.map_table(name, rows).map_err(raise)
    }

    fn map_rows(&self, name: &str, targets: &[u8], sources: &[u8], weights: &[u8]) -> PyResult<()> {
        let weights: Vec<_> = values(weights, f64::from_ne_bytes).collect();
        self.open()?.map_rows(name, &ids(targets), &ids(sources), &weights).map_err(raise)
    }

    fn replan(&self, py: Python<'_>, link: &str) -> PyResult<()> {
        self.collective(py, |block| block.replan(link))
    }

    fn transfer(&self, name: &str, function: Py<PyAny>) -> PyResult<()> {
        self.open()?.transfer_arrays(name, callbacks::transfer(function)).map_err(raise)
    }

    fn repeatable(&self) -> PyResult<()> {
        self.open()?.repeatable().map_err(raise)
    }

    fn start(&self, py: Python<'_>) -> PyResult<()> {
        self.collective(py, seamline::Block::start)
    }

    fn running(&self) -> PyResult<bool> {
        Ok(self.open()?.running())
    }

    fn max_dt(&self) -> PyResult<f64> {
        Ok(self.open()?.max_dt())
    }

    fn time(&self) -> PyResult<f64> {
        Ok(self.open()?.time())
    }

    fn window(&self) -> PyResult<u64> {
        Ok(self.open()?.window())
    }

    fn iteration(&self) -> PyResult<u32> {
        Ok(self.open()?.iteration())
    }

    fn read_at(&self, py: Python<'_>, t: f64) -> PyResult<()> {
        self.collective(py, |block| block.read_at(t))
    }

    fn advance(&self, py: Python<'_>, dt: f64) -> PyResult<()> {
        self.collective(py, |block| block.advance(dt))
    }

    fn next_step(
        &self,
        py: Python<'_>,
        taken: Option<f64>,
        dt: Option<f64>,
    ) -> PyResult<Option<(f64, f64, u64, u32)>> {
        let step = self.collective(py, |block| block.next_step(taken, dt))?;
        Ok(step.map(|step| (step.t, step.dt, step.window, step.iteration)))
    }

    fn start_exchange(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        self.collective(py, |block| block.start_exchange(name))
    }

    fn finish_exchange(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        self.collective(py, |block| block.finish_exchange(name))
    }

    fn exchange(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        self.collective(py, |block| block.exchange(name))
    }

    fn traffic(&self) -> PyResult<Vec<(String, String, usize)>> {
        let all = self.open()?.traffic().into_iter();
        Ok(all.map(|t| (t.link, t.route.to_string(), t.bytes)).collect())
    }

    /// Fails the run. After the block has finished, this only keeps the process from waiting in MPI.
    fn fail(&self, message: &str) -> PyResult<()> {
        self.0.get()?.borrow().iter().for_each(|block| block.fail(message));
        shutdown::set_ended_well(false);
        Ok(())
    }

    /// Leaves the job, unless the block already has.
    fn finish(&self, py: Python<'_>) -> PyResult<()> {
        let busy = |_| Error::new_err("a block cannot finish from inside one of its own calls");
        let Some(block) = self.0.get()?.try_borrow_mut().map_err(busy)?.take() else {
            return Ok(());
        };
        waiting(py, || block.finish()).inspect(|()| shutdown::set_ended_well(true))
    }
}

fn param(py: Python<'_>, value: &Param) -> PyResult<Py<PyAny>> {
    match value {
        Param::Bool(value) => value.into_py_any(py),
        Param::Integer(value) => value.into_py_any(py),
        Param::Float(value) => value.into_py_any(py),
        Param::Text(value) => value.into_py_any(py),
        Param::List(items) => {
            items.iter().map(|item| param(py, item)).collect::<PyResult<Vec<_>>>()?.into_py_any(py)
        }
    }
}
