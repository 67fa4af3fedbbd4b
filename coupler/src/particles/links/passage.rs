//! A link's map as particles take it: boxes of one grid, each laid on the other grid's cells.
//! Positions cross in cells of level 0, so the two grids need not agree on coordinates.

use std::array::from_fn;
use std::sync::Arc;

use seamline_blocks::particles::{Layout, Seat, Spot, Window};
use seamline_blocks::{DataType, Header, Region, Stagger};
use seamline_case::Map;
use seamline_mappings::{
    self as mappings, Area, PlanError, Turn, check_area, check_spacing, find_seams,
};

use super::Meeting;
use super::ends::Terminal;
use crate::error::Result;
use crate::net::Net;

/// One box of cells laid on another.
pub(super) struct Passage {
    from: Area,
    to: Area,
    /// The axis of `from` that each axis of `to` runs along.
    turn: Turn,
    /// The positions that it takes, which at a seam are all that lie beyond.
    catch: [[f64; 2]; 3],
    is_seam: bool,
    is_kinked: bool,
}

/// All the ways from one end of a link to the other.
pub(super) struct Route {
    pub passages: Vec<Passage>,
    /// The patches at both ends as they were at the start. What level 0 covers never changes.
    from: Arc<Layout>,
    to: Arc<Layout>,
    is_whole: bool,
}

/// Where a particle comes out.
pub(super) struct Landing {
    pub passage: usize,
    pub spot: Spot,
    /// Its patch there, if it has one.
    pub seat: Option<Seat>,
}

impl Passage {
    fn new(from: Area, to: Area, turn: Turn) -> Self {
        let catch = from_fn(|n| [from.region.lo[n], from.region.hi[n] + 1].map(f64::from));
        Self { from, to, turn, catch, is_seam: false, is_kinked: false }
    }

