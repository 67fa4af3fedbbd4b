//! `seamline run`: takes the run directory, starts the job under a guard, and supervises it.
//! What it knows of the ranks is a [`job::Job`], from which progress, stalls and verdicts are read.

mod directory;
mod guard;
mod job;
mod logs;
mod mpiexec;
mod outlook;
mod progress;
mod screen;
mod serve;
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
pub use self::serve::serve;
use self::supervisor::Supervisor;
use crate::hub::journal::Script;
use crate::hub::{self, Hub};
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
    #[command(flatten)]
    hub: hub::Options,
    /// Run with no hub, so that the job can be neither watched nor steered
    #[arg(long, conflicts_with_all = ["paused", "replay", "listen"])]
    no_hub: bool,
}

/// Takes the run directory, once it is known that the journal to replay, if any, can be.
fn take_directory(case: &Case, options: &hub::Options) -> Result<(RunDirectory, Option<Script>)> {
    let earlier = options.replay.as_ref().map(|run| run.as_ref().unwrap_or(&case.run.output));
    let mut script = earlier.map(|run| Script::load(run, case)).transpose()?;
    if let Some(script) = &mut script {
        script.folder = script.folder.canonicalize()?;
    }
    let directory = RunDirectory::take(case)?;
    script.iter_mut().for_each(|script| script.folder = directory.relocated(&script.folder));
    Ok((directory, script))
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
    let (directory, script) = take_directory(case, &options.hub)?;
    let hub = (!options.no_hub)
        .then(|| Hub::start(case, overrides, &options.hub, script, false))
        .transpose()?;
    let claim = (!options.no_bind && mpiexec.leaves_binding()).then(Claim::take).flatten();
    let address = hub.as_ref().map(|hub| hub.address.clone());
    Launch::new(case, overrides, address.as_ref(), claim.is_some())?
        .write(&directory::launch_file(case))?;

    let join_limit = Some(Duration::from_secs(options.join_timeout.into()));
    let mut supervisor = Supervisor::new(case, hub, join_limit.filter(|limit| !limit.is_zero()))?;
    supervisor.record(&words::shell(&line));
    directory.notes().iter().for_each(|note| supervisor.say(note));
    if let Some(tcp) =
        address.and_then(|address| address.tcp).filter(|_| options.hub.listen.is_some())
    {
        supervisor.say(&format!("the hub listens at {tcp} with TLS"));
    }
    Ok(supervisor.supervise(Guarded::start(&line, case.folder())?))
}

fn dry_run(case: &Case, overrides: &[String], options: &Options) -> Result<ExitCode> {
    programs::warn_of_missing(case);
    let line = Mpiexec::find(options.mpiexec.as_deref(), case)?.line(case)?;
    let mut text = format!("in {}:\n", case.folder().display());
    for command in [&case.run.build, &line].into_iter().filter(|command| !command.is_empty()) {
        text += &format!("  {}\n", words::shell(command));
    }
    for program in Launch::new(case, overrides, None, false)?
        .programs
        .iter()
        .filter(|program| program.ranks > 0)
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
