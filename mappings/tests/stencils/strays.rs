//! Which queries lie more than two local spacings from a cloud.

use std::f64::consts::TAU;

use crate::clouds::*;

fn assert_strays(sample: &Sample, expected: &[u32]) {
    for sample in [sample, &sample.moved("turned", turned)] {
        for method in METHODS {
            let strays: Vec<_> =
                sample.stencils(method).strays.iter().map(|stray| stray.0).collect();
            assert_eq!(strays, expected, "{method:?} on {}", sample.name);
        }
    }
}

#[test]
fn nothing_strays_within_a_cloud() {
    [bare(), meshed()].concat().iter().for_each(|sample| assert_strays(sample, &[]));
}

#[test]
fn two_spacings_are_the_limit() {
    let around = |at: f64| [[1.0 + at, 0.0, 0.0], [0.5, -at, 0.0], [0.5, 0.0, -at]];
    let queries = [around(0.095), around(0.105)].concat();
    for shape in [[21, 1, 1], [21, 21, 1], [21, 21, 21], [2001, 21, 1]] {
        let sample = Sample::bare(&format!("{shape:?}"), lattice(shape), queries.clone());
        assert_strays(&sample, &[3, 4, 5]);
        assert_strays(&Sample { points: sample.points.repeat(3), ..sample }, &[3, 4, 5]);
    }
}

#[test]
fn cells_give_the_spacing_where_there_are_any() {
    let queries = vec![[0.5, 0.5, 0.13], [0.5, 0.5, 0.15], [-0.15, 0.5, 0.0]];
    let sample = Sample::bare("square", lattice([21, 21, 1]), queries);
    assert_strays(&Sample { cells: triangles(21, 21), ..sample }, &[1, 2]);
}

#[test]
fn holes_and_the_insides_of_bends_are_not_covered() {
    let middle = [0.5, 0.5, 0.0];
    let queries = vec![middle, [0.55, 0.5, 0.0], [0.69, 0.5, 0.0]];
    let mut holed = lattice([51, 51, 1]);
    holed.retain(|&point| gap(point, middle) > 0.04);
    assert_strays(&Sample::bare("hole", holed, queries.clone()), &[0, 1]);
    for count in [30, 300] {
        let angles = (0..count).map(|n| TAU * f64::from(n) / f64::from(count));
        let circle = angles.map(|t| [0.5 + 0.193 * t.cos(), 0.5 + 0.193 * t.sin(), 0.0]).collect();
        assert_strays(&Sample::bare("circle", circle, queries.clone()), &[0, 1]);
    }
}

#[test]
fn a_cloud_covers_two_of_its_spacings() {
    let cloud = Sample::bare("", lattice([11, 11, 1]), Vec::new()).cloud();
    let own = cloud.position(60);
    assert!(cloud.covers(own, [0.5, 0.5, 0.19]).0);
    assert!(!cloud.covers(own, [0.5, 0.5, 0.21]).0);
    let lone = Sample::bare("", vec![own], Vec::new()).cloud();
    assert_eq!(lone.covers(own, [0.5, 0.5, 0.01]), (false, f32::INFINITY));
}
