//! Links between hierarchies that regrid as they like: values, flux registers, and iteration.

use fastrand::Rng;
use seamline::{Block, Centring, Hierarchy, Region, Result, Shared, Sum};
use seamline_tests::solver;

use crate::kit::{case, job, on_both_routes, refused, run_out};
use crate::level_kit::{Place, assert_near, each, noise, paint, plane, regrid_at_random, scale};

/// Block a has 12 x 8 cells. Block b has them turned, twice as fine along `i`, and refines by other ratios.
fn turned_pair(block: &Block) -> Result<(Hierarchy, Rng, bool)> {
    let is_a = block.name() == "a";
    let base = block.grid(if is_a { [12, 8] } else { [16, 12] }).max_patch(5).build()?;
    let mesh = block.hierarchy(&base).blocking(2).max_patch(12);
    let mesh = if is_a { mesh.refine(2).refine(2) } else { mesh.refine(3).refine_per_axis([1, 2]) };
    Ok((mesh.build()?, Rng::with_seed(is_a.into()), is_a))
}

const A_TO_B: &str =
    "map.index = { from = [[0, 0], [11, 7]], to = [[0, 0], [15, 11]], axes = ['-j', 'i'] }";

#[test]
fn each_target_takes_the_finest_source_conservatively() {
    solver(|block| {
        let (mesh, mut rng, is_a) = turned_pair(block)?;
        let [smooth, rough, mean] =
            ["smooth", "rough", "mean"].map(|name| block.field(name, &mesh).allocate::<f64>());
        let (smooth, rough, mean) = (smooth?, rough?, mean?);
        let amounts = block.field("amounts", &mesh).extensive(Shared::Equal).allocate::<f64>()?;
        let totals = block.global("totals").components(2).allocate::<f64>()?;
        let depth = block.field("depth", &mesh).allocate::<f64>()?;
        let plain = block.field("plain", &block.grid([48, 32]).build()?).allocate::<f32>()?;
        let finest = block.global("finest").allocate::<f64>()?;
        let in_a = |[x, y, z]: Place| if is_a { [x, y, z] } else { [y, 8.0 - x / 2.0, z] };
        let check = |is_one_level: bool| -> Result<()> {
            let due = [totals.component(0, 0)?.get()?, totals.component(0, 1)?.get()?];
            assert_near(rough.sum()?, 2.0 * due[0], 1e-14);
            assert_near(rough.level(0)?.sum()?, 2.0 * due[0], 1e-14);
            assert_near(mean.sum()?, 2.0 * due[0], 1e-14);
            assert_near(amounts.sum()?, due[1], 1e-14);
            let Sum(deepest) =
                block.reduce(plain.read()?, |at, depth| Sum((depth[at] == 2.0).into()))?;
            assert_eq!(deepest, finest.get()?, "level 2 of the source is as fine as this target");
            // A source cell at the edge of its level has no slope across that.
            each(&mesh, &smooth, false, |_, at, value| {
                let at @ [x, y, _] = in_a(at);
                if (1.5..10.5).contains(&x) && (1.5..6.5).contains(&y) {
                    assert!((value - plane(at)).abs() < if is_one_level { 1e-13 } else { 0.1875 });
                }
            })
        };
        for step in block.steps(None) {
            let window = step?.window;
            if !is_a && window > 1 {
                check(window <= 3)?;
            }
            if if is_a { window > 2 && window != 5 } else { window % 3 != 0 } {
                regrid_at_random(block, &mesh, &mut rng)?;
            }
            if is_a {
                paint(&mesh, &smooth, 3, plane)?;
                [&rough, &mean, &amounts]
                    .into_iter()
                    .try_for_each(|field| paint(&mesh, field, 3, noise))?;
                (0..3)
                    .rev()
                    .try_for_each(|level| paint(&mesh, &depth, level + 1, |_| level as f64))?;
                totals.component(0, 0)?.set(rough.sum()?)?;
                totals.component(0, 1)?.set(amounts.sum()?)?;
                finest.set(depth.level(2).map_or(Ok(0.0), |depth| depth.sum())? / 2.0)?;
            }
        }
        assert_eq!(mesh.levels(), 3);
        if is_a { Ok(()) } else { check(false) }
    });
    let links = format!(
        "{{ from = 'a', to = 'b', fields = ['smooth', 'rough', 'amounts'], {A_TO_B} }},
         {{ from = 'a.mean', to = 'b.mean', time = 'mean', transfer = 'add', {A_TO_B} }},
         {{ from = 'a.depth', to = 'b.plain', map.index = {{ from = [[0, 0], [11, 7]], to = [[0, 0], [47, 31]] }} }},
         {{ from = 'a', to = 'b', fields = ['totals', 'finest'] }},"
    );
    on_both_routes(&case(8, &["a", "b"], &links), [1, 3], [2, 2]);
}

