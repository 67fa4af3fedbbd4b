//! Mistakes in wiring. Each ends the job before its first window, with an error that names the
//! line of the case, the two things that disagree, and the fix.

use seamline::{Block, Centring, Positive, Result};
use seamline_tests::solver;

use crate::kit::{case, job, run_out};

/// Every block declares the same fields, and the case picks two that do not go together.
fn solve(block: &Block) -> Result<()> {
    let grid = block.grid([8, 6]).bounds([0.0, 0.0], [8.0, 6.0]).max_patch(4).build()?;
    let fine = block.grid([8, 6]).bounds([0.0, 0.0], [4.0, 3.0]).build()?;
    let wide = block.grid([10, 6]).max_patch(4).build()?;
    let field = |name| block.field(name, &grid);
    field("plain").ghosts(1).allocate::<f64>()?;
    field("count").allocate::<i32>()?;
    field("pair").components(2).allocate::<f64>()?.component(0, 1)?.named("second")?;
    field("vector").components(2).aligned().allocate::<f64>()?;
    field("nodal").centring(Centring::Node).allocate::<f64>()?;
    field("pressure").units("Pa").allocate::<f64>()?;
    field("force").units("N").allocate::<f64>()?;
    field("upward").positive(Positive::Up).allocate::<f64>()?;
    field("fixed").read_only().allocate::<f64>()?;
    block.field("fine", &fine).allocate::<f64>()?;
    block.field("wide", &wide).allocate::<f64>()?;
    block.map("nowhere", |_| None)?;
    block.transfer::<f32, f32>("single", |_, _| {})?;
    block.start()?;
    println!("started");
    run_out(block)
}

#[track_caller]
fn refuses(links: &str, words: &[&str]) {
    let outcome = job(&case(1, &["a", "b"], links), &[1, 2]).fails_with(words);
    assert!(!outcome.text.contains("started"), "{}", outcome.text);
    assert_eq!(outcome.text.matches(words[0]).count(), 1, "told once:\n{}", outcome.text);
}

#[test]
fn fields_that_do_not_match_are_refused() {
    solver(solve);
    for (from, to, problem) in [
        ("plain", "pair", "2 components and no units, but a.plain has 1 component"),
        ("plain", "count", "holds i32, but a.plain holds f64"),
        ("plain", "nodal", "b.nodal sits on nodes of a 2D grid, but a.plain on cells"),
        ("pressure", "force", "link fields of the same kind"),
        ("pressure", "plain", "give units to both fields or to neither"),
        ("upward", "plain", "declare `positive` on both fields or on neither"),
        ("vector", "pair", "declare `aligned` on both fields or on neither"),
        ("plain", "fixed", "is read-only"),
        ("plain", "fine", "b.fine has cells of size [0.5, 0.5], but a.plain of [1.0, 1.0]"),
    ] {
        refuses(&format!("{{ from = 'a.{from}', to = 'b.{to}' }}"), &[problem, "case.toml:3:"]);
    }
}

#[test]
fn unknown_names_get_the_line_and_the_nearest_name() {
    solver(solve);
    refuses(
        "{ from = 'a.plain', to = 'b.plain' },\n{ from = 'a.presure', to = 'b.pressure' }",
        &["link 2 names an unknown field", "case.toml:4:10", "did you mean \"pressure\"?"],
    );
    refuses(
        "{ from = 'a.plain', to = 'b.plain', map.custom = 'nowere' }",
        &["neither end registered a map \"nowere\"", "case.toml:3:", "did you mean \"nowhere\"?"],
    );
    refuses(
        "{ from = 'a.plain', to = 'b.plain', transfer.custom = 'singel' }",
        &["registered no transfer \"singel\"", "case.toml:3:", "did you mean \"single\"?"],
    );
}

#[test]
fn a_transfer_of_other_types_is_refused() {
    solver(solve);
    refuses(
        "{ from = 'a.plain', to = 'b.count', transfer.custom = 'single' }",
        &["it turns f32 into f32, but the fields hold f64 and i32"],
    );
}

#[test]
fn a_cycle_of_fresh_links_is_refused() {
    solver(solve);
    refuses(
        "{ from = 'a.plain', to = 'b.plain', timing = 'fresh' },
         { from = 'b.force', to = 'a.force', timing = 'fresh' }",
        &["would hang", "b waits for a on link 1", "a waits for b on link 2"],
    );
}

#[test]
fn two_links_may_not_write_the_same_cells() {
    solver(solve);
    refuses(
        "{ from = 'a.plain', to = 'b.plain', transfer = 'add' },
         { from = 'a.fixed', to = 'b.plain', map.index = { from = [[0, 0], [0, 0]], to = [[7, 5], [7, 5]] } }",
        &["also writes [7, 5] of b.plain", "link 1", "link 2", "transfer = \"add\""],
    );
    refuses(
        "{ from = 'a.pair', to = 'b.pair' }, { from = 'a.plain', to = 'b.second' }",
        &["also writes", "b.second"],
    );
}

#[test]
fn targets_without_a_source_are_counted() {
    solver(solve);
    refuses(
        "{ from = 'a.plain', to = 'b.wide' }",
        &["leaves 12 of 60 target items without a source", "for example [8, ", "\"keep\""],
    );
    refuses("{ from = 'a.plain', to = 'b.plain', map.custom = 'nowhere' }", &["moves nothing"]);
    refuses(
        "{ from = 'a.plain', to = 'b.plain', map.index = { from = [[0, 0], [1, 5]], to = [[-2, 0], [-1, 5]] } }",
        &["reaches outside b.plain, which spans [[-1, -1], [8, 6]]"],
    );
}

#[test]
fn ranks_that_declare_different_things_are_named() {
    solver(|block| {
        let slip: String = block.param_or("slip", String::new())?;
        let slips = |what| slip == what && block.rank() == 2;
        let grid = block.grid([if slips("cells") { 9 } else { 8 }]).build()?;
        block
            .field("u", &grid)
            .units(if slips("units") { "degC" } else { "K" })
            .allocate::<f64>()?;
        if slips("field") {
            block.field("spare", &grid).allocate::<f64>()?;
        }
        if slips("grid") {
            block.grid([4]).build()?;
        }
        run_out(block)
    });
    for (slip, difference) in [
        ("cells", "the cells of zone 0: rank 0 has [[0], [7]], and rank 2 has [[0], [8]]"),
        ("units", "the units of field u: rank 0 has K, and rank 2 has degC"),
        ("field", "on field spare: rank 0 has nothing, and rank 2 has one"),
        ("grid", "rank 0 has `start`, and rank 2 has `grid`"),
    ] {
        job(&case(1, &["a", "b"], "{ from = 'a.u', to = 'b.u' }"), &[1, 3])
            .set(&format!("blocks.b.params.slip={slip:?}"))
            .fails_with(&["ranks 0 and 2 of block b differ", difference]);
    }
}
