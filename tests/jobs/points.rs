//! Points and the `id` map: any order and share of ids on either side, shared ids, blocked columns.

use fastrand::Rng;
use seamline::{Block, Field, Grid, Result, SolverArray, View, ViewMut};
use seamline_tests::solver;

use crate::kit::{case, job, on_both_routes, run_out};

const LEVELS: usize = 3;

/// This rank's share of 3,000 scattered ids. Some runs stay in order, and some ids are shared.
fn share(block: &Block) -> Vec<i64> {
    let mut rng = Rng::with_seed(block.name().bytes().map(u64::from).sum());
    let mut runs: Vec<Vec<_>> =
        (0..300).map(|run| (0..10).map(|n| (run - 150) * 9_000_000_007 + n).collect()).collect();
    runs.iter_mut().step_by(2).for_each(|run| rng.shuffle(run));
    rng.shuffle(&mut runs);
    // The last of several ranks has nothing.
    let ranks = (block.size() - 1).max(1);
    let is_mine = |_: &i64| {
        [rng.usize(..ranks), rng.usize(..8 * ranks)].contains(&block.rank()) && block.rank() < ranks
    };
    runs.into_iter().flatten().filter(is_mine).collect()
}

fn value(id: i64, level: usize, time: f64) -> f64 {
    (id % 100_003) as f64 + 0.25 * level as f64 + 1e6 * time
}

fn visit(field: &Field<f64>, points: &Grid, visit: impl Fn(&mut f64, i64, usize)) -> Result<()> {
    let ids = points.points().expect("points").ids();
    for mut patch in field.write()?.patches() {
        for [level, ..] in patch.components() {
            patch
                .valid()
                .indices()
                .for_each(|at| visit(&mut patch[(at, level)], ids[at[0] as usize], level));
        }
    }
    Ok(())
}

#[test]
fn every_copy_of_an_id_gets_its_value_in_any_layout() {
    solver(|block| {
        let ids = share(block);
        let (plain, nproma) = (block.points(ids.clone()).build()?, 16 + block.name().len());
        let blocked = block.points(ids.clone()).blocked(nproma).build()?;
        let field = |name, points| block.field(name, points).components(LEVELS);
        let interleaved =
            SolverArray::from(vec![0.0; ids.len() * LEVELS]).strides(&[LEVELS as isize, 1]);
        let columns = vec![-7.0; nproma * LEVELS * ids.len().div_ceil(nproma)];
        let fields = [
            (field("ours", &plain).allocate()?, &plain),
            (field("interleaved", &plain).wrap([interleaved])?, &plain),
            (field("blocked", &blocked).allocate()?, &blocked),
            (field("columns", &blocked).wrap([columns.clone()])?, &blocked),
        ];
        let calls = std::rc::Rc::new(std::cell::Cell::new(0));
        let counted = calls.clone();
        block.transfer("whole", move |from: &View<f64>, to: &mut ViewMut<f64>| {
            counted.set(counted.get() + 1);
            to.components()
                .for_each(|c| to.valid().indices().for_each(|at| to[(at, c)] = from[(at, c)]));
        })?;
        for time in [0.0, 1.0, 2.0] {
            for (field, points) in fields.iter().filter(|_| block.name() == "a") {
                visit(field, points, |held, id, level| *held = value(id, level, time))?;
            }
            if time == 0.0 {
                block.start()?
            } else {
                block.advance(1.0)?
            }
            for (field, points) in &fields {
                visit(field, points, |held, id, level| assert_eq!(*held, value(id, level, time)))?;
            }
        }
        assert_eq!(calls.get(), if block.name() == "b" && !ids.is_empty() { 3 } else { 0 });
        let all = (0..3000).map(|n| (n / 10 - 150) * 9_000_000_007 + n % 10);
        let total: f64 =
            all.flat_map(|id| (0..LEVELS).map(move |level| value(id, level, 2.0))).sum();
        fields.iter().for_each(|(field, _)| assert_eq!(field.sum(), Ok(total)));
        // The array itself has the blocked form, and its padding is untouched.
        let columns = fields[3]
            .0
            .rebind([columns])?
            .pop()
            .and_then(SolverArray::into_vec::<f64>)
            .unwrap_or_default();
        for (n, held) in columns.into_iter().enumerate() {
            let id = ids.get(n / (nproma * LEVELS) * nproma + n % nproma);
            assert_eq!(held, id.map_or(-7.0, |&id| value(id, n / nproma % LEVELS, 2.0)));
        }
        Ok(())
    });
    let links = "{ from = 'a.ours', to = 'b.columns', map = 'id' },
        { from = 'a.interleaved', to = 'b.ours', map = 'id', transfer = { custom = 'whole' } },
        { from = 'a.blocked', to = 'b.blocked', map = 'id', transfer = 'add' },
        { from = 'a.columns', to = 'b.interleaved', map = 'id' },";
    let case = case(2, &["a", "b"], links);
    on_both_routes(&case, [4, 3], [3, 4]);
    job(&case, &[1, 1]).succeeds();
}

#[test]
fn the_lowest_rank_owns_a_shared_id() {
    solver(|block| {
        let points = block.points([5, 100 + block.rank() as i64]).build()?;
        let u = block.field("u", &points).wrap::<f64>([vec![block.rank() as f64 + 1.0; 2]])?;
        let kept =
            block.field("kept", &block.points([5, 6]).build()?).wrap::<f64>([vec![-1.0; 2]])?;
        block.start()?;
        let pair = |field: &Field<f64>| {
            Ok::<_, seamline::Error>(field.read()?.patches().map(|p| [p[[0]], p[[1]]]).next())
        };
        assert_eq!(pair(&kept)?, Some([1.0, -1.0]));
        u.fill_ghosts()?;
        assert_eq!(pair(&u)?, Some([1.0, block.rank() as f64 + 1.0]));
        run_out(block)
    });
    job(&case(1, &["a"], "{ from = 'a.u', to = 'a.kept', map = 'id', outside = 'keep' }"), &[3])
        .succeeds();
}

#[test]
fn missing_and_repeated_ids_are_named() {
    solver(|block| {
        let repeated = block.points([4, 9, 4 + 6 * i64::from(block.rank() == 0)]).build().err();
        assert!(
            block.size() == 1
                || repeated.is_some_and(|error| error.to_string().contains("rank 1")
                    && error.to_string().contains("[4]"))
        );
        let ids: Vec<i64> = if block.name() == "a" { (0..10).collect() } else { (8..12).collect() };
        block.field("u", &block.points(ids).build()?).allocate::<f64>()?;
        block.field("g", &block.grid([4]).build()?).allocate::<f64>()?;
        run_out(block)
    });
    let link = |link| job(&case(1, &["a", "b"], link), &[2, 1]);
    link("{ from = 'a.u', to = 'b.u', map = 'id' }").fails_with(&[
        "2 of 4",
        "[10, 11]",
        "case.toml:3",
    ]);
    link("{ from = 'a.u', to = 'b.u' }").fails_with(&["a.u lies on points", "map = \"id\""]);
    link("{ from = 'a.g', to = 'b.u', map = 'id' }").fails_with(&["a.g lies on a grid"]);
}
