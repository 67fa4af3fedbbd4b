//! Work between two levels, on one rank and one thread: a cube refined in the middle of a domain twice
//! as wide. `benches/peers/amrex-levels.cpp` has the same workload.

use anyhow::{Result, ensure};
use seamline::{Field, Index, Region};

use crate::ghosts::GHOSTS;
use crate::rows::row;
use crate::runner::{Results, beside, job, pinned, results};
use crate::timing::{report, timed};

/// The fine cells along a side, their ratio, those of a patch, and the components.
type Workload = [usize; 4];

const TUNED: Workload = [128, 2, 32, 1];
const OTHERS: [Workload; 3] = [[32, 2, 16, 1], [128, 4, 32, 1], [96, 2, 16, 4]];

pub fn c11() -> Result<()> {
    rows("C11", TUNED, Some(2.0))?;
    OTHERS.into_iter().try_for_each(|workload| rows("", workload, None))
}

fn rows(
    id: &str,
    workload @ [cells, ratio, patch, components]: Workload,
    target: Option<f64>,
) -> Result<()> {
    let block =
        format!("{{ command = [BENCH, '--levels'], threads = 1, params.sizes = {workload:?} }}");
    let case = format!("run = {{ end = 41, window = 1 }}\nblocks.a = {block}");
    let peer =
        || results(pinned(beside("../peers/amrex-levels")?).args(workload.map(|n| n.to_string())));
    // These are separate programs, which a shared machine slows unevenly: each keeps its best.
    let runs = [[peer()?, job(&case, "")?], [peer()?, job(&case, "")?]];
    for (id, name, work, target) in [
        (id, "average", "average down", target),
        (id, "fill", "fill ghosts from two levels", target),
        ("", "regrid", "move the fine level by 4 cells, and fill its ghosts", None),
    ] {
        let best = |side: usize| {
            runs.iter().map(|run: &[Results; 2]| run[side][name]).fold(f64::INFINITY, f64::min)
        };
        let workload =
            format!("{work}, {cells}³ x {components}, ratio {ratio}, patches of {patch}");
        row(id, &workload, "AMReX", (best(0), best(1)), target);
    }
    Ok(())
}

/// A plane, at the middle of a cell that is `size` fine cells wide.
fn plane(at: Index, size: usize, round: f64) -> f64 {
    let [x, y, z] = at.map(|n| (f64::from(n) + 0.5) * size as f64);
    x + 2.0 * y + 4.0 * z + round
}

fn write(field: &Field<f64>, size: usize, round: f64) -> Result<()> {
    for mut patch in field.write()?.patches() {
        for c in patch.components() {
            patch.valid().indices().for_each(|at| patch[(at, c)] = plane(at, size, round));
        }
    }
    Ok(())
}

/// Reads all that a level holds within `cells`.
fn check(field: &Field<f64>, cells: Region, size: usize, round: f64) -> Result<()> {
    for patch in field.read()?.patches() {
        let Some(cells) = cells.intersect(&if size == 1 { patch.region() } else { patch.valid() })
        else {
            continue;
        };
        let is_right =
            |c| cells.indices().all(|at| (patch[(at, c)] - plane(at, size, round)).abs() < 1e-9);
        ensure!(patch.components().all(is_right), "a value in {cells:?} is wrong");
    }
    Ok(())
}

pub fn solve() -> Result<()> {
    let block = seamline::join()?;
    let sizes: Vec<usize> = block.param("sizes")?;
    let [cells, ratio, patch, components] = sizes[..] else {
        anyhow::bail!("there are four sizes")
    };
    let base = block.grid([2 * cells / ratio; 3]).max_patch(patch).build()?;
    let mesh = block.hierarchy(&base).refine(ratio).build()?;
    let refined = Region::new([cells as i32 / 2; 3], [3 * cells as i32 / 2 - 1; 3]);
    let refine = |cells: Region| -> Result<()> {
        let fine = seamline_blocks::chop(&[(0, cells)], [patch; 3])?;
        let levels = [base.patches(), &fine].into_iter().enumerate();
        let patches =
            levels.flat_map(|(level, all)| all.iter().map(move |patch| (level, 0, patch.cells)));
        Ok(mesh.set_levels(patches, Vec::new())?)
    };
    refine(refined)?;
    let u = block.field("u", &mesh).ghosts(GHOSTS).components(components).allocate::<f64>()?;
    let (coarse, fine) = (u.level(0)?, u.level(1)?);
    let (mut averages, mut fills) = (Vec::new(), Vec::new());
    for step in block.steps(None) {
        let round = step?.t;
        write(&coarse, ratio, -1.0)?;
        write(&fine, 1, round)?;
        let (seconds, done) = timed(|| fine.average_down());
        averages.push(done.map(|()| seconds)?);
        check(&coarse, refined.coarsened([ratio as i32; 3]), ratio, round)?;
        write(&coarse, ratio, round)?;
        write(&fine, 1, round)?;
        let (seconds, done) = timed(|| fine.fill_ghosts());
        fills.push(done.map(|()| seconds)?);
        check(&fine, refined.grown([GHOSTS as i32; 3]), 1, round)?;
    }
    let mut regrids = Vec::new();
    for round in 1..=9 {
        let moved = refined.shifted([4 * (round % 2); 3]);
        let (seconds, done) =
            timed(|| refine(moved).and_then(|()| Ok(u.level(1)?.fill_ghosts()?)));
        regrids.push(done.map(|()| seconds)?);
        check(&u.level(1)?, moved.grown([GHOSTS as i32; 3]), 1, block.time() - 1.0)?;
    }
    report("regrid", regrids);
    report("average", averages);
    report("fill", fills);
    Ok(block.finish()?)
}
