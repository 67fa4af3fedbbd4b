//! Particles in no particular place: the columns of a schema, all of one length.

use std::cmp::Ordering;
use std::sync::Arc;

use super::column::{Column, Values};
use super::layout::Spot;
use super::schema::Schema;
use crate::element::{DataType, Element};
use crate::error::Result;
use crate::with_type;

/// Rows of particles, stored by column.
#[derive(Clone, Debug)]
pub struct Table {
    /// What the columns are.
    pub schema: Arc<Schema>,
    /// The columns, in that order.
    pub columns: Vec<Column>,
}

impl Table {
    /// `len` rows of zeros.
    pub fn zeros(schema: &Arc<Schema>, len: usize) -> Self {
        let columns = schema.columns().iter().map(|(_, data_type)| Column::new(*data_type));
        let mut table = Self { schema: schema.clone(), columns: columns.collect() };
        table.columns.iter_mut().for_each(|column| column.resize(len));
        table
    }

    /// The rows that a solver gives by column, where `None` stands for all coordinates of each
    /// particle in turn. What is left out is 0.
    pub fn from_columns(
        schema: &Arc<Schema>,
        given: &[(Option<usize>, Values<'_>)],
    ) -> Result<Self> {
        let refuse = |problem: String| Err(schema.error(problem));
        let filled = |column: Option<usize>| column.map_or(schema.positions(), |n| n..n + 1);
        let len = given.first().map_or(0, |(column, values)| values.len() / filled(*column).len());
        for (number, (name, _)) in schema.columns().iter().enumerate() {
            match given.iter().filter(|(column, _)| filled(*column).contains(&number)).count() {
                0 if schema.positions().contains(&number) => {
                    return refuse(format!("new particles need {name}, or a position"));
                }
                0 | 1 => {}
                _ => return refuse(format!("column {name} is given twice")),
            }
        }
        let mut table = Self::zeros(schema, len);
        for (column, values) in given {
            let (columns, from) = (filled(*column), values.data_type());
            let (name, to) = &schema.columns()[columns.start];
            let (name, each) = (column.map_or("position", |_| name), columns.len());
            if values.len() != len * each {
                let count = values.len();
                return refuse(format!(
                    "{name} has {count} values, but {len} particles need {}",
                    len * each
                ));
            }
            if from != *to && !(from.is_float() && to.is_float()) {
                return refuse(format!("{name} holds {to}, but was given {from}"));
            }
            for (n, column) in table.columns[columns].iter_mut().enumerate() {
                match from == *to && each == 1 {
                    true => column.bytes_mut().copy_from_slice(values.bytes()),
                    false => (0..len).for_each(|row| column.set(row, values.get(row * each + n))),
                }
            }
        }
        Ok(table)
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.ids().len()
    }

    /// Whether there is no row.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The id of each row.
    pub fn ids(&self) -> &[i64] {
        self.columns[Schema::ID].values().typed()
    }

    /// Reads where each particle is.
    #[inline]
    pub fn spots(&self) -> impl Fn(usize) -> Spot + Sync {
        let axes = &self.columns[self.schema.positions()];
        let axes = [0, 1, 2].map(|axis| axes.get(axis).map(Column::values));
        let is_single = self.schema.precision() == DataType::F32;
        let zones = self.schema.zone().map(|n| self.columns[n].values().typed::<i32>());
        #[inline(always)]
        move |row| {
            let mut at = [Spot::UNUSED; 3];
            for (x, values) in at.iter_mut().zip(&axes) {
                match values {
                    Some(values) if is_single => *x = values.typed::<f32>()[row].into(),
                    Some(values) => *x = values.typed::<f64>()[row],
                    None => {}
                }
            }
            Spot { zone: zones.map_or(0, |z| z[row] as u32), at }
        }
    }

    /// Puts a particle somewhere.
    #[inline]
    pub fn set_spot(&mut self, row: usize, spot: Spot) {
        for (column, x) in self.columns[self.schema.positions()].iter_mut().zip(spot.at) {
            column.set(row, x);
        }
        if let Some(zones) = self.schema.zone() {
            self.columns[zones].set(row, spot.zone.into());
        }
    }

    /// A copy of some rows.
    pub fn select(&self, rows: &[usize]) -> Self {
        let mut chosen = Self::zeros(&self.schema, rows.len());
        (0..self.columns.len()).for_each(|n| chosen.copy_column(n, (self, n), rows));
        chosen
    }

    /// Fills a column with some rows of another table's, which has the same type.
    pub fn copy_column(&mut self, to: usize, (source, from): (&Self, usize), rows: &[usize]) {
        let values = source.columns[from].values();
        with_type!(values.data_type(), T => {
            let (from, to) = (values.typed::<T>(), self.columns[to].typed_mut::<T>());
            to.iter_mut().zip(rows).for_each(|(value, &row)| *value = from[row]);
        })
    }

    /// Changes the sign of a column.
    pub fn negate(&mut self, column: usize) {
        with_type!(self.schema.columns()[column].1, T => {
            self.columns[column].typed_mut::<T>().iter_mut().for_each(|x| *x = x.negated());
        })
    }

    /// Adds the rows of a table of the same schema.
    pub fn append(&mut self, other: &Self) {
        let pairs = self.columns.iter_mut().zip(&other.columns);
        pairs.for_each(|(column, more)| column.extend(more.values().bytes()));
    }

    /// Its rows, as bytes to send.
    pub fn pack(&self) -> Vec<u8> {
        self.columns.iter().map(|column| column.values().bytes()).collect::<Vec<_>>().concat()
    }

    /// Adds the rows that a table of the same schema packed.
    pub fn unpack(&mut self, mut bytes: &[u8]) {
        let sizes = self.schema.columns().iter().map(|(_, data_type)| data_type.size());
        let len = bytes.len() / sizes.clone().sum::<usize>();
        for (column, size) in self.columns.iter_mut().zip(sizes) {
            column.extend(bytes.split_off(..len * size).expect("it has whole rows"));
        }
    }

    /// An order of rows that follows from what they hold. The id comes last, since it may say
    /// which rank added the particle.
    pub(super) fn compare(&self, a: usize, b: usize) -> Ordering {
        let by_column = self.columns[1..].iter().map(|column| {
            let values = column.values();
            let size = values.data_type().size();
            values.bytes()[a * size..][..size].cmp(&values.bytes()[b * size..][..size])
        });
        { by_column }.find(|order| order.is_ne()).unwrap_or(self.ids()[a].cmp(&self.ids()[b]))
    }
}
