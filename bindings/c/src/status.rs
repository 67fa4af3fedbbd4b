//! The boundary that every call passes through: it turns errors and panics into a status and a
//! text, and keeps a callback from calling back in.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_char, c_int};
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::arguments::{c_string, message};
use crate::handles;

/// How a call went: `SEAMLINE_OK`, which is 0, or the kind of error.
pub type seamline_status = c_int;

/// The call succeeded.
pub const SEAMLINE_OK: seamline_status = 0;
/// Seamline refused the call, or the run has failed.
pub const SEAMLINE_ERROR: seamline_status = 1;
/// A null pointer, an impossible count or an unknown constant.
pub const SEAMLINE_BAD_ARGUMENT: seamline_status = 2;
/// A handle that is unset, freed, finished, of another kind or from another thread.
pub const SEAMLINE_BAD_HANDLE: seamline_status = 3;
/// The call was made from inside a map, a transfer, or a function for weights or containers.
pub const SEAMLINE_IN_CALLBACK: seamline_status = 4;
/// A fault in Seamline itself. The run has failed.
pub const SEAMLINE_INTERNAL_ERROR: seamline_status = 5;

/// Why a call failed.
pub(crate) struct Failure {
    pub status: seamline_status,
    pub message: String,
}

pub(crate) type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    pub fn argument(message: impl Into<String>) -> Self {
        Self { status: SEAMLINE_BAD_ARGUMENT, message: message.into() }
    }
}

impl<E: Into<seamline::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self { status: SEAMLINE_ERROR, message: error.into().to_string() }
    }
}

static EXITS_ON_ERROR: AtomicBool = AtomicBool::new(false);

thread_local! {
    static STATUS: Cell<seamline_status> = const { Cell::new(SEAMLINE_OK) };
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
    static LAST_ERROR: RefCell<Option<CString>> = const { RefCell::new(None) };
}

/// Runs the body of the exported function `name`, which returns its status.
#[inline]
pub(crate) fn call(name: &str, body: impl FnOnce() -> Result<()>) -> seamline_status {
    query(name, (), body);
    STATUS.get()
}

/// Runs the body of the exported function `name`, which returns a value, or `fallback` on an error.
#[inline]
pub(crate) fn query<T>(name: &str, fallback: T, body: impl FnOnce() -> Result<T>) -> T {
    let outcome = match IN_CALLBACK.get() {
        true => Err(Failure {
            status: SEAMLINE_IN_CALLBACK,
            message: "a map, transfer, weight or container function cannot call back into Seamline"
                .into(),
        }),
        false => catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| Err(of_panic(panic))),
    };
    STATUS.set(SEAMLINE_OK);
    outcome.unwrap_or_else(|failure| {
        report(name, failure);
        fallback
    })
}

#[cold]
fn of_panic(panic: Box<dyn std::any::Any + Send>) -> Failure {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
    let message = format!("a fault in Seamline: {text}");
    handles::fail_block(&message);
    Failure { status: SEAMLINE_INTERNAL_ERROR, message }
}

#[cold]
fn report(name: &str, Failure { status, message }: Failure) {
    // The library's own messages name their object. Those of the boundary need the call.
    let message = if status == SEAMLINE_ERROR { message } else { format!("{name}: {message}") };
    if EXITS_ON_ERROR.load(Relaxed) {
        let _ = writeln!(std::io::stderr(), "error: {message}");
        handles::fail_block(&message);
        std::process::exit(1);
    }
    STATUS.set(status);
    replace_last_error(Some(c_string(&message)));
}

fn replace_last_error(text: Option<CString>) -> Option<CString> {
    // The text is gone once the thread is ending, when a static destructor may still call.
    LAST_ERROR.try_with(|last| last.replace(text)).ok().flatten()
}

/// Runs the solver's own code, which may not call back in.
pub(crate) fn in_callback<T>(callback: impl FnOnce() -> T) -> T {
    IN_CALLBACK.set(true);
    let result = callback();
    IN_CALLBACK.set(false);
    result
}

/// As [`in_callback`], for code that returns a status. The error has the text that it left.
pub(crate) fn in_fallible_callback(callback: impl FnOnce() -> c_int) -> seamline::Result<()> {
    let earlier = replace_last_error(None);
    let status = in_callback(callback);
    match (status, replace_last_error(earlier)) {
        (SEAMLINE_OK, _) => Ok(()),
        (_, Some(text)) => Err(seamline::Error::new(text.to_string_lossy())),
        (_, None) => Err(seamline::Error::new(format!("the solver's function returned {status}"))),
    }
}

/// From now on, any error on any thread prints its message, fails the run and exits the program,
/// so that no call needs checking. With 0, errors are returned again.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_exit_on_error(enabled: c_int) {
    EXITS_ON_ERROR.store(enabled != 0, Relaxed);
}

/// The status of this thread's latest call. It is how to check a call that returns a value.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_last_status() -> seamline_status {
    STATUS.get()
}

/// The text of this thread's latest error, or "". It is valid until the next error.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_last_error() -> *const c_char {
    let text = LAST_ERROR.try_with(|last| last.borrow().as_ref().map(|text| text.as_ptr()));
    text.ok().flatten().unwrap_or(c"".as_ptr())
}

/// Says why a map or a transfer is failing. Returns `SEAMLINE_ERROR`, for the callback to return.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_callback_error(text: *const c_char) -> seamline_status {
    // SAFETY: the caller passes text or null.
    replace_last_error(Some(c_string(&unsafe { message(text) })));
    SEAMLINE_ERROR
}
