//! Turns two spellings of units into the scale and offset between them.
//! `fend` knows the units and does exact arithmetic. It is a calculator that guesses at names, so
//! it sees only products of the names listed here, never a user's text.

use serde::{Deserialize, Serialize};

const MAX_CHARACTERS: usize = 100;
const MAX_NESTING: usize = 4;
/// Bounds the sum of the exponents' magnitudes, and with it the cost of exact arithmetic.
const MAX_POWERS: u32 = 24;
const NUMBERS: std::ops::RangeInclusive<f64> = 1e-30..=1e30;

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

/// Symbols, separated by spaces, and the name that is both `fend`'s and a spelling of its own.
const PREFIXES: &[(&str, &str)] = &[
    ("Y", "yotta"),
    ("Z", "zetta"),
    ("E", "exa"),
    ("P", "peta"),
    ("T", "tera"),
    ("G", "giga"),
    ("M", "mega"),
    ("k", "kilo"),
    ("h", "hecto"),
    ("da", "deca"),
    ("d", "deci"),
    ("c", "centi"),
    ("m", "milli"),
    ("u \u{b5} \u{3bc}", "micro"),
    ("n", "nano"),
    ("p", "pico"),
    ("f", "femto"),
    ("a", "atto"),
    ("z", "zepto"),
    ("y", "yocto"),
];

/// Units that take prefixes: their symbols, and their names, of which the first is `fend`'s.
const METRIC: &[(&str, &str)] = &[
    ("m", "meter metre"),
    ("g", "gram"),
    ("s sec", "second"),
    ("K", "kelvin"),
    ("A", "ampere"),
    ("mol", "mole"),
    ("cd", "candela"),
    ("rad", "radian"),
    ("sr", "steradian"),
    ("Hz", "hertz"),
    ("N", "newton"),
    ("Pa", "pascal"),
    ("J", "joule"),
    ("W", "watt"),
    ("C", "coulomb"),
    ("V", "volt"),
    ("F", "farad"),
    ("\u{3a9} \u{2126} Ohm", "ohm"),
    ("S", "siemens"),
    ("Wb", "weber"),
    ("T", "tesla"),
    ("H", "henry"),
    ("lm", "lumen"),
    ("lx", "lux"),
    ("Bq", "becquerel"),
    ("Gy", "gray"),
    ("", "sievert"),
    ("kat", "katal"),
    ("L l", "liter litre"),
    ("bar", "bar"),
    ("atm", "atmosphere"),
    ("Torr", "Torr torr"),
    ("eV", "electron_volt electronvolt"),
    ("Wh", "Wh"),
    ("cal", "calorie"),
    ("P", "poise"),
    ("St", "stokes"),
    ("G", "gauss"),
    ("", "tonne"),
];

/// Units that take no prefix: their spellings, and what to tell `fend`.
const OTHERS: &[(&str, &str)] = &[
    ("dimensionless unitless", "1"),
    ("% percent", "percent"),
    ("‰ permil", "1e-3"),
    ("psu PSU", SALINITY),
    ("ppm ppmv", "ppm"),
    ("ppb ppbv", "ppb"),
    ("min minute minutes", "minute"),
    ("h hr hour hours", "hour"),
    ("d day days", "day"),
    ("week weeks", "week"),
    ("yr year years", YEAR),
    ("common_year", "common_year"),
    ("julian_year", "julian_year"),
    ("degK deg_K degree_K degrees_K °K Kelvin", "kelvin"),
    ("degC deg_C degree_C degrees_C °C ℃ celsius Celsius", "celsius"),
    ("degree_Celsius degrees_Celsius degree_celsius degrees_celsius", "celsius"),
    ("degF deg_F degree_F degrees_F °F ℉ fahrenheit Fahrenheit", "fahrenheit"),
    ("degree_Fahrenheit degrees_Fahrenheit", "fahrenheit"),
    ("degR °R rankine", "rankine"),
    ("deg degree degrees ° degree_north degrees_north degree_east degrees_east", "degree"),
    ("arcmin", "arcmin"),
    ("arcsec", "arcsec"),
    ("rpm", "rpm"),
    ("micron microns", "micron"),
    ("\u{c5} \u{212b} angstrom", "1e-10 meter"),
    ("au", "astronomical_unit"),
    ("in inch inches", "inch"),
    ("ft foot feet", "foot"),
    ("yd yard yards", "yard"),
    ("mi mile miles", "mile"),
    ("nmi nautical_mile", "nautical_mile"),
    ("ha hectare hectares", "hectare"),
    ("barn", "barn"),
    ("kn knot knots", "knot"),
    ("mph", "mph"),
    ("sverdrup sverdrups", "1e6 meter^3 / second"),
    ("t", "tonne"),
    ("Mt", "megatonne"),
    ("Gt", "gigatonne"),
    ("lb lbm pound pounds", "pound"),
    ("slug slugs", "lbf second^2 / foot"),
    ("lbf", "lbf"),
    ("dyn dyne dynes", "1e-5 newton"),
    ("erg ergs", "erg"),
    ("Btu BTU", "1055.05585262 joule"),
    ("psi", "psi"),
    ("mmHg", "133.322387415 pascal"),
];

