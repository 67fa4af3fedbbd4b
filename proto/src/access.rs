//! The two files in a run directory that lead to its hub: its address, and its secrets.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::dial::Door;

/// The environment variable by which a launcher gives its ranks the [`Address`], as JSON.
/// It is empty for a run with no hub.
pub const HUB_VAR: &str = "SEAMLINE_HUB";
/// The name in the certificate of every hub, whatever address it is reached at.
pub const SERVER_NAME: &str = "seamline";

/// Where a hub listens. Nothing here is secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Address {
    /// The machine that it runs on.
    pub host: String,
    /// The Unix socket for the owner of the run.
    pub socket: PathBuf,
    /// `host:port` with TLS, for other machines.
    pub tcp: Option<String>,
    /// Whether it waits for a job that the user starts.
    pub serves: bool,
    /// Whether the job must not run without it, since it starts paused or replays a journal.
    pub is_needed: bool,
    /// Whether it replays one, so that the job must not go on without it either.
    pub replays: bool,
}

/// The certificate and the tokens of a run directory. A copy for someone who only watches has
/// neither the key nor the steering token.
#[derive(Clone, Serialize, Deserialize)]
pub struct Secrets {
    /// The hub's certificate, in PEM: the only one that a client trusts.
    pub certificate: String,
    /// Its private key, in PEM.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Allows every call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    /// Allows the calls that change nothing.
    pub watch_token: String,
}

/// The name of this machine.
pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

fn read<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    let named = |kind, cause| io::Error::new(kind, format!("{}: {cause}", path.display()));
    let text = fs::read_to_string(path).map_err(|cause| named(cause.kind(), cause.to_string()))?;
    // The parser's own message may quote the file, and so a secret.
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|cause| {
        named(
            io::ErrorKind::InvalidData,
            format!("not as Seamline wrote it, at line {}", cause.line()),
        )
    })
}

impl Address {
    /// The file that holds the address while a hub is live.
    pub fn path(run: &Path) -> PathBuf {
        run.join(".seamline/hub.json")
    }

    /// The address that the hub of a run directory left there.
    pub fn read(run: &Path) -> io::Result<Self> {
        read(&Self::path(run))
    }

    /// The way from this machine to the hub of the run directory `run`.
    pub fn door(&self, run: &Path) -> io::Result<Door> {
        match &self.tcp {
            _ if self.host == host_name() => Ok(Door::Local(self.socket.clone())),
            Some(tcp) => Ok(Door::Tls(tcp.clone(), Secrets::read(&Secrets::path(run))?)),
            None => Err(io::Error::other(format!(
                "the hub can be reached only on {}, since it was started without --listen",
                self.host
            ))),
        }
    }
}

impl Secrets {
    /// Their file in a run directory.
    pub fn path(run: &Path) -> PathBuf {
        run.join("secrets.json")
    }

    /// Reads such a file, or a copy of one.
    pub fn read(path: &Path) -> io::Result<Self> {
        read(path)
    }

    /// The part that lets someone watch.
    pub fn for_watching(&self) -> Self {
        Self { key: None, token: None, ..self.clone() }
    }
}
