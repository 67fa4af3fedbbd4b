//! Where the items of a rectilinear grid lie among its ranks, worked out from its floor plan alone.

use rustc_hash::FxHashMap;
use seamline_blocks::{Index, Rank, Region};

use super::axis::Lines;
use super::items::{offset, zone_keys};
use super::lattice::Lattice;
use super::sheet::{Address, Sheet, Table};

/// Gives each item of a lattice a column when it is first used.
pub(super) struct Columns<'a> {
    lattice: &'a Lattice,
    ranks: &'a [Rank],
    pub table: Table,
    /// The key of each zone's first item, and all its items.
    zones: Vec<(i64, Region)>,
    /// The number of each patch's first item on its rank.
    firsts: Vec<u32>,
    /// The columns of runs of keys, with `u32::MAX` for none.
    pages: FxHashMap<i64, Box<[u32; 64]>>,
    last_patch: usize,
}

impl<'a> Columns<'a> {
    pub fn new(lattice: &'a Lattice, ranks: &'a [Rank]) -> Self {
        let (Lattice { floor_plan, stagger, .. }, mut counts) = (lattice, vec![0u32; ranks.len()]);
        let firsts = floor_plan.patches().iter().map(|patch| {
            let count = &mut counts[patch.rank.0 as usize];
            std::mem::replace(count, count.wrapping_add(stagger.items(&patch.cells).len() as u32))
        });
        let zones = floor_plan.zones().iter().map(|zone| stagger.items(&zone.cells));
        let zones = zone_keys(floor_plan, *stagger).into_iter().zip(zones).collect();
        let (table, pages, last_patch) = Default::default();
        Self { lattice, ranks, table, zones, firsts: firsts.collect(), pages, last_patch }
    }

    /// Gives new columns to all the items that some lines read, with `i` fastest. Returns the first.
    pub fn add_box(&mut self, zone: u32, [x, y, z]: &[Lines; 3]) -> u32 {
        let ((first, items), column) = (self.zones[zone as usize], self.table.keys.len() as u32);
        for (j, k) in z.used.iter().flat_map(|k| y.used.iter().map(move |j| (j, k))) {
            let mut rest = &x.used[..];
            while let Some(i) = rest.first() {
                let index = [items.lo[0] + i, items.lo[1] + j, items.lo[2] + k];
                let at @ Address { rank, item } = self.address(zone, index);
                let key = first + offset(&items, index) as i64;
                // Cells that follow each other within a patch do so on its rank too.
                let end = match at.exists() {
                    true => {
                        self.lattice.floor_plan.patches()[self.last_patch].cells.hi[0] - items.lo[0]
                    }
                    false => *i,
                };
                let len =
                    (*i..=end).zip(rest).take_while(|(due, used)| due == *used).count().max(1);
                self.table.addresses.extend((item..).take(len).map(|item| Address { rank, item }));
                self.table.keys.extend(key..key + len as i64);
                rest = &rest[len..];
            }
        }
        column
    }

    /// Adds to the open row the products of the weights along the three axes, apart from zeros.
    #[inline]
    pub fn push_products(&mut self, sheet: &mut Sheet, zone: u32, [x, y, z]: [&[(i32, f64)]; 3]) {
        let (first, items) = self.zones[zone as usize];
        let is_used = |entry: &&(i32, f64)| entry.1 != 0.0;
        for &(k, c) in z.iter().filter(is_used) {
            for &(j, b) in y.iter().filter(is_used) {
                for &(i, a) in x.iter().filter(is_used) {
                    let index = [items.lo[0] + i, items.lo[1] + j, items.lo[2] + k];
                    sheet.push(
                        self.column(zone, index, first + offset(&items, index) as i64),
                        a * (b * c),
                    );
                }
            }
        }
    }

    #[inline]
    fn column(&mut self, zone: u32, index: Index, key: i64) -> u32 {
        match self.pages.get(&(key >> 6)).map(|page| page[key as usize % 64]) {
            None | Some(u32::MAX) => {
                let address = self.address(zone, index);
                let column = self.table.add(address, key);
                self.pages.entry(key >> 6).or_insert_with(|| Box::new([u32::MAX; 64]))
                    [key as usize % 64] = column;
                column
            }
            Some(column) => column,
        }
    }

    #[inline]
    fn address(&mut self, zone: u32, mut index: Index) -> Address {
        let Lattice { floor_plan, stagger, .. } = self.lattice;
        let last = floor_plan.patches().get(self.last_patch);
        if !last.is_some_and(|patch| patch.zone == zone && patch.cells.contains(index)) {
            let mut owner = None;
            floor_plan.owners(zone, *stagger, &Region::at(index), |owned| owner = Some(owned));
            let Some(owner) = owner else { return Address::ABSENT };
            (self.last_patch, index) =
                (owner.patch.0 as usize, owner.items.shifted(owner.shift).lo);
        }
        let patch = &floor_plan.patches()[self.last_patch];
        let item =
            self.firsts[self.last_patch] + offset(&stagger.items(&patch.cells), index) as u32;
        Address { rank: self.ranks[patch.rank.0 as usize], item }
    }
}
