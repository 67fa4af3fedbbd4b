//! Maps, the planner, and the kernels that apply a plan to local memory.
//! Nothing here does I/O: planning is driven by whoever carries its messages.

mod atlas;
mod coalesce;
mod compare;
mod custom;
mod demand;
mod directory;
mod error;
mod footprint;
mod index_map;
mod intake;
mod kernels;
mod link;
mod moves;
mod plan;
mod planner;
mod program;
mod resample;
mod seams;
mod segments;
mod skin;
mod sweep;
mod turn;
mod units;

pub use atlas::Atlas;
pub use coalesce::{Donor, Glue};
pub use compare::{check_map, conversion};
pub use custom::{CustomMap, Site};
pub use demand::named_targets;
pub use directory::Directory;
pub use error::PlanError;
pub use footprint::Footprint;
pub use index_map::{Area, IndexMap, IndexMapError};
pub use intake::array_key;
pub use kernels::{copy_past_caches, moves_source};
pub use link::{End, Link, Map, Writes};
pub use moves::{Move, Start};
pub use plan::{Batches, Coverage, Intake, Landing, Piece, Plan, Slot};
pub use planner::{Inflow, Mail, Message, Planner, Step, plan_together};
pub use program::{Action, Program};
pub use resample::{Resampler, resample_source};
pub use seams::{Seam, find_seams};
pub use segments::{Half, Segment, Segmenter};
pub use skin::Skin;
pub use turn::{Transform, Turn, TurnError};
pub use units::{Affine, UnitsError, check_units, convert_units};
