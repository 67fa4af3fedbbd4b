//! The local kernel between resolutions. Each source cell is a limited linear function with its own
//! mean, and each target gets the mean of those over itself: conservative, and with no new extremes.
#![allow(unsafe_code)]

use std::array::from_fn;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use seamline_blocks::{Element, Index, Place, Region, Storage, Threads, with_type};

use super::scale::{Scale, Share};
use crate::plan::Slot;

/// The source cells of one row whose slopes are held at a time.
const BATCH: usize = 32;

/// Rows shorter than this along `i` are taken along another axis.
const SHORT_ROW: usize = 4;

/// The way from a buffer, which has an array for each term, to boxes of a target.
#[derive(Debug, Default)]
pub struct Remap {
    targets: Vec<Target>,
    terms: Vec<Term>,
    /// Whether values are amounts for each cell, which are shared out and summed.
    is_amount: bool,
    /// Whether source cells are constant, with no slopes.
    is_level: bool,
}

#[derive(Debug)]
struct Target {
    slot: Slot,
    items: Region,
    terms: Range<usize>,
    /// Whether any item has more than one share.
    is_sum: bool,
}

/// What one box of source items gives to one target.
#[derive(Debug)]
struct Term {
    /// The box, with the neighbours that its slopes need.
    buffer: Region,
    /// The axes from the innermost loop outwards. The rest is in this order.
    order: [usize; 3],
    shares: [Vec<Share>; 3],
    is_sloped: [bool; 3],
    /// The largest offset of any share of a cell, wherever the target was cut.
    widest: [f64; 3],
    weight: f64,
    /// What turns a product of its shares' weights into a share of the target's cell.
    of_target: f64,
}

impl Remap {
    pub(super) fn new(is_amount: bool, is_level: bool) -> Self {
        Self { is_amount, is_level, ..Self::default() }
    }

    /// Opens a box of the target, for the terms that follow.
    pub(super) fn add_target(&mut self, slot: Slot, items: Region) {
        let terms = self.terms.len()..self.terms.len();
        self.targets.push(Target { slot, items, terms, is_sum: false });
    }

    /// Adds some source items, and gives the number and the indices of the array that they arrive in.
    pub(super) fn add_term(
        &mut self,
        scales: &[Scale; 3],
        items: Region,
        weight: f64,
    ) -> (u32, Region) {
        let target = self.targets.last_mut().expect("a target is open");
        let bounds = |region: &Region, axis: usize| (region.lo[axis], region.hi[axis]);
        let extents = items.extents();
        let order = match extents[0] < SHORT_ROW && extents[1] > extents[0] {
            true => [1, 0, 2],
            false => [0, 1, 2],
        };
        let shares = order.map(|axis| {
            scales[axis].shares(bounds(&items, axis), bounds(&target.items, axis), self.is_amount)
        });
        let is_cut = |scale: &Scale| match scale.is_nodal {
            true => scale.source > 1,
            false => (scale.source % scale.target, scale.offset % scale.target) != (0, 0),
        };
        target.is_sum |= scales.iter().any(is_cut);
        target.terms.end += 1;
        let widest = order.map(|axis| match scales[axis] {
            Scale { target, source, offset, .. }
                if source % target == 0 && offset % target == 0 =>
            {
                0.5 - 0.5 * target as f64 / source as f64
            }
            _ => 0.5,
        });
        let reach = scales.map(|scale| i32::from(scale.cuts_cells() && !self.is_level));
        let (buffer, is_sloped) = (items.grown(reach), order.map(|axis| reach[axis] > 0));
        let sizes = scales.iter().map(|scale| scale.source as f64 / scale.target as f64);
        let of_target = if self.is_amount { sizes.product() } else { 1.0 };
        self.terms.push(Term { buffer, order, shares, is_sloped, widest, weight, of_target });
        (self.terms.len() as u32 - 1, buffer)
    }

    /// The indices of each array of its buffer. What no piece brings must be NaN there.
    pub fn buffers(&self) -> impl Iterator<Item = Region> {
        self.terms.iter().map(|term| term.buffer)
    }

