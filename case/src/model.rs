//! A checked case, as the launcher and every rank see it.
//! Names are resolved, lists of fields are expanded, and defaults are filled in.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

use seamline_mappings::IndexMap;
use seamline_mappings::acceleration::Settings;
use seamline_mappings::stencils::Method;
use serde::{Deserialize, Serialize};

use crate::particles::ParticleTransfer;

/// The position of a block in the case file, which is also its place in the MPI job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BlockId(pub usize);

/// The position of a link among the expanded links of a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LinkId(pub usize);

/// Bytes of the case file's text that an error can point at.
pub type Span = Range<usize>;

/// The `[run]` table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    /// The simulated time at which the first window opens.
    pub start: f64,
    /// The length of a window.
    pub window: f64,
    /// The number of windows from `start` to `end`, at least 1.
    pub windows: u64,
    /// The run directory, absolute.
    pub output: PathBuf,
    /// A command that the launcher runs once before the job, or nothing.
    pub build: Vec<String>,
    /// The folder in which to record what each link brings from another block.
    pub record: Option<PathBuf>,
}

impl Run {
    /// The time at which `windows` windows are over, unless their length is steered.
    pub fn time_after(&self, windows: u64) -> f64 {
        crate::Timeline::of(self).time_after(windows)
    }
}

/// The `[alone]` table: one block runs, and something else stands in for its partners.
#[derive(Clone, Debug, PartialEq)]
pub struct Alone {
    /// The block. All others have no ranks, and do not join.
    pub block: BlockId,
    /// One value, or one for each component, by the name of the field that gets it.
    pub constants: BTreeMap<String, Vec<f64>>,
    /// The folder of a recording, for the other inputs.
    pub recording: Option<PathBuf>,
}

/// One solver program.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    /// Its name in links and logs.
    pub name: String,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The number of MPI ranks, which is 0 while another block runs alone.
    pub ranks: usize,
    /// Its working directory, absolute.
    pub dir: PathBuf,
    /// Extra environment variables.
    pub env: BTreeMap<String, String>,
    /// The threads of each rank, if the case sets them.
    pub threads: Option<usize>,
    /// The GPUs of each rank, if the case sets them.
    pub gpus: Option<usize>,
    /// Whether the program calls Seamline.
    pub joins: bool,
    /// Values that the solver reads.
    pub params: BTreeMap<String, Param>,
}

/// A parameter of a block.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "a parameter is a number, text, true, false or a list of these")]
pub enum Param {
    /// `true` or `false`.
    Bool(bool),
    /// A whole number.
    Integer(i64),
    /// A real number.
    Float(f64),
    /// Text.
    Text(String),
    /// A list of parameters.
    List(Vec<Param>),
}

