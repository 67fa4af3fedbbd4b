//! The journal of a run: every command with its window, as lines of JSON, and the values of writes
//! in files beside them. Replaying it makes the same changes at the same windows.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};
use seamline_case::{Case, LinkId, Param};
use seamline_proto::v1::Command;
use seamline_proto::v1::command::Then;
use serde::{Deserialize, Serialize};
use tempfile::TempPath;

use super::chronicle::Volume;
use crate::{graph, words};

/// The folder in the run directory.
pub const FOLDER: &str = "journal";
const FILE: &str = "commands.jsonl";
const FORMAT: u32 = 1;

/// The first line: what the run started from.
#[derive(Serialize, Deserialize)]
struct Preamble {
    journal: u32,
    start: f64,
    window: f64,
    params: BTreeMap<String, Param>,
    /// Each link in words, by its name.
    links: BTreeMap<String, String>,
    overrides: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub window: u64,
    pub command: Command,
    /// The file in the journal's folder that holds the values of its writes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<String>,
}

impl Preamble {
    fn of(case: &Case, overrides: &[String]) -> Self {
        let params = case.blocks.iter().flat_map(|block| {
            block.params.iter().map(|(name, value)| {
                (format!("blocks.{}.params.{name}", block.name), value.clone())
            })
        });
        Self {
            journal: FORMAT,
            start: case.run.start,
            window: case.run.window,
            params: params.collect(),
            links: case
                .links
                .iter()
                .enumerate()
                .map(|(id, link)| (case.link_name(LinkId(id)), graph::manner(link)))
                .collect(),
            overrides: overrides.into(),
        }
    }

    /// Each setting as text in which `1` and `1.0` are the same.
    fn settings(&self) -> BTreeMap<&str, String> {
        fn plain(param: &Param) -> String {
            match param {
                Param::Float(x) => x.to_string(),
                Param::List(items) => {
                    format!("[{}]", items.iter().map(plain).collect::<Vec<_>>().join(", "))
                }
                other => other.to_string(),
            }
        }
        let links = self.links.iter().map(|(name, manner)| (&name[..], manner.clone()));
        let times = [("run.start", self.start), ("run.window", self.window)]
            .map(|(key, x)| (key, x.to_string()));
        self.params
            .iter()
            .map(|(key, value)| (&key[..], plain(value)))
            .chain(times)
            .chain(links)
            .collect()
    }
}

/// The changes of an earlier run, in order.
pub struct Script {
    /// Where its journal lies.
    pub folder: PathBuf,
    entries: Vec<Entry>,
}

impl Script {
    /// Reads the journal of the run directory `run`, which must have started as `case` does.
    pub fn load(run: &Path, case: &Case) -> Result<Self> {
        // The journal itself, or its folder, is as clear a way to name it.
        let named = run
            .ancestors()
            .take(2)
            .find(|folder| folder.ends_with(FOLDER) && folder.join(FILE).exists());
        let folder = named.map_or_else(|| run.join(FOLDER), Path::to_owned);
        let path = folder.join(FILE);
        Self::read(&path, folder, case).with_context(|| format!("cannot replay {}", path.display()))
    }

