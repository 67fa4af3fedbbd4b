//! Loops and reductions over several fields at once, and the step that completes a reduction over
//! the block. That step also checks that all ranks are in the same reduction.

use std::any::type_name;
use std::hash::{Hash, Hasher};

use seamline_blocks::{AnyField, Index, Operands, Reduction, Tile, Totals, reduce_locally};

use crate::block::Block;
use crate::error::Result;
use crate::ghosts::find_owners;
use crate::registry::Declaration;
use crate::session::Session;

/// Calls `body` for every tile of this rank's patches, in parallel.
///
/// A view for reading reaches its whole patch with ghosts, and a view for writing only the tile.
/// The `valid()` of each is the tile in that field's own centring.
pub fn parallel_for<O: Operands>(
    fields: O,
    body: impl Fn(&Tile, O::Views<'_>) + Send + Sync,
) -> Result<()> {
    Ok(seamline_blocks::parallel_for(fields, body)?)
}

impl Block {
    /// Reduces `item` over the first field's valid items on all ranks, in one pass. An item that
    /// patches share counts once, and the bits depend on neither ranks nor threads. Collective.
    pub fn reduce<O: Operands, R: Reduction>(
        &self,
        fields: O,
        item: impl Fn(Index, &O::Views<'_>) -> R + Send + Sync,
    ) -> Result<R> {
        reduce(&self.session, fields, item)
    }
}

pub(crate) fn reduce<O: Operands, R: Reduction>(
    session: &Session,
    fields: O,
    item: impl Fn(Index, &O::Views<'_>) -> R + Send + Sync,
) -> Result<R> {
    let locally = || Ok(reduce_locally(&fields, item)?);
    Ok(complete(session, type_name::<R>(), |mut visit| fields.fields(&mut visit), locally)?
        .result())
}

/// The totals over the block of what each rank finds `locally`, in a reduction of some `kind`.
pub(crate) fn complete<'a>(
    session: &Session,
    kind: &str,
    each_field: impl Fn(&mut dyn FnMut(&'a AnyField)),
    locally: impl FnOnce() -> Result<Totals>,
) -> Result<Totals> {
    let (mut first, mut signature) = (None, rustc_hash::FxHasher::default());
    kind.hash(&mut signature);
    each_field(&mut |field| {
        first = first.or(Some(field));
        (&field.header().name, field.components(), field.header().centring).hash(&mut signature);
    });
    first.map_or(Ok(()), |field| find_owners(session, field))?;
    let mut totals = locally()?;
    session.together(|| {
        if !session.net.total(&mut totals, signature.finish(), &mut session.scratch.borrow_mut())? {
            let mut names = Vec::new();
            each_field(&mut |field| {
                let header = field.header();
                let is_whole = header.extras() == field.storage().extras();
                let slice = if is_whole {
                    String::new()
                } else {
                    format!(", components {}", field.components().display(3))
                };
                names.push(format!("{} ({}{slice})", header.name, header.centring));
            });
            let mut declaration = Declaration::of("reduce");
            let kind = kind.replace("seamline_blocks::reduction::", "");
            declaration
                .add("the reduction to make next", format!("{kind} of {}", names.join(" and ")));
            declaration.check(&session.net)?;
        }
        Ok(())
    })?;
    Ok(totals)
}
