//! Franke's function between two curved surfaces, by each map by position: as close as preCICE
//! brings it, and with the same bits on any ranks.

use std::collections::BTreeMap;
use std::f64::consts::{PI, TAU};

use seamline::{Block, Result};
use seamline_tests::solver;

use crate::kit::{case, job, run_out, set};

const MAPS: [&str; 3] = ["nearest", "linear", "rbf"];

/// Block a has an even square of points under its surface, and block b a warped one.
fn position(block: &str, side: i64, id: i64) -> [f64; 3] {
    let [u, v] = [id % side, id / side].map(|index| index as f64 / (side - 1) as f64);
    let warp = if block == "a" { 0.0 } else { 0.3 / TAU };
    let (x, y) = (u + warp * (TAU * u).sin(), v - warp * (TAU * v).sin());
    [x, y, 0.5 + 0.25 * (PI * x).sin() * (PI * y).cos()]
}

fn franke(point: [f64; 3]) -> f64 {
    let [x, y, z] = point.map(|x| 9.0 * x);
    let bump = |a: f64, b: f64, c: f64| -(x - a).powi(2) - (y - b).powi(2) - (z - c).powi(2);
    0.75 * (bump(2.0, 2.0, 2.0) / 4.0).exp()
        + 0.75 * (-(x + 1.0).powi(2) / 49.0 - (y + 1.0) / 10.0 - (z + 1.0) / 10.0).exp()
        + 0.5 * (bump(7.0, 3.0, 5.0) / 4.0).exp()
        - 0.2 * bump(4.0, 7.0, 5.0).exp()
}

/// Leaves each id's three values in a file of its rank.
fn surface(block: &Block) -> Result<()> {
    let side: i64 = block.param("side")?;
    // The blocks are cut into strips across each other, and neighbouring ranks share an edge.
    let edge = |rank: usize| (side - 1) * rank as i64 / block.size() as i64;
    let strip = edge(block.rank())..=edge(block.rank() + 1);
    let is_mine =
        |id: &i64| strip.contains(&if block.name() == "a" { id / side } else { id % side });
    let ids: Vec<_> = (0..side * side).rev().filter(is_mine).collect();
    let corners = (0..side * (side - 1)).filter(|n| n % side < side - 1);
    let triangles = corners.flat_map(|n| [[n, n + 1, n + side + 1], [n + side + 1, n + side, n]]);
    let triangles: Vec<_> = triangles.filter(|corners| corners.iter().all(is_mine)).collect();
    let coords: Vec<_> = ids.iter().map(|&id| position(block.name(), side, id)).collect();
    let points = block.points(ids.clone()).coords(coords.clone()).triangles(triangles).build()?;
    let field = |name| block.field(name, &points).allocate::<f64>();
    if block.name() == "a" {
        set(&field("u")?, |[n, ..], _| franke(coords[n as usize]))?;
        return run_out(block);
    }
    let fields = MAPS.into_iter().map(field).collect::<Result<Vec<_>>>()?;
    run_out(block)?;
    let mut records: Vec<_> = ids.iter().map(|&id| [id as f64; 4]).collect();
    for (map, field) in fields.iter().enumerate() {
        for patch in field.read()?.patches() {
            patch.valid().indices().for_each(|at| records[at[0] as usize][1 + map] = patch[at]);
        }
    }
    let bytes: Vec<_> = records.as_flattened().iter().flat_map(|x| x.to_le_bytes()).collect();
    std::fs::write(block.output().join(format!("values-{}", block.rank())), bytes).expect("a file");
    Ok(())
}

/// What each point of b gets by each map.
fn mapped(side: i64, ranks: [usize; 2], route: &str) -> BTreeMap<i64, [f64; 3]> {
    let links = MAPS.map(|map| format!("{{ from = 'a.u', to = 'b.{map}', map = '{map}' }},"));
    let job = job(&case(1, &["a", "b"], &links.concat()), &ranks).env("SEAMLINE_ROUTE", route);
    let sized = |block| format!("blocks.{block}.params.side={side}");
    let outcome = job.set(&sized("a")).set(&sized("b")).succeeds();
    let mut all = BTreeMap::new();
    for rank in 0..ranks[1] {
        let bytes = std::fs::read(outcome.output().join(format!("values-{rank}"))).unwrap();
        let numbers: Vec<_> = bytes.as_chunks().0.iter().map(|&x| f64::from_le_bytes(x)).collect();
        for &[id, values @ ..] in numbers.as_chunks::<4>().0 {
            assert_eq!(*all.entry(id as i64).or_insert(values), values, "the copies of id {id}");
        }
    }
    assert_eq!(all.len() as i64, side * side);
    all
}

/// The limits are preCICE's relative errors, to three digits.
fn assert_close(values: &BTreeMap<i64, [f64; 3]>, side: i64, limits: [f64; 3]) {
    let exact: Vec<_> = values.keys().map(|&id| franke(position("b", side, id))).collect();
    let whole: f64 = exact.iter().map(|x| x * x).sum();
    for (map, limit) in limits.into_iter().enumerate() {
        let wrong: f64 = values.values().zip(&exact).map(|(got, x)| (got[map] - x).powi(2)).sum();
        let error: f64 = format!("{:.2e}", (wrong / whole).sqrt()).parse().unwrap();
        assert!(error <= limit, "{} is off by {error:e}", MAPS[map]);
    }
}

#[test]
fn any_ranks_give_the_same_close_values() {
    solver(surface);
    let alone = mapped(100, [1, 1], "");
    assert_close(&alone, 100, [1.08e-2, 3.76e-4, 1.63e-7]);
    for (ranks, route) in [([2, 3], ""), ([3, 2], "mpi"), ([4, 1], ""), ([1, 4], ""), ([4, 4], "")]
    {
        let values = mapped(100, ranks, route);
        assert_eq!(values.iter().find(|(id, got)| alone[id] != **got), None, "on {ranks:?} ranks");
    }
}

#[test]
fn finer_surfaces_give_closer_values() {
    solver(surface);
    assert_close(&mapped(316, [2, 2], ""), 316, [3.07e-3, 3.33e-5, 1.26e-8]);
}
