//! Blocks and fields belong to the thread that joined, but Python hands objects to any thread.
//! This keeps them at home, and lets other threads run while that one waits.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::thread::{self, ThreadId};

use pyo3::prelude::*;

use crate::errors::{Error, raise};

thread_local!(static THIS_THREAD: ThreadId = thread::current().id());

/// A value that only the thread which made it can reach.
pub struct AtHome<T> {
    value: ManuallyDrop<T>,
    home: ThreadId,
}

// SAFETY: no other thread reads or drops the value.
unsafe impl<T> Send for AtHome<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for AtHome<T> {}

impl<T> AtHome<T> {
    pub fn new(value: T) -> Self {
        Self { value: ManuallyDrop::new(value), home: THIS_THREAD.with(|id| *id) }
    }

    fn is_home(&self) -> bool {
        THIS_THREAD.with(|id| *id == self.home)
    }

    pub fn get(&self) -> PyResult<&T> {
        match self.is_home() {
            true => Ok(&self.value),
            false => Err(Error::new_err(
                "only the thread that joined can call a block or a field: give others the arrays",
            )),
        }
    }
}

impl<T> Drop for AtHome<T> {
    /// The garbage collector may run on another thread, and the value is then leaked.
    fn drop(&mut self) {
        if self.is_home() {
            // SAFETY: the value is not used again.
            unsafe { ManuallyDrop::drop(&mut self.value) }
        }
    }
}

/// Makes a call that may wait for other ranks, with the GIL released.
/// `call` must capture nothing that is bound to the interpreter.
pub fn waiting<T>(py: Python<'_>, call: impl FnOnce() -> seamline::Result<T>) -> PyResult<T> {
    let call = Stays(call);
    py.detach(move || Stays(call.into_inner()())).0.map_err(raise)
}

struct Stays<T>(T);

// SAFETY: `detach` runs its closure on the calling thread, so the value goes to no other.
unsafe impl<T> Send for Stays<T> {}

impl<T> Stays<T> {
    fn into_inner(self) -> T {
        self.0
    }
}
