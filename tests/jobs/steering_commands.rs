//! The steering commands as a script uses them: on a live job, over TLS, and after the run.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};
use seamline::{Block, Region, Result, Zone};
use seamline_proto::Address;
use seamline_tests::{Job, binaries, solver};
use serde_json::{Value, json};

use crate::kit::{mark, set};

const CASE: &str = r#"
    run = { end = 100, window = 0.1 }
    blocks.a = { command = SOLVER, ranks = 2, params = { gain = 1.0, label = "x", naps = false } }
"#;

fn body(block: &Block) -> Result<()> {
    let zone = Zone::new(Region::new([-2, -1], [1, 1]));
    let grid = block.grid_of_zones(2, vec![zone]).max_patch(2).build()?;
    set(&block.field("u", &grid).ghosts(1).units("K").allocate::<f64>()?, |at, _| mark(at, 0))?;
    block.field("n", &grid).allocate::<i32>()?;
    block.field("large", &block.grid([1100, 1000]).build()?).allocate::<u8>()?;
    let points = block.points(vec![7 - 9 * block.rank() as i64]).build()?;
    block.field("p", &points).allocate::<f32>()?;
    for step in block.steps(None) {
        step?;
        block.report("gain", block.param("gain")?)?;
        while block.param("naps")? && !block.output().join("wake").exists() {
            thread::sleep(Duration::from_millis(10));
        }
    }
    Ok(())
}

/// Someone who types commands in the folder that holds the run directory `out`.
struct User(PathBuf);

impl User {
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new("timeout");
        command.arg("60").arg(binaries().join("seamline")).args(line.split(' '));
        command.current_dir(&self.0).stdin(Stdio::null());
        command
    }

    #[track_caller]
    fn run(&self, line: &str, succeeds: bool) -> String {
        let output = self.command(line).output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        assert_eq!(output.status.success(), succeeds, "{line}:\n{out}{err}");
        assert!(
            !(out.clone() + &err).contains(|c: char| c.is_control() && c != '\n'),
            "{out:?}{err:?}"
        );
        out
    }

    #[track_caller]
    fn sees(&self, line: &str, words: &[&str]) {
        let text = self.run(line, true);
        assert!(words.iter().all(|words| text.contains(words)), "{line} lacks {words:?}:\n{text}");
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"), true)).unwrap()
    }

    #[track_caller]
    fn is_refused(&self, line: &str, code: &str, words: &str) {
        let error: Value =
            serde_json::from_str(&self.run(&format!("{line} --json"), false)).unwrap();
        assert!(error["code"] == code && error["message"].to_string().contains(words), "{error}");
    }
}

#[test]
fn a_script_steers_a_run_and_reads_its_history() {
    solver(body);
    let job = Job::new(CASE).options(&["--paused"]).start();
    let user = User(job.path(""));
    user.sees("step out 3", &["paused after window 3, t = 0.3\n"]);
    let watcher = user.command("watch out a --from-start").stdout(Stdio::piped()).spawn().unwrap();
    user.sees("status out", &[": paused", "window 3 of 1000", "ssh -N -L 127.0.0.1:7411:/"]);
    user.sees("top out", &["window 3 of 1000"]);
    user.sees("fields out", &["a.u      f64   K      cells   -2,-1 to 1,1"]);

    user.sees(
        "get out a.u",
        &["4 x 3 of f64", "min -102, max 101, mean -0.5", "[3]   -99     1   101"],
    );
    let corners = "--lower -2,-1 --upper 0,1 --stride 2";
    let values = |line: &str| user.json(&format!("get out {line}"))["values"].take();
    assert_eq!(values(&format!("a.u {corners}")), json!([[-102.0, 98.0], [-100.0, 100.0]]));
    assert_eq!(values("a.p --ids"), json!([-2, 7]));
    user.sees("get out a.u -o u.npy", &["after window 3"]);
    let saved = fs::read(user.0.join("u.npy")).unwrap();
    user.is_refused("get out a.v -o u.npy", "not_found", "no field");
    assert_eq!(fs::read(user.0.join("u.npy")).unwrap(), saved);
    user.sees("put out a.n u.npy", &["wrote a.n after window 3"]);
    user.sees(&format!("put out a.n -7e0 {corners}"), &["the job is paused"]);
    assert_eq!(values("a.n"), json!([[-7, -2, -7], [-101, -1, 99], [-7, 0, -7], [-99, 1, 101]]));

    user.sees("put out a.large 3 --lower 0,500 --upper 1099,999", &["wrote"]);
    user.sees("get out a.large -o large.npy", &["1100 x 1000 of u8"]);
    user.sees("set out --write a.large=9 --write a.large=large.npy", &["wrote"]);
    user.sees("get out a.large", &["min 0, max 3, mean 1.5"]);
    user.is_refused("get out a.large", "resource_exhausted", "-o FILE.npy");

    user.is_refused("set out a.gain=9 --write a.n=0.5", "invalid_argument", "cannot hold 0.5");
    user.is_refused("set out a.gain=9 --write a.p=u.npy", "invalid_argument", "a.p");
    user.is_refused("set out a.gain=fast", "invalid_argument", "a.gain");
    user.is_refused("put out a.uu 1", "not_found", "did you mean `a.u`");
    user.is_refused("put out a.u none.npy", "not_found", "none.npy");
    assert_eq!(user.json("status out")["blocks"][0]["params"]["gain"], 1.0);
    let applied = user.json("set out a.gain=2.5 a.label=1.50 --write a.p=0.25 --step 2");
    assert_eq!((&applied["window"], &applied["state"]), (&json!(3), &json!("paused")));
    assert_eq!(values("a.p"), json!([0.25, 0.25]));
    assert_eq!(user.json("status out")["blocks"][0]["params"]["label"], "1.50");
    user.sees("set out a.label=\x1b[2J\u{9b}", &["after window 5"]);
    assert_eq!(user.json("status out")["blocks"][0]["params"]["label"], "\x1b[2J\u{9b}");

    user.sees("stop out", &["stopped after window 5, t = 0.5"]);
    let watched = watcher.wait_with_output().unwrap();
    let _outcome = job.succeeds();
    let history = user.run("watch out", true);
    let gains = |text: &str| -> Vec<f64> {
        let reports = text.lines().filter_map(|line| line.split_once("  a.gain = "));
        reports.map(|(_, value)| value.parse().unwrap()).collect()
    };
    assert!(watched.status.success());
    assert_eq!(gains(&String::from_utf8_lossy(&watched.stdout)), [1.0, 1.0, 1.0, 2.5, 2.5]);
    assert_eq!(gains(&history), [1.0, 1.0, 1.0, 2.5, 2.5]);
    assert_eq!(user.json("status out")["state"], "stopped");
    user.is_refused("pause out --timeout 0.2", "failed_precondition", "it stopped after window 5");
    user.is_refused("status case.toml", "invalid_argument", "is a case file");
    user.is_refused("status out/secrets.json", "invalid_argument", "--address");
    user.is_refused("status elsewhere --timeout 0.2", "not_found", "no run directory elsewhere");
}

