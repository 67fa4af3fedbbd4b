//! Aitken's relaxation: one factor for all values, from the secant through the last two residuals.
//! Each field counts relative to its largest residual in the window.

use serde::{Deserialize, Serialize};

use super::fields::{Fields, Scales, dot};
use super::relax;

/// The squared cosine beyond which a residual and its change are parallel.
const PARALLEL: f64 = 0.99;
/// The most by which the factor otherwise grows in one iteration.
const GROWTH: f64 = 10.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Aitken {
    first: f64,
    factor: f64,
    /// The last residual of this window, if `begun`.
    residual: Vec<f64>,
    begun: bool,
    scales: Scales,
    sums: Vec<f64>,
}

impl Aitken {
    pub fn new(first: f64, fields: &Fields) -> Self {
        Self {
            first,
            factor: first,
            residual: vec![0.0; fields.values()],
            begun: false,
            scales: Scales::new(fields.count()),
            sums: vec![0.0; 4 * fields.count()],
        }
    }

    pub fn improve<E>(
        &mut self,
        fields: &Fields,
        x: &mut [f64],
        new: &[f64],
        mut add_up: impl FnMut(&mut [f64]) -> Result<(), E>,
    ) -> Result<(), E> {
        let count = fields.count();
        for (field, range) in fields.ranges().enumerate() {
            let mut sums = [0.0; 4];
            for i in range {
                let now = new[i] - x[i];
                let before = std::mem::replace(&mut self.residual[i], now);
                sums[0] += now * now;
                sums[1] += new[i] * new[i];
                sums[2] += before * (now - before);
                sums[3] += (now - before) * (now - before);
            }
            for (kind, sum) in sums.into_iter().enumerate() {
                self.sums[kind * count + field] = sum;
            }
        }
        add_up(&mut self.sums)?;

        let sums = |kind: usize| &self.sums[kind * count..][..count];
        self.scales.note(sums(0), sums(1), self.begun);
        let [now, along, change] = [0, 2, 3].map(|kind| dot(self.scales.weights(), sums(kind)));
        let mut fitted = -self.factor * along / change;
        // Where modes of very different stiffness mix, a long or a backward step diverges. So the
        // factor is held in, unless the residuals are so nearly parallel that the secant is true.
        let before = now - 2.0 * along - change;
        if along * along < PARALLEL * before * change {
            fitted = fitted.abs().min(GROWTH * self.factor.abs().max(self.first));
        }
        self.factor = if self.begun && fitted.is_normal() { fitted } else { self.first };
        self.begun = true;
        relax(x, new, self.factor);
        Ok(())
    }

    /// Closes the window, and moves `x` to the best estimate of its answer.
    pub fn accept(&mut self, x: &mut [f64], new: &[f64]) {
        relax(x, new, self.first);
        self.begun = false;
    }
}