const SALINITY: &str = "gram / kilogram";
/// A dimension of its own, because models disagree on its length.
const YEAR: &str = "year";
/// A dimension that nothing has.
const NOTHING: &str = "nothing";
const ANGLES: &[&str] = &["radian", "degree", "arcmin", "arcsec", "rpm"];
const TEMPERATURES: &[&str] = &["kelvin", "rankine", "celsius", "fahrenheit"];
/// The units whose symbols get written for temperatures.
const LOOKALIKES: &[&str] = &["coulomb", "farad"];

/// Spellings that are in use with more than one meaning, and what to write.
const AMBIGUOUS: &[(&str, &str)] = &[
    ("Sv", "sverdrup or sievert"),
    ("a", "year, or A for amperes"),
    ("mb", "mbar"),
    ("kt", "knot or kilotonne"),
    ("ppt", "1e-3 or 1e-12"),
    ("ton", "tonne, or 2000 lb"),
    ("month", "a number of days, as in mm/(30 day)"),
    ("M", "mol/L, or m for metres"),
];

/// A number, or a unit with its prefix, to a whole power.
#[derive(Clone, Debug, PartialEq)]
struct Factor {
    /// A number or the name of a prefix.
    multiple: String,
    /// None for a bare number.
    unit: Option<&'static str>,
    power: i32,
}

impl Factor {
    fn named(word: &str) -> Result<Self, String> {
        let factor = |multiple: &str, unit| Self { multiple: multiple.into(), unit, power: 1 };
        if let Some(&(_, unit)) = OTHERS.iter().find(|(spellings, _)| lists(spellings, word)) {
            return Ok(factor("1", Some(unit)));
        }
        for &(short, long) in [("", "")].iter().chain(PREFIXES) {
            for &(symbols, names) in METRIC {
                let mut after_short = short.split(' ').filter_map(|short| word.strip_prefix(short));
                let is_name = |name: &str| {
                    lists(names, name) || lists(names, name.strip_suffix('s').unwrap_or(name))
                };
                if after_short.any(|symbol| lists(symbols, symbol))
                    || word.strip_prefix(long).is_some_and(is_name)
                {
                    let multiple = if long.is_empty() { "1" } else { long };
                    return Ok(factor(multiple, names.split(' ').next()));
                }
            }
        }
        Err(match AMBIGUOUS.iter().find(|(spelling, _)| *spelling == word) {
            Some((_, advice)) => format!("{word:?} has more than one meaning: write {advice}"),
            None => format!(
                "{word:?} is not a known unit: case matters (Pa, kg), and a product needs a \
                 space (N m)"
            ),
        })
    }

    fn is_among(&self, units: &[&str]) -> bool {
        self.unit.is_some_and(|unit| units.contains(&unit))
    }

    /// This factor for `fend`, with a degree standing for a difference of temperature.
    fn size(&self) -> String {
        let unit = match self.unit.unwrap_or("1") {
            "celsius" => "kelvin",
            "fahrenheit" => "rankine",
            unit => unit,
        };
        format!("(({}) * ({unit}))^({})", self.multiple, self.power)
    }
}

fn lists(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|listed| listed == word)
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

