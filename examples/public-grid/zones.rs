//! The zones to couple: those of a file, or a disc of five.
//! There are always two or more, so that each program gets some.

use std::f64::consts::FRAC_PI_4;

use seamline::{Error, Index, Nodes, Region, Result};
use seamline_example_support::read_grid;

/// The zones of a CGNS or Plot3D file. A lone zone is cut in two across its longest axis.
pub fn read(path: &str) -> Result<Vec<Nodes>> {
    let zones = read_grid(path).map_err(|cause| Error::new(cause.to_string()))?;
    let zones = zones.into_iter().map(|zone| Nodes::new(zone.shape, zone.xyz));
    let zones = zones.collect::<Result<Vec<_>, _>>()?;
    let [lone] = &zones[..] else { return Ok(zones) };
    let mut all = lone.cells();
    all.hi[..lone.dim()].iter_mut().for_each(|last| *last += 1);
    let axis = (0..3).fold(0, |a, b| if all.hi[b] > all.hi[a] { b } else { a });
    let (middle, last) = (all.hi[axis] / 2, all.hi[axis]);
    if middle == 0 {
        return Err(Error::new(format!("{path} has one cell, which two programs cannot share")));
    }
    let halves = [all.with_bounds(axis, 0, middle), all.with_bounds(axis, middle, last)];
    halves.into_iter().map(|half| zone(half, |at| lone.at(at))).collect()
}

/// A square with four zones round it that reach out to a circle. Each lies its own way.
pub fn disc() -> Result<Vec<Nodes>> {
    let square = zone(Region::new([-4, -4], [4, 4]), |at| at.map(|n| f64::from(n) / 10.0));
    let quarter = |turns: i32| {
        zone(Region::new([0, -4], [6, 4]), |[i, j, _]| {
            let (out, along) = (f64::from(i) / 6.0, f64::from(j) / 4.0);
            let (sin, cos) = (FRAC_PI_4 * along).sin_cos();
            let point = [0.4 * (1.0 - out) + out * cos, 0.4 * (1.0 - out) * along + out * sin, 0.0];
            (0..turns).fold(point, |[x, y, z], _| [-y, x, z])
        })
    };
    [square].into_iter().chain((0..4).map(quarter)).collect()
}

fn zone(nodes: Region, position: impl Fn(Index) -> [f64; 3]) -> Result<Nodes> {
    Ok(Nodes::new(nodes.extents(), nodes.indices().map(position).collect())?)
}
