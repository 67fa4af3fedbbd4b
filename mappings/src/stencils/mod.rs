//! The local geometry behind the maps `nearest`, `linear` and `rbf`. A row depends only on its query
//! and on what lies within its reach, bit for bit, so that any share of a cloud gives the same rows.
//! Trees and solves are our own: libraries break ties by tree shape and round by instruction set.

mod cells;
mod curve;
mod fit;
mod patch;
mod points;
mod radial;
mod sheet;
mod space;
mod spacing;
mod tree;
mod worker;

use std::sync::{Mutex, OnceLock};

use seamline_blocks::Threads;

use cells::{Cells, Mesh};
use points::{Few, Points};
use sheet::{Batch, Sheet, round_up};
use space::{Vector, minus, square};
use tree::Tree;
use worker::Worker;

/// The queries in one task.
const BATCH: usize = 1024;

/// How a value is found between points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    /// That of the nearest point.
    Nearest,
    /// By projection onto the nearest cell, or by a linear fit where there are only points.
    Linear,
    /// By radial basis functions on the points around the query.
    Rbf,
}

/// Sparse rows, one after the other.
#[derive(Debug, Default, Clone)]
pub struct Rows {
    /// Where each row's entries end.
    pub ends: Vec<u32>,
    /// The point of each entry, ascending within a row.
    pub columns: Vec<u32>,
    /// The weight of each entry.
    pub weights: Vec<f64>,
}

/// The answer to some queries.
#[derive(Debug)]
pub struct Stencils {
    /// A row for each query.
    pub rows: Rows,
    /// Points and cells further than this from a query make no difference to it.
    /// It is infinite where the cloud has too few points to tell.
    pub reach: Vec<f32>,
    /// Each query that is more than two local spacings from the cloud, and its nearest point.
    pub strays: Vec<(u32, u32)>,
}

/// Points, and perhaps cells between them. Of points in the same place, only the first is used,
/// except as a corner.
#[derive(Debug)]
pub struct Cloud {
    positions: Vec<Vector>,
    cells: Vec<[u32; 3]>,
    // Most maps need only one of the trees.
    point_tree: OnceLock<Tree>,
    cell_tree: OnceLock<Tree>,
    is_meshed: OnceLock<bool>,
}

impl Cloud {
    /// At least one point, all finite and in the order of their global ids. A cell is a triangle, or
    /// a segment with its last corner repeated, with ascending corners. Cells may repeat.
    pub fn new(positions: Vec<[f64; 3]>, cells: Vec<[u32; 3]>, _threads: &Threads) -> Self {
        assert!(!positions.is_empty(), "a cloud has points");
        let (point_tree, cell_tree, is_meshed) = Default::default();
        Self { positions, cells, point_tree, cell_tree, is_meshed }
    }

    /// Where a point lies.
    #[inline]
    pub fn position(&self, point: u32) -> [f64; 3] {
        self.positions[point as usize]
    }

    /// The rows that give the values at `queries`, which are finite.
    pub fn stencils(&self, method: Method, queries: &[[f64; 3]], threads: &Threads) -> Stencils {
        let width = match method {
            Method::Nearest => 1,
            Method::Linear if self.cells.is_empty() => worker::FITTED,
            Method::Linear => 3,
            Method::Rbf => radial::POINTS,
        };
        // The tree grows while the queries are sorted.
        let order = OnceLock::new();
        threads.run(2, |task| match task {
            0 => _ = order.set(curve::order(queries)),
            _ if method == Method::Linear && !self.cells.is_empty() => drop(self.cells()),
            _ => drop(self.points()),
        });
        let order = order.into_inner().expect("a task has set it");
        let sheet = Mutex::new(Sheet::new(queries.len(), width));
        threads.run(order.len().div_ceil(BATCH), |task| {
            let numbers = &order[task * BATCH..order.len().min((task + 1) * BATCH)];
            let places: Vec<_> = numbers.iter().map(|&n| queries[n as usize]).collect();
            let mut worker = Worker::new(self, Batch::new(numbers.len(), width));
            worker.run(method, &places);
            sheet.lock().expect("no task has panicked").take(&worker.batch, numbers);
        });
        sheet.into_inner().expect("no task has panicked").finish()
    }

    /// Whether `other` lies within two local spacings of this cloud's point at `own`, and the reach
    /// of that answer from `own`. A cloud of one point has no spacing.
    pub fn covers(&self, own: [f64; 3], other: [f64; 3]) -> (bool, f32) {
        let (mut points, gap) = (self.points(), square(minus(other, own)));
        if gap == 0.0 {
            return (true, round_up(0.0));
        }
        let mut few = Few::default();
        let (is_close, reach) = spacing::spans(&mut points, own, gap, &mut few);
        // A point that lies far from all others has a long step, but its neighbour has none like it.
        match few.found.iter().find(|found| found.gap() > gap / 16.0).filter(|_| is_close) {
            Some(&next) if few.found.iter().all(|found| found.gap() == 0.0 || *found >= next) => {
                let (at, mut few) = (points.at(next.point()), Few::default());
                let (is_alike, further) = spacing::spans(&mut points, at, gap / 64.0, &mut few);
                (is_alike, round_up(reach.max(next.gap().sqrt() + further)))
            }
            _ => (is_close, round_up(reach)),
        }
    }

    fn points(&self) -> Points<'_> {
        Points::new(&self.positions, self.point_tree.get_or_init(|| Tree::new(&self.positions)))
    }

    fn cells(&self) -> Cells<'_> {
        let mesh = Mesh { positions: &self.positions, cells: &self.cells };
        Cells::new(mesh, self.cell_tree.get_or_init(|| Tree::new(&mesh)))
    }

    /// Whether every point is a corner.
    fn is_meshed(&self) -> bool {
        *self.is_meshed.get_or_init(|| {
            let mut is_corner = vec![false; self.positions.len()];
            self.cells.as_flattened().iter().for_each(|&corner| is_corner[corner as usize] = true);
            !is_corner.contains(&false)
        })
    }
}
