//! Deposit, gather and sample between blocks whose grids differ, and what such links refuse.

use fastrand::Rng;
use seamline::DataType::F64;
use seamline::{Region, Shape, Zone};
use seamline_tests::solver;

use crate::chance::value;
use crate::kit::{UNSET, case, expect_near, job, run_out, set};
use crate::particle_kit::{
    Speck, add, close, column, deposited, fingerprint, fingerprint_rows, positions,
    same_fingerprints, specks, weights,
};

/// Lays cells [2, 0] to [5, 2] of a on cells [1, 0] to [6, 7] of b: turned, and twice as fine.
const THERE: &str =
    "map.index = { from = [[2, 0], [5, 2]], to = [[1, 0], [6, 7]], axes = ['-j', 'i'] }";
const BACK: &str =
    "map.index = { from = [[1, 0], [6, 7]], to = [[2, 0], [5, 2]], axes = ['j', '-i'] }";

fn there([x, y, z]: [f64; 3]) -> Option<[f64; 3]> {
    ((2.0..6.0).contains(&x) && y < 3.0).then_some([7.0 - 2.0 * y, 2.0 * (x - 2.0), z])
}

#[test]
fn particles_deposit_and_gather_through_same_and_turned_maps() {
    solver(|block| {
        let whole =
            Zone { periodic: [true, false, false], ..Zone::new(Region::new([0, 0], [7, 7])) };
        let part = Zone::new(Region::new([1, 0], [6, 7]));
        let first = specks(&mut Rng::with_seed(1), whole.cells, 2, 300);
        let after = |windows: f64| -> Vec<Speck> {
            first.iter().map(|&([x, y, z], w)| ([(x + 1.25 * windows) % 8.0, y, z], w)).collect()
        };
        let spread = |at, zone: &Zone, shape| weights(at, zone, 2, [false; 3], shape);
        let grid = block.grid([8, 8]).periodic([true, false]);
        if block.name() == "a" {
            let grid = grid.max_patch(3).build()?;
            let ions = block
                .particles("ions", &grid)
                .attribute("w", F64)
                .attribute("e", F64)
                .attribute("f", F64)
                .build()?;
            let own = block.field("own", &grid).allocate::<f64>()?;
            add(block, &ions, &first)?;
            for step in block.steps(None) {
                let t = step?.t;
                let (e, f) = (column(&ions, "e")?, column(&ions, "f")?);
                let at_particle = |at, zone, shape| {
                    spread(at, zone, shape).iter().map(|&(item, w)| w * value(item, 0, 0)).sum()
                };
                for (n, at) in positions(&ions)?.into_iter().enumerate() {
                    close(e[n], at_particle(at, &whole, Shape::CloudInCell));
                    close(
                        f[n],
                        there(at).map_or(if t == 0.0 { 0.0 } else { UNSET }, |at| {
                            at_particle(at, &part, Shape::Quadratic)
                        }),
                    );
                }
                let due = deposited(&after(t), |at| spread(at, &whole, Shape::Nearest));
                expect_near(&own, 1e-12, |at, _| due(at))?;
                ions.write::<f64>("x")?.iter_mut().for_each(|x| *x += 1.25);
                ions.write::<f64>("f")?.fill(UNSET);
            }
            return Ok(());
        }
        let grid = grid.max_patch(5).build()?;
        let [e, sum, turned, total] =
            ["e", "sum", "turned", "total"].map(|name| block.field(name, &grid).allocate::<f64>());
        let (e, sum, turned, total) = (e?, sum?, turned?, total?);
        set(&e, |at, _| value(at, 0, 0))?;
        set(&turned, |_, _| UNSET)?;
        for step in block.steps(None) {
            let t = step?.t;
            // The second link counts particles, and fires in every other window.
            let counted: Vec<_> = after(t - t % 2.0).into_iter().map(|(at, _)| (at, 1.0)).collect();
            let [a, b] = [after(t), counted]
                .map(|specks| deposited(&specks, |at| spread(at, &whole, Shape::CloudInCell)));
            expect_near(&sum, 1e-12, |at, _| a(at) + b(at))?;
            let due = deposited(&after(t), |at| {
                there(at).map_or(Vec::new(), |at| spread(at, &part, Shape::Quadratic))
            });
            expect_near(
                &turned,
                1e-12,
                |at, _| if part.cells.contains(at) { due(at) } else { UNSET },
            )?;
            close(total.sum()?, 300.0 * t);
            for patch in turned.read()?.patches().chain(sum.read()?.patches()) {
                fingerprint(patch.valid().indices().map(|at| patch[at]).collect::<Vec<_>>());
            }
        }
        Ok(())
    });
    let links = format!(
        "{{ from = 'a.ions.w', to = 'b.sum', transfer = 'deposit' }},
        {{ from = 'a.ions', to = 'b.sum', transfer = 'deposit', every = 2 }},
        {{ from = 'a.ions', to = 'b.total', transfer = 'deposit', accumulate = true }},
        {{ from = 'a.ions.w', to = 'a.own', transfer = 'deposit', shape = 'nearest' }},
        {{ from = 'a.ions.w', to = 'b.turned', transfer = 'deposit', shape = 'quadratic', {THERE} }},
        {{ from = 'b.e', to = 'a.ions.e', transfer = 'gather' }},
        {{ from = 'b.e', to = 'a.ions.f', transfer = 'gather', shape = 'quadratic', {BACK} }},"
    );
    same_fingerprints(
        [[1, 2], [3, 1]].map(|ranks| job(&case(4, &["a", "b"], &links), &ranks).succeeds()),
    );
}

