//! The partitioned-heat example: C++ beside Fortran, with sub-steps, iterated to 1e-10.

use seamline_tests::Job;

use crate::kit::program;

/// The largest error on either side, with these numbers of cells and of ranks.
fn error(cells: [usize; 2], ranks: [usize; 2]) -> f64 {
    let mut job = Job::from_file("examples/partitioned-heat/case.toml").set("run.build=[\"true\"]");
    for (side, (block, file)) in [("left", "left.cpp"), ("right", "right.f90")].iter().enumerate() {
        let program = program(&format!("examples/partitioned-heat/{file}"));
        job = job
            .set(&format!("blocks.{block}.command=[{program:?}]"))
            .set(&format!("blocks.{block}.params.cells={}", cells[side]))
            .ranks(block, ranks[side]);
    }
    let outcome = job.succeeds();
    let errors = Vec::from_iter(outcome.after("largest error:").map(str::parse::<f64>));
    let [Ok(left), Ok(right)] = errors[..] else { panic!("{}", outcome.text) };
    assert!(left.is_finite() && right.is_finite(), "{}", outcome.text);
    left.max(right)
}

#[test]
fn equal_spacing_gives_the_exact_solution() {
    for ranks in [[1, 1], [2, 3], [4, 4]] {
        let error = error([10, 10], ranks);
        assert!(error < 1e-8, "{error} on {ranks:?} ranks");
    }
}

#[test]
fn different_spacing_converges_at_second_order() {
    let errors = [error([9, 6], [1, 4]), error([18, 12], [3, 2]), error([36, 24], [1, 1])];
    for pair in errors.windows(2) {
        let order = (pair[0] / pair[1]).log2();
        assert!((1.9..2.1).contains(&order), "{errors:?}");
    }
}
