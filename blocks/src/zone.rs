//! A zone: one index space of a grid, and where it lies in physical space.

use std::array::from_fn;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::region::{Index, MAX_INDEX, Region};

/// One index space.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Zone {
    /// Its cells. Patches lie within them, and may leave holes.
    pub cells: Region,
    /// The axes on which it wraps round.
    pub periodic: [bool; 3],
    /// Its corners, if it is a uniform box in space.
    pub bounds: Option<Bounds>,
}

/// The physical corners of a uniform zone.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    /// The position of the lowest node.
    pub lower: [f64; 3],
    /// The position of the highest node.
    pub upper: [f64; 3],
}

/// The node coordinates of a body-fitted zone.
#[derive(Clone, Debug, PartialEq)]
pub struct Nodes {
    first: Index,
    shape: [usize; 3],
    xyz: Vec<[f64; 3]>,
}

impl Zone {
    /// A zone of these cells, with no periodic axis and no place in space.
    pub fn new(cells: Region) -> Self {
        Self { cells, periodic: [false; 3], bounds: None }
    }

    /// The size of a cell along each axis, if the zone has bounds.
    pub fn spacing(&self) -> Option<[f64; 3]> {
        let (Bounds { lower, upper }, extents) = (self.bounds?, self.cells.extents());
        Some(from_fn(|axis| (upper[axis] - lower[axis]) / extents[axis] as f64))
    }

    /// Cuts `region` where it crosses a period. Each piece comes with the shift that brings it
    /// within the zone's cells on the periodic axes.
    #[inline]
    pub fn images(&self, region: &Region) -> impl Iterator<Item = (Region, Index)> + use<> {
        let (region, Region { lo, hi }, periodic) = (*region, self.cells, self.periodic);
        let period: Index = from_fn(|axis| hi[axis] - lo[axis] + 1);
        let lap = |index: Index| {
            from_fn(|n| if periodic[n] { (index[n] - lo[n]).div_euclid(period[n]) } else { 0 })
        };
        Region { lo: lap(region.lo), hi: lap(region.hi) }.indices().map(move |lap| {
            let shift: Index = from_fn(|axis| -lap[axis] * period[axis]);
            let mut piece = region;
            for axis in (0..3).filter(|&axis| periodic[axis]) {
                piece.lo[axis] = piece.lo[axis].max(lo[axis] - shift[axis]);
                piece.hi[axis] = piece.hi[axis].min(hi[axis] - shift[axis]);
            }
            (piece, shift)
        })
    }
}

impl Nodes {
    /// Takes `shape` nodes with `i` running fastest. Trailing extents of 1 lower the dimension,
    /// so `[ni, nj, 1]` is a surface.
    pub fn new(shape: [usize; 3], xyz: Vec<[f64; 3]>) -> Result<Self> {
        let nodes = Self { first: [0; 3], shape, xyz };
        let refuse =
            |problem: String| Err(Error::Grid(format!("a zone of {shape:?} nodes {problem}")));
        let in_use = &shape[..nodes.dim().max(1)];
        if shape.contains(&0) || in_use.iter().any(|&n| n < 2 || n > MAX_INDEX as usize) {
            return refuse(format!(
                "needs 2 to {MAX_INDEX} nodes along each axis; only trailing axes may have 1"
            ));
        }
        if shape.into_iter().try_fold(1, usize::checked_mul) != Some(nodes.xyz.len()) {
            return refuse(format!("was given {} positions", nodes.xyz.len()));
        }
        match nodes.xyz.iter().position(|xyz| !xyz.iter().all(|x| x.is_finite())) {
            Some(n) => refuse(format!("has {:?} as position {n}", nodes.xyz[n])),
            None => Ok(nodes),
        }
    }

    /// Numbers the nodes, and so the cells, from `first` in place of 0.
    pub fn numbered_from(self, first: Index) -> Self {
        Self { first: from_fn(|axis| if axis < self.dim() { first[axis] } else { 0 }), ..self }
    }

    /// The number of index axes.
    pub fn dim(&self) -> usize {
        self.shape.iter().rposition(|&n| n > 1).map_or(0, |last| last + 1)
    }

    /// The cells between the nodes.
    pub fn cells(&self) -> Region {
        let last = |axis: usize| (self.shape[axis] as i32 - 2).max(0);
        Region { lo: self.first, hi: from_fn(|axis| self.first[axis].saturating_add(last(axis))) }
    }

    /// The number of nodes along each axis.
    pub fn shape(&self) -> [usize; 3] {
        self.shape
    }

    /// The same nodes at other positions.
    pub fn moved_to(&self, xyz: Vec<[f64; 3]>) -> Result<Self> {
        Self::new(self.shape, xyz).map(|moved| moved.numbered_from(self.first))
    }

    /// The position of every node, with `i` running fastest.
    pub fn positions(&self) -> &[[f64; 3]] {
        &self.xyz
    }

    /// The position of one node.
    pub fn at(&self, index: Index) -> [f64; 3] {
        let [i, j, k] = from_fn(|axis| (index[axis] - self.first[axis]) as usize);
        self.xyz[i + self.shape[0] * (j + self.shape[1] * k)]
    }
}
