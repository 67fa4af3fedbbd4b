//! Clouds of many shapes, each with queries that lie within it, and ways to read the answers.

use std::f64::consts::PI;

use fastrand::Rng;
use seamline_blocks::Threads;
use seamline_mappings::stencils::{Cloud, Method, Stencils};

pub type Point = [f64; 3];

pub const METHODS: [Method; 3] = [Method::Nearest, Method::Linear, Method::Rbf];

#[derive(Clone, Default)]
pub struct Sample {
    pub name: String,
    pub points: Vec<Point>,
    pub cells: Vec<[u32; 3]>,
    pub queries: Vec<Point>,
}

impl Sample {
    pub fn bare(name: &str, points: Vec<Point>, queries: Vec<Point>) -> Self {
        Self { name: name.to_owned(), points, cells: Vec::new(), queries }
    }

    pub fn cloud(&self) -> Cloud {
        Cloud::new(self.points.clone(), self.cells.clone(), &Threads::new(1))
    }

    pub fn stencils(&self, method: Method) -> Stencils {
        self.cloud().stencils(method, &self.queries, &Threads::new(1))
    }

    pub fn moved(&self, how: &str, to: impl Fn(Point) -> Point) -> Self {
        let moved = |points: &[Point]| points.iter().map(|&point| to(point)).collect();
        let (points, queries) = (moved(&self.points), moved(&self.queries));
        Self { name: format!("{}, {how}", self.name), points, cells: self.cells.clone(), queries }
    }
}

pub fn row(stencils: &Stencils, n: usize) -> Vec<(usize, f64)> {
    let rows = &stencils.rows;
    let start = n.checked_sub(1).map_or(0, |before| rows.ends[before]);
    let entry = |k: u32| (rows.columns[k as usize] as usize, rows.weights[k as usize]);
    (start..rows.ends[n]).map(entry).collect()
}

pub fn gap(a: Point, b: Point) -> f64 {
    (0..3).map(|axis| (a[axis] - b[axis]) * (a[axis] - b[axis])).sum()
}

/// Even points over the unit line, square or cube.
pub fn lattice([ni, nj, nk]: [usize; 3]) -> Vec<Point> {
    let along = |index: usize, count: usize| index as f64 / (count.max(2) - 1) as f64;
    let point = |n| [along(n % ni, ni), along(n / ni % nj, nj), along(n / ni / nj, nk)];
    (0..ni * nj * nk).map(point).collect()
}

pub fn triangles(ni: u32, nj: u32) -> Vec<[u32; 3]> {
    let corners = (0..ni * (nj - 1)).filter(|n| n % ni < ni - 1);
    corners.flat_map(|n| [[n, n + 1, n + ni + 1], [n, n + ni, n + ni + 1]]).collect()
}

pub fn scattered(rng: &mut Rng, count: usize, dimensions: usize) -> Vec<Point> {
    let mut point = |_| [0, 1, 2].map(|axis| if axis < dimensions { rng.f64() } else { 0.0 });
    (0..count).map(&mut point).collect()
}

pub fn curved([x, y, _]: Point) -> Point {
    [x, y, 0.5 + 0.25 * (PI * x).sin() * (PI * y).cos()]
}

pub fn turned([x, y, z]: Point) -> Point {
    [(2.0 * x - y + 2.0 * z) / 3.0, (2.0 * x + 2.0 * y - z) / 3.0, (2.0 * y + 2.0 * z - x) / 3.0]
}

