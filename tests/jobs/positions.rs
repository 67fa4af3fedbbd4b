//! Maps by position, between points and grids, against brute force and exact answers.

use seamline::{Block, Centring, Nodes, Result, SolverArray};
use seamline_tests::solver;

use crate::kit::{UNSET, case, job, on_both_routes, run_out};
use crate::mesh_kit::*;

fn nearest(all: &[Xyz], to: Xyz) -> Xyz {
    let distance = |at: &&Xyz| (0..3).map(|n| (at[n] - to[n]).powi(2)).sum::<f64>();
    *all.iter().min_by(|a, b| distance(a).total_cmp(&distance(b))).expect("there are some")
}

fn unit_grid(block: &Block, shape: [usize; 2]) -> Result<seamline::Grid> {
    block.grid(shape).bounds([0.0; 2], [1.0; 2]).max_patch(7).build()
}

/// Runs the solver of a case with every kind of map, or in the test gives that case.
fn all_maps() -> String {
    solver(|block| {
        let sources = square(23, 1);
        if block.name() == "a" {
            let (mesh, bare) = (share(block, &sources, true)?, share(block, &sources, false)?);
            let grid = unit_grid(block, [19, 13])?;
            let bent = square(17, 3);
            let bent =
                block.grid_of_nodes(vec![Nodes::new([17, 17, 1], bent)?]).max_patch(5).build()?;
            for (name, on) in [("mesh", &mesh), ("bare", &bare), ("cells", &grid), ("bent", &bent)]
            {
                fill(&block.field(name, on).allocate::<f64>()?, plane)?;
                fill(&block.field(&format!("{name}-wave"), on).allocate::<f64>()?, wave)?;
            }
            let nodes = block.field("nodes", &grid).centring(Centring::Node).units("km");
            fill(&nodes.shape([2, 3]).allocate::<f32>()?, |[x, y, _]| x * y)?;
            visit(&block.field("ids", &bare).allocate::<i64>()?, |held, _, id| {
                *held = id << 50 | 1
            })?;
            return run_out(block);
        }
        let (points, grid) = (share(block, &square(31, 2), false)?, unit_grid(block, [11, 29])?);
        let on_points = ["p1", "p2", "p3", "p4", "p5", "w1", "w2", "w3", "w4", "near"];
        let field = |name: &str| {
            block.field(name, if name.starts_with('g') { &grid } else { &points }).allocate::<f64>()
        };
        let fields = on_points
            .into_iter()
            .chain(["g1", "g2", "g3"])
            .map(field)
            .collect::<Result<Vec<_>>>()?;
        let own = SolverArray::from(vec![0.0; 6 * points.points().expect("points").ids().len()]);
        let product = block
            .field("product", &points)
            .shape([2, 3])
            .units("m")
            .wrap::<f64>([own.strides(&[6, 1, 2])])?;
        let ids = block.field("ids", &points).allocate::<i64>()?;
        run_out(block)?;
        for field in &fields {
            match &field.header().name[..] {
                "near" => compare(field, 0.0, |at| wave(nearest(&sources, at)))?,
                "w2" => compare(field, 1e-4, wave)?,
                "w1" | "w3" | "w4" => compare(field, 0.1, wave)?,
                _ => compare(field, 1e-11, plane)?,
            }
            print_bits(field)?;
        }
        compare(&product, 1e-4, |[x, y, _]| 1000.0 * x * y)?;
        visit(&ids, |held, at, _| {
            assert_eq!((sources[(*held >> 50) as usize], *held & 1), (nearest(&sources, at), 1))
        })
    });
    let links = links(&[
        "mesh p1 map = 'linear'",
        "bare p2 map = 'linear'",
        "bare p3 map = 'rbf'",
        "cells p4 map = 'linear'",
        "bent p5 map = 'linear'",
        "mesh g1 map = 'linear'",
        "cells g2 map = 'linear'",
        "cells g3 map = 'rbf'",
        "mesh-wave w1 map = 'linear'",
        "bare-wave w2 map = 'rbf'",
        "cells-wave w3 map = 'linear'",
        "bent-wave w4 map = 'linear'",
        "bare-wave near map = 'nearest'",
        "nodes product map = 'linear'",
        "ids ids map = 'nearest'",
    ]);
    case(1, &["a", "b"], &links)
}

#[test]
#[ignore = "needs a GPU"]
fn a_gpu_gives_the_same_bits_as_the_cpu() {
    let case = all_maps();
    let [cpu, rest @ ..] =
        ["", "a,b", "b"].map(|blocks| job(&case, &[2, 1]).env("TEST_DEVICE", blocks).succeeds());
    assert!(rest.iter().all(|other| digests(other) == digests(&cpu)));
}

