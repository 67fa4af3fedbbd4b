//! A link as the planner sees it: two ends, a map, and the rules for its targets.

use std::sync::Arc;

use seamline_blocks::{FloorPlan, Header, Patch, Rank, Region, Stagger, Zone};

use crate::atlas::Atlas;
use crate::index_map::IndexMap;

/// One end of a link.
#[derive(Clone, Debug)]
pub struct End {
    /// The field's name in messages, such as `fluid.pressure`.
    pub name: String,
    /// The field's header.
    pub header: Header,
    /// The field's floor plan.
    pub floor_plan: Arc<FloorPlan>,
    /// The planner's number for each rank of the field's block.
    pub ranks: Arc<[Rank]>,
}

/// Where each target value comes from.
#[derive(Clone, Debug)]
pub enum Map {
    /// The same index of the same zone.
    Same,
    /// One region laid on another.
    Index(IndexMap),
    /// The cells across the seams of an atlas, in which the source's zones start at this number.
    Abutting(Arc<Atlas>, u32),
    /// What a [`CustomMap`](crate::CustomMap) says, by name.
    Custom(String),
    /// The same id, found in the [`Directory`](crate::Directory) of this number.
    Id(usize),
    /// Every point of the field itself that another rank owns, found in such a directory.
    Copies(usize),
    /// Every item of the field itself that a patch stores and does not own.
    Ghosts(Arc<Atlas>),
}

/// How a link writes its targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Writes {
    /// Alone.
    Alone,
    /// As one term of a sum.
    Sum,
    /// By adding to what is there.
    Increment,
}

impl Writes {
    /// Whether two links, each with the components that it writes, may not write the same items.
    pub fn clash(a: (Self, Region), b: (Self, Region)) -> bool {
        a.1.intersect(&b.1).is_some() && (a.0 == Self::Alone || a != b)
    }
}

/// One link into a field.
#[derive(Clone, Debug)]
pub struct Link {
    /// The number by which all ranks know it.
    pub id: usize,
    /// Its name in messages.
    pub name: String,
    /// The source.
    pub from: End,
    /// The target.
    pub to: End,
    /// Where each target value comes from.
    pub map: Map,
    /// Whether other links may write the same items.
    pub writes: Writes,
    /// The components of the target's storage that it writes.
    pub components: Region,
}

impl End {
    pub(crate) fn dim(&self) -> usize {
        self.floor_plan.dim()
    }

    pub(crate) fn parts(&self) -> usize {
        self.header.centring.parts(self.dim())
    }

    pub(crate) fn stagger(&self, part: usize) -> Stagger {
        self.header.centring.stagger(part, self.dim())
    }

    pub(crate) fn zone(&self, zone: u32) -> &Zone {
        &self.floor_plan.zones()[zone as usize]
    }

    pub(crate) fn stored(&self, patch: &Patch, part: usize) -> Region {
        self.header.stored(&patch.cells, part, self.dim())
    }

    /// The planner's number for the rank that holds a patch.
    pub(crate) fn holder(&self, patch: &Patch) -> Rank {
        self.ranks[patch.rank.0 as usize]
    }

    /// The rank within this end's block that the planner knows as `rank`.
    pub(crate) fn member(&self, rank: Rank) -> Option<Rank> {
        self.ranks.iter().position(|&member| member == rank).map(|n| Rank(n as u32))
    }

    /// An item, in words.
    pub(crate) fn describe(&self, zone: u32, index: [i32; 3]) -> String {
        let index = &index[..self.dim()];
        match self.floor_plan.zones().len() {
            1 if zone == 0 => format!("{index:?}"),
            _ => format!("{index:?} of zone {zone}"),
        }
    }
}
