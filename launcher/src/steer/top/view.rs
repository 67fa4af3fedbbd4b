//! Draws the live view: a head, the panels, and a footer.
//! The panels share the height fairly, and each that has more rows than room can be scrolled.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{LineGauge, Paragraph, Wrap};
use seamline_proto::v1::State;

use super::model::{Model, PANELS, Scroll};
use super::panels::{self, Panel};
use crate::steer::text;

/// The most lines of a diagnosis or a refusal.
const SENTENCE_LINES: usize = 4;

pub fn draw(frame: &mut Frame, model: &mut Model) {
    let area = frame.area();
    let (state, diagnosis) = model.condition();
    let colour = match state.as_str() {
        "running" | "finished" => Color::Green,
        "failed" | "lost" | "no answer" => Color::Red,
        _ => Color::Cyan,
    };
    let is_bad = colour == Color::Red;
    let (diagnosis, told) = sentence(diagnosis, if is_bad { colour } else { Color::Yellow }, area);
    let (answer, answered) = match &model.answer {
        Some(Ok(done)) => sentence(done, Color::Reset, area),
        Some(Err(refusal)) => sentence(&format!("refused: {refusal}"), Color::Red, area),
        None => sentence("", Color::Reset, area),
    };
    let heights = [Length(1), Length(1), Length(told), Fill(1), Length(answered), Length(1)];
    let [title, progress, middle, body, lower, footer] = Layout::vertical(heights).areas(area);

    let status = &model.status;
    let place = text::plain(&format!("{} on {}", status.case_file, status.host));
    let clock = format!("  {}  ", text::clock(status));
    let left = Line::from(vec![format!(" {state} ").fg(colour).reversed().bold(), clock.into()]);
    sides(frame, title, left, place.dim().into());
    let gauge = LineGauge::default()
        .ratio((status.window as f64 / status.windows.max(1) as f64).min(1.0))
        .label(text::progress(status))
        .filled_symbol("█")
        .unfilled_symbol("░")
        .filled_style(colour)
        .unfilled_style(Style::new().dim());
    frame.render_widget(gauge, progress);
    frame.render_widget(diagnosis, middle);
    draw_panels(frame, body, model);
    frame.render_widget(answer, lower);
    frame.render_widget(keys(model), footer);
}

/// Text that wraps, and the lines that it needs.
fn sentence(words: &str, colour: Color, area: Rect) -> (Paragraph<'static>, u16) {
    let lines: Vec<Line> = words.lines().map(|line| text::plain(line).into()).collect();
    let width = usize::from(area.width).max(1);
    // A line that wraps loses the room of about a word each time.
    let needed = |line: &Line| match line.width() {
        short if short <= width => 1,
        long => long.div_ceil(width.saturating_sub(8).max(1)),
    };
    let most = SENTENCE_LINES.min(usize::from(area.height) / 4);
    let height = lines.iter().map(needed).sum::<usize>().min(most) as u16;
    (Paragraph::new(lines).fg(colour).wrap(Wrap { trim: false }), height)
}

/// One line with a part at each end. The right one is left out if both do not fit.
fn sides(frame: &mut Frame, area: Rect, left: Line, right: Line) {
    if left.width() + right.width() <= area.width.into() {
        frame.render_widget(right.right_aligned(), area);
    }
    frame.render_widget(left, area);
}

fn draw_panels(frame: &mut Frame, mut area: Rect, model: &mut Model) {
    let panels = panels::all(model, area.width.into());
    let rows = panels.each_ref().map(|panel| panel.rows.len());
    let shown = share_out(rows, area.height.into());
    for (scroll, (rows, shown)) in model.scrolls.iter_mut().zip(rows.into_iter().zip(shown)) {
        *scroll = Scroll { first: scroll.first.min(rows - shown), shown, rows };
    }
    for (index, Panel { head, rows }) in panels.into_iter().enumerate() {
        let scroll @ Scroll { first, shown, .. } = model.scrolls[index];
        if shown == 0 {
            continue;
        }
        // The line above a panel sets it apart, and tells which of its rows these are.
        let arrows = if index == model.focus() { "↑↓ " } else { "" };
        let place = format!("{arrows}{}-{} of {}", first + 1, first + shown, scroll.rows);
        let above = Line::from(if scroll.overflows() { place } else { String::new() });
        let head = Line::from(format!("{head:0$}", usize::from(area.width)));
        let mut lines = vec![above.right_aligned().dim(), head.reversed()];
        lines.extend(rows.into_iter().skip(first).take(shown));
        let [own, rest] = Layout::vertical([Length(lines.len() as u16), Fill(1)]).areas(area);
        frame.render_widget(Paragraph::new(lines), own);
        area = rest;
    }
}

/// How many of its rows each panel shows. Each takes a row in turn, and its first costs a head.
fn share_out(rows: [usize; PANELS], height: usize) -> [usize; PANELS] {
    let (mut shown, mut room) = ([0; PANELS], height);
    for round in 0..height {
        for panel in (0..PANELS).filter(|&panel| rows[panel] > round) {
            let cost = if round == 0 { 3 } else { 1 };
            if shown[panel] == round && cost <= room {
                (shown[panel], room) = (round + 1, room - cost);
            }
        }
    }
    shown
}

fn keys(model: &Model) -> Line<'static> {
    let scrollable = model.scrolls.iter().filter(|scroll| scroll.overflows()).count();
    let space = if model.status.state() == State::Paused { "resume" } else { "pause" };
    let keys = [
        ("q", "quit", true),
        ("space", space, !model.is_over()),
        ("s", "step", !model.is_over()),
        ("↑↓", "scroll", scrollable > 0),
        ("tab", "next list", scrollable > 1),
    ];
    let offered = keys.into_iter().filter(|key| key.2);
    offered.flat_map(|(key, does, _)| [key.bold(), format!(" {does}   ").dim()]).collect()
}
