//! Where the molecules are at the start: a Gaussian cloud in the middle of an even background.

use std::f64::consts::TAU;

use seamline::{Block, Result};

pub struct Cloud {
    /// The side of the square.
    pub cells: usize,
    molecules: f64,
    width: f64,
    background: f64,
}

impl Cloud {
    pub fn new(block: &Block) -> Result<Self> {
        Ok(Self {
            cells: block.param("cells")?,
            molecules: block.param("cloud")?,
            width: block.param("width")?,
            background: block.param("background")?,
        })
    }

    /// The mean number of molecules in a unit of area.
    pub fn density(&self, place: [f64; 2]) -> f64 {
        let [x, y] = place.map(|x| (x - 0.5 * self.cells as f64) / self.width);
        let peak = self.molecules / (TAU * self.width * self.width);
        self.background + peak * (-0.5 * (x * x + y * y)).exp()
    }
}
