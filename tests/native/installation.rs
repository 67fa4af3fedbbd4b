//! The installed tree serves pkg-config, static linking and CMake, and `seamline new` works from it.

use std::path::Path;
use std::process::Command;

use crate::kit::{STRICT, compiler, flags, prefix, run, scratch, source};

/// A new case outside the checkout, written by the installed command.
pub fn new_case(language: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    run(Command::new(prefix().join("bin/seamline"))
        .args(["new", "--lang", language])
        .arg(folder.path()));
    folder
}

/// Runs the rod in `folder`, which must reach its exact temperatures.
#[track_caller]
pub fn settles(folder: &Path, settings: &[String], variables: &[(&str, &str)]) {
    let mut command = Command::new("timeout");
    command.arg("120").arg(prefix().join("bin/seamline")).args(["run", "case.toml"]);
    command.args(settings.iter().flat_map(|setting| ["--set", setting]));
    command.current_dir(folder).env_remove("PKG_CONFIG_PATH").envs(variables.iter().copied());
    let text = run(&mut command);
    for mean in [25, 75] {
        let line = format!("mean temperature {mean}.000");
        assert!(text.contains(&line), "{line:?} is missing from:\n{text}");
    }
}

/// Runs the rod with these programs as its halves.
#[track_caller]
fn settles_with(left: &Path, right: &Path) {
    let settings = [
        "run.build=['true']".to_owned(),
        format!("blocks.left.command=[{left:?}]"),
        format!("blocks.right.command=[{right:?}]"),
    ];
    settles(new_case("c").path(), &settings, &[]);
}

fn needs_shared_library(program: &Path) -> bool {
    run(Command::new("readelf").arg("-d").arg(program)).contains("libseamline.so")
}

#[test]
fn the_templates_run_as_they_are() {
    let strict = STRICT.join(" ");
    for language in ["c", "cpp"] {
        let (case, variables) = (new_case(language), [("CFLAGS", &*strict), ("CXXFLAGS", &strict)]);
        settles(case.path(), &[], &variables);
        settles(case.path(), &["blocks.left.ranks=2".into()], &variables);
    }
}

#[test]
fn the_c_template_is_clean_under_address_sanitizer() {
    let case = new_case("c");
    // MPI keeps memory to the end, from plug-ins that are gone by the time that leaks are listed.
    // Whole stacks tell its leaks from ours.
    let suppressions = case.path().join("mpi.supp");
    let libraries = ["libmpi", "libopen-pal", "libopen-rte", "libpmix", "libevent", "libhwloc"];
    std::fs::write(&suppressions, libraries.map(|name| format!("leak:{name}\n")).concat()).unwrap();
    let variables = [
        ("CFLAGS", "-g -fsanitize=address,undefined -fno-sanitize-recover=all"),
        ("ASAN_OPTIONS", "fast_unwind_on_malloc=0"),
        ("LSAN_OPTIONS", &format!("suppressions={}", suppressions.display())),
    ];
    settles(case.path(), &[], &variables);
    let symbols = run(Command::new("nm").arg(case.path().join("rod")));
    assert!(symbols.contains("__asan_init"), "the sanitizer was not linked");
}

#[test]
fn the_static_library_links_by_pkg_config() {
    let program = scratch("static");
    let mut link = compiler("launcher/templates/c/rod.c");
    run(link.arg("-o").arg(&program).arg("-s").args(flags("seamline-static")));
    assert!(!needs_shared_library(&program));
    settles_with(&program, &program);
}

#[test]
fn a_cmake_project_finds_both_libraries() {
    let folder = tempfile::tempdir().unwrap();
    let project = folder.path();
    for file in [
        "tests/native/programs/CMakeLists.txt",
        "launcher/templates/c/rod.c",
        "launcher/templates/cpp/rod.cpp",
    ] {
        std::fs::copy(source(file), project.join(Path::new(file).file_name().unwrap())).unwrap();
    }
    let cmake =
        |arguments: &[&str]| run(Command::new("cmake").args(arguments).current_dir(project));
    cmake(&["-S", ".", "-B", "build", &format!("-DCMAKE_PREFIX_PATH={}", prefix().display())]);
    cmake(&["--build", "build"]);
    cmake(&["--install", "build", "--prefix", "installed"]);
    let [shared, linked] =
        ["shared", "static"].map(|name| project.join("installed/bin").join(name));
    assert!(needs_shared_library(&shared) && !needs_shared_library(&linked));
    settles_with(&shared, &linked);
}
