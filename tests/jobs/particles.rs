//! Particles within one block: every id exists exactly once whatever moves, in an order that the
//! ranks have no say in, and a mistake loses nothing.

use std::array::from_fn;

use fastrand::Rng;
use seamline::DataType::{F32, F64, I32, U8};
use seamline::{Bounds, Intent, Max, Particles, Region, Result, Shape, Sum, Zone};
use seamline_tests::solver;

use crate::kit::{case, job, refused, run_out};
use crate::particle_kit::{
    Speck, add, close, column, fingerprint, fingerprint_rows, positions, same_fingerprints, specks,
    zone,
};

/// The set must hold just the specks that are left, each in its patch.
fn expect_specks(set: &Particles, specks: &[Option<Speck>]) -> Result<()> {
    let (at, w, ids) = (positions(set)?, column(set, "w")?, set.read::<i64>("id")?.to_vec());
    let mut end = 0;
    for bin in set.patches() {
        let holds = |at: [f64; 3]| bin.patch.cells.contains(at.map(|x| x.floor() as i32));
        let due = (0..specks.len()).filter(|&n| specks[n].is_some_and(|(at, _)| holds(at)));
        let mut held: Vec<_> = bin.rows.clone().map(|row| ids[row] as usize).collect();
        held.sort_unstable();
        assert_eq!(held, due.collect::<Vec<_>>());
        bin.rows
            .clone()
            .for_each(|row| assert_eq!(Some((at[row], w[row])), specks[ids[row] as usize]));
        end = bin.rows.end;
    }
    assert_eq!((end, set.count()?), (set.len(), specks.iter().flatten().count() as u64));
    Ok(())
}

#[test]
fn particles_in_random_motion_exist_once_and_in_one_order() {
    solver(|block| {
        for seed in 0..24 {
            let (rng, dim, is_single) =
                (&mut Rng::with_seed(seed), 1 + seed as usize % 3, seed % 2 == 0);
            let (zone, patches) = zone(rng, block, dim);
            let grid = block.grid_of_zones(dim, vec![zone.clone()]).patches(patches).build()?;
            let set = block
                .particles(&format!("set{seed}"), &grid)
                .attribute("w", F64)
                .attribute("age", U8);
            let set = set.positions(if is_single { F32 } else { F64 }).build()?;
            let first = specks(rng, zone.cells, dim, 400);
            add(block, &set, &first)?;
            let mut specks: Vec<_> = first.into_iter().map(Some).collect();
            for round in 0..8 {
                // Most stay, some take a step and some a jump, and a drift fills some patches.
                let mut step = |_| match rng.u32(..20) {
                    0 => f64::from(rng.i32(-400..400)) / 8.0,
                    1..4 => f64::from(rng.i32(-4..12)) / 8.0,
                    _ => 0.0,
                };
                let steps: Vec<[f64; 3]> = specks.iter().map(|_| from_fn(&mut step)).collect();
                let ids = set.read::<i64>("id")?.to_vec();
                for (n, name) in ["x", "y", "z"][..dim].iter().enumerate() {
                    let steps = ids.iter().map(|&id| steps[id as usize][n]);
                    match is_single {
                        true => set
                            .write::<f32>(name)?
                            .iter_mut()
                            .zip(steps)
                            .for_each(|(x, d)| *x += d as f32),
                        false => {
                            set.write::<f64>(name)?.iter_mut().zip(steps).for_each(|(x, d)| *x += d)
                        }
                    }
                }
                set.write::<u8>("age")?.iter_mut().for_each(|age| *age += 1);
                let is_doomed = |id: usize| round % 3 == 1 && id % 16 == round;
                set.remove(&ids.iter().map(|&id| is_doomed(id as usize)).collect::<Vec<_>>())?;
                let mut lost = 0;
                for (id, speck) in specks.iter_mut().enumerate() {
                    let Some((at, w)) = speck.take().filter(|_| !is_doomed(id)) else { continue };
                    let at: [f64; 3] = from_fn(|n| {
                        let (x, lo) = (
                            at[n] + if n < dim { steps[id][n] } else { 0.0 },
                            f64::from(zone.cells.lo[n]),
                        );
                        if zone.periodic[n] {
                            lo + (x - lo).rem_euclid(zone.cells.extents()[n] as f64)
                        } else {
                            x
                        }
                    });
                    *speck = zone.cells.contains(at.map(|x| x.floor() as i32)).then_some((at, w));
                    lost += u64::from(speck.is_none());
                }
                assert_eq!(set.redistribute()?, lost);
                if round == 5 {
                    set.sort()?;
                    let cells: Vec<_> = positions(&set)?
                        .iter()
                        .map(|at| [2, 1, 0].map(|n| at[n].floor() as i32))
                        .collect();
                    assert!(set.patches().into_iter().all(|bin| cells[bin.rows].is_sorted()));
                }
                expect_specks(&set, &specks)?;
                assert!(set.read::<u8>("age")?.iter().all(|&age| usize::from(age) == round + 1));
            }
            fingerprint_rows(&set, &["x"])?;
            let amounts = || specks.iter().flatten().map(|(_, w)| *w);
            close(set.sum("w")?, amounts().sum());
            assert_eq!(set.min("w")?, amounts().fold(f64::INFINITY, f64::min));
            let w = column(&set, "w")?;
            let (Sum(squares), Max(most)) =
                set.reduce(|row| (Sum(w[row] * w[row]), Max(w[row])))?;
            assert_eq!((most, set.max("w")?), (amounts().fold(f64::NEG_INFINITY, f64::max), most));
            if block.rank() == 0 {
                fingerprint(squares);
            }
        }
        run_out(block)
    });
    let case = case(1, &["a"], "");
    same_fingerprints([(1, 2), (4, 1)].map(|(ranks, threads)| {
        job(&case, &[ranks]).set(&format!("blocks.a.threads={threads}")).succeeds()
    }));
}

