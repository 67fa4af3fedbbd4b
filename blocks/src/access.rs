//! Access to a field's values on the host. Each access states its intent and holds a loan, so
//! that no view can be alive while something else writes what it sees.
#![allow(unsafe_code)]

use crate::element::Element;
use crate::error::Result;
use crate::field::{AnyField, Field};
use crate::grid::Tile;
use crate::loops::Operands;
use crate::region::Region;
use crate::storage::{Intent, Loan, Side};
use crate::view::{View, ViewMut};

/// The right to read a field, until it is dropped.
#[derive(Debug)]
pub struct Reader<'f, T> {
    field: &'f Field<T>,
    _loan: Loan,
}

/// The right to read and write a field, until it is dropped.
#[derive(Debug)]
pub struct Writer<'f, T>(Reader<'f, T>);

impl<T: Element> Field<T> {
    /// Opens the field for reading. It is an error if it is open for writing.
    pub fn read(&self) -> Result<Reader<'_, T>> {
        Ok(Reader { field: self, _loan: self.lend(Side::Host, Intent::Read, false)? })
    }

    /// Opens the field for writing. It is an error if it is open already, or read-only.
    pub fn write(&self) -> Result<Writer<'_, T>> {
        Ok(Writer(Reader { field: self, _loan: self.lend(Side::Host, Intent::Write, false)? }))
    }

    /// As [`Field::write`], with no need of any old value, so that none is fetched from a GPU.
    pub fn overwrite(&self) -> Result<Writer<'_, T>> {
        Ok(Writer(Reader { field: self, _loan: self.lend(Side::Host, Intent::Overwrite, false)? }))
    }
}

impl<T: Element> Reader<'_, T> {
    /// A view of each of this rank's patches; of each part of each, on all faces or edges.
    pub fn patches(&self) -> impl Iterator<Item = View<'_, T>> {
        let parts = self.field.parts();
        (0..self.field.grid().patches().len() * parts)
            .map(move |n| self.view(n / parts, n % parts, None))
    }

    /// The view of `within`, or of everything, in one part of this rank's `slot`th patch.
    #[inline]
    fn view(&self, slot: usize, part: usize, within: Option<Region>) -> View<'_, T> {
        let field = self.field;
        let (array, header) = (field.array(slot, part), field.header());
        let stored = field.storage().region(array);
        let region = within.unwrap_or(stored);
        assert!(stored.encloses(&region));
        let (bases, place) =
            (field.storage().on(Side::Host).bases(), field.place_on(Side::Host, array, region.lo));
        let zone = field.grid().patches()[slot].zone;
        // SAFETY: the region lies in the array, `Field<T>` has checked the type, and the loan
        // keeps other writers away for as long as `self` is borrowed.
        let view = unsafe { View::new(bases, place, region, header.extras(), (zone, part)) };
        view.with_valid(within.unwrap_or(stored.grown(header.ghosts.map(|n| -n))))
    }

    #[inline]
    fn items(&self, tile: &Tile, part: usize) -> Region {
        let grid = self.field.grid();
        grid.items(tile, self.field.header().centring.stagger(part, grid.dim()))
    }
}

impl<T: Element> Writer<'_, T> {
    /// As [`Reader::patches`], for writing.
    pub fn patches(&mut self) -> impl Iterator<Item = ViewMut<'_, T>> {
        // SAFETY: the loan is exclusive, `self` is borrowed exclusively, and arrays are disjoint.
        self.0.patches().map(|view| unsafe { view.into_mut() })
    }
}

// SAFETY: views for reading may overlap.
unsafe impl<T: Element> Operands for Reader<'_, T> {
    type Views<'a> = View<'a, T>;
    const WRITES: bool = false;

    fn fields<'a>(&'a self, visit: &mut impl FnMut(&'a AnyField)) {
        visit(self.field);
    }

    #[inline]
    unsafe fn views<'a>(&self, tile: &Tile, part: usize) -> View<'a, T> {
        // SAFETY: the caller keeps the view within the life of `self`.
        unsafe { self.view(tile.patch, part, None).with_valid(self.items(tile, part)).detached() }
    }
}

// SAFETY: a view for writing reaches only the items of its tile.
unsafe impl<T: Element> Operands for Writer<'_, T> {
    type Views<'a> = ViewMut<'a, T>;
    const WRITES: bool = true;

    fn fields<'a>(&'a self, visit: &mut impl FnMut(&'a AnyField)) {
        visit(self.0.field);
    }

    #[inline]
    unsafe fn views<'a>(&self, tile: &Tile, part: usize) -> ViewMut<'a, T> {
        // SAFETY: the loan is exclusive, and the caller asks once for each of disjoint tiles.
        unsafe {
            self.0.view(tile.patch, part, Some(self.0.items(tile, part))).detached().into_mut()
        }
    }
}
