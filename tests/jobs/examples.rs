//! The examples, run from their own case files and held to their right answers.
//! Errors are pinned, so that any change to what a link delivers shows.

use seamline::Result;
use seamline_tests::{Job, Outcome, solver};

const RING: &str = "examples/turned-advection/case.toml";

/// The first number that the job printed after `marker`.
fn number(outcome: &Outcome, marker: &str) -> f64 {
    let number = outcome.after(marker).next().and_then(|text| text.parse().ok());
    number.unwrap_or_else(|| panic!("no number follows {marker:?} in:\n{}", outcome.text))
}

/// Checks that the job printed the paths of `count` pictures.
fn check_pictures(outcome: &Outcome, count: usize) {
    let is_png = |path: &&str| std::fs::read(path).is_ok_and(|png| png.starts_with(b"\x89PNG"));
    assert_eq!(outcome.after("picture:").filter(is_png).count(), count, "{}", outcome.text);
}

/// A third block that sees the whole ring, and knows nothing of the shape on it.
const WATCHER: &str = "
[blocks.watcher]
command = SOLVER

[[links]]
from = 'straight.u'
to = 'watcher.ring'
map = { index = { from = [[0, 0], [63, 63]], to = [[0, 0], [63, 63]] } }

[[links]]
from = 'turned.u'
to = 'watcher.ring'
map = { index = { from = [[0, 0], [63, 63]], to = [[64, 0], [127, 63]], axes = ['j', '-i'] } }
";

#[test]
fn the_ring_is_the_exact_shift_at_every_step() {
    solver(|block| {
        let grid = block.grid([128, 64]).max_patch(128).build()?;
        let ring = block.field("ring", &grid).allocate::<f64>()?;
        let rows = || -> Result<Vec<Vec<u64>>> {
            let ring = ring.read()?;
            let ring = ring.patches().next().expect("one patch");
            Ok((0..64).map(|j| (0..128).map(|i| ring[[i, j]].to_bits()).collect()).collect())
        };
        block.start()?;
        let mut expected = rows()?;
        assert!(!expected.iter().eq(expected.iter().rev()), "this shape would hide a flip");
        while block.running() {
            block.advance(1.0)?;
            expected.iter_mut().for_each(|row| row.rotate_right(1));
            assert!(rows()? == expected, "the ring is wrong at time {}", block.time());
        }
        Ok(())
    });
    let case = [include_str!("../../examples/turned-advection/case.toml"), WATCHER].concat();
    for (straight, turned) in [(1, 1), (2, 3), (5, 1)] {
        let outcome =
            Job::new(&case).ranks("straight", straight).ranks("turned", turned).succeeds();
        let steps: Vec<_> = outcome.after("steps equal to the exact shift:").collect();
        assert_eq!(steps, ["128"; 2]);
        check_pictures(&outcome, 2);
    }
}

#[test]
fn the_ring_notices_a_flip_missed_at_both_seams() {
    Job::from_file(RING)
        .set("links.1.map.index.axes=['j', 'i']")
        .set("links.2.map.index.axes=['j', 'i']")
        .fails_with(&["cells differ from the exact shift after step 23"]);
}

fn sphere(cells: usize) -> Job {
    Job::from_file("examples/cubed-sphere/case.toml")
        .set(&format!("blocks.north.params.cells={cells}"))
        .set(&format!("blocks.south.params.cells={cells}"))
}

#[test]
fn the_sphere_converges_at_second_order_and_keeps_its_mass() {
    let [coarse, fine] = [(40, 1.6051e-1), (80, 3.2902e-2)].map(|(cells, pinned)| {
        let outcome = sphere(cells).succeeds();
        let error = number(&outcome, "L2 error:");
        assert!((error / pinned - 1.0).abs() < 1e-3, "{error} at {cells} cells");
        assert!(number(&outcome, "mass drift:") < 1e-13, "{}", outcome.text);
        check_pictures(&outcome, 1);
        error
    });
    let order = (coarse / fine).log2();
    assert!(order > 2.0, "the order is {order}");
}

/// After a whole lap, a wind that blew backwards or not at all would look right too.
#[test]
fn the_bell_is_in_its_place_after_a_quarter_lap() {
    let outcome = sphere(40).set("run.end=3").succeeds();
    assert!(number(&outcome, "L2 error:") < 0.06, "{}", outcome.text);
}

