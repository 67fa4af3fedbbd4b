//! The case file: what it may say, the checks on it, and the schedule that follows from it.

mod model;
mod schedule;

pub use model::*;
pub use schedule::{Cycle, Schedule, Tick};
