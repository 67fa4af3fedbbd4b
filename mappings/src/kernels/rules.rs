//! What a kernel does to each value. No rule fuses a multiplication and an addition, so every
//! loop and every processor gives the same bits.

use std::marker::PhantomData;

use seamline_blocks::Element;

use crate::units::Affine;

/// The new value of a target.
pub(super) trait Rule: Copy {
    type From: Copy;
    type To: Copy;
    /// Whether the target gets the source's bits.
    const COPIES: bool = false;
    /// Whether doing a value twice would change it.
    const ADDS: bool = false;

    /// `old` is called only by rules that need it.
    fn apply(self, value: Self::From, old: impl FnOnce() -> Self::To) -> Self::To;
}

/// Keeps the bits.
#[derive(Clone, Copy)]
pub(super) struct Bits<T>(PhantomData<T>);

/// Negates an integer.
#[derive(Clone, Copy)]
pub(super) struct Sign<T>(PhantomData<T>);

/// Scales, shifts and converts a float.
#[derive(Clone, Copy)]
pub(super) struct Scale<S, T>(Affine, PhantomData<(S, T)>);

/// Adds to the target.
#[derive(Clone, Copy)]
pub(super) struct Plus<T>(PhantomData<T>);

/// Adds a multiple to a target of f64.
#[derive(Clone, Copy)]
pub(super) struct AddScaled<S>(f64, PhantomData<S>);

impl<T> Bits<T> {
    pub fn new() -> Self {
        Self(PhantomData)
    }
}

impl<T> Sign<T> {
    pub fn new() -> Self {
        Self(PhantomData)
    }
}

impl<S, T> Scale<S, T> {
    pub fn new(Affine { scale, offset }: Affine) -> Self {
        // Adding -0 changes no value, where adding +0 would lose the sign of a zero.
        Self(Affine { scale, offset: if offset == 0.0 { -0.0 } else { offset } }, PhantomData)
    }
}

impl<T> Plus<T> {
    pub fn new() -> Self {
        Self(PhantomData)
    }
}

impl<S> AddScaled<S> {
    pub fn new(scale: f64) -> Self {
        Self(scale, PhantomData)
    }
}

impl<T: Copy> Rule for Bits<T> {
    type From = T;
    type To = T;
    const COPIES: bool = true;

    #[inline(always)]
    fn apply(self, value: T, _: impl FnOnce() -> T) -> T {
        value
    }
}

impl<T: Element> Rule for Sign<T> {
    type From = T;
    type To = T;

    #[inline(always)]
    fn apply(self, value: T, _: impl FnOnce() -> T) -> T {
        value.negated()
    }
}

impl<S: Element, T: Element> Rule for Scale<S, T> {
    type From = S;
    type To = T;

    #[inline(always)]
    fn apply(self, value: S, _: impl FnOnce() -> T) -> T {
        T::from_f64(self.0.scale * value.to_f64() + self.0.offset)
    }
}

impl<T: Element> Rule for Plus<T> {
    type From = T;
    type To = T;
    const ADDS: bool = true;

    #[inline(always)]
    fn apply(self, value: T, old: impl FnOnce() -> T) -> T {
        old().plus(value)
    }
}

impl<S: Element> Rule for AddScaled<S> {
    type From = S;
    type To = f64;
    const ADDS: bool = true;

    #[inline(always)]
    fn apply(self, value: S, old: impl FnOnce() -> f64) -> f64 {
        old() + self.0 * value.to_f64()
    }
}
