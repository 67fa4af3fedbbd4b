//! How kernels and other processes get at a storage.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{Memory, Storage};
use crate::error::Result;
use crate::gpu::{Export, Gpu, Table};
use crate::lock;
use crate::region::Index;

/// One array, as kernels see it.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Record {
    first: u64,
    strides: [i64; 6],
    lo: Index,
    extents: [u32; 3],
}

impl Storage {
    /// The GPU that it lives on, if it does.
    #[inline]
    pub fn gpu(&self) -> Option<&Arc<Gpu>> {
        self.twin.as_ref().map(|twin| &twin.gpu)
    }

    /// The way to it from another process, if it is on the GPU in Seamline's memory. The solver's
    /// own is never exported, since it may be rebound or freed while a peer has it open.
    pub fn export(&self) -> Option<Export> {
        let (Memory::Pool(buffer), Some(_)) = (&self.memory, &self.twin) else { return None };
        buffer.export().ok()
    }

    /// Its bases for a kernel. It is on the GPU, or in Seamline's memory, which this then pins.
    pub fn table(&self, gpu: &Arc<Gpu>) -> Result<Table> {
        match (&self.memory, &self.bases[..]) {
            (Memory::Arena(mapping), _) => mapping.on(gpu).map(Table::of),
            (Memory::Solver(_) | Memory::Joined(_), _) if self.twin.is_none() => {
                unreachable!("no route has a GPU touch a solver's host arrays")
            }
            (_, [only]) => Ok(Table::of(only.load(Relaxed))),
            _ => Ok(Table { first: 0, arrays: self.records(gpu)? }),
        }
    }

    /// The address of the records of its arrays, in device memory.
    pub(crate) fn records(&self, gpu: &Arc<Gpu>) -> Result<u64> {
        let mut records = lock(&self.records);
        if records.is_none() {
            let record = |(region, place): &(crate::Region, super::Place)| Record {
                first: self.bases[place.base as usize]
                    .load(Relaxed)
                    .wrapping_offset(place.offset * self.data_type.size() as isize)
                    .addr() as u64,
                strides: place.strides.map(|stride| stride as i64),
                lo: region.lo,
                extents: region.extents().map(|extent| extent as u32),
            };
            *records = Some(gpu.upload(&self.arrays.iter().map(record).collect::<Vec<_>>())?);
        }
        Ok(records.as_ref().map_or(0, |buffer| buffer.start().addr() as u64))
    }
}
