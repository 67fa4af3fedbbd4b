//! Boxes in space, by which ranks tell each other where their items lie and what they need.

use std::array::from_fn;

use serde::{Deserialize, Serialize};

use super::items::Position;

/// The bins along each axis, when positions are described by several boxes.
const BINS: usize = 4;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Bounds {
    pub lo: Position,
    pub hi: Position,
}

impl Bounds {
    pub const EMPTY: Self = Self { lo: [f64::INFINITY; 3], hi: [f64::NEG_INFINITY; 3] };

    #[inline]
    pub fn at(position: Position) -> Self {
        Self { lo: position, hi: position }
    }

    #[inline]
    pub fn of(positions: impl IntoIterator<Item = Position>) -> Self {
        positions.into_iter().map(Self::at).fold(Self::EMPTY, Self::hull)
    }

    #[inline]
    pub fn hull(self, other: Self) -> Self {
        // Positions are finite, so this needs none of the care that `min` takes over NaN.
        let lo = |n: usize| if other.lo[n] < self.lo[n] { other.lo[n] } else { self.lo[n] };
        let hi = |n: usize| if other.hi[n] > self.hi[n] { other.hi[n] } else { self.hi[n] };
        Self { lo: [lo(0), lo(1), lo(2)], hi: [hi(0), hi(1), hi(2)] }
    }

    #[inline]
    pub fn grown(self, by: f64) -> Self {
        let moved = |[x, y, z]: Position, by: f64| [x + by, y + by, z + by];
        Self { lo: moved(self.lo, -by), hi: moved(self.hi, by) }
    }

    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        (0..3).all(|n| self.lo[n] <= other.hi[n] && other.lo[n] <= self.hi[n])
    }

    /// Whether it holds all that lies in both `a` and `b`.
    #[inline]
    pub fn holds(&self, a: &Self, b: &Self) -> bool {
        (0..3).all(|n| {
            (self.lo[n] <= a.lo[n] || self.lo[n] <= b.lo[n])
                && (self.hi[n] >= a.hi[n] || self.hi[n] >= b.hi[n])
        })
    }

    /// The widest gap along any axis to another box.
    pub fn gap(&self, other: &Self) -> f64 {
        let gap = |n: usize| (other.lo[n] - self.hi[n]).max(self.lo[n] - other.hi[n]);
        (0..3).map(gap).fold(0.0, f64::max)
    }

    /// How far apart so many points lie at most, if they fill its longest one, two or three axes.
    pub fn spacing(&self, count: usize) -> f64 {
        let mut extents: Position = from_fn(|n| self.hi[n] - self.lo[n]);
        extents.sort_by(|a, b| b.total_cmp(a));
        let filling = |axes: usize| {
            let root = |x: f64| x.powf(1.0 / axes as f64);
            extents[..axes].iter().copied().map(root).product::<f64>() / root(count as f64)
        };
        (1..=3).map(filling).fold(0.0, f64::max)
    }

    /// The bin of each position, and the box round the positions in each bin.
    pub fn bins(positions: &[Position]) -> (Vec<u8>, Vec<Self>) {
        let (all, mut boxes) =
            (Self::of(positions.iter().copied()), vec![Self::EMPTY; BINS.pow(3)]);
        let scales: Position = from_fn(|n| BINS as f64 / (all.hi[n] - all.lo[n]));
        let bin = |&at: &Position| {
            let along =
                |n: usize| (((at[n] - all.lo[n]) * scales[n]) as u32 as usize).min(BINS - 1);
            let bin = along(0) + BINS * (along(1) + BINS * along(2));
            boxes[bin] = boxes[bin].hull(Self::at(at));
            bin as u8
        };
        (positions.iter().map(bin).collect(), boxes)
    }
}
