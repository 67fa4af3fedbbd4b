//! What the examples and tests need beside Seamline: grids read from files, and pictures.
//! It depends on neither MPI nor the other crates.

mod cgns;
mod grid;
mod picture;
mod plot3d;
mod public_data;

pub use grid::{GridError, Zone, read_grid};
pub use picture::Picture;
pub use public_data::public_data;
