//! `seamline status`: one look at a run, live or over.
//! What holds the job up comes first, and the way to it from another machine last.

use anyhow::Result;
use seamline_case::Timeline;
use seamline_proto::v1::Status;

use super::target::{Found, Target};
use super::{output, text, tunnel};

pub async fn show(target: &Target) -> Result<()> {
    match target.find().await? {
        Found::Live(hub) => print(target, &hub.status().await?),
        Found::Over(status) | Found::Died(status) => print(target, &status),
    }
}

pub fn print(target: &Target, status: &Status) -> Result<()> {
    if target.json {
        return output::json(status);
    }
    let sections = [
        head(status),
        blocks(status),
        groups(status),
        params(status),
        values(status),
        waits(status),
    ];
    let sections = sections.into_iter().chain(way_in(target, status));
    output::lines(&sections.filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n"))
}

fn head(status: &Status) -> String {
    let Status { case_file, host, diagnosis, .. } = status;
    let (state, progress) = (text::name(status.state()), text::progress(status));
    let head = format!("{case_file} on {host}: {state}\n{progress}, {}\n", text::clock(status));
    head + &diagnosis.lines().flat_map(|line| [line, "\n"]).collect::<String>()
}

fn blocks(status: &Status) -> String {
    let rows = status.blocks.iter().map(|block| {
        let [activity, window] = match block.joins {
            true => [text::name(block.activity()), block.window.to_string()],
            false => ["not joining".into(), String::new()],
        };
        let silence = text::silence(block).unwrap_or_default();
        [block.name.clone(), block.ranks.to_string(), activity, window, silence]
    });
    text::table(["block", "ranks", "activity", "window", "silent for"], rows)
}

fn groups(status: &Status) -> String {
    let rows = status.groups.iter().map(|group| {
        let [last, mean, most, limit] = text::iterations(group);
        [group.blocks.join(", "), last, mean, most, limit]
    });
    text::table(["iterations of", "last", "mean", "most", "limit"], rows)
}

fn params(status: &Status) -> String {
    let rows = status.blocks.iter().flat_map(|block| {
        let params = block.params.iter();
        params.map(|(name, value)| [format!("{}.{name}", block.name), text::param(value)])
    });
    let window = [Timeline::WINDOW.into(), format!("{:?}", status.window_length)];
    // The history of an older version has no length.
    let window = (status.window_length > 0.0).then_some(window);
    text::table(["parameter", "value"], window.into_iter().chain(rows))
}

fn values(status: &Status) -> String {
    let rows = status.blocks.iter().flat_map(|block| {
        block.reported.iter().map(|latest| {
            let name = format!("{}.{}", block.name, latest.name);
            [name, text::short(latest.value), latest.window.to_string()]
        })
    });
    text::table(["reported", "value", "window"], rows)
}

fn waits(status: &Status) -> String {
    text::table(["who waits for whom"], status.waits.iter().map(|wait| [wait.text.clone()]))
}

fn way_in(target: &Target, status: &Status) -> Option<String> {
    if status.state().is_final() || target.address.is_some() {
        return None;
    }
    let (secrets, lines) = (target.secrets_file(), tunnel::lines(status, "secrets.json")?);
    let direct = match status.addresses.as_ref()?.tcp.as_str() {
        "" => String::new(),
        tcp => format!("or, with no tunnel, --address {tcp}\n"),
    };
    Some(format!("from another machine, with a copy of {}:\n{lines}{direct}", secrets.display()))
}
