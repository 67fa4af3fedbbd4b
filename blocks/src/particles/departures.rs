//! A redistribution as one rank sees it: finding who has left their patch, and taking in arrivals.
//! Finding changes nothing, so an error on any rank loses no particle.

use std::collections::BTreeMap;

use super::in_parallel;
use super::layout::{Seat, Spot};
use super::scan::suspects;
use super::store::Store;
use super::table::Table;
use crate::error::Result;
use crate::floor_plan::Rank;

/// The particles of one rank that are not in the bin where they belong.
#[derive(Debug)]
pub struct Departures {
    /// Their rows in the store, in order.
    rows: Vec<usize>,
    /// A copy of each, brought round the periods.
    pub table: Table,
    /// The rows of that copy for each bin of this rank.
    arrivals: Vec<Vec<usize>>,
    /// Those for each other rank.
    pub away: BTreeMap<Rank, Vec<usize>>,
    /// Those that no patch holds.
    pub outside: Vec<usize>,
}

/// The rows that leave one bin, where each goes, and which of them get another position.
#[derive(Default)]
struct Leavers {
    rows: Vec<usize>,
    seats: Vec<Option<Seat>>,
    moved: Vec<(usize, Spot)>,
}

impl Store {
    /// Finds the particles that have to move. With `trusts_bins`, it looks only at those in none.
    pub fn departures(&self, trusts_bins: bool) -> Result<Departures> {
        let bins = if trusts_bins { self.seats.len() } else { 0 }..=self.seats.len();
        let found = in_parallel(&self.home.threads, bins, |_, bin| self.leavers(bin));
        let found = found.into_iter().collect::<Result<Vec<_>>>()?;
        let rows: Vec<_> = found.iter().flat_map(|its| &its.rows).copied().collect();
        let (table, arrivals) = (self.table.select(&rows), vec![Vec::new(); self.seats.len()]);
        let (away, outside) = Default::default();
        let mut departures = Departures { rows, table, arrivals, away, outside };
        let (mut first, bin_of) = (0, self.bin_of());
        for Leavers { seats, moved, .. } in found {
            moved.into_iter().for_each(|(n, spot)| departures.table.set_spot(first + n, spot));
            for (row, seat) in (first..).zip(&seats) {
                match seat.map(|seat| (seat, self.layout.patch(seat).rank)) {
                    Some((seat, rank)) if rank == self.home.rank => {
                        departures.arrivals[bin_of(seat)].push(row)
                    }
                    Some((_, rank)) => departures.away.entry(rank).or_default().push(row),
                    None => departures.outside.push(row),
                }
            }
            first += seats.len();
        }
        Ok(departures)
    }

    /// Lets the departures go, and takes in those that stay on this rank and what others packed for it.
    pub fn receive(&mut self, departures: Departures, letters: impl Iterator<Item = Vec<u8>>) {
        let Departures { rows, mut table, mut arrivals, .. } = departures;
        letters.for_each(|bytes| table.unpack(&bytes));
        let (spots, bin_of) = (table.spots(), self.bin_of());
        for row in rows.len()..table.len() {
            let seat = self.layout.locate(&mut spots(row), table.schema.precision());
            arrivals[bin_of(seat.expect("its sender found it a patch"))].push(row);
        }
        drop(bin_of);
        // Who sent a particle must not show in where it lands.
        let x = table.columns[table.schema.positions().start].values();
        in_parallel(&self.home.threads, &mut arrivals, |_, rows| {
            let mut keyed: Vec<_> = rows.iter().map(|&row| (x.get(row).to_bits(), row)).collect();
            keyed.sort_unstable_by_key(|&(x, _)| x);
            for ties in keyed.chunk_by_mut(|a, b| a.0 == b.0).filter(|ties| ties.len() > 1) {
                ties.sort_unstable_by(|a, b| table.compare(a.1, b.1));
            }
            rows.iter_mut().zip(keyed).for_each(|(row, (_, sorted))| *row = sorted);
        });
        if !table.is_empty() {
            self.exchange(&rows, &table, &arrivals);
        }
    }

    /// Finds the bin of each patch of this rank.
    pub(super) fn bin_of(&self) -> impl Fn(Seat) -> usize {
        let plans = self.layout.plans();
        let first = |level| self.seats.partition_point(|seat| (seat.level as usize) < level);
        let firsts: Vec<_> = (0..plans.len()).map(first).collect();
        move |Seat { level, patch }| firsts[level as usize] + plans[level as usize].slot(patch)
    }

    fn leavers(&self, bin: usize) -> Result<Leavers> {
        let (rows, seat) = (self.rows(bin), self.seats.get(bin).copied());
        let suspects = match seat {
            Some(seat) if !rows.is_empty() => suspects(&self.layout, seat, &self.table, rows),
            _ => rows.collect(),
        };
        let (spots, schema) = (self.table.spots(), &self.table.schema);
        let mut leavers = Leavers::default();
        for row in suspects {
            let was = spots(row);
            if let Some(fault) = self.layout.fault(was) {
                let id = self.table.ids()[row];
                return Err(schema.error(format!("particle {id} {fault}, so none has been moved")));
            }
            let mut spot = was;
            let goal = self.layout.locate(&mut spot, schema.precision());
            if spot != was {
                leavers.moved.push((leavers.rows.len(), spot));
            } else if goal == seat && seat.is_some() {
                continue;
            }
            leavers.rows.push(row);
            leavers.seats.push(goal);
        }
        Ok(leavers)
    }
}
