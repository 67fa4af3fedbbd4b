//! Each reported value against simulated time, with a mark wherever the run was steered.

use maud::{Markup, html};
use seamline_proto::Measure;
use seamline_proto::v1::{Group, Status};

use super::axis::Axis;
use super::legend;
use crate::report::amounts::{exact, iterations, rounded};
use crate::report::curve::{Curve, Point};
use crate::report::digest::Digest;
use crate::words::{boundary, count};

/// The edges of the plotted area, in a drawing of 400 by 230.
const LEFT: f64 = 54.0;
const RIGHT: f64 = 384.0;
const TOP: f64 = 12.0;
const FOOT: f64 = 192.0;

/// A curve, under its title.
type Plot<'a> = (String, &'a Curve, Option<Measure<'a>>);

/// What the solvers have reported.
pub fn values(status: &Status, digest: &Digest) -> Markup {
    let own = digest.curves.iter().filter(|(name, _)| status.measure(name).is_none());
    let plots: Vec<_> = own.map(|(name, curve)| (name.clone(), curve, None)).collect();
    match plots.is_empty() {
        true => html! { p.note { "No block called " code { "block.report(name, value)" } "." } },
        false => all(&plots, digest, status.time),
    }
}

/// The iterations and the residuals of each group.
pub fn groups(status: &Status, digest: &Digest) -> Markup {
    let plots = |group: &Group| {
        let plots = digest.curves.iter().filter_map(|(name, curve)| {
            let measure = group.measure(name)?;
            let title = match measure {
                Measure::Iterations => "iterations a window".into(),
                Measure::Residual(field) => format!("residual of {field}"),
            };
            Some((title, curve, Some(measure)))
        });
        all(&plots.collect::<Vec<_>>(), digest, status.time)
    };
    html! {
        @for group in &status.groups { p.lead { (iterations(group)) } (plots(group)) }
        p.note { "A residual is ‖new − old‖₂ / ‖new‖₂, of the iteration that was accepted." }
    }
}

/// The plots up to the simulated time `now`.
fn all(plots: &[Plot], digest: &Digest, now: f64) -> Markup {
    // All plots of the page share one axis of time, so that they can be compared.
    let ends = digest.curves.values().flat_map(|curve| [curve.first, curve.last]).flatten();
    let times = ends.map(|point| point.time).filter(|time| time.is_finite());
    let time = Axis::between(times.clone().fold(now, f64::min), times.fold(now, f64::max));
    let curves = plots.iter().map(|(_, curve, _)| *curve);
    let has_holes = curves.clone().any(|curve| curve.not_finite > 0);
    let marks = [
        (!digest.changes.is_empty()).then_some(("change", "a change by steering")),
        has_holes.then_some(("hole", "NaN or infinite")),
    ];
    html! {
        .plots { @for plot in plots { (figure(plot, &time, digest)) } }
        (legend(&marks.into_iter().flatten().collect::<Vec<_>>()))
        @if curves.clone().any(Curve::is_thinned) {
            p.note { "Long curves are thinned, keeping the lowest and the highest of each stretch." }
        }
    }
}

fn figure((name, curve, measure): &Plot, time: &Axis, digest: &Digest) -> Markup {
    let points = curve.points();
    let values = points.iter().map(|point| point.value);
    let axis = match measure {
        Some(Measure::Iterations) => Axis::counting(curve.most.unwrap_or(0.0)),
        Some(Measure::Residual(_)) => Axis::logarithmic(values),
        None => Axis::around(values),
    };
    let place =
        |point: &Point| format!("{} {}", x(time.place(point.time)), y(axis.place(point.value)));
    let runs = points.split(|point| !point.value.is_finite()).filter(|run| !run.is_empty());
    // The empty stroke at the end makes a dot of a point that stands alone.
    let line =
        |run: &[Point]| format!("M{}h0", run.iter().map(place).collect::<Vec<_>>().join(" "));
    let (dots, lines): (Vec<_>, Vec<_>) = runs.partition(|run| run.len() == 1);
    let holes = points.iter().filter(|point| !point.value.is_finite());
    let holes = holes.map(|point| format!("M{} {FOOT}v-9", x(time.place(point.time))));
    html! {
        figure {
            figcaption {
                b { (name) }
                @if let Some(last) = curve.last { span { (rounded(last.value, 6)) } }
            }
            svg role="img" aria-label={ (name) " against simulated time" } viewBox="0 0 400 230" {
                @for (at, text) in axis.ticks() {
                    path.grid d=(format!("M{LEFT} {}H{RIGHT}", y(at))) {}
                    text.muted x=(LEFT - 6.0) y=(y(at)) dy="4" text-anchor="end" { (text) }
                }
                @for (at, text) in time.ticks() {
                    path.frame d=(format!("M{} {FOOT}v4", x(at))) {}
                    text.muted x=(x(at)) y=(FOOT + 17.0) text-anchor="middle" { (text) }
                }
                path.frame d=(format!("M{LEFT} {FOOT}H{RIGHT}")) {}
                text.muted x=(x(0.5)) y="226" text-anchor="middle" {
                    "simulated time" @if time.offset != 0.0 { " since " (exact(time.offset)) }
                }
                @for (event, more) in digest.changes.values().filter(|c| time.holds(c.0.time)) {
                    @let x = x(time.place(event.time));
                    path.change d=(format!("M{x} {FOOT}V{TOP}l-3.5 -7h7l-3.5 7")) {
                        title {
                            (event.text) ", " (boundary(event.window))
                            @if *more > 0 { " (and " (more) " more)" }
                        }
                    }
                }
                path.curve d=(lines.into_iter().map(line).collect::<String>()) {}
                path.curve.dots d=(dots.into_iter().map(line).collect::<String>()) {}
                path.hole d=(holes.collect::<String>()) {}
            }
            p.note { (remarks(curve, &axis)) }
        }
    }
}

fn remarks(curve: &Curve, axis: &Axis) -> Markup {
    html! {
        (count(curve.reports, "report"))
        @if let Some((least, most)) = curve.least.zip(curve.most).filter(|(a, b)| a < b) {
            @let text = |value| if axis.offset == 0.0 { rounded(value, 5) } else { exact(value) };
            " from " (text(least)) " to " (text(most))
        }
        "."
        @if axis.offset != 0.0 { " The axis shows how far they lie above the least." }
        @if axis.is_log {
            " Log axis" @if curve.least == Some(0.0) { ", with zeros at its foot" } "."
        }
        @if curve.not_finite > 0 { " NaN or infinite: " (curve.not_finite) "." }
        @if curve.skipped > 0 { " Skipped, as they came too fast: " (curve.skipped) " more." }
    }
}

fn x(place: f64) -> String {
    format!("{:.1}", LEFT + place * (RIGHT - LEFT))
}

fn y(place: f64) -> String {
    format!("{:.1}", FOOT - place * (FOOT - TOP))
}
