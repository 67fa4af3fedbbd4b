//! Floor plans made by Seamline: zones are cut into patches, and patches dealt along a curve.
//! The patches and their order do not depend on the number of ranks.

use std::array::from_fn;

use crate::error::{Error, Result};
use crate::floor_plan::{MAX_PATCHES, Patch, Rank};
use crate::region::Region;

/// Cuts boxes, each with its zone, into near-equal patches of at most `max_patch` cells a side.
/// They come in Morton order, box by box, and all on rank 0.
pub fn chop(boxes: &[(u32, Region)], max_patch: [usize; 3]) -> Result<Vec<Patch>> {
    if max_patch.contains(&0) {
        return Err(Error::Grid("max_patch must be at least 1".into()));
    }
    let cuts = |cells: &Region| Region {
        lo: [0; 3],
        hi: from_fn(|axis| cells.extents()[axis].div_ceil(max_patch[axis]) as i32 - 1),
    };
    let count = boxes.iter().map(|(_, cells)| cuts(cells).len()).fold(0, usize::saturating_add);
    if count > MAX_PATCHES {
        return Err(Error::Grid(format!(
            "the grid would have {count} patches, more than {MAX_PATCHES}: raise max_patch"
        )));
    }
    let mut patches = Vec::with_capacity(count);
    for &(zone, cells) in boxes {
        let cuts = cuts(&cells);
        let edge = |axis: usize, cut: i32| {
            let share = cells.extents()[axis] * cut as usize / cuts.extents()[axis];
            cells.lo[axis] + share as i32
        };
        along_curve(cuts, &mut |cut| {
            let lo = from_fn(|axis| edge(axis, cut.lo[axis]));
            let hi = from_fn(|axis| edge(axis, cut.lo[axis] + 1) - 1);
            patches.push(Patch { zone, cells: Region { lo, hi }, rank: Rank(0) });
        });
    }
    Ok(patches)
}

/// Visits each index by halving the longest axis, `k` before `j` before `i` among equals.
fn along_curve(region: Region, visit: &mut impl FnMut(Region)) {
    let extents = region.extents();
    let axis = (0..3).max_by_key(|&axis| extents[axis]).expect("three axes");
    if extents[axis] == 1 {
        return visit(region);
    }
    let middle = region.lo[axis] + (extents[axis] / 2) as i32;
    along_curve(region.with_bounds(axis, region.lo[axis], middle - 1), visit);
    along_curve(region.with_bounds(axis, middle, region.hi[axis]), visit);
}

/// Gives each of `ranks` ranks a run of `patches` of near-equal total weight.
pub fn deal(patches: &mut [Patch], ranks: usize, weight: impl FnMut(&Patch) -> f64) -> Result<()> {
    let mut weights: Vec<_> = patches.iter().map(weight).collect();
    if let Some(bad) = weights.iter().position(|weight| !(0.0..1e290).contains(weight)) {
        return Err(Error::Grid(format!(
            "patch {} has weight {}, but a weight must be finite and not negative",
            patches[bad].cells.display(3),
            weights[bad]
        )));
    }
    if weights.iter().all(|&weight| weight == 0.0) {
        weights.fill(1.0);
    }
    let total: f64 = weights.iter().sum();
    let mut before = 0.0;
    // Ranks that must go without are the last ones.
    let ranks = ranks.min(patches.len());
    for (patch, weight) in patches.iter_mut().zip(weights) {
        let share = (before + weight / 2.0) / total;
        patch.rank = Rank(((share * ranks as f64) as usize).min(ranks - 1) as u32);
        before += weight;
    }
    Ok(())
}
