//! What one solver owns: regions, floor plans, fields, memory and loops.
//! Nothing here knows of MPI or of other solvers.

mod access;
mod arena;
mod centring;
mod cluster;
mod deal;
mod device_loops;
mod element;
mod error;
pub mod exact_sum;
mod field;
mod floor_plan;
pub mod gpu;
mod grid;
mod header;
mod levels;
mod locate;
mod loops;
pub mod pages;
pub mod particles;
mod points;
mod raw_array;
mod reduction;
mod region;
mod region_index;
mod solver_array;
mod storage;
mod threads;
mod view;
mod wide;
mod zone;

pub use access::{Reader, Writer};
pub use arena::{Arena, ArenaKey, Extent, Mapping, PeerArena};
pub use centring::{Centring, Stagger};
pub use cluster::{cluster, nested};
pub use deal::{chop, deal};
pub use device_loops::{
    Argument, Cuda, Divisor, EVERY_VALUE, Number, check_kernel, check_own_kernels, launch,
};
pub use element::{DataType, Element};
pub use error::{Error, Result};
pub use field::{AnyField, Field};
pub use floor_plan::{FloorPlan, MAX_PATCHES, Owned, Patch, PatchId, Rank};
pub use grid::{Grid, Home, Tile};
pub use header::{Alignment, Amount, Header, MAX_GHOSTS, Positive, Shared};
pub use levels::Levels;
pub use loops::{Operands, parallel_for, reduce_locally};
pub use points::Points;
pub use raw_array::RawArray;
pub use reduction::{Max, Min, Reduction, Sum, Totals};
pub use region::{Index, Indices, MAX_INDEX, Region};
pub use region_index::RegionIndex;
pub use solver_array::SolverArray;
pub use storage::{Bases, Intent, Loan, Place, Side, Storage, Store};
pub use threads::Threads;
pub use view::{At, View, ViewMut};
pub use wide::{prefetch, widely};
pub use zone::{Bounds, Nodes, Zone};

/// Nothing here is left half changed by a panic, so a poisoned lock is as good as any.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
