//! Which rank holds which patch. A floor plan is metadata only, immutable, and shared by fields.
//! It also settles who owns an item that several patches touch.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::centring::Stagger;
use crate::error::{Error, Result};
use crate::points::Points;
use crate::region::{Index, MAX_INDEX, Region};
use crate::region_index::RegionIndex;
use crate::zone::Zone;

/// The most patches that a floor plan may have.
pub const MAX_PATCHES: usize = 1 << 26;

/// A rank of a communicator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rank(pub u32);

/// The position of a patch in its floor plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PatchId(pub u32);

/// A box of cells that one rank holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Patch {
    /// The zone that it lies in.
    pub zone: u32,
    /// Its cells, without ghosts.
    pub cells: Region,
    /// The rank of its block that holds it.
    pub rank: Rank,
}

/// Items that one patch owns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Owned {
    /// The owner.
    pub patch: PatchId,
    /// The items, as they were asked for.
    pub items: Region,
    /// What to add to their indices to find them in the owner; not zero across a period.
    pub shift: Index,
}

/// The zones and patches of a grid, over all ranks of one block.
#[derive(Debug, Serialize, Deserialize)]
pub struct FloorPlan {
    dim: usize,
    zones: Vec<Zone>,
    patches: Vec<Patch>,
    is_points: bool,
    /// The zones of one level. A floor plan of all levels lists its zones again for each.
    level_zones: usize,
    #[serde(skip)]
    by_zone: OnceLock<Vec<RegionIndex>>,
    #[serde(skip)]
    slots: OnceLock<Vec<u32>>,
}

impl FloorPlan {
    /// A floor plan of `dim` axes whose patches lie within their zones.
    /// [`FloorPlan::check_disjoint`] completes the check of patches that a solver chose.
    pub fn new(dim: usize, zones: Vec<Zone>, patches: Vec<Patch>) -> Result<Self> {
        let refuse = |problem| Err(Error::Grid(problem));
        if patches.len() > MAX_PATCHES {
            return refuse(format!("{} patches are more than {MAX_PATCHES}", patches.len()));
        }
        Self::check_zones(dim, &zones)?;
        for Patch { zone, cells, rank: Rank(rank) } in &patches {
            let problem = match zones.get(*zone as usize) {
                None => format!("names zone {zone}, but the last zone is {}", zones.len() - 1),
                Some(_) if cells.is_empty() => "is empty: bounds are inclusive, low first".into(),
                Some(zone) if zone.cells.encloses(cells) => continue,
                Some(zone) => format!("reaches outside its zone, {}", zone.cells.display(dim)),
            };
            let is_flat = (dim..3).all(|axis| cells.lo[axis] == 0 && cells.hi[axis] == 0);
            let cells = cells.display(if is_flat { dim } else { 3 });
            return refuse(format!("patch {cells} of rank {rank} {problem}"));
        }
        Ok(Self::unchecked(dim, zones, patches))
    }

    fn unchecked(dim: usize, zones: Vec<Zone>, patches: Vec<Patch>) -> Self {
        Self {
            dim,
            level_zones: zones.len(),
            zones,
            patches,
            is_points: false,
            by_zone: OnceLock::new(),
            slots: OnceLock::new(),
        }
    }

    /// The floor plan of points, which holds only the patches of the rank that has them.
    pub(crate) fn of_points(rank: Rank, points: &Points) -> Self {
        let zones = vec![Zone::new(Region::new([0], [points.ids().len().max(1) as i32 - 1]))];
        let patches = points.patches().map(|cells| Patch { zone: 0, cells, rank }).collect();
        Self { is_points: true, ..Self::unchecked(1, zones, patches) }
    }

    /// The patches of several levels as one floor plan, coarsest first. `zones` has those of every
    /// level that there may be.
    pub fn of_levels(zones: Vec<Zone>, levels: &[&Self]) -> Self {
        let level_zones = levels[0].zones.len();
        let patches = (0..).zip(levels).flat_map(|(level, its)| {
            let first = level * level_zones as u32;
            its.patches.iter().map(move |patch| Patch { zone: first + patch.zone, ..*patch })
        });
        Self { level_zones, ..Self::unchecked(levels[0].dim, zones, patches.collect()) }
    }

