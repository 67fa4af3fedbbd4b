//! The solvers' output, cut into lines and written to one log for each block.
//! The last lines of each rank stay in memory for the error that may name it.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::mem;
use std::path::PathBuf;

use seamline_case::Case;

use super::directory;
use super::job::Rank;
use crate::wire::Stream;

/// Output without a line break is cut into lines of about this length.
const LINE_BYTES: usize = 64 << 10;
const LAST_LINES: usize = 20;
const LAST_LINE_CHARS: usize = 400;
/// No block can have this name.
/// How Rust, gfortran and Open MPI open a backtrace.
const BACKTRACES: [&str; 3] =
    ["tack backtrace:", "Backtrace for this error:", "*** Process received signal ***"];

const OWN_LOG: &str = "seamline.run.log";

#[derive(Default)]
struct Tail {
    lines: VecDeque<String>,
    in_backtrace: bool,
}

impl Tail {
    /// The frames of a backtrace stay in the log alone, or they would push the cause out of sight.
    fn push(&mut self, line: &str) {
        let is_frame = self.in_backtrace && line.starts_with([' ', '\t', '#', '[']);
        self.in_backtrace = is_frame || BACKTRACES.iter().any(|heading| line.contains(heading));
        if is_frame || line.trim().is_empty() {
            return;
        }
        if self.lines.len() == LAST_LINES {
            self.lines.pop_front();
        }
        self.lines.push_back(line.chars().take(LAST_LINE_CHARS).collect());
    }

    fn quote(&self) -> String {
        let heading = self.lines.front().map(|_| "\n  its last output:".to_owned());
        heading.into_iter().chain(self.lines.iter().map(|line| format!("\n    {line}"))).collect()
    }
}

pub struct Logs<'a> {
    case: &'a Case,
    /// One file for each block, and then the launcher's.
    files: Vec<Log>,
    unfinished: HashMap<usize, [Vec<u8>; 2]>,
    tails: HashMap<usize, Tail>,
    mpiexec: Tail,
}

/// A file that is open only between a write and the next flush, as a case may have many blocks.
struct Log {
    path: PathBuf,
    writer: Option<BufWriter<File>>,
    error: Option<io::Error>,
}

impl Log {
    fn write(&mut self, parts: [&[u8]; 3]) {
        let mut write = || {
            let writer = match &mut self.writer {
                Some(writer) => writer,
                none => none.insert(BufWriter::new(File::options().append(true).open(&self.path)?)),
            };
            parts.iter().try_for_each(|part| writer.write_all(part))
        };
        self.error = write().err().or(self.error.take());
    }
}

impl<'a> Logs<'a> {
    pub fn create(case: &'a Case) -> io::Result<Self> {
        let names = case.blocks.iter().map(|block| format!("{}.log", block.name));
        let create = |name| {
            let path = directory::logs(case).join(name);
            File::options().create(true).append(true).open(&path)?;
            Ok(Log { path, writer: None, error: None })
        };
        Ok(Self {
            case,
            files: names.chain([OWN_LOG.into()]).map(create).collect::<io::Result<_>>()?,
            unfinished: HashMap::new(),
            tails: HashMap::new(),
            mpiexec: Tail::default(),
        })
    }

    /// Logs the lines that `bytes` completes, and returns them fit to be shown.
    /// No bytes at all complete the line that was begun.
    pub fn output(&mut self, id: usize, rank: &Rank, stream: Stream, bytes: &[u8]) -> Vec<String> {
        let begun = &mut self.unfinished.entry(id).or_default()[stream as usize];
        let is_last = bytes.is_empty();
        begun.extend_from_slice(bytes);
        let whole = match bytes.iter().rposition(|&byte| byte == b'\n') {
            Some(at) => begun.len() - bytes.len() + at + 1,
            None if is_last || begun.len() >= LINE_BYTES => begun.len(),
            None => return Vec::new(),
        };
        let rest = begun.split_off(whole);
        let text = mem::replace(begun, rest);
        let label = match self.case.blocks[rank.block.0].ranks {
            1 => String::new(),
            _ => format!("[{}] ", rank.index),
        };
        let log = |line: &[u8]| {
            let line = line.strip_suffix(b"\n").unwrap_or(line);
            self.files[rank.block.0].write([label.as_bytes(), line, b"\n"]);
            printable(&String::from_utf8_lossy(line))
        };
        text.split_inclusive(|&byte| byte == b'\n').map(log).collect()
    }

    /// Keeps these as the last lines of a rank.
    pub fn remember(&mut self, id: usize, lines: &[String]) {
        let last = &lines[lines.len().saturating_sub(25 * LAST_LINES)..];
        last.iter().for_each(|line| self.tails.entry(id).or_default().push(line));
    }

    /// Writes to the launcher's own log.
    pub fn record(&mut self, text: &str) {
        self.files[self.case.blocks.len()].write([b"", text.as_bytes(), b"\n"]);
    }

    /// Logs a line of `mpiexec` itself.
    pub fn mpiexec(&mut self, line: &str) {
        self.record(&format!("[mpiexec] {line}"));
        if !line.chars().all(|c| c == '-' || c == '=') {
            self.mpiexec.push(line);
        }
    }

    /// The last lines of a rank, to be appended to an error.
    pub fn last_output(&self, id: usize) -> String {
        self.tails.get(&id).map(Tail::quote).unwrap_or_default()
    }

    pub fn last_of_mpiexec(&self) -> String {
        self.mpiexec.quote()
    }

    /// Writes everything out, and says what has gone wrong since the last time.
    pub fn flush(&mut self) -> Option<String> {
        let flush = |log: &mut Log| {
            let flushed = log.writer.take().and_then(|mut writer| writer.flush().err());
            let error = log.error.take().or(flushed)?;
            Some(format!("cannot write {}: {error}", directory::shown(&log.path)))
        };
        self.files.iter_mut().map(flush).fold(None, Option::or)
    }
}

/// A line as a terminal would have left it, with nothing in it that a terminal would obey.
pub fn printable(line: &str) -> String {
    let line = line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default();
    let is_control = |c: char| c.is_control() && c != '\t';
    console::strip_ansi_codes(line).replace(is_control, "\u{fffd}")
}
