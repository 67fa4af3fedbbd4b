//! The parent of one solver process: it relays the solver's output, its page and its end.
//! It sleeps between those, and looks at the page only four times a second.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use anyhow::{Context, Result};
use seamline_case::status::{self, Cause, Failure, LOOK, Lookout, Sign, Stage, Watch};

use super::streams::Streams;
use super::{NODE_RANK_VARS, NODE_SIZE_VARS, Options, RANK_VARS, cores, gpus, number};
use crate::family::{Ending, Family};
use crate::last_words::LastWords;
use crate::launch::{Launch, Program};
use crate::programs;
use crate::wire::{self, Event};

/// The time that a solver has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(1);
/// How long the keeper of a failed solver stays. Once it exits, `mpiexec` ends the job and may
/// drop output, so the launcher gets this long to hear the cause and to end the job itself.
const LINGER: Duration = Duration::from_secs(3);

pub fn keep(options: &Options) -> Result<ExitCode> {
    let launch = Launch::read(&options.launch)?;
    let program = launch.programs.iter().find(|program| program.block == options.block);
    let program = program.context("the run directory belongs to another job")?;
    let rank = number(&RANK_VARS)
        .with_context(|| format!("mpiexec set none of {}", RANK_VARS.join(", ")))?;
    let watch = Watch::new().context("cannot make a status page")?;
    let mut keeper = Keeper {
        rank,
        watch,
        lookout: Lookout::default(),
        last_words: LastWords::default(),
        launch_file: options.launch.clone(),
    };
    keeper.send(Event::Started { host: seamline_proto::host_name() });
    match start(&launch, program, rank, &keeper.watch) {
        Ok((family, streams)) => Ok(keeper.attend(family, streams, program.joins)),
        Err(error) => {
            let message = format!("cannot start {}: {error}", program.command[0]);
            keeper.send(Event::Sign(Sign::Failed(Failure {
                cause: Cause::Own,
                message,
                at: status::now(),
            })));
            thread::sleep(GRACE);
            Ok(ExitCode::FAILURE)
        }
    }
}

fn start(
    launch: &Launch,
    program: &Program,
    rank: usize,
    watch: &Watch,
) -> Result<(Family, Streams)> {
    let name = &program.command[0];
    let path = if name.contains('/') { program.dir.join(name) } else { name.into() };
    let mut command = Command::new(path);
    command.arg0(name).args(&program.command[1..]).current_dir(&program.dir);
    command.env("PWD", &program.dir).env(status::PAGE_VAR, watch.address());
    let on_node = number(&NODE_RANK_VARS).zip(number(&NODE_SIZE_VARS));
    // Open MPI spins unless it knows that cores are short, and it counts cores that we may not use.
    const YIELD: &str = "OMPI_MCA_mpi_yield_when_idle";
    if on_node.is_some_and(|(_, ranks)| ranks > cores::usable()) && env::var_os(YIELD).is_none() {
        command.env(YIELD, "1");
    }
    command.envs(programs::search_path().map(|path| ("PATH", path))).envs(&program.env);
    command
        .envs(gpus::share(launch, program, rank, on_node)?.map(|gpus| (gpus::VISIBLE_VAR, gpus)));
    let streams = Streams::attach(&mut command)?;
    let share = on_node.filter(|_| launch.bind).and_then(|place| cores::share(launch, place));
    Ok((cores::bound_to(share, || Family::start(command))?, streams))
}

struct Keeper {
    rank: usize,
    watch: Watch,
    lookout: Lookout,
    last_words: LastWords,
    launch_file: PathBuf,
}

impl Keeper {
    fn attend(&mut self, mut family: Family, mut streams: Streams, joins: bool) -> ExitCode {
        let mut next_look = Instant::now() + LOOK;
        while family.ending().is_none() && !family.is_dismissed() {
            family.wait(&streams.files(), next_look.saturating_duration_since(Instant::now()));
            self.relay(&mut streams);
            if Instant::now() >= next_look {
                self.look();
                next_look = Instant::now() + LOOK;
            }
        }
        let (ending, at) = (family.ending(), status::now());
        self.look();
        self.drain(&mut streams);
        if let Some(ending) = ending {
            self.send(Event::Exited { ending, at });
        }

        family.end(GRACE);
        while !family.is_gone() {
            family.wait(&streams.files(), LOOK);
            self.relay(&mut streams);
        }
        self.drain(&mut streams);

        let finished = !joins || self.lookout.state.stage == Some(Stage::Finished);
        if ending == Some(Ending::SUCCESS) && finished && !self.lookout.has_failed {
            return ExitCode::SUCCESS;
        }
        let _ = self.last_words.leave(&self.launch_file, self.rank);
        let leave = Instant::now() + LINGER;
        while !family.is_dismissed() && Instant::now() < leave {
            family.wait(&[], LOOK);
        }
        ExitCode::FAILURE
    }

    /// Passes on some output, and says whether there was any.
    fn relay(&mut self, streams: &mut Streams) -> bool {
        let output = streams.read();
        // The launcher must know of a failure before it sees the solver print the same error.
        self.tell_failure();
        let is_any = !output.is_empty();
        output.into_iter().for_each(|event| self.send(event));
        is_any
    }

    /// Passes on what has been written so far, but does not keep up with a process that goes on.
    fn drain(&mut self, streams: &mut Streams) {
        for _ in 0..32 {
            if !self.relay(streams) {
                break;
            }
        }
    }

    fn look(&mut self) {
        self.lookout.look(&self.watch).into_iter().for_each(|sign| self.send(Event::Sign(sign)));
    }

    fn tell_failure(&mut self) {
        self.lookout.failure(&self.watch).into_iter().for_each(|sign| self.send(Event::Sign(sign)));
    }

    fn send(&mut self, event: Event) {
        // If `mpiexec` has gone there is nobody to tell, and the solver must still be ended.
        let _ = wire::send(&mut io::stderr(), self.rank, &event);
        self.last_words.push(event);
    }
}
