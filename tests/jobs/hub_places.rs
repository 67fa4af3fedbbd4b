//! The hub of a job that the user starts, and hubs and clients on other hosts.
//! Hosts are network namespaces that each test makes for itself.

use std::fs;
use std::process::Command;

use seamline_proto::v1::State;
use seamline_tests::{Job, Live, solver};
use serde_json::json;

use crate::hub_kit::*;
use crate::kit::case;

/// The user's own `mpiexec` line for the case that `hub` serves.
fn own_line(hub: &Live, ranks: [usize; 2]) -> Command {
    hub.address();
    let mut line = Command::new("timeout");
    line.arg("60").arg(std::env::var("SEAMLINE_MPIEXEC").unwrap_or("mpiexec".into()));
    for (name, ranks) in ["a", "b"].into_iter().zip(ranks) {
        line.args((name == "b").then_some(":")).args([
            "-n",
            &ranks.to_string(),
            "env",
            &format!("SEAMLINE_BLOCK={name}"),
        ]);
        line.args(seamline_tests::this_test());
    }
    line.env("SEAMLINE_CASE", hub.path("case.toml"))
        .env("SEAMLINE_SET", format!("run.output={:?}", hub.output()));
    let allowed = [
        "OMPI_ALLOW_RUN_AS_ROOT",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM",
        "OMPI_MCA_rmaps_base_oversubscribe",
    ];
    line.envs(allowed.map(|name| (name, "1")))
        .env("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe");
    line
}

fn text(output: &std::process::Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into()
}

#[test]
fn serve_steers_a_job_that_the_user_starts_and_the_job_outlives_it() {
    solver(mixer);
    for stops in [true, false] {
        let hub = Job::new(&mixers_case(300, 2, BOTH_WAYS)).serve().options(&["--paused"]).start();
        let mut line = own_line(&hub, [2, 1]);
        let job = std::thread::spawn(move || line.output().unwrap());
        block_on(async {
            let mut client = hub.client().await;
            send(&mut client, json!({ "then": { "step": { "windows": 7 } } })).await.unwrap();
            let now = status(&mut client).await;
            assert_eq!((now.state(), now.window, now.blocks[0].ranks), (State::Paused, 7, 2));
            let then =
                if stops { json!({ "step": { "windows": 1 } }) } else { json!({ "pause": {} }) };
            send(&mut client, json!({ "params": { "a.gain": 4 }, "then": then })).await.unwrap();
            if stops {
                send(&mut client, json!({ "then": { "stop": {} } })).await.unwrap();
            }
        });
        match stops {
            true => assert!(hub.succeeds().text.contains("stopped after 8 of 300 windows")),
            false => drop(hub),
        }
        let output = job.join().unwrap();
        let (text, end) = (text(&output), if stops { "ended b 8 " } else { "ended b 300 " });
        assert!(
            output.status.success()
                && text.matches("gain 4 from 8").count() == 2
                && text.contains(end),
            "{text}"
        );
        assert_eq!(text.contains("runs on unsteered"), !stops, "{text}");
    }
}

#[test]
fn serve_ends_a_cycle_of_waits_with_a_sentence() {
    solver(|block| {
        ["u", "v"]
            .into_iter()
            .try_for_each(|name| block.global(name).allocate::<f64>().map(drop))?;
        block.start()?;
        block.exchange(if block.name() == "a" { "back" } else { "forth" })
    });
    let links = "{ name = 'forth', from = 'a.u', to = 'b.v', timing = 'manual' }, { name = 'back', from = 'b.u', to = 'a.v', timing = 'manual' }";
    let hub = Job::new(&case(3, &["a", "b"], links)).serve().start();
    let output = own_line(&hub, [1, 1]).output().unwrap();
    let cycle = "a in window 1 waits for b on link 2 \"back\" (b.u -> a.v) and b in window 1 waits for a on link 1";
    assert!(
        output.status.code() != Some(124) && text(&output).contains(cycle),
        "{}",
        text(&output)
    );
    hub.fails_with(&[cycle]);
}

#[test]
fn serve_refuses_a_job_of_another_case() {
    solver(mixer);
    let hub = Job::new(&mixers_case(3, 2, BOTH_WAYS)).serve().set("run.end=4").start();
    let output = own_line(&hub, [1, 1]).output().unwrap();
    let text = text(&output);
    assert!(
        output.status.success()
            && text.contains("cannot be steered")
            && text.contains("other overrides"),
        "{text}"
    );
    hub.fails_with(&["the hub refuses the job"]);
}

/// The launcher is on the host 10.9.0.1, and the job and a client on 10.9.0.2. The client has only
/// a copy of the secrets and the address.
const TWO_HOSTS: &str = r#"
set -eu
hostname 10.9.0.1
unshare --net --uts sleep 60 &
far=$!
trap 'kill $far' EXIT
until [ "$(readlink /proc/$far/ns/net)" != "$(readlink /proc/$$/ns/net)" ]; do sleep 0.01; done
there="nsenter --target $far --net --uts"
ip link add near type veth peer name far netns $far
ip address add 10.9.0.1/24 dev near && ip link set near up && ip link set lo up
$there sh -c 'hostname far && ip address add 10.9.0.2/24 dev far && ip link set far up && ip link set lo up'
"$@" --mpiexec "$there ${SEAMLINE_MPIEXEC:-mpiexec}" &
run=$!
cd "$SCRATCH"
until address=$(grep -so '10.9.0.1:[0-9]*' out/.seamline/hub.json); do sleep 0.02; done
cp out/secrets.json copy.json
$there seamline step copy.json 3 --address "$address"
$there seamline set copy.json a.gain=7 --resume --address "$address"
wait $run
"#;

#[test]
fn ranks_and_a_client_on_another_host_reach_the_hub_over_tls() {
    solver(mixer);
    let isolated = ["--map-root-user", "--net", "--uts"];
    let probe =
        Command::new("unshare").args(isolated).args(["ip", "link", "add", "type", "veth"]).output();
    if !probe.is_ok_and(|probe| probe.status.success()) {
        return eprintln!(
            "skipped: network namespaces cannot be made here, or `ip` is not installed"
        );
    }
    let wrapper = [&["unshare"], &isolated[..], &["sh", "-c", TWO_HOSTS, "sh"]].concat();
    let outcome = mixers(9, &[2, 1], BOTH_WAYS).options(&["--paused"]).inside(&wrapper).succeeds();
    assert_eq!(outcome.after("] gain ").collect::<Vec<_>>(), ["7 from 4"; 2]);
    let log = fs::read_to_string(outcome.output().join("logs/seamline.run.log")).unwrap();
    assert!(log.contains("spans several nodes, so its hub listens at 10.9.0.1:"), "{log}");
}
