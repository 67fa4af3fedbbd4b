//! The lists of the live view, as rows for a screen of some width: blocks, groups, reported values,
//! waits and events. Columns that a narrow screen has no room for go first.

use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span};
use seamline_proto::Measure;
use seamline_proto::v1::{Activity, Block, EventKind, Group, Times};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::model::{Model, PANELS};
use crate::steer::text;

pub struct Panel {
    pub head: String,
    pub rows: Vec<Line<'static>>,
}

pub fn all(model: &Model, width: usize) -> [Panel; PANELS] {
    [blocks(model, width), groups(model, width), values(model, width), waits(model), events(model)]
}

/// Someone's text in exactly `width` columns.
fn fitted(text: &str, width: usize) -> String {
    let mut text = text::plain(text);
    if text.width() > width {
        let mut used = 1;
        let fits = |c: &char| {
            used += c.width().unwrap_or(0);
            used <= width
        };
        text = text.chars().take_while(fits).chain(['…']).collect();
    }
    let padding = width.saturating_sub(text.width());
    text + &" ".repeat(padding)
}

/// The width of a column of names.
fn widest<'a>(names: impl Iterator<Item = &'a String>, head: &str, most: usize) -> usize {
    names.map(|name| text::plain(name).width()).max().unwrap_or(0).min(most).max(head.len())
}

fn blocks(model: &Model, width: usize) -> Panel {
    let blocks = &model.status.blocks;
    let names = widest(blocks.iter().map(|block| &block.name), "block", width / 4);
    let digits = model.status.windows.to_string().len().max("window".len());
    let head = format!("{:names$} ranks {:>digits$}  {:20}", "block", "window", "activity");
    let shares = "compute exchange wait";
    let room = width.checked_sub(head.len() + shares.len());
    let bar = room.map(|room| room.saturating_sub(2).min(40)).filter(|&bar| bar >= 5).unwrap_or(0);
    let row = |block: &Block| {
        let window = if block.joins { block.window.to_string() } else { String::new() };
        let start = format!("{} {:5} {window:>digits$}  ", fitted(&block.name, names), block.ranks);
        let (activity, colour) = activity(block);
        let mut line = Line::from(vec![start.into(), fitted(&activity, 20).fg(colour)]);
        line.extend(
            block.times.filter(|_| room.is_some()).map(|t| share(t, bar)).unwrap_or_default(),
        );
        line
    };
    let rows = blocks.iter().map(row).collect();
    Panel { head: if room.is_some() { head + shares } else { head }, rows }
}

fn activity(block: &Block) -> (String, Color) {
    let colour = match block.activity() {
        Activity::Computing => Color::Green,
        Activity::Waiting => Color::Yellow,
        Activity::Paused => Color::Cyan,
        Activity::Failed => Color::Red,
        _ => Color::Reset,
    };
    match text::silence(block) {
        _ if !block.joins => ("not joining".into(), Color::Reset),
        Some(silence) => (format!("silent {silence}"), Color::Magenta),
        None => (text::name(block.activity()), colour),
    }
}

/// Where a block's time has gone, in percent and as a bar that reads without colour too.
fn share(times: Times, bar: usize) -> Vec<Span<'static>> {
    let total = times.computing + times.exchanging + times.waiting;
    if !total.is_normal() {
        return Vec::new();
    }
    let parts = [
        (times.computing, 6, "█", Color::Green),
        (times.exchanging, 8, "▒", Color::Blue),
        (times.waiting, 4, "·", Color::Yellow),
    ];
    let (mut numbers, mut bars, mut sum, mut drawn) = (Vec::new(), vec!["  ".into()], 0.0, 0);
    for (seconds, width, symbol, colour) in parts {
        sum += seconds / total;
        let end = ((sum * bar as f64).round() as usize).clamp(drawn, bar);
        numbers.push(format!("{:width$.0}%", 100.0 * seconds / total).fg(colour));
        bars.push(symbol.repeat(end - drawn).fg(colour));
        drawn = end;
    }
    [numbers, bars].concat()
}

fn groups(model: &Model, width: usize) -> Panel {
    let groups = &model.status.groups;
    let members: Vec<_> = groups.iter().map(|group| group.blocks.join(", ")).collect();
    let names = widest(members.iter(), "iterations of", width * 2 / 5);
    let row = |(group, members): (&Group, &String)| {
        let [last, mean, most, limit] = text::iterations(group);
        format!("{} {last:>5} {mean:>7} {limit:>6}  {most}", fitted(members, names)).into()
    };
    Panel {
        head: format!("{:names$}  last    mean  limit  most", "iterations of"),
        rows: groups.iter().zip(&members).map(row).collect(),
    }
}

fn values(model: &Model, width: usize) -> Panel {
    let latest = model.status.blocks.iter().flat_map(|block| {
        block.reported.iter().map(|one| (format!("{}.{}", block.name, one.name), one.value))
    });
    let latest: Vec<_> = latest.collect();
    let names = widest(latest.iter().map(|(name, _)| name), "reported", width * 2 / 5);
    let head = format!("{:names$} {:>13}  ", "reported", "latest");
    let room = width.saturating_sub(head.len());
    let ranges = if room >= 36 { 26 } else { 0 };
    let spark = room - ranges;
    let row = |(name, value): &(String, f64)| {
        let colour = if value.is_finite() { Color::Reset } else { Color::Red };
        let value = match model.status.measure(name) {
            Some(Measure::Residual(_)) if *value != 0.0 => format!("{value:.2e}"),
            _ => text::short(*value),
        };
        let value = format!(" {value:>13}  ").fg(colour);
        let mut line = Line::from(vec![fitted(name, names).into(), value]);
        if let Some(trace) = model.traces.get(name) {
            line.push_span(fitted(&trace.sparkline(spark), spark).cyan());
            if let Some(range) = trace.range.as_ref().filter(|_| ranges > 0) {
                let scale = if trace.is_logarithmic() { " log" } else { "" };
                let [least, most] = [range.start, range.end].map(|x| text::digits(x, 3));
                line.push_span(format!("  {least} to {most}{scale}"));
            }
        }
        line
    };
    let range = if ranges > 0 { "  range" } else { "" };
    Panel {
        head: format!("{head}{:spark$}{range}", "course"),
        rows: latest.iter().map(row).collect(),
    }
}

fn waits(model: &Model) -> Panel {
    let mut rows: Vec<Line> =
        model.status.waits.iter().map(|w| text::plain(&w.text).into()).collect();
    if rows.is_empty() {
        rows.push("nobody".dim().into());
    }
    rows.resize(rows.len().max(model.most_waits), Line::default());
    Panel { head: "who waits for whom".into(), rows }
}

fn events(model: &Model) -> Panel {
    let digits = model.status.windows.to_string().len().max("window".len());
    let rows = model.events.iter().map(|event| {
        let colour = if event.kind() == EventKind::Notice { Color::Yellow } else { Color::Reset };
        let words = text::plain(event.text.lines().next().unwrap_or_default());
        Line::from(vec![format!("{:digits$}  ", event.window).into(), words.fg(colour)])
    });
    Panel { head: format!("{:>digits$}  event, newest first", "window"), rows: rows.collect() }
}
