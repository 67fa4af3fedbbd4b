//! The grammar of units as people write them, read into a flat product.

use super::factor::Factor;
use super::names::*;

pub(super) const MAX_CHARACTERS: usize = 100;
const MAX_NESTING: usize = 4;
/// Bounds the sum of the exponents' magnitudes, and with it the cost of exact arithmetic.
const MAX_POWERS: u32 = 24;
const NUMBERS: std::ops::RangeInclusive<f64> = 1e-30..=1e30;

/// Reads products, quotients, powers and brackets, and refuses what has two readings.
pub(super) struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    pub fn read(text: &str) -> Result<Vec<Factor>, String> {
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
