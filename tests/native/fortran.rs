//! The Fortran module, as the installation compiled it. The programs check their own values.

use std::process::Command;

use seamline_tests::solver;

use crate::installation::{new_case, settles};
use crate::kit::{STRICT_FORTRAN, flags, job, mpifort, prefix, program, run, source};
use crate::{errors, features};

const ALONE: &str = "run = { end = 1, window = 1 }\nblocks.a.command = [PROGRAM]";

fn file(name: &str) -> String {
    format!("tests/native/programs/fortran/{name}")
}

/// Runs a program as the block `a`, on each number of ranks.
fn checks_itself(name: &str, case: &str, counts: &[usize]) {
    for &ranks in counts {
        let outcome = job(case, &program(&file(name))).ranks("a", ranks).succeeds();
        assert_eq!(Vec::from_iter(outcome.after("checked on")), [ranks.to_string()]);
    }
}

#[test]
fn arrays_are_used_in_place_or_refused() {
    let outcome = job(ALONE, &program(&file("arrays.f90"))).succeeds();
    assert!(outcome.after("columns hold").eq(["20"]));
}

#[test]
fn every_kind_of_link_reaches_rust() {
    solver(features::partner);
    features::couple(&file("coupled.f90"));
}

#[test]
fn all_five_types_hold_values() {
    checks_itself("types.f90", ALONE, &[1, 3]);
}

#[test]
fn grids_and_fields_read_back_as_declared() {
    let links = r#"links = [
        { from = "a.corner", to = "a.copy" },
        { from = "a.plain", to = "a.indexed", map = "id", transfer = { custom = "add-index" } },
    ]"#;
    checks_itself("described.f90", &format!("{links}\n{ALONE}"), &[1, 2, 5]);
}

#[test]
fn blocks_with_their_own_communicators_abut() {
    let case = r#"
        run = { end = 2, window = 1 }
        blocks.left.command = [PROGRAM, "left"]
        blocks.right.command = [PROGRAM, "right"]
        links = [
            { from = "left.u", to = "right.u", map = "abutting" },
            { from = "right.u", to = "left.u", map = "abutting" },
        ]"#;
    for ranks in [[1, 1], [2, 3]] {
        let job = job(case, &program(&file("seams.f90")));
        let outcome = job.ranks("left", ranks[0]).ranks("right", ranks[1]).succeeds();
        let mut printed = Vec::from_iter(outcome.after("seam of"));
        printed.sort();
        assert_eq!(printed, ranks.map(|ranks| format!("6 on {ranks}")));
    }
}

#[test]
fn mistakes_are_refused_and_the_run_goes_on() {
    errors::partner();
    let outcome = errors::scene(&file("mistakes.f90"), "refusals").succeeds();
    assert_eq!(outcome.after("all refused").count(), 1);
}

#[test]
fn an_error_without_stat_ends_the_job_with_its_message() {
    errors::partner();
    errors::all_fail(
        &file("mistakes.f90"),
        &[
            ("unchecked", "the field handle was never set"),
            ("argument", "`periodic` is for 2 axes, but the grid has 1"),
            ("fail", "the mesh is tangled"),
            ("fail-stat", "the mesh is folded"),
            ("map", "no donors today"),
            ("transfer", "the table is exhausted"),
            ("type", "but the pointer is to real32"),
            ("early", "left the job after 0 of 2 windows"),
            ("stale", "seamline_sum: the field handle"),
        ],
    );
}

#[test]
fn the_template_runs_as_it_is() {
    let (case, mpifort) = (new_case("fortran"), mpifort());
    let variables = [("MPIFC", &*mpifort), ("FFLAGS", STRICT_FORTRAN)];
    settles(case.path(), &[], &variables);
    settles(case.path(), &["blocks.left.ranks=2".into()], &variables);
}

#[test]
fn the_installed_source_serves_an_mpi_without_mpi_f08() {
    let case = new_case("fortran");
    run(Command::new(mpifort())
        .args(STRICT_FORTRAN.split(' '))
        .arg("-DSEAMLINE_NO_MPI_F08")
        .arg(prefix().join("share/seamline/fortran/seamline.F90"))
        .args(["rod.f90", "-o", "rod"])
        .args(flags("seamline"))
        .current_dir(&case));
    settles(case.path(), &["run.build=['true']".into()], &[]);
}

/// The project's compiler builds the module, so this also holds it to the standard and the warnings.
#[test]
fn a_cmake_project_builds_the_module_without_a_warning() {
    let case = new_case("fortran");
    let project = case.path();
    for name in ["CMakeLists.txt", "seams.f90", "checks.f90"] {
        std::fs::copy(source(&file(name)), project.join(name)).unwrap();
    }
    run(Command::new("cmake")
        .args(["-S", ".", "-B", "build"])
        .arg(format!("-DCMAKE_PREFIX_PATH={}", prefix().display()))
        .arg(format!("-DMPI_Fortran_COMPILER={}", mpifort()))
        .arg(format!("-DCMAKE_Fortran_FLAGS={STRICT_FORTRAN}"))
        .current_dir(project));
    let settings = [
        "run.build=['cmake', '--build', 'build']",
        "blocks.left.command=['build/rod']",
        "blocks.right.command=['build/rod']",
    ];
    settles(project, &settings.map(String::from), &[]);
}
