//! `seamline graph`: the blocks and links of a case, as text or for Graphviz or Mermaid.
//! Names come from the user, so each format escapes whatever it would read as markup.

use clap::ValueEnum;
use seamline_case::{Block, Case, Link, LinkId, Map, Time, Timing, Transfer};

use crate::words;

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Format {
    /// The phases of a window, and the links
    #[default]
    Text,
    /// For Graphviz
    Dot,
    /// For Mermaid
    Mermaid,
}

pub fn draw(case: &Case, format: Format) -> String {
    let lines = match format {
        Format::Text => text(case),
        Format::Dot => dot(case),
        Format::Mermaid => mermaid(case),
    };
    lines.join("\n") + "\n"
}

fn text(case: &Case) -> Vec<String> {
    let mut lines = vec![words::summary(case), String::new()];
    let names = |wanted: &dyn Fn(&Block, usize) -> bool| {
        let blocks = case.blocks.iter().zip(&case.schedule.phases);
        let chosen = blocks.filter(|&(block, &phase)| wanted(block, phase));
        let names = chosen.map(|(b, _)| format!("{} ({})", b.name, words::count(b.ranks, "rank")));
        names.collect::<Vec<_>>().join(", ")
    };
    for phase in 0..case.schedule.ticks.len() {
        lines.push(format!("phase {}: {}", phase + 1, names(&|b, its| b.joins && its == phase)));
    }
    if case.blocks.iter().any(|block| !block.joins) {
        lines.push(format!("not joining: {}", names(&|block, _| !block.joins)));
    }
    if !case.links.is_empty() {
        lines.push(String::new());
    }
    for (id, link) in case.links.iter().enumerate() {
        lines.push(format!("{}: {}", case.link_name(LinkId(id)), manner(link)));
    }
    lines
}

fn dot(case: &Case) -> Vec<String> {
    let label = |parts: [String; 2]| {
        let escape =
            |text: String| text.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;");
        parts.map(escape).join(r"\n")
    };
    let mut lines = vec!["digraph seamline {".into(), "  rankdir=LR;".into()];
    for id in 0..case.blocks.len() {
        lines.push(format!("  b{id} [shape=box, label=\"{}\"];", label(node(case, id))));
    }
    for link in &case.links {
        let style = match link.timing {
            Timing::Lagged => "solid",
            Timing::Fresh => "bold",
            Timing::Manual => "dashed",
        };
        let (from, to) = (link.from.block.0, link.to.block.0);
        lines.push(format!("  b{from} -> b{to} [style={style}, label=\"{}\"];", label(edge(link))));
    }
    lines.push("}".into());
    lines
}

fn mermaid(case: &Case) -> Vec<String> {
    let escape = |c: char| match c.is_ascii_punctuation() && c != ',' {
        true => format!("#{};", u32::from(c)),
        false => c.to_string(),
    };
    let label = |parts: [String; 2]| {
        parts.map(|text| text.chars().map(escape).collect::<String>()).join("<br>")
    };
    let mut lines = vec!["flowchart LR".into()];
    for id in 0..case.blocks.len() {
        lines.push(format!("  b{id}[\"{}\"]", label(node(case, id))));
    }
    for link in &case.links {
        let arrow = match link.timing {
            Timing::Lagged => "-->",
            Timing::Fresh => "==>",
            Timing::Manual => "-.->",
        };
        let (from, to) = (link.from.block.0, link.to.block.0);
        lines.push(format!("  b{from} {arrow}|\"{}\"| b{to}", label(edge(link))));
    }
    lines
}

fn node(case: &Case, id: usize) -> [String; 2] {
    let block = &case.blocks[id];
    let role = match block.joins {
        true => format!("phase {}", case.schedule.phases[id] + 1),
        false => "not joining".into(),
    };
    [block.name.clone(), format!("{}, {role}", words::count(block.ranks, "rank"))]
}

fn edge(link: &Link) -> [String; 2] {
    let name = link.name.as_ref().map_or(String::new(), |name| format!("{name}: "));
    [format!("{name}{} → {}", link.from.field, link.to.field), manner(link)]
}

/// The timing of a link, and whatever else differs from the defaults.
pub fn manner(link: &Link) -> String {
    let map = match &link.map {
        Map::Same => None,
        Map::Index(_) => Some("index map".into()),
        Map::Id => Some("by id".into()),
        Map::Abutting => Some("abutting".into()),
        Map::Custom(name) => Some(format!("custom map {name}")),
        map => Some(map.name().into()),
    };
    let transfer = match &link.transfer {
        Transfer::Copy => None,
        Transfer::Add => Some("add".into()),
        Transfer::Accumulate => Some("accumulate".into()),
        Transfer::Particles(transfer) => Some(transfer.name().into()),
        Transfer::Custom(name) => Some(format!("custom transfer {name}")),
    };
    let mean = (link.time == Some(Time::Mean)).then(|| "mean".into());
    let late = (!link.initial).then(|| "not at the start".into());
    let every = (link.every > 1).then(|| format!("every {} windows", link.every));
    let iterated = link.tolerance.map(|_| "iterated".into());
    let parts = [Some(link.timing.name().to_owned()), iterated, map, transfer, mean, every, late];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
