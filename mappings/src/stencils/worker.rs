//! One thread's share of the queries: the row of each by its method, whether it strays, and how far
//! around it the cloud was consulted.

use seamline_blocks::widely;

use super::cells::{Cells, Foot};
use super::patch::{Patch, Shares};
use super::points::{Few, Found, Points, Round};
use super::radial::{ATTEMPTS, LANES, POINTS, Solver};
use super::sheet::Batch;
use super::space::Vector;
use super::spacing::{self, Steps};
use super::{Cloud, Method};

/// The points in a linear fit.
pub const FITTED: usize = 8;
/// The points from which it is chosen where the nearest lie badly.
const FITTED_AT_NEED: usize = 24;

pub struct Worker<'a> {
    cloud: &'a Cloud,
    points: Option<Points<'a>>,
    cells: Option<Cells<'a>>,
    /// The searches for round patches, for stepped ones, and for the rest, each with its own radius.
    few: [Few; 3],
    pub batch: Batch,
}

impl<'a> Worker<'a> {
    pub fn new(cloud: &'a Cloud, batch: Batch) -> Self {
        Self { cloud, points: None, cells: None, few: Default::default(), batch }
    }

    /// Fills the batch with a row for each query.
    pub fn run(&mut self, method: Method, queries: &[Vector]) {
        match method {
            Method::Nearest => queries.iter().enumerate().for_each(|(n, &at)| self.nearest(n, at)),
            Method::Linear => queries.iter().enumerate().for_each(|(n, &at)| self.linear(n, at)),
            Method::Rbf => widely(
                #[inline(always)]
                || self.radial(queries),
            ),
        }
    }

