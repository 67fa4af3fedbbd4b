//! `seamline share`: a copy of a run's secrets for someone else, with no more than they need.
//! The hub's key is never in it, so its holder cannot pose as the hub.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Args;
use serde_json::json;
use tonic::Status;

use super::output;
use super::target::Target;
use crate::words;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    pub target: Target,
    /// The file to write, which must not exist
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Let its holder change the run too
    #[arg(long)]
    steer: bool,
}

pub async fn share(options: &Options) -> Result<()> {
    let Options { target, output: path, steer } = options;
    let own = target.secrets().await?;
    let mut shared = own.for_watching();
    shared.token = own.token.filter(|_| *steer);
    if *steer && shared.token.is_none() {
        let file = target.secrets_file();
        bail!(Status::permission_denied(format!("{} can only watch", file.display())));
    }
    let (name, text) = (path.display().to_string(), serde_json::to_string_pretty(&shared)?);
    let file = File::options().write(true).create_new(true).mode(0o600).open(path);
    file.and_then(|mut file| writeln!(file, "{text}")).context(format!("cannot write {name}"))?;
    if target.json {
        return output::json(&json!({ "file": name, "steer": steer }));
    }
    let may = if *steer { "watch and steer" } else { "watch" };
    let address = target.address.as_deref().unwrap_or("HOST:PORT");
    let command =
        words::shell(&["seamline", "status", &name, "--address", address].map(String::from));
    output::lines(&format!("whoever holds {name} can {may} the run:\n  {command}"))
}
