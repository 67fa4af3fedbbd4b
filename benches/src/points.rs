//! One whole window in which matching points go both ways between the solvers' own arrays, beside
//! preCICE doing the same. Each side times its own calls, and the slower median counts.

use anyhow::{Result, ensure};

use crate::runner::{Results, beside, job, participants, source};
use crate::timing::{report, timed};

fn rounds(points: usize) -> usize {
    (20_000_000 / points).clamp(15, 2000)
}

fn slower(results: &Results) -> f64 {
    results["a"].max(results["b"])
}

/// Seamline's median, with the solver that `command` starts. Block b lists its ids in the same
/// order as block a, or `scattered`.
pub fn measure(command: &str, points: usize, scattered: bool) -> Result<f64> {
    let block = |name| {
        format!(
            "blocks.{name} = {{ command = {command}, threads = 1, params = {{ points = {points}, scattered = {scattered} }} }}"
        )
    };
    let link = |from, to| format!("{{ from = '{from}.sent', to = '{to}.received', map = 'id' }}");
    let run = format!("run = {{ end = {}, window = 1 }}", rounds(points));
    Ok(slower(&job(
        &format!(
            "{run}\n{}\n{}\nlinks = [{}, {}]",
            block("a"),
            block("b"),
            link("a", "b"),
            link("b", "a")
        ),
        "",
    )?))
}

/// preCICE's median, from C++ or from Python.
pub fn precice(points: usize, from_python: bool) -> Result<f64> {
    let config = std::fs::read_to_string(source("peers/precice.xml"))?;
    let config = config.replace("@WINDOWS@", &rounds(points).to_string());
    let program = match from_python {
        true => vec![beside("../peers/precice-3.3.1/bin/python")?, source("peers/pyprecice.py")],
        false => vec![beside("../peers/precice")?],
    };
    Ok(slower(&participants(&program, &config, &[&points.to_string()])?))
}

pub fn solve() -> Result<()> {
    let block = seamline::join()?;
    let count: i64 = block.param("points")?;
    // A prime step visits every id once.
    let step = if block.param("scattered")? && block.name() == "b" { 611_953 } else { 1 };
    let ids: Vec<_> = (0..count).map(|n| n * step % count).collect();
    let points = block.points(ids.clone()).build()?;
    let field = |name| block.field(name, &points).wrap::<f64>([vec![0.0; ids.len()]]);
    let (sent, received) = (field("sent")?, field("received")?);
    let mut samples = Vec::new();
    block.start()?;
    while block.running() {
        let round = block.time();
        for mut patch in sent.write()?.patches() {
            patch
                .row_mut([0], ids.len())
                .iter_mut()
                .zip(&ids)
                .for_each(|(x, &id)| *x = id as f64 + round);
        }
        let (seconds, outcome) = timed(|| block.advance(block.max_dt()));
        outcome?;
        samples.push(seconds);
        for patch in received.read()?.patches() {
            let wrong = patch
                .row([0], ids.len())
                .iter()
                .zip(&ids)
                .filter(|&(x, &id)| *x != id as f64 + round);
            ensure!(wrong.count() == 0, "wrong values at t = {round}");
        }
    }
    report(block.name(), samples);
    Ok(block.finish()?)
}
