//! The columns of the quasi-Newton fit, newest first, with their products over all ranks.
//! A column's products are taken once, when it arrives, and its memory is used again.

use serde::{Deserialize, Serialize};

use super::fields::Fields;

/// The most columns that IQN-ILS keeps. Each is two vectors of this rank's values.
pub const MOST_COLUMNS: usize = 100;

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
    pub age: usize,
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

    pub fn newest(&mut self) -> &mut Column {
        &mut self.slots[0]
    }

    /// Puts a column in front for the caller to fill. With no room left, the oldest goes.
    pub fn open(&mut self, fields: &Fields) -> &mut Column {
        self.used = MOST_COLUMNS.min(self.used + 1);
        self.slots.resize_with(self.used.max(self.slots.len()), || Column {
            residual: vec![0.0; fields.values()],
            values: vec![0.0; fields.values()],
            products: vec![0.0; MOST_COLUMNS * fields.count()],
            age: 0,
        });
        self.slots[..self.used].rotate_right(1);
        self.newest().age = 0;
        self.newest()
    }

    pub fn close_window(&mut self) {
        self.slots[..self.used].iter_mut().for_each(|column| column.age += 1);
    }

    /// Keeps the columns of the open window, and of so many before it.
    pub fn keep_windows(&mut self, earlier: usize) {
        self.used = self.columns().partition_point(|column| column.age <= earlier);
    }

    pub fn clear(&mut self) {
        self.used = 0;
    }
}
