//! What the hub says of a job that is slow, hangs or dies, and what becomes of commands then.

use std::time::Duration;

use seamline_proto::v1::{Activity, EventKind, State, SubscribeRequest};
use seamline_tests::solver;
use serde_json::json;
use tonic::Code;

use crate::hub_kit::*;
use crate::kit::{case, job};

#[test]
fn a_silent_block_shows_with_what_the_others_wait_for_and_is_left_to_finish() {
    solver(|block| {
        let grid = block.grid([8]).max_patch(4).build()?;
        ["u", "v"]
            .into_iter()
            .try_for_each(|name| block.field(name, &grid).allocate::<f64>().map(drop))?;
        for step in block.steps(None) {
            while step.clone()?.window == 3
                && block.name() == "b"
                && !block.output().join("wake").exists()
            {
                std::thread::sleep(Duration::from_millis(20));
            }
        }
        Ok(())
    });
    let live = job(&case(9, &["a", "b"], BOTH_WAYS), &[2, 1]).start();
    block_on(async {
        let mut client = live.client().await;
        let stuck = status_when(&mut client, |status| {
            status.waits.iter().any(|wait| wait.ranks == 2 && wait.seconds >= 1.0)
                && !status.diagnosis.contains("(rank")
        })
        .await;
        let ([a, b], [wait]) = (&stuck.blocks[..], &stuck.waits[..]) else { panic!("{stuck:?}") };
        assert_eq!(
            (stuck.window, a.activity(), b.activity()),
            (2, Activity::Waiting, Activity::Computing)
        );
        assert!(
            b.silent_seconds > 0.7
                && a.silent_seconds == 0.0
                && wait.for_block == "b"
                && wait.link.starts_with("link"),
            "{stuck:?}"
        );
        assert!(
            stuck.diagnosis.starts_with("a in window 3 waits for b on link")
                && stuck.diagnosis.ends_with("; busy in the solver: b"),
            "{stuck:?}"
        );

        // A command whose caller gives up is dropped.
        let stop = send(&mut client, json!({ "then": { "stop": {} } }));
        assert!(tokio::time::timeout(Duration::from_millis(200), stop).await.is_err());
        status_when(&mut client, |status| status.pending == 0).await;
        std::fs::write(live.path("out/wake"), "").unwrap();
    });
    assert!(live.succeeds().text.contains("finished 9 windows"));
}

#[test]
fn a_rank_that_dies_in_a_pause_ends_the_job_and_clients_hear_why() {
    solver(|block| {
        println!("{} {} is {}", block.name(), block.rank(), std::process::id());
        mixer(block)
    });
    let live = mixers(ENDLESS, &[1, 2], BOTH_WAYS).options(&["--paused"]).start();
    let died = block_on(async {
        let mut client = live.client().await;
        send(&mut client, json!({ "then": { "step": { "windows": 4 } } })).await.unwrap();
        let events = SubscribeRequest { no_values: true, ..Default::default() };
        let mut updates = client.subscribe(events).await.unwrap().into_inner();
        let pid = live.until(|| live.text().split_once("b 1 is ")?.1.lines().next()?.parse().ok());
        rustix::process::kill_process(
            rustix::process::Pid::from_raw(pid).unwrap(),
            rustix::process::Signal::KILL,
        )
        .unwrap();
        let died = std::time::Instant::now();
        refused(
            send(&mut client, json!({ "params": { "b.gain": 2 } })).await,
            Code::FailedPrecondition,
            "the run is over: block `b`",
        );
        let last = updates.message().await.unwrap().unwrap().events.remove(0);
        assert!(
            last.kind() == EventKind::Ended
                && last.text.contains("block `b`, rank 1, was killed by signal 9"),
            "{last:?}"
        );
        died
    });
    live.fails_with(&["block `b`, rank 1, was killed by signal 9 (SIGKILL) after window 4"]);
    assert!(died.elapsed() < Duration::from_secs(5));
}

#[test]
fn a_step_in_which_the_run_fails_says_so_and_that_its_change_was_made() {
    solver(|block| {
        block
            .steps(None)
            .try_for_each(|_| block.param::<f64>("gain").map(|gain| assert!(gain < 2.0)))
    });
    let live = mixers(9, &[2], "").options(&["--paused"]).start();
    block_on(async {
        let fatal = json!({ "params": { "a.gain": 2 }, "then": { "step": { "windows": 3 } } });
        let words = "took effect before the first window, but the run ended in its step: block `a`";
        refused(send(&mut live.client().await, fatal).await, Code::Aborted, words);
    });
    live.fails_with(&["in window 1"]);
}

#[test]
fn a_command_that_comes_after_one_block_has_finished_is_refused() {
    solver(|block| {
        block.global("u").allocate::<f64>()?;
        for step in block.steps(None) {
            while step.clone()?.window == 2
                && block.name() == "b"
                && !block.output().join("wake").exists()
            {
                std::thread::sleep(Duration::from_millis(20));
            }
        }
        Ok(())
    });
    let link = "{ name = 'unused', from = 'a.u', to = 'b.u', timing = 'manual' }";
    let live = job(&case(3, &["a", "b"], link), &[1, 1]).start();
    block_on(async {
        let (mut client, mut other) = (live.client().await, live.client().await);
        status_when(&mut client, |status| status.blocks[0].activity() == Activity::Finished).await;
        let wake = async {
            status_when(&mut other, |status| status.pending == 1).await;
            std::fs::write(live.path("out/wake"), "").unwrap();
        };
        let (pause, ()) = tokio::join!(send(&mut client, json!({ "then": { "pause": {} } })), wake);
        refused(pause, Code::FailedPrecondition, "the run is");
    });
    live.succeeds();
}

/// Block b needs in each window what a sends by hand in the next, so no boundary suits both.
#[test]
fn a_command_that_can_never_land_does_not_hang_the_job() {
    solver(|block| {
        block.global("u").allocate::<f64>()?;
        for step in block.steps(None) {
            match (block.name(), step?.window) {
                ("a", 2) | ("b", 1) => block.exchange("late")?,
                _ => {}
            }
        }
        Ok(())
    });
    let link = "{ name = 'late', from = 'a.u', to = 'b.u', timing = 'manual' }";
    let live = job(&case(5, &["a", "b"], link), &[1, 1]).options(&["--paused"]).start();
    block_on(async {
        let mut client = live.client().await;
        let step =
            send(&mut client, json!({ "then": { "step": { "windows": 1 } } })).await.unwrap();
        assert_eq!(
            (step.window, step.state(), &step.warnings[0][..]),
            (2, State::Paused, "the step ended after window 2, not 1")
        );
        send(&mut client, json!({ "then": { "resume": {} } })).await.unwrap();
    });
    live.succeeds();
}
