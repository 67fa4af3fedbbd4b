//! Where a position lies among the patches of all levels. It needs only floor plans, so it also
//! works for the grid of another block.

use std::array::from_fn;
use std::sync::Arc;

use crate::element::DataType;
use crate::floor_plan::{FloorPlan, Patch, PatchId, Rank};
use crate::grid::Grid;
use crate::header::Amount;
use crate::region::{Index, Region};
use crate::zone::{Bounds, Zone};

/// A point of a zone: in space, or in cells of level 0, where cell `n` runs from `n` to `n + 1`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spot {
    /// The zone.
    pub zone: u32,
    /// The coordinates.
    pub at: [f64; 3],
}

impl Spot {
    /// The coordinate on an axis that the grid lacks: the middle of its one cell.
    pub const UNUSED: f64 = 0.5;
}

/// A patch of some level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Seat {
    /// The level.
    pub level: u32,
    /// The patch among those of the level.
    pub patch: PatchId,
}

/// Some cells of level 0 in one zone, to which a transfer keeps. `None` stands for all.
pub type Window = Option<(u32, Region)>;

/// The coordinates of one zone. Without bounds, they count cells of level 0.
#[derive(Debug)]
pub(super) struct Frame {
    pub lower: [f64; 3],
    upper: [f64; 3],
    /// For each level, the cells to a unit of length, and the cells to one of level 0.
    pub scales: Vec<[f64; 3]>,
    ratios: Vec<Index>,
}

/// The floor plans of a grid's levels, coarsest first.
#[derive(Debug)]
pub struct Layout {
    plans: Vec<Arc<FloorPlan>>,
    pub(super) frames: Vec<Frame>,
}

impl Frame {
    fn new(plans: &[Arc<FloorPlan>], zone: usize) -> Self {
        let (root @ Zone { cells, bounds, .. }, dim) = (&plans[0].zones()[zone], plans[0].dim());
        let corner = |of: fn(&Bounds) -> [f64; 3], index: Index| -> [f64; 3] {
            from_fn(|n| bounds.as_ref().filter(|_| n < dim).map_or(index[n].into(), |b| of(b)[n]))
        };
        let lower = corner(|bounds| bounds.lower, cells.lo);
        let upper = corner(|bounds| bounds.upper, cells.hi.map(|n| n + 1));
        let zones = || plans.iter().map(|plan| &plan.zones()[zone]);
        let scale =
            |zone: &Zone| from_fn(|n| zone.cells.extents()[n] as f64 / (upper[n] - lower[n]));
        let ratios = zones().map(|finer| root.ratio_to(finer)).collect();
        Self { lower, upper, scales: zones().map(scale).collect(), ratios }
    }

    /// The lower corner belongs to the zone, and the upper one to whatever comes next.
    #[inline]
    fn holds(&self, axis: usize, x: f64) -> bool {
        let (lower, upper) = (self.lower[axis], self.upper[axis]);
        (lower <= x && x < upper) || (upper < x && x <= lower)
    }

    /// How many cells of a level lie between the lower corner and `x`.
    #[inline]
    pub fn depth(&self, level: usize, axis: usize, x: f64) -> f64 {
        (x - self.lower[axis]) * self.scales[level][axis]
    }
}

/// The number of this precision nearest to `x` that `fits`, looking a few steps towards `inside`.
#[inline]
fn rounded(x: f64, precision: DataType, inside: f64, fits: impl Fn(f64) -> bool) -> f64 {
    let round = |x: f64| if precision == DataType::F32 { f64::from(x as f32) } else { x };
    let step = |&x: &f64| {
        Some(match (precision, x < inside) {
            (DataType::F32, true) => (x as f32).next_up().into(),
            (DataType::F32, false) => (x as f32).next_down().into(),
            // Near 0 a last place is far less than the rounding of `x - lower`.
            _ => x + (inside - x).signum() * f64::EPSILON * x.abs().max(inside.abs()),
        })
    };
    let mut near = std::iter::successors(Some(round(x)), step).take(64);
    near.find(|&x| fits(x)).unwrap_or(round(inside))
}

impl Layout {
    /// The layout of levels with these floor plans.
    pub fn new(plans: Vec<Arc<FloorPlan>>) -> Self {
        let frames = (0..plans[0].zones().len()).map(|zone| Frame::new(&plans, zone)).collect();
        Self { plans, frames }
    }

