//! Runs that stand still: a hang is ended and explained, and a slow solver is only reported.
//! These take as long as the launcher's patience, so each test runs its jobs side by side.

mod common;

use common::{Folder, LINKS, fake, with_each_mpi};

#[test]
fn a_hang_ends_the_run_with_a_sentence() {
    with_each_mpi(|mpi| {
        let a = fake("a", &["window 3; wait 0 1; hang", "window 3; wait 1 0 1; hang"]);
        let cycle = Folder::new(&[&a, &fake("b", &["window 4; wait 0 1 0; hang"]), LINKS]);
        let abandoned = Folder::new(&[&a, &fake("b", &["finish; hang"]), LINKS]);
        let [cycle, abandoned] = [&cycle, &abandoned].map(|folder| folder.launch(mpi, &[]));
        let first = "go on: a (rank 1) in window 3 waits for b on link 2 (b.q -> a.q)";
        let second = " and b in window 4 waits for a (rank 1) on link 1 (a.p -> b.p)\n";
        cycle.finish().expect(1, &[first, second]);
        abandoned.finish().expect(1, &["waits for b on link 2 (b.q -> a.q) and b has finished"]);
    });
}

#[test]
fn a_slow_or_stopped_solver_is_waited_for() {
    with_each_mpi(|mpi| {
        let a = fake("a", &["window 3; wait 1 0 1; sleep 13000; resume; finish"; 2]);
        let slow = Folder::new(&[&a, &fake("b", &["window 3; sleep 13000; finish"]), LINKS]);
        let held =
            "window 3; wait 0 0 0; shell (sleep 13 && kill -CONT $PPID) &; stop; sleep 100; finish";
        let stopped = Folder::new(&[&a, &fake("b", &[held]), LINKS]);
        let [slow, stopped] = [&slow, &stopped].map(|folder| folder.launch(mpi, &[]));
        let notice = "a in window 3 waits for b on link 2 (b.q -> a.q); busy in the solver: b\n";
        slow.finish().expect(0, &[notice]);
        stopped.finish().expect(0, &[]);
    });
}

#[test]
fn a_block_that_never_joins_is_named_and_then_ends_the_run() {
    with_each_mpi(|mpi| {
        let folder = Folder::new(&[&fake("a", &["joining; hang"]), &fake("b", &["hang"])]);
        folder.launch(mpi, &["--join-timeout", "11"]).finish().expect(
            1,
            &[
                "there is no call of join from b (the limit is 11 s)",
                "error: after 11 s, there is no call of join from b\n",
            ],
        );
    });
}