#[test]
fn a_shared_file_opens_the_tunnels_end_and_a_long_wait_is_explained() {
    solver(body);
    let job = Job::new(CASE).options(&["--paused"]).start();
    let user = User(job.path(""));
    user.sees("step out", &["after window 1"]);
    user.sees("share out -o guest.json", &["can watch the run"]);
    user.sees("share out -o partner.json --steer", &["can watch and steer"]);
    user.is_refused("share out -o guest.json --steer", "already_exists", "guest.json");
    user.is_refused("share guest.json -o more.json --steer", "permission_denied", "only watch");
    for (file, entries) in [("guest.json", 2), ("partner.json", 3)] {
        let path = user.0.join(file);
        let secrets: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        assert_eq!((secrets.as_object().unwrap().len(), &secrets["key"]), (entries, &Value::Null));
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    let status = user.json("status out");
    let address =
        format!("--address unix:{}", status["addresses"]["tunnel_socket"].as_str().unwrap());
    user.sees(&format!("get guest.json a.u {address}"), &["4 x 3"]);
    user.is_refused(&format!("resume guest.json {address}"), "permission_denied", "watch");
    user.sees(&format!("set partner.json a.naps=true --resume {address}"), &["after window 1"]);

    job.until(|| (user.json("status out")["blocks"][0]["activity"] == "computing").then_some(()));
    let mut pause = user.command("pause out");
    let mut pause = pause.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    user.is_refused("stop out --timeout 1", "deadline_exceeded", "gave up after 1 s: ");
    let note = BufReader::new(pause.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(note.contains("still waiting") && note.contains("window 2"), "{note}");
    fs::write(job.output().join("wake"), "").unwrap();
    assert!(pause.wait_with_output().unwrap().stdout.starts_with(b"paused after window 2"));
    // The stop that gave up must not come to life.
    user.sees("step out 2 --for 0.1", &["paused after window 4, t = 0.4, for 0.1 s"]);
    let _outcome = job.succeeds();
    assert_eq!(user.json("top out")["state"], "finished");
}

#[test]
fn a_hub_that_is_elsewhere_or_dead_is_explained() {
    solver(body);
    let job = Job::new(CASE).ranks("a", 1).options(&["--paused"]).start();
    let user = User(job.path(""));
    job.until(|| job.path("out/history/status.pb").exists().then_some(()));
    let (file, here) = (Address::path(&job.output()), job.address());
    let elsewhere = Address { host: "elsewhere".into(), tcp: None, ..here.clone() };
    fs::write(&file, json!(elsewhere).to_string()).unwrap();
    user.is_refused("pause out --timeout 0.2", "unavailable", "ssh -N -L 127.0.0.1:7411:/");
    fs::write(&file, json!(here).to_string()).unwrap();

    let launcher = Pid::from_raw(job.launcher().parse().unwrap()).unwrap();
    kill_process(launcher, Signal::KILL).unwrap();
    let _outcome = job.wait();
    user.sees("status out", &[": failed", "the hub died without a final state"]);
    user.is_refused("resume out --timeout 0.2", "failed_precondition", "the hub died");
}

#[test]
fn the_contract_is_printed_as_it_was_written() {
    let contract = include_str!("../../proto/seamline/v1/steering.proto");
    assert_eq!(User(binaries()).run("proto", true), contract);
}
