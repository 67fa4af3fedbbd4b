//! What one solver owns: regions, floor plans, fields, memory and loops.
//! Nothing here knows of MPI or of other solvers.

mod region;

pub use region::{Index, MAX_INDEX, Region};
