//! A block's place in simulated time: the windows that are over, and the steps within the next.
//! Only those steps are summed, so the count of steps in each window is exact however long the run.

use seamline_case::{Run, Timeline};

use crate::error::{Error, Result};

/// A step that misses the end of a window by this share of itself has landed on it.
const SLACK: f64 = 1e-6;

/// Where a block stands in time.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock {
    timeline: Timeline,
    /// The length of this window.
    pub window: f64,
    /// Those of the timeline, or fewer in a run that was stopped.
    windows: u64,
    /// The number of windows that are over.
    pub done: u64,
    /// The time since the window opened, and what rounding has dropped from that sum.
    elapsed: (f64, f64),
}

impl Clock {
    pub fn new(run: &Run) -> Self {
        Self::at(Timeline::of(run), 0)
    }

    fn at(timeline: Timeline, done: u64) -> Self {
        let (window, windows) = (timeline.window(), timeline.windows());
        Self { timeline, window, windows, done, elapsed: (0.0, 0.0) }
    }

    /// With windows of another length from here on. It stands between two windows.
    pub fn with_window(&self, window: f64) -> Result<Self> {
        Ok(Self::at(self.timeline.with_window(self.done, window).map_err(Error::new)?, self.done))
    }

    /// The windows of the whole run.
    pub fn windows(&self) -> u64 {
        self.windows
    }

    pub fn is_running(&self) -> bool {
        self.done < self.windows
    }

    /// Makes the windows that are over the whole run.
    pub fn end_here(&mut self) {
        self.windows = self.done;
    }

    /// The time at which `windows` windows are over, for a boundary since their length last changed.
    pub fn time_after(&self, windows: u64) -> f64 {
        self.timeline.time_after(windows)
    }

    pub fn time(&self) -> f64 {
        self.time_after(self.done) + self.elapsed.0
    }

    /// Something that every step changes, even one too short to change the time.
    pub fn position(&self) -> (u64, (f64, f64)) {
        (self.done, self.elapsed)
    }

    /// The time left in this window.
    pub fn left(&self) -> f64 {
        if self.is_running() { self.window - self.elapsed.0 - self.elapsed.1 } else { 0.0 }
    }

    /// How far a step of `dt` may miss the end of the window. A window cut into equal steps misses
    /// it by the rounding of the window itself.
    fn slack(&self, dt: f64) -> f64 {
        SLACK * dt + 4.0 * f64::EPSILON * self.window
    }

    /// `dt`, or less if it would pass the end of the window.
    pub fn cut(&self, dt: f64) -> f64 {
        if dt > self.left() + self.slack(self.left()) { self.left() } else { dt }
    }

    /// Takes a step, and says whether it ended the window.
    pub fn advance(&mut self, dt: f64) -> Result<bool> {
        if !self.is_running() {
            return Err(Error::new(format!(
                "cannot advance: the run ended at t = {}",
                self.time()
            )));
        }
        check_step(dt)?;
        let left = self.left();
        if self.cut(dt) != dt {
            return Err(Error::new(format!(
                "a step of {dt} passes the end of window {}, which is {left} away: take at most `max_dt()`",
                self.done + 1
            )));
        }
        let has_landed = left - dt <= self.slack(dt);
        if has_landed {
            (self.done, self.elapsed) = (self.done + 1, (0.0, 0.0));
        } else {
            let (sum, term) = (self.elapsed.0, dt + self.elapsed.1);
            self.elapsed = (sum + term, term - ((sum + term) - sum));
        }
        Ok(has_landed)
    }
}

pub(crate) fn check_step(dt: f64) -> Result<()> {
    match dt > 0.0 && dt.is_finite() {
        true => Ok(()),
        false => Err(Error::new(format!("a step must be positive and finite, but is {dt}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count_steps(window: f64, windows: u64, dt: f64) -> (u64, f64, f64) {
        let mut clock = Clock::new(&Run { start: 0.0, window, windows, ..Run::default() });
        let (mut steps, mut shortest) = (0, f64::INFINITY);
        while clock.is_running() {
            shortest = shortest.min(clock.cut(dt));
            clock.advance(clock.cut(dt)).unwrap();
            steps += 1;
        }
        (steps, shortest, clock.time())
    }

    #[test]
    fn equal_steps_leave_no_sliver() {
        assert_eq!(count_steps(0.1, 64, 0.001), (6400, 0.001, 6.4));
        assert_eq!(count_steps(1.0, 1, 1e-7), (10_000_000, 1e-7, 1.0));
        assert_eq!(count_steps(0.3, 1_000_000, 0.1), (3_000_000, 0.1, 300_000.0));
        assert_eq!(count_steps(1.0, 3, 1.0 / 49.0).0, 147);
    }

    #[test]
    fn the_last_step_is_cut() {
        assert_eq!(count_steps(1.0, 2, 0.75), (4, 0.25, 2.0));
        assert_eq!(count_steps(1.0, 2, 1e9), (2, 1.0, 2.0));
    }

    #[test]
    fn bad_steps_are_refused_and_change_nothing() {
        let mut clock = Clock::new(&Run { start: 2.0, window: 1.0, windows: 1, ..Run::default() });
        for dt in [1.001, 0.0, -0.5, f64::NAN, f64::INFINITY] {
            assert!(clock.advance(dt).is_err(), "{dt}");
        }
        assert_eq!(clock.time(), 2.0);
        assert_eq!(clock.advance(1.0), Ok(true));
        assert!(clock.advance(1.0).is_err());
    }
}
