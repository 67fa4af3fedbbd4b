//! A rank's GPU: its memory, its kernels, and the one stream on which all of Seamline's work goes.
//!
//! Work on that stream is in order, so memory can be used again as soon as it is dropped. Memory
//! that the solver can reach is **exposed**. Unless the solver has named its stream, Seamline waits
//! for all streams before it touches such memory, and for its own before it hands it back.
#![allow(unsafe_code)]

mod cache;
pub(crate) mod driver;
mod kernels;
mod nvrtc;
mod pool;
mod sharing;

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};
use std::sync::{Arc, Mutex};

pub use self::driver::count;
use self::driver::{call, sys};
use self::kernels::Kernels;
pub use self::kernels::{Function, Table};
pub use self::nvrtc::{NVRTC_VAR, compile};
use self::pool::Pool;
pub use self::pool::{Buffer, Kind};
pub(crate) use self::sharing::Registration;
pub use self::sharing::{Export, Import};
use crate::error::Result;

/// A handle of the driver's, which any thread may use.
#[derive(Clone, Copy, Debug)]
struct Handle<T>(*mut T);

// SAFETY: the driver's calls are safe to make from any thread.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<T> {}

/// One GPU, through the primary context that CUDA's runtime and the libraries on it also use.
pub struct Gpu {
    context: Handle<sys::CUctx_st>,
    /// Its number among those that the process sees.
    pub number: i32,
    /// Its product name.
    pub name: String,
    /// The same in every process that uses it.
    pub uuid: [u8; 16],
    /// Its compute capability, such as 90.
    architecture: u32,
    /// The most blocks of a kernel that one multiprocessor can hold.
    most_blocks: u32,
    driver: u32,
    stream: AtomicPtr<sys::CUstream_st>,
    /// Puts work of two streams in order.
    event: Handle<sys::CUevent_st>,
    /// Whether the solver has named its stream.
    is_ordered: AtomicBool,
    /// Whether other streams may be using memory that is about to be touched.
    needs_barrier: AtomicBool,
    /// Whether work has been queued since the last wait.
    is_busy: AtomicBool,
    pools: [Mutex<Pool>; 2],
    kernels: Kernels,
    counts: [AtomicU64; 3],
}

/// What Seamline has had a GPU do.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    /// Kernel launches.
    pub launches: u64,
    /// Copies of a field from the host.
    pub uploads: u64,
    /// Copies of a field to the host.
    pub downloads: u64,
}

/// Keeps the GPU's context current on this thread.
struct Bound {
    has_pushed: bool,
}

impl Drop for Bound {
    fn drop(&mut self) {
        if self.has_pushed {
            // SAFETY: this undoes the push of `bind`.
            let _ = unsafe { call!(cuCtxPopCurrent_v2(&mut null_mut())) };
        }
    }
}

impl std::fmt::Debug for Gpu {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

impl Gpu {
    /// The GPU that this thread has already chosen, or else the first that the process sees.
    pub fn open() -> Result<Arc<Self>> {
        use sys::CUdevice_attribute::*;
        let driver = driver::start()?;
        let (mut current, mut context, mut number, mut event) =
            (null_mut(), null_mut(), 0, null_mut());
        let (mut name, mut uuid, mut version, mut bytes) =
            ([0u8; 256], sys::CUuuid { bytes: [0; 16] }, [0; 2], 0);
        let mut threads = 0;
        // SAFETY: each call gets room for what it gives. The context is never released, since
        // other ranks may have some of its memory open until they end.
        unsafe {
            call!(cuCtxGetCurrent(&mut current))?;
            if !current.is_null() {
                call!(cuCtxGetDevice(&mut number))?;
            }
            call!(cuDevicePrimaryCtxRetain(&mut context, number))?;
            // An MPI that takes device pointers needs a current context too.
            if current.is_null() {
                call!(cuCtxSetCurrent(context))?;
            }
            call!(cuDeviceGetName(name.as_mut_ptr().cast(), 255, number))?;
            call!(cuDeviceGetUuid_v2(&mut uuid, number))?;
            call!(cuDeviceTotalMem_v2(&mut bytes, number))?;
            call!(cuDeviceGetAttribute(
                &mut version[0],
                CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                number
            ))?;
            call!(cuDeviceGetAttribute(
                &mut version[1],
                CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                number
            ))?;
            call!(cuDeviceGetAttribute(
                &mut threads,
                CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
                number
            ))?;
            let _bound = bind(context)?;
            call!(cuEventCreate(&mut event, sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32))?;
        }
        let _bound = bind(context)?;
        Ok(Arc::new(Self {
            context: Handle(context),
            number,
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
            uuid: uuid.bytes.map(|byte| byte as u8),
            architecture: (10 * version[0] + version[1]) as u32,
            most_blocks: threads as u32 / kernels::THREADS,
            driver,
            stream: AtomicPtr::default(),
            event: Handle(event),
            is_ordered: AtomicBool::new(false),
            needs_barrier: AtomicBool::new(false),
            is_busy: AtomicBool::new(false),
            pools: [Kind::Device, Kind::Pinned].map(|kind| Mutex::new(Pool::new(kind, bytes / 4))),
            kernels: Kernels::new()?,
            counts: Default::default(),
        }))
    }

