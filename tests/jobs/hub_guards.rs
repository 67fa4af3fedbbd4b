//! The hub lets in only whom it should, and no client can harm the job.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use seamline_proto::v1::{self, PauseRequest, ReadRequest, State, StatusRequest, SubscribeRequest};
use seamline_proto::{Door, MESSAGE_BYTES, SERVER_NAME, Secrets};
use seamline_tests::solver;
use serde_json::{from_value, json};
use tokio::task::JoinSet;
use tonic::Code;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint};

use crate::hub_kit::*;

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

/// The number of TCP sockets at which a process listens.
fn listeners(pid: &str) -> usize {
    let tables = ["tcp", "tcp6"]
        .map(|name| fs::read_to_string(format!("/proc/{pid}/net/{name}")).unwrap_or_default())
        .concat();
    let rows = tables.lines().map(|row| row.split_whitespace().collect::<Vec<_>>());
    let listening: Vec<_> =
        rows.filter(|row| row[3] == "0A").map(|row| format!("socket:[{}]", row[9])).collect();
    let files = fs::read_dir(format!("/proc/{pid}/fd"))
        .unwrap()
        .filter_map(|file| fs::read_link(file.ok()?.path()).ok());
    files.filter(|file| listening.iter().any(|socket| file == Path::new(socket))).count()
}

/// Whether any file under `path` but the secrets holds `secret`.
fn leaks(path: &Path, secret: &str) -> bool {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().any(|entry| leaks(&entry.path(), secret)),
        Err(_) => {
            !path.ends_with("secrets.json")
                && String::from_utf8_lossy(&fs::read(path).unwrap()).contains(secret)
        }
    }
}

#[test]
fn by_default_only_the_owner_reaches_the_hub_and_secrets_outlast_a_restart() {
    solver(mixer);
    let live = mixers(5, &[1, 1], BOTH_WAYS).options(&["--paused"]).start();
    let (run, socket) = (live.output(), live.address().socket);
    let secrets = Secrets::read(&Secrets::path(&run)).unwrap();
    let tunnel = block_on(async {
        let tunnel =
            status_when(&mut live.client().await, |status| status.state() == State::Paused)
                .await
                .addresses
                .unwrap();
        assert_eq!((listeners(&live.launcher()), &tunnel.tcp[..]), (0, ""));
        assert_eq!((mode(socket.parent().unwrap()), mode(&Secrets::path(&run))), (0o700, 0o600));
        Door::Tls(format!("unix:{}", tunnel.tunnel_socket), secrets.clone())
    });
    let resume = || {
        block_on(async {
            send(
                &mut Client::new(tunnel.open().await.unwrap()),
                json!({ "then": { "resume": {} } }),
            )
            .await
            .unwrap()
        })
    };
    resume();
    let first = live.succeeds();
    assert!(!socket.parent().unwrap().exists());

    let again = || mixers(5, &[1, 1], BOTH_WAYS).set(&format!("run.output={run:?}"));
    let live = again().options(&["--paused"]).start();
    live.until(|| live.text().contains("paused before the first window").then_some(()));
    resume();
    let second = live.succeeds();
    let key = secrets.key.as_ref().unwrap().lines().nth(1).unwrap();
    for secret in [secrets.token.as_ref().unwrap(), &secrets.watch_token, key] {
        assert!(
            !leaks(&run, secret) && !first.text.contains(secret) && !second.text.contains(secret)
        );
    }
    fs::set_permissions(Secrets::path(&run), fs::Permissions::from_mode(0o644)).unwrap();
    again().fails_with(&["other users may have read"]);
}

