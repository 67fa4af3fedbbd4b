//! The weights of radial basis interpolation, for four queries at once, one in each vector lane.
//! Lanes never mix and nothing is fused, so the bits are the same with any instruction set.

use super::patch::Patch;

/// The points in a row. With fewer, the error on a smooth surface grows quickly.
pub const POINTS: usize = 28;
pub const LANES: usize = 4;

type Lanes = [f64; LANES];

/// An inverse multiquadric, (1 + `sharpness`·r²)⁻⁴ with r in radii of the patch.
#[derive(Clone, Copy)]
pub struct Basis {
    sharpness: f64,
    /// Added to the diagonal, which lets points coincide and keeps the weights down.
    slack: f64,
    /// The largest sum of absolute weights that is accepted.
    pub most: f64,
}

/// Tried in turn. The flattest is the most accurate, and the first to swing on uneven points.
pub const BASES: [Basis; 3] = [
    Basis { sharpness: 0.02, slack: 1e-14, most: 6.0 },
    Basis { sharpness: 0.05, slack: 1e-9, most: 5.0 },
    Basis { sharpness: 0.15, slack: 1e-4, most: 5.0 },
];

#[inline(always)]
fn each(value: impl Fn(usize) -> f64) -> Lanes {
    [value(0), value(1), value(2), value(3)]
}

#[inline(always)]
fn less(from: Lanes, a: Lanes, b: Lanes) -> Lanes {
    each(|l| from[l] - a[l] * b[l])
}

/// Room for the factors L·D·Lᵀ. The query is the last row, so factoring also does half of the solve.
pub struct Solver {
    lower: [[Lanes; POINTS]; POINTS + 1],
}

impl Solver {
    pub fn new() -> Box<Self> {
        Box::new(Self { lower: [[[0.0; LANES]; POINTS]; POINTS + 1] })
    }

    /// The weights of each patch's points. They are close to exact for linear data, but not quite.
    #[inline(always)]
    pub fn solve(
        &mut self,
        patches: [&Patch<POINTS>; LANES],
        basis: Basis,
    ) -> [[f64; POINTS]; LANES] {
        // The last is the query. Absent points get a row and a column of zeros.
        let mut places = [[[0.0; LANES]; 3]; POINTS + 1];
        let mut present = [[1.0; LANES]; POINTS + 1];
        let scale = basis.sharpness.sqrt();
        for n in 0..POINTS {
            for axis in 0..3 {
                places[n][axis] = each(|l| patches[l].offsets[axis][n] * scale);
            }
            present[n] = each(|l| f64::from(n < patches[l].count));
        }
        for (i, row) in self.lower.iter_mut().enumerate() {
            for j in 0..i {
                let [x, y, z] = [0, 1, 2].map(|a| each(|l| places[i][a][l] - places[j][a][l]));
                let gap = each(|l| x[l] * x[l] + y[l] * y[l] + z[l] * z[l]);
                // The basis less 1, which keeps the digits that tell near points apart.
                let twice = each(|l| gap[l] * (2.0 + gap[l]));
                let fourfold = each(|l| twice[l] * (2.0 + twice[l]));
                row[j] = each(|l| present[i][l] * present[j][l] / (1.0 + fourfold[l]));
            }
        }
        for j in 0..POINTS {
            self.eliminate(j, basis.slack);
        }
        let mut weights = self.lower[POINTS];
        for i in (1..POINTS).rev() {
            let known = weights[i];
            for (weight, &factor) in weights[..i].iter_mut().zip(&self.lower[i]) {
                *weight = less(*weight, factor, known);
            }
        }
        [0, 1, 2, 3].map(|l| weights.map(|weight| weight[l]))
    }

    /// Finishes column `j` of L, and puts D on the diagonal.
    #[inline(always)]
    fn eliminate(&mut self, j: usize, slack: f64) {
        let mut scaled = [[0.0; LANES]; POINTS];
        let mut pivot = [1.0 + slack; LANES];
        for (k, scaled) in scaled[..j].iter_mut().enumerate() {
            *scaled = each(|l| self.lower[j][k][l] * self.lower[k][k][l]);
            pivot = less(pivot, *scaled, self.lower[j][k]);
        }
        // Where rounding has eaten the slack, the point adds nothing and is left out.
        let inverse = each(|l| if pivot[l] > 0.5 * slack { 1.0 / pivot[l] } else { 0.0 });
        self.lower[j][j] = pivot;
        let (fours, rest) = self.lower[j + 1..].as_chunks_mut::<4>();
        for rows in fours {
            finish(rows, &scaled[..j], inverse);
        }
        for row in rest {
            finish(std::array::from_mut(row), &scaled[..j], inverse);
        }
    }
}

/// Several rows at once, whose sums do not wait for each other.
#[inline(always)]
fn finish<const ROWS: usize>(rows: &mut [[Lanes; POINTS]; ROWS], scaled: &[Lanes], inverse: Lanes) {
    let j = scaled.len();
    let mut sums = [[0.0; LANES]; ROWS];
    (0..ROWS).for_each(|r| sums[r] = rows[r][j]);
    for (k, &scaled) in scaled.iter().enumerate() {
        for r in 0..ROWS {
            sums[r] = less(sums[r], rows[r][k], scaled);
        }
    }
    (0..ROWS).for_each(|r| rows[r][j] = each(|l| sums[r][l] * inverse[l]));
}
