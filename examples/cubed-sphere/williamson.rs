//! The wind and the exact solution of test 1 of Williamson et al. (1992), with time in days.
//! The axis is tilted by 45°, which takes the bell past four corners and along two seams.

use std::array::from_fn;
use std::f64::consts::{FRAC_1_SQRT_2, PI, TAU};

use crate::sphere::{Point, cross, dot};

/// The time of one lap.
pub const PERIOD: f64 = 12.0;

/// The height of the bell.
pub const PEAK: f64 = 1000.0;

const RADIUS: f64 = 1.0 / 3.0;
const AXIS: Point = [-FRAC_1_SQRT_2, 0.0, FRAC_1_SQRT_2];
const START: Point = [0.0, -1.0, 0.0];

/// The stream function of solid-body rotation.
pub fn stream(point: Point) -> f64 {
    TAU / PERIOD * dot(AXIS, point)
}

/// The exact height at a point and a time.
pub fn bell(point: Point, time: f64) -> f64 {
    let ((sin, cos), ahead) = ((TAU * time / PERIOD).sin_cos(), cross(AXIS, START));
    let centre = from_fn(|axis| cos * START[axis] + sin * ahead[axis]);
    let distance = dot(point, centre).clamp(-1.0, 1.0).acos();
    if distance < RADIUS { 0.5 * PEAK * (1.0 + (PI * distance / RADIUS).cos()) } else { 0.0 }
}
