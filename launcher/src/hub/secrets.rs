//! The secrets of a run directory: made by its first run, and kept for all later ones.

use std::fs;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use seamline_proto::{SERVER_NAME, Secrets};
use tempfile::NamedTempFile;

fn token() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)?;
    Ok(URL_SAFE_NO_PAD.encode(bytes))
}

/// Writes a new file that only its owner can read, whole or not at all.
pub fn write_private(path: &Path, secrets: &Secrets) -> Result<()> {
    let write = || -> Result<()> {
        let mut file = NamedTempFile::new_in(std::path::absolute(path)?.with_file_name(""))?;
        writeln!(file, "{}", serde_json::to_string_pretty(secrets)?)?;
        Ok(file.persist_noclobber(path).map(drop).map_err(|refused| refused.error)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub fn load_or_make(run: &Path) -> Result<Secrets> {
    let path = Secrets::path(run);
    let found = match fs::metadata(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let made = rcgen::generate_simple_self_signed([SERVER_NAME.to_owned()])?;
            let (certificate, key) = (made.cert.pem(), Some(made.signing_key.serialize_pem()));
            write_private(
                &path,
                &Secrets { certificate, key, token: Some(token()?), watch_token: token()? },
            )?;
            fs::metadata(&path)?
        }
        found => found?,
    };
    let help = "help: remove it, and the next run makes new secrets";
    ensure!(
        found.uid() == rustix::process::geteuid().as_raw() && found.mode() & 0o077 == 0,
        "other users may have read or written {}\n  {help}; on a file system without permissions, use --no-hub",
        path.display()
    );
    let secrets = Secrets::read(&path).map_err(|error| anyhow::anyhow!("{error}\n  {help}"))?;
    let is_long = |token: &String| token.len() >= 32;
    ensure!(
        secrets.key.is_some()
            && secrets.token.as_ref().is_some_and(is_long)
            && is_long(&secrets.watch_token),
        "{} lacks the key or a token\n  {help}",
        path.display()
    );
    Ok(secrets)
}
