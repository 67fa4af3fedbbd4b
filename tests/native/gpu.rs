//! What C, C++ and Fortran can do about GPUs on a machine without one. `scripts/gpu-native` has the
//! jobs that need one.

use std::io::Write;
use std::process::Command;

use crate::kit::{job, prefix, program, run, scratch, source};

#[test]
fn no_gpu_is_a_clear_error_and_kernels_compile_with_the_users_lines() {
    let lack = seamline_blocks::gpu::compile("", 90, u32::MAX).err();
    // Written directly, since the harness hides what a passing test prints.
    lack.iter().for_each(|lack| writeln!(std::io::stderr(), "skipped: {lack}").unwrap());
    let case = format!(
        "run = {{ end = 1, window = 1 }}\nblocks.a = {{ command = [PROGRAM], params.nvrtc = {} }}",
        lack.is_none()
    );
    for file in ["kernels.c", "kernels.cpp", "fortran/kernels.f90"] {
        let job = job(&case, &program(&format!("tests/native/programs/{file}")));
        assert_eq!(job.env("CUDA_VISIBLE_DEVICES", "").succeeds().after("checked").count(), 1);
    }
}

#[test]
fn the_programs_for_a_gpu_build_without_cuda() {
    let folder = scratch("gpu");
    run(Command::new(source("scripts/gpu-native")).arg("build").arg(&folder).arg(prefix()));
    run(Command::new(prefix().join("bin/seamline")).arg("check").arg(folder.join("case.toml")));
    let needs = run(Command::new("readelf").arg("-d").arg(folder.join("ring-fortran")));
    assert!(needs.contains("libseamline.so") && !needs.contains("fort"), "{needs}");
}
