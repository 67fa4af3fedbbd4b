//! The outer layers of a zone's nodes: all that is needed to find its seams.

use std::array::from_fn;

use seamline_blocks::{Centring, Grid, Index, Region};
use serde::{Deserialize, Serialize};

use crate::error::PlanError;

pub(crate) type Point = [f64; 3];

/// The sides of all zones of one grid.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skin {
    pub(crate) dim: usize,
    pub(crate) zones: u32,
    has_coordinates: bool,
    pub(crate) sides: Vec<Side>,
}

/// One of the up to six sides of a zone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Side {
    pub zone: u32,
    pub axis: usize,
    /// -1 on the low side, 1 on the high side.
    pub outwards: i32,
    /// The cells that touch the side.
    pub cells: Region,
    nodes: Region,
    /// For each node, its position and those of the next two inwards. A zone that is one cell
    /// thick repeats the second.
    columns: Vec<[Point; 3]>,
}

impl Skin {
    /// The skin of a grid. It has no sides where the grid has no coordinates or is periodic.
    pub fn of(grid: &Grid) -> Self {
        let (dim, zones) = (grid.dim(), grid.floor_plan().zones());
        let mut sides = Vec::new();
        for (zone, described) in (0..).zip(zones).filter(|_| grid.has_coordinates()) {
            let all = Centring::Node.stagger(0, dim).items(&described.cells);
            for axis in (0..dim).filter(|&axis| !described.periodic[axis]) {
                for (outwards, node) in [(-1, all.lo[axis]), (1, all.hi[axis])] {
                    let cell = node - i32::from(outwards > 0);
                    let column = |mut index: Index| {
                        from_fn(|depth| {
                            index[axis] =
                                (node - outwards * depth as i32).clamp(all.lo[axis], all.hi[axis]);
                            grid.node(zone, index).expect("the node lies in the zone")
                        })
                    };
                    let cells = described.cells.with_bounds(axis, cell, cell);
                    let nodes = all.with_bounds(axis, cell, cell);
                    let columns = nodes.indices().map(column).collect();
                    sides.push(Side { zone, axis, outwards, cells, nodes, columns });
                }
            }
        }
        Self { dim, zones: zones.len() as u32, has_coordinates: grid.has_coordinates(), sides }
    }

    /// Checks that seams can be looked for between the grids of the two fields named.
    pub fn check_can_abut(&self, other: &Self, names: &[String; 2]) -> Result<(), PlanError> {
        if let Some((_, name)) =
            [self, other].iter().zip(names).find(|(skin, _)| !skin.has_coordinates)
        {
            let help =
                "give the grid its nodes, or its lower and upper corners, or use an `index` map";
            return Err(PlanError::new(format!("the grid of {name} has no coordinates"), help));
        }
        if self.dim != other.dim {
            let problem =
                format!("{} has {} axes, but {} has {}", names[0], self.dim, names[1], other.dim);
            return Err(PlanError::new(
                problem,
                "an `index` map lays a slab on a grid of lower dimension",
            ));
        }
        Ok(())
    }
}

impl Side {
    /// The axes that run along the side.
    pub fn tangents(&self, dim: usize) -> impl Iterator<Item = usize> + use<> {
        let normal = self.axis;
        (0..dim).filter(move |&axis| axis != normal)
    }

    /// The column at one corner of a cell's outer face. Bit n of `corner` steps along tangent n.
    pub fn column(&self, dim: usize, mut cell: Index, corner: usize) -> &[Point; 3] {
        for (bit, axis) in self.tangents(dim).enumerate() {
            cell[axis] += (corner >> bit & 1) as i32;
        }
        let [i, j, k] = from_fn(|axis| (cell[axis] - self.nodes.lo[axis]) as usize);
        let [ni, nj, _] = self.nodes.extents();
        &self.columns[i + ni * (j + nj * k)]
    }
}
