//! The two surfaces, z = 0.5 + 0.25 sin(πx) cos(πy) over an even and a warped square of points, and
//! Franke's function as their data.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use anyhow::Result;
use seamline::{Block, Grid};

/// The warp of the second surface. The first has none.
pub const WARP: f64 = 0.3;

pub fn franke(point: [f64; 3]) -> f64 {
    let [x, y, z] = point.map(|x| 9.0 * x);
    let bump = |a: f64, b: f64, c: f64| -(x - a).powi(2) - (y - b).powi(2) - (z - c).powi(2);
    0.75 * (bump(2.0, 2.0, 2.0) / 4.0).exp()
        + 0.75 * (-(x + 1.0).powi(2) / 49.0 - (y + 1.0) / 10.0 - (z + 1.0) / 10.0).exp()
        + 0.5 * (bump(7.0, 3.0, 5.0) / 4.0).exp()
        - 0.2 * bump(4.0, 7.0, 5.0).exp()
}

/// One rank's rows of a surface. Neighbouring ranks share a row.
pub struct Mesh {
    pub side: i64,
    pub warp: f64,
    pub is_flat: bool,
    /// The ids of its points, row by row, unless they are scattered.
    places: Range<i64>,
    is_scattered: bool,
}

impl Mesh {
    pub fn new(block: &Block, side: i64, warp: f64, is_scattered: bool) -> Self {
        let row = |rank: usize| (side - 1) * rank as i64 / block.size() as i64;
        let places = side * row(block.rank())..side * (row(block.rank() + 1) + 1);
        Self { side, warp, is_flat: false, places, is_scattered }
    }

    /// The id of a place. A prime step visits every id once, and parts all neighbours.
    fn id(&self, place: i64) -> i64 {
        if self.is_scattered { place * 611_953 % (self.side * self.side) } else { place }
    }

    /// The places in the order of their ids, in which the solver holds them.
    fn places(&self) -> impl Iterator<Item = i64> {
        let mut scattered = Vec::from_iter(self.places.clone().filter(|_| self.is_scattered));
        scattered.sort_unstable_by_key(|&place| self.id(place));
        let plain = if self.is_scattered { 0..0 } else { self.places.clone() };
        plain.chain(scattered)
    }

    fn square(&self, place: i64) -> [f64; 2] {
        [place % self.side, place / self.side].map(|index| index as f64 / (self.side - 1) as f64)
    }

    pub fn coords(&self) -> impl Iterator<Item = [f64; 3]> {
        self.places().map(|place| {
            let ([u, v], shift) = (self.square(place), self.warp / TAU);
            let (x, y) = (u + shift * (TAU * u).sin(), v - shift * (TAU * v).sin());
            [x, y, if self.is_flat { 0.0 } else { 0.5 + 0.25 * (PI * x).sin() * (PI * y).cos() }]
        })
    }

    /// Each point's share of the unit square.
    pub fn areas(&self) -> Vec<f64> {
        let width = |at: f64, warp: f64| {
            let share = if at == 0.0 || at == 1.0 { 0.5 } else { 1.0 };
            share * (1.0 + warp * (TAU * at).cos()) / (self.side - 1) as f64
        };
        let area = |[u, v]: [f64; 2]| width(u, self.warp) * width(v, -self.warp);
        self.places().map(|place| area(self.square(place))).collect()
    }

    pub fn triangles(&self) -> Vec<[i64; 3]> {
        let (side, mut triangles) =
            (self.side, Vec::with_capacity(2 * self.places.clone().count()));
        for n in (self.places.start..self.places.end - side).filter(|n| n % side < side - 1) {
            let halves = [[n, n + 1, n + side + 1], [n, n + side, n + side + 1]];
            triangles.extend(halves.map(|corners| corners.map(|place| self.id(place))));
        }
        triangles
    }

    /// Prepares all that a solver has beforehand, and returns the call that hands it over.
    pub fn prepare(&self, with_triangles: bool) -> impl FnOnce(&Block) -> Result<Grid> + use<> {
        let ids: std::sync::Arc<[i64]> = self.places().map(|place| self.id(place)).collect();
        let coords: std::sync::Arc<[[f64; 3]]> = self.coords().collect();
        let triangles = if with_triangles { self.triangles() } else { Vec::new() };
        move |block| Ok(block.points(ids).coords(coords).triangles(triangles).build()?)
    }
}
