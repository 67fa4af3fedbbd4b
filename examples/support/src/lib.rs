//! What the examples and tests need beside Seamline: grids read from files, dice and pictures.
//! It depends on neither MPI nor the other crates.

mod cgns;
mod dice;
mod grid;
mod picture;
mod plot3d;
mod public_data;

pub use dice::Dice;
pub use grid::{GridError, Zone, read_grid};
pub use picture::Picture;
pub use public_data::public_data;
