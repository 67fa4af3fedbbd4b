//! What each map asks for: the boxes of one target array, each with its place in a source zone.
//! Finding the patches that hold those places is the same for all maps, and comes after.

use rustc_hash::FxHashMap;
use seamline_blocks::{Index, Patch, Rank, Region};
use serde::{Deserialize, Serialize};

use crate::atlas::Atlas;
use crate::coalesce::Glue;
use crate::compare::check_target;
use crate::error::PlanError;
use crate::index_map::IndexMap;
use crate::link::{End, Link, Map};
use crate::plan::Slot;
use crate::turn::Transform;

/// A box that a link would write.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Want {
    /// The items and their source. For a map that resamples, the transform leads into its `to`.
    pub glue: Glue,
    /// Whether a kinked seam lies between.
    pub kinked: bool,
    /// Whether the link names the items outright. If not, it reaches them round a corner or a
    /// period; they go to another link that names them, and may lack a source.
    pub firm: bool,
    /// The rank and the patch of the source, where the map knows them and no floor plan does.
    pub holder: Option<(Rank, u32)>,
}

/// The wants of each array of a link's target, where messages had to bring them.
pub(crate) type Wants = FxHashMap<Slot, Vec<Want>>;

impl Want {
    /// The valid items of one array, from the same place.
    fn valid(to: &End, patch: &Patch, part: usize) -> Self {
        Self::new(to.stagger(part).items(&patch.cells), patch.zone, Transform::IDENTITY, true)
    }

    fn new(items: Region, zone: u32, transform: Transform, firm: bool) -> Self {
        Self { glue: Glue { items, zone, transform }, kinked: false, firm, holder: None }
    }
}

/// Adds the wants of `link` for one array of its target.
pub(crate) fn demand(
    link: &Link,
    custom: &Wants,
    patch: &Patch,
    slot: Slot,
    wants: &mut Vec<Want>,
) {
    let (to, part) = (&link.to, slot.part.into());
    match &link.map {
        Map::Same => wants.push(Want::valid(to, patch, part)),
        Map::Index(map) if map.to.zone == patch.zone => index(map, to, patch, part, wants),
        Map::Index(_) => {}
        Map::Abutting(atlas, first_zone) => {
            across_seams(link, atlas, *first_zone, patch, part, wants)
        }
        Map::Custom(_) | Map::Id(_) => wants.extend(custom.get(&slot).into_iter().flatten()),
        Map::Copies(_) => {
            let is_foreign =
                |want: &&Want| want.holder.is_some_and(|(rank, _)| rank != to.holder(patch));
            let copies = custom.get(&slot).into_iter().flatten().filter(is_foreign);
            wants.extend(copies.map(|want| Want { firm: false, ..*want }));
        }
        Map::Ghosts(atlas) => {
            let zone = to.stagger(part).items(&to.zone(patch.zone).cells);
            let inside = to.stored(patch, part).intersect(&zone);
            let first = wants.len();
            wants.extend(
                inside.map(|items| Want::new(items, patch.zone, Transform::IDENTITY, false)),
            );
            across_seams(link, atlas, 0, patch, part, wants);
            wants[first..].iter_mut().for_each(|want| want.firm = false);
        }
    }
}

/// The items on `rank` of its block that a link writes whatever its source holds: those that an
/// `index` map names, or with none the valid ones.
pub fn named_targets(
    to: &End,
    map: Option<&IndexMap>,
    rank: Rank,
) -> Result<Vec<(Slot, Region)>, PlanError> {
    map.map_or(Ok(()), |map| check_target(to, map))?;
    let mut targets = Vec::new();
    for (number, (_, patch)) in (0..).zip(to.floor_plan.patches_of(rank)) {
        for part in 0..to.parts() {
            let mut wants = Vec::new();
            match map {
                Some(map) if map.to.zone == patch.zone => index(map, to, patch, part, &mut wants),
                Some(_) => {}
                None => wants.push(Want::valid(to, patch, part)),
            }
            targets.extend(
                wants
                    .iter()
                    .map(|want| (Slot { patch: number, part: part as u8 }, want.glue.items)),
            );
        }
    }
    Ok(targets)
}

fn across_seams(
    link: &Link,
    atlas: &Atlas,
    first_zone: u32,
    patch: &Patch,
    part: usize,
    wants: &mut Vec<Want>,
) {
    let zones = first_zone..first_zone + link.from.floor_plan.zones().len() as u32;
    let reaches = atlas.reach(patch.zone, link.to.stagger(part), &link.to.stored(patch, part));
    for reach in reaches.into_iter().filter(|reach| zones.contains(&reach.glue.zone)) {
        let glue = Glue { zone: reach.glue.zone - first_zone, ..reach.glue };
        wants.push(Want { glue, kinked: reach.kinked, firm: reach.across_side, holder: None });
    }
}

fn index(map: &IndexMap, to: &End, patch: &Patch, part: usize, wants: &mut Vec<Want>) {
    let (stagger, zone) = (to.stagger(part), to.zone(patch.zone));
    let mut transform = if map.resamples() { Transform::IDENTITY } else { map.transform() };
    let (mut named, mut named_inside) = (map.to.region, Some(map.to.region));
    // A field of several parts has no indices of its own, so its regions are in cells.
    if to.parts() > 1 {
        transform = transform.staggered(stagger);
        named = stagger.items(&named);
        named_inside = map.to.region.intersect(&zone.cells).map(|cells| stagger.items(&cells));
    }
    let firm = |items| Want::new(items, map.from.zone, transform, true);
    wants.extend(
        named_inside.and_then(|named| named.intersect(&stagger.items(&patch.cells))).map(firm),
    );
    if let Some(stored) = named.intersect(&to.stored(patch, part)) {
        // Ghosts that lie over another patch are copies of it, and the ghost fill's to write.
        let mut patches = Vec::new();
        to.floor_plan.search(patch.zone, &stored.grown([1; 3]), |_, cells| {
            patches.push(stagger.items(&cells));
        });
        wants.extend(stored.without(patches).into_iter().map(firm));
    }
    for (items, shift) in open_ghosts(to, patch, part).into_iter().filter(|(_, by)| *by != [0; 3]) {
        let Some(items) = items.intersect(&named.shifted(shift.map(|n| -n))) else { continue };
        let transform = Transform::shift(shift).then(&transform);
        let unnamed = items.without([named]).into_iter();
        wants.extend(unnamed.map(|items| Want::new(items, map.from.zone, transform, false)));
    }
}

/// The ghosts of one array that no patch of its zone covers, each box with the shift that brings
/// it within the zone's periods.
pub(crate) fn open_ghosts(to: &End, patch: &Patch, part: usize) -> Vec<(Region, Index)> {
    let open = to.floor_plan.owners(patch.zone, to.stagger(part), &to.stored(patch, part), |_| {});
    open.iter().flat_map(|items| to.zone(patch.zone).images(items)).collect()
}
