//! One axis of a rectilinear zone, and the weights along it.

use std::array::from_fn;

use seamline_blocks::{Index, Nodes, Region, Zone};
use serde::{Deserialize, Serialize};

use super::items::Position;

/// The lines of a zone along one axis of space.
#[derive(Serialize, Deserialize)]
pub(super) struct Axis {
    /// The coordinates of its nodes times `sign`, which ascend.
    pub nodes: Vec<f64>,
    pub sign: f64,
    is_periodic: bool,
}

/// Items along an axis, counted from its first, and their weights.
pub(super) type Weights = Vec<(i32, f64)>;

/// The weights of a patch's cells along one axis.
pub(super) struct Lines {
    /// The source items that they read, ascending.
    pub used: Vec<i32>,
    /// Places in `used` and their weights, cell after cell.
    pub weights: Vec<(u32, f64)>,
    starts: Vec<usize>,
}

impl Lines {
    pub fn new(cells: &[Weights]) -> Self {
        let mut used: Vec<_> = cells.iter().flatten().map(|entry| entry.0).collect();
        used.sort_unstable();
        used.dedup();
        let (mut weights, mut starts) = (Vec::with_capacity(2 * cells.len()), vec![0]);
        for cell in cells {
            let place = |item: i32| used.partition_point(|&other| other < item) as u32;
            weights.extend(cell.iter().map(|&(item, weight)| (place(item), weight)));
            starts.push(weights.len());
        }
        Self { used, weights, starts }
    }

    #[inline]
    pub fn of(&self, cell: usize) -> &[(u32, f64)] {
        &self.weights[self.starts[cell]..self.starts[cell + 1]]
    }
}

impl Axis {
    fn new(mut nodes: Vec<f64>, is_periodic: bool) -> Option<Self> {
        let sign = if nodes[nodes.len() - 1] < nodes[0] { -1.0 } else { 1.0 };
        nodes.iter_mut().for_each(|x| *x *= sign);
        nodes.is_sorted_by(|a, b| a < b).then_some(Self { nodes, sign, is_periodic })
    }

    pub fn cells(&self) -> i32 {
        self.nodes.len() as i32 - 1
    }

    pub fn period(&self) -> f64 {
        self.nodes[self.nodes.len() - 1] - self.nodes[0]
    }

    /// A node, which on a periodic axis may lie in another period.
    #[inline]
    pub fn node(&self, n: i32) -> f64 {
        self.nodes.get(n as usize).copied().unwrap_or_else(|| {
            let laps = f64::from(n.div_euclid(self.cells()));
            self.nodes[n.rem_euclid(self.cells()) as usize] + laps * self.period()
        })
    }

    /// The cell that holds `x` or is nearest to it, and the shift that brings `x` into the period.
    #[inline]
    fn locate(&self, x: f64) -> (i32, f64) {
        let laps =
            if self.is_periodic { ((x - self.nodes[0]) / self.period()).floor() } else { 0.0 };
        let shift = -laps * self.period();
        let above = self.nodes.partition_point(|&node| node <= x + shift) as i32;
        ((above - 1).clamp(0, self.cells() - 1), shift)
    }

    /// The share of the interval between two coordinates that each cell covers.
    pub fn overlaps(&self, ends: [f64; 2]) -> Weights {
        let [a, b] = ends.map(|x| x * self.sign);
        let ((first, shift), length) = (self.locate(a.min(b)), (b - a).abs());
        let (low, high) = (a.min(b) + shift, a.max(b) + shift);
        // Lines that differ by rounding alone leave no sliver.
        let rounding = 4.0 * f64::EPSILON * (a.abs().max(b.abs()) + self.nodes[0].abs());
        let last = if self.is_periodic { first + 2 * self.cells() } else { self.cells() };
        let cells = (first..last).take_while(|&n| self.node(n) < high);
        let widths = cells.map(|n| (n, self.node(n + 1).min(high) - self.node(n).max(low)));
        let widths = widths.filter(|&(_, width)| width > rounding);
        widths.map(|(n, width)| (n % self.cells(), width / length)).collect()
    }

    /// The two items that `x` is interpolated from, and how far off the axis it lies, in cells.
    /// Between an end and the centre of its cell the weights extrapolate, and so stay exact.
    #[inline]
    pub fn neighbours(&self, x: f64, is_nodal: bool) -> ([(i32, f64); 2], f64) {
        let (cell, shift) = self.locate(x * self.sign);
        let (x, [low, high]) = (x * self.sign + shift, [cell, cell + 1].map(|n| self.node(n)));
        let inside = x.clamp(low, high);
        let at = |n| if is_nodal { self.node(n) } else { 0.5 * (self.node(n) + self.node(n + 1)) };
        let items = self.cells() + i32::from(is_nodal && !self.is_periodic);
        let below = cell - i32::from(inside < at(cell));
        let below = if self.is_periodic { below } else { below.min(items - 2).max(0) };
        let share =
            if items == 1 { 0.0 } else { (inside - at(below)) / (at(below + 1) - at(below)) };
        let pair = [(below.rem_euclid(items), 1.0 - share), ((below + 1) % items, share)];
        (pair, (x - inside).abs() / (high - low))
    }
}

/// The axes of a zone, if each of its index axes runs along the same axis of space.
pub(super) fn axes(zone: &Zone, nodes: Option<&Nodes>, dim: usize) -> Option<[Axis; 3]> {
    let lines: [Vec<f64>; 3] = match nodes {
        Some(nodes) => {
            let (all, lo) = (nodes.positions(), zone.cells.lo);
            let node = |axis: usize, n: usize| {
                nodes.at(from_fn(|m| lo[m] + i32::from(m == axis) * n as i32))
            };
            let lines: [Vec<_>; 3] =
                from_fn(|axis| (0..nodes.shape()[axis]).map(|n| node(axis, n)[axis]).collect());
            let size = lines.iter().flatten().fold(0.0, |size, x| x.abs().max(size));
            let indices = Region { lo: [0; 3], hi: nodes.shape().map(|n| n as i32 - 1) }.indices();
            let is_on_lines = |(at, xyz): (Index, &Position)| {
                (0..3).all(|n| (xyz[n] - lines[n][at[n] as usize]).abs() <= 1e-13 * size)
            };
            indices.zip(all).all(is_on_lines).then_some(lines)?
        }
        None => {
            let (lower, spacing) = (zone.bounds?.lower, zone.spacing()?);
            let line = |axis: usize| {
                (0..=zone.cells.extents()[axis])
                    .map(move |n| lower[axis] + n as f64 * spacing[axis])
            };
            from_fn(|axis| if axis < dim { line(axis).collect() } else { vec![0.0] })
        }
    };
    let axes = lines.into_iter().zip(zone.periodic).map(|(nodes, wraps)| Axis::new(nodes, wraps));
    axes.collect::<Option<Vec<_>>>()?.try_into().ok()
}
