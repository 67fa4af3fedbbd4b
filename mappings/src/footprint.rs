//! A set of items in the arrays of one field on one rank, such as all that a link writes.

use rustc_hash::FxHashMap;
use seamline_blocks::{Region, RegionIndex};

/// Boxes of items, searchable by array.
#[derive(Debug, Default)]
pub struct Footprint(FxHashMap<usize, RegionIndex>);

impl FromIterator<(usize, Region)> for Footprint {
    fn from_iter<I: IntoIterator<Item = (usize, Region)>>(boxes: I) -> Self {
        let mut by_array = FxHashMap::<_, Vec<_>>::default();
        for (array, items) in boxes {
            by_array.entry(array).or_default().push(items);
        }
        Self(by_array.into_iter().map(|(array, all)| (array, all.into_iter().collect())).collect())
    }
}

impl Footprint {
    /// Some of `items` that the set holds, if it holds any.
    pub fn overlap(&self, array: usize, items: &Region) -> Option<Region> {
        let mut first = None;
        self.0.get(&array)?.search(items, |_, overlap| first = first.or(Some(overlap)));
        first
    }

    /// Disjoint boxes that cover those of `items` that the set does not hold.
    pub fn uncovered(&self, array: usize, items: &Region) -> Vec<Region> {
        self.0.get(&array).map_or_else(|| vec![*items], |boxes| boxes.uncovered(items))
    }
}
