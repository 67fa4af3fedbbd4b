//! Deposit, gather and sample within one block, against B-splines and sums worked out in the test.

use std::array::from_fn;
use std::collections::BTreeMap;

use fastrand::Rng;
use seamline::DataType::F64;
use seamline::{Centring, Count, Region, Sampling, Shared};
use seamline_tests::solver;

use crate::chance::{is_nodal, value};
use crate::kit::{case, job, refused, run_out, set};
use crate::particle_kit::{
    SHAPES, add, close, column, deposited, fingerprint, fingerprint_rows, inside, positions,
    same_fingerprints, specks, weights, zone,
};

#[test]
fn particles_deposit_their_splines_and_gather_the_transpose() {
    solver(|block| {
        for seed in 0..36 {
            let (rng, dim) = (&mut Rng::with_seed(seed), 1 + seed as usize % 3);
            let shape = SHAPES[seed as usize / 3 % 3];
            let centring =
                [Centring::Cell, Centring::Node, Centring::Cell, Centring::Face(dim - 1)]
                    [seed as usize / 9];
            let (zone, patches) = zone(rng, block, dim);
            let grid = block.grid_of_zones(dim, vec![zone.clone()]).patches(patches).build()?;
            let ions = block
                .particles(&format!("ions{seed}"), &grid)
                .attribute("w", F64)
                .attribute("e", F64)
                .build()?;
            let specks = specks(rng, zone.cells, dim, 150);
            add(block, &ions, &specks)?;
            let nodal = from_fn(|n| n < dim && is_nodal(centring, 0, n));
            let reach = |at| weights(at, &zone, dim, nodal, shape);
            let both = block.field(&format!("rho{seed}"), &grid).centring(centring).components(2);
            let rho = both.ghosts(seed as usize % 2).allocate::<f64>()?.component(0, 1)?;
            set(&rho, |_, _| 7.0)?;
            ions.deposit("w", &rho, shape)?;
            ions.accumulate("w", &rho, shape)?;
            let due = deposited(&specks, reach);
            for patch in rho.read()?.patches() {
                patch
                    .valid()
                    .indices()
                    .for_each(|at| close(patch[at], 2.0 * due(inside(at, &zone, nodal))));
                fingerprint(patch.valid().indices().map(|at| patch[at]).collect::<Vec<_>>());
            }
            close(rho.sum()?, 2.0 * specks.iter().map(|(_, w)| w).sum::<f64>());

            set(&rho, |at, _| value(inside(at, &zone, nodal), 0, 0))?;
            ions.gather(&rho, "e", shape)?;
            for (at, e) in positions(&ions)?.into_iter().zip(column(&ions, "e")?) {
                close(e, reach(at).into_iter().map(|(item, w)| w * value(item, 0, 0)).sum());
            }

            // Of copies that add up, one gets all.
            let parts = block.field(&format!("parts{seed}"), &grid).centring(centring);
            let parts = parts.extensive(Shared::Add).allocate::<f64>()?;
            ions.deposit("w", &parts, shape)?;
            ions.gather(&parts, "e", shape)?;
            for (at, e) in positions(&ions)?.into_iter().zip(column(&ions, "e")?) {
                close(e, reach(at).into_iter().map(|(item, w)| w * due(item)).sum());
            }
        }
        run_out(block)
    });
    same_fingerprints([1, 3].map(|ranks| job(&case(1, &["a"], ""), &[ranks]).succeeds()));
}

#[test]
fn particles_beside_a_hole_deposit_all_of_a_density() {
    solver(|block| {
        let patches =
            [Region::new([0, 0], [3, 3]), Region::new([4, 0], [7, 3]), Region::new([0, 4], [3, 7])];
        let mine =
            patches.into_iter().skip(block.rank()).step_by(block.size()).map(|cells| (0, cells));
        let grid = block.grid([8, 8]).bounds([0.0, 0.0], [2.0, 4.0]).patches(mine).build()?;
        let rho = block.field("rho", &grid).density().allocate::<f64>()?;
        let ions =
            block.particles("ions", &grid).attribute("w", F64).attribute("e", F64).build()?;
        let all = specks(&mut Rng::with_seed(1), Region::new([0, 0], [7, 7]), 2, 500);
        let placed: Vec<_> = all.iter().map(|&([x, y, z], w)| ([x / 4.0, y / 2.0, z], w)).collect();
        add(block, &ions, &placed)?;
        let kept = all.iter().filter(|([x, y, _], _)| *x < 4.0 || *y < 4.0);
        for shape in SHAPES {
            ions.deposit("w", &rho, shape)?;
            close(rho.sum()? / 8.0, kept.clone().map(|(_, w)| w).sum());
            set(&rho, |_, _| 3.0)?;
            ions.gather(&rho, "e", shape)?;
            column(&ions, "e")?.into_iter().for_each(|e| close(e, 3.0));
        }
        assert_eq!(ions.lost(), 500 - kept.count() as u64);
        run_out(block)
    });
    job(&case(1, &["a"], ""), &[2]).succeeds();
}

