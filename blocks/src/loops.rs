//! Loops over all patches of several fields at once, tile by tile on the rank's threads.
#![allow(unsafe_code)]

use std::sync::{Mutex, PoisonError};

use crate::error::Result;
use crate::field::AnyField;
use crate::grid::Tile;
use crate::reduction::{Reduction, Totals};
use crate::region::Index;

/// The fields of a loop: a `read()` or a `write()`, or a tuple of up to twelve.
///
/// # Safety
/// Views of disjoint tiles must be safe to use at the same time.
pub unsafe trait Operands: Sync {
    /// What the loop's body gets.
    type Views<'a>;
    /// Whether any view can write.
    const WRITES: bool;

    /// Calls `visit` with each field.
    fn fields<'a>(&'a self, visit: &mut impl FnMut(&'a AnyField));

    /// The views of one tile.
    ///
    /// # Safety
    /// The views do not outlive `self`. If [`Operands::WRITES`], those alive at one time are of
    /// disjoint tiles or parts.
    unsafe fn views<'a>(&self, tile: &Tile, part: usize) -> Self::Views<'a>;
}

macro_rules! tuples {
    () => {};
    ($First:ident $($Rest:ident)*) => {
        // SAFETY: each member keeps the promise for itself, and their loans exclude each other.
        #[allow(non_snake_case)]
        unsafe impl<$First: Operands, $($Rest: Operands),*> Operands for ($First, $($Rest),*) {
            type Views<'a> = ($First::Views<'a>, $($Rest::Views<'a>),*);
            const WRITES: bool = $First::WRITES $(|| $Rest::WRITES)*;

            fn fields<'a>(&'a self, visit: &mut impl FnMut(&'a AnyField)) {
                let ($First, $($Rest),*) = self;
                $First.fields(visit);
                $($Rest.fields(visit);)*
            }

            #[inline]
            unsafe fn views<'a>(&self, tile: &Tile, part: usize) -> Self::Views<'a> {
                let ($First, $($Rest),*) = self;
                // SAFETY: by the caller's promise.
                unsafe { ($First.views(tile, part), $($Rest.views(tile, part)),*) }
            }
        }
        tuples!($($Rest)*);
    };
}
tuples!(A B C D E F G H I J K L);

/// The first field, once the others are known to have the same patches and parts.
pub(crate) fn leader<'a>(
    each_field: impl FnOnce(&mut dyn FnMut(&'a AnyField)),
) -> Result<&'a AnyField> {
    let (mut first, mut stranger) = (None, None);
    each_field(&mut |field| {
        let first: &AnyField = first.get_or_insert(field);
        if !field.grid().is(first.grid()) || field.parts() != first.parts() {
            stranger = Some(field);
        }
    });
    let first = first.expect("a loop has a field");
    let Some(stranger) = stranger else { return Ok(first) };
    let name = &first.header().name;
    Err(stranger.header().error(match stranger.grid().is(first.grid()) {
        true => format!("has other parts than {name}: loop over one `part(axis)` at a time"),
        false => format!("lies on another grid than {name}, so one loop cannot run over both"),
    }))
}

/// Calls `body` for every tile of this rank's patches, in parallel, with the views of that tile.
pub fn parallel_for<O: Operands>(
    operands: O,
    body: impl Fn(&Tile, O::Views<'_>) + Send + Sync,
) -> Result<()> {
    let first = leader(|mut visit| operands.fields(&mut visit))?;
    let (tiles, parts) = (first.grid().tiles(), first.parts());
    first.grid().home().threads.run(tiles.len() * parts, |n| {
        let tile = &tiles[n / parts];
        // SAFETY: tiles are disjoint, and each part of each is visited once.
        body(tile, unsafe { operands.views(tile, n % parts) });
    });
    Ok(())
}

/// Reduces `item` over the items of the first field that this rank owns.
pub fn reduce_locally<O: Operands, R: Reduction>(
    operands: &O,
    item: impl Fn(Index, &O::Views<'_>) -> R + Send + Sync,
) -> Result<Totals> {
    const { assert!(!O::WRITES, "a reduction only reads its fields") };
    let first = leader(|mut visit| operands.fields(&mut visit))?;
    let totals = Mutex::new(Totals::new::<R>());
    for part in 0..first.parts() {
        let grid = first.grid();
        let tiles = grid.owned_tiles(first.header().centring.stagger(part, grid.dim()));
        grid.home().threads.run(tiles.len(), |n| {
            // SAFETY: no view writes.
            let views = unsafe { operands.views(&tiles[n], part) };
            let total = reduce_tile(
                &tiles[n],
                #[inline(always)]
                |at| item(at, &views),
            );
            crate::lock(&totals).add(total);
        });
    }
    Ok(totals.into_inner().unwrap_or_else(PoisonError::into_inner))
}

/// Alternates between two running results, so that one addition need not wait for the last.
#[inline]
fn reduce_tile<R: Reduction>(tile: &Tile, item: impl Fn(Index) -> R) -> R {
    let [a, b] = tile.cells.indices().fold([R::IDENTITY; 2], |[a, b], at| [b, a.merge(item(at))]);
    a.merge(b)
}
