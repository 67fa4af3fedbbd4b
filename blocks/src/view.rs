//! Views of one array of a field, indexed by the grid's own indices.
//! Every access is checked against the view's region, in release builds too.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::{Deref, IndexMut};
use std::sync::atomic::Ordering::Relaxed;

use crate::element::Element;
use crate::region::{Index, Region};
use crate::storage::{Bases, Place};

/// Something that names one value of a view: `[i, j, k]`, `[i, j]` or `[i]`, alone or paired with
/// a component, as in `([i, j], c)` or `([i, j, k], [c, level])`. What is left out is 0.
pub trait At: Copy {
    /// The index in the grid and the position on the extra axes.
    fn split(self) -> (Index, [usize; 3]);
}

impl<const D: usize> At for [i32; D] {
    #[inline(always)]
    fn split(self) -> (Index, [usize; 3]) {
        (self, [0; 0]).split()
    }
}

impl<const D: usize> At for ([i32; D], usize) {
    #[inline(always)]
    fn split(self) -> (Index, [usize; 3]) {
        (self.0, [self.1]).split()
    }
}

impl<const D: usize, const E: usize> At for ([i32; D], [usize; E]) {
    #[inline(always)]
    fn split(self) -> (Index, [usize; 3]) {
        const { assert!(D <= 3 && E <= 3, "a field has at most three axes of each kind") };
        (pad(self.0), pad(self.1))
    }
}

#[inline(always)]
fn pad<T: Copy + Default, const N: usize>(given: [T; N]) -> [T; 3] {
    let nth = |n: usize| given.get(n).copied().unwrap_or_default();
    [nth(0), nth(1), nth(2)]
}

/// Values that can be read.
#[derive(Debug)]
pub struct View<'a, T> {
    first: *mut T,
    strides: [isize; 6],
    extras: [usize; 3],
    region: Region,
    valid: Region,
    pub(crate) zone: u32,
    pub(crate) part: usize,
    memory: PhantomData<&'a [T]>,
}

/// Values that can be read and written.
#[derive(Debug)]
pub struct ViewMut<'a, T>(View<'a, T>, PhantomData<&'a mut [T]>);

// SAFETY: a view is a shared borrow of plain numbers, and a mutable view an exclusive one.
unsafe impl<T: Element> Send for View<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Element> Sync for View<'_, T> {}

impl<'a, T: Element> View<'a, T> {
    /// The view of `region`, whose lowest item is at `place`, in one part of a patch of `zone`.
    ///
    /// # Safety
    /// Those values exist, have type `T`, and are written by nothing else during `'a`.
    #[inline]
    pub unsafe fn new(
        bases: &'a Bases,
        place: Place,
        region: Region,
        extras: [usize; 3],
        (zone, part): (u32, usize),
    ) -> Self {
        let first =
            bases[place.base as usize].load(Relaxed).cast::<T>().wrapping_offset(place.offset);
        let strides = place.strides;
        Self { first, strides, extras, region, valid: region, zone, part, memory: PhantomData }
    }

