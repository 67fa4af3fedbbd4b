//! `seamline pause`, `resume`, `step` and `stop`, and how any command tells when it took effect.
//! The live view sends its keys the same way.

use anyhow::Result;
use clap::Args;
use seamline_proto::v1::command::Then;
use seamline_proto::v1::{Applied, PauseRequest, State, StepRequest};
use tonic::Status;

use super::client::Hub;
use super::target::{self, Target};
use super::{output, text};

#[derive(Args)]
pub struct Limit {
    /// Resume by itself after a pause of this long
    #[arg(long = "for", id = "for", value_name = "SECONDS", value_parser = target::seconds)]
    seconds: Option<f64>,
}

impl Limit {
    pub const NONE: Self = Self { seconds: None };

    pub fn pause(&self) -> Then {
        Then::Pause(PauseRequest { seconds: self.seconds })
    }

    pub fn step(&self, windows: u64) -> Then {
        Then::Step(StepRequest { windows, seconds: self.seconds })
    }
}

pub fn windows(text: &str) -> Result<u64, &'static str> {
    text.parse().ok().filter(|&n| n > 0).ok_or("give a whole number of windows, at least 1")
}

pub async fn order(target: &Target, then: Then) -> Result<()> {
    let hub = target.hub().await?;
    let applied = hub.command(send(&hub, then)).await?;
    print(target, &applied, &outcome(then, &applied))
}

pub async fn send(hub: &Hub, then: Then) -> Result<Applied, Status> {
    let reply = match then {
        Then::Pause(request) => hub.client().pause(request).await,
        Then::Resume(request) => hub.client().resume(request).await,
        Then::Step(request) => hub.client().step(request).await,
        Then::Stop(request) => hub.client().stop(request).await,
    };
    Ok(reply?.into_inner())
}

/// `paused after window 10, t = 0.1`.
pub fn outcome(then: Then, applied: &Applied) -> String {
    let done = match (then, applied.state()) {
        (Then::Stop(_), _) => "stopped".into(),
        (Then::Resume(_), State::Starting | State::Running) => "resumed".into(),
        (_, state) => text::name(state),
    };
    format!("{done} {}{}", text::moment(applied.window, applied.time), limit(then, applied))
}

/// The end of a sentence about a pause that has a limit.
pub fn limit(then: Then, applied: &Applied) -> String {
    match then {
        Then::Pause(PauseRequest { seconds: Some(seconds) })
        | Then::Step(StepRequest { seconds: Some(seconds), .. })
            if applied.state() == State::Paused =>
        {
            format!(", for {}", text::seconds(seconds))
        }
        _ => String::new(),
    }
}

pub fn print(target: &Target, applied: &Applied, sentence: &str) -> Result<()> {
    if target.json {
        return output::json(applied);
    }
    applied.warnings.iter().for_each(|warning| output::note(&format!("warning: {warning}")));
    output::lines(sentence)
}
