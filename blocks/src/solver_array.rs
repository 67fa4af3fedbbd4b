//! An array that the solver owns and Seamline uses in place, with any strides.
#![allow(unsafe_code)]

use std::any::Any;

use crate::element::{DataType, Element};

/// The solver's memory for one part of one patch, ghosts included.
///
/// Its axes are the grid's and then the field's extra ones. Unless [`SolverArray::strides`] says
/// otherwise it is dense, with `i` running fastest.
#[derive(Debug)]
pub struct SolverArray {
    pub(crate) data_type: DataType,
    start: *mut u8,
    /// How many values lie from `start` on, where that is known.
    len: Option<usize>,
    first: usize,
    strides: Option<Vec<isize>>,
    shape: Option<Vec<usize>>,
    owner: Option<Box<dyn Any + Send>>,
}

// SAFETY: the memory belongs to `owner`, which is `Send`, or is vouched for by `from_raw`'s caller.
unsafe impl Send for SolverArray {}

impl<T: Element> From<Vec<T>> for SolverArray {
    fn from(mut values: Vec<T>) -> Self {
        // SAFETY: the array keeps the vector, and `len` has every access checked against it.
        let array = unsafe { Self::from_raw(T::TYPE, values.as_mut_ptr().cast()) };
        Self { len: Some(values.len()), ..array.owned_by(values) }
    }
}

impl SolverArray {
    /// The array whose lowest ghost is at `first`.
    ///
    /// # Safety
    /// Every value that the field's shape and these strides reach must stay valid until the field
    /// is dropped or rebound. Nothing else may touch them while Seamline does: in an exchange, a
    /// ghost fill, a reduction, or through a view. Arrays may overlap only in ways that the solver
    /// would survive if two threads wrote two of them at once.
    pub unsafe fn from_raw(data_type: DataType, first: *mut u8) -> Self {
        Self {
            data_type,
            start: first,
            len: None,
            first: 0,
            strides: None,
            shape: None,
            owner: None,
        }
    }

    /// Sets the distance, in values, between neighbours on each axis.
    pub fn strides(self, strides: &[isize]) -> Self {
        Self { strides: Some(strides.to_vec()), ..self }
    }

    /// Sets the position of the lowest ghost, in values from the start.
    pub fn first(self, first: usize) -> Self {
        Self { first, ..self }
    }

    /// States the extent of each axis, to have it checked against the patch.
    pub fn shape(self, shape: &[usize]) -> Self {
        Self { shape: Some(shape.to_vec()), ..self }
    }

    /// States how many values lie from the start on, to have every access checked against it.
    pub fn length(self, values: usize) -> Self {
        // A vector's own length must not be overstated.
        Self { len: Some(self.len.map_or(values, |known| known.min(values))), ..self }
    }

    /// Keeps `owner` alive for as long as the array is in use.
    pub fn owned_by(mut self, owner: impl Any + Send) -> Self {
        // The owner of a vector's memory must not be lost to a second call.
        self.owner = Some(match self.owner.take() {
            Some(first) => Box::new((first, owner)),
            None => Box::new(owner),
        });
        self
    }

    /// The vector that the array was made from, if it was.
    pub fn into_vec<T: Element>(self) -> Option<Vec<T>> {
        self.owner?.downcast().ok().map(|values| *values)
    }

    /// The address of the lowest ghost and the strides, once they are known to fit `extents`.
    pub(crate) fn locate(&self, extents: &[usize]) -> Result<(*mut u8, Vec<isize>), String> {
        let size = self.data_type.size();
        if self.start.is_null() || !self.start.addr().is_multiple_of(size) {
            return Err(format!("is at {:p}, where no {} can be", self.start, self.data_type));
        }
        if let Some(shape) = self.shape.as_ref().filter(|shape| *shape != extents) {
            return Err(format!(
                "has shape {shape:?}, but needs {extents:?}: the items with any ghosts, then the extra axes declared"
            ));
        }
        let mut strides = self.strides.clone().unwrap_or_else(|| dense_strides(extents));
        if strides.len() != extents.len() {
            return Err(format!("has strides {strides:?}, but the shape {extents:?}"));
        }
        // The stride of an axis of one item says nothing, and libraries differ in what they put.
        strides.iter_mut().zip(extents).filter(|(_, n)| **n == 1).for_each(|(s, _)| *s = 0);
        let mut axes: Vec<_> =
            strides.iter().zip(extents).map(|(&s, &n)| (s as i128, n as i128)).collect();
        axes.sort_by_key(|(stride, _)| stride.abs());
        let (mut lowest, mut highest) = (self.first as i128, self.first as i128);
        for (stride, extent) in axes.into_iter().filter(|&(_, extent)| extent > 1) {
            if stride.abs() <= highest - lowest {
                return Err(format!(
                    "overlaps itself with strides {strides:?} and shape {extents:?}"
                ));
            }
            *(if stride < 0 { &mut lowest } else { &mut highest }) += stride * (extent - 1);
        }
        let is_dense = self.strides.is_none() && self.first == 0;
        match self.len.map(|len| len as i128) {
            Some(len) if is_dense && highest + 1 != len => Err(format!(
                "has {len} values, but the shape {extents:?}, ghosts included, needs {}",
                highest + 1
            )),
            Some(len) if lowest < 0 || highest >= len => Err(format!(
                "has {len} values, but the shape {extents:?}, ghosts included, takes values {lowest} to {highest}"
            )),
            None if (highest - lowest) * size as i128 >= 1 << 56 => {
                Err(format!("has strides {strides:?}, which reach beyond any memory"))
            }
            _ => Ok((self.start.wrapping_add(self.first * size), strides)),
        }
    }
}

/// The strides of a dense array whose first axis runs fastest.
pub(crate) fn dense_strides(extents: &[usize]) -> Vec<isize> {
    let next = |stride: &mut isize, &extent: &usize| {
        Some(std::mem::replace(stride, stride.saturating_mul(extent as isize)))
    };
    extents.iter().scan(1, next).collect()
}
