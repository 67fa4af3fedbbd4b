//! Arenas of device memory and of pinned host memory. What is dropped is kept for the next buffer
//! of about its size, so a temporary costs no call of the driver and no wait.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Gpu;
use super::driver::{call, sys};
use crate::error::{Error, Result};
use crate::lock;

/// The driver is asked only for multiples of this, so that an export shows a peer nothing else.
const SLAB: usize = 2 << 20;
const SMALLEST: usize = 512;

/// The two kinds of memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// On the GPU.
    Device,
    /// On the host, where kernels reach it at the same address.
    Pinned,
}

/// Part or all of one allocation of the driver's, which starts at `slab`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Chunk {
    pub slab: u64,
    pub address: u64,
    bytes: usize,
}

pub(super) struct Pool {
    kind: Kind,
    /// Chunks by size and address.
    free: BTreeMap<(usize, u64), Chunk>,
    /// The most bytes of whole allocations to keep for reuse.
    most_idle: usize,
    /// What is left of the slab that small chunks are cut from.
    rest: Option<Chunk>,
    /// Slabs that other processes may have open, and that CUDA therefore forbids to free.
    pub exported: BTreeSet<u64>,
}

/// Memory from one of a GPU's arenas. It may be dropped while queued work still uses it.
#[derive(Debug)]
pub struct Buffer {
    pub(super) gpu: Arc<Gpu>,
    kind: Kind,
    pub(super) chunk: Chunk,
}

impl Pool {
    pub fn new(kind: Kind, most_idle: usize) -> Self {
        Self { kind, free: BTreeMap::new(), most_idle, rest: None, exported: BTreeSet::new() }
    }

    fn reuse(&mut self, bytes: usize) -> Option<Chunk> {
        let key = *self.free.range((bytes, 0)..=(bytes + bytes / 8, u64::MAX)).next()?.0;
        self.free.remove(&key)
    }

    fn grow(&mut self, bytes: usize) -> Result<Chunk> {
        if bytes >= SLAB {
            return self.fetch(bytes);
        }
        let rest =
            self.rest.filter(|rest| rest.bytes >= bytes).map_or_else(|| self.fetch(SLAB), Ok)?;
        self.rest =
            Some(Chunk { address: rest.address + bytes as u64, bytes: rest.bytes - bytes, ..rest });
        Ok(Chunk { bytes, ..rest })
    }

    fn fetch(&self, bytes: usize) -> Result<Chunk> {
        let (mut slab, mut host) = (0, std::ptr::null_mut());
        // SAFETY: the context is current.
        unsafe {
            match self.kind {
                Kind::Device => call!(cuMemAlloc_v2(&mut slab, bytes)),
                Kind::Pinned => {
                    call!(cuMemHostAlloc(&mut host, bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP))
                }
            }
        }?;
        let slab = slab.max(host.expose_provenance() as u64);
        Ok(Chunk { slab, address: slab, bytes })
    }

    /// The idle chunks that could go back to the driver, the largest first.
    fn idle(&self) -> impl Iterator<Item = &Chunk> {
        self.free
            .range((SLAB, 0)..)
            .rev()
            .map(|(_, chunk)| chunk)
            .filter(|chunk| !self.exported.contains(&chunk.slab))
    }

    fn idle_bytes(&self) -> usize {
        self.idle().map(|chunk| chunk.bytes).sum()
    }

    /// Frees idle allocations down to so many bytes. The context is current, and the GPU at rest.
    pub fn trim(&mut self, keep: usize) {
        let mut idle = self.idle_bytes();
        while let Some(chunk) = { self.idle().next().copied().filter(|_| idle > keep) } {
            self.free.remove(&(chunk.bytes, chunk.address));
            idle -= chunk.bytes;
            // SAFETY: it is a whole allocation of this kind, and nothing uses it.
            let _ = unsafe {
                match self.kind {
                    Kind::Device => call!(cuMemFree_v2(chunk.slab)),
                    Kind::Pinned => call!(cuMemFreeHost(std::ptr::with_exposed_provenance_mut(
                        chunk.slab as usize
                    ))),
                }
            };
        }
    }
}

impl Gpu {
    /// At least `bytes` bytes, with any contents, aligned to 512.
    pub fn allocate(self: &Arc<Self>, kind: Kind, bytes: usize) -> Result<Buffer> {
        let refuse = |cause| {
            Error::Gpu(format!(
                "cannot get {bytes} bytes of {} memory: {cause}",
                format!("{kind:?}").to_lowercase()
            ))
        };
        let rounded = if bytes < SLAB {
            Some(bytes.max(SMALLEST).next_power_of_two())
        } else {
            bytes.checked_next_multiple_of(SLAB)
        };
        let rounded = rounded
            .filter(|&bytes| bytes < 1 << 56)
            .ok_or_else(|| refuse("no machine has that much".into()))?;
        let (mut pool, _bound) = (lock(&self.pools[kind as usize]), self.bind()?);
        let chunk = match pool.reuse(rounded) {
            // The host's own accesses do not queue behind the kernels that used it last.
            Some(chunk) if kind == Kind::Pinned => self.wait().map(|()| chunk)?,
            Some(chunk) => chunk,
            None => pool.grow(rounded).or_else(|_| {
                self.wait()?;
                pool.trim(0);
                pool.grow(rounded).map_err(|cause| refuse(cause.to_string()))
            })?,
        };
        Ok(Buffer { gpu: self.clone(), kind, chunk })
    }

    /// Device memory that holds `records`.
    pub fn upload<T: Copy>(self: &Arc<Self>, records: &[T]) -> Result<Buffer> {
        let buffer = self.allocate(Kind::Device, size_of_val(records))?;
        // SAFETY: both have the size.
        unsafe { self.copy(records.as_ptr().cast(), buffer.start(), size_of_val(records)) }?;
        Ok(buffer)
    }
}

impl Buffer {
    /// The first byte.
    pub fn start(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.chunk.address as usize)
    }

    /// Queues the setting of every four bytes to `pattern`.
    pub fn fill(&self, pattern: u32) -> Result<()> {
        let (gpu, Chunk { address, bytes, .. }) = (&self.gpu, self.chunk);
        let _bound = gpu.prepare()?;
        // SAFETY: the range is this buffer's.
        unsafe { call!(cuMemsetD32Async(address, pattern, bytes / 4, gpu.stream().cast())) }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let mut pool = lock(&self.gpu.pools[self.kind as usize]);
        pool.free.insert((self.chunk.bytes, self.chunk.address), self.chunk);
        if self.chunk.bytes >= SLAB
            && pool.idle_bytes() > pool.most_idle
            && let (Ok(()), Ok(_bound)) = (self.gpu.wait(), self.gpu.bind())
        {
            let keep = pool.most_idle;
            pool.trim(keep);
        }
    }
}