/// Block b lies against the side of a with the highest `i`, and has its own low `j` there.
const SEAM: [&str; 2] = [
    "{ from = 'a', to = 'b', fields = ['u', 'fluxes'], map.index = { from = [[11, 0], [11, 7]], to = [[0, -1], [15, -1]], axes = ['-j', 'i'] } },",
    "{ from = 'b', to = 'a', fields = ['u', 'fluxes'], map.index = { from = [[0, 0], [15, 0]], to = [[12, 0], [12, 7]], axes = ['j', '-i'] } },",
];

#[test]
fn registers_agree_on_what_crosses_a_turned_seam() {
    solver(|block| {
        let (mesh, mut rng, is_a) = turned_pair(block)?;
        let u = block.field("u", &mesh).ghosts(1).allocate::<f64>()?;
        let flux = block.field("flux", &mesh).centring(Centring::Faces).allocate::<f64>()?;
        let register = block.flux_register("fluxes", &u)?;
        let (axis, wall, sign) = if is_a { (0, 12, -1.0) } else { (1, 0, 1.0) };
        // Each side makes up its own fluxes through the seam, and there are no others.
        for step in block.steps(0.5) {
            let step = step?;
            regrid_at_random(block, &mesh, &mut rng)?;
            paint(&mesh, &flux.part(axis)?, 3, |at| {
                if at[axis] == f64::from(wall) { noise(at) + step.t } else { 0.0 }
            })?;
            for level in 0..mesh.levels() {
                let (u, flux, finer) =
                    (u.level(level)?, flux.level(level)?, scale(&mesh, level)[axis]);
                for (mut u, flux) in u.write()?.patches().zip(flux.part(axis)?.read()?.patches()) {
                    let faces = flux.valid().intersect(&flux.valid().with_bounds(
                        axis,
                        wall * finer,
                        wall * finer,
                    ));
                    for face in faces.iter().flat_map(Region::indices) {
                        let mut cell = face;
                        cell[axis] -= i32::from(is_a);
                        u[cell] += sign * step.dt * f64::from(finer) * flux[face];
                    }
                }
                register.add(&flux, step.dt)?;
            }
            (0..mesh.levels()).try_for_each(|level| register.reflux(level))?;
        }
        let total = u.sum()? / if is_a { 1.0 } else { 2.0 };
        if block.rank() == 0 {
            println!("total: {total}");
        }
        Ok(())
    });
    for (links, ranks) in
        [(SEAM.join("\n"), [1, 1]), (SEAM.join("\n"), [3, 2]), (SEAM[1].into(), [2, 1])]
    {
        let outcome = job(&case(12, &["a", "b"], &links), &ranks).succeeds();
        let totals: Vec<f64> =
            outcome.after("total:").map(|total| total.parse().unwrap()).collect();
        assert!(totals[0].abs() > 500.0, "{totals:?}");
        assert_near(totals[0], -totals[1], 1e-14);
    }
}

#[test]
fn hierarchies_roll_back_and_converge_across_their_regrids() {
    solver(|block| {
        let base = block.grid([12, 8]).max_patch(4).build()?;
        let mesh = block.hierarchy(&base).refine(2).refine(2).blocking(2).build()?;
        let [own, other, count] =
            ["own", "other", "count"].map(|name| block.field(name, &mesh).allocate::<f64>());
        let (own, other, count) = (own?, other?, count?);
        let (is_a, mut opening, mut most) = (block.name() == "a", Vec::new(), 0);
        let layout = || {
            (0..mesh.levels())
                .flat_map(|n| mesh.level(n).unwrap().floor_plan().patches().to_vec())
                .collect()
        };
        block.repeatable()?;
        for step in block.steps(None) {
            let step = step?;
            if step.iteration == 1 {
                opening = layout();
            }
            assert_eq!(opening, layout());
            each(&mesh, &count, false, |_, _, count| assert_eq!(count, step.window as f64 - 1.0))?;
            regrid_at_random(block, &mesh, &mut Rng::with_seed(2 * step.window + u64::from(is_a)))?;
            paint(&mesh, &count, 3, |_| step.window as f64)?;
            // a = b / 2 + 3 and b = a / 2, but for a ripple on the finer levels that averages out.
            for level in 0..mesh.levels() {
                let (own, other) = (own.level(level)?, other.level(level)?);
                for (mut own, other) in own.write()?.patches().zip(other.read()?.patches()) {
                    for at in own.valid().indices() {
                        let ripple = if level > 0 { f64::from(at[0] % 2) - 0.5 } else { 0.0 };
                        own[at] = other[at] / 2.0
                            + ripple
                            + if is_a { 3.0 * step.window as f64 } else { 0.0 };
                    }
                }
            }
            most = most.max(step.iteration);
        }
        assert!(mesh.levels() == 3 && (3..40).contains(&most), "{most} iterations");
        assert_near(own.sum()? / 96.0, 3.0 * if is_a { 4.0 } else { 2.0 }, 1e-7);
        Ok(())
    });
    let links =
        "{ from = 'a.own', to = 'b.other', timing = 'fresh' }, { from = 'b.own', to = 'a.other' }";
    let case = case(3, &["a", "b"], links) + "[[iterate]]\nblocks = ['a', 'b']\ntolerance = 1e-9";
    job(&case, &[2, 1]).succeeds();
}

