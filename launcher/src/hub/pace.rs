//! How long a window has lately been taking.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// How far back the pace is taken, if windows are quicker than this.
const RECENT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Pace {
    /// When each count of windows was first seen, since the job last went on.
    marks: VecDeque<(Instant, u64)>,
    /// Seconds for each window.
    known: Option<f64>,
}

impl Pace {
    pub fn note(&mut self, now: Instant, done: u64) {
        if self.marks.back().is_some_and(|&(_, last)| last >= done) {
            return;
        }
        self.marks.push_back((now, done));
        while self.marks.len() > 2 && now - self.marks[1].0 > RECENT {
            self.marks.pop_front();
        }
        let (then, before) = self.marks[0];
        if done > before {
            self.known = Some((now - then).as_secs_f64() / (done - before) as f64);
        }
    }

    /// Keeps a pause out of the pace.
    pub fn restart(&mut self, now: Instant, done: u64) {
        self.marks = [(now, done)].into();
    }

    pub fn seconds_for(&self, windows: u64) -> Option<f64> {
        self.known.map(|seconds| seconds * windows as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_follows_a_change_of_pace_and_ignores_a_pause() {
        let (mut pace, start) = (Pace::default(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        (0..100).for_each(|n| pace.note(at(n), n * 10));
        assert_eq!(pace.seconds_for(50), Some(5.0));
        (100..200).for_each(|n| pace.note(at(n), 891 + n));
        assert_eq!(pace.seconds_for(50), Some(50.0));
        pace.restart(at(1000), 1090);
        pace.note(at(1002), 1091);
        assert_eq!(pace.seconds_for(50), Some(100.0));
    }
}
