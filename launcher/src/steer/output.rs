//! All that the steering commands print: results, notes and errors, as text or as JSON.
//! Names and messages come from solvers and other machines, so no control character gets through.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use tonic::{Code, Status};

use super::text;

/// Prints whole lines of a result.
pub fn lines(lines: &str) -> Result<()> {
    Ok(io::stdout().write_all(printable(lines).as_bytes())?)
}

/// Prints a result as one line of JSON.
pub fn json(result: &impl Serialize) -> Result<()> {
    // JSON has already escaped the control characters below the space, but not those above.
    let json = serde_json::to_string(result)?;
    lines(&text::escape_controls(&json, |c| format!("\\u{:04x}", u32::from(c))))
}

/// Tells the user something that is no part of the result.
pub fn note(lines: &str) {
    let _ = io::stderr().write_all(printable(lines).as_bytes());
}

fn printable(lines: &str) -> String {
    lines.lines().map(|line| text::plain(line) + "\n").collect()
}

/// Reports how a command ended.
pub fn conclude(outcome: Result<()>, as_json: bool) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    let io_kind = error.downcast_ref::<io::Error>().map(io::Error::kind);
    // A reader that has seen enough, such as `head`, is no error.
    if io_kind == Some(io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let code = match (error.downcast_ref::<Status>(), io_kind) {
        (Some(status), _) => status.code(),
        (None, Some(kind)) => Status::from(io::Error::from(kind)).code(),
        (None, None) => Code::Unknown,
    };
    let causes = error.chain().map(|cause| match cause.downcast_ref::<Status>() {
        Some(status) => status.message().to_owned(),
        None => cause.to_string(),
    });
    let message = causes.collect::<Vec<_>>().join(": ");
    note(&format!("error: {message}"));
    if as_json {
        let _ = json(&json!({ "code": snake_case(code), "message": message }));
    }
    ExitCode::FAILURE
}

fn snake_case(code: Code) -> String {
    let name = format!("{code:?}");
    let parts = name.chars().enumerate().flat_map(|(at, c)| {
        [(at > 0 && c.is_uppercase()).then_some('_'), Some(c.to_ascii_lowercase())]
    });
    parts.flatten().collect()
}
