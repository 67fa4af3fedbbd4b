//! Redistributing particles and depositing them, on one rank and one thread.
//! `benches/peers/amrex-particles.cpp` has the same workload.

use anyhow::{Result, ensure};
use seamline::{DataType, Shape};

use crate::rows::row;
use crate::runner::{Results, beside, job, pinned, results};
use crate::timing::{report, timed};

const CELLS: usize = 128;
const PATCH: usize = 32;
const COUNT: usize = 2 * CELLS.pow(3);
const ROUNDS: usize = 15;
/// A step of up to this many cells along each axis takes 5% of the particles out of their patch.
const REACH: f64 = 1.085;

pub fn c12() -> Result<()> {
    let block = "{ command = [BENCH, '--particles'], threads = 1 }";
    let case = format!("run = {{ end = {ROUNDS}, window = 1 }}\nblocks.a = {block}");
    let peer = || results(&mut pinned(beside("../peers/amrex-particles")?));
    // These are separate programs, which a shared machine slows unevenly: each keeps its best.
    let runs = [[peer()?, job(&case, "")?], [peer()?, job(&case, "")?]];
    for (id, name, workload, target) in [
        (
            "C12",
            "redistribute",
            "redistribute 4.2 M particles, of which 5% change patch",
            Some(3.0),
        ),
        ("C12", "deposit", "deposit them, cloud in cell, in random order", Some(2.0)),
        ("", "sorted", "the same, sorted by cell", None),
    ] {
        let best = |side: usize| {
            runs.iter().map(|run: &[Results; 2]| run[side][name]).fold(f64::INFINITY, f64::min)
        };
        row(id, workload, "AMReX", (best(0), best(1)), target);
    }
    Ok(())
}

pub fn solve() -> Result<()> {
    let block = seamline::join()?;
    let grid = block.grid([CELLS; 3]).bounds([0.0; 3], [1.0; 3]).periodic([true; 3]);
    let grid = grid.max_patch(PATCH).build()?;
    let field = block.field("rho", &grid).allocate::<f64>()?;
    let ions = block.particles("ions", &grid);
    let ions = ["w", "u", "v", "s"]
        .iter()
        .fold(ions, |ions, name| ions.attribute(name, DataType::F64))
        .build()?;
    let mut rng = fastrand::Rng::with_seed(1);
    let positions: Vec<_> = (0..3 * COUNT).map(|_| rng.f64()).collect();
    ions.add(&[("position", (&positions).into()), ("w", (&vec![1.0; COUNT]).into())])?;
    ions.redistribute()?;
    // They arrive in an order, which would help or hinder the cache.
    for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
        let mut x = ions.write::<f64>(name)?;
        for bin in ions.patches() {
            let first = f64::from(bin.patch.cells.lo[axis]);
            x[bin.rows].fill_with(|| (first + PATCH as f64 * rng.f64()) / CELLS as f64);
        }
    }

    let deposit = || {
        let (seconds, done) = timed(|| ions.deposit("w", &field, Shape::CloudInCell));
        done.map(|()| seconds)
    };
    let (mut moves, mut deposits) = (Vec::new(), Vec::new());
    for step in block.steps(None) {
        step?;
        for name in ["x", "y", "z"] {
            let mut x = ions.write::<f64>(name)?;
            x.iter_mut().for_each(|x| *x += (2.0 * rng.f64() - 1.0) * REACH / CELLS as f64);
        }
        let (seconds, lost) = timed(|| ions.redistribute());
        ensure!(lost? == 0, "particles were lost");
        moves.push(seconds);
        deposits.push(deposit()?);
    }
    ions.sort()?;
    report("sorted", (0..ROUNDS).map(|_| deposit()).collect::<Result<_, _>>()?);
    report("redistribute", moves);
    report("deposit", deposits);
    let is_whole = ions.count()? == COUNT as u64 && (field.sum()? - COUNT as f64).abs() < 1e-3;
    ensure!(is_whole, "particles or weight went missing");
    Ok(block.finish()?)
}
