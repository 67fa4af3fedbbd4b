//! What a target holds in each window, by the timing of its link. Webs of lagged and fresh links
//! are compared with a model that is the definition of the two, and knows nothing of schedules.

use std::time::Duration;

use fastrand::Rng;
use seamline::{Block, Field, Index, Result};
use seamline_tests::solver;

use crate::kit::{UNSET, case, expect, job, mark, on_both_routes, own_arrays, run_out, set};

const BLOCKS: [&str; 4] = ["a", "b", "c", "d"];
const WINDOWS: u64 = 5;

/// Link n writes the field `t{n}`. It reads `s{n}`, or passes on what an earlier link brought.
struct Link {
    ends: [usize; 2],
    relays: Option<usize>,
    fresh: bool,
    initial: bool,
    /// The mean over a window of one step is the value, though it takes another way.
    mean: bool,
}

struct Web(Vec<Link>);

impl Web {
    /// Fresh links follow one order of the blocks. With an even seed they chain all of them.
    fn new(seed: u64) -> Self {
        let (mut rng, mut order, mut links) = (Rng::with_seed(seed), [0, 1, 2, 3], Vec::new());
        rng.shuffle(&mut order);
        let position = |block| order.iter().position(|&each| each == block);
        for n in 0..24 {
            let chains = seed.is_multiple_of(2) && n < 3;
            let relays = (n > 2 && rng.bool()).then(|| rng.usize(..n));
            let from = relays.map_or(rng.usize(..4), |n| (&links[n] as &Link).ends[1]);
            let ends = if chains { [order[n], order[n + 1]] } else { [from, rng.usize(..4)] };
            let fresh = chains || (position(ends[0]) < position(ends[1]) && rng.usize(..3) == 0);
            links.push(Link { ends, relays, fresh, initial: rng.u8(..5) > 0, mean: rng.bool() });
        }
        Self(links)
    }

    fn case(&self) -> String {
        let line = |(n, link): (usize, &Link)| {
            let ([from, to], initial) = (link.ends.map(|block| BLOCKS[block]), link.initial);
            let source = link.relays.map_or(format!("s{n}"), |earlier| format!("t{earlier}"));
            let timing = if link.fresh { "fresh" } else { "lagged" };
            let time = if link.mean { "mean" } else { "hold" };
            format!(
                "{{ from = '{from}.{source}', to = '{to}.t{n}', timing = '{timing}', time = '{time}', initial = {initial} }},\n"
            )
        };
        case(WINDOWS, &BLOCKS, &self.0.iter().enumerate().map(line).collect::<String>())
    }

    /// The source of link `n` as of the end of a window. Window 0 is the start.
    fn source(&self, n: usize, window: u64, at: Index) -> f64 {
        match self.0[n].relays {
            Some(earlier) => self.target(earlier, window, at),
            None => mark(at, 10 * n as u64 + window),
        }
    }

    /// The target of link `n` during a window.
    fn target(&self, n: usize, window: u64, at: Index) -> f64 {
        let link = &self.0[n];
        match if link.fresh { window } else { window.saturating_sub(1) } {
            0 if !link.initial => UNSET,
            sent => self.source(n, sent, at),
        }
    }
}

fn solve_web(block: &Block) -> Result<()> {
    let seed = std::env::var("SEED").expect("set by the test").parse().expect("a number");
    let web = Web::new(seed);
    let me = BLOCKS.iter().position(|name| *name == block.name()).expect("one of them");
    let mut rng = Rng::with_seed(4 * seed + me as u64);
    let grid = block.grid([96, 90]).max_patch(rng.usize(20..100)).build()?;
    let mut declare = |prefix: &str, end: usize| -> Result<Vec<(usize, Field<f64>)>> {
        let mine = web.0.iter().enumerate().filter(|(_, link)| link.ends[end] == me);
        mine.map(|(n, _)| {
            let field = block.field(&format!("{prefix}{n}"), &grid);
            Ok((n, if rng.bool() { field.allocate()? } else { field.wrap(own_arrays(&grid))? }))
        })
        .collect()
    };
    let (sources, targets) = (declare("s", 0)?, declare("t", 1)?);
    let compute = |window| {
        sources.iter().try_for_each(|(n, field)| set(field, |at, _| web.source(*n, window, at)))
    };
    targets.iter().try_for_each(|(_, field)| set(field, |_, _| UNSET))?;
    compute(0)?;
    for step in block.steps(None) {
        let window = step?.window;
        compute(window)?;
        // Whoever runs ahead must not reach into a block that is still in its window.
        std::thread::sleep(Duration::from_millis(rng.u64(..8)));
        for (n, field) in &targets {
            expect(field, |at, _| web.target(*n, window, at))?;
        }
    }
    targets.iter().try_for_each(|(n, field)| expect(field, |at, _| web.source(*n, WINDOWS, at)))
}

