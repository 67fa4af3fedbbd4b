//! The launcher's standard output and standard error, written by a thread of their own.
//! A slow terminal or a pager must not delay the end of a failed job, so the queue never blocks.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use indicatif::{ProgressBar, ProgressStyle};

use crate::wire::Stream;

/// How far the screen may fall behind before solvers' lines go only to the logs.
const BACKLOG_BYTES: usize = 16 << 20;

enum Item {
    Text(Stream, String),
    Bar(Option<u64>),
    Length(u64),
}

pub struct Screen {
    queue: Sender<Item>,
    backlog: Arc<AtomicUsize>,
    skipped: usize,
    has_bar: bool,
    writer: JoinHandle<()>,
}

impl Screen {
    /// A screen that shows progress towards `windows`, as a bar if it is a terminal.
    pub fn new(windows: u64) -> Self {
        let (queue, items) = mpsc::channel();
        let backlog = Arc::new(AtomicUsize::new(0));
        let written = backlog.clone();
        let style = ProgressStyle::with_template("window {pos} of {len} {wide_bar} {eta} left");
        let bar = ProgressBar::new(windows).with_style(style.expect("the template is fixed"));
        let has_bar = !bar.is_hidden();
        let writer = thread::spawn(move || write(&items, &bar, &written));
        Self { queue, backlog, skipped: 0, has_bar, writer }
    }

    pub fn has_bar(&self) -> bool {
        self.has_bar
    }

    pub fn move_bar(&self, windows: u64) {
        let _ = self.queue.send(Item::Bar(Some(windows)));
    }

    /// Gives the run another number of windows, at a pace that is not known yet.
    pub fn resize_bar(&self, windows: u64) {
        let _ = self.queue.send(Item::Length(windows));
    }

    pub fn remove_bar(&self) {
        let _ = self.queue.send(Item::Bar(None));
    }

    /// Shows lines of a program, unless the screen is too far behind.
    pub fn output(&mut self, stream: Stream, label: &str, lines: &[String]) {
        let limit = if self.skipped > 0 { BACKLOG_BYTES / 2 } else { BACKLOG_BYTES };
        if self.backlog.load(Relaxed) > limit {
            self.skipped += lines.len();
        } else if !lines.is_empty() {
            self.tell_skipped();
            self.push(
                stream,
                lines.iter().flat_map(|line| ["[", label, "] ", line, "\n"]).collect(),
            );
        }
    }

    /// Shows words of the launcher.
    pub fn say(&mut self, text: &str) {
        self.tell_skipped();
        self.push(Stream::Err, format!("{text}\n"));
    }

    /// Waits until everything has been written.
    pub fn close(self) {
        drop(self.queue);
        let _ = self.writer.join();
    }

    fn tell_skipped(&mut self) {
        if self.skipped > 0 {
            let text = format!(
                "seamline: {} lines came too fast to show, and are only in the logs\n",
                self.skipped
            );
            self.push(Stream::Err, text);
            self.skipped = 0;
        }
    }

    fn push(&self, stream: Stream, text: String) {
        self.backlog.fetch_add(text.len(), Relaxed);
        let _ = self.queue.send(Item::Text(stream, text));
    }
}

fn write(items: &Receiver<Item>, bar: &ProgressBar, backlog: &AtomicUsize) {
    for item in items {
        match item {
            Item::Text(stream, text) => {
                // A reader that has gone is no reason to end a run.
                let _ = bar.suspend(|| match stream {
                    Stream::Out => io::stdout().write_all(text.as_bytes()),
                    Stream::Err => io::stderr().write_all(text.as_bytes()),
                });
                backlog.fetch_sub(text.len(), Relaxed);
            }
            Item::Bar(Some(windows)) => bar.set_position(windows),
            Item::Bar(None) => bar.finish_and_clear(),
            Item::Length(windows) => {
                bar.set_length(windows);
                bar.reset_eta();
            }
        }
    }
}
