//! One value of a field, of whatever type: read from the contract's bytes, and written to them
//! only if the field's type can hold it.

use std::fmt;
use std::num::ParseFloatError;
use std::ops::Deref;
use std::str::FromStr;

use anyhow::Result;
use seamline_proto::v1::DataType;
use serde::Serialize;
use tonic::Status;

use super::text;

/// Whole numbers are kept apart, since a float cannot hold every id.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize)]
#[serde(untagged)]
pub enum Number {
    Whole(i128),
    Real(f64),
}

/// The little-endian bytes of one value.
pub struct Encoded([u8; 8], usize);

impl Deref for Encoded {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0[..self.1]
    }
}

impl<const N: usize> From<[u8; N]> for Encoded {
    fn from(bytes: [u8; N]) -> Self {
        let mut padded = [0; 8];
        padded[..N].copy_from_slice(&bytes);
        Self(padded, N)
    }
}

/// The bytes of one value of a type.
pub fn size(data_type: DataType) -> Result<usize, Status> {
    let unknown =
        || Status::unimplemented("the field has a type that this `seamline` does not know");
    Ok(data_type.known().ok_or_else(unknown)?.size())
}

impl Number {
    /// The value that `bytes` begins with.
    pub fn decode(data_type: DataType, bytes: &[u8]) -> Option<Self> {
        Some(match data_type {
            DataType::F64 => Self::Real(f64::from_le_bytes(*bytes.first_chunk()?)),
            DataType::F32 => Self::Real(f32::from_le_bytes(*bytes.first_chunk()?).into()),
            DataType::I64 => Self::Whole(i64::from_le_bytes(*bytes.first_chunk()?).into()),
            DataType::I32 => Self::Whole(i32::from_le_bytes(*bytes.first_chunk()?).into()),
            DataType::U8 => Self::Whole((*bytes.first()?).into()),
            DataType::Unspecified => return None,
        })
    }

    /// A real number may be rounded to a narrower float. Any other change is refused.
    pub fn encode(self, data_type: DataType) -> Result<Encoded> {
        self.fitted(data_type).ok_or_else(|| {
            let value = serde_json::to_string(&self).ok().filter(|json| json != "null");
            let (value, name) = (value.unwrap_or_else(|| self.to_string()), text::name(data_type));
            Status::invalid_argument(format!("the field's type, {name}, cannot hold {value}"))
                .into()
        })
    }

    fn fitted(self, data_type: DataType) -> Option<Encoded> {
        let is_kept_by = |rounded: f64| match self {
            Self::Whole(n) => rounded as i128 == n,
            Self::Real(x) => rounded.is_finite() == x.is_finite(),
        };
        let whole = || match self {
            Self::Whole(n) => Some(n),
            // The cast saturates, far outside every type's range.
            Self::Real(x) => (x.fract() == 0.0).then_some(x as i128),
        };
        let (double, single) = (self.real(), self.real() as f32);
        match data_type {
            DataType::F64 => is_kept_by(double).then(|| double.to_le_bytes().into()),
            DataType::F32 => is_kept_by(single.into()).then(|| single.to_le_bytes().into()),
            DataType::I64 => Some(i64::try_from(whole()?).ok()?.to_le_bytes().into()),
            DataType::I32 => Some(i32::try_from(whole()?).ok()?.to_le_bytes().into()),
            DataType::U8 => Some(u8::try_from(whole()?).ok()?.to_le_bytes().into()),
            DataType::Unspecified => None,
        }
    }

    pub fn real(self) -> f64 {
        match self {
            Self::Whole(n) => n as f64,
            Self::Real(x) => x,
        }
    }
}

impl FromStr for Number {
    type Err = ParseFloatError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self::Whole).or_else(|_| text.parse().map(Self::Real))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Whole(n) => n.fmt(f),
            Self::Real(x) => f.pad(&text::short(x)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_conversion_loses_a_value() {
        use DataType::*;
        let through = |text: &str, data_type| {
            Number::decode(data_type, &text.parse::<Number>().unwrap().encode(data_type).ok()?)
        };
        for (text, data_type, held) in [
            ("0.1", F32, Number::Real(0.1f32.into())),
            ("-inf", F32, Number::Real(f64::NEG_INFINITY)),
            ("-3.0", I32, Number::Whole(-3)),
            ("9007199254740993", I64, Number::Whole((1 << 53) + 1)),
            ("255", U8, Number::Whole(255)),
        ] {
            assert_eq!(through(text, data_type), Some(held));
        }
        for (text, data_type) in [
            ("0.5", I32),
            ("nan", I64),
            ("inf", I64),
            ("9223372036854775808.0", I64),
            ("-1", U8),
            ("1e39", F32),
            ("9007199254740993", F64),
        ] {
            assert_eq!(through(text, data_type), None, "{text}");
        }
    }
}
