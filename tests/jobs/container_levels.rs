//! Containers on two hierarchies that regrid in every window, each in its own way.

use seamline::{Block, ContainerPatch, Index, Region, Result};
use seamline_tests::solver;

use crate::container_kit::{Dense, Numbers, Sparse, holds, scatter, speck};
use crate::kit::{case, job, set};

/// The cells of level 0 that a block refines in a window. Block a has none in window 2, and block b
/// rests in window 4.
fn refined(is_a: bool, window: u64) -> Option<Region> {
    let n = window as i32;
    match is_a {
        true => (n != 2).then(|| Region::new([n, 0], [n + 4, 7])),
        false => Some(Region::new([6 - n.min(3), 2], [9, 5])),
    }
}

/// What block a writes in a window, on the levels that it then has.
fn written(window: u64, level: usize, [i, j, _]: Index) -> Option<i32> {
    let at = [i, j.rem_euclid(8 << level), 0];
    let exists = if level == 0 { (0..12).contains(&i) } else { is_refined_in_a(window, at) };
    speck(at, window + 10 * level as u64).filter(|_| exists)
}

fn is_refined_in_a(window: u64, [i, j, _]: Index) -> bool {
    let at = [i, j.rem_euclid(16), 0];
    refined(true, window).is_some_and(|cells| cells.refined([2, 2, 1]).contains(at))
}

fn run<C: Numbers>(block: &Block) -> Result<()> {
    let is_a = block.name() == "a";
    let base = block.grid([12, 8]).periodic([false, true]).max_patch(4).build()?;
    let mesh = block.hierarchy(&base).refine(2).max_patch(if is_a { 4 } else { 6 });
    let mesh = mesh.blocking(1).buffer(0).efficiency(1.0).build()?;
    let tags = block.field("tags", &mesh).allocate::<u8>()?;
    let held = block.containers("c", &mesh).ghosts(is_a.into()).build(C::new)?;
    let [x, y] = ["x", "y"].map(|name| block.global(name).allocate::<f64>());
    let (x, y) = (x?, y?);

    let regrid = |window| {
        let cells = refined(is_a, window);
        set(&tags.level(0)?, |at, _| cells.is_some_and(|cells| cells.contains(at)).into())?;
        mesh.regrid(&tags)
    };
    let of = |window| move |patch: ContainerPatch, at| written(window, patch.level, at);
    let write = |window| match is_a {
        true => scatter(&held, of(window)).and_then(|()| held.fill_ghosts()),
        false => scatter(&held, |_, at| speck(at, 50)),
    };
    regrid(0)?;
    write(0)?;
    block.repeatable()?;
    for step in block.steps(None) {
        let window = step?.window;
        let is_in_a = |patch: ContainerPatch, at| patch.level == 0 || is_refined_in_a(window, at);
        if is_a {
            holds(&held, of(window - 1))?;
            regrid(window)?;
            let cost = |(patch, _): (ContainerPatch, _)| {
                f64::from(1 + (patch.cells.lo[0] + window as i32) % 5).powi(3)
            };
            let costs = Vec::from_iter(held.read()?.patches().map(cost));
            mesh.rebalance(&costs)?;
            (0..mesh.levels()).try_for_each(|level| held.fill_ghosts_on(level))?;
            holds(&held, |patch, at| of(window - 1)(patch, at).filter(|_| is_in_a(patch, at)))?;
        } else {
            assert_eq!(mesh.levels(), 2);
            holds(&held, |patch, at| match is_in_a(patch, at) {
                true => of(window)(patch, at),
                false => speck(at, 50),
            })?;
            regrid(window)?;
        }
        write(window)?;
        y.set(0.5 * x.get()? + window as f64)?;
    }
    Ok(())
}

#[test]
fn containers_follow_regrids_over_links_and_through_rollbacks() {
    solver(|block| match block.param_or("fixed", false)? {
        true => run::<Dense>(block),
        false => run::<Sparse>(block),
    });
    let links = r#"
        { from = "a.c", to = "b.c", timing = "fresh", initial = false, outside = "keep" },
        { from = "a.y", to = "b.x", timing = "fresh" },
        { from = "b.y", to = "a.x" },"#;
    let case = case(5, &["a", "b"], links);
    let fixed = job(&case, &[3, 2]).set("blocks.a.params.fixed=true");
    fixed.set("blocks.b.params.fixed=true").succeeds();
    job(&(case + r#"iterate = [{ blocks = ["a", "b"] }]"#), &[2, 1]).succeeds();
}
