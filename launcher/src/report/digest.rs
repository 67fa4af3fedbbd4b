//! The reported values and the events of a run of any length, in bounded memory.
//! A program that steers may make a change in every window, so events are thinned too.

use std::collections::{BTreeMap, VecDeque};

use seamline_proto::v1::{Event, EventKind, Status, Update};

use super::amounts;
use super::curve::{Curve, Point};

/// How many events are kept from each end of the run.
const EVENTS: usize = 100;
/// How many places along a plot can have the mark of a change.
const MARKS: f64 = 100.0;

#[derive(Default)]
pub struct Digest {
    /// By `block.name`.
    pub curves: BTreeMap<String, Curve>,
    pub first_events: Vec<Event>,
    pub events_between: u64,
    pub last_events: VecDeque<Event>,
    /// The first change at each place, and how many more came there.
    pub changes: BTreeMap<u32, (Event, u64)>,
}

impl Digest {
    pub fn of(status: &Status, updates: impl Iterator<Item = Update>) -> Self {
        let mut digest = Self::default();
        for update in updates {
            for series in update.series {
                let curve = digest.curves.entry(series.name).or_default();
                curve.skipped += series.skipped;
                let points = series.times.into_iter().zip(series.values);
                points.for_each(|(time, value)| curve.add(Point { time, value }));
            }
            update.events.into_iter().for_each(|event| digest.note(event, status.window));
        }
        digest
    }

    fn note(&mut self, event: Event, windows: u64) {
        if event.kind() == EventKind::Changed {
            let place = MARKS * amounts::share(event.window as f64, windows as f64);
            let mark = self.changes.entry(place as u32);
            mark.and_modify(|(_, more)| *more += 1).or_insert_with(|| (event.clone(), 0));
        }
        if self.first_events.len() < EVENTS {
            return self.first_events.push(event);
        }
        self.last_events.push_back(event);
        if self.last_events.len() > EVENTS {
            self.last_events.pop_front();
            self.events_between += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_in_every_window_is_counted_and_not_kept() {
        let change = |window| Event { kind: EventKind::Changed.into(), window, ..Event::default() };
        let updates = (0..10_000).map(|n| Update { events: vec![change(n)], series: Vec::new() });
        let digest = Digest::of(&Status { window: 10_000, ..Status::default() }, updates);
        assert_eq!(digest.events_between, 9_800);
        assert_eq!(digest.last_events.back(), Some(&change(9_999)));
        assert_eq!(digest.changes.len(), 100);
        assert_eq!(digest.changes.values().map(|(_, more)| more + 1).sum::<u64>(), 10_000);
    }
}
