//! What the patches of one level take from the level below, and from the level that they replace.

use std::array::from_fn;
use std::collections::BTreeMap;
use std::sync::Arc;

use seamline_blocks::{FloorPlan, Owned, Rank, Region, Stagger};

use super::remap::Remap;
use super::scale::{self, Scale};
use crate::atlas::Atlas;
use crate::coalesce::Glue;
use crate::link::End;
use crate::plan::{Intake, Piece, Slot};
use crate::turn::Transform;

/// Some items of one array, and their zone.
pub type Boxes = Vec<(Slot, u32, Region)>;

/// The pieces of an intake while it grows.
#[derive(Default)]
pub(super) struct Pieces(BTreeMap<Rank, Vec<Piece>>);

impl Pieces {
    /// Asks for the items of `glue` from their owners, and gives those that have none.
    pub fn fetch(&mut self, from: &End, glue: Glue, to: Slot) -> Vec<Region> {
        let (stagger, back) = (from.stagger(to.part.into()), glue.transform.inverse());
        let sources = glue.transform.image(&glue.items);
        let missing = from.floor_plan.owners(glue.zone, stagger, &sources, |owned| {
            self.add(from, Owned { items: back.image(&owned.items), ..owned }, glue.transform, to);
        });
        missing.iter().map(|items| back.image(items)).collect()
    }

    /// As [`Pieces::fetch`], at the same indices. An item beyond the zone is a ghost of the patch
    /// that holds the nearest one within it, where a link or a boundary condition may have put a value.
    fn fetch_with_ghosts(&mut self, from: &End, zone: u32, items: Region, to: Slot) -> Vec<Region> {
        let (stagger, plan) = (from.stagger(to.part.into()), &from.floor_plan);
        let mut missing =
            self.fetch(from, Glue { items, zone, transform: Transform::IDENTITY }, to);
        let inside = within_walls(plan, zone, stagger, &items);
        let ghosts = inside.grown(from.header.ghosts).intersect(&items);
        let mut found = Vec::new();
        for sector in Region::new([-1; 3], [1; 3]).indices().filter(|sector| *sector != [0; 3]) {
            let Some(ghosts) = ghosts.and_then(|ghosts| beyond(&inside, sector).intersect(&ghosts))
            else {
                continue;
            };
            let nearest = |at: [i32; 3]| from_fn(|n| at[n].clamp(inside.lo[n], inside.hi[n]));
            let nearest = Region { lo: nearest(ghosts.lo), hi: nearest(ghosts.hi) };
            plan.owners(zone, stagger, &nearest, |owned| {
                let items =
                    beyond(&owned.items, sector).intersect(&ghosts).expect("they lie beside it");
                self.add(from, Owned { items, ..owned }, Transform::IDENTITY, to);
                found.push(items);
            });
        }
        if !found.is_empty() {
            missing =
                missing.iter().flat_map(|items| items.without(found.iter().copied())).collect();
        }
        missing
    }

    /// `owned` has the target's indices.
    pub fn add(&mut self, from: &End, owned: Owned, transform: Transform, to: Slot) {
        let source = Slot { patch: from.floor_plan.slot(owned.patch) as u32, part: to.part };
        let transform = transform.then(&Transform::shift(owned.shift));
        let piece = Piece { from: source, to, items: owned.items, transform };
        self.push(from.holder(from.floor_plan.patch(owned.patch)), piece);
    }

    pub fn push(&mut self, sender: Rank, piece: Piece) {
        self.0.entry(sender).or_default().push(piece);
    }

    pub fn into_intake(self, remap: Option<Remap>) -> Intake {
        let batches = self.0.into_iter().map(|(rank, pieces)| (rank, Arc::new(pieces))).collect();
        Intake { batches, remap: remap.map(Arc::new), ..Intake::default() }
    }
}

/// The items of a zone, which on a periodic axis go on as far as `wanted`.
fn within_walls(plan: &FloorPlan, zone: u32, stagger: Stagger, wanted: &Region) -> Region {
    let zone = &plan.zones()[zone as usize];
    (0..3).filter(|&axis| zone.periodic[axis]).fold(stagger.items(&zone.cells), |items, axis| {
        items.with_bounds(axis, wanted.lo[axis], wanted.hi[axis])
    })
}

