//! Installs this build into a scratch prefix, and compiles programs against it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};

use seamline_tests::{Job, binaries};

pub const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"];

/// A path from the root of the workspace.
pub fn source(path: &str) -> PathBuf {
    seamline_tests::root().join(path)
}

/// Runs a command, which must succeed, and gives what it printed.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    // Cargo's search path would hide a program's failure to find the library by itself.
    let output = command.env("LD_LIBRARY_PATH", library_path()).output();
    let output = output.unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?} failed:\n{text}");
    text
}

/// The user's own search path for libraries, without the folders that Cargo adds.
fn library_path() -> String {
    let all = std::env::var("LD_LIBRARY_PATH").unwrap_or_default();
    Vec::from_iter(all.split(':').filter(|path| !Path::new(path).starts_with(binaries()))).join(":")
}

/// The installation. It was staged by `DESTDIR` and then moved, which every test thereby checks.
pub fn prefix() -> &'static Path {
    static PREFIX: OnceLock<PathBuf> = OnceLock::new();
    PREFIX.get_or_init(|| {
        let (built, scratch) = (binaries(), Path::new(env!("CARGO_TARGET_TMPDIR")).join("native"));
        let _ = std::fs::remove_dir_all(&scratch);
        run(Command::new(source("scripts/install"))
            .arg(built.file_name().unwrap())
            .env("CARGO_TARGET_DIR", built.parent().unwrap())
            .env("DESTDIR", scratch.join("stage"))
            .env("PREFIX", "/opt/seamline"));
        std::fs::rename(scratch.join("stage/opt/seamline"), scratch.join("prefix")).unwrap();
        scratch.join("prefix")
    })
}

/// What pkg-config says of one of the installed packages.
pub fn flags(package: &str) -> Vec<String> {
    let mut command = Command::new("pkg-config");
    command.args(["--cflags", "--libs", package]);
    let flags = run(command.env("PKG_CONFIG_PATH", prefix().join("lib/pkgconfig")));
    flags.split_whitespace().map(str::to_owned).collect()
}

/// The standard and the warnings under which all Fortran is clean.
pub const STRICT_FORTRAN: &str = "-std=f2008 -Wall -Wextra -Werror";

/// The Fortran wrapper that the installation used: `MPIFC`, or else the one beside `MPICC`.
pub fn mpifort() -> String {
    let beside = |mpicc: String| {
        mpicc.rsplit_once("mpicc").map(|(folder, suffix)| format!("{folder}mpifort{suffix}"))
    };
    let chosen = std::env::var("MPIFC").ok().or_else(|| beside(std::env::var("MPICC").ok()?));
    chosen.unwrap_or("mpifort".into())
}

/// The Fortran wrapper, with a folder of its own for the modules of `file`.
fn fortran_compiler(file: &str) -> Command {
    let modules = scratch(&format!("{file}.modules"));
    std::fs::create_dir_all(&modules).unwrap();
    let mut command = Command::new(mpifort());
    command.args(STRICT_FORTRAN.split(' ')).args(["-g", "-fcheck=bounds,pointer", "-J"]);
    command.arg(modules).arg(source(file));
    command
}

/// The compiler wrapper of the MPI that the library was built with, set for a language.
pub fn compiler(file: &str) -> Command {
    let mpicc = std::env::var("MPICC").unwrap_or("mpicc".into());
    let is_c = file.ends_with(".c");
    let mut command = Command::new(if is_c { mpicc } else { mpicc.replace("mpicc", "mpicxx") });
    command.arg(if is_c { "-std=c99" } else { "-std=c++17" }).args(STRICT);
    command.args(["-DOMPI_SKIP_MPICXX=1", "-DMPICH_SKIP_MPICXX=1"]).arg(source(file));
    command
}

/// A place for a program beside the installation.
pub fn scratch(name: &str) -> PathBuf {
    prefix().with_file_name(name.replace(['/', '.'], "-"))
}

/// The program of one source file, linked to the shared library. It is compiled once.
pub fn program(file: &str) -> PathBuf {
    static COMPILED: Mutex<BTreeMap<String, Arc<OnceLock<String>>>> = Mutex::new(BTreeMap::new());
    let once = COMPILED.lock().unwrap().entry(file.to_owned()).or_default().clone();
    once.get_or_init(|| {
        let (mut command, package) = if file.ends_with(".f90") {
            (fortran_compiler(file), "seamline-fortran")
        } else {
            (compiler(file), "seamline")
        };
        run(command.arg("-o").arg(scratch(file)).args(flags(package)).arg("-lm"))
    });
    scratch(file)
}

/// The job of a case in which `PROGRAM` stands for the path of `program`.
pub fn job(case: &str, program: &Path) -> Job {
    Job::new(&case.replace("PROGRAM", &format!("{program:?}")))
        .env("LD_LIBRARY_PATH", &library_path())
}
