//! Counts, lists and times as they are written in a sentence.
//! Lists are cut short, since a job may have thousands of ranks.

use std::time::Duration;

use seamline_case::Case;

/// The most items that a list spells out.
const LISTED: usize = 6;

/// `1 rank`, `2 ranks`.
pub fn count(n: impl TryInto<u64>, noun: &str) -> String {
    match n.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        n => format!("{n} {noun}s"),
    }
}

/// `a`, `a and b`, `a, b and c`.
pub fn list(items: impl IntoIterator<Item = String>) -> String {
    let mut items: Vec<_> = items.into_iter().collect();
    if items.len() > LISTED + 1 {
        let rest = items.drain(LISTED..).count();
        items.push(format!("{rest} more"));
    }
    match items.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
        None => String::new(),
    }
}

/// `0.25 s`, `12 s`, `3 min 20 s`, `2 h 5 min`.
pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        0..10 => format!("{} s", time.as_millis().div_ceil(10) as f64 / 100.0),
        s @ 10..120 => format!("{s} s"),
        s @ 120..3600 => format!("{} min {} s", s / 60, s % 60),
        s => format!("{} h {} min", s / 3600, s / 60 % 60),
    }
}

/// `after window 10`.
pub fn boundary(windows: u64) -> String {
    match windows {
        0 => "before the first window".into(),
        _ => format!("after window {windows}"),
    }
}

/// The size of a case in one line.
pub fn summary(case: &Case) -> String {
    format!(
        "{} on {}, {}, {} of {:?}",
        count(case.blocks.iter().filter(|block| block.ranks > 0).count(), "block"),
        count(case.blocks.iter().map(|block| block.ranks).sum::<usize>(), "rank"),
        count(case.links.len(), "link"),
        count(case.run.windows, "window"),
        case.run.window
    )
}

/// A command as it would be typed into a shell.
pub fn shell<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter.join(words.into_iter().map(String::as_str)).expect("only NUL cannot be quoted")
}

/// Text as a TOML string, whose escapes are those of JSON.
pub fn toml(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
