//! Sums and integrals across meshes that differ, and fractions.

use fastrand::Rng;
use seamline::{Block, Field, Grid, Nodes, Result, Shared};
use seamline_tests::solver;

use crate::kit::{UNSET, case, job, on_both_routes, run_out};
use crate::mesh_kit::*;

const SEEDS: u64 = 4;
const MAPS: [&str; 3] = ["nearest", "linear", "rbf"];

/// A rectilinear grid over the unit square with random lines, and those lines.
fn uneven(block: &Block, rng: &mut Rng) -> Result<(Grid, [Vec<f64>; 2])> {
    let lines = [(); 2].map(|()| {
        let widths: Vec<_> = (0..rng.usize(5..30)).map(|_| 0.3 + rng.f64()).collect();
        let sums: Vec<_> = (0..=widths.len()).map(|n| widths[..n].iter().sum::<f64>()).collect();
        sums.iter().map(|sum| sum / sums[widths.len()]).collect::<Vec<_>>()
    });
    let nodes = lines[1].iter().flat_map(|&y| lines[0].iter().map(move |&x| [x, y, 0.0])).collect();
    let nodes = Nodes::new([lines[0].len(), lines[1].len(), 1], nodes)?;
    Ok((block.grid_of_nodes(vec![nodes]).max_patch(6).build()?, lines))
}

/// The sum over the owned items of a field times an area.
fn integral(block: &Block, field: &Field<f64>, areas: &Field<f64>) -> Result<f64> {
    Ok(block
        .reduce((field.read()?, areas.read()?), |at, (u, area)| seamline::Sum(u[at] * area[at]))?
        .0)
}

/// The sum over all copies of all items.
fn sum_of_copies(block: &Block, field: &Field<f64>) -> Result<f64> {
    use seamline::mpi::traits::CommunicatorCollectives;
    let (mut mine, mut all) = (0.0, 0.0);
    visit(field, |held, _, _| mine += *held)?;
    block.comm().all_reduce_into(
        &mine,
        &mut all,
        seamline::mpi::collective::SystemOperation::sum(),
    );
    Ok(all)
}