    fn read(path: &Path, folder: PathBuf, case: &Case) -> Result<Self> {
        let text = fs::read_to_string(path)?;
        let mut lines = (1..)
            .zip(text.trim_start_matches('\u{feff}').lines())
            .filter(|(_, line)| !line.trim().is_empty());
        let then: Preamble = serde_json::from_str(lines.next().unwrap_or_default().1)
            .context("its first line is damaged")?;
        ensure!(
            then.journal == FORMAT,
            "it has format {}, but this Seamline reads {FORMAT}",
            then.journal
        );
        let now = Preamble::of(case, &[]);
        let [was, is] = [&then, &now].map(Preamble::settings);
        if let Some(key) = was.keys().chain(is.keys()).find(|key| was.get(*key) != is.get(*key)) {
            let [was, is] = [&was, &is].map(|all| all.get(key).map_or("not given", String::as_str));
            let options = then
                .overrides
                .iter()
                .flat_map(|setting| ["--set".into(), setting.clone()])
                .collect::<Vec<_>>();
            let options =
                if options.is_empty() { "no --set".into() } else { words::shell(&options) };
            bail!(
                "{key} was {was} in that run, and is {is} now\n  help: a replay starts from the same values; that run had {options}"
            );
        }
        let mut entries = Vec::new();
        for (number, line) in lines {
            let mut entry: Entry =
                serde_json::from_str(line).with_context(|| format!("line {number} is damaged"))?;
            let due = entry
                .command
                .writes
                .iter()
                .try_fold(0, |all: u64, write| all.checked_add(write.bytes()?));
            let name = entry.data.as_deref().filter(|name| !name.contains('/') && *name != FILE);
            let found = name.map_or(Some(0), |name| {
                fs::metadata(folder.join(name)).map(|file| file.len()).ok()
            });
            ensure!(
                due.is_some() && found == due && name == entry.data.as_deref(),
                "the values for line {number} are missing, or not whole"
            );
            entry.command.then = entry.command.then.filter(|then| matches!(then, Then::Stop(_)));
            entries.extend((entry.command != Command::default()).then_some(entry));
        }
        entries.sort_by_key(|entry| entry.window);
        let stop = entries.iter().position(|entry| entry.command.then.is_some());
        if let Some((stop, late)) =
            stop.and_then(|stop| Some((&entries[stop], entries.get(stop + 1)?)))
        {
            eprintln!(
                "seamline: warning: the journal stops {}, before its change {}",
                words::boundary(stop.window),
                words::boundary(late.window)
            );
        }
        Ok(Self { folder, entries })
    }
}

pub struct Journal {
    pub folder: PathBuf,
    lines: Volume,
    /// The number of the last file of values.
    files: u64,
}

impl Journal {
    /// A new journal. It begins with all of `script`, so that a replay that ends early can be
    /// replayed in full, and gives those entries back.
    pub fn create(
        case: &Case,
        overrides: &[String],
        script: Option<Script>,
    ) -> Result<(Self, VecDeque<Entry>)> {
        let folder = case.run.output.join(FOLDER);
        let create = || -> io::Result<_> {
            fs::create_dir_all(&folder)?;
            let mut journal = Self {
                folder: folder.clone(),
                lines: Volume::create(&folder.join(FILE))?,
                files: 0,
            };
            journal.append(&Preamble::of(case, overrides))?;
            let mut entries = VecDeque::new();
            if let Some(Script { folder: source, entries: earlier }) = script {
                for mut entry in earlier {
                    if let Some(name) = &mut entry.data {
                        let from = source.join(std::mem::replace(name, journal.next_file()));
                        let to = folder.join(name);
                        fs::hard_link(&from, &to).or_else(|_| fs::copy(&from, &to).map(drop))?;
                    }
                    journal.append(&entry)?;
                    entries.push_back(entry);
                }
            }
            Ok((journal, entries))
        };
        create().with_context(|| format!("cannot write in {}", folder.display()))
    }

    pub fn add(
        &mut self,
        window: u64,
        command: &Command,
        values: Option<TempPath>,
    ) -> io::Result<()> {
        let data = values.is_some().then(|| self.next_file());
        for (values, name) in values.into_iter().zip(&data) {
            values.persist(self.folder.join(name))?;
        }
        self.append(&Entry { window, command: command.clone(), data })
    }

    fn next_file(&mut self) -> String {
        self.files += 1;
        format!("{}.bin", self.files)
    }

    fn append(&mut self, line: &impl Serialize) -> io::Result<()> {
        self.lines.append(format!("{}\n", serde_json::to_string(line)?).as_bytes())
    }
}
