//! The time loop as an iterator: a thin wrapper over `start`, `running`, `max_dt` and `advance`.

use crate::block::Block;
use crate::clock::check_step;
use crate::error::{Error, Result};

/// One step of the solver.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// The time at which it starts.
    pub t: f64,
    /// Its length, cut to land on the end of the window.
    pub dt: f64,
    /// The window that it lies in, counted from 1.
    pub window: u64,
    /// How often that window has been begun, which is 1 outside `[[iterate]]`.
    pub iteration: u32,
}

/// The steps of a run. Asking for one reports the last as taken.
pub struct Steps<'a> {
    block: &'a Block,
    dt: Option<f64>,
    taken: Option<f64>,
    is_over: bool,
}

impl Block {
    /// Steps of `dt`, or with `None` of one window each, to the end of the run. Every exchange
    /// happens between two of them, and when they end each target holds its source's final values.
    pub fn steps(&self, dt: impl Into<Option<f64>>) -> Steps<'_> {
        Steps { block: self, dt: dt.into(), taken: None, is_over: false }
    }

    /// Reports a step of `taken`, or starts the run, and gives the next step of at most `dt`.
    /// This is one turn of [`Block::steps`], for loops that cannot hold an iterator.
    pub fn next_step(&self, taken: Option<f64>, dt: Option<f64>) -> Result<Option<Step>> {
        dt.map_or(Ok(()), check_step)?;
        self.session.longest_step.set(Some(dt.unwrap_or(f64::INFINITY)));
        match taken {
            Some(_) if self.session.step_began.get() != self.session.clock.get().position() => {
                return Err(Error::new(
                    "`advance` was called inside the loop over `steps`, which reports each step by itself: use one or the other",
                ));
            }
            Some(taken) => self.advance(taken)?,
            None if self.session.has_started() => {}
            None => self.start()?,
        }
        let clock = self.session.clock.get();
        self.session.step_began.set(clock.position());
        let dt = clock.cut(dt.unwrap_or(clock.window));
        if !clock.is_running() {
            return Ok(None);
        }
        self.session.prepare_step(dt)?;
        let iteration = self.iteration();
        Ok(Some(Step { t: clock.time(), dt, window: clock.done + 1, iteration }))
    }
}

impl Iterator for Steps<'_> {
    type Item = Result<Step>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.is_over {
            return None;
        }
        let next = self.block.next_step(self.taken, self.dt).transpose();
        self.taken = next.as_ref().and_then(|step| Some(step.as_ref().ok()?.dt));
        self.is_over = self.taken.is_none();
        next
    }
}
