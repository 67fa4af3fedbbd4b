//! Grids and points: the options of the package's `Block.grid` and `Block.points`, and what a grid
//! says of itself.

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use seamline::{Bounds, GridBuilder, Index, Nodes, Patch, PointsBuilder, Region, Zone};

use crate::arrays::{ids, positions};
use crate::errors::{call_back, raise};

/// A zone's number, and the lowest and highest of some of its cells.
pub type Cells = (u32, Index, Index);

/// A zone's lowest and highest cell, its periodic axes and its corners.
type PlainZone = (Index, Index, [bool; 3], Option<([f64; 3], [f64; 3])>);

/// One of `shape`, `zones` and `nodes` says what the zones are.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct GridOptions {
    shape: Option<Vec<usize>>,
    zones: Option<(usize, Vec<PlainZone>)>,
    nodes: Vec<([usize; 3], PyBackedBytes)>,
    bounds: Option<(Vec<f64>, Vec<f64>)>,
    periodic: Option<Vec<bool>>,
    max_patch: Option<Vec<usize>>,
    patches: Option<Vec<Cells>>,
    weights: Option<Py<PyAny>>,
}

impl GridOptions {
    pub fn describe(self, block: &seamline::Block) -> PyResult<GridBuilder<'_>> {
        let zone = |(lo, hi, periodic, bounds): PlainZone| Zone {
            cells: Region { lo, hi },
            periodic,
            bounds: bounds.map(|(lower, upper)| Bounds { lower, upper }),
        };
        let mut grid = match (self.shape, self.zones) {
            (Some(shape), _) => block.grid(shape),
            (_, Some((dim, zones))) => {
                block.grid_of_zones(dim, zones.into_iter().map(zone).collect())
            }
            _ => {
                let all = self.nodes.iter().map(|(shape, xyz)| Nodes::new(*shape, positions(xyz)));
                block.grid_of_nodes(all.collect::<Result<_, _>>().map_err(raise)?)
            }
        };
        if let Some((lower, upper)) = self.bounds {
            grid = grid.bounds(lower, upper);
        }
        if let Some(periodic) = self.periodic {
            grid = grid.periodic(periodic);
        }
        if let Some(cells) = self.max_patch {
            grid = grid.max_patch_shape(cells);
        }
        if let Some(mine) = self.patches {
            grid = grid.patches(mine.into_iter().map(|(zone, lo, hi)| (zone, Region { lo, hi })));
        }
        if let Some(weight) = self.weights {
            // The library refuses NaN, and the exception is then raised in place of its error.
            grid = grid.weights(move |patch| {
                call_back(|py| weight.bind(py).call1(cells(patch))?.extract()).unwrap_or(f64::NAN)
            });
        }
        Ok(grid)
    }
}

/// Each array is dense, and of 64-bit values.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct PointsOptions {
    ids: PyBackedBytes,
    coords: Option<PyBackedBytes>,
    triangles: Option<PyBackedBytes>,
    segments: Option<PyBackedBytes>,
    nproma: Option<usize>,
}

impl PointsOptions {
    pub fn describe(self, block: &seamline::Block) -> PointsBuilder<'_> {
        let mut points = block.points(ids(&self.ids));
        if let Some(coords) = self.coords {
            points = points.coords(positions(&coords));
        }
        if let Some(corners) = self.triangles {
            points = points.triangles(ids(&corners).as_chunks::<3>().0);
        }
        if let Some(ends) = self.segments {
            points = points.segments(ids(&ends).as_chunks::<2>().0);
        }
        if let Some(nproma) = self.nproma {
            points = points.blocked(nproma);
        }
        points
    }
}

pub fn cells(patch: &Patch) -> Cells {
    (patch.zone, patch.cells.lo, patch.cells.hi)
}

#[pyclass(frozen, module = "seamline._native")]
pub struct Grid(pub seamline::Grid);

#[pymethods]
impl Grid {
    fn dim(&self) -> usize {
        self.0.dim()
    }

    fn patches(&self) -> Vec<Cells> {
        self.0.patches().iter().map(cells).collect()
    }

    fn zones(&self) -> Vec<Cells> {
        let zones = (0..).zip(self.0.floor_plan().zones());
        zones.map(|(number, zone)| (number, zone.cells.lo, zone.cells.hi)).collect()
    }

    fn node(&self, zone: u32, index: Index) -> Option<[f64; 3]> {
        self.0.node(zone, index)
    }
}