    /// The same view, for writing.
    ///
    /// # Safety
    /// Nothing else reads the values during `'a` either.
    #[inline]
    pub unsafe fn into_mut(self) -> ViewMut<'a, T> {
        ViewMut(self, PhantomData)
    }

    /// # Safety
    /// The result is dropped before `'a` ends.
    #[inline]
    pub(crate) unsafe fn detached<'b>(self) -> View<'b, T> {
        let Self { first, strides, extras, region, valid, zone, part, .. } = self;
        View { first, strides, extras, region, valid, zone, part, memory: PhantomData }
    }

    #[inline]
    pub(crate) fn with_valid(self, valid: Region) -> Self {
        Self { valid, ..self }
    }

    /// The zone that the patch lies in.
    pub fn zone(&self) -> u32 {
        self.zone
    }

    /// For a field on all faces or edges, the axis that this array belongs to; else 0.
    pub fn part(&self) -> usize {
        self.part
    }

    /// The indices that can be reached, ghosts included.
    #[inline]
    pub fn region(&self) -> Region {
        self.region
    }

    /// The indices without ghosts; in a loop, those of the tile.
    #[inline]
    pub fn valid(&self) -> Region {
        self.valid
    }

    /// Every position on the extra axes, the first running fastest.
    pub fn components(&self) -> impl Iterator<Item = [usize; 3]> + use<T> {
        let all = Region { lo: [0; 3], hi: self.extras.map(|n| n as i32 - 1) };
        all.indices().map(|component| component.map(|n| n as usize))
    }

    /// The distance in values between neighbours along `i`, `j`, `k` and the extra axes.
    pub fn strides(&self) -> [isize; 6] {
        self.strides
    }

    /// The address of the lowest item of [`View::region`].
    pub fn as_ptr(&self) -> *const T {
        self.first
    }

    /// The distance in values from [`View::as_ptr`] to one of its values.
    #[inline]
    #[track_caller]
    pub fn offset_of(&self, at: impl At) -> isize {
        self.address(at).addr().wrapping_sub(self.first.addr()) as isize / size_of::<T>() as isize
    }

    /// The `len` values from `at` on along `i`, for loops that should vectorise.
    ///
    /// # Panics
    /// If the row leaves the view, or the solver's array is not contiguous along `i`.
    #[inline]
    #[track_caller]
    pub fn row(&self, at: impl At, len: usize) -> &[T] {
        // SAFETY: `row_address` checks that these are `len` adjacent values of the view.
        unsafe { std::slice::from_raw_parts(self.row_address(at, len), len) }
    }

    #[inline(always)]
    #[track_caller]
    fn row_address(&self, at: impl At, len: usize) -> *mut T {
        let first = self.address(at);
        let room = (self.region.hi[0] - at.split().0[0]) as usize + 1;
        assert!(len <= room, "a row of {len} values leaves the view after {room}");
        assert!(len <= 1 || self.strides[0] == 1, "this array is not contiguous along i");
        first
    }

    #[inline(always)]
    #[track_caller]
    fn address(&self, at: impl At) -> *mut T {
        let (([i, j, k], [a, b, c]), Region { lo, hi }) = (at.split(), self.region);
        let [along_i, along_j, along_k, along_a, along_b, along_c] = self.strides;
        let row = item(1, j, lo[1], hi[1]) * along_j
            + item(2, k, lo[2], hi[2]) * along_k
            + checked(3, a as i64, 0, self.extras[0]) * along_a
            + checked(4, b as i64, 0, self.extras[1]) * along_b
            + checked(5, c as i64, 0, self.extras[2]) * along_c;
        self.first.wrapping_offset(row + item(0, i, lo[0], hi[0]) * along_i)
    }
}

#[inline(always)]
#[track_caller]
fn item(axis: usize, index: i32, lo: i32, hi: i32) -> isize {
    checked(axis, index.into(), lo.into(), hi.wrapping_sub(lo) as u32 as usize + 1)
}

/// How far `index` lies above `lo`. It deals in plain numbers, which stay in registers.
#[inline(always)]
#[track_caller]
fn checked(axis: usize, index: i64, lo: i64, extent: usize) -> isize {
    let step = index.wrapping_sub(lo);
    if step as usize >= extent {
        out_of_bounds(axis, index, lo, extent);
    }
    step as isize
}

#[cold]
#[inline(never)]
#[track_caller]
fn out_of_bounds(axis: usize, index: i64, lo: i64, extent: usize) -> ! {
    let axis = ["i", "j", "k", "extra axis 0", "extra axis 1", "extra axis 2"][axis];
    panic!(
        "index {index} on {axis} lies outside the view, which has {lo} to {}; in a loop, a view for writing has only its tile",
        lo + extent as i64 - 1
    )
}

impl<T: Element> ViewMut<'_, T> {
    /// As [`View::row`], for writing.
    #[inline]
    #[track_caller]
    pub fn row_mut(&mut self, at: impl At, len: usize) -> &mut [T] {
        // SAFETY: as in `row`, and `self` is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.row_address(at, len), len) }
    }
}

impl<'a, T> Deref for ViewMut<'a, T> {
    type Target = View<'a, T>;

    #[inline(always)]
    fn deref(&self) -> &View<'a, T> {
        &self.0
    }
}

impl<T: Element, A: At> std::ops::Index<A> for View<'_, T> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, at: A) -> &T {
        // SAFETY: `address` checks that the value lies in the view.
        unsafe { &*self.address(at) }
    }
}

impl<T: Element, A: At> std::ops::Index<A> for ViewMut<'_, T> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, at: A) -> &T {
        &self.0[at]
    }
}

impl<T: Element, A: At> IndexMut<A> for ViewMut<'_, T> {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, at: A) -> &mut T {
        // SAFETY: `address` checks that the value lies in the view, which is borrowed exclusively.
        unsafe { &mut *self.address(at) }
    }
}
