//! A periodic ghost fill on one rank and one thread.

use anyhow::{Result, ensure};
use seamline::Index;

use crate::runner::job;
use crate::timing::{report, timed};

pub const GHOSTS: usize = 2;

/// Seamline's median.
pub fn measure(shape: [usize; 3], patch: usize, components: usize) -> Result<f64> {
    let rounds = (60_000_000 / (shape.iter().product::<usize>() * components)).clamp(7, 200);
    let params = format!("{{ shape = {shape:?}, patch = {patch}, components = {components} }}");
    let block = format!("{{ command = [BENCH, '--ghosts'], threads = 1, params = {params} }}");
    Ok(job(&format!("run = {{ end = {rounds}, window = 1 }}\nblocks.a = {block}"), "")?["seamline"])
}

pub fn solve() -> Result<()> {
    let block = seamline::join()?;
    let shape: Vec<usize> = block.param("shape")?;
    let grid = block.grid(&shape).periodic([true; 3]).max_patch(block.param("patch")?).build()?;
    let field = block
        .field("u", &grid)
        .ghosts(GHOSTS)
        .components(block.param("components")?)
        .allocate::<f64>()?;
    let mut samples = Vec::new();
    for step in block.steps(None) {
        let round = step?.t;
        let wrap = |index: i32, axis: usize| index.rem_euclid(shape[axis] as i32);
        let row_value = |[_, j, k]: Index, c: usize| {
            f64::from(1000 * (wrap(j, 1) + 1000 * wrap(k, 2))) + 1e9 * c as f64 + round
        };
        for mut patch in field.write()?.patches() {
            let cells = patch.valid();
            for ([c, ..], row) in
                patch.components().flat_map(|c| cells.rows().map(move |row| (c, row)))
            {
                let (base, values) =
                    (row_value(row, c), patch.row_mut((row, c), cells.extents()[0]));
                values.iter_mut().zip(row[0]..).for_each(|(x, i)| *x = base + f64::from(i));
            }
        }
        let (seconds, filled) = timed(|| field.fill_ghosts());
        filled?;
        samples.push(seconds);
        for patch in field.read()?.patches() {
            let stored = patch.region();
            for ([c, ..], row) in
                patch.components().flat_map(|c| stored.rows().map(move |row| (c, row)))
            {
                let (base, values) = (row_value(row, c), patch.row((row, c), stored.extents()[0]));
                ensure!(
                    values.iter().zip(row[0]..).all(|(x, i)| *x == base + f64::from(wrap(i, 0))),
                    "row {row:?} is wrong"
                );
            }
        }
    }
    report("seamline", samples);
    Ok(block.finish()?)
}
