//! Each block's time as a bar and in numbers. Pauses stay out of the bars, which they would dwarf.

use maud::{Markup, html};
use seamline_proto::v1::{Block, Status, Times};

use super::legend;
use crate::report::advice::Advice;
use crate::report::amounts::{percent, seconds, share};
use crate::words::count;

/// With more blocks than this, the busiest come first and the rest are folded away.
const OPEN: usize = 12;

pub fn bars(status: &Status, advice: &Advice) -> Markup {
    let mut blocks: Vec<_> = status.blocks.iter().filter(|block| block.ranks > 0).collect();
    if blocks.len() > OPEN {
        let most = |block: &Block| block.times.unwrap_or_default().computing_most;
        blocks.sort_by(|a, b| most(b).total_cmp(&most(a)));
    }
    let longest = blocks.iter().filter_map(|block| block.times).map(total).fold(0.0, f64::max);
    let group = |blocks: &[&Block]| {
        html! { .blocks { @for block in blocks { (bar(block, advice, longest)) } } }
    };
    let (open, folded) = blocks.split_at(blocks.len().min(OPEN));
    let has_ranks = blocks.iter().any(|block| block.joins && block.ranks > 1);
    html! {
        (group(open))
        @if !folded.is_empty() {
            details {
                summary { (count(folded.len(), "more block")) ", which computed less" }
                (group(folded))
            }
        }
        @if has_ranks { (legend(&[("slowest", "how long the slowest rank computed")])) }
        p.note { "The mean over a block's ranks, since its first window." }
    }
}

fn bar(block: &Block, advice: &Advice, longest: f64) -> Markup {
    let times = block.times.unwrap_or_default();
    let length = |time| format!("{:.2}%", 100.0 * share(time, longest));
    let parts = [
        ("computing", times.computing),
        ("exchanging", times.exchanging),
        ("waiting", times.waiting),
    ];
    html! { div {
        p.caption {
            b.named[advice.blocks.contains(&block.name)] { (block.name) }
            span.muted {
                (count(block.ranks, "rank"))
                @if block.joins { ", phase " (block.phase) } @else { ", does not join" }
                @if block.turn > 0 { ", turn " (block.turn) " of each iteration" }
            }
            span.numbers {
                // Every run is held for a moment at its start.
                @if times.paused > 0.01 * total(times) {
                    span { "paused " b { (seconds(times.paused)) } }
                }
                @if block.ranks > 1 && times.computing_most > 0.0 {
                    span { "slowest rank " b { (seconds(times.computing_most)) } }
                }
            }
        }
        @if total(times) > 0.0 {
            .bar {
                @for (name, time) in parts { i class=(name) style={ "width:" (length(time)) } {} }
                @if block.ranks > 1 {
                    i.slowest style={ "left:" (length(times.computing_most)) } {}
                }
            }
            ul.legend { @for (name, time) in parts {
                li {
                    i class=(name) {} (name) " " b { (seconds(time)) } " "
                    (percent(time, total(times)))
                }
            } }
        } @else if block.joins {
            p.note { "Nothing was measured." }
        }
    } }
}

fn total(times: Times) -> f64 {
    times.computing + times.exchanging + times.waiting
}
