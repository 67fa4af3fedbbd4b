//! The equiangular cubed sphere of radius 1.
//! Zones 0 to 5 face +x, +y, +z, −x, −y and −z, and each has its own `i` and `j`.

use std::array::from_fn;
use std::f64::consts::FRAC_PI_4;

use seamline::{Index, Nodes, Region, Result};

/// The number of zones.
pub const ZONES: u32 = 6;

/// A position or a direction in space.
pub type Point = [f64; 3];

/// The grid at one resolution.
#[derive(Clone, Copy)]
pub struct Sphere {
    /// The cells along each side of a zone.
    pub cells: i32,
}

impl Sphere {
    /// The position of a node. Zones that share it get the same bits.
    pub fn node(self, zone: u32, [i, j, _]: Index) -> Point {
        let on_cube = |index: i32| match f64::from(2 * index - self.cells) / f64::from(self.cells) {
            edge @ (-1.0 | 1.0) => edge,
            share => (FRAC_PI_4 * share).tan(),
        };
        let mut point = [if zone < 3 { 1.0 } else { -1.0 }; 3];
        let [along_i, along_j] = axes(zone);
        (point[along_i], point[along_j]) = (on_cube(i), on_cube(j));
        unit(point)
    }

    /// All nodes of a zone.
    pub fn nodes(self, zone: u32) -> Result<Nodes> {
        let all = Region::new([0, 0], [self.cells; 2]);
        Ok(Nodes::new(all.extents(), all.indices().map(|at| self.node(zone, at)).collect())?)
    }

    /// The middle of a cell.
    pub fn centre(self, zone: u32, cell: Index) -> Point {
        let corners = self.corners(zone, cell);
        unit(from_fn(|axis| corners.iter().map(|corner| corner[axis]).sum()))
    }

    /// The area of a cell.
    pub fn area(self, zone: u32, cell: Index) -> f64 {
        let triangle =
            |a, b, c| 2.0 * dot(a, cross(b, c)).atan2(1.0 + dot(a, b) + dot(b, c) + dot(c, a));
        let [a, b, c, d] = self.corners(zone, cell);
        triangle(a, b, c) + triangle(a, c, d)
    }

    /// The zone and the cell that a point lies in.
    pub fn locate(self, point: Point) -> (u32, Index) {
        let height = |zone: u32| if zone < 3 { 1.0 } else { -1.0 } * point[zone as usize % 3];
        let zone = (0..ZONES).fold(0, |a, b| if height(b) > height(a) { b } else { a });
        let [i, j] = axes(zone).map(|axis| {
            let share = 0.5 + 0.5 * point[axis].atan2(height(zone)) / FRAC_PI_4;
            ((share * f64::from(self.cells)) as i32).min(self.cells - 1)
        });
        (zone, [i, j, 0])
    }

    fn corners(self, zone: u32, [i, j, _]: Index) -> [Point; 4] {
        [[i, j, 0], [i + 1, j, 0], [i + 1, j + 1, 0], [i, j + 1, 0]].map(|at| self.node(zone, at))
    }
}

/// The axes of space that `i` and `j` run along: anticlockwise, seen from outside.
fn axes(zone: u32) -> [usize; 2] {
    if zone < 3 { [1, 2] } else { [2, 1] }.map(|step| (zone as usize + step) % 3)
}

/// The scalar product.
pub fn dot(a: Point, b: Point) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// The vector product.
pub fn cross(a: Point, b: Point) -> Point {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

fn unit(point: Point) -> Point {
    point.map(|x| x / dot(point, point).sqrt())
}
