//! What a storage on the GPU has beside its values: a mirror in pinned host memory, made when the
//! host first asks, and the knowledge of which side is fresh. A copy happens only to a stale side.
//! Writes through an address that the solver has kept show as a change in a checksum.
#![allow(unsafe_code)]

use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use super::loan::{Intent, Side, Use};
use super::reach::Record;
use super::{Storage, Store};
use crate::element::DataType;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::lock;

/// About how many words of the mirror are watched. Reading all would cost more than most steps.
const SAMPLES: usize = 512;

#[derive(Debug)]
pub(super) struct Twin {
    pub gpu: Arc<Gpu>,
    pub mirror: OnceLock<Arc<Storage>>,
    /// The name of the first field that used it.
    pub name: OnceLock<String>,
    state: Mutex<State>,
    /// Whether the solver has had an address in the device's side.
    pub is_exposed: AtomicBool,
}

#[derive(Debug, Default)]
struct State {
    /// The side that alone has the latest values, as far as Seamline has seen.
    newer: Option<Side>,
    /// Whether a copy out of the mirror may still be under way.
    is_uploading: bool,
    /// If it is exposed: a checksum of each array on the device, as the host last knew it.
    sums: Vec<u64>,
    /// Whether the host has ever been given the mirror to write.
    host_writes: bool,
    /// If so, and it may not write now: a checksum of some of the mirror.
    sample: Option<u64>,
}

pub(crate) fn mirror_source(data_type: DataType) -> String {
    Gpu::source(&[("Value", data_type)], include_str!("mirror.cu"))
}

impl Twin {
    pub fn new(gpu: &Arc<Gpu>, is_exposed: bool) -> Self {
        Self {
            gpu: gpu.clone(),
            mirror: OnceLock::new(),
            name: OnceLock::new(),
            state: Mutex::new(State { newer: Some(Side::Device), ..State::default() }),
            is_exposed: is_exposed.into(),
        }
    }

    /// Brings a side up to date for a use.
    pub fn open(&self, storage: &Storage, usage: &Use, is_host_in_use: bool) -> Result<()> {
        let (mut state, side) = (lock(&self.state), usage.side);
        let is_exposed = self.is_exposed.load(Relaxed);
        if is_exposed {
            self.gpu.enter_exposed();
        }
        if side == Side::Host {
            self.make_mirror(storage)?;
            self.check_mirror(&mut state)?;
            if is_exposed && !is_host_in_use {
                self.look_for_writes(storage, usage, &mut state)?;
            }
        }
        if state.newer.is_some_and(|newer| newer != side) && usage.intent != Intent::Overwrite {
            self.copy(storage, side, &mut state)?;
        }
        if side == Side::Host && std::mem::take(&mut state.is_uploading) {
            self.gpu.wait()?;
        }
        if usage.intent != Intent::Read {
            state.newer = Some(side);
            if side == Side::Host {
                (state.host_writes, state.sample) = (true, None);
            }
        }
        Ok(())
    }

    /// Ends a use. The solver's own kernels ask for nothing, so they get what the host has written.
    pub fn close(&self, storage: &Storage, leaves_host: bool) -> Result<()> {
        if !self.is_exposed.load(Relaxed) {
            return Ok(());
        }
        let mut state = lock(&self.state);
        if leaves_host && state.newer == Some(Side::Host) {
            self.gpu.enter_exposed();
            self.copy(storage, Side::Device, &mut state)?;
        }
        self.gpu.leave_exposed()
    }

    pub fn end_step(&self, storage: &Storage) -> Result<()> {
        self.check_mirror(&mut lock(&self.state))?;
        self.close(storage, true)?;
        self.gpu.check()
    }

    fn make_mirror(&self, storage: &Storage) -> Result<()> {
        if self.mirror.get().is_none() {
            let mirror = Storage::allocate(
                Store::Pinned(&self.gpu),
                storage.data_type,
                storage.arrays.iter().map(|(region, _)| *region),
                storage.extras,
                storage.row_multiple,
            )?;
            self.mirror.get_or_init(|| mirror);
        }
        Ok(())
    }

    fn mirror(&self) -> &Storage {
        self.mirror.get().expect("the host has asked")
    }

    fn error(&self, problem: &str) -> Error {
        Error::Field { name: self.name.get().cloned().unwrap_or_default(), problem: problem.into() }
    }

