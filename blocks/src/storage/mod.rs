//! The arrays behind a field or a link's buffer, on the host or on a GPU.
//! Arrays are found through a table of base addresses, so that plans need hold none.

mod levels;
mod loan;
mod reach;
mod twin;

use std::array::from_fn;
use std::ops::Range;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use serde::{Deserialize, Serialize};

pub(crate) use self::loan::Use;
pub use self::loan::{Intent, Loan, Side};
use self::twin::Twin;
pub(crate) use self::twin::mirror_source;
use crate::arena::{Arena, Extent, Mapping};
use crate::element::DataType;
use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Kind};
use crate::locate::Located;
use crate::lock;
use crate::region::{Index, Region};
use crate::solver_array::{SolverArray, dense_strides};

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

/// Memory to allocate a storage from.
#[derive(Clone, Copy, Debug)]
pub enum Store<'a> {
    /// The host's, which neighbours can map.
    Arena(&'a Arc<Arena>),
    /// A GPU's.
    Device(&'a Arc<Gpu>),
    /// The host's, pinned for a GPU.
    Pinned(&'a Arc<Gpu>),
}

impl<'a> From<&'a Arc<Arena>> for Store<'a> {
    fn from(arena: &'a Arc<Arena>) -> Self {
        Self::Arena(arena)
    }
}

/// A list of arrays of one type, each over a region and the same extra axes.
#[derive(Debug)]
pub struct Storage {
    data_type: DataType,
    extras: [usize; 3],
    arrays: Vec<(Region, Place)>,
    bases: Box<Bases>,
    /// Present on a GPU. It is dropped before the memory, which it may have to wait for.
    twin: Option<Twin>,
    memory: Memory,
    /// For Seamline's memory: its size, and what rows are padded to.
    bytes: usize,
    row_multiple: usize,
    /// Whether every distance within an array fits 32 bits.
    is_compact: bool,
    /// The arrays as kernels see them, once one has needed that.
    records: Mutex<Option<Buffer>>,
    uses: Mutex<Vec<Use>>,
    /// The bits of the time stamp; those of NaN while a write awaits its stamp.
    stamp: AtomicU64,
    /// Why it may no longer be used.
    retired: OnceLock<&'static str>,
}

#[derive(Debug)]
enum Memory {
    Arena(Mapping),
    Pool(Buffer),
    Solver(Mutex<Vec<SolverArray>>),
    /// The arrays of other storages, one after another.
    Joined(Vec<Arc<Storage>>),
}

impl Storage {
    /// Arrays back to back, so that matching layouts copy as one run, and zeroed unless pinned.
    /// The length of each row is rounded up to a multiple of `row_multiple`.
    pub fn allocate<'a>(
        store: impl Into<Store<'a>>,
        data_type: DataType,
        regions: impl IntoIterator<Item = Region>,
        extras: [usize; 3],
        row_multiple: usize,
    ) -> Result<Arc<Self>> {
        let (store, mut end) = (store.into(), 0isize);
        // Libraries that view one array on a GPU need it on 16 bytes. A mirror is laid out alike.
        let alignment =
            if let Store::Arena(_) = store { 1 } else { 16 / data_type.size() as isize };
        let place = |region: Region| {
            let [ni, nj, nk] = region.extents();
            let [a, b, c] = extras;
            let strides = dense_strides(&[ni.next_multiple_of(row_multiple), nj, nk, a, b, c, 1]);
            let place = Place { base: 0, offset: end, strides: from_fn(|axis| strides[axis]) };
            end = end.saturating_add(strides[6]).saturating_add(alignment - 1) / alignment
                * alignment;
            (region, place)
        };
        let arrays = regions.into_iter().map(place).collect();
        let bytes = (end as usize).saturating_mul(data_type.size());
        let (start, memory) = match store {
            Store::Arena(arena) => {
                arena.allocate(bytes).map(|mapping| (mapping.start(), Memory::Arena(mapping)))?
            }
            Store::Pinned(gpu) => gpu
                .allocate(Kind::Pinned, bytes)
                .map(|buffer| (buffer.start(), Memory::Pool(buffer)))?,
            Store::Device(gpu) => {
                let buffer = gpu.allocate(Kind::Device, bytes)?;
                buffer.fill(0).map(|()| (buffer.start(), Memory::Pool(buffer)))?
            }
        };
        let twin = if let Store::Device(gpu) = store { Some(Twin::new(gpu, false)) } else { None };
        Ok(Arc::new(Self {
            twin,
            bytes,
            row_multiple,
            ..Self::new(data_type, extras, arrays, vec![start], memory)
        }))
    }

    /// The solver's arrays, each with the region, first address and strides checked for it.
    /// A GPU comes with what the rows of the host's mirror are padded to.
    pub(crate) fn wrap(
        gpu: Option<(&Arc<Gpu>, usize)>,
        data_type: DataType,
        extras: [usize; 3],
        located: Vec<Located>,
        owners: Vec<SolverArray>,
    ) -> Arc<Self> {
        let place = |(base, &(region, _, strides))| (region, Place { base, offset: 0, strides });
        let arrays = (0..).zip(&located).map(place).collect();
        let bases = located.iter().map(|array| array.1).collect();
        let storage =
            Self::new(data_type, extras, arrays, bases, Memory::Solver(Mutex::new(owners)));
        let (twin, row_multiple) =
            gpu.map_or((None, 1), |(gpu, n)| (Some(Twin::new(gpu, true)), n));
        Arc::new(Self { twin, row_multiple, ..storage })
    }

    fn new(
        data_type: DataType,
        extras: [usize; 3],
        arrays: Vec<(Region, Place)>,
        bases: Vec<*mut u8>,
        memory: Memory,
    ) -> Self {
        let span = |(region, place): &(Region, Place)| {
            region
                .extents()
                .into_iter()
                .chain(extras)
                .zip(place.strides)
                .map(|(n, stride)| n.saturating_mul(stride.unsigned_abs()))
                .max()
        };
        Self {
            data_type,
            extras,
            is_compact: arrays.iter().all(|array| span(array) <= Some(i32::MAX as usize / 2)),
            arrays,
            bases: bases.into_iter().map(AtomicPtr::new).collect(),
            twin: None,
            memory,
            bytes: 0,
            row_multiple: 1,
            records: Mutex::default(),
            uses: Mutex::new(Vec::with_capacity(4)),
            stamp: f64::NAN.to_bits().into(),
            retired: OnceLock::new(),
        }
    }

    /// Queues the setting of every value of a new storage on a GPU to NaN.
    pub(crate) fn fill_with_nan(&self) -> Result<()> {
        let Memory::Pool(buffer) = &self.memory else {
            unreachable!("Seamline has allocated it on a GPU")
        };
        // This is a NaN as an f32, and twice over as an f64.
        buffer.fill(0x7ff8_0000)
    }

    /// The side that it lives on, where links and ghost fills work.
    #[inline]
    pub fn side(&self) -> Side {
        if self.twin.is_some() { Side::Device } else { Side::Host }
    }

    /// The storage that holds its values on a side. A loan for that side has been taken before.
    #[inline]
    pub fn on(&self, side: Side) -> &Self {
        match &self.twin {
            Some(twin) if side == Side::Host => twin.mirror.get().expect("a loan has made it"),
            _ => self,
        }
    }

    /// Notes that the solver is about to get an address on the GPU.
    pub(crate) fn expose(&self) {
        self.twin.iter().for_each(|twin| twin.is_exposed.store(true, Relaxed));
    }

    pub(crate) fn is_compact(&self) -> bool {
        self.is_compact
    }

    /// Whether the arrays are the solver's.
    pub fn is_solvers(&self) -> bool {
        matches!(self.memory, Memory::Solver(_))
    }

    /// Swaps in other arrays of the same strides and returns the old ones.
    /// The caller holds a loan for writing all of the storage.
    pub(crate) fn rebind(
        &self,
        located: &[Located],
        owners: Vec<SolverArray>,
    ) -> std::result::Result<Vec<SolverArray>, &'static str> {
        let Memory::Solver(held) = &self.memory else {
            return Err(
                "was allocated by Seamline, and only the solver's own arrays can be rebound",
            );
        };
        self.check_strides(located)?;
        self.bases.iter().zip(located).for_each(|(base, new)| base.store(new.1, Relaxed));
        lock(&self.records).take();
        Ok(std::mem::replace(&mut lock(held), owners))
    }

    pub(crate) fn check_strides(
        &self,
        located: &[Located],
    ) -> std::result::Result<(), &'static str> {
        match located.iter().zip(&self.arrays).all(|(new, (_, old))| new.2 == old.strides) {
            true => Ok(()),
            false => Err("can be rebound only to arrays of the same strides"),
        }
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

    /// Where the storage lies in this rank's arena, if it does.
    pub fn extent(&self) -> Option<Extent> {
        match &self.memory {
            Memory::Arena(mapping) => Some(mapping.extent()),
            _ => None,
        }
    }

    /// The number of its arrays.
    pub fn arrays(&self) -> usize {
        self.arrays.len()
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
        if !self.is_solvers() || !other.is_solvers() {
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
        self.members().iter().for_each(|member| member.set_time_stamp(time));
    }
}
