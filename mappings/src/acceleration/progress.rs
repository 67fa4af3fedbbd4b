//! Follows the size of the residual through a window. From it come the fields' weights, how boldly
//! to step where the columns know nothing, and whether the columns have stopped helping.

use serde::{Deserialize, Serialize};

use super::fields::{Scales, dot};

/// The most by which the relaxation grows in one iteration.
const GROWTH: f64 = 4.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Progress {
    pub scales: Scales,
    first: f64,
    /// The share of the unexplained residual that a step takes. It outlasts the window.
    pub relaxation: f64,
    /// Iterations since the residual last halved.
    pub idle: usize,
    /// Squared residuals by field, since the weights change: the last, and at the last halving.
    last: Vec<f64>,
    mark: Vec<f64>,
}

impl Progress {
    pub fn new(first: f64, fields: usize) -> Self {
        let (last, mark) = (vec![0.0; fields], vec![0.0; fields]);
        Self { scales: Scales::new(fields), first, relaxation: first, idle: 0, last, mark }
    }

    /// Takes the squared norms of each field's residual and values.
    pub fn note(&mut self, residuals: &[f64], values: &[f64], begun: bool) {
        self.scales.note(residuals, values, begun);
        let size = |squares: &[f64]| dot(self.scales.weights(), squares).sqrt();
        let now = size(residuals);
        if begun {
            // A full step along a stiff mode can throw a solver out of its range, so the relaxation
            // starts small, and falls again when a step more than doubles the residual.
            let factor = (2.0 * size(&self.last) / now).min(GROWTH);
            self.relaxation = (self.relaxation * factor).min(1.0).max(self.first);
        }
        self.idle += 1;
        if !begun || now < size(&self.mark) / 2.0 {
            self.mark.copy_from_slice(residuals);
            self.idle = 0;
        }
        self.last.copy_from_slice(residuals);
    }

    /// Starts again from the last residual, with a small step.
    pub fn restart(&mut self) {
        self.mark.copy_from_slice(&self.last);
        self.idle = 0;
        self.relaxation = self.first;
    }
}
