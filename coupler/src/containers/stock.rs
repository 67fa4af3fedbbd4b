//! One rank's containers on every level, and the calls into them, with errors that say where.

use seamline_blocks::{Grid, Header, Levels, Patch, Region};

use super::{Arrival, Container, ContainerPatch};
use crate::error::{Error, Result};

/// Makes the container of a patch.
pub(super) type Factory = dyn FnMut(&ContainerPatch) -> Result<Box<dyn Container>>;

pub(super) type Held = (ContainerPatch, Box<dyn Container>);

/// A level, and the position of a patch among this rank's there.
pub(super) type Spot = (usize, usize);

pub(super) struct Stock {
    /// Their name and ghosts, as those of a field on cells, which is how the planner takes them.
    pub header: Header,
    pub levels: Levels,
    pub held: Vec<Vec<Held>>,
}

impl Stock {
    /// New containers on the levels from `first` on, and none on those below.
    pub fn make(
        header: Header,
        levels: Levels,
        first: usize,
        factory: &mut Factory,
    ) -> Result<Self> {
        let mut stock = Self { header, levels, held: Vec::new() };
        for (level, grid) in stock.levels.grids().iter().enumerate() {
            let make = |&Patch { zone, cells, .. }: &Patch| {
                let with_ghosts = cells.grown(stock.header.ghosts);
                let patch = ContainerPatch { zone, level, cells, with_ghosts };
                let made = factory(&patch);
                Ok((patch, made.map_err(|cause| stock.error("be made for", &patch, cells, cause))?))
            };
            let patches = grid.patches().iter().filter(|_| level >= first);
            let held = patches.map(make).collect::<Result<_>>()?;
            stock.held.push(held);
        }
        Ok(stock)
    }

    pub fn grid(&self, level: usize) -> &Grid {
        &self.levels.grids()[level]
    }

    /// Every container's spot, and all the cells that it stores.
    pub fn wholes(&self) -> impl Iterator<Item = (Spot, Region)> {
        let held = self.held.iter().flat_map(|held| held.iter().enumerate());
        held.map(|(slot, (patch, _))| ((patch.level, slot), patch.with_ghosts))
    }

    pub fn fixed_size(&self, (level, slot): Spot, cells: Region) -> Option<usize> {
        self.held[level][slot].1.fixed_size(cells)
    }

    /// Makes `bytes` the packed form of some cells, which has the `stated` size if there is one.
    pub fn pack(
        &self,
        (level, slot): Spot,
        cells: Region,
        stated: Option<usize>,
        bytes: &mut Vec<u8>,
    ) -> Result<()> {
        let (patch, container) = &self.held[level][slot];
        bytes.clear();
        let packed = container.pack(cells, bytes).and_then(|()| match stated {
            Some(stated) if stated != bytes.len() => Err(Error::new(format!(
                "it wrote {} bytes, but its `fixed_size` was {stated}: a size that can change must be `None`",
                bytes.len()
            ))),
            _ => Ok(()),
        });
        packed.map_err(|cause| self.error("pack", patch, cells, cause))
    }

    pub fn unpack(&mut self, (level, slot): Spot, arrival: &Arrival, bytes: &[u8]) -> Result<()> {
        let unpacked = self.held[level][slot].1.unpack(arrival, bytes);
        unpacked.map_err(|cause| {
            let verb = format!("unpack {} bytes into", bytes.len());
            self.error(&verb, &self.held[level][slot].0, arrival.cells, cause)
        })
    }

    fn error(&self, verb: &str, patch: &ContainerPatch, cells: Region, cause: Error) -> Error {
        let ContainerPatch { zone, level, .. } = patch;
        Error::new(format!(
            "container {:?} cannot {verb} {} of zone {zone}, level {level}: {cause}",
            self.header.name,
            cells.display(self.grid(0).dim())
        ))
    }
}
