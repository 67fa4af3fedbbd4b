//! `seamline._native`: the library's calls on plain Python values. It links MPI, so the package
//! loads it only on demand. Names, defaults, docstrings and NumPy are in the package's Python files.

mod arrays;
mod block;
mod callbacks;
mod columns;
mod containers;
mod dlpack;
mod errors;
mod field;
mod gpu;
mod grid;
mod hierarchy;
mod home_thread;
mod kernels;
mod particles;
mod shutdown;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<arrays::Storage>()?;
    module.add_class::<block::Block>()?;
    module.add_class::<columns::Column>()?;
    module.add_class::<containers::Arrival>()?;
    module.add_class::<containers::Containers>()?;
    module.add_class::<field::Field>()?;
    module.add_class::<gpu::Copy>()?;
    module.add_class::<gpu::Gpu>()?;
    module.add_class::<grid::Grid>()?;
    module.add_class::<hierarchy::FluxRegister>()?;
    module.add_class::<hierarchy::Hierarchy>()?;
    module.add_class::<particles::Particles>()?;
    module.add_function(wrap_pyfunction!(dlpack::from_capsule, module)?)?;
    module.add_function(wrap_pyfunction!(dlpack::to_capsule, module)?)?;
    module.add_function(wrap_pyfunction!(gpu::has_gpu, module)?)
}
