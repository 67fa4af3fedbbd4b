//! The shape of the ring and the right answer on it, and a witness that holds the adaptive run to that.

use std::f64::consts::PI;

use seamline::mpi::collective::SystemOperation;
use seamline::mpi::traits::CommunicatorCollectives;
use seamline::{Block, Error, Field, Index, Nodes, Result, Sum, parallel_for};
use seamline_example_support::Picture;

const RADIUS: f64 = 0.25;
const PIXELS: usize = 384;

/// One program's half of the ring, a square of so many cells a side on level 0.
#[derive(Clone, Copy)]
pub struct Half {
    pub cells: usize,
    pub is_turned: bool,
}

impl Half {
    /// Where a point of the unit square lies in the ring: along the wind from 0 to 2, and across it.
    fn place(self, [a, b]: [f64; 2]) -> [f64; 2] {
        if self.is_turned { [1.0 + b, 1.0 - a] } else { [a, b] }
    }

    /// The nodes, from which the seams are found.
    pub fn nodes(self) -> Result<Nodes> {
        let side = self.cells + 1;
        let node = |n: usize| {
            let [along, across] =
                self.place([n % side, n / side].map(|n| n as f64 / self.cells as f64));
            [(PI * along).cos(), (PI * along).sin(), 0.0].map(|x| x * (1.0 + across))
        };
        Ok(Nodes::new([side, side, 1], (0..side * side).map(node).collect())?)
    }

    /// The disc at time `t`, in the middle of a cell.
    fn exact(self, level: usize, [i, j, _]: Index, t: f64) -> f64 {
        let [along, across] =
            self.place([i, j].map(|n| (f64::from(n) + 0.5) / (self.cells << level) as f64));
        let ahead = (along - 0.5 - t + 1.0).rem_euclid(2.0) - 1.0;
        (1.0 - (ahead.hypot(across - 0.4) / RADIUS).powi(2)).max(0.0).powi(4)
    }

    /// Gives every level the disc at time `t`.
    pub fn set_exact(self, u: &Field<f64>, t: f64) -> Result<()> {
        for level in 0..u.levels() {
            parallel_for(u.level(level)?.write()?, |tile, mut u| {
                tile.cells.indices().for_each(|at| u[at] = self.exact(level, at, t));
            })?;
        }
        u.average_down()
    }
}

/// Follows one program through the run.
pub struct Witness {
    half: Half,
    masses: [Field<f64>; 2],
    first_total: Option<f64>,
    drift: f64,
    /// This rank's part of the picture, which is taken as the disc crosses into the turned half.
    picture: Option<Vec<f64>>,
}

impl Witness {
    /// It declares the masses that the two programs compare.
    pub fn new(block: &Block, half: Half) -> Result<Self> {
        let masses = [block.global("mass").allocate()?, block.global("other_mass").allocate()?];
        Ok(Self { half, masses, first_total: None, drift: 0.0, picture: None })
    }

    /// Fails unless the two halves together hold what they held at first. Collective over both.
    pub fn check(&mut self, block: &Block, u: &Field<f64>) -> Result<()> {
        self.masses[0].set(u.sum()?)?;
        block.exchange("total")?;
        let total = self.masses[0].get()? + self.masses[1].get()?;
        self.drift = self.drift.max((total / *self.first_total.get_or_insert(total) - 1.0).abs());
        block.report("levels", u.levels() as f64)?;
        if self.drift > 1e-13 || total.is_nan() {
            return Err(Error::new(format!(
                "the total has changed by {:e} at t = {}",
                self.drift,
                block.time()
            )));
        } else if self.picture.is_none() && block.time() >= 0.45 {
            self.picture = Some(self.draw(u)?);
        }
        Ok(())
    }

    /// The values of the finest cells, with the outlines of the patches above level 0.
    fn draw(&self, u: &Field<f64>) -> Result<Vec<f64>> {
        let mut pixels = vec![0.0; PIXELS * PIXELS];
        for level in 0..u.levels() {
            let cell =
                |pixel: i32| (pixel * (self.half.cells << level) as i32).div_euclid(PIXELS as i32);
            for patch in u.level(level)?.read()?.patches() {
                let holds = |x, y| patch.valid().contains([cell(x), cell(y), 0]);
                for (n, pixel) in (0..).zip(&mut pixels) {
                    let (x, y) = (n % PIXELS as i32, n / PIXELS as i32);
                    if holds(x, y) {
                        let is_outline = level > 0
                            && !(holds(x - 1, y)
                                && holds(x + 1, y)
                                && holds(x, y - 1)
                                && holds(x, y + 1));
                        // Over ranks the finest level wins, by its whole part.
                        let value = if is_outline {
                            0.35 * level as f64
                        } else {
                            patch[[cell(x), cell(y)]]
                        };
                        *pixel = level as f64 + value.clamp(0.0, 0.999);
                    }
                }
            }
        }
        Ok(pixels)
    }

    /// Prints the verdict, and saves the picture with `i` to the right and `j` up. Collective.
    pub fn report(self, block: &Block, u: &Field<f64>) -> Result<()> {
        let (half, t) = (self.half, block.time());
        let exact = block.field("exact", u.grid()).allocate::<f64>()?;
        half.set_exact(&exact, t)?;
        let (u0, exact) = (u.level(0)?, exact.level(0)?);
        let Sum(error) = block
            .reduce((u0.read()?, exact.read()?), |at, (u, exact)| Sum((u[at] - exact[at]).abs()))?;
        let mut all = vec![0.0; PIXELS * PIXELS];
        let mine = self.picture.unwrap_or_else(|| all.clone());
        block.comm().all_reduce_into(&mine[..], &mut all[..], SystemOperation::max());
        if block.rank() == 0 {
            let pixel = |share: f64| (share * PIXELS as f64) as usize;
            let mut picture = Picture::new(PIXELS, PIXELS);
            picture.paint(0, 0, PIXELS, PIXELS, (0.0, 1.0), |x, y| {
                Some(all[pixel(x) + PIXELS * pixel(y)].fract())
            });
            let path = block.output().join(format!("adaptive-{}.png", block.name()));
            picture.save(&path)?;
            println!("largest drift of the total: {:e}", self.drift);
            println!("L1 error of {}: {:e}", block.name(), error / self.first_total.unwrap_or(1.0));
            println!("picture: {}", path.display());
        }
        Ok(())
    }
}
