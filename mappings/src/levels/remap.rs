//! The way from source cells at their own resolution to the boxes of a target. Each target gets the
//! mean over itself of the source's cells, which is conservative.
#![allow(unsafe_code)]

use std::ops::Range;

use seamline_blocks::{Element, Index, Place, Region, Storage, Threads, widely, with_type};

use super::scale::Scale;
use super::term::{Array, Term};
use crate::plan::Slot;

/// Rows shorter than this along `i` are taken along another axis.
const SHORT_ROW: usize = 4;

/// The way from a buffer, which has an array for each term, to boxes of a target.
#[derive(Debug, Default)]
pub struct Remap {
    targets: Vec<Target>,
    terms: Vec<Term>,
    /// Whether values are amounts for each cell, which are shared out and summed.
    is_amount: bool,
}

#[derive(Debug)]
struct Target {
    slot: Slot,
    items: Region,
    terms: Range<usize>,
    /// Whether any item has more than one share.
    is_sum: bool,
}

impl Remap {
    pub(super) fn new(is_amount: bool) -> Self {
        Self { is_amount, ..Self::default() }
    }

    /// Opens a box of the target, for the terms that follow.
    pub(super) fn add_target(&mut self, slot: Slot, items: Region) {
        let terms = self.terms.len()..self.terms.len();
        self.targets.push(Target { slot, items, terms, is_sum: false });
    }

    /// Adds some source items, and gives the number and the indices of the array that they arrive in.
    /// `widest` is how far from a cell's middle its slope is used along each axis, and 0 for no slope.
    pub(super) fn add_term(
        &mut self,
        scales: &[Scale; 3],
        items: Region,
        weight: f64,
        widest: [f64; 3],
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
        let buffer = items.grown(widest.map(|widest| (widest > 0.0).into()));
        let widest = order.map(|axis| widest[axis]);
        let is_sloped = widest.map(|widest| widest > 0.0);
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
            let is_sloped = const { T::TYPE.is_float() } && term.is_sloped != [false; 3];
            // SAFETY: the shares name items of these arrays, and the buffer has room for slopes.
            unsafe {
                match (is_sloped, target.is_sum) {
                    (true, true) => term.with_slopes::<T, true>(from, to),
                    (true, false) => widely(
                        #[inline(always)]
                        || term.with_slopes::<T, false>(from, to),
                    ),
                    (false, true) => term.level::<T, true>(from, to),
                    (false, false) => term.level::<T, false>(from, to),
                }
            }
        }
    }
}
