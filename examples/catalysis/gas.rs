//! Fluctuating diffusion of a dilute gas, periodic in `i` and `j` and between two walls in `k`.

use seamline::{Index, Result, Shared, parallel_for};
use seamline_example_support::Dice;

const CELLS: [i32; 3] = [4, 4, 8];
const SPACING: f64 = 10.0;
const VOLUME: f64 = SPACING * SPACING * SPACING;

/// The standard normal number of the face below a cell. Both sides draw the same, on any rank.
fn noise(dice: Dice, cell: Index, axis: usize) -> f64 {
    let face = (0..3).fold(axis as i32, |face, n| face * CELLS[n] + cell[n].rem_euclid(CELLS[n]));
    dice.with(face as u64).normal()
}

fn main() -> Result<()> {
    let block = seamline::join()?;
    let (initial, diffusivity): (f64, f64) = (block.param("density")?, block.param("diffusivity")?);
    let seed: i64 = block.param("seed")?;
    let grid = block.grid(CELLS.map(|n| n as usize));
    let grid = grid.periodic([true, true, false]).max_patch_shape([2, 4, 4]).build()?;
    let molecules = block.field("molecules", &grid).extensive(Shared::Equal).allocate::<f64>()?;
    let density = block.field("density", &grid).ghosts(1).allocate::<f64>()?;
    parallel_for((molecules.write()?, density.write()?), |tile, (mut n, mut rho)| {
        tile.cells.indices().for_each(|at| (n[at], rho[at]) = (initial * VOLUME, initial));
    })?;

    let mut history = String::new();
    for step in block.steps(None) {
        let step = step?;
        history += &format!("{}\n", molecules.sum()?);
        parallel_for((density.write()?, molecules.read()?), |tile, (mut rho, n)| {
            tile.cells.indices().for_each(|at| rho[at] = n[at] / VOLUME);
        })?;
        density.fill_ghosts()?;

        let dice = Dice::new(seed).with(step.window);
        parallel_for((molecules.write()?, density.read()?), |tile, (mut n, rho)| {
            // Molecules hop both ways at random: the counts' means subtract, and their variances add.
            let upwards = |below: Index, above: Index, axis| {
                if below[2] < 0 || above[2] == CELLS[2] {
                    return 0.0;
                }
                let [up, down] = [below, above].map(|at| diffusivity * step.dt * SPACING * rho[at]);
                up - down + (up + down).max(0.0).sqrt() * noise(dice, above, axis)
            };
            for at in tile.cells.indices() {
                for axis in 0..3 {
                    let (mut below, mut above) = (at, at);
                    below[axis] -= 1;
                    above[axis] += 1;
                    n[at] += upwards(below, at, axis) - upwards(at, above, axis);
                }
            }
        })?;
    }
    if block.rank() == 0 {
        std::fs::write(block.output().join("gas.txt"), history)?;
    }
    block.finish()
}
