//! Commands land at one window on every rank, whatever the links, and a journal repeats them.

use std::collections::BTreeSet;
use std::time::Duration;

use seamline_proto::v1::{EventKind, State, SubscribeRequest};
use seamline_tests::{Outcome, solver};
use serde_json::json;
use tonic::Code;

use crate::hub_kit::*;
use crate::kit::{case, job};

/// The last window of each rank.
fn ends(outcome: &Outcome) -> Vec<u64> {
    outcome.after("ended ").map(|line| line.split(' ').nth(1).unwrap().parse().unwrap()).collect()
}

#[test]
fn a_change_lands_at_the_named_window_on_every_rank() {
    solver(mixer);
    let chain = "{ from = 'a.u', to = 'b.v', timing = 'fresh' }, { from = 'b.u', to = 'c.v', timing = 'fresh' }";
    let posted = "{ from = 'a.u', to = 'b.v', timing = 'fresh' }, { from = 'a.v', to = 'b.u' }";
    for (ranks, links, route) in [
        (&[2, 3][..], BOTH_WAYS, ""),
        (&[2, 1, 2], chain, ""),
        (&[2, 2], posted, "mpi"),
        (&[1, 2], "", "mpi"),
    ] {
        let live = mixers(ENDLESS, ranks, links)
            .set("blocks.b.params.nap=300")
            .env("SEAMLINE_ROUTE", route)
            .start();
        let (changes, stop) = block_on(async {
            let (mut client, mut changes) = (live.client().await, Vec::new());
            for gain in 2..12 {
                let names = ["a", "b", "c"].into_iter().take(ranks.len());
                let params: serde_json::Map<_, _> =
                    names.map(|name| (format!("{name}.gain"), json!(gain))).collect();
                let applied = send(&mut client, json!({ "params": params })).await.unwrap();
                assert_eq!(
                    (applied.state(), applied.time),
                    (State::Running, applied.window as f64)
                );

                changes.push(format!("{gain} from {}", applied.window + 1));
            }
            (changes, send(&mut client, json!({ "then": { "stop": {} } })).await.unwrap())
        });
        let (outcome, all) = (live.succeeds(), ranks.iter().sum());
        for change in changes {
            assert_eq!(
                outcome.after("] gain ").filter(|seen| *seen == change).count(),
                all,
                "{change}:\n{}",
                outcome.text
            );
        }
        assert_eq!(ends(&outcome), vec![stop.window; all]);
        assert!(
            outcome.text.contains(&format!("stopped after {} of", stop.window)),
            "{}",
            outcome.text
        );
    }
}

#[test]
fn a_quick_block_with_no_links_stays_within_two_windows_of_a_slow_one() {
    solver(mixer);
    let live = mixers(200, &[2, 1], "").set("blocks.b.params.nap=100000").start();
    block_on(async {
        let mut client = live.client().await;
        let before = status_when(&mut client, |status| status.window >= 3).await;
        assert!(before.blocks[0].window <= before.blocks[1].window + 3, "{before:?}");
        let stop = send(&mut client, json!({ "then": { "stop": {} } })).await.unwrap();
        assert!(stop.window < 100, "{stop:?}");
    });
    live.succeeds();
}

