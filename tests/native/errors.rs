//! Mistakes in C and C++ give errors, and failures end the whole job with their message.

use std::time::Duration;

use seamline_tests::{Job, solver};

use crate::kit::{job, program};

const C: &str = "tests/native/programs/mistakes.c";
const CPP: &str = "tests/native/programs/mistakes.cpp";

/// A job in which the program plays `scene`, and a Rust block waits for it.
pub fn scene(file: &str, scene: &str) -> Job {
    let case = format!(
        r#"
        run = {{ end = 2, window = 1 }}
        blocks.native = {{ command = [PROGRAM, "{scene}"], params = {{ word = "text", pair = [1, 2] }} }}
        blocks.rust = {{ command = SOLVER }}
        links = [
            {{ from = "native.u", to = "rust.u", map = {{ custom = "map" }} }},
            {{ from = "rust.v", to = "native.v", transfer = {{ custom = "transfer" }} }},
        ]"#
    );
    job(&case, &program(file))
}

pub fn partner() {
    solver(|block| {
        let grid = block.grid([4]).build()?;
        for name in ["u", "v"] {
            block.field(name, &grid).allocate::<f64>()?;
        }
        block.steps(None).try_for_each(|step| step.map(drop))
    });
}

pub fn all_fail(file: &str, scenes: &[(&str, &str)]) {
    for (name, message) in scenes {
        let outcome = scene(file, name).fails_with(&[message]);
        assert!(outcome.elapsed < Duration::from_secs(20), "{name} took {:?}", outcome.elapsed);
        assert!(!outcome.text.contains("SIGSEGV"), "{name} crashed:\n{}", outcome.text);
    }
}

#[test]
fn mistakes_are_refused_and_the_run_goes_on() {
    partner();
    for file in [C, CPP] {
        assert_eq!(scene(file, "refusals").succeeds().after("all refused").count(), 1);
    }
}

#[test]
fn a_failure_in_c_ends_the_job_with_its_message() {
    partner();
    all_fail(
        C,
        &[
            ("exit-on-error", "seamline_fill_ghosts: the field handle was never set"),
            ("fail", "the mesh is tangled"),
            ("map", "no donors today"),
            ("axes", "a donor has axes [1, 1, 0]"),
            ("transfer", "the solver's function returned 7"),
            ("type", "takes a source of f32, but the link's holds f64"),
            ("early", "left its time loop early"),
        ],
    );
}

#[test]
fn an_exception_ends_the_job_with_its_message() {
    partner();
    all_fail(
        CPP,
        &[
            ("run", "thrown in the loop"),
            ("caught", "thrown in the loop"),
            ("uncaught", "thrown in the loop"),
            ("swallowed", "params.missing is not in the case"),
            ("map", "thrown in the map"),
            ("transfer", "no std::exception"),
        ],
    );
}
