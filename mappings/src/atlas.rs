//! The zones round a grid and the seams among them, periodic ones included.
//!
//! A ghost cell's donor is found by walking to it from inside the zone, one axis after another,
//! across as many seams as lie on the way. At an edge or a corner the axes can be taken in several
//! orders. The donor is defined if some order arrives and all that arrive agree.

use std::array::from_fn;

use seamline_blocks::{Index, Region, Stagger, Zone};
use serde::{Deserialize, Serialize};

use crate::coalesce::Glue;
use crate::seams::Seam;
use crate::turn::{ORDERS, Transform};

/// The topology that ghosts are filled from. The target grid's own zones come first.
#[derive(Debug, Serialize, Deserialize)]
pub struct Atlas {
    /// The cells and the seams of each zone.
    zones: Vec<(Region, Vec<Seam>)>,
}

/// Ghosts outside their zone, and their donors.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reach {
    pub glue: Glue,
    /// Whether the way there crosses a kinked seam.
    pub kinked: bool,
    /// Whether they lie straight across a side, not past an edge or a corner.
    pub across_side: bool,
}

impl Reach {
    pub fn over(self, items: Region) -> Self {
        Self { glue: Glue { items, ..self.glue }, ..self }
    }
}

impl Atlas {
    /// The atlas of `zones`, with the seams that [`find_seams`](crate::find_seams) found among them.
    pub fn new<'a>(zones: impl IntoIterator<Item = &'a Zone>, seams: &[Seam]) -> Self {
        let with_periods = |(number, zone): (u32, &Zone)| (zone.cells, periods(number, zone));
        let mut zones: Vec<_> = (0..).zip(zones).map(with_periods).collect();
        seams.iter().for_each(|seam| zones[seam.zone as usize].1.push(*seam));
        Self { zones }
    }

    /// The atlas of the next level, unless a seam joins two axes of different ratios.
    pub fn refined(&self, ratio: Index) -> Option<Self> {
        let refined = |seam: &Seam| {
            let Glue { items, zone, transform } = seam.glue;
            let items = items.refined(ratio);
            let first = if seam.outwards < 0 { items.hi } else { items.lo }[seam.axis];
            let items = items.with_bounds(seam.axis, first, first);
            let glue = Glue { items, zone, transform: transform.refined(ratio) };
            let fits = (0..3).all(|axis| ratio[axis] == ratio[transform.turn.axis(axis)]);
            fits.then_some(Seam { glue, ..*seam })
        };
        let zones = self.zones.iter().map(|(cells, seams)| {
            Some((cells.refined(ratio), seams.iter().map(refined).collect::<Option<_>>()?))
        });
        Some(Self { zones: zones.collect::<Option<_>>()? })
    }

    /// The donors of those of `items` that lie outside `zone`, wherever they are defined.
    pub(crate) fn reach(&self, zone: u32, stagger: Stagger, items: &Region) -> Vec<Reach> {
        let (inside, seams) = &self.zones[zone as usize];
        if seams.is_empty() || stagger.items(inside).encloses(items) {
            return Vec::new();
        }
        // Every cell that touches an item may claim it, so that the choice of patch plays no part.
        let lo = from_fn(|axis| items.lo[axis] - i32::from(stagger.is_nodal(axis)));
        let cells = self.reach_cells(zone, &Region { lo, hi: items.hi });
        let mut taken = vec![stagger.items(inside)];
        let mut found = Vec::new();
        for above in stagger.claims() {
            for reach in &cells {
                let Some(claimed) = reach.glue.items.shifted(above).intersect(items) else {
                    continue;
                };
                let mut reach = *reach;
                reach.glue.transform = reach.glue.transform.staggered(stagger);
                let free = claimed.without(taken.iter().copied());
                found.extend(free.into_iter().map(|items| reach.over(items)));
            }
            taken.truncate(1);
            taken.extend(found.iter().map(|reach| reach.glue.items));
        }
        found
    }

    fn reach_cells(&self, zone: u32, cells: &Region) -> Vec<Reach> {
        let inside = self.zones[zone as usize].0;
        let mut found = Vec::new();
        for sector in Region::new([-1; 3], [1; 3]).indices().filter(|sector| *sector != [0; 3]) {
            let bounds = from_fn::<_, 3, _>(|axis| match sector[axis] {
                -1 => (i32::MIN, inside.lo[axis] - 1),
                0 => (inside.lo[axis], inside.hi[axis]),
                _ => (inside.hi[axis] + 1, i32::MAX),
            });
            let bounds = Region { lo: bounds.map(|b| b.0), hi: bounds.map(|b| b.1) };
            if let Some(ghosts) = bounds.intersect(cells) {
                found.extend(self.reach_sector(zone, sector, ghosts));
            }
        }
        found
    }

    /// The donors of ghosts that all lie the same way out of their zone.
    fn reach_sector(&self, zone: u32, sector: Index, ghosts: Region) -> Vec<Reach> {
        let outside = |axis: &usize| sector[*axis] != 0;
        let mut orders: Vec<Vec<_>> =
            ORDERS.map(|o| o.into_iter().filter(outside).collect()).into();
        orders.sort();
        orders.dedup();
        let glue = Glue { items: ghosts, zone, transform: Transform::IDENTITY };
        let start = Reach { glue, kinked: false, across_side: orders.len() == 1 };
        let walk = Walk { atlas: self, home: self.zones[zone as usize].0, sector };
        let (mut agreed, mut disputed) = (Vec::<Reach>::new(), Vec::new());
        for order in orders {
            for reach in walk.follow(start, &order) {
                let Glue { items, zone, transform } = reach.glue;
                let rivals = agreed.iter().map(|other| other.glue);
                let rivals =
                    rivals.filter(|other| (other.zone, other.transform) != (zone, transform));
                disputed.extend(rivals.filter_map(|other| other.items.intersect(&items)));
                let new = items.without(agreed.iter().map(|other| other.glue.items));
                agreed.extend(new.into_iter().map(|items| reach.over(items)));
            }
        }
        let settled = |reach: Reach| {
            let left = reach.glue.items.without(disputed.iter().copied());
            left.into_iter().map(move |items| reach.over(items))
        };
        agreed.into_iter().flat_map(settled).collect()
    }
}

