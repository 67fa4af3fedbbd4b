//! The kernels that replay moves. For the CPU, this file picks the rule for each value and the
//! instruction set, and `loops` the loop for each shape. `device` has the GPU's.
#![allow(unsafe_code)]

mod device;
mod loops;
mod rules;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::ops::Range;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use seamline_blocks::{Bases, DataType, with_type};

pub(crate) use self::device::DeviceProgram;
pub use self::device::moves_source;
pub(crate) use self::loops::LINE;
use self::rules::{AddScaled, Bits, Plus, Rule, Scale, Sign};
use crate::moves::{Shape, Start};
use crate::program::Action;
use crate::units::Affine;

/// Moves of one shape between the same two arrays.
#[derive(Clone, Debug)]
pub(crate) struct Op {
    pub shape: u32,
    bases: [u32; 2],
    offsets: [isize; 2],
    /// Its entries in the program's list of repeats.
    pub repeats: Range<usize>,
}

/// Where one move of an op starts, from the op's own start in the source and in the target.
/// Scattered points take these eight bytes each, and nothing else.
pub(crate) type Repeat = [i32; 2];

impl Op {
    /// An op whose first repeat, `[0, 0]`, is at `first`.
    pub fn new(shape: u32, from: Start, to: Start, first: usize) -> Self {
        Self {
            shape,
            bases: [from.base, to.base],
            offsets: [from.offset, to.offset],
            repeats: first..first + 1,
        }
    }

    /// The repeat that would add a move to this op, if it is of its kind and near enough.
    pub fn repeat_for(&self, shape: u32, from: Start, to: Start) -> Option<Repeat> {
        let distance =
            |start: Start, end: usize| i32::try_from(start.offset - self.offsets[end]).ok();
        let is_alike = (self.shape, self.bases) == (shape, [from.base, to.base]);
        is_alike.then_some([distance(from, 0)?, distance(to, 1)?])
    }

    pub fn starts(&self) -> (Start, Start) {
        [0, 1].map(|end| Start { base: self.bases[end], offset: self.offsets[end] }).into()
    }
}

/// Some ops of a program, and the memory to replay them on.
pub(crate) struct Job<'a> {
    pub shapes: &'a [Shape],
    pub ops: &'a [Op],
    pub repeats: &'a [Repeat],
    pub from: &'a Bases,
    pub to: &'a Bases,
    /// Whether to write past the caches.
    pub streaming: bool,
}

impl Job<'_> {
    #[inline(always)]
    fn addresses<S, T>(&self, op: &Op) -> (*const S, *mut T) {
        let base = |table: &Bases, end: usize| table[op.bases[end] as usize].load(Relaxed);
        (
            base(self.from, 0).cast::<S>().wrapping_offset(op.offsets[0]),
            base(self.to, 1).cast::<T>().wrapping_offset(op.offsets[1]),
        )
    }
}

/// Replays a job.
///
/// # Safety
/// As for [`Program::run_chunks`](crate::Program::run_chunks).
pub(crate) unsafe fn replay(job: &Job<'_>, types: (DataType, DataType), action: Action) {
    let negates = |op: &Op| job.shapes[op.shape as usize].negate;
    let is_mixed = job.shapes.iter().any(|shape| shape.negate);
    for ops in job.ops.chunk_by(|a, b| !is_mixed || negates(a) == negates(b)) {
        let sign = if negates(&ops[0]) { -1.0 } else { 1.0 };
        let action = match action {
            Action::Set(Affine { scale, offset }) => {
                Action::Set(Affine { scale: sign * scale, offset })
            }
            Action::Add(scale) => Action::Add(sign * scale),
        };
        // SAFETY: by the caller's promise.
        unsafe { choose_rule(&Job { ops, ..*job }, types, action) };
    }
}

/// Copies bytes for another core to read, without drawing their lines out of its cache first.
///
/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`].
pub unsafe fn copy_past_caches(from: *mut u8, to: *mut u8, bytes: usize) {
    let (first, shapes) = (Start { base: 0, offset: 0 }, &[Shape::run(bytes)]);
    let (ops, from, to) =
        (&[Op::new(0, first, first, 0)], &[AtomicPtr::new(from)], &[AtomicPtr::new(to)]);
    // SAFETY: by the caller's promise.
    unsafe {
        run(&Job { shapes, ops, repeats: &[[0, 0]], from, to, streaming: true }, Bits::<u8>::new())
    }
}

unsafe fn choose_rule(job: &Job<'_>, types: (DataType, DataType), action: Action) {
    use DataType::{F32, F64, I32, I64, U8};
    // SAFETY: each rule reads and writes values of the sizes of `types`.
    unsafe {
        match (types, action) {
            ((F64, F64) | (I64, I64), Action::COPY) => run(job, Bits::<u64>::new()),
            ((F32, F32) | (I32, I32), Action::COPY) => run(job, Bits::<u32>::new()),
            ((U8, U8), Action::COPY) => run(job, Bits::<u8>::new()),
            ((I64, I64), Action::Set(_)) => run(job, Sign::<i64>::new()),
            ((I32, I32), Action::Set(_)) => run(job, Sign::<i32>::new()),
            ((F64, F64), Action::Set(affine)) => run(job, Scale::<f64, f64>::new(affine)),
            ((F64, F32), Action::Set(affine)) => run(job, Scale::<f64, f32>::new(affine)),
            ((F32, F64), Action::Set(affine)) => run(job, Scale::<f32, f64>::new(affine)),
            ((F32, F32), Action::Set(affine)) => run(job, Scale::<f32, f32>::new(affine)),
            ((from, to), Action::Add(1.0)) if from == to => {
                with_type!(to, T => run(job, Plus::<T>::new()))
            }
            ((F64, F64), Action::Add(scale)) => run(job, AddScaled::<f64>::new(scale)),
            ((F32, F64), Action::Add(scale)) => run(job, AddScaled::<f32>::new(scale)),
            _ => unreachable!("no link does {action:?} on {types:?}"),
        }
    }
}

unsafe fn run(job: &Job<'_>, rule: impl Rule) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        return unsafe { x86::run(job, rule) };
    }
    // SAFETY: by the caller's promise.
    unsafe { loops::run::<_, loops::Portable>(job, rule) }
}
