//! A store takes other patches. A patch that lives on keeps its particles in their order, on
//! whichever rank, so that dealing patches afresh changes no bits.

use std::mem::replace;
use std::sync::Arc;

use super::column::Column;
use super::layout::{Layout, Seat};
use super::store::Store;
use crate::floor_plan::Patch;

impl Layout {
    /// The patch here that has the cells of one of `old`.
    fn heir(&self, old: &Self, seat: Seat) -> Option<Seat> {
        let (Patch { zone, cells, .. }, plan) =
            (old.patch(seat), self.plans().get(seat.level as usize)?);
        let mut heir = None;
        plan.search(*zone, cells, |patch, _| heir = Some(patch));
        heir.filter(|&patch| plan.patch(patch).cells == *cells).map(|patch| Seat { patch, ..seat })
    }

    /// Whether it has the patches of `old`, and at most deals them to other ranks.
    pub fn redeals(&self, old: &Self) -> bool {
        let count = |layout: &Self| layout.seats(None).len();
        count(self) == count(old)
            && old.seats(None).into_iter().all(|seat| self.heir(old, seat).is_some())
    }
}

impl Store {
    /// The packed particles of each patch that lives on in `layout`, but on another rank.
    pub fn bequests(&self, layout: &Layout) -> impl Iterator<Item = (Seat, Vec<u8>)> {
        self.seats.iter().enumerate().filter_map(move |(bin, &seat)| {
            let heir = layout
                .heir(&self.layout, seat)
                .filter(|&heir| layout.patch(heir).rank != self.home.rank)?;
            Some((heir, self.table.select(&self.rows(bin).collect::<Vec<_>>()).pack()))
        })
    }

    /// Takes the patches of `layout`, with the bequests for this rank. The particles of patches that
    /// are gone lie in no bin until the next redistribution.
    pub fn lay_out(
        &mut self,
        layout: Arc<Layout>,
        bequests: impl Iterator<Item = (Seat, Vec<u8>)>,
    ) {
        let (mut kept, mut loose) = (Vec::new(), vec![self.rows(self.seats.len())]);
        for (bin, &seat) in self.seats.iter().enumerate() {
            match layout.heir(&self.layout, seat) {
                Some(heir) if layout.patch(heir).rank == self.home.rank => {
                    kept.push((heir, self.rows(bin)))
                }
                Some(_) => {}
                None => loose.push(self.rows(bin)),
            }
        }
        for (heir, bytes) in bequests {
            let first = self.table.len();
            self.table.unpack(&bytes);
            kept.push((heir, first..self.table.len()));
        }
        (self.seats, self.layout) = (layout.seats(Some(self.home.rank)), layout);
        let (mut runs, bin_of) = (vec![0..0; self.seats.len()], self.bin_of());
        kept.into_iter().for_each(|(heir, rows)| runs[bin_of(heir)] = rows);
        drop(bin_of);
        let ends = runs.iter().scan(0, |end, rows| {
            *end += rows.len();
            Some(*end)
        });
        self.starts = [0].into_iter().chain(ends).collect();
        runs.extend(loose);
        for column in &mut self.table.columns {
            let old = replace(column, Column::new(column.values().data_type()));
            let (bytes, size) = (old.values().bytes(), old.values().data_type().size());
            runs.iter().for_each(|rows| column.extend(&bytes[size * rows.start..size * rows.end]));
        }
    }
}
