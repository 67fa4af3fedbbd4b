//! The least-squares fit of the columns to a residual, from their products alone.
//! A doubtful column is damped rather than dropped, which also keeps the normal equations regular.

use serde::{Deserialize, Serialize};

use super::fields::{add_scaled, dot};
use super::history::Column;

/// A pivot below this share of its diagonal entry is rounding.
const ROUNDING: f64 = 1e-14;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Fit {
    filter: f64,
    /// Cholesky's factor by rows, with reciprocals on the diagonal.
    #[serde(skip)]
    lower: Vec<f64>,
    #[serde(skip)]
    factors: Vec<f64>,
}

impl Fit {
    pub fn new(filter: f64) -> Self {
        Self { filter, lower: Vec::new(), factors: Vec::new() }
    }

    /// The factors α of the columns v that minimise, with these `weights` for the fields,
    ///
    /// ‖r + Σ αᵢvᵢ‖² + Σ αᵢ² (filter² ‖vᵢ‖² + noise) + Σₖ δₖ ‖Σ αᵢvᵢ from k on‖².
    ///
    /// `along` has r · v for each column and field. δₖ is the doubt that column k has beyond the
    /// next newer one. So newer columns overrule older ones where they overlap, while columns of like
    /// doubt may still cancel each other.
    pub fn solve(
        &mut self,
        columns: &[Column],
        weights: &[f64],
        along: &[f64],
        noise: f64,
    ) -> &[f64] {
        let (count, fields) = (columns.len(), weights.len());
        let weighted = |sums: &[f64], at: usize| dot(weights, &sums[at * fields..][..fields]);
        self.lower.resize(count * count, 0.0);
        self.factors.resize(count, 0.0);

        for i in 0..count {
            let (above, row) = self.lower.split_at_mut(i * count);
            let entry = |j: usize| weighted(&columns[j].products, i - j) * (1.0 + columns[j].doubt);
            for (j, other) in above.chunks_exact(count).enumerate() {
                row[j] = (entry(j) - dot(&row[..j], &other[..j])) * other[j];
            }
            let diagonal = entry(i) * (1.0 + self.filter * self.filter) + noise;
            let pivot = diagonal - dot(&row[..i], &row[..i]);
            // A zero here takes the column out of the fit.
            row[i] = if pivot > ROUNDING * diagonal { pivot.sqrt().recip() } else { 0.0 };
            self.factors[i] = -(weighted(along, i) + dot(&row[..i], &self.factors[..i])) * row[i];
        }
        for i in (0..count).rev() {
            let row = &self.lower[i * count..];
            let factor = self.factors[i] * row[i];
            self.factors[i] = factor;
            add_scaled(&mut self.factors[..i], -factor, row);
        }
        &self.factors
    }
}
