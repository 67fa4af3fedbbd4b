//! What a run leaves behind: the counts after each regrid, and a picture of three of them.

use std::fs::File;
use std::io::{BufWriter, Write};

use seamline::mpi::collective::SystemOperation;
use seamline::mpi::traits::CommunicatorCollectives;
use seamline::{Block, Element, Field, Particles, Result};
use seamline_example_support::Picture;

const WINDOWS_DRAWN: [u64; 3] = [20, 400, 1200];
const PIXELS: usize = 384;
const GAP: usize = 12;

pub struct Record<'a> {
    block: &'a Block,
    cells: usize,
    /// Only rank 0 has it.
    file: Option<BufWriter<File>>,
    picture: Picture,
}

impl<'a> Record<'a> {
    pub fn new(block: &'a Block, cells: usize) -> Result<Self> {
        let file = (block.rank() == 0).then(|| File::create(block.output().join("counts.txt")));
        let picture = Picture::new(WINDOWS_DRAWN.len() * (PIXELS + GAP) - GAP, PIXELS);
        Ok(Self { block, cells, file: file.transpose()?.map(BufWriter::new), picture })
    }

    /// Writes a line: the window, the walkers' weight, then the count of each coarse cell, with a
    /// `*` if the walkers have it. Collective.
    pub fn add(
        &mut self,
        window: u64,
        count: &Field<f64>,
        covered: &Field<u8>,
        walkers: &Particles,
    ) -> Result<()> {
        let (count, covered) = (self.level_0(count)?, self.level_0(covered)?);
        let weight = walkers.sum("weight")?;
        if let Some(file) = &mut self.file {
            write!(file, "{window} {weight}")?;
            for (count, covered) in count.iter().zip(&covered) {
                write!(file, " {count}{}", if *covered > 0.0 { "*" } else { "" })?;
            }
            writeln!(file)?;
        }
        let Some(panel) = WINDOWS_DRAWN.iter().position(|&drawn| drawn == window) else {
            return Ok(());
        };
        let (dots, cells) = (self.dots(walkers)?, self.cells);
        let colours = (0.0, 500f64.ln());
        self.picture.paint(panel * (PIXELS + GAP), 0, PIXELS, PIXELS, colours, |x, y| {
            let item = |side: usize| (x * side as f64) as usize + side * (y * side as f64) as usize;
            match covered[item(cells)] > 0.0 {
                true => (dots[item(PIXELS)] > 0.0).then_some(colours.0),
                false => Some(count[item(cells)].max(1.0).ln()),
            }
        });
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        if let Some(mut file) = self.file {
            file.flush()?;
            let path = self.block.output().join("cloud.png");
            self.picture.save(&path)?;
            println!("picture: {}", path.display());
        }
        Ok(())
    }

    /// The values of all ranks, with `i` running fastest.
    fn level_0<T: Element>(&self, field: &Field<T>) -> Result<Vec<f64>> {
        let mut mine = vec![0.0; self.cells * self.cells];
        for patch in field.level(0)?.read()?.patches() {
            for at @ [i, j, _] in patch.valid().indices() {
                mine[i as usize + self.cells * j as usize] = patch[at].to_f64();
            }
        }
        Ok(self.add_up(&mine))
    }

    /// The number of walkers in each pixel of a panel.
    fn dots(&self, walkers: &Particles) -> Result<Vec<f64>> {
        let mut mine = vec![0.0; PIXELS * PIXELS];
        let pixel = |x: f64| (x / self.cells as f64 * PIXELS as f64) as usize;
        for (&x, &y) in walkers.read::<f64>("x")?.iter().zip(&*walkers.read::<f64>("y")?) {
            mine[pixel(x) + PIXELS * pixel(y)] += 1.0;
        }
        Ok(self.add_up(&mine))
    }

    fn add_up(&self, mine: &[f64]) -> Vec<f64> {
        let mut all = vec![0.0; mine.len()];
        self.block.comm().all_reduce_into(mine, &mut all[..], SystemOperation::sum());
        all
    }
}
