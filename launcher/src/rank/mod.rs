//! The two small processes between `mpiexec` and a solver.
//! `mpiexec` may kill what it started without warning, so it gets a stub that only waits. The
//! keeper beneath it starts the solver, speaks for it, and clears up after it.

mod cores;
mod gpus;
mod keeper;
mod streams;

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;

pub use self::cores::Claim;
pub use self::keeper::keep;
use crate::family::{self, Ending};

/// Where Open MPI, MPICH and Slurm put a process's rank in the job.
pub const RANK_VARS: [&str; 5] =
    ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMI_ID", "PMIX_RANK", "SLURM_PROCID"];
/// Where they put its rank on its node.
pub const NODE_RANK_VARS: [&str; 2] = ["OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"];
/// Where they put the number of ranks on its node.
pub const NODE_SIZE_VARS: [&str; 2] = ["OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"];

#[derive(Args)]
pub struct Options {
    launch: PathBuf,
    block: String,
}

pub fn stub(options: &Options) -> Result<ExitCode> {
    let mut command = family::holder("keep")?;
    let mut keeper =
        command.arg(&options.launch).arg(&options.block).spawn().context("cannot start a rank")?;
    // Waiting would close the pipe, and that dismisses the keeper.
    let _lifeline = keeper.stdin.take();
    Ok(Ending::from(keeper.wait()?).code())
}

/// The first of these variables that holds a number.
fn number(variables: &[&str]) -> Option<usize> {
    variables.iter().find_map(|name| env::var(name).ok()?.parse().ok())
}
