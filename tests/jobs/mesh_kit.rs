//! What the tests of maps with weights share: meshes that are the same on any rank count, fields
//! that are set and compared by position, and a digest of their bits.

use fastrand::Rng;
use seamline::{Block, Centring, Element, Field, Grid, Index, Result};
use seamline_tests::Outcome;

pub type Xyz = [f64; 3];

/// A linear function, which `linear` and `rbf` must reproduce.
pub fn plane([x, y, z]: Xyz) -> f64 {
    3.0 + 2.0 * x - 1.5 * y + 0.5 * z
}

pub fn wave([x, y, _]: Xyz) -> f64 {
    2.0 + (5.0 * x).sin() * (3.0 * y).cos()
}

/// `m` by `m` points over the unit square, with ids from 0, those inside shaken by a seed.
pub fn square(m: usize, seed: u64) -> Vec<Xyz> {
    let mut rng = Rng::with_seed(seed);
    let mut along = |n: usize| {
        let shake = if n == 0 || n == m - 1 { 0.0 } else { 0.6 * (rng.f64() - 0.5) };
        (n as f64 + shake) / (m - 1) as f64
    };
    (0..m * m).map(|id| [along(id % m), along(id / m), 0.0]).collect()
}

/// This rank's share of a [`square`] of triangles: strips that share their edges, in a shuffled order.
/// The last of three or more ranks has nothing.
pub fn share(block: &Block, all: &[Xyz], has_triangles: bool) -> Result<Grid> {
    let (m, ranks) = (all.len().isqrt() as i64, block.size() as i64);
    let (ranks, rank) = (if ranks > 2 { ranks - 1 } else { ranks }, block.rank() as i64);
    let rows = (m - 1) * rank / ranks..if rank < ranks { (m - 1) * (rank + 1) / ranks } else { 0 };
    let corners = rows.flat_map(|j| (0..m - 1).map(move |i| i + m * j));
    let triangles: Vec<_> =
        corners.flat_map(|n| [[n, n + 1, n + m], [n + 1, n + m + 1, n + m]]).collect();
    let mut ids = triangles.as_flattened().to_vec();
    ids.sort_unstable();
    ids.dedup();
    Rng::with_seed(rank as u64).shuffle(&mut ids);
    let coords: Vec<_> = ids.iter().map(|&id| all[id as usize]).collect();
    block
        .points(ids)
        .coords(coords)
        .triangles(if has_triangles { triangles } else { Vec::new() })
        .build()
}

/// The position of an item: a point, a node or the centre of a cell.
pub fn position(grid: &Grid, centring: Centring, zone: u32, at: Index) -> Xyz {
    if let Some(points) = grid.points() {
        return points.coords().get(at[0] as usize).copied().unwrap_or_default();
    }
    let hi =
        std::array::from_fn(|n| at[n] + i32::from(n < grid.dim() && centring == Centring::Cell));
    let nodes = seamline::Region { lo: at, hi };
    let sum = |n: usize| {
        nodes.indices().map(|node| grid.node(zone, node).expect("a node")[n]).sum::<f64>()
    };
    std::array::from_fn(|n| sum(n) / nodes.len() as f64)
}

/// Calls `visit` with each valid value, its position, and its id or its first index.
pub fn visit<T: Element>(field: &Field<T>, mut visit: impl FnMut(&mut T, Xyz, i64)) -> Result<()> {
    let (grid, centring) = (field.grid(), field.header().centring);
    for mut patch in field.write()?.patches() {
        for (c, at) in patch
            .components()
            .flat_map(|c| patch.valid().indices().map(move |at| (c, at)))
            .collect::<Vec<_>>()
        {
            let id = grid.points().map_or(at[0].into(), |points| points.ids()[at[0] as usize]);
            let xyz = position(grid, centring, patch.zone(), at);
            visit(&mut patch[(at, c)], xyz, id);
        }
    }
    Ok(())
}

pub fn fill<T: Element>(field: &Field<T>, value: impl Fn(Xyz) -> f64) -> Result<()> {
    visit(field, |held, xyz, _| *held = T::from_f64(value(xyz)))
}

#[track_caller]
pub fn compare<T: Element>(
    field: &Field<T>,
    tolerance: f64,
    value: impl Fn(Xyz) -> f64,
) -> Result<()> {
    let mut wrong = None;
    visit(field, |held, xyz, _| {
        let is_near = (held.to_f64() - value(xyz)).abs() <= tolerance;
        wrong = wrong.or((!is_near).then(|| (held.to_f64(), xyz, value(xyz))));
    })?;
    assert_eq!(wrong, None, "what {} holds, where, and what it should", field.header().name);
    Ok(())
}

/// Prints a digest of each item's bits, which [`digests`] collects over all ranks.
pub fn print_bits(field: &Field<f64>) -> Result<()> {
    let mut digests = Vec::new();
    visit(field, |held, [x, y, _], _| {
        digests.push(
            (held.to_bits() ^ x.to_bits().rotate_left(21) ^ y.to_bits().rotate_left(42))
                % 1_000_003,
        );
    })?;
    for some in digests.chunks(100) {
        println!(
            "bits: {} {}",
            field.header().name,
            some.iter().map(|n| format!("{n} ")).collect::<String>()
        );
    }
    Ok(())
}

pub fn digests(outcome: &Outcome) -> std::collections::BTreeSet<(&str, &str)> {
    let lines = outcome.after("bits:").filter_map(|line| line.split_once(' '));
    lines.flat_map(|(name, all)| all.split(' ').map(move |digest| (name, digest))).collect()
}

/// Links from fields of `a` to fields of `b`, each given as "source target rest of the table".
pub fn links(each: &[&str]) -> String {
    let link = |text: &&str| {
        let [from, to, rest] = text.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            panic!("three parts")
        };
        format!("{{ from = 'a.{from}', to = 'b.{to}', {rest} }},\n")
    };
    each.iter().map(link).collect()
}
