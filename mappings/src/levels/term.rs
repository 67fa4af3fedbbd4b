//! The loops between resolutions. Each source cell is a linear function with the cell's own mean,
//! limited so that it has no new extremes.
#![allow(unsafe_code)]

use std::array::from_fn;
use std::sync::atomic::Ordering::Relaxed;

use seamline_blocks::{Element, Index, Place, Region, Storage};

use super::scale::Share;

/// The source cells of one row whose slopes are held at a time.
const BATCH: usize = 32;

/// What one box of source items gives to one target.
#[derive(Debug)]
pub(super) struct Term {
    /// The box, with the neighbours that its slopes need.
    pub buffer: Region,
    /// The axes from the innermost loop outwards. The rest is in this order.
    pub order: [usize; 3],
    pub shares: [Vec<Share>; 3],
    pub is_sloped: [bool; 3],
    /// The largest offset of any share of a cell, wherever the target was cut.
    pub widest: [f64; 3],
    pub weight: f64,
    /// What turns a product of its shares' weights into a share of the target's cell.
    pub of_target: f64,
}

/// One component of an array, by the address that index 0 would have.
#[derive(Clone, Copy)]
pub(super) struct Array<T> {
    origin: *mut T,
    strides: [isize; 3],
}

impl<T> Array<T> {
    pub fn new(storage: &Storage, place: Place, first: Index, component: Index) -> Self {
        let along = |n: usize| {
            component[n] as isize * place.strides[3 + n] - first[n] as isize * place.strides[n]
        };
        let base = storage.bases()[place.base as usize].load(Relaxed).cast::<T>();
        let origin = base.wrapping_offset(place.offset + along(0) + along(1) + along(2));
        Self { origin, strides: from_fn(|axis| place.strides[axis]) }
    }

    pub fn in_order(self, order: [usize; 3]) -> Self {
        Self { strides: order.map(|axis| self.strides[axis]), ..self }
    }

    #[inline(always)]
    pub fn at(&self, [a, b, c]: Index) -> *mut T {
        let [along_a, along_b, along_c] = self.strides;
        self.origin
            .wrapping_offset(a as isize * along_a + b as isize * along_b + c as isize * along_c)
    }
}

#[inline(always)]
unsafe fn put<T: Element, const IS_SUM: bool>(target: *mut T, value: f64) {
    // SAFETY: by the caller's promise.
    unsafe { *target = T::from_f64(if IS_SUM { (*target).to_f64() + value } else { value }) }
}

impl Term {
    /// For source cells that are constant.
    pub unsafe fn level<T: Element, const IS_SUM: bool>(&self, from: Array<T>, to: Array<T>) {
        let [row, second, third] = &self.shares;
        let Some(first) = row.first() else { return };
        let is_next =
            |(a, n): (&Share, i32)| (a.from, a.to, a.weight) == (first.from + n, first.to + n, 1.0);
        let is_run = !IS_SUM
            && [from.strides[0], to.strides[0]] == [1; 2]
            && row.iter().zip(0..).all(is_next);
        for (b, c) in third.iter().flat_map(|c| second.iter().map(move |b| (b, c))) {
            let weight = self.weight * b.weight * c.weight;
            if is_run && weight == 1.0 {
                let [source, target] =
                    [from.at([first.from, b.from, c.from]), to.at([first.to, b.to, c.to])];
                // SAFETY: by the caller's promise, and a buffer is not its target.
                unsafe { target.copy_from_nonoverlapping(source, row.len()) };
                continue;
            }
            for a in row {
                // SAFETY: by the caller's promise.
                unsafe {
                    let (value, target) =
                        (*from.at([a.from, b.from, c.from]), to.at([a.to, b.to, c.to]));
                    match T::TYPE.is_float() || IS_SUM {
                        true => put::<T, IS_SUM>(target, weight * a.weight * value.to_f64()),
                        false => *target = value,
                    }
                }
            }
        }
    }

    pub unsafe fn with_slopes<T: Element, const IS_SUM: bool>(&self, from: Array<T>, to: Array<T>) {
        let [row, second, third] = &self.shares;
        let of_one_source = |a: &Share, b: &Share| a.from == b.from;
        let mut cells = [[0.0; 4]; BATCH];
        for planes in third.chunk_by(of_one_source) {
            for lines in second.chunk_by(of_one_source) {
                let mut rest = &row[..];
                while let Some(&Share { from: first, .. }) = rest.first() {
                    let len = rest.partition_point(|a| a.from < first + BATCH as i32);
                    let batch = rest.split_off(..len).expect("it is that long");
                    for (cell, a) in cells.iter_mut().zip(first..=batch[len - 1].from) {
                        // SAFETY: by the caller's promise.
                        *cell = unsafe { self.limited(from, [a, lines[0].from, planes[0].from]) };
                    }
                    for (b, c) in planes.iter().flat_map(|c| lines.iter().map(move |b| (b, c))) {
                        let weight = self.weight * b.weight * c.weight;
                        for a in batch {
                            let [mean, x, y, z] = cells[(a.from - first) as usize % BATCH];
                            // In an order that does not depend on which of the first two is the row.
                            let value = mean + ((x * a.offset + y * b.offset) + z * c.offset);
                            // SAFETY: as above.
                            unsafe {
                                put::<T, IS_SUM>(
                                    to.at([a.to, b.to, c.to]),
                                    weight * a.weight * value,
                                )
                            };
                        }
                    }
                }
            }
        }
    }

    /// The mean of a cell and its slopes: monotonised central differences, scaled down together where
    /// a corner would pass the cells round it. A neighbour that is NaN leaves its axis level.
    #[inline(always)]
    unsafe fn limited<T: Element>(&self, from: Array<T>, at: Index) -> [f64; 4] {
        let cell = from.at(at);
        // SAFETY: the buffer reaches one cell further on each sloped axis.
        let value = |offset: isize| unsafe { *cell.offset(offset) }.to_f64();
        let (mean, mut slopes, mut spread, mut room) = (value(0), [0.0; 3], 0.0, [0.0f64; 2]);
        let lesser = |a: f64, b: f64| if a < b { a } else { b };
        let greater = |a: f64, b: f64| if a > b { a } else { b };
        for axis in (0..3).filter(|&axis| self.is_sloped[axis]) {
            let (below, above) =
                (mean - value(-from.strides[axis]), value(from.strides[axis]) - mean);
            let size = lesser(0.5 * (below + above).abs(), 2.0 * lesser(below.abs(), above.abs()));
            let is_monotone = (below > 0.0) & (above > 0.0) | (below < 0.0) & (above < 0.0);
            let size = if is_monotone & (size < f64::INFINITY) { size } else { 0.0 };
            slopes[axis] = size.copysign(above);
            spread += size * self.widest[axis];
            room = [
                greater(below, greater(-above, room[0])),
                greater(above, greater(-below, room[1])),
            ];
        }
        if spread > lesser(room[0], room[1]) {
            let around = Region::at([0; 3]).grown(self.is_sloped.map(i32::from));
            around.indices().for_each(|step| {
                let rise = value((0..3).map(|n| step[n] as isize * from.strides[n]).sum()) - mean;
                room = [greater(-rise, room[0]), greater(rise, room[1])];
            });
            slopes = slopes.map(|slope| slope * lesser(lesser(room[0], room[1]) / spread, 1.0));
        }
        [mean, slopes[0], slopes[1], slopes[2]]
    }
}
