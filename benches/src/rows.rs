//! The rows of the table: each workload, its peer and its target.

use anyhow::Result;

use crate::exchange::Workload;
use crate::runner::{amrex, beside, source};
use crate::timing::pretty;
use crate::{ghosts, gpu, hub, iterated, launch, loops, overlap, planning, points, surfaces};

const CUBES: [usize; 4] = [16, 64, 128, 256];
const TURNED: [([usize; 3], [&str; 3]); 2] =
    [([128; 3], ["-k", "i", "j"]), ([256, 256, 4], ["-j", "i", "k"])];
const POINTS: [(usize, &str); 3] = [(100, "10²"), (10_000, "10⁴"), (1_000_000, "10⁶")];
const PACKED: (&str, &str) = ("packed", "packed MPI");
const CONTIGUOUS: (&str, &str) = ("contiguous", "one contiguous send");

type Section = fn() -> Result<()>;

/// Prints the sections that `chosen` names, or all.
pub fn print(chosen: &[String]) -> Result<()> {
    let sections: [(&str, Section); 23] = [
        ("C1", c1),
        ("C2", c2),
        ("C3", c3),
        ("C4", c4),
        ("C5", c5),
        ("C6", c6),
        ("C7", c7),
        ("C8", surfaces::c8),
        ("C9", surfaces::c9),
        ("C10", c10),
        ("C11", crate::levels::c11),
        ("C12", crate::particles::c12),
        ("C15", c15),
        ("C16", c16),
        ("shapes", shapes),
        ("loops", loop_rows),
        ("ranks", many_ranks),
        ("languages", languages),
        ("replan", surfaces::replan),
        ("mapped", surfaces::mapped),
        ("iterated", iterated::rows),
        ("GPU", gpu::rows),
        ("G6", gpu::g6),
    ];
    let known = sections.map(|(name, _)| name);
    let unknown = chosen.iter().find(|name| !known.contains(&name.as_str()));
    anyhow::ensure!(unknown.is_none(), "there is no section {unknown:?}, only {known:?}");
    println!(
        "| # | Workload | Peer | Peer's time | Seamline | Ratio | Target |\n|---|---|---|---|---|---|---|"
    );
    let is_chosen = |name: &str| chosen.is_empty() || chosen.iter().any(|each| each == name);
    sections.into_iter().filter(|(name, _)| is_chosen(name)).try_for_each(|(_, section)| section())
}

pub fn verdict(target: Option<f64>, ratio: f64) -> String {
    target.map_or(String::new(), |target| {
        format!("{target}x{}", if ratio < target { ", missed" } else { "" })
    })
}

pub fn row(id: &str, workload: &str, peer: &str, (theirs, ours): (f64, f64), target: Option<f64>) {
    let (ratio, [theirs, ours]) = (theirs / ours, [theirs, ours].map(pretty));
    println!(
        "| {id} | {workload} | {peer} | {theirs} | {ours} | {ratio:.2}x | {} |",
        verdict(target, ratio)
    );
}

fn size([ni, nj, nk]: [usize; 3]) -> String {
    if ni == nj && nj == nk { format!("{ni}³") } else { format!("{ni} x {nj} x {nk}") }
}

/// One job, and a row for each of its peers.
fn between_blocks(
    id: &str,
    note: &str,
    workload: Workload,
    peers: &[((&str, &str), Option<f64>)],
) -> Result<()> {
    let results = workload.measure()?;
    for ((key, peer), target) in peers {
        row(
            id,
            &format!("{}{note}", size(workload.shape)),
            peer,
            (results[*key], results["seamline"]),
            *target,
        );
    }
    Ok(())
}

fn c1() -> Result<()> {
    let peers = [(PACKED, Some(4.0)), (CONTIGUOUS, Some(1.5))];
    CUBES.into_iter().try_for_each(|n| between_blocks("C1", "", Workload::of([n; 3]), &peers))
}

fn c2() -> Result<()> {
    CUBES.into_iter().try_for_each(|n| {
        let workload = Workload { owned: [true; 2], ..Workload::of([n; 3]) };
        between_blocks(
            "C2",
            ", solver's arrays",
            workload,
            &[(PACKED, Some(if n < 64 { 1.0 } else { 2.0 }))],
        )
    })
}

fn c3() -> Result<()> {
    CUBES.into_iter().try_for_each(|n| {
        let workload = Workload { route: "mpi", ..Workload::of([n; 3]) };
        between_blocks("C3", " over MPI", workload, &[(PACKED, Some(1.0))])?;
        between_blocks(
            "C3",
            " over MPI, same patches",
            Workload { patches: [32; 2], ..workload },
            &[(CONTIGUOUS, Some(0.91))],
        )
    })
}

