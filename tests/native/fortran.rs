//! The Fortran module, compiled against the installation by the wrapper that goes with `MPICC`.

use std::process::Command;

use crate::kit::{flags, job, run, scratch, source};

#[test]
fn arrays_are_used_in_place_or_refused() {
    let mpifort = std::env::var("MPICC").unwrap_or("mpicc".into()).replace("mpicc", "mpifort");
    let (file, program) = (source("tests/native/programs/arrays.f90"), scratch("arrays.f90"));
    run(Command::new(mpifort).arg(file).arg("-o").arg(&program).args(flags("seamline-fortran")));
    let case = "run = { end = 1, window = 1 }\nblocks.a.command = [PROGRAM]";
    assert!(job(case, &program).succeeds().after("columns hold").eq(["20"]));
}
