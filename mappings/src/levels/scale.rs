//! How the items of a target lie over those of a source along one axis, in whole numbers.

use std::array::from_fn;

use seamline_blocks::Region;

/// Target cell `n` starts at `offset + n * target`, and source cell `n` at `n * source`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scale {
    pub target: i64,
    pub source: i64,
    pub offset: i64,
    /// Whether items are the nodes at which cells start.
    pub is_nodal: bool,
}

/// What one source item gives to one target item.
#[derive(Clone, Copy, Debug)]
pub(super) struct Share {
    pub from: i32,
    pub to: i32,
    pub weight: f64,
    /// How far the middle of their overlap lies from that of the source cell, in source cells.
    pub offset: f64,
}

impl Scale {
    pub const SAME: Self = Self::finer_by(1, false);

    pub const fn finer_by(ratio: i32, is_nodal: bool) -> Self {
        Self { target: 1, source: ratio as i64, offset: 0, is_nodal }
    }

    /// The source items that the targets from `lo` to `hi` read.
    fn sources(&self, lo: i32, hi: i32) -> (i32, i32) {
        let start = |n: i32| self.offset + i64::from(n) * self.target;
        let last = if self.is_nodal { start(hi) + self.source - 1 } else { start(hi + 1) - 1 };
        (start(lo).div_euclid(self.source) as i32, last.div_euclid(self.source) as i32)
    }

    /// The targets that read any source item from `lo` to `hi`.
    fn targets(&self, lo: i32, hi: i32) -> (i32, i32) {
        let start = |n: i32| i64::from(n) * self.source - self.offset;
        let first = if self.is_nodal { start(lo - 1) + self.target } else { start(lo) };
        (first.div_euclid(self.target) as i32, (start(hi + 1) - 1).div_euclid(self.target) as i32)
    }

    /// Whether a target may cover only part of a source cell, so that the slope there counts.
    pub fn cuts_cells(&self) -> bool {
        !self.is_nodal && (self.target % self.source, self.offset % self.source) != (0, 0)
    }

    /// The shares of some sources in some targets, in order. They keep the sum of an `amount`, and
    /// otherwise the mean.
    pub fn shares(&self, sources: (i32, i32), targets: (i32, i32), is_amount: bool) -> Vec<Share> {
        let Self { target, source, offset, is_nodal } = *self;
        let share = |from: i32, to: i32| {
            let (a, b) = (i64::from(from) * source, offset + i64::from(to) * target);
            if is_nodal {
                return Share {
                    from,
                    to,
                    weight: 1.0 - (a - b).abs() as f64 / source as f64,
                    offset: 0.0,
                };
            }
            let (start, end) = (a.max(b) - a, (a + source).min(b + target) - a);
            let weight = (end - start) as f64 / if is_amount { source } else { target } as f64;
            Share { from, to, weight, offset: (start + end - source) as f64 / (2 * source) as f64 }
        };
        let of_source = |from: i32| {
            let (lo, hi) = self.targets(from, from);
            (lo.max(targets.0)..=hi.min(targets.1)).map(move |to| share(from, to))
        };
        (sources.0..=sources.1).flat_map(of_source).collect()
    }
}

fn each_axis(region: &Region, bounds: impl Fn(usize, i32, i32) -> (i32, i32)) -> Region {
    let bounds: [_; 3] = from_fn(|axis| bounds(axis, region.lo[axis], region.hi[axis]));
    Region { lo: bounds.map(|its| its.0), hi: bounds.map(|its| its.1) }
}

/// The source items that `targets` read.
pub(super) fn sources(scales: &[Scale; 3], targets: &Region) -> Region {
    each_axis(targets, |axis, lo, hi| scales[axis].sources(lo, hi))
}

/// The targets that read any of `sources`.
pub(super) fn targets(scales: &[Scale; 3], sources: &Region) -> Region {
    each_axis(sources, |axis, lo, hi| scales[axis].targets(lo, hi))
}
