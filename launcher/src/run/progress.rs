//! Progress as lines of text, for output that goes to a file.
//! A line comes with each tenth of the run, but not in quick succession, and never too rarely.

use std::time::{Duration, Instant};

use crate::words;

const SHORTEST_GAP: Duration = Duration::from_secs(5);
const LONGEST_GAP: Duration = Duration::from_secs(300);

pub struct Progress {
    windows: u64,
    /// When the first window was seen and when the last line came, with the windows done by then.
    marks: Option<[(Instant, u64); 2]>,
}

impl Progress {
    pub fn new(windows: u64) -> Self {
        Self { windows, marks: None }
    }

    /// The line for `done` windows, if one is due.
    pub fn line(&mut self, done: u64, now: Instant) -> Option<String> {
        let [first, last] = self.marks.get_or_insert([(now, done); 2]);
        let percent = |done: u64| done.min(self.windows) * 100 / self.windows;
        let gap =
            if percent(done) / 10 > percent(last.1) / 10 { SHORTEST_GAP } else { LONGEST_GAP };
        if done <= last.1 || done >= self.windows || now - last.0 < gap {
            return None;
        }
        *last = (now, done);
        let pace = (now - first.0).as_secs_f64() / (done - first.1) as f64;
        let left =
            words::duration(Duration::from_secs((pace * (self.windows - done) as f64) as u64));
        Some(format!("{done} of {} windows ({}%), about {left} left", self.windows, percent(done)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_sparse() {
        let (mut progress, start) = (Progress::new(100), Instant::now());
        let at = |n| progress.line(n, start + Duration::from_secs(n));
        let lines: Vec<_> = (0..=100).filter_map(at).collect();
        assert_eq!(lines.len(), 9);
        assert_eq!(lines[0], "10 of 100 windows (10%), about 90 s left");
    }
}