#[test]
fn pauses_and_steps_are_exact() {
    solver(mixer);
    let live = mixers(40, &[2, 1], BOTH_WAYS).options(&["--paused"]).start();
    block_on(async {
        let mut client = live.client().await;
        let all = SubscribeRequest { names: vec!["b".into()], from_start: true, no_values: false };
        let mut updates = client.subscribe(all).await.unwrap().into_inner();
        assert_eq!(
            status_when(&mut client, |status| status.state() == State::Paused).await.window,
            0
        );
        let step = |windows: u64| json!({ "then": { "step": { "windows": windows } } });
        let applied = send(&mut client, step(10)).await.unwrap();
        assert_eq!((applied.window, applied.state()), (10, State::Paused));
        let now = status(&mut client).await;
        assert_eq!((now.state(), now.window, now.time), (State::Paused, 10, 10.0));
        assert!(
            now.blocks.iter().all(|block| block.window == 10 && block.reported[0].value == 20.0)
        );
        assert_eq!(
            (now.links[0].exchanges, now.links[0].bytes.values().sum()),
            (10, 12 * 6 * 8u64)
        );

        let both = json!({ "params": { "a.gain": 3 }, "then": { "step": { "windows": 5 } } });
        assert_eq!(send(&mut client, both).await.unwrap().window, 10);
        assert_eq!(status(&mut client).await.window, 15);
        send(
            &mut client,
            json!({ "params": { "b.nap": 50_000 }, "then": { "pause": { "seconds": 0.2 } } }),
        )
        .await
        .unwrap();
        status_when(&mut client, |status| status.window > 15).await;
        send(&mut client, json!({ "params": { "b.nap": 0 }, "then": { "pause": {} } }))
            .await
            .unwrap();
        assert_eq!(send(&mut client, step(1000)).await.unwrap().window, 40);
        refused(send(&mut client, step(1)).await, Code::FailedPrecondition, "no window is left");
        assert_eq!(read(&mut client, json!([{ "field": "a.u" }])).await.unwrap()[0].0.window, 40);
        send(&mut client, json!({ "then": { "resume": {} } })).await.unwrap();

        let (mut values, mut events) = (Vec::new(), Vec::new());
        while let Some(update) = updates.message().await.unwrap() {
            assert!(update.series.iter().all(|series| series.name == "b.twice"));
            values.extend(
                update
                    .series
                    .iter()
                    .flat_map(|series| series.windows.iter().copied().zip(series.values.clone())),
            );
            events.extend(update.events.iter().map(|event| (event.kind(), event.window)));
        }
        assert_eq!(values, Vec::from_iter((1..=40).map(|window| (window, 2.0 * window as f64))));
        assert_eq!(
            (events[0], events[events.len() - 1]),
            ((EventKind::Started, 0), (EventKind::Ended, 40))
        );
        assert!(
            events.contains(&(EventKind::Changed, 10))
                && events.contains(&(EventKind::Resumed, 15)),
            "{events:?}"
        );
    });
    let outcome = live.succeeds();
    assert_eq!(outcome.after("] gain ").collect::<Vec<_>>(), ["3 from 11"; 2]);
    assert!(outcome.text.contains("finished 40 windows"));
}

#[test]
fn a_paused_rank_uses_under_a_hundredth_of_a_core() {
    solver(|block| {
        println!("pid {}", std::process::id());
        mixer(block)
    });
    let live = mixers(ENDLESS, &[2, 2], BOTH_WAYS).start();
    block_on(async {
        let mut client = live.client().await;
        send(&mut client, json!({ "then": { "step": { "windows": 100 } } })).await.unwrap();
        let pids = live.until(|| {
            let text = live.text();
            let pids: Vec<_> = text
                .lines()
                .filter_map(|line| Some(line.split_once("] pid ")?.1.to_owned()))
                .collect();
            (pids.len() == 4).then_some(pids)
        });
        let nanoseconds = |pid: &String| -> u64 {
            let threads = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap();
            threads
                .map(|thread| {
                    process_figure(
                        &format!("{pid}/task/{}", thread.unwrap().file_name().display()),
                        "schedstat",
                        "",
                    )
                })
                .sum()
        };
        let before: Vec<_> = pids.iter().map(nanoseconds).collect();
        tokio::time::sleep(Duration::from_secs(2)).await;
        for (pid, before) in pids.iter().zip(before) {
            assert!(
                nanoseconds(pid) - before < 20_000_000,
                "{} ns in 2 s",
                nanoseconds(pid) - before
            );
        }
        send(&mut client, json!({ "then": { "stop": {} } })).await.unwrap();
    });
    assert_eq!(ends(&live.succeeds()).into_iter().collect::<BTreeSet<_>>().len(), 1);
}

