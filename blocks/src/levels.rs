//! The levels of a grid as they stand between two regrids. Each is an ordinary grid with the same
//! zones, cut more finely: cell `n` of one level holds cells `n * ratio..(n + 1) * ratio` of the next.

use std::array::from_fn;

use crate::grid::Grid;
use crate::region::{Index, Region};
use crate::zone::Zone;

/// One or more levels, coarsest first. The patches of each cover whole cells of the one below,
/// and lie within its patches.
#[derive(Clone, Debug)]
pub struct Levels(Vec<Grid>);

impl Levels {
    /// The levels of a hierarchy, or a plain grid alone.
    pub fn new(grids: Vec<Grid>) -> Self {
        assert!(!grids.is_empty(), "there is a level 0");
        Self(grids)
    }

    /// The grid of each level.
    pub fn grids(&self) -> &[Grid] {
        &self.0
    }

    /// How many cells of level `fine` lie along each axis of one cell of level `coarse`.
    pub fn ratio(&self, zone: u32, coarse: usize, fine: usize) -> Index {
        let zone = |level: usize| &self.0[level].floor_plan().zones()[zone as usize];
        zone(coarse).ratio_to(zone(fine))
    }

    /// How many of the first levels are the very same grids in both.
    pub fn shared_with(&self, other: &Self) -> usize {
        self.0.iter().zip(&other.0).take_while(|(a, b)| a.is(b)).count()
    }

    /// Whether both are the very same grids.
    pub fn is(&self, other: &Self) -> bool {
        self.0.len() == other.0.len() && self.shared_with(other) == self.0.len()
    }
}

impl Region {
    /// The finer cells that these hold.
    #[inline]
    pub fn refined(&self, ratio: Index) -> Self {
        Self {
            lo: from_fn(|axis| self.lo[axis] * ratio[axis]),
            hi: from_fn(|axis| (self.hi[axis] + 1) * ratio[axis] - 1),
        }
    }

    /// The coarser cells that hold any of these.
    #[inline]
    pub fn coarsened(&self, ratio: Index) -> Self {
        let coarsened = |index: Index| from_fn(|axis| index[axis].div_euclid(ratio[axis]));
        Self { lo: coarsened(self.lo), hi: coarsened(self.hi) }
    }
}

impl Zone {
    /// The same zone on a finer level.
    pub fn refined(&self, ratio: Index) -> Self {
        Self { cells: self.cells.refined(ratio), ..self.clone() }
    }

    /// The ratio by which `finer` is this zone refined.
    pub fn ratio_to(&self, finer: &Self) -> Index {
        from_fn(|axis| (finer.cells.extents()[axis] / self.cells.extents()[axis]) as i32)
    }
}
