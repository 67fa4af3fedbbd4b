//! The leaves of a case file: values that know their place, and numbers and words that are
//! taken however a person would write them.

use std::fmt;
use std::ops::Deref;

use serde::de::{Error, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use crate::model::Span;

/// A value and where it is written.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(transparent)]
pub(crate) struct At<T>(Spanned<T>);

impl<T> At<T> {
    pub fn span(&self) -> Span {
        self.0.span()
    }
}

impl<T> Deref for At<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.get_ref()
    }
}

/// A whole number, written as `2` or `2.0`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Whole(pub i64);

impl<'de> Deserialize<'de> for Whole {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(WholeVisitor)
    }
}

struct WholeVisitor;

impl Visitor<'_> for WholeVisitor {
    type Value = Whole;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a whole number")
    }

    fn visit_i64<E: Error>(self, n: i64) -> Result<Whole, E> {
        Ok(Whole(n))
    }

    fn visit_f64<E: Error>(self, x: f64) -> Result<Whole, E> {
        // The cast saturates, and whatever lies that far out fails its range check.
        let whole = (x.fract() == 0.0).then_some(Whole(x as i64));
        whole.ok_or_else(|| E::invalid_value(Unexpected::Float(x), &self))
    }
}

/// An argument or an environment value. One without quotes is passed on as it is written.
#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
#[serde(untagged, expecting = "expected text or a number")]
pub(crate) enum Word {
    Text(String),
    Number(#[expect(dead_code, reason = "its spelling is used")] f64),
    Bool(#[expect(dead_code, reason = "its spelling is used")] bool),
}