/// A periodic axis is a pair of seams from a zone to itself.
fn periods(number: u32, zone: &Zone) -> Vec<Seam> {
    let Region { lo, hi } = zone.cells;
    let sides = (0..3).filter(|&axis| zone.periodic[axis]).flat_map(|axis| {
        [(-1, lo[axis] - 1), (1, hi[axis] + 1)].map(|(outwards, ghost)| {
            let shift = from_fn(|n| if n == axis { -outwards * (hi[n] - lo[n] + 1) } else { 0 });
            let items = zone.cells.with_bounds(axis, ghost, ghost);
            let glue = Glue { items, zone: number, transform: Transform::shift(shift) };
            Seam { zone: number, axis, outwards, glue, kinked: false }
        })
    });
    sides.collect()
}

/// The way from a zone to the ghosts in one sector round it. All regions are in that zone's indices.
struct Walk<'a> {
    atlas: &'a Atlas,
    home: Region,
    sector: Index,
}

impl Walk<'_> {
    fn follow(&self, start: Reach, order: &[usize]) -> Vec<Reach> {
        let mut arrived = vec![start];
        for (done, &axis) in order.iter().enumerate() {
            let mut moving = std::mem::take(&mut arrived);
            while let Some(reach) = moving.pop() {
                let Glue { items, zone, transform } = reach.glue;
                let (cells, seams) = &self.atlas.zones[zone as usize];
                let back = transform.inverse();
                let within = |window| self.clip(&items, window, &order[done + 1..]);
                arrived.extend(within(back.image(cells)).map(|items| reach.over(items)));
                let heading =
                    (transform.turn.axis(axis), transform.turn.sign(axis) * self.sector[axis]);
                for seam in seams.iter().filter(|seam| (seam.axis, seam.outwards) == heading) {
                    let mut beyond = back.image(&seam.glue.items);
                    match self.sector[axis] {
                        -1 => beyond.lo[axis] = i32::MIN,
                        _ => beyond.hi[axis] = i32::MAX,
                    }
                    moving.extend(within(beyond).map(|items| {
                        let transform = transform.then(&seam.glue.transform);
                        let glue = Glue { items, zone: seam.glue.zone, transform };
                        Reach { glue, kinked: reach.kinked || seam.kinked, ..reach }
                    }));
                }
            }
        }
        arrived
    }

    /// The ghosts whose walk is now inside `window`. On the `waiting` axes it has not yet left home.
    fn clip(&self, ghosts: &Region, mut window: Region, waiting: &[usize]) -> Option<Region> {
        for &axis in waiting {
            let at = if self.sector[axis] < 0 { self.home.lo[axis] } else { self.home.hi[axis] };
            if !(window.lo[axis]..=window.hi[axis]).contains(&at) {
                return None;
            }
            window = window.with_bounds(axis, i32::MIN, i32::MAX);
        }
        ghosts.intersect(&window)
    }
}
