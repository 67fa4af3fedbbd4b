//! The case file: what it may say, the checks on it, and the schedule that follows from it.
//! Also the [`status`] page, the other thing that the launcher and the ranks share.

mod case;
mod check;
mod error;
pub mod limits;
mod model;
mod overrides;
mod parse;
mod particles;
mod scalar;
mod schedule;
#[cfg(feature = "schema")]
mod schema;
mod source;
pub mod status;
mod syntax;
mod timeline;

pub use case::{BLOCK_VAR, CASE_VAR, Case, SET_VAR};
pub use error::{CaseError, nearest};
pub use model::*;
pub use particles::{ParticleTransfer, Sampling};
pub use schedule::{Cycle, Schedule, Tick, initial_order};
#[cfg(feature = "schema")]
pub use schema::schema;
pub use timeline::Timeline;
