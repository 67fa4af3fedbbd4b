//! Cuts the moves of several links into segments: buffers of bounded size that pass from one rank
//! to another. The sender packs values as they are, and the receiver converts as it unpacks.

use seamline_blocks::DataType;

use crate::moves::Move;
use crate::program::{Builder, Program};

/// Which half of each move a rank does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    /// From the source into the buffer.
    Pack,
    /// From the buffer into the target.
    Unpack,
}

/// One buffer's worth of moves.
#[derive(Debug, Default)]
pub struct Segment {
    /// The length of the buffer.
    pub bytes: usize,
    /// A program for each link that has values in it, by the number given to [`Segmenter::add`].
    /// The buffer is base 0.
    pub programs: Vec<(usize, Program)>,
}

/// Builds the same segments on the sender and the receiver.
#[derive(Debug)]
pub struct Segmenter {
    half: Half,
    capacity: usize,
    segments: Vec<Segment>,
}

impl Segmenter {
    /// For segments of at most `capacity` bytes, a multiple of 64.
    pub fn new(half: Half, capacity: usize) -> Self {
        Self { half, capacity, segments: vec![Segment::default()] }
    }

    /// Appends the moves of one link.
    pub fn add(
        &mut self,
        link: usize,
        (source, target): (DataType, DataType),
        moves: impl IntoIterator<Item = Move>,
    ) {
        let (half, size, capacity) = (self.half, source.size(), self.capacity);
        let fresh = || Builder::new((source, if half == Half::Pack { source } else { target }));
        let mut builder = fresh();
        let mut used = self.segments.last().map_or(0, |open| open.bytes.next_multiple_of(8));
        for whole in moves {
            whole.cut(capacity / size / 2, &mut |part| {
                if used + part.values() * size > capacity {
                    self.close(link, std::mem::replace(&mut builder, fresh()), used);
                    self.segments.push(Segment::default());
                    used = 0;
                }
                let (pack, unpack) = part.through_buffer((used / size) as isize);
                builder.push(if half == Half::Pack { pack } else { unpack });
                used += part.values() * size;
            });
        }
        self.close(link, builder, used);
    }

    fn close(&mut self, link: usize, builder: Builder, bytes: usize) {
        let (program, open) = (builder.finish(), self.segments.last_mut().expect("one is open"));
        if program.bytes() > 0 {
            open.programs.push((link, program));
            open.bytes = bytes;
        }
    }

    /// The segments, in order.
    pub fn finish(mut self) -> Vec<Segment> {
        if self.half == Half::Unpack {
            let bytes = self.segments.iter().map(|segment| segment.bytes).sum();
            let programs = self.segments.iter_mut().flat_map(|segment| &mut segment.programs);
            programs.for_each(|(_, program)| program.part_of(bytes));
        }
        self.segments
    }
}
