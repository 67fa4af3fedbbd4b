//! A program as tables on the GPU, which one launch of `moves.cu` replays however many moves it has.
//! Moves of one shape are laid end to end and cut into tasks, so that small ones fill a block too.

use std::array::from_fn;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use seamline_blocks::gpu::{Buffer, Gpu, Table};
use seamline_blocks::{DataType, Divisor, Error, Result};

use crate::moves::{Loop, Move, Shape, Start};
use crate::program::Action;
use crate::units::Affine;

/// The values in a task, the side of a tile, and the tiles in a task, as the kernel has them.
const TASK_VALUES: usize = 2048;
const TILE: usize = 32;
const TASK_TILES: usize = TASK_VALUES / (TILE * TILE);
/// The most values in a move, for which the kernel's divisions are exact.
const MOVE_VALUES: usize = 32 << 10;
/// Shorter rows fill too little of a tile.
const LEAST_TILED: usize = 8;
const OFFSET_BITS: u32 = 40;

#[repr(C)]
#[derive(Clone, Copy, Default)]
struct LoopRecord(Divisor, [i32; 2]);

#[repr(C)]
#[derive(Clone, Copy)]
struct ShapeRecord {
    loops: [LoopRecord; 6],
    units: Divisor,
    depth_negates_is_tiled_width: [u32; 4],
    rows: [LoopRecord; 2],
}

#[repr(C)]
struct Replay {
    tables: [*mut u8; 3],
    ends: [Table; 2],
    affine: [f64; 2],
}

#[derive(Debug)]
pub(crate) struct DeviceProgram {
    /// Tasks, shapes and moves.
    tables: [Buffer; 3],
    tasks: usize,
}

/// The source of the kernel between two types.
pub fn moves_source((from, to): (DataType, DataType), adds: bool) -> String {
    Gpu::source(
        &[("From", from), ("To", to)],
        &format!("constexpr bool ADDS = {adds};\n{}", include_str!("moves.cu")),
    )
}

/// The shape as the kernel walks it, its number of units, and how many of those make a task.
fn lower(shape: &Shape) -> (ShapeRecord, usize, usize) {
    let record =
        |each: &Loop| LoopRecord(Divisor::new(each.count), [each.from as i32, each.to as i32]);
    let (mut loops, row) = (shape.loops, shape.source_row());
    let rows = [loops[0], loops[row]];
    let is_tiled =
        row != 0 && loops[0].from != 0 && rows.iter().all(|each| each.count >= LEAST_TILED);
    if is_tiled {
        loops[1..=row].rotate_right(1);
        for each in &mut loops[..2] {
            *each = Loop {
                count: each.count.div_ceil(TILE),
                from: each.from * TILE as isize,
                to: each.to * TILE as isize,
            };
        }
    }
    let (units, depth) = (
        loops.iter().map(|each| each.count).product(),
        loops.iter().filter(|each| each.count > 1).count(),
    );
    let strides = loops[1..]
        .iter()
        .filter(|each| each.count > 1)
        .fold(loops[0].count as isize, |all, each| all | each.from | each.to);
    let width = if (loops[0].from, loops[0].to) == (1, 1) {
        1 << strides.trailing_zeros().min(4)
    } else {
        1
    };
    let lowered = ShapeRecord {
        loops: loops.each_ref().map(record),
        units: Divisor::new(units),
        depth_negates_is_tiled_width: [depth as u32, shape.negate.into(), is_tiled.into(), width],
        rows: rows.each_ref().map(record),
    };
    (lowered, units, if is_tiled { TASK_TILES } else { TASK_VALUES })
}

/// Calls `part` with moves within which every distance fits 32 bits.
fn narrow(whole: Move, part: &mut dyn FnMut(Move)) {
    let span = |stride: fn(&Loop) -> isize| {
        whole
            .shape
            .loops
            .iter()
            .map(|each| (each.count - 1) * stride(each).unsigned_abs())
            .sum::<usize>()
    };
    match span(|each| each.from).max(span(|each| each.to)) <= i32::MAX as usize
        && whole.values() <= MOVE_VALUES
    {
        true => part(whole),
        false => whole.cut((whole.values() / 2).min(MOVE_VALUES), &mut |half| narrow(half, part)),
    }
}

fn pack(Start { base, offset }: Start) -> Result<u64> {
    let fits = base >> (64 - OFFSET_BITS) == 0 && offset.unsigned_abs() >> (OFFSET_BITS - 1) == 0;
    let packed = u64::from(base) << OFFSET_BITS | offset as u64 & ((1 << OFFSET_BITS) - 1);
    fits.then_some(packed).ok_or_else(|| {
        Error::Gpu("a field on a GPU may have 2²⁴ arrays on a rank, of 2³⁹ values".into())
    })
}

impl DeviceProgram {
    pub fn new(gpu: &Arc<Gpu>, moves: impl Iterator<Item = Move>) -> Result<Self> {
        let mut groups = FxHashMap::<Shape, Vec<[Start; 2]>>::default();
        for whole in moves {
            narrow(whole, &mut |part| {
                groups.entry(part.shape).or_default().push([part.to, part.from])
            });
        }
        let (mut tasks, mut shapes, mut ends) = (Vec::new(), Vec::new(), Vec::new());
        for (shape, mut starts) in groups {
            starts.sort_unstable();
            let (lowered, units, size) = lower(&shape);
            // A task that stays within one move is quicker, so large moves are each cut evenly.
            let (stretch, all) =
                (if 2 * units > size { units } else { units * starts.len() }, units * starts.len());
            let step = stretch.div_ceil(stretch.div_ceil(size)).next_multiple_of(size.min(256));
            for start in (0..all).step_by(stretch) {
                tasks.extend((start..start + stretch).step_by(step).map(|first| {
                    let task = [
                        shapes.len(),
                        ends.len() + first / units,
                        first % units,
                        step.min(start + stretch - first),
                    ];
                    (starts[first / units][0], task.map(|n| n as u32))
                }));
            }
            shapes.push(lowered);
            for [to, from] in starts {
                ends.push([pack(from)?, pack(to)?]);
            }
        }
        // Blocks that run together then touch the same lines, as the sides of one patch do.
        tasks.sort_by_key(|&(target, _)| target);
        let tasks: Vec<_> = tasks.into_iter().map(|(_, task)| task).collect();
        Ok(Self {
            tables: [gpu.upload(&tasks)?, gpu.upload(&shapes)?, gpu.upload(&ends)?],
            tasks: tasks.len(),
        })
    }

    /// # Safety
    /// As for [`Program::queue`](crate::Program::queue).
    pub unsafe fn queue(
        &self,
        gpu: &Gpu,
        types: (DataType, DataType),
        ends: [Table; 2],
        action: Action,
    ) -> Result<()> {
        let (adds, affine) = match action {
            Action::Set(Affine { scale, offset }) => (false, [scale, offset]),
            Action::Add(scale) => (true, [scale, 0.0]),
        };
        let function = gpu.function(("moves", types, adds), || moves_source(types, adds))?;
        let replay = Replay { tables: from_fn(|n| self.tables[n].start()), ends, affine };
        // SAFETY: that is the kernel's parameter, and the caller vouches for the ends.
        unsafe { gpu.launch(function, [self.tasks, 1], &replay) }
    }
}