#[test]
fn a_replay_gives_the_same_bits_on_other_ranks() {
    solver(mixer);
    let sums =
        |outcome: &Outcome| outcome.after("ended ").map(String::from).collect::<BTreeSet<_>>();
    let live = mixers(ENDLESS, &[2, 1], BOTH_WAYS).set("blocks.b.params.nap=1000").start();
    block_on(async {
        let mut client = live.client().await;
        status_when(&mut client, |status| status.window > 0).await;
        send(
            &mut client,
            json!({ "params": { "a.gain": 0.1 + 0.2, "b.gain": 2.2250738585072014e-2 } }),
        )
        .await
        .unwrap();
        let row = json!({ "selection": { "field": "a.u", "lower": [0, 2], "upper": [11, 2] }, "data_type": "f64", "shape": [12, 1] });
        let all = json!({ "selection": { "field": "b.u" }, "data_type": "f64" });
        write(&mut client, json!({ "writes": [row, all] }), &bytes((0..13).map(f64::from)))
            .await
            .unwrap();
        send(&mut client, json!({ "then": { "step": { "windows": 3 } } })).await.unwrap();
        refused(
            send(&mut client, json!({ "params": { "a.gain": 9, "b.nap": -1 } })).await,
            Code::InvalidArgument,
            "reads it as u64",
        );
        send(&mut client, json!({ "params": { "b.gain": 5 }, "then": { "resume": {} } }))
            .await
            .unwrap();
        send(&mut client, json!({ "then": { "stop": {} } })).await.unwrap();
    });
    let steered = live.succeeds();
    let (run, in_place) = (steered.output(), format!("run.output={:?}", steered.output()));
    let replay = |ranks| mixers(ENDLESS, ranks, BOTH_WAYS).set("blocks.b.params.nap=1000");
    let elsewhere = replay(&[1, 3]).options(&["--replay", run.to_str().unwrap()]).succeeds();
    assert_eq!(sums(&elsewhere), sums(&steered));
    assert_eq!(
        sums(&replay(&[2, 2]).set(&in_place).options(&["--replay"]).succeeds()),
        sums(&steered)
    );

    let other = replay(&[1, 1]).set(&in_place).set("blocks.a.params.gain=2").options(&["--replay"]);
    other.fails_with(&["blocks.a.params.gain was 1 in that run, and is 2 now"]);
    assert!(!run.join("earlier/2").exists());
    std::fs::remove_file(run.join("journal/1.bin")).unwrap();
    replay(&[1, 1])
        .set(&in_place)
        .options(&["--replay"])
        .fails_with(&["are missing, or not whole"]);
}

#[test]
fn a_parameter_takes_only_what_its_solver_can_read() {
    solver(|block| {
        block.param::<String>("once")?;
        for step in block.steps(None) {
            step?;
            block.param::<seamline::Param>("count")?;
            if block.rank() == 1 {
                block.param::<f64>("rate")?;
            }
        }
        Ok(())
    });
    let params = "blocks.a.params = { once = 'x', count = 3, rate = 3 }";
    let live = job(&(case(9, &["a"], "") + params), &[2]).options(&["--paused"]).start();
    block_on(async {
        let mut client = live.client().await;
        send(&mut client, json!({ "then": { "step": { "windows": 1 } } })).await.unwrap();
        let mut set = async |params| send(&mut client, json!({ "params": params })).await;
        assert_eq!(set(json!({ "a.rate": 2.5, "a.count": 4.0 })).await.unwrap().warnings, [""; 0]);
        refused(
            set(json!({ "a.count": 2.5 })).await,
            Code::InvalidArgument,
            "the case gives a whole number",
        );
        assert!(
            set(json!({ "a.once": "y" })).await.unwrap().warnings[0]
                .contains("has not read its parameter once")
        );
        let params = &status(&mut client).await.blocks[0].params;
        assert_eq!(json!(params), json!({ "count": 4, "once": "y", "rate": 2.5 }));
        send(&mut client, json!({ "then": { "resume": {} } })).await.unwrap();
    });
    live.succeeds();
}
