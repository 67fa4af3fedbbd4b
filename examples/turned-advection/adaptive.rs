//! Second-order advection on one half of the ring, on three levels that follow the disc.
//! Lengths are in cells of level 0. The program may have its axes swapped and one flipped.

mod disc;

use disc::{Half, Witness};
use seamline::{Centring, Field, Hierarchy, Index, Result, parallel_for};

const WINDOWS_BETWEEN_REGRIDS: u64 = 8;

/// The index `by` further along `axis`.
fn along(mut at: Index, axis: usize, by: i32) -> Index {
    at[axis] += by;
    at
}

/// Refines wherever the disc is. Ghosts count too, so that the levels are there before it crosses a seam.
fn regrid(mesh: &Hierarchy, u: &Field<f64>, tags: &Field<u8>, threshold: f64) -> Result<()> {
    for level in 0..mesh.levels() {
        let (u, tags) = (u.level(level)?, tags.level(level)?);
        for (mut tags, u) in tags.write()?.patches().zip(u.read()?.patches()) {
            tags.region().indices().for_each(|at| tags[at] = (u[at] > threshold).into());
        }
    }
    mesh.regrid(tags)
}

fn main() -> Result<()> {
    let block = seamline::join()?;
    let half = Half { cells: block.param("cells")?, is_turned: block.param("turned")? };
    let base = block.grid_of_nodes(vec![half.nodes()?]).max_patch(16).build()?;
    let mesh = block.hierarchy(&base).refine(2).refine(2).buffer(3).build()?;
    let u = block.field("u", &mesh).ghosts(2).allocate::<f64>()?;
    let flux = block.field("flux", &mesh).centring(Centring::Faces).allocate::<f64>()?;
    let tags = block.field("tags", &mesh).ghosts(2).allocate::<u8>()?;
    let register = block.flux_register("fluxes", &u)?;

    let (wind, axis) = (half.cells as f64, usize::from(half.is_turned));
    let threshold = 1.0 / (wind * wind);
    for _ in 1..mesh.max_levels() {
        half.set_exact(&u, 0.0)?;
        regrid(&mesh, &u, &tags, threshold)?;
    }
    half.set_exact(&u, 0.0)?;

    let mut witness = Witness::new(&block, half)?;
    for step in block.steps(None) {
        let step = step?;
        if step.window % WINDOWS_BETWEEN_REGRIDS == 1 {
            regrid(&mesh, &u, &tags, threshold)?;
            witness.check(&block, &u)?;
        }
        u.fill_ghosts()?;
        for level in 0..mesh.levels() {
            let (u, flux) = (u.level(level)?, flux.level(level)?);
            let per_cell = step.dt * f64::from(1 << level);
            // Fromm's scheme.
            parallel_for((flux.part(axis)?.write()?, u.read()?), |_, (mut flux, u)| {
                flux.valid().indices().for_each(|at| {
                    let slope = 0.5 * (u[at] - u[along(at, axis, -2)]);
                    flux[at] =
                        wind * (u[along(at, axis, -1)] + 0.5 * (1.0 - wind * per_cell) * slope);
                });
            })?;
            parallel_for((u.write()?, flux.part(axis)?.read()?), |tile, (mut u, flux)| {
                tile.cells
                    .indices()
                    .for_each(|at| u[at] -= per_cell * (flux[along(at, axis, 1)] - flux[at]));
            })?;
            register.add(&flux, step.dt)?;
        }
        (0..mesh.levels()).try_for_each(|level| register.reflux(level))?;
        u.average_down()?;
    }
    witness.report(&block, &u)?;
    block.finish()
}
