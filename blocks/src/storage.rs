//! The arrays behind a field or a link's buffer, and the record of who is using them.
//! Arrays are found through a table of base addresses, so that plans need hold none.

use std::array::from_fn;
use std::ops::Range;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use crate::arena::{Arena, Extent, Mapping};
use crate::element::DataType;
use crate::error::Result;
use crate::host_array::{HostArray, dense_strides};
use crate::locate::Located;
use crate::region::{Index, Region};

/// The addresses that a [`Place`] counts from.
pub type Bases = [AtomicPtr<u8>];

/// Where the values of a box lie. Distances are in values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// The entry of the storage's table of bases.
    pub base: u32,
    /// The distance from that base to the first value.
    pub offset: isize,
    /// The distance between neighbours along `i`, `j`, `k` and the three extra axes.
    pub strides: [isize; 6],
}

impl Place {
    /// The place `steps` further along `axis`.
    #[inline]
    pub fn advanced(mut self, axis: usize, steps: isize) -> Self {
        self.offset += steps * self.strides[axis];
        self
    }
}

/// What an access is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    /// To read values.
    Read,
    /// To read and write them.
    Write,
}

/// The part of a storage that one access covers.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Use {
    pub components: Region,
    pub parts: Range<usize>,
    pub intent: Intent,
    /// The mover keeps its own reads and writes apart, so its uses do not exclude each other.
    pub by_mover: bool,
}

impl Use {
    fn excludes(&self, other: &Self) -> bool {
        (self.intent == Intent::Write || other.intent == Intent::Write)
            && !(self.by_mover && other.by_mover)
            && self.parts.start < other.parts.end
            && other.parts.start < self.parts.end
            && self.components.intersect(&other.components).is_some()
    }
}

/// A list of arrays of one type, each over a region and the same extra axes.
#[derive(Debug)]
pub struct Storage {
    data_type: DataType,
    extras: [usize; 3],
    arrays: Vec<(Region, Place)>,
    bases: Box<Bases>,
    memory: Memory,
    uses: Mutex<Vec<Use>>,
    /// The bits of the time stamp; those of NaN while a write awaits its stamp.
    stamp: AtomicU64,
}

#[derive(Debug)]
enum Memory {
    Arena(Mapping),
    Solver(Mutex<Vec<HostArray>>),
}

/// The right to use part of a storage, until it is dropped.
#[derive(Debug)]
pub struct Loan {
    storage: Arc<Storage>,
    usage: Use,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Storage {
    /// Zeroed arrays, back to back so that matching layouts copy as one run. The length of each row
    /// is rounded up to a multiple of `row_multiple`.
    pub fn allocate(
        arena: &Arc<Arena>,
        data_type: DataType,
        regions: impl IntoIterator<Item = Region>,
        extras: [usize; 3],
        row_multiple: usize,
    ) -> Result<Arc<Self>> {
        let mut end = 0isize;
        let place = |region: Region| {
            let [ni, nj, nk] = region.extents();
            let [a, b, c] = extras;
            let strides = dense_strides(&[ni.next_multiple_of(row_multiple), nj, nk, a, b, c, 1]);
            let place = Place { base: 0, offset: end, strides: from_fn(|axis| strides[axis]) };
            end = end.saturating_add(strides[6]);
            (region, place)
        };
        let arrays = regions.into_iter().map(place).collect();
        let mapping = arena.allocate((end as usize).saturating_mul(data_type.size()))?;
        Ok(Self::new(data_type, extras, arrays, vec![mapping.start()], Memory::Arena(mapping)))
    }

    /// The solver's arrays, each with the region, first address and strides checked for it.
    pub(crate) fn wrap(
        data_type: DataType,
        extras: [usize; 3],
        located: Vec<Located>,
        owners: Vec<HostArray>,
    ) -> Arc<Self> {
        let place = |(base, &(region, _, strides))| (region, Place { base, offset: 0, strides });
        let arrays = (0..).zip(&located).map(place).collect();
        let bases = located.iter().map(|array| array.1).collect();
        Self::new(data_type, extras, arrays, bases, Memory::Solver(Mutex::new(owners)))
    }

    fn new(
        data_type: DataType,
        extras: [usize; 3],
        arrays: Vec<(Region, Place)>,
        bases: Vec<*mut u8>,
        memory: Memory,
    ) -> Arc<Self> {
        let bases = bases.into_iter().map(AtomicPtr::new).collect();
        let (uses, stamp) = (Mutex::new(Vec::with_capacity(4)), f64::NAN.to_bits().into());
        Arc::new(Self { data_type, extras, arrays, bases, memory, uses, stamp })
    }

    /// Swaps in other arrays of the same strides and returns the old ones.
    /// The caller holds a loan for writing all of the storage.
    pub(crate) fn rebind(
        &self,
        located: &[Located],
        owners: Vec<HostArray>,
    ) -> std::result::Result<Vec<HostArray>, &'static str> {
        let Memory::Solver(held) = &self.memory else {
            return Err(
                "was allocated by Seamline, and only the solver's own arrays can be rebound",
            );
        };
        if located.iter().zip(&self.arrays).any(|(new, (_, old))| new.2 != old.strides) {
            return Err("can be rebound only to arrays of the same strides");
        }
        self.bases.iter().zip(located).for_each(|(base, new)| base.store(new.1, Relaxed));
        Ok(std::mem::replace(&mut lock(held), owners))
    }

