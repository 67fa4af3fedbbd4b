//! The routes that pack: segments pass through a few buffers, in a shared ring or as MPI messages,
//! so that packing, carrying and unpacking overlap.
//! MPI reads and writes a segment in place where it is contiguous in the field.
#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use seamline_blocks::gpu::Table;
use seamline_blocks::{Rank, Storage};
use seamline_case::LinkId;
use seamline_mappings::{Action, Half, Segment, Start, copy_past_caches};

use super::pace::Pace;
use super::room::Room;
use super::route::Route;
use super::signal::Signal;
use crate::error::Result;
use crate::net::{Net, Poll, Request};

/// From this size on a segment may go into a ring past the caches.
const STREAMED_BYTES: usize = 8 << 10;

/// The most bytes in a segment, and how many are under way at once unless the sender must take a
/// whole copy.
pub(super) fn segments(route: Route) -> (usize, usize) {
    match route {
        // One is packed in a core's own cache. A full ring is larger, so that the receiver finds
        // its lines in the shared one.
        Route::Ring => (64 << 10, 32),
        // A message outweighs its latency.
        Route::Mpi => (512 << 10, 8),
        // Two processes on one GPU take turns on it, which costs more than overlapping would gain.
        Route::IpcRing => (1 << 30, 2),
        Route::CudaMpi => (16 << 20, 4),
        // A launch and a wait are small against one.
        _ => (2 << 20, 4),
    }
}

/// The segments of a channel, and this rank's end of each link in them.
pub(super) struct Load {
    pub half: Half,
    pub segments: Vec<Segment>,
    pub ends: Vec<(Arc<Storage>, Action)>,
    /// Whether the sender takes a whole copy at once.
    pub buffered: bool,
}

/// What carries the buffers.
pub(super) enum Carrier {
    /// They lie in the receiver's memory. Each side counts the segments that it is done with.
    Ring(Signal),
    /// Each side has its own, with a request for each.
    Mpi { tag: i32, requests: Vec<Request> },
}

/// One direction of packed traffic between two ranks.
pub(super) struct Stream {
    load: Load,
    route: Route,
    carrier: Carrier,
    buffers: Room,
    peer: Rank,
    idle: Poll,
    depth: usize,
    buffer_bytes: usize,
    /// Where a ring's sender packs a segment before it streams it.
    scratch: Vec<u64>,
    pace: Pace,
    /// Counts of segments over all rounds: packed or unpacked, asked of MPI, and due.
    done: u64,
    asked: u64,
    due: u64,
}

impl Load {
    /// The number and the size of the buffers that this end needs on `route`.
    pub fn buffers(&self, route: Route) -> (usize, usize) {
        let holds_all = self.buffered && (route.base() == Route::Ring || self.half == Half::Pack);
        let largest = self.segments.iter().map(|segment| segment.bytes).max().unwrap_or(0);
        (
            self.segments.len().min(if holds_all { usize::MAX } else { segments(route).1 }),
            largest.next_multiple_of(128),
        )
    }

    /// Whether any of this rank's ends is on its GPU.
    pub fn is_on_device(&self) -> bool {
        self.ends.iter().any(|(storage, _)| storage.gpu().is_some())
    }
}

impl Stream {
    pub fn new(
        load: Load,
        route: Route,
        carrier: Carrier,
        buffers: Room,
        (link, peer): (Option<LinkId>, Rank),
    ) -> Self {
        let (depth, buffer_bytes) = load.buffers(route);
        let streams =
            route == Route::Ring && load.half == Half::Pack && buffer_bytes >= STREAMED_BYTES;
        Self {
            load,
            route,
            carrier,
            buffers,
            peer,
            idle: Poll::Idle { link, peer: Some(peer), on_mpi: route.base() == Route::Mpi },
            depth,
            buffer_bytes,
            scratch: vec![0; if streams { buffer_bytes / 8 } else { 0 }],
            pace: Pace::default(),
            done: 0,
            asked: 0,
            due: 0,
        }
    }

    pub fn begin(&mut self) {
        self.due += self.load.segments.len() as u64;
    }

    pub fn poll(&mut self, net: &Net) -> Result<Poll> {
        if self.done == self.due {
            return Ok(if self.load.buffered { Poll::Done } else { self.flush() });
        }
        let has_moved =
            if self.load.half == Half::Pack { self.send(net) } else { self.receive(net) }?;
        Ok(if has_moved { Poll::Progress } else { self.idle })
    }

    /// Whether MPI is done with everything that was sent. A ring needs nothing more of its sender.
    pub fn flush(&mut self) -> Poll {
        let Carrier::Mpi { requests, .. } = &mut self.carrier else { return Poll::Done };
        if requests.iter_mut().all(Request::is_done) { Poll::Done } else { self.idle }
    }

