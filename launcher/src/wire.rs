//! What a keeper tells the launcher, and how that survives the output forwarding of `mpiexec`.
//!
//! `mpiexec` reads each rank's standard error from a pipe and merges the pieces in any order.
//! Events therefore travel as lines of exactly [`CELL`] bytes, written atomically: a read of a whole
//! buffer ends between two of them, so each arrives in one piece and says whose it is.

use std::collections::HashMap;
use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use seamline_case::status::Sign;
use serde::{Deserialize, Serialize};

use crate::family::Ending;

/// A line: [`MARK`], the rank in six hex digits, `+` if the event goes on, and padded base64.
const CELL: usize = 256;
const MARK: &str = "~seam:1~";
const PAYLOAD: usize = (CELL - MARK.len() - 8) / 4 * 3;
/// The most that a pipe takes in one piece (`PIPE_BUF`).
const ATOMIC_WRITE: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stream {
    Out,
    Err,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// The keeper is running.
    Started { host: String },
    /// The solver wrote these bytes.
    Output(Stream, Vec<u8>),
    /// Its page shows this.
    Sign(Sign),
    /// It ended without being told to, at this time.
    Exited { ending: Ending, at: u64 },
}

/// Sends an event of the rank `rank`, counted in the whole job.
pub fn send(to: &mut impl Write, rank: usize, event: &Event) -> io::Result<()> {
    let bytes = postcard::to_stdvec(event).expect("an event is plain data");
    let mut cells = String::new();
    let mut pieces = bytes.chunks(PAYLOAD).peekable();
    while let Some(piece) = pieces.next() {
        let more = if pieces.peek().is_some() { '+' } else { '.' };
        let cell = format!("{MARK}{rank:06x}{more}{}", BASE64.encode(piece));
        cells += &format!("{cell:width$}\n", width = CELL - 1);
    }
    cells.as_bytes().chunks(ATOMIC_WRITE).try_for_each(|cells| to.write_all(cells))
}

/// What one line from `mpiexec` amounts to.
#[derive(Debug, PartialEq)]
pub enum Heard {
    Event(usize, Event),
    /// Words of `mpiexec` itself.
    Text(String),
}

/// Puts the events of all ranks together again.
#[derive(Default)]
pub struct Receiver {
    unfinished: HashMap<usize, Vec<u8>>,
}

impl Receiver {
    pub fn line(&mut self, line: &[u8]) -> Option<Heard> {
        let line = String::from_utf8_lossy(line);
        // What stands before the mark is a tag that `mpiexec` was asked to add.
        let Some((_, cell)) = line.rsplit_once(MARK) else {
            return Some(Heard::Text(line.trim_end().into()));
        };
        let rank = usize::from_str_radix(cell.get(..6)?, 16).ok()?;
        let mut bytes = self.unfinished.remove(&rank).unwrap_or_default();
        BASE64.decode_vec(cell.get(7..)?.trim_end(), &mut bytes).ok()?;
        if cell[6..].starts_with('+') {
            self.unfinished.insert(rank, bytes);
            return None;
        }
        postcard::from_bytes(&bytes).ok().map(|event| Heard::Event(rank, event))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_survive_any_merging_of_whole_buffers() {
        let event =
            |rank: usize| Event::Output(Stream::Out, (0..9000).map(|n| (n * rank) as u8).collect());
        let streams = [1, 3].map(|rank| {
            let mut stream = Vec::new();
            send(&mut stream, rank, &event(rank)).unwrap();
            stream
        });
        for buffer in [256, 1024, 4096] {
            let mut merged = b"a warning\n".to_vec();
            for (a, b) in streams[0].chunks(buffer).zip(streams[1].chunks(buffer)) {
                merged.extend([a, b"[tag] ", b].concat());
            }
            let mut receiver = Receiver::default();
            let lines = merged.split_inclusive(|&byte| byte == b'\n');
            let heard: Vec<_> = lines.filter_map(|line| receiver.line(line)).collect();
            let text = Heard::Text("a warning".into());
            assert_eq!(heard, [text, Heard::Event(1, event(1)), Heard::Event(3, event(3))]);
        }
    }
}
