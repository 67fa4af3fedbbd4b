//! The columns of the quasi-Newton fit, newest first, with their products over all ranks.
//! A column's products are taken once, when it arrives, and its memory is used again.

use serde::{Deserialize, Serialize};

use super::fields::{Fields, weight};

/// The most columns that IQN-ILS keeps. Each is two vectors of this rank's values.
pub const MOST_COLUMNS: usize = 100;
/// The doubt that a window adds, and that a step as large as the values adds. Both are small, since
/// a column that is damped leaves its stiff modes to plain relaxation, under which they grow.
const WINDOW_DOUBT: f64 = 1e-7;
const STEP_DOUBT: f64 = 1e-5;

/// What changed from one iteration to the next.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Column {
    /// The change in the residual.
    pub residual: Vec<f64>,
    /// The change in the values that the solvers gave.
    pub values: Vec<f64>,
    /// `residual` times itself and then times each older column's, field by field within each.
    pub products: Vec<f64>,
    /// Windows since its own.
    age: usize,
    /// The variance of the Jacobian's relative change since then, taken as a random walk.
    pub doubt: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct History {
    /// The columns in use, and then the spare ones.
    slots: Vec<Column>,
    used: usize,
}

impl History {
    pub fn columns(&self) -> &[Column] {
        &self.slots[..self.used]
    }

    /// Puts a column in front for the caller to fill. With no room left, the oldest goes.
    pub fn open(&mut self, fields: &Fields) -> &mut Column {
        self.used = MOST_COLUMNS.min(self.used + 1);
        self.slots.resize_with(self.used.max(self.slots.len()), || Column {
            residual: vec![0.0; fields.values()],
            values: vec![0.0; fields.values()],
            products: vec![0.0; MOST_COLUMNS * fields.count()],
            age: 0,
            doubt: 0.0,
        });
        self.slots[..self.used].rotate_right(1);
        let column = &mut self.slots[0];
        (column.age, column.doubt) = (0, 0.0);
        column
    }

    /// Completes the newest column with its products over all ranks. `values` has the squared norm
    /// of each field, against which the length of the step is measured.
    pub fn complete(&mut self, products: &[f64], values: &[f64]) {
        self.slots[0].products[..products.len()].copy_from_slice(products);
        let step: f64 = products.iter().zip(values).map(|(step, size)| step * weight(*size)).sum();
        for column in &mut self.slots[1..self.used] {
            column.doubt += STEP_DOUBT * step.min(1.0);
        }
    }

    pub fn close_window(&mut self) {
        for column in &mut self.slots[..self.used] {
            column.age += 1;
            column.doubt += WINDOW_DOUBT;
        }
    }

    /// Keeps the columns of the open window, and of so many before it.
    pub fn keep_windows(&mut self, earlier: usize) {
        self.used = self.columns().partition_point(|column| column.age <= earlier);
    }

    pub fn clear(&mut self) {
        self.used = 0;
    }
}
