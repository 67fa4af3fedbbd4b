//! Gathers rows that are made in spatial order into the order of their queries. Each row has a slot
//! of the usual length in the final arrays, so that the rows are never held twice.

use seamline_blocks::pages;

use super::{Rows, Stencils};

/// The rows of one task.
pub struct Batch {
    /// Where each row's entries start, and how many it has.
    spans: Vec<(u32, u32)>,
    columns: Vec<u32>,
    weights: Vec<f64>,
    reach: Vec<f32>,
    strays: Vec<(u32, u32)>,
}

impl Batch {
    pub fn new(rows: usize, width: usize) -> Self {
        Self {
            spans: vec![(0, 0); rows],
            columns: Vec::with_capacity(rows * width),
            weights: Vec::with_capacity(rows * width),
            reach: vec![0.0; rows],
            strays: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn set_row(&mut self, row: usize, columns: &[u32], weights: &[f64]) {
        self.spans[row] = (self.columns.len() as u32, columns.len() as u32);
        self.columns.extend_from_slice(columns);
        self.weights.extend_from_slice(weights);
    }

    #[inline(always)]
    pub fn set_reach(&mut self, row: usize, reach: f64) {
        self.reach[row] = round_up(reach);
    }

    pub fn stray(&mut self, row: usize, nearest: u32) {
        self.strays.push((row as u32, nearest));
    }
}

/// A reach, with room for the rounding of whoever compares distances with it.
#[inline(always)]
pub fn round_up(reach: f64) -> f32 {
    ((reach * (1.0 + 1e-6)) as f32).next_up()
}

/// All rows, as far as they are made. Until the end, `ends` holds their lengths.
pub struct Sheet {
    width: usize,
    stencils: Stencils,
    /// The rows that are longer than their slots.
    long: Vec<(u32, Vec<u32>, Vec<f64>)>,
}

impl Sheet {
    pub fn new(count: usize, width: usize) -> Self {
        let (columns, weights) = (pages::zeros(count * width), pages::zeros(count * width));
        let rows = Rows { ends: pages::zeros(count), columns, weights };
        let stencils = Stencils { rows, reach: pages::zeros(count), strays: Vec::new() };
        Self { width, stencils, long: Vec::new() }
    }

    /// Takes a batch whose rows belong to these queries.
    pub fn take(&mut self, batch: &Batch, queries: &[u32]) {
        let Stencils { rows, reach, strays } = &mut self.stencils;
        strays.extend(batch.strays.iter().map(|&(row, point)| (queries[row as usize], point)));
        for (row, (&query, &(start, length))) in queries.iter().zip(&batch.spans).enumerate() {
            (rows.ends[query as usize], reach[query as usize]) = (length, batch.reach[row]);
            let (from, to) =
                (start as usize..(start + length) as usize, query as usize * self.width);
            let (columns, weights) = (&batch.columns[from.clone()], &batch.weights[from]);
            if let ([column], [weight]) = (columns, weights) {
                (rows.columns[to], rows.weights[to]) = (*column, *weight);
            } else if columns.len() <= self.width {
                rows.columns[to..][..columns.len()].copy_from_slice(columns);
                rows.weights[to..][..columns.len()].copy_from_slice(weights);
            } else {
                self.long.push((query, columns.to_vec(), weights.to_vec()));
            }
        }
    }

    pub fn finish(mut self) -> Stencils {
        self.stencils.strays.sort_unstable();
        let Rows { ends, columns, weights } = &mut self.stencils.rows;
        // The slots close up, without the long rows.
        let (mut packed, mut total) = (0, 0);
        for (row, end) in ends.iter_mut().enumerate() {
            let (slot, length) = (row * self.width, *end as usize);
            if length <= self.width {
                if slot != packed {
                    columns.copy_within(slot..slot + length, packed);
                    weights.copy_within(slot..slot + length, packed);
                }
                packed += length;
            }
            total += length;
            *end = u32::try_from(total).expect("a rank's rows have fewer than 2³² entries");
        }
        columns.resize(total, 0);
        weights.resize(total, 0.0);
        // From the back, what follows each long row makes room for it.
        self.long.sort_unstable_by_key(|(row, ..)| *row);
        for (row, long_columns, long_weights) in self.long.iter().rev() {
            let end = ends[*row as usize] as usize;
            let after = packed - (total - end)..packed;
            (packed, total) = (after.start, end - long_columns.len());
            columns.copy_within(after.clone(), end);
            weights.copy_within(after, end);
            columns[total..end].copy_from_slice(long_columns);
            weights[total..end].copy_from_slice(long_weights);
        }
        columns.shrink_to_fit();
        weights.shrink_to_fit();
        self.stencils
    }
}
