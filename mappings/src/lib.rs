//! Maps, the planner, and the kernels that apply a plan to local memory.
//! Nothing here does I/O: planning is driven by whoever carries its messages.

mod index_map;
mod turn;
mod units;

pub use index_map::{Area, IndexMap, IndexMapError};
pub use turn::{Transform, Turn, TurnError};
pub use units::{Affine, UnitsError, check_units, convert_units};