    #[inline(always)]
    fn points(&mut self) -> &mut Points<'a> {
        self.points.get_or_insert_with(|| self.cloud.points())
    }

    /// The foot on the nearest cell within `limit`, and whether the query is close to it.
    fn foot(&mut self, query: Vector, limit: f64) -> Option<(Foot, bool)> {
        if self.cloud.cells.is_empty() {
            return None;
        }
        let cells = self.cells.get_or_insert_with(|| self.cloud.cells());
        cells.foot(query, limit).map(|foot| (foot, cells.is_close(&foot)))
    }

    /// Notes a query that strays, and gives the reach of that verdict.
    #[inline(always)]
    fn judge(&mut self, row: usize, query: Vector, nearest: Found) -> f64 {
        let (own, distance) = (self.cloud.position(nearest.point()), nearest.gap().sqrt());
        if distance == 0.0 || self.points().is_alone(own, 0.25 * nearest.gap()) {
            return 1.5 * distance;
        }
        let (is_close, reach) = match self.foot(query, nearest.gap()) {
            Some((_, is_close)) => (is_close, 0.0),
            None => {
                let points = self.points.get_or_insert_with(|| self.cloud.points());
                spacing::spans(points, own, nearest.gap(), &mut self.few[2])
            }
        };
        if !is_close {
            self.batch.stray(row, nearest.point());
        }
        distance + reach.max(0.5 * distance)
    }

    #[inline(always)]
    fn nearest(&mut self, row: usize, query: Vector) {
        let nearest = self.points().nearest(query);
        let reach = self.judge(row, query, nearest);
        self.batch.set_reach(row, reach);
        self.batch.set_row(row, &[nearest.point()], &[1.0]);
    }

    fn linear(&mut self, row: usize, query: Vector) {
        // A point that is in no cell and nearer than any cell makes the cloud a bare one here.
        let is_meshed = self.cloud.is_meshed();
        let limit = match is_meshed || self.cloud.cells.is_empty() {
            true => f64::INFINITY,
            false => self.points().nearest(query).gap(),
        };
        let Some((foot, is_close)) = self.foot(query, limit) else {
            return self.fitted(row, query);
        };
        let mut reach = foot.gap.sqrt();
        if !is_close {
            let nearest = self.points().nearest(query);
            reach = self.judge(row, query, nearest);
        }
        self.batch.set_reach(row, reach);
        match (foot.cell, foot.weights) {
            ([a, b, c], [u, v, w]) if b == c => self.batch.set_row(row, &[a, b], &[u, v + w]),
            (cell, weights) => self.batch.set_row(row, &cell, &weights),
        }
    }

    /// `N` points around the query, its nearest point, and their reach.
    #[inline(always)]
    fn patch<const N: usize>(&mut self, query: Vector, shares: Shares) -> (Patch<N>, Found, f64) {
        let points = self.points.get_or_insert_with(|| self.cloud.points());
        let [round, stepped, _] = &mut self.few;
        let mut reach = points.few(query, N, &Round, round);
        let nearest = round.found.iter().copied().min().unwrap_or_default();
        let own = points.at(nearest.point());
        // High orders need as many rows as points along them.
        let rows = if N > FITTED { Steps::of_rows(points, own, round) } else { None };
        let mut patch = match &rows {
            Some(steps) => {
                Patch::stepped(points, query, (nearest, steps), shares, (stepped, &mut reach))
            }
            None => Patch::round(points, query, &round.found, shares),
        };
        // The query lies beside the patch, and there may be more rows or layers on that side.
        let mut steps = Steps::new(own, round.radius);
        // Layers are sought far and wide, so a small patch leaves them to a larger one.
        let most = if N > FITTED { 3 } else { 2 };
        while !patch.fit.is_exact && steps.found().len() < most && steps.take(points) {
            let is_missing = |step: &Found| !patch.points[..patch.count].contains(&step.point());
            let is_news = steps.found().len() > 1 && steps.found().iter().any(is_missing);
            if is_news && nearest.gap() <= 4.0 * steps.longest() {
                let other =
                    Patch::stepped(points, query, (nearest, &steps), shares, (stepped, &mut reach));
                if other.fit.is_exact || other.fit.rank >= patch.fit.rank {
                    patch = other;
                }
            }
        }
        (patch, nearest, reach.max(nearest.gap().sqrt() + steps.reach))
    }

    fn fitted(&mut self, row: usize, query: Vector) {
        let (patch, nearest, mut reach) = self.patch::<FITTED>(query, Shares::ByDistance);
        let mut wider = None;
        if nearest.gap() > 0.0 && !patch.fit.is_exact {
            let (patch, _, further) = self.patch::<FITTED_AT_NEED>(query, Shares::ByDistance);
            reach = reach.max(further);
            wider = patch.fit.is_exact.then_some(patch);
        }
        let verdict = self.judge(row, query, nearest);
        self.batch.set_reach(row, reach.max(verdict));
        match wider {
            Some(wider) => self.set_patch(row, &wider, wider.fit.correct([0.0; FITTED_AT_NEED])),
            None if nearest.gap() > 0.0 => {
                self.set_patch(row, &patch, patch.fit.correct([0.0; FITTED]))
            }
            None => self.batch.set_row(row, &[nearest.point()], &[1.0]),
        }
    }

    #[inline(always)]
    fn set_patch<const N: usize>(&mut self, row: usize, patch: &Patch<N>, mut weights: [f64; N]) {
        let weights = &mut weights[..patch.count];
        // The transpose keeps sums only as well as the rows add up to 1.
        let defect = 1.0 - weights.iter().sum::<f64>();
        weights[patch.count - 1] += defect;
        self.batch.set_row(row, &patch.points[..patch.count], weights);
    }

    #[inline(always)]
    fn radial(&mut self, queries: &[Vector]) {
        let mut solver = Solver::new();
        // The rows that wait for each attempt, until they fill the lanes.
        let mut waiting: [Vec<(usize, Patch<POINTS>)>; ATTEMPTS.len()] = Default::default();
        for (row, &query) in queries.iter().enumerate() {
            let (mut patch, nearest, reach) = self.patch(query, Shares::Equal);
            let verdict = self.judge(row, query, nearest);
            self.batch.set_reach(row, reach.max(verdict));
            if nearest.gap() == 0.0 {
                self.batch.set_row(row, &[nearest.point()], &[1.0]);
            } else {
                if !patch.fit.is_exact {
                    patch.flatten();
                }
                waiting[0].push((row, patch));
            }
            let enough = if row + 1 == queries.len() { 1 } else { LANES };
            for (n, &attempt) in ATTEMPTS.iter().enumerate() {
                let (now, later) = waiting[n..].split_first_mut().expect("n is in range");
                while now.len() >= enough {
                    let first = now.len().saturating_sub(LANES);
                    let patches = [0, 1, 2, 3].map(|l| &now[(first + l).min(now.len() - 1)].1);
                    let solved = solver.solve(patches, attempt);
                    for ((row, patch), weights) in now[first..].iter().zip(solved) {
                        let weights = patch.fit.correct(weights);
                        if weights.iter().map(|weight| weight.abs()).sum::<f64>() <= attempt.most {
                            self.set_patch(*row, patch, weights);
                        } else if let Some(next) = later.first_mut() {
                            next.push((*row, patch.clone()));
                        } else {
                            self.set_patch(*row, patch, patch.fit.correct([0.0; POINTS]));
                        }
                    }
                    now.truncate(first);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use seamline_blocks::Threads;

    use super::super::sheet::Sheet;
    use super::*;

    #[test]
    fn narrow_vectors_give_the_bits_of_wide_ones() {
        let mut rng = fastrand::Rng::with_seed(1);
        let points: Vec<_> = (0..700).map(|_| [rng.f64(), rng.f64(), rng.f64()]).collect();
        let (queries, threads) = (&points[..200], Threads::new(1));
        let cloud = Cloud::new(points[200..].to_vec(), Vec::new(), &threads);
        let mut worker = Worker::new(&cloud, Batch::new(queries.len(), POINTS));
        worker.radial(queries);
        let mut sheet = Sheet::new(queries.len(), POINTS);
        sheet.take(&worker.batch, &Vec::from_iter(0..queries.len() as u32));
        let wide = cloud.stencils(Method::Rbf, queries, &threads);
        assert_eq!(sheet.finish().rows.weights, wide.rows.weights);
    }
}
