//! The shapes of particles, and the two loops between the particles of one patch and a tile round it.
//! Both take the same weights, which is what makes one the transpose of the other.
#![allow(unsafe_code)]

use std::array::from_fn;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::column::Values;
use super::layout::{Layout, Seat};
use super::table::Table;
use crate::centring::Stagger;
use crate::element::{DataType, Element};
use crate::region::{Index, Region};
use crate::wide::widely;
use crate::with_type;

/// So many particles are placed at a time, in loops that vectorise.
const BATCH: usize = 32;

/// How many rows ahead the columns are fetched, so that memory works while the tile does.
const AHEAD: usize = 8 * BATCH;

/// Adding this to a whole number puts it in the low bits.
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

/// Calls a method with the number of items that the shape reaches along each axis.
macro_rules! for_shape {
    ($footing:ident.$method:ident($($argument:expr),*)) => {
        match ($footing.shape, $footing.axes.len()) {
            (Shape::Nearest, _) => $footing.$method::<1, 1, 1>($($argument),*),
            (Shape::CloudInCell, 1) => $footing.$method::<2, 1, 1>($($argument),*),
            (Shape::CloudInCell, 2) => $footing.$method::<2, 2, 1>($($argument),*),
            (Shape::CloudInCell, _) => $footing.$method::<2, 2, 2>($($argument),*),
            (Shape::Quadratic, 1) => $footing.$method::<3, 1, 1>($($argument),*),
            (Shape::Quadratic, 2) => $footing.$method::<3, 3, 1>($($argument),*),
            (Shape::Quadratic, _) => $footing.$method::<3, 3, 3>($($argument),*),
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

    /// Calls `visit` with each row, and the offset in the tile of its particle's first item.
    pub fn offsets(&self, table: &Table, rows: Range<usize>, mut visit: impl FnMut(usize, usize)) {
        self.place(table, rows, |rows, places| {
            rows.enumerate().for_each(|(n, row)| visit(row, places.offset(n)))
        });
    }

    /// Adds the amount of each particle to the tile. Without amounts, each counts as 1.
    pub fn scatter(
        &self,
        table: &Table,
        rows: Range<usize>,
        amounts: Option<Values<'_>>,
        tile: &mut [f64],
    ) {
        for_shape!(self.scatter_on(table, rows, amounts, tile));
    }

    /// The value of the tile at each particle.
    pub fn interpolate(&self, table: &Table, rows: Range<usize>, tile: &[f64]) -> Vec<f64> {
        for_shape!(self.interpolate_on(table, rows, tile))
    }

    fn scatter_on<const I: usize, const J: usize, const K: usize>(
        &self,
        table: &Table,
        rows: Range<usize>,
        amounts: Option<Values<'_>>,
        tile: &mut [f64],
    ) {
        let (lines, reach) = self.lines::<I, J, K>();
        let mut batch = [1.0; BATCH];
        self.place(
            table,
            rows,
            #[inline(always)]
            |rows, places| {
                if let Some(amounts) = amounts {
                    amounts.prefetch(rows.start + AHEAD..rows.end + AHEAD);
                    with_type!(amounts.data_type(), T => {
                        let pairs = batch.iter_mut().zip(&amounts.typed::<T>()[rows.clone()]);
                        pairs.for_each(|(amount, value)| *amount = value.to_f64());
                    });
                }
                let across = places.across::<J, K>(&batch);
                // Copies, which no write to the tile can be suspected of changing.
                let (lines, reach, tile) = (lines, reach, &mut *tile);
                for n in 0..rows.len().min(BATCH) {
                    let (along, items) = (
                        weights::<I>(places.fractions[0][n]),
                        &mut tile[places.offset(n)..][..reach],
                    );
                    for (line, across) in lines.as_flattened().iter().zip(across.as_flattened()) {
                        // SAFETY: every line ends within the reach.
                        let items =
                            unsafe { &mut *items.as_mut_ptr().add(*line).cast::<[f64; I]>() };
                        *items = from_fn(|i| items[i] + along[i] * across[n]);
                    }
                }
            },
        );
    }

    fn interpolate_on<const I: usize, const J: usize, const K: usize>(
        &self,
        table: &Table,
        rows: Range<usize>,
        tile: &[f64],
    ) -> Vec<f64> {
        let ((lines, reach), mut values) =
            (self.lines::<I, J, K>(), Vec::with_capacity(rows.len()));
        self.place(
            table,
            rows,
            #[inline(always)]
            |rows, places| {
                let across = places.across::<J, K>(&[1.0; BATCH]);
                for n in 0..rows.len().min(BATCH) {
                    let (mut sums, items) = ([0.0; I], &tile[places.offset(n)..][..reach]);
                    for (line, across) in lines.as_flattened().iter().zip(across.as_flattened()) {
                        sums = from_fn(|i| sums[i] + items[line + i] * across[n]);
                    }
                    values.push(
                        weights::<I>(places.fractions[0][n])
                            .iter()
                            .zip(sums)
                            .map(|(w, sum)| w * sum)
                            .sum(),
                    );
                }
            },
        );
        values
    }

    /// From a particle's first item, the offset of each line along `i` that it reaches, and of their end.
    fn lines<const I: usize, const J: usize, const K: usize>(&self) -> ([[usize; J]; K], usize) {
        let [ni, nj, _] = self.tile.extents();
        let lines: [[usize; J]; K] = from_fn(|k| from_fn(|j| ni * (j + nj * k)));
        (lines, lines[K - 1][J - 1] + I)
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
        widely(
            #[inline(always)]
            || {
                for start in rows.clone().step_by(BATCH) {
                    let rows = start..rows.end.min(start + BATCH);
                    places.offsets = [ROUNDER; BATCH];
                    for ((axis, x), fractions) in
                        self.axes.iter().zip(columns).zip(&mut places.fractions)
                    {
                        let x = x.values();
                        x.prefetch(rows.start + AHEAD..rows.end + AHEAD);
                        match x.data_type() {
                            DataType::F32 => axis.place::<f32>(
                                &x.typed()[rows.clone()],
                                fractions,
                                &mut places.offsets,
                            ),
                            _ => axis.place::<f64>(
                                &x.typed()[rows.clone()],
                                fractions,
                                &mut places.offsets,
                            ),
                        }
                    }
                    visit(rows, &places);
                }
            },
        );
    }
}

impl Axis {
    #[inline(always)]
    fn place<T: Element>(&self, x: &[T], fractions: &mut [f64; BATCH], offsets: &mut [f64; BATCH]) {
        let Self { lower, scale, least, most, shift, first, stride } = *self;
        for ((x, fraction), offset) in x.iter().zip(fractions).zip(offsets) {
            let depth = (x.to_f64() - lower) * scale;
            let depth = if depth > least { depth } else { least };
            let depth = if depth < most { depth } else { most } + shift;
            *fraction = depth - depth.floor();
            *offset += (depth.floor() - first) * stride;
        }
    }
}

impl Places {
    #[inline(always)]
    fn offset(&self, n: usize) -> usize {
        (self.offsets[n].to_bits() - ROUNDER.to_bits()) as usize
    }

    /// The share of each particle's amount in each of its lines along `i`.
    #[inline(always)]
    fn across<const J: usize, const K: usize>(
        &self,
        amounts: &[f64; BATCH],
    ) -> [[[f64; BATCH]; J]; K] {
        let mut shares = [[[0.0; BATCH]; J]; K];
        for (n, amount) in amounts.iter().enumerate() {
            for (plane, along_k) in shares.iter_mut().zip(weights::<K>(self.fractions[2][n])) {
                for (line, along_j) in plane.iter_mut().zip(weights::<J>(self.fractions[1][n])) {
                    line[n] = amount * along_k * along_j;
                }
            }
        }
        shares
    }
}

/// The weights of `WIDTH` items along an axis.
#[inline(always)]
fn weights<const WIDTH: usize>(f: f64) -> [f64; WIDTH] {
    let all = match WIDTH {
        1 => [1.0, 0.0, 0.0],
        2 => [1.0 - f, f, 0.0],
        _ => [0.5 * (1.0 - f) * (1.0 - f), 0.5 + f * (1.0 - f), 0.5 * f * f],
    };
    from_fn(|item| all[item])
}
