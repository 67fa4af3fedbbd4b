//! The contract's values in words: numbers, moments, parameters, and tables of them.
//! The printed commands and the live view share these, so that both read alike.

use std::fmt::Debug;
use std::time::Duration;

use seamline_proto::v1::{Block, Group, State, Status, Value};
use unicode_width::UnicodeWidthStr;

use crate::words;

pub fn escape_controls(text: &str, escape: impl Fn(char) -> String) -> String {
    text.chars().fold(String::with_capacity(text.len()), |mut plain, c| {
        match c.is_control() {
            true => plain += &escape(c),
            false => plain.push(c),
        }
        plain
    })
}

/// Someone's text on one line. What a terminal would obey is spelt out, so names stay distinct.
pub fn plain(text: &str) -> String {
    escape_controls(text, |c| c.escape_default().to_string())
}

/// A value of one of the contract's enums, such as `running` or `f64`.
pub fn name(value: impl Debug) -> String {
    format!("{value:?}").to_lowercase()
}

/// A number to at most so many significant digits.
pub fn digits(x: f64, digits: usize) -> String {
    let x: f64 = format!("{x:.*e}", digits - 1).parse().expect("Rust reads what it writes");
    match x == 0.0 || (1e-4..10f64.powi(digits as i32)).contains(&x.abs()) {
        true => format!("{x}"),
        false => format!("{x:e}"),
    }
}

/// A number for a glance.
pub fn short(x: f64) -> String {
    digits(x, 6)
}

/// A simulated time, without the rounding error of its product.
pub fn time(t: f64) -> String {
    digits(t, 12)
}

pub fn seconds(seconds: f64) -> String {
    words::duration(Duration::try_from_secs_f64(seconds).unwrap_or_default())
}

/// The moment at which so many windows are over.
pub fn moment(window: u64, t: f64) -> String {
    format!("{}, t = {}", words::boundary(window), time(t))
}

/// A parameter as a case file would give it.
pub fn param(value: &Value) -> String {
    value.to_param().map(|param| param.to_string()).unwrap_or_default()
}

/// `64 x 32`.
pub fn shape(extents: &[u64]) -> String {
    extents.iter().map(u64::to_string).collect::<Vec<_>>().join(" x ")
}

/// `window 10 of 100 (10%), t = 0.1 of 1`.
pub fn progress(status: &Status) -> String {
    let Status { window, windows, .. } = *status;
    let percent = u128::from(window) * 100 / u128::from(windows.max(1));
    let (now, end) = (time(status.time), time(status.end));
    format!("window {window} of {windows} ({percent}%), t = {now} of {end}")
}

/// `12 s so far, about 50 s left`.
pub fn clock(status: &Status) -> String {
    let elapsed = seconds(status.elapsed_seconds);
    if status.state().is_final() {
        return format!("ran for {elapsed}");
    }
    let roughly = |time: f64| seconds(time.ceil());
    let parts = [
        Some(format!("{} so far", roughly(status.elapsed_seconds))),
        status.seconds_left.map(|left| format!("about {} left", roughly(left))),
        status.step_until.map(|goal| format!("stepping to window {goal}")),
        status.pause_seconds_left.map(|left| format!("resumes in {}", roughly(left))),
        (status.pending > 0).then(|| words::count(status.pending, "command") + " pending"),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// How long a block has shown no progress, once that is worth a look.
pub fn silence(block: &Block) -> Option<String> {
    (block.silent_seconds >= 1.0).then(|| seconds(block.silent_seconds.floor()))
}

/// A group's iterations in its last window, their mean, their most and their limit.
pub fn iterations(group: &Group) -> [String; 4] {
    let Group { last_iterations: last, mean_iterations: mean, most_iterations: most, .. } = *group;
    let limit = group.max_iterations.to_string();
    match most {
        0 => ["-".into(), "-".into(), "-".into(), limit],
        _ => {
            let most = format!("{most} in window {}", group.most_window);
            [last.to_string(), format!("{mean:.2}"), most, limit]
        }
    }
}

/// How a run ended.
pub fn ending(status: &Status) -> String {
    let (state, when) = (name(status.state()), moment(status.window, status.time));
    match status.state() {
        State::Failed if !status.diagnosis.is_empty() => {
            format!("it {state} {when}: {}", status.diagnosis)
        }
        _ => format!("it {state} {when}"),
    }
}

/// Rows in columns under a head. Columns that no row fills are left out, and so is an empty table.
pub fn table<const N: usize>(head: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let mut rows: Vec<_> = rows.map(|row| row.map(|cell| plain(&cell))).collect();
    let filled: Vec<_> = (0..N).filter(|&c| rows.iter().any(|row| !row[c].is_empty())).collect();
    if filled.is_empty() {
        return String::new();
    }
    rows.insert(0, head.map(String::from));
    // One long text must not push its neighbours' columns off the screen.
    let widths: [_; N] = std::array::from_fn(|c| {
        rows.iter().map(|row| row[c].width()).filter(|&width| width <= 48).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let padding = |c: usize| " ".repeat(widths[c].saturating_sub(row[c].width()) + 2);
        let line: String = filled.iter().map(|&c| row[c].clone() + &padding(c)).collect();
        line.trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_short_at_any_size() {
        let numbers = [0.1 + 0.2, -1234.56789, 1e6, 2.5e-7, 0.0, f64::NAN, f64::NEG_INFINITY];
        assert_eq!(numbers.map(short), ["0.3", "-1234.57", "1e6", "2.5e-7", "0", "NaN", "-inf"]);
    }

    #[test]
    fn a_table_aligns_wide_text_and_spells_out_escapes() {
        let rows = [["温度", "", "1"], ["a\x1b[2J\n", "", "2"]].map(|row| row.map(String::from));
        assert_eq!(
            table(["name", "units", "n"], rows.into_iter()),
            "name          n\n温度          1\na\\u{1b}[2J\\n  2\n"
        );
    }
}
