//! A large graph as a matrix: a row for each sender, and a column for each receiver.

use maud::{Markup, html};

use super::clipped;
use super::graph::{Edge, Graph};
use crate::report::amounts::share;

/// In pixels: a cell, and a letter of a name.
const CELL: usize = 16;
const LETTER: usize = 7;
const LETTERS: usize = 20;

pub fn draw(graph: &Graph) -> Markup {
    let names: Vec<_> = graph.blocks.iter().map(|block| clipped(&block.name, LETTERS)).collect();
    let longest = names.iter().map(|name| console::measure_text_width(name)).max();
    let (margin, side) = (LETTER * longest.unwrap_or(0) + 8, CELL * names.len());
    let size = margin + side + 1;
    let heaviest = graph.edges.iter().map(Edge::load).fold(0.0, f64::max);
    let phases = graph.blocks.windows(2).zip(1..).filter(|(pair, _)| pair[0].phase < pair[1].phase);
    let rules = |at: usize| format!("M0 {0}H{side}M{0} 0V{side}", CELL * at);
    html! {
        svg.matrix role="img" aria-label="The links from each block to each other"
            width=(size) height=(size) viewBox=(format!("-{margin} -{margin} {size} {size}"))
        {
            path.grid d=((0..=names.len()).map(rules).collect::<String>()) {}
            path.frame d=(phases.map(|(_, at)| rules(at)).collect::<String>()) {}
            @for (id, (block, name)) in graph.blocks.iter().zip(&names).enumerate() {
                g.named[graph.named.contains(&block.name)] {
                    title { (block.name) ", phase " (block.phase) }
                    text x="-6" y=(CELL * id + 12) text-anchor="end" { (name) }
                    text x="6" y=(CELL * id + 12) transform="rotate(-90)" { (name) }
                }
            }
            // Links of different timings share their cell in strips.
            @for cell in graph.edges.chunk_by(|a, b| (a.from, a.to) == (b.from, b.to)) {
                @let width = (CELL - 2) / cell.len();
                @for (strip, edge) in cell.iter().enumerate() {
                    rect class=(edge.timing) width=(width) height=(CELL - 2) rx="2"
                        x=(CELL * edge.to + 1 + strip * width) y=(CELL * edge.from + 1)
                        opacity=(format!("{:.2}", 0.3 + 0.7 * share(edge.load(), heaviest).sqrt()))
                    {
                        title { (edge.description()) }
                    }
                }
            }
        }
    }
}
