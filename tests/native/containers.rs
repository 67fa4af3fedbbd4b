//! Containers from C and Fortran. Each program checks what it holds.

use crate::kit::{job, program};

#[test]
fn containers_in_c_fill_ghosts_and_cross_a_turned_link() {
    let case = |fails: bool| {
        format!(
            r#"
            run = {{ end = 3, window = 1 }}
            blocks.a = {{ command = [PROGRAM], ranks = 2, params = {{ fixed = true, fails = false }} }}
            blocks.b = {{ command = [PROGRAM], ranks = 3, params = {{ fixed = false, fails = {fails} }} }}
            [[links]]
            from = "a.list"
            to = "b.list"
            timing = "fresh"
            map.index = {{ from = [[0, 0], [5, 3]], to = [[0, 0], [3, 5]], axes = ["-j", "i"] }}"#
        )
    };
    let program = program("tests/native/programs/containers.c");
    job(&case(false), &program).succeeds();
    job(&case(true), &program)
        .fails_with(&["container \"list\" cannot unpack", "the list is full"]);
}

#[test]
fn containers_in_fortran_fill_ghosts_on_each_level() {
    let case = |scene: &str| {
        format!(
            "run = {{ end = 1, window = 1 }}\nblocks.a = {{ command = [PROGRAM, {scene:?}], ranks = 2 }}"
        )
    };
    let program = program("tests/native/programs/fortran/containers.f90");
    assert_eq!(job(&case("works"), &program).succeeds().after("checked").count(), 4);
    job(&case("fails"), &program).fails_with(&["cannot unpack", "the numbers are full"]);
}
