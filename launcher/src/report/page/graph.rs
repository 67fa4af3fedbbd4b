//! The coupling graph: blocks in the order of their phases, and the links between each two.
//! A small one is drawn with arrows. A large one would be a tangle, and is drawn as a matrix.

use std::collections::BTreeMap;

use maud::{Markup, html};
use seamline_proto::v1::{Block, Link, Status};

use super::{diagram, legend, matrix};
use crate::report::advice::Advice;
use crate::report::amounts::{bytes, load};
use crate::words;

/// The most blocks, and the most arrows, in a diagram.
const SMALL: (usize, usize) = (12, 24);
const TIMINGS: [&str; 3] = ["lagged", "fresh", "manual"];

pub struct Graph<'a> {
    pub blocks: Vec<&'a Block>,
    pub edges: Vec<Edge<'a>>,
    /// The blocks that the advice is about.
    pub named: &'a [String],
}

/// The links of one timing from one block to another, or to itself.
pub struct Edge<'a> {
    pub from: usize,
    pub to: usize,
    pub timing: &'a str,
    pub links: Vec<&'a Link>,
}

impl Edge<'_> {
    /// The bytes of one exchange of each link.
    pub fn load(&self) -> f64 {
        self.links.iter().map(|link| load(link)).sum()
    }

    pub fn manner(&self) -> String {
        format!("{}, {}", self.timing, bytes(self.load()))
    }

    /// For a tooltip.
    pub fn description(&self) -> String {
        let names = words::list(self.links.iter().map(|link| link.name.clone()));
        format!("{names}: {}", self.manner())
    }
}

pub fn draw(status: &Status, advice: &Advice) -> Markup {
    let mut blocks: Vec<_> = status.blocks.iter().filter(|block| block.joins).collect();
    blocks.sort_by_key(|block| (block.phase, block.turn));
    let ids: BTreeMap<_, _> = blocks.iter().map(|block| &block.name).zip(0..).collect();
    let mut bundles = BTreeMap::<_, Vec<_>>::new();
    for link in &status.links {
        if let Some((&from, &to)) = ids.get(&link.from_block).zip(ids.get(&link.to_block)) {
            bundles.entry((from, to, link.timing.as_str())).or_default().push(link);
        }
    }
    let edges = bundles.into_iter();
    let edges = edges.map(|((from, to, timing), links)| Edge { from, to, timing, links }).collect();
    let graph = Graph { blocks, edges, named: &advice.blocks };
    let is_small = graph.blocks.len() <= SMALL.0 && graph.edges.len() <= SMALL.1;
    let used = TIMINGS.into_iter().filter(|used| graph.edges.iter().any(|e| e.timing == *used));
    html! {
        .scroll { @if is_small { (diagram::draw(&graph)) } @else { (matrix::draw(&graph)) } }
        (legend(&used.map(|timing| (timing, timing)).collect::<Vec<_>>()))
        p.note {
            @if is_small {
                "Sizes are for one exchange."
            } @else {
                "Each row sends to each column, in the order of the phases. A stronger colour is "
                "more bytes. Point at a square for its links."
            }
        }
    }
}
