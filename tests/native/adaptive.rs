//! Hierarchies and particles from C, C++ and Fortran. Each program is both blocks, and checks its
//! own values against those worked out in its comments.

use crate::kit::{job, program};

/// `a` refines by tags and `b` by its own patches, over the same unit square of 8 × 8 cells.
const CASE: &str = r#"
    run = { end = 2, window = 1 }
    blocks.a = { command = [PROGRAM], ranks = 3 }
    blocks.b = { command = [PROGRAM], ranks = 2 }
    links = [
        { from = "a.u", to = "b.u", timing = "fresh" },
        { from = "a.ions.weight", to = "b.load", transfer = "deposit", timing = "fresh" },
    ]"#;

fn checks_itself(file: &str) {
    let program = program(&format!("tests/native/programs/{file}"));
    assert_eq!(job(CASE, &program).succeeds().after("checked").count(), 5);
}

#[test]
fn c_refines_and_moves_particles() {
    checks_itself("adaptive.c");
}

#[test]
fn cpp_refines_and_moves_particles() {
    checks_itself("adaptive.cpp");
}

#[test]
fn fortran_refines_and_moves_particles() {
    checks_itself("fortran/adaptive.f90");
}
