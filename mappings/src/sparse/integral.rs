//! Keeps the integral of a density that is mapped by position. Interpolation misses it by a little,
//! and all targets make that up in proportion to their size, so that zeros and signs stay.

use seamline_blocks::exact_sum::{self, ExactSum};

use crate::stencils::Rows;

/// What one rank needs beside its rows. There is an entry for each of those.
#[derive(Clone, Debug, Default)]
pub struct Integral {
    /// The amount in the sources that are nearest to each target, as rows over the halo.
    pub amounts: Rows,
    /// The area of each target, or 0 for another's copy.
    pub areas: Vec<f64>,
    /// The area of each target or of those sources, whichever is larger.
    pub spans: Vec<f64>,
}

/// What the targets lack of the integral, and their size if that is above 0 and if it is below.
/// Ranks add these digit by digit.
pub type Ledger = [ExactSum; 3];

/// A target's part in a correction, given the mean of its nearest sources in that direction. So a
/// narrow peak that the interpolation has missed gets its share.
#[inline]
fn size(value: f64, mean: f64) -> f64 {
    value.abs().max(mean)
}

impl Integral {
    /// This rank's part of the ledger of one component, from what both sets of rows gave.
    pub fn ledger(&self, values: &[f64], amounts: &[f64]) -> Ledger {
        let [mut lack, mut above, mut below] = [exact_sum::ZERO; 3];
        for (n, &area) in self.areas.iter().enumerate().filter(|(_, area)| **area > 0.0) {
            let (value, mean) = (values[n], amounts[n] / self.spans[n]);
            exact_sum::add(&mut lack, amounts[n] - area * value);
            exact_sum::add(&mut above, area * size(value, mean));
            exact_sum::add(&mut below, area * size(value, -mean));
        }
        [lack, above, below]
    }

    /// Makes up what the ledger of all ranks lacks.
    pub fn correct(&self, values: &mut [f64], amounts: &[f64], ledger: &Ledger) {
        let [lack, above, below] = ledger.each_ref().map(exact_sum::round);
        let (sign, whole) = if lack > 0.0 { (1.0, above) } else { (-1.0, below) };
        if whole != 0.0 {
            let share = lack / whole;
            for ((value, amount), span) in values.iter_mut().zip(amounts).zip(&self.spans) {
                *value += share * size(*value, sign * amount / span);
            }
        }
    }
}
