//! IQN-ILS: combines earlier steps so that their changes in the residual cancel the present one,
//! and relaxes what is left. An iteration costs three passes over the columns and one sum.

use serde::{Deserialize, Serialize};

use super::fields::{Fields, add_scaled, dot};
use super::fit::Fit;
use super::history::History;
use super::progress::Progress;
use super::{Settings, relax};

const FILTER: f64 = 1e-4;
/// A column this much smaller than the residual may be noise, which a fit would magnify.
const FAINT: f64 = 1e-4;
/// So many iterations without halving the residual cost the earlier windows' columns.
const DOUBT_AFTER: usize = 8;
/// So many cost all columns.
const RESTART_AFTER: usize = 30;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct QuasiNewton {
    reuse: usize,
    history: History,
    progress: Progress,
    fit: Fit,
    /// Whether `residual` and `values` are from an iteration of this window.
    begun: bool,
    residual: Vec<f64>,
    values: Vec<f64>,
    #[serde(skip)]
    sums: Vec<f64>,
}

impl QuasiNewton {
    pub fn new(first: f64, settings: &Settings, fields: &Fields) -> Self {
        Self {
            reuse: settings.reuse.unwrap_or(usize::MAX),
            history: History::default(),
            progress: Progress::new(first, fields.count()),
            fit: Fit::new(settings.filter.unwrap_or(FILTER)),
            begun: false,
            residual: vec![0.0; fields.values()],
            values: vec![0.0; fields.values()],
            sums: Vec::new(),
        }
    }

    pub fn improve<E>(
        &mut self,
        fields: &Fields,
        x: &mut [f64],
        new: &[f64],
        mut add_up: impl FnMut(&mut [f64]) -> Result<(), E>,
    ) -> Result<(), E> {
        self.record(fields, x, new);
        add_up(&mut self.sums)?;
        if self.sums.iter().all(|sum| sum.is_finite()) {
            self.step(fields.count(), x, new);
        } else {
            self.restart(x, new);
        }
        self.begun = true;
        Ok(())
    }

    /// Closes the window, and moves `x` to the best estimate of its answer.
    pub fn accept<E>(
        &mut self,
        fields: &Fields,
        x: &mut [f64],
        new: &[f64],
        add_up: impl FnMut(&mut [f64]) -> Result<(), E>,
    ) -> Result<(), E> {
        self.improve(fields, x, new, add_up)?;
        self.begun = false;
        self.history.close_window();
        self.history.keep_windows(self.reuse);
        Ok(())
    }

    /// Adds this iteration's column, and leaves this rank's share of the products in `sums`.
    fn record(&mut self, fields: &Fields, x: &[f64], new: &[f64]) {
        if self.begun {
            let column = self.history.open(fields);
            for i in 0..x.len() {
                column.residual[i] = (new[i] - x[i]) - self.residual[i];
                column.values[i] = new[i] - self.values[i];
            }
        }
        self.values.copy_from_slice(new);
        self.residual.copy_from_slice(new);
        add_scaled(&mut self.residual, -1.0, x);

        let columns = self.history.columns();
        self.sums.clear();
        self.sums.extend(fields.dots(&self.residual, &self.residual));
        self.sums.extend(fields.dots(new, new));
        for column in columns {
            self.sums.extend(fields.dots(&column.residual, &self.residual));
        }
        for column in columns.iter().filter(|_| self.begun) {
            self.sums.extend(fields.dots(&column.residual, &columns[0].residual));
        }
    }

    fn step(&mut self, fields: usize, x: &mut [f64], new: &[f64]) {
        let (residuals, rest) = self.sums.split_at(fields);
        let (values, rest) = rest.split_at(fields);
        let (along, products) = rest.split_at(fields * self.history.columns().len());
        if self.begun {
            self.history.complete(products, values);
        }
        self.progress.note(residuals, values, self.begun);
        match self.progress.idle {
            DOUBT_AFTER => self.history.keep_windows(0),
            RESTART_AFTER => return self.restart(x, new),
            _ => {}
        }

        let (weights, relaxation) = (self.progress.scales.weights(), self.progress.relaxation);
        let noise =
            FAINT.powi(2) * dot(weights, residuals) + f64::EPSILON.powi(2) * dot(weights, values);
        let columns = self.history.columns();
        relax(x, new, relaxation);
        for (column, &factor) in columns.iter().zip(self.fit.solve(columns, weights, along, noise))
        {
            add_scaled(x, factor, &column.values);
            if relaxation != 1.0 {
                add_scaled(x, factor * (relaxation - 1.0), &column.residual);
            }
        }
    }

    fn restart(&mut self, x: &mut [f64], new: &[f64]) {
        self.history.clear();
        self.progress.restart();
        relax(x, new, self.progress.relaxation);
    }
}