    /// The layout of levels that are these grids.
    pub fn of<'a>(grids: impl IntoIterator<Item = &'a Grid>) -> Self {
        Self::new(grids.into_iter().map(|grid| grid.floor_plan().clone()).collect())
    }

    /// The floor plan of each level.
    pub fn plans(&self) -> &[Arc<FloorPlan>] {
        &self.plans
    }

    /// Whether both have the same zones and patches.
    pub fn is_like(&self, other: &Self) -> bool {
        let same = |(a, b): (&Arc<FloorPlan>, &Arc<FloorPlan>)| {
            Arc::ptr_eq(a, b) || (a.zones(), a.patches()) == (b.zones(), b.patches())
        };
        self.plans.len() == other.plans.len() && self.plans.iter().zip(&other.plans).all(same)
    }

    /// The patches of one rank or of all, level by level.
    pub(super) fn seats(&self, rank: Option<Rank>) -> Vec<Seat> {
        let seats = (0..).zip(&self.plans).flat_map(|(level, plan)| {
            (0..plan.patches().len() as u32).map(move |n| Seat { level, patch: PatchId(n) })
        });
        seats.filter(|&seat| rank.is_none_or(|rank| rank == self.patch(seat).rank)).collect()
    }

    /// One patch.
    #[inline]
    pub fn patch(&self, seat: Seat) -> &Patch {
        self.plans[seat.level as usize].patch(seat.patch)
    }

    /// The zone of a patch, in the cells of its level.
    pub(super) fn zone(&self, seat: Seat) -> &Zone {
        &self.plans[seat.level as usize].zones()[self.patch(seat).zone as usize]
    }

    /// What puts patches in an order that does not depend on the ranks.
    pub fn key(&self, seat: Seat) -> (u32, u32, Index) {
        (seat.level, self.patch(seat).zone, self.patch(seat).cells.lo)
    }

    /// How many cells of level `fine` lie along each axis of one of level `coarse`.
    #[inline]
    pub fn ratio(&self, zone: u32, coarse: usize, fine: usize) -> Index {
        let ratios = &self.frames[zone as usize].ratios;
        from_fn(|axis| ratios[fine][axis] / ratios[coarse][axis])
    }

    /// The volume of a cell.
    fn volume(&self, zone: u32, level: usize) -> f64 {
        self.frames[zone as usize].scales[level].iter().product::<f64>().abs().recip()
    }

    /// The amount in a cell whose value is 1. Any field that is not extensive has the same value in
    /// a cell as in the finer ones within it.
    pub(super) fn content(&self, amount: Amount, zone: u32, level: usize) -> f64 {
        match amount {
            Amount::Extensive(_) => 1.0,
            Amount::Density => self.volume(zone, level),
            Amount::Intensive => {
                self.ratio(zone, 0, level).map(f64::from).iter().product::<f64>().recip()
            }
        }
    }

    /// The cells of a patch that lie in a window.
    pub(super) fn within(&self, seat: Seat, window: Window) -> Option<Region> {
        let patch = self.patch(seat);
        let Some((zone, cells)) = window else { return Some(patch.cells) };
        let cells = cells.refined(self.ratio(zone, 0, seat.level as usize));
        cells.intersect(&patch.cells).filter(|_| zone == patch.zone)
    }

    /// Those of some cells that the next level covers, in a fixed order.
    pub(super) fn covered(&self, zone: u32, level: usize, cells: &Region) -> Vec<Region> {
        let mut covered = Vec::new();
        if let Some(finer) = self.plans.get(level + 1) {
            let ratio = self.ratio(zone, level, level + 1);
            finer.search(zone, &cells.refined(ratio), |_, its| covered.push(its.coarsened(ratio)));
        }
        covered.sort_unstable();
        covered
    }

    /// What is wrong with a position, if no patch of any grid could hold it.
    #[inline]
    pub fn fault(&self, Spot { zone, at }: Spot) -> Option<String> {
        if !at.iter().all(|x| x.is_finite()) {
            return Some(format!("lies at {:?}", &at[..self.plans[0].dim()]));
        }
        let last = self.frames.len() - 1;
        (zone as usize > last)
            .then(|| format!("names zone {}, but the last is {last}", zone as i32))
    }

    /// Whether numbers of this precision tell the cells of level 0 apart.
    pub fn resolves(&self, precision: DataType) -> bool {
        let epsilon = if precision == DataType::F32 { f32::EPSILON.into() } else { f64::EPSILON };
        self.frames.iter().all(|Frame { lower, upper, scales, .. }| {
            (0..3).all(|n| epsilon * lower[n].abs().max(upper[n].abs()) * scales[0][n].abs() < 0.5)
        })
    }

    /// The finest patch that holds a position without [`Layout::fault`]. The position is brought
    /// round the periods, and into another zone if the zones have a place in space.
    #[inline(always)]
    pub fn locate(&self, spot: &mut Spot, precision: DataType) -> Option<Seat> {
        let (zones, given) = (self.plans[0].zones(), spot.at);
        let frame = &self.frames[spot.zone as usize];
        for (axis, x) in spot.at.iter_mut().enumerate() {
            if !frame.holds(axis, *x) && zones[spot.zone as usize].periodic[axis] {
                let (lower, length) = (frame.lower[axis], frame.upper[axis] - frame.lower[axis]);
                // The remainder is exact however far away, but slow.
                let wrapped = match (*x - lower).abs() < 2.0 * length.abs() {
                    true => *x - ((*x - lower) / length).floor() * length,
                    false => {
                        lower
                            + length.signum() * ((*x - lower) * length.signum()).rem_euclid(length)
                    }
                };
                *x = rounded(wrapped, precision, lower + 0.5 * length, |x| frame.holds(axis, x));
            }
        }
        match self.find(*spot) {
            None if zones.len() > 1 => self.find_elsewhere(spot, given),
            found => found,
        }
    }

    /// Looks in the other zones, for a position as it was `given` and as it came round the periods.
    fn find_elsewhere(&self, spot: &mut Spot, given: [f64; 3]) -> Option<Seat> {
        let others = self.zones_beside(spot.zone);
        let mut spots = others.flat_map(|zone| [given, spot.at].map(|at| Spot { zone, at }));
        let (there, seat) = spots.find_map(|spot| Some((spot, self.find(spot)?)))?;
        *spot = there;
        Some(seat)
    }

    /// The zones that have the coordinates of this one, since all have a place in space.
    pub fn zones_beside(&self, zone: u32) -> impl Iterator<Item = u32> {
        let zones = self.plans[0].zones();
        let is_placed = |zone: u32| zones[zone as usize].bounds.is_some();
        (0..zones.len() as u32).filter(move |&other| is_placed(zone) && is_placed(other))
    }

    /// All levels go by the cell of the finest, so that they cannot round differently.
    #[inline(always)]
    fn find(&self, Spot { zone, at }: Spot) -> Option<Seat> {
        let (frame, finest) = (&self.frames[zone as usize], self.plans.len() - 1);
        if !(0..3).all(|axis| frame.holds(axis, at[axis])) {
            return None;
        }
        let Region { lo, hi } = self.plans[finest].zones()[zone as usize].cells;
        let mut cell =
            Region::at(from_fn(|n| hi[n].min(lo[n] + frame.depth(finest, n, at[n]) as i32)));
        for level in (0..=finest).rev() {
            let mut found = None;
            self.plans[level].search(zone, &cell, |patch, _| found = Some(patch));
            match found {
                Some(patch) => return Some(Seat { level: level as u32, patch }),
                None => cell = cell.coarsened(self.ratio(zone, level.saturating_sub(1), level)),
            }
        }
        None
    }

    /// A position, in cells of level 0. It lies in the zone's cells just if the position does.
    #[inline]
    pub fn to_cells(&self, Spot { zone, at }: Spot) -> Spot {
        let frame = &self.frames[zone as usize];
        let Region { lo, hi } = self.plans[0].zones()[zone as usize].cells;
        let along = |n: usize| {
            let (depth, first, end) =
                (frame.depth(0, n, at[n]), f64::from(lo[n]), f64::from(hi[n] + 1));
            match frame.holds(n, at[n]) {
                true => (first + depth).min(end.next_down()),
                false if depth < 0.0 => (first + depth).min(first.next_down()),
                false => (first + depth).max(end),
            }
        };
        Spot { zone, at: from_fn(along) }
    }

    /// The position of a point given in cells of level 0. Rounding never takes it to another cell.
    #[inline]
    pub fn from_cells(&self, Spot { zone, at }: Spot, precision: DataType) -> Spot {
        let (frame, finest) = (&self.frames[zone as usize], self.plans.len() - 1);
        let Region { lo, hi } = self.plans[0].zones()[zone as usize].cells;
        let along = |n: usize| {
            let (scale, ratio) = (frame.scales[finest][n], f64::from(frame.ratios[finest][n]));
            let is_inside = (f64::from(lo[n])..f64::from(hi[n] + 1)).contains(&at[n]);
            let depth = (at[n] - f64::from(lo[n])) * ratio;
            let last = f64::from(hi[n] + 1 - lo[n]) * ratio - 1.0;
            let cell = if is_inside { depth.floor().min(last) } else { depth.floor() };
            let fits = |x: f64| {
                (cell..cell + 1.0).contains(&frame.depth(finest, n, x))
                    && frame.holds(n, x) == is_inside
            };
            let middle = frame.lower[n] + (cell + 0.5) / scale;
            rounded(frame.lower[n] + depth / scale, precision, middle, fits)
        };
        Spot { zone, at: from_fn(along) }
    }
}
