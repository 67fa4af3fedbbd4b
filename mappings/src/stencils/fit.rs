//! The least change to a row's weights that makes it exact for linear data, in as many dimensions
//! as its points span and as far as the weights stay small.

use super::space::{Span, Vector, greater};

/// Below this share of their width, points are flat in a direction, as those of a surface are.
const FLAT: f64 = 0.1;
/// The largest sum of weights spent on leaving the points along a flat direction, and any other.
/// A surface's curvature says little about the data beside it.
const BUDGETS: [f64; 2] = [4.0, 16.0];

#[inline(always)]
fn inner<const N: usize>(a: &[f64; N], b: &[f64; N]) -> f64 {
    let mut sums = [0.0; 4];
    for (a, b) in a.as_chunks::<4>().0.iter().zip(b.as_chunks::<4>().0) {
        for lane in 0..4 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    (sums[0] + sums[2]) + (sums[1] + sums[3])
}

#[inline(always)]
fn add<const N: usize>(to: &mut [f64; N], factor: f64, from: &[f64; N]) {
    for n in 0..N {
        to[n] += factor * from[n];
    }
}

/// Linear functions over at most `N` points, a multiple of 4, by Gram and Schmidt with pivoting.
#[derive(Clone)]
pub struct Fit<const N: usize> {
    /// The roots of the points' shares in the fit.
    roots: [f64; N],
    /// Orthonormal: the constant, and then a function for each direction, all times `roots`.
    basis: [[f64; N]; 4],
    /// The same functions at the query.
    at_query: [f64; 4],
    /// How the points' offsets vary with each function after the constant.
    directions: [Vector; 3],
    /// How many directions are fitted.
    pub rank: usize,
    /// Whether the query lies in what they span.
    pub is_exact: bool,
}

impl<const N: usize> Fit<N> {
    /// `offsets` lead from the query to the points, are at most about 1, and are uncertain by `noise`.
    #[inline(always)]
    pub fn new(offsets: &[[f64; N]; 3], roots: [f64; N], noise: f64) -> Self {
        let total = inner(&roots, &roots).sqrt();
        let roots = roots.map(|root| root * (1.0 / total));
        let mut fit = Self {
            roots,
            basis: [roots; 4],
            at_query: [1.0; 4],
            directions: [[0.0; 3]; 3],
            rank: 0,
            is_exact: true,
        };
        let mut columns = *offsets;
        let mut at_query = [0.0; 3];
        let mut is_left = [true; 3];
        for (column, at_query) in columns.iter_mut().zip(&mut at_query) {
            (0..N).for_each(|n| column[n] *= roots[n]);
            fit.remove(0, column, at_query);
        }
        let mut width = 0.0;
        while fit.rank < 3 {
            let sizes =
                [0, 1, 2].map(|a| if is_left[a] { inner(&columns[a], &columns[a]) } else { -1.0 });
            let axis = (1..3).fold(0, |best, a| if sizes[a] > sizes[best] { a } else { best });
            // Little is left of a flat direction, so that rounding has turned it.
            (0..=fit.rank).for_each(|n| _ = fit.remove(n, &mut columns[axis], &mut at_query[axis]));
            let size = inner(&columns[axis], &columns[axis]).sqrt();
            width = size.max(width);
            let cost = at_query[axis].abs() * inner(&columns[axis].map(f64::abs), &roots);
            let budget = BUDGETS[usize::from(size > FLAT * width)];
            if !(size > 2.0 * noise && cost <= budget * size * size) {
                fit.is_exact = (0..3).all(|a| !is_left[a] || at_query[a].abs() <= 16.0 * noise);
                break;
            }
            is_left[axis] = false;
            fit.directions[fit.rank][axis] = size;
            fit.rank += 1;
            fit.basis[fit.rank] = columns[axis].map(|x| x * (1.0 / size));
            fit.at_query[fit.rank] = at_query[axis] / size;
            for a in (0..3).filter(|&a| is_left[a]) {
                let share = fit.remove(fit.rank, &mut columns[a], &mut at_query[a]);
                fit.directions[fit.rank - 1][a] = share;
            }
        }
        fit
    }

    #[inline(always)]
    fn remove(&self, function: usize, column: &mut [f64; N], at_query: &mut f64) -> f64 {
        let share = inner(column, &self.basis[function]);
        add(column, -share, &self.basis[function]);
        *at_query -= share * self.at_query[function];
        share
    }

    /// The fitted directions.
    pub fn span(&self) -> Span {
        let mut span = Span::POINT;
        self.directions[..self.rank].iter().for_each(|&direction| span.widen(direction));
        span
    }

    /// The exact weights that are nearest to `weights`, so that zeros give the plain fit.
    #[inline(always)]
    pub fn correct(&self, mut weights: [f64; N]) -> [f64; N] {
        (0..N).for_each(|n| weights[n] /= greater(self.roots[n], f64::MIN_POSITIVE));
        for function in (0..=self.rank).rev() {
            let defect = self.at_query[function] - inner(&weights, &self.basis[function]);
            add(&mut weights, defect, &self.basis[function]);
        }
        (0..N).for_each(|n| weights[n] *= self.roots[n]);
        weights
    }
}
