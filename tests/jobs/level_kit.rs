//! What the tests of hierarchies share: fields that are set and compared by position, and random regrids.

use std::array::from_fn;

use fastrand::Rng;
use seamline::{Block, Centring, Field, Hierarchy, Index, Region, Result, View};

use crate::chance::is_nodal;

/// A position, in cells of level 0.
pub type Place = [f64; 3];

pub fn plane([x, y, z]: Place) -> f64 {
    3.0 + 0.5 * x - 0.25 * y + 0.125 * z
}

/// A value from 0 to 1 that has nothing to do with its neighbours'.
pub fn noise(place: Place) -> f64 {
    Rng::with_seed(place.iter().fold(1, |seed: u64, x| seed.rotate_left(21) ^ x.to_bits())).f64()
}

/// How many cells of a level lie along each axis of one of level 0.
pub fn scale(mesh: &Hierarchy, level: usize) -> Index {
    (0..level)
        .map(|below| mesh.ratio(below).expect("a level"))
        .fold([1; 3], |a, b| from_fn(|n| a[n] * b[n]))
}

fn place(scale: Index, centring: Centring, view: &View<'_, f64>, at: Index) -> Place {
    from_fn(|n| {
        (f64::from(at[n]) + if is_nodal(centring, view.part(), n) { 0.0 } else { 0.5 })
            / f64::from(scale[n])
    })
}

/// Sets every item of the first `levels` levels, ghosts included.
pub fn paint(
    mesh: &Hierarchy,
    field: &Field<f64>,
    levels: usize,
    value: impl Fn(Place) -> f64,
) -> Result<()> {
    for level in 0..levels.min(mesh.levels()) {
        for mut patch in field.level(level)?.write()?.patches() {
            for at in patch.region().indices() {
                patch[at] = value(place(scale(mesh, level), field.header().centring, &patch, at));
            }
        }
    }
    Ok(())
}

/// Calls `visit` with the level, the position and the value of every item, ghosts included if asked.
pub fn each(
    mesh: &Hierarchy,
    field: &Field<f64>,
    with_ghosts: bool,
    mut visit: impl FnMut(usize, Place, f64),
) -> Result<()> {
    for level in 0..mesh.levels() {
        for patch in field.level(level)?.read()?.patches() {
            for at in if with_ghosts { patch.region() } else { patch.valid() }.indices() {
                visit(
                    level,
                    place(scale(mesh, level), field.header().centring, &patch, at),
                    patch[at],
                );
            }
        }
    }
    Ok(())
}

/// Refines a few random balls, the same on every rank, and checks that every tag has been covered.
pub fn regrid_at_random(block: &Block, mesh: &Hierarchy, rng: &mut Rng) -> Result<()> {
    let (all, dim) = (mesh.floor_plan().zones()[0].cells, mesh.dim());
    let mut ball = || -> (Place, f64) {
        (
            from_fn(|n| f64::from(all.lo[n]) + rng.f64() * all.extents()[n] as f64),
            1.0 + 2.0 * rng.f64(),
        )
    };
    let balls = [ball(), ball()];
    let is_inside = |at: Place| {
        balls
            .iter()
            .any(|(middle, r)| (0..dim).map(|n| (at[n] - middle[n]).powi(2)).sum::<f64>() < r * r)
    };
    let tags = block.field(&format!("tags {}", rng.get_seed()), mesh).allocate::<f64>()?;
    paint(mesh, &tags, usize::MAX, |at| is_inside(at).into())?;
    let mut tagged = Vec::new();
    each(mesh, &tags, false, |level, at, tag| tagged.extend((tag > 0.0).then_some((level, at))))?;
    mesh.regrid(&tags)?;
    for (level, at) in tagged.into_iter().filter(|(level, _)| level + 1 < mesh.max_levels()) {
        let cell =
            Region::at(from_fn(|n| (at[n] * f64::from(scale(mesh, level + 1)[n])).floor() as i32));
        let patches = mesh.level(level + 1)?.floor_plan().clone();
        assert!(
            patches.patches().iter().any(|patch| patch.cells.encloses(&cell)),
            "{at:?} is tagged on level {level}"
        );
    }
    Ok(())
}

#[track_caller]
pub fn assert_near(held: f64, due: f64, tolerance: f64) {
    assert!((held - due).abs() <= tolerance * due.abs().max(1.0), "{held} in place of {due}");
}
