//! `seamline report` on real runs: its advice, its figures, its page and its trace.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};
use std::time::Duration;

use seamline::{Block, Result};
use seamline_tests::{Job, binaries, solver};
use serde_json::{Value, json};

use crate::hub_kit::{BOTH_WAYS, ENDLESS, block_on, mixer, mixers, send};
use crate::kit::{case, job};

const WINDOWS: u64 = 8;
const MARKUP: &str = "<script>\"&</svg>";

/// The last rank of `b` takes 40 ms a window, and all others next to nothing.
fn solve(block: &Block) -> Result<()> {
    let grid = block.grid([16, 8]).build()?;
    let _u = block.field("u", &grid).allocate::<f64>()?;
    let _v = block.field("v", &grid).allocate::<f32>()?;
    for step in block.steps(None) {
        let window = step?.window;
        if block.name() == "b" && block.rank() + 1 == block.size() {
            std::thread::sleep(Duration::from_millis(40));
        }
        block.report(MARKUP, if window == 3 { f64::NAN } else { window as f64 })?;
        assert_ne!(window, block.param_or("fails_in", 0)?, "{MARKUP}");
    }
    Ok(())
}

fn two_blocks(ranks: &[usize]) -> Job {
    let links = r#"{ from = "a.u", to = "b.u" }, { from = "b.v", to = "a.v" }"#;
    job(&case(WINDOWS, &["a", "b"], links), ranks).set(&format!("blocks.a.params.p={MARKUP:?}"))
}

fn seamline_report(run: &Path, options: &[&str]) -> Output {
    let mut command = Command::new(binaries().join("seamline"));
    command.arg("report").arg(run).args(options).output().unwrap()
}

