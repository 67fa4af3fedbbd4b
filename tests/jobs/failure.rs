//! One rank fails while the others wait for it. The job must end within seconds, and its error
//! must name that rank, its window and its last output, and none of those that only followed.

use std::process::Command;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use seamline::{Error, Result};
use seamline_tests::program;

use crate::kit::{case, job};

const MPI: (&str, &str) = ("SEAMLINE_ROUTE", "mpi");

fn now() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).expect("a clock that is set")
}

fn last_words() {
    println!("failing at {}", now().as_millis());
}

fn solve() -> Result<()> {
    let how = std::env::var("FAULT").unwrap_or_default();
    if how == "never joins" {
        last_words();
        return Ok(());
    }
    let block = seamline::join()?;
    let grid = block.grid([16, 16]).max_patch(8).build()?;
    let u = block.field("u", &grid).ghosts(1).allocate::<f64>()?;
    block.field("v", &grid).allocate::<f64>()?;
    for step in block.steps(None) {
        if step?.window == 3 && block.rank() == 1 && !how.is_empty() {
            last_words();
            match how.as_str() {
                "panics" => panic!("the pressure is negative"),
                "returns" => return Err(Error::new("the pressure is negative")),
                "aborts" => std::process::abort(),
                "exits" => std::process::exit(0),
                "breaks" => return Ok(()),
                _ => {
                    Command::new("sh").args(["-c", "kill -9 $PPID"]).status()?;
                }
            }
        }
        u.fill_ghosts()?;
        u.sum()?;
    }
    block.finish()
}

#[track_caller]
fn ends(how: &str, env: &[(&str, &str)], words: &[&str]) {
    let links = "{ from = 'a.u', to = 'b.u' }, { from = 'b.v', to = 'a.v' }";
    let job =
        job(&case(5, &["a", "b"], links), &[2, 2]).set(&format!("blocks.b.env.FAULT={how:?}"));
    let outcome = env.iter().fold(job, |job, (name, value)| job.env(name, value)).fails_with(words);
    let text = &outcome.text;
    let failed = outcome.after("failing at").next().and_then(|time| time.parse().ok());
    let delay = now() - Duration::from_millis(failed.expect("the rank's last words"));
    assert!(delay < Duration::from_secs(5), "the job took {delay:?} to end:\n{text}");
    let (_, verdict) = text.split_once("error: ").expect("an error");
    assert!(verdict.starts_with("block `b`, rank") && verdict.contains("failing at"), "{text}");
    assert!(!verdict.contains("`a`"), "{text}");
}

#[test]
fn a_rank_that_dies_ends_the_job_and_is_named() {
    program(solve);
    ends("panics", &[("RUST_BACKTRACE", "0")], &["rank 1", "window 3", "the pressure is negative"]);
    ends("returns", &[MPI], &["rank 1", "window 3", "the pressure is negative"]);
    ends("aborts", &[MPI, ("OMPI_MCA_opal_signal", "")], &["rank 1", "window 3", "SIGABRT"]);
    ends("is killed", &[], &["rank 1", "window 3", "SIGKILL"]);
}

#[test]
fn a_rank_that_leaves_without_an_error_is_named() {
    program(solve);
    ends("breaks", &[], &["rank 1", "left its time loop early", "window 3"]);
    ends("exits", &[MPI], &["rank 1", "left its time loop early", "window 3"]);
    ends("never joins", &[], &["exited without joining"]);
}

#[test]
fn a_backtrace_does_not_hide_the_last_output() {
    program(solve);
    ends("panics", &[("RUST_BACKTRACE", "1")], &["the pressure is negative"]);
    ends("aborts", &[], &["SIGABRT"]);
}
