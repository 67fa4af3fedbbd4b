//! The solver's own containers, one for each patch. Seamline never looks inside one: the planner
//! says which cells go where, and the containers turn those into bytes and back.

mod courier;
mod handle;
mod pipe;
mod set;
mod shipment;
mod stock;

use std::any::Any;

pub(crate) use courier::open_link;
pub use handle::{Containers, ContainersBuilder, ContainersReader, ContainersWriter};
use seamline_blocks::{Index, Region};
use seamline_mappings::{Transform, Turn};

use crate::error::Result;

/// What a solver keeps on one patch, in any layout.
pub trait Container: Any {
    /// Writes what it holds in `cells` to `bytes`, which is empty.
    fn pack(&self, cells: Region, bytes: &mut Vec<u8>) -> Result<()>;

    /// Replaces all that it holds in `arrival.cells` with what one call of `pack` wrote.
    fn unpack(&mut self, arrival: &Arrival, bytes: &[u8]) -> Result<()>;

    /// How many bytes `pack` writes for `cells`, if that never changes. It is asked while planning,
    /// and an exchange whose sizes are all fixed sends none of them again.
    fn fixed_size(&self, cells: Region) -> Option<usize> {
        let _ = cells;
        None
    }
}

/// The patch that a container is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ContainerPatch {
    /// Its zone.
    pub zone: u32,
    /// Its level, which is 0 on a grid that is no hierarchy.
    pub level: usize,
    /// Its own cells.
    pub cells: Region,
    /// Those and its ghosts.
    pub with_ghosts: Region,
}

/// Where packed cells land. Their indices differ from the packer's round a period, across a seam
/// and over an `index` link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrival {
    /// The cells to replace.
    pub cells: Region,
    /// The cells that `pack` was given.
    pub packed: Region,
    to_packed: Transform,
    from_packed: Transform,
}

impl Arrival {
    fn new(cells: Region, to_packed: Transform) -> Self {
        Self { cells, packed: to_packed.image(&cells), to_packed, from_packed: to_packed.inverse() }
    }

    /// The cell on which one of the packed cells lands.
    #[inline]
    pub fn place(&self, packed: Index) -> Index {
        self.from_packed.apply(packed)
    }

    /// The packer's axis that each axis here runs along, for contents that have a direction.
    pub fn turn(&self) -> Turn {
        self.to_packed.turn
    }
}
