//! The length of a window changes at one boundary on every rank, times stay exact, a flux is
//! conserved across the change, and a journal repeats it.

use std::collections::BTreeSet;

use seamline::{Block, Result};
use seamline_proto::v1::State;
use seamline_tests::{Job, Outcome, solver};
use serde_json::json;
use tonic::Code;

use crate::hub_kit::*;
use crate::kit::{case, job};

const FRESH: &str = "{ from = 'a.q', to = 'b.q', timing = 'fresh' }";

/// Each block takes sub-steps of its own length, and integrates the flux `q`, which `a` sets. Every
/// rank prints where each length of window begins, and at the end its integral.
fn integrator(block: &Block) -> Result<()> {
    let q = block.global("q").flux().allocate::<f64>()?;
    let dt = if block.name() == "a" { 0.03 } else { 0.07 };
    let (mut window, mut length, mut origin, mut amount) = (0, 0.0, (0, 0.0), 0.0);
    for step in block.steps(dt) {
        let step = step?;
        if std::mem::replace(&mut window, step.window) != window {
            if std::mem::replace(&mut length, block.max_dt()) != length {
                origin = (window, step.t);
                println!("length {length} from {window}");
            }
            assert_eq!(step.t, origin.1 + (window - origin.0) as f64 * length);
        }
        if block.name() == "a" {
            q.set(block.param::<f64>("gain")? * (2.0 + (9.0 * step.t).sin()))?;
        }
        amount += step.dt * q.get()?;
    }
    println!("ended {} {window} {:?} {amount:?}", block.name(), block.time());
    Ok(())
}

/// From 0 to `end` in windows of 0.1.
fn integrators(end: u64, ranks: &[usize], links: &str) -> Job {
    let case = case(end, &["a", "b"], links) + "blocks.a.params.gain = 1.0";
    job(&case, ranks).set("run.window=0.1")
}

fn lines(outcome: &Outcome, marker: &str) -> BTreeSet<String> {
    outcome.after(marker).map(String::from).collect()
}

fn is_conserved(outcome: &Outcome) -> bool {
    let amount = |line: &str| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap();
    let amounts: Vec<_> = outcome.after("] ended ").map(amount).collect();
    amounts.iter().all(|amount| (amount - amounts[0]).abs() < 1e-13 * amount)
}

fn set_window(length: f64) -> serde_json::Value {
    json!({ "params": { "run.window": length } })
}

