//! Where a link takes each particle: through which of its passages, and onto which patch.

use std::sync::Arc;

use seamline_blocks::particles::{Layout, Seat, Spot, Window};
use seamline_blocks::{DataType, Region, Stagger};
use seamline_case::Map;

use super::Meeting;
use super::ends::Terminal;
use super::passage::{self, Passage};
use crate::error::Result;
use crate::net::Net;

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

impl Route {
    /// The route of a link from its source to its target.
    pub fn new(
        net: &Net,
        meeting: &Meeting,
        ends: [&Terminal; 2],
        is_one_grid: bool,
    ) -> Result<Self> {
        let link = &meeting.link;
        let passages = match &link.map {
            Map::Index(map) => passage::index(ends, map, link.transfer.migrates()),
            Map::Abutting => passage::abutting(ends, is_one_grid),
            _ => passage::same(ends),
        };
        let passages = passages.map_err(|cause| meeting.unmappable(net, cause))?;
        let [from, to] = ends.map(|end| Arc::new(Layout::new(end.plans[..1].to_vec())));
        Ok(Self { passages, from, to, is_whole: link.map == Map::Same })
    }

    /// The way back, for a transfer that has no seams.
    pub fn reversed(&self) -> Self {
        let passages = self.passages.iter().map(Passage::reversed).collect();
        Self { passages, from: self.to.clone(), to: self.from.clone(), ..*self }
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
        // A region is not left for another zone that happens to lie in the same place.
        let may_land = self.is_whole || self.passages[passage].is_seam || spot.zone == cells.zone;
        Some(Landing { passage, spot, seat: seat.filter(|_| may_land) })
    }

    /// Where a particle migrates to: across a seam in any case, and elsewhere only onto a patch.
    pub fn lead(&self, spot: Spot, there: &Layout, precision: DataType) -> Option<Landing> {
        let land = |zone| self.land(Spot { zone, ..spot }, there, precision);
        let is_seam = |landing: &Landing| self.passages[landing.passage].is_seam;
        // It may have jumped over another zone of its own grid on the way.
        let others = self.from.zones_beside(spot.zone).filter(|&zone| zone != spot.zone);
        let mut beyond = others.filter_map(land).filter(|its| its.seat.is_some() && is_seam(its));
        land(spot.zone).filter(|its| its.seat.is_some() || is_seam(its)).or_else(|| beyond.next())
    }

    /// Whether a particle would migrate, or with a reversed route, whether the link covers it.
    pub fn takes(&self, spot: Spot, precision: DataType) -> bool {
        self.lead(spot, &self.to, precision).is_some()
    }
}
