//! Runs whole jobs through the real launcher.
//!
//! A test is its own solver: it opens with [`solver`], and a case names it as `command = SOLVER`.
//! In a rank that call runs the solver and exits; in the test itself it does nothing.

mod live;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

pub use live::Live;
use seamline::{Block, Result, Side};
use tempfile::TempDir;

/// No job here needs this long, even on a crowded machine.
const TIME_LIMIT: &str = "120";

/// Whether the fields of a block are to live on the GPU: `TEST_DEVICE` lists such blocks, as in `a,c`.
pub fn is_on_device(block: &str) -> bool {
    std::env::var("TEST_DEVICE").is_ok_and(|blocks| blocks.split(',').any(|name| name == block))
}

/// In a rank, joins, runs `body`, finishes and exits. In the test, does nothing.
pub fn solver(body: impl FnOnce(&Block) -> Result<()>) {
    program(|| {
        let block = seamline::join()?;
        if is_on_device(block.name()) {
            block.allocate_on(Side::Device)?;
        }
        body(&block)?;
        block.finish()
    });
}

/// As [`solver`], for a program that joins in its own way or not at all.
pub fn program(body: impl FnOnce() -> Result<()>) {
    if std::env::var_os("SEAMLINE_BLOCK").is_some() {
        let outcome = body().inspect_err(|error| eprintln!("Error: {error}"));
        std::process::exit(outcome.is_err().into());
    }
}

/// The root of the workspace. Tests that were built elsewhere find it in `TEST_ROOT`.
pub fn root() -> PathBuf {
    std::env::var_os("TEST_ROOT")
        .map_or(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."), PathBuf::from)
}

/// The folder of the programs that were built with this test.
pub fn binaries() -> PathBuf {
    let test = std::env::current_exe().expect("a test knows its path");
    test.ancestors().nth(2).expect("tests lie in `deps`").to_owned()
}

/// The command that runs the calling test alone.
pub fn this_test() -> [String; 6] {
    let (thread, test) = (std::thread::current(), std::env::current_exe().expect("a path"));
    let name = thread.name().expect("a test's thread has its name");
    [
        test.to_str().expect("a path in UTF-8"),
        name,
        "--exact",
        "--nocapture",
        "--include-ignored",
        "-q",
    ]
    .map(String::from)
}

/// The words of `TEST_UNDER`, such as `compute-sanitizer`, under which every solver then runs.
fn solver_prefix() -> Vec<String> {
    std::env::var("TEST_UNDER").unwrap_or_default().split_whitespace().map(String::from).collect()
}

/// A job that has yet to run.
pub struct Job {
    case: PathBuf,
    folder: TempDir,
    /// What runs the command, its subcommand, its options and its environment.
    wrapper: Vec<String>,
    verb: &'static str,
    options: Vec<String>,
    env: Vec<(String, String)>,
}

/// A job that has run. Its folder lasts as long as this does.
pub struct Outcome {
    /// Whether the launcher exited with 0.
    pub success: bool,
    /// All that it printed.
    pub text: String,
    /// How long it took.
    pub elapsed: Duration,
    folder: TempDir,
}

impl Job {
    /// The job of this case, in which `SOLVER` stands for the calling test.
    pub fn new(case: &str) -> Self {
        let mut job = Self::from_file("");
        job.case = job.folder.path().join("case.toml");
        std::fs::write(
            &job.case,
            case.replace(
                "SOLVER",
                &format!("{:?}", [solver_prefix(), this_test().into()].concat()),
            ),
        )
        .expect("a scratch file");
        job
    }

    /// The job of a case file, given from the root of the workspace. It runs into a scratch folder.
    pub fn from_file(case: impl AsRef<Path>) -> Self {
        let case = root().join(case);
        let folder = tempfile::tempdir().expect("a scratch folder");
        let output = format!("run.output={:?}", folder.path().join("out"));
        Self {
            case,
            folder,
            wrapper: Vec::new(),
            verb: "run",
            options: Vec::new(),
            env: Vec::new(),
        }
        .set(&output)
    }

    /// Overrides one key of the case, as `--set` does.
    pub fn set(self, setting: &str) -> Self {
        self.options(&["--set", setting])
    }

    /// Sets the number of ranks of a block.
    pub fn ranks(self, block: &str, ranks: usize) -> Self {
        self.set(&format!("blocks.{block}.ranks={ranks}"))
    }

    /// Sets an environment variable for the whole job.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Adds options to `seamline run`.
    pub fn options(mut self, options: &[&str]) -> Self {
        self.options.extend(options.iter().copied().map(String::from));
        self
    }

    /// Makes it `seamline serve`, for a job that the test starts itself.
    pub fn serve(self) -> Self {
        Self { verb: "serve", ..self }
    }

    /// Gives the command as further arguments to another, which finds the scratch folder in `SCRATCH`.
    pub fn inside(self, wrapper: &[&str]) -> Self {
        Self { wrapper: wrapper.iter().copied().map(String::from).collect(), ..self }
    }

    /// Starts the job, and returns while it runs.
    pub fn start(self) -> Live {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = [binaries()].into_iter().chain(std::env::split_paths(&inherited));
        let mut command = Command::new("timeout");
        command.arg(TIME_LIMIT).args(self.wrapper).arg(binaries().join("seamline")).arg(self.verb);
        command.arg(self.case).args(self.options).stdin(Stdio::null());
        command.env("PATH", std::env::join_paths(path).expect("a valid PATH"));
        command.env("SCRATCH", self.folder.path()).envs(self.env);
        Live::start(command, self.folder)
    }

    /// Runs the job to its end.
    pub fn run(self) -> Outcome {
        self.start().wait()
    }

    /// Runs the job, which must succeed.
    #[track_caller]
    pub fn succeeds(self) -> Outcome {
        self.start().succeeds()
    }

    /// Runs the job, which must fail and print each of `words`.
    #[track_caller]
    pub fn fails_with(self, words: &[&str]) -> Outcome {
        self.start().fails_with(words)
    }
}

impl Outcome {
    /// The run directory.
    pub fn output(&self) -> PathBuf {
        self.folder.path().join("out")
    }

    /// What follows `marker` on each line that has it.
    pub fn after<'a>(&'a self, marker: &'a str) -> impl Iterator<Item = &'a str> {
        self.text.lines().filter_map(move |line| Some(line.split_once(marker)?.1.trim()))
    }
}
