//! An agent's own thread: what it does for each notice of the hub, and what it tells the hub and when.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use seamline_case::LinkId;
use seamline_case::status::{Cause, LOOK, Setting};
use seamline_proto::job::job_client::JobClient;
use seamline_proto::job::{Hello, News, Notice, Position, Sighting, Spans, news, notice};
use seamline_proto::{Address, Door};
use tokio::sync::mpsc::{Receiver, Sender};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_stream::wrappers::ReceiverStream;
use tonic::Streaming;

use super::{Charge, Tray};
use crate::steering::ledger;

/// How often the hub hears of progress and reports, and of times.
const TICK: Duration = Duration::from_millis(100);
const MEASURE: Duration = Duration::from_millis(500);
/// The shortest time between two looks at ranks that are on their way to a gate.
const GLANCE: Duration = Duration::from_millis(1);
/// How long a hub on another node may take to start listening there.
const LISTENING: Duration = Duration::from_secs(5);

pub(super) struct Thread {
    pub block: String,
    /// The links into and out of the block.
    pub links: Vec<LinkId>,
    pub is_first: bool,
    pub address: Address,
    pub charges: Vec<Charge>,
    pub tray: Arc<Mutex<Tray>>,
    pub to_hub: Sender<News>,
    pub to_solver: Sender<notice::Kind>,
    /// The number of the gates' setting, the setting, and when it came.
    pub gate: (u64, Setting, Instant),
    pub told: Position,
}

impl Thread {
    pub async fn attach(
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

    pub async fn serve(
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
