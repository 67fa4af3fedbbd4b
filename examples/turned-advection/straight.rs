//! Upwind advection on the first half of the ring.
//! The wind blows along `i`, and `j` runs across it.

mod ring;

use ring::{CELLS, Witness, exact};
use seamline::{Index, Result, parallel_for};

/// Where a cell lies in the ring: along the wind, and across it.
fn place([i, j, _]: Index) -> [i32; 2] {
    [i, j]
}

fn main() -> Result<()> {
    let block = seamline::join()?;
    let grid = block.grid([CELLS as usize; 2]).build()?;
    let u = block.field("u", &grid).ghosts(1).allocate::<f64>()?;
    let next = block.field("next", &grid).allocate::<f64>()?;
    parallel_for(u.write()?, |tile, mut u| {
        tile.cells.indices().for_each(|at| u[at] = exact(place(at), 0));
    })?;

    let mut witness = Witness::new(place);
    for step in block.steps(None) {
        let c = step?.dt;
        u.fill_ghosts()?;
        parallel_for((next.write()?, u.read()?), |tile, (mut next, u)| {
            for [i, j, _] in tile.cells.indices() {
                next[[i, j]] = (1.0 - c) * u[[i, j]] + c * u[[i - 1, j]];
            }
        })?;
        parallel_for((u.write()?, next.read()?), |tile, (mut u, next)| {
            tile.cells.indices().for_each(|at| u[at] = next[at]);
        })?;
        witness.check_step(&block, &u)?;
    }
    witness.report(&block)?;
    block.finish()
}
