//! Fixed-point problems, and a loop that iterates them as the coupler does.
//! Each gives the mean number of evaluations in a window, or infinity if a window failed.

use std::convert::Infallible;
use std::f64::consts::PI;

use super::super::{Accelerator, Settings};
use super::tube::{NODES, Tube};

pub fn alone(_: &mut [f64]) -> Result<(), Infallible> {
    Ok(())
}

/// Repeatable noise in [-1, 1).
pub fn noise(seed: usize) -> f64 {
    let mut bits = (seed as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    (bits >> 11) as f64 / (1u64 << 52) as f64 - 1.0
}

pub fn close(old: &[f64], new: &[f64], tolerance: f64) -> bool {
    let change: f64 = old.iter().zip(new).map(|(old, new)| (new - old).powi(2)).sum();
    let size: f64 = new.iter().map(|new| new * new).sum();
    size.is_finite() && change <= tolerance * tolerance * size
}

/// Iterates `x → map(window, x)` from zero, with windows counted from 1.
pub fn iterate(
    settings: Settings,
    lens: &[usize],
    windows: usize,
    tolerance: f64,
    mut map: impl FnMut(usize, &[f64]) -> Vec<f64>,
) -> f64 {
    let mut accelerator = Accelerator::new(settings, lens);
    let fields = accelerator.fields.clone();
    let mut x = vec![0.0; fields.values()];
    let mut count = 0;
    'windows: for window in 1..=windows {
        accelerator.predict(&mut x, 1.0);
        for _ in 0..100 {
            count += 1;
            let new = map(window, &x);
            if fields.ranges().all(|range| close(&x[range.clone()], &new[range], tolerance)) {
                let Ok(()) = accelerator.accept(&x, &new, alone);
                x = new;
                continue 'windows;
            }
            let Ok(()) = accelerator.improve(&mut x, &new, alone);
        }
        return f64::INFINITY;
    }
    count as f64 / windows as f64
}

/// A symmetric matrix with sines for eigenvectors.
pub struct Matrix(Vec<Vec<f64>>);

impl Matrix {
    /// `eigenvalue` counts from 1, the smoothest.
    pub fn new(n: usize, eigenvalue: impl Fn(f64) -> f64) -> Self {
        let ends = n as f64 + 1.0;
        let sine = |i: usize, k: usize| (2.0 / ends).sqrt() * (PI * (i * k) as f64 / ends).sin();
        let q: Vec<Vec<f64>> = (1..=n).map(|i| (1..=n).map(|k| sine(i, k)).collect()).collect();
        let values: Vec<f64> = (1..=n).map(|k| eigenvalue(k as f64)).collect();
        let entry = |a: &[f64], b: &[f64]| (0..n).map(|k| a[k] * values[k] * b[k]).sum();
        Self(q.iter().map(|a| q.iter().map(|b| entry(a, b)).collect()).collect())
    }

    /// `A x + b`, where `b` counts from 1.
    pub fn apply(&self, x: &[f64], b: impl Fn(usize) -> f64) -> Vec<f64> {
        let times = |row: &[f64]| row.iter().zip(x).map(|(a, x)| a * x).sum::<f64>();
        self.0.iter().enumerate().map(|(i, row)| times(row) + b(i + 1)).collect()
    }
}

pub fn few_large(k: f64) -> f64 {
    -10.0 / (k * k)
}

pub fn evenly_spread(k: f64) -> f64 {
    -2.0 * (101.0 - k) / 100.0
}

/// A bump that crosses 100 values in 50 windows.
pub fn bump(i: usize, window: usize) -> f64 {
    1.0 + (-50.0 * (i as f64 / 101.0 - window as f64 / 50.0).powi(2)).exp()
}

#[derive(Clone, Copy)]
pub struct TubeCase {
    pub elasticity: f64,
    pub inflow: fn(f64) -> f64,
    /// The length of each window.
    pub window: fn(usize) -> f64,
    pub tolerance: f64,
    /// Whether both links are lagged, and so both fields accelerated.
    pub side_by_side: bool,
}

pub const TUBE: TubeCase = TubeCase {
    elasticity: 1e4,
    inflow: |t| 10.0 + 3.0 * (10.0 * PI * t).sin(),
    window: |_| 0.01,
    tolerance: 1e-5,
    side_by_side: false,
};

impl TubeCase {
    /// Runs 100 windows. Also gives the area and the pressure in the middle at the end.
    pub fn run(self, settings: Settings) -> (f64, [f64; 2]) {
        let lens = if self.side_by_side { &[NODES, NODES][..] } else { &[NODES] };
        let accelerated = lens.iter().sum();
        let mut accelerator = Accelerator::new(settings, lens);
        let mut tube = Tube::new(self.elasticity);
        let mut x = [[1.0; NODES], [0.0; NODES]].concat();
        let (mut t, mut count) = (0.0, 0);
        'windows: for window in 0..100 {
            let dt = (self.window)(window);
            t += dt;
            accelerator.predict(&mut x[..accelerated], dt);
            for _ in 0..100 {
                count += 1;
                let (a, p) = x.split_at(NODES);
                let pressure = tube.fluid(a, (self.inflow)(t), dt);
                let area = tube.wall(if self.side_by_side { p } else { &pressure });
                let done = close(a, &area, self.tolerance) && close(p, &pressure, self.tolerance);
                let new = [area, pressure].concat();
                if !new.iter().all(|value| value.is_finite()) {
                    break;
                }
                if done {
                    tube.accept(a);
                    let Ok(()) = accelerator.accept(&x[..accelerated], &new[..accelerated], alone);
                    x = new;
                    continue 'windows;
                }
                let Ok(()) = accelerator.improve(&mut x[..accelerated], &new[..accelerated], alone);
                x[accelerated..].copy_from_slice(&new[accelerated..]);
            }
            return (f64::INFINITY, [f64::NAN; 2]);
        }
        (f64::from(count) / 100.0, [x[NODES / 2], x[NODES + NODES / 2]])
    }
}
