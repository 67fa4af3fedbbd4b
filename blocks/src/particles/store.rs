//! The particles of one rank, binned by patch, and the one way in which rows come and go.
//! The order in a bin follows from what has left it and come to it, and never from the other bins.

use std::mem::swap;
use std::ops::Range;
use std::sync::Arc;

use super::column::{Column, Values};
use super::in_parallel;
use super::layout::{Layout, Seat};
use super::schema::Schema;
use super::shape::Footing;
use super::table::Table;
use crate::element::Element;
use crate::floor_plan::Patch;
use crate::grid::Home;
use crate::reduction::{Reduction, Totals};
use crate::with_type;

/// The particles of one patch.
#[derive(Clone, Debug, PartialEq)]
pub struct Bin {
    /// The level of the patch.
    pub level: usize,
    /// The patch.
    pub patch: Patch,
    /// Where its particles lie in the columns.
    pub rows: Range<usize>,
}

/// The particles of one rank. Those added since the last redistribution follow the last bin.
#[derive(Clone, Debug)]
pub struct Store {
    /// All rows.
    pub table: Table,
    pub(super) layout: Arc<Layout>,
    pub(super) home: Arc<Home>,
    /// This rank's patches, level by level.
    pub(super) seats: Vec<Seat>,
    /// The first row of each bin, and then of the particles that are in none.
    pub(super) starts: Vec<usize>,
}

/// What happens to one bin. Its last rows fill the holes of those that leave, the rows that are
/// left shift as one, and arrivals follow them.
struct Change<'a> {
    /// Where it started, and where its stayers go.
    from: usize,
    to: Range<usize>,
    /// The holes among its first rows, and the position of the first among all that leave.
    holes: &'a [usize],
    first: usize,
    arrivals: &'a [usize],
}

impl Store {
    /// No particles.
    pub fn new(schema: &Arc<Schema>, layout: Arc<Layout>, home: Arc<Home>) -> Self {
        let seats = layout.seats(Some(home.rank));
        let starts = vec![0; seats.len() + 1];
        Self { table: Table::zeros(schema, 0), layout, home, seats, starts }
    }

    /// The patches of all ranks.
    pub fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    /// One bin for each patch of this rank, level by level.
    pub fn bins(&self) -> impl Iterator<Item = Bin> {
        self.seats.iter().zip(self.starts.windows(2)).map(|(&seat, ends)| Bin {
            level: seat.level as usize,
            patch: *self.layout.patch(seat),
            rows: ends[0]..ends[1],
        })
    }

    /// The rows of a bin, or after the last bin, those that are in none.
    pub(super) fn rows(&self, bin: usize) -> Range<usize> {
        self.starts[bin]..self.starts.get(bin + 1).copied().unwrap_or_else(|| self.table.len())
    }

    /// Removes some rows, given in order.
    pub fn remove(&mut self, rows: &[usize]) {
        self.exchange(rows, &[]);
    }

    /// Takes out the rows `leaving`, given in order, and gives each bin its `arrivals`, which are
    /// positions among those. Each column is passed over once, with room for the leavers beside it.
    pub(super) fn exchange(&mut self, leaving: &[usize], arrivals: &[Vec<usize>]) {
        let (mut end, mut cut_off) = (0, Vec::with_capacity(leaving.len()));
        let change = |bin: usize| {
            let (old, first) = (self.rows(bin), cut_off.len());
            let gone = &leaving[first..leaving.partition_point(|&row| row < old.end)];
            let rest = old.end - gone.len();
            let (holes, last) = gone.split_at(gone.partition_point(|&row| row < rest));
            let mut skipped = last.iter().peekable();
            cut_off.extend((rest..old.end).filter(|row| skipped.next_if_eq(&row).is_none()));
            cut_off.extend(last);
            let (to, arrivals) =
                (end..end + rest - old.start, arrivals.get(bin).map_or(&[][..], Vec::as_slice));
            end = to.end + arrivals.len();
            Change { from: old.start, to, holes, first, arrivals }
        };
        let changes: Vec<_> = (0..self.starts.len()).map(change).collect();
        in_parallel(&self.home.threads, &mut self.table.columns, |_, column| {
            with_type!(column.values().data_type(), T => apply::<T>(column.typed_mut(), &cut_off, &changes));
            column.resize(end);
        });
        self.starts = changes.iter().map(|change| change.to.start).collect();
    }

    /// Orders each bin by cell, with `i` running fastest. Particles of one cell keep their order.
    pub fn sort(&mut self) {
        for bin in 0..self.seats.len() {
            let (rows, seat) = (self.rows(bin), self.seats[bin]);
            let mut cells = Vec::with_capacity(rows.len());
            Footing::cells(&self.layout, seat)
                .offsets(&self.table, rows.clone(), |_, cell| cells.push(cell));
            let mut starts = vec![0; cells.iter().max().map_or(0, |last| last + 2)];
            cells.iter().for_each(|&cell| starts[cell + 1] += 1);
            (1..starts.len()).for_each(|cell| starts[cell] += starts[cell - 1]);
            let mut order = vec![0; rows.len()];
            for (row, cell) in rows.clone().zip(cells) {
                order[starts[cell]] = row;
                starts[cell] += 1;
            }
            in_parallel(&self.home.threads, &mut self.table.columns, |_, column: &mut Column| {
                with_type!(column.values().data_type(), T => {
                    let values = column.typed_mut::<T>();
                    let sorted: Vec<_> = order.iter().map(|&row| values[row]).collect();
                    values[rows.clone()].copy_from_slice(&sorted);
                })
            });
        }
    }
}

/// `cut_off` has, for each row that leaves, the row that fills its hole, or else the row itself.
fn apply<T: Element>(values: &mut [T], cut_off: &[usize], changes: &[Change<'_>]) {
    let mut held: Vec<_> = cut_off.iter().map(|&row| values[row]).collect();
    // A bin that moves down may cover where the one before it was, and one that moves up the next.
    let down = changes.iter().filter(|change| change.to.start <= change.from);
    let up = changes.iter().rev().filter(|change| change.to.start > change.from);
    for &Change { from, ref to, holes, first, .. } in down.chain(up) {
        if to.start != from {
            values.copy_within(from..from + to.len(), to.start);
        }
        // After the move, which has brought the bin into the cache.
        let (bin, fillers) = (&mut values[to.clone()], &mut held[first..]);
        holes.iter().zip(fillers).for_each(|(&hole, held)| swap(&mut bin[hole - from], held));
    }
    // The column has pushed them out of the cache, and they are read in no order.
    Values::from(&held).prefetch(0..held.len());
    for Change { to, arrivals, .. } in changes {
        values[to.end..].iter_mut().zip(*arrivals).for_each(|(value, &n)| *value = held[n]);
    }
}

/// Reduces `item` over `len` rows. Bins combine exactly, and so do the rows that are in none.
pub fn reduce_rows<R: Reduction>(
    bins: impl Iterator<Item = Bin>,
    len: usize,
    item: impl Fn(usize) -> R,
) -> Totals {
    let (mut totals, mut end) = (Totals::new::<R>(), 0);
    for Bin { rows, .. } in bins {
        end = rows.end;
        totals.add(rows.map(&item).fold(R::IDENTITY, R::merge));
    }
    (end..len).for_each(|row| totals.add(item(row)));
    totals
}
