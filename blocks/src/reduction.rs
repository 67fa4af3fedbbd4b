//! Sums, minima and maxima, alone or mixed in a tuple.
//! Results of tiles combine exactly, so they are the same on any number of threads and ranks.

use crate::device_loops::Argument;
use crate::exact_sum::{self, ExactSum};

const MAX_RESULTS: usize = Totals::MAX_RESULTS;

/// A sum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sum(pub f64);

/// A minimum. It is NaN if any value is, and +∞ over no values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Min(pub f64);

/// A maximum. It is NaN if any value is, and −∞ over no values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Max(pub f64);

/// Results so far, as integers that ranks combine by adding `sums` and taking the largest `peaks`.
#[derive(Debug)]
pub struct Totals {
    sums: [ExactSum; MAX_RESULTS],
    peaks: [i64; MAX_RESULTS],
    used: Cursor,
}

/// A count of sums and of peaks.
#[derive(Clone, Copy, Debug)]
pub struct Cursor {
    sums: usize,
    peaks: usize,
}

/// [`Sum`], [`Min`], [`Max`], or a tuple of up to twelve reductions.
pub trait Reduction: Copy + Send {
    /// The result over no values.
    const IDENTITY: Self;
    #[doc(hidden)]
    const SIZE: Cursor;
    /// The result over the values of both.
    fn merge(self, other: Self) -> Self;
    #[doc(hidden)]
    fn store(self, totals: &mut Totals, at: &mut Cursor);
    #[doc(hidden)]
    fn load(totals: &Totals, at: &mut Cursor) -> Self;
}

const START: Cursor = Cursor { sums: 0, peaks: 0 };

impl Totals {
    /// The most sums, and the most minima and maxima together, in one reduction.
    pub const MAX_RESULTS: usize = 12;

    pub(crate) fn new<R: Reduction>() -> Self {
        const { assert!(R::SIZE.sums <= MAX_RESULTS && R::SIZE.peaks <= MAX_RESULTS) };
        Self::sized(R::SIZE)
    }

    /// For the reductions among the arguments of a kernel, which are not too many.
    pub(crate) fn of(arguments: &[Argument<'_>]) -> Self {
        let sums = arguments.iter().filter(|argument| matches!(argument, Argument::Sum(_))).count();
        Self::sized(Cursor {
            sums,
            peaks: arguments.iter().filter(|argument| argument.is_reduction()).count() - sums,
        })
    }

    /// Takes over what a kernel has left: the sums, and then the peaks, counted from the lowest integer.
    pub(crate) fn take_from(&mut self, mut words: impl Iterator<Item = i64>) {
        let (sums, peaks) = self.integers();
        sums.iter_mut().zip(&mut words).for_each(|(digit, word)| *digit = word);
        peaks.iter_mut().zip(words).for_each(|(peak, word)| *peak = word ^ i64::MIN);
    }

    /// The results, for the arguments that the totals were made for.
    pub fn results(&self, arguments: &[Argument<'_>]) -> impl Iterator<Item = f64> {
        let mut at = START;
        arguments.iter().filter_map(move |argument| match argument {
            Argument::Sum(_) => Some(Sum::load(self, &mut at).0),
            Argument::Min(_) => Some(Min::load(self, &mut at).0),
            Argument::Max(_) => Some(Max::load(self, &mut at).0),
            _ => None,
        })
    }

    fn sized(used: Cursor) -> Self {
        let peaks = [ordered(f64::NEG_INFINITY.to_bits() as i64); MAX_RESULTS];
        Self { sums: [exact_sum::ZERO; MAX_RESULTS], peaks, used }
    }

    pub(crate) fn add(&mut self, result: impl Reduction) {
        result.store(self, &mut { START });
    }

    /// The integers to add over ranks, and those to take the largest of.
    pub fn integers(&mut self) -> (&mut [i64], &mut [i64]) {
        (self.sums[..self.used.sums].as_flattened_mut(), &mut self.peaks[..self.used.peaks])
    }

    /// The result, of the type that the totals were made for.
    pub fn result<R: Reduction>(&self) -> R {
        R::load(self, &mut { START })
    }
}

/// Turns the bits of a float into an integer of the same order, and back.
fn ordered(bits: i64) -> i64 {
    bits ^ (((bits >> 63) as u64) >> 1) as i64
}

/// A new extreme, unless the old one is NaN. These are rare, so a branch beats a select.
#[cold]
#[inline]
fn record(old: f64, new: f64) -> f64 {
    if old.is_nan() { old } else { new }
}

fn next(count: &mut usize) -> usize {
    *count += 1;
    *count - 1
}

impl Reduction for Sum {
    const IDENTITY: Self = Self(0.0);
    const SIZE: Cursor = Cursor { sums: 1, peaks: 0 };

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }

    fn store(self, totals: &mut Totals, at: &mut Cursor) {
        exact_sum::add(&mut totals.sums[next(&mut at.sums)], self.0);
    }

    fn load(totals: &Totals, at: &mut Cursor) -> Self {
        Self(exact_sum::round(&totals.sums[next(&mut at.sums)]))
    }
}

impl Reduction for Max {
    const IDENTITY: Self = Self(f64::NEG_INFINITY);
    const SIZE: Cursor = Cursor { sums: 0, peaks: 1 };

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        if other.0 <= self.0 { self } else { Self(record(self.0, other.0)) }
    }

    fn store(self, totals: &mut Totals, at: &mut Cursor) {
        let key = if self.0.is_nan() { i64::MAX } else { ordered(self.0.to_bits() as i64) };
        let peak = &mut totals.peaks[next(&mut at.peaks)];
        *peak = key.max(*peak);
    }

    fn load(totals: &Totals, at: &mut Cursor) -> Self {
        Self(f64::from_bits(ordered(totals.peaks[next(&mut at.peaks)]) as u64))
    }
}

impl Reduction for Min {
    const IDENTITY: Self = Self(f64::INFINITY);
    const SIZE: Cursor = Max::SIZE;

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        if other.0 >= self.0 { self } else { Self(record(self.0, other.0)) }
    }

    fn store(self, totals: &mut Totals, at: &mut Cursor) {
        Max(-self.0).store(totals, at);
    }

    fn load(totals: &Totals, at: &mut Cursor) -> Self {
        Self(-Max::load(totals, at).0)
    }
}

macro_rules! tuples {
    ($($R:ident $n:tt)*) => {
        impl<$($R: Reduction),*> Reduction for ($($R,)*) {
            const IDENTITY: Self = ($($R::IDENTITY,)*);
            const SIZE: Cursor = Cursor { sums: 0 $(+ $R::SIZE.sums)*, peaks: 0 $(+ $R::SIZE.peaks)* };

            #[inline(always)]
            fn merge(self, other: Self) -> Self {
                ($(self.$n.merge(other.$n),)*)
            }

            fn store(self, totals: &mut Totals, at: &mut Cursor) {
                $(self.$n.store(totals, at);)*
            }

            fn load(totals: &Totals, at: &mut Cursor) -> Self {
                ($($R::load(totals, at),)*)
            }
        }
    };
}

macro_rules! prefixes {
    ([$($done:tt)*]) => {};
    ([$($done:tt)*] $R:ident $n:tt $($rest:tt)*) => {
        tuples!($($done)* $R $n);
        prefixes!([$($done)* $R $n] $($rest)*);
    };
}
prefixes!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
