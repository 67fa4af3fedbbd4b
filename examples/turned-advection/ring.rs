//! The right answer on the ring, and a witness that holds a program to it at every step.
//! The witness also draws what it saw, in that program's own axes.

use seamline::mpi::collective::SystemOperation;
use seamline::mpi::traits::CommunicatorCollectives;
use seamline::{Block, Error, Field, Index, Result, Sum};
use seamline_example_support::Picture;

/// The cells along each side of a program's square.
pub const CELLS: i32 = 64;

const STEPS_BETWEEN_SNAPSHOTS: i32 = 32;

/// A letter F, which no turn or flip maps onto itself, moved `steps` cells round the ring.
pub fn exact([x, y]: [i32; 2], steps: i32) -> f64 {
    match ((x - steps).rem_euclid(2 * CELLS), y) {
        (x @ 22..28, 20..56) | (x @ 28..42, 50..56) | (x @ 28..37, 37..43) => {
            f64::from(x + y) / 97.0
        }
        _ => 0.0,
    }
}

/// Follows one program through the run.
pub struct Witness {
    place: fn(Index) -> [i32; 2],
    steps: i32,
    /// The sum of the snapshots of this rank's cells.
    snapshots: Vec<f64>,
}

impl Witness {
    /// A witness of the program whose cells lie at `place` in the ring.
    pub fn new(place: fn(Index) -> [i32; 2]) -> Self {
        Self { place, steps: 0, snapshots: vec![0.0; (CELLS * CELLS) as usize] }
    }

    /// Fails unless `u` has moved on by one cell, bit for bit. Collective.
    pub fn check_step(&mut self, block: &Block, u: &Field<f64>) -> Result<()> {
        self.steps += 1;
        let Self { place, steps, .. } = *self;
        let (Sum(wrong), Sum(mass)) = block.reduce(u.read()?, |at, u| {
            (Sum(f64::from(u[at].to_bits() != exact(place(at), steps).to_bits())), Sum(u[at]))
        })?;
        block.report("mass", mass)?;
        if wrong > 0.0 {
            let message = format!("{wrong} cells differ from the exact shift after step {steps}");
            return Err(Error::new(message));
        }
        if steps % STEPS_BETWEEN_SNAPSHOTS == 0 {
            for patch in u.read()?.patches() {
                for at @ [i, j, _] in patch.valid().indices() {
                    self.snapshots[(i + CELLS * j) as usize] += patch[at];
                }
            }
        }
        Ok(())
    }

    /// Prints the verdict, and saves the snapshots with `i` to the right and `j` up. Collective.
    pub fn report(self, block: &Block) -> Result<()> {
        let mut all = vec![0.0; self.snapshots.len()];
        block.comm().all_reduce_into(&self.snapshots[..], &mut all[..], SystemOperation::sum());
        if block.rank() == 0 {
            let cell = |share: f64| (share * f64::from(CELLS)) as i32;
            let value = |x, y| Some(all[(cell(x) + CELLS * cell(y)) as usize]);
            let mut picture = Picture::new(256, 256);
            picture.paint(0, 0, 256, 256, (0.0, 1.0), value);
            let path = block.output().join(format!("{}.png", block.name()));
            picture.save(&path)?;
            println!("steps equal to the exact shift: {}", self.steps);
            println!("picture: {}", path.display());
        }
        Ok(())
    }
}
