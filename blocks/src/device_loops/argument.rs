//! What a body of CUDA C is, and what it can be given.

use std::hash::{Hash, Hasher};

use crate::field::AnyField;
use crate::storage::Intent;

/// CUDA C, and where it is written, for the compiler's messages.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Cuda<'a> {
    /// The code.
    pub text: &'a str,
    /// The file that holds it.
    pub file: &'a str,
    /// The line of that file on which it starts.
    pub line: u32,
}

/// [`Cuda`] from a string that starts on the line of this macro.
#[macro_export]
macro_rules! cuda {
    ($text:expr) => {
        $crate::Cuda { text: $text, file: file!(), line: line!() }
    };
}

/// A number for a body. There it is a `double`, a `long long` or a `bool`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Number {
    Real(f64),
    Integer(i64),
    Flag(bool),
}

macro_rules! numbers {
    ($($T:ty => $kind:ident),*) => {$(
        impl From<$T> for Number {
            fn from(value: $T) -> Self {
                Self::$kind(value.into())
            }
        }
    )*};
}
numbers!(f64 => Real, f32 => Real, i64 => Integer, i32 => Integer, u32 => Integer, bool => Flag);

impl Number {
    pub(super) fn bits(self) -> u64 {
        match self {
            Self::Real(value) => value.to_bits(),
            Self::Integer(value) => value as u64,
            Self::Flag(value) => value.into(),
        }
    }
}

/// Something that a body knows by a name.
#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    /// A field on the GPU, as `u(i, j, k, component)`. The first one gives the items to loop over.
    Field(&'a str, &'a AnyField, Intent),
    /// A number that is passed at each launch.
    Value(&'a str, Number),
    /// A number that is compiled in, so that the branches that it rules out cost nothing.
    Option(&'a str, Number),
    /// A sum, of the terms given to `name.add(x)`.
    Sum(&'a str),
    /// Likewise a minimum.
    Min(&'a str),
    /// Likewise a maximum.
    Max(&'a str),
    /// Code that goes before the body, such as functions. It sees the options.
    Prelude(Cuda<'a>),
}

impl<'a> Argument<'a> {
    /// A field that the body only reads.
    pub fn read(name: &'a str, field: &'a AnyField) -> Self {
        Self::Field(name, field, Intent::Read)
    }

    /// A field that it reads and writes.
    pub fn write(name: &'a str, field: &'a AnyField) -> Self {
        Self::Field(name, field, Intent::Write)
    }

    /// A field whose old values, ghosts included, are no longer needed.
    pub fn overwrite(name: &'a str, field: &'a AnyField) -> Self {
        Self::Field(name, field, Intent::Overwrite)
    }

    /// A number that is passed at each launch.
    pub fn value(name: &'a str, value: impl Into<Number>) -> Self {
        Self::Value(name, value.into())
    }

    /// A number that is compiled in.
    pub fn option(name: &'a str, value: impl Into<Number>) -> Self {
        Self::Option(name, value.into())
    }

    /// Whether it is a sum, a minimum or a maximum.
    pub fn is_reduction(&self) -> bool {
        matches!(self, Self::Sum(_) | Self::Min(_) | Self::Max(_))
    }

    pub(super) fn name(&self) -> Option<&'a str> {
        match *self {
            Self::Field(name, ..) | Self::Value(name, _) | Self::Option(name, _) => Some(name),
            Self::Sum(name) | Self::Min(name) | Self::Max(name) => Some(name),
            Self::Prelude(_) => None,
        }
    }
}

/// All that is compiled in, and nothing else.
impl Hash for Argument<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (std::mem::discriminant(self), self.name()).hash(state);
        match self {
            Self::Field(_, field, intent) => {
                let header = field.header();
                (field.form(), header.centring, header.ghosts, *intent == Intent::Read).hash(state)
            }
            Self::Value(_, number) => std::mem::discriminant(number).hash(state),
            Self::Option(_, number) => (std::mem::discriminant(number), number.bits()).hash(state),
            Self::Prelude(code) => code.hash(state),
            Self::Sum(_) | Self::Min(_) | Self::Max(_) => {}
        }
    }
}
