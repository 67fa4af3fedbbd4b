//! The local kernel of a map with weights: from the halo, through the rows, to the targets.
//! The CPU and the GPU add each row's terms in the same order, and so give the same bits.
#![allow(unsafe_code)]

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use seamline_blocks::gpu::{Buffer, Gpu, Table};
use seamline_blocks::{
    DataType, Element, Index, Place, Region, Result, Storage, Threads, with_type,
};

use super::Weighted;
use super::sheet::span;
use crate::plan::Slot;

/// The most rows in a span, so that their weights stay in the cache for the next component.
const SPAN: usize = 1024;
/// Fewer entries than this are not worth waking threads for.
const ENTRIES_FOR_THREADS: usize = 1 << 16;
/// The rows that a warp takes together, and the warps in a block of threads.
const LANES: usize = 32;
const WARPS: usize = 8;

/// Rows whose targets follow each other along `i`.
struct Span {
    first: usize,
    len: usize,
    place: Place,
}

/// Rows, ready to replay into one storage.
pub struct Applier {
    weighted: Arc<Weighted>,
    spans: Vec<Span>,
    extras: [usize; 3],
    /// The length of every row, or 0 if they differ.
    width: usize,
    /// The slices, columns and weights as the GPU reads them, once it has.
    on_device: OnceLock<([Buffer; 3], usize)>,
}

/// Up to [`LANES`] rows of a span, whose nth entries lie side by side.
#[repr(C)]
#[derive(Clone, Copy)]
struct Slice {
    entry: usize,
    offset: isize,
    strides: [i32; 4],
    base: u32,
    len: u32,
    width: u32,
    unused: u32,
}

#[repr(C)]
struct Launch([*mut u8; 5], Table, [usize; 2], [usize; 3]);

/// The source of the GPU's kernel for a type, with or without weights and fractions.
pub fn rows_source(data_type: DataType, [weights, fractions]: [bool; 2]) -> String {
    let flags = format!("constexpr bool WEIGHTS = {weights}, FRACTIONS = {fractions};\n");
    Gpu::source(&[("Value", data_type)], &(flags + include_str!("../kernels/rows.cu")))
}

fn start<T>(storage: &Storage) -> *mut T {
    storage.bases()[0].load(Relaxed).cast()
}

impl Applier {
    /// `place` gives the place of the nth box from an index on, for values with these extra axes.
    pub fn new(
        weighted: Arc<Weighted>,
        extras: [usize; 3],
        place: impl Fn(usize, Slot, Index) -> Place,
    ) -> Self {
        let (mut spans, mut first) = (Vec::new(), 0);
        for (n, &(slot, items)) in weighted.boxes.iter().enumerate() {
            for row in items.rows() {
                for skipped in (0..items.extents()[0]).step_by(SPAN) {
                    let len = SPAN.min(items.extents()[0] - skipped);
                    spans.push(Span {
                        first,
                        len,
                        place: place(n, slot, row).advanced(0, skipped as isize),
                    });
                    first += len;
                }
            }
        }
        let ends = &weighted.rows.ends;
        let width = ends.first().map_or(0, |&end| end as usize);
        let is_even = (1..).zip(ends).all(|(rows, &end)| end as usize == rows * width);
        Self {
            width: if is_even { width } else { 0 },
            weighted,
            spans,
            extras,
            on_device: OnceLock::new(),
        }
    }

    /// Gives each target its value. With `fractions` f that is W(f·x) / W(f), where W(f) is not 0.
    ///
    /// # Safety
    /// The halos are dense, with the target's type and extra axes and with one f64 an item, the
    /// target is the storage of the places, all are on one side, and nothing else uses them meanwhile.
    pub unsafe fn run(
        &self,
        halo: &Storage,
        fractions: Option<&Storage>,
        target: &Storage,
        threads: &Threads,
    ) -> Result<()> {
        if self.spans.is_empty() {
            return Ok(());
        } else if let Some(gpu) = target.gpu() {
            // SAFETY: by the caller's promise.
            return unsafe { self.queue(gpu, halo, fractions, target) };
        }
        let tasks = if self.weighted.rows.columns.len() < ENTRIES_FOR_THREADS {
            1
        } else {
            threads.count()
        };
        threads.run(tasks, |task| {
            let edge = |task: usize| self.spans.len() * task / tasks;
            for span in &self.spans[edge(task)..edge(task + 1)] {
                // SAFETY: by the caller's promise; no two spans share a target.
                with_type!(target.data_type(), T => unsafe { self.fill::<T>(span, halo, fractions, target) });
            }
        });
        Ok(())
    }

