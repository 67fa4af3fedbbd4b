//! `parallel_for` and a mixed reduction on one thread, beside plain loops over one long vector.

use std::hint::black_box;

use anyhow::{Result, ensure};
use seamline::{Max, Min, Sum, parallel_for};

use crate::runner::{Results, job};
use crate::timing::{report, timed};

pub const SIDE: usize = 256;

pub fn measure() -> Result<Results> {
    job(
        "run = { end = 9, window = 1 }\nblocks.a = { command = [BENCH, '--loops'], threads = 1 }",
        "",
    )
}

pub fn solve() -> Result<()> {
    let block = seamline::join()?;
    let grid = block.grid([SIDE; 3]).build()?;
    let declare = |name| block.field(name, &grid).allocate::<f64>();
    let (a, b, c) = (declare("a")?, declare("b")?, declare("c")?);
    parallel_for((b.write()?, c.write()?), |tile, (mut b, mut c)| {
        tile.cells.indices().for_each(|at| (b[at], c[at]) = (1.0, 2.0));
    })?;
    let [mut x, y, z] = [0.5, 1.0, 2.0].map(|value| vec![value; SIDE.pow(3)]);
    let mut samples = [const { Vec::new() }; 5];
    for step in block.steps(None) {
        let scale = step?.t;
        let mut sample = |n: usize, work: &mut dyn FnMut() -> Result<()>| {
            let (seconds, outcome) = timed(work);
            samples[n].push(seconds);
            outcome
        };
        let expected = (1.0 + 2.0 * scale) * SIDE.pow(3) as f64;
        sample(0, &mut || {
            x.iter_mut().zip(y.iter().zip(&z)).for_each(|(x, (y, z))| *x = y + scale * z);
            Ok(())
        })?;
        sample(1, &mut || {
            Ok(parallel_for((a.write()?, b.read()?, c.read()?), |tile, (mut a, b, c)| {
                tile.cells.indices().for_each(|at| a[at] = b[at] + scale * c[at]);
            })?)
        })?;
        sample(2, &mut || {
            Ok(parallel_for((a.write()?, b.read()?, c.read()?), |tile, (mut a, b, c)| {
                let width = tile.cells.extents()[0];
                tile.cells.rows().for_each(|row| {
                    let sources = b.row(row, width).iter().zip(c.row(row, width));
                    a.row_mut(row, width)
                        .iter_mut()
                        .zip(sources)
                        .for_each(|(a, (b, c))| *a = b + scale * c);
                });
            })?)
        })?;
        sample(3, &mut || {
            let start = (0.0, f64::INFINITY, f64::NEG_INFINITY);
            let totals =
                x.iter().fold(start, |(sum, min, max), &x| (sum + x, min.min(x), max.max(x)));
            ensure!(black_box(totals).0 == expected, "the plain sum is wrong");
            Ok(())
        })?;
        sample(4, &mut || {
            let totals = block.reduce(a.read()?, |at, a| (Sum(a[at]), Min(a[at]), Max(a[at])))?;
            ensure!(black_box(totals).0 == Sum(expected), "the sum is wrong");
            Ok(())
        })?;
    }
    let names = ["plain-triad", "indexed", "rows", "plain-reduction", "reduction"];
    names.into_iter().zip(samples).for_each(|(name, samples)| report(name, samples));
    Ok(block.finish()?)
}