    fn send(&mut self, net: &Net) -> Result<bool> {
        let (next, slot) = (self.done, self.slot(self.done));
        let is_free = match &mut self.carrier {
            Carrier::Ring(signal) => next < signal.heard() + self.depth as u64,
            Carrier::Mpi { requests, .. } => requests[slot].is_done(),
        };
        if !is_free {
            return Ok(false);
        }
        let (bytes, buffer) = (self.segment(next).bytes, self.buffer(next));
        let began = (!self.scratch.is_empty()).then(Instant::now);
        let streams = began.is_some() && bytes >= STREAMED_BYTES && !self.pace.is_cached();
        let packed = if streams { self.scratch.as_mut_ptr().cast() } else { buffer };
        let in_place = if streams { self.in_field(next) } else { self.in_place(next) };
        let data = in_place.map_or_else(|| self.convey(next, packed, net).map(|()| packed), Ok)?;
        if streams {
            // SAFETY: both hold the segment, and the ring's buffer is free.
            unsafe { copy_past_caches(data, buffer, bytes) };
        }
        self.done += 1;
        match &mut self.carrier {
            Carrier::Ring(signal) => signal.tell(self.done),
            Carrier::Mpi { tag, requests } => {
                // SAFETY: the buffer is not reused before its request is done, a field is sent in
                // place only if the exchange waits for that, and a stream that fails is leaked.
                requests[slot] = unsafe { net.job.start_send(data, bytes, self.peer, *tag, false) };
            }
        }
        if let Some(began) = began {
            self.pace.add(began.elapsed());
            if self.done == self.due {
                self.pace.end_round();
            }
        }
        Ok(true)
    }

    fn receive(&mut self, net: &Net) -> Result<bool> {
        let (next, slot) = (self.done, self.slot(self.done));
        while matches!(self.carrier, Carrier::Mpi { .. })
            && self.asked < self.due.min(next + self.depth as u64)
        {
            let (slot, bytes) = (self.slot(self.asked), self.segment(self.asked).bytes);
            let data = self.in_place(self.asked).unwrap_or_else(|| self.buffer(self.asked));
            if let Carrier::Mpi { tag, requests } = &mut self.carrier {
                // SAFETY: the exchange waits for the request, and a stream that fails is leaked.
                requests[slot] = unsafe { net.job.start_receive(data, bytes, self.peer, *tag) };
            }
            self.asked += 1;
        }
        let has_arrived = match &mut self.carrier {
            Carrier::Ring(signal) => next < signal.heard(),
            Carrier::Mpi { requests, .. } => requests[slot].is_done(),
        };
        if !has_arrived {
            return Ok(false);
        }
        if self.in_place(next).is_none() {
            self.convey(next, self.buffer(next), net)?;
        }
        self.done += 1;
        if let Carrier::Ring(signal) = &self.carrier {
            signal.tell(self.done);
        }
        Ok(true)
    }

    fn segment(&self, count: u64) -> &Segment {
        &self.load.segments[(count % self.load.segments.len() as u64) as usize]
    }

    fn slot(&self, count: u64) -> usize {
        (count % self.depth as u64) as usize
    }

    fn buffer(&self, count: u64) -> *mut u8 {
        self.buffers.start().wrapping_add(self.slot(count) * self.buffer_bytes)
    }

    /// The address of a segment in the field, if MPI may use it there.
    fn in_place(&self, count: u64) -> Option<*mut u8> {
        let must_copy = self.load.buffered && self.load.half == Half::Pack;
        self.in_field(count).filter(|_| matches!(self.carrier, Carrier::Mpi { .. }) && !must_copy)
    }

    /// The address of a segment in the field, if it is contiguous there and needs no conversion.
    fn in_field(&self, count: u64) -> Option<*mut u8> {
        let [(link, program)] = &self.segment(count).programs[..] else { return None };
        let ((storage, action), (from, to)) = (&self.load.ends[*link], program.as_run()?);
        let Start { base, offset } = match self.load.half {
            _ if storage.gpu().is_some() && self.route != Route::CudaMpi => return None,
            Half::Pack => from,
            Half::Unpack if *action == Action::COPY => to,
            Half::Unpack => return None,
        };
        let base = storage.bases()[base as usize].load(Relaxed);
        Some(base.wrapping_offset(offset * storage.data_type().size() as isize))
    }

    /// Packs or unpacks one segment. For a GPU, `packed` is the segment's own buffer.
    fn convey(&self, count: u64, packed: *mut u8, net: &Net) -> Result<()> {
        let (buffer, mut busy) = ([AtomicPtr::new(packed)], None);
        for (link, program) in &self.segment(count).programs {
            let ((storage, action), threads) = (&self.load.ends[*link], &net.home.threads);
            let table = |gpu| {
                Ok::<_, crate::Error>(Table::of(
                    self.buffers.on(gpu)?.wrapping_add(self.slot(count) * self.buffer_bytes),
                ))
            };
            // SAFETY: the program was made for this storage and a buffer of the segment's size,
            // the exchange holds the loan, and the buffer is this rank's until it says otherwise.
            unsafe {
                match (self.load.half, storage.gpu()) {
                    (Half::Pack, None) => {
                        program.run(storage.bases(), &buffer, Action::COPY, threads)
                    }
                    (Half::Unpack, None) => program.run(&buffer, storage.bases(), *action, threads),
                    (Half::Pack, Some(gpu)) => {
                        program.queue(gpu, [storage.table(gpu)?, table(gpu)?], Action::COPY)?
                    }
                    (Half::Unpack, Some(gpu)) => {
                        program.queue(gpu, [table(gpu)?, storage.table(gpu)?], *action)?
                    }
                }
            }
            busy = busy.or(storage.gpu());
        }
        Ok(busy.map_or(Ok(()), |gpu| gpu.wait())?)
    }
}

impl Drop for Stream {
    /// After a failure MPI may still be using the buffers and the fields.
    fn drop(&mut self) {
        if let Carrier::Mpi { requests, .. } = &mut self.carrier
            && requests.iter().any(Request::is_pending)
        {
            std::mem::forget(self.buffers.clone());
            std::mem::forget(std::mem::take(&mut self.load.ends));
        }
    }
}
