//! Whole windows of two blocks that iterate in series on a linear problem, beside preCICE doing the
//! same. Each has its own default settings for IQN-ILS, and the solvers cost next to nothing.

use std::time::Instant;

use anyhow::{Result, ensure};

use crate::rows::row;
use crate::runner::{beside, job, participants, source};
use crate::timing::report;

const WINDOWS: usize = 20;

pub fn rows() -> Result<()> {
    let config = std::fs::read_to_string(source("peers/precice-iterated.xml"))?;
    let config = config.replace("@WINDOWS@", &WINDOWS.to_string());
    for (points, name) in [(100, "10²"), (10_000, "10⁴"), (300_000, "3·10⁵")] {
        let block =
            format!("{{ command = [BENCH, '--iterated'], threads = 1, params.points = {points} }}");
        let case = format!(
            "run = {{ end = {WINDOWS}, window = 1 }}
            blocks = {{ a = {block}, b = {block} }}
            links = [{{ from = 'a.sent', to = 'b.received', map = 'id', timing = 'fresh' }}, {{ from = 'b.sent', to = 'a.received', map = 'id' }}]
            iterate = [{{ blocks = ['a', 'b'], tolerance = 1e-6 }}]"
        );
        let theirs =
            participants(&[beside("../peers/precice-iterated")?], &config, &[&points.to_string()])?;
        let ours = job(&case, "")?;
        let workload =
            format!("an iterated window, {name} points, {:.1} iterations", ours["iterations"]);
        let peer = format!("preCICE, {:.1} iterations", theirs["iterations"]);
        row("", &workload, &peer, (theirs["a"], ours["a"]), None);
    }
    Ok(())
}

pub fn solve() -> Result<()> {
    let block = seamline::join()?;
    let count: usize = block.param("points")?;
    let points = block.points((0..count as i64).collect::<Vec<_>>()).build()?;
    let field = |name| block.field(name, &points).wrap::<f64>([vec![0.0; count]]);
    let (sent, received, is_first) = (field("sent")?, field("received")?, block.name() == "a");
    let slope = |n: usize| -2.0 * (n + 1) as f64 / count as f64;
    let load = |n: usize, window: u64| {
        1.0 + 1.0 / (1.0 + 50.0 * (n as f64 / count as f64 - 0.05 * window as f64).powi(2))
    };
    block.repeatable()?;
    block.start()?;
    let (start, mut iterations) = (Instant::now(), 0.0);
    while block.running() {
        let window = block.window();
        for (mut sent, received) in sent.write()?.patches().zip(received.read()?.patches()) {
            for (n, (y, &x)) in
                sent.row_mut([0], count).iter_mut().zip(received.row([0], count)).enumerate()
            {
                *y = if is_first { x } else { slope(n) * x + load(n, window) };
            }
        }
        block.advance(1.0)?;
        iterations += 1.0;
    }
    report(block.name(), vec![start.elapsed().as_secs_f64() / WINDOWS as f64]);
    report("iterations", vec![iterations / WINDOWS as f64]);
    for patch in sent.read()?.patches() {
        let is_right =
            |(n, y): (usize, &f64)| (y - load(n, WINDOWS as u64) / (1.0 - slope(n))).abs() < 1e-4;
        ensure!(patch.row([0], count).iter().enumerate().all(is_right), "wrong values");
    }
    Ok(block.finish()?)
}
