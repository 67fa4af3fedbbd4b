//! What a storage on the GPU has beside its values: a mirror in pinned host memory, made when the
//! host first asks, and the knowledge of which side is fresh. A copy happens only to a stale side.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use super::loan::{Intent, Side, Use};
use super::reach::Record;
use super::{Storage, Store};
use crate::element::DataType;
use crate::error::Result;
use crate::gpu::Gpu;
use crate::lock;

#[derive(Debug)]
pub(super) struct Twin {
    pub gpu: Arc<Gpu>,
    pub mirror: OnceLock<Arc<Storage>>,
    state: Mutex<State>,
    /// Whether the solver has had an address in the device's side.
    pub is_exposed: AtomicBool,
}

#[derive(Debug)]
struct State {
    /// The side that alone has the latest values, if one does.
    newer: Option<Side>,
    /// Whether a copy out of the mirror may still be under way.
    is_uploading: bool,
}

pub(crate) fn mirror_source(data_type: DataType) -> String {
    Gpu::source(&[("Value", data_type)], include_str!("mirror.cu"))
}

impl Twin {
    pub fn new(gpu: &Arc<Gpu>, is_exposed: bool) -> Self {
        let state = Mutex::new(State { newer: Some(Side::Device), is_uploading: false });
        Self { gpu: gpu.clone(), mirror: OnceLock::new(), state, is_exposed: is_exposed.into() }
    }

    /// Brings a side up to date for a use.
    pub fn open(&self, storage: &Storage, usage: &Use, is_host_in_use: bool) -> Result<()> {
        let (mut state, side) = (lock(&self.state), usage.side);
        if self.is_exposed.load(Relaxed) {
            self.gpu.enter_exposed();
        }
        if side == Side::Host && self.mirror.get().is_none() {
            let regions = storage.arrays.iter().map(|(region, _)| *region);
            let mirror = Storage::allocate(
                Store::Pinned(&self.gpu),
                storage.data_type,
                regions,
                storage.extras,
                storage.row_multiple,
            )?;
            self.mirror.get_or_init(|| mirror);
        }
        // A solver writes its own arrays without saying so.
        if storage.is_solvers() && !is_host_in_use {
            state.newer.get_or_insert(Side::Device);
        }
        if state.newer.is_some_and(|newer| newer != side) && usage.intent != Intent::Overwrite {
            // Such a mirror is stale again by the next use, so it is worth only what this one reads.
            let is_glance =
                storage.is_solvers() && (side, usage.intent) == (Side::Host, Intent::Read);
            self.copy(storage, side, usage.array.filter(|_| is_glance), &mut state)?;
        }
        if side == Side::Host && std::mem::take(&mut state.is_uploading) {
            self.gpu.wait()?;
        }
        if usage.intent != Intent::Read {
            state.newer = Some(side);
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
            self.copy(storage, Side::Device, None, &mut state)?;
        }
        self.gpu.leave_exposed()
    }

    pub fn end_step(&self, storage: &Storage) -> Result<()> {
        if self.is_exposed.load(Relaxed) {
            self.close(storage, true)?;
            lock(&self.state).newer = Some(Side::Device);
        }
        self.gpu.check()
    }

    /// With `only`, it copies that one of the solver's arrays, and the side stays stale.
    fn copy(
        &self,
        device: &Storage,
        side: Side,
        only: Option<usize>,
        state: &mut State,
    ) -> Result<()> {
        let (gpu, mirror) = (&self.gpu, &**self.mirror.get().expect("the host has asked"));
        let (from, to) = if side == Side::Host { (device, mirror) } else { (mirror, device) };
        if device.is_solvers() {
            let function =
                gpu.function(("mirror", device.data_type), || mirror_source(device.data_type))?;
            let ([a, b, c], arrays) = (device.extras.map(|n| n as u64), device.arrays.len());
            let blocks = (mirror.bytes / arrays.max(1)).div_ceil(8 << 10).min(1024);
            let (skip, arrays) =
                only.map_or((0, arrays), |n| ((n * size_of::<Record>()) as u64, 1));
            let words =
                [from.records(gpu)? + skip, to.records(gpu)? + skip, arrays as u64, a, b, c];
            // SAFETY: those are the kernel's words, and the two have the same arrays.
            unsafe { gpu.launch(function, [blocks, arrays.min(u16::MAX.into())], &words) }?;
        } else {
            // SAFETY: the two were laid out alike, and a pool keeps memory for the work that is queued.
            unsafe {
                gpu.copy(from.bases[0].load(Relaxed), to.bases[0].load(Relaxed), device.bytes)
            }?;
        }
        gpu.count_copy(side == Side::Device);
        *state = State { newer: only.and(state.newer), is_uploading: side == Side::Device };
        if side == Side::Host { gpu.wait() } else { Ok(()) }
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
