//! Runs the real command on a case in a folder of its own, under each MPI that is installed.
//! Every process of a job carries a mark in its environment, so that none can stay unnoticed.
#![allow(dead_code, reason = "each test file uses a part")]

mod fake_solver;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{env, thread};

use tempfile::TempDir;

/// Two links between the blocks `a` and `b`.
pub const LINKS: &str = "[[links]]\nfrom='a.p'\nto='b.p'\n[[links]]\nfrom='b.q'\nto='a.q'\n";

/// Runs `test` with the name of each `mpiexec` that is here, all at once.
/// `SEAMLINE_MPIEXEC` narrows the choice to one.
pub fn with_each_mpi(test: impl Fn(&str) + Sync) {
    let mut names = Vec::from_iter(env::var("SEAMLINE_MPIEXEC"));
    if names.is_empty() {
        for name in ["mpiexec.openmpi", "mpiexec.mpich"] {
            match which::which(name) {
                Ok(_) => names.push(name.into()),
                Err(_) => eprintln!("skipped: {name} is not installed"),
            }
        }
    }
    if names.is_empty() && which::which("mpiexec").is_ok() {
        names.push("mpiexec".into());
    }
    thread::scope(|scope| {
        for name in &names {
            thread::Builder::new().name(name.clone()).spawn_scoped(scope, || test(name)).unwrap();
        }
    });
}

/// A block of fake solvers. Each rank follows its own script; see [`fake_solver`].
pub fn fake(name: &str, scripts: &[&str]) -> String {
    let solver = env::current_exe().unwrap();
    let arguments = "'--ignored', '--quiet', '--nocapture', 'fake_solver'";
    format!(
        "[blocks.{name}]\ncommand = [{solver:?}, {arguments}]\nranks = {}\nenv.SCRIPTS = {:?}\n",
        scripts.len(),
        scripts.join("|")
    )
}

pub struct Folder(TempDir);

impl Folder {
    /// A folder with a case of ten windows and these tables.
    pub fn new(tables: &[&str]) -> Self {
        let folder = Self(tempfile::Builder::new().prefix("a case ").tempdir().unwrap());
        let text = format!("[run]\nend = 1\nwindow = 0.1\n{}", tables.concat());
        fs::write(folder.path("case.toml"), text).unwrap();
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into_owned()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_seamline"));
        command.args(arguments).current_dir(self.0.path());
        command
    }

    pub fn start(&self, arguments: &[&str]) -> Running {
        let files = tempfile::tempdir().unwrap();
        let file = |name| File::create(files.path().join(name)).unwrap();
        let mut command = self.command(arguments);
        command.env("TEST_MARK", files.path()).stdout(file("out")).stderr(file("err"));
        // The session files of Open MPI then go when the test does.
        command.env("TMPDIR", files.path());
        Running { child: command.spawn().unwrap(), files }
    }

    pub fn launch(&self, mpiexec: &str, more: &[&str]) -> Running {
        self.start(&[&["run", "case.toml", "--mpiexec", mpiexec], more].concat())
    }

    pub fn run(&self, mpiexec: &str) -> Outcome {
        self.launch(mpiexec, &[]).finish()
    }
}

pub struct Running {
    pub child: Child,
    files: TempDir,
}

impl Running {
    fn read(&self, name: &str) -> String {
        String::from_utf8(fs::read(self.files.path().join(name)).unwrap()).unwrap_or_default()
    }

    /// Waits until the launcher has printed `text` this many times.
    pub fn wait_for(&self, text: &str, times: usize) {
        let all = || self.read("out") + &self.read("err");
        assert!(within(30, || all().matches(text).count() >= times), "no `{text}` in:\n{}", all());
    }

    /// The processes that this run has started and that still live.
    pub fn processes(&self) -> Vec<PathBuf> {
        let mark = format!("TEST_MARK={}", self.files.path().display());
        let is_marked = |process: &PathBuf| {
            let variables = fs::read(process.join("environ")).unwrap_or_default();
            variables.split(|&byte| byte == 0).any(|variable| variable == mark.as_bytes())
        };
        fs::read_dir("/proc").unwrap().flatten().map(|e| e.path()).filter(is_marked).collect()
    }

    /// Waits for the launcher, which must leave no process behind.
    pub fn finish(mut self) -> Outcome {
        assert!(within(60, || self.child.try_wait().unwrap().is_some()), "{}", self.read("err"));
        assert_eq!(self.processes(), [] as [PathBuf; 0]);
        let code = self.child.wait().unwrap().code();
        Outcome { code, out: self.read("out"), err: self.read("err") }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Outcome {
    /// Asserts the exit status, and that standard error has each of `parts` exactly once.
    #[track_caller]
    pub fn expect(&self, code: i32, parts: &[&str]) -> &Self {
        assert_eq!(self.code, Some(code), "{}", self.err);
        for part in parts {
            assert_eq!(self.err.matches(part).count(), 1, "`{part}` in:\n{}", self.err);
        }
        self
    }

    /// Asserts that standard output has each of `parts`.
    #[track_caller]
    pub fn printed(&self, parts: &[&str]) {
        for part in parts {
            assert!(self.out.contains(part), "no `{part}` in:\n{}", self.out);
        }
    }
}

/// Whether `condition` comes true within so many seconds.
pub fn within(seconds: u64, mut condition: impl FnMut() -> bool) -> bool {
    let give_up = Instant::now() + Duration::from_secs(seconds);
    while !condition() {
        if Instant::now() > give_up {
            return false;
        }
        thread::sleep(Duration::from_millis(20));
    }
    true
}
