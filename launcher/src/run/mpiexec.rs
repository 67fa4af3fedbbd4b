//! Finding `mpiexec`, telling whose it is, and writing the line that starts the job.
//! The differences between MPI libraries end here.

use std::process::{Command, Stdio};
use std::{env, path};

use anyhow::{Context, Result, anyhow, ensure};
use seamline_case::Case;

use super::directory;
use crate::launch::utf8;
use crate::rank;

/// The most ranks that are started unasked on one machine.
const LOCAL_RANKS: usize = 1024;
/// Variables by which `mpiexec` learns of other hosts without an argument.
const HOST_VARS: [&str; 5] =
    ["SLURM_JOB_ID", "PBS_NODEFILE", "LSB_JOBID", "PE_HOSTFILE", "HYDRA_HOST_FILE"];
/// Options by which a user takes the binding of ranks in hand.
const BINDING: [&str; 6] = ["bind-to", "binding", "rankfile", "cpu-set", "cpu-list", ":pe="];

#[derive(PartialEq)]
enum Flavour {
    OpenMpi,
    Mpich,
    Other,
}

pub struct Mpiexec {
    words: Vec<String>,
    flavour: Flavour,
    is_default: bool,
}

impl Mpiexec {
    pub fn find(chosen: Option<&str>, case: &Case) -> Result<Self> {
        let chosen = chosen.filter(|command| !command.trim().is_empty());
        let command = chosen.unwrap_or("mpiexec");
        let words = shlex::split(command).filter(|words| !words.is_empty());
        let mut words = words.with_context(|| format!("cannot split `{command}` into words"))?;
        if words[0].contains('/') {
            words[0] = utf8(&path::absolute(&words[0])?)?;
        }
        let mut probe = Command::new(&words[0]);
        probe.args(&words[1..]).arg("--version").current_dir(case.folder()).stdin(Stdio::null());
        let version = probe.output().map_err(|error| {
            anyhow!(
                "cannot start {}: {error}\n  help: install Open MPI or MPICH (on Debian or Ubuntu: \
                 apt install openmpi-bin), or name an mpiexec with --mpiexec",
                words[0]
            )
        })?;
        let version = String::from_utf8_lossy(&version.stdout);
        let flavour = if ["Open MPI", "OpenRTE"].iter().any(|name| version.contains(name)) {
            Flavour::OpenMpi
        } else if version.contains("HYDRA") {
            Flavour::Mpich
        } else {
            Flavour::Other
        };
        Ok(Self { words, flavour, is_default: chosen.is_none() })
    }

    /// Since more ranks than cores are allowed, a slip in `ranks` could bring the machine down.
    pub fn check_size(&self, case: &Case) -> Result<()> {
        let ranks: usize = case.blocks.iter().map(|block| block.ranks).sum();
        let is_local = self.is_default && HOST_VARS.iter().all(|name| env::var_os(name).is_none());
        ensure!(
            !is_local || ranks <= LOCAL_RANKS,
            "{ranks} ranks are too many for one machine\n  help: name the hosts, as in \
             --mpiexec \"mpiexec --hostfile hosts\"; any --mpiexec lifts this limit of {LOCAL_RANKS}"
        );
        Ok(())
    }

    /// Whether ranks start unbound, so that binding them is up to Seamline.
    pub fn leaves_binding(&self) -> bool {
        let binds =
            |word: &String| BINDING.iter().any(|option| word.to_lowercase().contains(option));
        self.flavour != Flavour::Other && !self.words[1..].iter().any(binds)
    }

    pub fn line(&self, case: &Case) -> Result<Vec<String>> {
        let mut line = self.words.clone();
        if self.flavour == Flavour::OpenMpi {
            // Open MPI 5 refuses an option that is given twice.
            let given =
                |name: &str| self.words.iter().any(|word| word.to_lowercase().contains(name));
            let wanted = ["allow-run-as-root", "oversubscribe"].into_iter();
            line.extend(wanted.filter(|name| !given(name)).map(|name| format!("--{name}")));
            if self.leaves_binding() {
                line.extend(["--bind-to", "none"].map(String::from));
            }
        }
        let (stub, launch) = (utf8(&env::current_exe()?)?, utf8(&directory::launch_file(case))?);
        for block in case.blocks.iter().filter(|block| block.ranks > 0) {
            let ranks = block.ranks.to_string();
            line.extend(["-n", &ranks, &stub, "rank", &launch, &block.name, ":"].map(String::from));
        }
        line.pop();
        Ok(line)
    }
}

/// Sets up the environment of `mpiexec`, or of a process that will start it.
pub fn prepare(command: &mut Command) {
    // A launcher that itself runs in a job must not pass its own place on to the ranks.
    for name in [&rank::RANK_VARS[..], &rank::NODE_RANK_VARS, &rank::NODE_SIZE_VARS].concat() {
        command.env_remove(name);
    }
    // Open MPI sleeps for two seconds while it ends a job. The keepers give the solvers their time.
    for prefix in ["OMPI", "PRTE"] {
        command.env(format!("{prefix}_MCA_odls_base_sigkill_timeout"), "0");
    }
}
