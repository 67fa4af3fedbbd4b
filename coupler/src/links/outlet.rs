//! The sending end of a link: the field itself, or a running mean of the part that is sent.
#![allow(unsafe_code)]

use std::sync::Arc;

use seamline_blocks::{AnyField, DataType, Intent, Storage};
use seamline_mappings::{Action, Affine, Batches, Move, Piece, Program, Slot};

use crate::error::Result;
use crate::mover::Port;
use crate::net::Net;

/// This rank's share of a link's source.
pub(super) struct Outlet {
    pub field: AnyField,
    pub batches: Batches,
    mean: Option<Mean>,
}

/// The mean of each piece over the window so far, in f64.
struct Mean {
    buffer: Arc<Storage>,
    program: Program,
    has_samples: bool,
}

/// The storage's array behind a slot.
pub(super) fn array(field: &AnyField, slot: Slot) -> usize {
    field.array(slot.patch as usize, slot.part.into())
}

/// The port that reads pieces straight from a field.
pub(crate) fn source_port<'a>(field: &'a AnyField, batches: &'a Batches) -> Port<'a> {
    let place = |_, piece: &Piece| {
        field.place(array(field, piece.from), piece.transform.apply(piece.items.lo))
    };
    Port { storage: field.storage().clone(), batches, place: Box::new(place) }
}

impl Outlet {
    pub fn new(net: &Net, field: AnyField, batches: Batches, averages: bool) -> Result<Self> {
        let pieces = || batches.values().flat_map(|pieces| pieces.iter());
        let mean = || -> Result<_> {
            let (extras, regions) = (field.header().extras(), pieces().map(Piece::source_items));
            let buffer = Storage::allocate(
                net.home.store(field.side())?,
                DataType::F64,
                regions,
                extras,
                1,
            )?;
            let moves = pieces().enumerate().map(|(n, piece)| {
                let items = piece.source_items();
                Move::new(
                    &items,
                    extras,
                    field.place(array(&field, piece.from), items.lo),
                    buffer.place(n, items.lo),
                    false,
                )
            });
            let program = Program::new((field.header().data_type, DataType::F64), moves);
            Ok(Mean { buffer, program, has_samples: false })
        };
        let mean = averages.then(mean).transpose()?;
        Ok(Self { field, batches, mean })
    }

    /// Whether the mover reads the field itself, and not a buffer.
    pub fn is_live(&self) -> bool {
        self.mean.is_none()
    }

    pub fn port(&self) -> Port<'_> {
        let Some(Mean { buffer, .. }) = &self.mean else {
            return source_port(&self.field, &self.batches);
        };
        let place = |n, piece: &Piece| buffer.place(n, piece.transform.apply(piece.items.lo));
        Port { storage: buffer.clone(), batches: &self.batches, place: Box::new(place) }
    }

    /// Adds the field as it stands, for this share of the window.
    pub fn sample(&mut self, net: &Net, share: f64) -> Result<()> {
        let Some(Mean { buffer, program, has_samples }) = &mut self.mean else { return Ok(()) };
        let _loan = self.field.lend_to_mover(Intent::Read)?;
        let first = Action::Set(Affine { scale: share, offset: 0.0 });
        let action = if std::mem::replace(has_samples, true) { Action::Add(share) } else { first };
        // SAFETY: the program was made for these storages. The field is on loan, and peers read
        // the buffer only during an exchange.
        Ok(unsafe { program.between(self.field.storage(), buffer, action, &net.home.threads) }?)
    }

    /// Has the next sample open a new window.
    pub fn restart_mean(&mut self) {
        self.mean.iter_mut().for_each(|mean| mean.has_samples = false);
    }
}