fn c4() -> Result<()> {
    for (shape @ [ni, nj, nk], axes) in TURNED {
        let (workload, turn) = (Workload { axes, ..Workload::of(shape) }, axes.join(","));
        between_blocks("C4", &format!(" as {turn}"), workload, &[(PACKED, Some(5.0))])?;
        let times = (
            amrex(&format!("turn {ni} {nj} {nk} 32 64 {turn} 1"))?,
            Workload { one_rank: true, ..workload }.measure()?["seamline"],
        );
        row("C4", &format!("{} as {turn}, one rank", size(shape)), "AMReX", times, Some(2.0));
    }
    Ok(())
}

fn ghost_row(
    id: &str,
    shape @ [ni, nj, nk]: [usize; 3],
    patch: usize,
    components: usize,
) -> Result<f64> {
    let arguments = format!("ghosts {ni} {nj} {nk} {patch} {} {components}", ghosts::GHOSTS);
    // These are separate programs, which a shared machine slows unevenly: each keeps its best.
    let (mut theirs, mut ours) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..2 {
        theirs = theirs.min(amrex(&arguments)?);
        ours = ours.min(ghosts::measure(shape, patch, components)?);
    }
    let workload = format!("ghosts of {} x {components}, patches of {patch}", size(shape));
    row(id, &workload, "AMReX", (theirs, ours), Some(1.0).filter(|_| !id.is_empty()));
    Ok(theirs / ours)
}

fn c5() -> Result<()> {
    let mut logs = Vec::new();
    for (n, components) in [(128, 1), (128, 4), (256, 1), (256, 4)] {
        for patch in [16, 32, 64] {
            logs.push(ghost_row("C5", [n; 3], patch, components)?.ln());
        }
    }
    let mean = (logs.iter().sum::<f64>() / logs.len() as f64).exp();
    println!("| C5 | geometric mean | AMReX | | | {mean:.2}x | {} |", verdict(Some(2.0), mean));
    Ok(())
}

fn c6() -> Result<()> {
    let times = (amrex(&format!("plan {}", planning::PATCHES_PER_AXIS))?, planning::measure()?);
    row(
        "C6",
        &format!("planning {} patches", planning::PATCHES_PER_AXIS.pow(3)),
        "AMReX",
        times,
        Some(2.0),
    );
    Ok(())
}

fn c7() -> Result<()> {
    for ((count, name), target) in POINTS.into_iter().zip([40.0, 20.0, 15.0]) {
        let (theirs, ours) = (points::precice(count, false)?, |scattered| {
            points::measure("[BENCH, '--points']", count, scattered)
        });
        row(
            "C7",
            &format!("{name} points both ways"),
            "preCICE",
            (theirs, ours(false)?),
            Some(target),
        );
        row("", "the same, with ids in another order", "preCICE", (theirs, ours(true)?), None);
        let times = (
            points::precice(count, true)?,
            points::measure(&python("languages/points.py")?, count, false)?,
        );
        row("C7", &format!("{name} points both ways, from Python"), "pyprecice", times, Some(10.0));
    }
    Ok(())
}

fn c10() -> Result<()> {
    let (([weights, rows], ours), [[a, b], [c, d]]) = (overlap::measure()?, overlap::SHAPES);
    let verdict = if ours / weights < 20.0 { "20 copies" } else { "20 copies, missed" };
    for (id, workload, peer, copy, verdict) in [
        (
            "C10",
            &format!("set-up of overlap, {a} x {b} to {c} x {d}")[..],
            "a copy of its weights",
            weights,
            verdict,
        ),
        ("", "the same", "a copy of its weights and indices, none cached", rows, ""),
    ] {
        let (copies, [copy, ours]) = (ours / copy, [copy, ours].map(pretty));
        println!(
            "| {id} | {workload} | {peer} | {copy} | {ours} | {copies:.1} copies | {verdict} |"
        );
    }
    Ok(())
}

fn c15() -> Result<()> {
    let missed = |is_met: bool| if is_met { "" } else { ", missed" };
    let (bare, watched) = hub::overhead()?;
    let (more, [bare, watched]) = (100.0 * (watched / bare - 1.0), [bare, watched].map(pretty));
    println!(
        "| C15 | a window of C7 at 10⁴, watched | no hub | {bare} | {watched} | {more:+.1}% | +2%{} |",
        missed(more <= 2.0)
    );
    for (nap, windows) in [(0, "those windows"), (50_000, "windows of 50 ms")] {
        let ((typical, longest), allowed) = (hub::latency(nap)?, 0.1 + 2e-6 * nap as f64);
        let ([typical, most, limit], verdict) =
            ([typical, longest, allowed].map(pretty), missed(longest <= allowed));
        println!(
            "| C15 | a command among {windows} | | | {typical}, at most {most} | | {limit}{verdict} |"
        );
    }
    println!("|  | a client reads {} | | | {} | | |", size([hub::FIELD; 3]), pretty(hub::read()?));
    Ok(())
}

