//! Hierarchies within one block: regrids, ghosts from two levels and two times, refluxing, and the
//! levels of a solver with its own refinement.

use fastrand::Rng;
use seamline::{
    Block, Centring, Field, FluxRegister, Hierarchy, Region, Result, Shared, SolverArray,
    parallel_for,
};
use seamline_tests::solver;

use crate::kit::{case, job, refused, run_out};
use crate::level_kit::{Place, assert_near, each, noise, paint, plane, regrid_at_random, scale};

/// Runs the calling test as one block on each rank count. What it prints after "bits:" must not differ.
fn same_on(ranks: &[usize]) {
    let run = |&ranks: &usize| {
        let outcome = job(&case(1, &["a"], ""), &[ranks]).succeeds();
        outcome.after("bits:").map(String::from).collect::<Vec<_>>()
    };
    let all: Vec<_> = ranks.iter().map(run).collect();
    assert!(!all[0].is_empty() && all.iter().all(|bits| *bits == all[0]), "{all:?}");
}

/// Prints a number that any change to a bit of any level would show in.
fn print_bits(block: &Block, field: &Field<f64>) -> Result<()> {
    for level in 0..field.levels() {
        let seamline::Sum(bits) = block.reduce(field.level(level)?.read()?, |at, u| {
            seamline::Sum((u[at].to_bits() % 1009) as f64 * f64::from(at[0] + 3 * at[1] + 7))
        })?;
        if block.rank() == 0 {
            println!("bits: {bits}");
        }
    }
    Ok(())
}

#[test]
fn random_regrids_keep_totals_bounds_and_planes() {
    solver(|block| {
        let mut rng = Rng::with_seed(7);
        for (shape, ratios) in [
            (&[20, 14][..], [&[2, 2][..], &[3, 3]]),
            (&[9, 8, 7], [&[4, 3, 4], &[2, 1, 2]]),
            (&[40], [&[5], &[2]]),
        ] {
            let dim = shape.len();
            let base = block.grid(shape).max_patch(6).build()?;
            let mesh = block.hierarchy(&base).refine_per_axis(ratios[0]).refine_per_axis(ratios[1]);
            let mesh = mesh.max_patch(24).blocking(dim % 3 + 1).buffer(dim % 2).build()?;
            let field = |name: &str| block.field(&format!("{name}{dim}"), &mesh).ghosts(2);
            let rough = field("rough").allocate::<f64>()?;
            let amounts = field("amounts").extensive(Shared::Equal).allocate::<f64>()?;
            let planes = [Centring::Cell, Centring::Node, Centring::Faces, Centring::Edges];
            let planes = planes
                .map(|centring| field(&centring.to_string()).centring(centring).allocate::<f64>());
            let planes = planes.into_iter().collect::<Result<Vec<_>>>()?;
            let flat =
                |at: Place| plane(std::array::from_fn(|n| if n < dim { at[n] } else { 0.0 }));
            planes.iter().try_for_each(|field| paint(&mesh, field, 1, flat))?;
            let mut deepest = 0;
            for round in 0..6 {
                for field in [&rough, &amounts] {
                    paint(&mesh, field, usize::MAX, noise)?;
                }
                let totals = [rough.sum()?, amounts.sum()?];
                regrid_at_random(block, &mesh, &mut rng)?;
                if round % 3 == 2 {
                    let levels = (0..mesh.levels())
                        .map(|level| mesh.level(level))
                        .collect::<Result<Vec<_>>>()?;
                    let patches = levels.iter().flat_map(|level| level.patches());
                    mesh.rebalance(
                        &patches
                            .map(|patch| f64::from(patch.cells.lo[0].pow(2)))
                            .collect::<Vec<_>>(),
                    )?;
                }
                assert_near(rough.sum()?, totals[0], 1e-14);
                assert_near(amounts.sum()?, totals[1], 1e-14);
                assert!(rough.min()? >= -1e-15 && rough.max()? <= 1.0 + 1e-15);
                rough.average_down()?;
                assert_near(rough.level(0)?.sum()?, totals[0], 1e-14);
                print_bits(block, &rough)?;
                deepest = deepest.max(mesh.levels());
                for field in &planes {
                    field.average_down()?;
                    field.fill_ghosts()?;
                    each(&mesh, field, true, |_, at, value| assert_near(value, flat(at), 1e-13))?;
                }
            }
            assert_eq!(deepest, 3);
        }
        run_out(block)
    });
    same_on(&[1, 3]);
}

