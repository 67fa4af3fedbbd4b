//! A link with a hierarchy at either end. Its map is read on level 0. Each target cell, on every level,
//! takes the source cells that lie over it and that no finer ones cover.

use std::array::from_fn;
use std::cmp::Ordering;
use std::sync::Arc;

use seamline_blocks::{FloorPlan, Index, Patch, Rank, Region, Stagger};

use super::fetch::Pieces;
use super::interfaces::Interface;
use super::remap::Remap;
use super::scale::{self, Scale};
use crate::coalesce::Glue;
use crate::demand::{Want, Wants, demand};
use crate::error::PlanError;
use crate::intake::source_part;
use crate::link::{End, Link, Map};
use crate::plan::{Coverage, Intake, Slot};
use crate::turn::Transform;

/// How a link between two flux registers settles whose flux counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Seams {
    /// The source's, everywhere.
    Dictated,
    /// That of the finer side, and the mean between equals. A link back does the rest.
    Shared,
}

/// The zone of a rim that lies on one side of a zone. A rim has the cells along the walls of a grid,
/// at index 0 across them.
pub fn rim_zone(zone: u32, dim: usize, axis: usize, side: usize) -> u32 {
    (zone * dim as u32 + axis as u32) * 2 + side as u32
}

/// A link, and the levels at its ends as they stand.
#[derive(Clone, Debug)]
pub struct Composite {
    /// The link between the two grids of level 0.
    pub link: Link,
    /// The patches of all levels of the source, and of the target.
    pub levels: [Arc<FloorPlan>; 2],
    /// Present if those are the rims of the grids.
    pub seams: Option<Seams>,
}

/// How the cells of level 0 of the target lie over those of one zone of the source.
#[derive(Clone, Copy)]
struct Overlay {
    /// These lead to source cells that are numbered along the target's axes.
    scales: [Scale; 3],
    /// This leads from those to the source's own indices.
    transform: Transform,
    zone: u32,
}

struct Draft<'a> {
    composite: &'a Composite,
    from: End,
    pieces: Pieces,
    remap: Remap,
    coverage: Coverage,
}

impl Composite {
    /// What `rank` of the target's block receives.
    pub fn intake(&self, rank: Rank) -> Result<Intake, PlanError> {
        let mut draft = Draft {
            composite: self,
            from: End { floor_plan: self.levels[0].clone(), ..self.link.from.clone() },
            pieces: Pieces::default(),
            remap: Remap::new(self.link.to.header.amount.is_extensive()),
            coverage: Coverage::default(),
        };
        let mut link = self.link.clone();
        if self.seams.is_none() {
            link.to.floor_plan = self.levels[1].clone();
        }
        for (number, (_, patch)) in (0..).zip(self.levels[1].patches_of(rank)) {
            let slot = Slot { patch: number, part: 0 };
            match self.seams {
                None => draft.take_patch(&mut link, slot, patch),
                Some(_) => draft.take_rim(&mut link, slot, patch),
            }
            .map_err(|error| error.of(self.link.id))?;
        }
        let Draft { pieces, remap, coverage, .. } = draft;
        Ok(Intake { coverage, ..pieces.into_intake(Some(remap)) })
    }
}

/// What the map wants for some cells of level 0 and the ghosts round them.
fn wants(link: &mut Link, patch: &Patch, ghosts: Index) -> Result<Vec<(Want, Overlay)>, PlanError> {
    link.to.header.ghosts = ghosts;
    let (mut wants, slot) = (Vec::new(), Slot { patch: 0, part: 0 });
    demand(link, &Wants::default(), patch, slot, &mut wants);
    let overlay = |mut want: Want| {
        let mut scales = [Scale::SAME; 3];
        if let Map::Index(map) = &link.map
            && map.resamples()
        {
            scales = from_fn(|axis| {
                let (from, to) = map.extents()[axis];
                let (target, source) = (from.div_ceil(to) as i64, to.div_ceil(from) as i64);
                let (origin, shift) =
                    (i64::from(map.to.region.lo[axis]), want.glue.transform.shift[axis]);
                Scale {
                    target,
                    source,
                    offset: origin * source + (i64::from(shift) - origin) * target,
                    is_nodal: false,
                }
            });
            want.glue.transform = map.transform();
        }
        source_part(link, patch, slot, &want)?;
        Ok((want, Overlay { scales, transform: want.glue.transform, zone: want.glue.zone }))
    };
    wants.into_iter().map(overlay).collect()
}

