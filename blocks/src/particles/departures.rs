//! A redistribution as one rank sees it: finding who has left their patch, and taking in arrivals.
//! Finding changes nothing, so an error on any rank loses no particle.

use std::collections::BTreeMap;
use std::ops::Range;

use super::in_parallel;
use super::layout::{Seat, Spot};
use super::shape::Footing;
use super::store::Store;
use super::table::Table;
use crate::element::Element;
use crate::error::Result;
use crate::floor_plan::Rank;
use crate::region::Region;
use crate::with_type;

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
            Some(seat) if !rows.is_empty() => self.suspects(seat, rows),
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

    /// The rows of a bin that are not plainly still in its patch, in order.
    fn suspects(&self, seat: Seat, rows: Range<usize>) -> Vec<usize> {
        let (layout, level, schema) = (&self.layout, seat.level as usize, &self.table.schema);
        let patch = layout.patch(seat);
        let (frame, first) = (&layout.frames[patch.zone as usize], layout.zone(seat).cells.lo);
        let mut flags = vec![0u8; rows.len().next_multiple_of(64)];
        for (axis, column) in self.table.columns[schema.positions()].iter().enumerate() {
            let Region { lo, hi } = patch.cells;
            let [a, b] = [lo[axis], hi[axis] + 1].map(|node| {
                frame.lower[axis] + f64::from(node - first[axis]) / frame.scales[level][axis]
            });
            let margin = 16.0 * f64::EPSILON * (frame.lower[axis].abs() + a.abs() + b.abs());
            let (least, most) = (a.min(b) + margin, a.max(b) - margin);
            with_type!(schema.precision(), T => {
                flag_outside::<T>(&column.values().typed()[rows.clone()], least, most, &mut flags)
            });
        }
        if let Some(column) = schema.zone() {
            let (zones, zone) = (self.table.columns[column].values(), patch.zone.into());
            flag_outside::<i32>(&zones.typed()[rows.clone()], zone, zone, &mut flags);
        }
        let covered = layout.covered(patch.zone, level, &patch.cells);
        if !covered.is_empty() {
            let footing = Footing::cells(layout, seat);
            let mut is_covered = vec![0; footing.tile.len()];
            for cell in covered.iter().flat_map(Region::indices) {
                is_covered[footing.tile.offset(cell)] = 1;
            }
            let cells = footing.offsets(&self.table, rows.clone());
            flags.iter_mut().zip(cells).for_each(|(flag, cell)| *flag |= is_covered[cell]);
        }
        let mut suspects = Vec::new();
        for (first, flags) in rows.step_by(64).zip(flags.as_chunks::<64>().0) {
            // The product gathers the low bit of each of eight bytes in the highest.
            let byte = |eight: &[u8; 8]| {
                u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56
            };
            let mut bits =
                flags.as_chunks().0.iter().rfold(0, |bits, eight| bits << 8 | byte(eight));
            while bits != 0 {
                suspects.push(first + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }
        suspects
    }
}

/// NaN counts as outside.
fn flag_outside<T: Element>(values: &[T], least: f64, most: f64, flags: &mut [u8]) {
    for (flag, value) in flags.iter_mut().zip(values) {
        *flag |= u8::from(!((least <= value.to_f64()) & (value.to_f64() <= most)));
    }
}
