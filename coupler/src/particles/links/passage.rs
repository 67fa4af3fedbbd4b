//! A link's map as particles take it: boxes of one grid, each laid on the other grid's cells.
//! Positions cross in cells of level 0, so the two grids need not agree on coordinates.

use std::array::from_fn;
use std::sync::Arc;

use seamline_blocks::particles::Spot;
use seamline_blocks::{DataType, Header, Region};
use seamline_mappings::{
    self as mappings, Area, IndexMap, PlanError, Seam, Turn, check_area, check_spacing, find_seams,
};

use super::ends::Terminal;

const EVERYWHERE: [[f64; 2]; 3] = [[f64::NEG_INFINITY, f64::INFINITY]; 3];

/// One box of cells laid on another.
pub(super) struct Passage {
    pub from: Area,
    pub to: Area,
    /// The axis of `from` that each axis of `to` runs along.
    turn: Turn,
    /// The positions that it takes, which at a seam are all that lie beyond.
    catch: [[f64; 2]; 3],
    pub is_seam: bool,
    is_kinked: bool,
}

impl Passage {
    fn new(from: Area, to: Area, turn: Turn) -> Self {
        let catch = from_fn(|n| [from.region.lo[n], from.region.hi[n] + 1].map(f64::from));
        Self { from, to, turn, catch, is_seam: false, is_kinked: false }
    }

    /// The way back, where there is no seam.
    pub fn reversed(&self) -> Self {
        let back = Self::new(self.to, self.from, self.turn.inverse());
        if self.catch == EVERYWHERE { Self { catch: EVERYWHERE, ..back } } else { back }
    }

    /// A map with either box in ghosts describes a seam, and takes whatever has crossed it.
    fn across(mut self, ends: [&Terminal; 2]) -> Self {
        let (here, there) = (cells(ends[0], self.from), cells(ends[1], self.to));
        let side = |part: Region, whole: Region, n: usize| {
            i32::from(part.lo[n] > whole.hi[n]) - i32::from(part.hi[n] < whole.lo[n])
        };
        let (from, back) = (self.from.region, self.turn.inverse());
        let outwards: [i32; 3] = from_fn(|n| match side(from, here, n) {
            0 => -back.sign(n) * side(self.to.region, there, back.axis(n)),
            beyond => beyond,
        });
        self.is_seam = outwards != [0; 3];
        for n in (0..3).filter(|_| self.is_seam) {
            let ([low, high], [first, end]) =
                (self.catch[n], [here.lo[n], here.hi[n] + 1].map(f64::from));
            self.catch[n] = match outwards[n] {
                1 => [low.max(end), f64::INFINITY],
                -1 => [f64::NEG_INFINITY, high.min(first)],
                // A particle that leaves by a corner crosses one seam, and then the next.
                _ => [
                    if low <= first { f64::NEG_INFINITY } else { low },
                    if high >= end { f64::INFINITY } else { high },
                ],
            };
        }
        self
    }

    /// For each component of an aligned vector, the one that it comes from, and whether it changes sign.
    pub fn components(&self, count: usize) -> Result<Vec<(usize, bool)>, PlanError> {
        let components: Vec<_> =
            (0..count).map(|n| (self.turn.axis(n), self.turn.sign(n) < 0)).collect();
        let problem = if self.is_kinked {
            "the grid lines have a kink at a seam, so components along them do not carry over"
                .into()
        } else if components.iter().any(|(axis, _)| *axis >= count) {
            format!("the axes {} need more than the {count} components of its vectors", self.turn)
        } else {
            return Ok(components);
        };
        Err(PlanError::new(
            problem,
            "use components in space, which are not `aligned`, or give vectors all three",
        ))
    }

    /// The image of a position, within the image of its cell even where an axis runs backwards.
    pub fn carry(&self, at: [f64; 3]) -> Option<Spot> {
        if !(0..3).all(|n| self.catch[n][0] <= at[n] && at[n] < self.catch[n][1]) {
            return None;
        }
        let (from, to) = (self.from.region, self.to.region);
        let along = |n: usize| {
            let (axis, sign) = (self.turn.axis(n), f64::from(self.turn.sign(n)));
            let origin = f64::from(if sign > 0.0 { from.lo[axis] } else { from.hi[axis] + 1 });
            let image = |x: f64| {
                f64::from(to.lo[n])
                    + sign * (x - origin) * to.extents()[n] as f64 / from.extents()[axis] as f64
            };
            let [a, b] = [0.0, 1.0].map(|side| image(at[axis].floor() + side));
            image(at[axis]).min(a.max(b).next_down()).max(a.min(b))
        };
        Some(Spot {
            zone: self.to.zone,
            at: from_fn(|n| if n < self.to.dim { along(n) } else { Spot::UNUSED }),
        })
    }
}