/// Reads products, quotients, powers and brackets, and refuses what has two readings.
struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn read(text: &str) -> Result<Vec<Factor>, String> {
        if text.chars().nth(MAX_CHARACTERS).is_some() {
            return Err(format!("units may have at most {MAX_CHARACTERS} characters"));
        }
        if matches!(text.trim(), "" | "-") {
            return Err("write \"1\" for a pure number".into());
        }
        let plain = Self::plain(text);
        let mut reader = Reader { rest: &plain };
        let factors = reader.product(0)?;
        if !reader.rest.is_empty() {
            return Err("a \")\" has no \"(\"".into());
        }
        if factors.iter().map(|factor| factor.power.unsigned_abs()).sum::<u32>() > MAX_POWERS {
            return Err(Self::too_high());
        }
        Ok(factors)
    }

    /// The same text with ASCII operators, and with `^` before each run of superscripts.
    fn plain(text: &str) -> String {
        let mut plain = String::new();
        let mut was_raised = false;
        for next in text.replace("**", "^").replace(['·', '⋅', '×'], "*").replace('−', "-").chars()
        {
            let mut superscripts = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻".chars().zip("0123456789+-".chars());
            let lowered = superscripts.find(|&(raised, _)| raised == next).map(|(_, low)| low);
            if lowered.is_some() && !was_raised {
                plain.push('^');
            }
            was_raised = lowered.is_some();
            plain.push(lowered.unwrap_or(next));
        }
        plain
    }

    fn product(&mut self, depth: usize) -> Result<Vec<Factor>, String> {
        if depth > MAX_NESTING {
            return Err(format!("brackets may nest at most {MAX_NESTING} deep"));
        }
        let mut factors = Vec::new();
        let mut has_divided = false;
        loop {
            self.take(char::is_whitespace);
            let is_first = factors.is_empty();
            if !is_first && (self.rest.is_empty() || self.rest.starts_with(')')) {
                return Ok(factors);
            }
            let divides = self.skip(&['/']);
            if !divides && !is_first {
                self.skip(&['*', '.']);
            }
            self.take(char::is_whitespace);
            let group = self.group(depth, is_first && !divides)?;
            if has_divided && !divides {
                return Err("a product after \"/\" has two readings: use brackets, as in \
                            J/(kg K), or exponents, as in J kg-1 K-1"
                    .into());
            }
            has_divided |= divides;
            let sign = if divides { -1 } else { 1 };
            factors.extend(group.into_iter().map(|one| Factor { power: one.power * sign, ..one }));
        }
    }

    /// A name, a number or a product in brackets, with its exponent.
    fn group(&mut self, depth: usize, leads: bool) -> Result<Vec<Factor>, String> {
        let mut factors = if self.skip(&['(']) {
            let inner = self.product(depth + 1)?;
            if !self.skip(&[')']) {
                return Err("a \"(\" has no \")\"".into());
            }
            inner
        } else if self.rest.starts_with(|next: char| next.is_ascii_digit()) {
            if !leads {
                return Err("a number must come first, as in 1e-3 kg or L/(100 km), and an \
                            exponent is a whole number that touches its unit, as in m2 or m^-2"
                    .into());
            }
            vec![self.number()?]
        } else {
            match self.take(|next| next.is_alphabetic() || "_%‰°℃℉".contains(next)) {
                "" if self.rest.is_empty() => return Err("a unit is missing at the end".into()),
                "" => return Err(format!("expected a unit at {:?}, as in W m-2", self.rest)),
                word => vec![self.unit(word)?],
            }
        };
        let exponent = self.exponent()?;
        factors.iter_mut().for_each(|factor| factor.power *= exponent);
        if factors.iter().any(|factor| factor.power.unsigned_abs() > MAX_POWERS) {
            return Err(Self::too_high());
        }
        Ok(factors)
    }

    fn unit(&self, word: &str) -> Result<Factor, String> {
        let factor = Factor::named(word)?;
        // "deg K" would otherwise be read as π/180 kelvin.
        let next =
            Reader { rest: self.rest.trim_start_matches([' ', '.']) }.take(char::is_alphabetic);
        let is_scale = |next: Factor| next.is_among(TEMPERATURES) || next.is_among(LOOKALIKES);
        if factor.is_among(&["degree"]) && Factor::named(next).is_ok_and(is_scale) {
            return Err("a degree alone is an angle: for temperatures write degC, degF or K".into());
        }
        Ok(factor)
    }

    fn number(&mut self) -> Result<Factor, String> {
        // The longest that parses, which leaves the "e" of "2eV" to the unit.
        let ends = (1..=self.rest.len()).rev();
        let mut numbers = ends.filter_map(|end| Some((end, self.rest.get(..end)?.parse().ok()?)));
        let (end, value): (usize, f64) = numbers.next().expect("a digit comes first");
        self.rest = &self.rest[end..];
        if !NUMBERS.contains(&value) {
            let (least, most) = NUMBERS.into_inner();
            return Err(format!("a number must lie between {least:e} and {most:e}"));
        }
        if self.rest.starts_with(['-', '+']) {
            return Err("write a power of ten as 1e-3 or 10^-3".into());
        }
        Ok(Factor { multiple: format!("{value:e}"), unit: None, power: 1 })
    }

    fn exponent(&mut self) -> Result<i32, String> {
        let is_marked = self.rest.trim_start().starts_with('^');
        if is_marked {
            self.rest = self.rest.trim_start()[1..].trim_start();
        }
        // "m(2)" would otherwise be read as two metres.
        let bracket = self.rest.strip_prefix('(').unwrap_or_default();
        let is_marked = is_marked || bracket.starts_with(Self::is_in_exponent);
        let is_bracketed = is_marked && self.skip(&['(']);
        let digits = self.take(Self::is_in_exponent);
        if digits.is_empty() && !is_marked {
            return Ok(1);
        }
        let exponent = digits.parse::<i8>().ok().filter(|&exponent| exponent != 0);
        match exponent {
            Some(exponent) if !is_bracketed || self.skip(&[')']) => Ok(exponent.into()),
            _ => Err(format!(
                "an exponent is a whole number from 1 to {MAX_POWERS} with its sign, as in m2 or \
                 m^-2, and a product needs a space, as in N m"
            )),
        }
    }

    fn is_in_exponent(next: char) -> bool {
        next.is_ascii_digit() || next == '-' || next == '+'
    }

    fn too_high() -> String {
        format!("the exponents, without their signs, may add up to at most {MAX_POWERS}")
    }

    fn skip(&mut self, any_of: &[char]) -> bool {
        self.rest.strip_prefix(any_of).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(|next| !belongs(next)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_units_give_the_identity_in_any_spelling() {
        let families = [
            "W/m^2|W m-2|W.m-2|W m**-2|W/m2|W/m²|W·m⁻²|W*m^(-2)|W m(-2)| watts / metre ^ 2 |kg s-3",
            "kg m-2 s-1|kg/m2/s|kg/(m^2 s)|kg.m-2.s-1|kg (m2 s)-1|Pa s/m",
            "J/(kg K)|J/kg/K|J kg-1 degC-1|m2 s-2 K-1|1e-3 kJ/(kg °C)",
            "1/s|s-1|/s|s^−1|Hz",
            "rad/s|s-1",
            "1|kg/kg|dimensionless|100 %|1.0",
            "1e-3|g/kg|psu|0.001|10^-3|10⁻³|10**-3|1.E-3|‰",
            "1e3|10³|km/m",
            "degC|°C|degree_Celsius|(celsius)|degC^1",
            "degC/m|K/m|mK/mm",
            "hPa|mbar|millibars|100 Pa|100Pa",
            "\u{b5}m|\u{3bc}m|um|micron|micrometres",
            "deg2|degrees^2|3600 arcmin2",
            "m/yr|m year-1|1000 mm/yr",
        ];
        for family in families {
            for (from, to) in family.split('|').flat_map(|a| family.split('|').map(move |b| (a, b)))
            {
                assert_eq!(convert_units(from, to), Ok(Affine::IDENTITY), "{from} to {to}");
            }
        }
    }

    /// The answers follow from the units' definitions. A quotient of two floats that are whole
    /// numbers is correctly rounded, and so is a literal.
    #[test]
    fn factors_are_correctly_rounded() {
        let table = [
            ("degC", "K", 1.0, 273.15),
            ("K", "degC", 1.0, -273.15),
            ("degC", "degF", 1.8, 32.0),
            ("degF", "degC", 5.0 / 9.0, -160.0 / 9.0),
            ("degF", "K", 5.0 / 9.0, 45967.0 / 180.0),
            ("degF", "degR", 1.0, 459.67),
            ("degC", "mK", 1000.0, 273150.0),
            ("0.1 degC", "K", 0.1, 273.15),
            ("degF/ft", "K/m", 6250.0 / 3429.0, 0.0),
            ("degC2", "K2", 1.0, 0.0),
            ("mm/day", "m/s", 1.0 / 86_400_000.0, 0.0),
            ("km/h", "m s-1", 5.0 / 18.0, 0.0),
            ("knot", "m/s", 463.0 / 900.0, 0.0),
            ("m/common_year", "m/s", 1.0 / 31_536_000.0, 0.0),
            ("dm2", "m2", 0.01, 0.0),
            ("g/cm3", "kg m-3", 1000.0, 0.0),
            ("dbar", "Pa", 1e4, 0.0),
            ("Torr", "Pa", 101_325.0 / 760.0, 0.0),
            ("psi", "Pa", 44_482_216_152_605.0 / 6_451_600_000.0, 0.0),
            ("dyn/cm2", "Pa", 0.1, 0.0),
            ("cP", "Pa s", 1e-3, 0.0),
            ("cSt", "m2/s", 1e-6, 0.0),
            ("erg", "J", 1e-7, 0.0),
            ("kWh", "MJ", 3.6, 0.0),
            ("kcal/mol", "J/mol", 4184.0, 0.0),
            ("2eV", "J", 3.204353268e-19, 0.0),
            ("G", "T", 1e-4, 0.0),
            ("mC", "A s", 1e-3, 0.0),
            ("sverdrup", "m3/s", 1e6, 0.0),
            ("Gt", "Pg", 1.0, 0.0),
            ("%", "1", 0.01, 0.0),
            ("psu", "kg/kg", 1e-3, 0.0),
            ("deg", "rad", 0.017453292519943295, 0.0),
            ("rad", "deg", 57.29577951308232, 0.0),
            ("rpm", "rad/s", 0.10471975511965978, 0.0),
            ("deg/K", "rad/K", 0.017453292519943295, 0.0),
            ("Ym6", "ym6", 1e288, 0.0),
        ];
        for (from, to, scale, offset) in table {
            assert_eq!(convert_units(from, to), Ok(Affine { scale, offset }), "{from} to {to}");
        }
    }

    #[test]
    fn every_listed_name_reaches_the_library() {
        let metric = METRIC.iter().flat_map(|&(symbols, names)| [symbols, names]);
        let lists = metric.chain(OTHERS.iter().map(|&(spellings, _)| spellings));
        for name in lists.flat_map(str::split_whitespace) {
            let thrice = convert_units(&format!("3 {name}"), name);
            assert_eq!(thrice, Ok(Affine { scale: 3.0, offset: 0.0 }), "{name}");
        }
        let powers =
            [24, 21, 18, 15, 12, 9, 6, 3, 2, 1, -1, -2, -3, -6, -9, -12, -15, -18, -21, -24];
        for (symbol, power) in "Y Z E P T G M k h da d c m u n p f a z y".split(' ').zip(powers) {
            let same = convert_units(&format!("{symbol}m"), &format!("1e{power} m"));
            assert_eq!(same, Ok(Affine::IDENTITY), "{symbol}");
        }
    }

    #[test]
    fn a_doubtful_spelling_says_how_to_write_it() {
        let long = "m ".repeat(500_000);
        let table = [
            ("W/m K", "J/(kg K)"),
            ("J/kg K", "J/(kg K)"),
            ("J/kg*K", "J/(kg K)"),
            ("kg/m2.s", "J/(kg K)"),
            ("deg K", "write degC"),
            ("degrees Celsius", "write degC"),
            ("W/(m ° C)", "write degC"),
            ("W m-1 deg C-1", "write degC"),
            ("pa", "case matters"),
            ("Nm", "needs a space"),
            ("N-m", "needs a space"),
            ("pi", "not a known unit"),
            ("USD", "not a known unit"),
            ("Sv", "sverdrup or sievert"),
            ("m/a", "write year"),
            ("m^1/2", "whole number"),
            ("m^0.5", "whole number"),
            ("m^(1/2)", "whole number"),
            ("m2.5", "whole number"),
            ("m 2", "touches its unit"),
            ("m -2", "expected a unit"),
            ("10-3", "10^-3"),
            ("", "write \"1\""),
            ("m/", "missing at the end"),
            ("()", "expected a unit"),
            ("(m", "has no \")\""),
            ("m)", "has no \"(\""),
            ("0 m", "between 1e-30 and 1e30"),
            ("1e999999999", "between 1e-30 and 1e30"),
            ("m^99999999999", "from 1 to 24"),
            ("((m9)9)9", "at most 24"),
            ("m20 s-20", "at most 24"),
            ("(((((m)))))", "at most 4 deep"),
            (&long, "at most 100 characters"),
        ];
        for (text, advice) in table {
            let message = check_units(text).expect_err(text).to_string();
            assert!(message.contains(advice) && message.len() < 300, "{message}");
        }
    }

    #[test]
    fn a_refused_conversion_says_why() {
        let table = [
            ("N", "Pa", "kilogram meter / second^2 and the second kilogram meter^-1 second^-2"),
            ("%", "m", "a pure number and the second meter"),
            ("C", "K", "write degC"),
            ("degC", "F", "write degC or degF"),
            ("m/yr", "m/s", "common_year"),
            ("degC", "K m/m", "difference of temperatures"),
            ("rad/s", "Hz", "2π"),
            ("rpm", "1/s", "2π"),
            ("1", "psu", "write psu or kg/kg"),
            ("Ym24", "ym24", "does not fit"),
            ("ym24", "Ym24", "does not fit"),
        ];
        for (from, to, reason) in table {
            let message = convert_units(from, to).expect_err(from).to_string();
            assert!(message.contains(reason), "{message}");
        }
    }
}
