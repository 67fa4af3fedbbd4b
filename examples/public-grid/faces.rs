//! The faces on the outside of a zone, and how far another cell is from sharing one.
//! It uses the node coordinates alone, and so checks the seams that Seamline found.

use std::array::from_fn;

use seamline::{Index, Nodes, Region};

type Point = [f64; 3];

/// The ghosts that lie across a face of `cell` and outside its zone.
pub fn outer(zone: &Nodes, cell: Index) -> impl Iterator<Item = Index> {
    let step = move |axis, by| from_fn(|n| if n == axis { cell[n] + by } else { cell[n] });
    let neighbours = (0..zone.dim()).flat_map(move |axis| [step(axis, -1), step(axis, 1)]);
    neighbours.filter(|&neighbour| !zone.cells().contains(neighbour))
}

/// How far the face between a cell and its ghost is from having its corners in `donor`, as a share
/// of the distance between the two cells' centres.
pub fn gap(cell: (&Nodes, Index), ghost: Index, donor: (&Nodes, Index)) -> f64 {
    let of_ghost = nodes(cell.0, ghost);
    let face = nodes(cell.0, cell.1).indices().filter(|&node| of_ghost.contains(node));
    let to_donor = |node| {
        let distances = corners(donor).map(|corner| distance(corner, cell.0.at(node)));
        distances.fold(f64::INFINITY, f64::min)
    };
    let apart = distance(centre(cell), centre(donor));
    if apart > 0.0 { face.map(to_donor).fold(0.0, f64::max) / apart } else { f64::INFINITY }
}

fn nodes(zone: &Nodes, cell: Index) -> Region {
    Region { lo: cell, hi: from_fn(|axis| cell[axis] + i32::from(axis < zone.dim())) }
}

fn corners((zone, cell): (&Nodes, Index)) -> impl Iterator<Item = Point> {
    nodes(zone, cell).indices().map(|node| zone.at(node))
}

fn centre(cell: (&Nodes, Index)) -> Point {
    let count = f64::from(1 << cell.0.dim());
    from_fn(|axis| corners(cell).map(|corner| corner[axis]).sum::<f64>() / count)
}

fn distance(a: Point, b: Point) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1]).hypot(a[2] - b[2])
}
