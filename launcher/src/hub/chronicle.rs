//! Writes the history of the run. Subscribers follow its log of updates, each at its own pace, so
//! that a slow one costs the hub no memory and misses nothing.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result};
use prost::Message;
use seamline_proto::job::Spans;
use seamline_proto::v1::{Event, EventKind, State, Update};
use tokio::sync::watch;

use super::Shared;
use crate::history::{FOLDER, History, Log};

/// A log that holds only whole entries.
pub struct Volume {
    file: File,
    pub bytes: u64,
    /// Whether the run is over, so that nothing follows.
    pub has_ended: bool,
}

impl Volume {
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = File::options().append(true).create_new(true).open(path)?;
        Ok(Self { file, bytes: 0, has_ended: false })
    }

    pub fn append(&mut self, entry: &[u8]) -> io::Result<()> {
        self.file.write_all(entry).inspect_err(|_| drop(self.file.set_len(self.bytes)))?;
        self.bytes += entry.len() as u64;
        Ok(())
    }
}

pub struct Chronicle {
    pub history: History,
    pub updates: watch::Sender<Volume>,
    spans: watch::Sender<Volume>,
    has_complained: AtomicBool,
}

fn add<M: Message + Default>(volume: &watch::Sender<Volume>, message: &M) -> io::Result<()> {
    let mut result = Ok(());
    volume.send_if_modified(|volume| {
        if !volume.has_ended {
            result = volume.append(&Log::entry(message));
        }
        result.is_ok()
    });
    result
}

impl Chronicle {
    pub fn create(run: &Path) -> Result<Self> {
        let (history, folder) = (History::of(run), run.join(FOLDER));
        let create = |path: &Path| Volume::create(path).map(watch::Sender::new);
        let logs = fs::create_dir_all(&folder)
            .and_then(|()| Ok((create(&history.updates_file())?, create(&history.spans_file())?)));
        let (updates, spans) =
            logs.with_context(|| format!("cannot write in {}", folder.display()))?;
        Ok(Self { history, updates, spans, has_complained: AtomicBool::new(false) })
    }

    pub fn add_update(&self, update: &Update) -> io::Result<()> {
        add(&self.updates, update)
    }

    pub fn add_spans(&self, spans: &Spans) -> io::Result<()> {
        add(&self.spans, spans)
    }

    /// Returns once the run is over.
    pub async fn ended(&self) {
        let _ = self.updates.subscribe().wait_for(|volume| volume.has_ended).await;
    }
}

impl Shared {
    /// A history that cannot be written is no reason to end the run.
    pub fn record(&self, write: impl FnOnce(&Chronicle) -> io::Result<()>) {
        if let Err(error) = write(&self.chronicle)
            && !self.chronicle.has_complained.swap(true, Relaxed)
        {
            self.say(format!(
                "warning: the history of the run has a gap, since it cannot be written: {error}"
            ));
        }
    }

    pub fn event(&self, kind: EventKind, text: &str) {
        let (window, elapsed_seconds) =
            (self.window(), self.board().started.elapsed().as_secs_f64());
        let time = self.timeline().time_after(window);
        let state = self.board().state.into();
        let event =
            Event { state, kind: kind.into(), window, time, elapsed_seconds, text: text.into() };
        self.record(|chronicle| {
            chronicle.add_update(&Update { series: Vec::new(), events: vec![event] })
        });
    }

    /// Stores the status, unless the last one has been.
    pub fn keep_status(&self) {
        let status = self.status();
        // The lock keeps an older status from overtaking the last.
        self.chronicle.spans.send_if_modified(|spans| {
            if !spans.has_ended {
                spans.has_ended = status.state().is_final();
                let path = self.chronicle.history.status_file();
                let fresh = path.with_extension("new");
                self.record(|_| {
                    fs::write(&fresh, status.encode_to_vec())
                        .and_then(|()| fs::rename(&fresh, path))
                });
            }
            false
        });
    }

    /// Ends the history, unless that has happened.
    pub fn conclude(&self, has_succeeded: bool, text: &str) {
        {
            let mut board = self.board();
            if board.state.is_final() {
                return;
            }
            board.state = match (has_succeeded, board.stopped_at) {
                (false, _) => State::Failed,
                (true, Some(_)) => State::Stopped,
                (true, None) => State::Finished,
            };
            (board.ending, board.pause_until) = (Some(text.into()), None);
        }
        self.event(EventKind::Ended, text);
        self.keep_status();
        self.chronicle.updates.send_modify(|volume| volume.has_ended = true);
    }
}
