//! Finds where zones abut, from their node coordinates alone.
//! Two cells abut if their outer faces have the same corners.

use std::array::from_fn;

use rustc_hash::FxHashMap;
use seamline_blocks::{Index, Region};
use serde::{Deserialize, Serialize};

use crate::coalesce::{Donor, Glue, coalesce};
use crate::error::PlanError;
use crate::skin::{Point, Side, Skin};
use crate::turn::Turn;

/// Corners match within this share of the shortest edge of the two cells.
const TOLERANCE: f64 = 0.01;

/// An edge this much shorter than its cell's longest has collapsed, as on a polar axis.
const COLLAPSED: f64 = 1e-10;

/// Faces are sorted along this unit vector, to which no grid is likely to be square.
const SWEEP: Point = [0.537_667_139_5, 0.682_310_457_3, 0.495_343_606_1];

/// A grid line is kinked if it turns at a seam by this many radians more than 1.5 times its turn
/// at the nodes on either side.
const KINK: f64 = 0.05;

/// A rectangle of one zone's side that lies against one other zone, or against itself.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seam {
    /// The zone whose side it is.
    pub zone: u32,
    /// The axis that crosses it.
    pub axis: usize,
    /// -1 on the low side of the zone, 1 on the high side.
    pub outwards: i32,
    /// The first layer of ghost cells, and their donors.
    pub glue: Glue,
    /// Whether grid lines change direction abruptly as they cross.
    pub kinked: bool,
}

/// The outer face of one cell.
struct Face {
    side: usize,
    cell: Index,
    centre: Point,
    along_sweep: f64,
    tolerance: f64,
}

struct Finder<'a> {
    dim: usize,
    /// Each side, with the number of its zone among all zones.
    sides: Vec<(u32, &'a Side)>,
}

/// Every seam among the zones of grids of one dimension, listed from both sides.
/// Zones are numbered through the grids in order.
pub fn find_seams(skins: &[&Skin]) -> Result<Vec<Seam>, PlanError> {
    let mut finder = Finder { dim: skins.first().map_or(1, |skin| skin.dim), sides: Vec::new() };
    let mut first_zone = 0;
    for skin in skins {
        finder.sides.extend(skin.sides.iter().map(|side| (first_zone + side.zone, side)));
        first_zone += skin.zones;
    }
    let matches = finder.match_faces()?;
    let mut seams = Vec::new();
    for (&(zone, side), matches) in finder.sides.iter().zip(&matches) {
        let outwards = from_fn(|axis| if axis == side.axis { side.outwards } else { 0 });
        let inside = |ghosts: Region| ghosts.shifted(outwards.map(|n| -n));
        let donor = |ghost| Some(matches.get(&inside(Region::at(ghost)).lo)?.0);
        for glue in coalesce(&side.cells.shifted(outwards), donor) {
            let kinked = inside(glue.items).indices().any(|cell| matches[&cell].1);
            seams.push(Seam { zone, axis: side.axis, outwards: side.outwards, glue, kinked });
        }
    }
    Ok(seams)
}

/// For the cells of one side, the cell across the face and whether the grid is kinked there.
type Matches = FxHashMap<Index, (Donor, bool)>;

