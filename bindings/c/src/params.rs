//! The `params` of a block's table, one value or a list at a time.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};
use std::ptr::null;

use seamline::FromParam;

use crate::arguments::{item, name_of, required};
use crate::handles::{lasting, seamline_block};
use crate::status::{Failure, Result, call, query, seamline_status};

/// # Safety
/// `name` is text or null.
unsafe fn one<R: FromParam, C>(
    block: seamline_block,
    name: *const c_char,
    value: Option<&mut C>,
    translate: impl Fn(R) -> C,
) -> Result<()> {
    // SAFETY: by the caller's promise.
    *required(value, "value")? = translate(block.get()?.param(unsafe { name_of(name) }?)?);
    Ok(())
}

/// # Safety
/// `name` is text or null, and `values` is null or has room for `count` values.
unsafe fn many<R: FromParam, C>(
    block: seamline_block,
    name: *const c_char,
    (values, count): (*mut C, i64),
    translate: impl Fn(R) -> C,
) -> Result<()> {
    // SAFETY: by the caller's promise.
    let name = unsafe { name_of(name) }?;
    let items: Vec<R> = block.get()?.param(name)?;
    if items.len() as i64 != count {
        let problem = format!("parameter {name:?} has {} entries, not {count}", items.len());
        return Err(Failure::argument(problem));
    }
    required((count == 0 || !values.is_null()).then_some(()), "values")?;
    for (number, item) in items.into_iter().enumerate() {
        // SAFETY: there is room for `count` values.
        unsafe { values.add(number).write_unaligned(translate(item)) };
    }
    Ok(())
}

/// Returns 1 if the case gives the block this parameter, and 0 if not or on an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_has_param(block: seamline_block, name: *const c_char) -> c_int {
    query("seamline_has_param", 0, || {
        // SAFETY: the caller passes text or null.
        Ok(block.get()?.has_param(unsafe { name_of(name) }?).into())
    })
}

/// Returns the number of the block's parameters, or -1 on an error.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_param_count(block: seamline_block) -> i64 {
    query("seamline_param_count", -1, || Ok(block.get()?.params().len() as i64))
}

/// Returns the name of one of the block's parameters, in order of name, or NULL on an error.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_param_name(block: seamline_block, number: i64) -> *const c_char {
    query("seamline_param_name", null(), || {
        Ok(lasting(item(&Vec::from_iter(block.get()?.params().into_keys()), number, "parameters")?))
    })
}

/// A parameter that is a number. It is an error if the case lacks it or gives it another type.
/// Like every parameter it can be steered, so a call in the time loop may give a new value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_param_f64(
    block: seamline_block,
    name: *const c_char,
    value: Option<&mut f64>,
) -> seamline_status {
    // SAFETY: the caller passes text or null.
    call("seamline_param_f64", || unsafe { one(block, name, value, |x: f64| x) })
}

/// A parameter that is a whole number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_param_i64(
    block: seamline_block,
    name: *const c_char,
    value: Option<&mut i64>,
) -> seamline_status {
    // SAFETY: the caller passes text or null.
    call("seamline_param_i64", || unsafe { one(block, name, value, |n: i64| n) })
}

/// A parameter that is a whole number within the range of an `int`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_param_int(
    block: seamline_block,
    name: *const c_char,
    value: Option<&mut c_int>,
) -> seamline_status {
    // SAFETY: the caller passes text or null.
    call("seamline_param_int", || unsafe { one(block, name, value, |n: i32| n) })
}

/// A parameter that is true or false, as 1 or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_param_bool(
    block: seamline_block,
    name: *const c_char,
    value: Option<&mut c_int>,
) -> seamline_status {
    // SAFETY: the caller passes text or null.
    call("seamline_param_bool", || unsafe { one(block, name, value, |flag: bool| flag.into()) })
}

/// A parameter that is text. It stays valid and unchanged when the parameter is steered.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_param_text(
    block: seamline_block,
    name: *const c_char,
    value: Option<&mut *const c_char>,
) -> seamline_status {
    // SAFETY: the caller passes text or null.
    call("seamline_param_text", || unsafe { one(block, name, value, |s: String| lasting(&s)) })
}

/// An entry of a list, of whatever type.
struct Entry;

impl FromParam for Entry {
    fn from_param(_: &seamline::Param) -> Option<Self> {
        Some(Self)
    }
}

/// The number of entries of a parameter that is a list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_param_length(
    block: seamline_block,
    name: *const c_char,
    value: Option<&mut i64>,
) -> seamline_status {
    let length = |entries: Vec<Entry>| entries.len() as i64;
    // SAFETY: the caller passes text or null.
    call("seamline_param_length", || unsafe { one(block, name, value, length) })
}

/// A parameter that is a list of exactly `count` numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_param_f64_list(
    block: seamline_block,
    name: *const c_char,
    count: i64,
    values: *mut f64,
) -> seamline_status {
    call("seamline_param_f64_list", || {
        // SAFETY: the caller passes text or null, and room for `count` values.
        unsafe { many(block, name, (values, count), |x: f64| x) }
    })
}

/// A parameter that is a list of exactly `count` whole numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_param_i64_list(
    block: seamline_block,
    name: *const c_char,
    count: i64,
    values: *mut i64,
) -> seamline_status {
    call("seamline_param_i64_list", || {
        // SAFETY: the caller passes text or null, and room for `count` values.
        unsafe { many(block, name, (values, count), |n: i64| n) }
    })
}

/// A parameter that is a list of exactly `count` whole numbers within the range of an `int`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_param_int_list(
    block: seamline_block,
    name: *const c_char,
    count: i64,
    values: *mut c_int,
) -> seamline_status {
    call("seamline_param_int_list", || {
        // SAFETY: the caller passes text or null, and room for `count` values.
        unsafe { many(block, name, (values, count), |n: i32| n) }
    })
}

/// A parameter that is a list of exactly `count` flags, as 1 or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_param_bool_list(
    block: seamline_block,
    name: *const c_char,
    count: i64,
    values: *mut c_int,
) -> seamline_status {
    call("seamline_param_bool_list", || {
        // SAFETY: the caller passes text or null, and room for `count` values.
        unsafe { many(block, name, (values, count), |flag: bool| flag.into()) }
    })
}

/// A parameter that is a list of exactly `count` texts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_param_text_list(
    block: seamline_block,
    name: *const c_char,
    count: i64,
    values: *mut *const c_char,
) -> seamline_status {
    call("seamline_param_text_list", || {
        // SAFETY: the caller passes text or null, and room for `count` values.
        unsafe { many(block, name, (values, count), |s: String| lasting(&s)) }
    })
}
