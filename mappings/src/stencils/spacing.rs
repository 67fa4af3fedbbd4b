//! The local spacing of bare points: the longest step from a point to a neighbour. Neighbours lie in
//! directions that no nearer point has taken, and in a stretched cloud include the next row.

use std::hint::select_unpredictable;

use super::points::{Few, Found, Points, Round, Stretched};
use super::space::{Span, Vector, dot, minus, square, times, unit};

/// How many points are searched for neighbours. A wider gap than they span is a hole.
const CANDIDATES: usize = 32;
/// Points nearer than this share of their neighbourhood's radius are copies with rounding errors.
const COPY: f64 = 1e-5;
/// The ratio of steps from which rows count as stretched.
const UNEVEN: f64 = 1.3;
/// How many steps away the next row of a line may lie, and the next layer of a surface.
/// Looking far along a surface takes in many more points.
const STRETCH: [f64; 2] = [1024.0, 128.0];

/// Whether the spacing at `own` is at least half the distance whose square is `gap`, and how far
/// from `own` that answer depends on the cloud.
pub fn spans(points: &mut Points, own: Vector, gap: f64, few: &mut Few) -> (bool, f64) {
    let reach = points.few(own, CANDIDATES, &Round, few);
    few.found.sort_unstable();
    let least = COPY * COPY * few.radius;
    let mut seen = [([0.0; 3], 0.0); CANDIDATES];
    for (n, found) in few.found.iter().filter(|found| found.gap() > least).enumerate() {
        let direction = unit(minus(points.at(found.point()), own));
        let is_new = seen[..n].iter().all(|&(taken, cosine)| dot(taken, direction) < cosine);
        if is_new && gap <= 4.0 * found.gap() {
            return (true, reach);
        }
        // A neighbour takes 56° around it. Other points take 12°, so that a bend hides its far side.
        seen[n] = (direction, if is_new { 0.56 } else { 0.978 });
    }
    let mut steps = Steps::new(own, few.radius);
    while steps.take(points) {
        if gap <= 4.0 * steps.longest() {
            return (true, reach.max(steps.reach));
        }
    }
    (false, reach.max(steps.reach))
}

/// The steps from a point to its nearest neighbour, then to the next row, then to the next layer.
pub struct Steps {
    own: Vector,
    least: f64,
    span: Span,
    found: [Found; 3],
    /// How far from the point they depend on the cloud.
    pub reach: f64,
}

impl Steps {
    /// None yet, in a neighbourhood whose radius has the square `radius`.
    pub fn new(own: Vector, radius: f64) -> Self {
        let least = COPY * COPY * radius;
        Self { own, least, span: Span::POINT, found: Default::default(), reach: 0.0 }
    }

    /// Those among the given points, if they lie in even rows that are further apart than that.
    #[inline]
    pub fn of_rows(points: &Points, own: Vector, few: &Few) -> Option<Self> {
        let mut steps = Self::new(own, few.radius);
        let mut offsets =
            few.found.iter().map(|found| (minus(points.at(found.point()), own), found.point()));
        let none = Found::new(f64::INFINITY, 0);
        while steps.span.rank < 3 {
            let mut best = none;
            for (offset, point) in offsets.clone() {
                let found = Found::new(square(offset), point);
                let counts =
                    (found.gap() > steps.least) & (2.0 * steps.span.off(offset) > found.gap());
                best = select_unpredictable(counts & (found < best), found, best);
            }
            if best == none || !steps.accept(points, best) {
                break;
            }
        }
        let first = steps
            .found()
            .first()
            .filter(|first| steps.longest() > UNEVEN * UNEVEN * first.gap())?;
        // Among scattered points the steps are a matter of chance, and the first has no opposite.
        let back = minus(own, points.at(first.point()));
        offsets.any(|(offset, _)| square(minus(offset, back)) < 0.05 * first.gap()).then_some(steps)
    }

    pub fn found(&self) -> &[Found] {
        &self.found[..self.span.rank]
    }

    /// The square of the longest.
    pub fn longest(&self) -> f64 {
        self.found().last().map_or(0.0, |found| found.gap())
    }

    /// Takes one more, if there is one.
    pub fn take(&mut self, points: &mut Points) -> bool {
        let limit = match self.span.rank {
            0 => f64::INFINITY,
            3 => return false,
            rank => STRETCH[rank - 1] * STRETCH[rank - 1] * self.longest(),
        };
        let found = points.nearest_off(self.own, &self.span, [self.least, limit]);
        self.reach = self.reach.max(found.map_or(limit, Found::gap).sqrt());
        found.is_some_and(|found| self.accept(points, found))
    }

    fn accept(&mut self, points: &Points, found: Found) -> bool {
        let offset = minus(points.at(found.point()), self.own);
        // Another row is nearest straight across. A bend of this one comes in at the cone's edge.
        if self.span.off(offset) < 0.8 * square(offset) && found.gap() > 9.0 * self.longest() {
            return false;
        }
        self.found[self.span.rank] = found;
        self.span.widen(offset);
        true
    }

    /// The metric in which all steps are equally long. There must be one.
    pub fn metric(&self) -> Stretched {
        let step = |axis: usize| self.found[axis.min(self.span.rank - 1)].gap().sqrt();
        let axes = [0, 1, 2].map(|axis| times(self.span.axes[axis], 1.0 / step(axis)));
        Stretched { axes, longest_step: step(2) }
    }
}
