//! From tagged cells to the boxes of a finer level, by the method of Berger and Rigoutsos.
//! The result depends on the set of tags alone, and so not on who found them.

use crate::floor_plan::FloorPlan;
use crate::region::{Index, Region};

/// Disjoint boxes that cover `tags`, each with at least the share `efficiency` of it tagged.
pub fn cluster(mut tags: Vec<Index>, efficiency: f64) -> Vec<Region> {
    tags.sort_unstable();
    tags.dedup();
    let (mut boxes, mut open) = (Vec::new(), vec![&mut tags[..]]);
    while let Some(tags) = open.pop() {
        let Some(hull) = tags.iter().map(|&tag| Region::at(tag)).reduce(|a, b| a.hull(&b)) else {
            continue;
        };
        if tags.len() as f64 >= efficiency.min(1.0) * hull.len() as f64 {
            boxes.push(hull);
            continue;
        }
        let cuts = (0..3).filter_map(|axis| Some((best_cut(tags, axis)?, axis)));
        let ((_, _, first_above), axis) = cuts.max().expect("a box of one cell is full");
        tags.sort_unstable_by_key(|tag| tag[axis] >= first_above);
        let (below, above) = tags.split_at_mut(tags.partition_point(|tag| tag[axis] < first_above));
        open.extend([above, below]);
    }
    boxes
}

/// Why a box would be cut at some place, from the weakest reason to the best.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    Middle,
    /// The count of tags in a plane changes its curvature, by this much.
    Inflection(u64),
    Hole,
}

/// The best cut across `axis`: its reason, the width of its thinner side, and the first index above it.
fn best_cut(tags: &[Index], axis: usize) -> Option<(Reason, i32, i32)> {
    let mut planes: Vec<_> = tags.iter().map(|tag| tag[axis]).collect();
    planes.sort_unstable();
    let counts: Vec<_> =
        planes.chunk_by(|a, b| a == b).map(|plane| (plane[0], plane.len() as i64)).collect();
    let (first, last) = (counts.first()?.0, counts.last()?.0);
    let curvature =
        |n: usize| Some(counts.get(n.checked_sub(1)?)?.1 - 2 * counts[n].1 + counts.get(n + 1)?.1);
    let cut = |n: usize| {
        let ((below, _), (above, _)) = (counts[n - 1], counts[n]);
        let reason = match curvature(n - 1).zip(curvature(n)) {
            _ if above - below > 1 => Reason::Hole,
            Some((a, b)) if a.signum() * b.signum() < 0 => Reason::Inflection(a.abs_diff(b)),
            _ => Reason::Middle,
        };
        (reason, (below + 1 - first).min(last + 1 - above), above)
    };
    (1..counts.len()).map(cut).max()
}

/// The parts of `cells` that have `margin` cells of `level` all round them. `lacks_base` gives the
/// parts of a box where level 0 has no cells either, and so none are asked for.
pub fn nested(
    cells: &Region,
    zone: u32,
    margin: Index,
    level: &FloorPlan,
    lacks_base: impl Fn(&Region) -> Vec<Region>,
) -> Vec<Region> {
    let missing = |cells: &Region| level.owners(zone, crate::Stagger::CELL, cells, |_| {});
    let edges = missing(&cells.grown(margin));
    let edges = edges.iter().flat_map(|edge| edge.without(lacks_base(edge)));
    cells.without(edges.map(|edge| edge.grown(margin)).chain(missing(cells)))
}
