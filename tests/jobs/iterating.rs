//! `[[iterate]]`: implicit steps of a split system against its exact solution, rollback, and failure.

use std::collections::BTreeMap;

use prost::Message;
use seamline::{Block, Result, Step};
use seamline_proto::v1::Update;
use seamline_tests::{Job, solver};

use crate::kit::{case, expect_near, job, run_out, set};

const RING: &str = "
    { from = 'a.u', to = 'b.v' }, { from = 'b.u', to = 'c.v' }, { from = 'c.u', to = 'a.v' },";

fn iterated(windows: u64, blocks: &[&str], links: &str, group: &str) -> String {
    case(windows, blocks, links) + "[[iterate]]\n" + group
}

/// Implicit Euler for u' = -k v, where v is the u of the block before. With k above 1 and equal
/// values all round, plain repetition diverges, and the answer is u / (1 + k).
fn ring(block: &Block) -> Result<()> {
    let grid = block.grid([10]).max_patch(3).build()?;
    let rate = |[i, ..]: [i32; 3]| 1.5 + 0.1 * f64::from(i % 2);
    let (u, v) = (
        block.field("u", &grid).ghosts(0).allocate::<f64>()?,
        block.field("v", &grid).allocate::<f64>()?,
    );
    let [steps, tries] = [block.global("steps"), block.global("tries").no_rollback()]
        .map(|field| field.allocate::<i64>());
    let (steps, tries, mut count) = (steps?, tries?, 0);
    let flux = block.global("flux").flux().allocate::<f64>()?;
    let exact = |windows: u64| move |at, _| (1.0 + rate(at)).powi(-(windows as i32));
    set(&u, exact(0))?;
    if block.name() == "d" {
        for step in block.steps(None) {
            let window = step?.window;
            expect_near(&v, 1e-7, exact(window))?;
            assert_eq!(
                (flux.get()?, block.iteration()),
                (((window - 1) / 2 * 2) as f64 - if window > 2 { 0.5 } else { 0.0 }, 1)
            );
        }
        return Ok(());
    }
    block.repeatable()?;
    for step in block.steps(None) {
        let Step { t, window, iteration, .. } = step?;
        assert_eq!(
            (t, steps.get()?, tries.get()?),
            ((window - 1) as f64, window as i64 - 1, count)
        );
        count += 1;
        steps.set(window as i64)?;
        tries.set(count)?;
        flux.set(window as f64)?;
        block.report("try", iteration.into())?;
        seamline::parallel_for((u.write()?, v.read()?), |tile, (mut u, v)| {
            tile.cells.indices().for_each(|at| u[at] -= rate(at) * v[at]);
        })?;
    }
    println!("iterations: {count}");
    expect_near(&u, 1e-7, exact(5)).and(expect_near(&v, 1e-7, exact(5)))
}

fn ring_job(links: &str, ranks: &[usize], settings: &str) -> Job {
    let outward = "{ from = 'c.u', to = 'd.v', timing = 'fresh' }, { from = 'a.flux', to = 'd.flux', every = 2 }";
    let group = format!("blocks = ['a', 'b', 'c']\ntolerance = 1e-10\n{settings}");
    job(&iterated(5, &["a", "b", "c", "d"], &format!("{links}\n{outward}"), &group), ranks)
}

#[test]
fn blocks_agree_side_by_side_and_in_series_and_others_see_only_that() {
    solver(ring);
    let series = RING
        .replace("'b.v'", "'b.v', timing = 'fresh'")
        .replace("'c.v'", "'c.v', timing = 'fresh'");
    let count =
        |job: Job| job.succeeds().after("iterations:").next().unwrap().parse::<u32>().unwrap();
    let side_by_side = count(ring_job(RING, &[2, 1, 3, 1], ""));
    let [newton, aitken, constant] =
        ["", "acceleration = 'aitken'", "acceleration = 'constant'\nrelaxation = 0.1"].map(
            |settings| {
                count(ring_job(&series, &[1, 2, 1, 1], settings).env("SEAMLINE_ROUTE", "mpi"))
            },
        );
    assert!(
        side_by_side < constant && newton <= aitken && aitken < constant,
        "{side_by_side}, {newton}, {aitken}, {constant}"
    );
}

#[test]
fn reports_and_recordings_hold_accepted_windows_only() {
    solver(ring);
    let folder = tempfile::tempdir().unwrap();
    let tape = folder.path().join("tape");
    let outcome =
        ring_job(RING, &[1; 4], "").options(&["--record", tape.to_str().unwrap()]).succeeds();
    let history = std::fs::read(outcome.output().join("history/updates.pb")).unwrap();
    let (mut rest, mut series) = (&history[..], BTreeMap::<_, Vec<_>>::new());
    while let Some((len, after)) = rest.split_first_chunk() {
        let update;
        (update, rest) = after.split_at(u32::from_le_bytes(*len) as usize);
        for each in Update::decode(update).unwrap().series {
            series.entry(each.name).or_default().extend(each.values);
        }
    }
    assert!(series["a.iterations"].len() == 5 && series["a.iterations"][0] > 2.0, "{series:?}");
    assert!(["a.try", "c.try"].iter().all(|&name| series[name] == series["a.iterations"]));
    assert!(series["a.residual.b.v"].iter().all(|&residual| residual <= 1e-10));
    let alone = ring_job(RING, &[1; 4], "")
        .options(&["--alone", "b", "--recording", tape.to_str().unwrap()])
        .succeeds();
    assert_eq!(alone.after("iterations:").collect::<Vec<_>>(), ["5"]);
}

#[test]
fn a_window_that_cannot_converge_fails_the_run() {
    solver(|block| {
        let [u, v] = ["u", "v"].map(|name| block.global(name).allocate::<f64>());
        let (u, v, mode) = (u?, v?, std::env::var("MODE").unwrap_or_default());
        if mode != "unpromised" {
            block.repeatable()?;
        }
        if mode == "zero" {
            return block
                .steps(None)
                .try_for_each(|step| step.map(|step| assert_eq!(step.iteration, 1)));
        }
        for step in block.steps(None) {
            let Step { window, iteration, .. } = step?;
            u.set(match &mode[..] {
                _ if window < 3 || block.name() == "a" => 1.0,
                "huge" => 1e174,
                "nan" => f64::NAN,
                _ => 1.0 + 1e-3 * f64::from(iteration % 2) + 0.0 * v.get()?,
            })?;
        }
        run_out(block)
    });
    let links = "{ from = 'a.u', to = 'b.v', timing = 'fresh' }, { from = 'b.u', to = 'a.v' }";
    let with = |mode, settings: &str| {
        job(&iterated(4, &["a", "b"], links, &format!("blocks = ['a', 'b']\n{settings}")), &[2, 1])
            .env("MODE", mode)
    };
    with("zero", "").succeeds();
    with("unpromised", "")
        .fails_with(&["has not promised that it can repeat a window", "repeatable"]);
    for mode in ["huge", "nan"] {
        with(mode, "")
            .fails_with(&["(b.u -> a.v) have overflowed or are NaN, in iteration 1 of window 3"]);
    }
    let constant = "acceleration = 'constant'\nrelaxation = 1\nmax_iterations = 7\n";
    with("noisy", constant)
        .fails_with(&["window 3 has not converged in 7 iterations", "(b.u -> a.v)"]);
    with("noisy", &format!("{constant}fields.'b.u'.tolerance = 0.01")).succeeds();
    with("noisy", &format!("{constant}fields.'a.v'.atol = 0.01")).succeeds();
}
