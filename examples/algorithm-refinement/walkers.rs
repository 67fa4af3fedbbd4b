//! Random walkers on level 1 of a hierarchy, which covers the cells with few molecules.
//! Level 0 holds the finite volumes' counts and fluxes, and the walkers correct those.

mod cloud;
mod record;

use cloud::Cloud;
use record::Record;
use seamline::{
    Block, Centring, Count, Element, Error, Field, Hierarchy, Index, Particles, Region, Result,
    Sampling, Shape, Shared, parallel_for,
};
use seamline_example_support::Dice;

const WINDOWS_BETWEEN_REGRIDS: u64 = 20;
const RATIO: Index = [2, 2, 1];
/// The side of a fine cell, and the length of a hop.
const HOP: f64 = 0.5;
/// Hops over the edge of the level are rarer, as the centres there are 0.75 apart and not 0.5.
const OVER_THE_EDGE: f64 = 2.0 / 3.0;
const WAYS: [(usize, i32); 4] = [(0, -1), (0, 1), (1, -1), (1, 1)];

/// The cell beside `at`, and the face between the two.
fn beside(at: Index, (axis, sign): (usize, i32)) -> (Index, Index) {
    let (mut cell, mut face) = (at, at);
    cell[axis] += sign;
    face[axis] += sign.max(0);
    (cell, face)
}

fn fill<T: Element>(field: &Field<T>, value: impl Fn(Index) -> T + Sync) -> Result<()> {
    parallel_for(field.write()?, |tile, mut field| {
        tile.cells.indices().for_each(|at| field[at] = value(at));
    })
}

struct Hybrid {
    mesh: Hierarchy,
    walkers: Particles,
    count: Field<f64>,
    flux: Field<f64>,
    /// The molecules that are about to become walkers.
    newcomers: Field<f64>,
    /// 1 on level 1 and beneath it.
    covered: Field<u8>,
    tags: Field<u8>,
    seed: i64,
}

impl Hybrid {
    fn new(block: &Block, cells: usize) -> Result<Self> {
        let base = block.grid([cells; 2]).periodic([true; 2]).build()?;
        let mesh = block.hierarchy(&base).refine(2).buffer(0).efficiency(1.0).build()?;
        let amount = |name| block.field(name, &mesh).extensive(Shared::Equal);
        Ok(Self {
            walkers: block.particles("walkers", &mesh).attribute("weight", f64::TYPE).build()?,
            count: amount("count").ghosts(2).allocate()?,
            flux: block.field("flux", &mesh).centring(Centring::Faces).allocate()?,
            newcomers: amount("newcomers").allocate()?,
            covered: block.field("covered", &mesh).ghosts(1).allocate()?,
            tags: block.field("tags", &mesh).allocate()?,
            seed: block.param("seed")?,
            mesh,
        })
    }

    /// Moves level 1 to the cells with fewer molecules than `threshold`.
    fn regrid(&self, threshold: f64) -> Result<()> {
        let (tags, count) = (self.tags.level(0)?, self.count.level(0)?);
        parallel_for((tags.write()?, count.read()?), |tile, (mut tags, n)| {
            tile.cells.indices().for_each(|at| tags[at] = (n[at] < threshold).into());
        })?;
        self.mesh.regrid(&self.tags)?;
        fill(&self.covered.level(0)?, |_| 0)?;
        if self.mesh.levels() > 1 {
            // A new fine cell has taken its count, and its 0 in `covered`, from the level below.
            let (count, covered) = (self.count.level(1)?, self.covered.level(1)?);
            let newcomers = self.newcomers.level(1)?;
            let fields = (newcomers.write()?, covered.write()?, count.read()?);
            parallel_for(fields, |tile, (mut newcomers, mut covered, n)| {
                for at in tile.cells.indices() {
                    newcomers[at] = if covered[at] == 0 { n[at] } else { 0.0 };
                    covered[at] = 1;
                }
            })?;
        }
        self.covered.average_down()?;
        self.covered.fill_ghosts()?;
        self.settle()
    }