    unsafe fn fill<T: Element>(
        &self,
        span: &Span,
        halo: &Storage,
        fractions: Option<&Storage>,
        target: &Storage,
    ) {
        let (rows, len) = (&self.weighted.rows, self.weighted.halo);
        let components = Region { lo: [0; 3], hi: self.extras.map(|n| n as i32 - 1) };
        for (n, component) in components.indices().enumerate() {
            let place = (0..3)
                .fold(span.place, |place, axis| place.advanced(3 + axis, component[axis] as isize));
            let first = target.bases()[place.base as usize].load(Relaxed).cast::<T>();
            let values = start::<T>(halo).wrapping_add(n * len);
            // SAFETY: columns count the items of the halo, and the span lies in the target.
            let (read, write) = (
                |column: u32| unsafe { values.add(column as usize).read() },
                |row: usize, value: T| unsafe {
                    first.offset(place.offset + row as isize * place.strides[0]).write(value)
                },
            );
            if let Some(fractions) = fractions {
                // SAFETY: as above.
                let fraction =
                    |column: u32| unsafe { start::<f64>(fractions).add(column as usize).read() };
                for row in 0..span.len {
                    let (mut sum, mut whole) = (0.0, 0.0);
                    for n in self::span(rows, span.first + row) {
                        let share = rows.weights.get(n).unwrap_or(&1.0) * fraction(rows.columns[n]);
                        // Where there is no ice, its temperature may be anything.
                        if share != 0.0 {
                            (sum, whole) =
                                (sum + share * read(rows.columns[n]).to_f64(), whole + share);
                        }
                    }
                    if whole != 0.0 {
                        write(row, T::from_f64(sum / whole));
                    }
                }
                continue;
            }
            match (rows.weights.is_empty(), self.width) {
                (true, 1) => {
                    let columns = rows.columns[span.first..][..span.len].iter();
                    columns.enumerate().for_each(|(row, &column)| write(row, read(column)));
                }
                (true, _) => (0..span.len).for_each(|row| {
                    let values = rows.columns[self::span(rows, span.first + row)]
                        .iter()
                        .map(|&column| read(column));
                    write(row, values.reduce(T::plus).unwrap_or_default());
                }),
                (false, 2) => self.fill_even::<T, 2>(span, read, write),
                (false, 3) => self.fill_even::<T, 3>(span, read, write),
                (false, 4) => self.fill_even::<T, 4>(span, read, write),
                (false, _) => (0..span.len).for_each(|row| {
                    let entries = self::span(rows, span.first + row);
                    write(row, dot(&rows.columns[entries.clone()], &rows.weights[entries], read));
                }),
            }
        }
    }

    #[inline(always)]
    fn fill_even<T: Element, const WIDTH: usize>(
        &self,
        span: &Span,
        read: impl Fn(u32) -> T + Copy,
        write: impl Fn(usize, T),
    ) {
        let (rows, entries) =
            (&self.weighted.rows, WIDTH * span.first..WIDTH * (span.first + span.len));
        let columns = rows.columns[entries.clone()].as_chunks::<WIDTH>().0;
        for (row, (columns, weights)) in
            columns.iter().zip(rows.weights[entries].as_chunks::<WIDTH>().0).enumerate()
        {
            write(row, dot(columns, weights, read));
        }
    }

    fn upload(&self, gpu: &Arc<Gpu>) -> Result<([Buffer; 3], usize)> {
        let rows = &self.weighted.rows;
        let (mut slices, mut columns, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        for &Span { first, len, place } in &self.spans {
            for skipped in (0..len).step_by(LANES) {
                let (len, Place { base, offset, strides }) =
                    (LANES.min(len - skipped), place.advanced(0, skipped as isize));
                let spans = || (0..len).map(|lane| span(rows, first + skipped + lane));
                let width = spans().map(|entries| entries.len()).max().unwrap_or(0);
                let strides = [0, 3, 4, 5].map(|axis| strides[axis].try_into());
                let [Ok(i), Ok(a), Ok(b), Ok(c)] = strides else {
                    return Err(seamline_blocks::Error::Gpu(
                        "a map with weights needs arrays of under 2³¹ values a component".into(),
                    ));
                };
                let (entry, strides) = (columns.len(), [i, a, b, c]);
                slices.push(Slice {
                    entry,
                    offset,
                    strides,
                    base,
                    len: len as u32,
                    width: width as u32,
                    unused: 0,
                });
                for entry in (0..width).flat_map(|n| spans().map(move |mut entries| entries.nth(n)))
                {
                    columns.push(entry.map_or(u32::MAX, |n| rows.columns[n]));
                    weights.extend(
                        (!rows.weights.is_empty()).then(|| entry.map_or(0.0, |n| rows.weights[n])),
                    );
                }
            }
        }
        Ok(([gpu.upload(&slices)?, gpu.upload(&columns)?, gpu.upload(&weights)?], slices.len()))
    }

    unsafe fn queue(
        &self,
        gpu: &Arc<Gpu>,
        halo: &Storage,
        fractions: Option<&Storage>,
        target: &Storage,
    ) -> Result<()> {
        let ([slices, columns, weights], count) = match self.on_device.get() {
            Some(uploaded) => uploaded,
            None => self.upload(gpu).map(|uploaded| self.on_device.get_or_init(|| uploaded))?,
        };
        let (data_type, flags) =
            (target.data_type(), [!self.weighted.rows.weights.is_empty(), fractions.is_some()]);
        let function =
            gpu.function(("rows", data_type, flags), || rows_source(data_type, flags))?;
        let fractions = fractions.map_or(std::ptr::null_mut(), start);
        let arrays = [slices.start(), columns.start(), weights.start(), start(halo), fractions];
        let launch = Launch(arrays, target.table(gpu)?, [*count, self.weighted.halo], self.extras);
        // SAFETY: that is the kernel's parameter, and the caller vouches for the storages.
        unsafe { gpu.launch(function, [count.div_ceil(WARPS), 1], &launch) }
    }
}

#[inline(always)]
fn dot<T: Element>(columns: &[u32], weights: &[f64], read: impl Fn(u32) -> T) -> T {
    T::from_f64(
        columns
            .iter()
            .zip(weights)
            .fold(0.0, |sum, (&column, weight)| sum + weight * read(column).to_f64()),
    )
}
