//! One rank's valid items of a field, numbered patch by patch with `i` fastest.
//! Each also has a key, which names it on every rank: a point's id, or its place in the whole grid.

use std::array::from_fn;
use std::ops::Range;
use std::sync::Arc;

use seamline_blocks::{FloorPlan, Index, Nodes, Points, Rank, Region, Stagger};

use crate::error::PlanError;
use crate::plan::Slot;

pub(super) type Position = [f64; 3];

/// The items of one end of a link on one rank.
#[derive(Debug)]
pub struct Items {
    pub(super) floor_plan: Arc<FloorPlan>,
    pub(super) stagger: Stagger,
    pub(super) points: Option<Points>,
    pub(super) nodes: Arc<[Nodes]>,
    /// The zone and the items of each patch.
    patches: Vec<(u32, Region)>,
    /// The number of the first item of each patch, and then the count of all.
    firsts: Vec<u32>,
    /// Whether each is another's copy. Points know this only once they have been told.
    pub(super) copies: Vec<bool>,
    /// Whether links may use each. It is empty where there is no mask.
    pub active: Vec<bool>,
    /// The area of each, if the solver registered them.
    pub areas: Option<Vec<f64>>,
}

/// The position of `index` among the items of `region`.
#[inline]
pub(super) fn offset(region: &Region, index: Index) -> usize {
    let ([ni, nj, _], [i, j, k]) =
        (region.extents(), from_fn(|n| (index[n] - region.lo[n]) as usize));
    i + ni * (j + nj * k)
}

fn index_at(region: &Region, offset: usize) -> Index {
    let [ni, nj, _] = region.extents();
    let steps = [offset % ni, offset / ni % nj, offset / ni / nj];
    from_fn(|axis| region.lo[axis] + steps[axis] as i32)
}

/// The key of the first item of each zone, and then the count of all.
pub(super) fn zone_keys(floor_plan: &FloorPlan, stagger: Stagger) -> Vec<i64> {
    let counts = floor_plan.zones().iter().map(|zone| stagger.items(&zone.cells).len() as i64);
    [0].into_iter()
        .chain(counts)
        .scan(0, |sum, count| Some(*sum + count).inspect(|&n| *sum = n))
        .collect()
}

impl Items {
    /// Those of `rank` in its block. Body-fitted grids come with their nodes.
    pub fn new(
        floor_plan: Arc<FloorPlan>,
        rank: Rank,
        stagger: Stagger,
        points: Option<Points>,
        nodes: Arc<[Nodes]>,
    ) -> Result<Self, PlanError> {
        let (mut patches, mut firsts, mut copies) = (Vec::new(), vec![0], Vec::new());
        for (id, patch) in floor_plan.patches_of(rank) {
            let (items, first) = (stagger.items(&patch.cells), firsts[patches.len()] as usize);
            firsts.push(u32::try_from(first + items.len()).map_err(|_| {
                PlanError::new(format!("a rank has over {} items", u32::MAX), "use more ranks")
            })?);
            patches.push((patch.zone, items));
            if stagger != Stagger::CELL {
                copies.resize(first + items.len(), true);
                floor_plan.owners(patch.zone, stagger, &items, |owned| {
                    if owned.patch == id && owned.shift == [0; 3] {
                        owned
                            .items
                            .indices()
                            .for_each(|at| copies[first + offset(&items, at)] = false);
                    }
                });
            }
        }
        let (active, areas) = Default::default();
        Ok(Self { floor_plan, stagger, points, nodes, patches, firsts, copies, active, areas })
    }

    /// Those of a rank that is no part of the block.
    pub fn none() -> Self {
        let floor_plan = Arc::new(FloorPlan::global(0));
        Self::new(floor_plan, Rank(0), Stagger::CELL, None, Arc::default()).expect("there are none")
    }

    /// How many there are.
    pub fn count(&self) -> u32 {
        self.firsts[self.patches.len()]
    }

    /// How many a grid has on all ranks together.
    pub fn whole(floor_plan: &FloorPlan, stagger: Stagger) -> i64 {
        zone_keys(floor_plan, stagger)[floor_plan.zones().len()]
    }

    #[inline]
    pub(super) fn is_active(&self, item: u32) -> bool {
        self.active.get(item as usize) != Some(&false)
    }

    #[inline]
    pub(super) fn is_copy(&self, item: u32) -> bool {
        self.copies.get(item as usize) == Some(&true)
    }

    /// Whether an index of a patch is anything but a masked valid item.
    pub(super) fn allows(&self, slot: Slot, index: Index) -> bool {
        let (first, (_, items)) =
            (self.firsts[slot.patch as usize], &self.patches[slot.patch as usize]);
        !items.contains(index) || self.is_active(first + offset(items, index) as u32)
    }

    /// The zone and the items of each patch.
    pub(super) fn patches(&self) -> &[(u32, Region)] {
        &self.patches
    }

    fn each<T>(&self, of: impl Fn(u32, Index) -> T) -> Vec<T> {
        let mut all = Vec::with_capacity(self.count() as usize);
        for (zone, items) in &self.patches {
            items.indices().for_each(|at| all.push(of(*zone, at)));
        }
        all
    }

    pub(super) fn keys(&self) -> Arc<[i64]> {
        if let Some(points) = &self.points {
            return points.shared_ids().clone();
        }
        let (firsts, zones) = (zone_keys(&self.floor_plan, self.stagger), self.floor_plan.zones());
        let key = |zone: u32, at: Index| {
            let (first, zone) = (firsts[zone as usize], &zones[zone as usize]);
            let wraps = |axis: usize| zone.periodic[axis] && at[axis] > zone.cells.hi[axis];
            let at = from_fn(|axis| if wraps(axis) { zone.cells.lo[axis] } else { at[axis] });
            first + offset(&self.stagger.items(&zone.cells), at) as i64
        };
        self.each(key).into()
    }

