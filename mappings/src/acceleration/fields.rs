//! Where each field lies in a rank's vectors, and the arithmetic on such vectors.
//! Products are kept apart by field, so that the fields' weights can change afterwards.

use std::ops::Range;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Fields(Vec<Range<usize>>);

impl Fields {
    pub fn new(lens: &[usize]) -> Self {
        let mut end = 0;
        let next = |len: &usize| {
            end += len;
            end - len..end
        };
        Self(lens.iter().map(next).collect())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn values(&self) -> usize {
        self.0.last().map_or(0, |range| range.end)
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.0.iter().cloned()
    }

    /// This rank's share of `a · b`, for each field.
    pub fn dots(&self, a: &[f64], b: &[f64]) -> impl Iterator<Item = f64> {
        self.ranges().map(|range| dot(&a[range.clone()], &b[range]))
    }
}

/// Weights that make the fields' residuals comparable, whatever their units.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Scales {
    /// For each field, the largest squared residual of this window.
    largest: Vec<f64>,
    weights: Vec<f64>,
}

impl Scales {
    /// A field whose residual stays below this share of its values counts as if it had reached it.
    /// Otherwise the rounding in a steady field would weigh as much as the change in another.
    const QUIET: f64 = 1e-4;

    pub fn new(fields: usize) -> Self {
        Self { largest: vec![0.0; fields], weights: vec![0.0; fields] }
    }

    /// Takes the squared norms of each field's residual and values. A window opens unless `begun`.
    pub fn note(&mut self, residuals: &[f64], values: &[f64], begun: bool) {
        for (field, largest) in self.largest.iter_mut().enumerate() {
            *largest = if begun { largest.max(residuals[field]) } else { residuals[field] };
            self.weights[field] = weight(*largest + Self::QUIET.powi(2) * values[field]);
        }
    }

    /// For each field, the factor on its products.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }
}

/// Separate partial sums let the compiler use vector instructions, in an order that stays fixed.
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..8 {
            lanes[lane] += a[lane] * b[lane];
        }
    }
    lanes.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

/// `x += factor * y`
pub(super) fn add_scaled(x: &mut [f64], factor: f64, y: &[f64]) {
    for (x, y) in x.iter_mut().zip(y) {
        *x += factor * y;
    }
}

/// The weight that brings a sum of squares to 1, or 0 where there is none.
pub(super) fn weight(squares: f64) -> f64 {
    if squares.is_normal() { squares.recip() } else { 0.0 }
}