    /// Makes the mirror stale if the solver has changed on the device what the host is about to use.
    fn look_for_writes(&self, device: &Storage, usage: &Use, state: &mut State) -> Result<()> {
        let all = 0..device.arrays.len();
        if state.newer.is_none() {
            // A write is followed by a copy of all arrays.
            let one = usage.array.filter(|_| usage.intent == Intent::Read);
            let used = one.map_or(all.clone(), |n| n..n + 1);
            if state.sums.get(used.clone()) != Some(&self.sums(device, used)?) {
                state.newer = Some(Side::Device);
            }
        }
        if state.newer == Some(Side::Device) {
            state.sums = self.sums(device, all)?;
        }
        Ok(())
    }

    /// Fails if the mirror is seen to have been written without asking.
    fn check_mirror(&self, state: &mut State) -> Result<()> {
        match state.sample.take_if(|sample| *sample != self.sample()) {
            None => Ok(()),
            Some(_) => Err(self.error(
                "was written on the host through a view that was kept while the GPU used it, so \
                 that write would be lost\n  help: ask for a new view on the host before each write",
            )),
        }
    }

    fn sample(&self) -> u64 {
        let (mirror, mut hasher) = (self.mirror(), DefaultHasher::new());
        let (first, words) = (mirror.bases[0].load(Relaxed).cast::<u64>(), mirror.bytes / 8);
        for n in (0..words).step_by((words / SAMPLES) | 1) {
            // SAFETY: the word is within the mirror, which no copy is writing.
            hasher.write_u64(unsafe { first.add(n).read_volatile() });
        }
        hasher.finish()
    }

    /// A checksum of each of some arrays on the device, after all that has been queued.
    fn sums(&self, device: &Storage, arrays: Range<usize>) -> Result<Vec<u64>> {
        let mut sums = vec![0u64; arrays.len()];
        if !sums.is_empty() {
            let buffer = self.gpu.upload(&sums)?;
            self.launch([device, device], arrays, buffer.start())?;
            // SAFETY: both have the size, and the copy is waited for.
            unsafe { self.gpu.copy(buffer.start(), sums.as_mut_ptr().cast(), 8 * sums.len()) }?;
            self.gpu.wait()?;
        }
        Ok(sums)
    }

    /// Queues the kernel of `mirror.cu`.
    fn launch(&self, [from, to]: [&Storage; 2], arrays: Range<usize>, sums: *mut u8) -> Result<()> {
        let (gpu, data_type) = (&self.gpu, from.data_type);
        let function = gpu.function(("mirror", data_type), || mirror_source(data_type))?;
        let blocks = (self.mirror().bytes / from.arrays.len().max(1)).div_ceil(8 << 10).min(1024);
        let [a, b, c] = from.extras.map(|n| n as u64);
        let skip = (arrays.start * size_of::<Record>()) as u64;
        let (from, to) = (from.records(gpu)? + skip, to.records(gpu)? + skip);
        let words = [from, to, sums.addr() as u64, arrays.len() as u64, a, b, c];
        // SAFETY: those are the kernel's words, and the two have the same arrays.
        unsafe { gpu.launch(function, [blocks, arrays.len().min(u16::MAX.into())], &words) }
    }

    fn copy(&self, device: &Storage, side: Side, state: &mut State) -> Result<()> {
        let (gpu, mirror, all) = (&self.gpu, self.mirror(), 0..device.arrays.len());
        let is_watched = side == Side::Device && self.is_exposed.load(Relaxed);
        if is_watched && !state.sums.is_empty() && state.sums != self.sums(device, all.clone())? {
            return Err(self.error(
                "was written on the GPU while the host had it for writing, so one side's values \
                 would be lost\n  help: after writing on the host, ask for a view on the GPU \
                 before using it there; only to look, ask the host for reading",
            ));
        }
        let (from, to) = if side == Side::Host { (device, mirror) } else { (mirror, device) };
        if device.is_solvers() {
            self.launch([from, to], all.clone(), std::ptr::null_mut())?;
        } else {
            // SAFETY: the two were laid out alike, and a pool keeps memory for the work that is queued.
            unsafe {
                gpu.copy(from.bases[0].load(Relaxed), to.bases[0].load(Relaxed), device.bytes)
            }?;
        }
        gpu.count_copy(side == Side::Device);
        if is_watched {
            state.sums = self.sums(device, all)?;
        } else if side == Side::Host {
            gpu.wait()?;
        }
        (state.newer, state.is_uploading) = (None, side == Side::Device);
        state.sample = state.host_writes.then(|| self.sample());
        Ok(())
    }
}

/// Memory goes back to its arena in the order of Seamline's stream, and others may not be on that.
impl Drop for Twin {
    fn drop(&mut self) {
        if self.is_exposed.load(Relaxed) && !self.gpu.is_ordered() {
            self.gpu.enter_exposed();
            let _ = self.gpu.wait();
        }
    }
}