    /// Where each lies, unless the solver did not say.
    pub(super) fn positions(&self) -> Option<Arc<[Position]>> {
        if let Some(points) = &self.points {
            return Some(points.shared_coords().clone())
                .filter(|all| all.len() == points.ids().len());
        }
        let (zones, dim) = (self.floor_plan.zones(), self.floor_plan.dim());
        let width: Index = from_fn(|axis| i32::from(axis < dim && !self.stagger.is_nodal(axis)));
        if !self.nodes.is_empty() {
            let centre = |zone: u32, lo: Index| {
                self.centre(zone, &Region { lo, hi: from_fn(|axis| lo[axis] + width[axis]) })
            };
            return Some(self.each(centre).into());
        }
        let lattices =
            zones.iter().map(|zone| Some((zone.cells.lo, zone.bounds?.lower, zone.spacing()?)));
        let Some(lattices) = lattices.collect::<Option<Vec<_>>>() else {
            return self.patches.is_empty().then(Arc::default);
        };
        let place = |zone: u32, at: Index| {
            let (lo, lower, spacing) = lattices[zone as usize];
            let steps = |axis: usize| f64::from(at[axis] - lo[axis]) + 0.5 * f64::from(width[axis]);
            from_fn(|axis| if axis < dim { lower[axis] + steps(axis) * spacing[axis] } else { 0.0 })
        };
        Some(self.each(place).into())
    }

    /// The mean position of a box of nodes.
    fn centre(&self, zone: u32, nodes: &Region) -> Position {
        let add = |sum: Position, at| {
            let node = self.nodes[zone as usize].at(at);
            from_fn(|axis| sum[axis] + node[axis])
        };
        nodes.indices().fold([0.0; 3], add).map(|sum| sum / nodes.len() as f64)
    }

    /// The length, area or volume that each stands for, if the grid tells.
    pub(super) fn measures(&self) -> Option<Vec<f64>> {
        let (zones, dim) = (self.floor_plan.zones(), self.floor_plan.dim());
        if self.patches.is_empty() {
            return Some(Vec::new());
        } else if self.nodes.is_empty() {
            let spacings = zones.iter().map(|zone| zone.spacing()).collect::<Option<Vec<_>>>()?;
            return Some(self.each(|zone, at| {
                let (spacing, zone) = (spacings[zone as usize], &zones[zone as usize]);
                let is_end = |n: usize| at[n] == zone.cells.lo[n] || at[n] > zone.cells.hi[n];
                let is_half = |n: usize| self.stagger.is_nodal(n) && !zone.periodic[n] && is_end(n);
                (0..dim).map(|n| spacing[n].abs() * if is_half(n) { 0.5 } else { 1.0 }).product()
            }));
        }
        (self.stagger == Stagger::CELL).then(|| self.each(|zone, at| self.cell_measure(zone, at)))
    }

    /// From the vectors between the centres of opposite sides, which is exact for flat quadrilaterals.
    fn cell_measure(&self, zone: u32, lo: Index) -> f64 {
        let dim = self.floor_plan.dim();
        let corners = Region { lo, hi: from_fn(|axis| lo[axis] + i32::from(axis < dim)) };
        let across = |axis: usize| -> Position {
            let [low, high] = [lo[axis], lo[axis] + 1]
                .map(|side| self.centre(zone, &corners.with_bounds(axis, side, side)));
            from_fn(|n| high[n] - low[n])
        };
        let dot = |a: Position, b: Position| (0..3).map(|n| a[n] * b[n]).sum::<f64>();
        let a = across(0);
        if dim == 1 {
            return dot(a, a).sqrt();
        }
        let b = across(1);
        let normal = from_fn(|n| a[(n + 1) % 3] * b[(n + 2) % 3] - a[(n + 2) % 3] * b[(n + 1) % 3]);
        if dim == 2 { dot(normal, normal).sqrt() } else { dot(normal, across(2)).abs() }
    }

    fn patch_of(&self, item: u32) -> usize {
        self.firsts.partition_point(|&first| first <= item) - 1
    }

    /// Gives consecutive items as few boxes, in order.
    pub(super) fn boxes(&self, mut run: Range<u32>, mut found: impl FnMut(Slot, Region)) {
        while !run.is_empty() {
            let patch = self.patch_of(run.start);
            let items = &self.patches[patch].1;
            let lo = index_at(items, (run.start - self.firsts[patch]) as usize);
            let (mut taken, mut left) = (Region::at(lo), run.len());
            for (axis, extent) in items.extents().into_iter().enumerate() {
                let steps = left.min((items.hi[axis] - lo[axis] + 1) as usize);
                taken.hi[axis] += steps.max(1) as i32 - 1;
                if steps < extent {
                    break;
                }
                left /= steps;
            }
            run.start += taken.len() as u32;
            found(Slot { patch: patch as u32, part: 0 }, taken);
        }
    }

    /// An item, in words.
    pub(super) fn describe(&self, item: u32) -> String {
        let place = self.positions().map(|all| format!(" at {:?}", all[item as usize]));
        let place = place.unwrap_or_default();
        if let Some(points) = &self.points {
            return format!("the point with id {}{place}", points.ids()[item as usize]);
        }
        let patch = self.patch_of(item);
        let (zone, items) = &self.patches[patch];
        let index = &index_at(items, (item - self.firsts[patch]) as usize)[..self.floor_plan.dim()];
        match self.floor_plan.zones().len() {
            1 => format!("{index:?}{place}"),
            _ => format!("{index:?} of zone {zone}{place}"),
        }
    }
}
