//! What a field says about itself. Links compare two headers and convert between them unasked.

use std::array::from_fn;

use serde::{Deserialize, Serialize};

use crate::centring::Centring;
use crate::element::DataType;
use crate::error::{Error, Result};
use crate::floor_plan::FloorPlan;
use crate::region::{Index, MAX_INDEX, Region};

/// The widest layer of ghosts.
pub const MAX_GHOSTS: i32 = 1024;

/// The direction in which a flux counts as positive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Positive {
    Up,
    Down,
}

/// Whether a field's values are components along the index axes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Alignment {
    /// They mean the same however the axes lie.
    #[default]
    None,
    /// They turn with the axes. On faces and edges each value is the component along its own
    /// axis; elsewhere the first extra axis runs over the components.
    Whole,
    /// They are some components of a vector, which cannot be turned without the others.
    Partial,
}

/// What a value says of its item, and so what a link between different meshes keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Amount {
    /// A state, such as a temperature, which links interpolate.
    #[default]
    Intensive,
    /// An amount for each item, such as a force. Links keep the sum.
    Extensive(Shared),
    /// An amount for each area, such as a heat flux. Links keep the integral.
    Density,
}

/// How the copies of an item that several ranks or patches hold make up its amount.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Shared {
    /// Each holds all of it.
    #[default]
    Equal,
    /// It is their sum. A link gives all of it to the owner, and 0 to the others.
    Add,
}

impl Amount {
    /// Whether links keep the sum.
    pub fn is_extensive(self) -> bool {
        matches!(self, Self::Extensive(_))
    }

    /// Whether the copies of an item add up.
    pub fn is_partial(self) -> bool {
        self == Self::Extensive(Shared::Add)
    }
}

/// The description of a field, the same on every rank of its block.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// Its name in the case file.
    pub name: String,
    /// The type of its values.
    pub data_type: DataType,
    /// Where values sit in a cell.
    pub centring: Centring,
    /// The width of the ghost layer on each axis.
    pub ghosts: Index,
    /// The extents of up to three more axes, for components or levels.
    pub shape: Vec<usize>,
    /// Its units, such as `W m-2`.
    pub units: Option<String>,
    /// Its sign convention.
    pub positive: Option<Positive>,
    /// Whether it turns with the axes.
    pub alignment: Alignment,
    /// Whether it is a rate, whose mean over time is sent.
    pub flux: bool,
    /// What a value says of its item.
    pub amount: Amount,
    /// The field that is not zero on the items that links may read and write.
    pub mask: Option<String>,
    /// The field that holds the length, area or volume of each item.
    pub areas: Option<String>,
    /// Whether a window that is repeated starts from the values that it first had.
    pub rolls_back: bool,
    /// Whether writing it is an error.
    pub read_only: bool,
    /// The groups that it belongs to.
    pub groups: Vec<String>,
    /// The fields that links bring into it, as `block.field`.
    pub providers: Vec<String>,
    /// The fields that links take it to, as `block.field`.
    pub customers: Vec<String>,
}

impl Header {
    /// One value for each cell, with no ghosts and no units.
    pub fn new(name: &str, data_type: DataType) -> Self {
        Self {
            name: name.to_owned(),
            data_type,
            centring: Centring::Cell,
            ghosts: [0; 3],
            shape: Vec::new(),
            units: None,
            positive: None,
            alignment: Alignment::None,
            flux: false,
            amount: Amount::Intensive,
            mask: None,
            areas: None,
            rolls_back: true,
            read_only: false,
            groups: Vec::new(),
            providers: Vec::new(),
            customers: Vec::new(),
        }
    }

    /// The extents of the extra axes, with 1 for those that the field lacks.
    pub fn extras(&self) -> [usize; 3] {
        from_fn(|axis| self.shape.get(axis).copied().unwrap_or(1))
    }

    /// Whether the first extra axis runs over the components of a vector that turns with the axes.
    pub fn is_vector(&self) -> bool {
        self.alignment == Alignment::Whole
            && matches!(self.centring, Centring::Cell | Centring::Node)
    }

    /// The items, ghosts included, that one part of a patch stores.
    pub fn stored(&self, cells: &Region, part: usize, dim: usize) -> Region {
        self.centring.stagger(part, dim).items(cells).grown(self.ghosts)
    }

    /// An error about this field.
    pub fn error(&self, problem: impl Into<String>) -> Error {
        Error::Field { name: self.name.clone(), problem: problem.into() }
    }

    /// Checks that the header makes sense on a grid.
    pub fn check(&self, grid: &FloorPlan) -> Result<()> {
        let dim = grid.dim();
        let Self { ghosts, shape, centring, .. } = self;
        let widest = |axis| if axis < dim { MAX_GHOSTS } else { 0 };
        let is_plain =
            (*ghosts, *centring, self.alignment) == ([0; 3], Centring::Cell, Alignment::None);
        let problem = if grid.is_points() && !is_plain {
            "lies on points, which have no ghosts, no centring and no axes to be aligned with"
                .into()
        } else if (0..3).any(|axis| !(0..=widest(axis)).contains(&ghosts[axis])) {
            format!(
                "has ghosts {ghosts:?}, but may have 0 to {MAX_GHOSTS} on each of its {dim} axes"
            )
        } else if shape.len() > 3 || shape.iter().any(|&n| n == 0 || n > MAX_INDEX as usize) {
            format!("has extra axes {shape:?}, but may have up to three, of 1 to {MAX_INDEX} each")
        } else if centring.axis().map_or(dim == 0 && *centring != Centring::Cell, |n| n >= dim) {
            format!("cannot sit on {centring} with {dim} axes")
        } else if self.is_vector() && !shape.first().is_some_and(|n| (dim..=3).contains(n)) {
            format!("is aligned, so it needs {dim} to 3 components, but has extra axes {shape:?}")
        } else if self.data_type == DataType::U8
            && (self.alignment != Alignment::None || self.positive.is_some())
        {
            "is u8, which cannot change sign: it cannot be aligned or declare `positive`".into()
        } else {
            return Ok(());
        };
        Err(self.error(problem))
    }
}