#[test]
fn maps_by_position_give_exact_answers_and_the_same_bits_on_any_ranks() {
    let case = all_maps();
    let runs = [([1, 1], ""), ([2, 4], ""), ([4, 3], "mpi")];
    let [first, rest @ ..] =
        runs.map(|(ranks, route)| job(&case, &ranks).env("SEAMLINE_ROUTE", route).succeeds());
    assert!(digests(&first).len() > 9000);
    assert!(rest.iter().all(|other| digests(other) == digests(&first)));
}

#[test]
fn targets_far_from_any_source_are_refused_kept_or_given_the_nearest() {
    solver(|block| {
        let sources: Vec<_> = square(21, 1).into_iter().map(|[x, y, z]| [0.5 * x, y, z]).collect();
        if block.name() == "a" {
            fill(&block.field("u", &share(block, &sources, true)?).allocate::<f64>()?, plane)?;
            return run_out(block);
        }
        let points = share(block, &square(21, 2), false)?;
        let [u, covered] =
            ["u", "covered"].map(|name| block.field(name, &points).allocate::<f64>());
        let (u, covered, keeps) = (u?, covered?, block.param_or("keeps", false)?);
        fill(&u, |_| UNSET)?;
        run_out(block)?;
        visit(&covered, |share, [x, ..], _| {
            assert!(*share == f64::from(x < 0.6 || !keeps) || (0.53..0.85).contains(&x))
        })?;
        visit(&u, |held, at @ [x, ..], _| match x {
            ..0.5 => assert!((*held - plane(at)).abs() < 1e-13),
            0.85.. => assert_eq!(*held, if keeps { UNSET } else { plane(nearest(&sources, at)) }),
            _ => {}
        })
    });
    let case = case(1, &["a", "b"], &links(&["u u map = 'linear', coverage = 'covered'"]));
    job(&case, &[2, 2]).fails_with(&[
        "link 1 leaves",
        "target items without a source",
        "the point with id",
        "case.toml:3",
    ]);
    job(&case, &[3, 2]).set("links.1.outside=keep").set("blocks.b.params.keeps=true").succeeds();
    job(&case, &[2, 3]).set("links.1.outside=nearest").succeeds();
}

#[test]
fn the_coarser_side_says_how_far_is_too_far() {
    solver(|block| {
        let is_fine = block.name() == "a";
        let (count, height) = if is_fine { (400, 0.0) } else { (6, 0.3) };
        let ids: Vec<i64> =
            (0..count).filter(|id| *id as usize % block.size() == block.rank()).collect();
        let coords: Vec<_> =
            ids.iter().map(|&id| [id as f64 / (count - 1) as f64, height, 0.0]).collect();
        let u = block.field("u", &block.points(ids).coords(coords).build()?).allocate::<f64>()?;
        fill(&u, |[x, ..]| if is_fine { x } else { UNSET })?;
        run_out(block)?;
        compare(&u, 2e-3, |[x, ..]| x)
    });
    on_both_routes(&case(1, &["a", "b"], &links(&["u u map = 'nearest'"])), [1, 1], [2, 3]);
}

#[test]
fn masked_items_are_neither_read_nor_written() {
    solver(|block| {
        let is_source = block.name() == "a";
        let is_land = |[x, y, _]: Xyz| (x - 0.5).hypot(y - 0.5) < 0.3;
        let (grid, points) = (unit_grid(block, [20, 20])?, share(block, &square(20, 1), true)?);
        let mut fields = Vec::new();
        for (on, mask, names) in
            [(&grid, "sea", ["same", "overlap", "cells"]), (&points, "wet", ["id", "mesh", "rbf"])]
        {
            fill(&block.field(mask, on).allocate::<u8>()?, |at| (!is_land(at)).into())?;
            for name in names {
                fields.push(block.field(name, on).mask(mask).allocate::<f64>()?);
            }
        }
        fill(&block.field("dry", &grid).allocate::<f64>()?, |at| is_land(at).into())?;
        fill(&block.field("land", &grid).mask("dry").allocate::<f64>()?, |at| {
            if is_land(at) { 7.0 } else { f64::NAN }
        })?;
        let both = block.field("both", &grid).allocate::<f64>()?;
        let spare = if is_source { f64::NAN } else { UNSET };
        for field in &fields {
            fill(field, |at| if is_source && !is_land(at) { plane(at) } else { spare })?;
        }
        run_out(block)?;
        for field in fields.iter().filter(|_| !is_source) {
            compare(field, 1e-11, |at| if is_land(at) { UNSET } else { plane(at) })?;
        }
        compare(&both, 0.0, |at| {
            if is_source {
                0.0
            } else if is_land(at) {
                7.0
            } else {
                plane(at)
            }
        })
    });
    let links = links(&[
        "same same map = 'same'",
        "overlap overlap map = 'overlap'",
        "cells mesh map = 'linear'",
        "id id map = 'id'",
        "mesh cells map = 'rbf'",
        "rbf rbf map = 'rbf'",
        "same both outside = 'keep'",
        "land both outside = 'keep'",
    ]);
    let case = case(1, &["a", "b"], &links);
    on_both_routes(&case, [2, 3], [3, 1]);
    job(&case, &[1, 1])
        .set("links.8.outside=error")
        .fails_with(&["link 8 leaves 288 of 400", "masked in a.land"]);
    job(&case, &[1, 2]).set("links.1.to=b.overlap").fails_with(&["also writes"]);
}

