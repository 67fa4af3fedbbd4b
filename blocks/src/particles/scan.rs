//! The one pass of a redistribution over all particles, which picks out those that may have left
//! their patch. It errs on the side of suspicion, and `Layout::locate` has the last word.

use std::ops::Range;

use super::layout::{Layout, Seat};
use super::shape::Footing;
use super::table::Table;
use crate::element::Element;
use crate::floor_plan::Patch;
use crate::region::Region;
use crate::wide::widely;
use crate::with_type;

/// So many rows are flagged at a time, in the bits of one word.
const STRETCH: usize = 64;

/// How many rows ahead the columns are fetched.
const AHEAD: usize = 4 * STRETCH;

/// Calls `visit` with those of the rows of a patch that are not plainly still in it, in order.
#[inline(always)]
pub(super) fn suspects(
    layout: &Layout,
    seat: Seat,
    table: &Table,
    rows: Range<usize>,
    mut visit: impl FnMut(usize),
) {
    let (&Patch { zone, cells, .. }, level) = (layout.patch(seat), seat.level as usize);
    let (frame, first) = (&layout.frames[zone as usize], layout.zone(seat).cells.lo);
    let of_axis = |(axis, column): (usize, usize)| {
        let [a, b] = [cells.lo[axis], cells.hi[axis] + 1].map(|node| {
            frame.lower[axis] + f64::from(node - first[axis]) / frame.scales[level][axis]
        });
        let margin = 16.0 * f64::EPSILON * (frame.lower[axis].abs() + a.abs() + b.abs());
        (table.columns[column].values(), [a.min(b) + margin, a.max(b) - margin])
    };
    let of_zone =
        table.schema.zone().map(|column| (table.columns[column].values(), [zone.into(); 2]));
    let bounds: Vec<_> = table.schema.positions().enumerate().map(of_axis).chain(of_zone).collect();
    let covered = layout.covered(zone, level, &cells);
    let under = (!covered.is_empty()).then(|| {
        let footing = Footing::cells(layout, seat);
        let mut is_covered = vec![false; footing.tile.len()];
        covered
            .iter()
            .flat_map(Region::indices)
            .for_each(|cell| is_covered[footing.tile.offset(cell)] = true);
        (footing, is_covered)
    });
    // A stretch at a time, so that the visit finds its positions in the cache.
    widely(
        #[inline(always)]
        || {
            for start in rows.clone().step_by(STRETCH) {
                let (rows, mut flags) = (start..rows.end.min(start + STRETCH), 0);
                for &(values, bounds) in &bounds {
                    values.prefetch(rows.start + AHEAD..rows.end + AHEAD);
                    flags |= with_type!(values.data_type(), T => outside::<T>(&values.typed()[rows.clone()], bounds));
                }
                if let Some((footing, is_covered)) = &under {
                    footing.offsets(table, rows, |row, cell| {
                        flags |= u64::from(is_covered[cell]) << (row - start)
                    });
                }
                while flags != 0 {
                    visit(start + flags.trailing_zeros() as usize);
                    flags &= flags - 1;
                }
            }
        },
    );
}

/// A bit for each value that lies out of bounds, as NaN does.
#[inline(always)]
fn outside<T: Element>(values: &[T], [least, most]: [f64; 2]) -> u64 {
    let mut flags = 0;
    for (n, value) in values.iter().enumerate() {
        flags |= u64::from(!((least <= value.to_f64()) & (value.to_f64() <= most))) << n;
    }
    flags
}
