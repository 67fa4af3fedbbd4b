//! The thread that keeps a stream to the hub for the ranks of one block on one node. It sets their
//! gates and reads their pages, so it answers whatever the solvers do. It never calls MPI.

use std::io;
use std::sync::mpsc as blocking;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use seamline_case::LinkId;
use seamline_case::status::{Cause, LOOK, Lookout, Setting, Watch};
use seamline_proto::job::job_client::JobClient;
use seamline_proto::job::{Hello, News, Notice, Position, Sighting, Spans, news, notice};
use seamline_proto::{Address, Door};
use tokio::sync::mpsc::error::{TryRecvError, TrySendError};
use tokio::sync::mpsc::{self, Receiver, Sender};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_stream::wrappers::ReceiverStream;
use tonic::Streaming;

use super::ledger;
use super::reports::Reports;
use crate::error::{Error, Result};
use crate::net::{Net, Poll};

/// How often the hub hears of progress and reports, and of times.
const TICK: Duration = Duration::from_millis(100);
const MEASURE: Duration = Duration::from_millis(500);
/// The shortest time between two looks at ranks that are on their way to a gate.
const GLANCE: Duration = Duration::from_millis(1);
/// How long a hub on another node may take to start listening there.
const LISTENING: Duration = Duration::from_secs(5);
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

struct Thread {
    block: String,
    /// The links into and out of the block.
    links: Vec<LinkId>,
    is_first: bool,
    address: Address,
    charges: Vec<Charge>,
    tray: Arc<Mutex<Tray>>,
    to_hub: Sender<News>,
    to_solver: Sender<notice::Kind>,
    /// The number of the gates' setting, the setting, and when it came.
    gate: (u64, Setting, Instant),
    told: Position,
}

impl Thread {
    async fn attach(
        &mut self,
        door: &Door,
        hello: Hello,
        stream: Receiver<News>,
    ) -> io::Result<Streaming<Notice>> {
        let give_up = Instant::now() + LISTENING;
        let connection = loop {
            match door.open().await {
                Err(_) if matches!(door, Door::Tls(..)) && Instant::now() < give_up => {
                    sleep(TICK).await
                }
                opened => break opened?,
            }
        };
        self.send(news::Kind::Hello(hello)).await;
        let accepted = JobClient::new(connection).attach(ReceiverStream::new(stream)).await;
        Ok(accepted.map_err(|status| io::Error::other(status.message()))?.into_inner())
    }

    async fn serve(
        mut self,
        mut notices: Streaming<Notice>,
        mut from_solver: Receiver<news::Kind>,
    ) {
        let [mut tick, mut measure, mut look] = [Instant::now(); 3];
        loop {
            let next = tick.min(self.next_glance().unwrap_or(tick));
            tokio::select! {
                notice = notices.message() => match notice {
                    Ok(Some(Notice { kind: Some(notice) })) => self.obey(notice).await,
                    _ => return self.let_go(),
                },
                news = from_solver.recv() => match news {
                    Some(news) => {
                        // The solver is likely to be near a gate.
                        self.gate.2 = Instant::now();
                        self.send(news).await;
                    }
                    None => break,
                },
                () = sleep_until(if self.address.serves { next.min(look) } else { next }) => {}
            }
            let now = Instant::now();
            let is_due =
                |due: &mut Instant, period| (now >= *due).then(|| *due = now + period).is_some();
            // Whoever hears that the ranks stand at the gate has also heard all that came before.
            let position = self.position();
            let has_arrived = position != self.told && position.rear == self.gate.1.limit;
            if is_due(&mut tick, TICK) || has_arrived {
                self.empty_tray().await;
            }
            if is_due(&mut measure, MEASURE) || has_arrived {
                self.measure().await;
            }
            if is_due(&mut look, LOOK) {
                self.look().await;
            }
            self.tell_position(position).await;
        }
        self.empty_tray().await;
        self.measure().await;
        self.look().await;
        self.tell_position(self.position()).await;
        // The hub ends its side once it has read all of this one.
        drop(self);
        while let Ok(Some(_)) = notices.message().await {}
    }

