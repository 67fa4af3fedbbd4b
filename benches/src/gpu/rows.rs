//! The rows of the GPU's table: each workload, the card's own copy, and the target.

use std::sync::Arc;

use anyhow::Result;
use seamline::Gpu;

use super::{BATCH, ROUNDS};
use crate::exchange::Workload;
use crate::runner::{Results, job};
use crate::surfaces::MAPS;
use crate::timing::pretty;

fn alone(what: &str, size: usize, patch: usize, components: usize) -> Result<Results> {
    let params = format!("{{ size = {size}, patch = {patch}, components = {components} }}");
    job(
        &format!(
            "run = {{ end = 1, window = 1 }}\nblocks.a = {{ command = [BENCH, '--gpu', '{what}'], params = {params} }}"
        ),
        "",
    )
}

fn measure(workload: Workload) -> Result<Results> {
    workload.measure_for(
        "[BENCH, '--gpu', 'exchange']",
        ROUNDS * if workload.one_rank { 1 + BATCH } else { 4 },
    )
}

fn sparse(map: &str) -> Result<Results> {
    let case = format!(
        "run = {{ end = {}, window = 1 }}
        blocks.a = {{ command = [BENCH, '--gpu', 'sparse'], params = {{ side = 1000, map = '{map}' }} }}
        links = [{{ from = 'a.source', to = 'a.target', map = '{map}' }}]",
        ROUNDS * BATCH
    );
    job(&case, "")
}

/// A row with the time that the card's own copy takes for as many bytes.
fn row(id: &str, workload: &str, copy: Option<f64>, ours: f64, target: Option<(String, bool)>) {
    let beside =
        copy.map_or(" | ".into(), |copy| format!("{} | {:.0}%", pretty(copy), 100.0 * copy / ours));
    let target = target
        .map_or(String::new(), |(target, is_met)| target + if is_met { "" } else { ", missed" });
    println!("| {id} | {workload} | {} | {beside} | {target} |", pretty(ours));
}

/// Opens the GPU and a table for some targets, or notes that there is none.
fn table(targets: &str) -> Option<Arc<Gpu>> {
    let gpu = Gpu::open().inspect_err(|_| println!("\nskipped {targets}: there is no GPU")).ok()?;
    println!(
        "\n{}\n\n| # | Workload | Seamline | The card's copy | Its rate | Target |\n|---|---|---|---|---|---|",
        gpu.name
    );
    Some(gpu)
}

fn share(least: f64, copy: f64, ours: f64) -> Option<(String, bool)> {
    Some((format!("{least}%"), 100.0 * copy / ours >= least))
}

/// The table of weighted rows.
pub fn g6() -> Result<()> {
    for map in table("G6").iter().flat_map(|_| MAPS) {
        let results = sparse(map)?;
        let (copy, ours) = (results["copy"], results["seamline"]);
        row("G6", &format!("rows of {map}, 10⁶ points"), Some(copy), ours, share(60.0, copy, ours));
        row(
            "",
            "the whole window, with the move into the halo",
            Some(copy),
            results["window"],
            None,
        );
    }
    Ok(())
}

/// The table of moves and loops.
pub fn rows() -> Result<()> {
    let Some(gpu) = table("G1 to G4") else { return Ok(()) };
    // The targets are for an H200.
    let allowance = if gpu.name.contains("H100") { 1.4 } else { 1.0 };
    let within =
        |limit: f64, ours: f64| Some((pretty(limit * allowance), ours <= limit * allowance));
    let cube = |n| Workload { devices: [true; 2], ..Workload::of([n; 3]) };
    for n in [128, 256] {
        let (one, two) = (measure(Workload { one_rank: true, ..cube(n) })?, measure(cube(n))?);
        let (copy, kernel) = (one["copy"], one["unswitched"]);
        row(
            "G1",
            &format!("{n}³, the transfer alone"),
            Some(copy),
            kernel,
            share(80.0, copy, kernel),
        );
        row(
            "G1",
            &format!("{n}³, two processes, one using the card"),
            Some(copy),
            two["unswitched"],
            None,
        );
        row(
            "G1",
            &format!("{n}³, two processes, both using the card"),
            None,
            two["seamline"],
            within(500e-6, two["seamline"]).filter(|_| n == 256),
        );
    }
    let turned = measure(Workload { axes: ["-k", "i", "j"], one_rank: true, ..cube(256) })?;
    row(
        "G2",
        "256³ as -k,i,j",
        Some(turned["copy"]),
        turned["unswitched"],
        within(120e-6, turned["unswitched"]),
    );
    for (patch, limit) in [(16, 350e-6), (32, 170e-6), (64, 100e-6)] {
        let ours = alone("ghosts", 256, patch, 1)?["seamline"];
        row("G3", &format!("ghosts of 256³, patches of {patch}"), None, ours, within(limit, ours));
    }
    let latency = alone("loops", 2, 2, 1)?["reduce"];
    for (id, size, patch) in [("G4", 256, 32), ("", 250, 23), ("", 512, 32)] {
        let loops = alone("loops", size, patch, 1)?;
        for (name, key, copies) in [("triad", "triad", 1.5), ("sum, min and max", "reduce", 0.5)] {
            let (copy, ours) = (copies * loops["copy"], loops[key]);
            row(
                id,
                &format!("{name} over {size}³, patches of {patch}"),
                Some(copy),
                ours,
                share(85.0, copy, ours).filter(|_| !id.is_empty()),
            );
        }
        if !id.is_empty() {
            let (copy, ours) = (0.5 * loops["copy"], loops["reduce"] - latency);
            row(
                id,
                &format!("the same, less the {} of a call on 2³", pretty(latency)),
                Some(copy),
                ours,
                share(85.0, copy, ours),
            );
        }
    }
    row(
        "",
        "ghosts of 100³ x 3, patches of 25",
        None,
        alone("ghosts", 100, 25, 3)?["seamline"],
        None,
    );
    let odd = Workload { shape: [301, 167, 283], patches: [23, 41], one_rank: true, ..cube(0) };
    for (name, workload) in [
        ("301 x 167 x 283, patches of 23 to 41", odd),
        ("the same in f32 x 3", Workload { is_single: true, components: 3, ..odd }),
        ("the same as j,-k,-i", Workload { axes: ["j", "-k", "-i"], ..odd }),
        ("120³, patches of 4 to 6", Workload { shape: [120; 3], patches: [4, 6], ..odd }),
        ("16³", Workload { one_rank: true, ..cube(16) }),
    ] {
        let results = measure(workload)?;
        row("", name, Some(results["copy"]), results["unswitched"], None);
    }
    for (name, workload) in [
        ("between the solvers' own arrays", Workload { owned: [true; 2], ..cube(256) }),
        ("to a process on the host", Workload { devices: [true, false], ..cube(256) }),
        ("from a process on the host", Workload { devices: [false, true], ..cube(256) }),
        ("over MPI, staged", Workload { route: "mpi", ..cube(256) }),
    ] {
        row("", &format!("256³, {name}"), None, measure(workload)?["seamline"], None);
    }
    Ok(())
}
