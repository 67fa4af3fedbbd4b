//! What a custom transfer works on: one box in a link's buffer, and the same box of its target.
#![allow(unsafe_code)]

use std::sync::Arc;

use seamline_blocks::{AnyField, Element, RawArray, Region, Side, Storage, View, ViewMut};
use seamline_mappings::Slot;

use super::outlet::array;
use super::staging::Staged;
use crate::registry::CustomTransfer;

/// One box for a custom transfer. The field's host side is on loan to the mover while this exists.
pub(crate) struct Delivery<'a> {
    pub(super) buffer: &'a Arc<Storage>,
    /// The extra axes of the buffer.
    pub(super) shape: &'a [usize],
    pub(super) field: &'a AnyField,
    pub(super) staged: Staged,
}

impl Delivery<'_> {
    /// The values that arrived, and their target.
    pub fn raw(&self) -> (RawArray, RawArray) {
        let Staged { array, slot, items } = self.staged;
        let target = self.field.raw_items(Side::Host, slot.patch as usize, slot.part.into(), items);
        let values = RawArray::new(
            (self.buffer, Side::Host),
            self.buffer.place(array, items.lo),
            items,
            self.field.grid().dim(),
            self.shape,
        );
        (RawArray { zone: target.zone, part: target.part, read_only: true, ..values }, target)
    }
}

/// A custom transfer from a function on typed views.
pub(crate) fn typed_transfer<S: Element, T: Element>(
    mut function: impl FnMut(&View<'_, S>, &mut ViewMut<'_, T>) + 'static,
) -> CustomTransfer {
    let apply =
        move |&Delivery { buffer, field, staged: Staged { array, slot, items }, .. }: &Delivery<
            '_,
        >| {
            // SAFETY: the types were checked at the start, and a delivery's field is on loan.
            let (values, mut target) = unsafe {
                let target = field_view(field, slot, items);
                (buffer_view(buffer, array, items, (target.zone(), target.part())), target)
            };
            function(&values, &mut target);
            Ok(())
        };
    CustomTransfer { types: Some((S::TYPE, T::TYPE)), apply: Box::new(apply) }
}

/// # Safety
/// The buffer holds `T`, `items` lie in the array, and nothing else writes them while the view lives.
unsafe fn buffer_view<T: Element>(
    buffer: &Storage,
    array: usize,
    items: Region,
    origin: (u32, usize),
) -> View<'_, T> {
    // SAFETY: by the caller's promise.
    unsafe {
        View::new(buffer.bases(), buffer.place(array, items.lo), items, buffer.extras(), origin)
    }
}

/// # Safety
/// The field holds `T` and is on loan for writing, and `items` lie in the array.
unsafe fn field_view<T: Element>(field: &AnyField, slot: Slot, items: Region) -> ViewMut<'_, T> {
    let origin = (field.grid().patches()[slot.patch as usize].zone, slot.part.into());
    let place = field.place_on(Side::Host, array(field, slot), items.lo);
    // SAFETY: by the caller's promise.
    unsafe {
        View::new(
            field.storage().on(Side::Host).bases(),
            place,
            items,
            field.header().extras(),
            origin,
        )
        .into_mut()
    }
}
