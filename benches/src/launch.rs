//! From the command to the first window of two trivial blocks, beside `mpiexec` to the end of `MPI_Init`.

use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use mpi::traits::CommunicatorCollectives;

use crate::runner::{job, results};
use crate::timing::{median, report};

const CASE: &str = "
run = { end = 1, window = 1 }
blocks.a.command = [BENCH, '--first-window']
blocks.b.command = [BENCH, '--first-window']
links = [{ from = 'a.u', to = 'b.u' }]";

fn now() -> Result<f64> {
    Ok(SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs_f64())
}

/// The medians of bare `mpiexec` and of Seamline.
pub fn measure() -> Result<(f64, f64)> {
    let (mut bare, mut seamline) = (Vec::new(), Vec::new());
    let this = std::env::current_exe()?;
    for _ in 0..9 {
        let mut mpiexec =
            Command::new(std::env::var_os("SEAMLINE_MPIEXEC").unwrap_or("mpiexec".into()));
        mpiexec.env("OMPI_ALLOW_RUN_AS_ROOT", "1").env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
        mpiexec.args(["-n", "2"]).arg(&this).arg("--bare");
        let start = now()?;
        bare.push(results(&mut mpiexec)?["ready"] - start);
        let start = now()?;
        seamline.push(job(CASE, "")?["ready"] - start);
    }
    Ok((median(bare), median(seamline)))
}

pub fn solve() -> Result<()> {
    let block = seamline::join()?;
    block.field("u", &block.grid([8]).build()?).allocate::<f64>()?;
    for step in block.steps(None) {
        step?;
        report("ready", vec![now()?]);
    }
    Ok(block.finish()?)
}

pub fn bare() -> Result<()> {
    let universe = mpi::initialize().context("MPI starts once")?;
    universe.world().barrier();
    report("ready", vec![now()?]);
    Ok(())
}
