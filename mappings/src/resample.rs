//! The local kernel of an `index` map whose ends differ in resolution.
//! Fine cells are taken in order of index, so the bits do not depend on patches or ranks.

use seamline_blocks::{Element, Region, View, ViewMut};

use crate::index_map::IndexMap;
use crate::plan::Landing;

/// Gives each target of a landing the value of the coarser cell over it, or the mean of the finer
/// cells under it; their sum if `sums`.
pub fn resample<T: Element>(
    map: &IndexMap,
    landing: &Landing,
    buffer: &View<'_, T>,
    target: &mut ViewMut<'_, T>,
    sums: bool,
) {
    let under = |index| map.at_source_resolution(&Region::at(index).shifted(landing.shift));
    let count = under(landing.items.lo).len();
    // Rows step through the buffer without dividing for every item.
    let (source, wanted) = map.extents()[0];
    let (width, repeats) = (source.div_ceil(wanted) as i32, wanted.div_ceil(source) as i32);
    for component in target.components() {
        for first @ [lo, j, k] in landing.items.rows() {
            let mut cells = under(first);
            let mut used = (lo + landing.shift[0] - map.to.region.lo[0]) % repeats;
            for i in lo..=landing.items.hi[0] {
                let values = cells.indices().map(|at| buffer[(at, component)]);
                let sum = values.reduce(T::plus).expect("a target lies over a cell");
                target[([i, j, k], component)] =
                    if sums || count == 1 { sum } else { T::from_f64(sum.to_f64() / count as f64) };
                used += 1;
                if used == repeats {
                    (cells, used) = (cells.shifted([width, 0, 0]), 0);
                }
            }
        }
    }
}
