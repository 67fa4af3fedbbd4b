//! A row depends on nothing but its query and what lies within its reach, to the last bit.

use fastrand::Rng;
use seamline_blocks::Threads;
use seamline_mappings::stencils::{Method, Stencils};

use crate::clouds::*;

type Outcome = (Vec<(usize, u64)>, Option<usize>);

/// A row and its stray's nearest point, with points called by `name`.
fn outcome(stencils: &Stencils, n: usize, name: impl Fn(usize) -> usize) -> Outcome {
    let row: Vec<_> = row(stencils, n).iter().map(|&(k, w)| (name(k), w.to_bits())).collect();
    let stray = stencils.strays.iter().find(|stray| stray.0 as usize == n);
    (row, stray.map(|stray| name(stray.1 as usize)))
}

/// What lies within `reach` of `centre` and a `share` of the rest, and the old numbers of its points.
fn cut(
    sample: &Sample,
    centre: Point,
    reach: f32,
    share: f64,
    rng: &mut Rng,
) -> (Sample, Vec<usize>) {
    let is_near = |point: Point| gap(point, centre).sqrt() <= f64::from(reach);
    let mut is_kept: Vec<_> =
        sample.points.iter().map(|&p| is_near(p) || rng.f64() < share).collect();
    let mut cells = sample.cells.clone();
    cells.retain(|cell| {
        let [a, b, c] = cell.map(|corner| sample.points[corner as usize]);
        let in_box = |i: usize| centre[i].clamp(a[i].min(b[i]).min(c[i]), a[i].max(b[i]).max(c[i]));
        is_near([0, 1, 2].map(in_box)) || rng.f64() < share
    });
    rng.shuffle(&mut cells);
    cells.as_flattened().iter().for_each(|&corner| is_kept[corner as usize] = true);
    let numbers: Vec<_> = (0..is_kept.len()).filter(|&n| is_kept[n]).collect();
    for corner in cells.as_flattened_mut() {
        *corner = numbers.binary_search(&(*corner as usize)).unwrap() as u32;
    }
    let points = numbers.iter().map(|&n| sample.points[n]).collect();
    (Sample { name: sample.name.clone(), points, cells, queries: vec![centre] }, numbers)
}

#[test]
fn a_cloud_cut_to_the_reach_gives_the_same_row() {
    let rng = &mut Rng::with_seed(1);
    for (sample, method) in with_strays().iter().flat_map(|s| METHODS.map(|method| (s, method))) {
        let whole = sample.stencils(method);
        for n in (rng.usize(..7)..sample.queries.len()).step_by(7) {
            let share = [0.0, 0.0, 0.1][n % 3];
            let (part, numbers) = cut(sample, sample.queries[n], whole.reach[n], share, rng);
            let part = part.stencils(method);
            let context = format!("{method:?} on {}, query {n}", sample.name);
            assert_eq!(outcome(&part, 0, |k| numbers[k]), outcome(&whole, n, |k| k), "{context}");
            assert_eq!(part.reach[0], whole.reach[n], "{context}");
        }
    }
}

#[test]
fn a_cloud_cut_to_the_reach_covers_the_same() {
    let rng = &mut Rng::with_seed(2);
    for sample in with_strays() {
        let cloud = sample.cloud();
        let nearest = sample.stencils(Method::Nearest).rows.columns;
        for (&point, &other) in nearest.iter().zip(&sample.queries).step_by(9) {
            let own = cloud.position(point);
            let whole = cloud.covers(own, other);
            let (part, _) = cut(&sample, own, whole.1, 0.0, rng);
            assert_eq!(part.cloud().covers(own, other), whole, "{}", sample.name);
        }
    }
}

#[test]
fn other_queries_and_threads_make_no_difference() {
    let (rng, threads) = (&mut Rng::with_seed(3), Threads::new(3));
    for (sample, method) in with_strays().iter().step_by(3).flat_map(|s| METHODS.map(|m| (s, m))) {
        let whole = sample.stencils(method);
        let half = sample.queries.len() / 2;
        let chosen: Vec<_> = (0..2500).map(|_| rng.usize(..half)).collect();
        let queries: Vec<_> = chosen.iter().map(|&n| sample.queries[n]).collect();
        let some = sample.cloud().stencils(method, &queries, &threads);
        assert!(some.strays.is_sorted());
        for (at, &n) in chosen.iter().enumerate() {
            assert_eq!(outcome(&some, at, |k| k), outcome(&whole, n, |k| k), "{}", sample.name);
        }
    }
}

#[test]
fn ordinary_queries_reach_a_few_spacings() {
    let queries = scattered(&mut Rng::with_seed(4), 500, 2);
    let sample = Sample::bare("", lattice([51, 51, 1]), queries).moved("", curved);
    let meshed = Sample { cells: triangles(51, 51), ..sample.clone() };
    for (sample, method) in [&sample, &meshed].iter().flat_map(|s| METHODS.map(|m| (s, m))) {
        assert!(
            sample.stencils(method).reach.iter().all(|&reach| reach < 8.0 / 50.0),
            "{method:?}"
        );
    }
}
