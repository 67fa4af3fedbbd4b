//! What the rows give: the nearest point and cell, linear data exactly, and smooth data closely.

use std::f64::consts::TAU;

use seamline_mappings::stencils::Method;

use crate::clouds::*;

/// The largest error in a coordinate, as a share of the largest coordinate.
fn linear_error(sample: &Sample, method: Method) -> f64 {
    let stencils = sample.stencils(method);
    let size = sample.points.as_flattened().iter().fold(0.0, |most, x| x.abs().max(most));
    let errors = sample.queries.iter().enumerate().flat_map(|(n, query)| {
        let row = row(&stencils, n);
        let value = |axis: usize| row.iter().map(|&(k, w)| w * sample.points[k][axis]).sum::<f64>();
        [0, 1, 2].map(|axis| (value(axis) - query[axis]).abs() / size)
    });
    errors.max_by(f64::total_cmp).unwrap()
}

#[test]
fn nearest_is_the_lowest_of_the_nearest() {
    for sample in with_strays() {
        let stencils = sample.stencils(Method::Nearest);
        for (n, &query) in sample.queries.iter().enumerate() {
            let gaps = sample.points.iter().map(|&point| gap(point, query)).enumerate();
            let (nearest, _) = gaps.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
            assert_eq!(row(&stencils, n), [(nearest, 1.0)], "{}", sample.name);
        }
    }
}

#[test]
fn no_place_on_any_cell_is_nearer_than_the_projection() {
    let is_meshed = |sample: &Sample| !sample.cells.is_empty() && !sample.name.contains("a part");
    for sample in with_strays().into_iter().filter(is_meshed) {
        let stencils = sample.stencils(Method::Linear);
        for (n, &query) in sample.queries.iter().enumerate() {
            let row = row(&stencils, n);
            assert!(row.iter().all(|&(_, weight)| weight >= 0.0));
            let foot = [0, 1, 2].map(|i| row.iter().map(|&(k, w)| w * sample.points[k][i]).sum());
            let distance = gap(foot, query).sqrt();
            for cell in &sample.cells {
                let [a, b, c] = cell.map(|corner| sample.points[corner as usize]);
                for [u, v] in
                    [[0., 0.], [1., 0.], [0., 1.], [0.5, 0.], [0., 0.3], [0.6, 0.4], [0.3; 2]]
                {
                    let place = [0, 1, 2].map(|i| a[i] + u * (b[i] - a[i]) + v * (c[i] - a[i]));
                    assert!(distance <= gap(place, query).sqrt() + 1e-14, "{}", sample.name);
                }
            }
        }
    }
}

#[test]
fn linear_data_are_reproduced() {
    let on_cells = meshed().into_iter().map(|sample| (sample, Method::Linear));
    let on_points =
        bare().into_iter().flat_map(|s| [(s.clone(), Method::Linear), (s, Method::Rbf)]);
    for (sample, method) in on_cells.chain(on_points) {
        let error = linear_error(&sample, method);
        assert!(error < 1e-13, "{method:?} on {}: {error:e}", sample.name);
    }
}

#[test]
fn rows_sum_to_one_with_small_weights() {
    for (sample, method) in with_strays().iter().flat_map(|s| METHODS.map(|method| (s, method))) {
        let stencils = sample.stencils(method);
        for n in 0..sample.queries.len() {
            let row = row(&stencils, n);
            let sum: f64 = row.iter().map(|(_, weight)| weight).sum();
            let size: f64 = row.iter().map(|(_, weight)| weight.abs()).sum();
            let is_good = (sum - 1.0).abs() <= 2.0 * f64::EPSILON * size && size < 40.0;
            assert!(is_good, "{method:?} on {}: {row:?}", sample.name);
            assert!(row.is_sorted_by(|a, b| a.0 < b.0));
        }
    }
}

#[test]
fn one_point_and_no_query_work() {
    for method in METHODS {
        let sample = Sample::bare("", vec![[1.0; 3]; 3], vec![[1.0; 3], [0.0; 3]]);
        let stencils = sample.stencils(method);
        assert_eq!([row(&stencils, 0), row(&stencils, 1)], [[(0, 1.0)]; 2]);
        assert!(Sample { queries: Vec::new(), ..sample }.stencils(method).rows.ends.is_empty());
    }
}

#[test]
fn a_query_at_a_point_takes_its_value() {
    for mut sample in bare().into_iter().filter(|sample| !sample.name.contains("copies")) {
        sample.queries = sample.points.iter().copied().take(50).collect();
        for stencils in METHODS.map(|method| sample.stencils(method)) {
            (0..sample.queries.len()).for_each(|n| assert_eq!(row(&stencils, n), [(n, 1.0)]));
        }
    }
}

fn franke(point: Point) -> f64 {
    let point @ [x, y, z] = point.map(|x| 9.0 * x);
    0.75 * (-gap(point, [2.0; 3]) / 4.0).exp()
        + 0.75 * (-(x + 1.0).powi(2) / 49.0 - (y + 1.0) / 10.0 - (z + 1.0) / 10.0).exp()
        + 0.5 * (-gap(point, [7.0, 3.0, 5.0]) / 4.0).exp()
        - 0.2 * (-gap(point, [4.0, 7.0, 5.0])).exp()
}

fn franke_error(sample: &Sample, method: Method) -> f64 {
    let stencils = sample.stencils(method);
    let values: Vec<_> = sample.points.iter().map(|&point| franke(point)).collect();
    let (mut wrong, mut whole) = (0.0, 0.0);
    for (n, &query) in sample.queries.iter().enumerate() {
        let value: f64 = row(&stencils, n).iter().map(|&(k, weight)| weight * values[k]).sum();
        wrong += (value - franke(query)).powi(2);
        whole += franke(query).powi(2);
    }
    (wrong / whole).sqrt()
}

/// The limits are preCICE's errors.
#[test]
fn two_surfaces_map_closely_both_ways() {
    let warp = |x: f64| 0.3 * (TAU * x).sin() / TAU;
    let square = lattice([100, 100, 1]);
    let a: Vec<_> = square.iter().map(|&point| curved(point)).collect();
    let b: Vec<_> = square.iter().map(|&[x, y, z]| curved([x + warp(x), y - warp(y), z])).collect();
    let ways = [(&a, &b, [1.085e-2, 3.765e-4, 1.63e-7]), (&b, &a, [1.265e-2, 5.085e-4, 7.26e-7])];
    for (from, to, limits) in ways {
        let sample =
            Sample { cells: triangles(100, 100), ..Sample::bare("", from.clone(), to.clone()) };
        for (method, limit) in METHODS.into_iter().zip(limits) {
            let error = franke_error(&sample, method);
            assert!(error <= limit, "{method:?}: {error:e}");
        }
    }
}

#[test]
fn rbf_beats_linear_on_scattered_and_stretched_points() {
    let rng = &mut fastrand::Rng::with_seed(9);
    let clouds =
        [(scattered(rng, 5000, 2), 2), (lattice([400, 40, 1]), 2), (scattered(rng, 20_000, 3), 3)];
    for (points, dimensions) in clouds {
        let sample = Sample::bare("", points, scattered(rng, 1000, dimensions));
        let sample = if dimensions == 2 { sample.moved("", curved) } else { sample };
        let [linear, rbf] =
            [Method::Linear, Method::Rbf].map(|method| franke_error(&sample, method));
        assert!(rbf < 0.2 * linear, "{rbf:e} against {linear:e}");
    }
}
