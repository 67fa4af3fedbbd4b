//! Searches among points: the nearest, the nearest few, and the nearest off a line or a plane.
//! Distances are squared throughout, and of two points equally far the lower number wins.

use super::space::{Bounds, Span, Vector, dot, greater, lesser, minus, square};
use super::tree::{Cursor, Items, Seeker, Tree};

impl Items for Vec<Vector> {
    const LEAF: usize = 16;

    fn count(&self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn bounds(&self, item: u32) -> Bounds {
        Bounds::at(self[item as usize])
    }

    #[inline(always)]
    fn centre(&self, item: u32) -> Vector {
        self[item as usize]
    }

    fn same(&self, a: u32, b: u32) -> bool {
        self[a as usize] == self[b as usize]
    }
}

/// A point and the square of its distance, as one number that sorts by distance first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Found(u128);

impl Found {
    #[inline(always)]
    pub fn new(gap: f64, point: u32) -> Self {
        Self(u128::from(gap.to_bits()) << 64 | u128::from(point))
    }

    #[inline(always)]
    pub fn gap(self) -> f64 {
        f64::from_bits((self.0 >> 64) as u64)
    }

    #[inline(always)]
    pub fn point(self) -> u32 {
        self.0 as u32
    }
}

/// A way to measure offsets.
pub trait Metric {
    fn measure(&self, offset: Vector) -> f64;
    /// No offset of this measure has a larger square.
    fn widest(&self, measure: f64) -> f64;
    /// No point in the box has a smaller measure from `origin`.
    fn least(&self, bounds: &Bounds, origin: Vector) -> f64;
}

/// The same in all directions.
pub struct Round;

impl Metric for Round {
    #[inline(always)]
    fn measure(&self, offset: Vector) -> f64 {
        square(offset)
    }

    #[inline(always)]
    fn widest(&self, measure: f64) -> f64 {
        measure
    }

    #[inline(always)]
    fn least(&self, _: &Bounds, _: Vector) -> f64 {
        0.0
    }
}

/// Counts in steps that differ from axis to axis.
pub struct Stretched {
    /// At right angles, each divided by its step.
    pub axes: [Vector; 3],
    pub longest_step: f64,
}

impl Stretched {
    pub fn apply(&self, offset: Vector) -> Vector {
        [dot(offset, self.axes[0]), dot(offset, self.axes[1]), dot(offset, self.axes[2])]
    }
}

impl Metric for Stretched {
    fn measure(&self, offset: Vector) -> f64 {
        square(self.apply(offset))
    }

    fn widest(&self, measure: f64) -> f64 {
        measure * self.longest_step * self.longest_step * (1.0 + 1e-6)
    }

    fn least(&self, bounds: &Bounds, origin: Vector) -> f64 {
        square(self.axes.map(|axis| {
            let (lo, hi) = bounds.shadow(origin, axis);
            greater(greater(lo, -hi), 0.0)
        }))
    }
}

/// One thread's access to the points.
pub struct Points<'a> {
    pub positions: &'a [Vector],
    cursor: Cursor<'a>,
}

/// The outcome of a search for the nearest few. It keeps its radius as a guess for the next.
#[derive(Default)]
pub struct Few {
    /// In no order.
    pub found: Vec<Found>,
    /// The largest measure among them.
    pub radius: f64,
}

impl<'a> Points<'a> {
    pub fn new(positions: &'a [Vector], tree: &'a Tree) -> Self {
        Self { positions, cursor: Cursor::new(tree) }
    }

    #[inline(always)]
    pub fn at(&self, point: u32) -> Vector {
        self.positions[point as usize]
    }

    #[inline]
    pub fn nearest(&mut self, centre: Vector) -> Found {
        let best = Found::new(f64::INFINITY, 0);
        let mut seeker = Nearest { positions: self.positions, centre, best };
        self.cursor.search(centre, &mut seeker);
        seeker.best
    }

    /// Whether no point lies within `limit` of `centre`, other than at it.
    #[inline]
    pub fn is_alone(&mut self, centre: Vector, limit: f64) -> bool {
        let mut seeker = Company { positions: self.positions, centre, limit, any: false };
        self.cursor.search(centre, &mut seeker);
        !seeker.any
    }

    /// The nearest point between the two limits that lies more than 45° off the span.
    pub fn nearest_off(&mut self, centre: Vector, span: &Span, limits: [f64; 2]) -> Option<Found> {
        let none = Found::new(limits[1], u32::MAX);
        let mut seeker =
            Aside { positions: self.positions, centre, span, least: limits[0], best: none };
        self.cursor.search(centre, &mut seeker);
        (seeker.best != none).then_some(seeker.best)
    }