#[test]
fn sums_and_integrals_are_kept_between_random_meshes() {
    solver(|block| {
        let (is_source, mut fields) = (block.name() == "a", Vec::new());
        for seed in 0..SEEDS {
            let mut rng = Rng::with_seed(2 * seed + u64::from(is_source));
            let (m, (grid, lines)) = (rng.usize(8..30), uneven(block, &mut rng)?);
            let points = share(block, &square(m, rng.u64(..)), seed % 2 == 0)?;
            let [on_points, on_grid] = [("points", &points), ("grid", &grid)].map(|(kind, on)| {
                block.field(&format!("areas-{kind}-{seed}"), on).allocate::<f64>()
            });
            let (on_points, on_grid) = (on_points?, on_grid?);
            let edge = |x: f64| if x == 0.0 || x == 1.0 { 0.5 } else { 1.0 } / (m - 1) as f64;
            fill(&on_points, |[x, y, _]| edge(x) * edge(y))?;
            let width = |lines: &[f64], x: f64| {
                lines.windows(2).find(|pair| x < pair[1]).map_or(0.0, |pair| pair[1] - pair[0])
            };
            fill(&on_grid, |[x, y, _]| width(&lines[0], x) * width(&lines[1], y))?;
            for (n, map) in MAPS.into_iter().chain(["overlap"]).enumerate() {
                let is_on_grid =
                    map == "overlap" || (seed as usize + n) >> usize::from(is_source) & 1 == 1;
                let (on, areas) =
                    if is_on_grid { (&grid, &on_grid) } else { (&points, &on_points) };
                let field = |kind: &str| block.field(&format!("{kind}-{map}-{seed}"), on);
                let density = |kind| match is_on_grid && seed < 2 {
                    true => field(kind).density(),
                    false => field(kind).density().areas(&areas.header().name),
                };
                let all = [
                    field("equal").extensive(Shared::Equal),
                    field("add").extensive(Shared::Add),
                    density("heat"),
                    density("even"),
                ];
                for field in all {
                    fields.push((field.allocate::<f64>()?, areas.clone()));
                }
            }
        }
        let kind = |field: &Field<f64>| {
            field.header().name.split('-').next().unwrap_or_default().to_owned()
        };
        for (field, _) in fields.iter().filter(|_| is_source) {
            fill(field, |at| {
                if kind(field) == "even" {
                    1.0
                } else {
                    wave(at) * wave([40.0 * at[1], 70.0 * at[0], 0.0])
                }
            })?;
        }
        let totals = block.global("totals").components(fields.len()).allocate::<f64>()?;
        let total = |(field, areas): &(Field<f64>, Field<f64>)| match &kind(field)[..] {
            "equal" => field.sum(),
            "add" => sum_of_copies(block, field),
            _ => integral(block, field, areas),
        };
        for (n, each) in fields.iter().enumerate() {
            totals.component(0, n)?.set(total(each)?)?;
        }
        run_out(block)?;
        for (n, each @ (field, _)) in fields.iter().enumerate().filter(|_| !is_source) {
            let (held, due, name) =
                (total(each)?, totals.component(0, n)?.get()?, &field.header().name);
            assert!(
                due > 0.5 && (held / due - 1.0).abs() < 1e-13,
                "{name} has {held} in place of {due}"
            );
            if kind(field) == "even" {
                compare(field, 1e-13, |_| 1.0)?;
            }
            if kind(field) != "add" {
                print_bits(field)?;
            }
        }
        Ok(())
    });
    let mut all = "{ from = 'a.totals', to = 'b.totals' },".to_owned();
    for (seed, map) in
        (0..SEEDS).flat_map(|seed| MAPS.into_iter().chain(["overlap"]).map(move |map| (seed, map)))
    {
        let fields = ["equal", "add", "heat", "even"].map(|kind| format!("{kind}-{map}-{seed}"));
        all += &format!("{{ from = 'a', to = 'b', map = '{map}', fields = {fields:?} }},\n");
    }
    let case = case(1, &["a", "b"], &all);
    let [one, many] = [[1, 1], [3, 2]].map(|ranks| job(&case, &ranks).succeeds());
    assert!(digests(&one).len() > 1000 && digests(&one) == digests(&many));
}

#[test]
fn amounts_follow_ids_and_ratios_and_are_never_lost_unasked() {
    solver(|block| {
        let is_source = block.name() == "a";
        let points = share(block, &square(9, 1), false)?;
        let grid = block
            .grid([if is_source { 6 } else { 18 }])
            .bounds([0.0], [if is_source { 2.0 } else { 1.0 }])
            .max_patch(4)
            .build()?;
        let forces = block
            .field("forces", &points)
            .extensive(if is_source { Shared::Add } else { Shared::Equal })
            .allocate::<f64>()?;
        let [mass, part] = ["mass", "part"]
            .map(|name| block.field(name, &grid).extensive(Shared::Equal).allocate::<f64>());
        let (mass, part, total) = (mass?, part?, block.global("total").allocate::<f64>()?);
        [&forces, &mass, &part].into_iter().try_for_each(|field| fill(field, |_| 3.0))?;
        total.set(sum_of_copies(block, &forces)?)?;
        run_out(block)?;
        if !is_source {
            assert_eq!((forces.sum()?, forces.min()?, forces.max()?), (total.get()?, 3.0, 6.0));
            compare(&mass, 1e-15, |_| 1.0)?;
            compare(&part, 1e-15, |_| 0.5)?;
        }
        Ok(())
    });
    let links = links(&[
        "part part map = 'overlap', outside = 'keep'",
        "forces forces map = 'id'",
        "mass mass map.index = { from = [[0], [5]], to = [[0], [17]] }",
        "total total map = 'same'",
    ]);
    let case = case(1, &["a", "b"], &links);
    on_both_routes(&case, [2, 1], [4, 2]);
    job(&case, &[2, 1])
        .set("links.1.outside=error")
        .fails_with(&["3 items of a.part have no target", "would be lost"]);
}

