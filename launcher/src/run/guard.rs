//! The process between the launcher and `mpiexec`, which ends the job however the launcher ends.
//! Also the launcher's end of it: one queue of all that can be heard of the job.

use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{ChildStdin, Command, ExitCode, Stdio};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use super::mpiexec;
use crate::family::{self, Ending, Family};
use crate::wire::{self, Heard};

/// The time that `mpiexec` has to end the job in its own way.
const GRACE: Duration = Duration::from_secs(2);
/// The longest line that is taken from `mpiexec` in one piece.
const LINE_BYTES: u64 = 64 << 10;

/// The hidden subcommand.
pub fn guard(program: &OsStr, arguments: &[OsString]) -> Result<ExitCode> {
    let mut command = Command::new(program);
    command.args(arguments);
    let mut family =
        Family::start(command).with_context(|| format!("cannot start {}", program.display()))?;
    while !family.is_gone() {
        if family.is_dismissed() || family.ending().is_some() {
            family.end(GRACE);
        }
        family.wait(&[], Duration::from_secs(3600));
    }
    Ok(family.ending().map_or(ExitCode::FAILURE, Ending::code))
}

pub enum News {
    Heard(Heard),
    /// The launcher was sent this signal.
    Signal(i32),
    /// `mpiexec` has ended, no process of the job is left here, and all has been heard.
    Ended(Ending),
}

/// A running job. Dropping it ends the job.
pub struct Guarded {
    pub news: Receiver<News>,
    lifeline: Option<ChildStdin>,
}

impl Guarded {
    pub fn start(line: &[String], folder: &Path) -> Result<Self> {
        let mut signals = Signals::new([SIGINT, SIGTERM])?;
        let mut command = family::holder("guard")?;
        command.arg("--").args(line).current_dir(folder);
        mpiexec::prepare(command.stdout(Stdio::piped()).stderr(Stdio::piped()));
        let mut guard = command.spawn().context("cannot start the job")?;
        let lifeline = guard.stdin.take();
        let (out, err) = guard.stdout.take().zip(guard.stderr.take()).expect("both are piped");

        let (sender, news) = mpsc::sync_channel(256);
        let signal_sender = sender.clone();
        thread::spawn(move || {
            for signal in signals.forever() {
                if signal_sender.send(News::Signal(signal)).is_err() {
                    let _ = emulate_default_handler(signal);
                }
            }
        });
        thread::spawn(move || {
            thread::scope(|scope| {
                scope.spawn(|| listen(out, &sender));
                listen(err, &sender);
            });
            let _ = sender.send(News::Ended(guard.wait().map_or(Ending::Status(1), Ending::from)));
        });
        Ok(Self { news, lifeline })
    }

    pub fn stop(&mut self) {
        self.lifeline = None;
    }
}

fn listen(pipe: impl Read, sender: &SyncSender<News>) {
    let mut pipe = BufReader::with_capacity(LINE_BYTES as usize, pipe);
    let (mut receiver, mut line) = (wire::Receiver::default(), Vec::new());
    while let Ok(1..) = pipe.by_ref().take(LINE_BYTES).read_until(b'\n', &mut line) {
        if let Some(heard) = receiver.line(&line) {
            let _ = sender.send(News::Heard(heard));
        }
        line.clear();
    }
}
