//! The case file as it is written, before any check.
//! The comments on these types are the descriptions in the JSON Schema.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::model::{Outside, Param, Time, Timing};
use crate::particles::{Sample, ShapeName};
use crate::scalar::{At, Whole, Word};

/// Programs that run as one job, and what flows between them.
#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(title = "Seamline case"))]
#[serde(deny_unknown_fields)]
pub(crate) struct File {
    /// The simulated time and the run directory.
    pub run: Run,
    /// The programs, by name. Their order is the order of their ranks in the job.
    pub blocks: At<BTreeMap<At<String>, Block>>,
    /// What flows from which field to which.
    pub links: Option<Vec<Link>>,
    /// Groups of blocks that repeat each window until the links among them agree.
    pub iterate: Option<Vec<Iterate>>,
    /// Runs one block by itself, with constants or a recording in place of its partners.
    pub alone: Option<Alone>,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(crate) struct Alone {
    /// The block to run.
    pub block: At<String>,
    /// For fields of that block, a number or a list with one for each component.
    pub constants: Option<BTreeMap<At<String>, At<Param>>>,
    /// The folder of a recording, relative to this file, for the inputs that have no constant.
    pub recording: Option<At<String>>,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(crate) struct Run {
    /// The simulated time at which the first window opens. Default: 0.
    pub start: Option<At<f64>>,
    /// The simulated time at which the run ends, a whole number of windows after `start`.
    pub end: At<f64>,
    /// The interval of simulated time at which blocks meet.
    pub window: At<f64>,
    /// The run directory, relative to this file. Default: "out".
    pub output: Option<At<String>>,
    /// A command that `seamline run` runs once before the job, in this file's folder.
    pub build: Option<Vec<At<Word>>>,
    /// A folder, relative to this file, in which to record what each block gets from the others.
    pub record: Option<At<String>>,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table such as [blocks.fluid]")]
pub(crate) struct Block {
    /// The program and its arguments. No shell reads them.
    pub command: At<Vec<At<Word>>>,
    /// The number of MPI ranks. Default: 1.
    pub ranks: Option<At<Whole>>,
    /// The working directory, relative to this file. Default: this file's folder.
    pub dir: Option<At<String>>,
    /// Extra environment variables.
    pub env: Option<BTreeMap<At<String>, At<Word>>>,
    /// The threads of each rank. Also sets OMP_NUM_THREADS.
    pub threads: Option<At<Whole>>,
    /// The GPUs of each rank, which then sees no others.
    pub gpus: Option<At<Whole>>,
    /// False for a program that shares the job and never calls Seamline. Default: true.
    pub joins: Option<At<bool>>,
    /// Values that the solver reads.
    pub params: Option<BTreeMap<String, At<Param>>>,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a [[links]] table")]
pub(crate) struct Link {
    /// A name for messages. A manual link needs one, and manual links may share one.
    pub name: Option<At<String>>,
    /// The source as "block.field", or as "block" with `fields`.
    pub from: At<String>,
    /// The target as "block.field", or as "block" with `fields`.
    pub to: At<String>,
    /// Several fields that flow between the two blocks.
    pub fields: Option<At<Vec<At<Either<Names>>>>>,
    /// Where each target value comes from. Default: "same".
    pub map: Option<At<Map>>,
    /// What happens to values on the way. Default: "copy".
    pub transfer: Option<At<Transfer>>,
    /// With transfer = "deposit" or "gather": how far a particle reaches. Default: "cloud-in-cell".
    pub shape: Option<At<ShapeName>>,
    /// With transfer = "sample": how many particles a cell gives, and what they keep.
    pub sample: Option<At<Sample>>,
    /// With transfer = "add", "deposit" or "sample": add to what the target holds. Default: false.
    pub accumulate: Option<At<bool>>,
    /// When the link fires. Default: "lagged".
    pub timing: Option<At<Timing>>,
    /// What sub-steps do. Default: "mean" for a flux, "linear" if fresh or iterated, else "hold".
    pub time: Option<At<Time>>,
    /// Whether the link also fires before the first window. Default: true, unless it accumulates or migrates.
    pub initial: Option<At<bool>>,
    /// What happens to targets without a source. Default: "error".
    pub outside: Option<At<Outside>>,
    /// The link fires on every nth window. Default: 1.
    pub every: Option<At<Whole>>,
    /// A field f of the source's block. A map with weights W then gives W(f·x) / W(f).
    pub fraction: Option<At<String>>,
    /// A field of the target's block that gets the share of each item that the link covers.
    pub coverage: Option<At<String>>,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "an [[iterate]] table")]
pub(crate) struct Iterate {
    /// The blocks. Fresh links among them put them in series.
    pub blocks: At<Vec<At<String>>>,
    /// A field has converged when |new - old| <= tolerance |new| + atol, in 2-norms. Default: 1e-6.
    pub tolerance: Option<At<f64>>,
    /// The absolute part of that, in the target's units. Default: 0.
    pub atol: Option<At<f64>>,
    /// Other tolerances for some links, by either end as "block.field".
    pub fields: Option<BTreeMap<At<String>, Tolerance>>,
    /// A window that needs more iterations than this fails the run. Default: 100.
    pub max_iterations: Option<At<Whole>>,
    /// How the targets of lagged links get their next guess. Default: "iqn-ils".
    pub acceleration: Option<Acceleration>,
    /// The factor of constant relaxation, or the first factor of the other methods.
    pub relaxation: Option<At<f64>>,
    /// The number of earlier windows whose iterations "iqn-ils" goes on using.
    pub reuse: Option<At<Whole>>,
    /// For "iqn-ils", an iteration fades from the fit when less than this share of it is new.
    pub filter: Option<At<f64>>,
    /// The highest order of extrapolation from earlier windows to a first guess, or 0 for none.
    pub predictor: Option<At<Whole>>,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table such as { tolerance = 1e-4 }")]
pub(crate) struct Tolerance {
    /// The relative tolerance. Default: the group's.
    pub tolerance: Option<At<f64>>,
    /// The absolute tolerance. Default: the group's.
    pub atol: Option<At<f64>>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Acceleration {
    /// The same share of each change.
    Constant,
    /// A share that follows from the last two changes.
    Aitken,
    /// Quasi-Newton steps, from a least-squares fit to earlier iterations.
    IqnIls,
}

/// A name, or a table that says more.
#[derive(Debug)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(untagged, inline))]
pub(crate) enum Either<T> {
    Text(String),
    Table(T),
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Names {
    /// The field of the source block.
    pub from: At<String>,
    /// The field of the target block.
    pub to: At<String>,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub(crate) enum Map {
    /// The same index.
    Same,
    /// The cells across every shared face, found from the zones' node coordinates.
    Abutting,
    /// The point with the same global id.
    Id,
    /// One region laid on another.
    Index(Box<Index>),
    /// The function, table or rows that one of the two blocks registered under this name.
    Custom(At<String>),
    /// The nearest item.
    Nearest,
    /// Projection onto triangles or segments, or multilinear interpolation from a grid.
    Linear,
    /// Radial basis functions on the items nearby.
    Rbf,
    /// The exact overlap of the cells of two rectilinear grids.
    Overlap,
    /// An ESMF or SCRIP weight file.
    Weights(At<Either<WeightFile>>),
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct WeightFile {
    /// Its path, relative to this file.
    pub file: String,
    /// The id of the source point that the file calls 1. Default: 1.
    pub from_base: Option<Whole>,
    /// The id of the target point that the file calls 1. Default: 1.
    pub to_base: Option<Whole>,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table with the regions `from` and `to`")]
pub(crate) struct Index {
    /// The low and the high corner of the source region, inclusive.
    pub from: At<Vec<Vec<Whole>>>,
    /// The low and the high corner of the target region, inclusive. It may lie in ghosts.
    pub to: At<Vec<Vec<Whole>>>,
    /// The source axis that each target axis runs along: "i", "j" or "k", backwards with "-".
    pub axes: Option<At<Vec<String>>>,
    /// The source's zone, counted from 0. Default: 0.
    pub from_zone: Option<At<Whole>>,
    /// The target's zone, counted from 0. Default: 0.
    pub to_zone: Option<At<Whole>>,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub(crate) enum Transfer {
    /// Values replace the target's.
    Copy,
    /// The target becomes the sum of its links' latest contributions.
    Add,
    /// A column of particles, "block.ions.weight", is spread over a field.
    Deposit,
    /// A column of particles gets the value of a field at each.
    Gather,
    /// Cells become particles, whose column gets the mass.
    Sample,
    /// Particles cross a seam, from one set to another.
    Migrate,
    /// Values go to the function that the target's block registered under this name.
    Custom(At<String>),
}

/// A table that has a short form.
pub(crate) trait Abridged {
    /// Both forms, in words.
    const FORMS: &str;
}

impl Abridged for Names {
    const FORMS: &str = r#"a field's name, or { from = "a", to = "b" }"#;
}

impl Abridged for WeightFile {
    const FORMS: &str = r#"a path, or { file = "w.nc", from_base = 0, to_base = 0 }"#;
}

// An untagged enum would lose the spans, and the names of misspelt keys.
impl<'de, T: Abridged + Deserialize<'de>> Deserialize<'de> for Either<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EitherVisitor(PhantomData))
    }
}

struct EitherVisitor<T>(PhantomData<T>);

impl<'de, T: Abridged + Deserialize<'de>> Visitor<'de> for EitherVisitor<T> {
    type Value = Either<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(T::FORMS)
    }

    fn visit_str<E>(self, text: &str) -> Result<Either<T>, E> {
        Ok(Either::Text(text.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Either<T>, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(Either::Table)
    }
}
