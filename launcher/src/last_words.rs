//! A keeper's last events, left in the run directory when its job is cut short.
//! `mpiexec` drops what it has not yet forwarded when it ends a job, as after `MPI_Abort`, and
//! that is just the output which says why.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use seamline_case::status::Sign;

use crate::wire::Event;

const KEPT_EVENTS: usize = 64;
/// What was sent longer ago has arrived. Quiet ranks thus write no file.
const IN_FLIGHT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct LastWords {
    /// The number of events before those that are kept.
    forgotten: usize,
    events: VecDeque<Event>,
    spoke: Option<Instant>,
}

impl LastWords {
    /// Notes an event that was sent.
    pub fn push(&mut self, event: Event) {
        if matches!(event, Event::Output(..) | Event::Sign(Sign::Failed(_)) | Event::Exited { .. })
        {
            self.spoke = Some(Instant::now());
        }
        if self.events.len() == KEPT_EVENTS {
            self.events.pop_front();
            self.forgotten += 1;
        }
        self.events.push_back(event);
    }

    pub fn leave(&self, launch_file: &Path, rank: usize) -> io::Result<()> {
        if self.spoke.is_none_or(|spoke| spoke.elapsed() > IN_FLIGHT) {
            return Ok(());
        }
        let bytes = postcard::to_stdvec(&(self.forgotten, &self.events));
        fs::create_dir_all(folder(launch_file))?;
        fs::write(folder(launch_file).join(rank.to_string()), bytes.map_err(io::Error::other)?)
    }
}

/// Takes the events that were left, but for the first `heard(rank)` of each rank.
pub fn collect(launch_file: &Path, heard: impl Fn(usize) -> usize) -> Vec<(usize, Event)> {
    let read = |entry: fs::DirEntry| {
        let rank = entry.file_name().to_str()?.parse().ok()?;
        let (forgotten, events): (usize, Vec<Event>) =
            postcard::from_bytes(&fs::read(entry.path()).ok()?).ok()?;
        let unheard = events.into_iter().skip(heard(rank).saturating_sub(forgotten));
        Some(unheard.map(move |event| (rank, event)))
    };
    let entries = fs::read_dir(folder(launch_file)).into_iter().flatten().flatten();
    let events = entries.filter_map(read).flatten().collect();
    discard(launch_file);
    events
}

/// Removes whatever was left.
pub fn discard(launch_file: &Path) {
    let _ = fs::remove_dir_all(folder(launch_file));
}

fn folder(launch_file: &Path) -> PathBuf {
    launch_file.with_file_name("last-words")
}