impl Finder<'_> {
    fn corners(&self) -> std::ops::Range<usize> {
        0..1 << (self.dim - 1)
    }

    fn column(&self, side: usize, cell: Index, corner: usize) -> &[Point; 3] {
        self.sides[side].1.column(self.dim, cell, corner)
    }

    /// The face of a cell, unless it has collapsed to no area.
    fn face(&self, side: usize, cell: Index) -> Option<Face> {
        let node = |corner, depth: usize| self.column(side, cell, corner)[depth];
        let edge = |a, b| distance(node(a, 0), node(b, 0));
        let rim = || {
            let pairs = self.corners().flat_map(|a| (0..a).map(move |b| (a, b)));
            pairs.map(|(a, b)| edge(a, b))
        };
        let edges = || rim().chain(self.corners().map(|n| distance(node(n, 0), node(n, 1))));
        let tiny = COLLAPSED * edges().fold(0.0, f64::max);
        let distinct = self.corners().filter(|&a| (0..a).all(|b| edge(a, b) > tiny)).count();
        let tolerance = TOLERANCE * edges().filter(|&length| length > tiny).reduce(f64::min)?;
        let share = 1.0 / self.corners().len() as f64;
        let centre = from_fn(|axis| self.corners().map(|n| share * node(n, 0)[axis]).sum());
        let along_sweep = dot(centre, SWEEP);
        (distinct >= self.dim).then_some(Face { side, cell, centre, along_sweep, tolerance })
    }

    fn match_faces(&self) -> Result<Vec<Matches>, PlanError> {
        let cells =
            self.sides.iter().enumerate().flat_map(|(number, (_, side))| {
                side.cells.indices().map(move |cell| (number, cell))
            });
        let mut faces: Vec<_> = cells.filter_map(|(side, cell)| self.face(side, cell)).collect();
        faces.sort_by(|a, b| a.along_sweep.total_cmp(&b.along_sweep));
        let mut matches = vec![Matches::default(); self.sides.len()];
        for (n, a) in faces.iter().enumerate() {
            let near =
                faces[n + 1..].iter().take_while(|b| b.along_sweep - a.along_sweep <= a.tolerance);
            for b in near.filter(|b| distance(a.centre, b.centre) <= a.tolerance.min(b.tolerance)) {
                let Some((turn, kinked)) = self.lay(a, b) else { continue };
                for (face, other, turn) in [(a, b, turn), (b, a, turn.inverse())] {
                    let donor =
                        Donor::at(other.cell).in_zone(self.sides[other.side].0).turned(turn);
                    if matches[face.side].insert(face.cell, (donor, kinked)).is_some() {
                        return Err(PlanError::new(
                            format!("more than two cells share the face at {:?}", face.centre),
                            "give each zone to one grid only, and join branching zones with `index` maps",
                        ));
                    }
                }
            }
        }
        Ok(matches)
    }

    /// How the axes of `a`'s zone lie in `b`'s, if the faces have the same corners.
    fn lay(&self, a: &Face, b: &Face) -> Option<(Turn, bool)> {
        let (from, onto) = (self.sides[a.side].1, self.sides[b.side].1);
        let tolerance = a.tolerance.min(b.tolerance);
        let swaps = 0..self.dim.max(2) - 1;
        swaps.flat_map(|swap| self.corners().map(move |flips| (swap, flips))).find_map(
            |(swap, flips)| {
                let pairs = || {
                    self.corners().map(move |corner| {
                        let flipped = corner ^ flips;
                        let other =
                            if swap == 1 { flipped >> 1 | (flipped & 1) << 1 } else { flipped };
                        (self.column(a.side, a.cell, corner), self.column(b.side, b.cell, other))
                    })
                };
                let meet_at =
                    |depth: usize| pairs().all(|(a, b)| distance(a[depth], b[depth]) <= tolerance);
                // Cells that also share their inner nodes lie on each other, not side by side.
                if !meet_at(0) || meet_at(1) {
                    return None;
                }
                let mut known = [None; 3];
                known[from.axis] = Some((onto.axis, from.outwards == onto.outwards));
                for (bit, axis) in from.tangents(self.dim).enumerate() {
                    known[axis] =
                        Some((onto.tangents(self.dim).nth(bit ^ swap)?, flips >> bit & 1 == 1));
                }
                Some((Turn::complete(known), pairs().any(|(a, b)| is_kinked(a, b))))
            },
        )
    }
}

fn is_kinked(a: &[Point; 3], b: &[Point; 3]) -> bool {
    let inside = bend(a[0], a[1], a[2]).max(bend(b[0], b[1], b[2]));
    bend(a[1], a[0], b[1]) > 1.5 * inside + KINK
}

/// The angle by which the path through three points turns; 0 if two of them coincide.
fn bend(before: Point, at: Point, after: Point) -> f64 {
    let lengths = distance(before, at) * distance(at, after);
    let cosine = dot(difference(at, before), difference(after, at)) / lengths;
    if lengths > 0.0 { cosine.clamp(-1.0, 1.0).acos() } else { 0.0 }
}

fn difference(a: Point, b: Point) -> Point {
    from_fn(|axis| a[axis] - b[axis])
}

fn dot(a: Point, b: Point) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn distance(a: Point, b: Point) -> f64 {
    dot(difference(a, b), difference(a, b)).sqrt()
}
