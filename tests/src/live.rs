//! A job while it runs, and the ways to steer it.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use seamline_proto::v1::steering_client::SteeringClient;
use seamline_proto::{Address, Connection};
use tempfile::TempDir;

use crate::{Outcome, binaries};

/// One job at a time, so that each test's time limits mean something.
static MACHINE: Mutex<()> = Mutex::new(());

/// A job that has been started. Dropping it ends it.
pub struct Live {
    child: Child,
    /// Taken by the outcome.
    folder: Option<TempDir>,
    started: Instant,
    _turn: MutexGuard<'static, ()>,
}

impl Live {
    pub(crate) fn start(mut command: Command, folder: TempDir) -> Self {
        let turn = MACHINE.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let file = |name| File::create(folder.path().join(name)).expect("a scratch file");
        let child =
            command.stdout(file("stdout")).stderr(file("stderr")).spawn().expect("`timeout` runs");
        Self { child, folder: Some(folder), started: Instant::now(), _turn: turn }
    }

    /// A path in the job's scratch folder, which holds `case.toml` and the run directory `out`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.as_ref().expect("it is live").path().join(name)
    }

    /// The run directory.
    pub fn output(&self) -> PathBuf {
        self.path("out")
    }

    /// The process of `seamline run`.
    pub fn launcher(&self) -> String {
        self.address();
        fs::read_to_string(self.path("out/.seamline/lock")).expect("a live run holds its lock")
    }

    /// All that the launcher has printed so far.
    pub fn text(&self) -> String {
        let read = |name| fs::read(self.path(name)).expect("a scratch file");
        String::from_utf8_lossy(&[read("stdout"), read("stderr")].concat()).into_owned()
    }

    /// The first thing that `look` finds, which must come within half a minute.
    #[track_caller]
    pub fn until<T>(&self, mut look: impl FnMut() -> Option<T>) -> T {
        let give_up = Instant::now() + Duration::from_secs(30);
        loop {
            match look() {
                Some(found) => return found,
                None => {
                    assert!(Instant::now() < give_up, "it never came to that:\n{}", self.text())
                }
            }
            sleep(Duration::from_millis(10));
        }
    }

    /// Where its hub listens, once it does.
    pub fn address(&self) -> Address {
        self.until(|| Address::read(&self.output()).ok())
    }

    /// A client on the owner's socket.
    pub async fn client(&self) -> SteeringClient<Connection> {
        let door = self.address().door(&self.output()).expect("the hub is on this machine");
        SteeringClient::new(door.open().await.expect("the hub listens"))
    }

    /// The `seamline` command with these arguments, in the scratch folder.
    pub fn seamline(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(binaries().join("seamline"));
        command.args(arguments).current_dir(self.path(""));
        command
    }

    /// Waits for its end.
    pub fn wait(mut self) -> Outcome {
        let (status, text) = (self.child.wait().expect("it was started"), self.text());
        assert_ne!(status.code(), Some(124), "the job hung:\n{text}");
        assert_ne!(status.code(), Some(127), "run `cargo build --workspace` first:\n{text}");
        let folder = self.folder.take().expect("it was live");
        Outcome { success: status.success(), text, elapsed: self.started.elapsed(), folder }
    }

    /// Waits for its end, which must be a success.
    #[track_caller]
    pub fn succeeds(self) -> Outcome {
        let outcome = self.wait();
        assert!(outcome.success, "the job failed:\n{}", outcome.text);
        outcome
    }

    /// Waits for its end, which must be a failure that prints each of `words`.
    #[track_caller]
    pub fn fails_with(self, words: &[&str]) -> Outcome {
        let outcome = self.wait();
        assert!(!outcome.success, "the job succeeded:\n{}", outcome.text);
        for words in words {
            assert!(outcome.text.contains(words), "{words:?} is missing from:\n{}", outcome.text);
        }
        outcome
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        if self.folder.is_some() {
            // `timeout` passes this signal on, and the launcher then ends the job.
            let _ = kill_process(Pid::from_child(&self.child), Signal::TERM);
            let _ = self.child.wait();
            eprintln!("{}", self.text());
        }
    }
}
