//! Links between the containers of two blocks.

use seamline::{Block, Containers, Index, Result};
use seamline_tests::solver;

use crate::container_kit::{Dense, Numbers, Sparse, holds, scatter, speck};
use crate::kit::{case, job, on_both_routes, run_out};

/// A source in block a, and its two targets in block b.
struct Ends<C> {
    whole: Containers<C>,
    turned: Containers<C>,
}

impl<C: Numbers> Ends<C> {
    fn new(block: &Block, name: &str) -> Result<Self> {
        let size = if block.name() == "a" { 4 } else { 3 };
        let grid = block.grid([8, 6]).max_patch(size).build()?;
        let ring = block.grid([6, 5]).periodic([false, true]).max_patch(size).build()?;
        let whole = block.containers(name, &grid).build(C::new)?;
        let turned = block.containers(&format!("{name}-turned"), &ring).ghosts(2).build(C::new)?;
        scatter(&whole, |_, at| speck(at, 0).filter(|_| block.name() == "a"))?;
        scatter(&turned, |_, at| speck(at, 50))?;
        Ok(Self { whole, turned })
    }

    fn step(&self, block: &Block, window: u64) -> Result<()> {
        if block.name() == "a" {
            return scatter(&self.whole, |_, at| speck(at, window));
        }
        holds(&self.whole, |_, at| speck(at, window - 1))?;
        // The link writes ghosts that the period would otherwise fill.
        self.turned.fill_ghosts()?;
        holds(&self.turned, |_, [i, j, _]: Index| match (i, j) {
            (0..6, ..0) => speck([8 + j, 5 - i, 0], window),
            (0..6, _) => speck([i, j % 5, 0], 50),
            _ => None,
        })
    }
}

#[test]
fn containers_cross_links_by_same_and_index() {
    solver(|block| {
        let (sparse, dense) = (Ends::<Sparse>::new(block, "s")?, Ends::<Dense>::new(block, "d")?);
        block.steps(None).try_for_each(|step| {
            let window = step?.window;
            sparse.step(block, window)?;
            dense.step(block, window)
        })
    });
    let seam = r#"timing = "fresh", map.index = { from = [[6, 0], [7, 5]], to = [[0, -2], [5, -1]], axes = ["-j", "i"] }"#;
    let links = ["s", "d"].map(|name| {
        format!(
            r#"{{ from = "a.{name}", to = "b.{name}" }},
            {{ from = "a.{name}", to = "b.{name}-turned", {seam} }},"#
        )
    });
    on_both_routes(&case(4, &["a", "b"], &links.concat()), [3, 2], [1, 3]);
}

#[test]
fn containers_cross_links_by_hand_and_within_a_block() {
    solver(|block| {
        let cells = if block.name() == "a" { 4 } else { 9 };
        let grid = block.grid([cells]).max_patch(2).build()?;
        let set = block.containers("c", &grid).build(Dense::new)?;
        for step in block.steps(None) {
            let (window, is_a) = (step?.window, block.name() == "a");
            scatter(&set, |_, at| speck(at, if is_a { window } else { 50 }))?;
            block.exchange("over")?;
            if !is_a {
                block.exchange("mirror")?;
                holds(&set, |_, [i, ..]| {
                    speck([i.min(8 - i), 0, 0], if i == 4 { 50 } else { window })
                })?;
            }
        }
        Ok(())
    });
    let links = r#"
        { name = "over", from = "a.c", to = "b.c", timing = "manual", outside = "keep" },
        { name = "mirror", from = "b.c", to = "b.c", timing = "manual", map.index = { from = [[0], [3]], to = [[5], [8]], axes = ["-i"] } },"#;
    job(&case(3, &["a", "b"], links), &[2, 3]).succeeds();
}

#[test]
fn containers_refuse_links_that_make_no_sense() {
    solver(|block| {
        let grid = block.grid([if block.name() == "a" { 4 } else { 8 }]).max_patch(2).build()?;
        block.containers("c", &grid).build(Sparse::new)?;
        block.field("u", &grid).allocate::<u8>()?;
        run_out(block)
    });
    for (keys, words) in [
        (r#"to = "b.u""#, "has a container at one end only"),
        (r#"to = "b.c""#, "4 target cells have no source: on level 0, [4]"),
        (r#"to = "b.c", map.index = { from = [[0], [3]], to = [[0], [7]] }"#, "a ratio cannot"),
        (r#"to = "b.c", transfer = "add""#, "they take no transfer"),
        (
            r#"to = "b.c", outside = "keep" }, { from = "a.c", to = "b.c", map.index = { from = [[0], [1]], to = [[3], [4]] }"#,
            "also writes cell [3] of c",
        ),
    ] {
        let case = case(1, &["a", "b"], &format!(r#"{{ from = "a.c", {keys} }}"#));
        job(&case, &[1, 1]).fails_with(&[words]);
    }
}
