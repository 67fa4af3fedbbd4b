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
    /// Their rows, in order.
    rows: Vec<usize>,
    /// Those that have come round a period or into another zone.
    moved: Vec<(usize, Spot)>,
    /// The tickets for each bin of this rank.
    arrivals: Vec<Vec<u64>>,
    /// A copy of those for each other rank.
    pub away: BTreeMap<Rank, Table>,
    /// A copy of those that no patch holds.
    pub outside: Table,
}

/// The particles that leave one bin.
#[derive(Default)]
struct Leavers {
    /// The row of each, its bin unless that is on no patch of this rank, and its [`hash`].
    all: Vec<(usize, Option<u32>, u32)>,
    moved: Vec<(usize, Spot)>,
    /// Those without a bin, and the rank that has one for them.
    gone: Vec<(Option<Rank>, usize, Spot)>,
}

/// Who sent a particle must not show in where it lands, so arrivals are ordered by what they hold.
/// This nearly always settles it.
#[inline]
fn hash(Spot { at: [x, y, z], .. }: Spot) -> u32 {
    let bits = x.to_bits() ^ y.to_bits().rotate_left(21) ^ z.to_bits().rotate_left(42);
    ((bits ^ bits >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

/// A hash above a position among the departures: numbers of one word sort quickest.
#[inline]
fn ticket(hash: u32, position: usize) -> u64 {
    let position = u32::try_from(position).expect("a rank moves fewer than 2³² particles at once");
    u64::from(hash) << 32 | u64::from(position)
}

impl Store {
    /// Finds the particles that have to move. With `trusts_bins`, it looks only at those in none.
    pub fn departures(&self, trusts_bins: bool) -> Result<Departures> {
        let (bins, bin_of) =
            (if trusts_bins { self.seats.len() } else { 0 }..=self.seats.len(), self.bin_of());
        let found = in_parallel(&self.home.threads, bins, |_, bin| self.leavers(bin, &bin_of));
        let found = found.into_iter().collect::<Result<Vec<_>>>()?;
        let mut rows = Vec::with_capacity(found.iter().map(|its| its.all.len()).sum());
        let (mut arrivals, mut moved) = (vec![Vec::new(); self.seats.len()], Vec::new());
        let mut gone = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
        for leavers in found {
            for (row, bin, hash) in leavers.all {
                bin.inspect(|&bin| arrivals[bin as usize].push(ticket(hash, rows.len())));
                rows.push(row);
            }
            moved.extend(leavers.moved);
            leavers
                .gone
                .into_iter()
                .for_each(|(rank, row, spot)| gone.entry(rank).or_default().extend([(row, spot)]));
        }
        let copy = |(rows, spots): (Vec<usize>, Vec<Spot>)| {
            let mut table = self.table.select(&rows);
            spots.into_iter().enumerate().for_each(|(row, spot)| table.set_spot(row, spot));
            table
        };
        let outside = copy(gone.remove(&None).unwrap_or_default());
        let away = gone.into_iter().filter_map(|(rank, its)| Some((rank?, copy(its)))).collect();
        Ok(Departures { rows, moved, arrivals, away, outside })
    }

    /// Lets the departures go, and takes in those that stay on this rank and what others packed for it.
    pub fn receive(&mut self, departures: Departures, letters: impl Iterator<Item = Vec<u8>>) {
        let (Departures { mut rows, moved, mut arrivals, .. }, first) =
            (departures, self.table.len());
        moved.into_iter().for_each(|(row, spot)| self.table.set_spot(row, spot));
        letters.for_each(|bytes| self.table.unpack(&bytes));
        let (table, bin_of) = (&self.table, self.bin_of());
        for (row, mut spot) in (first..).zip((first..table.len()).map(table.spots())) {
            let seat = self.layout.locate(&mut spot, table.schema.precision());
            arrivals[bin_of(seat.expect("its sender found it a patch"))]
                .push(ticket(hash(spot), rows.len()));
            rows.push(row);
        }
        drop(bin_of);
        let arrivals = in_parallel(&self.home.threads, arrivals, |_, mut tickets| {
            let position = |ticket: u64| ticket as u32 as usize;
            tickets.sort_unstable();
            for ties in
                tickets.chunk_by_mut(|a, b| a >> 32 == b >> 32).filter(|ties| ties.len() > 1)
            {
                ties.sort_unstable_by(|&a, &b| table.compare(rows[position(a)], rows[position(b)]));
            }
            tickets.into_iter().map(position).collect()
        });
        if !rows.is_empty() {
            self.exchange(&rows, &arrivals);
        }
    }

    /// Finds the bin of each patch of this rank.
    pub(super) fn bin_of(&self) -> impl Fn(Seat) -> usize + Sync {
        let plans = self.layout.plans();
        let first = |level| self.seats.partition_point(|seat| (seat.level as usize) < level);
        let firsts: Vec<_> = (0..plans.len()).map(first).collect();
        move |Seat { level, patch }| firsts[level as usize] + plans[level as usize].slot(patch)
    }

    fn leavers(&self, bin: usize, bin_of: &impl Fn(Seat) -> usize) -> Result<Leavers> {
        let (rows, seat, schema) =
            (self.rows(bin), self.seats.get(bin).copied(), &self.table.schema);
        let (spots, precision, mut leavers) =
            (self.table.spots(), schema.precision(), Leavers::default());
        let mut mistake = None;
        let mut examine = |row: usize| {
            let was = spots(row);
            if let Some(fault) = self.layout.fault(was) {
                mistake.get_or_insert((self.table.ids()[row], fault));
                return;
            }
            let mut spot = was;
            let goal = self.layout.locate(&mut spot, precision);
            if spot == was && goal == seat && seat.is_some() {
                return;
            }
            let rank = goal.map(|seat| self.layout.patch(seat).rank);
            let bin = goal.filter(|_| rank == Some(self.home.rank)).map(|seat| bin_of(seat) as u32);
            leavers.all.push((row, bin, hash(spot)));
            if bin.is_none() {
                leavers.gone.push((rank, row, spot));
            } else if spot != was {
                leavers.moved.push((row, spot));
            }
        };
        match seat {
            Some(seat) if !rows.is_empty() => {
                suspects(&self.layout, seat, &self.table, rows, &mut examine)
            }
            _ => rows.for_each(&mut examine),
        }
        mistake.map_or(Ok(leavers), |(id, fault)| {
            Err(schema.error(format!("particle {id} {fault}, so none has been moved")))
        })
    }
}