#[test]
fn a_new_length_is_exact_conserves_a_flux_and_is_replayed() {
    solver(integrator);
    let live = integrators(2, &[2, 2], FRESH).options(&["--paused"]).start();
    let typed = |line: &str| {
        let output = live.seamline(&line.split(' ').collect::<Vec<_>>()).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    block_on(async {
        let mut client = live.client().await;
        send(&mut client, json!({ "then": { "step": { "windows": 3 } } })).await.unwrap();
        for (params, code, words) in [
            (json!({ "run.window": 0.3, "a.gain": 9 }), Code::InvalidArgument, "0.34 (5 left)"),
            (json!({ "run.window": 0.05, "a.gian": 9 }), Code::NotFound, "gain"),
            (json!({ "run.window": -1 }), Code::InvalidArgument, "greater than 0"),
            (json!({ "run.window": "long" }), Code::InvalidArgument, "is a number"),
            (json!({ "run.end": 3 }), Code::NotFound, "only run.window"),
        ] {
            refused(send(&mut client, json!({ "params": params })).await, code, words);
        }
        let before = status(&mut client).await;
        assert_eq!((before.windows, before.window_length), (20, 0.1));
        assert_eq!(before.blocks[0].params["gain"].to_param(), Some(seamline::Param::Float(1.0)));

        let answer = typed("set out run.window=0.05 a.gain=2 --step 24");
        assert!(answer.contains("set run.window = 0.05 after window 3, t = 0.3;"), "{answer}");
        let (now, time) = (status(&mut client).await, 3.0 * 0.1 + 24.0 * 0.05);
        assert_eq!((now.window, now.windows, now.time, now.end), (27, 37, time, 2.0));
        assert_eq!(read(&mut client, json!([{ "field": "b.q" }])).await.unwrap()[0].0.time, time);
        let shown = typed("status out");
        assert!(shown.contains("window 27 of 37 (72%), t = 1.5 of 2"), "{shown}");
        assert!(shown.contains("run.window  0.05"), "{shown}");

        assert_eq!(send(&mut client, set_window(0.25)).await.unwrap().warnings, [""; 0]);
        let last =
            send(&mut client, json!({ "then": { "step": { "windows": 9 } } })).await.unwrap();
        assert_eq!((last.window, last.time, last.state()), (29, time + 0.5, State::Paused));
        refused(
            send(&mut client, set_window(0.1)).await,
            Code::InvalidArgument,
            "no window is left",
        );

        send(&mut client, json!({ "then": { "resume": {} } })).await.unwrap();
    });
    let steered = live.succeeds();
    assert!(
        steered.text.contains("finished 29 windows") && is_conserved(&steered),
        "{}",
        steered.text
    );
    for change in ["0.1 from 1", "0.05 from 4", "0.25 from 28"] {
        assert_eq!(
            steered.after("] length ").filter(|seen| *seen == change).count(),
            4,
            "{change}"
        );
    }

    let run = steered.output();
    let replay =
        |end| integrators(end, &[1, 3], FRESH).options(&["--replay", run.to_str().unwrap()]);
    assert_eq!(lines(&replay(2).succeeds(), "] ended "), lines(&steered, "] ended "));
    assert!(replay(1).succeeds().text.contains("finished 17 windows"));
    assert!(replay(2).set("run.end=1.5").succeeds().text.contains("finished 27 windows"));
    let misfit = replay(2).set("run.end=2.1").fails_with(&["after window 27", "does not divide"]);
    assert!(lines(&misfit, "] length ").is_empty());
}

#[test]
fn a_running_job_changes_at_one_boundary_also_during_a_step() {
    solver(integrator);
    let links = "{ from = 'a.q', to = 'b.q' }";
    let live = integrators(1_000_000, &[2, 1], links).env("SEAMLINE_ROUTE", "mpi").start();
    let (first, last) = block_on(async {
        let (mut client, mut stepper) = (live.client().await, live.client().await);
        status_when(&mut client, |status| status.window > 0).await;
        let first = send(&mut client, set_window(0.025)).await.unwrap();
        assert!(matches!(&first.warnings[..], [warning] if warning.contains("a lagged flux")));
        let windows = status(&mut client).await.windows;
        assert_eq!(windows, first.window + 4 * (10_000_000 - first.window));

        let step = json!({ "then": { "step": { "windows": windows } } });
        let step = tokio::spawn(async move { send(&mut stepper, step).await });
        status_when(&mut client, |status| status.step_until.is_some()).await;
        let last = send(&mut client, set_window(0.0125)).await.unwrap();
        assert_eq!(status(&mut client).await.step_until, Some(windows));
        send(&mut client, json!({ "then": { "stop": {} } })).await.unwrap();
        step.await.unwrap().unwrap();
        (first, last)
    });
    let outcome = live.succeeds();
    for change in
        [format!("0.025 from {}", first.window + 1), format!("0.0125 from {}", last.window + 1)]
    {
        assert_eq!(
            outcome.after("] length ").filter(|seen| *seen == change).count(),
            3,
            "{change}"
        );
    }
}

#[test]
fn a_recording_keeps_one_length() {
    solver(integrator);
    let is_refused = |job: Job, words| {
        let live = job.options(&["--paused"]).start();
        block_on(async {
            let mut client = live.client().await;
            refused(send(&mut client, set_window(0.05)).await, Code::FailedPrecondition, words);
            send(&mut client, json!({ "then": { "resume": {} } })).await.unwrap();
        });
        live.succeeds()
    };
    let recorded = is_refused(integrators(1, &[1, 1], FRESH).set("run.record=tape"), "records");
    let tape = format!("alone.recording={:?}", recorded.output().with_file_name("tape"));
    is_refused(integrators(1, &[1, 1], FRESH).set("alone.block=b").set(&tape), "from a recording");
}

#[test]
fn a_mean_over_several_windows_spans_a_change_of_their_length() {
    solver(|block| {
        let q = block.global("q").flux().allocate::<f64>()?;
        for step in block.steps(0.05) {
            let step = step?;
            if block.name() == "a" {
                q.set(step.t + 0.5 * step.dt)?;
            }
        }
        // The only exchange comes after one window of 0.1 and two of 0.45.
        assert!(block.name() == "a" || (q.get()? - 0.5).abs() < 1e-15);
        Ok(())
    });
    let link = "{ from = 'a.q', to = 'b.q', every = 3 }";
    let live = integrators(1, &[1, 1], link).options(&["--paused"]).start();
    block_on(async {
        let mut client = live.client().await;
        send(&mut client, json!({ "then": { "step": { "windows": 1 } } })).await.unwrap();
        send(&mut client, set_window(0.45)).await.unwrap();
        send(&mut client, json!({ "then": { "resume": {} } })).await.unwrap();
    });
    live.succeeds();
}