    /// The items that it writes, box by box.
    pub fn targets(&self) -> impl Iterator<Item = (Slot, Region)> {
        self.targets.iter().map(|target| (target.slot, target.items))
    }

    /// Calls `visit` with each target item, and each share of it that a source counts for.
    pub fn each_share(&self, mut visit: impl FnMut(Slot, Index, f64)) {
        for target in &self.targets {
            for Term { order, shares: [a, b, c], weight, of_target, .. } in
                &self.terms[target.terms.clone()]
            {
                for (b, c) in c.iter().flat_map(|c| b.iter().map(move |b| (b, c))) {
                    for a in a {
                        let mut at = [0; 3];
                        (at[order[0]], at[order[1]], at[order[2]]) = (a.to, b.to, c.to);
                        visit(target.slot, at, weight * of_target * a.weight * b.weight * c.weight);
                    }
                }
            }
        }
    }

    /// Gives each target its value. `places` has that of the lowest item of each box.
    ///
    /// # Safety
    /// Both storages are on the host and of one type, `buffer` has the arrays of [`Remap::buffers`],
    /// the places lie in `target` with the buffer's extra axes, and nothing else uses either meanwhile.
    pub unsafe fn run(
        &self,
        buffer: &Storage,
        target: &Storage,
        places: &[Place],
        threads: &Threads,
    ) {
        let components = Region { lo: [0; 3], hi: buffer.extras().map(|n| n as i32 - 1) };
        threads.run(self.targets.len(), |n| {
            for component in components.indices() {
                // SAFETY: by the caller's promise, and boxes are disjoint.
                with_type!(buffer.data_type(), T => unsafe {
                    self.fill::<T>(&self.targets[n], buffer, component, Array::new(target, places[n], self.targets[n].items.lo, component))
                })
            }
        });
    }

    unsafe fn fill<T: Element>(
        &self,
        target: &Target,
        buffer: &Storage,
        component: Index,
        to: Array<T>,
    ) {
        if target.is_sum {
            // SAFETY: these are the target's items.
            target.items.indices().for_each(|at| unsafe { *to.at(at) = T::default() });
        }
        for n in target.terms.clone() {
            let (term, first) = (&self.terms[n], self.terms[n].buffer.lo);
            let from = Array::new(buffer, buffer.place(n, first), first, component);
            let (from, to) = (from.in_order(term.order), to.in_order(term.order));
            let is_sloped = T::TYPE.is_float() && term.is_sloped != [false; 3];
            // SAFETY: the shares name items of these arrays, and the buffer has room for slopes.
            unsafe {
                match (is_sloped, target.is_sum) {
                    (true, true) => term.with_slopes::<T, true>(from, to),
                    (true, false) => term.with_slopes::<T, false>(from, to),
                    (false, true) => term.level::<T, true>(from, to),
                    (false, false) => term.level::<T, false>(from, to),
                }
            }
        }
    }
}

/// One component of an array, by the address that index 0 would have.
#[derive(Clone, Copy)]
struct Array<T> {
    origin: *mut T,
    strides: [isize; 3],
}

impl<T> Array<T> {
    fn new(storage: &Storage, place: Place, first: Index, component: Index) -> Self {
        let along = |n: usize| {
            component[n] as isize * place.strides[3 + n] - first[n] as isize * place.strides[n]
        };
        let base = storage.bases()[place.base as usize].load(Relaxed).cast::<T>();
        let origin = base.wrapping_offset(place.offset + along(0) + along(1) + along(2));
        Self { origin, strides: from_fn(|axis| place.strides[axis]) }
    }

    fn in_order(self, order: [usize; 3]) -> Self {
        Self { strides: order.map(|axis| self.strides[axis]), ..self }
    }

    #[inline(always)]
    fn at(&self, [a, b, c]: Index) -> *mut T {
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
    unsafe fn level<T: Element, const IS_SUM: bool>(&self, from: Array<T>, to: Array<T>) {
        let [row, second, third] = &self.shares;
        for (b, c) in third.iter().flat_map(|c| second.iter().map(move |b| (b, c))) {
            let weight = self.weight * b.weight * c.weight;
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

    unsafe fn with_slopes<T: Element, const IS_SUM: bool>(&self, from: Array<T>, to: Array<T>) {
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
