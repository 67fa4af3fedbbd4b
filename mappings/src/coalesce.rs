//! Gathers donors that are known item by item into as few boxes as it can.
//! That is what lets a function, a table or a list of matched faces replay as strided copies.

use seamline_blocks::{Index, Region};
use serde::{Deserialize, Serialize};

use crate::turn::{Transform, Turn};

/// The source of one target item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Donor {
    /// The source's zone.
    pub zone: u32,
    /// The index in that zone. It may lie a period away on a periodic axis.
    pub index: Index,
    /// The source axis that each target axis runs along. Aligned, face and edge fields need it.
    pub axes: Option<Turn>,
    /// How many axes `index` was given with. Fewer than the source has is an error.
    pub dim: u8,
}

impl Donor {
    /// The item at `index` of zone 0, given with 1 to 3 axes.
    pub fn at<const D: usize>(index: [i32; D]) -> Self {
        Self { zone: 0, index: Region::new(index, index).lo, axes: None, dim: D as u8 }
    }

    /// The same index in another zone.
    pub fn in_zone(self, zone: u32) -> Self {
        Self { zone, ..self }
    }

    /// States how the axes lie, so that vectors and faces turn with them.
    pub fn turned(self, axes: Turn) -> Self {
        Self { axes: Some(axes), ..self }
    }
}

/// A box of target items and where it lies in a zone of the source.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Glue {
    /// The target items.
    pub items: Region,
    /// The source's zone.
    pub zone: u32,
    /// The source of each item.
    pub transform: Transform,
}

/// A box that is still growing. The direction of an axis is known once it is two items long.
struct Run {
    items: Region,
    first: Donor,
    steps: [Option<(usize, bool)>; 3],
}

impl Run {
    fn new(index: Index, first: Donor) -> Self {
        let steps = [0, 1, 2].map(|n| first.axes.map(|turn| (turn.axis(n), turn.sign(n) < 0)));
        Self { items: Region::at(index), first, steps }
    }

    /// Takes in `next`, which is one item thick along `axis`, if it continues this run.
    fn absorb(&mut self, next: &Self, axis: usize) -> bool {
        let after = self.items.hi[axis] + 1;
        if next.items != self.items.with_bounds(axis, after, after)
            || (next.first.zone, next.first.axes) != (self.first.zone, self.first.axes)
            || next.steps[..axis] != self.steps[..axis]
        {
            return false;
        }
        let jump = [0, 1, 2].map(|n| next.first.index[n] - self.first.index[n]);
        let Some(along) = jump.iter().position(|&by| by != 0) else { return false };
        let step = (along, jump[along] < 0);
        let is_free = self.steps.iter().flatten().all(|&(taken, _)| taken != along);
        let continues = jump[along].abs() == after - self.items.lo[axis]
            && jump[along + 1..].iter().all(|&by| by == 0)
            && self.steps[axis].map_or(is_free, |known| known == step);
        if continues {
            (self.items.hi[axis], self.steps[axis]) = (after, Some(step));
        }
        continues
    }
}

fn push(runs: &mut Vec<Run>, next: Run, axis: usize) {
    if !runs.last_mut().is_some_and(|last| last.absorb(&next, axis)) {
        runs.push(next);
    }
}

/// Boxes that cover the items of `region` that have a donor. Donors' indices are within the limits.
pub(crate) fn coalesce(
    region: &Region,
    mut donor: impl FnMut(Index) -> Option<Donor>,
) -> Vec<Glue> {
    let mut runs = Vec::new();
    region.indices().for_each(|index| {
        if let Some(donor) = donor(index) {
            push(&mut runs, Run::new(index, donor), 0);
        }
    });
    for axis in [1, 2] {
        runs.sort_by_key(|run| (run.items.with_bounds(axis, 0, 0), run.items.lo[axis]));
        std::mem::take(&mut runs).into_iter().for_each(|run| push(&mut runs, run, axis));
    }
    // In the order of the target's memory, which matters where the boxes are tiny.
    runs.sort_by_key(|run| [2, 1, 0].map(|axis| run.items.lo[axis]));
    let glue = |Run { items, first, steps }| {
        let transform = Transform::through(Turn::complete(steps), items.lo, first.index);
        Glue { items, zone: first.zone, transform }
    };
    runs.into_iter().map(glue).collect()
}
