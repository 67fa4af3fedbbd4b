//! Letting a GPU reach memory of another process: its device memory, or its arena on the host.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::driver::{call, sys};
use super::{Buffer, Gpu, Kind};
use crate::error::{Error, Result};
use crate::lock;

/// What leads another process of the node to a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Export {
    /// CUDA's handle of the allocation that it lies in.
    pub handle: [[u8; 32]; 2],
    /// Where in that allocation.
    pub offset: usize,
}

/// An allocation of another process, opened in this one.
#[derive(Debug)]
pub struct Import {
    gpu: Arc<Gpu>,
    address: u64,
}

/// Host memory that has been pinned, and where kernels find it.
#[derive(Debug)]
pub(crate) struct Registration {
    gpu: Arc<Gpu>,
    host: usize,
    pub address: u64,
}

impl Buffer {
    /// The way to this buffer of device memory. Its allocation then lasts as long as the process.
    pub fn export(&self) -> Result<Export> {
        let (mut handle, _bound) = (sys::CUipcMemHandle { reserved: [0; 64] }, self.gpu.bind()?);
        // SAFETY: the slab is the start of an allocation.
        unsafe { call!(cuIpcGetMemHandle(&mut handle, self.chunk.slab)) }?;
        lock(&self.gpu.pools[Kind::Device as usize]).exported.insert(self.chunk.slab);
        let handle = [0, 32].map(|first| std::array::from_fn(|n| handle.reserved[first + n] as u8));
        Ok(Export { handle, offset: (self.chunk.address - self.chunk.slab) as usize })
    }
}

impl Gpu {
    /// Opens the allocation of an export.
    pub fn import(self: &Arc<Self>, export: &Export) -> Result<Import> {
        let reserved = std::array::from_fn(|n| export.handle.as_flattened()[n] as _);
        let (mut address, _bound) = (0, self.bind()?);
        let with_peers = sys::CUipcMem_flags::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS as u32;
        // SAFETY: the driver checks the handle.
        unsafe {
            call!(cuIpcOpenMemHandle_v2(&mut address, sys::CUipcMemHandle { reserved }, with_peers))
        }?;
        Ok(Import { gpu: self.clone(), address })
    }

    /// # Safety
    /// The memory stays mapped until the result is dropped.
    pub(crate) unsafe fn register(
        self: &Arc<Self>,
        start: *mut u8,
        bytes: usize,
    ) -> Result<Registration> {
        let (mut address, _bound) = (0, self.bind()?);
        // SAFETY: by the caller's promise.
        unsafe { call!(cuMemHostRegister_v2(start.cast(), bytes, sys::CU_MEMHOSTREGISTER_DEVICEMAP)) }.map_err(|cause| {
            Error::Gpu(format!("cannot pin {bytes} bytes of shared memory: {cause}\n  help: SEAMLINE_ROUTE=mpi does without"))
        })?;
        // SAFETY: it has just been registered.
        unsafe { call!(cuMemHostGetDevicePointer_v2(&mut address, start.cast(), 0)) }?;
        Ok(Registration { gpu: self.clone(), host: start.expose_provenance(), address })
    }
}

impl Import {
    /// The first byte of the allocation.
    pub fn start(&self) -> *mut u8 {
        std::ptr::without_provenance_mut(self.address as usize)
    }
}

impl Drop for Import {
    fn drop(&mut self) {
        if let (Ok(()), Ok(_bound)) = (self.gpu.wait(), self.gpu.bind()) {
            // SAFETY: it was opened, and no work on it is left.
            let _ = unsafe { call!(cuIpcCloseMemHandle(self.address)) };
        }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        if let (_, Ok(_bound)) = (self.gpu.wait(), self.gpu.bind()) {
            // SAFETY: it was registered, and no work on it is left.
            let _ = unsafe {
                call!(cuMemHostUnregister(std::ptr::with_exposed_provenance_mut(self.host)))
            };
        }
    }
}
