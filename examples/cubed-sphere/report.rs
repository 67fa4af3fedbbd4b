//! The error, the mass and the picture of the whole sphere.
//! Links bring both programs' shares into one field, which lies on the first rank.

use std::f64::consts::{PI, TAU};
use std::hash::{DefaultHasher, Hash, Hasher};

use seamline::{Block, Error, Field, Index, Region, Result, Zone};
use seamline_example_support::Picture;

use crate::sphere::{Sphere, ZONES};
use crate::williamson::{PEAK, bell};

const WIDTH: usize = 720;
const HEIGHT: usize = 360;

/// Follows the whole sphere through the run.
pub struct Report {
    sphere: Sphere,
    whole: Field<f64>,
    /// The greatest height of each cell at the start of any window.
    trail: Field<f64>,
    window: u64,
    first_mass: Option<f64>,
}

impl Report {
    /// Declares the field `whole`, for the links to fill. Collective.
    pub fn new(block: &Block, sphere: Sphere) -> Result<Self> {
        let cells = Region::new([0, 0], [sphere.cells - 1; 2]);
        let mine = (0..ZONES).filter(|_| block.rank() == 0).map(|zone| (zone, cells));
        let zones = vec![Zone::new(cells); ZONES as usize];
        let grid = block.grid_of_zones(2, zones).patches(mine).build()?;
        let whole = block.field("whole", &grid).allocate()?;
        let trail = block.field("trail", &grid).allocate()?;
        Ok(Self { sphere, whole, trail, window: 0, first_mass: None })
    }

    /// Takes note of what the links have brought, if `window` is a new one.
    pub fn watch(&mut self, block: &Block, window: u64) -> Result<()> {
        if std::mem::replace(&mut self.window, window) == window {
            return Ok(());
        }
        let mass = self.integral(|_, _, h| h)?;
        block.report("mass drift", mass / *self.first_mass.get_or_insert(mass) - 1.0)?;
        let fields = (self.trail.write()?, self.whole.read()?);
        seamline::parallel_for(fields, |tile, (mut trail, h)| {
            tile.cells.indices().for_each(|at| trail[at] = trail[at].max(h[at]));
        })
    }

    /// Prints how the run went, once it is over.
    pub fn print(self, block: &Block) -> Result<()> {
        let Some(first_mass) = self.first_mass.filter(|_| block.rank() == 0) else { return Ok(()) };
        let exact = |zone, at| bell(self.sphere.centre(zone, at), block.time());
        let misfit = self.integral(|zone, at, h| (h - exact(zone, at)).powi(2))?;
        let norm = self.integral(|zone, at, _| exact(zone, at).powi(2))?;
        let drift = self.integral(|_, _, h| h)? / first_mass - 1.0;
        if misfit.is_nan() {
            return Err(Error::new("the height is NaN: give each zone from 0 to 5 to one block"));
        }
        let mut checksum = DefaultHasher::new();
        for h in self.whole.read()?.patches() {
            h.valid().indices().for_each(|at| h[at].to_bits().hash(&mut checksum));
        }
        let path = block.output().join("sphere.png");
        self.picture()?.save(&path)?;
        let error = (misfit / norm).sqrt();
        block.report("L2 error", error)?;
        println!("checksum: {:016x}", checksum.finish());
        println!("L2 error: {error:.4e}");
        println!("mass drift: {:.1e}", drift.abs());
        println!("picture: {}", path.display());
        Ok(())
    }

    /// The integral over the sphere of a function of the zone, the cell and its height.
    fn integral(&self, of: impl Fn(u32, Index, f64) -> f64) -> Result<f64> {
        let mut total = 0.0;
        for h in self.whole.read()?.patches() {
            let term = |at| self.sphere.area(h.zone(), at) * of(h.zone(), at, h[at]);
            total += h.valid().indices().map(term).sum::<f64>();
        }
        Ok(total)
    }

    /// The trail by longitude and latitude, with the seams left white.
    fn picture(&self) -> Result<Picture> {
        let locate = |x: f64, y: f64| {
            let (longitude, latitude) = (TAU * (x - 0.5), PI * (y - 0.5));
            let ring = latitude.cos();
            self.sphere.locate([ring * longitude.cos(), ring * longitude.sin(), latitude.sin()])
        };
        let trail = self.trail.read()?;
        let zones: Vec<_> = trail.patches().collect();
        let mut picture = Picture::new(WIDTH, HEIGHT);
        picture.paint(0, 0, WIDTH, HEIGHT, (0.0, PEAK), |x, y| {
            let (zone, at) = locate(x, y);
            let beside = [locate(x + 1.0 / WIDTH as f64, y), locate(x, y + 1.0 / HEIGHT as f64)];
            beside.iter().all(|other| other.0 == zone).then(|| zones[zone as usize][at])
        });
        Ok(picture)
    }
}