#[test]
fn a_link_samples_particles_in_place_of_those_that_it_covers() {
    solver(|block| {
        let grid = block.grid([8, 8]).max_patch(3).build()?;
        let amount = |at, t: f64| value(at, 0, t as usize);
        if block.name() == "a" {
            let mass = block.field("mass", &grid).allocate::<f64>()?;
            let p = block.field("p", &grid).components(2).aligned().allocate::<f64>()?;
            for step in block.steps(None) {
                let t = step?.t;
                set(&mass, |at, _| amount(at, t))?;
                set(&p, |at, c| amount(at, t) * [2.0, 3.0][c])?;
            }
            return Ok(());
        }
        let gas = block
            .particles("gas", &grid)
            .attribute("w", F64)
            .attribute("u", F64)
            .attribute("v", F64);
        let gas = gas.aligned(["u", "v"]).build()?;
        let held = block.field("held", &grid).allocate::<f64>()?;
        add(block, &gas, &[([0.5, 0.5, 0.5], 1e3), ([1.5, 0.5, 0.5], 1e3)])?;
        for step in block.steps(None) {
            let t = step?.t;
            assert_eq!(gas.count()?, 1 + 12 * 5);
            gas.deposit("w", &held, Shape::Nearest)?;
            for [i, j, _] in Region::new([2, 0], [5, 2]).indices() {
                let image = Region::new([5 - 2 * j, 2 * i - 4], [6 - 2 * j, 2 * i - 3]);
                let within = |at, held: &seamline::View<f64>| {
                    if image.contains(at) { held[at] } else { 0.0 }
                };
                close(
                    block.reduce(held.read()?, |at, held| seamline::Sum(within(at, held)))?.0,
                    amount([i, j, 0], t),
                );
            }
            close(gas.sum("u")?, -3.0 * 60.0);
            close(gas.sum("v")?, 2.0 * 60.0);
            fingerprint_rows(&gas, &["x", "y"])?;
        }
        Ok(())
    });
    let sample = "sample = { per_cell = 5, momentum = 'p', velocity = ['u', 'v'] }";
    let link = format!(
        "{{ from = 'a.mass', to = 'b.gas.w', transfer = 'sample', timing = 'fresh', {sample}, {THERE} }}"
    );
    same_fingerprints(
        [[1, 1], [3, 2]].map(|ranks| job(&case(2, &["a", "b"], &link), &ranks).succeeds()),
    );
}

#[test]
fn links_that_particles_cannot_take_are_refused_at_their_line() {
    solver(|block| {
        let grid = block.grid([if block.name() == "a" { 8 } else { 4 }]).build()?;
        block.field("u", &grid).ghosts(1).allocate::<f64>()?;
        let ions = block.particles("ions", &grid).attribute("w", F64);
        let ions = if block.name() == "a" { ions.attribute("more", F64) } else { ions }.build()?;
        add(block, &ions, &[([6.5; 3], 1.0)])?;
        run_out(block)
    });
    let ghosts = "map.index = { from = [[7], [7]], to = [[-1], [-1]] }";
    for (link, words) in [
        ("from = 'a.ions.w', to = 'b.u'", "it has particles at one end"),
        ("from = 'a.ion.w', to = 'b.u', transfer = 'deposit'", "did you mean \"ions\"?"),
        ("from = 'a.u', to = 'b.ions.id', transfer = 'gather'", "cannot write id"),
        (
            "from = 'a.ions.w', to = 'b.u', transfer = 'deposit'",
            "1 particles of rank 0 of block a, such as 0,",
        ),
        (
            &format!("from = 'a.ions', to = 'b.u', transfer = 'deposit', {ghosts}"),
            "reaches outside b.u",
        ),
        (
            "from = 'a.ions', to = 'b.ions', transfer = 'migrate'",
            "only one end has the attribute more",
        ),
    ] {
        job(&case(1, &["a", "b"], &format!("{{ {link} }}")), &[1, 1])
            .fails_with(&["case.toml:3:", words]);
    }
}
