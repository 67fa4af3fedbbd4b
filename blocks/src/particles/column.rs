//! One value for each particle of a rank, in one array whose type is known at run time.
//! Memory that another language may still see is never freed: its handle inherits it.
#![allow(unsafe_code)]

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::element::{DataType, Element};
use crate::wide::prefetch;
use crate::with_type;

/// An array that grows and shrinks.
#[derive(Debug)]
pub struct Column {
    data_type: DataType,
    /// Words are aligned for every type.
    words: Vec<i64>,
    len: usize,
    /// Who gets the words when the column is done with them.
    heir: Option<Arc<OnceLock<Vec<i64>>>>,
}

/// A column as another language sees it.
#[derive(Clone, Debug)]
pub struct RawColumn {
    /// The first value. The others follow without gaps.
    pub address: *mut u8,
    /// The number of values.
    pub len: usize,
    /// Their type.
    pub data_type: DataType,
    /// Keeps that memory allocated. It stops being the column when particles come, go or move.
    pub keep_alive: Arc<dyn Any + Send + Sync>,
}

/// Borrowed values of a type that is known at run time. Any slice of numbers turns into it.
#[derive(Clone, Copy, Debug)]
pub struct Values<'a> {
    data_type: DataType,
    /// Aligned for that type.
    bytes: &'a [u8],
}

impl<'a, T: Element> From<&'a [T]> for Values<'a> {
    fn from(values: &'a [T]) -> Self {
        // SAFETY: an element is a plain number.
        let bytes =
            unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) };
        Self { data_type: T::TYPE, bytes }
    }
}

impl<'a, T: Element> From<&'a Vec<T>> for Values<'a> {
    fn from(values: &'a Vec<T>) -> Self {
        values.as_slice().into()
    }
}

impl<'a, T: Element, const N: usize> From<&'a [T; N]> for Values<'a> {
    fn from(values: &'a [T; N]) -> Self {
        values.as_slice().into()
    }
}

impl<'a> Values<'a> {
    /// Their type.
    pub fn data_type(&self) -> DataType {
        self.data_type
    }

    pub(super) fn len(&self) -> usize {
        self.bytes.len() / self.data_type.size()
    }

    pub(super) fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The values, whose type the caller has checked.
    #[inline]
    pub fn typed<T: Element>(&self) -> &'a [T] {
        assert_eq!(T::TYPE, self.data_type);
        let len = self.bytes.len() / size_of::<T>();
        // SAFETY: the bytes are those of a slice of this type.
        unsafe { std::slice::from_raw_parts(self.bytes.as_ptr().cast(), len) }
    }

    /// One value, as the nearest `f64`.
    #[inline(always)]
    pub fn get(&self, row: usize) -> f64 {
        with_type!(self.data_type, T => self.typed::<T>()[row].to_f64())
    }

    /// Asks for some rows that will be needed soon, which need not exist.
    #[inline(always)]
    pub(super) fn prefetch(&self, rows: Range<usize>) {
        let size = self.data_type.size();
        for byte in (size * rows.start..size * rows.end).step_by(64) {
            prefetch(self.bytes.as_ptr().wrapping_add(byte));
        }
    }
}

impl Column {
    /// A column of no values.
    pub fn new(data_type: DataType) -> Self {
        Self { data_type, words: Vec::new(), len: 0, heir: None }
    }

    /// Its values.
    #[inline]
    pub fn values(&self) -> Values<'_> {
        let bytes = Values::from(&self.words).bytes;
        Values { data_type: self.data_type, bytes: &bytes[..self.len * self.data_type.size()] }
    }

    /// Its values for writing, whose type the caller has checked.
    #[inline]
    pub fn typed_mut<T: Element>(&mut self) -> &mut [T] {
        assert_eq!(T::TYPE, self.data_type);
        // SAFETY: the words hold `len` values of this type, for which all bits are valid.
        unsafe { std::slice::from_raw_parts_mut(self.words.as_mut_ptr().cast(), self.len) }
    }

    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        let len = self.len * self.data_type.size();
        // SAFETY: as above.
        unsafe { std::slice::from_raw_parts_mut(self.words.as_mut_ptr().cast(), len) }
    }

    /// Sets one value, as `value as T`.
    #[inline]
    pub fn set(&mut self, row: usize, value: f64) {
        with_type!(self.data_type, T => self.typed_mut::<T>()[row] = T::from_f64(value))
    }

    /// Its address, and a handle that keeps the memory.
    pub fn raw(&mut self) -> RawColumn {
        let keep_alive = self.heir.get_or_insert_default().clone();
        let address = self.words.as_mut_ptr().cast();
        RawColumn { address, len: self.len, data_type: self.data_type, keep_alive }
    }

    /// Drops values from the end, or adds zeros there.
    pub(super) fn resize(&mut self, len: usize) {
        let (size, old) = (self.data_type.size(), self.len);
        let words = (len * size).div_ceil(8);
        // The spare room is never touched, and spares a copy each time a few particles arrive.
        let room = words + words / 8;
        self.words.truncate(words);
        if words > self.words.capacity() || room < self.words.capacity() / 4 {
            if let Some(heir) = self.heir.take().filter(|heir| Arc::strong_count(heir) > 1) {
                let copy = self.words.clone();
                heir.get_or_init(|| std::mem::replace(&mut self.words, copy));
            }
            self.words.reserve_exact(room - self.words.len());
            self.words.shrink_to(room);
        }
        self.words.resize(words, 0);
        self.len = len;
        let last_word = self.bytes_mut().iter_mut().skip(old * size);
        last_word.take(8).for_each(|byte| *byte = 0);
    }

    /// Adds values of its own type, given as bytes.
    pub(super) fn extend(&mut self, bytes: &[u8]) {
        let (old, size) = (self.len, self.data_type.size());
        self.resize(old + bytes.len() / size);
        self.bytes_mut()[old * size..].copy_from_slice(bytes);
    }
}

impl Clone for Column {
    fn clone(&self) -> Self {
        Self { words: self.words.clone(), heir: None, ..*self }
    }
}

impl Drop for Column {
    fn drop(&mut self) {
        if let Some(heir) = &self.heir {
            heir.get_or_init(|| std::mem::take(&mut self.words));
        }
    }
}