#[test]
fn ghosts_come_from_two_levels_and_two_times_and_cross_seams() {
    solver(|block| {
        // The second zone lies to the right of the first, upside down.
        let nodes = |place: fn(f64, f64) -> [f64; 3]| {
            seamline::Nodes::new(
                [9, 9, 1],
                (0..81).map(|n| place(f64::from(n % 9), f64::from(n / 9))).collect(),
            )
        };
        let zones = vec![nodes(|i, j| [i, j, 0.0])?, nodes(|i, j| [8.0 + j, 8.0 - i, 0.0])?];
        let base = block.grid_of_nodes(zones).max_patch(4).build()?;
        refused(block.hierarchy(&base).refine_per_axis([2, 1]).build(), "a seam between two zones");
        let mesh = block.hierarchy(&base).refine(2).build()?;
        let mine = |rank: usize, all: Vec<_>| {
            if block.rank() == rank % block.size() { all } else { Vec::new() }
        };
        let coarse = base.patches().iter().map(|patch| (0, patch.zone, patch.cells));
        let fine = [
            mine(1, vec![(1, 0, Region::new([10, 4], [15, 11]))]),
            mine(0, vec![(1, 1, Region::new([8, 0], [11, 3]))]),
        ];
        mesh.set_levels(coarse.chain(fine.concat()), Vec::new())?;

        let [old, new] =
            ["old", "new"].map(|name| block.field(name, &mesh).ghosts(2).allocate::<f64>());
        let (old, new) = (old?, new?);
        let exact = |zone: u32, level: usize, [i, j, _]: [i32; 3], t: f64| {
            let [a, b] = [i, j].map(|n| (f64::from(n) + 0.5) / f64::from(1 << level));
            t + plane(if zone == 0 { [a, b, 0.0] } else { [8.0 + b, 8.0 - a, 0.0] })
        };
        // The fine level is ahead of its time by 100, which shows where a ghost has come from.
        for (field, level, t) in [(&old, 0, 0.0), (&new, 0, 1.0), (&new, 1, 100.25)] {
            for mut patch in field.level(level)?.write()?.patches() {
                patch
                    .valid()
                    .indices()
                    .for_each(|at| patch[at] = exact(patch.zone(), level, at, t));
            }
            field.level(0)?.fill_ghosts()?;
        }
        new.level(1)?.fill_ghosts_between(&old, 0.25)?;
        for patch in new.level(1)?.read()?.patches() {
            let across = [Region::new([16, 4], [17, 7]), Region::new([4, -2], [11, -1])]
                [patch.zone() as usize];
            for at in patch.region().indices() {
                let t =
                    if patch.valid().contains(at) || across.contains(at) { 100.25 } else { 0.25 };
                assert_near(patch[at], exact(patch.zone(), 1, at, t), 1e-13);
            }
        }
        print_bits(block, &new)?;
        refused(new.fill_ghosts_between(&old, 0.5), "take its `level(n)`");
        refused(new.level(1)?.fill_ghosts_between(&new, 0.5), "another field");
        refused(new.level(1)?.fill_ghosts_between(&old, 1.5), "share of 1.5");
        run_out(block)
    });
    same_on(&[1, 2]);
}

/// Upwind advection along the diagonal, on levels that each take their own steps.
struct Advection {
    mesh: Hierarchy,
    u: Field<f64>,
    old: Field<f64>,
    flux: Field<f64>,
    register: FluxRegister,
}

impl Advection {
    fn step(&self, level: usize, dt: f64, share: f64) -> Result<()> {
        let (u, old, flux) =
            (self.u.level(level)?, self.old.level(level)?, self.flux.level(level)?);
        u.fill_ghosts_between(&self.old, share)?;
        parallel_for((old.write()?, u.read()?), |tile, (mut old, u)| {
            tile.cells.indices().for_each(|at| old[at] = u[at])
        })?;
        for axis in 0..2 {
            parallel_for((flux.part(axis)?.write()?, u.read()?), |_, (mut flux, u)| {
                flux.valid()
                    .indices()
                    .for_each(|at @ [i, j, _]| flux[at] = u[[[i - 1, j], [i, j - 1]][axis]]);
            })?;
        }
        // A cell of level 0 is 0.5 long.
        let [x, y, _] = scale(&self.mesh, level).map(|n| 2.0 * dt * f64::from(n));
        parallel_for(
            (u.write()?, flux.part(0)?.read()?, flux.part(1)?.read()?),
            |tile, (mut u, f, g)| {
                for at @ [i, j, _] in tile.cells.indices() {
                    u[at] -= x * (f[[i + 1, j]] - f[at]) + y * (g[[i, j + 1]] - g[at]);
                }
            },
        )?;
        self.register.add(&flux, dt)?;
        if level + 1 < self.mesh.levels() {
            let steps = self.mesh.ratio(level).expect("a level")[0];
            for n in 0..steps {
                self.step(level + 1, dt / f64::from(steps), f64::from(n) / f64::from(steps))?;
            }
            self.register.reflux(level)?;
            self.u.level(level + 1)?.average_down()?;
        }
        Ok(())
    }
}

