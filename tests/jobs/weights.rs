//! Weight files against the published answers, and a solver's own rows.

use std::path::Path;

use netcdf_reader::NcFile;
use seamline::{Block, Field, Result, Shared, Sum};
use seamline_example_support::public_data;
use seamline_tests::solver;

use crate::kit::{UNSET, case, job, on_both_routes, refused, run_out};
use crate::mesh_kit::{Xyz, compare, fill, links, visit};

/// A variable of a file, with angles in radians.
fn read(path: &Path, name: &str) -> Vec<f64> {
    let file = NcFile::open(path).unwrap();
    let units =
        file.variable(name).unwrap().attribute("units").and_then(|units| units.value.as_string());
    let values = file.read_variable_as_f64(name).unwrap().into_iter();
    values.map(|x| if units.as_deref() == Some("degrees") { x.to_radians() } else { x }).collect()
}

/// The cells of one side, dealt out in turn as points with ids from `base`.
fn cells(block: &Block, count: usize, base: i64) -> Result<seamline::Grid> {
    let ids = (block.rank()..count).step_by(block.size()).map(|n| base + n as i64);
    block.points(ids.collect::<Vec<_>>()).build()
}

fn total(
    block: &Block,
    field: &Field<f64>,
    term: impl Fn(usize, f64) -> f64 + Sync + Send,
) -> Result<f64> {
    let ids = field.grid().points().expect("points").ids();
    Ok(block.reduce(field.read()?, |at, u| Sum(term(ids[at[0] as usize] as usize, u[at])))?.0)
}

#[test]
fn conservative_files_give_the_published_misfits_and_keep_the_integral() {
    let functions = [
        |lon: f64, lat: f64| 2.0 - ((lon.cos() * lat.cos()).acos() / 1.2).cos(),
        |lon: f64, lat: f64| 2.0 + (2.0 * lat).sin().powi(16) * (16.0 * lon).cos(),
    ];
    solver(|block| {
        let (path, side) = (block.param::<String>("file")?, block.name());
        let [lon, lat, area, frac, mask] = ["xc", "yc", "area", "frac", "mask"]
            .map(|name| read(path.as_ref(), &format!("{name}_{side}")));
        let points = cells(block, lon.len(), 0)?;
        let fields = [
            block.field("sinusoid", &points).density(),
            block.field("harmonic", &points),
            block.field("amount", &points).extensive(Shared::Equal),
            block.field("covered", &points),
        ];
        let fields =
            fields.into_iter().map(|field| field.allocate::<f64>()).collect::<Result<Vec<_>>>()?;
        let exact = |function: usize, n: usize| functions[function % 2](lon[n], lat[n]);
        for (function, field) in fields.iter().enumerate() {
            visit(field, |held, _, id| {
                *held = if side == "a" { exact(function, id as usize) } else { UNSET }
            })?;
        }
        let sums = || -> Result<_> {
            let covered = |n: usize, term: f64| if frac[n] > 0.0 { term } else { 0.0 };
            Ok([
                total(block, &fields[0], |n, u| covered(n, u * area[n] * frac[n]))?,
                total(block, &fields[2], covered)?,
            ])
        };
        let sent = block.global("sums").components(2).allocate::<f64>()?;
        (0..).zip(sums()?).try_for_each(|(n, sum)| sent.component(0, n)?.set(sum))?;
        run_out(block)?;
        if side == "b" {
            for (n, (sum, due)) in
                sums()?.into_iter().zip(block.param::<Vec<f64>>("misfits")?).enumerate()
            {
                assert!((sum / sent.component(0, n)?.get()? - 1.0).abs() < 1e-13, "{sum}");
                let misfit = |cell: usize, u: f64| {
                    if frac[cell] > 0.0 { (u / exact(n, cell) - 1.0).abs() } else { 0.0 }
                };
                let mean = total(block, &fields[n], misfit)?
                    / frac.iter().filter(|frac| **frac > 0.0).count() as f64;
                assert!((mean / due - 1.0).abs() < 3e-5, "{mean} in place of {due}");
            }
            visit(&fields[1], |held, _, id| assert_eq!(*held == UNSET, mask[id as usize] == 0.0))?;
            visit(&fields[3], |held, _, id| assert_eq!(*held, frac[id as usize]))?;
        }
        Ok(())
    });
    for (name, misfits, ranks) in [
        ("C48_to_ll2.5_conserve.nc", [6.6044e-4, 3.2283e-3], [[1, 4], [3, 2]]),
        ("T42_to_POP43_conserve.nc", [2.1462e-3, 9.3366e-3], [[4, 1], [2, 3]]),
    ] {
        let Some(path) = public_data(&format!("weights/{name}")) else { return };
        let map = format!("map.weights = {{ file = {path:?}, from_base = 0, to_base = 0 }}");
        let links = links(&[
            &format!("sinusoid sinusoid {map}"),
            &format!("harmonic harmonic {map}, coverage = 'covered'"),
            &format!("amount amount {map}, outside = 'keep'"),
            "sums sums map = 'same'",
        ]);
        let params = ["a", "b"].map(|side| {
            format!("blocks.{side}.params = {{ file = {path:?}, misfits = {misfits:?} }}\n")
        });
        let case = case(1, &["a", "b"], &links) + &params.concat();
        on_both_routes(&case, ranks[0], ranks[1]);
        job(&case.replace(", to_base = 0", ""), &[1, 1])
            .fails_with(&["has the id 0", "to_base = 0"]);
    }
}

