//! What the tests of single topics share: short cases, and fields that are set and compared by formula.
//! A link is written as an inline table, so that a case reads as a list.

use seamline::{Block, Element, Field, Grid, Index, Result, SolverArray};
use seamline_tests::Job;

/// A value that no formula here gives, for items that must stay as they are.
pub const UNSET: f64 = -0.5;

/// A case of `windows` windows of length 1, in which every block is the calling test.
/// Its first link is on line 3.
pub fn case(windows: u64, blocks: &[&str], links: &str) -> String {
    let blocks: String =
        blocks.iter().map(|name| format!("blocks.{name}.command = SOLVER\n")).collect();
    format!("run = {{ end = {windows}, window = 1 }}\nlinks = [\n{}\n]\n{blocks}", links.trim())
}

/// The job of a case whose first blocks are a, b, c and d, with these numbers of ranks.
pub fn job(case: &str, ranks: &[usize]) -> Job {
    let blocks = ["a", "b", "c", "d"].into_iter().zip(ranks);
    blocks.fold(Job::new(case), |job, (block, &ranks)| job.ranks(block, ranks))
}

/// Runs a case through shared memory on the first rank counts, and through MPI on the second.
#[track_caller]
pub fn on_both_routes<const N: usize>(case: &str, shared: [usize; N], mpi: [usize; N]) {
    job(case, &shared).env("SEAMLINE_ROUTE", "").succeeds();
    job(case, &mpi).env("SEAMLINE_ROUTE", "mpi").succeeds();
}

/// Takes the windows that are left, one step each.
pub fn run_out(block: &Block) -> Result<()> {
    block.steps(None).try_for_each(|step| step.map(drop))
}

/// A whole number that tells the index and the tag, on grids of fewer than 100 cells a side.
pub fn mark([i, j, k]: Index, tag: u64) -> f64 {
    f64::from(i + 100 * j + 10_000 * k) + 1e6 * tag as f64
}

/// A zeroed array of the solver's own for each patch of a field on cells without ghosts.
pub fn own_arrays(grid: &Grid) -> Vec<SolverArray> {
    grid.patches().iter().map(|patch| vec![0.0; patch.cells.len()].into()).collect()
}

/// Sets each valid item from its index and its position on the first extra axis.
pub fn set<T: Element>(field: &Field<T>, value: impl Fn(Index, usize) -> f64) -> Result<()> {
    for mut patch in field.write()?.patches() {
        for c in patch.components() {
            patch.valid().indices().for_each(|at| patch[(at, c)] = T::from_f64(value(at, c[0])));
        }
    }
    Ok(())
}

/// Compares every item, ghosts included. NaN equals NaN.
#[track_caller]
pub fn expect<T: Element>(field: &Field<T>, value: impl Fn(Index, usize) -> f64) -> Result<()> {
    expect_near(field, 0.0, value)
}

/// As [`expect`], to a relative tolerance.
#[track_caller]
pub fn expect_near<T: Element>(
    field: &Field<T>,
    tolerance: f64,
    value: impl Fn(Index, usize) -> f64,
) -> Result<()> {
    for patch in field.read()?.patches() {
        for c in patch.components() {
            for at in patch.region().indices() {
                let (held, due) = (patch[(at, c)].to_f64(), value(at, c[0]));
                assert!(
                    (held - due).abs() <= tolerance * due.abs() || (held.is_nan() && due.is_nan()),
                    "{} holds {held} at {at:?}, component {c:?}, in place of {due}",
                    field.header().name
                );
            }
        }
    }
    Ok(())
}

/// The call must fail with an error that has these words.
#[track_caller]
pub fn refused<T>(result: Result<T>, words: &str) {
    let Err(error) = result else { panic!("no error, where one should say {words:?}") };
    assert!(error.to_string().contains(words), "{words:?} is missing from: {error}");
}
