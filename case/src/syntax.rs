//! The case file as it is written, before any check.
//! The comments on these types are the descriptions in the JSON Schema.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::model::{Outside, Param, Time, Timing};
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
    pub fields: Option<At<Vec<At<Field>>>>,
    /// Where each target value comes from. Default: "same".
    pub map: Option<At<Map>>,
    /// What happens to values on the way. Default: "copy".
    pub transfer: Option<At<Transfer>>,
    /// With transfer = "add": add to what the target holds. Default: false.
    pub accumulate: Option<At<bool>>,
    /// When the link fires. Default: "lagged".
    pub timing: Option<At<Timing>>,
    /// What the sender's sub-steps become. Default: "mean" for a flux, else "hold".
    pub time: Option<At<Time>>,
    /// Whether the link also fires before the first window. Default: true, unless it accumulates.
    pub initial: Option<At<bool>>,
    /// What happens to targets without a source. Default: "error".
    pub outside: Option<Outside>,
}

#[derive(Debug)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(untagged))]
pub(crate) enum Field {
    /// A field that has this name in both blocks.
    Shared(String),
    /// A field that has another name in each block.
    Renamed(Names),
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
    /// The function or table that one of the two blocks registered under this name.
    Custom(At<String>),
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
    /// Values go to the function that the target's block registered under this name.
    Custom(At<String>),
}

// An untagged enum would lose the spans, and the names of misspelt keys.
impl<'de> Deserialize<'de> for Field {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FieldVisitor)
    }
}

struct FieldVisitor;

impl<'de> Visitor<'de> for FieldVisitor {
    type Value = Field;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a field's name, or { from = "a", to = "b" }"#)
    }

    fn visit_str<E>(self, name: &str) -> Result<Field, E> {
        Ok(Field::Shared(name.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Field, A::Error> {
        Names::deserialize(MapAccessDeserializer::new(map)).map(Field::Renamed)
    }
}
