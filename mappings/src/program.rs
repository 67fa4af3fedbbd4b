//! A program: the moves from one storage to another, compact and ready to replay.
//! It holds offsets, never addresses, and replaying it allocates nothing.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use seamline_blocks::gpu::{Gpu, Table};
use seamline_blocks::{Bases, DataType, Result, Storage, Threads};

use crate::kernels::{DeviceProgram, Job, Op, Repeat, replay};
use crate::moves::{Move, Shape, Start};
use crate::sweep::arrange;
use crate::units::Affine;

/// About the bytes in a chunk, the unit of work that threads and ranks share out.
const CHUNK_BYTES: usize = 64 << 10;

/// A smaller share costs more to hand over than to copy.
const LEAST_CHUNK_BYTES: usize = 4 << 10;

/// Fewer chunks than this are not worth waking threads for.
const CHUNKS_FOR_THREADS: usize = 8;

/// A program that writes more than this would only flush the caches, and so writes past them.
const STREAMING_BYTES: usize = 8 << 20;

/// What happens to each value on the way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    /// The target becomes `scale * value + offset`. For integers the scale is 1 or -1.
    Set(Affine),
    /// The target grows by this multiple of the value. It is 1 unless the target holds f64.
    Add(f64),
}

impl Action {
    /// The target becomes the value.
    pub const COPY: Self = Self::Set(Affine::IDENTITY);
}

/// Moves between two storages.
#[derive(Debug)]
pub struct Program {
    types: (DataType, DataType),
    shapes: Vec<Shape>,
    ops: Vec<Op>,
    repeats: Vec<Repeat>,
    /// Where each chunk starts in `ops`, and where the last ends.
    chunks: Vec<usize>,
    values: usize,
    /// Whether it writes past the caches.
    streaming: bool,
    /// The same moves for a GPU, once one has run them.
    on_device: OnceLock<Box<DeviceProgram>>,
}

impl Program {
    /// The program of `moves`, from values of the first type to values of the second.
    pub fn new(types: (DataType, DataType), moves: impl IntoIterator<Item = Move>) -> Self {
        Self::for_two(types, usize::MAX, moves)
    }

    /// As [`Program::new`], for `values` values that two ranks will share: even a few make two chunks.
    pub fn for_two(
        types: (DataType, DataType),
        values: usize,
        moves: impl IntoIterator<Item = Move>,
    ) -> Self {
        let mut builder = Builder::new(types);
        builder.chunk_len =
            values.div_ceil(2).clamp(LEAST_CHUNK_BYTES / types.1.size(), builder.chunk_len);
        for whole in moves {
            whole.cut(builder.chunk_len, &mut |part| builder.push_in_chunks(part));
        }
        builder.finish()
    }

    /// As [`Program::new`], for moves within one storage that Seamline allocated: a ghost fill.
    pub fn within(data_type: DataType, moves: impl IntoIterator<Item = Move>) -> Self {
        let (mut builder, mut parts) = (Builder::new((data_type, data_type)), Vec::new());
        moves
            .into_iter()
            .for_each(|whole| whole.cut(builder.chunk_len, &mut |part| parts.push(part)));
        arrange(data_type, parts).into_iter().for_each(|part| builder.push_in_chunks(part));
        builder.finish()
    }

    /// Says how many bytes are written by all the programs that run with this one.
    pub(crate) fn part_of(&mut self, bytes: usize) {
        self.streaming = bytes > STREAMING_BYTES;
    }

    /// The number of chunks.
    pub fn chunks(&self) -> usize {
        self.chunks.len() - 1
    }

    /// The number of bytes that it writes.
    pub fn bytes(&self) -> usize {
        self.values * self.types.1.size()
    }

    /// Where it starts in the source and the target, if it is a plain copy of adjacent values.
    pub fn as_run(&self) -> Option<(Start, Start)> {
        let ([op], [_]) = (&self.ops[..], &self.repeats[..]) else { return None };
        let shape = &self.shapes[op.shape as usize];
        (shape.is_run() && !shape.negate && self.types.0 == self.types.1).then(|| op.starts())
    }

    /// Replays it between two storages of this rank: on the GPU if either is there, and otherwise
    /// on `threads`. Only if both are on the GPU may it still be running on return.
    ///
    /// # Safety
    /// As for [`Program::run_chunks`]. The solver's host arrays are not paired with a GPU.
    #[inline]
    pub unsafe fn between(
        &self,
        from: &Storage,
        to: &Storage,
        action: Action,
        threads: &Threads,
    ) -> Result<()> {
        // SAFETY: by the caller's promise.
        unsafe {
            let Some(gpu) = from.gpu().or(to.gpu()) else {
                self.run(from.bases(), to.bases(), action, threads);
                return Ok(());
            };
            self.queue(gpu, [from.table(gpu)?, to.table(gpu)?], action)?;
            if from.side() == to.side() { Ok(()) } else { gpu.wait() }
        }
    }