/// The passages of the map `same`: one for each zone.
pub(super) fn same(ends: [&Terminal; 2]) -> Result<Vec<Passage>, PlanError> {
    let [from, to] = ends.map(|end| (end.plans[0].zones().len(), end.plans[0].dim()));
    if from != to {
        let [a, b] = ends.map(|end| &end.name);
        let problem = format!(
            "{b} has {} zones of {} axes, but {a} has {} of {}",
            to.0, to.1, from.0, from.1
        );
        let help =
            "an `index` map joins one zone of each, and lays a slab on a grid of lower dimension";
        return Err(PlanError::new(problem, help));
    }
    check_spacing(&as_field(ends[0]), &as_field(ends[1]))?;
    let areas =
        (0..from.0 as u32).map(|zone| Area { zone, dim: from.1, region: Region::at([0; 3]) });
    Ok(areas
        .map(|area| Passage { catch: EVERYWHERE, ..Passage::new(area, area, Turn::IDENTITY) })
        .collect())
}

/// The passage of an `index` map, whose regions may lie in ghosts only if it `migrates`.
pub(super) fn index(
    ends: [&Terminal; 2],
    map: &IndexMap,
    migrates: bool,
) -> Result<Vec<Passage>, PlanError> {
    for (key, end, area) in [("from", ends[0], map.from), ("to", ends[1], map.to)] {
        check_area(key, &as_field(end), area)?;
        if !migrates && !cells(end, area).encloses(&area.region) {
            let (name, cells) = (&end.name, cells(end, area).display(area.dim));
            let problem = format!("`{key}` reaches outside {name}, which spans {cells}");
            return Err(PlanError::new(problem, "only `migrate` takes a region in ghosts"));
        }
    }
    Ok(vec![Passage::new(map.from, map.to, map.turn).across(ends)])
}

/// The passages of the map `abutting`: one for each seam.
pub(super) fn abutting(ends: [&Terminal; 2], is_one_grid: bool) -> Result<Vec<Passage>, PlanError> {
    let skins = ends.map(|end| end.skin.as_ref().expect("an abutting end has one"));
    let names @ [a, b] = &ends.map(|end| end.name.clone());
    skins[0].check_can_abut(skins[1], names)?;
    let (dim, zones) = (ends[0].plans[0].dim(), ends[0].plans[0].zones().len() as u32);
    // Seams number the zones through both grids.
    let (skins, first) = if is_one_grid { (&skins[..1], 0) } else { (&skins[..], zones) };
    let passage = |Seam { zone, glue, kinked, .. }| {
        let from = Area { zone, dim, region: glue.items };
        let to = Area { zone: glue.zone - first, dim, region: glue.transform.image(&glue.items) };
        Passage {
            is_kinked: kinked,
            ..Passage::new(from, to, glue.transform.turn.inverse()).across(ends)
        }
    };
    let between =
        find_seams(skins)?.into_iter().filter(|seam| seam.zone < zones && seam.glue.zone >= first);
    let passages: Vec<_> = between.map(passage).collect();
    if passages.is_empty() {
        let help = "cells abut where their faces have the same corners: else use an `index` map";
        return Err(PlanError::new(format!("{a} and {b} share no face"), help));
    }
    Ok(passages)
}

/// The cells of the zone that an area names.
fn cells(end: &Terminal, area: Area) -> Region {
    end.plans[0].zones()[area.zone as usize].cells
}

/// An end as the checks on fields take it.
fn as_field(Terminal { name, plans, .. }: &Terminal) -> mappings::End {
    let (header, floor_plan) = (Header::new(name, DataType::F64), plans[0].clone());
    mappings::End { name: name.clone(), header, floor_plan, ranks: Arc::new([]) }
}
