//! Chooses how a sender writes into a ring: through its cache, or past it.
//!
//! Through the cache is twice as fast between cores that share one, and up to eight times slower
//! between dies or sockets. Ranks move and virtual machines hide their layout, so the choice follows
//! the clock. Both ways give the same bits.

use std::time::Duration;

/// The slower way is tried again once the rounds since have taken this many times as long as it.
const PATIENCE: u32 = 100;

/// The two ways, and how long a round of each has lately taken.
#[derive(Default)]
pub(super) struct Pace {
    is_cached: bool,
    costs: [Duration; 2],
    /// The time spent in the round in progress, and in all rounds since the last change of way.
    round: Duration,
    spent: Duration,
    rounds: u32,
}

impl Pace {
    pub fn is_cached(&self) -> bool {
        self.is_cached
    }

    pub fn add(&mut self, time: Duration) {
        self.round += time;
    }

    pub fn end_round(&mut self) {
        let (cost, way) = (std::mem::take(&mut self.round), usize::from(self.is_cached));
        (self.spent, self.rounds) = (self.spent + cost, self.rounds.saturating_add(1));
        // The first round still pays for the other way's lines, and any one may be interrupted.
        let best_of_two = cost.min(std::mem::replace(&mut self.costs[way], cost));
        let other = self.costs[1 - way];
        if self.rounds >= 2 && (best_of_two > other || self.spent > PATIENCE * other) {
            self.costs[way] = best_of_two;
            (self.is_cached, self.spent, self.rounds) = (!self.is_cached, Duration::ZERO, 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_the_quicker_way_as_it_changes() {
        let mut pace = Pace::default();
        for (past, cached) in [(110, 60), (110, 850), (110, 60)] {
            let mut total = 0;
            for _ in 0..20_000 {
                let micros = if pace.is_cached() { cached } else { past };
                pace.add(Duration::from_micros(micros));
                pace.end_round();
                total += micros;
            }
            assert!(total < 21_000 * past.min(cached), "{total} µs with {past} and {cached}");
        }
    }
}
