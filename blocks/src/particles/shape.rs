//! The shapes of particles, and the two loops between the particles of one patch and a tile round it.
//! Both take the same weights, which is what makes one the transpose of the other.

use std::array::from_fn;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::column::Values;
use super::layout::{Layout, Seat};
use super::table::Table;
use crate::centring::Stagger;
use crate::region::{Index, Region};

/// So many particles are placed at a time, in loops that vectorise.
const BATCH: usize = 128;

/// Adding this rounds a number to a whole one, which then stands in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

/// How a particle is spread over the items round it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Shape {
    /// All of it lies in the nearest item.
    Nearest,
    /// Cloud in cell: linear weights on two items along each axis.
    #[default]
    CloudInCell,
    /// Triangular-shaped cloud: quadratic weights on three items along each axis.
    Quadratic,
}

impl Region {
    /// The position of an index among [`Region::indices`].
    #[inline]
    pub(super) fn offset(&self, index: Index) -> usize {
        let ([ni, nj, _], [i, j, k]) =
            (self.extents(), from_fn(|n| (index[n] - self.lo[n]) as usize));
        i + ni * (j + nj * k)
    }
}

/// How positions turn into places in a tile: some cells' items, and one more on each side.
pub(super) struct Footing {
    pub tile: Region,
    axes: Vec<Axis>,
    shape: Shape,
}

struct Axis {
    lower: f64,
    scale: f64,
    /// Depths are kept within these, so that rounding cannot take a particle out of the tile.
    least: f64,
    most: f64,
    /// From a depth to one whose whole part is the first item that the shape reaches.
    shift: f64,
    /// The depth of the tile's first item, and the distance between items in memory.
    first: f64,
    stride: f64,
}

/// For each particle of a batch, its first item in the tile, and how far it lies beyond that.
struct Places {
    offsets: [f64; BATCH],
    fractions: [[f64; BATCH]; 3],
}

macro_rules! for_shape {
    ($footing:expr, $function:ident($($argument:expr),*)) => {
        match ($footing.shape, $footing.axes.len()) {
            (Shape::Nearest, _) => $function::<1, 1, 1>($($argument),*),
            (Shape::CloudInCell, 1) => $function::<2, 1, 1>($($argument),*),
            (Shape::CloudInCell, 2) => $function::<2, 2, 1>($($argument),*),
            (Shape::CloudInCell, _) => $function::<2, 2, 2>($($argument),*),
            (Shape::Quadratic, 1) => $function::<3, 1, 1>($($argument),*),
            (Shape::Quadratic, 2) => $function::<3, 3, 1>($($argument),*),
            (Shape::Quadratic, _) => $function::<3, 3, 3>($($argument),*),
        }
    };
}

impl Footing {
    /// For particles in `cells` of a patch.
    pub fn new(
        layout: &Layout,
        seat: Seat,
        cells: &Region,
        stagger: Stagger,
        shape: Shape,
    ) -> Self {
        let (frame, dim) =
            (&layout.frames[layout.patch(seat).zone as usize], layout.plans()[0].dim());
        let tile = stagger.items(cells).grown(from_fn(|axis| i32::from(axis < dim)));
        let depth = |axis: usize, index: i32| f64::from(index - layout.zone(seat).cells.lo[axis]);
        let axis = |n: usize| Axis {
            lower: frame.lower[n],
            scale: frame.scales[seat.level as usize][n],
            least: depth(n, cells.lo[n]),
            most: depth(n, cells.hi[n] + 1).next_down(),
            shift: 0.5 * (f64::from(stagger.is_nodal(n)) - f64::from(shape as u8)),
            first: depth(n, tile.lo[n]),
            stride: tile.extents()[..n].iter().product::<usize>() as f64,
        };
        Self { tile, axes: (0..dim).map(axis).collect(), shape }
    }

    /// For finding the cell of each particle of a patch.
    pub fn cells(layout: &Layout, seat: Seat) -> Self {
        Self::new(layout, seat, &layout.patch(seat).cells, Stagger::CELL, Shape::Nearest)
    }

    /// The first item of each particle, as an offset in the tile.
    pub fn offsets(&self, table: &Table, rows: Range<usize>) -> Vec<usize> {
        let mut offsets = Vec::with_capacity(rows.len());
        self.place(table, rows, |rows, places| {
            offsets.extend((0..rows.len()).map(|n| places.offset(n)))
        });
        offsets
    }