#[test]
fn sampled_particles_keep_each_cells_sums_on_any_rank_count() {
    solver(|block| {
        let grid = block.grid([9, 6]).bounds([0.0, 0.0], [4.5, 3.0]).max_patch(4).build()?;
        let [mass, energy] =
            ["mass", "energy"].map(|name| block.field(name, &grid).density().allocate::<f64>());
        let (mass, energy) = (mass?, energy?);
        let momentum = block.field("momentum", &grid).components(3).allocate::<f64>()?;
        let gas = ["w", "u", "v", "s"]
            .iter()
            .fold(block.particles("gas", &grid), |gas, name| gas.attribute(name, F64));
        let gas = gas.build()?;
        // Every third column is empty. The mean flow is (1, -2, 0), and the variance 3.
        let amount = |at: [i32; 3]| if at[0] % 3 == 0 { 0.0 } else { value(at, 0, 0) };
        set(&mass, |at, _| 4.0 * amount(at))?;
        set(&momentum, |at, c| amount(at) * [1.0, -2.0, 0.0][c])?;
        set(&energy, |at, _| 4.0 * amount(at) * (5.0 + 3.0) / 2.0)?;
        let plain = Sampling::new(&mass, "w", Count::OfMass(0.25));
        let full = Sampling {
            momentum: Some(&momentum),
            energy: Some(&energy),
            velocity: &["u", "v", "s"],
            ..plain
        };
        let cells = || Region::new([0, 0], [8, 5]).indices();
        assert_eq!(
            gas.sample(&full)?,
            cells().map(|at| (4.0 * amount(at)).round() as u64).sum::<u64>()
        );
        let [w, u, v, s] = ["w", "u", "v", "s"].map(|name| column(&gas, name).expect("a column"));
        let (at, mut sums) = (positions(&gas)?, BTreeMap::new());
        for (n, [x, y, _]) in at.iter().enumerate() {
            let terms = [1.0, u[n], v[n], s[n], (u[n] * u[n] + v[n] * v[n] + s[n] * s[n]) / 2.0];
            let sums = sums.entry([(2.0 * x) as i32, (2.0 * y) as i32, 0]).or_insert([0.0; 5]);
            (0..5).for_each(|k| sums[k] += w[n] * terms[k]);
        }
        for (cell, sums) in sums {
            (0..5).for_each(|k| close(sums[k], amount(cell) * [1.0, 1.0, -2.0, 0.0, 4.0][k]));
        }
        // Places are uniform and velocities normal: moments of 1/3 and 3, within 4 standard errors.
        let count = gas.count()? as f64;
        let place = gas.reduce(|n| seamline::Sum((2.0 * at[n][1]).fract().powi(2)))?.0 / count;
        let kurtosis = gas.reduce(|n| seamline::Sum(s[n].powi(4)))?.0 / count;
        assert!(
            (place - 1.0 / 3.0).abs() < 1.2 / count.sqrt()
                && (kurtosis - 3.0).abs() < 40.0 / count.sqrt()
        );

        let x = gas.sum("x")?;
        gas.sample(&plain)?;
        assert!((gas.sum("x")? - 2.0 * x).abs() > 1e-6, "a second call draws other numbers");
        fingerprint_rows(&gas, &["x", "y", "u"])?;
        set(&energy, |at, _| if at == [4, 5, 0] { 1.0 } else { 1e4 * amount(at) })?;
        refused(gas.sample(&full), "cell [4, 5] of zone 0 on level 0 has less energy");
        refused(gas.sample(&Sampling { velocity: &["u"], ..full }), "sampling needs 1 components");
        refused(
            gas.sample(&Sampling { count: Count::PerCell(0), ..full }),
            "cannot sample PerCell(0)",
        );
        assert_eq!(gas.count()? as f64, 2.0 * count);
        run_out(block)
    });
    same_fingerprints([1, 4].map(|ranks| job(&case(1, &["a"], ""), &[ranks]).succeeds()));
}
