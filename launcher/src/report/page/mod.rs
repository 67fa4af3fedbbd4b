//! The report as one HTML file that needs no network and no script.
//! All markup comes from `maud`, which escapes whatever is put into it.

mod axis;
mod diagram;
mod graph;
mod matrix;
mod plot;
mod summary;
mod tables;
mod times;

use std::collections::BTreeSet;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use seamline_proto::v1::Status;

use super::advice::Advice;
use super::digest::Digest;

/// The browser too is told that the page loads and runs nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

pub fn render(
    status: &Status,
    advice: &Advice,
    digest: &Digest,
    warnings: &BTreeSet<String>,
) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (status.case_file) " · Seamline report" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                (summary::header(status))
                @for warning in warnings { p.notice { (warning) } }
                (summary::advice(advice))
                .row {
                    (section("Where the time went", times::bars(status, advice)))
                    (section("Coupling graph", graph::draw(status, advice)))
                }
                @if !status.groups.is_empty() { (section("Iterations", plot::groups(status, digest))) }
                (section("Reported values", plot::values(status, digest)))
                (section("Links", tables::links(status)))
                .row {
                    (section("Parameters", tables::params(status)))
                    (section("Events", tables::events(digest)))
                }
                footer {
                    "Seamline " (env!("CARGO_PKG_VERSION")) ". For a timeline, open "
                    code { (super::TRACE) } " in Perfetto."
                }
            }
        }
    }
}

fn section(title: &str, content: Markup) -> Markup {
    html! { section { h2 { (title) } (content) } }
}

/// The meaning of each colour or line, by its class.
fn legend(entries: &[(&str, &str)]) -> Markup {
    html! { ul.legend { @for (class, meaning) in entries { li { i class=(class) {} (meaning) } } } }
}

/// Text that must fit a place in a drawing.
fn clipped(text: &str, width: usize) -> String {
    console::truncate_str(text, width, "…").into_owned()
}