#[test]
fn no_particle_is_lost_to_rounding_at_an_edge() {
    solver(|block| {
        for (n, (lower, upper)) in
            [(0.1, 0.7), (0.0, 1.0), (-1e-3, 0.3), (0.7, -0.1)].into_iter().enumerate()
        {
            let grid =
                block.grid([21]).bounds([lower], [upper]).periodic([true]).max_patch(4).build()?;
            let count = block.field(&format!("count{n}"), &grid).allocate::<f64>()?;
            for precision in [F32, F64] {
                let set = block
                    .particles(&format!("{precision}-{n}"), &grid)
                    .positions(precision)
                    .build()?;
                let faces = (-21..=42).map(|i| lower + (upper - lower) * f64::from(i) / 21.0);
                let near = |x: f64| {
                    [
                        x,
                        x.next_up(),
                        x.next_down(),
                        (x as f32).next_up().into(),
                        (x as f32).next_down().into(),
                    ]
                };
                let x: Vec<_> = faces.flat_map(near).chain([-1e-30, 1e30, -1e30]).collect();
                set.add(&[("x", (&x).into())])?;
                assert_eq!(
                    (set.redistribute()?, set.count()?),
                    (0, (x.len() * block.size()) as u64)
                );
                assert!(
                    column(&set, "x")?
                        .iter()
                        .all(|&x| x != upper && (x - lower) * (upper - x) >= 0.0)
                );
                set.deposit(None, &count, Shape::Quadratic)?;
                close(count.sum()?, set.count()? as f64);
            }
        }
        // Zones side by side hand particles over, also those on the face between them.
        let zone = |lower: f64, upper: f64| Zone {
            bounds: Some(Bounds { lower: [lower, 0.0, 0.0], upper: [upper, 0.0, 0.0] }),
            ..Zone::new(Region::new([0], [6]))
        };
        let grid = block.grid_of_zones(1, vec![zone(0.0, 0.3), zone(0.3, 1.0)]).build()?;
        let set = block.particles("zoned", &grid).build()?;
        set.add(&[("x", (&[0.3f64.next_down(), 0.3, 0.9, 1.0]).into())])?;
        assert_eq!(set.redistribute()?, block.size() as u64);
        assert_eq!(set.sum("zone")?, 2.0 * block.size() as f64);
        run_out(block)
    });
    job(&case(1, &["a"], ""), &[2]).succeeds();
}