    /// Queues the whole program on a GPU, as one launch. It was not made by [`Program::within`].
    ///
    /// # Safety
    /// As for [`Program::run_chunks`], until the GPU has run it.
    pub unsafe fn queue(&self, gpu: &Arc<Gpu>, ends: [Table; 2], action: Action) -> Result<()> {
        let moves = self.ops.iter().flat_map(|op| {
            let (shape, (from, to)) = (self.shapes[op.shape as usize], op.starts());
            let shifted =
                |start: Start, by: i32| Start { offset: start.offset + by as isize, ..start };
            self.repeats[op.repeats.clone()].iter().map(move |&[a, b]| Move {
                shape,
                from: shifted(from, a),
                to: shifted(to, b),
            })
        });
        let lowered = match self.on_device.get() {
            Some(lowered) => lowered,
            None => DeviceProgram::new(gpu, moves)
                .map(|lowered| self.on_device.get_or_init(|| Box::new(lowered)))?,
        };
        // SAFETY: by the caller's promise.
        unsafe { lowered.queue(gpu, self.types, ends, action) }
    }

    /// Replays the whole program on the CPU.
    ///
    /// # Safety
    /// As for [`Program::run_chunks`].
    pub unsafe fn run(&self, from: &Bases, to: &Bases, action: Action, threads: &Threads) {
        // SAFETY: by the caller's promise.
        unsafe { self.run_chunks(0..self.chunks(), from, to, action, threads) }
    }

    /// Replays some of the chunks.
    ///
    /// # Safety
    /// The tables are those of the places that the moves were made from, with the types given.
    /// Meanwhile nothing else writes the sources or touches the targets, and the two are disjoint.
    pub unsafe fn run_chunks(
        &self,
        chunks: Range<usize>,
        from: &Bases,
        to: &Bases,
        action: Action,
        threads: &Threads,
    ) {
        // Ghosts share their cache lines with values that the solver is about to read.
        let streaming = self.streaming && !std::ptr::eq(from, to);
        let tasks = if chunks.len() < CHUNKS_FOR_THREADS { 1 } else { threads.count() };
        threads.run(tasks, |task| {
            let edge = |task: usize| self.chunks[chunks.start + chunks.len() * task / tasks];
            let ops = &self.ops[edge(task)..edge(task + 1)];
            // SAFETY: by the caller's promise; no two ops write the same value.
            unsafe {
                replay(
                    &Job { shapes: &self.shapes, ops, repeats: &self.repeats, from, to, streaming },
                    self.types,
                    action,
                )
            }
        });
    }
}

/// Collects moves, stores each shape once, and joins runs that continue each other.
pub(crate) struct Builder {
    program: Program,
    known: FxHashMap<Shape, u32>,
    last: Option<Move>,
    /// The most values in a chunk, and those in the one that is open.
    chunk_len: usize,
    open: usize,
}

impl Builder {
    pub fn new(types: (DataType, DataType)) -> Self {
        let program = Program {
            types,
            shapes: Vec::new(),
            ops: Vec::new(),
            repeats: Vec::new(),
            chunks: vec![0],
            values: 0,
            streaming: false,
            on_device: OnceLock::new(),
        };
        Self {
            program,
            known: FxHashMap::default(),
            last: None,
            chunk_len: CHUNK_BYTES / types.1.size(),
            open: 0,
        }
    }

    fn push_in_chunks(&mut self, part: Move) {
        self.push(part);
        self.open += part.values();
        if self.open > self.chunk_len / 2 {
            self.end_chunk();
        }
    }

    pub fn push(&mut self, next: Move) {
        self.program.values += next.values();
        if let Some(last) = &mut self.last {
            let after =
                |start: Start| Start { offset: start.offset + last.values() as isize, ..start };
            let is_alike = last.shape.is_run()
                && next.shape.is_run()
                && last.shape.negate == next.shape.negate;
            if is_alike && (after(last.from), after(last.to)) == (next.from, next.to) {
                last.shape.loops[0].count += next.values();
                return;
            }
        }
        self.flush();
        self.last = Some(next);
    }

    fn flush(&mut self) {
        let Some(Move { shape, from, to }) = self.last.take() else { return };
        let shapes = &mut self.program.shapes;
        let number = *self.known.entry(shape).or_insert_with(|| {
            shapes.push(shape);
            shapes.len() as u32 - 1
        });
        let Program { ops, repeats, chunks, .. } = &mut self.program;
        let open = &mut ops[*chunks.last().expect("the first chunk starts at 0")..];
        match open.last_mut().and_then(|op| Some((op.repeat_for(number, from, to)?, op))) {
            Some((repeat, op)) => {
                repeats.push(repeat);
                op.repeats.end += 1;
            }
            None => {
                ops.push(Op::new(number, from, to, repeats.len()));
                repeats.push([0, 0]);
            }
        }
    }

    fn end_chunk(&mut self) {
        self.open = 0;
        self.flush();
        if self.program.chunks.last() != Some(&self.program.ops.len()) {
            self.program.chunks.push(self.program.ops.len());
        }
    }

    pub fn finish(mut self) -> Program {
        self.end_chunk();
        self.program.ops.shrink_to_fit();
        self.program.repeats.shrink_to_fit();
        self.program.part_of(self.program.bytes());
        self.program
    }
}
