//! Fluctuating diffusion by finite volumes, on a periodic square of cells of side 1.
//! It knows nothing of the walkers: a link sets its counts before each step.

use seamline::{Centring, Index, Result, Shared, parallel_for};
use seamline_example_support::Dice;

/// The index `by` further along `axis`.
fn along(mut at: Index, axis: usize, by: i32) -> Index {
    at[axis] += by;
    at
}

fn main() -> Result<()> {
    let block = seamline::join()?;
    let (cells, diffusivity): (usize, f64) = (block.param("cells")?, block.param("diffusivity")?);
    let dice = Dice::new(block.param("seed")?);
    let grid = block.grid([cells; 2]).periodic([true; 2]).build()?;
    let count = block.field("count", &grid).ghosts(1).extensive(Shared::Equal).allocate::<f64>()?;
    let flux = block.field("flux", &grid).centring(Centring::Faces).allocate::<f64>()?;

    for step in block.steps(None) {
        let step = step?;
        count.fill_ghosts()?;
        for axis in 0..2 {
            let dice = dice.with(step.window).with(axis as u64);
            parallel_for((flux.part(axis)?.write()?, count.read()?), |_, (mut flux, n)| {
                // Molecules hop both ways at random: the means subtract, and the variances add.
                for at in flux.valid().indices() {
                    let [up, down] = [along(at, axis, -1), at].map(|at| diffusivity * n[at]);
                    let noise = dice.at(at.map(|n| n % cells as i32)).normal();
                    flux[at] = up - down + ((up + down).max(0.0) / step.dt).sqrt() * noise;
                }
            })?;
        }
        for axis in 0..2 {
            parallel_for((count.write()?, flux.part(axis)?.read()?), |tile, (mut n, flux)| {
                for at in tile.cells.indices() {
                    n[at] -= step.dt * (flux[along(at, axis, 1)] - flux[at]);
                }
            })?;
        }
    }
    block.finish()
}
