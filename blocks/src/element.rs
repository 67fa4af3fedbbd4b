//! The types that a field can hold, at run time and at compile time.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The type of a field's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum DataType {
    F64,
    F32,
    I64,
    I32,
    U8,
}

/// Evaluates `$body` with `$T` standing for the Rust type of a [`DataType`].
#[macro_export]
macro_rules! with_type {
    ($data_type:expr, $T:ident => $body:expr) => {
        $crate::with_type!(@each $data_type, $T, $body, F64 f64, F32 f32, I64 i64, I32 i32, U8 u8)
    };
    (@each $data_type:expr, $T:ident, $body:expr, $($variant:ident $rust:ty),*) => {
        match $data_type {
            $($crate::DataType::$variant => {
                type $T = $rust;
                $body
            })*
        }
    };
}

impl DataType {
    /// The size of one value in bytes.
    pub fn size(self) -> usize {
        with_type!(self, T => size_of::<T>())
    }

    /// Its name in CUDA C.
    pub fn cuda_name(self) -> &'static str {
        ["double", "float", "long long", "int", "unsigned char"][self as usize]
    }

    /// Whether values are floating-point numbers.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F64 | Self::F32)
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(with_type!(self, T => std::any::type_name::<T>()))
    }
}

mod sealed {
    pub trait Sealed {}
}

/// A type that a field can hold: `f64`, `f32`, `i64`, `i32` or `u8`.
pub trait Element:
    sealed::Sealed + Copy + Default + PartialEq + fmt::Debug + Send + Sync + 'static
{
    /// Its name at run time.
    const TYPE: DataType;
    /// The nearest `f64`.
    fn to_f64(self) -> f64;
    /// As `value as Self`.
    fn from_f64(value: f64) -> Self;
    /// The sum, which wraps round for integers.
    fn plus(self, other: Self) -> Self;
    /// The negative, which wraps round for integers.
    fn negated(self) -> Self;
}

macro_rules! element {
    ($rust:ty, $variant:ident, $plus:path, $negated:path) => {
        impl sealed::Sealed for $rust {}
        impl Element for $rust {
            const TYPE: DataType = DataType::$variant;
            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }
            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                $plus(self, other)
            }
            #[inline(always)]
            fn negated(self) -> Self {
                $negated(self)
            }
        }
    };
}

element!(f64, F64, std::ops::Add::add, std::ops::Neg::neg);
element!(f32, F32, std::ops::Add::add, std::ops::Neg::neg);
element!(i64, I64, i64::wrapping_add, i64::wrapping_neg);
element!(i32, I32, i32::wrapping_add, i32::wrapping_neg);
element!(u8, U8, u8::wrapping_add, u8::wrapping_neg);
