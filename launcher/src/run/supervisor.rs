//! The launcher's loop: it hears the job, shows and logs its output, and decides when to end it.
//! It ends only once no process of the job is left, with one line or one error.

use std::collections::HashMap;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use seamline_case::Case;
use seamline_case::status::{Cause, Sign};

use super::guard::{Guarded, News};
use super::job::Job;
use super::logs::{self, Logs};
use super::outlook::outlook;
use super::progress::Progress;
use super::screen::Screen;
use super::stall::Stalls;
use super::{directory, verdict};
use crate::family::Ending;
use crate::hub::{Hub, Told};
use crate::wire::{Event, Heard, Stream};
use crate::{last_words, words};

/// How often the state of the job is weighed: while all is well, and after a failure.
const REVIEW: Duration = Duration::from_millis(250);
const REVIEW_IN_TROUBLE: Duration = Duration::from_millis(50);

/// Why the launcher ended the job.
enum Stop {
    Signal(i32),
    /// It hangs, or the hub cannot let it go on.
    Reason(String),
    Failure,
}

pub struct Supervisor<'a> {
    job: Job<'a>,
    hub: Option<Hub>,
    logs: Logs<'a>,
    screen: Screen,
    stalls: Stalls,
    progress: Progress,
    started: Instant,
    /// When the first rank failed.
    trouble: Option<Instant>,
    /// The rank that called `MPI_Abort` while all was well.
    aborter: Option<usize>,
    stop: Option<Stop>,
    /// The number of events that have come from each rank.
    heard: HashMap<usize, usize>,
    has_lost_logs: bool,
}

impl<'a> Supervisor<'a> {
    pub fn new(case: &'a Case, hub: Option<Hub>, join_limit: Option<Duration>) -> Result<Self> {
        Ok(Self {
            job: Job::new(case),
            hub,
            logs: Logs::create(case).context("cannot create the logs")?,
            screen: Screen::new(case.run.windows),
            stalls: Stalls::new(join_limit),
            progress: Progress::new(case.run.windows),
            started: Instant::now(),
            trouble: None,
            aborter: None,
            stop: None,
            heard: HashMap::new(),
            has_lost_logs: false,
        })
    }

    /// Writes to the launcher's log only.
    pub fn record(&mut self, text: &str) {
        self.logs.record(text);
    }

    pub fn say(&mut self, text: &str) {
        self.tell(&format!("seamline: {text}"));
    }

    fn tell(&mut self, text: &str) {
        self.logs.record(text);
        self.screen.say(text);
    }

    pub fn supervise(mut self, mut guarded: Guarded) -> ExitCode {
        self.say(&format!("running {}", words::summary(self.job.case)));
        let mut reviewed = Instant::now();
        let mpiexec = loop {
            let period = if self.trouble.is_some() { REVIEW_IN_TROUBLE } else { REVIEW };
            match guarded.news.recv_timeout(period.saturating_sub(reviewed.elapsed())) {
                Ok(News::Heard(Heard::Event(rank, event))) => self.hear(rank, event),
                Ok(News::Heard(Heard::Text(line))) => self.hear_mpiexec(&line),
                Ok(News::Signal(signal)) if self.trouble.is_none() && self.stop.is_none() => {
                    self.stop = Some(Stop::Signal(signal))
                }
                Ok(News::Ended(ending)) => break ending,
                Ok(News::Signal(_)) | Err(_) => {}
            }
            if reviewed.elapsed() >= period {
                self.review();
                reviewed = Instant::now();
            }
            if self.stop.is_some() {
                guarded.stop();
            }
        };
        // From here on Ctrl-C ends the launcher at once, even while a pager holds up its output.
        drop(guarded);
        self.conclude(mpiexec)
    }

    fn is_well(&self) -> bool {
        self.trouble.is_none() && self.aborter.is_none() && self.stop.is_none()
    }

    fn hear(&mut self, id: usize, event: Event) {
        *self.heard.entry(id).or_default() += 1;
        match event {
            _ if id >= self.job.ranks.len() => {}
            Event::Output(stream, bytes) => self.output(id, stream, &bytes),
            // Whatever fails once the job is being ended fails for that reason.
            Event::Sign(Sign::Failed(_)) | Event::Exited { .. } if self.stop.is_some() => {}
            event => {
                if let Some(hub) = &self.hub
                    && matches!(&event, Event::Started { host } if *host != hub.address.host)
                {
                    hub.spread();
                }
                if let Event::Sign(Sign::Failed(failure)) = &event {
                    let who = self.job.names([&self.job.ranks[id]]);
                    self.logs.record(&format!("{who} gave up: {}", failure.message));
                }
                self.job.update(id, event);
                if verdict::fault(&self.job, &self.job.ranks[id]).is_some() {
                    self.trouble.get_or_insert_with(Instant::now);
                }
            }
        }
    }

