//! Fluctuating diffusion of a dilute gas, periodic in `i` and `j` and between two walls in `k`.

use std::f64::consts::TAU;

use seamline::{Index, Result, Shared, parallel_for};

const CELLS: [i32; 3] = [4, 4, 8];
const SPACING: f64 = 10.0;
const VOLUME: f64 = SPACING * SPACING * SPACING;

/// Adds a number to a key and scrambles it, as SplitMix64 does.
fn mix(key: u64, number: u64) -> u64 {
    let x = key.wrapping_add(number.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// The standard normal number of the face below a cell. Both sides draw the same, on any rank.
fn noise(key: u64, cell: Index, axis: usize) -> f64 {
    let face = (0..3).fold(axis as i32, |face, n| face * CELLS[n] + cell[n].rem_euclid(CELLS[n]));
    let uniform = |draw| ((mix(mix(key, face as u64), draw) >> 12) as f64 + 0.5) / 2f64.powi(52);
    (-2.0 * uniform(0).ln()).sqrt() * (TAU * uniform(1)).cos()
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

        let key = mix(seed as u64, step.window);
        parallel_for((molecules.write()?, density.read()?), |tile, (mut n, rho)| {
            // Molecules hop both ways at random: the counts' means subtract, and their variances add.
            let upwards = |below: Index, above: Index, axis| {
                if below[2] < 0 || above[2] == CELLS[2] {
                    return 0.0;
                }
                let [up, down] = [below, above].map(|at| diffusivity * step.dt * SPACING * rho[at]);
                up - down + (up + down).max(0.0).sqrt() * noise(key, above, axis)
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
