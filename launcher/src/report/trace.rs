//! The spans of a run as Chrome's trace-event JSON, which Perfetto opens: a process for each block.
//! Events are written as they are read. Viewers sort them by time, but need slices to nest.

use std::collections::BTreeMap;
use std::io::{self, Write};

use seamline_proto::job::{Span, SpanKind, Spans, Stage};
use seamline_proto::v1::{Block, Status, Update};
use serde_json::{Value, json};

use super::Damage;
use crate::history::History;
use crate::words;

/// The process that holds the events. Those of the blocks follow.
const RUN: usize = 1;
/// The most windows of one block at which its reported values are placed.
const ANCHORS: usize = 8192;

pub fn write(
    out: impl Write,
    status: &Status,
    history: &History,
    damage: &mut Damage,
) -> io::Result<()> {
    // Another node's clock may be behind the hub's, and viewers drop what comes before zero.
    let starts = damage.read(history.spans()).filter_map(|spans| Some(spans.spans.first()?.start));
    let mut trace = Trace::begin(out, status, starts.min())?;
    damage.read(history.spans()).try_for_each(|spans| trace.spans(spans))?;
    damage.read(history.updates()).try_for_each(|update| trace.update(&update))?;
    trace.end()
}

/// Times are in nanoseconds since 1970.
struct Trace<'a, W> {
    out: W,
    status: &'a Status,
    origin: u64,
    tracks: Vec<Track>,
}

/// What has been written of one block.
#[derive(Default)]
struct Track {
    /// The name of each exchange.
    stages: Vec<String>,
    /// The end of the latest span, and its window.
    latest: Option<(u64, u64)>,
    /// When windows had been computed.
    anchors: BTreeMap<u64, u64>,
    /// Only windows that are multiples of two to this power have an anchor.
    thinning: u32,
}

impl<'a, W: Write> Trace<'a, W> {
    fn begin(mut out: W, status: &'a Status, first: Option<u64>) -> io::Result<Self> {
        let run =
            json!({"ph": "M", "name": "process_name", "pid": RUN, "args": {"name": "events"}});
        write!(out, "{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{run}")?;
        let origin = on_hub(status, 0.0).min(first.unwrap_or(u64::MAX));
        let tracks = status.blocks.iter().map(|_| Track::default()).collect();
        let mut trace = Self { out, status, origin, tracks };
        for (id, block) in status.blocks.iter().enumerate().filter(|(_, block)| block.joins) {
            for (key, name) in
                [("process_name", block.name.as_str()), ("thread_name", "first rank")]
            {
                trace.event(pid(id), json!({"ph": "M", "name": key, "args": {"name": name}}))?;
            }
        }
        Ok(trace)
    }

    fn spans(&mut self, Spans { block, spans, stages }: Spans) -> io::Result<()> {
        let id = block as usize;
        let Some(track) = self.tracks.get_mut(id) else { return Ok(()) };
        track.stages.extend(stages.iter().map(|stage| exchange_name(self.status, stage)));
        spans.iter().try_for_each(|span| self.span(id, span))
    }

    fn span(&mut self, id: usize, span: &Span) -> io::Result<()> {
        // Each span begins where the one before it ended, unless some were left out.
        let before = self.tracks[id].latest.map_or(span.start, |(end, _)| end);
        let start = span.start.max(before);
        let end = span.start.saturating_add(span.length).max(start);
        if start > before {
            self.gap(id, [before, start])?;
        }
        let track = &mut self.tracks[id];
        track.latest = Some((end, span.window));
        let name = match span.kind() {
            SpanKind::Computing => {
                track.anchor(span.window, end);
                "computing"
            }
            SpanKind::Exchanging => track.stages.get(span.stage as usize).map_or("exchange", |s| s),
            SpanKind::Waiting => "waiting",
            SpanKind::Paused => "paused",
            SpanKind::Unspecified => "unknown",
        }
        .to_owned();
        let args = json!({"window": span.window});
        self.slice(id, &name, [start, end], &args)?;
        if span.waiting > 0 && matches!(span.kind(), SpanKind::Computing | SpanKind::Exchanging) {
            // Only the sum of its waits is known. An exchange waits most at first, for a late partner.
            self.slice(id, "waiting", [start, start + span.waiting.min(end - start)], &args)?;
        }
        Ok(())
    }

    fn update(&mut self, update: &Update) -> io::Result<()> {
        for series in &update.series {
            let (block, name) = series.name.split_once('.').unwrap_or_default();
            let is_it = |other: &Block| other.name == block;
            let Some(id) = self.status.blocks.iter().position(is_it) else { continue };
            let last_of_each: BTreeMap<_, _> = series.windows.iter().zip(&series.values).collect();
            for (window, value) in last_of_each.into_iter().filter(|(_, value)| value.is_finite()) {
                let Some(&at) = self.tracks[id].anchors.get(window) else { continue };
                let (ts, args) = (self.stamp(at), json!({"value": value}));
                self.event(pid(id), json!({"ph": "C", "name": name, "ts": ts, "args": args}))?;
            }
        }
        update.events.iter().try_for_each(|event| {
            let ts = self.stamp(on_hub(self.status, event.elapsed_seconds));
            let args = json!({"kind": event.kind(), "window": event.window, "time": event.time});
            self.event(
                RUN,
                json!({"ph": "i", "s": "p", "name": event.text, "ts": ts, "args": args}),
            )
        })
    }

