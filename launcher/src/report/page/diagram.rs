//! A small graph as a column of blocks, with arrows down on the right and up on the left.
//! Labels lie between the blocks and the lanes that the arrows run in, so nothing crosses a label.

use std::cmp::Reverse;

use maud::{Markup, html};
use seamline_proto::v1::Link;

use super::clipped;
use super::graph::{Edge, Graph};
use crate::words::count;

/// In pixels: a letter of a label, a line of it, a lane, a block's least height, and a gap.
const LETTER: f64 = 6.7;
const LINE: f64 = 15.0;
const LANE: f64 = 12.0;
const HEIGHT: f64 = 58.0;
const GAP: f64 = 26.0;
/// The most lines that name an arrow's links, and the most letters in a line.
const LINES: usize = 3;
const LETTERS: usize = 24;

/// Where an edge runs: `x` counts from the middle of the column.
struct Arrow<'a> {
    edge: &'a Edge<'a>,
    /// -1 on the left, and 1 on the right.
    side: f64,
    label: Vec<String>,
    /// The heights at which it leaves and arrives.
    ends: [f64; 2],
    x: f64,
}

pub fn draw(graph: &Graph) -> Markup {
    let mut arrows: Vec<_> = graph.edges.iter().map(Arrow::new).collect();
    let names: Vec<_> = graph.blocks.iter().map(|block| clipped(&block.name, LETTERS)).collect();
    let half = (widest(names.iter()) * 0.65 + 12.0).max(52.0);

    // Each block is as tall as its ports need, and a new phase has room for its name.
    let (mut boxes, mut bands, mut y) = (Vec::new(), Vec::new(), 0.0);
    for phase in graph.blocks.chunk_by(|a, b| a.phase == b.phase) {
        let top = y;
        for _ in phase {
            y += GAP;
            let sides = [-1.0, 1.0].map(|side| ports(&mut arrows, boxes.len(), side, y));
            let height = sides.into_iter().fold(HEIGHT, f64::max);
            boxes.push((y, height));
            y += height;
        }
        bands.push((phase[0].phase, top, y + GAP / 2.0 - top));
        y += GAP;
    }
    let [left, right] = [-1.0, 1.0].map(|side| lanes(&mut arrows, side, half) + 14.0);
    let (width, height) = (left + right, y - GAP / 2.0);
    html! {
        svg.diagram role="img" aria-label="The blocks and their links"
            viewBox=(format!("{:.0} 0 {width:.0} {height:.0}", -left))
            style=(format!("max-width:{:.0}px;min-width:{:.0}px", width * 1.1, width * 0.7))
        {
            @for (phase, top, height) in bands {
                rect.band x=(px(-left)) y=(top) width=(px(width)) height=(height) rx="8" {}
                text.muted y=(top + 17.0) text-anchor="middle" { "phase " (phase) }
            }
            @for arrow in &arrows { (arrow.draw(half)) }
            @for ((block, name), (top, height)) in graph.blocks.iter().zip(names).zip(boxes) {
                g.node.named[graph.named.contains(&block.name)] text-anchor="middle" {
                    title { (block.name) }
                    rect x=(px(-half)) y=(top) width=(px(2.0 * half)) height=(height) rx="8" {}
                    text.name y=(top + height / 2.0 - 2.0) { (name) }
                    text.muted y=(top + height / 2.0 + 14.0) { (count(block.ranks, "rank")) }
                }
            }
        }
    }
}

