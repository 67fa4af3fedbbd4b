//! The rows of the table for maps by position: set-up, windows, moving meshes and other shapes.

use anyhow::Result;

use super::{Figures, MAPS, Workload, precice};
use crate::rows::{row, verdict};
use crate::timing::pretty;

/// The side of 10⁶ points.
const SIDE: usize = 1000;

fn mib(bytes: f64) -> String {
    format!("{:.0} MiB", bytes / f64::from(1 << 20))
}

fn both(map: &'static str, side: usize) -> Result<(Figures, Figures)> {
    Ok((precice(map, side)?, Workload::of(map, side).measure()?))
}

pub fn c8() -> Result<()> {
    for (map, target) in MAPS.into_iter().zip([8.0, 8.0, 3.0]) {
        let (theirs, ours) = both(map, SIDE)?;
        let workload = format!("set-up of {map}, 10⁶ points both ways");
        row("C8", &workload, "preCICE", (theirs.setup, ours.setup), Some(target));
        let line = |what: &str, [theirs, ours]: [String; 2], ratio: f64, target: f64| {
            // Where both use one method, their errors differ only by ties and rounding.
            let verdict = verdict(Some(target), (100.0 * ratio).round() / 100.0);
            println!("| C8 | {what} | preCICE | {theirs} | {ours} | {ratio:.2}x | {verdict} |");
        };
        line(
            "its peak memory",
            [theirs.bytes, ours.bytes].map(mib),
            theirs.bytes / ours.bytes,
            2.0,
        );
        for (way, what) in
            ["its error from A to B", "its error from B to A"].into_iter().enumerate()
        {
            let errors = [theirs.errors[way], ours.errors[way]];
            line(what, errors.map(|error| format!("{error:.2e}")), errors[0] / errors[1], 1.0);
        }
    }
    Ok(())
}

pub fn c9() -> Result<()> {
    for map in MAPS {
        let (theirs, ours) = both(map, SIDE)?;
        let workload = format!("a window of {map}, 10⁶ points both ways");
        row("C9", &workload, "preCICE", (theirs.window, ours.window), Some(5.0));
    }
    Ok(())
}

/// A table of its own. preCICE makes its maps anew for a mesh that has moved, as in its set-up.
pub fn replan() -> Result<()> {
    println!(
        "\n| Map | Points | A window | With both surfaces replanned | preCICE's set-up | Ratio |\n|---|---|---|---|---|---|"
    );
    for map in MAPS {
        for (side, points) in [(32, "10³"), (100, "10⁴"), (316, "10⁵"), (SIDE, "10⁶")] {
            let (theirs, still) = both(map, side)?;
            let moving = Workload { is_moving: true, ..Workload::of(map, side) }.measure()?;
            anyhow::ensure!(moving.errors[0] < 3.0 * still.errors[0], "the map lags its meshes");
            let ratio = theirs.setup / moving.window;
            let [still, moving, theirs] = [still.window, moving.window, theirs.setup].map(pretty);
            println!("| {map} | {points} | {still} | {moving} | {theirs} | {ratio:.1}x |");
        }
    }
    Ok(())
}

/// A table of its own, of shapes and fields that have no target.
pub fn mapped() -> Result<()> {
    println!(
        "\n| Map | Workload | Set-up | A window | Peak memory | Error from A to B |\n|---|---|---|---|---|---|"
    );
    for map in MAPS {
        let plain = Workload::of(map, 501);
        let bare = Workload { has_triangles: false, ..plain };
        let workloads = [
            ("501² points both ways", plain),
            ("ids in no spatial order", Workload { is_scattered: true, ..plain }),
            ("501² and 37² points", Workload { sides: [501, 37], ..plain }),
            ("extensive, error of the sum", Workload { amount: "extensive", ..plain }),
            ("density, error of the integral", Workload { amount: "density", ..plain }),
            ("f32 x 3", Workload { is_single: true, components: 3, ..plain }),
            ("2 ranks a side", Workload { ranks: 2, ..plain }),
            ("a grid and flat points", Workload { is_from_grid: true, ..plain }),
        ];
        let without = plain.has_triangles.then_some(("without triangles", bare));
        for (name, workload) in workloads.into_iter().chain(without) {
            let Figures { setup, window, bytes, errors: [error, _] } = workload.measure()?;
            let (setup, window, memory) = (pretty(setup), pretty(window), mib(bytes));
            println!("| {map} | {name} | {setup} | {window} | {memory} | {error:.1e} |");
        }
    }
    Ok(())
}
