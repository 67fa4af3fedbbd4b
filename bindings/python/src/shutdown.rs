//! The end of MPI in a Python process. It comes after the interpreter's, since until then any
//! `atexit` handler or destructor may use mpi4py.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pyo3::prelude::*;
use seamline::mpi::topology::{Communicator, SimpleCommunicator};
use seamline::mpi::{self, ffi};

// The interpreter passes nothing to an exit function.
static STARTED_MPI: AtomicBool = AtomicBool::new(false);
static ENDED_WELL: AtomicBool = AtomicBool::new(false);

/// Takes over the end of MPI from a block that has just joined.
pub fn take_over(_py: Python<'_>, block: &seamline::Block) {
    STARTED_MPI.store(block.keep_mpi(), Relaxed);
    // SAFETY: the GIL is held, and an extension module is never unloaded.
    unsafe { pyo3::ffi::Py_AtExit(Some(at_exit)) };
}

/// Notes whether the other ranks can be expected to finalise too.
pub fn set_ended_well(is_well: bool) {
    ENDED_WELL.store(is_well, Relaxed);
}

extern "C" fn at_exit() {
    if mpi::is_finalized() {
        return;
    }
    match (ENDED_WELL.load(Relaxed), STARTED_MPI.load(Relaxed)) {
        // SAFETY: MPI is running, and no Python code is left that could use it.
        (true, true) => _ = unsafe { ffi::MPI_Finalize() },
        // mpi4py would finalise next, and wait there for ranks that wait for this one.
        (false, false) if SimpleCommunicator::world().size() > 1 => std::process::exit(1),
        _ => {}
    }
}
