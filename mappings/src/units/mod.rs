//! Turns two spellings of units into the scale and offset between them.
//! `fend` knows the units and does exact arithmetic. It is a calculator that guesses at names, so
//! it sees only products of the names in `names`, never a user's text.

mod factor;
mod names;
mod reader;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use self::factor::Factor;
use self::names::*;
use self::reader::{MAX_CHARACTERS, Reader};

/// A change of units: `to = scale * from + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Affine {
    /// The size of the source's unit in the target's.
    pub scale: f64,
    /// Zero, except between temperature scales.
    pub offset: f64,
}

impl Affine {
    /// Leaves every value as it is.
    pub const IDENTITY: Self = Self { scale: 1.0, offset: 0.0 };
}

/// Units that cannot be read, or cannot be converted.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum UnitsError {
    /// An unknown or ambiguous spelling, or one past a limit.
    #[error("cannot read the units {text:?}: {reason}")]
    Unreadable {
        /// The spelling, cut short if it is too long.
        text: String,
        /// What is wrong, and how to write it.
        reason: String,
    },
    /// Two spellings that are each fine, with no one factor between them.
    #[error("cannot convert {from:?} to {to:?}: {reason}")]
    Incompatible {
        /// The source's units.
        from: String,
        /// The target's units.
        to: String,
        /// Both dimensions, or what is in doubt.
        reason: String,
    },
}

/// Checks that `text` spells units, such as `W/m^2`, `kg m-2 s-1` or `degC`.
pub fn check_units(text: &str) -> Result<(), UnitsError> {
    Product::read(text).map(drop)
}

/// The step that turns values in `from` into values in `to`, each number rounded once.
///
/// Only a lone temperature has an offset: `degC/m` is the same as `K/m`.
pub fn convert_units(from: &str, to: &str) -> Result<Affine, UnitsError> {
    Product::read(from)?.convert(&Product::read(to)?).map_err(|reason| UnitsError::Incompatible {
        from: from.to_owned(),
        to: to.to_owned(),
        reason,
    })
}

/// Units as a flat product.
struct Product(Vec<Factor>);

impl Product {
    fn read(text: &str) -> Result<Self, UnitsError> {
        Reader::read(text).map(Self).map_err(|reason| UnitsError::Unreadable {
            text: text.chars().take(MAX_CHARACTERS).collect(),
            reason,
        })
    }

    fn convert(&self, target: &Self) -> Result<Affine, String> {
        if self.0 == target.0 {
            return Ok(Affine::IDENTITY);
        }
        let in_target_units = |amount: &str| number(&format!("({amount}) / ({})", target.size()));
        let scale = in_target_units(&self.size()).ok_or_else(|| self.mismatch(target))?;
        if let Some(doubt) = self.doubt(target).or_else(|| target.doubt(self)) {
            return Err(doubt.into());
        }
        let offset = match self.temperature_scale().zip(target.temperature_scale()) {
            Some((from, to)) if from != to => {
                in_target_units(&format!("((0 {from}) to kelvin) - ((0 {to}) to kelvin)"))
            }
            _ => Some(0.0),
        };
        match offset {
            Some(offset) if scale.is_normal() && offset.is_finite() => Ok(Affine { scale, offset }),
            _ => Err("the factor between them does not fit a 64-bit float".into()),
        }
    }

    fn size(&self) -> String {
        self.0.iter().map(Factor::size).collect::<Vec<_>>().join(" * ")
    }

    fn has(&self, units: &[&str]) -> bool {
        self.0.iter().any(|factor| factor.is_among(units))
    }

    fn is_one(&self) -> bool {
        self.0.iter().all(|factor| {
            matches!(factor.unit, None | Some("1")) && factor.multiple.parse() == Ok(1.0)
        })
    }

    /// The scale of a lone temperature, which a number may precede.
    fn temperature_scale(&self) -> Option<&'static str> {
        let mut units = self.0.iter().filter(|factor| factor.unit.is_some());
        let first = units.next()?;
        let is_lone = first.power == 1 && units.next().is_none();
        first.unit.filter(|_| is_lone && first.is_among(TEMPERATURES))
    }

    /// Why equal dimensions still leave the conversion open.
    fn doubt(&self, other: &Self) -> Option<&'static str> {
        let has_offset = matches!(self.temperature_scale(), Some("celsius" | "fahrenheit"));
        if has_offset && other.temperature_scale().is_none() {
            Some("one is a temperature and the other a difference of temperatures: write K")
        } else if self.has(&["hertz"]) && other.has(ANGLES)
            || self.has(&["rpm"]) && !other.has(ANGLES)
        {
            Some("turns and radians differ by 2π: write rad/s or rpm on both ends")
        } else if self.has(&[SALINITY]) && other.is_one() {
            Some("a salinity in \"1\" may be near 35 or near 0.035: write psu or kg/kg")
        } else {
            None
        }
    }

    fn mismatch(&self, target: &Self) -> String {
        let either = |units| self.has(units) || target.has(units);
        let advice = if either(LOOKALIKES) {
            " (C is the coulomb and F the farad: for temperatures write degC or degF)"
        } else if either(&[YEAR]) {
            " (years differ in length: write common_year for 365 days or julian_year for 365.25)"
        } else {
            ""
        };
        let (from, to) = (self.dimension(), target.dimension());
        format!("the first measures {from} and the second {to}{advice}")
    }

    /// The base units, which `fend` gives only when it refuses a conversion.
    fn dimension(&self) -> String {
        let refusal = calculate(&format!("({}) to {NOTHING}", self.size())).err();
        let units = refusal.as_deref().and_then(|text| text.split_once("units '"));
        match units.and_then(|(_, rest)| rest.split_once("' and")) {
            Some(("unitless", _)) => "a pure number".into(),
            Some((units, _)) => units.into(),
            None => self.size(),
        }
    }
}

fn calculate(expression: &str) -> Result<String, String> {
    let mut context = fend_core::Context::new();
    for base in [YEAR, NOTHING] {
        context.define_custom_unit_v1(base, "", "!", &fend_core::CustomUnitAttribute::None);
    }
    Ok(fend_core::evaluate(expression, &mut context)?.get_main_result().to_owned())
}

/// The value of an expression whose units cancel, from far more digits than an `f64` holds.
fn number(expression: &str) -> Option<f64> {
    let digits = calculate(&format!("(({expression}) to unitless) to 40 sf")).ok()?;
    digits.trim_start_matches("approx. ").parse().ok()
}
