//! One factor of a product of units: a name looked up with its prefix, or a number.

use super::names::{AMBIGUOUS, METRIC, OTHERS, PREFIXES};

/// A number, or a unit with its prefix, to a whole power.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Factor {
    /// A number or the name of a prefix.
    pub multiple: String,
    /// None for a bare number.
    pub unit: Option<&'static str>,
    pub power: i32,
}

impl Factor {
    pub fn named(word: &str) -> Result<Self, String> {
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

    pub fn is_among(&self, units: &[&str]) -> bool {
        self.unit.is_some_and(|unit| units.contains(&unit))
    }

    /// This factor for `fend`, with a degree standing for a difference of temperature.
    pub fn size(&self) -> String {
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
