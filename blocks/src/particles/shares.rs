//! Which items of a field each part of a tile stands for: in its own patch or another, round a
//! period, back from a wall, or on another level. Every item that a particle can reach has a home.

use std::array::from_fn;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::layout::{Layout, Seat, Window};
use crate::centring::Stagger;
use crate::floor_plan::Owned;
use crate::region::{Index, Region};

/// A box of a tile, and the items of one patch that it stands for.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Share {
    pub seat: Seat,
    /// The items, on the finer of the two levels.
    pub items: Region,
    /// How many of them lie along one item of the tile, and along one of the patch.
    pub split: Index,
    pub merge: Index,
    /// What to add to the tile's indices, at its own level.
    pub shift: Index,
    /// False for a further copy of nodes that several patches hold.
    pub is_owner: bool,
}

impl Share {
    /// Its box in the tile.
    pub fn in_tile(&self) -> Region {
        self.items.coarsened(self.split).shifted(self.shift.map(|n| -n))
    }

    /// How much of an item of the tile each of its items is.
    pub fn weight(&self) -> f64 {
        self.split.map(f64::from).iter().product::<f64>().recip()
    }

    /// Calls `visit` with the offsets in `tile`, and the first index in the patch, of each run of its
    /// items. A run is a whole row where it can be, if the patch `has_rows` without gaps.
    #[inline(always)]
    pub fn runs(&self, tile: &Region, has_rows: bool, mut visit: impl FnMut(Range<usize>, Index)) {
        let (tile, Self { items, split, merge, .. }) = (tile.shifted(self.shift), self);
        let is_rows = has_rows && split[0] == merge[0];
        let (firsts, len) =
            if is_rows { (items.rows(), items.extents()[0]) } else { (items.indices(), 1) };
        let coarse = |at: Index, ratio: &Index| match ratio {
            [1, 1, 1] => at,
            _ => from_fn(|n| at[n].div_euclid(ratio[n])),
        };
        firsts.for_each(
            #[inline(always)]
            |at| {
                let first = tile.offset(coarse(at, split));
                visit(first..first + len, coarse(at, merge));
            },
        );
    }
}

/// The shares of the tile round `cells` of a patch, in an order that does not depend on the ranks.
pub(super) fn shares(
    layout: &Layout,
    seat: Seat,
    cells: &Region,
    stagger: Stagger,
    window: Window,
) -> Vec<Share> {
    let (zone, level) = (layout.patch(seat).zone, seat.level as usize);
    let mut finder = Finder { layout, zone, level, stagger, shares: Vec::new() };
    let (whole, reach) = (layout.zone(seat), from_fn(|n| i32::from(n < layout.plans()[0].dim())));
    let walls =
        window.map_or(whole.cells, |(_, cells)| cells.refined(layout.ratio(zone, 0, level)));
    let wraps = |n: usize| whole.periodic[n] && walls.extents()[n] == whole.cells.extents()[n];
    let steps = from_fn(|n| if wraps(n) { walls.extents()[n] as i32 } else { 1 });
    // No particle of this patch lies under a finer one, so most of what that covers gets nothing.
    let tile = stagger.items(cells).grown(reach);
    let open = cells.without(layout.covered(zone, level, cells));
    let unreached = tile.without(open.iter().map(|open| stagger.items(open).grown(reach)));
    for part in tile.without(unreached) {
        for (items, shift) in fold(part, stagger.items(&walls), steps) {
            for hole in finder.add(items, shift) {
                for (items, shift) in fold(hole, stagger.items(cells), [1; 3]) {
                    finder.add(items, shift);
                }
            }
        }
    }
    finder.shares.sort_by_key(|share| (layout.key(share.seat), share.items, share.shift));
    finder.shares
}

/// Cuts `items`, which reach at most one beyond `bounds`, and says what brings each piece within.
fn fold(items: Region, bounds: Region, steps: Index) -> impl Iterator<Item = (Region, Index)> {
    Region::new([-1; 3], [1; 3]).indices().filter_map(move |side| {
        let Region { lo, hi } = bounds;
        let ends = |n: usize| match side[n] {
            -1 => [lo[n] - 1; 2],
            0 => [lo[n], hi[n]],
            _ => [hi[n] + 1; 2],
        };
        let sector = Region { lo: from_fn(|n| ends(n)[0]), hi: from_fn(|n| ends(n)[1]) };
        Some((items.intersect(&sector)?, from_fn(|n| -side[n] * steps[n])))
    })
}

struct Finder<'a> {
    layout: &'a Layout,
    zone: u32,
    level: usize,
    stagger: Stagger,
    shares: Vec<Share>,
}

impl Finder<'_> {
    /// Adds the shares of a box of the tile, and returns the parts of it that lie in no patch.
    fn add(&mut self, items: Region, shift: Index) -> Vec<Region> {
        let holes = match self.stagger {
            Stagger::CELL => self.add_cells(items.shifted(shift), shift),
            _ => self.add_nodes(items.shifted(shift), shift),
        };
        holes.into_iter().map(|hole| hole.shifted(shift.map(|n| -n))).collect()
    }

    /// A cell's share goes to the finest cells that cover it, or to the coarser one that holds it.
    fn add_cells(&mut self, cells: Region, shift: Index) -> Vec<Region> {
        let (layout, zone, mut held) = (self.layout, self.zone, Vec::new());
        for (level, plan) in layout.plans().iter().enumerate() {
            let finer = level.max(self.level);
            let [split, merge] = [self.level, level].map(|from| layout.ratio(zone, from, finer));
            let wanted = cells.refined(split);
            plan.search(zone, &wanted.coarsened(merge), |patch, found| {
                held.extend((level == 0).then(|| found.refined(merge)));
                let seat = Seat { level: level as u32, patch };
                let open = found.without(layout.covered(zone, level, &found));
                let open = open.iter().filter_map(|open| open.refined(merge).intersect(&wanted));
                let share = |items| Share { seat, items, split, merge, shift, is_owner: true };
                self.shares.extend(open.map(share));
            });
        }
        held.sort_unstable();
        cells.without(held)
    }

    /// Nodes, faces and edges have one level, and a share for each patch that holds a copy.
    fn add_nodes(&mut self, nodes: Region, shift: Index) -> Vec<Region> {
        let (plan, zone, stagger) = (&self.layout.plans()[0], self.zone, self.stagger);
        plan.owners(zone, stagger, &nodes, |Owned { patch: owner, items, shift: to_owner }| {
            let lo = from_fn(|axis| items.lo[axis] - i32::from(stagger.is_nodal(axis)));
            for (touched, round) in plan.zones()[zone as usize].images(&Region { lo, ..items }) {
                plan.search(zone, &touched.shifted(round), |patch, _| {
                    let held = stagger.items(&plan.patch(patch).cells);
                    self.shares.extend(items.shifted(round).intersect(&held).map(|items| Share {
                        seat: Seat { level: 0, patch },
                        items,
                        split: [1; 3],
                        merge: [1; 3],
                        shift: from_fn(|axis| shift[axis] + round[axis]),
                        is_owner: (patch, round) == (owner, to_owner),
                    }));
                });
            }
        })
    }
}
