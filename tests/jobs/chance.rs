//! Seeded random floor plans and memory layouts, and the geometry that references are written in.
//! A position counts half cells, so that cells, faces, edges and nodes all have whole coordinates.

use std::array::from_fn;

use fastrand::Rng;
use seamline::{
    Block, Centring, Element, Field, FieldBuilder, Grid, Index, Region, Result, Side, SolverArray,
};
use seamline_tests::is_on_device;

/// The source axis and direction of each target axis.
pub type Axes = [(usize, i32); 3];

/// The `n`th of the 48 signed permutations.
pub fn axes(n: usize) -> Axes {
    let order = [[0, 1, 2], [1, 2, 0], [2, 0, 1], [0, 2, 1], [2, 1, 0], [1, 0, 2]][n / 8];
    from_fn(|axis| (order[axis], if n >> axis & 1 == 1 { -1 } else { 1 }))
}

/// The axis that one part of a field belongs to, on faces and edges.
pub fn own_axis(centring: Centring, part: usize) -> Option<usize> {
    match centring {
        Centring::Faces | Centring::Edges => Some(part),
        Centring::Face(axis) | Centring::Edge(axis) => Some(axis),
        _ => None,
    }
}

pub fn is_nodal(centring: Centring, part: usize, axis: usize) -> bool {
    let is_own = own_axis(centring, part) == Some(axis);
    match centring {
        Centring::Cell => false,
        Centring::Node => true,
        Centring::Faces | Centring::Face(_) => is_own,
        Centring::Edges | Centring::Edge(_) => !is_own,
    }
}

/// The position of an item.
pub fn position(centring: Centring, part: usize, index: Index) -> Index {
    from_fn(|axis| 2 * index[axis] + i32::from(!is_nodal(centring, part, axis)))
}

/// A number from 1 to 100 that differs between nearby positions and components.
pub fn value(position: Index, component: usize, round: usize) -> f64 {
    let seed = position
        .iter()
        .fold((component * 7 + round) as u64, |seed, &x| seed * 1009 + (x + 200) as u64);
    Rng::with_seed(seed).u8(1..=100).into()
}

/// Cuts `region` at random into up to `2^depth` boxes.
pub fn cut(rng: &mut Rng, region: Region, depth: u32) -> Vec<Region> {
    let axis = rng.usize(..3);
    if depth == 0 || region.lo[axis] == region.hi[axis] {
        return vec![region];
    }
    let at = rng.i32(region.lo[axis]..region.hi[axis]);
    let halves = [(region.lo[axis], at), (at + 1, region.hi[axis])];
    halves
        .into_iter()
        .flat_map(|(lo, hi)| cut(rng, region.with_bounds(axis, lo, hi), depth - 1))
        .collect()
}

/// This rank's share of a random floor plan, which often leaves ranks empty.
pub fn patches(rng: &mut Rng, block: &Block, zones: &[Region]) -> Vec<(u32, Region)> {
    let mut all = Vec::new();
    for (zone, cells) in (0..).zip(zones) {
        let depth = rng.u32(0..4);
        all.extend(cut(rng, *cells, depth).into_iter().map(|cells| (zone, cells)));
    }
    all.retain(|_| rng.usize(..block.size()) == block.rank());
    all
}

#[allow(unsafe_code)]
fn on_device<T: Element>(grid: &Grid, values: &[T]) -> Result<SolverArray> {
    let buffer = grid.home().gpu()?.upload(values)?;
    // SAFETY: the array holds its buffer.
    Ok(unsafe { SolverArray::from_raw(T::TYPE, buffer.start()) }
        .length(values.len())
        .owned_by(buffer))
}

/// The field in Seamline's memory, or in arrays with padded, reversed and permuted axes.
/// A block that has the GPU keeps three in four there.
pub fn store<T: Element>(
    rng: &mut Rng,
    field: FieldBuilder<'_>,
    grid: &Grid,
    (centring, ghosts, shape): (Centring, usize, &[usize]),
) -> Result<Field<T>> {
    let name = std::env::var("SEAMLINE_BLOCK").expect("this is a rank");
    let side = if rng.usize(..4) > 0 && is_on_device(&name) { Side::Device } else { Side::Host };
    let field = field.centring(centring).ghosts(ghosts).shape(shape).on(side);
    if rng.bool() {
        return field.pad_rows(rng.usize(1..5)).allocate();
    }
    let mut arrays = Vec::new();
    for patch in grid.patches() {
        for part in 0..if matches!(centring, Centring::Faces | Centring::Edges) { 3 } else { 1 } {
            let extent = |axis| {
                patch.cells.extents()[axis]
                    + 2 * ghosts
                    + usize::from(is_nodal(centring, part, axis))
            };
            let extents = [&[0, 1, 2].map(extent), shape].concat();
            let mut order: Vec<_> = (0..extents.len()).collect();
            rng.shuffle(&mut order);
            let (mut strides, mut len, mut first) = (vec![0; order.len()], rng.usize(1..3), 0);
            for axis in order {
                let is_reversed = rng.usize(..4) == 0;
                strides[axis] = if is_reversed { -(len as isize) } else { len as isize };
                first += if is_reversed { len * (extents[axis] - 1) } else { 0 };
                len *= extents[axis] + rng.usize(..2);
            }
            let values = vec![T::default(); len];
            let array = if side == Side::Host { values.into() } else { on_device(grid, &values)? };
            arrays.push(array.strides(&strides).first(first));
        }
    }
    field.wrap(arrays)
}
