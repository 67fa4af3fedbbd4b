//! The run directory: one live run at a time, and what an earlier run left is moved aside.
//! Its lock is the kernel's and goes with the last process of the job, so a crash leaves none.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{process, thread};

use anyhow::{Context, Result, bail};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, test_kill_process};
use seamline_case::Case;
use seamline_proto::{Address, Secrets};

use crate::hub::journal;
use crate::{history, last_words, report};

/// Seamline's own files.
const PRIVATE: &str = ".seamline";
/// A file in there, present if the directory held nothing else before its first run.
const ALL_RESULTS: &str = "only-results";
const EARLIER: &str = "earlier";
const LOGS: &str = "logs";
/// How long the job of a killed launcher may take to end.
const DYING: Duration = Duration::from_secs(4);

pub fn launch_file(case: &Case) -> PathBuf {
    case.run.output.join(PRIVATE).join("launch.json")
}

pub fn logs(case: &Case) -> PathBuf {
    case.run.output.join(LOGS)
}

/// A path as short as it can be written from where the user stands.
pub fn shown(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let short = path.strip_prefix(here).ok().filter(|short| !short.as_os_str().is_empty());
    short.unwrap_or(path).display().to_string()
}

pub struct RunDirectory {
    _lock: File,
    notes: Vec<String>,
    /// The directory itself, and where its contents went.
    moved: Option<(PathBuf, PathBuf)>,
}

impl RunDirectory {
    pub fn take(case: &Case) -> Result<Self> {
        let path = &case.run.output;
        Self::prepare(case, path).with_context(|| format!("cannot run in {}", shown(path)))
    }

    /// What the user should know of how the directory was found.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Where a canonical path is now, if it lay among what was moved aside.
    pub fn relocated(&self, path: &Path) -> PathBuf {
        let moved =
            self.moved.iter().filter_map(|(from, to)| Some(to.join(path.strip_prefix(from).ok()?)));
        moved.into_iter().find(|moved| moved.exists()).unwrap_or(path.into())
    }

    fn prepare(case: &Case, path: &Path) -> Result<Self> {
        let private = path.join(PRIVATE);
        fs::create_dir_all(&private)?;
        let (mut notes, has_run) = (Vec::new(), private.join("lock").exists());
        let lock = lock(&private.join("lock"), &mut notes)?;
        let mut found = entries(path)?;
        found.retain(|entry| *entry != private);
        if found.is_empty() {
            File::create(private.join(ALL_RESULTS))?;
        }
        // In a folder that had other uses, only Seamline's own are known to come from a run.
        let all_results = private.join(ALL_RESULTS).exists();
        found.retain(|entry| match entry.file_name().and_then(|name| name.to_str()) {
            Some(EARLIER) => false,
            _ if *entry == Secrets::path(path) => false,
            Some(LOGS | history::FOLDER | journal::FOLDER | report::PAGE | report::TRACE) => {
                has_run
            }
            _ => all_results && !is_input(entry, case),
        });
        let moved =
            (!found.is_empty()).then(|| move_aside(&found, &path.join(EARLIER))).transpose()?;
        notes.extend(
            moved.iter().map(|moved| format!("moved the previous run to {}", shown(moved))),
        );
        let _ = fs::remove_file(Address::path(path));
        last_words::discard(&launch_file(case));
        fs::create_dir_all(logs(case))?;
        Ok(Self { _lock: lock, notes, moved: Some(path.canonicalize()?).zip(moved) })
    }
}

fn lock(path: &Path, notes: &mut Vec<String>) -> Result<File> {
    let mut file = File::options().create(true).append(true).open(path)?;
    let give_up = Instant::now() + DYING;
    while let Err(error) = file.try_lock() {
        if let TryLockError::Error(error) = error {
            notes.push(format!("the run directory cannot be locked against other runs: {error}"));
            break;
        }
        let holder = fs::read_to_string(path).unwrap_or_default();
        let pid = holder.parse().ok().filter(|&pid| pid > 0).and_then(Pid::from_raw);
        if pid.is_some_and(|pid| test_kill_process(pid).is_ok()) || Instant::now() > give_up {
            bail!(
                "a live run is using it, started by process {holder}\n  \
                 help: wait for that run, or choose another directory with --set run.output=NAME"
            );
        }
        thread::sleep(Duration::from_millis(20));
    }
    file.set_len(0)?;
    write!(file, "{}", process::id())?;
    // The job inherits the lock, and so holds it until it has ended.
    fcntl_setfd(&file, FdFlags::empty())?;
    Ok(file)
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

/// Whether `entry` is or holds the case file, a block's folder or a block's program.
fn is_input(entry: &Path, case: &Case) -> bool {
    let of_blocks = case.blocks.iter().flat_map(|b| [b.dir.clone(), b.dir.join(&b.command[0])]);
    let mut inputs = of_blocks.chain([case.path().into()]).filter_map(|p| p.canonicalize().ok());
    entry.canonicalize().is_ok_and(|entry| inputs.any(|input| input.starts_with(&entry)))
}

fn move_aside(found: &[PathBuf], earlier: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(earlier)?;
    let number = |entry: &PathBuf| entry.file_name()?.to_str()?.parse::<u32>().ok();
    let last = entries(earlier)?.iter().filter_map(number).max().unwrap_or(0);
    let target = earlier.join((u64::from(last) + 1).to_string());
    fs::create_dir(&target)?;
    for entry in found {
        fs::rename(entry, target.join(entry.file_name().expect("an entry has a name")))?;
    }
    Ok(target)
}
