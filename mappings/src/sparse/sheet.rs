//! Rows while they are planned: one for each of a rank's target items, over a table of sources.

use std::ops::Range;

use seamline_blocks::{Rank, pages};
use serde::{Deserialize, Serialize};

use crate::error::PlanError;
use crate::stencils::Rows;

/// The cover of an item that is no target of the link, and so needs no source.
pub(super) const EXEMPT: f64 = -1.0;

/// Where an item lies: its rank, and its number there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Address {
    pub rank: Rank,
    pub item: u32,
}

impl Address {
    /// That of an item that does not exist, and of one that is masked.
    pub const ABSENT: Self = Self { rank: Rank(u32::MAX), item: 0 };
    pub const MASKED: Self = Self { rank: Rank(u32::MAX), item: 1 };

    pub fn exists(self) -> bool {
        self.rank != Self::ABSENT.rank
    }
}

/// The sources that columns count. One may be listed twice, or never be used.
#[derive(Default)]
pub(super) struct Table {
    pub addresses: Vec<Address>,
    pub keys: Vec<i64>,
}

impl Table {
    /// Lists a source, and gives its column.
    #[inline]
    pub fn add(&mut self, address: Address, key: i64) -> u32 {
        self.addresses.push(address);
        self.keys.push(key);
        self.keys.len() as u32 - 1
    }
}

#[derive(Default)]
pub(super) struct Sheet {
    pub rows: Rows,
    pub sources: Table,
    /// The share of each item that has a source, or [`EXEMPT`]. Only rows above 0 count.
    pub cover: Vec<f64>,
}

/// The entries of one row.
#[inline]
pub(super) fn span(rows: &Rows, row: usize) -> Range<usize> {
    row.checked_sub(1).map_or(0, |before| rows.ends[before] as usize)..rows.ends[row] as usize
}

/// Refuses rows whose ends have wrapped round.
pub(super) fn check_size(entries: usize) -> Result<(), PlanError> {
    let problem = || format!("a rank would hold {entries} weights, and may hold {}", u32::MAX);
    u32::try_from(entries).map(drop).map_err(|_| PlanError::new(problem(), "use more ranks"))
}

impl Sheet {
    /// Empty rows for items that are no targets.
    pub fn exempt(items: u32) -> Self {
        let rows = Rows { ends: pages::zeros(items as usize), ..Rows::default() };
        Self {
            rows,
            sources: Table::default(),
            cover: pages::collect(std::iter::repeat_n(EXEMPT, items as usize)),
        }
    }

    /// Starts the rows anew, with room for so many of them and of their entries.
    pub fn make_room(&mut self, rows: usize, entries: usize) {
        let (columns, weights) = (pages::with_room(entries), pages::with_room(entries));
        self.rows = Rows { ends: pages::with_room(rows), columns, weights };
        self.cover = pages::with_room(rows);
    }

    #[inline]
    pub fn push(&mut self, column: u32, weight: f64) {
        self.rows.columns.push(column);
        self.rows.weights.push(weight);
    }

    #[inline]
    pub fn end_row(&mut self, cover: f64) {
        self.rows.ends.push(self.rows.columns.len() as u32);
        self.cover.push(cover);
    }

    /// The targets that have no source.
    pub fn uncovered(&self) -> Vec<u32> {
        (0..).zip(&self.cover).filter(|(_, cover)| **cover == 0.0).map(|(item, _)| item).collect()
    }

    /// Each entry of the rows that count: its item, its column and its weight.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        let Rows { columns, weights, .. } = &self.rows;
        let rows = (0..self.cover.len()).filter(|&row| self.cover[row] > 0.0);
        rows.flat_map(move |row| {
            span(&self.rows, row).map(move |n| (row, columns[n] as usize, weights[n]))
        })
    }

    /// Changes each weight, given its item and its column.
    pub fn reweigh(&mut self, new: impl Fn(usize, usize, f64) -> f64) {
        for row in 0..self.cover.len() {
            for n in span(&self.rows, row) {
                self.rows.weights[n] =
                    new(row, self.rows.columns[n] as usize, self.rows.weights[n]);
            }
        }
    }

    /// Keeps the entries for which `keeps` holds, given the item and the column.
    pub fn retain(&mut self, keeps: impl Fn(usize, usize) -> bool) {
        let (Rows { ends, columns, weights }, mut next, mut kept) = (&mut self.rows, 0, 0);
        for (row, end) in ends.iter_mut().enumerate() {
            for n in std::mem::replace(&mut next, *end as usize)..*end as usize {
                (columns[kept], weights[kept]) = (columns[n], weights[n]);
                kept += usize::from(keeps(row, columns[n] as usize));
            }
            *end = kept as u32;
        }
        columns.truncate(kept);
        weights.truncate(kept);
    }

    /// Lists the sources of other rows after these, and returns those rows with their new columns.
    pub fn adopt(&mut self, mut rows: Rows, sources: Table) -> Rows {
        let first = self.sources.keys.len() as u32;
        rows.columns.iter_mut().for_each(|column| *column += first);
        self.sources.addresses.extend(sources.addresses);
        self.sources.keys.extend(sources.keys);
        rows
    }

    /// Gives new rows to some items, which come in ascending order.
    pub fn replace(&mut self, items: &[u32], rows: Rows, sources: Table) {
        if self.rows.columns.is_empty() {
            let (mut ends, mut end) = (items.iter().zip(&rows.ends).peekable(), 0);
            for (item, mine) in (0..).zip(&mut self.rows.ends) {
                end = ends.next_if(|(listed, _)| **listed == item).map_or(end, |(_, &end)| end);
                *mine = end;
            }
            (self.rows.columns, self.rows.weights, self.sources) =
                (rows.columns, rows.weights, sources);
            return;
        }
        let new = self.adopt(rows, sources);
        let spans = || items.iter().enumerate().map(|(n, &item)| (span(&new, n), item as usize));
        if spans().all(|(from, item)| from.len() == span(&self.rows, item).len()) {
            for (from, item) in spans() {
                let to = span(&self.rows, item);
                self.rows.columns[to.clone()].copy_from_slice(&new.columns[from.clone()]);
                self.rows.weights[to].copy_from_slice(&new.weights[from]);
            }
            return;
        }
        let (old, mut spans) = (std::mem::take(&mut self.rows), spans().peekable());
        for row in 0..old.ends.len() {
            match spans.next_if(|(_, item)| *item == row) {
                Some((from, _)) => self.copy(&new, from),
                None => self.copy(&old, span(&old, row)),
            }
            self.rows.ends.push(self.rows.columns.len() as u32);
        }
    }

    /// The rows of some items, and their sources.
    pub fn select(&self, items: &[u32]) -> (Rows, Table) {
        let mut some = Self::default();
        for &item in items {
            for n in span(&self.rows, item as usize) {
                let source = self.rows.columns[n] as usize;
                let column =
                    some.sources.add(self.sources.addresses[source], self.sources.keys[source]);
                some.push(column, self.rows.weights[n]);
            }
            some.end_row(1.0);
        }
        (some.rows, some.sources)
    }

    fn copy(&mut self, rows: &Rows, span: Range<usize>) {
        self.rows.columns.extend(&rows.columns[span.clone()]);
        self.rows.weights.extend(&rows.weights[span]);
    }
}