#[test]
fn ids_of_particles_differ_between_ranks_sets_blocks_and_runs() {
    solver(|block| {
        let grid = block.grid([4]).max_patch(1).build()?;
        let [first, second] = ["first", "second"].map(|name| block.particles(name, &grid).build());
        let (first, second) = (first?, second?);
        let saved: Vec<i64> = block.param_or(&format!("saved{}", block.rank()), Vec::new())?;
        first.add(&[("x", (&vec![1.5; saved.len()]).into()), ("id", (&saved).into())])?;
        first.redistribute()?;
        for set in [&first, &second, &first] {
            set.add(&[("x", (&[0.5, 3.5]).into())])?;
            set.redistribute()?;
        }
        for set in [first, second] {
            set.read::<i64>("id")?
                .iter()
                .for_each(|id| println!("particle of {} {id}", block.name()));
        }
        run_out(block)
    });
    let distinct = |run: &seamline_tests::Outcome| {
        let ids = run.after("particle of ").map(|line| line[2..].to_owned());
        ids.collect::<std::collections::BTreeSet<_>>().len()
    };
    let run = job(&case(1, &["a", "b"], ""), &[3, 1]).succeeds();
    assert_eq!(distinct(&run), 4 * 6);
    let saved = run.after("particle of a ").collect::<Vec<_>>().join(",");
    let again = job(&case(1, &["a"], ""), &[2]).set(&format!("blocks.a.params.saved1=[{saved}]"));
    assert_eq!(distinct(&again.succeeds()), 3 * 6 + 2 * 6);
}

#[test]
#[allow(unsafe_code)]
fn mistakes_with_particles_are_explained_and_lose_nothing() {
    solver(|block| {
        let grid = block.grid([8, 8]).max_patch(4).build()?;
        let ions = || block.particles("ions", &grid).attribute("w", F64).attribute("kind", I32);
        refused(ions().attribute("x", F64).build(), "that name is taken");
        refused(ions().aligned(["w", "kind"]).build(), "a vector is 2 to 3 attributes");
        let far = block.grid([8]).bounds([1e9], [1e9 + 1.0]).build()?;
        refused(block.particles("far", &far).positions(F32).build(), "cannot tell the cells");
        let set = ions().build()?;
        refused(ions().build(), "already has");
        let first = specks(&mut Rng::with_seed(1), Region::new([0, 0], [7, 7]), 2, 50);
        add(block, &set, &first)?;
        set.redistribute()?;

        let (one, two) = (|| (&[1.0]).into(), || (&[1.0, 2.0]).into());
        refused(set.add(&[("x", one())]), "need y");
        refused(set.add(&[("x", one()), ("y", two())]), "y has 2 values, but 1 particles need 1");
        refused(set.add(&[("position", two()), ("x", one())]), "x is given twice");
        refused(
            set.add(&[("position", two()), ("kind", one())]),
            "kind holds i32, but was given f64",
        );
        refused(
            set.add(&[("position", (&[1.0, f64::NAN]).into())]),
            "new particle 0 lies at [1.0, NaN]",
        );
        refused(set.read::<f64>("kinds"), "did you mean \"kind\"?");
        refused(set.read::<f32>("w"), "w holds f64, not f32");
        refused(set.write::<i64>("id"), "ids cannot be written");
        refused(set.remove(&[]), "got 0 marks");
        let whole = block.field("whole", &grid).allocate::<i32>()?;
        refused(set.deposit("w", &whole, Shape::Nearest), "a deposit needs f64 or f32");
        refused(set.gather(&whole, "x", Shape::Nearest), "cannot write x");
        let other = block.field("other", &far).allocate::<f64>()?;
        refused(set.deposit("w", &other, Shape::Nearest), "lies on other patches");

        // One rank's mistake reaches all.
        let open = (block.rank() == 1).then(|| set.read::<f64>("w"));
        refused(set.redistribute(), "column w is still open");
        drop(open);
        let x = set.read::<f64>("x")?.to_vec();
        set.write::<f64>("x")?.iter_mut().for_each(|x| *x = 7.9 - *x);
        if block.rank() == 1 {
            set.write::<f64>("x")?[0] = f64::NAN;
        }
        refused(set.redistribute(), "lies at [NaN,");
        set.write::<f64>("x")?.copy_from_slice(&x);
        set.redistribute()?;
        expect_specks(&set, &first.into_iter().map(Some).collect::<Vec<_>>())?;

        // Another language writes without saying so, and its view outlives a resizing.
        let raw = set.raw("x", Intent::Write)?;
        set.redistribute()?;
        // SAFETY: this rank has particles, and `raw` keeps their memory.
        unsafe { *raw.address.cast::<f64>() = -1.0 };
        assert_eq!(set.redistribute()?, 2);
        let before = set.read::<f64>("x")?.to_vec();
        set.add(&[("position", (&vec![1.0; 200_000]).into())])?;
        assert_ne!(set.raw("x", Intent::Read)?.address, raw.address);
        // SAFETY: as above.
        let seen = unsafe { std::slice::from_raw_parts(raw.address.cast::<f64>(), before.len()) };
        assert_eq!(seen, before);
        run_out(block)
    });
    job(&case(1, &["a"], ""), &[2]).succeeds();
}
