//! The loops of a move, one for each way in which rows lie: alike, reversed, transposed or scattered.
//! Everything here is inlined into one function for each rule and instruction set.
//!
//! Every function shares one safety contract: the addresses and loops given reach only values that
//! the move may read and write.
#![allow(unsafe_op_in_unsafe_fn)]

use std::array::from_fn;

use super::Job;
use super::rules::Rule;
use crate::moves::{Loop, Shape};

/// The side of a transposed tile, in values.
pub(super) const TILE: usize = 8;

/// The bytes in a cache line.
pub(crate) const LINE: usize = 64;

/// What an instruction set can do better than the compiler would.
pub(super) trait Isa {
    /// Copies adjacent bytes, perhaps past the caches.
    #[inline(always)]
    unsafe fn copy(from: *const u8, to: *mut u8, bytes: usize, _streaming: bool) {
        to.copy_from_nonoverlapping(from, bytes);
    }

    /// Brings a byte's line into the cache. Another thread may be writing it.
    #[inline(always)]
    unsafe fn touch(_byte: *const u8) {}

    /// Asks for a line that will be needed soon. The address need not be valid.
    #[inline(always)]
    fn prefetch(_byte: *const u8) {}

    /// Writes one cache line, past the caches. It is aligned.
    #[inline(always)]
    unsafe fn stream_line(from: *const u8, to: *mut u8) {
        to.copy_from_nonoverlapping(from, LINE);
    }

    /// Calls `column` with each column of a tile whose rows are `stride` values apart.
    #[inline(always)]
    unsafe fn columns<T: Copy>(from: *const T, stride: isize, column: impl Fn(usize, *const T)) {
        columns(from, stride, column);
    }
}

pub(super) struct Portable;

impl Isa for Portable {}

#[inline(always)]
pub(super) unsafe fn run<R: Rule, I: Isa>(job: &Job<'_>, rule: R) {
    // Runs `$body` on every move of some ops, for each step of `$loops` if there are any.
    macro_rules! each {
        ($ops:expr, |$from:ident, $to:ident| $body:expr) => {
            for op in $ops {
                let (from, to) = job.addresses::<R::From, R::To>(op);
                for &[ahead, along] in &job.repeats[op.repeats.clone()] {
                    let ($from, $to) = (from.offset(ahead as isize), to.offset(along as isize));
                    $body;
                }
            }
        };
        ($ops:expr, $loops:expr, |$from:ident, $to:ident| $body:expr) => {
            each!($ops, |from, to| nest(
                $loops,
                from,
                to,
                #[inline(always)]
                |$from, $to| $body
            ))
        };
    }
    for ops in job.ops.chunk_by(|a, b| a.shape == b.shape) {
        // A copy, since the compiler cannot know that stores leave the original alone.
        let shape = &{ job.shapes[ops[0].shape as usize] };
        let [row, outer @ ..] = &shape.loops;
        match (row.from, row.to, row.count) {
            (step, 0, count) => each!(ops, |from, _to| {
                (0..count as isize).for_each(|n| I::touch(from.offset(n * step).cast()))
            }),
            (_, _, 1) => each!(ops, |from, to| value(rule, from, to)),
            (1, 1, 2) => each!(ops, outer, |from, to| short_row::<R, 2>(rule, from, to)),
            (1, 1, 3) => each!(ops, outer, |from, to| short_row::<R, 3>(rule, from, to)),
            (1, 1, 4) => each!(ops, outer, |from, to| short_row::<R, 4>(rule, from, to)),
            (1, 1, count) if R::COPIES => each!(ops, outer, |from, to| {
                I::copy(from.cast(), to.cast(), count * size_of::<R::To>(), job.streaming)
            }),
            // Strides that the compiler can see let it vectorise.
            (1, 1, count) => each!(ops, outer, |from, to| unit_row::<R, 1>(rule, from, to, count)),
            (-1, 1, n) => each!(ops, outer, |from, to| unit_row::<R, -1>(rule, from, to, n)),
            _ => match transposed(shape) {
                Some((across, outer)) => {
                    each!(ops, &outer, |from, to| transpose::<R, I>(
                        rule,
                        from,
                        to,
                        [*row, across, outer[0]],
                        job.streaming
                    ))
                }
                None => each!(ops, outer, |from, to| strided(rule, from, to, *row)),
            },
        }
    }
}

/// The loop along the source's rows and the loops outside it, if the move is a transposition.
#[inline(always)]
fn transposed(shape: &Shape) -> Option<(Loop, [Loop; 5])> {
    let ([row, mut outer @ ..], along) = (shape.loops, shape.source_row());
    if row.to != 1 || along == 0 || outer[along - 1].from.abs() != 1 {
        return None;
    }
    let across = outer[along - 1];
    outer[along - 1..].rotate_left(1);
    outer[4].count = 1;
    Some((across, outer))
}