    /// The number of levels that it has zones for, which is 1 for a plain grid.
    pub fn depth(&self) -> usize {
        self.zones.len() / self.level_zones
    }

    /// The number that a zone of level 0 has on another level.
    pub fn zone_on(&self, level: usize, zone: u32) -> u32 {
        (level * self.level_zones) as u32 + zone
    }

    /// The number that a zone has on level 0, and by what ratio it is finer than that.
    pub fn zone_below(&self, zone: u32) -> (u32, Index) {
        let base = zone as usize % self.level_zones;
        (base as u32, self.zones[base].ratio_to(&self.zones[zone as usize]))
    }

    /// Whether its items are points, whose indices mean nothing to other ranks.
    pub fn is_points(&self) -> bool {
        self.is_points
    }

    /// Checks that there are zones, each a box of `dim` axes within the limits.
    pub fn check_zones(dim: usize, zones: &[Zone]) -> Result<()> {
        if !(1..=3).contains(&dim) || zones.is_empty() {
            return Err(Error::Grid(format!(
                "a grid needs 1 to 3 dimensions and at least one zone, but has {dim} and {}",
                zones.len()
            )));
        }
        for (number, zone @ Zone { cells, .. }) in zones.iter().enumerate() {
            let is_flat = (dim..3).all(|axis| cells.lo[axis] == 0 && cells.hi[axis] == 0);
            let is_spaced = |spacing: [f64; 3]| spacing[..dim].iter().all(|dx| dx.is_normal());
            let problem = if cells.is_empty() || !cells.is_within_limits() || !is_flat {
                format!(
                    "needs cells on {dim} axes within ±{MAX_INDEX}, but has {}",
                    cells.display(3)
                )
            } else if !zone.spacing().is_none_or(is_spaced) {
                "needs finite lower and upper corners that differ on every axis".into()
            } else {
                continue;
            };
            return Err(Error::Grid(format!("zone {number} {problem}")));
        }
        Ok(())
    }

    /// The floor plan of a global value: no axes, and a copy on each of `ranks` ranks.
    pub fn global(ranks: usize) -> Self {
        let cells = Region::at([0; 3]);
        let patches = (0..ranks as u32).map(|n| Patch { zone: 0, cells, rank: Rank(n) }).collect();
        let zones = vec![Zone::new(cells)];
        Self::unchecked(0, zones, patches)
    }

    /// Checks that no patch of `rank` shares a cell with another patch.
    pub fn check_disjoint(&self, rank: Rank) -> Result<()> {
        for (id, patch) in self.patches_of(rank) {
            let mut clash = None;
            self.search(patch.zone, &patch.cells, |other, _| {
                clash = clash.or((other != id).then(|| self.patch(other)));
            });
            if let Some(other) = clash {
                let [a, b] = [patch, other]
                    .map(|p| format!("{} of rank {}", p.cells.display(self.dim), p.rank.0));
                let zone = patch.zone;
                return Err(Error::Grid(format!(
                    "patches {a} and {b} overlap in zone {zone}: bounds are inclusive cells, without ghosts"
                )));
            }
        }
        Ok(())
    }

    /// Checks that each patch of `rank` covers whole cells of the level `below`, and only such as it has.
    pub fn check_nested(&self, below: &Self, rank: Rank) -> Result<()> {
        for (_, &Patch { zone, cells, .. }) in self.patches_of(rank) {
            let ratio = below.zones[zone as usize].ratio_to(&self.zones[zone as usize]);
            let under = cells.coarsened(ratio);
            let problem = match below.owners(zone, Stagger::CELL, &under, |_| {}).first() {
                _ if under.refined(ratio) != cells => {
                    "does not cover whole cells of the level below".into()
                }
                Some(missing) => format!(
                    "lies over {}, which the level below does not have",
                    missing.display(self.dim)
                ),
                None => continue,
            };
            return Err(Error::Grid(format!(
                "patch {} of rank {} {problem}",
                cells.display(self.dim),
                rank.0
            )));
        }
        Ok(())
    }