    /// The type of the values.
    pub fn data_type(&self) -> DataType {
        self.data_type
    }

    /// The extents of the extra axes.
    pub fn extras(&self) -> [usize; 3] {
        self.extras
    }

    /// The table of base addresses.
    pub fn bases(&self) -> &Bases {
        &self.bases
    }

    /// Where the storage lies in this rank's arena, unless it is the solver's.
    pub fn extent(&self) -> Option<Extent> {
        match &self.memory {
            Memory::Arena(mapping) => Some(mapping.extent()),
            Memory::Solver(_) => None,
        }
    }

    /// The region of one array.
    pub fn region(&self, array: usize) -> Region {
        self.arrays[array].0
    }

    /// The place of the values of one array from index `first` on.
    #[inline]
    pub fn place(&self, array: usize, first: Index) -> Place {
        let (region, place) = &self.arrays[array];
        assert!(region.contains(first), "{first:?} lies in {region:?}");
        (0..3).fold(*place, |place, n| place.advanced(n, (first[n] - region.lo[n]) as isize))
    }

    /// Whether the solver registered some of the same memory in both storages.
    pub fn may_alias(&self, other: &Self) -> bool {
        if self.extent().is_some() || other.extent().is_some() {
            return false;
        }
        let mut spans: Vec<_> =
            self.spans().map(|s| (s, 0)).chain(other.spans().map(|s| (s, 1))).collect();
        spans.sort_by_key(|(span, _)| span.start);
        let mut reach = [isize::MIN; 2];
        spans.into_iter().any(|(span, side)| {
            reach[side] = reach[side].max(span.end);
            span.start < reach[1 - side]
        })
    }

    fn spans(&self) -> impl Iterator<Item = Range<isize>> {
        let size = self.data_type.size() as isize;
        self.arrays.iter().map(move |(region, place)| {
            let first = self.bases[place.base as usize].load(Relaxed).addr() as isize;
            let extents = region.extents().into_iter().chain(self.extras);
            let reaches =
                extents.zip(place.strides).map(|(n, stride)| (n as isize - 1) * stride * size);
            reaches
                .fold(first..first + size, |span, by| span.start + by.min(0)..span.end + by.max(0))
        })
    }

    /// The loan, unless one that is out excludes it.
    pub(crate) fn lend(self: &Arc<Self>, usage: Use) -> Option<Loan> {
        let mut uses = lock(&self.uses);
        if uses.iter().any(|other| usage.excludes(other)) {
            return None;
        }
        uses.push(usage.clone());
        if usage.intent == Intent::Write && !usage.by_mover {
            self.mark_written();
        }
        Some(Loan { storage: self.clone(), usage })
    }

    /// The simulated time that the values belong to, unless they changed in the current step.
    pub fn time_stamp(&self) -> Option<f64> {
        Some(f64::from_bits(self.stamp.load(Relaxed))).filter(|time| !time.is_nan())
    }

    /// Notes that the values change in the current step.
    pub fn mark_written(&self) {
        self.set_time_stamp(f64::NAN);
    }

    /// Records the simulated time that the values belong to.
    pub fn set_time_stamp(&self, time: f64) {
        self.stamp.store(time.to_bits(), Relaxed);
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let mut uses = lock(&self.storage.uses);
        if let Some(mine) = uses.iter().position(|usage| *usage == self.usage) {
            uses.swap_remove(mine);
        }
    }
}
