//! Mean evaluations in a window. The defaults must do well on all of these, not on one.

use std::f64::consts::PI;

use super::super::{Method, Settings};
use super::problems::*;

fn expect(name: &str, count: f64, most: f64) {
    println!("{name}: {count:.2}");
    assert!(count <= most, "{name} took {count} evaluations a window, more than {most}");
}

#[test]
fn the_tube_reaches_its_answer_in_six_iterations_a_window() {
    let (count, [area, pressure]) = TUBE.run(Settings::default());
    expect("tube", count, 6.0);
    assert!((area - 0.9753203).abs() < 1e-6 && (pressure + 222.852).abs() < 1e-2);
}

#[test]
fn the_defaults_hold_on_other_tubes() {
    let jumps: fn(f64) -> f64 = |t| 10.0 + noise((t * 25.0 + 0.01) as usize);
    let swell: fn(f64) -> f64 = |t| 10.0 + 6.0 * (PI * t).sin().powi(2);
    for (name, case, most) in [
        ("E = 1.5e3", TubeCase { elasticity: 1.5e3, ..TUBE }, 10.5),
        ("E = 1e5", TubeCase { elasticity: 1e5, ..TUBE }, 4.6),
        ("E = 1e6", TubeCase { elasticity: 1e6, ..TUBE }, 3.6),
        ("window 0.003", TubeCase { window: |_| 0.003, ..TUBE }, 5.2),
        ("window 0.03", TubeCase { window: |_| 0.03, ..TUBE }, 7.5),
        (
            "changing windows",
            TubeCase { window: |n| [0.01, 0.005, 0.02][n / 10 % 3], ..TUBE },
            10.5,
        ),
        ("inflow jumps", TubeCase { inflow: jumps, ..TUBE }, 7.5),
        ("slow inflow", TubeCase { inflow: swell, ..TUBE }, 3.7),
        ("tolerance 1e-8", TubeCase { tolerance: 1e-8, ..TUBE }, 9.0),
        ("side by side", TubeCase { side_by_side: true, ..TUBE }, 5.2),
    ] {
        expect(name, case.run(Settings::default()).0, most);
    }
}

#[test]
fn each_setting_takes_effect() {
    let default = Settings::default();
    let usual = TUBE.run(default).0;
    for (name, settings) in [
        ("predictor = 0", Settings { predictor: Some(0), ..default }),
        ("reuse = 0", Settings { reuse: Some(0), ..default }),
        ("filter = 1e-2", Settings { filter: Some(1e-2), ..default }),
    ] {
        let count = TUBE.run(settings).0;
        expect(name, count, 20.0);
        assert!(count > usual, "{name}");
    }
}

#[test]
fn linear_fixed_points_converge_by_every_method() {
    let constant = Settings { method: Method::Constant, ..Settings::default() };
    let aitken = Settings { method: Method::Aitken, ..Settings::default() };
    for (name, matrix, most) in [
        ("few large", Matrix::new(100, few_large), 4.26),
        ("evenly spread", Matrix::new(100, evenly_spread), 7.12),
    ] {
        let run =
            |settings| iterate(settings, &[100], 50, 1e-8, |w, x| matrix.apply(x, |i| bump(i, w)));
        expect(name, run(Settings::default()), most);
        expect(&format!("{name}, Aitken"), run(aitken), 25.0);
    }
    let matrix = Matrix::new(100, evenly_spread);
    let count = iterate(constant, &[100], 50, 1e-8, |w, x| matrix.apply(x, |i| bump(i, w)));
    expect("evenly spread, constant", count, 25.0);
}

#[test]
fn aitken_is_held_in_on_mixed_modes_and_free_on_one() {
    let aitken = Settings { method: Method::Aitken, ..Settings::default() };
    expect("E = 3e4, Aitken", TubeCase { elasticity: 3e4, ..TUBE }.run(aitken).0, 30.0);
    let repelling = |w, x: &[f64]| vec![3.0 * x[0] + noise(w)];
    expect("one repelling mode, Aitken", iterate(aitken, &[1], 10, 1e-8, repelling), 4.0);
}

#[test]
fn inputs_that_jump_switch_the_predictor_off() {
    let matrix = Matrix::new(100, few_large);
    let run = |predictor| {
        let settings = Settings { method: Method::Aitken, predictor, ..Settings::default() };
        iterate(settings, &[100], 50, 1e-4, |w, x| matrix.apply(x, |i| noise(i + 1000 * w)))
    };
    expect("random inputs, Aitken", run(None), 1.05 * run(Some(0)));
}

#[test]
fn a_tight_tolerance_is_reached() {
    // The spectrum of a Dirichlet-Neumann iteration between like materials.
    let matrix = Matrix::new(100, |k| -0.8 - 0.004 * k);
    for (tolerance, most) in [(1e-10, 4.0), (1e-14, 8.0)] {
        let map = |w, x: &[f64]| matrix.apply(x, |i| w as f64 + (i as f64 / 100.0).powi(2));
        expect("tight", iterate(Settings::default(), &[100], 10, tolerance, map), most);
    }
}
