//! The points that one row draws on, with a linear fit over them. They are the nearest ones, unless
//! those lie in one row of a stretched cloud and the query beside it.

use super::fit::Fit;
use super::points::{Few, Found, Points};
use super::space::{Vector, dot, greater, minus, square, times};
use super::spacing::Steps;

/// How the points share in the fit.
#[derive(Clone, Copy)]
pub enum Shares {
    Equal,
    /// So steeply that the fit all but passes through a point near the query.
    ByDistance,
}

/// At most `N` points around a query.
#[derive(Clone)]
pub struct Patch<const N: usize> {
    pub count: usize,
    /// Ascending.
    pub points: [u32; N],
    /// From the query, axis by axis, scaled so that the longest is 1.
    pub offsets: [[f64; N]; 3],
    pub fit: Fit<N>,
}

impl<const N: usize> Patch<N> {
    /// Over the points found, whose offsets `turn` takes to other axes, lengthening by at most `gain`.
    #[inline(always)]
    pub fn new(
        points: &Points,
        query: Vector,
        found: &[Found],
        shares: Shares,
        (turn, gain): (impl Fn(Vector) -> Vector, f64),
    ) -> Self {
        let count = found.len();
        // Counting the lower numbers takes a few vector instructions, and no branch.
        let mut numbers = [u32::MAX; N];
        (0..count).for_each(|n| numbers[n] = found[n].point());
        let mut sorted = [0; N];
        for &number in &numbers[..count] {
            let lower: u32 = numbers.iter().map(|&other| u32::from(other < number)).sum();
            sorted[lower as usize] = number;
        }
        let (mut offsets, mut roots) = ([[0.0; N]; 3], [0.0; N]);
        let mut radius = f64::MIN_POSITIVE;
        for n in 0..count {
            let offset = turn(minus(points.at(sorted[n]), query));
            (0..3).for_each(|axis| offsets[axis][n] = offset[axis]);
            roots[n] = square(offset);
            radius = greater(roots[n], radius);
        }
        let scale = 1.0 / radius.sqrt();
        offsets.as_flattened_mut().iter_mut().for_each(|x| *x *= scale);
        for root in &mut roots[..count] {
            let gap = *root * (1.0 / radius);
            *root = match shares {
                Shares::Equal => 1.0,
                Shares::ByDistance => 1.0 / ((gap + 1e-4) * (gap + 0.05)).sqrt(),
            };
        }
        let magnitude = query.iter().fold(0.0, |most, x| greater(x.abs(), most));
        let noise = f64::EPSILON * (1.0 + magnitude * gain * scale);
        Self { count, points: sorted, offsets, fit: Fit::new(&offsets, roots, noise) }
    }

    /// Over the points found, as they lie.
    #[inline(always)]
    pub fn round(points: &Points, query: Vector, found: &[Found], shares: Shares) -> Self {
        Self::new(points, query, found, shares, (|offset| offset, 1.0))
    }

    /// Over the points that are nearest when counted in steps. Raises `reach`.
    pub fn stepped(
        points: &mut Points,
        query: Vector,
        (nearest, steps): (Found, &Steps),
        shares: Shares,
        (few, reach): (&mut Few, &mut f64),
    ) -> Self {
        let metric = steps.metric();
        *reach = reach.max(points.few(query, N, &metric, few));
        // Rows may curve away from the metric, but the steps themselves always span the cloud.
        let needed = || steps.found().iter().chain([&nearest]).map(|found| found.point());
        if !needed().all(|point| few.found.iter().any(|found| found.point() == point)) {
            few.found.retain(|found| needed().all(|point| point != found.point()));
            few.found.sort_unstable();
            few.found.truncate(N - needed().count());
            few.found.extend(needed().map(|point| Found::new(0.0, point)));
        }
        let turn = (|offset| metric.apply(offset), square(metric.axes[0]).sqrt());
        Self::new(points, query, &few.found, shares, turn)
    }

    /// Drops the part of each offset that the fit leaves out, which sets the query into the surface.
    pub fn flatten(&mut self) {
        for &normal in self.fit.span().normals() {
            for n in 0..self.count {
                let offset = [0, 1, 2].map(|axis| self.offsets[axis][n]);
                let flat = minus(offset, times(normal, dot(offset, normal)));
                (0..3).for_each(|axis| self.offsets[axis][n] = flat[axis]);
            }
        }
    }
}
