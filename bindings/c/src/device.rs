//! A block's GPU: whether there is one, where fields live, the solver's stream, and counts.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};

use seamline::Side;

use crate::arguments::required;
use crate::handles::{seamline_block, seamline_field};
use crate::status::{Failure, Result, call, query, seamline_status};

/// Where values are. A side can be joined to a `seamline_access` with `|`.
pub type seamline_side = c_int;

/// In the CPU's memory.
pub const SEAMLINE_HOST: seamline_side = 16;
/// In the GPU's.
pub const SEAMLINE_DEVICE: seamline_side = 32;

pub(crate) fn side(code: seamline_side) -> Result<Side> {
    match code {
        SEAMLINE_HOST => Ok(Side::Host),
        SEAMLINE_DEVICE => Ok(Side::Device),
        _ => Err(Failure::argument("`side` is SEAMLINE_HOST or SEAMLINE_DEVICE")),
    }
}

pub(crate) fn side_code(side: Side) -> seamline_side {
    match side {
        Side::Host => SEAMLINE_HOST,
        Side::Device => SEAMLINE_DEVICE,
    }
}

/// Returns whether this process can use a GPU.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_has_gpu() -> c_int {
    query("seamline_has_gpu", 0, || Ok(seamline::has_gpu().into()))
}

/// Chooses where Seamline allocates the fields over grids and points that are declared from here
/// on, unless they say otherwise.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_allocate_on(
    block: seamline_block,
    side: seamline_side,
) -> seamline_status {
    call("seamline_allocate_on", || Ok(block.get()?.allocate_on(self::side(side)?)?))
}

/// Returns the side that a field lives on, where links and ghost fills work, or 0 on an error.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_field_side(field: seamline_field) -> seamline_side {
    query("seamline_field_side", 0, || Ok(side_code(field.get()?.side())))
}

/// Names the `cudaStream_t` on which the solver uses its fields; NULL is the legacy default stream.
/// Seamline then queues its own work there, and no longer waits for the whole GPU. The stream stays
/// valid until it is replaced or the block finishes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_set_stream(
    block: seamline_block,
    stream: *mut c_void,
) -> seamline_status {
    // SAFETY: the caller lends a stream of this rank's GPU.
    call("seamline_set_stream", || Ok(unsafe { block.get()?.set_stream(stream) }?))
}

/// Waits for the work that Seamline has queued on the GPU, and gives any error of it.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_gpu_wait(block: seamline_block) -> seamline_status {
    call("seamline_gpu_wait", || Ok(block.get()?.gpu()?.wait()?))
}

/// What Seamline has had a GPU do.
#[repr(C)]
pub struct seamline_counts {
    /// Kernel launches.
    pub launches: i64,
    /// Copies of a field, or of one of its arrays, from the host and to it.
    pub uploads: i64,
    pub downloads: i64,
}

/// What Seamline has had this rank's GPU do so far.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_gpu_counts(
    block: seamline_block,
    counts: Option<&mut seamline_counts>,
) -> seamline_status {
    call("seamline_gpu_counts", || {
        let (counts, known) = (required(counts, "counts")?, block.get()?.gpu()?.counts());
        let [launches, uploads, downloads] =
            [known.launches, known.uploads, known.downloads].map(|n| n as i64);
        *counts = seamline_counts { launches, uploads, downloads };
        Ok(())
    })
}