#[test]
fn webs_of_lagged_and_fresh_links_follow_the_definition() {
    solver(solve_web);
    for (seed, ranks) in (0..6).zip([[1, 1, 1, 1], [2, 1, 1, 2], [1, 3, 1, 1]].iter().cycle()) {
        job(&Web::new(seed).case(), ranks)
            .env("SEED", &seed.to_string())
            .env("SEAMLINE_ROUTE", if seed < 3 { "" } else { "mpi" })
            .succeeds();
    }
}

#[test]
fn a_link_reads_its_source_as_it_stood_before_the_exchange() {
    solver(|block| {
        let me = u64::from(block.name() == "b");
        let grid = block.grid([96, 90]).max_patch([48, 35][me as usize]).build()?;
        let allocate = |name| block.field(name, &grid).allocate::<f64>();
        let wrap = |name| block.field(name, &grid).wrap::<f64>(own_arrays(&grid));
        let fields = [allocate("u")?, wrap("v")?, allocate("p")?, wrap("q")?, allocate("flip")?];
        let tag = |block: u64, field: u64, round: u64| 100 * block + 10 * field + round;
        for round in 0..4 {
            for (n, field) in (0..).zip(&fields) {
                set(field, |at, _| mark(at, tag(me, n, round)))?;
            }
            if round == 0 {
                block.start()?
            } else {
                block.advance(1.0)?
            }
            let [u, v, p, q, flip] = &fields;
            expect(u, |at, _| mark(at, tag(1 - me, 0, round)))?;
            expect(v, |at, _| mark(at, tag(1 - me, 1, round)))?;
            expect(p, |at, _| mark(at, tag(me, 3, round)))?;
            expect(q, |at, _| mark(at, tag(me, 2, round)))?;
            expect(flip, |[i, j, _], _| mark([95 - i, j, 0], tag(me, 4, round)))?;
        }
        Ok(())
    });
    let links = [("a", "b"), ("b", "a")].map(|(me, other)| {
        format!(
            "{{ from = '{me}', to = '{other}', fields = ['u', 'v'] }},
             {{ from = '{me}.p', to = '{me}.q' }}, {{ from = '{me}.q', to = '{me}.p' }},
             {{ from = '{me}.flip', to = '{me}.flip', map.index = {{ from = [[0, 0], [95, 89]], to = [[0, 0], [95, 89]], axes = ['-i', 'j'] }} }},"
        )
    });
    on_both_routes(&case(3, &["a", "b"], &links.concat()), [1, 3], [2, 1]);
}

#[test]
fn the_last_exchange_completes_after_its_sender_is_done() {
    solver(|block| {
        let grid = block.grid([96, 90, 20]).build()?;
        let (u, pace) = (block.field("u", &grid).allocate::<f64>()?, block.global("pace"));
        pace.allocate::<f64>()?;
        for step in block.steps(None) {
            let window = step?.window;
            match block.name() {
                "a" => set(&u, |at, _| mark(at, window))?,
                _ => std::thread::sleep(Duration::from_millis(150)),
            }
        }
        expect(&u, |at, _| mark(at, 2))
    });
    // The fresh link lets `a` run ahead, so that it leaves a copy of `u` and goes.
    let links =
        "{ from = 'a.u', to = 'b.u' }, { from = 'a.pace', to = 'b.pace', timing = 'fresh' }";
    on_both_routes(&case(2, &["a", "b"], links), [1, 1], [1, 1]);
}

#[test]
fn a_relay_at_the_start_follows_named_slices() {
    solver(|block| {
        let grid = block.grid([6]).build()?;
        let pair = block.field("pair", &grid).components(2).allocate::<f64>()?;
        pair.component(0, 1)?.named("second")?;
        if block.name() == "a" {
            set(&pair, |at, c| mark(at, 1 + c as u64))?;
        }
        block.start()?;
        if block.name() == "c" {
            expect(&pair, |at, c| if c == 1 { mark(at, 2) } else { 0.0 })?;
        }
        run_out(block)
    });
    let links = "{ from = 'b.second', to = 'c.second' }, { from = 'a.pair', to = 'b.pair' }";
    job(&case(1, &["a", "b", "c"], links), &[1, 1, 1]).succeeds();
}
