//! The loops between resolutions. Each source cell is a linear function with the cell's own mean,
//! limited so that it has no new extremes.
#![allow(unsafe_code)]

use std::array::from_fn;
use std::sync::atomic::Ordering::Relaxed;

use seamline_blocks::{Element, Index, Place, Region, Storage, prefetch};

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

    /// For source cells with slopes.
    #[inline(always)]
    pub unsafe fn with_slopes<T: Element, const IS_SUM: bool>(&self, from: Array<T>, to: Array<T>) {
        let [row, second, third] = &self.shares;
        let of_one_source = |a: &Share, b: &Share| a.from == b.from;
        let is_one_line = second.first().map(|b| b.from) == second.last().map(|b| b.from);
        let ahead = 4 * to.strides[if is_one_line { 2 } else { 1 }];
        let (mut cells, mut rest) = (Cells::default(), &row[..]);
        while let Some(&Share { from: first, .. }) = rest.first() {
            let len = rest.partition_point(|a| a.from < first + BATCH as i32);
            let batch = rest.split_off(..len).expect("it is that long");
            let (count, period) = ((batch[len - 1].from - first) as usize + 1, period(batch));
            for planes in third.chunk_by(of_one_source) {
                for lines in second.chunk_by(of_one_source) {
                    // SAFETY: by the caller's promise.
                    unsafe {
                        cells.read(self, from, [first, lines[0].from, planes[0].from], count)
                    };
                    for c in planes {
                        for b in lines {
                            let (weight, [x, y, z]) =
                                (self.weight * b.weight * c.weight, &cells.slopes);
                            let value = |n: usize, a: &Share| {
                                let middle = cells.means[n] + y[n] * b.offset + z[n] * c.offset;
                                weight * a.weight * (middle + x[n] * a.offset)
                            };
                            let (start, step) = (to.at([batch[0].to, b.to, c.to]), to.strides[0]);
                            // Ghosts lie in lines of their own, which the processor would not foresee.
                            let next = start.wrapping_offset(ahead);
                            (0..len)
                                .step_by(if step == 1 { 8 } else { 1 })
                                .for_each(|n| prefetch(next.wrapping_offset(n as isize * step)));
                            // SAFETY: as above.
                            let put = |n: usize, value| unsafe {
                                put::<T, IS_SUM>(start.offset(n as isize * step), value)
                            };
                            match period {
                                Some(2) if step == 1 => (0..count.min(BATCH)).for_each(|n| {
                                    // SAFETY: as above.
                                    let put = |n, value| unsafe {
                                        self::put::<T, IS_SUM>(start.add(n), value)
                                    };
                                    put(2 * n, value(n, &batch[0]));
                                    put(2 * n + 1, value(n, &batch[1]));
                                }),
                                Some(period) => (0..count.min(BATCH)).for_each(|n| {
                                    (n * period..)
                                        .zip(&batch[..period])
                                        .for_each(|(m, a)| put(m, value(n, a)));
                                }),
                                None => batch.iter().for_each(|a| {
                                    put(
                                        (a.to - batch[0].to) as usize,
                                        value((a.from - first) as usize % BATCH, a),
                                    );
                                }),
                            }
                        }
                    }
                }
            }
        }
    }
}

/// The number of targets of each source, if all sources have their own, one after another and alike.
fn period(shares: &[Share]) -> Option<usize> {
    let (first, period) = (shares[0], shares.partition_point(|a| a.from == shares[0].from));
    let repeats = |(n, a): (usize, &Share)| {
        let Share { weight, offset, .. } = shares[n % period];
        (a.from, a.to, a.weight, a.offset)
            == (first.from + (n / period) as i32, first.to + n as i32, weight, offset)
    };
    (shares.len().is_multiple_of(period) && shares.iter().enumerate().all(repeats))
        .then_some(period)
}

/// Some source cells of one row: their means, and their slopes along each axis.
#[derive(Default)]
struct Cells {
    means: [f64; BATCH],
    slopes: [[f64; BATCH]; 3],
}

// These give the second if either is NaN.
#[inline(always)]
fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline(always)]
fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

impl Cells {
    /// Reads `count` cells from `first` on. Slopes are monotonised central differences, scaled down
    /// together where a corner would pass the cells round it. A neighbour that is NaN leaves its axis level.
    #[inline(always)]
    unsafe fn read<T: Element>(&mut self, term: &Term, from: Array<T>, first: Index, count: usize) {
        let (start, count) = (from.at(first), count.min(BATCH));
        let value = |n: usize, offset: isize| {
            // SAFETY: the buffer reaches one cell further on each sloped axis.
            unsafe { *start.offset(n as isize * from.strides[0] + offset) }.to_f64()
        };
        (0..count).for_each(|n| self.means[n] = value(n, 0));
        // How far the corners lie from the mean, and how far the neighbours lie below and above it.
        let [mut spread, mut depth, mut height] = [[0.0; BATCH]; 3];
        for axis in (0..3).filter(|&axis| term.is_sloped[axis]) {
            for n in 0..count {
                let (mean, stride) = (self.means[n], from.strides[axis]);
                let (below, above) = (mean - value(n, -stride), value(n, stride) - mean);
                let size =
                    lesser(0.5 * (below + above).abs(), 2.0 * lesser(below.abs(), above.abs()));
                let is_monotone = (below > 0.0) & (above > 0.0) | (below < 0.0) & (above < 0.0);
                let size = if is_monotone & (size < f64::INFINITY) { size } else { 0.0 };
                self.slopes[axis][n] = size.copysign(above);
                spread[n] += size * term.widest[axis];
                depth[n] = greater(below, greater(-above, depth[n]));
                height[n] = greater(above, greater(-below, height[n]));
            }
        }
        for n in (0..count).filter(|&n| spread[n] > lesser(depth[n], height[n])) {
            let mut room = [0.0; 2];
            Region::at([0; 3]).grown(term.is_sloped.map(i32::from)).indices().for_each(|step| {
                let rise =
                    value(n, (0..3).map(|axis| step[axis] as isize * from.strides[axis]).sum())
                        - self.means[n];
                room = [greater(-rise, room[0]), greater(rise, room[1])];
            });
            let scale = lesser(lesser(room[0], room[1]) / spread[n], 1.0);
            self.slopes.iter_mut().for_each(|slopes| slopes[n] *= scale);
        }
    }
}