    /// Finds the nearest `count` points, or all. Gives the distance that the answer depends on.
    pub fn few(&mut self, centre: Vector, count: usize, by: &impl Metric, few: &mut Few) -> f64 {
        let wanted = count.min(self.cursor.tree.len());
        let guesses = [1.25 * few.radius, 2.5 * few.radius, f64::INFINITY];
        for radius in guesses {
            few.found.clear();
            let (positions, found) = (self.positions, &mut few.found);
            let mut seeker = Gather { positions, centre, by, count: wanted, radius, found };
            self.cursor.search(centre, &mut seeker);
            if seeker.found.len() >= wanted {
                seeker.trim();
                few.radius = seeker.radius;
                break;
            }
        }
        if wanted < count { f64::INFINITY } else { by.widest(few.radius).sqrt() }
    }
}

struct Nearest<'a> {
    positions: &'a [Vector],
    centre: Vector,
    best: Found,
}

impl Seeker for Nearest<'_> {
    #[inline(always)]
    fn limit(&self) -> f64 {
        self.best.gap()
    }

    #[inline(always)]
    fn visit(&mut self, items: &[u32]) {
        let mut best = self.best;
        for &item in items {
            let gap = square(minus(self.positions[item as usize], self.centre));
            let found = Found::new(gap, item);
            best = std::hint::select_unpredictable(found.0 < best.0, found, best);
        }
        self.best = best;
    }
}

struct Company<'a> {
    positions: &'a [Vector],
    centre: Vector,
    limit: f64,
    any: bool,
}

impl Seeker for Company<'_> {
    #[inline(always)]
    fn limit(&self) -> f64 {
        if self.any { -1.0 } else { self.limit }
    }

    #[inline(always)]
    fn visit(&mut self, items: &[u32]) {
        for &item in items {
            let gap = square(minus(self.positions[item as usize], self.centre));
            self.any |= (gap > 0.0) & (gap < self.limit);
        }
    }
}

struct Aside<'a> {
    positions: &'a [Vector],
    centre: Vector,
    span: &'a Span,
    least: f64,
    best: Found,
}

impl Seeker for Aside<'_> {
    fn limit(&self) -> f64 {
        self.best.gap()
    }

    fn skips(&self, bounds: &Bounds, gap: f64) -> bool {
        let furthest = self.span.normals().iter().map(|&normal| {
            let (lo, hi) = bounds.shadow(self.centre, normal);
            greater(lo * lo, hi * hi)
        });
        2.0 * furthest.sum::<f64>() < gap
    }

    fn visit(&mut self, items: &[u32]) {
        for &item in items {
            let offset = minus(self.positions[item as usize], self.centre);
            let found = Found::new(square(offset), item);
            let counts = (found.gap() > self.least) & (2.0 * self.span.off(offset) > found.gap());
            if counts & (found < self.best) {
                self.best = found;
            }
        }
    }
}

struct Gather<'a, M> {
    positions: &'a [Vector],
    centre: Vector,
    by: &'a M,
    count: usize,
    radius: f64,
    found: &'a mut Vec<Found>,
}

impl<M> Gather<'_, M> {
    fn trim(&mut self) {
        let (_, last, _) = self.found.select_nth_unstable(self.count - 1);
        self.radius = lesser(last.gap(), self.radius);
        self.found.truncate(self.count);
    }
}

impl<M: Metric> Seeker for Gather<'_, M> {
    #[inline(always)]
    fn limit(&self) -> f64 {
        self.by.widest(self.radius)
    }

    #[inline(always)]
    fn skips(&self, bounds: &Bounds, _: f64) -> bool {
        self.by.least(bounds, self.centre) > self.radius
    }

    #[inline]
    fn visit(&mut self, items: &[u32]) {
        // Every point is written and only some are kept, since a branch would be a coin toss.
        let mut kept = self.found.len();
        self.found.resize(kept + items.len(), Found::default());
        let (found, radius) = (&mut self.found[..], self.radius);
        for &item in items {
            let gap = self.by.measure(minus(self.positions[item as usize], self.centre));
            found[kept] = Found::new(gap, item);
            kept += usize::from(gap <= radius);
        }
        self.found.truncate(kept);
        if kept >= 2 * self.count {
            self.trim();
        }
    }
}
