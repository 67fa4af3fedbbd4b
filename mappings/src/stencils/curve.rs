//! Sorting along Morton's curve, which brings together in memory what lies together in space.
//! An entry has its place on the curve in its upper half, and an item's number in its lower half.

use seamline_blocks::pages;

use super::space::{Bounds, Vector, greater, minus};

const BITS: u32 = 10;
const CELLS: usize = 1 << BITS;

/// Each number with two zeros put between its bits.
const SPREAD: [u32; CELLS] = {
    let mut table = [0; CELLS];
    let mut n = 1;
    while n < CELLS {
        table[n] = table[n / 2] << 3 | (n as u32 & 1);
        n += 1;
    }
    table
};

#[inline(always)]
pub fn place(entry: u64) -> u32 {
    (entry >> 32) as u32
}

/// Places the entries within their own bounds, and sorts them. Those in one place keep the order of
/// their numbers. Bit `n` of a place halves axis `n % 3`.
pub fn sort(entries: &mut [u64], position: impl Fn(u32) -> Vector) {
    let widen = |all: Bounds, &entry: &u64| all.with(Bounds::at(position(entry as u32)));
    let bounds = entries.iter().fold(Bounds::NOTHING, widen);
    let [x, y, z] = minus(bounds.hi, bounds.lo);
    let scale = CELLS as f64 / greater(greater(x, y), z);
    for entry in entries.iter_mut() {
        let offset = minus(position(*entry as u32), bounds.lo);
        let bits = |a: usize| SPREAD[((offset[a] * scale) as u32 as usize).min(CELLS - 1)] << a;
        *entry = u64::from(bits(0) | bits(1) | bits(2)) << 32 | u64::from(*entry as u32);
    }
    if entries.len() < CELLS / 2 {
        return entries.sort_unstable();
    }
    // The highest digit goes first, so that the other two are sorted within the cache.
    let mut spare = pages::zeros(entries.len());
    let mut start = 0;
    for end in deal(entries, &mut spare, 2) {
        let (from, to) = (&mut spare[start..end as usize], &mut entries[start..end as usize]);
        if from.len() < CELLS / 4 {
            from.sort_unstable();
        } else {
            deal(from, to, 0);
            deal(to, from, 1);
        }
        to.copy_from_slice(from);
        start = end as usize;
    }
}

/// A stable sort by one digit of the places. Gives the end of each digit's run.
fn deal(from: &[u64], to: &mut [u64], digit: u32) -> [u32; CELLS] {
    let bin = |entry: u64| (place(entry) >> (BITS * digit)) as usize % CELLS;
    let mut next = [0; CELLS];
    from.iter().for_each(|&entry| next[bin(entry)] += 1);
    let mut total = 0;
    for count in &mut next {
        total += std::mem::replace(count, total);
    }
    for &entry in from {
        let slot = &mut next[bin(entry)];
        to[*slot as usize] = entry;
        *slot += 1;
    }
    next
}

/// The numbers of these points, in an order in which each lies near the one before.
pub fn order(points: &[Vector]) -> Vec<u32> {
    let mut entries = pages::collect(0..points.len() as u64);
    refine(&mut entries, points);
    pages::collect(entries.iter().map(|&entry| entry as u32))
}

/// Sorts, and sorts again wherever many points fall into one place.
fn refine(entries: &mut [u64], points: &[Vector]) {
    sort(entries, |n| points[n as usize]);
    let count = entries.len();
    for run in entries.chunk_by_mut(|a, b| place(a ^ b) == 0) {
        if (32..count).contains(&run.len()) {
            refine(run, points);
        }
    }
}
