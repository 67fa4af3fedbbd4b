//! The `seamline` command. It links no MPI: it starts `mpiexec` and hears from the ranks through it.
//! A job is the chain `seamline run` → guard → `mpiexec` → for each rank: stub → keeper → solver.

mod family;
mod graph;
mod history;
mod hub;
mod last_words;
mod launch;
mod new;
mod programs;
mod rank;
mod report;
mod run;
mod steer;
mod wire;
mod words;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};
use seamline_case::Case;

/// Couples parallel solvers into one simulation.
#[derive(Parser)]
#[command(name = "seamline", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a case as one MPI job
    Run {
        #[command(flatten)]
        case: CaseArgs,
        #[command(flatten)]
        options: run::Options,
    },
    /// Be the hub of a job that your own mpiexec line starts afterwards
    Serve {
        #[command(flatten)]
        case: CaseArgs,
        #[command(flatten)]
        options: hub::Options,
    },
    /// Check a case without running it
    Check {
        #[command(flatten)]
        case: CaseArgs,
    },
    /// Show the blocks of a case, its links and their order
    Graph {
        #[command(flatten)]
        case: CaseArgs,
        /// How to write the graph
        #[arg(long, value_enum, default_value_t)]
        format: graph::Format,
    },
    /// Write a page and a trace of a run, and say which block to give more ranks
    Report(report::Options),
    /// Write a case of two blocks that runs as it is
    New(new::Options),
    /// Print the JSON Schema of the case file
    Schema,
    #[command(flatten)]
    Steer(steer::Command),
    #[command(hide = true)]
    Guard { program: OsString, arguments: Vec<OsString> },
    #[command(hide = true)]
    Rank(rank::Options),
    #[command(hide = true)]
    Keep(rank::Options),
}

#[derive(Args)]
struct CaseArgs {
    /// The case file
    case: PathBuf,
    /// Override a key of the case file, such as blocks.fluid.ranks=4 or links.1.timing=fresh
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Run only this block, with constants or a recording in place of its partners
    #[arg(long, value_name = "BLOCK")]
    alone: Option<String>,
    /// With --alone: the value that a field gets from its links, or a list with one for each component
    #[arg(long, value_name = "FIELD=VALUE", requires = "alone")]
    constant: Vec<String>,
    /// With --alone: take the other inputs from a folder that --record wrote
    #[arg(long, value_name = "DIR", requires = "alone")]
    recording: Option<PathBuf>,
    /// Record what each block gets from the others
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
}

impl CaseArgs {
    fn load(&self) -> Result<Case> {
        Ok(Case::load(&self.case, &self.overrides()?)?)
    }

    /// Every option, as the key of the case that it stands for.
    fn overrides(&self) -> Result<Vec<String>> {
        let mut all = self.set.clone();
        all.extend(self.alone.iter().map(|block| format!("alone.block={}", words::toml(block))));
        all.extend(self.constant.iter().map(|constant| {
            let field =
                constant.strip_prefix(&format!("{}.", self.alone.as_deref().unwrap_or_default()));
            format!("alone.constants.{}", field.unwrap_or(constant))
        }));
        for (key, dir) in [("alone.recording", &self.recording), ("run.record", &self.record)] {
            let dir = dir.as_ref().map(std::path::absolute).transpose()?;
            all.extend(dir.map(|dir| format!("{key}={}", words::toml(&dir.to_string_lossy()))));
        }
        Ok(all)
    }
}

fn main() -> ExitCode {
    execute(Cli::parse_from(arguments()).command).unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "error: {error:#}");
        ExitCode::FAILURE
    })
}

/// The command line. In `run --replay case.toml`, the case is not the option's value.
fn arguments() -> Vec<OsString> {
    let mut all: Vec<_> = std::env::args_os().collect();
    let is_before_case = |pair: &[OsString]| {
        (pair[0] == "--replay" || pair[0] == "--listen")
            && pair[1].as_encoded_bytes().ends_with(b".toml")
    };
    if let Some(at) = all.windows(2).position(is_before_case) {
        let case = all.remove(at + 1);
        all.insert(2.min(at), case);
    }
    all
}

fn execute(command: Command) -> Result<ExitCode> {
    match command {
        Command::Run { case, options } => run::run(&case.load()?, &case.overrides()?, &options),
        Command::Serve { case, options } => run::serve(&case.load()?, &case.overrides()?, &options),
        Command::Check { case: arguments } => {
            let case = arguments.load()?;
            programs::warn_of_missing(&case);
            print(&format!("{} is valid: {}\n", arguments.case.display(), words::summary(&case)))
        }
        Command::Graph { case, format } => print(&graph::draw(&case.load()?, format)),
        Command::Report(options) => print(&report::report(&options)?),
        Command::New(options) => print(&new::new(&options)?),
        Command::Schema => print(&format!("{:#}\n", seamline_case::schema().as_value())),
        Command::Steer(command) => command.execute(),
        Command::Guard { program, arguments } => run::guard(&program, &arguments),
        Command::Rank(options) => rank::stub(&options),
        Command::Keep(options) => rank::keep(&options),
    }
}

/// Prints a command's result. A reader that has seen enough, such as `head`, is no error.
fn print(text: &str) -> Result<ExitCode> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}
