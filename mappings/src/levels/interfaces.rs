//! The faces at which the cells of one level meet the patches of the next, for refluxing.

use seamline_blocks::{FloorPlan, Rank, Region, Stagger};

use super::fetch::Pieces;
use crate::link::End;
use crate::plan::{Intake, Piece, Slot};
use crate::turn::Transform;

/// Cells of a coarse patch that no finer patch covers, and that lie against one side of one.
#[derive(Clone, Copy, Debug)]
pub struct Interface {
    /// The position of the coarse patch among its rank's.
    pub patch: usize,
    /// The cells.
    pub cells: Region,
    /// The axis that crosses the faces.
    pub axis: usize,
    /// 0 if the cells lie below the fine patch, 1 if above.
    pub side: usize,
}

impl Interface {
    /// The coarse cells against one side of a fine patch that covers `cells`. A fine rank has an
    /// array over these for each side of each patch, of which this is number `2 * axis + side`.
    pub fn beside(cells: &Region, axis: usize, side: usize) -> Region {
        let layer = [cells.lo[axis] - 1, cells.hi[axis] + 1][side];
        cells.with_bounds(axis, layer, layer)
    }
}

/// The interfaces of `rank` of the block, and the pieces that bring each its fine fluxes. `fine` has
/// the finer patches, as the coarse cells that they cover.
pub fn interfaces(coarse: &FloorPlan, fine: &End, rank: Rank) -> (Vec<Interface>, Intake) {
    let (mut found, mut pieces, dim) = (Vec::new(), Pieces::default(), coarse.dim());
    let plan = &fine.floor_plan;
    for (number, (_, patch)) in coarse.patches_of(rank).enumerate() {
        let open = plan.owners(patch.zone, Stagger::CELL, &patch.cells, |_| {});
        for (cells, way) in open.iter().flat_map(|cells| (0..2 * dim).map(move |way| (cells, way)))
        {
            let (axis, side) = (way / 2, way % 2);
            let first = found.len();
            let mut wanted = Vec::new();
            plan.owners(
                patch.zone,
                Stagger::CELL,
                &Interface::beside(cells, axis, 1 - side),
                |owned| {
                    wanted.push(owned);
                },
            );
            // The order of the sums must not follow that of the search.
            wanted.sort_unstable_by_key(|owned| owned.items);
            for (n, owned) in wanted.into_iter().enumerate() {
                let items = Interface::beside(&owned.items, axis, side);
                found.push(Interface { patch: number, cells: items, axis, side });
                let from = Slot { patch: (plan.slot(owned.patch) * 2 * dim + way) as u32, part: 0 };
                let (to, transform) =
                    (Slot { patch: (first + n) as u32, part: 0 }, Transform::shift(owned.shift));
                pieces.push(
                    fine.holder(plan.patch(owned.patch)),
                    Piece { from, to, items, transform },
                );
            }
        }
    }
    (found, pieces.into_intake(None))
}
