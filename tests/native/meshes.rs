//! Meshes that differ and move, and windows that repeat, from C, C++ and Fortran. Each program is
//! both blocks, and checks its own values.

use crate::kit::{job, program};

/// `a` has a unit square of two triangles, a segment and a grid. `b` has one point, which moves.
const MAPS: &str = r#"
    run = { end = 2, window = 1 }
    blocks.a = { command = [PROGRAM, "maps"], ranks = 2 }
    blocks.b = { command = [PROGRAM, "maps"], ranks = 2 }
    links = [
        { from = "a.height", to = "b.height", map = "linear", name = "probe" },
        { from = "a.along", to = "b.along", map = "linear" },
        { from = "a", to = "b", fields = ["force", "label", "heat"], map = "nearest" },
        { from = "a.cells", to = "b.picked", map = { custom = "rows" }, name = "picks" },
    ]"#;

/// x = y / 2 + window and y = x / 2.
const ITERATE: &str = r#"
    run = { end = 3, window = 1 }
    blocks.a = { command = [PROGRAM, "iterate"], ranks = 2 }
    blocks.b = { command = [PROGRAM, "iterate"], ranks = 1 }
    links = [
        { from = "a", to = "b", fields = ["x", "clock"], timing = "fresh" },
        { from = "b.y", to = "a.y" },
    ]
    iterate = [{ blocks = ["a", "b"], tolerance = 1e-9 }]"#;

fn checks_itself(file: &str) {
    let program = program(&format!("tests/native/programs/{file}"));
    for (case, ranks) in [(MAPS, 4), (ITERATE, 3)] {
        assert_eq!(job(case, &program).succeeds().after("checked").count(), ranks);
    }
}

#[test]
fn c_maps_moves_and_iterates() {
    checks_itself("meshes.c");
}

#[test]
fn cpp_maps_moves_and_iterates() {
    checks_itself("meshes.cpp");
}

#[test]
fn fortran_maps_moves_and_iterates() {
    checks_itself("fortran/meshes.f90");
}
