//! Boxes of integer indices, the unit that all planning works in.
//! Every region has three axes; a grid of lower dimension keeps the rest at `0..=0`.

use std::array::from_fn;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A position `[i, j, k]` in an index space.
pub type Index = [i32; 3];

/// The largest magnitude of an index. It leaves room to shift and mirror regions in `i32`.
pub const MAX_INDEX: i32 = 500_000_000;

/// A box of indices with inclusive bounds. It is empty where `hi < lo` on any axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Region {
    /// The lowest index on each axis.
    pub lo: Index,
    /// The highest index on each axis.
    pub hi: Index,
}

impl Region {
    /// The region from `lo` to `hi`, both given with the same 1 to 3 axes.
    pub fn new<const D: usize>(lo: [i32; D], hi: [i32; D]) -> Self {
        const { assert!(D <= 3, "a region has at most three axes") };
        let pad = |index: [i32; D]| from_fn(|axis| index.get(axis).copied().unwrap_or(0));
        Self { lo: pad(lo), hi: pad(hi) }
    }

    /// The region of one index.
    #[inline]
    pub fn at(index: Index) -> Self {
        Self { lo: index, hi: index }
    }

    /// Whether the region holds no index.
    #[inline]
    pub fn is_empty(&self) -> bool {
        (0..3).any(|axis| self.hi[axis] < self.lo[axis])
    }

    /// Whether no bound exceeds [`MAX_INDEX`] in magnitude.
    pub fn is_within_limits(&self) -> bool {
        self.lo.iter().chain(&self.hi).all(|index| (-MAX_INDEX..=MAX_INDEX).contains(index))
    }

    /// The number of indices along each axis.
    #[inline]
    pub fn extents(&self) -> [usize; 3] {
        from_fn(|axis| (i64::from(self.hi[axis]) - i64::from(self.lo[axis]) + 1).max(0) as usize)
    }

    /// The number of indices, or `usize::MAX` if there are more.
    #[inline]
    pub fn len(&self) -> usize {
        self.extents().into_iter().fold(1, usize::saturating_mul)
    }

    /// Whether `index` lies in the region.
    #[inline]
    pub fn contains(&self, index: Index) -> bool {
        (0..3).all(|axis| self.lo[axis] <= index[axis] && index[axis] <= self.hi[axis])
    }

    /// Whether all of `other` lies in the region.
    #[inline]
    pub fn encloses(&self, other: &Self) -> bool {
        self.contains(other.lo) && self.contains(other.hi)
    }

    /// The indices in both regions, if there are any.
    #[inline]
    pub fn intersect(&self, other: &Self) -> Option<Self> {
        let both = Self {
            lo: from_fn(|axis| self.lo[axis].max(other.lo[axis])),
            hi: from_fn(|axis| self.hi[axis].min(other.hi[axis])),
        };
        (!both.is_empty()).then_some(both)
    }

    /// The smallest region that holds both.
    #[inline]
    pub fn hull(&self, other: &Self) -> Self {
        Self {
            lo: from_fn(|axis| self.lo[axis].min(other.lo[axis])),
            hi: from_fn(|axis| self.hi[axis].max(other.hi[axis])),
        }
    }

    /// The region moved by `by`.
    #[inline]
    pub fn shifted(&self, by: Index) -> Self {
        Self {
            lo: from_fn(|axis| self.lo[axis] + by[axis]),
            hi: from_fn(|axis| self.hi[axis] + by[axis]),
        }
    }

    /// The region widened by `by` at both ends of each axis.
    #[inline]
    pub fn grown(&self, by: Index) -> Self {
        Self {
            lo: from_fn(|axis| self.lo[axis] - by[axis]),
            hi: from_fn(|axis| self.hi[axis] + by[axis]),
        }
    }

    /// The region with its bounds on `axis` replaced.
    #[inline]
    pub fn with_bounds(mut self, axis: usize, lo: i32, hi: i32) -> Self {
        (self.lo[axis], self.hi[axis]) = (lo, hi);
        self
    }

    /// Every index, with `i` running fastest.
    #[inline(always)]
    pub fn indices(&self) -> Indices {
        let past = [self.lo[0], self.lo[1], self.hi[2].saturating_add(1)];
        Indices { region: *self, next: if self.is_empty() { past } else { self.lo } }
    }

    /// The first index of every row along `i`.
    #[inline(always)]
    pub fn rows(&self) -> Indices {
        self.with_bounds(0, self.lo[0], self.hi[0].min(self.lo[0])).indices()
    }

    /// Disjoint regions that cover what `holes` leave of this one.
    pub fn without(&self, holes: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut left = Vec::new();
        let mut open = vec![(*self, self.clip(holes))];
        while let Some((region, holes)) = open.pop() {
            // Cutting round the middle hole halves the list, where the first would peel it.
            match holes.get(holes.len() / 2) {
                Some(hole) => open.extend(
                    region.around(hole).map(|rest| (rest, rest.clip(holes.iter().copied()))),
                ),
                None => left.push(region),
            }
        }
        left
    }

    fn clip(&self, others: impl IntoIterator<Item = Self>) -> Vec<Self> {
        others.into_iter().filter_map(|other| self.intersect(&other)).collect()
    }

    /// Up to six slabs that surround `inner`, which this region encloses. Rows along `i` stay whole.
    pub fn around(&self, inner: &Self) -> impl Iterator<Item = Self> + use<> {
        let (mut rest, inner) = (*self, *inner);
        let slabs = (0..3).rev().flat_map(move |axis| {
            let below = rest.with_bounds(axis, rest.lo[axis], inner.lo[axis] - 1);
            let above = rest.with_bounds(axis, inner.hi[axis] + 1, rest.hi[axis]);
            rest = rest.with_bounds(axis, inner.lo[axis], inner.hi[axis]);
            [below, above]
        });
        slabs.filter(|slab| !slab.is_empty())
    }

    /// The bounds on the first `dim` axes, as a case file writes them.
    pub fn display(&self, dim: usize) -> impl fmt::Display + use<> {
        format!("[{:?}, {:?}]", &self.lo[..dim], &self.hi[..dim])
    }
}

/// The indices of a region. `for_each` and `fold` compile to three plain loops, and so are quicker
/// than `for`.
#[derive(Clone, Debug)]
pub struct Indices {
    region: Region,
    next: Index,
}

impl Iterator for Indices {
    type Item = Index;

    #[inline(always)]
    fn next(&mut self) -> Option<Index> {
        let (Region { lo, hi }, [i, j, k]) = (self.region, self.next);
        if k > hi[2] {
            return None;
        }
        self.next = match (i < hi[0], j < hi[1]) {
            (true, _) => [i + 1, j, k],
            (false, true) => [lo[0], j + 1, k],
            (false, false) => [lo[0], lo[1], k + 1],
        };
        Some([i, j, k])
    }

    #[inline(always)]
    fn fold<B, F: FnMut(B, Index) -> B>(self, mut total: B, mut visit: F) -> B {
        let (Region { lo, hi }, [mut first_i, mut first_j, first_k]) = (self.region, self.next);
        for k in first_k..hi[2] + 1 {
            for j in std::mem::replace(&mut first_j, lo[1])..hi[1] + 1 {
                for i in std::mem::replace(&mut first_i, lo[0])..hi[0] + 1 {
                    total = visit(total, [i, j, k]);
                }
            }
        }
        total
    }

    #[inline(always)]
    fn for_each<F: FnMut(Index)>(self, mut visit: F) {
        self.fold(
            (),
            #[inline(always)]
            move |(), index| visit(index),
        );
    }
}
