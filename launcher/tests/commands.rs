//! The commands that start no job, and what `run` refuses before it starts one.
//! None of these needs MPI.

mod common;

use std::fs;

use common::{Folder, LINKS, Outcome};

const BLOCKS: &str = "[blocks.a]\ncommand=['true']\n[blocks.b]\ncommand=['true', 'x y']\nranks=2\n";

fn seamline(arguments: &[&str]) -> Outcome {
    let folder = Folder::new(&[BLOCKS, LINKS]);
    let outcome = folder.start(arguments).finish();
    assert!(!folder.path("out").exists());
    outcome
}

#[test]
fn check_sums_up_a_good_case_and_points_into_a_bad_one() {
    let summary = "case.toml is valid: 2 blocks on 3 ranks, 2 links, 10 windows of 0.1\n";
    seamline(&["check", "case.toml"]).expect(0, &[]).printed(&[summary]);
    let fresh = ["--set=links.1.timing=fresh", "--set=links.2.timing=fresh"];
    for command in ["check", "graph", "run"] {
        let outcome = seamline(&[command, "case.toml", fresh[0], fresh[1]]);
        outcome.expect(1, &["error: fresh links would hang the run", "[--set:2:16]"]);
    }
}

#[test]
fn a_missing_program_is_a_warning_for_check_and_an_error_for_run() {
    let set = "--set=blocks.b.command.1=./solver";
    seamline(&["check", "case.toml", set]).expect(0, &["warning: the program of block `b`"]);
    seamline(&["run", "case.toml", set]).expect(1, &["error: the program of block `b`"]);
    seamline(&["run", "case.toml", "--set=blocks.a.dir=gone"]).expect(1, &["gone is no folder"]);
    seamline(&["run", "case.toml", "--mpiexec=./none"]).expect(1, &["install Open MPI or MPICH"]);
}

#[test]
fn a_dry_run_prints_the_job() {
    let outcome = seamline(&["run", "case.toml", "--dry-run", "--mpiexec=true -f 'my hosts'"]);
    outcome.expect(0, &[]).printed(&[
        "true -f 'my hosts' -n 1 ",
        " a : -n 2 ",
        "SEAMLINE_BLOCK=b ",
        " SEAMLINE_CASE=",
        "true 'x y'",
    ]);
}

#[test]
fn the_graph_shows_phases() {
    let text = "2 blocks on 3 ranks, 2 links, 10 windows of 0.1

phase 1: b (2 ranks)
phase 2: a (1 rank)

link 1 (a.p -> b.p): lagged
link 2 (b.q -> a.q): fresh
";
    assert_eq!(seamline(&["graph", "case.toml", "--set=links.2.timing=fresh"]).out, text);
}

#[test]
fn names_stay_text_in_a_drawn_graph() {
    let graph = |format| seamline(&["graph", "case.toml", format, r#"--set=links.1.name=<b>"\&"#]);
    graph("--format=dot")
        .printed(&[r#"b0 -> b1 [style=solid, label="<b>\"\\&amp;: p → p\nlagged"];"#]);
    graph("--format=mermaid")
        .printed(&[r##"b0 -->|"#60;b#62;#34;#92;#38;#58; p → p<br>lagged"| b1"##]);
}

#[test]
fn the_schema_in_the_docs_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/case.schema.json");
    let is_current = seamline(&["schema"]).out == fs::read_to_string(path).unwrap();
    assert!(is_current, "run: cargo run --bin seamline -- schema > docs/case.schema.json");
}
