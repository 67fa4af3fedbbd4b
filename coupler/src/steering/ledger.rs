//! From the meter's readings to the hub: each rank writes its totals on its page, its agent adds
//! those up, and the first rank of a block also hands over a trace that thins out as the run goes on.

use std::collections::BTreeMap;

use seamline_case::LinkId;
use seamline_case::status::{self, LinkTimes, Tally};
use seamline_proto::job::{LinkTime, Measures, Span, SpanKind, Spans, Stage};
use seamline_proto::v1::Times;

use super::agent::Agent;
use crate::links::Links;
use crate::net::{Doing, Net, Readings, Stretch};

/// The nanoseconds between two entries on the page.
const PERIOD: u64 = 50_000_000;
/// The most spans that one period adds to the trace.
const BURST: usize = 4096;

/// The most spans in the trace of a block, after so many seconds: 300,000 in a day.
fn budget(seconds: f64) -> usize {
    10_000 + (1000.0 * seconds.sqrt()) as usize
}

#[derive(Default)]
pub(super) struct Ledger {
    /// When to publish next, on the meter's clock.
    pub due: u64,
    /// That clock's zero, in nanoseconds since 1970.
    origin: u64,
    /// The links of each stage, and the share of its bytes on this rank that each has.
    shares: Vec<BTreeMap<LinkId, f64>>,
    traced: usize,
}

impl Ledger {
    /// Starts the meter.
    pub fn open(net: &Net, links: &Links) -> Self {
        let shares = links.stages().map(|(ids, flows)| {
            let mut shares: BTreeMap<_, _> = ids.map(|id| (id, 0.0)).collect();
            let all = flows.clone().map(|flow| flow.bytes).sum::<usize>().max(1);
            for flow in flows {
                *shares.entry(flow.link).or_default() += flow.bytes as f64 / all as f64;
            }
            shares
        });
        let shares: Vec<_> = shares.collect();
        net.meter.start(shares.len(), if net.home.rank.0 == 0 { BURST } else { 0 });
        Self { due: 0, origin: status::now() * 1000, shares, traced: 0 }
    }

    /// The first message of the trace.
    pub fn stages(&self, net: &Net) -> Spans {
        let stage = |shares: &BTreeMap<LinkId, _>| Stage {
            links: shares.keys().map(|link| link.0 as u32).collect(),
        };
        let stages = self.shares.iter().map(stage).collect();
        Spans { block: net.block.0 as u32, spans: Vec::new(), stages }
    }

    #[cold]
    pub fn publish(&mut self, net: &Net, readings: &mut Readings, agent: Option<&Agent>) {
        self.due = readings.now + PERIOD;
        let tally = net.page.tally();
        tally.set_times(readings.times);
        for (shares, stage) in self.shares.iter().zip(&readings.stages) {
            for (&link, share) in shares {
                let [moving, waiting] =
                    [stage.moving, stage.waiting].map(|all| (all as f64 * share) as u64);
                tally.set_link(link, LinkTimes { exchanges: stage.exchanges, moving, waiting });
            }
        }
        let Some(agent) = agent.filter(|_| net.home.rank.0 == 0) else { return };
        let trace = &mut agent.tray().spans;
        if trace.spans.capacity() == 0 {
            (trace.block, trace.spans) = (net.block.0 as u32, Vec::with_capacity(4 * BURST));
        }
        let has_run_out = readings.stretches.len() == readings.room;
        self.traced += readings.stretches.len();
        let room = trace.spans.capacity() - trace.spans.len();
        trace
            .spans
            .extend(readings.stretches.drain(..).take(room).map(|stretch| self.span(stretch)));
        // Stretches are of use only in runs, so the trace rests until a fair number are allowed.
        let allowed = budget(readings.now as f64 * 1e-9).saturating_sub(self.traced).min(BURST);
        readings.room = if allowed >= 256 || !has_run_out { allowed } else { 0 };
    }

    fn span(&self, Stretch { doing, window, start, length, waiting }: Stretch) -> Span {
        let (kind, stage) = match doing {
            Doing::Computing => (SpanKind::Computing, 0),
            Doing::Posting(stage) | Doing::Exchanging(stage) => (SpanKind::Exchanging, stage),
            Doing::Waiting => (SpanKind::Waiting, 0),
            Doing::Paused => (SpanKind::Paused, 0),
        };
        Span {
            kind: kind.into(),
            stage: stage as u32,
            window,
            start: self.origin + start,
            length,
            waiting,
        }
    }
}

/// What the pages of some ranks say together.
pub(super) fn measures(tallies: &[&Tally], links: &[LinkId]) -> Measures {
    let seconds = |nanoseconds: u64| nanoseconds as f64 * 1e-9;
    let mut times = Times::default();
    for each in tallies.iter().map(|tally| tally.times()) {
        times.computing += seconds(each.computing);
        times.exchanging += seconds(each.exchanging);
        times.waiting += seconds(each.waiting);
        times.paused += seconds(each.paused);
        times.computing_most = times.computing_most.max(seconds(each.computing));
    }
    let link = |&id: &LinkId| {
        let most = |of: fn(LinkTimes) -> u64| {
            tallies.iter().map(|tally| of(tally.link(id))).max().unwrap_or(0)
        };
        LinkTime {
            link: id.0 as u32,
            exchanges: most(|times| times.exchanges),
            moving: seconds(most(|times| times.moving)),
            waiting: seconds(most(|times| times.waiting)),
        }
    };
    Measures { times: Some(times), links: links.iter().map(link).collect() }
}
