//! Fields pass through files on their way between a client and the job. So neither ever waits for
//! the other, and the hub's memory does not grow with a field.

use std::io::{self, SeekFrom};
use std::path::Path;

use prost::bytes::{Bytes, BytesMut};
use seamline_proto::CHUNK_BYTES;
use seamline_proto::v1::{ApplyRequest, Array, Chunk};
use tempfile::{NamedTempFile, TempPath};
use tokio::fs::File;
use tokio::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
use tokio::time::{Duration, timeout};
use tonic::{Status, Streaming};

/// How long a client may take over one chunk.
pub const STALL: Duration = Duration::from_secs(30);

pub fn no_room(error: io::Error) -> Status {
    Status::resource_exhausted(format!(
        "the hub cannot keep the values in the run directory: {error}"
    ))
}

/// The next chunk of a file, out of `left` bytes.
pub async fn next_chunk(file: &mut File, left: &mut u64) -> io::Result<Option<Bytes>> {
    let mut chunk = BytesMut::zeroed((*left).min(CHUNK_BYTES as u64) as usize);
    *left -= file.read_exact(&mut chunk).await? as u64;
    Ok((!chunk.is_empty()).then(|| chunk.freeze()))
}

/// Takes the `bytes` of a command's writes from its client, into a file in `folder`.
pub async fn receive(
    folder: &Path,
    first: Bytes,
    rest: &mut Streaming<ApplyRequest>,
    bytes: u64,
) -> Result<TempPath, Status> {
    let (file, path) = NamedTempFile::new_in(folder).map_err(no_room)?.into_parts();
    let (mut file, mut next, mut taken) = (File::from_std(file), Some(first), 0);
    while let Some(data) = next.filter(|_| taken <= bytes) {
        taken += data.len() as u64;
        file.write_all(&data).await.map_err(no_room)?;
        let stalled = |_| Status::deadline_exceeded(format!("no values came for {STALL:?}"));
        next = match timeout(STALL, rest.message()).await.map_err(stalled)?? {
            Some(ApplyRequest { command: Some(_), .. }) => {
                return Err(Status::invalid_argument("only the first message has a command"));
            }
            message => message.map(|message| message.data),
        };
    }
    if taken != bytes {
        let came = if taken > bytes { "more".into() } else { taken.to_string() };
        return Err(Status::invalid_argument(format!(
            "the shapes and types of the writes need {bytes} bytes, but {came} came"
        )));
    }
    file.flush().await.map_err(no_room)?;
    Ok(path)
}

/// Arrays that have been read, in a file with no name.
pub struct Spool {
    file: File,
    headers: Vec<Chunk>,
    /// The bytes that are left of the array being given out.
    left: u64,
}

impl Spool {
    pub fn new(folder: &Path) -> io::Result<Self> {
        Ok(Self {
            file: File::from_std(tempfile::tempfile_in(folder)?),
            headers: Vec::new(),
            left: 0,
        })
    }

    /// The bytes of all arrays that have been begun.
    pub fn bytes(&self) -> Option<u64> {
        self.headers.iter().try_fold(0, |all: u64, chunk| {
            all.checked_add(chunk.header.as_ref().and_then(Array::bytes)?)
        })
    }

    pub async fn add(&mut self, chunk: Chunk) -> io::Result<()> {
        match chunk.header {
            Some(_) => self.headers.push(chunk),
            None => self.file.write_all(&chunk.data).await?,
        }
        Ok(())
    }

    /// Turns from adding to giving out.
    pub async fn rewind(&mut self) -> io::Result<()> {
        self.headers.reverse();
        self.file.flush().await?;
        self.file.seek(SeekFrom::Start(0)).await.map(drop)
    }

    pub async fn next(&mut self) -> io::Result<Option<Chunk>> {
        let header = if self.left == 0 { self.headers.pop() } else { Some(Chunk::default()) };
        let Some(mut chunk) = header else { return Ok(None) };
        self.left += chunk.header.as_ref().and_then(Array::bytes).unwrap_or(0);
        chunk.data = next_chunk(&mut self.file, &mut self.left).await?.unwrap_or_default();
        Ok(Some(chunk))
    }
}
