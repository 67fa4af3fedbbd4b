//! Runs that fail or are stopped: the job ends soon, the first cause is named once,
//! and no process stays, not even one that has left its session and ignores SIGTERM.

mod common;

use std::process::Command;
use std::time::{Duration, Instant};

use common::{Folder, Outcome, fake, with_each_mpi, within};
use rustix::process::{Pid, Signal, kill_process};

const STUBBORN: &str =
    "window 4; shell trap '' TERM && (setsid sleep 100 &) >/dev/null 2>&1; say ready; hang";

/// Runs the blocks `a` and `b` beside one that would go on for ever. All scripts start together.
fn failing(mpi: &str, a: &[&str], b: &[&str]) -> Outcome {
    let gate = "say ready; shell until [ -e go ]\ndo sleep 0.02\ndone";
    let gated = |name, scripts: &[&str]| {
        let scripts: Vec<_> = scripts.iter().map(|script| format!("{gate}; {script}")).collect();
        fake(name, &scripts.iter().map(String::as_str).collect::<Vec<_>>())
    };
    let folder = Folder::new(&[&gated("a", a), &gated("b", b), &fake("bystander", &[STUBBORN])]);
    let running = folder.launch(mpi, &[]);
    running.wait_for("ready", a.len() + b.len() + 1);
    std::fs::write(folder.path("go"), "").unwrap();
    let started = Instant::now();
    let outcome = running.finish();
    assert!(started.elapsed() < Duration::from_secs(5), "took {:?}", started.elapsed());
    assert!(!outcome.err.contains("bystander") && !outcome.err.contains("mpiexec"), "{outcome:?}");
    outcome
}

#[test]
fn a_death_is_blamed_and_not_its_consequences() {
    with_each_mpi(|mpi| {
        let partner = "window 3; partner a peer has gone; complain a peer has gone; exit 1";
        let outcome = failing(mpi, &[partner], &["hang", "window 3; say step 17; sleep 100; die"]);
        let cause = "error: block `b`, rank 1, was killed by signal 9 (SIGKILL) in window 3";
        outcome.expect(1, &[cause, "    step 17\n", "logs: out/logs"]);
        assert!(!outcome.err.contains("a peer has gone"), "{}", outcome.err);
    });
}

#[test]
fn an_error_of_all_ranks_is_shown_once_even_if_they_hang() {
    with_each_mpi(|mpi| {
        let rank = |end| format!("window 2; own units differ; complain error: units differ; {end}");
        let outcome = failing(mpi, &[&rank("exit 1"), &rank("hang"), &rank("exit 0")], &["hang"]);
        outcome.expect(1, &["block `a`, rank", "failed in window 2: units", "units differ"]);
    });
}

#[test]
fn a_solver_that_gives_up_has_time_to_say_why() {
    with_each_mpi(|mpi| {
        let leaves = "window 5; left dropped; sleep 400; complain mesh is tangled; exit 7";
        let outcome = failing(mpi, &["window 5; sleep 100; exit 1"], &[leaves]);
        let cause = "error: block `b`, rank 0, exited with status 7 in window 5";
        outcome.expect(1, &[cause, "mesh is tangled", "then also failed: a"]);
    });
}

#[test]
fn leaving_the_loop_early_is_an_error() {
    with_each_mpi(|mpi| {
        for script in ["window 6; exit 0", "window 6; left dropped; hang"] {
            let cause = "block `b`, rank 0, left its time loop early, in window 6";
            failing(mpi, &["hang"], &[script]).expect(1, &[cause]);
        }
    });
}

#[test]
fn exiting_without_joining_is_an_error() {
    with_each_mpi(|mpi| {
        let outcome = failing(mpi, &["joining; hang"], &["exit 0"]);
        outcome.expect(1, &["block `b`, rank 0, exited without joining", "joins = false"]);
    });
}

#[test]
fn no_process_outlives_the_launcher() {
    with_each_mpi(|mpi| {
        for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
            let folder = Folder::new(&[&fake("a", &[STUBBORN; 2])]);
            let running = folder.launch(mpi, &[]);
            running.wait_for("ready", 2);
            assert!(running.processes().len() >= 6);
            kill_process(Pid::from_child(&running.child), signal).unwrap();
            assert!(within(5, || running.processes().is_empty()), "{:?}", running.processes());
            if signal != Signal::KILL {
                running.finish().expect(128 + signal.as_raw(), &["interrupted after"]);
            }
        }
    });
}

#[test]
fn a_real_job_is_one_world_and_mpi_abort_names_its_caller() {
    with_each_mpi(|mpi| {
        let block =
            |name, ranks| format!("[blocks.{name}]\ncommand=['./p','abort']\nranks={ranks}\n");
        let folder = Folder::new(&[&block("a", 1), &block("b", 2)]);
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/common/mpi_program.c");
        let mut compiler = Command::new(mpi.replace("mpiexec", "mpicc"));
        let Ok(status) = compiler.arg(source).arg("-o").arg(folder.path("p")).status() else {
            return eprintln!("skipped: {mpi} has no compiler beside it");
        };
        assert!(status.success());
        let outcome = folder.run(mpi);
        // Open MPI 4 now and then loses the one message that names the caller, and says so. The
        // status is then the rank's or mpiexec's, by whether the rank was seen to end.
        if outcome.err.contains("show_help.c") {
            outcome.expect(1, &["exited with status 3"]);
        } else {
            outcome.expect(1, &["error: block `b`, rank 1, called MPI_Abort", "negative density"]);
        }
        outcome.printed(&["[b:1] rank 2 of 3 in program 1\n"]);
    });
}

#[test]
fn an_mpiexec_that_refuses_is_quoted() {
    with_each_mpi(|mpi| {
        let outcome =
            Folder::new(&[&fake("a", &["finish"])]).run(&format!("{mpi} --no-such-option"));
        outcome.expect(1, &["without having started a", "its last output"]);
    });
}
