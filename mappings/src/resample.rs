//! The local kernel of an `index` map whose ends differ in resolution.
//! Fine cells are taken in order of index, so the bits do not depend on patches or ranks.
#![allow(unsafe_code)]

use std::array::from_fn;
use std::sync::{Arc, OnceLock};

use seamline_blocks::gpu::{Buffer, Gpu, Table};
use seamline_blocks::{
    DataType, Element, Place, Region, Result, Storage, View, ViewMut, with_type,
};

use crate::index_map::IndexMap;
use crate::plan::Landing;

/// The way from a link's buffer, which has an array for each landing, to its targets.
pub struct Resampler {
    map: IndexMap,
    /// Each with the place of its lowest target.
    landings: Vec<(Landing, Place)>,
    extras: [usize; 3],
    /// Whether a target gets the sum of the finer cells under it, and not their mean.
    sums: bool,
    records: OnceLock<Buffer>,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Record {
    offsets: [isize; 2],
    strides: [[isize; 6]; 2],
    base: usize,
    counts: [[usize; 3]; 2],
    phases: [usize; 3],
}

#[repr(C)]
struct Launch(*mut u8, [Table; 2], [usize; 2], [[usize; 3]; 2]);

/// The source of the GPU's kernel for a type.
pub fn resample_source(data_type: DataType) -> String {
    Gpu::source(&[("Value", data_type)], include_str!("kernels/resample.cu"))
}

impl Resampler {
    /// For values with these extra axes.
    pub fn new(
        map: IndexMap,
        landings: Vec<(Landing, Place)>,
        extras: [usize; 3],
        sums: bool,
    ) -> Self {
        Self { map, landings, extras, sums, records: OnceLock::new() }
    }

    /// Along each axis: the cells under a target, and the targets over a cell.
    fn ratios(&self) -> [[usize; 3]; 2] {
        let extents = self.map.extents();
        [
            extents.map(|(source, wanted)| source.div_ceil(wanted)),
            extents.map(|(source, wanted)| wanted.div_ceil(source)),
        ]
    }

    /// How many targets before a landing's first lie over the same cell, along each axis.
    fn phases(&self, Landing { items, shift, .. }: &Landing) -> [usize; 3] {
        from_fn(|n| {
            (items.lo[n] + shift[n] - self.map.to.region.lo[n]) as usize % self.ratios()[1][n]
        })
    }

    /// Gives each target its value. Both storages are on one side.
    ///
    /// # Safety
    /// They are the ones that the landings and places are of, and nothing else uses them meanwhile.
    pub unsafe fn run(&self, buffer: &Storage, target: &Storage) -> Result<()> {
        if let Some(gpu) = target.gpu() {
            // SAFETY: by the caller's promise.
            return unsafe { self.queue(gpu, buffer, target) };
        }
        for (n, (landing, place)) in self.landings.iter().enumerate() {
            // SAFETY: by the caller's promise.
            with_type!(buffer.data_type(), T => unsafe {
                let values = View::<T>::new(buffer.bases(), buffer.place(n, landing.buffer.lo), landing.buffer, self.extras, (0, 0));
                let targets = View::new(target.bases(), *place, landing.items, self.extras, (0, 0));
                self.fill(landing, &values, &mut targets.into_mut());
            });
        }
        Ok(())
    }

    fn fill<T: Element>(
        &self,
        landing: &Landing,
        buffer: &View<'_, T>,
        target: &mut ViewMut<'_, T>,
    ) {
        let under =
            |index| self.map.at_source_resolution(&Region::at(index).shifted(landing.shift));
        let count = under(landing.items.lo).len();
        // Rows step through the buffer without dividing for every item.
        let ([[width, ..], [repeats, ..]], [phase, ..]) = (self.ratios(), self.phases(landing));
        for component in target.components() {
            for first @ [lo, j, k] in landing.items.rows() {
                let (mut cells, mut used) = (under(first), phase);
                for i in lo..=landing.items.hi[0] {
                    let values = cells.indices().map(|at| buffer[(at, component)]);
                    let sum = values.reduce(T::plus).expect("a target lies over a cell");
                    target[([i, j, k], component)] = if self.sums || count == 1 {
                        sum
                    } else {
                        T::from_f64(sum.to_f64() / count as f64)
                    };
                    used += 1;
                    if used == repeats {
                        (cells, used) = (cells.shifted([width as i32, 0, 0]), 0);
                    }
                }
            }
        }
    }

    unsafe fn queue(&self, gpu: &Arc<Gpu>, buffer: &Storage, target: &Storage) -> Result<()> {
        let record = |(n, (landing, to)): (usize, &(Landing, Place))| {
            let from = buffer.place(n, landing.buffer.lo);
            let (offsets, strides) = ([from.offset, to.offset], [from.strides, to.strides]);
            Record {
                offsets,
                strides,
                base: to.base as usize,
                counts: [landing.items.extents(), self.extras],
                phases: self.phases(landing),
            }
        };
        if self.records.get().is_none() {
            let records =
                gpu.upload(&self.landings.iter().enumerate().map(record).collect::<Vec<_>>())?;
            self.records.get_or_init(|| records);
        }
        let (data_type, count) = (buffer.data_type(), self.landings.len());
        let function = gpu.function(("resample", data_type), || resample_source(data_type))?;
        let largest =
            self.landings.iter().map(|(landing, _)| landing.items.len()).max().unwrap_or(0);
        let records = self.records.get().expect("they were made").start();
        let launch = Launch(
            records,
            [buffer.table(gpu)?, target.table(gpu)?],
            [count, self.sums.into()],
            self.ratios(),
        );
        // SAFETY: that is the kernel's parameter, and the caller vouches for the storages.
        unsafe {
            gpu.launch(
                function,
                [largest.div_ceil(1024).min(4096), count.min(u16::MAX.into())],
                &launch,
            )
        }
    }
}
