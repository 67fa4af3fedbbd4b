//! Keeps the integral of a density that is mapped by position. Interpolation misses it by a little,
//! and all targets make that up in proportion to their size, so that zeros and signs stay.

use seamline_blocks::exact_sum::{self, ExactSum};

use crate::stencils::Rows;

/// The targets whose terms are worked out together.
const BATCH: usize = 256;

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
    if mean > value.abs() { mean } else { value.abs() }
}

impl Integral {
    /// This rank's part of the ledger of one component, from what both sets of rows gave.
    pub fn ledger(&self, values: &[f64], amounts: &[f64]) -> Ledger {
        let (mut ledger, mut terms) = ([exact_sum::ZERO; 3], [[0.0; BATCH]; 3]);
        let chunks = values.chunks(BATCH).zip(amounts.chunks(BATCH));
        for ((values, amounts), (areas, spans)) in
            chunks.zip(self.areas.chunks(BATCH).zip(self.spans.chunks(BATCH)))
        {
            for (n, ((&value, amount), (&area, span))) in
                values.iter().zip(amounts).zip(areas.iter().zip(spans)).enumerate()
            {
                let mean = amount / span;
                terms[0][n] = if area > 0.0 { amount - area * value } else { 0.0 };
                (terms[1][n], terms[2][n]) = (area * size(value, mean), area * size(value, -mean));
            }
            for (sum, terms) in ledger.iter_mut().zip(&terms) {
                exact_sum::add_all(sum, &terms[..values.len()]);
            }
        }
        ledger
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