/// Clouds without cells.
pub fn bare() -> Vec<Sample> {
    let rng = &mut Rng::with_seed(6);
    let mut samples = Vec::new();
    let shapes = [
        [2, 1, 1],
        [50, 1, 1],
        [2, 2, 1],
        [21, 21, 1],
        [60, 20, 1],
        [501, 6, 1],
        [2, 2, 2],
        [9, 9, 9],
        [301, 4, 4],
        [41, 41, 3],
    ];
    for shape in shapes {
        let dimensions = shape.iter().filter(|&&count| count > 1).count();
        let mut queries = scattered(rng, 100, dimensions);
        // These are equally far from several points, or at one.
        queries.extend(lattice(shape.map(|count| if count > 1 { 9 } else { 1 })).iter().take(81));
        samples.push(Sample::bare(&format!("{shape:?}"), lattice(shape), queries));
    }
    for dimensions in 1..=3 {
        let inside = |point: &Point| point.map(|x| if x == 0.0 { x } else { 0.1 + 0.8 * x });
        let queries = scattered(rng, 200, dimensions).iter().map(inside).collect();
        let name = format!("scattered in {dimensions}");
        samples.push(Sample::bare(&name, scattered(rng, 1500, dimensions), queries));
    }
    let (square, line) = (samples[3].clone(), samples[1].clone());
    samples.extend([3, 4, 5, 11].map(|n| samples[n].moved("curved", curved)));
    samples.push(line.moved("a helix", |[t, ..]| [(6.0 * t).cos(), (6.0 * t).sin(), t]));
    samples.push(square.moved("graded", |[x, y, z]| [x, (8.0 * y).exp() / 3000.0, z]));
    for (name, copies, blur) in [("copies", 40, 0.0), ("rounded copies", 4, 1e-15)] {
        let mut points = square.points.repeat(copies);
        points.iter_mut().for_each(|point| point[rng.usize(..2)] += blur * rng.f64());
        samples.push(Sample::bare(name, points, square.queries.clone()));
    }
    let more: Vec<_> = samples.iter().map(|sample| sample.moved("turned", turned)).collect();
    samples.extend(more);
    for sample in [&line, &square].map(|sample| sample.moved("turned", turned)) {
        samples.push(sample.moved("tiny", |point| point.map(|x| 1e-30 * x)));
        samples.push(sample.moved("huge", |point| point.map(|x| 1e30 * x)));
        samples.push(sample.moved("far away", |point| point.map(|x| x + 6.4e6)));
    }
    samples
}

/// Clouds with cells, and queries on them.
pub fn meshed() -> Vec<Sample> {
    let rng = &mut Rng::with_seed(7);
    let mut samples = Vec::new();
    let mut add = |name: &str, points: Vec<Point>, mut cells: Vec<[u32; 3]>| {
        cells.extend_from_within(..cells.len() / 3);
        rng.shuffle(&mut cells);
        let mut queries: Vec<_> = points.iter().copied().step_by(7).take(30).collect();
        for n in 0..200 {
            let [a, b, c] = cells[rng.usize(..cells.len())].map(|corner| points[corner as usize]);
            let (u, v) = (rng.f64(), if n % 4 == 0 { 0.0 } else { rng.f64() });
            queries.push([0, 1, 2].map(|i| a[i] + u * (b[i] - a[i] + v * (c[i] - b[i]))));
        }
        let sample = Sample { name: name.to_owned(), points, cells, queries };
        samples.extend([sample.moved("turned", turned), sample]);
    };
    let surface = |shape| lattice(shape).into_iter().map(curved).collect();
    add("triangles", surface([20, 20, 1]), triangles(20, 20));
    add("long triangles", surface([300, 4, 1]), triangles(300, 4));
    let squashed =
        |by: f64| lattice([9, 9, 1]).iter().map(|p| [p[0] + p[1], by * p[1], 0.0]).collect();
    add("slivers", squashed(1e-7), triangles(9, 9));
    add("triangles without area", squashed(0.0), triangles(9, 9));
    add("segments", surface([40, 1, 1]), (0..39).map(|n| [n, n + 1, n + 1]).collect());
    add("cells in one place", vec![[1.0, 2.0, 3.0]; 36], triangles(6, 6));
    add("a part in triangles", lattice([20, 20, 1]), triangles(20, 8));
    samples
}

/// All clouds, with some of their queries moved off them by all kinds of distances.
pub fn with_strays() -> Vec<Sample> {
    let rng = &mut Rng::with_seed(8);
    let mut samples = [bare(), meshed()].concat();
    for sample in &mut samples {
        let size = gap(sample.points[0], sample.points[sample.points.len() - 1]).sqrt().max(1e-40);
        for query in sample.queries.iter_mut().step_by(2) {
            let distance = size * 10f64.powf(0.5 - 4.0 * rng.f64());
            *query = query.map(|x| x + distance * (rng.f64() - 0.5));
        }
    }
    samples
}
