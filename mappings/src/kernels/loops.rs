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

/// What an instruction set can do better than the compiler would.
pub(super) trait Isa {
    /// Copies adjacent bytes, perhaps past the caches.
    #[inline(always)]
    unsafe fn copy(from: *const u8, to: *mut u8, bytes: usize, _streaming: bool) {
        to.copy_from_nonoverlapping(from, bytes);
    }

    /// Transposes one tile, whose rows are `from_row` and `to_row` values apart.
    #[inline(always)]
    unsafe fn tile<R: Rule>(
        rule: R,
        from: *const R::From,
        from_row: isize,
        to: *mut R::To,
        to_row: isize,
    ) {
        tile(rule, from, from_row, to, to_row);
    }
}

pub(super) struct Portable;

impl Isa for Portable {}

#[inline(always)]
pub(super) unsafe fn run<R: Rule, I: Isa>(job: &Job<'_>, rule: R) {
    // Runs `$body` on every op of a batch, for each step of the loops from `$outer` on.
    macro_rules! each {
        ($ops:expr, $loops:expr, |$from:ident, $to:ident| $body:expr) => {
            for op in $ops {
                let (from, to) = job.addresses::<R::From, R::To>(op);
                nest(
                    $loops,
                    from,
                    to,
                    #[inline(always)]
                    |$from, $to| $body,
                );
            }
        };
    }
    for ops in job.ops.chunk_by(|a, b| a.shape == b.shape) {
        let shape = &job.shapes[ops[0].shape as usize];
        let [row, outer @ ..] = &shape.loops;
        match (row.from, row.to, row.count) {
            (_, _, 1) => ops.iter().for_each(|op| {
                let (from, to) = job.addresses(op);
                value(rule, from, to);
            }),
            (1, 1, 2) => each!(ops, outer, |from, to| short_row::<R, 2>(rule, from, to)),
            (1, 1, 3) => each!(ops, outer, |from, to| short_row::<R, 3>(rule, from, to)),
            (1, 1, 4) => each!(ops, outer, |from, to| short_row::<R, 4>(rule, from, to)),
            (1, 1, count) if R::COPIES => each!(ops, outer, |from, to| {
                I::copy(from.cast(), to.cast(), count * size_of::<R::To>(), job.streaming)
            }),
            (1, 1, count) => each!(ops, outer, |from, to| strided(
                rule,
                from,
                to,
                Loop { count, from: 1, to: 1 }
            )),
            (-1, 1, count) => each!(ops, outer, |from, to| strided(
                rule,
                from,
                to,
                Loop { count, from: -1, to: 1 }
            )),
            _ => match transposed(shape) {
                Some((across, outer)) => {
                    each!(ops, &outer, |from, to| transpose::<R, I>(rule, from, to, *row, across))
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

/// `row` runs along the target's rows, and `across` along the source's.
#[inline(always)]
unsafe fn transpose<R: Rule, I: Isa>(
    rule: R,
    mut from: *const R::From,
    mut to: *mut R::To,
    row: Loop,
    mut across: Loop,
) {
    if across.from < 0 {
        let last = across.count as isize - 1;
        (from, to, across.to) = (from.offset(-last), to.offset(last * across.to), -across.to);
    }
    let at = |a: usize, n: usize| {
        (
            from.add(a).wrapping_offset(n as isize * row.from),
            to.offset(a as isize * across.to).add(n),
        )
    };
    let (tiled_rows, tiled) = (across.count / TILE * TILE, row.count / TILE * TILE);
    for a in (0..tiled_rows).step_by(TILE) {
        for n in (0..tiled).step_by(TILE) {
            let (from, to) = at(a, n);
            I::tile(rule, from, row.from, to, across.to);
        }
    }
    for a in if tiled == row.count { tiled_rows } else { 0 }..across.count {
        let done = if a < tiled_rows { tiled } else { 0 };
        let (from, to) = at(a, done);
        strided(rule, from, to, Loop { count: row.count - done, from: row.from, to: 1 });
    }
}

#[inline(always)]
pub(super) unsafe fn tile<R: Rule>(
    rule: R,
    from: *const R::From,
    from_row: isize,
    to: *mut R::To,
    to_row: isize,
) {
    let rows: [[R::From; TILE]; TILE] =
        from_fn(|n| from.offset(n as isize * from_row).cast::<[R::From; TILE]>().read());
    for a in 0..TILE {
        let column = rows.map(|row| row[a]);
        short_row::<R, TILE>(rule, column.as_ptr(), to.offset(a as isize * to_row));
    }
}