    /// Adds the amount of each particle to the tile. Without amounts, each counts as 1.
    pub fn scatter(
        &self,
        table: &Table,
        rows: Range<usize>,
        amounts: Option<Values<'_>>,
        tile: &mut [f64],
    ) {
        let (mut batch, strides) = ([1.0; BATCH], self.strides());
        self.place(table, rows, |rows, places| {
            let batch = &mut batch[..rows.len()];
            amounts.inspect(|amounts| amounts.load(rows.start, batch));
            for_shape!(self, scatter(places, batch, strides, tile));
        });
    }

    /// The value of the tile at each particle.
    pub fn interpolate(&self, table: &Table, rows: Range<usize>, tile: &[f64]) -> Vec<f64> {
        let (mut values, first, strides) = (vec![0.0; rows.len()], rows.start, self.strides());
        self.place(table, rows, |rows, places| {
            let batch = &mut values[rows.start - first..rows.end - first];
            for_shape!(self, interpolate(places, batch, strides, tile));
        });
        values
    }

    fn strides(&self) -> [usize; 2] {
        let [ni, nj, _] = self.tile.extents();
        [ni, ni * nj]
    }

    #[inline(always)]
    fn place(
        &self,
        table: &Table,
        rows: Range<usize>,
        mut visit: impl FnMut(Range<usize>, &Places),
    ) {
        let mut places = Places { offsets: [0.0; BATCH], fractions: [[0.0; BATCH]; 3] };
        let columns = &table.columns[table.schema.positions()];
        for start in rows.clone().step_by(BATCH) {
            let len = BATCH.min(rows.end - start);
            places.offsets[..len].fill(ROUNDER);
            for ((axis, column), fractions) in
                self.axes.iter().zip(columns).zip(&mut places.fractions)
            {
                column.values().load(start, &mut fractions[..len]);
                let Axis { lower, scale, least, most, shift, first, stride } = *axis;
                for (x, offset) in fractions[..len].iter_mut().zip(&mut places.offsets) {
                    let depth = (*x - lower) * scale;
                    let depth = if depth > least { depth } else { least };
                    let depth = if depth < most { depth } else { most } + shift;
                    let nearest = depth + ROUNDER - ROUNDER;
                    let whole = nearest - if nearest > depth { 1.0 } else { 0.0 };
                    *x = depth - whole;
                    *offset += (whole - first) * stride;
                }
            }
            visit(start..start + len, &places);
        }
    }
}

impl Places {
    #[inline(always)]
    fn offset(&self, n: usize) -> usize {
        (self.offsets[n].to_bits() - ROUNDER.to_bits()) as usize
    }

    /// The weights of `WIDTH` items along an axis.
    #[inline(always)]
    fn weights<const WIDTH: usize>(&self, axis: usize, n: usize) -> [f64; WIDTH] {
        let f = self.fractions[axis][n];
        let all = match WIDTH {
            1 => [1.0, 0.0, 0.0],
            2 => [1.0 - f, f, 0.0],
            _ => [0.5 * (1.0 - f) * (1.0 - f), 0.5 + f * (1.0 - f), 0.5 * f * f],
        };
        from_fn(|item| all[item])
    }
}

#[inline(always)]
fn scatter<const I: usize, const J: usize, const K: usize>(
    places: &Places,
    amounts: &[f64],
    [row, plane]: [usize; 2],
    tile: &mut [f64],
) {
    for (n, amount) in amounts.iter().enumerate().take(BATCH) {
        let (first, along_i) = (places.offset(n), places.weights::<I>(0, n).map(|w| w * amount));
        for (k, along_k) in places.weights::<K>(2, n).into_iter().enumerate() {
            for (j, along_j) in places.weights::<J>(1, n).into_iter().enumerate() {
                let items = &mut tile[first + j * row + k * plane..][..I];
                (0..I).for_each(|i| items[i] += along_i[i] * (along_j * along_k));
            }
        }
    }
}

#[inline(always)]
fn interpolate<const I: usize, const J: usize, const K: usize>(
    places: &Places,
    values: &mut [f64],
    [row, plane]: [usize; 2],
    tile: &[f64],
) {
    for (n, value) in values.iter_mut().enumerate().take(BATCH) {
        let (first, mut sums) = (places.offset(n), [0.0; I]);
        for (k, along_k) in places.weights::<K>(2, n).into_iter().enumerate() {
            for (j, along_j) in places.weights::<J>(1, n).into_iter().enumerate() {
                let items = &tile[first + j * row + k * plane..][..I];
                (0..I).for_each(|i| sums[i] += items[i] * (along_j * along_k));
            }
        }
        *value = places.weights::<I>(0, n).iter().zip(sums).map(|(w, sum)| w * sum).sum();
    }
}
