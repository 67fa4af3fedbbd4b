//! AMReX MultiFabs are linked in place. `make test` installs AMReX where it can.

use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use crate::kit::{STRICT, flags, job, run, scratch, source};

const CASE: &str = r#"
run = { end = 3, window = 1 }
blocks.sender = { command = [PROGRAM], params = { max_size = 4 } }
blocks.receiver = { command = [PROGRAM], params = { max_size = 6 } }
links = [{ from = "sender", to = "receiver", fields = ["cells", "nodes", "faces", "edges", "tags"] }]
"#;

const LEVELS: &str = r#"
run = { end = 3, window = 1 }
blocks.sender = { command = [PROGRAM], params = { max_size = 4, refines = true } }
blocks.receiver = { command = [PROGRAM], params = { max_size = 8, refines = true } }
links = [{ from = "sender.u", to = "receiver.u" }]
"#;

/// The AMReX that `AMREX_PREFIX` names, or else the one that `benches/peers/install.sh` left.
fn find_amrex() -> Option<PathBuf> {
    std::env::var_os("AMREX_PREFIX").map(PathBuf::from).or_else(|| {
        let built = seamline_tests::binaries();
        let mut places = built.ancestors().take(3).map(|folder| folder.join("peers/amrex-26.10"));
        places.find(|prefix| prefix.join("installed").exists())
    })
}

#[test]
fn multifabs_are_linked_in_place() {
    let Some(amrex) = find_amrex() else {
        // Written directly, since the harness hides what a passing test prints.
        let note = "skipped the AMReX test: run `benches/peers/install.sh amrex` first";
        return writeln!(std::io::stderr(), "{note}").unwrap();
    };
    let (program, libraries) = (scratch("amrex"), amrex.join("lib").display().to_string());
    run(Command::new(std::env::var("CXX").unwrap_or("g++".into()))
        .args(["-std=c++20", "-fopenmp"])
        .args(STRICT)
        .arg("-isystem")
        .arg(amrex.join("include"))
        .arg(source("tests/native/programs/multifabs.cpp"))
        .arg("-o")
        .arg(&program)
        .args([format!("-L{libraries}"), format!("-Wl,-rpath,{libraries}"), "-lamrex_3d".into()])
        .args(flags("seamline")));
    let outcome = job(CASE, &program).env("OMP_NUM_THREADS", "1").succeeds();
    assert_eq!(Vec::from_iter(outcome.after("windows checked:")), ["4"]);
    let outcome = job(LEVELS, &program).env("OMP_NUM_THREADS", "1").succeeds();
    assert_eq!(Vec::from_iter(outcome.after("levels checked:")), ["2"]);
    let refused = job(CASE, &program).env("OMP_NUM_THREADS", "1").ranks("sender", 2);
    refused.fails_with(&["AMReX runs on 1 ranks, but the block has 2"]);
}
