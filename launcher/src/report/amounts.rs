//! Measured amounts, rounded to what a reader can use.

use std::time::Duration;

use seamline_proto::v1::{Group, Link};

use crate::words;

/// `value` to so many significant digits, with an exponent only if it is very large or small.
pub fn rounded(value: f64, digits: usize) -> String {
    exact(round(value, digits))
}

fn round(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().expect("a number reads back")
}

/// The shortest text that reads back as `value`.
pub fn exact(value: f64) -> String {
    match value == 0.0 || (1e-3..1e6).contains(&value.abs()) {
        // Adding zero turns -0 into 0.
        true => format!("{}", value + 0.0),
        false => format!("{value:e}"),
    }
}

/// `310 µs`, `4.25 s`, `2 h 5 min`.
pub fn seconds(seconds: f64) -> String {
    match Duration::try_from_secs_f64(seconds).unwrap_or_default() {
        Duration::ZERO => "0 s".into(),
        long if long.as_secs() >= 120 => words::duration(long),
        _ => scaled(seconds * 1e9, &["ns", "µs", "ms", "s"]),
    }
}

/// Seconds that are a guess: `about 9.6 ms`.
pub fn about(guess: f64) -> String {
    format!("about {}", seconds(round(guess, 2)))
}

/// `512 B`, `32.8 kB`.
pub fn bytes(bytes: f64) -> String {
    scaled(bytes, &["B", "kB", "MB", "GB", "TB", "PB"])
}

/// `38%`.
pub fn percent(part: f64, whole: f64) -> String {
    format!("{:.0}%", 100.0 * share(part, whole))
}

/// From 0 to 1, also of nothing.
pub fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (part / whole).clamp(0.0, 1.0) } else { 0.0 }
}

/// How many iterations a group has taken, in a sentence.
pub fn iterations(group: &Group) -> String {
    let Group { mean_iterations: mean, most_iterations: most, most_window, .. } = *group;
    let blocks = words::list(group.blocks.iter().cloned());
    match most {
        0 => format!("No window of {blocks} has converged."),
        _ => format!(
            "A window of {blocks} took {mean:.2} iterations on average. The most were {most}, in window {most_window}, of the {} allowed.",
            group.max_iterations
        ),
    }
}

/// The bytes of one exchange, over all routes.
pub fn load(link: &Link) -> f64 {
    link.bytes.values().map(|&bytes| bytes as f64).sum()
}

/// In the largest of `units` that fits, each a thousand of the one before.
fn scaled(value: f64, units: &[&str]) -> String {
    match units {
        [_, larger @ ..] if !larger.is_empty() && value >= 999.5 => scaled(value / 1e3, larger),
        _ => format!("{} {}", rounded(value, 3), units[0]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_short() {
        for (text, due) in [
            (seconds(0.0), "0 s"),
            (seconds(f64::NAN), "0 s"),
            (seconds(3.104e-4), "310 µs"),
            (seconds(0.9999), "1 s"),
            (seconds(7500.0), "2 h 5 min"),
            (bytes(32768.0), "32.8 kB"),
            (rounded(-1.23456e-9, 3), "-1.23e-9"),
            (rounded(0.1 + 0.2, 12), "0.3"),
            (rounded(f64::NEG_INFINITY, 3), "-inf"),
            (percent(1.0, 0.0), "0%"),
        ] {
            assert_eq!(text, due);
        }
    }
}
