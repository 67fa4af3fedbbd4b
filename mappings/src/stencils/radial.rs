//! The weights of radial basis interpolation, for four queries at once, one in each vector lane.
//! Lanes never mix and nothing is fused, so the bits are the same with any instruction set.
//!
//! The basis is a Gaussian close to its flat limit, where it is most accurate and its usual matrix
//! is all rounding. About the query, it is exp(ε x·y) between two diagonal factors. We leave those
//! out, keep the constant term as the constraint that weights sum to 1, and raise the linear and
//! quadratic terms to the same size. What remains keeps enough digits for plain L·D·Lᵀ.

use super::patch::Patch;
use super::space::greater;

/// The points in a row. With fewer, the error on a smooth surface grows quickly.
pub const POINTS: usize = 24;
pub const LANES: usize = 4;

/// ε, in radii of the patch.
const SHARPNESS: f64 = 0.03;

/// One attempt at a row.
#[derive(Clone, Copy)]
pub struct Attempt {
    /// The share by which the diagonal is raised. It lets points coincide, and keeps weights small
    /// by giving up the highest terms of the basis.
    slack: f64,
    /// The largest sum of absolute weights that is accepted.
    pub most: f64,
}

/// Made in turn. The first is the most accurate, and the first to swing on uneven points.
pub const ATTEMPTS: [Attempt; 4] = [
    Attempt { slack: 3e-12, most: 8.0 },
    Attempt { slack: 3e-9, most: 8.0 },
    Attempt { slack: 3e-6, most: 8.0 },
    Attempt { slack: 3e-3, most: 12.0 },
];

#[derive(Clone, Copy)]
#[repr(align(32))]
struct Lanes([f64; LANES]);

impl Lanes {
    #[inline(always)]
    fn each(value: impl Fn(usize) -> f64) -> Self {
        Self([value(0), value(1), value(2), value(3)])
    }

    #[inline(always)]
    fn all(value: f64) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        Self::each(|l| self.0[l] * other.0[l])
    }

    #[inline(always)]
    fn plus(self, a: Self, b: Self) -> Self {
        Self::each(|l| self.0[l] + a.0[l] * b.0[l])
    }

    #[inline(always)]
    fn less(self, a: Self, b: Self) -> Self {
        Self::each(|l| self.0[l] - a.0[l] * b.0[l])
    }
}

/// Where each row of a lower triangle starts.
const fn start(row: usize) -> usize {
    row * (row + 1) / 2
}

/// Room for the factors. The right-hand side is the last row, so factoring does half of the solve.
pub struct Solver {
    lower: Vec<Lanes>,
    /// The row at hand, times D.
    scaled: [Lanes; POINTS],
}

impl Solver {
    pub fn new() -> Self {
        Self { lower: vec![Lanes::all(0.0); start(POINTS + 1)], scaled: [Lanes::all(0.0); POINTS] }
    }

    /// The weights of each patch's points. They are close to exact for linear data, but not quite.
    #[inline(always)]
    pub fn solve(
        &mut self,
        patches: [&Patch<POINTS>; LANES],
        attempt: Attempt,
    ) -> [[f64; POINTS]; LANES] {
        self.fill(patches);
        for j in 0..POINTS {
            self.eliminate(j, attempt.slack);
        }
        let (lower, solution) = self.lower.split_at_mut(start(POINTS));
        let mut sum = Lanes::all(0.0);
        for i in (0..POINTS).rev() {
            let known = solution[i];
            sum = sum.plus(known, Lanes::all(1.0));
            for (value, &factor) in solution[..i].iter_mut().zip(&lower[start(i)..]) {
                *value = value.less(factor, known);
            }
        }
        let scale = Lanes::each(|l| 1.0 / sum.0[l]);
        let mut weights = [[0.0; POINTS]; LANES];
        for (n, value) in solution[..POINTS].iter().enumerate() {
            let weight = value.times(scale);
            (0..LANES).for_each(|l| weights[l][n] = weight.0[l]);
        }
        weights
    }

    #[inline(always)]
    fn fill(&mut self, patches: [&Patch<POINTS>; LANES]) {
        let mut series = [Lanes::all(1.0); 6];
        for degree in 3..8 {
            series[degree - 2] = series[degree - 3].times(Lanes::all(SHARPNESS / degree as f64));
        }
        let mut places = [[Lanes::all(0.0); 3]; POINTS];
        for i in 0..POINTS {
            for (axis, place) in places[i].iter_mut().enumerate() {
                *place = Lanes::each(|l| patches[l].offsets[axis][i]);
            }
            let a = places[i];
            for (entry, b) in self.lower[start(i)..].iter_mut().zip(&places[..=i]) {
                let t = a[0].times(b[0]).plus(a[1], b[1]).plus(a[2], b[2]);
                let tail = series[..5].iter().rfold(series[5], |tail, term| term.plus(t, tail));
                *entry = t.plus(t.times(t), tail);
            }
            self.lower[start(POINTS) + i] = Lanes::each(|l| f64::from(i < patches[l].count));
        }
    }

    /// Finishes column `j` of L, and puts D on the diagonal.
    #[inline(always)]
    fn eliminate(&mut self, j: usize, slack: f64) {
        let (done, mut rest) = self.lower.split_at_mut(start(j + 1));
        let diagonal = done[start(j) + j];
        // A point at the query, or an absent one, has nothing on the diagonal.
        let added = Lanes::all(1e-80).plus(diagonal, Lanes::all(slack));
        let mut pivot = diagonal.plus(added, Lanes::all(1.0));
        for (k, scaled) in self.scaled[..j].iter_mut().enumerate() {
            *scaled = done[start(j) + k].times(done[start(k) + k]);
            pivot = pivot.less(*scaled, done[start(j) + k]);
        }
        done[start(j) + j] = pivot;
        // Where rounding has eaten the slack, the point adds nothing and is left out.
        let inverse =
            Lanes::each(|l| f64::from(pivot.0[l] > 0.5 * added.0[l]) / greater(pivot.0[l], 1e-90));
        let (scaled, mut i) = (&self.scaled[..j], j + 1);
        let mut next = |i: &mut usize| {
            *i += 1;
            &mut rest.split_off_mut(..*i).expect("the row is there")[..=j]
        };
        while i + 4 <= POINTS + 1 {
            finish([next(&mut i), next(&mut i), next(&mut i), next(&mut i)], scaled, inverse);
        }
        if i + 2 <= POINTS + 1 {
            finish([next(&mut i), next(&mut i)], scaled, inverse);
        }
        if i <= POINTS {
            finish([next(&mut i)], scaled, inverse);
        }
    }
}

/// The last entry of several rows at once, whose sums do not wait for each other.
#[inline(always)]
fn finish<const ROWS: usize>(rows: [&mut [Lanes]; ROWS], scaled: &[Lanes], inverse: Lanes) {
    let j = scaled.len();
    let mut sums = [inverse; ROWS];
    for r in 0..ROWS {
        sums[r] = rows[r][j];
    }
    for (k, &scaled) in scaled.iter().enumerate() {
        for r in 0..ROWS {
            sums[r] = sums[r].less(rows[r][k], scaled);
        }
    }
    for r in 0..ROWS {
        rows[r][j] = sums[r].times(inverse);
    }
}
