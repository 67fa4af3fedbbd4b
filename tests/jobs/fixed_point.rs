//! How many iterations the default acceleration takes through the real coupler, on any rank count.
//! Block a does the work on a whole vector, which each of its ranks lists, and b holds shares of it.

use std::f64::consts::PI;

use seamline::{Block, Field, Result};
use seamline_tests::solver;

use crate::kit::job;

#[path = "../../mappings/src/acceleration/tests/tube.rs"]
mod tube;

use tube::{NODES, Tube};

/// Runs a case in which `a.y` goes fresh to b, and `b.x` comes back. Gives the mean iterations.
fn iterations(run: &str, tolerance: f64, params: &str, ranks: [usize; 2]) -> f64 {
    let case = format!(
        r#"
        run = {{ {run} }}
        blocks.a = {{ command = SOLVER, params = {{ {params} }} }}
        blocks.b = {{ command = SOLVER }}
        links = [
            {{ from = "a.y", to = "b.y", map = "id", timing = "fresh" }},
            {{ from = "b.x", to = "a.x", map = "id" }},
        ]
        iterate = [{{ blocks = ["a", "b"], tolerance = {tolerance:e} }}]"#
    );
    let outcome = job(&case, &ranks).succeeds();
    let count = outcome.after("iterations:").next().expect("a count").parse().expect("a number");
    println!("{count} iterations a window on {ranks:?} ranks {params}");
    count
}

/// The fields x and y, on ids from 1 to `n`.
fn fields(block: &Block, n: usize) -> Result<[Field<f64>; 2]> {
    let is_mine = |id: &i64| block.name() == "a" || *id as usize % block.size() == block.rank();
    let points = block.points(Vec::from_iter((1..=n as i64).filter(is_mine))).build()?;
    Ok([block.field("x", &points).allocate()?, block.field("y", &points).allocate()?])
}

fn get(field: &Field<f64>) -> Result<Vec<f64>> {
    let mut values = Vec::new();
    for patch in field.read()?.patches() {
        values.extend(patch.valid().indices().map(|at| patch[at]));
    }
    Ok(values)
}

fn put(field: &Field<f64>, values: &[f64]) -> Result<()> {
    crate::kit::set(field, |[i, ..], _| values[i as usize])
}

/// Calls `solve` once in each iteration, with its window and number, and prints the mean count.
fn repeat(block: &Block, mut solve: impl FnMut(f64, u32) -> Result<()>) -> Result<()> {
    let (mut calls, mut windows) = (0.0, 0.0);
    block.repeatable()?;
    for step in block.steps(None) {
        let step = step?;
        (calls, windows) = (calls + 1.0, step.window as f64);
        solve(windows, step.iteration)?;
    }
    println!("iterations: {}", calls / windows);
    Ok(())
}

#[test]
fn a_linear_fixed_point_takes_few_evaluations() {
    /// Q diag(factor) Q v, where Q holds sines and is its own inverse.
    fn apply(factor: impl Fn(f64) -> f64, v: &[f64]) -> Vec<f64> {
        let mode = |k: f64, v: &[f64]| -> f64 {
            let terms = (1..).zip(v).map(|(i, v)| v * (PI * f64::from(i) * k / 101.0).sin());
            (2.0f64 / 101.0).sqrt() * terms.sum::<f64>()
        };
        let modes = Vec::from_iter((1..=100).map(f64::from).map(|k| factor(k) * mode(k, v)));
        (1..=100).map(|i| mode(f64::from(i), &modes)).collect()
    }
    let bump = |window: f64| {
        (1..=100).map(move |i| 1.0 + (-50.0 * (f64::from(i) / 101.0 - window / 50.0).powi(2)).exp())
    };
    solver(|block| {
        let [x, y] = fields(block, 100)?;
        if block.name() == "b" {
            return repeat(block, |_, _| put(&x, &get(&y)?));
        }
        let even: bool = block.param("even")?;
        let eigenvalue = |k: f64| if even { -2.0 * (101.0 - k) / 100.0 } else { -10.0 / (k * k) };
        repeat(block, |window, _| {
            let product = apply(eigenvalue, &get(&x)?);
            put(&y, &Vec::from_iter(product.iter().zip(bump(window)).map(|(ax, b)| ax + b)))
        })?;
        let exact = apply(|k| 1.0 / (1.0 - eigenvalue(k)), &Vec::from_iter(bump(50.0)));
        assert!(get(&x)?.iter().zip(exact).all(|(x, exact)| (x - exact).abs() < 1e-6));
        Ok(())
    });
    for (even, ranks, most) in
        [(false, [1, 1], 4.26), (false, [2, 3], 4.26), (true, [1, 1], 7.12), (true, [1, 4], 7.12)]
    {
        let count = iterations("end = 50, window = 1", 1e-8, &format!("even = {even}"), ranks);
        assert!(count <= most, "{count} evaluations a window, against {most}");
    }
}

#[test]
fn the_elastic_tube_takes_six_iterations_or_fewer() {
    solver(|block| {
        let [x, y] = fields(block, NODES)?;
        let mut tube = Tube::new(1e4);
        if block.name() == "b" {
            put(&x, &[1.0; NODES])?;
            return repeat(block, |_, _| put(&x, &tube.wall(&get(&y)?)));
        }
        // This solver rolls back by itself: it keeps a step only once the next window has begun.
        let mut area = Vec::new();
        repeat(block, |window, iteration| {
            if window > 1.0 && iteration == 1 {
                tube.accept(&area);
            }
            area = get(&x)?;
            put(&y, &tube.fluid(&area, 10.0 + 3.0 * (0.1 * PI * window).sin(), 0.01))
        })?;
        let (area, pressure) = (get(&x)?[NODES / 2], get(&y)?[NODES / 2]);
        assert!((area - 0.9753203).abs() < 1e-6 && (pressure + 222.852).abs() < 1e-2);
        Ok(())
    });
    let count = iterations("end = 1, window = 0.01", 1e-5, "", [1, 2]);
    assert!(count <= 6.0, "{count} iterations a window");
}
