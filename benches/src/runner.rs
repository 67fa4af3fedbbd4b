//! Starts the programs that measure, and collects what they report.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// Seconds by name.
pub type Results = BTreeMap<String, f64>;

/// A program that lies beside this one, or at this path from there.
pub fn beside(name: &str) -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(name))
}

/// A file of the benchmarks' own folder.
pub fn source(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(name)
}

/// What a command prints, if it succeeds.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("{command:?}"))?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "{command:?} failed:\n{text}");
    Ok(text)
}

pub fn results(command: &mut Command) -> Result<Results> {
    parse(&output(command)?)
}

pub fn parse(text: &str) -> Result<Results> {
    let lines = text.lines().filter_map(|line| line.split_once("result ")?.1.split_once(' '));
    lines.map(|(name, seconds)| Ok((name.to_owned(), seconds.trim().parse()?))).collect()
}

/// Runs a case in which `BENCH` stands for this program.
pub fn job(case: &str, route: &str) -> Result<Results> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("case.toml");
    std::fs::write(&path, case.replace("BENCH", &format!("{:?}", std::env::current_exe()?)))?;
    results(Command::new(beside("seamline")?).arg("run").arg(path).env("SEAMLINE_ROUTE", route))
}

/// A command that runs on one core.
pub fn pinned(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("taskset");
    command.args(["--cpu-list", "0"]).arg(program);
    command
}

/// AMReX's median for the workload that `arguments` describe.
pub fn amrex(arguments: &str) -> Result<f64> {
    Ok(output(pinned(beside("../peers/amrex")?).args(arguments.split(' ')))?.trim().parse()?)
}

/// Runs the participants a and b of a preCICE configuration, each on a core of its own.
pub fn participants(program: &[PathBuf], config: &str, arguments: &[&str]) -> Result<Results> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("config.xml"), config)?;
    let start = |(core, name): (&str, &str)| {
        let mut command = Command::new("taskset");
        command.args(["--cpu-list", core]).args(program).arg(name).args(arguments);
        command.current_dir(&folder).stdout(Stdio::piped()).spawn()
    };
    let mut results = Results::new();
    for child in [("0", "a"), ("1", "b")].map(start) {
        let output = child?.wait_with_output()?;
        ensure!(output.status.success(), "{program:?} ended with {}", output.status);
        results.extend(parse(&String::from_utf8_lossy(&output.stdout))?);
    }
    Ok(results)
}