    /// The number of axes, which is 0 for a global value.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// Every zone.
    pub fn zones(&self) -> &[Zone] {
        &self.zones
    }

    /// Every patch.
    pub fn patches(&self) -> &[Patch] {
        &self.patches
    }

    /// One patch.
    #[inline]
    pub fn patch(&self, id: PatchId) -> &Patch {
        &self.patches[id.0 as usize]
    }

    /// The patches of one rank, in the order in which it stores them.
    pub fn patches_of(&self, rank: Rank) -> impl Iterator<Item = (PatchId, &Patch)> {
        (0..).map(PatchId).zip(&self.patches).filter(move |(_, patch)| patch.rank == rank)
    }

    /// The position of a patch among those of its rank.
    #[inline]
    pub fn slot(&self, id: PatchId) -> usize {
        let slots = self.slots.get_or_init(|| {
            let mut counts = Vec::new();
            let next_slot = |patch: &Patch| {
                let rank = patch.rank.0 as usize;
                counts.resize(counts.len().max(rank + 1), 0);
                counts[rank] += 1;
                counts[rank] - 1
            };
            self.patches.iter().map(next_slot).collect()
        });
        slots[id.0 as usize] as usize
    }

    /// Calls `found` with each patch that holds some of `cells`, and with those cells.
    #[inline]
    pub fn search(&self, zone: u32, cells: &Region, mut found: impl FnMut(PatchId, Region)) {
        let by_zone = self.by_zone.get_or_init(|| {
            let mut entries = vec![Vec::new(); self.zones.len()];
            // Of the copies of a global value, the first counts.
            let distinct = if self.dim == 0 { 1 } else { self.patches.len() };
            for (id, patch) in (0..).zip(&self.patches[..distinct]) {
                entries[patch.zone as usize].push((patch.cells, id));
            }
            entries.into_iter().map(RegionIndex::new).collect()
        });
        by_zone[zone as usize].search(
            cells,
            #[inline(always)]
            |id, overlap| found(PatchId(id), overlap),
        );
    }

    /// Calls `found` with the one owner of each of `items`, and returns those that have none.
    #[inline]
    pub fn owners(
        &self,
        zone: u32,
        stagger: Stagger,
        items: &Region,
        mut found: impl FnMut(Owned),
    ) -> Vec<Region> {
        let mut claims = stagger.claims();
        let first = claims.next().expect("an item touches a cell");
        let mut left = self.claim(zone, items, first, &mut found);
        for above in claims {
            left =
                left.iter().flat_map(|items| self.claim(zone, items, above, &mut found)).collect();
        }
        left
    }

    /// Gives each item to the cell that lies `above` below it, where that cell exists.
    #[inline]
    fn claim(
        &self,
        zone: u32,
        items: &Region,
        above: Index,
        found: &mut impl FnMut(Owned),
    ) -> Vec<Region> {
        let mut covered = 0;
        self.touching(
            zone,
            items,
            above,
            #[inline(always)]
            |owned| {
                covered += owned.items.len();
                found(owned);
            },
        );
        if covered == items.len() {
            return Vec::new();
        }
        let mut holes = Vec::new();
        self.touching(zone, items, above, |owned| holes.push(owned.items));
        // The cuts decide how sums round, so they must not follow the order of the patches.
        holes.sort_unstable();
        items.without(holes)
    }

    #[inline(always)]
    fn touching(&self, zone: u32, items: &Region, above: Index, mut found: impl FnMut(Owned)) {
        let cells = items.shifted(above.map(|n| -n));
        for (cells, shift) in self.zones[zone as usize].images(&cells) {
            let back = [0, 1, 2].map(|axis| above[axis] - shift[axis]);
            self.search(
                zone,
                &cells.shifted(shift),
                #[inline(always)]
                |patch, cells| {
                    found(Owned { patch, items: cells.shifted(back), shift });
                },
            );
        }
    }
}