/// As a case file would give it.
impl fmt::Display for Param {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Text(value) => write!(f, "{value:?}"),
            Self::List(items) => {
                write!(f, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

/// One end of a link.
#[derive(Clone, Debug, PartialEq)]
pub struct End {
    /// The block that registers the field.
    pub block: BlockId,
    /// The field's name within that block.
    pub field: String,
    /// Where the case file names the field.
    pub span: Span,
}

/// One field flowing into another. An entry with a list of `fields` becomes several.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    /// Which `[[links]]` entry this came from, counted from 1.
    pub number: usize,
    /// Its name. Manual links that share one are exchanged together.
    pub name: Option<String>,
    /// The source.
    pub from: End,
    /// The target.
    pub to: End,
    /// Where each target value comes from.
    pub map: Map,
    /// Where the case file gives the map, or else the target.
    pub map_span: Span,
    /// What happens to values on the way.
    pub transfer: Transfer,
    /// Where the case file gives the transfer, or else the target.
    pub transfer_span: Span,
    /// When the link fires.
    pub timing: Timing,
    /// What the sender's sub-steps become, if the case says so.
    pub time: Option<Time>,
    /// Whether the link fires before the first window. Never true if it accumulates or migrates.
    pub initial: bool,
    /// What happens to targets without a source.
    pub outside: Outside,
    /// It fires on the windows whose numbers are multiples of this.
    pub every: u64,
    /// The field of the source's block that weights each source value.
    pub fraction: Option<End>,
    /// The field of the target's block that gets the covered share of each item.
    pub coverage: Option<End>,
    /// When its target has converged, if both ends lie in one `[[iterate]]` group.
    pub tolerance: Option<Tolerance>,
}

/// Values have converged when ‖new − old‖ ≤ `relative` ‖new‖ + `absolute`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Tolerance {
    pub relative: f64,
    pub absolute: f64,
}

/// Blocks that repeat each window until the links among them agree.
#[derive(Clone, Debug, PartialEq)]
pub struct Iteration {
    /// The blocks, as the case file lists them.
    pub blocks: Vec<BlockId>,
    /// Where it lists them.
    pub span: Span,
    /// The most iterations of one window.
    pub max_iterations: u32,
    /// How each guess follows from the earlier ones.
    pub acceleration: Settings,
}

/// Where each target value comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Map {
    /// The same index.
    Same,
    /// One region laid on another.
    Index(IndexMap),
    /// The cells across every shared face.
    Abutting,
    /// The point with the same global id.
    Id,
    /// The function or table that one of the two blocks registered under this name.
    Custom(String),
    /// The points nearby.
    Near(Method),
    /// The cells that it overlaps.
    Overlap,
    /// The rows of an ESMF or SCRIP file, with the id of the first point at each end.
    Weights(PathBuf, [i64; 2]),
}

impl Map {
    /// Its word in the case file.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Index(_) => "index",
            Self::Abutting => "abutting",
            Self::Id => "id",
            Self::Custom(_) => "custom",
            Self::Near(Method::Nearest) => "nearest",
            Self::Near(Method::Linear) => "linear",
            Self::Near(Method::Rbf) => "rbf",
            Self::Overlap => "overlap",
            Self::Weights(..) => "weights",
        }
    }

    /// Whether it gives weighted rows, whatever the fields are. A custom map may too.
    pub fn has_weights(&self) -> bool {
        matches!(self, Self::Near(_) | Self::Overlap | Self::Weights(..))
    }
}

/// What happens to values on the way.
#[derive(Clone, Debug, PartialEq)]
pub enum Transfer {
    /// They replace the target's.
    Copy,
    /// The target becomes the sum of its links' latest contributions.
    Add,
    /// They add to what the target holds: `transfer = "add"` with `accumulate = true`.
    Accumulate,
    /// They go to the function that the target's block registered under this name.
    Custom(String),
    /// There are particles at one end or both.
    Particles(ParticleTransfer),
}

impl Transfer {
    /// Whether it adds to what the target holds.
    pub fn accumulates(&self) -> bool {
        match self {
            Self::Particles(ParticleTransfer::Deposit { accumulates, .. }) => *accumulates,
            Self::Particles(ParticleTransfer::Sample(sampling)) => sampling.accumulates,
            other => *other == Self::Accumulate,
        }
    }

    /// Whether it takes particles from one set to another.
    pub fn migrates(&self) -> bool {
        *self == Self::Particles(ParticleTransfer::Migrate)
    }
}

/// What the target holds during window n.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Timing {
    /// The source as of the end of window n - 1. The blocks run side by side.
    #[default]
    Lagged,
    /// The source as of the end of window n. The receiver waits for the sender.
    Fresh,
    /// What the last `exchange` call with the link's name brought.
    Manual,
}

impl Timing {
    /// Its word in the case file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lagged => "lagged",
            Self::Fresh => "fresh",
            Self::Manual => "manual",
        }
    }
}

/// What a link does when either side takes sub-steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Time {
    /// The value at the end of the window.
    Hold,
    /// The mean over the window, weighted by step length.
    Mean,
    /// The value at the end of the receiver's coming step, between those at the window's ends.
    Linear,
}

/// What happens to a target that its link cannot cover.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Outside {
    /// The run stops with a count and an example.
    #[default]
    Error,
    /// It keeps the value that it has.
    Keep,
    /// It takes the value of the nearest source.
    Nearest,
}