/// All that lies below, level with or above `items` along each axis, as `sector` is -1, 0 or 1.
fn beyond(items: &Region, sector: [i32; 3]) -> Region {
    (0..3).fold(*items, |region, axis| match sector[axis] {
        0 => region,
        1 => region.with_bounds(axis, items.hi[axis] + 1, i32::MAX),
        _ => region.with_bounds(axis, i32::MIN, items.lo[axis] - 1),
    })
}

/// Each array that `rank` of its block has of a field: its slot, zone and stored items.
fn arrays(end: &End, rank: Rank) -> impl Iterator<Item = (Slot, u32, Region)> {
    (0..).zip(end.floor_plan.patches_of(rank)).flat_map(move |(number, (_, patch))| {
        (0..end.parts()).map(move |part| {
            (Slot { patch: number, part: part as u8 }, patch.zone, end.stored(patch, part))
        })
    })
}

/// What the arrays of `new` copy from the level that it replaces, and the items that are left.
pub fn carried(old: Option<&End>, new: &End, rank: Rank) -> (Intake, Boxes) {
    let (mut pieces, mut left) = (Pieces::default(), Boxes::new());
    for (slot, zone, stored) in arrays(new, rank) {
        let Some(old) = old else {
            left.push((slot, zone, stored));
            continue;
        };
        // A patch that stays keeps all its ghosts, also those in holes of the grid.
        let (part, mut twin) = (slot.part.into(), None);
        old.floor_plan.search(zone, &stored, |id, _| {
            twin = twin.or((old.stored(old.floor_plan.patch(id), part) == stored).then_some(id));
        });
        match twin {
            Some(patch) => pieces.add(
                old,
                Owned { patch, items: stored, shift: [0; 3] },
                Transform::IDENTITY,
                slot,
            ),
            None => {
                let missing = pieces.fetch_with_ghosts(old, zone, stored, slot);
                left.extend(missing.into_iter().map(|items| (slot, zone, items)));
            }
        }
    }
    (pieces.into_intake(None), left)
}

/// The ghosts of a level that no patch of its zone holds, and that lie in the zone or over a seam.
pub fn ghosts_from_below(fine: &End, atlas: &Atlas, rank: Rank) -> Boxes {
    let mut ghosts = Boxes::new();
    for (slot, zone, stored) in arrays(fine, rank) {
        let stagger = fine.stagger(slot.part.into());
        for open in fine.floor_plan.owners(zone, stagger, &stored, |_| {}) {
            let inside = open.intersect(&stagger.items(&fine.zone(zone).cells));
            let across =
                atlas.reach(zone, stagger, &open).into_iter().map(|reach| reach.glue.items);
            ghosts.extend(inside.into_iter().chain(across).map(|items| (slot, zone, items)));
        }
    }
    ghosts
}

/// The intake that interpolates `boxes` of `fine` from the level below, and the coarse items that
/// are missing there. The targets of those are left out.
pub fn interpolated(coarse: &End, fine: &End, boxes: &Boxes) -> (Intake, Boxes) {
    let (mut pieces, mut lacking) = (Pieces::default(), Boxes::new());
    let mut remap = Remap::new(fine.header.amount.is_extensive());
    for &(slot, zone, items) in boxes {
        let (ratio, stagger) =
            (coarse.zone(zone).ratio_to(fine.zone(zone)), fine.stagger(slot.part.into()));
        let scales = from_fn(|axis| Scale::finer_by(ratio[axis], stagger.is_nodal(axis)));
        let widest =
            from_fn(|n| if stagger.is_nodal(n) { 0.0 } else { 0.5 - 0.5 / f64::from(ratio[n]) });
        let sources = scale::sources(&scales, &items);
        let missing = Pieces::default().fetch_with_ghosts(coarse, zone, sources, slot);
        for items in items.without(missing.iter().map(|items| scale::targets(&scales, items))) {
            remap.add_target(slot, items);
            let (patch, buffer) =
                remap.add_term(&scales, scale::sources(&scales, &items), 1.0, widest);
            pieces.fetch_with_ghosts(coarse, zone, buffer, Slot { patch, ..slot });
        }
        lacking.extend(missing.into_iter().map(|items| (slot, zone, items)));
    }
    (pieces.into_intake(Some(remap)), lacking)
}
