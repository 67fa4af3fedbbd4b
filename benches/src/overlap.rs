//! The set-up of an `overlap` link between two Cartesian grids, beside a copy of its weights.
//! The set-up is all of `start`, so it also holds the handshakes and the first exchange.

use std::hint::black_box;

use anyhow::{Result, ensure};
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;

use crate::runner::job;
use crate::timing::{median, report, timed};

pub const SHAPES: [[usize; 2]; 2] = [[720, 360], [1000, 500]];
const COPIES: usize = 21;

/// How many pairs of cells overlap.
fn weights() -> usize {
    let along = |axis: usize| {
        let [from, to] = SHAPES.map(|shape| shape[axis]);
        from + to - (1..=from).filter(|edge| edge * to % from == 0).count()
    };
    along(0) * along(1)
}

/// The times of a copy of the weights, of one with their indices from cold memory, and of the set-up.
pub fn measure() -> Result<([f64; 2], f64)> {
    let case = "run = { end = 1, window = 1 }
        blocks.a = { command = [BENCH, '--overlap'], threads = 1 }
        blocks.b = { command = [BENCH, '--overlap'], threads = 1 }
        links = [{ from = 'a.u', to = 'b.u', map = 'overlap' }]";
    let setups = (0..5).map(|_| job(case, "").map(|results| results["a"].max(results["b"])));
    let setup = median(setups.collect::<Result<_>>()?);
    // The copies take turns through so much memory that none is found in the cache.
    let bytes = (size_of::<f64>() + size_of::<u32>()) * weights();
    let (from, mut to) = (vec![1u8; COPIES * bytes], vec![2u8; COPIES * bytes]);
    let copy = |(to, from): (&mut [u8], &[u8])| timed(|| black_box(to).copy_from_slice(from)).0;
    let cold = median(to.chunks_mut(bytes).zip(from.chunks(bytes)).map(copy).collect());
    let bytes = size_of::<f64>() * weights();
    Ok((
        [median((0..COPIES).map(|_| copy((&mut to[..bytes], &from[..bytes]))).collect()), cold],
        setup,
    ))
}

pub fn solve() -> Result<()> {
    let block = seamline::join()?;
    let (is_source, world) = (block.name() == "a", SimpleCommunicator::world());
    let shape = SHAPES[usize::from(!is_source)];
    let grid = block.grid(shape).bounds([0.0; 2], [2.0, 1.0]).build()?;
    let u = block.field("u", &grid).density().allocate::<f64>()?;
    // Its mean over the source is 1.
    let ramp = |[i, j, _]: [i32; 3]| (f64::from(i) + 0.5) / 720.0 + (f64::from(j) + 0.5) / 360.0;
    for mut patch in u.write()?.patches() {
        patch.valid().indices().for_each(|at| patch[at] = if is_source { ramp(at) } else { 0.0 });
    }
    world.barrier();
    let (seconds, outcome) = timed(|| block.start());
    outcome?;
    let mean = u.sum()? / (shape[0] * shape[1]) as f64;
    ensure!((mean - 1.0).abs() < 1e-12, "the mean is {mean}");
    report(block.name(), vec![seconds]);
    block.advance(1.0)?;
    Ok(block.finish()?)
}
