//! Strided moves: a piece laid onto the memory of its two ends, then put in a normal form.
//! Both ends of a link reach the same form from the same places, and so agree on every cut.

use std::ops::Range;

use seamline_blocks::{Alignment, Header, Place, Region};

use crate::plan::Piece;

/// One loop of a move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Loop {
    pub count: usize,
    /// The source's stride, in values.
    pub from: isize,
    /// The target's stride, in values.
    pub to: isize,
}

const ONCE: Loop = Loop { count: 1, from: 1, to: 1 };

/// A move apart from where it starts. Its loops are as few as can be, in order of their stride in
/// the target, which is positive; the rest run once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub loops: [Loop; 6],
    pub negate: bool,
}

/// Where a move starts at one end: an entry of a table of bases, and a distance in values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Start {
    /// The entry of the table.
    pub base: u32,
    /// The distance from it.
    pub offset: isize,
}

/// Values that go from one array to another in up to six nested loops.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Move {
    pub(crate) shape: Shape,
    pub(crate) from: Start,
    pub(crate) to: Start,
}

impl Shape {
    /// The shape of `count` adjacent values.
    pub fn run(count: usize) -> Self {
        let mut loops = [ONCE; 6];
        loops[0].count = count;
        Self { loops, negate: false }
    }

    pub fn len(&self) -> usize {
        self.loops.iter().map(|each| each.count).product()
    }

    /// Whether the values are adjacent and in the same order at both ends.
    pub fn is_run(&self) -> bool {
        (self.loops[0].from, self.loops[0].to, self.loops[1].count) == (1, 1, 1)
    }

    /// The loop that steps most finely through the source.
    pub fn source_row(&self) -> usize {
        let running = (0..6).filter(|&n| self.loops[n].count > 1);
        running.min_by_key(|&n| self.loops[n].from.abs()).unwrap_or(0)
    }
}

impl Move {
    /// The move of a box of items with all their components, between places with the same axes.
    pub fn new(items: &Region, extras: [usize; 3], from: Place, to: Place, negate: bool) -> Self {
        let counts = [items.extents(), extras];
        let each = |n: usize| Loop {
            count: counts.as_flattened()[n],
            from: from.strides[n],
            to: to.strides[n],
        };
        let start = |place: Place| Start { base: place.base, offset: place.offset };
        let shape = Shape { loops: std::array::from_fn(each), negate };
        Self { shape, from: start(from), to: start(to) }.normalised()
    }

    /// The moves of a piece whose values are described by `header`. `from` is the place of the
    /// source of its lowest item, and `to` that item's own.
    pub fn of_piece(
        piece: &Piece,
        header: &Header,
        mut from: Place,
        to: Place,
    ) -> impl Iterator<Item = Self> + use<> {
        let (turn, strides, items) = (piece.transform.turn, from.strides, piece.items);
        for axis in 0..3 {
            from.strides[axis] = turn.sign(axis) as isize * strides[turn.axis(axis)];
        }
        let mut extras = header.extras();
        let turns_components = header.is_vector() && turn != crate::Turn::IDENTITY;
        let own_axis = header.centring.part(piece.to.part.into()).axis();
        let negate = header.alignment == Alignment::Whole
            && own_axis.is_some_and(|axis| turn.sign(axis) < 0);
        let count = if turns_components { std::mem::replace(&mut extras[0], 1) } else { 1 };
        (0..count).map(move |n| match turns_components {
            true => {
                let (from, to) =
                    (from.advanced(3, turn.axis(n) as isize), to.advanced(3, n as isize));
                Self::new(&items, extras, from, to, turn.sign(n) < 0)
            }
            false => Self::new(&items, extras, from, to, negate),
        })
    }

    /// The number of values.
    pub fn values(&self) -> usize {
        self.shape.len()
    }

    /// A move that only reads every `step`th value of `values` in base 0. It has no target stride.
    pub(crate) fn touch(values: Range<isize>, step: usize) -> Self {
        let mut shape = Shape::run(values.len().div_ceil(step));
        (shape.loops[0].from, shape.loops[0].to) = (step as isize, 0);
        let start = Start { base: 0, offset: values.start };
        Self { shape, from: start, to: start }
    }

    /// The distance from the base to just past the last value that either end reaches.
    pub(crate) fn reach(&self) -> isize {
        let span = |stride: fn(&Loop) -> isize| {
            self.shape
                .loops
                .iter()
                .map(|each| (each.count as isize - 1) * stride(each).max(0))
                .sum::<isize>()
        };
        1 + (self.from.offset + span(|each| each.from)).max(self.to.offset + span(|each| each.to))
    }

    /// About how many cache lines of `line` values it writes.
    pub(crate) fn lines(&self, line: usize) -> usize {
        let row = self.shape.loops[0];
        self.values() / row.count * (row.count * row.to.min(line as isize) as usize).div_ceil(line)
    }

    fn normalised(mut self) -> Self {
        let mut given = std::mem::replace(&mut self.shape.loops, [ONCE; 6]);
        for each in given.iter_mut().filter(|each| each.to < 0) {
            self.skip(each, each.count - 1);
            (each.from, each.to) = (-each.from, -each.to);
        }
        given.sort_by_key(|each| each.to);
        let mut used = 0;
        for each in given.into_iter().filter(|each| each.count > 1) {
            let continues = |last: &&mut Loop| {
                let count = last.count as isize;
                (last.from * count, last.to * count) == (each.from, each.to)
            };
            match self.shape.loops[..used].last_mut().filter(continues) {
                Some(last) => last.count *= each.count,
                None => (self.shape.loops[used], used) = (each, used + 1),
            }
        }
        self
    }

    fn skip(&mut self, along: &Loop, steps: usize) {
        self.from.offset += steps as isize * along.from;
        self.to.offset += steps as isize * along.to;
    }

    /// Calls `part` with moves of at most `limit` values that together make this one.
    /// The rows of both ends are cut last, so that whole cache lines stay in use.
    pub(crate) fn cut(&self, limit: usize, part: &mut impl FnMut(Self)) {
        let (loops, len) = (&self.shape.loops, self.values());
        if len <= limit {
            return part(*self);
        }
        let row = self.shape.source_row();
        let outer = (1..6).rev().find(|&n| n != row && loops[n].count > 1);
        let axis = outer.unwrap_or(if loops[row].count >= loops[0].count { row } else { 0 });
        let whole = loops[axis];
        let step = match outer {
            None if row != 0 => whole.count.next_power_of_two() / 2,
            _ => (limit / (len / whole.count)).max(1),
        };
        for first in (0..whole.count).step_by(step) {
            let mut slice = *self;
            slice.skip(&whole, first);
            slice.shape.loops[axis].count = step.min(whole.count - first);
            slice.normalised().cut(limit, part);
        }
    }

    /// The two halves of this move by way of a dense buffer, from value `offset` of base 0 on.
    /// Any change of sign is left to the second.
    pub(crate) fn through_buffer(&self, offset: isize) -> (Self, Self) {
        let buffer = Start { base: 0, offset };
        let (mut pack, mut unpack) = (Self { to: buffer, ..*self }, Self { from: buffer, ..*self });
        pack.shape.negate = false;
        let mut stride = 1;
        for (out, back) in pack.shape.loops.iter_mut().zip(&mut unpack.shape.loops) {
            (out.to, back.from) = (stride, stride);
            stride *= out.count as isize;
        }
        (pack.normalised(), unpack.normalised())
    }
}
