//! Rectilinear grids, whose weights are products of weights along each axis: exact overlaps, and
//! multilinear interpolation. Their lines are few, so every rank gets them all and searches nothing.

use std::array::from_fn;
use std::sync::Arc;

use seamline_blocks::{FloorPlan, Rank, Stagger, pages};
use serde::{Deserialize, Serialize};

use super::axis::{Axis, Lines, Weights, axes};
use super::columns::Columns;
use super::items::{Items, Position};
use super::sheet::{EXEMPT, Sheet, Table};

/// A rectilinear grid, whole.
#[derive(Serialize, Deserialize)]
pub(super) struct Lattice {
    pub floor_plan: Arc<FloorPlan>,
    pub stagger: Stagger,
    /// The axes of each zone. One that the grid lacks has a single node.
    zones: Vec<[Axis; 3]>,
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