/// Places the ends of arrows on one side of a block, and gives the height that they take.
fn ports(arrows: &mut [Arrow], block: usize, side: f64, top: f64) -> f64 {
    let mut ports = Vec::new();
    for (id, arrow) in arrows.iter().enumerate().filter(|(_, arrow)| arrow.side == side) {
        let Edge { from, to, .. } = *arrow.edge;
        for (end, (here, there)) in [(from, to), (to, from)].into_iter().enumerate() {
            // In this order, a short arrow lies within a longer one and does not cross it.
            ports.extend((here == block).then_some((there.cmp(&block), Reverse(there), id, end)));
        }
    }
    ports.sort();
    let room = |arrow: &Arrow, end| match end {
        0 => [LINE * arrow.label.len() as f64 + 8.0, LINE + 8.0],
        _ => [LINE / 2.0; 2],
    };
    let needed: f64 = ports.iter().flat_map(|&(.., id, end)| room(&arrows[id], end)).sum();
    let mut y = top + (HEIGHT - needed).max(LINE) / 2.0;
    for (.., id, end) in ports {
        let [above, below] = room(&arrows[id], end);
        arrows[id].ends[end] = y + above;
        y += above + below;
    }
    needed + LINE
}

/// Gives each arrow of one side the nearest lane that is free, and gives the farthest of them.
fn lanes(arrows: &mut [Arrow], side: f64, half: f64) -> f64 {
    let mut own: Vec<_> = arrows.iter_mut().filter(|arrow| arrow.side == side).collect();
    let labels = own.iter().map(|a| widest(a.label.iter().chain([&a.edge.manner()])));
    let first = half + labels.fold(0.0, f64::max) + 22.0;
    own.sort_by_key(|arrow| (arrow.ends[0] - arrow.ends[1]).abs() as u64);
    let mut taken: Vec<(f64, f64, f64)> = Vec::new();
    for arrow in own {
        let [a, b] = arrow.ends;
        let (top, bottom) = (a.min(b), a.max(b));
        arrow.x = first;
        while taken.iter().any(|&(x, from, to)| x == arrow.x && from < bottom && top < to) {
            arrow.x += LANE;
        }
        taken.push((arrow.x, top, bottom));
    }
    taken.iter().map(|lane| lane.0).fold(half, f64::max)
}

impl<'a> Arrow<'a> {
    fn new(edge: &'a Edge) -> Self {
        let line = |link: &&Link| match link.from_field == link.to_field {
            true => clipped(&link.to_field, LETTERS),
            false => clipped(&format!("{} → {}", link.from_field, link.to_field), LETTERS),
        };
        let mut label: Vec<_> = edge.links.iter().map(line).collect();
        if label.len() > LINES {
            label.truncate(LINES - 1);
            label.push(format!("and {} more", edge.links.len() - label.len()));
        }
        let side = if edge.to < edge.from { -1.0 } else { 1.0 };
        Self { edge, side, label, ends: [0.0; 2], x: 0.0 }
    }

    fn draw(&self, half: f64) -> Markup {
        let Self { edge, side, ends: [from, to], x, .. } = *self;
        let [wall, base, bend, lane] = [half, half + 8.0, x - 8.0, x].map(|x| px(side * x));
        let turn = 8f64.copysign(to - from);
        let (after, before) = (from + turn, to - turn);
        let line = format!(
            "M{wall} {from}H{bend}Q{lane} {from} {lane} {after}\
             V{before}Q{lane} {to} {bend} {to}H{base}"
        );
        html! {
            g.edge.(edge.timing) text-anchor=(if side < 0.0 { "end" } else { "start" }) {
                title { (edge.description()) }
                path.line d=(line) {}
                path.head d=(format!("M{wall} {to}L{base} {}v9z", to - 4.5)) {}
                @for (row, text) in self.label.iter().rev().enumerate() {
                    text x=(base) y=(from - 6.0 - LINE * row as f64) { (text) }
                }
                text.muted x=(base) y=(from + LINE - 1.0) { (edge.manner()) }
            }
        }
    }
}

fn widest<'a>(lines: impl Iterator<Item = &'a String>) -> f64 {
    LETTER * lines.map(|line| console::measure_text_width(line)).max().unwrap_or(0) as f64
}

fn px(length: f64) -> f64 {
    length.round()
}
