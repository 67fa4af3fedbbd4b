//! `seamline._native`: the library's calls on plain Python values. It links MPI, so the package
//! loads it only at `join`. Names, defaults, docstrings and NumPy are in the package's Python files.

mod arrays;
mod block;
mod callbacks;
mod errors;
mod field;
mod grid;
mod home_thread;
mod shutdown;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<arrays::Storage>()?;
    module.add_class::<block::Block>()?;
    module.add_class::<field::Field>()?;
    module.add_class::<grid::Grid>()
}
