//! The `[[iterate]]` groups in the status: the turns of their blocks, and how many iterations their
//! windows have taken, counted from what they report.

use seamline_case::{BlockId, Case, Iteration};
use seamline_proto::Measure;
use seamline_proto::v1::{Group, Series};

pub struct Iterations {
    pub group: Group,
    windows: u64,
    total: u64,
}

/// The place of a block in each iteration of its group, from 1, or 0 if it is in none.
pub fn turn(case: &Case, block: usize) -> u32 {
    let group = case.iterations.iter().position(|group| group.blocks.contains(&BlockId(block)));
    group.map_or(0, |group| case.schedule.inner[group].phases[block] as u32 + 1)
}

impl Iterations {
    pub fn new(case: &Case, &Iteration { ref blocks, max_iterations, .. }: &Iteration) -> Self {
        let blocks = blocks.iter().map(|id| case.blocks[id.0].name.clone()).collect();
        Self { group: Group { blocks, max_iterations, ..Group::default() }, windows: 0, total: 0 }
    }

    /// Counts a series, if it is the group's count of iterations.
    pub fn note(&mut self, series: &Series) {
        let Self { group, windows, total } = self;
        if group.measure(&series.name) != Some(Measure::Iterations) {
            return;
        }
        for (&window, &value) in series.windows.iter().zip(&series.values) {
            let count = value as u32;
            (*windows, *total) = (*windows + 1, *total + u64::from(count));
            (group.last_iterations, group.mean_iterations) =
                (count, *total as f64 / *windows as f64);
            if count > group.most_iterations {
                (group.most_iterations, group.most_window) = (count, window);
            }
        }
    }
}
