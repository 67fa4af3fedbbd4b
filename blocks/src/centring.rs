//! Where a field's values sit in a cell.
//! Item `n` of a nodal axis lies on the low side of cell `n`, so a patch has one more of them.

use std::array::from_fn;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::region::{Index, Region};

/// Where a field's values sit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Centring {
    /// One value for each cell.
    #[default]
    Cell,
    /// One value for each corner.
    Node,
    /// One value for each face. The field has one part for each axis, the faces normal to it.
    Faces,
    /// One value for each edge. The field has one part for each axis, the edges along it.
    Edges,
    /// Only the faces normal to this axis.
    Face(usize),
    /// Only the edges along this axis.
    Edge(usize),
}

/// The axes on which one part of a field sits on nodes, not in cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stagger(u8);

impl Centring {
    /// The number of arrays that each patch has.
    pub fn parts(self, dim: usize) -> usize {
        if matches!(self, Self::Faces | Self::Edges) { dim } else { 1 }
    }

    /// The centring of one part.
    pub fn part(self, part: usize) -> Self {
        match self {
            Self::Faces => Self::Face(part),
            Self::Edges => Self::Edge(part),
            single => single,
        }
    }

    /// The axis that a single face or edge direction belongs to.
    pub fn axis(self) -> Option<usize> {
        match self {
            Self::Face(axis) | Self::Edge(axis) => Some(axis),
            _ => None,
        }
    }

    /// The nodal axes of one part.
    pub fn stagger(self, part: usize, dim: usize) -> Stagger {
        let bits = match self.part(part) {
            Self::Node => 7,
            Self::Face(axis) => 1 << axis,
            Self::Edge(axis) => 7 ^ (1 << axis),
            _ => 0,
        };
        Stagger(bits & ((1 << dim) - 1))
    }
}

impl fmt::Display for Centring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |axis: usize| ['i', 'j', 'k'].get(axis).copied().unwrap_or('?');
        match *self {
            Self::Cell => write!(f, "cells"),
            Self::Node => write!(f, "nodes"),
            Self::Faces => write!(f, "faces"),
            Self::Edges => write!(f, "edges"),
            Self::Face(axis) => write!(f, "{}-faces", name(axis)),
            Self::Edge(axis) => write!(f, "{}-edges", name(axis)),
        }
    }
}

impl Stagger {
    /// No nodal axis.
    pub const CELL: Self = Self(0);

    /// Whether values sit on nodes along `axis`.
    #[inline]
    pub fn is_nodal(self, axis: usize) -> bool {
        self.0 >> axis & 1 == 1
    }

    /// The items that touch `cells`.
    #[inline]
    pub fn items(self, cells: &Region) -> Region {
        Region { lo: cells.lo, hi: from_fn(|n| cells.hi[n] + i32::from(self.is_nodal(n))) }
    }

    /// How far an item's index lies above that of each cell it touches, best claim first.
    /// The first of those cells that exists owns the item, however the cells are cut into patches.
    pub fn claims(self) -> impl Iterator<Item = Index> {
        let subsets = (0..8).filter(move |bits| bits & !self.0 == 0);
        subsets.map(|bits| from_fn(|axis| i32::from(bits >> axis & 1)))
    }

    pub(crate) fn number(self) -> usize {
        self.0.into()
    }
}
