//! Joining and leaving a job, and what a block knows of itself.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};
use std::ptr::null;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use seamline::{Block, Error};

use crate::arguments::{item, message, required};
use crate::handles::{self, lasting, seamline_block};
use crate::status::{Result, call, query, seamline_status};

/// A program is one block, which is what lets `seamline_finish` free every handle.
static HAS_JOINED: AtomicBool = AtomicBool::new(false);

fn join(
    block: Option<&mut seamline_block>,
    join: impl FnOnce() -> seamline::Result<Block>,
) -> Result<()> {
    let block = required(block, "block")?;
    if HAS_JOINED.swap(true, Relaxed) {
        return Err(Error::new("this program has already joined").into());
    }
    *block = seamline_block::new(join().inspect_err(|_| HAS_JOINED.store(false, Relaxed))?)?;
    Ok(())
}

/// Joins the job that this program was started in. It initialises MPI unless the solver has.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_join(block: Option<&mut seamline_block>) -> seamline_status {
    call("seamline_join", || join(block, seamline::join))
}

/// As `seamline_join`, with the Fortran handle of the communicator of the solver's own ranks.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_join_with_handle(
    comm: c_int,
    block: Option<&mut seamline_block>,
) -> seamline_status {
    call("seamline_join_with", || join(block, || seamline::join_with_handle(comm)))
}

/// Leaves the job, and finalises MPI if joining initialised it. Before the last window is over it
/// fails the run. Either way it frees every handle, and the arrays that Seamline allocated.
/// Collective.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_finish(block: seamline_block) -> seamline_status {
    call("seamline_finish", || {
        let block = block.get()?;
        handles::clear();
        Ok(Rc::into_inner(block).expect("no other call is under way").finish()?)
    })
}

/// Fails the run with the solver's own message. The program should then exit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_fail(
    block: seamline_block,
    text: *const c_char,
) -> seamline_status {
    // SAFETY: the caller passes text or null.
    call("seamline_fail", || block.get().map(|block| block.fail(&unsafe { message(text) })))
}

/// Returns the block's name in the case file, or NULL on an error.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_name(block: seamline_block) -> *const c_char {
    query("seamline_name", null(), || Ok(lasting(block.get()?.name())))
}

/// Returns the run directory, or NULL on an error.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_output(block: seamline_block) -> *const c_char {
    query("seamline_output", null(), || Ok(lasting(&block.get()?.output().to_string_lossy())))
}

/// Returns this rank's number in the block, or -1 on an error.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_rank(block: seamline_block) -> c_int {
    query("seamline_rank", -1, || Ok(block.get()?.rank() as c_int))
}

/// Returns the number of ranks in the block, or -1 on an error.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_size(block: seamline_block) -> c_int {
    query("seamline_size", -1, || Ok(block.get()?.size() as c_int))
}

/// Returns the number of threads that this rank may use, or -1 on an error.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_threads(block: seamline_block) -> c_int {
    query("seamline_threads", -1, || Ok(block.get()?.threads() as c_int))
}

/// The Fortran handle of the communicator that the solver uses in place of MPI_COMM_WORLD.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_comm_handle(
    block: seamline_block,
    comm: Option<&mut c_int>,
) -> seamline_status {
    call("seamline_comm", || {
        *required(comm, "comm")? = block.get()?.comm_handle();
        Ok(())
    })
}

/// What one link brings to this rank from one other in each exchange.
#[repr(C)]
pub struct seamline_traffic {
    /// The link, as messages name it.
    pub link: *const c_char,
    /// "local", "split", "push", "pull", "ring" or "mpi".
    pub route: *const c_char,
    pub bytes: i64,
}

/// Returns the number of entries in this rank's traffic, or -1 on an error.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_traffic_count(block: seamline_block) -> i64 {
    query("seamline_traffic_count", -1, || Ok(block.get()?.traffic().len() as i64))
}

/// One entry of this rank's traffic.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_traffic_entry(
    block: seamline_block,
    number: i64,
    traffic: Option<&mut seamline_traffic>,
) -> seamline_status {
    call("seamline_traffic_entry", || {
        let all = block.get()?.traffic();
        let entry = item(&all, number, "entries")?;
        *required(traffic, "traffic")? = seamline_traffic {
            link: lasting(&entry.link),
            route: lasting(&format!("{:?}", entry.route).to_lowercase()),
            bytes: entry.bytes as i64,
        };
        Ok(())
    })
}
