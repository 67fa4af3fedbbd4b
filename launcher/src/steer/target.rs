//! From RUN on a command line to a live hub, to the history of a run that is over, or to the
//! reason why there is neither.

use std::io::ErrorKind::{ConnectionRefused, NotFound};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use seamline_case::Case;
use seamline_proto::v1::{self, State};
use seamline_proto::{Address, Door, Secrets, host_name};
use tokio::time::{Instant, sleep};
use tonic::Status;

use super::client::{self, Deadline, Hub};
use super::{text, tunnel};
use crate::history::History;

/// A script may start a run and steer it in one line, and the hub needs a moment to appear.
const GRACE: Duration = Duration::from_secs(2);
/// The same where an earlier run's history would also be an answer, which should come promptly.
const SHORT_GRACE: Duration = Duration::from_millis(400);
const RETRY: Duration = Duration::from_millis(40);

#[derive(Args)]
pub struct Target {
    /// The run directory, or a secrets file together with --address
    pub run: PathBuf,
    /// Reach the hub over TLS, at HOST:PORT or unix:PATH
    #[arg(long, value_name = "HOST:PORT", value_parser = address, display_order = 100)]
    pub address: Option<String>,
    /// Give up after this long. A command that has not taken effect by then is dropped
    #[arg(long, value_name = "SECONDS", value_parser = seconds, display_order = 100)]
    timeout: Option<f64>,
    /// Print JSON, also for an error
    #[arg(long, display_order = 100)]
    pub json: bool,
}

pub enum Found {
    Live(Hub),
    /// The last status, whose state is final.
    Over(v1::Status),
    /// The same for a hub that left no final state, with that as the diagnosis.
    Died(v1::Status),
}

pub fn seconds(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|n| (1e-9..1e9).contains(n)).ok_or("give a positive number of seconds")
}

fn address(text: &str) -> Result<String, &'static str> {
    let has_port = text
        .rsplit_once(':')
        .is_some_and(|(host, port)| !host.contains('/') && port.parse::<u16>().is_ok());
    (has_port || text.starts_with("unix:"))
        .then(|| text.into())
        .ok_or("give HOST:PORT or unix:PATH")
}

impl Target {
    /// The hub of a live run.
    pub async fn hub(&self) -> Result<Hub> {
        match self.search(GRACE).await? {
            Found::Live(hub) => Ok(hub),
            Found::Over(status) | Found::Died(status) => bail!(client::over(&status)),
        }
    }

    /// The hub, or else what it left.
    pub async fn find(&self) -> Result<Found> {
        self.search(SHORT_GRACE).await
    }

    pub fn history(&self) -> History {
        History::of(&self.run)
    }

    pub fn secrets_file(&self) -> PathBuf {
        if self.run.is_dir() { Secrets::path(&self.run) } else { self.run.clone() }
    }

    pub async fn secrets(&self) -> Result<Secrets> {
        self.refuse_a_case_file()?;
        let start = Instant::now();
        while !self.secrets_file().exists() && start.elapsed() < GRACE {
            sleep(RETRY).await;
        }
        Ok(Secrets::read(&self.secrets_file())?)
    }

    async fn search(&self, grace_of_history: Duration) -> Result<Found> {
        let (start, deadline) = (Instant::now(), Deadline::after(self.timeout));
        self.refuse_a_case_file()?;
        let door = match &self.address {
            Some(address) => Some(Door::Tls(address.clone(), self.secrets().await?)),
            None if self.run.is_file() => bail!(Status::invalid_argument(format!(
                "{} is a file, not a run directory\n  help: a secrets file needs --address HOST:PORT",
                self.run.display()
            ))),
            None => None,
        };
        let attempt = || async {
            let Some(door) = &door else { return self.look_in_directory(deadline).await };
            Ok(Found::Live(Hub::new(door.open().await.map_err(unavailable)?, None, deadline)))
        };
        let mut found = deadline.limit(attempt()).await?;
        loop {
            let grace = match found {
                Ok(Found::Live(_)) => Duration::ZERO,
                Ok(_) => grace_of_history,
                Err(_) => GRACE,
            };
            if start.elapsed() >= grace {
                return found;
            }
            let retry = async {
                sleep(RETRY).await;
                attempt().await
            };
            // What the last attempt found says more than that the time is up.
            let Ok(next) = deadline.limit(retry).await else { return found };
            found = next;
        }
    }

    async fn look_in_directory(&self, deadline: Deadline) -> Result<Found> {
        let address = match Address::read(&self.run) {
            Ok(address) => address,
            Err(error) if error.kind() == NotFound => return self.remains(),
            Err(error) => bail!(error),
        };
        let opened = async { address.door(&self.run)?.open().await };
        let error = match opened.await {
            Ok(connection) => {
                return Ok(Found::Live(Hub::new(connection, Some(self.history()), deadline)));
            }
            Err(error) => error,
        };
        let is_here = address.host == host_name();
        let is_stale = || {
            let knock = UnixStream::connect(&address.socket);
            knock.is_err_and(|error| matches!(error.kind(), NotFound | ConnectionRefused))
        };
        match self.history().status() {
            _ if is_here && is_stale() => self.remains(),
            Ok(status) if status.state().is_final() => Ok(Found::Over(status)),
            Ok(status) if !is_here => match tunnel::lines(&status, &self.run.to_string_lossy()) {
                Some(lines) => {
                    bail!(unavailable(format!("{error}\n  help: use a tunnel\n{lines}")))
                }
                None => bail!(unavailable(error)),
            },
            _ => bail!(unavailable(error)),
        }
    }

    /// What a directory without a live hub holds.
    fn remains(&self) -> Result<Found> {
        let (run, history) = (self.run.display(), self.history());
        if !history.status_file().exists() {
            let has_run = Address::path(&self.run).parent().is_some_and(|own| own.exists());
            bail!(Status::not_found(match (self.run.exists(), has_run) {
                (false, _) => format!("there is no run directory {run}"),
                (_, true) => format!("the run in {run} has no hub: it was started without one"),
                (_, false) => format!(
                    "{run} is not a run directory\n  \
                     help: give the folder that `output` in the case file names"
                ),
            }));
        }
        let mut status = history.status()?;
        if status.state().is_final() {
            return Ok(Found::Over(status));
        }
        status.diagnosis = format!(
            "the hub died without a final state, and the job was last seen {}",
            text::name(status.state())
        );
        status.set_state(State::Failed);
        (status.seconds_left, status.pause_seconds_left, status.pending) = (None, None, 0);
        Ok(Found::Died(status))
    }

    fn refuse_a_case_file(&self) -> Result<()> {
        if !self.run.is_file() || self.run.extension().is_none_or(|end| end != "toml") {
            return Ok(());
        }
        let output = match Case::load(&self.run, &[]) {
            Ok(case) => case.run.output.display().to_string(),
            Err(_) => "the folder that its `output` names".into(),
        };
        bail!(Status::invalid_argument(format!(
            "{} is a case file\n  help: give its run directory, {output}",
            self.run.display()
        )))
    }
}

fn unavailable(cause: impl ToString) -> Status {
    Status::unavailable(cause.to_string())
}
