//! Slips in a solver that would give wrong numbers and no wait: each must be named.

use seamline_tests::solver;

use crate::kit::{case, job, run_out};

#[test]
fn ranks_in_different_reductions_are_named() {
    solver(|block| {
        let grid = block.grid([8]).max_patch(2).build()?;
        let [u, v] = ["u", "v"].map(|name| block.field(name, &grid).allocate::<f64>());
        match (block.rank(), block.param("kinds")?) {
            (0, _) => u?.sum(),
            (_, true) => u?.max(),
            (_, false) => v?.sum(),
        }
        .map(drop)
    });
    let job =
        |kinds| job(&case(1, &["a"], ""), &[3]).set(&format!("blocks.a.params.kinds={kinds}"));
    job(true).fails_with(&["rank 0 has Sum of u (cells), and rank 1 has Max of u"]);
    job(false).fails_with(&["rank 0 has Sum of u (cells), and rank 1 has Sum of v"]);
}

#[test]
fn a_missed_manual_exchange_fails_the_run() {
    solver(|block| {
        block.field("u", &block.grid([4]).build()?).allocate::<f64>()?;
        for step in block.steps(None) {
            if block.name() == "a" || step?.window == 2 {
                block.exchange("x")?;
            }
        }
        Ok(())
    });
    let case = case(2, &["a", "b"], "{ from = 'a.u', to = 'b.u', timing = 'manual', name = 'x' }");
    job(&case, &[2, 1]).fails_with(&["was sent 2 times, but taken 1"]);
}

#[test]
fn advancing_inside_steps_and_a_short_donor_are_refused() {
    solver(|block| {
        block.field("u", &block.grid([4, 4]).build()?).allocate::<f64>()?;
        block.map("short", |site| Some(seamline::Donor::at([site.index[1]])))?;
        block.steps(0.25).try_for_each(|step| block.advance(step?.dt))
    });
    job(&case(1, &["a"], ""), &[1])
        .fails_with(&["`advance` was called inside the loop over `steps`"]);
    let link = "{ from = 'a.u', to = 'a.u', map.custom = 'short' }";
    job(&case(1, &["a"], link), &[1]).fails_with(&["an index on 1 of the 2 axes of a.u"]);
}

#[test]
fn a_forgotten_finish_is_named() {
    solver(|block| run_out(block).map(|()| std::process::exit(0)));
    job(&case(1, &["a"], ""), &[1]).fails_with(&["exited without calling finish"]);
}

#[test]
fn a_misspelt_parameter_and_forgotten_axes_are_named() {
    solver(|block| block.param_or("viscosity", 1.0).and_then(|_| run_out(block)));
    let outcome = job(&case(1, &["a"], ""), &[1]).set("blocks.a.params.viscosty=2").succeeds();
    assert!(outcome.text.contains(r#"never read its parameter "viscosty""#), "{}", outcome.text);
    let link = "{ from = 'a.u', to = 'a.v', map.index = { from = [[2, 0], [2, 5]], to = [[0, -1], [5, -1]] } }";
    job(&case(1, &["a"], link), &[1]).fails_with(&["`to` is `from` turned: give `axes`"]);
}
