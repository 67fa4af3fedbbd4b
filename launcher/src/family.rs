//! A child process and all that descends from it, none of which outlives its purpose.
//!
//! The process that holds a [`Family`] adopts every orphan in it, sits outside its own parent's
//! process group, and has a pipe from that parent as standard input. So it survives any signal to
//! the parent, `kill -9` included, sees the pipe close, and ends the family.

use std::collections::HashSet;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, fmt, fs};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions};
use seamline_case::status::process_state;
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGCHLD, SIGINT, SIGTERM};
use signal_hook::low_level::{pipe, signal_name};

/// How often a family that is being ended is searched for new orphans.
const SWEEP: Duration = Duration::from_millis(20);

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Status(i32),
    Signal(i32),
}

impl Ending {
    pub const SUCCESS: Self = Self::Status(0);

    /// The status by which a shell would pass it on.
    pub fn code(self) -> ExitCode {
        match self {
            Self::Status(status) => ExitCode::from(status as u8),
            Self::Signal(signal) => ExitCode::from(128 + signal as u8),
        }
    }
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        status.signal().map_or(Self::Status(status.code().unwrap_or(1)), Self::Signal)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Status(status) => write!(f, "exited with status {status}"),
            Self::Signal(signal) => match signal_name(signal) {
                Some(name) => write!(f, "was killed by signal {signal} ({name})"),
                None => write!(f, "was killed by signal {signal}"),
            },
        }
    }
}

/// The command for a hidden subcommand that holds a [`Family`]. Closing its input dismisses it.
pub fn holder(subcommand: &str) -> io::Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.arg(subcommand).stdin(Stdio::piped()).process_group(0);
    Ok(command)
}

pub struct Family {
    head: Pid,
    ending: Option<Ending>,
    is_gone: bool,
    signals: UnixStream,
    dismissed: Arc<AtomicBool>,
    kill_at: Option<Instant>,
    asked: HashSet<Pid>,
}

impl Family {
    pub fn start(mut command: Command) -> io::Result<Self> {
        process::set_child_subreaper(Some(process::getpid()))?;
        let (signals, handler_end) = UnixStream::pair()?;
        signals.set_nonblocking(true)?;
        let dismissed = Arc::new(AtomicBool::new(false));
        for signal in [SIGTERM, SIGINT] {
            signal_hook::flag::register(signal, dismissed.clone())?;
        }
        for signal in [SIGTERM, SIGINT, SIGCHLD] {
            pipe::register(signal, handler_end.try_clone()?)?;
        }
        let head = Pid::from_child(&command.stdin(Stdio::null()).process_group(0).spawn()?);
        let asked = HashSet::new();
        Ok(Self { head, ending: None, is_gone: false, signals, dismissed, kill_at: None, asked })
    }

    /// How the first process ended, once it has.
    pub fn ending(&self) -> Option<Ending> {
        self.ending
    }

    /// Whether no process is left.
    pub fn is_gone(&self) -> bool {
        self.is_gone
    }

    /// Whether the holder's parent has gone, or wants the family ended.
    pub fn is_dismissed(&self) -> bool {
        self.dismissed.load(Ordering::Relaxed)
    }

    /// From now on, [`Self::wait`] asks every process to end, and after `grace` kills it.
    pub fn end(&mut self, grace: Duration) {
        self.kill_at.get_or_insert(Instant::now() + grace);
    }

    /// Sleeps until something happens to the family, one of `files` can be read, or `limit` passes.
    pub fn wait(&mut self, files: &[BorrowedFd<'_>], mut limit: Duration) {
        if let Some(kill_at) = self.kill_at.filter(|_| !self.is_gone) {
            self.sweep(Instant::now() >= kill_at);
            limit = limit.min(SWEEP);
        }
        let parent = io::stdin();
        let lifeline = (!self.is_dismissed()).then(|| parent.as_fd());
        let all = lifeline.into_iter().chain([self.signals.as_fd()]).chain(files.iter().copied());
        let mut polled: Vec<_> =
            all.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        let _ = poll(&mut polled, limit.try_into().ok().as_ref());
        if lifeline.is_some() && !polled[0].revents().is_empty() {
            self.dismissed.store(true, Ordering::Relaxed);
        }
        let _ = self.signals.read(&mut [0; 64]);
        self.reap();
    }

    fn reap(&mut self) {
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.head && self.ending.is_none() => {
                    self.ending = Some(ExitStatus::from_raw(status.as_raw()).into());
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => return,
                Err(_) => return self.is_gone = true,
            }
        }
    }

    /// Signals only children, whose ids cannot be reused before they are reaped here.
    /// Their own children are adopted when they end, and a later sweep finds them.
    fn sweep(&mut self, kill: bool) {
        let own = process::getpid().as_raw_pid();
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let children =
            pids.filter(|&pid| process_state(pid).is_some_and(|(_, parent)| parent == own));
        for child in children.filter_map(|pid| Pid::from_raw(pid as i32)) {
            if kill {
                let _ = process::kill_process(child, Signal::KILL);
            } else if self.asked.insert(child) {
                let _ = process::kill_process(child, Signal::TERM);
            }
        }
    }
}
