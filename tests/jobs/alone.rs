//! One solver without its partners: with no case at all, on constants, and on a recording.

use std::process::Command;

use seamline::{Block, Field, Result, Sum, View, ViewMut};
use seamline_tests::{Outcome, solver};

use crate::kit::{case, job, mark, set};

const LINKS: &str = "
{ from = 'a.u', to = 'b.u' },
{ from = 'a.u', to = 'b.edge', map.index = { from = [[0, 0], [1, 7]], to = [[0, 8], [7, 9]], axes = ['j', '-i'] }, timing = 'fresh' },
{ from = 'a.u', to = 'b.coarse', map.index = { from = [[0, 0], [7, 7]], to = [[0, 0], [3, 3]] }, transfer = 'add', accumulate = true },
{ from = 'a.u', to = 'b.pair', transfer.custom = 'spread' },
{ from = 'a.p', to = 'b.p', map = 'id' },
{ from = 'b.u', to = 'a.back' },";

/// Block a changes its fields, and block b prints a fingerprint of all that it gets.
fn solve(block: &Block) -> Result<()> {
    let grid = block.grid([8, 8]).max_patch(3).build()?;
    let field = |name| block.field(name, &grid).ghosts(2).allocate::<f64>();
    let (u, edge, coarse, _) = (field("u")?, field("edge")?, field("coarse")?, field("back")?);
    let pair = block.field("pair", &grid).components(2).allocate::<f32>()?;
    let ids = if block.rank() == 0 { vec![7, 3, 5] } else { Vec::new() };
    let p = block.field("p", &block.points(ids).build()?).allocate::<f64>()?;
    block.transfer("spread", |from: &View<f64>, to: &mut ViewMut<f32>| {
        to.valid().indices().for_each(|at| (to[(at, 0)], to[(at, 1)]) = (1.0, from[at] as f32));
    })?;
    let weighed = |field: &Field<f64>| {
        block.reduce(field.read()?, |[i, j, _], v| Sum(v[[i, j]] * f64::from(1 + i + 9 * j)))
    };
    for step in block.steps(None) {
        let window = step?.window;
        if block.name() == "a" {
            [&u, &p].into_iter().try_for_each(|field| set(field, |at, _| mark(at, window)))?;
            continue;
        }
        let ghosts = block.reduce(edge.read()?, |[i, j, _], v| {
            Sum(if j == 7 { v[[i, 8]] + 3.0 * v[[i, 9]] } else { 0.0 })
        })?;
        let seen = [weighed(&u)?.0, ghosts.0, weighed(&coarse)?.0, pair.sum()?, p.sum()?];
        if block.rank() == 0 {
            println!("seen {seen:?}");
        }
    }
    Ok(())
}

fn seen(outcome: &Outcome) -> Vec<&str> {
    outcome.after("seen ").collect()
}

#[test]
fn a_recording_stands_in_on_any_rank_count() {
    solver(solve);
    let (case, folder) = (case(3, &["a", "b"], LINKS), tempfile::tempdir().unwrap());
    let record = || job(&case, &[2, 3]).set(&format!("run.record={:?}", folder.path()));
    let coupled = record().succeeds();
    assert_eq!(seen(&coupled).len(), 3);
    let alone = |ranks| {
        job(&case, &[1, ranks])
            .set("alone.block=b")
            .set(&format!("alone.recording={:?}", folder.path()))
    };
    for ranks in [3, 1, 4] {
        assert_eq!(seen(&alone(ranks).succeeds()), seen(&coupled));
    }
    record().fails_with(&["exists already"]);
    alone(1).set("run.window=0.5").fails_with(&["windows of 1 from t = 0, not for windows of 0.5"]);
    alone(1).set("links.1.timing=fresh").fails_with(&["\"lagged\"", "\"fresh\""]);
    alone(1).set("run.end=4").fails_with(&["ends after"]);
    alone(1)
        .set("links.1.from=a.other")
        .fails_with(&["made for a.u -> b.u, not for a.other -> b.u"]);
    std::fs::write(folder.path().join("link-1-rank-0.inputs"), "{\"format\":").unwrap();
    alone(1).fails_with(&["link-1-rank-0.inputs", "damaged"]);
}

#[test]
fn constants_stand_in() {
    solver(solve);
    let alone = || job(&case(2, &["a", "b"], LINKS), &[1, 2]).set("alone.block=b");
    let constants = "alone.constants={ u = 2, edge = 0.5, coarse = 1, pair = [1, 10], p = -1 }";
    // The weights add up to 2,304 over the grid, and to 256 over its low quarter.
    let expected = ["[4608.0, 16.0, 0.0, 704.0, -3.0]", "[4608.0, 16.0, 256.0, 704.0, -3.0]"];
    assert_eq!(seen(&alone().set(constants).succeeds()), expected);
    alone().fails_with(&["link 1 has no source", "--constant u=VALUE"]);
    alone()
        .set(constants)
        .set("alone.constants.uu=1")
        .fails_with(&["no other block sends to b.uu"]);
    alone()
        .set(constants)
        .set("alone.constants.pair=[1, 2, 3]")
        .fails_with(&["field pair", "[1.0, 2.0, 3.0]"]);
}

#[test]
fn a_solver_runs_with_no_launcher_and_no_case() {
    const SET: &str = "SEAMLINE_SET";
    if std::env::var_os(SET).is_some() {
        let block = seamline::join().unwrap();
        let steps = block
            .steps(0.25)
            .map(|step| step.and_then(|_| block.exchange("stage")).unwrap())
            .count();
        println!(
            "{} took {steps} steps at rate {}",
            block.name(),
            block.param_or("rate", 1.0).unwrap()
        );
        return;
    }
    let overrides = [
        ("", "solver took 4 steps at rate 1"),
        ("run.end=3\nblocks.solver.params.rate=2.5", "solver took 12 steps at rate 2.5"),
    ];
    for (overrides, expected) in overrides {
        let mut program = Command::new(std::env::current_exe().unwrap());
        program
            .args([std::thread::current().name().unwrap(), "--exact", "--nocapture"])
            .env(SET, overrides);
        let output = program.output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(
            output.status.success() && text.contains(expected) && text.contains("runs alone"),
            "{text}"
        );
    }
}