fn c16() -> Result<()> {
    let (bare, ours) = launch::measure()?;
    let missed = if ours - bare > 0.2 { ", missed" } else { "" };
    println!(
        "| C16 | launch to first window | bare mpiexec | {} | {} | {:+.3} s | +0.2 s{missed} |",
        pretty(bare),
        pretty(ours),
        ours - bare
    );
    Ok(())
}

/// Shapes and layouts that have no target.
fn shapes() -> Result<()> {
    let odd = Workload { patches: [23, 41], ..Workload::of([101, 67, 83]) };
    let workloads = [
        (", patches of 23 to 41", odd),
        (", the same in f32 x 5", Workload { is_single: true, components: 5, ..odd }),
        (", the same as j,-k,-i", Workload { axes: ["j", "-k", "-i"], ..odd }),
        (
            ", the same as j,-k,-i in f32",
            Workload { axes: ["j", "-k", "-i"], is_single: true, ..odd },
        ),
        (", the same as -i,j,k", Workload { axes: ["-i", "j", "k"], ..odd }),
        (", the same from the solver's arrays", Workload { owned: [true, false], ..odd }),
        (", the same into the solver's arrays", Workload { owned: [false, true], ..odd }),
        (", the same between solvers' arrays", Workload { owned: [true; 2], ..odd }),
        ("", Workload::of([2, 300, 300])),
        (", patches of 4 to 6", Workload { patches: [4, 6], ..Workload::of([60; 3]) }),
        ("", Workload::of([5; 3])),
    ];
    workloads
        .into_iter()
        .try_for_each(|(note, workload)| between_blocks("", note, workload, &[(PACKED, None)]))?;
    [([100, 90, 70], 25, 3), ([64; 3], 8, 1)]
        .into_iter()
        .try_for_each(|(shape, patch, n)| ghost_row("", shape, patch, n).map(drop))
}

/// Shared memory against the MPI route, on all cores of a machine that has four or more.
fn many_ranks() -> Result<()> {
    let ranks = std::thread::available_parallelism()?.get() / 2;
    for (n, owned) in
        [(128, false), (128, true), (256, false), (256, true)].into_iter().filter(|_| ranks > 1)
    {
        let workload =
            Workload { ranks, owned: [owned; 2], with_peers: false, ..Workload::of([n; 3]) };
        let times = (
            Workload { route: "mpi", ..workload }.measure()?["seamline"],
            workload.measure()?["seamline"],
        );
        let memory = if owned { ", solver's arrays" } else { "" };
        row(
            "",
            &format!("{}, {ranks} ranks a side{memory}", size([n; 3])),
            "Seamline over MPI",
            times,
            None,
        );
    }
    Ok(())
}

fn loop_rows() -> Result<()> {
    let results = loops::measure()?;
    for (what, theirs, ours) in [
        ("triad by index", "plain-triad", "indexed"),
        ("triad by row", "plain-triad", "rows"),
        ("sum, min and max", "plain-reduction", "reduction"),
    ] {
        row(
            "",
            &format!("{what}, {}", size([loops::SIDE; 3])),
            "one plain loop",
            (results[theirs], results[ours]),
            None,
        );
    }
    Ok(())
}

/// The command of a Python solver.
fn python(script: &str) -> Result<String> {
    Ok(format!("[{:?}, {:?}]", beside("../venv-release/bin/python")?, source(script)))
}

/// A table of its own: C1 and C2 from each language, against Rust.
fn languages() -> Result<()> {
    let mut commands = vec!["[BENCH, '--exchange']".to_owned()];
    for language in ["c", "cpp", "fortran"] {
        commands.push(format!("[{:?}]", beside(&format!("../languages/exchange-{language}"))?));
    }
    commands.push(python("languages/exchange.py")?);
    println!(
        "\n| # | Workload | Rust | C | C++ | Fortran | Python |\n|---|---|---|---|---|---|---|"
    );
    for (id, owned) in [("C1", false), ("C2", true)] {
        for n in CUBES {
            let workload =
                Workload { owned: [owned; 2], with_peers: false, ..Workload::of([n; 3]) };
            // These are separate jobs, which a shared machine slows unevenly: each keeps its best.
            let mut best = vec![f64::INFINITY; commands.len()];
            for language in (0..commands.len()).cycle().take(5 * commands.len()) {
                best[language] =
                    best[language].min(workload.measure_with(&commands[language])?["seamline"]);
            }
            let others = best[1..].iter().map(|time| {
                format!(" {} ({:+.0}%) |", pretty(*time), 100.0 * (time / best[0] - 1.0))
            });
            println!(
                "| {id} | {} | {} |{}",
                size([n; 3]),
                pretty(best[0]),
                others.collect::<String>()
            );
        }
    }
    Ok(())
}
