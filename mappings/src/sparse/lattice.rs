//! Rectilinear grids, whose weights are products of weights along each axis: exact overlaps, and
//! multilinear interpolation. Their lines are few, so every rank gets them all and searches nothing.

use std::array::from_fn;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use seamline_blocks::{FloorPlan, Index, Nodes, Rank, Region, Stagger, Zone};
use serde::{Deserialize, Serialize};

use super::items::{Items, Position, offset, zone_keys};
use super::sheet::{Address, EXEMPT, Sheet, Table};

/// A rectilinear grid, whole.
#[derive(Serialize, Deserialize)]
pub(super) struct Lattice {
    floor_plan: Arc<FloorPlan>,
    stagger: Stagger,
    /// The axes of each zone. One that the grid lacks has a single node.
    zones: Vec<[Axis; 3]>,
}

/// The lines of a zone along one axis of space.
#[derive(Serialize, Deserialize)]
struct Axis {
    /// The coordinates of its nodes times `sign`, which ascend.
    nodes: Vec<f64>,
    sign: f64,
    is_periodic: bool,
}

/// Items along an axis, counted from its first, and their weights.
type Weights = Vec<(i32, f64)>;

impl Axis {
    fn new(mut nodes: Vec<f64>, is_periodic: bool) -> Option<Self> {
        let sign = if nodes[nodes.len() - 1] < nodes[0] { -1.0 } else { 1.0 };
        nodes.iter_mut().for_each(|x| *x *= sign);
        nodes.is_sorted_by(|a, b| a < b).then_some(Self { nodes, sign, is_periodic })
    }

    fn cells(&self) -> i32 {
        self.nodes.len() as i32 - 1
    }

    fn period(&self) -> f64 {
        self.nodes[self.nodes.len() - 1] - self.nodes[0]
    }