#[inline(always)]
unsafe fn nest<S, T>(
    loops: &[Loop; 5],
    mut from: *const S,
    mut to: *mut T,
    body: impl Fn(*const S, *mut T),
) {
    let [inner, middle, outer @ ..] = loops;
    let mut steps = [0; 3];
    loop {
        for m in 0..middle.count as isize {
            let (mut from, mut to) = (from.offset(m * middle.from), to.offset(m * middle.to));
            for _ in 0..inner.count {
                body(from, to);
                (from, to) = (from.wrapping_offset(inner.from), to.wrapping_offset(inner.to));
            }
        }
        if outer[0].count == 1 {
            return;
        }
        // The rare outer loops advance like an odometer.
        let Some(next) = (0..3).find(|&n| steps[n] + 1 < outer[n].count) else { return };
        for n in 0..=next {
            let by = if n == next { 1 } else { -(steps[n] as isize) };
            steps[n] = steps[n].wrapping_add_signed(by);
            (from, to) = (from.offset(by * outer[n].from), to.offset(by * outer[n].to));
        }
    }
}

#[inline(always)]
unsafe fn value<R: Rule>(rule: R, from: *const R::From, to: *mut R::To) {
    to.write(rule.apply(from.read(), || to.read()));
}

#[inline(always)]
unsafe fn short_row<R: Rule, const N: usize>(rule: R, from: *const R::From, to: *mut R::To) {
    let values = from.cast::<[R::From; N]>().read();
    to.cast::<[R::To; N]>().write(from_fn(|n| rule.apply(values[n], || to.add(n).read())));
}

#[inline(always)]
unsafe fn strided<R: Rule>(rule: R, from: *const R::From, to: *mut R::To, row: Loop) {
    for n in 0..row.count as isize {
        value(rule, from.offset(n * row.from), to.offset(n * row.to));
    }
}

#[inline(always)]
unsafe fn unit_row<R: Rule, const STEP: isize>(
    rule: R,
    from: *const R::From,
    to: *mut R::To,
    count: usize,
) {
    strided(rule, from, to, Loop { count, from: STEP, to: 1 });
}

/// `row` runs along the target's rows, and `across` along the source's. No hardware follows so
/// many rows at once, so each tile asks for its like in the plane that comes `next`.
#[inline(always)]
unsafe fn transpose<R: Rule, I: Isa>(
    rule: R,
    mut from: *const R::From,
    mut to: *mut R::To,
    [row, mut across, next]: [Loop; 3],
    streaming: bool,
) {
    if across.from < 0 {
        let last = across.count as isize - 1;
        (from, to, across.to) = (from.offset(-last), to.offset(last * across.to), -across.to);
    }
    let at = |a: usize, n: usize| {
        (from.add(a).offset(n as isize * row.from), to.offset(a as isize * across.to).add(n))
    };
    if row.count.min(across.count) < TILE || R::ADDS {
        return (0..across.count)
            .for_each(|a| strided(rule, at(a, 0).0, at(a, 0).1, Loop { to: 1, ..row }));
    }
    let size = size_of::<R::To>();
    let alignment = to.addr() | (across.to.unsigned_abs() * size) | (row.count * size);
    let streams = streaming && TILE * size == LINE && alignment.is_multiple_of(LINE);
    // The last tile of a row overlaps the one before it, and so needs no loop of its own.
    let starts = |count: usize| (0..count).step_by(TILE).map(move |first| first.min(count - TILE));
    for a in starts(across.count) {
        for n in starts(row.count) {
            let (from, to) = at(a, n);
            for line in 0..TILE as isize {
                I::prefetch(from.wrapping_offset(next.from + line * row.from).cast());
            }
            I::columns(
                from,
                row.from,
                #[inline(always)]
                |a, values| {
                    let to = to.offset(a as isize * across.to);
                    let new: [R::To; TILE] =
                        from_fn(|n| rule.apply(values.add(n).read(), || to.add(n).read()));
                    if streams {
                        I::stream_line(new.as_ptr().cast(), to.cast());
                    } else {
                        I::prefetch(to.wrapping_offset(next.to).cast());
                        to.cast::<[R::To; TILE]>().write(new);
                    }
                },
            );
        }
    }
}

#[inline(always)]
pub(super) unsafe fn columns<T: Copy>(
    from: *const T,
    stride: isize,
    column: impl Fn(usize, *const T),
) {
    let rows: [[T; TILE]; TILE] =
        from_fn(|n| from.offset(n as isize * stride).cast::<[T; TILE]>().read());
    (0..TILE).for_each(|a| column(a, rows.map(|row| row[a]).as_ptr()));
}
