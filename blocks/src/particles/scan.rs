//! The one pass of a redistribution over all particles, which picks out those that may have left
//! their patch. It errs on the side of suspicion, and `Layout::locate` has the last word.

use std::ops::Range;

use super::layout::{Layout, Seat};
use super::shape::Footing;
use super::table::Table;
use crate::element::Element;
use crate::floor_plan::Patch;
use crate::region::Region;
use crate::with_type;

/// So many rows are flagged at a time.
const STRETCH: usize = 1024;

/// Those of the rows of a patch that are not plainly still in it, in order.
pub(super) fn suspects(
    layout: &Layout,
    seat: Seat,
    table: &Table,
    rows: Range<usize>,
) -> Vec<usize> {
    let (&Patch { zone, cells, .. }, level) = (layout.patch(seat), seat.level as usize);
    let (frame, first) = (&layout.frames[zone as usize], layout.zone(seat).cells.lo);
    let of_axis = |(axis, column): (usize, usize)| {
        let [a, b] = [cells.lo[axis], cells.hi[axis] + 1].map(|node| {
            frame.lower[axis] + f64::from(node - first[axis]) / frame.scales[level][axis]
        });
        let margin = 16.0 * f64::EPSILON * (frame.lower[axis].abs() + a.abs() + b.abs());
        (column, [a.min(b) + margin, a.max(b) - margin])
    };
    let of_zone = table.schema.zone().map(|column| (column, [zone.into(); 2]));
    let bounds: Vec<_> = table.schema.positions().enumerate().map(of_axis).chain(of_zone).collect();
    let covered = layout.covered(zone, level, &cells);
    let under = (!covered.is_empty()).then(|| {
        let footing = Footing::cells(layout, seat);
        let mut is_covered = vec![0; footing.tile.len()];
        covered
            .iter()
            .flat_map(Region::indices)
            .for_each(|cell| is_covered[footing.tile.offset(cell)] = 1);
        (footing, is_covered)
    });
    let mut suspects = Vec::new();
    for start in rows.clone().step_by(STRETCH) {
        let (rows, mut flags) = (start..rows.end.min(start + STRETCH), [0; STRETCH]);
        for &(column, bounds) in &bounds {
            let values = table.columns[column].values();
            with_type!(values.data_type(), T => flag_outside::<T>(&values.typed()[rows.clone()], bounds, &mut flags));
        }
        if let Some((footing, is_covered)) = &under {
            let cells = footing.offsets(table, rows.clone());
            flags.iter_mut().zip(cells).for_each(|(flag, cell)| *flag |= is_covered[cell]);
        }
        for (first, flags) in rows.step_by(64).zip(flags.as_chunks::<64>().0) {
            let mut bits =
                flags.as_chunks().0.iter().rfold(0, |bits, eight| bits << 8 | packed(*eight));
            while bits != 0 {
                suspects.push(first + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }
    }
    suspects
}

/// NaN counts as outside.
fn flag_outside<T: Element>(values: &[T], [least, most]: [f64; 2], flags: &mut [u8]) {
    for (flag, value) in flags.iter_mut().zip(values) {
        *flag |= u8::from(!((least <= value.to_f64()) & (value.to_f64() <= most)));
    }
}

/// Eight flags as bits. The product gathers the low bit of each byte in the highest.
#[inline]
fn packed(flags: [u8; 8]) -> u64 {
    u64::from_le_bytes(flags).wrapping_mul(0x0102_0408_1020_4080) >> 56
}
