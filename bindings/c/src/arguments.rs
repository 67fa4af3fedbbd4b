//! Checks of what C passes in: pointers, counts and text.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char};

use crate::status::{Failure, Result};

/// An argument that may not be null.
#[inline]
pub(crate) fn required<T>(pointer: Option<T>, what: &str) -> Result<T> {
    pointer.ok_or_else(|| Failure::argument(format!("`{what}` is null")))
}

/// A count or a position, which is at most `limit`.
#[inline]
pub(crate) fn bounded(number: impl Into<i64>, limit: usize, what: &str) -> Result<usize> {
    let number = number.into();
    let fitting = usize::try_from(number).ok().filter(|&number| number <= limit);
    fitting.ok_or_else(|| Failure::argument(format!("`{what}` is {number}, not 0 to {limit}")))
}

/// A number whose upper limit the library checks.
#[inline]
pub(crate) fn natural(number: impl Into<i64>, what: &str) -> Result<usize> {
    let number = number.into();
    usize::try_from(number).map_err(|_| Failure::argument(format!("`{what}` is {number}, below 0")))
}

/// As [`natural`], for each of a list.
pub(crate) fn naturals(numbers: &[impl Copy + Into<i64>], what: &str) -> Result<Vec<usize>> {
    numbers.iter().map(|&number| natural(number, what)).collect()
}

/// The item at a position that the solver chose.
#[inline]
pub(crate) fn item<'a, T>(items: &'a [T], number: i64, what: &str) -> Result<&'a T> {
    usize::try_from(number).ok().and_then(|number| items.get(number)).ok_or_else(|| {
        Failure::argument(format!("there are {} {what}, and none numbered {number}", items.len()))
    })
}

/// `count` values, of which there may be `limit` at most.
///
/// # Safety
/// `first` is null, or leads to `count` values that outlive the result.
pub(crate) unsafe fn list<'a, T>(
    first: *const T,
    count: impl Into<i64>,
    limit: usize,
    what: &str,
) -> Result<&'a [T]> {
    match bounded(count, limit, &format!("the count of {what}"))? {
        0 => Ok(&[]),
        _ if first.is_null() => required(None, what),
        _ if !first.is_aligned() => Err(Failure::argument(format!("`{what}` is misaligned"))),
        // SAFETY: by the caller's promise and the checks above.
        count => Ok(unsafe { std::slice::from_raw_parts(first, count) }),
    }
}

/// Checks that the caller has passed room for just the `needed` results, and gives their number.
pub(crate) fn room<T>(first: *mut T, count: i64, needed: usize, what: &str) -> Result<usize> {
    if count != needed as i64 {
        return Err(Failure::argument(format!("there are {needed} {what}, but room for {count}")));
    }
    required((needed == 0 || !first.is_null()).then_some(needed), what)
}

/// Text that may be null.
///
/// # Safety
/// `text` is null, or ends with a NUL and outlives the result.
pub(crate) unsafe fn optional_text<'a>(text: *const c_char, what: &str) -> Result<Option<&'a str>> {
    // SAFETY: by the caller's promise.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str());
    text.transpose().map_err(|_| Failure::argument(format!("`{what}` is not UTF-8")))
}

/// Text that may not be null.
///
/// # Safety
/// As for [`optional_text`].
pub(crate) unsafe fn required_text<'a>(text: *const c_char, what: &str) -> Result<&'a str> {
    // SAFETY: by the caller's promise.
    required(unsafe { optional_text(text, what) }?, what)
}

/// The argument `name`.
///
/// # Safety
/// As for [`optional_text`].
pub(crate) unsafe fn name_of<'a>(name: *const c_char) -> Result<&'a str> {
    // SAFETY: by the caller's promise.
    unsafe { required_text(name, "name") }
}

/// The names in a list with commas.
pub(crate) fn names(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|name| !name.is_empty())
}

/// The solver's account of a failure, which is never refused.
///
/// # Safety
/// As for [`optional_text`].
pub(crate) unsafe fn message(text: *const c_char) -> String {
    match text.is_null() {
        true => "the solver failed, and gave no message".into(),
        // SAFETY: by the caller's promise.
        false => unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned(),
    }
}

/// `text` without the NULs that would cut it short.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}
