//! Errors in both directions. An exception in a callback crosses the library as its traceback,
//! and is raised again as itself when the library's call returns.

use std::cell::Cell;

use pyo3::prelude::*;

pyo3::import_exception!(seamline._errors, Error);

thread_local!(static CROSSING: Cell<Option<PyErr>> = const { Cell::new(None) });

/// The exception for an error of the library.
pub fn raise(error: impl Into<seamline::Error>) -> PyErr {
    CROSSING.take().unwrap_or_else(|| Error::new_err(error.into().to_string()))
}

/// Runs Python code from inside a call of the library, which must fail if this does.
pub fn call_back<T>(call: impl FnOnce(Python<'_>) -> PyResult<T>) -> seamline::Result<T> {
    Python::attach(|py| {
        call(py).map_err(|exception| {
            let text = describe(py, &exception).unwrap_or_else(|_| exception.to_string());
            CROSSING.set(Some(exception));
            seamline::Error::new(text)
        })
    })
}

fn describe(py: Python<'_>, exception: &PyErr) -> PyResult<String> {
    let value = exception.clone_ref(py).into_value(py);
    py.import("seamline._errors")?.call_method1("describe", (value,))?.extract()
}
