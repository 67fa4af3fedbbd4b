//! The one task that moves the job's gates. The job alternates between running, and standing at
//! one boundary, where requests are served in the order in which they came.
//!
//! To find that boundary, the gates are shut wherever the ranks are. Each agent says how far its
//! ranks have come, and the gates are then set just beyond the foremost. Until then the job pays
//! nothing, and no rank ever waits for an answer that only a busy solver could give.

mod commands;
mod course;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use seamline_proto::job::{Gate, news, notice};
use seamline_proto::v1::{Applied, Command, EventKind, Selection, State};
use tempfile::TempPath;
use tokio::sync::mpsc::{Receiver, UnboundedReceiver};
use tokio::sync::oneshot;
use tokio::time::{sleep, sleep_until, timeout};
use tonic::Status;

use self::course::Course;
use super::board::ADRIFT;
use super::errands::Errands;
use super::fleet::{Fleet, notify};
use super::journal::{Entry, Journal};
use super::spool::Spool;
use super::{Shared, Told};
use crate::words;

/// After standing, the job runs as long again before the next request holds it, up to this.
const RESPITE: Duration = Duration::from_millis(50);
/// How long the supervisor may take to name the cause of a failure.
const VERDICT: Duration = Duration::from_secs(4);
/// How often callers are looked at while the job is on its way to them.
const CALLERS: Duration = Duration::from_millis(50);

type Reply<T> = oneshot::Sender<Result<T, Status>>;

/// Something that needs the job to stand still. One that is dropped is refused.
pub enum Request {
    Command(Command, Option<TempPath>, Reply<Applied>),
    Read(Vec<Selection>, Reply<Spool>),
}

impl Request {
    fn is_wanted(&self) -> bool {
        match self {
            Self::Command(.., reply) => !reply.is_closed(),
            Self::Read(_, reply) => !reply.is_closed(),
        }
    }
}

pub struct Director {
    shared: Arc<Shared>,
    errands: Errands,
    requests: UnboundedReceiver<Request>,
    waiting: VecDeque<Request>,
    journal: Journal,
    script: VecDeque<Entry>,
    course: Course,
    serial: u64,
}

/// The job can no longer be held.
struct Over;

impl Director {
    pub fn new(
        shared: Arc<Shared>,
        requests: UnboundedReceiver<Request>,
        answers: Receiver<news::Kind>,
        (journal, script): (Journal, VecDeque<Entry>),
        is_paused: bool,
    ) -> Self {
        let errands = Errands { shared: shared.clone(), answers };
        let course = if is_paused { Course::Pause(None) } else { Course::Run };
        Self {
            shared,
            errands,
            requests,
            waiting: VecDeque::new(),
            journal,
            script,
            course,
            serial: 0,
        }
    }

    pub async fn run(mut self) {
        let (shared, mut fleet) = (self.shared.clone(), self.shared.fleet.subscribe());
        let is_broken = async { fleet.wait_for(|fleet| fleet.is_broken).await.is_ok() };
        tokio::select! {
            _ = self.direct() => {}
            _ = is_broken => {}
            () = shared.chronicle.ended() => {}
        }
        // What is left of a broken job runs on, unless it would miss changes that it was to repeat.
        if shared.ending().is_none()
            && !matches!(self.course, Course::Stop)
            && self.script.iter().all(|entry| entry.window > shared.timeline().windows())
        {
            self.set_gates(None, false).await;
        }
        // Ranks that have gone have most likely failed, and callers are better told how.
        if shared.fleet.borrow().is_broken {
            let _ = timeout(VERDICT, shared.chronicle.ended()).await;
        }
        if let Course::Step { answer: (answer, _), reply, .. } = self.course {
            let what = shared
                .ending()
                .map_or(ADRIFT.into(), |ending| format!("the run ended in its step: {ending}"));
            let _ = reply.send(Err(Status::aborted(format!(
                "the command took effect {}, but {what}",
                words::boundary(answer.window)
            ))));
        }
    }

    async fn direct(&mut self) -> Result<(), Over> {
        self.until(Fleet::is_assembled).await;
        self.set_gates(Some(0), false).await;
        self.until(|fleet| fleet.rear(None).is_some()).await;
        if let Err((window, refusal)) = self.rehearse() {
            return self.give_up(window, &refusal).await;
        }
        self.shared.event(EventKind::Started, "every block has reached its first window");
        let mut window = 0;
        self.shared.keep_status();
        loop {
            let since = Instant::now();
            self.stand(window).await?;
            window = self.advance(since.elapsed().min(RESPITE)).await?;
        }
    }

    /// Has the run ended, since a change of the journal cannot be made.
    async fn give_up<T>(&self, window: u64, refusal: &Status) -> T {
        self.shared.tell(Told::Fatal(format!(
            "cannot repeat the journal {}: {}",
            words::boundary(window),
            refusal.message()
        )));
        std::future::pending().await
    }

