//! Every feature from C and from C++, on several rank counts, coupled to a block in Rust.
//! The programs check their own values, and the Rust block checks what they send back.

use seamline::{Block, Index, Result};
use seamline_tests::solver;

use crate::kit::{job, program};

const CASE: &str = r#"
run = { end = 3, window = 1 }
links = [
    { from = "rust.pressure", to = "native.kilo" },
    { from = "rust.pressure", to = "native.mirrored", map = { custom = "mirror" } },
    { from = "rust.pressure", to = "native.tabled", map = { custom = "table" } },
    { from = "rust.pressure", to = "native.force", transfer = { custom = "push" } },
    { from = "rust.pressure", to = "native.staged", timing = "manual", name = "stage" },
    { from = "rust.column", to = "native.column", map = "id" },
    { from = "rust.level", to = "native.level" },
    { from = "native.height", to = "rust.height" },
]
blocks.rust = { command = SOLVER }
[blocks.native]
command = [PROGRAM]
params = { rate = 2.5, count = 7, on = true, word = "héllo", shape = [8, 6], flags = [true, false], words = ["a", "b"] }
"#;

/// What both sides write in a window, and with 0 before the first.
fn value([i, j, _]: Index, window: u64) -> f64 {
    1000.0 * (f64::from(i + 10 * j) + 100.0 * window as f64)
}

pub fn partner(block: &Block) -> Result<()> {
    let grid = block.grid([8, 6]).max_patch(3).build()?;
    let pressure = block.field("pressure", &grid).units("Pa").allocate::<f64>()?;
    let height = block.field("height", &grid).units("km").allocate::<f64>()?;
    let points = block.points(Vec::from_iter(0..11)).build()?;
    let column = block.field("column", &points).components(2).allocate::<i64>()?;
    let level = block.global("level").allocate::<i32>()?;
    let write = |window: u64| -> Result<()> {
        for mut patch in pressure.write()?.patches() {
            patch.valid().indices().for_each(|at| patch[at] = value(at, window));
        }
        for mut patch in column.write()?.patches() {
            for (at, c) in patch.valid().indices().flat_map(|at| [(at, 0), (at, 1)]) {
                patch[(at, c)] = i64::from(at[0]) + 20 * c as i64 + 100 * window as i64;
            }
        }
        level.set(window as i32)
    };
    let check = |window: u64| -> Result<()> {
        for patch in height.read()?.patches() {
            for at in patch.valid().indices() {
                assert!((1000.0 * patch[at] - value(at, window)).abs() < 1e-6, "at {at:?}");
            }
        }
        Ok(())
    };
    write(0)?;
    for step in block.steps(None) {
        let window = step?.window;
        check(window - 1)?;
        write(window)?;
        block.exchange("stage")?;
    }
    check(3)
}

pub fn couple(file: &str) {
    for ranks in [1, 2, 7] {
        let outcome = job(CASE, &program(file)).ranks("native", ranks).succeeds();
        assert_eq!(Vec::from_iter(outcome.after("checked on")), [ranks.to_string()]);
    }
}

#[test]
fn c_is_coupled_to_rust() {
    solver(partner);
    couple("tests/native/programs/coupled.c");
}

#[test]
fn cpp_is_coupled_to_rust() {
    solver(partner);
    couple("tests/native/programs/coupled.cpp");
}

#[test]
fn grids_headers_and_time_read_back_with_the_solvers_own_communicator() {
    let case = "run = { end = 2, window = 1 }\nblocks.alone = { command = [PROGRAM] }";
    for file in ["tests/native/programs/described.c", "tests/native/programs/described.cpp"] {
        for ranks in [1, 3] {
            let outcome = job(case, &program(file)).ranks("alone", ranks).succeeds();
            assert_eq!(outcome.after("MPI outlives the block").count(), ranks);
        }
    }
}