/// Checks that fluxes for each area mean the same on both sides of a seam across `axis`.
fn check_lengths(
    Link { from, to, .. }: &Link,
    zone: u32,
    axis: usize,
    overlay: &Overlay,
) -> Result<(), PlanError> {
    let agree = |source: [f64; 3], target: [f64; 3]| {
        (0..to.dim()).filter(|&n| n != axis).all(|n| {
            let (Scale { target: wide, source: narrow, .. }, its) =
                (overlay.scales[n], overlay.transform.turn.axis(n));
            ((source[its] * wide as f64 / (target[n] * narrow as f64)).abs() - 1.0).abs() < 1e-6
        })
    };
    let problem = match (from.zone(overlay.zone).spacing(), to.zone(zone).spacing()) {
        _ if to.header.amount.is_extensive() => return Ok(()),
        (None, None) => return Ok(()),
        (Some(source), Some(target)) if agree(source, target) => return Ok(()),
        (Some(_), Some(_)) => {
            format!("the seam has other lengths in {} than in {}", from.name, to.name)
        }
        _ => format!("only one of the grids of {} and {} has bounds", from.name, to.name),
    };
    Err(PlanError::new(
        problem,
        "give both grids bounds in the same units, or make the fields `extensive`",
    ))
}

impl Draft<'_> {
    fn take_patch(&mut self, link: &mut Link, slot: Slot, patch: &Patch) -> Result<(), PlanError> {
        let (zone, ratio) = self.composite.levels[1].zone_below(patch.zone);
        let (ghosts, below) = (self.composite.link.to.header.ghosts, patch.cells.coarsened(ratio));
        let base = Patch { zone, cells: below, ..*patch };
        for (want, overlay) in
            wants(link, &base, from_fn(|n| (ghosts[n] + ratio[n] - 1) / ratio[n]))?
        {
            let is_valid = want.glue.items.intersect(&below).is_some();
            let reach = patch.cells.grown(if is_valid { [0; 3] } else { ghosts });
            if let Some(items) = want.glue.items.refined(ratio).intersect(&reach) {
                self.take(slot, (zone, items), ratio, overlay, want.firm);
            }
        }
        Ok(())
    }

    /// A patch of a rim takes from the source's rim wherever the map would fill the ghosts beside it.
    fn take_rim(&mut self, link: &mut Link, slot: Slot, patch: &Patch) -> Result<(), PlanError> {
        let ((rim, ratio), dim) = (self.composite.levels[1].zone_below(patch.zone), link.to.dim());
        let (zone, axis, side) = (rim / 2 / dim as u32, (rim / 2) as usize % dim, rim as usize % 2);
        let wall = [link.to.zone(zone).cells.lo, link.to.zone(zone).cells.hi][side][axis];
        let cells = patch.cells.coarsened(ratio).with_bounds(axis, wall, wall);
        let ghosts = Interface::beside(&cells, axis, side);
        let across = from_fn(|n| (n == axis).into());
        for (want, mut overlay) in wants(link, &Patch { zone, cells, ..*patch }, across)? {
            let Some(items) = want.glue.items.intersect(&ghosts) else { continue };
            let turn = overlay.transform.turn;
            let (its_axis, its_side) = (turn.axis(axis), side ^ usize::from(turn.sign(axis) > 0));
            let corners = |region: Region| [region.lo, region.hi][its_side][its_axis];
            let sources = overlay.transform.image(&scale::sources(&overlay.scales, &items));
            let its_zone = link.from.zone(overlay.zone);
            if corners(sources) != corners(its_zone.cells) || its_zone.periodic[its_axis] {
                return Err(PlanError::new(
                    format!(
                        "{} of {} lies within {}, and not at its edge",
                        link.to.describe(zone, items.lo),
                        link.to.name,
                        link.from.name
                    ),
                    "flux registers meet where two zones abut, with no overlap",
                ));
            }
            check_lengths(link, zone, axis, &overlay)?;
            (overlay.scales[axis], overlay.transform.shift[its_axis]) = (Scale::SAME, 0);
            overlay.zone = rim_zone(overlay.zone, dim, its_axis, its_side);
            let items = items.with_bounds(axis, 0, 0).refined(ratio).intersect(&patch.cells);
            self.take(
                slot,
                (zone, items.expect("they lie over the patch")),
                ratio,
                overlay,
                want.firm,
            );
        }
        Ok(())
    }

    /// The overlay between one level of the source, and target cells that are finer than level 0 by `ratio`.
    fn on_level(&self, base: Overlay, level: usize, ratio: Index) -> Overlay {
        let plan = &self.from.floor_plan;
        let zone = plan.zone_on(level, base.zone);
        let finer = plan.zone_below(zone).1;
        let scales = from_fn(|axis| {
            let (Scale { target, source, offset, is_nodal }, ratio) =
                (base.scales[axis], i64::from(ratio[axis]));
            let finer = i64::from(finer[base.transform.turn.axis(axis)]);
            Scale {
                target: target * finer,
                source: source * ratio,
                offset: offset * ratio * finer,
                is_nodal,
            }
        });
        Overlay { scales, transform: base.transform.refined(finer), zone }
    }

    /// Those of `cells`, numbered along the target's axes, that the overlay's level does not have.
    fn missing(&self, overlay: Overlay, cells: &Region) -> Vec<Region> {
        let (plan, back) = (&self.from.floor_plan, overlay.transform.inverse());
        let missing =
            plan.owners(overlay.zone, Stagger::CELL, &overlay.transform.image(cells), |_| {});
        missing.iter().map(|cells| back.image(cells)).collect()
    }

    fn take(
        &mut self,
        slot: Slot,
        (zone, items): (u32, Region),
        ratio: Index,
        base: Overlay,
        is_firm: bool,
    ) {
        let (link, plan) = (&self.composite.link, self.from.floor_plan.clone());
        let mut holes = vec![items];
        if (base.zone as usize) < plan.zones().len() / plan.depth() {
            let coarsest = self.on_level(base, 0, ratio);
            holes = self.missing(coarsest, &scale::sources(&coarsest.scales, &items));
            holes.iter_mut().for_each(|hole| *hole = scale::targets(&coarsest.scales, hole));
        }
        let covered = items.without(holes.iter().copied());
        let count: usize = covered.iter().map(Region::len).sum();
        self.coverage.covered += count as u64;
        if let Some(hole) = holes.iter().find_map(|hole| hole.intersect(&items)).filter(|_| is_firm)
        {
            self.coverage.uncovered += (items.len() - count) as u64;
            let item = link.to.describe(zone, hole.coarsened(ratio).lo);
            self.coverage
                .example
                .get_or_insert(format!("{item} of level 0, where {} has no cells", link.from.name));
        }
        for items in covered {
            self.remap.add_target(slot, items);
            for level in 0..plan.depth() {
                if !self.take_level(items, base, level, ratio) {
                    break;
                }
            }
        }
    }

    /// Adds what one level of the source gives to `items`, and says whether it has any cells there.
    fn take_level(&mut self, items: Region, base: Overlay, level: usize, ratio: Index) -> bool {
        let overlay @ Overlay { scales, transform, zone } = self.on_level(base, level, ratio);
        let sources = scale::sources(&scales, &items);
        let mut present = sources.without(self.missing(overlay, &sources));
        let has_any = !present.is_empty();
        if level + 1 < self.from.floor_plan.depth() {
            let finer = self.on_level(base, level + 1, ratio);
            let step = from_fn(|axis| (finer.scales[axis].target / scales[axis].target) as i32);
            let bare = present.iter().flat_map(|cells| self.missing(finer, &cells.refined(step)));
            present = bare.map(|cells| cells.coarsened(step)).collect();
        }
        let size =
            |of: fn(&Scale) -> i64| scales.iter().map(|its| i128::from(of(its))).product::<i128>();
        let weight =
            match (self.composite.seams, size(|its| its.source).cmp(&size(|its| its.target))) {
                (Some(Seams::Shared), Ordering::Greater) => 0.0,
                (Some(Seams::Shared), Ordering::Equal) => 0.5,
                _ => 1.0,
            };
        // Targets of several sizes may share a cell, and must all see the same slopes in it. Two
        // registers agree on every overlap only if neither sees any in the other.
        let is_sloped = self.composite.seams.is_none() && scales.iter().any(Scale::cuts_cells);
        let widest =
            from_fn(
                |n| if is_sloped && transform.turn.axis(n) < self.from.dim() { 0.5 } else { 0.0 },
            );
        for cells in present {
            let (patch, items) = self.remap.add_term(&scales, cells, weight, widest);
            self.pieces.fetch(&self.from, Glue { items, zone, transform }, Slot { patch, part: 0 });
        }
        has_any
    }
}