#[test]
fn refluxing_keeps_the_total_of_sub_cycled_levels() {
    solver(|block| {
        let base = block
            .grid([16, 12])
            .bounds([0.0, 0.0], [8.0, 6.0])
            .periodic([true, true])
            .max_patch(5)
            .build()?;
        let mesh = block
            .hierarchy(&base)
            .refine_per_axis([3, 2])
            .refine(2)
            .blocking(2)
            .max_patch(12)
            .build()?;
        let [u, old] =
            ["u", "old"].map(|name| block.field(name, &mesh).ghosts(1).allocate::<f64>());
        let (u, flux) = (u?, block.field("flux", &mesh).centring(Centring::Faces).allocate()?);
        let solver =
            Advection { register: block.flux_register("fluxes", &u)?, mesh, u, old: old?, flux };
        let (Advection { mesh, u, register, flux, .. }, mut rng) = (&solver, Rng::with_seed(3));
        paint(mesh, u, 1, noise)?;
        let total = u.sum()?;
        for _ in 0..10 {
            regrid_at_random(block, mesh, &mut rng)?;
            (0..2).try_for_each(|_| solver.step(0, 0.2, 1.0))?;
            assert_near(u.sum()?, total, 1e-14);
        }
        assert!(
            mesh.levels() == 3 && u.max()? < 0.8,
            "the noise has been advected, and so smoothed"
        );
        print_bits(block, u)?;
        register.add(&flux.level(1)?, 0.1)?;
        refused(regrid_at_random(block, mesh, &mut rng), "call `reflux(0)` before the regrid");
        refused(register.add(flux, 0.1), "one `level(n)`");
        run_out(block)
    });
    same_on(&[1, 4]);
}

#[test]
fn a_solver_hands_over_its_own_levels() {
    solver(|block| {
        let base = block.grid([8, 8]).max_patch(4).build()?;
        let mesh = block.hierarchy(&base).refine(2).refine(4).build()?;
        let arrays = |patches: &[(usize, u32, Region)]| -> Vec<SolverArray> {
            patches
                .iter()
                .map(|&(level, _, cells)| vec![level as f64; cells.len()].into())
                .collect()
        };
        let coarse: Vec<_> = base.patches().iter().map(|patch| (0, 0, patch.cells)).collect();
        let own = block.field("own", &mesh).wrap::<f64>(arrays(&coarse))?;
        let kept = block.field("kept", &mesh).ghosts(1).allocate::<f64>()?;
        paint(&mesh, &kept, 1, plane)?;
        let with = |finer: &[(usize, u32, Region)]| {
            [&coarse[..], if block.rank() + 1 == block.size() { finer } else { &[] }].concat()
        };
        let hand_over =
            |finer: &[_]| mesh.set_levels(with(finer), vec![(&own, arrays(&with(finer)))]);

        let middle = (1, 0, Region::new([4, 4], [11, 11]));
        hand_over(&[middle, (2, 0, Region::new([20, 24], [35, 31]))])?;
        assert_eq!(
            own.sum()?,
            16.0 + 2.0,
            "a quarter is on level 1, and an eighth of that on level 2"
        );
        each(&mesh, &kept, false, |_, at @ [x, y, _], value| {
            assert_near(value, plane([x, y, at[2]]), 1e-14)
        })?;
        print_bits(block, &kept)?;
        own.rebind(arrays(&with(&[middle, (0, 0, Region::new([20, 24], [35, 31]))])))?;
        assert_eq!(own.sum()?, 16.0 - 2.0);

        let stale = kept.level(2)?;
        refused(hand_over(&[(1, 0, Region::new([3, 4], [11, 11]))]), "does not cover whole cells");
        refused(
            hand_over(&[middle, (2, 0, Region::new([0, 0], [3, 3]))]),
            "which the level below does not have",
        );
        refused(hand_over(&[middle, middle]), "overlap");
        refused(hand_over(&[(3, 0, middle.2)]), "allow for levels 0 to 2");
        refused(mesh.set_levels(with(&[]), Vec::new()), "with new arrays for it");
        refused(mesh.set_levels(with(&[]), vec![(&own, Vec::new())]), "level by level");
        let short = with(&[(1, 0, Region::new([0, 0], [1, 1]))]);
        refused(
            mesh.set_levels(with(&[middle]), vec![(&own, arrays(&short))]),
            "on level 1, field own",
        );
        let reader = stale.read()?;
        refused(hand_over(&[middle]), "still held");
        drop(reader);
        hand_over(&[middle])?;
        refused(stale.read(), "a regrid has since replaced");
        refused(kept.read(), "take one `level(n)`");
        refused(kept.level(2), "the finest is now 1");
        refused(block.hierarchy(&base).refine(0).build(), "a ratio from 1");
        refused(
            (0..9).fold(block.hierarchy(&base), |all, _| all.refine(8)).build(),
            "indices beyond",
        );
        run_out(block)
    });
    same_on(&[1, 3]);
}
