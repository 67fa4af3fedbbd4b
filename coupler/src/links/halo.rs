//! The receiving end of a map with weights: the buffers that source values arrive in, and the rows
//! that make targets of them.
#![allow(unsafe_code)]

use std::sync::Arc;

use seamline_blocks::{DataType, Header, Index, MAX_INDEX, Place, Region, Storage, Store, Threads};
use seamline_mappings::sparse::Applier;
use seamline_mappings::{Batches, Intake, Piece, Slot};

use crate::error::{Error, Result};
use crate::mover::Port;

pub(super) struct Halo {
    values: Arc<Storage>,
    fractions: Option<Arc<Storage>>,
    /// Where each piece starts in them.
    starts: Vec<i32>,
    applier: Applier,
}

impl Halo {
    /// That of an intake with rows. `place` gives the place of its nth box from an index on.
    pub fn new(
        store: Store<'_>,
        intake: &Intake,
        arriving: &Header,
        has_fraction: bool,
        place: impl Fn(usize, Slot, Index) -> Place,
    ) -> Result<Option<Self>> {
        let Some(weighted) = &intake.weighted else { return Ok(None) };
        if weighted.halo > MAX_INDEX as usize {
            let count = weighted.halo;
            return Err(Error::new(format!(
                "a rank would read {count} source items for {}, and may read {MAX_INDEX}: use more ranks",
                arriving.name
            )));
        }
        let items = [Region::new([0], [weighted.halo.max(1) as i32 - 1])];
        let values = Storage::allocate(store, arriving.data_type, items, arriving.extras(), 1)?;
        let fractions =
            has_fraction.then(|| Storage::allocate(store, DataType::F64, items, [1; 3], 1));
        let start = |end: &mut i32, piece: &Piece| {
            Some(std::mem::replace(end, *end + piece.items.len() as i32))
        };
        let starts = intake.pieces().scan(0, start).collect();
        let applier = Applier::new(weighted.clone(), arriving.extras(), place);
        Ok(Some(Self { values, fractions: fractions.transpose()?, starts, applier }))
    }

    fn port_of<'a>(&'a self, storage: &'a Arc<Storage>, batches: &'a Batches) -> Port<'a> {
        let place = |n: usize, piece: &Piece| {
            let (mut place, [ni, nj, _]) =
                (storage.place(0, [self.starts[n], 0, 0]), piece.items.extents());
            (place.strides[1], place.strides[2]) = (ni as isize, (ni * nj) as isize);
            place
        };
        Port { storage: storage.clone(), batches, place: Box::new(place) }
    }

    pub fn port<'a>(&'a self, batches: &'a Batches) -> Port<'a> {
        self.port_of(&self.values, batches)
    }

    pub fn fraction_port<'a>(&'a self, batches: &'a Batches) -> Option<Port<'a>> {
        Some(self.port_of(self.fractions.as_ref()?, batches))
    }

    /// # Safety
    /// `target` is the storage of the places, nothing else uses it, and the exchange is over.
    pub unsafe fn apply(&self, target: &Storage, threads: &Threads) -> Result<()> {
        // SAFETY: the buffers are as the applier needs them, and the caller vouches for the rest.
        Ok(unsafe { self.applier.run(&self.values, self.fractions.as_deref(), target, threads) }?)
    }
}