#[test]
fn periodic_and_reversed_grids_interpolate_across_their_ends() {
    solver(|block| {
        let turn = |[x, y, _]: Xyz| (std::f64::consts::TAU * x).cos() + y;
        let is_source = block.name() == "a";
        let grid = match is_source {
            true => block.grid([60, 9]).bounds([0.0, 1.0], [1.0, 0.0]).periodic([true, false]),
            false => block.grid([47, 3]).bounds([-0.5, 0.0], [0.5, 1.0]),
        };
        let grid = grid.max_patch(16).build()?;
        let fields =
            [("cells", Centring::Cell), ("nodes", Centring::Node), ("means", Centring::Cell)];
        let fields = fields
            .map(|(name, centring)| block.field(name, &grid).centring(centring).allocate::<f64>());
        let fields = fields.into_iter().collect::<Result<Vec<_>>>()?;
        fields.iter().filter(|_| is_source).try_for_each(|field| fill(field, turn))?;
        run_out(block)?;
        fields
            .iter()
            .zip([2e-3, 2e-3, 0.02])
            .try_for_each(|(field, error)| compare(field, error, turn))
    });
    let links = links(&[
        "cells nodes map = 'linear'",
        "nodes cells map = 'linear'",
        "means means map = 'overlap'",
    ]);
    on_both_routes(&case(1, &["a", "b"], &links), [1, 2], [3, 2]);
}

#[test]
fn a_map_that_cannot_work_says_why() {
    solver(|block| {
        let (grid, ids) =
            (unit_grid(block, [4, 4])?, block.points(vec![block.rank() as i64]).build()?);
        block.field("u", &grid).allocate::<f64>()?;
        block.field("nowhere", &ids).allocate::<f64>()?;
        block.field("counts", &grid).allocate::<i32>()?;
        block.field("vector", &grid).components(2).aligned().allocate::<f64>()?;
        block.field("heat", &grid).density().allocate::<f64>()?;
        block.field("veiled", &grid).mask("nowhere").allocate::<f64>()?;
        run_out(block)
    });
    for (link, words) in [
        ("nowhere u map = 'rbf'", "a.nowhere has no place in space"),
        ("u nowhere map = 'overlap'", "b.nowhere does not lie in the cells of a rectilinear grid"),
        ("counts counts map = 'linear'", "holds integers"),
        ("vector vector map = 'nearest'", "is `aligned`"),
        ("heat u map = 'overlap'", "but a.heat is a `density`"),
        ("veiled u map = 'linear'", "nowhere does not have one value for each item of veiled"),
        ("u u map.weights = 'absent.nc'", "absent.nc"),
        ("u u map.weights = 'case.toml'", "an ESMF or SCRIP file"),
    ] {
        job(&case(1, &["a", "b"], &links(&[link])), &[1, 1]).fails_with(&[words, "case.toml:3"]);
    }
}

#[test]
fn ids_that_each_rank_counts_from_0_are_refused() {
    solver(|block| {
        let coords = [0, 1].map(|n| [(2 * block.rank() + n) as f64, 0.0, 0.0]);
        block.field("u", &block.points([0, 1]).coords(coords).build()?).allocate::<f64>()?;
        run_out(block)
    });
    let case = case(1, &["a", "b"], &links(&["u u map = 'nearest'"]));
    job(&case, &[2, 1]).fails_with(&["the point of a.u with id 0 lies at", "ids are global"]);
}

#[test]
fn a_point_far_from_all_others_does_not_count_as_coarse() {
    solver(|block| {
        let mut all = square(20, 1);
        all[399] = if block.name() == "b" { [500.0, 500.0, 0.0] } else { all[399] };
        block.field("u", &share(block, &all, false)?).allocate::<f64>()?;
        run_out(block)
    });
    let case = case(1, &["a", "b"], &links(&["u u map = 'linear'"]));
    job(&case, &[1, 2]).fails_with(&["leaves 1 of", "the point with id 399 at [500.0, 500.0"]);
}
