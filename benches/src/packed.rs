//! The baseline that most codes write by hand: pack, send one message, unpack.
//! Buffers and the list of boxes are made once, and rows are copied whole where they can be.

use seamline::{Element, Region};
use seamline_blocks::Patch;
use seamline_mappings::Transform;

/// A solver's own patches: one dense array each, with `i` fastest and components last.
pub struct Arrays<T> {
    pub regions: Vec<Region>,
    pub values: Vec<Vec<T>>,
    pub components: usize,
}

/// The cells that go from one source patch to one target patch, in the indices of each.
pub struct Overlap {
    patches: [usize; 2],
    cells: [Region; 2],
}

fn strides(region: &Region) -> [isize; 3] {
    let [ni, nj, _] = region.extents().map(|n| n as isize);
    [1, ni, ni * nj]
}

fn offset(region: &Region, at: [i32; 3]) -> usize {
    (0..3).map(|axis| (at[axis] - region.lo[axis]) as isize * strides(region)[axis]).sum::<isize>()
        as usize
}

pub fn overlaps(sources: &[Patch], targets: &[Patch], transform: &Transform) -> Vec<Overlap> {
    let mut all = Vec::new();
    for (to, target) in targets.iter().enumerate() {
        for (from, source) in sources.iter().enumerate() {
            let cells = transform.image(&target.cells).intersect(&source.cells);
            all.extend(cells.map(|cells| Overlap {
                patches: [from, to],
                cells: [cells, transform.inverse().image(&cells)],
            }));
        }
    }
    all
}

impl<T: Element> Arrays<T> {
    pub fn new(patches: &[Patch], components: usize) -> Self {
        let regions: Vec<_> = patches.iter().map(|patch| patch.cells).collect();
        let values =
            regions.iter().map(|cells| vec![T::default(); cells.len() * components]).collect();
        Self { regions, values, components }
    }

    pub fn pack(&self, overlaps: &[Overlap], mut buffer: &mut [T]) {
        for Overlap { patches: [patch, _], cells: [cells, _] } in overlaps {
            let (region, width) = (&self.regions[*patch], cells.extents()[0]);
            for values in self.values[*patch].chunks(region.len()) {
                cells.rows().for_each(|row| {
                    let packed = buffer.split_off_mut(..width).expect("room for every row");
                    packed.copy_from_slice(&values[offset(region, row)..][..width]);
                });
            }
        }
    }

    pub fn unpack(&mut self, overlaps: &[Overlap], transform: &Transform, mut buffer: &[T]) {
        for Overlap { patches: [_, patch], cells: [sources, cells] } in overlaps {
            let (region, width) = (&self.regions[*patch], cells.extents()[0]);
            let step = transform.turn.sign(0) as isize * strides(sources)[transform.turn.axis(0)];
            for values in self.values[*patch].chunks_mut(region.len()) {
                let packed = buffer.split_off(..cells.len()).expect("every box was packed");
                cells.rows().for_each(|row| {
                    let (row, first) = (
                        &mut values[offset(region, row)..][..width],
                        offset(sources, transform.apply(row)),
                    );
                    if step == 1 {
                        return row.copy_from_slice(&packed[first..][..width]);
                    }
                    for (value, n) in row.iter_mut().zip(0..) {
                        *value = packed[first.wrapping_add_signed(n * step)];
                    }
                });
            }
        }
    }
}