    fn output(&mut self, id: usize, stream: Stream, bytes: &[u8]) {
        let rank = &self.job.ranks[id];
        let mut lines = self.logs.output(id, rank, stream, bytes);
        // A solver that was handed Seamline's error prints it, on every rank.
        if let Some(failure) = rank.failure.as_ref().filter(|f| f.cause != Cause::LeftEarly) {
            let told = failure.message.lines().map(str::trim).filter(|told| !told.is_empty());
            lines.retain(|line| stream == Stream::Out && !told.clone().any(|t| line.contains(t)));
        }
        self.logs.remember(id, &lines);
        if stream == Stream::Err && self.is_well() && lines.iter().any(|l| verdict::is_abort(l)) {
            self.aborter = Some(id);
        }
        if stream == Stream::Out || self.is_well() {
            let block = self.job.block(rank);
            let label = match block.ranks {
                1 => block.name.clone(),
                _ => format!("{}:{}", block.name, rank.index),
            };
            self.screen.output(stream, &label, &lines);
        }
    }

    fn hear_mpiexec(&mut self, line: &str) {
        let line = logs::printable(line);
        self.logs.mpiexec(&line);
        if self.is_well() {
            self.aborter = verdict::aborter(&line).filter(|&id| id < self.job.ranks.len());
        }
        if self.is_well() && !line.chars().all(|c| c == '-') {
            self.screen.output(Stream::Err, "mpiexec", &[line]);
        }
    }

    fn hear_hub(&mut self) {
        if let Some(windows) = self.hub.as_ref().map(Hub::windows)
            && windows != std::mem::replace(&mut self.job.windows, windows)
        {
            self.progress = Progress::new(windows);
            self.screen.resize_bar(windows);
        }
        while let Some(told) = self.hub.as_ref().and_then(|hub| hub.told.try_recv().ok()) {
            match told {
                Told::Say(text) => self.say(&logs::printable(&text)),
                Told::Fatal(why) if self.is_well() => self.stop = Some(Stop::Reason(why)),
                _ => {}
            }
        }
    }

    fn review(&mut self) {
        self.hear_hub();
        self.flush();
        if self.stop.is_some() {
            return;
        }
        if let Some((since, culprit)) = self.trouble.zip(verdict::culprit(&self.job)) {
            let is_known = since.elapsed() >= verdict::patience(&self.job.ranks[culprit]);
            self.stop = is_known.then_some(Stop::Failure);
            return;
        }
        let mut notice = None;
        self.stop = self
            .stalls
            .review(&self.job, self.hub.as_ref(), |text| notice = Some(text.to_owned()))
            .map(Stop::Reason);
        if let Some(notice) = notice {
            self.say(&notice);
        } else if self.hub.as_ref().is_some_and(Hub::is_paused) {
            self.progress = Progress::new(self.job.windows);
        } else if let Some(done) = self.job.windows_done() {
            if self.screen.has_bar() {
                self.screen.move_bar(done);
            } else if let Some(line) = self.progress.line(done, Instant::now()) {
                self.say(&line);
            }
        }
    }

    fn flush(&mut self) {
        if let Some(problem) = self.logs.flush().filter(|_| !self.has_lost_logs) {
            self.has_lost_logs = true;
            self.screen.say(&format!("warning: {problem}"));
        }
    }

    /// Hears what `mpiexec` did not forward, and the lines that were never finished.
    fn hear_the_rest(&mut self) {
        let heard = |rank| self.heard.get(&rank).copied().unwrap_or(0);
        let mut events = last_words::collect(&directory::launch_file(self.job.case), heard);
        // A call of MPI_Abort must be known before the exits that it caused.
        events.sort_by_key(|(_, event)| matches!(event, Event::Exited { .. }));
        events.into_iter().for_each(|(rank, event)| self.hear(rank, event));
        for id in 0..self.job.ranks.len() {
            self.output(id, Stream::Out, &[]);
            self.output(id, Stream::Err, &[]);
        }
    }

    fn conclude(mut self, mpiexec: Ending) -> ExitCode {
        self.hear_the_rest();
        self.hear_hub();
        self.screen.remove_bar();
        let (job, logs) = (&self.job, &self.logs);
        let all_ended = job.ranks.iter().all(|rank| rank.exit.is_some());
        let error = |text| (text, ExitCode::FAILURE);
        let (text, code) = match (self.stop.take(), self.aborter, verdict::culprit(job)) {
            (Some(Stop::Signal(signal)), ..) => {
                let (done, windows) = (
                    job.windows_done().max(self.hub.as_ref().map(Hub::window)).unwrap_or(0),
                    words::count(job.windows, "window"),
                );
                (format!("interrupted after {done} of {windows}"), Ending::Signal(signal).code())
            }
            (Some(Stop::Reason(why)), ..) => error(why),
            (_, Some(caller), _) if mpiexec != Ending::SUCCESS => {
                error(verdict::abort(job, caller, logs))
            }
            (.., Some(culprit)) => error(verdict::blame(job, culprit, &logs.last_output(culprit))),
            _ if mpiexec == Ending::SUCCESS && all_ended => {
                let stopped_at = self.hub.as_ref().and_then(Hub::stopped_at);
                (verdict::success(job, stopped_at, self.started.elapsed()), ExitCode::SUCCESS)
            }
            _ => error(verdict::unexplained(job, mpiexec, logs)),
        };
        if let Some(hub) = &self.hub {
            hub.observe(outlook(job));
            hub.conclude(code == ExitCode::SUCCESS, &text);
        }
        let folder = directory::shown(&directory::logs(job.case));
        self.tell(&match code == ExitCode::FAILURE {
            true => format!("error: {text}\n  logs: {folder}"),
            false => format!("seamline: {text}; logs: {folder}"),
        });
        self.flush();
        self.screen.close();
        code
    }
}