    /// Each walker hops each way with the given chance, and so do the molecules of the coarse cells
    /// round the level. What crosses its edge in `dt` becomes the fine flux.
    fn hop(&self, chance: f64, dt: f64, dice: Dice) -> Result<()> {
        let (mut x, mut y) = (self.walkers.write::<f64>("x")?, self.walkers.write::<f64>("y")?);
        let (id, weight) = (self.walkers.read::<i64>("id")?, self.walkers.read::<f64>("weight")?);
        let (count, covered) = (self.count.level(1)?, self.covered.level(1)?);
        let (flux, newcomers) = (self.flux.level(1)?, self.newcomers.level(1)?);
        let (count, covered) = (count.read()?, covered.read()?);
        let (mut flux, mut newcomers) = (flux.write()?, newcomers.write()?);
        let mut fluxes: Vec<_> = flux.patches().collect();
        let bins = self.walkers.patches().into_iter().filter(|bin| bin.level == 1);
        let cells = count.patches().zip(covered.patches()).zip(newcomers.patches());
        for ((bin, flux), ((n, covered), mut newcomers)) in
            bins.zip(fluxes.chunks_mut(2)).zip(cells)
        {
            flux.iter_mut().for_each(|flux| flux.valid().indices().for_each(|at| flux[at] = 0.0));
            for row in bin.rows {
                // The whole part picks the way, if any, and the rest decides at the edge.
                let draw = dice.with(id[row] as u64).uniform() / chance;
                let Some(&way @ (axis, sign)) = WAYS.get(draw as usize) else { continue };
                let (to, face) = beside([x[row], y[row], 0.0].map(|x| (x / HOP) as i32), way);
                if covered[to] == 0 {
                    if draw.fract() >= OVER_THE_EDGE {
                        continue;
                    }
                    flux[axis][face] += f64::from(sign) * weight[row] / dt;
                }
                [&mut x, &mut y][axis][row] += f64::from(sign) * HOP;
            }
            for (number, way @ (axis, sign)) in (0..).zip(WAYS) {
                let edge = if sign < 0 { n.valid().lo[axis] } else { n.valid().hi[axis] };
                for at in n.valid().with_bounds(axis, edge, edge).indices() {
                    let (from, face) = beside(at, way);
                    if covered[from] == 0 {
                        // The mean over the coarse cell, as the slopes of ghosts are mostly noise.
                        let ghosts = Region::at(from).coarsened(RATIO).refined(RATIO);
                        let mean = ghosts.indices().map(|at| n[at]).sum::<f64>() * HOP * HOP;
                        let come = dice.with(number).at(at).poisson(chance * OVER_THE_EDGE * mean);
                        newcomers[at] += come;
                        flux[axis][face] -= f64::from(sign) * come / dt;
                    }
                }
            }
        }
        Ok(())
    }

    /// Makes walkers of the newcomers, drops those on level 0, whose cells count them already, and
    /// counts the rest.
    fn settle(&self) -> Result<()> {
        let sampling = Sampling::new(&self.newcomers, "weight", Count::OfMass(1.0));
        self.walkers.sample(&Sampling { seed: self.seed as u64, ..sampling })?;
        let mut has_left = vec![false; self.walkers.len()];
        for bin in self.walkers.patches() {
            has_left[bin.rows].fill(bin.level == 0);
        }
        self.walkers.remove(&has_left)?;
        for level in 1..self.mesh.levels() {
            fill(&self.newcomers.level(level)?, |_| 0.0)?;
            fill(&self.count.level(level)?, |_| 0.0)?;
        }
        self.walkers.accumulate("weight", &self.count, Shape::Nearest)?;
        self.count.average_down()?;
        self.count.fill_ghosts()
    }
}

fn main() -> Result<()> {
    let block = seamline::join()?;
    let (diffusivity, is_frozen): (f64, bool) =
        (block.param("diffusivity")?, block.param("frozen")?);
    let cloud = Cloud::new(&block)?;
    let hybrid = Hybrid::new(&block, cloud.cells)?;
    let Hybrid { mesh, walkers, count, flux, covered, .. } = &hybrid;
    let dice = Dice::new(hybrid.seed);
    let register = block.flux_register("crossings", count)?;
    let _linked = (count.level(0)?.named("coarse_count")?, flux.level(0)?.named("coarse_flux")?);

    // All molecules begin as walkers, so that each of them is whole.
    hybrid.regrid(f64::INFINITY)?;
    fill(&hybrid.newcomers.level(1)?, |[i, j, _]| {
        let density = cloud.density([i, j].map(|n| (f64::from(n) + 0.5) * HOP));
        dice.with(0).at([i, j, 0]).poisson(density * HOP * HOP)
    })?;
    hybrid.settle()?;
    let mut record = Record::new(&block, cloud.cells)?;
    record.add(0, count, covered, walkers)?;
    hybrid.regrid(block.param("threshold")?)?;

    for step in block.steps(None) {
        let step = step?;
        let chance = diffusivity * step.dt / (HOP * HOP);
        if chance > 0.25 {
            return Err(Error::new(format!(
                "a walker cannot hop each of four ways with the chance {chance}: shorten the window"
            )));
        }
        if mesh.levels() > 1 {
            hybrid.hop(chance, step.dt, dice.with(step.window))?;
            for flux in [flux.level(0)?, flux.level(1)?] {
                register.add(&flux, step.dt)?;
            }
            register.reflux(0)?;
            hybrid.settle()?;
        }
        if step.window % WINDOWS_BETWEEN_REGRIDS == 0 {
            if !is_frozen {
                hybrid.regrid(block.param("threshold")?)?;
            }
            record.add(step.window, count, covered, walkers)?;
        }
    }
    record.finish()?;
    block.finish()
}
