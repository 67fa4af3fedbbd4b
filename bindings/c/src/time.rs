//! The time calls, the loop over steps, reports, manual exchanges, and new plans.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};

use seamline::Step;

use crate::arguments::{name_of, required};
use crate::handles::seamline_block;
use crate::levels::changing_levels;
use crate::status::{Result, call, query, seamline_status};

/// One step of the solver. It is all zeros before the first.
#[repr(C)]
pub struct seamline_step {
    /// The time at which it starts.
    pub t: f64,
    /// Its length, cut to land on the end of the window.
    pub dt: f64,
    /// The window that it lies in, counted from 1.
    pub window: i64,
    /// Which try at that window this is, counted from 1. Only `[[iterate]]` repeats a window.
    pub iteration: c_int,
}

fn next(block: seamline_block, dt: Option<f64>, step: Option<&mut seamline_step>) -> Result<c_int> {
    let (block, step) = (block.get()?, required(step, "step")?);
    let next = changing_levels(|| block.next_step((step.window != 0).then_some(step.dt), dt))?;
    let over = Step { t: block.time(), dt: 0.0, window: 0, iteration: 0 };
    let Step { t, dt, window, iteration } = next.unwrap_or(over);
    *step = seamline_step { t, dt, window: window as i64, iteration: iteration as c_int };
    Ok(next.is_some().into())
}

/// Starts the run, or reports `step` as taken and exchanges what is due. Then makes `step` the
/// next, of at most `dt`, and returns 1. Returns 0 at the end of the run or on an error.
/// Collective.
///
///     for (seamline_step step = {0}; seamline_next_step(block, dt, &step);) solve(step.dt);
#[unsafe(no_mangle)]
pub extern "C" fn seamline_next_step(
    block: seamline_block,
    dt: f64,
    step: Option<&mut seamline_step>,
) -> c_int {
    query("seamline_next_step", 0, || next(block, Some(dt), step))
}

/// As `seamline_next_step`, with steps of one window each.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_next_window(
    block: seamline_block,
    step: Option<&mut seamline_step>,
) -> c_int {
    query("seamline_next_window", 0, || next(block, None, step))
}

/// Promises, before the start, that the solver can compute a window again, as `[[iterate]]` needs.
/// Its fields are then rolled back, and so is the time. Any other state is its own to restore.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_repeatable(block: seamline_block) -> seamline_status {
    call("seamline_repeatable", || Ok(block.get()?.repeatable()?))
}

/// Checks the links against what all blocks declared, plans them, and fires them once. Collective.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_start(block: seamline_block) -> seamline_status {
    call("seamline_start", || Ok(block.get()?.start()?))
}

/// Returns 1 if any window is left, and 0 if none is or on an error.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_running(block: seamline_block) -> c_int {
    query("seamline_running", 0, || Ok(block.get()?.running().into()))
}

/// Returns the time left in this window, which is the longest step, or NaN on an error.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_max_dt(block: seamline_block) -> f64 {
    query("seamline_max_dt", f64::NAN, || Ok(block.get()?.max_dt()))
}

/// Reports a step of `dt`. One that ends a window exchanges what is due. Collective.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_advance(block: seamline_block, dt: f64) -> seamline_status {
    call("seamline_advance", || {
        let block = block.get()?;
        changing_levels(|| block.advance(dt))
    })
}

/// Returns the simulated time, or NaN on an error.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_time(block: seamline_block) -> f64 {
    query("seamline_time", f64::NAN, || Ok(block.get()?.time()))
}

/// Returns the window that is being computed, counted from 1, or -1 on an error.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_window(block: seamline_block) -> i64 {
    query("seamline_window", -1, || Ok(block.get()?.window() as i64))
}

/// Returns which try at this window is being computed, counted from 1, or -1 on an error.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_iteration(block: seamline_block) -> c_int {
    query("seamline_iteration", -1, || Ok(block.get()?.iteration() as c_int))
}

/// Sets the targets of `time = "linear"` links to their values at a time `t` in this window.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_read_at(block: seamline_block, t: f64) -> seamline_status {
    call("seamline_read_at", || Ok(block.get()?.read_at(t)?))
}

/// Has the link of this name take new positions, masks, areas or rows at its next exchange. One
/// call on any rank of either block is enough.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_replan(
    block: seamline_block,
    name: *const c_char,
) -> seamline_status {
    // SAFETY: the caller passes text or null.
    call("seamline_replan", || Ok(block.get()?.replan(unsafe { name_of(name) }?)?))
}

/// Publishes a number for those who watch the run. Only the first rank's calls count.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_report(
    block: seamline_block,
    name: *const c_char,
    value: f64,
) -> seamline_status {
    // SAFETY: the caller passes text or null.
    call("seamline_report", || Ok(block.get()?.report(unsafe { name_of(name) }?, value)?))
}

/// Fires the manual links of this name. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_exchange(
    block: seamline_block,
    name: *const c_char,
) -> seamline_status {
    // SAFETY: the caller passes text or null.
    call("seamline_exchange", || Ok(block.get()?.exchange(unsafe { name_of(name) }?)?))
}

/// Sends the sources of the manual links of this name, as they stand. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_start_exchange(
    block: seamline_block,
    name: *const c_char,
) -> seamline_status {
    call("seamline_start_exchange", || {
        // SAFETY: the caller passes text or null.
        Ok(block.get()?.start_exchange(unsafe { name_of(name) }?)?)
    })
}

/// Writes the targets of the exchange that was started. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_finish_exchange(
    block: seamline_block,
    name: *const c_char,
) -> seamline_status {
    call("seamline_finish_exchange", || {
        // SAFETY: the caller passes text or null.
        Ok(block.get()?.finish_exchange(unsafe { name_of(name) }?)?)
    })
}