    fn bind(&self) -> Result<Bound> {
        bind(self.context.0)
    }

    /// The `cudaStream_t` on which Seamline works: the solver's, or else null for the legacy default.
    pub fn stream(&self) -> *mut c_void {
        self.stream.load(Relaxed).cast()
    }

    /// Whether the solver has named its stream.
    pub fn is_ordered(&self) -> bool {
        self.is_ordered.load(Relaxed)
    }

    /// Puts all further work on the solver's `cudaStream_t`, after all that has been queued, and
    /// waits for other streams no more. With none, it goes back to waiting.
    ///
    /// # Safety
    /// The stream is of this GPU, and stays valid until it is replaced.
    pub unsafe fn set_stream(&self, stream: Option<*mut c_void>) -> Result<()> {
        match stream.filter(|_| self.is_ordered()) {
            // SAFETY: by the caller's promise.
            Some(stream) => unsafe { self.order(self.stream(), stream) }?,
            None => {
                self.enter_exposed();
                self.wait()?;
            }
        }
        self.stream.store(stream.unwrap_or(null_mut()).cast(), Relaxed);
        self.is_ordered.store(stream.is_some(), Relaxed);
        Ok(())
    }

    /// Has all later work on the stream `then` wait for what has been queued on `first`.
    ///
    /// # Safety
    /// Both are streams of this GPU.
    pub unsafe fn order(&self, first: *mut c_void, then: *mut c_void) -> Result<()> {
        let _bound = self.bind()?;
        // SAFETY: by the caller's promise. A wait takes the event as it stands, so one is enough.
        unsafe {
            if first != then {
                call!(cuEventRecord(self.event.0, first.cast()))?;
                call!(cuStreamWaitEvent(then.cast(), self.event.0, 0))?;
            }
        }
        Ok(())
    }

    /// Waits for all that has been queued on Seamline's stream, and gives any error of it.
    pub fn wait(&self) -> Result<()> {
        let _bound = self.prepare()?;
        self.is_busy.store(false, Relaxed);
        // SAFETY: the stream is valid.
        unsafe { call!(cuStreamSynchronize(self.stream().cast())) }?;
        self.check()
    }

    /// Gets ready to queue work, which then counts as queued.
    fn prepare(&self) -> Result<Bound> {
        let bound = self.bind()?;
        if self.needs_barrier.swap(false, Relaxed) {
            // SAFETY: the context is current.
            unsafe { call!(cuCtxSynchronize()) }?;
        }
        self.is_busy.store(true, Relaxed);
        Ok(bound)
    }

    /// Says that exposed memory is about to be used.
    pub(crate) fn enter_exposed(&self) {
        self.needs_barrier.store(!self.is_ordered(), Relaxed);
    }

    /// Says that exposed memory is the solver's again.
    pub(crate) fn leave_exposed(&self) -> Result<()> {
        if self.is_busy.load(Relaxed) && !self.is_ordered() { self.wait() } else { Ok(()) }
    }

    /// Queues a copy between any memory that the GPU reaches, or out of any of the host's.
    ///
    /// # Safety
    /// Both ranges are valid until it is done; ordinary host memory only until this returns.
    pub unsafe fn copy(&self, from: *const u8, to: *mut u8, bytes: usize) -> Result<()> {
        let _bound = self.prepare()?;
        // SAFETY: by the caller's promise.
        unsafe {
            call!(cuMemcpyAsync(to.addr() as u64, from.addr() as u64, bytes, self.stream().cast()))
        }
    }

    pub(crate) fn count_copy(&self, is_upload: bool) {
        self.counts[if is_upload { 1 } else { 2 }].fetch_add(1, Relaxed);
    }

    /// What Seamline has had it do so far.
    pub fn counts(&self) -> Counts {
        let [launches, uploads, downloads] =
            self.counts.each_ref().map(|count| count.load(Relaxed));
        Counts { launches, uploads, downloads }
    }
}

fn bind(context: sys::CUcontext) -> Result<Bound> {
    let mut current = null_mut();
    // SAFETY: the context is never released.
    unsafe {
        call!(cuCtxGetCurrent(&mut current))?;
        if current != context {
            call!(cuCtxPushCurrent_v2(context))?;
        }
    }
    Ok(Bound { has_pushed: current != context })
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // At the end of a process the driver may have gone first, and then nothing is left to free.
        if let (Ok(()), Ok(_bound)) = (self.wait(), self.bind()) {
            self.pools.iter().for_each(|pool| crate::lock(pool).trim(0));
        }
    }
}
