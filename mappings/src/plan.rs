//! A plan: one rank's share of a link, as boxes of items.
//! It names patches and indices, and so holds for any memory layout.

use std::collections::BTreeMap;
use std::sync::Arc;

use seamline_blocks::{Index, Rank, Region};
use serde::{Deserialize, Serialize};

use crate::levels::Remap;
use crate::sparse::Weighted;
use crate::turn::Transform;

/// One array of a field on the rank that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Slot {
    /// The position of the patch among that rank's.
    pub patch: u32,
    /// The part of the patch.
    pub part: u8,
}

/// A box of items that goes from one array to another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    /// The source's array.
    pub from: Slot,
    /// The target's array. In a plan with landings, `patch` is the number of a landing.
    pub to: Slot,
    /// The items, in the target's indices.
    pub items: Region,
    /// The source index of each.
    pub transform: Transform,
}

impl Piece {
    /// The items, in the source's indices.
    pub fn source_items(&self) -> Region {
        self.transform.image(&self.items)
    }
}

/// Where the two ends differ in resolution, pieces arrive in a buffer at the source's resolution,
/// and a local kernel makes target items of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Landing {
    /// The target's array.
    pub to: Slot,
    /// The target's items.
    pub items: Region,
    /// What to add to their indices to find them in the map's `to`; not zero across a period.
    pub shift: Index,
    /// The indices of the buffer.
    pub buffer: Region,
}

/// The pieces that pass between this rank and each other one, in the same order on both.
pub type Batches = BTreeMap<Rank, Arc<Vec<Piece>>>;

/// How much of a link's target this rank holds and can fill.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Coverage {
    /// The number of items with a source.
    pub covered: u64,
    /// The number without.
    pub uncovered: u64,
    /// One of those, in words.
    pub example: Option<String>,
}

/// What one rank receives over one link.
#[derive(Clone, Debug, Default)]
pub struct Intake {
    /// The pieces, by the rank that sends them.
    pub batches: Batches,
    /// The buffers that they arrive in, if the link resamples.
    pub landings: Vec<Landing>,
    /// What they cover.
    pub coverage: Coverage,
    /// The rows that make targets of them, if the map has weights. Pieces then have the source's indices.
    pub weighted: Option<Arc<Weighted>>,
    /// The kernel that makes targets of them, between levels. Each piece's `to` then names its buffer.
    pub remap: Option<Arc<Remap>>,
}

impl Intake {
    /// Every piece, in order of sender.
    pub fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.batches.values().flat_map(|pieces| pieces.iter())
    }

    /// The target items that the link writes, box by box.
    pub fn targets(&self) -> impl Iterator<Item = (Slot, Region)> {
        let is_direct = self.landings.is_empty() && self.weighted.is_none() && self.remap.is_none();
        let direct = self.pieces().filter(move |_| is_direct);
        let remapped = self.remap.iter().flat_map(|remap| remap.targets());
        let landed = self.landings.iter().map(|landing| (landing.to, landing.items));
        let weighted = self.weighted.iter().flat_map(|weighted| weighted.boxes.iter().copied());
        direct.map(|piece| (piece.to, piece.items)).chain(landed).chain(weighted).chain(remapped)
    }
}

/// One rank's share of one link.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// What it receives. Links with the same floor plans and maps share this.
    pub intake: Arc<Intake>,
    /// What it sends, by receiver.
    pub outgoing: Batches,
}
