//! `seamline share`: a copy of a run's secrets for someone else, with no more than they need.
//! The hub's key is never in it, so its holder cannot pose as the hub.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use serde_json::json;
use tonic::Status;

use super::output;
use super::target::Target;
use crate::{hub, words};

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
    hub::write_private(path, &shared)?;
    let name = path.display().to_string();
    if target.json {
        return output::json(&json!({ "file": name, "steer": steer }));
    }
    let may = if *steer { "watch and steer" } else { "watch" };
    let address = target.address.as_deref().unwrap_or("HOST:PORT");
    let command =
        words::shell(&["seamline", "status", &name, "--address", address].map(String::from));
    output::lines(&format!("whoever holds {name} can {may} the run:\n  {command}"))
}
