//! Whether each block's folder and program exist on this machine.
//! `run` needs them; `check` only warns, since a case is often written before its solvers are built.

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use seamline_case::{BlockId, Case, CaseError};

use crate::words;

/// An error for each block that could not be started.
pub fn missing(case: &Case) -> impl Iterator<Item = CaseError> {
    (0..case.blocks.len())
        .filter(|&id| case.blocks[id].ranks > 0)
        .filter_map(|id| find(case, BlockId(id)).err())
}

/// Runs the case's `build` command, if it has one.
pub fn build(case: &Case) -> Result<()> {
    let Some((program, arguments)) = case.run.build.split_first() else { return Ok(()) };
    let command = words::shell(&case.run.build);
    let status = Command::new(program).args(arguments).current_dir(case.folder()).status();
    let status =
        status.with_context(|| format!("cannot start the case's build command, {command}"))?;
    ensure!(status.success(), "the case's build command, {command}, ended with {status}");
    Ok(())
}

/// Programs that the case builds need not exist yet.
pub fn warn_of_missing(case: &Case) {
    for problem in missing(case).filter(|_| case.run.build.is_empty()) {
        let _ = writeln!(io::stderr(), "warning: {problem}");
    }
}

/// The solvers' `PATH`. Where this command lies in a Python environment that is not activated, its
/// folder comes first, so that `python3` is the one that has the `seamline` package.
pub fn search_path() -> Option<OsString> {
    let inherited = env::var_os("PATH")?;
    let folders: Vec<_> = env::split_paths(&inherited).collect();
    let own = env::current_exe().ok().and_then(|program| Some(program.parent()?.to_owned()));
    let in_environment =
        |bin: &PathBuf| ["pyvenv.cfg", "conda-meta"].iter().any(|n| bin.with_file_name(n).exists());
    let first = own.filter(|bin| in_environment(bin) && !folders.contains(bin));
    first.and_then(|bin| env::join_paths([bin].iter().chain(&folders)).ok()).or(Some(inherited))
}

fn find(case: &Case, id: BlockId) -> Result<(), CaseError> {
    let block = &case.blocks[id.0];
    let (name, program) = (&block.name, &block.command[0]);
    if !block.dir.is_dir() {
        let message = format!("the working directory of block `{name}` cannot be found");
        let label = format!("{} is no folder", block.dir.display());
        return Err(case.error(message, case.dir_span(id), label));
    }
    let search = block.env.get("PATH").map(OsString::from).or_else(search_path);
    if which::which_in(program, search, &block.dir).is_ok() {
        return Ok(());
    }
    let path: PathBuf = block.dir.join(program).components().collect();
    let (label, help) = match (program.contains('/'), path.is_file()) {
        (true, true) => {
            ("not executable".into(), "run chmod +x on it, or name its interpreter first".into())
        }
        (false, true) => (
            "not in PATH".into(),
            format!("write \"./{program}\" for the file in the block's folder"),
        ),
        _ if program.contains(' ') => {
            ("taken as one name".into(), "give each word of the command its own quotes".into())
        }
        (true, false) => {
            (format!("{} is no file", path.display()), "build it, or correct the path".into())
        }
        (false, false) => ("not in PATH".to_owned(), "install it, or give its path".to_owned()),
    };
    let message = format!("the program of block `{name}` cannot be found");
    Err(case.error(message, case.program_span(id), label).help(help))
}