fn report(run: &Path, options: &[&str]) -> Value {
    let output = seamline_report(run, &[&["--json"], options].concat());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn read(path: &Value) -> String {
    fs::read_to_string(path.as_str().unwrap()).unwrap()
}

#[test]
fn the_slow_block_is_named_and_the_figures_are_those_of_the_case() {
    solver(solve);
    let outcome = two_blocks(&[1, 1]).env("SEAMLINE_ROUTE", "mpi").succeeds();
    let report = report(&outcome.output(), &[]);
    let advice = &report["advice"];
    assert_eq!(advice["headline"], "Give b more ranks.", "{advice:#}");
    assert_eq!(advice["suggestion"]["arguments"], "--set blocks.b.ranks=4", "{advice:#}");
    for (link, size) in [(0, 8), (1, 4)] {
        let link = &report["status"]["links"][link];
        assert_eq!(link["bytes"], json!({"mpi": 16 * 8 * size}));
        assert_eq!(link["exchanges"], WINDOWS);
    }
    let value = &report["values"][format!("b.{MARKUP}")];
    let figures = ["reports", "not_finite", "least", "most"].map(|key| value[key].as_f64());
    assert_eq!(figures, [8.0, 1.0, 1.0, 8.0].map(Some));

    let page = read(&report["page"]);
    for text in ["Give b more ranks.", "1.02 kB", "b.&lt;script&gt;&quot;&amp;&lt;/svg&gt;"] {
        assert!(page.contains(text), "{text:?} is missing");
    }
    assert!(!page.contains("<script") && !page.contains("://"));
    check_trace(&serde_json::from_str(&read(&report["trace"])).unwrap());
}

fn check_trace(trace: &Value) {
    let events = trace["traceEvents"].as_array().unwrap();
    let nanos = |event: &Value, key| (event[key].as_f64().unwrap() * 1e3).round() as u64;
    let block = |name: &str| {
        let pid = &events.iter().find(|event| event["args"]["name"] == name).unwrap()["pid"];
        events.iter().filter(move |event| event["pid"] == *pid)
    };
    for name in ["a", "b"] {
        let mut open = Vec::new();
        for slice in block(name).filter(|event| event["ph"] == "X") {
            let (start, end) = (nanos(slice, "ts"), nanos(slice, "ts") + nanos(slice, "dur"));
            open.retain(|&outer| outer > start);
            assert!(open.iter().all(|&outer| end <= outer), "{slice} sticks out");
            assert!(open.is_empty() || slice["name"] == "waiting", "{slice} lies in another");
            open.push(end);
        }
        let counters = block(name).filter(|event| event["ph"] == "C" && event["name"] == MARKUP);
        assert_eq!(counters.count() as u64, WINDOWS - 1);
    }
    let long = |name: &str, kind: &str| {
        let slices = block(name).filter(|e| e["name"].as_str().unwrap().starts_with(kind));
        let long = slices.filter(|slice| nanos(slice, "dur") > 20_000_000);
        long.map(|slice| slice["args"]["window"].as_u64().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(long("b", "computing"), Vec::from_iter(1..=WINDOWS));
    for kind in ["exchange link 1 (a.u -> b.u) and link 2", "waiting"] {
        assert!(long("a", kind).len() as u64 >= WINDOWS / 2, "a has no long {kind:?}");
    }
    assert!(events.iter().any(|event| event["ph"] == "i" && event["args"]["kind"] == "ended"));
}

#[test]
fn one_slow_rank_is_not_cured_by_more() {
    solver(solve);
    let outcome = two_blocks(&[1, 2]).succeeds();
    let output = seamline_report(&outcome.output(), &[]);
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(text.contains("Even out the ranks of b.") && !text.contains("--set"), "{text}");
    for file in ["report.html", "trace.json"].map(|name| outcome.output().join(name)) {
        assert!(file.exists() && text.contains(file.to_str().unwrap()), "{text}");
    }
}

#[test]
fn a_failed_run_with_a_damaged_history_has_a_report_too() {
    solver(solve);
    let outcome = two_blocks(&[1, 1]).set("blocks.b.params.fails_in=6").fails_with(&[]);
    fs::write(outcome.output().join("history/spans.pb"), [1, 0, 0, 0, 0xff]).unwrap();
    let elsewhere = tempfile::tempdir().unwrap();
    let page = elsewhere.path().join("failed.html");
    let report = report(&outcome.output(), &["-o", page.to_str().unwrap()]);
    assert_eq!(report["status"]["state"], "failed");
    assert_eq!(report["trace"], json!(elsewhere.path().join("trace.json")));
    let page = fs::read_to_string(page).unwrap();
    assert!(page.contains("Failed") && page.contains("damaged") && !page.contains("<script"));

    let refusal = seamline_report(elsewhere.path(), &[]);
    let text = String::from_utf8_lossy(&refusal.stderr);
    assert!(!refusal.status.success() && text.contains("not the directory of a run"), "{text}");
}

#[test]
fn a_live_run_shows_its_changes() {
    solver(mixer);
    let live = mixers(ENDLESS, &[1, 1], BOTH_WAYS).options(&["--paused"]).start();
    block_on(async {
        let mut client = live.client().await;
        let step = json!({"step": {"windows": 5}});
        send(&mut client, json!({"then": step})).await.unwrap();
        send(&mut client, json!({"params": {"a.gain": 2}, "then": step})).await.unwrap();
    });
    let report = live.until(|| {
        let report = report(&live.output(), &[]);
        let is_whole = report["values"]["a.twice"]["reports"] == 10;
        (is_whole && report["status"]["window"] == 10).then_some(report)
    });
    let page = read(&report["page"]);
    // Each of the two plots has the mark.
    assert_eq!(page.matches(", after window 5</title>").count(), 2);
    assert!(page.contains("a.gain = 2"));
}

#[test]
fn a_group_has_its_iterations_counted_and_its_turns_added_up() {
    solver(|block| {
        let [x, y] = ["x", "y"].map(|name| block.global(name).allocate::<f64>());
        let (x, y, mut counts) = (x?, y?, Vec::new());
        block.repeatable()?;
        for step in block.steps(None) {
            let step = step?;
            counts.resize(step.window as usize, 0);
            counts[step.window as usize - 1] = step.iteration;
            let is_first = block.name() == "b";
            std::thread::sleep(Duration::from_millis(if is_first { 10 } else { 20 }));
            if is_first { x.set(y.get()?.cos() + step.t) } else { y.set(x.get()? / 2.0) }?;
        }
        println!("counts {counts:?}");
        Ok(())
    });
    let links = "{ from = 'b.x', to = 'a.x', timing = 'fresh' }, { from = 'a.y', to = 'b.y' }";
    let case = case(4, &["a", "b"], links) + "iterate = [{ blocks = ['a', 'b'] }]";
    let outcome = job(&case, &[1, 1]).succeeds();
    let counts: Vec<u32> = serde_json::from_str(outcome.after("counts").next().unwrap()).unwrap();
    let (mean, most) = (f64::from(counts.iter().sum::<u32>()) / 4.0, counts.iter().max().unwrap());

    let report = report(&outcome.output(), &[]);
    let (status, advice) = (&report["status"], &report["advice"]);
    let group = &status["groups"][0];
    assert_eq!(
        (&group["mean_iterations"], &group["most_iterations"]),
        (&json!(mean), &json!(most))
    );
    assert_eq!([0, 1].map(|block| status["blocks"][block]["turn"].as_u64()), [Some(2), Some(1)]);
    let first = advice["reasons"][0].as_str().unwrap();
    assert!(
        first.contains("take turns: b computes") && first.contains("and a computes"),
        "{advice:#}"
    );
    let page = read(&report["page"]);
    for words in [&format!("took {mean:.2} iterations on average"), "residual of b.y", "Log axis"] {
        assert!(page.contains(words), "the page lacks {words:?}");
    }
}
