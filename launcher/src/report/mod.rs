//! `seamline report`: a page and a trace of one run, and which block to give more ranks.
//! It reads only the history, so the run may be live, over or killed, or copied from elsewhere.

mod advice;
mod amounts;
mod curve;
mod digest;
mod page;
mod trace;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use prost::Message;
use serde_json::json;

use self::advice::Advice;
use self::digest::Digest;
use crate::history::{History, Log};

pub const PAGE: &str = "report.html";
pub const TRACE: &str = "trace.json";

#[derive(Args)]
pub struct Options {
    /// The run directory
    run: PathBuf,
    /// Write the page here and trace.json beside it, and not into the run directory
    #[arg(short, long, value_name = "FILE.html")]
    output: Option<PathBuf>,
    /// Print the paths, the advice and the figures as JSON
    #[arg(long)]
    json: bool,
}

/// Writes both files, and gives what to print.
pub fn report(Options { run, output, json }: &Options) -> Result<String> {
    let history = History::of(run);
    let status = history.status().with_context(|| {
        format!("{} is not the directory of a run that has a history", run.display())
    })?;
    let page = output.clone().unwrap_or_else(|| run.join(PAGE));
    let trace = page.with_file_name(TRACE);
    ensure!(!page.is_dir(), "{} is a folder: give -o the name of a file", page.display());
    ensure!(page != trace, "the trace is called {TRACE}: give the page another name");

    let mut damage = Damage::default();
    let advice = Advice::on(&status);
    let digest = Digest::of(&status, damage.read(history.updates()));
    File::create(&trace)
        .and_then(|file| trace::write(BufWriter::new(file), &status, &history, &mut damage))
        .with_context(|| format!("cannot write {}", trace.display()))?;
    fs::write(&page, page::render(&status, &advice, &digest, &damage.0).into_string())
        .with_context(|| format!("cannot write {}", page.display()))?;

    for warning in &damage.0 {
        let _ = writeln!(io::stderr(), "warning: {warning}");
    }
    if !json {
        let groups = status.groups.iter().map(|group| amounts::iterations(group) + "\n\n");
        let (page, trace, groups) = (page.display(), trace.display(), groups.collect::<String>());
        return Ok(format!("page:  {page}\ntrace: {trace}\n\n{groups}{advice}"));
    }
    let all = json!({
        "page": page.to_string_lossy(),
        "trace": trace.to_string_lossy(),
        "advice": advice,
        "status": status,
        "values": digest.curves,
        "warnings": damage.0,
    });
    Ok(format!("{all:#}\n"))
}

/// What could not be read of the logs. A crash may have cut them, and the rest is still worth showing.
#[derive(Default)]
struct Damage(BTreeSet<String>);

impl Damage {
    /// The messages of a log, up to the first fault.
    fn read<M: Message + Default>(&mut self, log: Result<Log<M>>) -> impl Iterator<Item = M> {
        let log = log.map_err(|error| self.0.insert(format!("{error:#}")));
        log.into_iter().flatten().map_while(|message| {
            let warn =
                |error| self.0.insert(format!("the history ends in a damaged part: {error}"));
            message.map_err(warn).ok()
        })
    }
}