    /// While the ranks are on their way to a gate, they are looked at often at first.
    fn next_glance(&self) -> Option<Instant> {
        let (_, Setting { limit, .. }, since) = self.gate;
        (self.told.rear < limit)
            .then(|| Instant::now() + (since.elapsed() / 8).clamp(GLANCE, TICK / 4))
    }

    async fn obey(&mut self, notice: notice::Kind) {
        match notice {
            notice::Kind::Gate(gate) => {
                let setting =
                    Setting { limit: gate.limit, stops: gate.stop, is_still: gate.is_still };
                self.gate = (gate.serial, setting, Instant::now());
                self.charges.iter().for_each(|charge| charge.watch.gate().set(setting));
            }
            notice::Kind::Abort(why) => self.abort(&why),
            order_or_data => {
                if matches!(order_or_data, notice::Kind::Order(_)) {
                    self.charges.iter().for_each(|charge| charge.watch.gate().order());
                }
                if self.is_first {
                    let _ = self.to_solver.send(order_or_data).await;
                }
            }
        }
    }

    /// Has each rank fail in its next wait, or else at its next boundary.
    fn abort(&self, why: &str) {
        for charge in &self.charges {
            charge.watch.fail(Cause::Partner, why);
            charge.watch.gate().set(Setting { limit: Some(0), ..Setting::default() });
        }
    }

    /// A job outlives its hub, unless it would then miss changes that it was to repeat.
    fn let_go(&self) {
        if self.address.replays {
            return self.abort("the hub has gone, and with it the journal that was being replayed");
        }
        let open = Setting { limit: None, ..self.gate.1 };
        self.charges.iter().for_each(|charge| charge.watch.gate().set(open));
        if self.is_first && self.address.serves {
            eprintln!(
                "seamline: warning: the hub has gone, and block {} runs on unsteered",
                self.block
            );
        }
    }

    async fn send(&self, news: news::Kind) {
        // If the stream has ended, the next look for a notice finds that out.
        let _ = self.to_hub.send(News { kind: Some(news) }).await;
    }

    fn position(&self) -> Position {
        let reached = self.charges.iter().map(|charge| charge.watch.gate().reached());
        let (rear, front) = (reached.clone().min().flatten(), reached.max().flatten());
        Position { serial: self.gate.0, rear, front }
    }

    async fn tell_position(&mut self, position: Position) {
        if std::mem::replace(&mut self.told, position) != position {
            self.send(news::Kind::Position(position)).await;
        }
    }

    async fn empty_tray(&self) {
        let (reports, spans) = {
            let mut tray = self.tray.lock().expect("nothing panics while it holds the tray");
            let spans = Spans { spans: tray.spans.spans.drain(..).collect(), ..tray.spans.clone() };
            (tray.reports.take(&self.block), spans)
        };
        if !reports.series.is_empty() {
            self.send(news::Kind::Reports(reports)).await;
        }
        if !spans.spans.is_empty() {
            self.send(news::Kind::Spans(spans)).await;
        }
    }

    async fn measure(&self) {
        let tallies: Vec<_> = self.charges.iter().map(|charge| charge.watch.tally()).collect();
        let measures = ledger::measures(&tallies, &self.links);
        self.send(news::Kind::Measures(measures)).await;
    }

    /// Does the work of the keepers, for a job that has none.
    async fn look(&mut self) {
        let mut sightings = Vec::new();
        for Charge { rank, watch, lookout } in
            self.charges.iter_mut().filter(|_| self.address.serves)
        {
            let signs = lookout.failure(watch).into_iter().chain(lookout.look(watch));
            let encoded =
                signs.map(|sign| postcard::to_stdvec(&sign).expect("a sign is plain data"));
            sightings.extend(encoded.map(|sign| Sighting { rank: *rank, sign: sign.into() }));
        }
        for sighting in sightings {
            self.send(news::Kind::Sighting(sighting)).await;
        }
    }
}
