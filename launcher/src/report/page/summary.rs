//! The top of the page: how far the run came, how it ended, and the advice.

use maud::{Markup, html};
use seamline_proto::v1::{State, Status};
use time::UtcDateTime;

use crate::report::advice::Advice;
use crate::report::amounts::{rounded, seconds};
use crate::words::count;

/// A live hub writes its status far more often than this.
const SILENCE_SECONDS: f64 = 15.0;

pub fn header(status: &Status) -> Markup {
    let last_heard = status.started_at + status.elapsed_seconds;
    let age = UtcDateTime::now().unix_timestamp() as f64 - last_heard;
    let silent = !status.state().is_final() && age > SILENCE_SECONDS;
    let (state, mood) = match status.state() {
        _ if silent => ("Unfinished", "bad"),
        State::Finished => ("Finished", "good"),
        State::Stopped => ("Stopped", "good"),
        State::Failed => ("Failed", "bad"),
        State::Paused => ("Paused", "live"),
        State::Running => ("Running", "live"),
        State::Starting | State::Unspecified => ("Starting", "live"),
    };
    let blocks = status.blocks.iter().filter(|block| block.ranks > 0);
    let ranks: u64 = blocks.clone().map(|block| u64::from(block.ranks)).sum();
    let left = status.seconds_left.filter(|_| mood == "live");
    let left = left.map(|left| format!("{} left", seconds(left)));
    let ending = if mood == "good" { format!(" · {}", status.diagnosis) } else { String::new() };
    let tiles = [
        ("Windows", status.window.to_string(), format!("of {}", status.windows)),
        ("Simulated time", rounded(status.time, 6), format!("of {}", rounded(status.end, 6))),
        ("Wall time", seconds(status.elapsed_seconds), left.unwrap_or_default()),
        ("Blocks", blocks.count().to_string(), format!("on {}", count(ranks, "rank"))),
    ];
    html! {
        header {
            p.eyebrow { "Seamline report" }
            h1 { (status.case_file) " " span.state.(mood) { (state) } }
            p.muted { "Started " (date(status.started_at)) " on " (status.host) (ending) }
        }
        @if silent {
            p.notice {
                "The history stops at " (date(last_heard)) ", with no end. The run was killed, or "
                "this is a copy made while it ran."
            }
        }
        @if mood != "good" && !status.diagnosis.is_empty() { p.notice { (status.diagnosis) } }
        dl.tiles {
            @for (name, value, more) in tiles {
                div { dt { (name) } dd { (value) " " small { (more) } } }
            }
        }
    }
}

pub fn advice(advice: &Advice) -> Markup {
    html! {
        section.advice {
            h2 { (advice.headline) }
            ul { @for reason in &advice.reasons { li { (reason) } } }
            @if let Some(suggestion) = &advice.suggestion {
                p { "Try " code { (suggestion.arguments) } }
                p.muted { (suggestion.outlook) }
            }
        }
    }
}

fn date(seconds: f64) -> String {
    let at = UtcDateTime::from_unix_timestamp(seconds as i64).unwrap_or(UtcDateTime::UNIX_EPOCH);
    format!("{} {:02}:{:02} UTC", at.date(), at.hour(), at.minute())
}
