//! The course of one reported value, in fixed memory, and its sparkline.
//! When it is full, neighbours merge into their mean, so it always covers all that was heard.

use std::ops::Range;

const POINTS: usize = 256;
const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// Positive values that span more than this ratio, as a residual does, get a logarithmic scale.
const LINEAR_RATIO: f64 = 1e4;

#[derive(Default)]
pub struct Trace {
    means: Vec<f64>,
    /// Each mean is of two to this power of values, except the last, which is of `in_last`.
    merges: u32,
    in_last: u64,
    /// The least and the most of the finite values.
    pub range: Option<Range<f64>>,
    least_positive: Option<f64>,
    /// Its scale is logarithmic whatever its range, with zeros at the foot.
    pub is_residual: bool,
}

impl Trace {
    pub fn push(&mut self, value: f64) {
        if value.is_finite() {
            let range = self.range.get_or_insert(value..value);
            *range = range.start.min(value)..range.end.max(value);
        }
        if value > 0.0 && self.least_positive.is_none_or(|least| value < least) {
            self.least_positive = Some(value);
        }
        if let Some(last) = self.means.last_mut().filter(|_| self.in_last < 1 << self.merges) {
            self.in_last += 1;
            *last += (value - *last) / self.in_last as f64;
            return;
        }
        if self.means.len() == POINTS {
            self.means = self.means.chunks(2).map(mean).collect();
            self.merges += 1;
        }
        self.means.push(value);
        self.in_last = 1;
    }

    pub fn is_logarithmic(&self) -> bool {
        let is_wide = |range: &Range<f64>| range.end > LINEAR_RATIO * range.start;
        (self.is_residual && self.least_positive.is_some())
            || self.range.as_ref().is_some_and(|range| range.start > 0.0 && is_wide(range))
    }

    /// At most `width` characters, with `!` where a value was not finite.
    pub fn sparkline(&self, width: usize) -> String {
        let (points, Range { start, end }) =
            (self.means.len(), self.range.clone().unwrap_or_default());
        let foot = self.least_positive.filter(|_| self.is_logarithmic());
        let scaled = |value: f64| foot.map_or(value, |foot| value.max(foot).ln());
        let width = width.min(points);
        let bar = |column: usize| {
            let value = mean(&self.means[column * points / width..(column + 1) * points / width]);
            let height = (scaled(value) - scaled(start)) / (scaled(end) - scaled(start));
            let level = if start < end { (height * 8.0) as usize } else { 0 };
            if value.is_finite() { LEVELS[level.min(7)] } else { '!' }
        };
        (0..width).map(bar).collect()
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().map(|value| value / values.len() as f64).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(values: impl IntoIterator<Item = f64>) -> Trace {
        let mut trace = Trace::default();
        values.into_iter().for_each(|value| trace.push(value));
        trace
    }

    #[test]
    fn a_long_run_keeps_its_shape_in_fixed_memory() {
        let ramp = of((0..100_000).map(f64::from));
        assert!(ramp.means.len() <= POINTS);
        assert_eq!(ramp.sparkline(8), "▁▂▃▄▅▆▇█");
    }

    #[test]
    fn residuals_constants_and_nans_can_be_read() {
        assert_eq!(of((0..8).map(|n| 0.1f64.powi(n))).sparkline(20), "█▇▆▅▄▃▂▁");
        assert_eq!(of([3.0, 3.0, f64::NAN, f64::INFINITY]).sparkline(20), "▁▁!!");
        let residual = Trace { is_residual: true, ..of([1e-6, 0.0, 1.1e-7, 1e-8]) };
        assert_eq!(residual.sparkline(20), "█▁▅▁");
    }
}
