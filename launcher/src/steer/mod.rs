//! The commands that watch and steer a run. Each is a client of the hub's public contract, and can
//! do nothing that a generated client cannot.

mod client;
mod control;
mod fields;
mod get;
mod interrupt;
mod npy;
mod number;
mod output;
mod set;
mod share;
mod status;
mod target;
mod text;
mod top;
mod tunnel;
mod watch;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use seamline_proto::v1::command::Then;
use seamline_proto::v1::{self, ResumeRequest, StopRequest};

use self::control::Limit;
use self::target::Target;

#[derive(Subcommand)]
pub enum Command {
    /// Show how far a run is, and what it waits for
    Status(Target),
    /// Watch a run in a live view
    Top(Target),
    /// Print reported values and events as they come
    Watch(watch::Options),
    /// Hold a run between two windows
    Pause {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        limit: Limit,
    },
    /// Let a paused run go on
    Resume(Target),
    /// Run some windows, and pause after them
    Step {
        #[command(flatten)]
        target: Target,
        /// How many
        #[arg(value_name = "N", default_value_t = 1, value_parser = control::windows)]
        windows: u64,
        #[command(flatten)]
        limit: Limit,
    },
    /// End a run early, in good order
    Stop(Target),
    /// Change parameters and write fields, all at one window
    Set(set::Options),
    /// List the fields of a run
    Fields(Target),
    /// Read a field
    Get(get::Options),
    /// Write a field
    Put(set::Put),
    /// Write a secrets file that lets someone else watch a run
    Share(share::Options),
    /// Print the gRPC contract of the hub
    Proto {
        /// Print its binary FileDescriptorSet
        #[arg(long)]
        descriptors: bool,
    },
}

impl Command {
    pub fn execute(self) -> Result<ExitCode> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let outcome = runtime.block_on(self.run());
        // The look-up of a host's name cannot be cancelled, and must not outlast a time limit.
        runtime.shutdown_background();
        Ok(output::conclude(outcome, self.target().is_some_and(|target| target.json)))
    }

    async fn run(&self) -> Result<()> {
        match self {
            Self::Status(target) => status::show(target).await,
            Self::Top(target) => top::top(target).await,
            Self::Watch(options) => watch::watch(options).await,
            Self::Pause { target, limit } => control::order(target, limit.pause()).await,
            Self::Resume(target) => control::order(target, Then::Resume(ResumeRequest {})).await,
            Self::Step { target, windows, limit } => {
                control::order(target, limit.step(*windows)).await
            }
            Self::Stop(target) => control::order(target, Then::Stop(StopRequest {})).await,
            Self::Set(options) => set::set(options).await,
            Self::Fields(target) => fields::list(target).await,
            Self::Get(options) => get::get(options).await,
            Self::Put(options) => set::put(options).await,
            Self::Share(options) => share::share(options).await,
            Self::Proto { descriptors } => {
                let bytes = if *descriptors { v1::DESCRIPTORS } else { v1::SOURCE.as_bytes() };
                Ok(io::stdout().write_all(bytes)?)
            }
        }
    }

    fn target(&self) -> Option<&Target> {
        match self {
            Self::Status(target)
            | Self::Top(target)
            | Self::Watch(watch::Options { target, .. })
            | Self::Pause { target, .. }
            | Self::Resume(target)
            | Self::Step { target, .. }
            | Self::Stop(target)
            | Self::Set(set::Options { target, .. })
            | Self::Fields(target)
            | Self::Get(get::Options { target, .. })
            | Self::Put(set::Put { target, .. })
            | Self::Share(share::Options { target, .. }) => Some(target),
            Self::Proto { .. } => None,
        }
    }
}
