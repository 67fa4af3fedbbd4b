//! The receiving end of a map with weights: the buffers that source values arrive in, and the rows
//! that make targets of them.
#![allow(unsafe_code)]

use std::sync::Arc;

use seamline_blocks::{DataType, Header, Index, MAX_INDEX, Place, Region, Storage, Store};
use seamline_mappings::sparse::Applier;
use seamline_mappings::{Batches, Intake, Piece, Slot};

use super::integral::Corrector;
use crate::error::{Error, Result};
use crate::mover::Port;
use crate::net::Net;

pub(super) struct Halo {
    values: Arc<Storage>,
    fractions: Option<Arc<Storage>>,
    /// Where each piece starts in them.
    starts: Vec<usize>,
    kernel: Kernel,
}

enum Kernel {
    Rows(Applier),
    Corrected(Box<Corrector>),
}

/// A storage of one dense array, along one axis.
pub(super) fn line(
    store: Store<'_>,
    data_type: DataType,
    len: usize,
    extras: [usize; 3],
) -> Result<Arc<Storage>> {
    if len > MAX_INDEX as usize {
        return Err(Error::new(format!(
            "a rank would map {len} items for one link, and may map {MAX_INDEX}: use more ranks"
        )));
    }
    Ok(Storage::allocate(store, data_type, [Region::new([0], [len.max(1) as i32 - 1])], extras, 1)?)
}

/// The place of a box whose items lie in order in a [`line`], from item `first` on.
pub(super) fn packed(line: &Storage, first: usize, items: &Region) -> Place {
    let (mut place, [ni, nj, _]) = (line.place(0, [first as i32, 0, 0]), items.extents());
    (place.strides[1], place.strides[2]) = (ni as isize, (ni * nj) as isize);
    place
}

impl Halo {
    /// That of an intake with rows. `place` gives the place of its nth box from an index on.
    pub fn new(
        net: &Net,
        store: Store<'_>,
        intake: &Intake,
        arriving: &Header,
        has_fraction: bool,
        place: impl Fn(usize, Slot, Index) -> Place,
    ) -> Result<Option<Self>> {
        let Some(weighted) = &intake.weighted else { return Ok(None) };
        let (len, extras) = (weighted.halo, arriving.extras());
        let (values, kernel) = match weighted.integral {
            Some(_) => (
                line((&net.home.arena).into(), DataType::F64, len, extras)?,
                Kernel::Corrected(Box::new(Corrector::new(net, weighted, arriving, place)?)),
            ),
            None => (
                line(store, arriving.data_type, len, extras)?,
                Kernel::Rows(Applier::new(weighted.clone(), extras, place)),
            ),
        };
        let fractions =
            has_fraction.then(|| line(store, DataType::F64, len, [1; 3])).transpose()?;
        let start =
            |end: &mut usize, piece: &Piece| Some(std::mem::replace(end, *end + piece.items.len()));
        Ok(Some(Self {
            values,
            fractions,
            starts: intake.pieces().scan(0, start).collect(),
            kernel,
        }))
    }

    fn port_of<'a>(&'a self, storage: &'a Arc<Storage>, batches: &'a Batches) -> Port<'a> {
        let place = |n: usize, piece: &Piece| packed(storage, self.starts[n], &piece.items);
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
    pub unsafe fn apply(&self, net: &Net, target: &Storage) -> Result<()> {
        let Self { values, fractions, kernel, .. } = self;
        // SAFETY: the buffers are as the kernel needs them, and the caller vouches for the rest.
        unsafe {
            match kernel {
                Kernel::Rows(rows) => {
                    Ok(rows.run(values, fractions.as_deref(), target, &net.home.threads)?)
                }
                Kernel::Corrected(corrector) => corrector.apply(net, values, target),
            }
        }
    }
}
