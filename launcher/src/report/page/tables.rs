//! The links, the parameters and the events, as tables.

use maud::{Markup, html};
use seamline_case::Timeline;
use seamline_proto::v1::{Event, EventKind, Link, Status};

use crate::report::amounts::{bytes, exact, load, percent, rounded, seconds};
use crate::report::digest::Digest;
use crate::words::count;

/// With more links than this, the costliest come first and the rest are folded away.
const OPEN: usize = 20;

pub fn links(status: &Status) -> Markup {
    let mut links: Vec<_> = status.links.iter().collect();
    if links.len() > OPEN {
        links.sort_by(|a, b| b.moving_seconds.total_cmp(&a.moving_seconds));
    }
    let (open, folded) = links.split_at(links.len().min(OPEN));
    html! {
        @if open.is_empty() { p.note { "The case has no links." } } @else {
            (link_table(open))
            @if !folded.is_empty() {
                details {
                    summary { (count(folded.len(), "more link")) ", which took less time to move" }
                    (link_table(folded))
                }
            }
            p.note {
                "Size is for one exchange, over all ranks. Times are the most on any one rank, and "
                "links that fire together share theirs by size. Rate is the total divided by moving."
            }
        }
    }
}

fn link_table(links: &[&Link]) -> Markup {
    const COLUMNS: [&str; 8] =
        ["Timing", "Route", "Size", "Exchanges", "Total", "Moving", "Waiting", "Rate"];
    let cells = |link: &Link| {
        let total = load(link) * link.exchanges as f64;
        let rate = total / link.moving_seconds;
        [
            link.timing.clone(),
            routes(link),
            bytes(load(link)),
            link.exchanges.to_string(),
            bytes(total),
            seconds(link.moving_seconds),
            seconds(link.waiting_seconds),
            if rate.is_normal() { format!("{}/s", bytes(rate)) } else { "–".into() },
        ]
    };
    html! {
        .scroll { table.links {
            thead { tr { th { "Link" } @for column in COLUMNS { th { (column) } } } }
            tbody { @for link in links {
                tr {
                    th { (link.name) }
                    @for (column, cell) in COLUMNS.iter().zip(cells(link)) {
                        td data-column=(column) { (cell) }
                    }
                }
            } }
        } }
    }
}

/// `ring`, or `mpi 75%, split 25%`.
fn routes(link: &Link) -> String {
    let route = |(name, &size): (&String, &u64)| match link.bytes.len() {
        1 => name.clone(),
        _ => format!("{name}\u{a0}{}", percent(size as f64, load(link))),
    };
    let routes: Vec<_> = link.bytes.iter().map(route).collect();
    if routes.is_empty() { "–".into() } else { routes.join(", ") }
}

pub fn params(status: &Status) -> Markup {
    html! {
        table {
            thead { tr { th { "Name" } th { "Latest value" } } }
            tbody {
                @if status.window_length > 0.0 {
                    tr { th { (Timeline::WINDOW) } td { code { (exact(status.window_length)) } } }
                }
                @for block in &status.blocks { @for (name, value) in &block.params {
                    tr { th { (block.name) "." (name) } td { code { (serde_json::json!(value)) } } }
                } }
            }
        }
    }
}

pub fn events(digest: &Digest) -> Markup {
    let row = |event: &Event| {
        html! {
            tr.changed[event.kind() == EventKind::Changed] {
                td.brief { (seconds(event.elapsed_seconds)) }
                td.brief { (event.window) }
                td.brief { (rounded(event.time, 6)) }
                td.text { (event.text) }
            }
        }
    };
    html! {
        @if digest.first_events.is_empty() { p.note { "Nothing has happened." } } @else {
            table {
                thead { tr { th { "Wall" } th { "Window" } th { "Time" } th { "Event" } } }
                tbody {
                    @for event in &digest.first_events { (row(event)) }
                    @if digest.events_between > 0 {
                        tr { td.muted colspan="4" {
                            (count(digest.events_between, "more event")) ", which the trace has"
                        } }
                    }
                    @for event in &digest.last_events { (row(event)) }
                }
            }
        }
    }
}
