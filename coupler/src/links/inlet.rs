//! The receiving end of a link: the field itself, or a buffer with a local kernel after it.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::sync::Arc;

use seamline_blocks::{AnyField, Element, Header, Region, Storage, View, ViewMut, with_type};
use seamline_mappings::{Batches, IndexMap, Intake, Piece, Slot, Writes, resample};

use super::outlet::array;
use crate::error::Result;
use crate::mover::Port;
use crate::net::Net;
use crate::registry::CustomTransfer;

/// How a link treats its target.
#[derive(Clone, Debug)]
pub(super) struct Treatment {
    pub writes: Writes,
    /// The map, if its ends differ in resolution.
    pub resampling: Option<IndexMap>,
    /// The name of a custom transfer.
    pub custom: Option<String>,
}

/// This rank's share of a link's target.
pub(super) struct Inlet {
    pub field: AnyField,
    pub intake: Arc<Intake>,
    pub treatment: Treatment,
    /// Where pieces arrive, unless that is the field: an array for each landing, or else for each piece.
    arrivals: Option<Arc<Storage>>,
    /// For a link that adds, its latest contribution: an array for each of the intake's targets.
    pub contribution: Option<Arc<Storage>>,
}

/// The port that writes pieces straight into a field.
pub(crate) fn target_port<'a>(field: &'a AnyField, batches: &'a Batches) -> Port<'a> {
    let place = |_, piece: &Piece| field.place(array(field, piece.to), piece.items.lo);
    Port { storage: field.storage().clone(), batches, place: Box::new(place) }
}

impl Inlet {
    /// `arriving` describes the values as the mover leaves them.
    pub fn new(
        net: &Net,
        field: AnyField,
        intake: Arc<Intake>,
        treatment: Treatment,
        arriving: &Header,
    ) -> Result<Self> {
        let buffer = |regions: &mut dyn Iterator<Item = Region>| {
            Storage::allocate(&net.home.arena, arriving.data_type, regions, arriving.extras(), 1)
        };
        let for_targets = || buffer(&mut intake.targets().map(|(_, items)| items));
        let contribution = (treatment.writes != Writes::Alone).then(for_targets).transpose()?;
        let arrivals = match &treatment {
            Treatment { resampling: Some(_), .. } => {
                Some(buffer(&mut intake.landings.iter().map(|landing| landing.buffer))?)
            }
            Treatment { custom: Some(_), .. } => Some(for_targets()?),
            _ => contribution.clone(),
        };
        Ok(Self { field, intake, treatment, arrivals, contribution })
    }

    /// Whether the mover writes the field itself, and not a buffer.
    pub fn is_live(&self) -> bool {
        self.arrivals.is_none()
    }

    pub fn port(&self) -> Port<'_> {
        let batches = &self.intake.batches;
        let Some(arrivals) = &self.arrivals else { return target_port(&self.field, batches) };
        let has_landings = self.treatment.resampling.is_some();
        let place = move |n, piece: &Piece| {
            arrivals.place(if has_landings { piece.to.patch as usize } else { n }, piece.items.lo)
        };
        Port { storage: arrivals.clone(), batches, place: Box::new(place) }
    }

    /// Runs the kernel that follows the move, if there is one. The field is on loan to the mover.
    pub fn settle(&self, transfers: &mut BTreeMap<String, CustomTransfer>) -> Result<()> {
        let Some(arrivals) = &self.arrivals else { return Ok(()) };
        if let Some(name) = &self.treatment.custom {
            let apply = &mut transfers.get_mut(name).expect("checked at the start").apply;
            let mut targets = self.intake.targets().enumerate();
            return targets
                .try_for_each(|(n, (slot, items))| apply(arrivals, n, &self.field, slot, items));
        }
        let Some(map) = &self.treatment.resampling else { return Ok(()) };
        for (n, landing) in self.intake.landings.iter().enumerate() {
            // SAFETY: all three hold the field's type, the buffers are this inlet's alone, and the
            // field is on loan.
            with_type!(arrivals.data_type(), T => unsafe {
                let mut target = match &self.contribution {
                    Some(contribution) => buffer_view::<T>(contribution, n, (0, 0)).into_mut(),
                    None => field_view(&self.field, landing.to, landing.items),
                };
                resample(map, landing, &buffer_view(arrivals, n, (0, 0)), &mut target, self.contribution.is_some());
            });
        }
        Ok(())
    }
}

/// # Safety
/// The buffer holds `T`, and nothing else writes the array while the view lives.
unsafe fn buffer_view<T: Element>(
    buffer: &Storage,
    array: usize,
    origin: (u32, usize),
) -> View<'_, T> {
    let region = buffer.region(array);
    // SAFETY: by the caller's promise.
    unsafe {
        View::new(buffer.bases(), buffer.place(array, region.lo), region, buffer.extras(), origin)
    }
}

/// # Safety
/// The field holds `T` and is on loan for writing, and `items` lie in the array.
unsafe fn field_view<T: Element>(field: &AnyField, slot: Slot, items: Region) -> ViewMut<'_, T> {
    let origin = (field.grid().patches()[slot.patch as usize].zone, slot.part.into());
    let place = field.place(array(field, slot), items.lo);
    // SAFETY: by the caller's promise.
    unsafe {
        View::new(field.storage().bases(), place, items, field.header().extras(), origin).into_mut()
    }
}

/// A custom transfer from a function on typed views.
pub(crate) fn typed_transfer<S: Element, T: Element>(
    mut function: impl FnMut(&View<'_, S>, &mut ViewMut<'_, T>) + 'static,
) -> CustomTransfer {
    let apply = move |arrivals: &Storage, n, field: &AnyField, slot, items| {
        // SAFETY: the types were checked at the start, and `settle` runs with the field on loan.
        let (values, mut target) = unsafe {
            let target = field_view(field, slot, items);
            (buffer_view(arrivals, n, (target.zone(), target.part())), target)
        };
        function(&values, &mut target);
        Ok(())
    };
    CustomTransfer { types: Some((S::TYPE, T::TYPE)), apply: Box::new(apply) }
}
