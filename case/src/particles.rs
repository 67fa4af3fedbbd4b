//! The keys of a link with particles: as the case file has them, and once they are checked.

use seamline_blocks::particles::{Count, Shape};
use serde::Deserialize;

use crate::scalar::{At, Whole};

/// What a link does with particles.
#[derive(Clone, Debug, PartialEq)]
pub enum ParticleTransfer {
    /// A column is spread over a field.
    Deposit {
        /// How far each particle reaches.
        shape: Shape,
        /// Whether it adds to what the field holds.
        accumulates: bool,
    },
    /// A column gets the value of a field at each particle.
    Gather(Shape),
    /// Cells become particles.
    Sample(Sampling),
    /// Particles go from one set to another.
    Migrate,
}

impl ParticleTransfer {
    /// Its word in the case file.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Deposit { .. } => "deposit",
            Self::Gather(_) => "gather",
            Self::Sample(_) => "sample",
            Self::Migrate => "migrate",
        }
    }
}

/// How a link turns cells into particles.
#[derive(Clone, Debug, PartialEq)]
pub struct Sampling {
    /// How many a cell gives.
    pub count: Count,
    /// Chooses the random numbers.
    pub seed: u64,
    /// The field of the source's block that holds the momentum.
    pub momentum: Option<String>,
    /// The field that holds the kinetic energy.
    pub energy: Option<String>,
    /// The attributes that get the velocity.
    pub velocity: Vec<String>,
    /// Whether the particles that are already there stay.
    pub accumulates: bool,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ShapeName {
    /// All of a particle lies in the nearest item.
    Nearest,
    /// Linear weights on two items along each axis.
    CloudInCell,
    /// Quadratic weights on three items along each axis.
    Quadratic,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table such as { per_cell = 8 }")]
pub(crate) struct Sample {
    /// The particles that each cell with any mass gives. Default: 1.
    pub per_cell: Option<At<Whole>>,
    /// In place of `per_cell`: about the mass of one particle.
    pub mass: Option<At<f64>>,
    /// A field of the source's block, with one component for each attribute of `velocity`.
    pub momentum: Option<String>,
    /// A field of the source's block: the kinetic energy that the particles are to have.
    pub energy: Option<String>,
    /// The attributes that get the velocity.
    pub velocity: Option<Vec<String>>,
    /// Chooses the random numbers. Default: 0.
    pub seed: Option<Whole>,
}
