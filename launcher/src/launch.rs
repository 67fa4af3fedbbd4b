//! What the keepers need in order to start the solvers, left for them in the run directory.
//! Commands travel this way so that `mpiexec` never sees, and so never reads, their arguments.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use seamline_case::status::PAGE_VAR;
use seamline_case::{BLOCK_VAR, Block, CASE_VAR, Case, SET_VAR};
use seamline_proto::{Address, HUB_VAR};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Launch {
    /// One for each block, in the order of their ranks.
    pub programs: Vec<Program>,
    /// Whether the keepers bind their solvers to cores.
    pub bind: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Program {
    pub block: String,
    pub command: Vec<String>,
    pub dir: PathBuf,
    pub env: BTreeMap<String, String>,
    pub ranks: usize,
    pub threads: Option<usize>,
    pub gpus: Option<usize>,
    pub joins: bool,
}

impl Launch {
    pub fn new(
        case: &Case,
        overrides: &[String],
        hub: Option<&Address>,
        bind: bool,
    ) -> Result<Self> {
        // Open MPI does not carry the environment to other nodes, and Seamline's settings must be
        // the same on every rank.
        let mut shared: BTreeMap<_, _> = env::vars_os()
            .filter_map(|(key, value)| Some((key.into_string().ok()?, value.into_string().ok()?)))
            .filter(|(key, _)| key.starts_with("SEAMLINE_") && key != PAGE_VAR)
            .collect();
        shared.insert(CASE_VAR.into(), utf8(case.path())?);
        shared.insert(SET_VAR.into(), overrides.join("\n"));
        shared.insert(
            HUB_VAR.into(),
            hub.map(serde_json::to_string).transpose()?.unwrap_or_default(),
        );
        let program = |block: &Block| {
            let mut env = shared.clone();
            env.insert(BLOCK_VAR.into(), block.name.clone());
            env.extend(block.threads.map(|n| ("OMP_NUM_THREADS".into(), n.to_string())));
            env.extend(block.env.clone());
            Program {
                block: block.name.clone(),
                command: block.command.clone(),
                dir: block.dir.clone(),
                env,
                ranks: block.ranks,
                threads: block.threads,
                gpus: block.gpus,
                joins: block.joins,
            }
        };
        Ok(Self { programs: case.blocks.iter().map(program).collect(), bind })
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        fs::write(path, serde_json::to_vec_pretty(self)?)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).with_context(|| {
            format!("every node must see the run directory, but {} cannot be read", path.display())
        })?;
        Ok(serde_json::from_slice(&bytes)?)
    }

    pub fn ranks(&self) -> usize {
        self.programs.iter().map(|program| program.ranks).sum()
    }
}

/// A path as text, which is how it travels to other nodes.
pub fn utf8(path: &Path) -> Result<String> {
    path.to_str().map(String::from).with_context(|| format!("the path {path:?} is not UTF-8"))
}