#[test]
fn bad_calls_are_refused_and_the_job_goes_on() {
    solver(mixer);
    let earlier = mixers(1, &[1], "").succeeds();
    let live = mixers(ENDLESS, &[1, 1], BOTH_WAYS)
        .set("blocks.a.params.nap=500")
        .options(&["--listen", "127.0.0.1:0"])
        .start();
    let tcp = live.address().tcp.unwrap();
    let secrets = Secrets::read(&Secrets::path(&live.output())).unwrap();
    block_on(async {
        let connect = async |secrets| Door::Tls(tcp.clone(), secrets).open().await.map(Client::new);
        let tls = ClientTlsConfig::new()
            .ca_certificate(Certificate::from_pem(&secrets.certificate))
            .domain_name(SERVER_NAME);
        let channel = Endpoint::from_shared(format!("https://{tcp}"))
            .unwrap()
            .tls_config(tls)
            .unwrap()
            .connect()
            .await
            .unwrap();
        let tokenless =
            v1::steering_client::SteeringClient::new(channel).get_status(StatusRequest {}).await;
        refused(tokenless, Code::Unauthenticated, "no token");
        let others = Secrets::read(&Secrets::path(&earlier.output())).unwrap();
        let mut wrong =
            connect(Secrets { token: others.token.clone(), ..secrets.clone() }).await.unwrap();
        refused(wrong.get_status(StatusRequest {}).await, Code::Unauthenticated, "wrong token");
        assert!(connect(others).await.unwrap_err().to_string().contains("certificate"));

        let mut watcher = connect(secrets.for_watching()).await.unwrap();
        refused(
            watcher.pause(PauseRequest::default()).await,
            Code::PermissionDenied,
            "can only watch",
        );
        refused(
            send(&mut watcher, json!({ "params": { "a.gain": 2 } })).await,
            Code::PermissionDenied,
            "can only watch",
        );
        assert_eq!(
            read(&mut watcher, json!([{ "field": "a.u" }])).await.unwrap()[0].1.len(),
            12 * 6 * 8
        );

        let mut client = connect(secrets.clone()).await.unwrap();
        for (command, code, words) in [
            (json!({ "params": { "a.gian": 2 } }), Code::NotFound, "did you mean \"gain\"?"),
            (
                json!({ "params": { "c.gain": 2 } }),
                Code::NotFound,
                "there is no block \"c\": there are \"a\" and \"b\"",
            ),
            (json!({ "params": { "gain": 2 } }), Code::NotFound, "should be a block and a name"),
            (
                json!({ "params": { "a.gain": 2, "b.gain": "high" } }),
                Code::InvalidArgument,
                "b.gain is a number, and cannot be \"high\"",
            ),
            (json!({ "params": { "a.gain": null } }), Code::InvalidArgument, "empty value"),
            (json!({ "then": { "step": {} } }), Code::InvalidArgument, "1 window or more"),
            (
                json!({ "then": { "pause": { "seconds": 1e300 } } }),
                Code::InvalidArgument,
                "limit of a pause",
            ),
            (json!({}), Code::InvalidArgument, "changes nothing"),
            (
                json!({ "params": { "a.gain": "x".repeat(1 << 20) } }),
                Code::ResourceExhausted,
                "may have 262144",
            ),
            (
                json!({ "params": { "a.gain": "x".repeat(MESSAGE_BYTES) } }),
                Code::OutOfRange,
                "too large",
            ),
            (
                json!({ "writes": [{ "selection": { "field": "a.u" }, "data_type": "f64", "shape": [1u64 << 40, 1u64 << 40] }] }),
                Code::ResourceExhausted,
                "16 GiB",
            ),
        ] {
            refused(send(&mut client, command).await, code, words);
        }
        refused(
            read(&mut client, json!([{ "field": "a.w" }])).await,
            Code::NotFound,
            "block a has no field \"w\"",
        );
        let before = status(&mut client).await.window;
        status_when(&mut client, |status| status.window > before).await;
        send(&mut client, json!({ "then": { "stop": {} } })).await.unwrap();
    });
    assert_eq!(live.succeeds().after("] gain ").count(), 0);
}

#[test]
fn a_crowd_and_clients_that_stall_or_die_cost_the_hub_little() {
    solver(|block| {
        block.field("large", &block.grid([256, 256, 256]).build()?).allocate::<f64>()?;
        mixer(block)
    });
    let live = mixers(ENDLESS, &[1], "").set("blocks.a.params.nap=200").start();
    let large = || ReadRequest { selections: from_value(json!([{ "field": "a.large" }])).unwrap() };
    block_on(async {
        let mut idle = live.client().await;
        let _never_read = (
            idle.read(large()).await.unwrap(),
            idle.subscribe(SubscribeRequest::default()).await.unwrap(),
        );

        // A client with a runtime of its own dies with it, and takes no leave.
        let door = live.address().door(&live.output()).unwrap();
        let dying = move || {
            block_on(async {
                let mut client = Client::new(door.open().await.unwrap());
                let mut stream = client.read(large()).await.unwrap().into_inner();
                stream.message().await.unwrap();
                let array = json!({ "selection": { "field": "a.u" }, "data_type": "f64", "shape": [12, 6] });
                let first = v1::ApplyRequest {
                    command: from_value(json!({ "params": { "a.gain": -1 }, "writes": [array] }))
                        .unwrap(),
                    data: vec![0; 9].into(),
                };
                let endless = tokio_stream::StreamExt::chain(
                    tokio_stream::once(first),
                    tokio_stream::pending(),
                );
                assert!(
                    tokio::time::timeout(
                        std::time::Duration::from_millis(100),
                        client.apply(endless)
                    )
                    .await
                    .is_err()
                );
                std::mem::forget(stream);
            })
        };
        tokio::task::spawn_blocking(dying).await.unwrap();

        let mut crowd = JoinSet::new();
        for n in 0..100 {
            let mut client = live.client().await;
            crowd.spawn(async move {
                let mut updates =
                    client.subscribe(SubscribeRequest::default()).await.unwrap().into_inner();
                let set = send(&mut client, json!({ "params": { "a.gain": n } })).await.unwrap();
                let plane = json!([{ "field": "a.large", "upper": [255, 255, 0] }]);
                let (first, values) = read(&mut client, plane).await.unwrap().remove(0);
                assert!(first.window >= set.window && values.len() == 256 * 256 * 8);
                assert!(
                    status(&mut client).await.window >= set.window
                        && updates.message().await.unwrap().is_some()
                );
            });
        }
        crowd.join_all().await;
        let kibibytes = process_figure(&live.launcher(), "status", "VmHWM:");
        assert!(kibibytes < 80 << 10, "the hub took {kibibytes} KiB, with fields of 128 MiB");
        send(&mut live.client().await, json!({ "then": { "stop": {} } })).await.unwrap();
    });
    let outcome = live.succeeds();
    let journal = fs::read_to_string(outcome.output().join("journal/commands.jsonl")).unwrap();
    assert_eq!(
        (journal.lines().count(), fs::read_dir(outcome.output().join("journal")).unwrap().count()),
        (102, 1)
    );
}
