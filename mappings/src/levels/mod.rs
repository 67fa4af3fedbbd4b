//! Plans that join different resolutions: two levels of one hierarchy, or two whole hierarchies.
//! Source cells travel as ordinary pieces, at their own resolution, and a [`Remap`] makes targets of them.

mod composite;
mod fetch;
mod interfaces;
mod remap;
mod restrict;
mod scale;
mod term;

pub use composite::{Composite, Seams, rim_zone};
pub use fetch::{Boxes, carried, ghosts_from_below, interpolated};
pub use interfaces::{Interface, interfaces};
pub use remap::Remap;
pub use restrict::restrict;
