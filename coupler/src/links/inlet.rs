//! The receiving end of a link: the field itself, or a buffer with a local kernel after it.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::sync::Arc;

use seamline_blocks::{AnyField, Header, Intent, Place, Region, Side, Storage};
use seamline_mappings::{Batches, IndexMap, Intake, Landing, Piece, Resampler, Slot, Writes};

use super::delivery::Delivery;
use super::halo::Halo;
use super::outlet::array;
use super::recording::Recorded;
use super::staging::{Staged, Staging};
use crate::error::Result;
use crate::hierarchy::Remapper;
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
    /// Whether a `fraction` field comes beside the values.
    pub has_fraction: bool,
}

/// This rank's share of a link's target.
pub(super) struct Inlet {
    pub field: AnyField,
    pub intake: Arc<Intake>,
    pub treatment: Treatment,
    /// The layout of the buffers at the target's resolution, if the link has any.
    pub staging: Staging,
    /// Where pieces arrive, unless that is the field. A link that resamples has an array for each landing.
    arrivals: Option<Arc<Storage>>,
    /// The extra axes of what arrives.
    shape: Vec<usize>,
    /// For a link that adds, its latest contribution.
    pub contribution: Option<Arc<Storage>>,
    resampler: Option<Resampler>,
    /// For a map with weights, where pieces arrive before its rows take them on.
    halo: Option<Halo>,
    /// The same for a link with a hierarchy.
    remapper: Option<Remapper>,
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
        // A custom transfer is a function on the host.
        let store =
            net.home.store(if treatment.custom.is_some() { Side::Host } else { field.side() })?;
        let buffer = |regions: &mut dyn Iterator<Item = Region>| {
            Storage::allocate(store, arriving.data_type, regions, arriving.extras(), 1)
        };
        let is_staged = treatment.writes != Writes::Alone || treatment.custom.is_some();
        let staging = if is_staged { Staging::of(&intake) } else { Staging::default() };
        let for_targets = || buffer(&mut staging.arrays.iter().copied());
        let contribution = (treatment.writes != Writes::Alone).then(for_targets).transpose()?;
        let arrivals = match &treatment {
            Treatment { resampling: Some(_), .. } => {
                Some(buffer(&mut intake.landings.iter().map(|landing| landing.buffer))?)
            }
            Treatment { custom: Some(_), .. } => Some(for_targets()?),
            _ => contribution.clone(),
        };
        let place = |(n, landing): (usize, &Landing)| match &contribution {
            Some(sum) => (*landing, sum.place(staging.homes[n], landing.items.lo)),
            None => (*landing, field.place(array(&field, landing.to), landing.items.lo)),
        };
        let resampler = treatment.resampling.map(|map| {
            let landings = intake.landings.iter().enumerate().map(place).collect();
            let sums = contribution.is_some() || arriving.amount.is_extensive();
            Resampler::new(map, landings, arriving.extras(), sums)
        });
        let place = |n: usize, slot, first| match &arrivals {
            Some(arrivals) => arrivals.place(staging.homes[n], first),
            None => field.place(array(&field, slot), first),
        };
        let halo = Halo::new(net, store, &intake, arriving, treatment.has_fraction, place)?;
        let remapper = intake
            .remap
            .as_ref()
            .map(|remap| Remapper::new(net, remap, arriving, place))
            .transpose()?;
        Ok(Self {
            remapper,
            resampler,
            halo,
            field,
            intake,
            treatment,
            staging,
            arrivals,
            shape: arriving.shape.clone(),
            contribution,
        })
    }

    /// Whether the mover writes the field itself, and not a buffer.
    pub fn is_live(&self) -> bool {
        self.arrivals.is_none() && self.halo.is_none() && self.remapper.is_none()
    }

    /// Where the `fraction` field arrives, if the link has one.
    pub fn fraction_port(&self) -> Option<Port<'_>> {
        self.halo.as_ref()?.fraction_port(&self.intake.batches)
    }

    /// The storage that ends up with the link's own values, and where it writes them.
    pub fn results(&self) -> (Arc<Storage>, Vec<(Region, Place)>) {
        let boxes = Staging::of(&self.intake).boxes.into_iter();
        let place = |Staged { array: staged, slot, items }| match &self.contribution {
            Some(contribution) => (items, contribution.place(staged, items.lo)),
            None => (items, self.field.place(array(&self.field, slot), items.lo)),
        };
        (
            self.contribution.as_ref().unwrap_or(self.field.storage()).clone(),
            boxes.map(place).collect(),
        )
    }

    /// Takes what arrived in the halo through the rows, or from level to level. The field is on loan to the mover.
    #[inline]
    pub fn apply_rows(&self, net: &Net) -> Result<()> {
        let target = self.arrivals.as_ref().unwrap_or(self.field.storage());
        // SAFETY: each was made for this target, which is this inlet's or on loan.
        unsafe {
            self.remapper.iter().for_each(|remapper| remapper.apply(net, target));
            self.halo.iter().try_for_each(|halo| halo.apply(net, target))
        }
    }

    pub fn port(&self) -> Port<'_> {
        let batches = &self.intake.batches;
        if let Some(halo) = &self.halo {
            return halo.port(batches);
        } else if let Some(remapper) = &self.remapper {
            return remapper.port(batches);
        }
        let Some(arrivals) = &self.arrivals else { return target_port(&self.field, batches) };
        let has_landings = self.treatment.resampling.is_some();
        let place = move |n: usize, piece: &Piece| {
            arrivals.place(
                if has_landings { piece.to.patch as usize } else { self.staging.homes[n] },
                piece.items.lo,
            )
        };
        Port { storage: arrivals.clone(), batches, place: Box::new(place) }
    }

    /// The storage that the mover or the rows write, and all that they write there, in few boxes.
    pub fn arrivals(&self) -> (Arc<Storage>, Vec<(Recorded, Place)>) {
        let storage = self.arrivals.as_ref().unwrap_or(self.field.storage());
        let recorded =
            |Slot { patch, part }, items, landing| Recorded { patch, part, items, landing };
        let landed = self.intake.landings.iter().enumerate().map(
            |(n, &Landing { to, items, shift, buffer })| {
                (recorded(to, buffer, Some((items, shift))), storage.place(n, buffer.lo))
            },
        );
        let direct =
            Staging::of(&self.intake).boxes.into_iter().filter(|_| self.intake.landings.is_empty());
        let direct = direct.map(|Staged { array: staged, slot, items }| {
            let place = if self.arrivals.is_none() {
                self.field.place(array(&self.field, slot), items.lo)
            } else {
                storage.place(staged, items.lo)
            };
            (recorded(slot, items, None), place)
        });
        (storage.clone(), landed.chain(direct).collect())
    }

    /// Runs the kernel that follows the move, if there is one. The field is on loan to the mover.
    pub fn settle(&self, transfers: &mut BTreeMap<String, CustomTransfer>) -> Result<()> {
        let Some(arrivals) = &self.arrivals else { return Ok(()) };
        if let Some(name) = &self.treatment.custom {
            let apply = &mut transfers.get_mut(name).expect("checked at the start").apply;
            let (shape, field) = (&self.shape[..], &self.field);
            let on_host = field.lend(Side::Host, Intent::Write, true)?;
            let mut boxes = self.staging.boxes.iter();
            boxes.try_for_each(|&staged| {
                apply(&Delivery { buffer: arrivals, shape, field, staged })
            })?;
            on_host.end()?;
            // The rest of the stage works where the field lives.
            field.lend_to_mover(Intent::Write)?.end()?;
        } else if let Some(resampler) = &self.resampler {
            // SAFETY: it was made for these, the buffers are this inlet's alone, and the field is on loan.
            unsafe {
                resampler.run(arrivals, self.contribution.as_ref().unwrap_or(self.field.storage()))
            }?;
        }
        Ok(())
    }
}
