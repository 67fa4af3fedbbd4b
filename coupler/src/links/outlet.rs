//! The sending end of a link: the field itself, or a running mean of the part that is sent.
#![allow(unsafe_code)]

use std::sync::Arc;

use seamline_blocks::{AnyField, DataType, Intent, Storage};
use seamline_mappings::{Action, Affine, Batches, Move, Piece, Program, Slot};

use super::checked::Checked;
use super::snapshot::Snapshot;
use crate::error::Result;
use crate::mover::Port;
use crate::net::Net;
use crate::registry::Registry;

/// This rank's share of a link's source.
pub(super) struct Outlet {
    pub field: AnyField,
    /// The field that weights its values, which travels beside them.
    pub fraction: Option<AnyField>,
    pub batches: Batches,
    mean: Option<Mean>,
}

/// The mean of each piece since the link last fired, in f64.
struct Mean {
    buffer: Arc<Storage>,
    program: Program,
    /// Whether it is of whole arrays, since the pieces may change while it runs.
    is_whole: bool,
    /// How many windows it spans.
    windows: f64,
    taken: Taken,
    /// What it was when the window opened, if that may be repeated.
    kept: Option<(Snapshot, Taken)>,
}

/// The time that a mean was expected to span, and the share of that which its steps have taken.
#[derive(Clone, Copy, Default)]
struct Taken {
    span: f64,
    share: f64,
}

/// The storage's array behind a slot.
pub(crate) fn array(field: &AnyField, slot: Slot) -> usize {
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
    pub fn new(
        net: &Net,
        checked: &Checked,
        registry: &Registry,
        batches: Batches,
    ) -> Result<Self> {
        let (link, field) = (&checked.link, registry.fields[&checked.link.from.field].clone());
        let mean = || -> Result<_> {
            let pieces = batches.values().flat_map(|pieces| pieces.iter());
            let patches = field.grid().patches().len() * field.parts();
            let whole = (0..patches).map(|n| field.array(n / field.parts(), n % field.parts()));
            let boxes: Vec<_> = match checked.is_movable() {
                true => whole.map(|array| (array, field.storage().region(array))).collect(),
                false => {
                    pieces.map(|piece| (array(&field, piece.from), piece.source_items())).collect()
                }
            };
            let (extras, regions) = (field.header().extras(), boxes.iter().map(|each| each.1));
            let buffer = Storage::allocate(
                net.home.store(field.side())?,
                DataType::F64,
                regions,
                extras,
                1,
            )?;
            let moves = boxes.iter().enumerate().map(|(n, &(array, items))| {
                Move::new(
                    &items,
                    extras,
                    field.place(array, items.lo),
                    buffer.place(n, items.lo),
                    false,
                )
            });
            let program = Program::new((field.header().data_type, DataType::F64), moves);
            let (is_whole, windows) = (checked.is_movable(), link.every as f64);
            Ok(Mean { buffer, program, is_whole, windows, taken: Taken::default(), kept: None })
        };
        let mean = checked.averages.then(mean).transpose()?;
        let fraction = link.fraction.as_ref().map(|end| registry.fields[&end.field].clone());
        Ok(Self { field, fraction, batches, mean })
    }

    /// Whether the mover reads the field itself, and not a buffer.
    pub fn is_live(&self) -> bool {
        self.mean.is_none()
    }

    /// Whether it holds part of a mean.
    pub fn is_averaging(&self) -> bool {
        self.mean.as_ref().is_some_and(|mean| mean.taken.share > 0.0)
    }

    pub fn port(&self) -> Port<'_> {
        let Some(Mean { buffer, is_whole, .. }) = &self.mean else {
            return source_port(&self.field, &self.batches);
        };
        let place = move |n, piece: &Piece| {
            let own = piece.from.patch as usize * self.field.parts() + usize::from(piece.from.part);
            buffer.place(if *is_whole { own } else { n }, piece.transform.apply(piece.items.lo))
        };
        Port { storage: buffer.clone(), batches: &self.batches, place: Box::new(place) }
    }

    /// Adds the field as it stands, for a step of `dt`.
    pub fn sample(&mut self, net: &Net, dt: f64, window: f64) -> Result<()> {
        let Some(Mean { buffer, program, windows, taken, .. }) = &mut self.mean else {
            return Ok(());
        };
        let _loan = self.field.lend_to_mover(Intent::Read)?;
        let is_first = taken.share == 0.0;
        if is_first {
            taken.span = *windows * window;
        }
        let share = dt / taken.span;
        taken.share += share;
        let action = if is_first { scaled(share) } else { Action::Add(share) };
        // SAFETY: the program was made for these storages. The field is on loan, and peers read
        // the buffer only during an exchange.
        Ok(unsafe { program.between(self.field.storage(), buffer, action, &net.home.threads) }?)
    }

    /// Makes the mean the field as it stands.
    pub fn sample_once(&mut self, net: &Net) -> Result<()> {
        self.sample(net, self.mean.as_ref().map_or(1.0, |mean| mean.windows), 1.0)
    }

    /// Ends the mean, for the link to send it. The next sample opens another.
    #[inline]
    pub fn close_mean(&mut self, net: &Net) -> Result<()> {
        let Some(Mean { buffer, taken, windows, .. }) = &mut self.mean else { return Ok(()) };
        let share = std::mem::take(taken).share;
        if *windows == 1.0 || (share - 1.0).abs() < 1e-12 {
            return Ok(());
        }
        // The window was steered to another length on the way.
        let copy = Snapshot::of(net, buffer)?;
        // SAFETY: peers read the buffer only during an exchange.
        unsafe { copy.take(net).and_then(|()| copy.put_back(net, scaled(1.0 / share))) }
    }

    /// Remembers the mean as a window opens that may be repeated.
    pub fn keep_mean(&mut self, net: &Net) -> Result<()> {
        let Some(mean) = self.mean.as_mut().filter(|mean| mean.windows > 1.0) else {
            return Ok(());
        };
        let copy = match mean.kept.take() {
            Some((copy, _)) => copy,
            None => Snapshot::of(net, &mean.buffer)?,
        };
        // SAFETY: as above.
        unsafe { mean.kept.insert((copy, mean.taken)).0.take(net) }
    }

    /// Takes the steps of the current window out of the mean.
    pub fn rewind_mean(&mut self, net: &Net) -> Result<()> {
        let Some(Mean { kept, taken, .. }) = &mut self.mean else { return Ok(()) };
        *taken = kept.as_ref().map_or(Taken::default(), |(_, taken)| *taken);
        // SAFETY: as above.
        kept.iter().try_for_each(|(copy, _)| unsafe { copy.put_back(net, Action::COPY) })
    }
}

/// The action that sets a target to a multiple of its source.
pub(super) fn scaled(scale: f64) -> Action {
    Action::Set(Affine { scale, offset: 0.0 })
}
