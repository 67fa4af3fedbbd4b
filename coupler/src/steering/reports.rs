//! Values that the solver reports, on their way to the hub.

use rustc_hash::FxHashMap;
use seamline_case::limits;
use seamline_proto::v1::{Series, Update};

use crate::block::Block;
use crate::error::{Error, Result};
use crate::session::Session;

/// The most reports that wait for one tick of the agent.
const ROOM: usize = 10_000;

#[derive(Clone, Copy)]
struct Sample {
    name: usize,
    window: u64,
    time: f64,
    value: f64,
}

/// Reports that have not been sent. Once a name is known, adding one allocates nothing.
#[derive(Default)]
pub(super) struct Reports {
    numbers: FxHashMap<String, usize>,
    samples: Vec<Sample>,
    /// For each name, the number of reports that found no room, and the last of them.
    crowded: Vec<(u64, Option<Sample>)>,
    /// While a window may yet be repeated, the number of samples from before it.
    firm: Option<usize>,
}

impl Reports {
    fn add(&mut self, name: &str, window: u64, time: f64, value: f64) -> Result<()> {
        let name = match self.numbers.get(name) {
            Some(&number) => number,
            None if self.numbers.len() == limits::REPORTED => {
                return Err(Error::new(format!(
                    "cannot report {name:?}: a block may report {} names, so keep counters out of them",
                    limits::REPORTED
                )));
            }
            None => {
                self.samples.reserve(ROOM.saturating_sub(self.samples.len()));
                self.crowded.push((0, None));
                self.numbers.insert(name.to_owned(), self.crowded.len() - 1);
                self.crowded.len() - 1
            }
        };
        let sample = Sample { name, window, time, value };
        match self.samples.len() < ROOM {
            true => self.samples.push(sample),
            false => self.crowded[name] = (self.crowded[name].0 + 1, Some(sample)),
        }
        Ok(())
    }

    /// Lists the last of the reports that found no room.
    fn make_room(&mut self) {
        self.samples.extend(self.crowded.iter_mut().filter_map(|(_, latest)| latest.take()));
    }

    /// All that has gathered. The latest value of each name is always among it.
    pub fn take(&mut self, block: &str) -> Update {
        let mut series = vec![Series::default(); self.crowded.len()];
        for (all, (count, _)) in series.iter_mut().zip(&mut self.crowded) {
            all.skipped = std::mem::take(count).saturating_sub(1);
        }
        if self.firm.is_none() {
            self.make_room();
        }
        let firm = self.firm.as_mut().map_or(self.samples.len(), std::mem::take);
        for Sample { name, window, time, value } in self.samples.drain(..firm) {
            series[name].windows.push(window);
            series[name].times.push(time);
            series[name].values.push(value);
        }
        for (name, &number) in &self.numbers {
            series[number].name = format!("{block}.{name}");
        }
        series.retain(|series| !series.values.is_empty());
        Update { series, events: Vec::new() }
    }
}

impl Block {
    /// Reports a value, such as an energy or a residual, for `status`, `top` and `report` to show.
    /// Only the calls of the block's first rank count, and the others need not make them.
    pub fn report(&self, name: &str, value: f64) -> Result<()> {
        self.session.check_open()?;
        if !(1..=limits::REPORTED_NAME).contains(&name.len()) {
            return Err(Error::new(format!(
                "the name of a reported value has 1 to {} bytes, but this one has {}",
                limits::REPORTED_NAME,
                name.len()
            )));
        }
        self.session.report(name, value)
    }
}

impl Session {
    fn with_reports<T>(&self, work: impl FnOnce(&mut Reports) -> T) -> Option<T> {
        let steering = self.steering.borrow();
        Some(work(&mut steering.as_ref()?.first(&self.net)?.tray().reports))
    }

    pub fn report(&self, name: &str, value: f64) -> Result<()> {
        let clock = self.clock.get();
        let window = clock.done + u64::from(self.has_started() && clock.is_running());
        self.with_reports(|reports| reports.add(name, window, clock.time(), value))
            .unwrap_or(Ok(()))
    }

    /// Keeps the reports from now on back, since their window may be repeated, or lets them go.
    pub fn hold_reports(&self, holds: bool) {
        self.with_reports(|reports| {
            if reports.samples.len() < 2 * ROOM {
                reports.make_room();
            }
            reports.firm = holds.then_some(reports.samples.len());
        });
    }

    /// Forgets the reports that were kept back.
    pub fn drop_held_reports(&self) {
        self.with_reports(|reports| {
            reports.samples.truncate(reports.firm.unwrap_or(usize::MAX));
            reports.crowded.iter_mut().for_each(|(_, latest)| *latest = None);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_counted_and_its_last_value_kept() {
        let mut reports = Reports::default();
        (0..ROOM + 5).for_each(|n| reports.add("x", 1, 0.0, n as f64).unwrap());
        reports.add("y", 1, 0.0, 7.0).unwrap();
        let [x, y] = &reports.take("a").series[..] else { panic!("two names were reported") };
        assert_eq!((x.values.len(), x.skipped, x.values[ROOM]), (ROOM + 1, 4, (ROOM + 4) as f64));
        assert_eq!((&y.name[..], &y.values[..], y.skipped), ("a.y", &[7.0][..], 0));
        assert_eq!(reports.take("a"), Update::default());
    }
}