    /// A map with either box in ghosts describes a seam, and takes whatever has crossed it.
    fn across(mut self, [here, there]: [Region; 2]) -> Self {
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
    fn carry(&self, at: [f64; 3]) -> Option<Spot> {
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

impl Route {
    /// The route of a link from one of its `ends` to the other, which is from `to` if `is_reversed`.
    pub fn new(
        net: &Net,
        meeting: &Meeting,
        ends: [&Terminal; 2],
        is_reversed: bool,
        is_one_grid: bool,
    ) -> Result<Self> {
        let link = &meeting.link;
        let mut passages = passages(&link.map, ends, link.transfer.migrates(), is_one_grid)
            .map_err(|cause| {
                meeting.error(net, "cannot map its particles", &link.map_span, cause)
            })?;
        let [mut from, mut to] = ends.map(|end| Arc::new(Layout::new(end.plans[..1].to_vec())));
        if is_reversed {
            (from, to) = (to, from);
            passages
                .iter_mut()
                .for_each(|its| *its = Passage::new(its.to, its.from, its.turn.inverse()));
        }
        if link.map == Map::Same {
            passages.iter_mut().for_each(|its| its.catch = [[f64::NEG_INFINITY, f64::INFINITY]; 3]);
        }
        Ok(Self { passages, from, to, is_whole: link.map == Map::Same })
    }

    /// The cells that take part, at its start and at its end.
    pub fn windows(&self) -> [Window; 2] {
        let Passage { from, to, .. } = &self.passages[0];
        [from, to].map(|area| (!self.is_whole).then_some((area.zone, area.region)))
    }

    /// Whether any particle in these cells of level 0 could take it.
    pub fn touches(&self, zone: u32, cells: &Region) -> bool {
        let mut inside = self.passages.iter().filter(|its| its.from.zone == zone && !its.is_seam);
        inside.any(|its| match self.is_whole {
            true => {
                let mut is_held = false;
                self.to.plans()[0].owners(zone, Stagger::CELL, cells, |_| is_held = true);
                is_held
            }
            false => its.from.region.intersect(cells).is_some(),
        })
    }

    /// Where a position of the first grid comes out among the patches `there`, if the map covers it.
    pub fn land(&self, spot: Spot, there: &Layout, precision: DataType) -> Option<Landing> {
        self.land_cells(self.from.to_cells(spot), there, precision)
    }

    /// As [`Route::land`], for a position in cells.
    pub fn land_cells(
        &self,
        Spot { zone, at }: Spot,
        there: &Layout,
        precision: DataType,
    ) -> Option<Landing> {
        let mut passages =
            self.passages.iter().enumerate().filter(|(_, its)| its.from.zone == zone);
        let (passage, cells) = passages.find_map(|(n, its)| Some((n, its.carry(at)?)))?;
        let mut spot = there.from_cells(cells, precision);
        // Far beyond a seam a position can pass the range of its type.
        let most = if precision == DataType::F32 { f32::MAX.into() } else { f64::MAX };
        spot.at = spot.at.map(|x| x.clamp(-most, most));
        let seat = there.locate(&mut spot, precision);
        Some(Landing {
            passage,
            spot,
            seat: seat.filter(|_| {
                self.is_whole || self.passages[passage].is_seam || spot.zone == cells.zone
            }),
        })
    }

    /// Where a particle migrates to: across a seam in any case, and elsewhere only onto a patch.
    pub fn lead(&self, spot: Spot, there: &Layout, precision: DataType) -> Option<Landing> {
        let direct = self.land(spot, there, precision);
        direct.filter(|its| its.seat.is_some() || self.passages[its.passage].is_seam).or_else(
            || {
                // It may have jumped over another zone of its own grid on the way.
                let others = self.from.zones_beside(spot.zone).filter(|_| !self.is_whole);
                let landings =
                    others.filter_map(|zone| self.land(Spot { zone, ..spot }, there, precision));
                { landings }.find(|its| its.seat.is_some() && self.passages[its.passage].is_seam)
            },
        )
    }

    /// Whether a particle would migrate, or with a reversed route, whether the link covers it.
    pub fn takes(&self, spot: Spot, precision: DataType) -> bool {
        self.lead(spot, &self.to, precision).is_some()
    }
}

fn passages(
    map: &Map,
    ends @ [from, to]: [&Terminal; 2],
    migrates: bool,
    is_one_grid: bool,
) -> Result<Vec<Passage>, PlanError> {
    let [a, b] = ends.map(|end| mappings::End {
        name: end.name.clone(),
        header: Header::new(&end.name, DataType::F64),
        floor_plan: end.plans[0].clone(),
        ranks: Arc::new([]),
    });
    let cells = |end: &Terminal, zone: u32| end.plans[0].zones()[zone as usize].cells;
    let (dim, zones) = (from.plans[0].dim(), ends.map(|end| end.plans[0].zones().len() as u32));
    match map {
        Map::Index(map) => {
            check_area("from", &a, map.from)?;
            check_area("to", &b, map.to)?;
            let (passage, whole) = (
                Passage::new(map.from, map.to, map.turn),
                [cells(from, map.from.zone), cells(to, map.to.zone)],
            );
            let mut areas = ends.into_iter().zip([map.from, map.to]).zip(whole);
            match areas.find(|((_, area), whole)| !migrates && !whole.encloses(&area.region)) {
                Some(((end, area), whole)) => Err(PlanError::new(
                    format!(
                        "{} reaches outside {}, which spans {}",
                        area.region.display(area.dim),
                        end.name,
                        whole.display(area.dim)
                    ),
                    "only `migrate` takes a region in ghosts",
                )),
                None => Ok(vec![passage.across(whole)]),
            }
        }
        Map::Abutting => {
            let skins = ends.map(|end| end.skin.as_ref().expect("an abutting end has one"));
            skins[0].check_can_abut(skins[1], &ends.map(|end| end.name.clone()))?;
            let (seams, first) = if is_one_grid {
                (find_seams(&skins[..1])?, 0)
            } else {
                (find_seams(&skins)?, zones[0])
            };
            let between =
                seams.iter().filter(|seam| seam.zone < zones[0] && seam.glue.zone >= first);
            let passages: Vec<_> = between
                .map(|seam| {
                    let (ghosts, transform, zone) =
                        (seam.glue.items, seam.glue.transform, seam.glue.zone - first);
                    let here = Area { zone: seam.zone, dim, region: ghosts };
                    let there = Area { zone, dim, region: transform.image(&ghosts) };
                    let passage = Passage::new(here, there, transform.turn.inverse());
                    Passage {
                        is_kinked: seam.kinked,
                        ..passage.across([cells(from, seam.zone), cells(to, zone)])
                    }
                })
                .collect();
            let problem = format!("{} and {} share no face", from.name, to.name);
            let help =
                "cells abut where their faces have the same corners: else use an `index` map";
            if passages.is_empty() { Err(PlanError::new(problem, help)) } else { Ok(passages) }
        }
        _ if to.plans[0].dim() != dim || zones[0] != zones[1] => Err(PlanError::new(
            format!(
                "{} has {} zones of {} axes, but {} has {} of {dim}",
                to.name,
                zones[1],
                to.plans[0].dim(),
                from.name,
                zones[0]
            ),
            "an `index` map joins one zone of each, and lays a slab on a grid of lower dimension",
        )),
        _ => {
            let area = |zone| Area { zone, dim, region: Region::at([0; 3]) };
            check_spacing(&a, &b)?;
            Ok((0..zones[0])
                .map(|zone| Passage::new(area(zone), area(zone), Turn::IDENTITY))
                .collect())
        }
    }
}
