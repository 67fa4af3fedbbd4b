//! Rectilinear grids, whose weights are products of weights along each axis: exact overlaps, and
//! multilinear interpolation. Their lines are few, so every rank gets them all and searches nothing.

use std::array::from_fn;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use seamline_blocks::{FloorPlan, Index, Nodes, Rank, Region, Stagger, Zone, pages};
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

/// The weights of a patch's cells along one axis.
struct Lines {
    /// The source items that they read, ascending.
    used: Vec<i32>,
    /// Places in `used` and their weights, cell after cell.
    weights: Vec<(u32, f64)>,
    starts: Vec<usize>,
}

impl Lines {
    fn new(cells: &[Weights]) -> Self {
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
    fn of(&self, cell: usize) -> &[(u32, f64)] {
        &self.weights[self.starts[cell]..self.starts[cell + 1]]
    }
}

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
        let mut meetings = Vec::new();
        for patches in items.patches().chunk_by(|a, b| a.0 == b.0) {
            let zone = patches[0].0 as usize;
            let (own, lo) = (&target.zones[zone], target.floor_plan.zones()[zone].cells.lo);
            let hull = patches.iter().fold(patches[0].1, |hull, (_, cells)| hull.hull(cells));
            let along = |source: &[Axis; 3], axis: usize| -> Vec<Weights> {
                let ends =
                    |n: i32| [n, n + 1].map(|n| own[axis].node(n - lo[axis]) * own[axis].sign);
                let weights = |n| {
                    if axis < self.dim() { source[axis].overlaps(ends(n)) } else { vec![(0, 1.0)] }
                };
                (hull.lo[axis]..=hull.hi[axis]).map(weights).collect()
            };
            let lines: Vec<[_; 3]> =
                self.zones.iter().map(|axes| from_fn(|axis| along(axes, axis))).collect();
            for (_, cells) in patches {
                let cut = |lines: &[Vec<Weights>; 3], n: usize| {
                    Lines::new(
                        &lines[n][(cells.lo[n] - hull.lo[n]) as usize..][..cells.extents()[n]],
                    )
                };
                let met = (0..).zip(&lines).map(|(zone, all)| (zone, from_fn(|n| cut(all, n))));
                let is_met = |(_, all): &(u32, [Lines; 3])| all.iter().all(|l| !l.used.is_empty());
                meetings.push((cells.extents(), Vec::from_iter(met.filter(is_met))));
            }
        }
        let total = |count: fn(&Lines) -> usize| {
            let all = meetings.iter().flat_map(|(_, met)| met);
            all.map(|(_, all)| all.iter().map(count).product::<usize>()).sum()
        };
        let (mut sheet, mut columns) = (Sheet::default(), Columns::new(self, ranks));
        sheet.make_room(items.count() as usize, 0);
        let (most, mut next) = (total(|lines| lines.weights.len()), 0);
        let (mut numbers, mut weights) = (pages::zeros(most), pages::zeros(most));
        let sources = total(|lines| lines.used.len());
        columns.table =
            Table { addresses: pages::with_room(sources), keys: pages::with_room(sources) };
        // The entries of a line of cells along its other two axes: a zone, a column and a weight.
        let mut across = Vec::new();
        for ([ni, nj, nk], met) in &meetings {
            let firsts = Vec::from_iter(met.iter().map(|(zone, all)| columns.add_box(*zone, all)));
            for (j, k) in (0..*nk).flat_map(|k| (0..*nj).map(move |j| (j, k))) {
                across.clear();
                for ((_, [x, y, z]), first) in met.iter().zip(&firsts) {
                    let line = |j: u32, k: u32| {
                        first + x.used.len() as u32 * (j + y.used.len() as u32 * k)
                    };
                    for &(k, c) in z.of(k) {
                        across.extend(y.of(j).iter().map(|&(j, b)| (x, line(j, k), b * c)));
                    }
                }
                for i in 0..*ni {
                    let is_active = items.is_active(sheet.cover.len() as u32);
                    for &(x, line, rest) in across.iter().filter(|_| is_active) {
                        for &(i, a) in x.of(i) {
                            (numbers[next], weights[next]) = (line + i, a * rest);
                            next += 1;
                        }
                    }
                    sheet.rows.ends.push(next as u32);
                    sheet.cover.push(if is_active { 0.0 } else { EXEMPT });
                }
            }
        }
        numbers.truncate(next);
        weights.truncate(next);
        (sheet.rows.columns, sheet.rows.weights) = (numbers, weights);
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
        sheet.make_room(positions.len(), positions.len() << self.dim());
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

    /// Gives new columns to all the items that some lines read, with `i` fastest. Returns the first.
    fn add_box(&mut self, zone: u32, [x, y, z]: &[Lines; 3]) -> u32 {
        let ((first, items), column) = (self.zones[zone as usize], self.table.keys.len() as u32);
        for (j, k) in z.used.iter().flat_map(|k| y.used.iter().map(move |j| (j, k))) {
            let mut rest = &x.used[..];
            while let Some(i) = rest.first() {
                let index = [items.lo[0] + i, items.lo[1] + j, items.lo[2] + k];
                let at @ Address { rank, item } = self.address(zone, index);
                let key = first + offset(&items, index) as i64;
                // Cells that follow each other within a patch do so on its rank too.
                let end = match at.exists() {
                    true => {
                        self.lattice.floor_plan.patches()[self.last_patch].cells.hi[0] - items.lo[0]
                    }
                    false => *i,
                };
                let len =
                    (*i..=end).zip(rest).take_while(|(due, used)| due == *used).count().max(1);
                self.table.addresses.extend((item..).take(len).map(|item| Address { rank, item }));
                self.table.keys.extend(key..key + len as i64);
                rest = &rest[len..];
            }
        }
        column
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

    #[inline]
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
