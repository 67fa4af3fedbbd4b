//! The columns that a set of particles has: an id, a position, a zone where there are several,
//! and then the solver's attributes.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::element::DataType;
use crate::error::{Error, Result};
use crate::floor_plan::FloorPlan;

const AXES: [&str; 3] = ["x", "y", "z"];

/// What a set of particles is, the same on every rank of its block.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    name: String,
    dim: usize,
    has_zones: bool,
    columns: Vec<(String, DataType)>,
    vectors: Vec<Vec<usize>>,
}

impl Schema {
    /// The column of the ids.
    pub const ID: usize = 0;

    /// Particles on the zones of `grid`, with coordinates of type `positions` and no attributes.
    pub fn new(name: &str, grid: &FloorPlan, positions: DataType) -> Self {
        let (dim, has_zones) = (grid.dim(), grid.zones().len() > 1);
        let mut columns = vec![("id".to_owned(), DataType::I64)];
        columns.extend(AXES[..dim].iter().map(|&axis| (axis.to_owned(), positions)));
        columns.extend(has_zones.then(|| ("zone".to_owned(), DataType::I32)));
        Self { name: name.to_owned(), dim, has_zones, columns, vectors: Vec::new() }
    }

    /// Adds an attribute, and gives its column.
    pub fn add(&mut self, name: &str, data_type: DataType) -> Result<usize> {
        let problem = if self.find(name).is_some() || ["position", "zone"].contains(&name) {
            format!("cannot have an attribute {name:?}: that name is taken")
        } else if name.is_empty() || name.contains('.') {
            format!("cannot have an attribute {name:?}: a name is not empty, and has no dot")
        } else {
            self.columns.push((name.to_owned(), data_type));
            return Ok(self.columns.len() - 1);
        };
        Err(self.error(problem))
    }

    /// Declares that these columns are the components of a vector along the index axes.
    pub fn align(&mut self, columns: Vec<usize>) -> Result<()> {
        let names: Vec<_> = columns.iter().map(|&n| &self.columns[n].0).collect();
        let fits = |(at, n): (usize, &usize)| {
            let is_new = !self.vectors.iter().flatten().chain(&columns[..at]).any(|m| m == n);
            is_new && self.attributes().contains(n) && self.columns[*n].1.is_float()
        };
        if !(self.dim..=3).contains(&columns.len()) || !columns.iter().enumerate().all(fits) {
            return Err(self.error(format!(
                "cannot align {names:?}: a vector is {} to 3 attributes of type f64 or f32, which are in no other",
                self.dim
            )));
        }
        self.vectors.push(columns);
        Ok(())
    }

    /// The name of the set.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name and the type of each column.
    pub fn columns(&self) -> &[(String, DataType)] {
        &self.columns
    }

    /// The column of this name.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|(known, _)| known == name)
    }

    /// The columns of the coordinates.
    #[inline]
    pub fn positions(&self) -> Range<usize> {
        1..1 + self.dim
    }

    /// The type of the coordinates.
    #[inline]
    pub fn precision(&self) -> DataType {
        self.columns[1].1
    }

    /// The column of the zones, if the grid has several.
    #[inline]
    pub fn zone(&self) -> Option<usize> {
        self.has_zones.then_some(1 + self.dim)
    }

    /// The columns of the attributes.
    pub fn attributes(&self) -> Range<usize> {
        1 + self.dim + usize::from(self.has_zones)..self.columns.len()
    }

    /// The columns of each aligned vector.
    pub fn vectors(&self) -> &[Vec<usize>] {
        &self.vectors
    }

    /// An error about these particles.
    pub fn error(&self, problem: impl Into<String>) -> Error {
        Error::Particles { name: self.name.clone(), problem: problem.into() }
    }
}