#[test]
fn a_scrip_file_joins_grids_and_leaves_its_empty_rows() {
    let Some(path) = public_data("weights/oasis_bilinear.nc") else { return };
    solver(|block| {
        let side = if block.name() == "a" { "src" } else { "dst" };
        let [ni, nj] = read(&path, &format!("{side}_grid_dims"))[..] else {
            panic!("it has two axes")
        };
        let grid = block
            .grid([ni as usize, nj as usize + block.param_or("extra", 0)?])
            .max_patch(40)
            .build()?;
        let [one, number] =
            ["one", "number"].map(|name| block.field(name, &grid).allocate::<f64>());
        let (one, number) = (one?, number?);
        if side == "src" {
            crate::kit::set(&one, |_, _| 1.0)?;
            crate::kit::set(&number, |[i, j, _], _| 1.0 + f64::from(i) + ni * f64::from(j))?;
            return run_out(block);
        }
        run_out(block)?;
        assert!((one.sum()? - 4965.0).abs() < 1e-9 && one.max()? < 1.0 + 1e-12);
        let [rows, columns, weights] =
            ["dst_address", "src_address", "remap_matrix"].map(|name| read(&path, name));
        let mut due = vec![0.0; 4965 + 1947];
        (0..rows.len()).for_each(|n| due[rows[n] as usize - 1] += weights[n] * columns[n]);
        crate::kit::expect_near(&number, 1e-14, |[i, j, _], _| {
            due[i as usize + ni as usize * j as usize]
        })
    });
    let case = case(
        1,
        &["a", "b"],
        &format!("{{ from = 'a', to = 'b', fields = ['one', 'number'], map.weights = {path:?} }}"),
    );
    on_both_routes(&case, [1, 3], [4, 2]);
    job(&case, &[1, 1])
        .set("blocks.a.params.extra=1")
        .fails_with(&["but the file's `src_grid_size` is"]);
}

#[test]
fn a_solvers_rows_can_come_from_any_rank_and_change() {
    solver(|block| {
        let grid = block.grid([12]).bounds([0.0], [12.0]).max_patch(3).build()?;
        let u = block.field("u", &grid).allocate::<f64>()?;
        let is_source = block.name() == "a";
        fill(&u, |[x, ..]| if is_source { x } else { UNSET })?;
        let give = |shift: i64| {
            let targets = (2..6).filter(|n| *n == 2 || *n as usize % block.size() == block.rank());
            let terms: Vec<_> = targets
                .flat_map(|n| [(n, n + shift, 0.5), (n, 0, 1.0), (n, n + shift, 1.5)])
                .collect();
            let (targets, (sources, weights)): (Vec<_>, (Vec<_>, Vec<_>)) =
                terms.into_iter().map(|(a, b, c)| (a, (b, c))).unzip();
            block.map_rows("donors", &targets, &sources, &weights)
        };
        let is_mapper = block.name() == block.param::<String>("mapper")?;
        if is_mapper {
            refused(block.map_rows("donors", &[1], &[], &[1.0]), "1 targets, 0 sources");
            give(0)?;
        }
        for step in block.steps(None) {
            let window = step?.window as i64;
            let due = |[x, ..]: Xyz| {
                if (2.0..6.0).contains(&x) { 2.0 * (x + (window - 1) as f64) + 0.5 } else { UNSET }
            };
            if !is_source {
                compare(&u, 0.0, due)?;
            }
            if is_mapper {
                give(window)?;
                refused(block.replan("oversea"), "did you mean \"overset\"");
                block.replan("overset")?;
            }
        }
        Ok(())
    });
    let by = |windows, mapper: &str| {
        let params = ["a", "b"].map(|side| format!("blocks.{side}.params.mapper = '{mapper}'\n"));
        case(windows, &["a", "b"], &links(&["u u name = 'overset', map.custom = 'donors'"]))
            + &params.concat()
    };
    job(&by(4, "a"), &[3, 2]).succeeds();
    job(&by(4, "b"), &[1, 3]).env("SEAMLINE_ROUTE", "mpi").succeeds();
    job(&by(9, "b"), &[1, 1]).fails_with(&["the row of [5]", "reads 12, which a.u lacks"]);
}
