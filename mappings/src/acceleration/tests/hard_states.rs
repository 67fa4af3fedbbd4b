//! States that break a plain quasi-Newton method: too few columns, too many, and misleading ones.

use super::super::{Accelerator, Method, Settings};
use super::problems::*;

const METHODS: [Method; 3] = [Method::Constant, Method::Aitken, Method::IqnIls];

#[test]
fn zero_steady_and_empty_states_keep_their_bits() {
    for method in METHODS {
        for steady in [vec![], vec![0.0; 3], vec![0.1, -7e200, 3e-200], vec![0.1, 0.2, 0.3]] {
            let settings = Settings { method, ..Settings::default() };
            let mut accelerator = Accelerator::new(settings, &[0, steady.len()]);
            let mut x = steady.clone();
            for window in 1..60 {
                accelerator.predict(&mut x, f64::from(window));
                // A fresh field can keep a window going while these stand still.
                let Ok(()) = accelerator.improve(&mut x, &steady, alone);
                let Ok(()) = accelerator.improve(&mut x, &steady, alone);
                let Ok(()) = accelerator.accept(&x, &steady, alone);
                assert_eq!(x, steady, "{method:?}");
            }
        }
    }
}

#[test]
fn a_state_wakes_from_zero_and_settles_again() {
    let matrix = Matrix::new(20, few_large);
    let mut counts = [0; 31];
    iterate(Settings::default(), &[20], 30, 1e-8, |w, x| {
        counts[w] += 1;
        matrix.apply(x, |i| if w < 10 { 0.0 } else { noise(i) })
    });
    assert_eq!(counts[1..10], [1; 9]);
    assert_eq!(counts[20..], [1; 11]);
}

#[test]
fn there_may_be_fewer_unknowns_than_columns() {
    for n in 1..4 {
        let count = iterate(Settings::default(), &[n], 200, 1e-10, |w, x| {
            (0..n).map(|i| 2.0 + noise(w + i) - 3.0 * x[i] + x[(i + 1) % n].sin()).collect()
        });
        assert!(count < 14.0, "{n} unknowns took {count}");
    }
}

#[test]
fn the_units_of_a_field_do_not_matter() {
    let matrix = Matrix::new(30, few_large);
    for method in [Method::Aitken, Method::IqnIls] {
        // Powers of two scale without rounding. These differ by more than 1e10 either way.
        let counts = [1.0, 2f64.powi(34), 2f64.powi(-60)].map(|unit| {
            let units = |i| if i < 10 { 1.0 } else { unit };
            iterate(Settings { method, ..Settings::default() }, &[10, 20], 20, 1e-8, |w, x| {
                let plain: Vec<f64> = (0..30).map(|i| x[i] / units(i)).collect();
                let new = matrix.apply(&plain, |i| bump(i, w));
                (0..30).map(|i| new[i] * units(i)).collect()
            })
        });
        assert!(counts[0] < 30.0 && counts == [counts[0]; 3], "{method:?}: {counts:?}");
    }
}

#[test]
fn rounding_in_a_steady_field_does_not_hold_up_another() {
    let matrix = Matrix::new(30, few_large);
    let mut calls = 0;
    let count = iterate(Settings::default(), &[30, 1], 20, 1e-10, |w, x| {
        calls += 1;
        [matrix.apply(&x[..30], |i| bump(i, w)), vec![1e10 * (1.0 + 1e-15 * noise(calls))]].concat()
    });
    assert!(count < 6.0, "{count}");
}

#[test]
fn noise_just_below_the_tolerance_is_not_fitted() {
    let matrix = Matrix::new(100, few_large);
    let mut calls = 0;
    let count = iterate(Settings::default(), &[100], 50, 1e-6, |w, x| {
        calls += 1000;
        matrix.apply(x, |i| bump(i, w) + 1e-7 * noise(calls + i))
    });
    assert!(count < 10.0, "{count}");
}

#[test]
fn columns_of_a_jacobian_that_has_gone_are_overruled() {
    let matrices = [Matrix::new(100, few_large), Matrix::new(100, |k| 0.9 / k)];
    let count = iterate(Settings::default(), &[100], 40, 1e-8, |w, x| {
        matrices[w / 5 % 2].apply(x, |i| bump(i, w))
    });
    assert!(count < 14.0, "{count}");
}

#[test]
fn a_residual_at_right_angles_to_its_change_does_not_stall() {
    let turn = |w, x: &[f64]| vec![x[0] + x[1] - w as f64, x[1] - x[0] + 1.0];
    assert!(iterate(Settings::default(), &[2], 5, 1e-8, turn) < 10.0);
}

#[test]
fn a_window_recovers_from_columns_that_were_nonsense() {
    let matrix = Matrix::new(20, few_large);
    for wild in [1.0, 1e3] {
        let mut calls = 0;
        let count = iterate(Settings::default(), &[20], 1, 1e-8, |w, x| {
            calls += 1;
            matrix.apply(x, |i| if calls < 25 { wild * noise(20 * calls + i) } else { bump(i, w) })
        });
        assert!(count.is_finite(), "{wild}");
    }
}

#[test]
fn squares_that_overflow_leave_the_guess_finite() {
    for method in METHODS {
        let mut accelerator = Accelerator::new(Settings { method, ..Settings::default() }, &[2]);
        let mut x = [0.0; 2];
        for round in 0..20 {
            let new = [1e174 * noise(round), 1.0];
            accelerator.predict(&mut x, 1.0);
            let Ok(()) = accelerator.improve(&mut x, &new, alone);
            let Ok(()) = accelerator.accept(&x, &new, alone);
            assert!(x.iter().all(|x| x.is_finite()), "{method:?}");
        }
    }
}

#[test]
fn polynomials_are_predicted_over_windows_of_any_length() {
    let exact = |t: f64| [1.0 + t * (2.0 - t * t)];
    let mut accelerator = Accelerator::new(Settings::default(), &[1]);
    let (mut t, mut x) = (0.0, exact(0.0));
    for window in 0..20 {
        let length = 0.1 + 0.03 * noise(window);
        t += length;
        accelerator.predict(&mut x, length);
        assert!(window < 4 || close(&x, &exact(t), 1e-11), "window {window}");
        x = exact(t);
        let Ok(()) = accelerator.accept(&x, &x, alone);
    }
    let last = x;
    accelerator.predict(&mut x, 1e3);
    assert_eq!(x, last, "a far longer window is not extrapolated");
}

#[test]
fn a_saved_accelerator_goes_on_with_the_same_bits() {
    let matrix = Matrix::new(20, evenly_spread);
    for method in METHODS {
        let [unbroken, saved] = [false, true].map(|save| {
            let settings = Settings { method, ..Settings::default() };
            let (mut accelerator, mut x) = (Accelerator::new(settings, &[20]), vec![0.0; 20]);
            for w in 0..40 {
                if save {
                    let bytes = postcard::to_stdvec(&accelerator).unwrap();
                    accelerator = postcard::from_bytes(&bytes).unwrap();
                }
                let map = |x: &[f64]| matrix.apply(x, |i| bump(i, w));
                accelerator.predict(&mut x, 1.0);
                for _ in 0..3 {
                    let new = map(&x);
                    let Ok(()) = accelerator.improve(&mut x, &new, alone);
                }
                let Ok(()) = accelerator.accept(&x, &map(&x), alone);
            }
            x
        });
        assert_eq!(unbroken, saved);
    }
}
