//! The kernel that averages a fine patch down.
#![allow(unsafe_code)]

use std::array::from_fn;

use seamline_blocks::{Element, Index, Stagger, View, ViewMut, prefetch};

/// Gives each item of `coarse` the mean of the finer ones in it, or the sum of an amount. Along a
/// nodal axis that is the one node at the same place.
pub fn restrict<T: Element>(
    fine: &View<'_, T>,
    coarse: &mut ViewMut<'_, T>,
    (ratio, stagger): (Index, Stagger),
    is_amount: bool,
) {
    let widths: [usize; 3] = from_fn(|n| if stagger.is_nodal(n) { 1 } else { ratio[n] as usize });
    let items = coarse.region();
    let first = |at: Index| from_fn::<_, 3, _>(|axis| at[axis] * ratio[axis]);
    let last = from_fn(|axis| first(items.hi)[axis] + widths[axis] as i32 - 1);
    assert!(fine.region().contains(first(items.lo)) && fine.region().contains(last));
    let (len, [along_i, along_j, along_k, ..]) = (items.extents()[0], fine.strides());
    let count = widths.iter().product::<usize>() as f64;
    let scale = if is_amount { 1.0 } else { 1.0 / count };
    let mean = |sum: f64| T::from_f64(if T::TYPE.is_float() { sum * scale } else { sum / count });
    for component in coarse.components() {
        for at in items.rows() {
            let start = fine.as_ptr().wrapping_offset(fine.offset_of((first(at), component)));
            let row = coarse.row_mut((at, component), len);
            // SAFETY: every offset below is that of an item between the two corners that were checked.
            let value = |offset: isize| unsafe { *start.offset(offset) };
            let pair = |i: usize, row: isize| {
                value(row + 2 * i as isize).to_f64() + value(row + 2 * i as isize + 1).to_f64()
            };
            // The processor loses track of so many short rows at once.
            for line in
                (0..(widths[1] * widths[2]) as isize).filter(|_| widths[2] > 2 && along_i == 1)
            {
                let (j, k) =
                    (widths[1] as isize + line % widths[1] as isize, line / widths[1] as isize);
                let next = start.wrapping_offset(j * along_j + k * along_k);
                (0..len * widths[0])
                    .step_by(64 / size_of::<T>())
                    .for_each(|n| prefetch(next.wrapping_add(n)));
            }
            match (widths, along_i) {
                ([1, 1, 1], _) => row
                    .iter_mut()
                    .zip(0..)
                    .for_each(|(it, i)| *it = value(i * ratio[0] as isize * along_i)),
                ([2, 2, 1], 1) => {
                    row.iter_mut()
                        .enumerate()
                        .for_each(|(i, it)| *it = mean(pair(i, 0) + pair(i, along_j)));
                }
                ([2, 2, 2], 1) => row.iter_mut().enumerate().for_each(|(i, it)| {
                    *it = mean(
                        pair(i, 0)
                            + pair(i, along_j)
                            + pair(i, along_k)
                            + pair(i, along_k + along_j),
                    );
                }),
                ([4, 4, depth], 1) => row.iter_mut().enumerate().for_each(|(i, it)| {
                    let line = |row: isize| pair(2 * i, row) + pair(2 * i + 1, row);
                    let plane = |k: isize| [0, 1, 2, 3].map(|j| line(j * along_j + k * along_k));
                    let planes =
                        (0..depth as isize).map(plane).map(|[a, b, c, d]| (a + b) + (c + d));
                    *it = mean(planes.sum());
                }),
                _ => row.iter_mut().zip(0..).for_each(|(it, i)| {
                    let mut sum = 0.0;
                    for k in 0..widths[2] as isize {
                        for j in 0..widths[1] as isize {
                            let line = i * ratio[0] as isize * along_i + j * along_j + k * along_k;
                            sum += (0..widths[0] as isize)
                                .map(|n| value(line + n * along_i).to_f64())
                                .sum::<f64>();
                        }
                    }
                    *it = mean(sum);
                }),
            }
        }
    }
}
