//! Letters of long arrays of numbers, which travel as they lie in memory. For these, serde's pass
//! over each number would cost as much as the search that they serve.

use bytemuck::Pod;
use seamline_blocks::pages;

/// A letter that is being written.
pub(super) struct Letter(pub Vec<u8>);

impl Letter {
    /// With room for a few arrays of this many bytes in all.
    pub fn new(bytes: usize) -> Self {
        Self(pages::with_room(bytes + 64))
    }

    /// Adds an array.
    #[inline]
    pub fn with<T: Pod>(mut self, values: impl IntoIterator<Item = T>) -> Self {
        let start = self.0.len();
        self.0.extend(0usize.to_ne_bytes());
        values.into_iter().for_each(|value| self.0.extend_from_slice(bytemuck::bytes_of(&value)));
        let len = self.0.len() - start - size_of::<usize>();
        self.0[start..][..size_of::<usize>()].copy_from_slice(&len.to_ne_bytes());
        self
    }
}

/// Takes the bytes of the next array from the rest of a letter.
pub(super) fn take_bytes<'a>(rest: &mut &'a [u8]) -> &'a [u8] {
    let (len, after) = rest.split_first_chunk().expect("all ranks take the same steps");
    let array;
    (array, *rest) = after.split_at(usize::from_ne_bytes(*len));
    array
}

/// The values in an array, or in a part of it.
#[inline]
pub(super) fn values<T: Pod>(bytes: &[u8]) -> impl ExactSizeIterator<Item = T> {
    bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned)
}

/// Takes the values of the next array.
#[inline]
pub(super) fn take<'a, T: Pod>(
    rest: &mut &'a [u8],
) -> impl ExactSizeIterator<Item = T> + use<'a, T> {
    values(take_bytes(rest))
}
