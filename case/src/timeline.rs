//! The arithmetic of simulated time, for the checks of a case, the hub and the ranks alike.
//! A window opens a whole number of lengths after the last change of length, never at a running sum.

use crate::limits;
use crate::model::Run;

/// Where the windows of a run lie, from the last change of their length on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timeline {
    /// The windows that were over at that change, and the time there.
    origin: (u64, f64),
    /// What rounding has dropped from that time over all changes, which must not spoil the count.
    dropped: f64,
    window: f64,
    windows: u64,
    end: f64,
}

/// Why windows of some length do not fill a stretch of time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Misfit {
    NotPositive,
    /// It would take this many.
    TooMany(f64),
    LostInRounding,
    /// It would take this many.
    NotWhole(f64),
}

/// The number of windows of this length from `start` to `end`, at least 1.
pub(crate) fn count(start: f64, end: f64, window: f64) -> Result<u64, Misfit> {
    if !(window > 0.0 && window.is_finite()) {
        return Err(Misfit::NotPositive);
    }
    let exact = (end - start) / window;
    if exact.round() > limits::WINDOWS as f64 {
        return Err(Misfit::TooMany(exact));
    }
    // What rounding the three numbers to binary can do to the count, in windows.
    let rounding = 2.0 * f64::EPSILON * (start.abs() / window + end.abs() / window);
    if rounding > 0.05 {
        return Err(Misfit::LostInRounding);
    }
    // A third may be written with ten digits, but a sliver of a window is never dropped.
    let slack = rounding + (1e-9 * exact).min(1e-3);
    let count = exact.round().max(1.0);
    if (exact - count).abs() <= slack { Ok(count as u64) } else { Err(Misfit::NotWhole(exact)) }
}

/// `x` without the noise in its last digit.
pub(crate) fn tidy(x: f64) -> f64 {
    format!("{x:.14e}").parse().unwrap_or(x)
}

impl Timeline {
    /// The name under which the length of a window is steered, beside the blocks' parameters.
    pub const WINDOW: &str = "run.window";

    /// As the case gives it.
    pub fn of(&Run { start, window, windows, .. }: &Run) -> Self {
        let open = Self { origin: (0, start), dropped: 0.0, window, windows, end: f64::NAN };
        Self { end: open.time_after(windows), ..open }
    }

    /// The length of a window.
    pub fn window(&self) -> f64 {
        self.window
    }

    /// The windows of the whole run, with those before the last change.
    pub fn windows(&self) -> u64 {
        self.windows
    }

    /// The time at which the case ends. No change of length moves it.
    pub fn end(&self) -> f64 {
        self.end
    }

    /// The time at which `windows` windows are over, for a boundary from the last change on.
    pub fn time_after(&self, windows: u64) -> f64 {
        self.origin.1 + self.span(windows)
    }

    fn span(&self, windows: u64) -> f64 {
        (windows as f64 - self.origin.0 as f64) * self.window
    }

    /// With windows of another length once `done` are over, or else why that cannot be.
    pub fn with_window(&self, done: u64, window: f64) -> Result<Self, String> {
        // Counting from a new origin would round later times differently.
        if window == self.window {
            return Ok(*self);
        }
        let refusal = |why: String| format!("{} cannot be {window:?}: {why}", Self::WINDOW);
        if done >= self.windows {
            return Err(refusal("no window is left".into()));
        }
        let (now, then, span) = (self.time_after(done), self.origin.1, self.span(done));
        let added = now - then;
        let dropped = self.dropped + (then - (now - added)) + (span - added);
        let left = count(now + dropped, self.end, window)
            .map_err(|misfit| refusal(self.explain(misfit, now + dropped)))?;
        Ok(Self { origin: (done, now), dropped, window, windows: done + left, end: self.end })
    }

    fn explain(&self, misfit: Misfit, now: f64) -> String {
        let (from, to) = (tidy(now), tidy(self.end));
        let exact = match misfit {
            Misfit::NotPositive => return "it must be greater than 0".into(),
            Misfit::TooMany(_) => {
                return format!("a run has at most {:e} windows", limits::WINDOWS);
            }
            Misfit::LostInRounding => return format!("that is lost in rounding near t = {to}"),
            Misfit::NotWhole(exact) => exact,
        };
        let fitting = |windows: f64| {
            let length = (self.end - now) / windows;
            let fits = |length: &f64| count(now, self.end, *length) == Ok(windows as u64);
            let length = format!("{length:.11e}").parse().ok().filter(fits).unwrap_or(length);
            format!("{length:?} ({windows} left)")
        };
        let nearest = match exact < 1.0 {
            true => format!("the longest that does is {}", fitting(1.0)),
            false => {
                let [shorter, longer] = [exact.ceil(), exact.floor()].map(fitting);
                format!("the nearest that do are {shorter} and {longer}")
            }
        };
        format!("it does not divide the time from t = {from} to the end at {to}; {nearest}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tenths() -> Timeline {
        Timeline::of(&Run { start: 2.0, window: 0.1, windows: 10, ..Run::default() })
    }

    #[test]
    fn times_count_from_the_last_change() {
        let changed = tenths().with_window(3, 0.007).unwrap();
        assert_eq!((changed.windows(), changed.end()), (103, 3.0));
        for n in 0..=100 {
            assert_eq!(changed.time_after(3 + n), (2.0 + 3.0 * 0.1) + n as f64 * 0.007);
        }
        assert_eq!(tenths().with_window(3, 0.1), Ok(tenths()));
    }

    #[test]
    fn a_change_in_every_window_does_not_move_the_end() {
        let run = Run { start: 0.0, window: 0.001, windows: 100_000, ..Run::default() };
        let (mut timeline, mut done) = (Timeline::of(&run), 0);
        while done < timeline.windows() {
            let length = if done % 3 == 2 { 0.001 } else { 0.0005 };
            timeline = timeline.with_window(done, length).unwrap();
            done += 1;
        }
        assert_eq!((done, timeline.end()), (150_000, 100.0));
        assert!((timeline.time_after(done) - 100.0).abs() < 1e-9);
    }

    #[test]
    fn a_refusal_names_lengths_that_are_taken() {
        for (done, window, words) in [
            (3, 0.3, "from t = 2.3 to the end at 3; the nearest that do are 0.233333333333 (3"),
            (3, 0.3, "and 0.35 (2 left)"),
            (3, 5.0, "the longest that does is 0.7 (1 left)"),
            (3, 0.0, "greater than 0"),
            (3, f64::NAN, "greater than 0"),
            (3, 1e-300, "at most 1e12 windows"),
            (10, 0.05, "no window is left"),
        ] {
            let refusal = tenths().with_window(done, window).unwrap_err();
            assert!(refusal.contains(words), "{refusal}");
        }
        assert_eq!(tenths().with_window(3, 0.233333333333).unwrap().windows(), 6);
    }
}