#[test]
fn partly_covered_cells_are_not_diluted_and_a_fraction_weights_the_mean() {
    solver(|block| {
        let is_source = block.name() == "a";
        let grid = if is_source {
            block.grid([10]).bounds([0.0], [10.0])
        } else {
            block.grid([3]).bounds([0.0], [12.0])
        };
        let grid = grid.max_patch(2).build()?;
        let field = |name| block.field(name, &grid).allocate::<f64>();
        let (x, icy, covered) = (field("x")?, field("icy")?, field("covered")?);
        let ice = block.field("ice", &grid).allocate::<f32>()?;
        fill(&icy, |_| UNSET)?;
        for step in block.steps(None) {
            let window = step?.window as f64;
            if is_source {
                // The ice covers cells 1 and 2, and the last one.
                let share = |[x, ..]: Xyz| {
                    [0.0, 0.25, 0.25 * window, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0][x as usize]
                };
                fill(&ice, share)?;
                fill(&x, |[x, ..]| x)?;
                fill(&icy, |at| if share(at) > 0.0 { at[0] } else { f64::NAN })?;
            } else {
                compare(&icy, 1e-15, |[x, ..]| {
                    [(1.5 + 2.5 * window) / (1.0 + window), UNSET, 9.5][x as usize / 4]
                })?;
                compare(&x, 0.0, |[x, ..]| x.min(9.0))?;
                compare(&covered, 0.0, |[x, ..]| if x > 8.0 { 0.5 } else { 1.0 })?;
            }
        }
        Ok(())
    });
    let links = links(&[
        "x x map = 'overlap', timing = 'fresh', coverage = 'covered'",
        "icy icy map = 'overlap', timing = 'fresh', fraction = 'ice'",
    ]);
    on_both_routes(&case(3, &["a", "b"], &links), [3, 2], [2, 1]);
}

#[test]
fn a_density_stays_accurate_and_local_however_the_meshes_are_stretched() {
    solver(|block| {
        let (is_source, shape) = (block.name() == "a", block.param::<Vec<usize>>("shape")?);
        let grid = block
            .grid(shape)
            .bounds([0.0; 2], [block.param_or("width", 1.0)?, 1.0])
            .max_patch(16)
            .build()?;
        let smooth = block.field("smooth", &grid).density().components(2).allocate::<f32>()?;
        let spot = block.field("spot", &grid).density().allocate::<f64>()?;
        if is_source {
            fill(&smooth, wave)?;
            crate::kit::set(&spot, |at, _| (at == [40, 3, 0]).into())?;
        }
        let (cells, total) = (
            grid.floor_plan().zones()[0].cells.len() as f64,
            block.global("total").allocate::<f64>()?,
        );
        total.set(spot.sum()? / cells)?;
        run_out(block)?;
        assert!((spot.sum()? / cells / total.get()? - 1.0).abs() < 1e-13 && spot.min()? == 0.0);
        visit(&spot, |held, [x, y, _], _| assert!(*held == 0.0 || (x - 0.405).hypot(y) < 0.3))?;
        compare(&smooth, block.param("error")?, wave)
    });
    let links = links(&[
        "smooth smooth map = 'linear'",
        "spot spot map = 'nearest'",
        "total total map = 'same'",
    ]);
    let between = |a: [usize; 2], b: [usize; 2], error: f64| {
        let params = [("a", a), ("b", b)].map(|(name, shape)| {
            format!("blocks.{name}.params = {{ shape = {shape:?}, error = {error} }}\n")
        });
        job(&(case(1, &["a", "b"], &links) + &params.concat()), &[2, 3])
    };
    between([100, 20], [300, 100], 0.01).succeeds();
    between([100, 20], [20, 100], 0.01).succeeds();
    between([100, 100], [10, 10], 0.02).succeeds();
    between([100, 20], [10, 10], 1.0)
        .set("blocks.b.params.width=1.15")
        .fails_with(&["has the area 1.0000e0", "1.1500e0"]);
}
