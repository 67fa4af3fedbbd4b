//! The tiles of a grid, cut into the tasks of one launch. Tasks depend only on the patches, so a
//! reduction gives the same bits on any number of ranks.

use std::sync::Arc;

use crate::centring::Centring;
use crate::error::Result;
use crate::gpu::{Buffer, Gpu};
use crate::grid::{Grid, Tile};
use crate::region::Index;

/// A count and its inverse, by which a kernel divides.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Divisor([u32; 2]);

impl Divisor {
    /// For dividing numbers whose product with `count` is below 2³¹.
    pub fn new(count: usize) -> Self {
        Self([count as u32, (1u32 << 31).div_ceil(count as u32)])
    }
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Task {
    lo: Index,
    first: [u32; 2],
    count: u32,
    along: [Divisor; 2],
    patch_zone_part: [u32; 4],
}

/// The items of each thread: in a loop, and in a reduction, which has more to do at its end.
pub(super) fn each(reduces: bool) -> usize {
    if reduces { 32 } else { 4 }
}

/// A table of tasks on the GPU.
#[derive(Debug)]
pub(crate) struct Tasks {
    pub buffer: Buffer,
    pub count: usize,
}

impl Tasks {
    /// Over every valid item, or for a reduction over those that this rank owns.
    pub fn new(gpu: &Arc<Gpu>, grid: &Grid, centring: Centring, reduces: bool) -> Result<Self> {
        let (mut tasks, size) = (Vec::new(), 256 * each(reduces));
        for part in 0..centring.parts(grid.dim()) {
            let stagger = centring.stagger(part, grid.dim());
            for tile @ &Tile { patch, zone, cells } in
                if reduces { grid.owned_tiles(stagger) } else { grid.tiles() }
            {
                let items = if reduces { cells } else { grid.items(tile, stagger) };
                let [ni, nj, _] = items.extents();
                tasks.extend((0..items.len()).step_by(size).map(|first| Task {
                    lo: [items.lo[0], items.lo[1], items.lo[2] + (first / (ni * nj)) as i32],
                    first: [first % ni, first / ni % nj].map(|n| n as u32),
                    count: size.min(items.len() - first) as u32,
                    along: [ni, nj].map(Divisor::new),
                    patch_zone_part: [patch as u32, zone, part as u32, 0],
                }));
            }
        }
        Ok(Self { buffer: gpu.upload(&tasks)?, count: tasks.len() })
    }
}
