//! Large vectors in huge pages. Planning writes most of its memory only once or twice, and would
//! otherwise spend a quarter of its time on page faults.
#![allow(unsafe_code)]

use crate::arena::HUGE_PAGE;

fn advised<T>(mut vector: Vec<T>) -> Vec<T> {
    let start = vector.as_mut_ptr().cast::<u8>();
    let skipped = start.addr().next_multiple_of(HUGE_PAGE) - start.addr();
    let whole = (vector.capacity() * size_of::<T>()).saturating_sub(skipped) / HUGE_PAGE;
    if whole > 0 {
        // SAFETY: the range lies within the vector, and this advice keeps its contents.
        unsafe { libc::madvise(start.add(skipped).cast(), whole * HUGE_PAGE, libc::MADV_HUGEPAGE) };
    }
    vector
}

/// An empty vector with room for `capacity` values.
pub fn with_room<T>(capacity: usize) -> Vec<T> {
    advised(Vec::with_capacity(capacity))
}

/// A vector of zeros.
pub fn zeros<T: Default + Clone>(len: usize) -> Vec<T> {
    // For numbers this asks the allocator for zeroed memory, and so touches none of it.
    advised(vec![T::default(); len])
}

/// The values, with room for as many as there may be.
pub fn collect<T>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let values = values.into_iter();
    let (least, most) = values.size_hint();
    let mut vector = with_room(most.unwrap_or(least));
    vector.extend(values);
    vector
}
