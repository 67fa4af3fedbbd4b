//! Finds the regions of a fixed list that meet a query, in time that does not grow with the list.
//! Space is cut into bins about the size of a typical region, and bins are hashed into buckets.

use std::array::from_fn;

use crate::region::{Index, Region};

/// A list this short is quicker to scan than to bin.
const SHORT_LIST: usize = 8;

/// A searchable list of regions, each with a number.
#[derive(Debug)]
pub struct RegionIndex {
    entries: Vec<(Region, u32)>,
    hull: Region,
    /// The base-2 logarithm of a bin's extent on each axis.
    coarsening: [u32; 3],
    /// Where each bucket starts in `members`. The number of buckets is a power of two.
    starts: Vec<u32>,
    members: Vec<u32>,
}

impl RegionIndex {
    /// Indexes regions that are not empty.
    pub fn new(entries: Vec<(Region, u32)>) -> Self {
        let hull = entries.iter().map(|entry| entry.0).reduce(|a, b| a.hull(&b));
        let hull = hull.unwrap_or(Region::at([0; 3]));
        let mut index =
            Self { entries, hull, coarsening: [0; 3], starts: Vec::new(), members: Vec::new() };
        if index.entries.len() > SHORT_LIST {
            index.choose_bins();
            index.fill_buckets();
        }
        index
    }

    fn choose_bins(&mut self) {
        let count = self.entries.len();
        self.coarsening = from_fn(|axis| {
            let sample = self.entries.iter().step_by(count.div_ceil(255));
            let mut extents: Vec<_> = sample.map(|entry| entry.0.extents()[axis]).collect();
            extents.sort_unstable();
            extents[extents.len() / 2].next_power_of_two().ilog2()
        });
        // A few huge regions among small ones must not flood the bins.
        let load = |index: &Self| {
            index.entries.iter().map(|e| index.bins(&e.0).len()).fold(0, usize::saturating_add)
        };
        while load(self) > 10 * count {
            self.coarsening = self.coarsening.map(|bits| (bits + 1).min(30));
        }
    }

    fn fill_buckets(&mut self) {
        let buckets = self.bins(&self.hull).len().min(8 * self.entries.len()).next_power_of_two();
        self.starts = vec![0; buckets + 1];
        let mut latest = vec![u32::MAX; buckets];
        let mut pairs = Vec::with_capacity(self.entries.len());
        for (entry, (region, _)) in (0..).zip(&self.entries) {
            self.bins(region).indices().for_each(|bin| {
                let bucket = self.bucket(bin);
                if std::mem::replace(&mut latest[bucket], entry) != entry {
                    pairs.push((bucket as u32, entry));
                }
            });
        }
        pairs.iter().for_each(|&(bucket, _)| self.starts[bucket as usize] += 1);
        (1..=buckets).for_each(|bucket| self.starts[bucket] += self.starts[bucket - 1]);
        self.members = vec![0; pairs.len()];
        for &(bucket, entry) in pairs.iter().rev() {
            self.starts[bucket as usize] -= 1;
            self.members[self.starts[bucket as usize] as usize] = entry;
        }
    }

    #[inline]
    fn bin(&self, index: Index) -> Index {
        from_fn(|axis| (index[axis] - self.hull.lo[axis]) >> self.coarsening[axis])
    }

    #[inline]
    fn bins(&self, region: &Region) -> Region {
        Region { lo: self.bin(region.lo), hi: self.bin(region.hi) }
    }

    #[inline]
    fn bucket(&self, bin: Index) -> usize {
        let ([i, j, k], [last_i, last_j, _]) =
            (bin.map(|n| n as usize), self.bin(self.hull.hi).map(|n| n as usize));
        let linear = (k * (last_j + 1) + j).wrapping_mul(last_i + 1).wrapping_add(i);
        let buckets = self.starts.len() - 1;
        // Neighbouring bins stay neighbours in memory; only the overflow is scattered.
        let scatter = (linear >> buckets.ilog2()).wrapping_mul(0x9e37_79b9);
        linear.wrapping_add(scatter) & (buckets - 1)
    }

    /// Calls `found` once with the number and the overlap of each region that meets `query`.
    #[inline]
    pub fn search(&self, query: &Region, mut found: impl FnMut(u32, Region)) {
        let Some(query) = query.intersect(&self.hull) else { return };
        let bins = self.bins(&query);
        // Each overlap is reported from the first bin that it meets, or from one scan of the list.
        let scans = self.members.is_empty() || bins.len() > self.entries.len();
        if scans { Region::at(bins.lo) } else { bins }.indices().for_each(
            #[inline(always)]
            |bin| {
                let candidates = match scans {
                    true => 0..self.entries.len(),
                    false => {
                        let bucket = self.bucket(bin);
                        self.starts[bucket] as usize..self.starts[bucket + 1] as usize
                    }
                };
                for n in candidates {
                    let (region, number) =
                        &self.entries[if scans { n } else { self.members[n] as usize }];
                    if let Some(overlap) = region.intersect(&query)
                        && (scans || self.bin(overlap.lo) == bin)
                    {
                        found(*number, overlap);
                    }
                }
            },
        );
    }

    /// Disjoint regions that cover the part of `query` that no region of the list covers.
    pub fn uncovered(&self, query: &Region) -> Vec<Region> {
        let mut covered = Vec::new();
        self.search(query, |_, overlap| covered.push(overlap));
        query.without(covered)
    }
}

impl FromIterator<Region> for RegionIndex {
    /// Numbers the regions from 0.
    fn from_iter<I: IntoIterator<Item = Region>>(regions: I) -> Self {
        Self::new(regions.into_iter().zip(0..).collect())
    }
}