    fn end(mut self) -> io::Result<()> {
        let now = on_hub(self.status, self.status.elapsed_seconds);
        for (id, block) in self.status.blocks.iter().enumerate() {
            let cut_short = |&(end, window): &(u64, u64)| window < block.window && end < now;
            if let Some((end, _)) = self.tracks[id].latest.filter(cut_short) {
                self.gap(id, [end, now])?;
            }
        }
        self.out.write_all(b"\n]}\n")?;
        self.out.flush()
    }

    /// Left empty, a gap would read as idleness.
    fn gap(&mut self, id: usize, time: [u64; 2]) -> io::Result<()> {
        let args = json!({"why": "The block ran on. A long run keeps only some of its windows."});
        self.slice(id, "not traced", time, &args)
    }

    fn slice(&mut self, id: usize, name: &str, time: [u64; 2], args: &Value) -> io::Result<()> {
        let (ts, dur) = (self.stamp(time[0]), (time[1] - time[0]) as f64 / 1e3);
        self.event(pid(id), json!({"ph": "X", "name": name, "ts": ts, "dur": dur, "args": args}))
    }

    fn event(&mut self, pid: usize, mut event: Value) -> io::Result<()> {
        (event["pid"], event["tid"]) = (pid.into(), pid.into());
        write!(self.out, ",\n{event}")
    }

    /// In microseconds since the trace began.
    fn stamp(&self, time: u64) -> f64 {
        time.saturating_sub(self.origin) as f64 / 1e3
    }
}

impl Track {
    fn anchor(&mut self, window: u64, time: u64) {
        if window.trailing_zeros() >= self.thinning {
            self.anchors.insert(window, time);
        }
        if self.anchors.len() > ANCHORS {
            self.thinning += 1;
            self.anchors.retain(|window, _| window.trailing_zeros() >= self.thinning);
        }
    }
}

fn pid(block: usize) -> usize {
    RUN + 1 + block
}

/// The time so many seconds after the hub started.
fn on_hub(status: &Status, seconds: f64) -> u64 {
    ((status.started_at + seconds) * 1e9) as u64
}

fn exchange_name(status: &Status, stage: &Stage) -> String {
    let links = stage.links.iter().filter_map(|&link| status.links.get(link as usize));
    format!("exchange {}", words::list(links.map(|link| link.name.clone())))
}

#[cfg(test)]
mod tests {
    use seamline_proto::v1::{Link, Series};

    use super::*;

    #[test]
    fn gaps_are_named_and_values_lie_at_their_windows() -> io::Result<()> {
        let status = Status {
            elapsed_seconds: 1e-4,
            blocks: vec![Block { name: "a".into(), window: 20, ..Block::default() }],
            links: vec![Link { name: "\"u\"".into(), ..Link::default() }],
            ..Status::default()
        };
        let span = |kind: SpanKind, window, micros: [u64; 3]| {
            let [start, length, waiting] = micros.map(|micros| micros * 1000);
            Span { kind: kind.into(), stage: 0, window, start, length, waiting }
        };
        let spans = vec![
            span(SpanKind::Computing, 1, [0, 10, 0]),
            span(SpanKind::Exchanging, 1, [9, 6, 3]),
            span(SpanKind::Computing, 9, [50, 10, 0]),
        ];
        let (windows, values) = (vec![1, 1, 5, 9], vec![1.0, 2.0, 3.0, f64::NAN]);
        let series = vec![Series { name: "a.e".into(), windows, values, ..Series::default() }];

        let mut text = Vec::new();
        let mut trace = Trace::begin(&mut text, &status, None)?;
        trace.spans(Spans { block: 0, spans, stages: vec![Stage { links: vec![0] }] })?;
        trace.update(&Update { series, events: Vec::new() })?;
        trace.end()?;
        let trace: Value = serde_json::from_slice(&text)?;
        let events = trace["traceEvents"].as_array().unwrap().iter().filter(|e| e["ph"] != "M");
        let brief = |e: &Value| json!([e["name"], e["ts"], e["dur"], e["args"]["value"]]);
        let due = json!([
            ["computing", 0.0, 10.0, null],
            ["exchange \"u\"", 10.0, 5.0, null],
            ["waiting", 10.0, 3.0, null],
            ["not traced", 15.0, 35.0, null],
            ["computing", 50.0, 10.0, null],
            ["e", 10.0, null, 2.0],
            ["not traced", 60.0, 40.0, null],
        ]);
        assert_eq!(events.map(brief).collect::<Value>(), due);
        Ok(())
    }
}