    /// A node, which on a periodic axis may lie in another period.
    #[inline]
    fn node(&self, n: i32) -> f64 {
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
    fn overlaps(&self, ends: [f64; 2]) -> Weights {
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
    fn neighbours(&self, x: f64, is_nodal: bool) -> ([(i32, f64); 2], f64) {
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
fn axes(zone: &Zone, nodes: Option<&Nodes>, dim: usize) -> Option<[Axis; 3]> {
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

impl Lattice {
    /// The grid that the items lie on, if it is rectilinear.
    pub fn of(items: &Items) -> Option<Self> {
        let Items { floor_plan, stagger, nodes, points: None, .. } = items else { return None };
        let zones = floor_plan.zones().iter().enumerate();
        let zones = zones.map(|(n, zone)| axes(zone, nodes.get(n), floor_plan.dim()));
        Some(Self {
            floor_plan: floor_plan.clone(),
            stagger: *stagger,
            zones: zones.collect::<Option<_>>()?,
        })
    }

    pub fn dim(&self) -> usize {
        self.floor_plan.dim()
    }

    /// For each of `items`, which are cells of `target`, the share of it that each cell here covers.
    pub fn overlap(&self, ranks: &[Rank], target: &Self, items: &Items) -> Sheet {
        let (mut sheet, mut columns) = (Sheet::default(), Columns::new(self, ranks));
        sheet.cover.reserve(items.count() as usize);
        sheet.rows.ends.reserve(items.count() as usize);
        for (zone, cells) in items.patches() {
            let (own, lo) =
                (&target.zones[*zone as usize], target.floor_plan.zones()[*zone as usize].cells.lo);
            let along = |source: &[Axis; 3], axis: usize| -> Vec<Weights> {
                let ends =
                    |n: i32| [n, n + 1].map(|n| own[axis].node(n - lo[axis]) * own[axis].sign);
                let weights = |n| {
                    if axis < self.dim() { source[axis].overlaps(ends(n)) } else { vec![(0, 1.0)] }
                };
                (cells.lo[axis]..=cells.hi[axis]).map(weights).collect()
            };
            let count = |lines: &Vec<Weights>| lines.iter().map(Vec::len).sum::<usize>();
            let sources =
                (0..).zip(&self.zones).map(|(zone, axes)| (zone, from_fn(|n| along(axes, n))));
            let sources: Vec<(u32, [_; 3])> = sources
                .filter(|(_, all): &(_, [_; 3])| all.iter().all(|lines| count(lines) > 0))
                .collect();
            let entries =
                sources.iter().map(|(_, all)| all.iter().map(count).product::<usize>()).sum();
            sheet.rows.columns.reserve(entries);
            sheet.rows.weights.reserve(entries);
            cells.indices().for_each(|at| {
                let is_active = items.is_active(sheet.cover.len() as u32);
                for (zone, all) in sources.iter().filter(|_| is_active) {
                    let weights = from_fn(|n| &all[n][(at[n] - cells.lo[n]) as usize][..]);
                    columns.push_products(&mut sheet, *zone, weights);
                }
                sheet.end_row(if is_active { 0.0 } else { EXEMPT });
            });
        }
        Sheet { sources: columns.table, ..sheet }
    }

    /// Multilinear rows for the targets that lie within two cells of a zone, from the nearest.
    pub fn interpolate(
        &self,
        ranks: &[Rank],
        positions: &[Position],
        is_target: impl Fn(u32) -> bool,
    ) -> Sheet {
        let (mut sheet, mut columns) = (Sheet::default(), Columns::new(self, ranks));
        let mut last = 0;
        for (item, &at) in (0..).zip(positions) {
            if !is_target(item) {
                sheet.end_row(EXEMPT);
                continue;
            }
            let place = |zone: usize| (zone, self.place(zone, at));
            // Well inside one zone there is no need to try the others.
            let (mut zone, (mut pairs, mut distance)) = place(last);
            if self.zones.len() > 1 && !self.is_inside(zone, at) {
                let places = (0..self.zones.len()).map(place);
                (zone, (pairs, distance)) =
                    places.min_by(|a, b| a.1.1.total_cmp(&b.1.1)).expect("a grid has a zone");
            }
            last = zone;
            if distance <= 2.0 {
                columns.push_products(&mut sheet, zone as u32, from_fn(|n| &pairs[n][..]));
            }
            sheet.end_row((distance <= 2.0).into());
        }
        Sheet { sources: columns.table, ..sheet }
    }

    fn is_inside(&self, zone: usize, at: Position) -> bool {
        let is_within = |(axis, x): (&Axis, f64)| match axis.nodes[..] {
            [first, .., last] => first < x * axis.sign && x * axis.sign < last,
            _ => axis.nodes[0] == x,
        };
        self.zones[zone].iter().zip(at).all(is_within)
    }

    /// The neighbours of a position along each axis of a zone, and how far off it lies, in cells.
    #[inline]
    fn place(&self, zone: usize, at: Position) -> ([[(i32, f64); 2]; 3], f64) {
        let (axes, mut distance) = (&self.zones[zone], 0.0_f64);
        let pairs = from_fn(|n| {
            let (pair, off) = match n < self.dim() {
                true => axes[n].neighbours(at[n], self.stagger.is_nodal(n)),
                false => {
                    let spacing = axes[0].period() / f64::from(axes[0].cells());
                    ([(0, 1.0), (0, 0.0)], (at[n] - axes[n].nodes[0]).abs() / spacing)
                }
            };
            distance = distance.max(off);
            pair
        });
        (pairs, distance)
    }
}

/// Gives each item of a lattice a column when it is first used.
struct Columns<'a> {
    lattice: &'a Lattice,
    ranks: &'a [Rank],
    table: Table,
    /// The key of each zone's first item, and all its items.
    zones: Vec<(i64, Region)>,
    /// The number of each patch's first item on its rank.
    firsts: Vec<u32>,
    /// The columns of runs of keys, with `u32::MAX` for none.
    pages: FxHashMap<i64, Box<[u32; 64]>>,
    last_patch: usize,
}

impl<'a> Columns<'a> {
    fn new(lattice: &'a Lattice, ranks: &'a [Rank]) -> Self {
        let (Lattice { floor_plan, stagger, .. }, mut counts) = (lattice, vec![0u32; ranks.len()]);
        let firsts = floor_plan.patches().iter().map(|patch| {
            let count = &mut counts[patch.rank.0 as usize];
            std::mem::replace(count, count.wrapping_add(stagger.items(&patch.cells).len() as u32))
        });
        let zones = floor_plan.zones().iter().map(|zone| stagger.items(&zone.cells));
        let zones = zone_keys(floor_plan, *stagger).into_iter().zip(zones).collect();
        let (table, pages, last_patch) = Default::default();
        Self { lattice, ranks, table, zones, firsts: firsts.collect(), pages, last_patch }
    }

    /// Adds to the open row the products of the weights along the three axes, apart from zeros.
    #[inline]
    fn push_products(&mut self, sheet: &mut Sheet, zone: u32, [x, y, z]: [&[(i32, f64)]; 3]) {
        let (first, items) = self.zones[zone as usize];
        let is_used = |entry: &&(i32, f64)| entry.1 != 0.0;
        for &(k, c) in z.iter().filter(is_used) {
            for &(j, b) in y.iter().filter(is_used) {
                for &(i, a) in x.iter().filter(is_used) {
                    let index = [items.lo[0] + i, items.lo[1] + j, items.lo[2] + k];
                    sheet.push(
                        self.column(zone, index, first + offset(&items, index) as i64),
                        a * (b * c),
                    );
                }
            }
        }
    }

    #[inline]
    fn column(&mut self, zone: u32, index: Index, key: i64) -> u32 {
        match self.pages.get(&(key >> 6)).map(|page| page[key as usize % 64]) {
            None | Some(u32::MAX) => {
                let address = self.address(zone, index);
                let column = self.table.add(address, key);
                self.pages.entry(key >> 6).or_insert_with(|| Box::new([u32::MAX; 64]))
                    [key as usize % 64] = column;
                column
            }
            Some(column) => column,
        }
    }

    fn address(&mut self, zone: u32, mut index: Index) -> Address {
        let Lattice { floor_plan, stagger, .. } = self.lattice;
        let last = floor_plan.patches().get(self.last_patch);
        if !last.is_some_and(|patch| patch.zone == zone && patch.cells.contains(index)) {
            let mut owner = None;
            floor_plan.owners(zone, *stagger, &Region::at(index), |owned| owner = Some(owned));
            let Some(owner) = owner else { return Address::ABSENT };
            (self.last_patch, index) =
                (owner.patch.0 as usize, owner.items.shifted(owner.shift).lo);
        }
        let patch = &floor_plan.patches()[self.last_patch];
        let item =
            self.firsts[self.last_patch] + offset(&stagger.items(&patch.cells), index) as u32;
        Address { rank: self.ranks[patch.rank.0 as usize], item }
    }
}
