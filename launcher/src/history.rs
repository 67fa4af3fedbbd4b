//! What a hub keeps of its run in the run directory: the latest status, and two logs that only grow.
//! All are protobuf messages of the contracts, so that later versions read them.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use prost::Message;
use seamline_proto::job::Spans;
use seamline_proto::v1::{Status, Update};

/// The folder in the run directory.
pub const FOLDER: &str = "history";

/// The history of one run directory.
#[derive(Clone)]
pub struct History(PathBuf);

impl History {
    pub fn of(run: &Path) -> Self {
        Self(run.join(FOLDER))
    }

    pub fn status_file(&self) -> PathBuf {
        self.0.join("status.pb")
    }

    pub fn updates_file(&self) -> PathBuf {
        self.0.join("updates.pb")
    }

    pub fn spans_file(&self) -> PathBuf {
        self.0.join("spans.pb")
    }

    /// The status at the end of the run, or else up to two seconds before the hub last ran.
    pub fn status(&self) -> Result<Status> {
        let path = self.status_file();
        let read = || Ok::<_, anyhow::Error>(Status::decode(&fs::read(&path)?[..])?);
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn updates(&self) -> Result<Log<Update>> {
        Log::open(&self.updates_file())
    }

    pub fn spans(&self) -> Result<Log<Spans>> {
        Log::open(&self.spans_file())
    }
}

/// Reads messages that each follow their length, as four little-endian bytes. It stops before one
/// that is not whole yet, and can be asked again later.
pub struct Log<M> {
    file: BufReader<File>,
    message: PhantomData<M>,
}

impl<M: Message + Default> Log<M> {
    fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { file: BufReader::new(file), message: PhantomData })
    }

    /// The bytes that add `message` to a log.
    pub fn entry(message: &M) -> Vec<u8> {
        let mut bytes = (message.encoded_len() as u32).to_le_bytes().to_vec();
        message.encode(&mut bytes).expect("a vector grows");
        bytes
    }

    /// Passes over entries of so many bytes.
    pub fn skip_bytes(&mut self, bytes: u64) -> io::Result<()> {
        self.file.seek_relative(bytes as i64)
    }

    fn read(&mut self) -> io::Result<Option<M>> {
        if self.file.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        self.file.by_ref().take(4).read_to_end(&mut bytes)?;
        let length = bytes.first_chunk().map_or(0, |length| u32::from_le_bytes(*length));
        self.file.by_ref().take(length.into()).read_to_end(&mut bytes)?;
        if bytes.len() < 4 + length as usize {
            return self.file.seek_relative(-(bytes.len() as i64)).map(|()| None);
        }
        Ok(Some(M::decode(&bytes[4..])?))
    }
}

impl<M: Message + Default> Iterator for Log<M> {
    type Item = io::Result<M>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}
