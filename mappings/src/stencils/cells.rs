//! The nearest triangle or segment, and the weights of its corners at the foot of a query.
//! Of two cells equally far, the lower corners win.

use super::space::{Bounds, Span, Vector, cross, dot, greater, minus, square, times};
use super::tree::{Cursor, Items, Seeker, Tree};

#[derive(Clone, Copy)]
pub struct Mesh<'a> {
    pub positions: &'a [Vector],
    pub cells: &'a [[u32; 3]],
}

impl Mesh<'_> {
    #[inline(always)]
    fn corners(&self, [a, b, c]: [u32; 3]) -> [Vector; 3] {
        [self.positions[a as usize], self.positions[b as usize], self.positions[c as usize]]
    }
}

impl Items for Mesh<'_> {
    const LEAF: usize = 12;

    fn count(&self) -> usize {
        self.cells.len()
    }

    #[inline(always)]
    fn bounds(&self, item: u32) -> Bounds {
        let [a, b, c] = self.corners(self.cells[item as usize]);
        Bounds::at(a).with(Bounds::at(b)).with(Bounds::at(c))
    }

    #[inline(always)]
    fn centre(&self, item: u32) -> Vector {
        self.bounds(item).centre()
    }

    fn same(&self, a: u32, b: u32) -> bool {
        self.cells[a as usize] == self.cells[b as usize]
    }
}

/// The place on a cell that is nearest to a query.
#[derive(Clone, Copy, Debug)]
pub struct Foot {
    /// The square of its distance.
    pub gap: f64,
    pub cell: [u32; 3],
    pub weights: [f64; 3],
}

/// One thread's access to the cells.
pub struct Cells<'a> {
    mesh: Mesh<'a>,
    cursor: Cursor<'a>,
}

impl<'a> Cells<'a> {
    pub fn new(mesh: Mesh<'a>, tree: &'a Tree) -> Self {
        Self { mesh, cursor: Cursor::new(tree) }
    }

    /// The nearest foot, among those whose distance has at most the square `limit`.
    pub fn foot(&mut self, query: Vector, limit: f64) -> Option<Foot> {
        let best = Foot { gap: limit, cell: [u32::MAX; 3], weights: [0.0; 3] };
        let mut seeker = Projection { mesh: self.mesh, query, best };
        self.cursor.search(query, &mut seeker);
        (seeker.best.cell != best.cell).then_some(seeker.best)
    }

    /// Whether a foot is no further from its query than twice its cell's longest edge.
    pub fn is_close(&self, foot: &Foot) -> bool {
        let [a, b, c] = self.mesh.corners(foot.cell);
        [minus(b, a), minus(c, b), minus(a, c)].iter().any(|&edge| foot.gap <= 4.0 * square(edge))
    }
}

struct Projection<'a> {
    mesh: Mesh<'a>,
    query: Vector,
    best: Foot,
}

impl Projection<'_> {
    fn try_cell(&mut self, item: u32, least: f64) {
        let cell = self.mesh.cells[item as usize];
        let corners = self.mesh.corners(cell);
        let (mut gap, mut weights) = project(corners, self.query);
        // Rounding must not put a cell further than its corners, or nearer than its box.
        for (corner, only) in corners.into_iter().zip(Span::POINT.axes).rev() {
            let to_corner = square(minus(corner, self.query));
            if to_corner <= gap {
                (gap, weights) = (to_corner, only);
            }
        }
        let gap = greater(gap, least);
        if (gap, cell) < (self.best.gap, self.best.cell) {
            self.best = Foot { gap, cell, weights };
        }
    }
}

impl Seeker for Projection<'_> {
    #[inline(always)]
    fn limit(&self) -> f64 {
        self.best.gap
    }

    fn visit(&mut self, items: &[u32]) {
        for items in items.chunks(Mesh::LEAF) {
            let mut gaps = [0.0; Mesh::LEAF];
            let mut first = (f64::INFINITY, 0);
            for (n, &item) in items.iter().enumerate() {
                gaps[n] = self.mesh.bounds(item).gap(self.query);
                first = std::hint::select_unpredictable(gaps[n] < first.0, (gaps[n], n), first);
            }
            if first.0 > self.best.gap {
                continue;
            }
            // The nearest box goes first, and usually rules out the rest.
            self.try_cell(items[first.1], first.0);
            for (n, &item) in items.iter().enumerate() {
                if (gaps[n] <= self.best.gap) & (n != first.1) {
                    self.try_cell(item, gaps[n]);
                }
            }
        }
    }
}

/// The square of the distance to a cell, and the weights of its corners at the nearest place.
fn project(corners: [Vector; 3], query: Vector) -> (f64, [f64; 3]) {
    let [a, b, c] = corners;
    let (ab, ac, aq) = (minus(b, a), minus(c, a), minus(query, a));
    // Products of four lengths would leave the range of an f64 long before a distance does.
    let scale = 1.0 / greater(square(ab), square(ac));
    let normal = times(cross(ab, ac), scale);
    let area = square(normal);
    let mut best = (f64::INFINITY, [1.0, 0.0, 0.0]);
    let mut beyond = [true; 3];
    if area > 1e-28 {
        let share = |x: Vector, y: Vector| dot(cross(x, y), normal) * (scale / area);
        let rest = |v: f64, w: f64| minus(minus(aq, times(ab, v)), times(ac, w));
        let (mut v, mut w) = (share(aq, ac), share(ab, aq));
        if area < 1e-4 {
            // A sliver's weights lose digits, which a second pass brings back.
            let rest = rest(v, w);
            (v, w) = (v + share(rest, ac), w + share(ab, rest));
        }
        let weights = [1.0 - v - w, v, w];
        beyond = [weights[0] < 0.0, v < 0.0, w < 0.0];
        if beyond == [false; 3] {
            return (square(rest(v, w)), weights);
        }
    }
    for (opposite, (from, to)) in [(1, 2), (0, 2), (0, 1)].into_iter().enumerate().rev() {
        if beyond[opposite] {
            let (edge, offset) = (minus(corners[to], corners[from]), minus(query, corners[from]));
            let along = greater(dot(offset, edge) / square(edge), 0.0).min(1.0);
            let gap = square(minus(offset, times(edge, along)));
            if gap < best.0 {
                best = (gap, [0.0; 3]);
                (best.1[from], best.1[to]) = (1.0 - along, along);
            }
        }
    }
    best
}
