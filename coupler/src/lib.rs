//! Seamline couples independent solvers that run as one MPI job. A solver joins, describes its
//! grids and fields, and steps through time; a case file says what flows where.
//!
//! ```no_run
//! fn main() -> seamline::Result<()> {
//!     let block = seamline::join()?;
//!     let grid = block.grid([64, 32]).periodic([false, true]).build()?;
//!     let u = block.field("u", &grid).ghosts(1).units("K").allocate::<f64>()?;
//!     for step in block.steps(1e-3) {
//!         let dt = step?.dt;
//!         u.fill_ghosts()?;
//!         seamline::parallel_for(u.write()?, |tile, mut u| {
//!             tile.cells.indices().for_each(|at| u[at] += dt);
//!         })?;
//!     }
//!     block.finish()
//! }
//! ```

mod block;
mod clock;
mod containers;
mod device;
mod error;
mod field;
mod field_builder;
mod foreign;
mod ghosts;
mod grid_builder;
mod hierarchy;
mod links;
mod lone_link;
mod loops;
mod mover;
mod net;
mod params;
mod particles;
mod passenger;
mod points_builder;
mod registry;
mod replanning;
mod session;
mod steering;
mod steps;

pub use block::{Block, join, join_with};
pub use containers::{
    Arrival, Container, ContainerPatch, Containers, ContainersBuilder, ContainersReader,
    ContainersWriter,
};
pub use device::{Reduced, has_gpu, parallel_for_device};
pub use error::{Error, Result};
pub use field::{AnyField, Field};
pub use field_builder::FieldBuilder;
pub use foreign::join_with_handle;
pub use grid_builder::GridBuilder;
pub use hierarchy::{FluxRegister, Hierarchy, HierarchyBuilder};
pub use loops::parallel_for;
pub use mover::{Route, Traffic};
pub use mpi;
pub use params::FromParam;
pub use particles::{Particles, ParticlesBuilder, Sampling};
pub use points_builder::PointsBuilder;
pub use seamline_blocks::gpu::{Counts, Gpu};
pub use seamline_blocks::particles::{Bin, Count, RawColumn, Shape, Values};
pub use seamline_blocks::{
    Alignment, Amount, Argument, At, Bounds, Centring, Cuda, DataType, Element, FloorPlan, Grid,
    Header, Index, Intent, Max, Min, Nodes, Number, Operands, Patch, Points, Positive, Rank,
    RawArray, Reader, Reduction, Region, Shared, Side, SolverArray, Sum, Tile, View, ViewMut,
    Writer, Zone, check_kernel, cuda,
};
pub use seamline_case::Param;
pub use seamline_mappings::{Donor, Site, Turn};
pub use steps::{Step, Steps};
