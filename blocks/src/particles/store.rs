//! The particles of one rank, binned by patch, and the one way in which rows come and go.
//! The order in a bin follows from what has left it and come to it, and never from the other bins.

use std::ops::Range;
use std::sync::Arc;

use super::column::Column;
use super::in_parallel;
use super::layout::{Layout, Seat};
use super::schema::Schema;
use super::shape::Footing;
use super::table::Table;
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

/// What happens to one bin.
struct Change<'a> {
    old: Range<usize>,
    new: Range<usize>,
    /// The rows that leave, in order.
    holes: &'a [usize],
    /// The rows of another table that come.
    arrivals: &'a [usize],
    /// Rows from the end, for the holes that no arrival fills.
    fillers: Vec<usize>,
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
        self.exchange(rows, &Table::zeros(&self.table.schema, 0), &[]);
    }

    /// Removes the rows `leaving`, and gives each bin its `arrivals` among the rows of `from`.
    /// Arrivals take the places of those that left, so that the rest move only as whole bins.
    pub(super) fn exchange(
        &mut self,
        mut leaving: &[usize],
        from: &Table,
        arrivals: &[Vec<usize>],
    ) {
        let mut end = 0;
        let change = |bin: usize| {
            let (old, arrivals) =
                (self.rows(bin), arrivals.get(bin).map_or(&[][..], Vec::as_slice));
            let holes = leaving.split_off(..leaving.partition_point(|&row| row < old.end));
            let holes = holes.expect("the point lies within");
            let new = end..end + old.len() - holes.len() + arrivals.len();
            end = new.end;
            let mut gone = holes.iter().rev().peekable();
            let cut_off = (old.start + new.len()..old.end).rev();
            let fillers = cut_off.filter(|row| gone.next_if_eq(&row).is_none()).collect();
            Change { old, new, holes, arrivals, fillers }
        };
        let changes: Vec<_> = (0..self.starts.len()).map(change).collect();
        let columns = self.table.columns.iter_mut().zip(&from.columns);
        in_parallel(&self.home.threads, columns, |_, (column, from)| {
            column.resize(end.max(column.values().len()));
            let from = from.values();
            with_type!(from.data_type(), T => apply::<T>(column.typed_mut(), from.typed(), &changes));
            column.resize(end);
        });
        self.starts = changes.iter().map(|change| change.new.start).collect();
    }

    /// Orders each bin by cell, with `i` running fastest. Particles of one cell keep their order.
    pub fn sort(&mut self) {
        for bin in 0..self.seats.len() {
            let (rows, seat) = (self.rows(bin), self.seats[bin]);
            let cells = Footing::cells(&self.layout, seat).offsets(&self.table, rows.clone());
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

fn apply<T: Copy>(values: &mut [T], from: &[T], changes: &[Change<'_>]) {
    for Change { holes, arrivals, fillers, .. } in changes {
        let open = holes.iter().skip(arrivals.len());
        open.zip(fillers).for_each(|(&hole, &row)| values[hole] = values[row]);
    }
    // A bin that moves down may cover where the one before it was, and one that moves up the next.
    let down = changes.iter().filter(|change| change.new.start <= change.old.start);
    let up = changes.iter().rev().filter(|change| change.new.start > change.old.start);
    for Change { old, new, holes, arrivals, .. } in down.chain(up) {
        if new.start != old.start {
            values.copy_within(old.start..old.start + old.len().min(new.len()), new.start);
        }
        // After the move, which has brought the bin into the cache.
        let bin = &mut values[new.clone()];
        holes.iter().zip(*arrivals).for_each(|(&hole, &row)| bin[hole - old.start] = from[row]);
    }
    for Change { old, new, holes, arrivals, .. } in changes {
        let (room, more) = (values[new.clone()].iter_mut().skip(old.len()), arrivals.iter());
        room.zip(more.skip(holes.len())).for_each(|(value, &row)| *value = from[row]);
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
