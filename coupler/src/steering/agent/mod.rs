//! The thread that keeps a stream to the hub for the ranks of one block on one node. It sets their
//! gates and reads their pages, so it answers whatever the solvers do. It never calls MPI.

mod thread;

use std::io;
use std::sync::mpsc as blocking;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use seamline_case::LinkId;
use seamline_case::status::{Lookout, Setting, Watch};
use seamline_proto::Address;
use seamline_proto::job::{Hello, Position, Spans, news, notice};
use tokio::sync::mpsc::error::{TryRecvError, TrySendError};
use tokio::sync::mpsc::{self, Receiver, Sender};
use tokio::sync::oneshot;
use tokio::time::Instant;

use self::thread::Thread;
use super::reports::Reports;
use crate::error::{Error, Result};
use crate::net::{Net, Poll};

/// How long a rank that leaves waits for its last news to arrive.
const LEAVING: Duration = Duration::from_secs(2);
/// The messages that may be queued either way.
const QUEUE: usize = 32;

/// A rank that an agent speaks for.
pub(super) struct Charge {
    /// Its number in the block.
    pub rank: u32,
    pub watch: Watch,
    lookout: Lookout,
}

impl Charge {
    pub fn new(rank: u32, watch: Watch) -> Self {
        Self { rank, watch, lookout: Lookout::default() }
    }
}

/// What the solver's thread leaves for the next tick, without ever waiting.
#[derive(Default)]
pub(super) struct Tray {
    pub reports: Reports,
    pub spans: Spans,
}

/// The solver's end of an agent. Dropping it sends what is left.
pub(super) struct Agent {
    tray: Arc<Mutex<Tray>>,
    news: Option<Sender<news::Kind>>,
    orders: Receiver<notice::Kind>,
    /// Closes when the thread ends.
    is_alive: blocking::Receiver<()>,
}

impl Agent {
    /// Starts the thread, and waits until the hub has accepted it.
    pub fn start(net: &Net, address: &Address, hello: Hello, charges: Vec<Charge>) -> Result<Self> {
        let door = address.door(&net.case.run.output)?;
        let ((news, from_solver), (to_solver, orders)) =
            (mpsc::channel(QUEUE), mpsc::channel(QUEUE));
        let ((alive, is_alive), (attached, mut outcome)) =
            (blocking::channel(), oneshot::channel());
        let (tray, (to_hub, stream)) = (Arc::<Mutex<Tray>>::default(), mpsc::channel(4));
        let is_mine =
            |link: &seamline_case::Link| [link.from.block, link.to.block].contains(&net.block);
        let links = (0..).map(LinkId).zip(&net.case.links).filter(|(_, link)| is_mine(link));
        let mut thread = Thread {
            block: net.name().into(),
            links: links.map(|(id, _)| id).collect(),
            is_first: net.home.rank.0 == 0,
            address: address.clone(),
            charges,
            tray: tray.clone(),
            to_hub,
            to_solver,
            gate: (0, Setting::default(), Instant::now()),
            told: Position::default(),
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let work = async move {
            match thread.attach(&door, hello, stream).await {
                Ok(notices) => {
                    let _ = attached.send(Ok(()));
                    thread.serve(notices, from_solver).await;
                }
                Err(error) => drop(attached.send(Err(error))),
            }
        };
        std::thread::Builder::new().name("seamline-agent".into()).spawn(move || {
            runtime.block_on(work);
            drop::<blocking::Sender<()>>(alive);
        })?;
        let mut result = Err(io::Error::other("its thread has ended"));
        net.wait(|| match outcome.try_recv() {
            Err(oneshot::error::TryRecvError::Empty) => Poll::OUTSIDE,
            answer => {
                answer.into_iter().for_each(|answer| result = answer);
                Poll::Done
            }
        })?;
        Ok(result.map(|()| Self { tray, news: Some(news), orders, is_alive })?)
    }

    pub fn tray(&self) -> MutexGuard<'_, Tray> {
        self.tray.lock().expect("nothing panics while it holds the tray")
    }

    /// Queues news, and waits for room if need be. A hub that has gone misses it.
    pub fn tell(&self, net: &Net, news: news::Kind) -> Result<()> {
        let (queue, mut news) = (self.news.as_ref().expect("it is taken on drop"), Some(news));
        net.wait(|| match queue.try_reserve() {
            Ok(room) => {
                room.send(news.take().expect("it is sent once"));
                Poll::Done
            }
            Err(TrySendError::Full(())) => Poll::OUTSIDE,
            Err(TrySendError::Closed(())) => Poll::Done,
        })
    }

    /// The order that the gate has announced, or the next of its data.
    pub fn hear(&mut self, net: &Net) -> Result<notice::Kind> {
        let mut heard = Err(TryRecvError::Empty);
        net.wait(|| {
            heard = self.orders.try_recv();
            if matches!(heard, Err(TryRecvError::Empty)) { Poll::OUTSIDE } else { Poll::Done }
        })?;
        heard.map_err(|_| Error::new("the hub has gone in the middle of a change"))
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        self.orders.close();
        self.news = None;
        let _ = self.is_alive.recv_timeout(LEAVING);
    }
}
