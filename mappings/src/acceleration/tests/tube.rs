//! Flow in an elastic tube, the usual hard case for coupling iterations.
//! The fluid gives the pressure for an area, and the wall gives the area for a pressure.

use std::f64::consts::PI;

pub const NODES: usize = 101;
const DX: f64 = 0.1;
/// With u and p interleaved, an equation reaches this far from the diagonal.
const BAND: usize = 4;

#[derive(Clone)]
pub struct Tube {
    /// The square of the wave speed.
    c2: f64,
    /// At the start of the window: the area, and u and p interleaved.
    area: Vec<f64>,
    flow: Vec<f64>,
    /// The latest solution for the end of the window.
    next: Vec<f64>,
}

impl Tube {
    pub fn new(elasticity: f64) -> Self {
        let flow = [10.0, 0.0].repeat(NODES);
        Self { c2: elasticity * PI.sqrt() / 2.0, area: vec![1.0; NODES], next: flow.clone(), flow }
    }

    pub fn wall(&self, pressure: &[f64]) -> Vec<f64> {
        pressure.iter().map(|p| (2.0 * self.c2 / (2.0 * self.c2 - p)).powi(2)).collect()
    }

    /// The pressure after a step of `dt`, by Newton's method.
    pub fn fluid(&mut self, area: &[f64], inflow: f64, dt: f64) -> Vec<f64> {
        let mut flow = self.flow.clone();
        for _ in 0..30 {
            let defect = |flow: &[f64]| self.defect(flow, area, inflow, dt);
            let change = newton_step(defect, &flow);
            flow.iter_mut().zip(&change).for_each(|(value, change)| *value -= change);
            if change.iter().all(|change| change.abs() < 1e-6) {
                break;
            }
        }
        self.next = flow;
        self.next.iter().skip(1).step_by(2).copied().collect()
    }

    /// Ends the window at the last call of `fluid`, which had this area.
    pub fn accept(&mut self, area: &[f64]) {
        self.area = area.to_vec();
        self.flow = self.next.clone();
    }

    fn defect(&self, flow: &[f64], a: &[f64], inflow: f64, dt: f64) -> Vec<f64> {
        let (u, p) = (|i: usize| flow[2 * i], |i: usize| flow[2 * i + 1]);
        let face = |i: usize| (a[i] + a[i + 1]) / 2.0;
        let flux = |i: usize| face(i) * (u(i) + u(i + 1)) / 2.0;
        let n = NODES - 1;
        let mut defect = vec![u(0) - inflow, p(0) - 2.0 * p(1) + p(2)];
        for (i, area) in a[..n].iter().enumerate().skip(1) {
            let gain = (area * u(i) - self.area[i] * self.flow[2 * i]) * DX / dt;
            let push = (face(i) * (p(i + 1) - p(i)) + face(i - 1) * (p(i) - p(i - 1))) / 2.0;
            defect.push((area - self.area[i]) * DX / dt + flux(i) - flux(i - 1));
            defect.push(gain + u(i) * flux(i) - u(i - 1) * flux(i - 1) + push);
        }
        let wave = (self.c2 - self.flow[2 * n + 1] / 2.0).sqrt() - (u(n) - self.flow[2 * n]) / 4.0;
        defect.extend([u(n) - 2.0 * u(n - 1) + u(n - 2), p(n) - 2.0 * (self.c2 - wave * wave)]);
        defect
    }
}

/// Solves J d = f(x), with a banded J from differences.
fn newton_step(f: impl Fn(&[f64]) -> Vec<f64>, x: &[f64]) -> Vec<f64> {
    let (n, width, h) = (x.len(), 2 * BAND + 1, 1e-6);
    let mut d = f(x);
    // Each row has room for what pivoting adds to it.
    let at = |i: usize, j: usize| 3 * BAND * i + BAND + j;
    let mut band = vec![0.0; at(n, n)];
    for first in 0..width {
        let mut moved = x.to_vec();
        moved.iter_mut().skip(first).step_by(width).for_each(|x| *x += h);
        let there = f(&moved);
        for j in (first..n).step_by(width) {
            for i in j.saturating_sub(BAND)..n.min(j + BAND + 1) {
                band[at(i, j)] = (there[i] - d[i]) / h;
            }
        }
    }
    for j in 0..n {
        let (below, right) = (n.min(j + BAND + 1), n.min(j + width));
        let size = |i: usize| band[at(i, j)].abs();
        let pivot = (j..below).max_by(|&a, &b| size(a).total_cmp(&size(b))).unwrap();
        (j..right).for_each(|k| band.swap(at(j, k), at(pivot, k)));
        d.swap(j, pivot);
        for i in j + 1..below {
            let factor = band[at(i, j)] / band[at(j, j)];
            (j..right).for_each(|k| band[at(i, k)] -= factor * band[at(j, k)]);
            d[i] -= factor * d[j];
        }
    }
    for j in (0..n).rev() {
        let known: f64 = (j + 1..n.min(j + width)).map(|k| band[at(j, k)] * d[k]).sum();
        d[j] = (d[j] - known) / band[at(j, j)];
    }
    d
}