/// Enough cells for four patches in a zone, and time for the bell to cross a corner and a seam.
fn checksum(north: &str, south: &str, ranks: [usize; 2], route: &str, gpus: &[&str]) -> String {
    let job = gpus.iter().fold(sphere(33), |job, block| {
        job.set(&format!("blocks.{block}.params.gpu=true")).set(&format!("blocks.{block}.gpus=1"))
    });
    let outcome = job
        .set("run.end=3")
        .set(&format!("blocks.north.params.zones={north}"))
        .set(&format!("blocks.south.params.zones={south}"))
        .ranks("north", ranks[0])
        .ranks("south", ranks[1])
        .env("SEAMLINE_ROUTE", route)
        .succeeds();
    assert!(number(&outcome, "mass drift:") < 1e-13, "{}", outcome.text);
    outcome.after("checksum:").next().expect("a checksum").to_owned()
}

#[test]
fn the_sphere_has_the_same_bits_on_any_split_ranks_and_route() {
    let expected = checksum("[0, 1, 2]", "[3, 4, 5]", [1, 1], "", &[]);
    for (north, south, ranks, route) in [
        ("[0, 1, 2]", "[3, 4, 5]", [3, 2], ""),
        ("[4]", "[5, 3, 2, 1, 0]", [5, 1], ""),
        ("[2, 5]", "[0, 1, 3, 4]", [1, 3], ""),
        ("[3, 0, 4, 2]", "[1, 5]", [2, 2], "mpi"),
    ] {
        assert_eq!(
            checksum(north, south, ranks, route, &[]),
            expected,
            "{north} on {ranks:?} {route}"
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_sphere_has_the_same_bits_on_a_gpu() {
    let on = |ranks, route, gpus| checksum("[2, 5]", "[0, 1, 3, 4]", ranks, route, gpus);
    let expected = on([1, 1], "", &[]);
    assert_eq!(on([1, 2], "", &["north", "south"]), expected);
    assert_eq!(on([2, 1], "", &["south"]), expected);
    assert_eq!(on([1, 1], "mpi", &["north", "south"]), expected);
}

#[test]
fn the_sphere_refuses_a_split_that_leaves_a_zone_out() {
    sphere(8).set("blocks.south.params.zones=[3, 4]").fails_with(&["give each zone"]);
}

#[test]
fn the_generated_disc_is_open_only_at_its_rim() {
    for (even, odd) in [(1, 1), (2, 3)] {
        let job = Job::from_file("examples/public-grid/case.toml");
        let outcome = job.ranks("even", even).ranks("odd", odd).succeeds();
        // Four seams of 8 faces and four of 6, each seen from both sides.
        assert_eq!(total(&outcome, "joined faces:"), 2 * (4 * 8 + 4 * 6));
        assert_eq!(total(&outcome, "open faces:"), 4 * 8);
        check_pictures(&outcome, 1);
    }
}

/// The sum of the counts that the job printed after `marker`.
pub fn total(outcome: &Outcome, marker: &str) -> usize {
    outcome.after(marker).map(|count| count.parse::<usize>().expect("a count")).sum()
}

#[test]
fn the_adaptive_ring_keeps_its_total_and_converges_at_second_order() {
    // The disc ends in the middle of the turned half.
    let run = |cells: u32, ranks: [usize; 2]| {
        let job = ["straight", "turned"].into_iter().zip(ranks).fold(
            Job::from_file("examples/turned-advection/adaptive.toml"),
            |job, (block, ranks)| {
                job.ranks(block, ranks).set(&format!("blocks.{block}.params.cells={cells}"))
            },
        );
        let outcome = job
            .set("run.end=1")
            .set(&format!("run.window={}", 0.125 / f64::from(cells)))
            .succeeds();
        assert!(number(&outcome, "largest drift of the total:") < 1e-13);
        check_pictures(&outcome, 2);
        number(&outcome, "L1 error of turned:")
    };
    let (coarse, fine) = (run(32, [1, 1]), run(64, [1, 1]));
    assert!(coarse < 1e-2 && (coarse / fine).log2() > 1.9, "{coarse} and {fine}");
    assert_eq!(run(32, [2, 3]), coarse);
}