#[test]
fn what_a_link_with_a_hierarchy_cannot_do_is_refused() {
    solver(|block| {
        let base = block
            .grid([8, 8])
            .bounds([0.0; 2], [block.param_or("length", 1.0)?; 2])
            .max_patch(4)
            .build()?;
        let mesh = block.hierarchy(&base).refine(2).build()?;
        let u = block.field("u", &mesh).ghosts(1).allocate::<f64>()?;
        block.field("nodes", &mesh).centring(Centring::Node).allocate::<f64>()?;
        block.flux_register("fluxes", &u)?;
        block.start()?;
        block.advance(0.5)?;
        let regridded = regrid_at_random(block, &mesh, &mut Rng::with_seed(1));
        if !u.header().customers.is_empty() {
            refused(regridded, "is taking a mean over time");
        }
        run_out(block)
    });
    let run = |link: &str| job(&case(1, &["a", "b"], &format!("{{ {link} }}")), &[1, 1]);
    run("from = 'a.u', to = 'b.u', time = 'mean'").succeeds();
    run("from = 'a.u', to = 'b.u', map = 'linear'")
        .fails_with(&["does not reach into a hierarchy"]);
    run("from = 'a.nodes', to = 'b.nodes'").fails_with(&["joins reals in cells"]);
    let seam = "from = 'a.fluxes', to = 'b.fluxes', map.index = { from = [[7, 0], [7, 7]], to = [[-1, 0], [-1, 7]] }";
    run(seam).set("blocks.b.params.length=2").fails_with(&["the seam has other lengths"]);
    run(seam).fails_with(&["was given no fluxes in this window"]);
    run("from = 'a.fluxes', to = 'b.u'").fails_with(&["only one end is a flux register"]);
    run("from = 'a.fluxes', to = 'b.fluxes', map.index = { from = [[3, 0], [3, 7]], to = [[-1, 0], [-1, 7]] }")
        .fails_with(&["not at its edge"]);
    run(
        "from = 'a.u', to = 'b.u', map.index = { from = [[4, 0], [11, 7]], to = [[0, 0], [7, 7]] }",
    )
    .fails_with(&["leaves 32 of 64 target items without a source"]);
}

#[test]
fn no_particle_goes_uncounted_at_a_regrid_or_a_seam() {
    solver(|block| {
        let mesh = block.hierarchy(&block.grid([8, 8]).build()?).refine(2).build()?;
        let ions = block.particles("ions", &mesh).build()?;
        if block.name() == "a" {
            ions.add(&[("position", (&vec![1.0, 1.0, 2.0, 2.0]).into())])?;
            ions.write::<f64>("x")?[0] = f64::NAN;
            refused(regrid_at_random(block, &mesh, &mut Rng::with_seed(1)), "none has been moved");
            assert_eq!((mesh.levels(), ions.len()), (1, 2));
            ions.write::<f64>("x")?[0] = 8.5;
            block.start()?;
            regrid_at_random(block, &mesh, &mut Rng::with_seed(2))?;
            assert_eq!((mesh.levels(), ions.len(), ions.waiting(), ions.lost()), (2, 1, 1, 0));
        }
        run_out(block)?;
        assert_eq!((ions.len(), ions.waiting()), (1, 0));
        Ok(())
    });
    let link = "{ from = 'a.ions', to = 'b.ions', transfer = 'migrate', map.index = { from = [[7, 0], [7, 7]], to = [[-1, 0], [-1, 7]] } }";
    job(&case(1, &["a", "b"], link), &[1, 1]).succeeds();
}