    async fn until(&self, is_so: impl FnMut(&Fleet) -> bool) {
        let _ = self.shared.fleet.subscribe().wait_for(is_so).await;
    }

    async fn set_gates(&mut self, limit: Option<u64>, is_still: bool) {
        self.serial += 1;
        let gate = Gate {
            serial: self.serial,
            limit,
            stop: matches!(self.course, Course::Stop),
            is_still,
        };
        let lines = self.shared.fleet.borrow().lines(|_| true);
        notify(&lines, notice::Kind::Gate(gate)).await;
    }

    /// Lets the job run, and returns the next boundary at which all of it stands.
    async fn advance(&mut self, respite: Duration) -> Result<u64, Over> {
        let (shared, mut fleet) = (self.shared.clone(), self.shared.fleet.subscribe());
        let (last, undisturbed) = (shared.timeline().windows(), Instant::now() + respite);
        let goal = if let Course::Step { goal, .. } = self.course { Some(goal) } else { None };
        let planned = goal.into_iter().chain(self.script.front().map(|entry| entry.window)).min();
        let (mut limit, mut is_called, mut is_shut) = (planned, false, false);
        self.set_gates(limit, false).await;
        loop {
            let is_in_the_way = tokio::select! {
                           _ = fleet.changed() => false,
                           request = self.requests.recv() => {
            self.waiting.push_back(request.ok_or(Over)?);
            false
            }
                           () = sleep_until(undisturbed.into()), if !self.waiting.is_empty() && !is_called => false,
                           () = sleep(CALLERS), if is_called => false,
                           () = shared.is_in_the_way.notified() => true,
                       };
            let (has_heard, rear, front) = {
                let fleet = fleet.borrow_and_update();
                (fleet.has_heard(self.serial), fleet.rear(None), fleet.front())
            };
            shared.board().pace.note(Instant::now(), rear.unwrap_or(0));
            self.waiting.retain(Request::is_wanted);
            if let Some(window) = limit.filter(|_| rear == limit && !is_shut) {
                return Ok(window);
            } else if rear == Some(last) && !is_shut {
                return Err(Over);
            } else if self.waiting.is_empty() && is_called {
                (limit, is_called, is_shut) = (planned, false, false);
            } else if is_shut && has_heard {
                let beyond = front.map_or(0, |front| front + 1);
                (limit, is_shut) =
                    (Some(planned.map_or(beyond, |planned| planned.min(beyond))), false);
            } else if !self.waiting.is_empty() && !is_called && Instant::now() >= undisturbed {
                (limit, is_called, is_shut) = (Some(0), true, true);
            } else if is_in_the_way && !is_shut {
                limit = limit.map(|limit| limit + 1);
            } else {
                continue;
            }
            self.set_gates(limit, false).await;
        }
    }

    /// Does all that is due at a boundary, and returns when the job is to go on.
    async fn stand(&mut self, window: u64) -> Result<(), Over> {
        while !matches!(self.course, Course::Stop) {
            let Some(entry) = self.script.front().filter(|entry| entry.window <= window).cloned()
            else {
                break;
            };
            if let Err(refusal) = self.repeat(window, entry).await {
                return self.give_up(window, &refusal).await;
            }
            self.script.pop_front();
        }
        match self.course {
            Course::Step { goal, seconds, .. } if goal <= window => self.pause(window, seconds),
            Course::Pause(_) => self.pause(window, None),
            _ => {}
        }
        while let Ok(request) = self.requests.try_recv() {
            self.waiting.push_back(request);
        }
        let mut is_still = false;
        loop {
            let request = match (&self.course, self.waiting.pop_front()) {
                (Course::Stop, _) => break,
                (_, Some(request)) => request,
                (&Course::Pause(until), None) => {
                    if !std::mem::replace(&mut is_still, true) {
                        self.set_gates(Some(window), true).await;
                    }
                    tokio::select! {
                        request = self.requests.recv() => request.ok_or(Over)?,
                        () = sleep_until(until.unwrap_or_else(Instant::now).into()), if until.is_some() => {
                            self.shared.say(format!("the pause after window {window} has reached its limit"));
                            self.take(window, Course::Run);
                            continue;
                        }
                    }
                }
                _ => break,
            };
            match request {
                _ if !request.is_wanted() => {}
                Request::Read(selections, reply) => {
                    drop(reply.send(self.errands.read(selections, window).await))
                }
                Request::Command(command, values, reply) => {
                    self.command(window, command, values, reply).await
                }
            }
        }
        if matches!(self.course, Course::Stop) {
            self.set_gates(Some(window), false).await;
            return Err(Over);
        }
        let mut board = self.shared.board();
        board.state = State::Running;
        board.pace.restart(Instant::now(), window);
        Ok(())
    }
}
