//! The hub: a gRPC server on a thread of the launcher, between clients and the ranks of one job.
//!
//! `service` takes the calls of clients, and `attach` the streams of the job's agents, which
//! together are the `fleet`. The `director` alone moves the gates, so commands never cross. What is
//! known goes on the `board`, and what has happened into the `chronicle` and the `journal`.

mod admission;
mod attach;
mod board;
mod changes;
mod chronicle;
mod director;
mod doors;
mod errands;
mod fleet;
mod iterations;
pub mod journal;
mod pace;
mod secrets;
mod service;
mod spool;

use std::sync::{Arc, Mutex, MutexGuard, mpsc as blocking};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use seamline_case::Case;
use seamline_case::status::Sign;
use seamline_proto::Address;
use seamline_proto::v1::{EventKind, State};
use tokio::sync::{Notify, mpsc, watch};

use self::board::Board;
pub use self::board::{BlockOutlook, Outlook};
use self::chronicle::Chronicle;
use self::director::Director;
use self::doors::Doors;
use self::fleet::Fleet;
use self::journal::{Journal, Script};
pub use self::secrets::write_private;
use self::service::Service;

/// How often the status is stored.
const KEEP: Duration = Duration::from_secs(2);

#[derive(Args)]
#[group(id = "hub")]
pub struct Options {
    /// Hold the job before its first window
    #[arg(long)]
    pub paused: bool,
    /// Repeat the changes of the last run in the run directory, or of the one in DIR
    #[arg(long, value_name = "DIR", num_args = 0..=1)]
    pub replay: Option<Option<std::path::PathBuf>>,
    /// Also take clients over TLS at a port, or at HOST:PORT; by default any port of every interface
    #[arg(long, value_name = "ADDRESS", num_args = 0..=1, default_missing_value = "0")]
    pub listen: Option<String>,
}

/// What the hub tells whoever supervises the job.
pub enum Told {
    /// Something for the user.
    Say(String),
    /// The run must be ended, for this reason.
    Fatal(String),
    /// The first job that came has been turned away, for this reason. Its ranks say so too.
    Refused(String),
    /// A job has attached, with so many ranks in each block.
    Attached(Vec<usize>),
    /// News of a rank, counted through the job, that no keeper watches.
    Sign(usize, Sign),
    /// The agent of these ranks, on this host, has gone.
    Left { ranks: Vec<usize>, host: String, in_good_order: bool },
}

/// What the hub's tasks and the supervisor share.
struct Shared {
    case: Case,
    board: Mutex<Board>,
    fleet: watch::Sender<Fleet>,
    chronicle: Chronicle,
    told: blocking::Sender<Told>,
    /// Ranks that are held keep others from reaching the gate.
    is_in_the_way: Notify,
    /// Some rank is on another node.
    has_spread: Notify,
}

impl Shared {
    fn board(&self) -> MutexGuard<'_, Board> {
        self.board.lock().expect("nothing panics while it holds the board")
    }

    fn tell(&self, told: Told) {
        // A supervisor that has concluded needs no more news.
        let _ = self.told.send(told);
    }

    fn say(&self, text: impl Into<String>) {
        self.tell(Told::Say(text.into()));
    }
}

/// The supervisor's end of a running hub.
pub struct Hub {
    shared: Arc<Shared>,
    pub told: blocking::Receiver<Told>,
    /// What the ranks need to know.
    pub address: Address,
    thread: Option<JoinHandle<()>>,
}

impl Hub {
    /// Starts listening, in a run directory that has been taken. With `serves`, the user starts the job.
    pub fn start(
        case: &Case,
        overrides: &[String],
        options: &Options,
        script: Option<Script>,
        serves: bool,
    ) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (replays, (tell, told)) = (script.is_some(), blocking::channel());
        let (journal, script) = Journal::create(case, overrides, script)?;
        let doors = {
            let _inside = runtime.enter();
            Doors::open(case, options.listen.as_deref(), serves)?
        };
        let address =
            Address { is_needed: options.paused || replays, replays, ..doors.for_ranks() };
        let shared = Arc::new(Shared {
            case: case.clone(),
            board: Mutex::new(Board::new(case, doors.addresses())),
            fleet: watch::Sender::new(Fleet::default()),
            chronicle: Chronicle::create(&case.run.output)?,
            told: tell,
            is_in_the_way: Notify::new(),
            has_spread: Notify::new(),
        });
        shared.keep_status();
        doors.publish(&address)?;
        let ((requests, queue), (answers, answered)) =
            (mpsc::unbounded_channel(), mpsc::channel(8));
        let director =
            Director::new(shared.clone(), queue, answered, (journal, script), options.paused);
        let service = Service::new(shared.clone(), requests);
        let attach = attach::Attach { shared: shared.clone(), answers };
        let (inside, published) = (shared.clone(), address.clone());
        let thread = thread::Builder::new().name("hub".into()).spawn(move || {
            runtime.block_on(async {
                tokio::spawn(director.run());
                let keep_status = async {
                    loop {
                        tokio::time::sleep(KEEP).await;
                        inside.keep_status();
                    }
                };
                tokio::select! {
                    () = doors.serve(&inside, &published, service, attach) => {}
                    () = keep_status => {}
                }
            });
            runtime.shutdown_background();
        })?;
        Ok(Self { shared, told, address, thread: Some(thread) })
    }

    /// Takes over what the supervisor sees of the ranks.
    pub fn observe(&self, outlook: Outlook) {
        self.shared.board().outlook = outlook;
    }

    /// Passes on something that the user has been told.
    pub fn notice(&self, text: &str) {
        self.shared.event(EventKind::Notice, text);
    }

    /// Whether the job is paused.
    pub fn is_paused(&self) -> bool {
        self.shared.board().state == State::Paused
    }

    /// The windows that every rank has behind it.
    pub fn window(&self) -> u64 {
        self.shared.window()
    }

    /// The windows of the whole run, which a command may have changed.
    pub fn windows(&self) -> u64 {
        self.shared.timeline().windows()
    }

    /// The window after which a command has stopped the run, if one has.
    pub fn stopped_at(&self) -> Option<u64> {
        self.shared.board().stopped_at
    }

    /// Lets the ranks that are held go one window further, since others cannot reach them otherwise.
    pub fn give_way(&self) {
        self.shared.is_in_the_way.notify_waiters();
    }

    /// Opens the hub to other nodes.
    pub fn spread(&self) {
        self.shared.has_spread.notify_one();
    }

    /// Has every rank that waits fail with this message.
    pub fn abort(&self, why: &str) {
        self.shared.fleet.borrow().abort(why);
    }

    /// Records how the run ended. Clients hear of it at once.
    pub fn conclude(&self, has_succeeded: bool, text: &str) {
        self.shared.conclude(has_succeeded, text);
    }
}

/// Waits briefly for clients to take their last messages, and leaves no socket or address behind.
impl Drop for Hub {
    fn drop(&mut self) {
        self.conclude(false, "the job was not started");
        self.thread.take().map(JoinHandle::join);
    }
}
