//! Meshes that move and masks that change, with every timing.

use seamline_tests::solver;

use crate::kit::{UNSET, case, on_both_routes};
use crate::mesh_kit::*;

#[test]
fn links_follow_a_mesh_that_only_one_side_moves() {
    solver(|block| {
        let (is_source, names) = (block.name() == "a", ["lagged", "mean", "hand"]);
        let points = share(block, &square(if is_source { 25 } else { 9 }, 1), true)?;
        let fields = names.map(|name| block.field(name, &points).allocate::<f64>());
        let fields = fields.into_iter().collect::<seamline::Result<Vec<_>>>()?;
        let moved = |[x, y, z]: Xyz, window: u64| {
            [(x + window as f64) / 9.0, 0.5 * y + 0.1 * (window % 3) as f64, z]
        };
        let move_to = |window| {
            let coords = points.points().expect("points").coords().iter();
            block.move_to(&points, coords.map(|&at| moved(at, window)).collect::<Vec<_>>())
        };
        if is_source {
            fields.iter().try_for_each(|field| fill(field, plane))?;
        } else {
            move_to(0)?;
        }
        for step in block.steps(0.5) {
            let seamline::Step { t, window, .. } = step?;
            let is_first = t.fract() == 0.0;
            for field in fields.iter().filter(|_| !is_source && is_first) {
                compare(field, 1e-12, |at| plane(moved(at, window - 1)))?;
            }
            if !is_source && is_first {
                move_to(window)?;
                names
                    .into_iter()
                    .filter(|_| block.rank() == 0)
                    .try_for_each(|name| block.replan(name))?;
            }
            block.exchange("hand")?;
        }
        Ok(())
    });
    let links = links(&[
        "lagged lagged name = 'lagged', map = 'linear'",
        "mean mean name = 'mean', map = 'rbf', time = 'mean'",
        "hand hand name = 'hand', map = 'linear', timing = 'manual'",
    ]);
    on_both_routes(&case(6, &["a", "b"], &links), [2, 2], [1, 3]);
}

#[test]
fn a_link_follows_a_mask_that_changes() {
    solver(|block| {
        let grid = block.grid([12]).bounds([0.0], [12.0]).max_patch(5).build()?;
        let (wet, is_source) = (block.field("wet", &grid).allocate::<i32>()?, block.name() == "a");
        let fields = ["plain", "rows", "fresh"]
            .map(|name| block.field(name, &grid).mask("wet").allocate::<f64>());
        let fields = fields.into_iter().collect::<seamline::Result<Vec<_>>>()?;
        let flood = |shore: u64| fill(&wet, |[x, ..]| (!is_source || x < shore as f64).into());
        flood(1)?;
        fields
            .iter()
            .try_for_each(|field| fill(field, |[x, ..]| if is_source { x } else { UNSET }))?;
        for step in block.steps(0.5) {
            let seamline::Step { window, t, .. } = step?;
            if is_source {
                flood(window + 1)?;
                ["plain", "rows", "fresh"].into_iter().try_for_each(|name| block.replan(name))?;
            } else {
                for (field, ahead) in fields.iter().zip([0, 0, 1]).filter(|_| t.fract() > 0.0) {
                    compare(
                        field,
                        0.0,
                        |[x, ..]| if x < (window + ahead) as f64 { x } else { UNSET },
                    )?;
                }
            }
        }
        Ok(())
    });
    let links = links(&[
        "plain plain name = 'plain', outside = 'keep'",
        "rows rows name = 'rows', map = 'overlap', outside = 'keep'",
        "fresh fresh name = 'fresh', map = 'overlap', outside = 'keep', timing = 'fresh'",
    ]);
    on_both_routes(&case(8, &["a", "b"], &links), [2, 2], [3, 1]);
}

/// The point of `b` sits at the value that it last got, and `a` has 3 - 2x along a line, so the two
/// agree where x = 3 - 2x + t. A second point is masked in even windows.
#[test]
fn a_mesh_can_move_and_change_its_mask_within_an_iteration() {
    solver(|block| {
        let is_line = block.name() == "a";
        let grid = match is_line {
            true => block.grid([40]).bounds([-20.0], [20.0]).max_patch(8).build()?,
            false => block.points([0, 1]).coords([[0.0; 3]; 2]).build()?,
        };
        let active = block.field("active", &grid).no_rollback().allocate::<u8>()?;
        let u = block.field("u", &grid).mask("active").allocate::<f64>()?;
        fill(&active, |_| 1.0)?;
        block.repeatable()?;
        for step in block.steps(None) {
            let window = step?.window;
            if is_line {
                fill(&u, |[x, ..]| 3.0 - 2.0 * x + window as f64)?;
                continue;
            }
            let mut x = 0.0;
            visit(&u, |held, _, id| x += if id == 0 { *held } else { 0.0 })?;
            visit(&active, |held, _, id| *held = (id == 0 || window % 2 == 1).into())?;
            block.move_to(&grid, [[x, 0.0, 0.0]; 2])?;
            block.replan("probe")?;
        }
        compare(&u, 1e-8, |[x, ..]| if is_line { 8.0 - 2.0 * x } else { 8.0 / 3.0 })
    });
    let link = links(&["u u name = 'probe', map = 'linear'"]);
    let case = case(5, &["a", "b"], &link) + "[[iterate]]\nblocks = ['a', 'b']\ntolerance = 1e-10";
    on_both_routes(&case, [2, 1], [1, 2]);
}
