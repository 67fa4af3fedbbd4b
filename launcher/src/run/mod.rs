//! `seamline run`: takes the run directory, starts the job under a guard, and supervises it.
//! What it knows of the ranks is a [`job::Job`], from which progress, stalls and verdicts are read.

mod directory;
mod guard;
mod job;
mod logs;
mod mpiexec;
mod progress;
mod screen;
mod stall;
mod supervisor;
mod verdict;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use seamline_case::Case;

use self::directory::RunDirectory;
use self::guard::Guarded;
pub use self::guard::guard;
use self::mpiexec::Mpiexec;
use self::supervisor::Supervisor;
use crate::launch::Launch;
use crate::rank::Claim;
use crate::{programs, words};

#[derive(Args)]
pub struct Options {
    /// Print what would be started, and start nothing
    #[arg(long)]
    dry_run: bool,
    /// The mpiexec to use, with any arguments of its own, such as "mpiexec.mpich -f hosts"
    #[arg(long, env = "SEAMLINE_MPIEXEC", value_name = "COMMAND")]
    mpiexec: Option<String>,
    /// Do not bind ranks to cores
    #[arg(long)]
    no_bind: bool,
    /// End the run once a block has waited this long for the others to join; 0 waits for ever
    #[arg(long, env = "SEAMLINE_JOIN_TIMEOUT", value_name = "SECONDS", default_value_t = 600)]
    join_timeout: u32,
}

pub fn run(case: &Case, overrides: &[String], options: &Options) -> Result<ExitCode> {
    if options.dry_run {
        return dry_run(case, overrides, options);
    }
    programs::build(case)?;
    if let Some(problem) = programs::missing(case).next() {
        return Err(problem.into());
    }
    let mpiexec = Mpiexec::find(options.mpiexec.as_deref(), case)?;
    mpiexec.check_size(case)?;
    let line = mpiexec.line(case)?;
    let directory = RunDirectory::take(case)?;
    let claim = (!options.no_bind && mpiexec.leaves_binding()).then(Claim::take).flatten();
    Launch::new(case, overrides, claim.is_some())?.write(&directory::launch_file(case))?;

    let join_limit = Some(Duration::from_secs(options.join_timeout.into()));
    let mut supervisor = Supervisor::new(case, join_limit.filter(|limit| !limit.is_zero()))?;
    supervisor.record(&words::shell(&line));
    directory.notes().iter().for_each(|note| supervisor.say(note));
    Ok(supervisor.supervise(Guarded::start(&line, case.folder())?))
}

fn dry_run(case: &Case, overrides: &[String], options: &Options) -> Result<ExitCode> {
    programs::warn_of_missing(case);
    let line = Mpiexec::find(options.mpiexec.as_deref(), case)?.line(case)?;
    let mut text = format!("in {}:\n", case.folder().display());
    for command in [&case.run.build, &line].into_iter().filter(|command| !command.is_empty()) {
        text += &format!("  {}\n", words::shell(command));
    }
    for program in
        Launch::new(case, overrides, false)?.programs.iter().filter(|program| program.ranks > 0)
    {
        let ranks = words::count(program.ranks, "rank");
        text += &format!("block {}, {ranks}, in {}:\n ", program.block, program.dir.display());
        for (key, value) in program.env.iter().filter(|(_, value)| !value.is_empty()) {
            text += &format!(" {key}={}", words::shell([value]));
        }
        text += &format!(" {}\n", words::shell(&program.command));
    }
    crate::print(&text)
}
