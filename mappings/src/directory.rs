//! The `id` map: ids meet in a directory that is spread over the ranks of the source's block.
//! Sources list their ids there and targets ask for theirs, so no rank sees more than its share.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use seamline_blocks::{Points, Rank, Region};
use serde::{Deserialize, Serialize};

use crate::coalesce::Glue;
use crate::demand::{Want, Wants};
use crate::plan::{Coverage, Slot};
use crate::turn::Transform;

/// This many consecutive ids have the same keeper, so that a rank has few to write to.
const PAGE_BITS: u32 = 12;

/// One rank's part in matching two sets of points.
#[derive(Clone, Debug)]
pub struct Directory {
    /// The ranks of the source's block.
    pub keepers: Arc<[Rank]>,
    /// This rank's points at the source, if it belongs to that block.
    pub sources: Option<Points>,
    /// Its points at the target, if it belongs to that block.
    pub targets: Option<Points>,
}

/// Where a point lies.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Address {
    rank: Rank,
    patch: u32,
    index: i32,
}

/// What one rank tells one keeper.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// The writer's rank in the source's block. The lowest that lists an id owns it.
    seniority: u32,
    patch_len: usize,
    /// Ids and their indices.
    listed: Vec<(i64, i32)>,
    asked: Vec<i64>,
}

/// The owner of each id that was asked for.
pub(crate) type Reply = Vec<Option<Address>>;

/// The rank that keeps track of an id.
pub(crate) fn keeper(keepers: &[Rank], id: i64) -> Rank {
    keepers[FxBuildHasher.hash_one(id >> PAGE_BITS) as usize % keepers.len()]
}

impl Directory {
    fn keeper(&self, id: i64) -> Rank {
        keeper(&self.keepers, id)
    }

    /// What `rank` tells each keeper.
    pub(crate) fn entries(&self, rank: Rank) -> BTreeMap<Rank, Entry> {
        let seniority = self.keepers.iter().position(|&keeper| keeper == rank).unwrap_or(0) as u32;
        let patch_len = self.sources.as_ref().map_or(1, Points::patch_len);
        let new = || Entry { seniority, patch_len, ..Entry::default() };
        let mut entries = BTreeMap::new();
        for (&id, index) in self.sources.iter().flat_map(|points| points.ids().iter().zip(0..)) {
            entries.entry(self.keeper(id)).or_insert_with(new).listed.push((id, index));
        }
        for &id in self.targets.iter().flat_map(Points::ids) {
            entries.entry(self.keeper(id)).or_insert_with(new).asked.push(id);
        }
        entries
    }

    /// Runs of targets whose sources are consecutive too, and the ids that have none.
    pub(crate) fn wants(&self, replies: BTreeMap<Rank, Reply>) -> (Wants, Coverage) {
        let (mut wants, mut missing) = (Wants::default(), Vec::new());
        let mut replies: BTreeMap<_, _> =
            replies.into_iter().map(|(keeper, reply)| (keeper, reply.into_iter())).collect();
        let patches =
            self.targets.iter().flat_map(|points| points.ids().chunks(points.patch_len()));
        let mut indices = 0..;
        for (patch, ids) in (0..).zip(patches) {
            let runs = wants.entry(Slot { patch, part: 0 }).or_default();
            for (&id, index) in ids.iter().zip(&mut indices) {
                let Some(Some(source)) = replies.get_mut(&self.keeper(id)).and_then(Iterator::next)
                else {
                    missing.push(id);
                    continue;
                };
                let (holder, transform) = (
                    Some((source.rank, source.patch)),
                    Transform::shift([source.index - index, 0, 0]),
                );
                match runs.last_mut() {
                    Some(Want { glue, holder: last, .. })
                        if (*last, glue.transform, glue.items.hi[0] + 1)
                            == (holder, transform, index) =>
                    {
                        glue.items.hi[0] = index;
                    }
                    _ => {
                        let glue = Glue { items: Region::at([index, 0, 0]), zone: 0, transform };
                        runs.push(Want { glue, kinked: false, firm: true, holder });
                    }
                }
            }
        }
        let example = (!missing.is_empty()).then(|| {
            format!("the ids {:?}, which the source lacks", &missing[..missing.len().min(3)])
        });
        (wants, Coverage { covered: 0, uncovered: missing.len() as u64, example })
    }
}

/// A keeper's answers to the entries that reached it.
pub(crate) fn replies(mut entries: Vec<(Rank, Entry)>) -> impl Iterator<Item = (Rank, Reply)> {
    entries.sort_by_key(|(_, entry)| entry.seniority);
    let listed = entries.iter().map(|(_, entry)| entry.listed.len()).sum();
    let mut owners = FxHashMap::with_capacity_and_hasher(listed, FxBuildHasher);
    for &(rank, Entry { patch_len, ref listed, .. }) in &entries {
        for &(id, index) in listed {
            owners.entry(id).or_insert(Address {
                rank,
                patch: (index as usize / patch_len) as u32,
                index,
            });
        }
    }
    let askers = entries.into_iter().filter(|(_, entry)| !entry.asked.is_empty());
    askers.map(move |(rank, entry)| {
        (rank, entry.asked.iter().map(|id| owners.get(id).copied()).collect())
    })
}
