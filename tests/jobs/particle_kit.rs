//! What the tests of particles share: rows by name, and deposits worked out the slow way.
//! Every rank follows all particles in a plain list, and compares those that it holds.

use std::array::from_fn;
use std::collections::BTreeMap;

use fastrand::Rng;
use seamline::{Block, DataType, Index, Particles, Region, Result, Shape, Zone};
use seamline_tests::Outcome;

use crate::chance::cut;

pub const SHAPES: [Shape; 3] = [Shape::Nearest, Shape::CloudInCell, Shape::Quadratic];

/// A position in cells, and an amount.
pub type Speck = ([f64; 3], f64);

/// A column of any type.
pub fn column(set: &Particles, name: &str) -> Result<Vec<f64>> {
    let (_, data_type) = set.columns().iter().find(|its| its.0 == name).expect("a column");
    Ok(match data_type {
        DataType::F64 => set.read::<f64>(name)?.to_vec(),
        DataType::F32 => set.read::<f32>(name)?.iter().map(|&x| x.into()).collect(),
        DataType::I64 => set.read::<i64>(name)?.iter().map(|&x| x as f64).collect(),
        DataType::I32 => set.read::<i32>(name)?.iter().map(|&x| x.into()).collect(),
        DataType::U8 => set.read::<u8>(name)?.iter().map(|&x| x.into()).collect(),
    })
}

/// The position of each particle of this rank, with 0.5 on the axes that the grid lacks.
pub fn positions(set: &Particles) -> Result<Vec<[f64; 3]>> {
    let axes = ["x", "y", "z"][..set.grid().dim()].iter().map(|name| column(set, name));
    let axes = axes.collect::<Result<Vec<_>>>()?;
    Ok((0..set.len()).map(|row| from_fn(|n| axes.get(n).map_or(0.5, |x| x[row]))).collect())
}

/// Adds this rank's share of some specks, with their numbers as ids and their amounts as `w`.
pub fn add(block: &Block, set: &Particles, specks: &[Speck]) -> Result<()> {
    let mine = || (0..specks.len()).skip(block.rank()).step_by(block.size());
    let at: Vec<_> = mine().flat_map(|n| specks[n].0[..set.grid().dim()].to_vec()).collect();
    let (ids, w): (Vec<_>, Vec<_>) = mine().map(|n| (n as i64, specks[n].1)).unzip();
    set.add(&[("position", (&at).into()), ("id", (&ids).into()), ("w", (&w).into())])
}

/// Specks at random in some cells. They lie on a lattice, so that many are on faces and all are exact.
pub fn specks(rng: &mut Rng, cells: Region, dim: usize, count: usize) -> Vec<Speck> {
    let speck = |_| {
        let along = |n: usize| f64::from(rng.i32(8 * cells.lo[n]..8 * (cells.hi[n] + 1))) / 8.0;
        let at: [f64; 3] = from_fn(along);
        (from_fn(|n| if n < dim { at[n] } else { 0.5 }), 0.5 + rng.f64())
    };
    (0..count).map(speck).collect()
}

/// A zone without bounds, and patches that are the same on any rank count, of which this rank's.
pub fn zone(rng: &mut Rng, block: &Block, dim: usize) -> (Zone, Vec<(u32, Region)>) {
    let lo: Index = from_fn(|n| if n < dim { rng.i32(-5..5) } else { 0 });
    let cells = Region { lo, hi: from_fn(|n| if n < dim { lo[n] + rng.i32(0..9) } else { 0 }) };
    let zone = Zone { periodic: from_fn(|n| n < dim && rng.bool()), ..Zone::new(cells) };
    let patches = cut(rng, cells, 4).into_iter().map(|cells| (0, cells));
    let is_mine = |_: &_| rng.u32(..) as usize % block.size() == block.rank();
    (zone, patches.filter(is_mine).collect())
}

/// The items that a speck reaches in a zone, and its weight on each, from the B-splines as books
/// write them. Items sit on nodes along the `nodal` axes.
pub fn weights(
    at: [f64; 3],
    zone: &Zone,
    dim: usize,
    nodal: [bool; 3],
    shape: Shape,
) -> Vec<(Index, f64)> {
    let along = |n: usize, item: i32| {
        let d = at[n] - f64::from(item) - if nodal[n] { 0.0 } else { 0.5 };
        match shape {
            _ if n >= dim => f64::from(item == 0),
            Shape::Nearest => f64::from((-0.5..0.5).contains(&d)),
            Shape::CloudInCell => (1.0 - d.abs()).max(0.0),
            Shape::Quadratic if d.abs() < 0.5 => 0.75 - d * d,
            Shape::Quadratic => 0.5 * (1.5 - d.abs()).max(0.0).powi(2),
        }
    };
    let near = Region::at(at.map(|x| x.floor() as i32)).grown([2; 3]).indices();
    let weighted = near.map(|item| (item, (0..3).map(|n| along(n, item[n])).product()));
    weighted.filter(|(_, w)| *w > 0.0).map(|(item, w)| (inside(item, zone, nodal), w)).collect()
}

/// The item that an index stands for: round a period, or else the nearest.
pub fn inside(item: Index, zone: &Zone, nodal: [bool; 3]) -> Index {
    let Region { lo, hi } = zone.cells;
    from_fn(|n| match zone.periodic[n] {
        true => lo[n] + (item[n] - lo[n]).rem_euclid(hi[n] - lo[n] + 1),
        false => item[n].clamp(lo[n], hi[n] + i32::from(nodal[n])),
    })
}

/// What each item gets from all specks.
pub fn deposited<F: Fn([f64; 3]) -> Vec<(Index, f64)>>(
    specks: &[Speck],
    reach: F,
) -> impl Fn(Index) -> f64 + use<F> {
    let mut sums = BTreeMap::new();
    for &(at, amount) in specks {
        reach(at).into_iter().for_each(|(item, w)| *sums.entry(item).or_insert(0.0) += w * amount);
    }
    move |item| sums.get(&item).copied().unwrap_or(0.0)
}

#[track_caller]
pub fn close(held: f64, due: f64) {
    assert!((held - due).abs() <= 1e-12 * due.abs().max(1.0), "{held} in place of {due}");
}

/// Prints a digest of something that must not depend on the rank count.
pub fn fingerprint(what: impl std::fmt::Debug) {
    use std::hash::{DefaultHasher, Hash, Hasher};
    let mut hasher = DefaultHasher::new();
    format!("{what:?}").hash(&mut hasher);
    println!("fingerprint {:x}", hasher.finish());
}

/// Prints one for each patch, of these columns in their order.
pub fn fingerprint_rows(set: &Particles, names: &[&str]) -> Result<()> {
    let columns = names.iter().map(|name| column(set, name)).collect::<Result<Vec<_>>>()?;
    let ids = set.read::<i64>("id")?;
    for bin in set.patches() {
        let rows: Vec<_> = columns.iter().map(|column| &column[bin.rows.clone()]).collect();
        fingerprint((bin.level, bin.patch.cells, &ids[bin.rows.clone()], rows));
    }
    Ok(())
}

/// The runs must have printed the same fingerprints, and some.
#[track_caller]
pub fn same_fingerprints<const N: usize>(runs: [Outcome; N]) {
    let prints = runs.each_ref().map(|run| {
        let mut prints: Vec<_> = run.after("fingerprint ").collect();
        prints.sort_unstable();
        prints
    });
    assert!(!prints[0].is_empty() && prints.iter().all(|its| *its == prints[0]), "the bits differ");
}
