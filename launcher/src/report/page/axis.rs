//! An axis of a plot: its range, its ticks at round numbers, and where a value lies along it.
//! Any finite values will do, from a constant to a solver that blows up to the largest float.

use crate::report::amounts::{exact, rounded, share};

/// About as many gaps between ticks as an axis gets.
const GAPS: f64 = 5.0;

pub struct Axis {
    /// The ends: exponents on a logarithmic axis, and else values less the offset.
    range: [f64; 2],
    step: f64,
    pub is_log: bool,
    /// What the ticks leave out, where values differ only in their late digits.
    pub offset: f64,
}

impl Axis {
    /// From `low` to `high` exactly, as for time.
    pub fn between(low: f64, high: f64) -> Self {
        let size = low.abs().max(high.abs());
        let is_constant = high - low < 1e-300;
        let offset = if !is_constant && high - low < 1e-4 * size { low } else { 0.0 };
        let pad = match is_constant {
            true if size > 1e-290 => size / 10.0,
            true => 1.0,
            false => 0.0,
        };
        let range = [low - offset - pad, high - offset + pad].map(finite);
        let rough = range[1] / GAPS - range[0] / GAPS;
        let decade = 10f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0].into_iter().find(|round| round * decade >= rough * 0.8);
        Self { range, step: step.unwrap_or(10.0) * decade, is_log: false, offset }
    }

    /// For these values, out to round numbers. It is logarithmic if they span many decades and
    /// most would else lie flat on the floor.
    pub fn around(values: impl Iterator<Item = f64>) -> Self {
        let mut values: Vec<_> = values.filter(|value| value.is_finite()).collect();
        values.sort_by(f64::total_cmp);
        let [low, high] = [values.first(), values.last()].map(|end| end.copied().unwrap_or(0.0));
        let positive = &values[values.partition_point(|&value| value <= 0.0)..];
        let is_wide = || high / positive[0] >= 1e3 && high / positive[positive.len() / 2] >= 20.0;
        if low >= 0.0 && high > 0.0 && is_wide() {
            return Self::logarithmic(values.into_iter());
        }
        let axis = Self::between(low, high);
        let [first, last] = axis.steps();
        Self { range: [first.floor(), last.ceil()].map(|n| finite(n * axis.step)), ..axis }
    }

    /// Over whole decades around the values that are positive, if there are any.
    pub fn logarithmic(values: impl Iterator<Item = f64> + Clone) -> Self {
        let decades = values.filter(|&value| value > 0.0 && value.is_finite()).map(f64::log10);
        let Some((low, high)) = decades.clone().reduce(f64::min).zip(decades.reduce(f64::max))
        else {
            return Self::between(0.0, 1.0);
        };
        let range = [low.floor().min(high.ceil() - 1.0), high.ceil()];
        Self { range, step: ((range[1] - range[0]) / GAPS).ceil(), is_log: true, offset: 0.0 }
    }

    /// From 0 to at least `most`, with ticks at whole numbers.
    pub fn counting(most: f64) -> Self {
        Self::around([0.0, most.max(GAPS)].into_iter())
    }

    /// From 0 to 1. Zero lies at the foot of a logarithmic axis.
    pub fn place(&self, value: f64) -> f64 {
        self.along(if self.is_log { value.log10() } else { value - self.offset })
    }

    pub fn holds(&self, value: f64) -> bool {
        (self.range[0]..=self.range[1]).contains(&(value - self.offset))
    }

    /// The place and the text of each tick.
    pub fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let [first, last] = self.steps();
        (first.ceil() as i64..=last.floor() as i64).map(|n| {
            let at = n as f64 * self.step;
            let text = match self.is_log {
                true if (-2.0..4.0).contains(&at) => rounded(10f64.powf(at), 1),
                true => format!("1e{}", exact(at)),
                false => rounded(at, 8),
            };
            (self.along(at), text)
        })
    }

    /// The ends in steps. One that misses a tick only by rounding is on it.
    fn steps(&self) -> [f64; 2] {
        self.range.map(|end| (end / self.step * 1e6).round() / 1e6)
    }

    fn along(&self, at: f64) -> f64 {
        // The difference of two halves cannot overflow.
        share(at / 2.0 - self.range[0] / 2.0, self.range[1] / 2.0 - self.range[0] / 2.0)
    }
}

fn finite(value: f64) -> f64 {
    value.clamp(f64::MIN, f64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_every_value_has_a_place() {
        let table: [(&[f64], &str); 11] = [
            (&[0.0, 1.0], "0 0.2 0.4 0.6 0.8 1"),
            (&[-3.0, 12.0], "-5 0 5 10 15"),
            (&[0.1, 0.3], "0.1 0.15 0.2 0.25 0.3"),
            (&[5.0, f64::NAN, f64::INFINITY], "4.4 4.6 4.8 5 5.2 5.4 5.6"),
            (&[], "-1 -0.5 0 0.5 1"),
            (&[5e-324, 0.0], "-1 -0.5 0 0.5 1"),
            (&[1e3, 1e3 + 3.9e-9], "0 1e-9 2e-9 3e-9 4e-9"),
            (&[1.0, 1e-2, 1e-4, 1e-6, 1e-8, 0.0], "1e-8 1e-6 1e-4 0.01 1"),
            (&[0.01, 25.0, 50.0, 75.0, 100.0], "0 20 40 60 80 100"),
            (&[1.0, 1e100, 1e300], "1 1e60 1e120 1e180 1e240 1e300"),
            (&[f64::MIN, f64::MAX], "-1e308 0 1e308"),
        ];
        for (values, due) in table {
            let axis = Axis::around(values.iter().copied());
            let ticks: Vec<_> = axis.ticks().map(|(_, text)| text).collect();
            assert_eq!(ticks.join(" "), due, "for {values:?}");
            for value in values.iter().filter(|value| value.is_finite()) {
                assert!((0.0..=1.0).contains(&axis.place(*value)), "{value} of {values:?}");
            }
        }
    }

    #[test]
    fn residuals_get_whole_decades_and_counts_whole_numbers() {
        let ticks = |axis: Axis| axis.ticks().map(|(_, text)| text).collect::<Vec<_>>().join(" ");
        let of = |values: &[f64]| ticks(Axis::logarithmic(values.iter().copied()));
        assert_eq!(of(&[3e-6, 0.0, 9e-6, f64::NAN]), "1e-6 1e-5");
        assert_eq!(of(&[1e-6]), "1e-7 1e-6");
        assert_eq!(of(&[0.0]), "0 0.2 0.4 0.6 0.8 1");
        assert_eq!([2.0, 13.0].map(Axis::counting).map(ticks), ["0 1 2 3 4 5", "0 5 10 15"]);
    }
}
