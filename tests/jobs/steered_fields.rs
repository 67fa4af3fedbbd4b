//! Fields are read and written whole or in part, on any layout, and compared with formulas.

use seamline::{Block, Centring, Region, Result};
use seamline_proto::v1::FieldsRequest;
use seamline_tests::solver;
use serde_json::{Value, json};
use tonic::Code;

use crate::hub_kit::*;
use crate::kit::{case, job, mark, run_out, set};

/// More than one round of numbering, and more than one slab.
const POINTS: i64 = 300_000;

fn id(n: i64) -> i64 {
    (n - 1000) * 7
}

fn declare(block: &Block) -> Result<()> {
    let grid = block.grid([23, 17, 9]).max_patch(8).build()?;
    set(&block.field("cells", &grid).ghosts(2).shape([2]).allocate::<f64>()?, |at, c| {
        mark(at, c as u64)
    })?;
    set(&block.field("nodes", &grid).centring(Centring::Node).allocate::<f64>()?, |at, _| {
        mark(at, 0)
    })?;
    let faces = block.field("faces", &grid).centring(Centring::Faces).allocate::<i32>()?;
    set(&faces, |at, _| mark(at, 0))?;
    faces.part(0)?.read_only()?.named("fixed")?;
    let large = block.grid([99, 99, 80]).max_patch(40).build()?;
    set(&block.field("large", &large).allocate::<f64>()?, |at, _| mark(at, 0))?;
    block.global("level").allocate::<f64>()?.set(block.rank() as f64 + 0.5)?;

    // Each rank lists its points out of order, and every tenth point is on all ranks.
    let (rank, size) = (block.rank() as i64, block.size() as i64);
    let all = (0..POINTS).map(|n| n * 7919 % POINTS);
    let ids: Vec<_> = all.filter(|n| n % size == rank || n % 10 == 0).map(id).collect();
    let points = block.points(ids.clone()).blocked(1000).build()?;
    let p = block.field("p", &points).shape([2]).allocate::<f64>()?;
    set(&p, |[n, ..], c| (2 * ids[n as usize]) as f64 + c as f64)?;
    run_out(block)?;
    for patch in p.read()?.patches() {
        let is_written = |id| (0..=70).contains(&id) && id % 14 == 0;
        let due = |id: i64| if is_written(id) { -1.0 } else { (2 * id) as f64 };
        assert!(patch.valid().indices().all(|at| patch[at] == due(ids[at[0] as usize])));
    }
    Ok(())
}

/// The indices of a selection, the first axis fastest.
fn indices(
    lower: [i32; 3],
    upper: [i32; 3],
    stride: [i32; 3],
) -> impl Iterator<Item = [i32; 3]> + Clone {
    let all: Vec<_> = Region::new(lower, upper).indices().collect();
    all.into_iter().filter(move |at| (0..3).all(|n| (at[n] - lower[n]) % stride[n] == 0))
}

async fn one(client: &mut Client, selection: Value) -> (Vec<u64>, Vec<u8>) {
    let (first, bytes) = read(client, json!([selection])).await.unwrap().remove(0);
    (first.header.unwrap().shape, bytes)
}

#[test]
fn fields_come_and_go_whole_or_in_part() {
    solver(declare);
    for ranks in [1, 3] {
        let live = job(&case(1, &["a"], ""), &[ranks]).options(&["--paused"]).start();
        block_on(async {
            let client = &mut live.client().await;
            let fields = client.list_fields(FieldsRequest {}).await.unwrap().into_inner().fields;
            let cells = json!({ "name": "a.cells", "data_type": "f64", "units": "", "centring": "cells", "shape": [2],
                "zones": [{ "lower": [0, 0, 0], "upper": [22, 16, 8] }], "parts": 1, "read_only": false });
            assert_eq!((fields.len(), json!(fields[0])), (7, cells));

            let mut random = fastrand::Rng::with_seed(ranks as u64);
            for _ in 0..30 {
                let (name, last, components) =
                    [("a.cells", [22, 16, 8], 2), ("a.nodes", [23, 17, 9], 1)][random.usize(..2)];
                let lower = last.map(|last| random.i32(0..=last));
                let upper = [0, 1, 2].map(|n| random.i32(lower[n]..=last[n]));
                let stride = [0; 3].map(|_| random.i32(1..5));
                let due = (0..components)
                    .flat_map(|c| indices(lower, upper, stride).map(move |at| mark(at, c)));
                let selection =
                    json!({ "field": name, "lower": lower, "upper": upper, "stride": stride });
                let (shape, values) = one(client, selection.clone()).await;
                assert_eq!(reals(&values), Vec::from_iter(due.clone()), "{selection}");

                // What is written comes back, and nothing else has changed.
                let whole = reals(&one(client, json!({ "field": name })).await.1);
                let array = json!({ "writes": [{ "selection": selection, "data_type": "f64", "shape": shape }] });
                write(client, array.clone(), &bytes(due.clone().map(|x| -1.0 - x))).await.unwrap();
                let chosen: Vec<_> = due.collect();
                let changed = whole.iter().map(|&x| {
                    if chosen.binary_search_by(|y| y.total_cmp(&x)).is_ok() { -1.0 - x } else { x }
                });
                assert_eq!(one(client, json!({ "field": name })).await.1, bytes(changed));
                write(client, array, &values).await.unwrap();
            }

            let due = indices([0; 3], [98, 98, 79], [1; 3]).map(|at| mark(at, 0));
            assert!(
                one(client, json!({ "field": "a.large" })).await
                    == (vec![99, 99, 80], bytes(due.clone()))
            );
            let large = json!({ "writes": [{ "selection": { "field": "a.large" }, "data_type": "f64", "shape": [99, 99, 80] }] });
            write(client, large.clone(), &bytes(due.clone().map(f64::sqrt))).await.unwrap();
            assert!(
                one(client, json!({ "field": "a.large" })).await.1 == bytes(due.map(f64::sqrt))
            );
            let faces = indices([0; 3], [22, 17, 8], [1; 3])
                .flat_map(|at| (mark(at, 0) as i32).to_le_bytes());
            assert_eq!(
                one(client, json!({ "field": "a.faces", "part": 1 })).await,
                (vec![23, 18, 9], faces.collect())
            );
            assert_eq!(one(client, json!({ "field": "a.level" })).await, (vec![], bytes([0.5])));

            let due = (0..2).flat_map(|c| (0..POINTS).map(move |n| (2 * id(n) + c) as f64));
            assert!(
                one(client, json!({ "field": "a.p" })).await
                    == (vec![POINTS as u64, 2], bytes(due))
            );
            let some = json!({ "field": "a.p", "lower": [-3], "upper": [75], "stride": [2] });
            let ids =
                json!({ "field": "a.p", "lower": [-3], "upper": [75], "stride": [2], "ids": true });
            assert_eq!(
                one(client, ids).await.1,
                [0i64, 14, 28, 42, 56, 70].map(i64::to_le_bytes).concat()
            );
            assert_eq!(
                one(client, json!({ "field": "a.p", "lower": [1], "upper": [6] })).await,
                (vec![0, 2], vec![])
            );
            write(
                client,
                json!({ "writes": [{ "selection": some, "data_type": "f64" }] }),
                &bytes([-1.0]),
            )
            .await
            .unwrap();

            for (selection, words) in [
                (json!({ "field": "a.faces" }), "has 3 parts: name one"),
                (json!({ "field": "a.cells", "zone": 1 }), "has no zone 1"),
                (json!({ "field": "a.cells", "upper": [23, 0, 0] }), "no index 23 on axis 0"),
                (json!({ "field": "a.cells", "lower": [0, 0] }), "has 3 axes, but `lower` has 2"),
                (
                    json!({ "field": "a.cells", "lower": [2, 0, 0], "upper": [1, 0, 0] }),
                    "low first",
                ),
                (json!({ "field": "a.cells", "stride": [0] }), "stride of 0"),
                (json!({ "field": "a.cells", "ids": true }), "has no ids"),
            ] {
                refused(read(client, json!([selection])).await, Code::InvalidArgument, words);
            }
            // A command is all or nothing.
            let level = json!({ "selection": { "field": "a.level" }, "data_type": "f64" });
            for (second, values, words) in [
                (
                    json!({ "selection": { "field": "a.nodes" }, "data_type": "f64", "shape": [2] }),
                    24,
                    "has the shape [24, 18, 10]",
                ),
                (
                    json!({ "selection": { "field": "a.nodes" }, "data_type": "f32" }),
                    12,
                    "holds f64, but the values have f32",
                ),
                (
                    json!({ "selection": { "field": "a.fixed" }, "data_type": "i32" }),
                    12,
                    "read-only",
                ),
                (
                    json!({ "selection": { "field": "a.nodes" }, "data_type": "f64" }),
                    15,
                    "need 16 bytes, but 15 came",
                ),
                (
                    json!({ "selection": { "field": "a.nodes" }, "data_type": "f64" }),
                    17,
                    "need 16 bytes, but more came",
                ),
            ] {
                refused(
                    write(client, json!({ "writes": [level, second] }), &vec![0; values]).await,
                    Code::InvalidArgument,
                    words,
                );
            }
            assert_eq!(one(client, json!({ "field": "a.level" })).await.1, bytes([0.5]));
            send(client, json!({ "then": { "resume": {} } })).await.unwrap();
        });
        live.succeeds();
    }
}

#[test]
fn the_two_ends_of_a_period_are_one_item() {
    solver(|block| {
        let grid = block.grid([4, 2]).periodic([true, true]).max_patch(2).build()?;
        let q = block.field("q", &grid).centring(Centring::Node).allocate::<f64>()?;
        run_out(block)?;
        crate::kit::expect(&q, |[i, j, _], _| f64::from(i % 4 + 5 * (j % 2)))
    });
    let live = job(&case(1, &["a"], ""), &[2]).options(&["--paused"]).start();
    block_on(async {
        let client = &mut live.client().await;
        let corner =
            json!({ "selection": { "field": "a.q", "lower": [4, 2] }, "data_type": "f64" });
        write(client, json!({ "writes": [corner] }), &bytes([7.0])).await.unwrap();
        let due = (0..15).map(|n| if [0, 4, 10, 14].contains(&n) { 7.0 } else { 0.0 });
        assert_eq!(one(client, json!({ "field": "a.q" })).await.1, bytes(due));
        let whole = json!({ "selection": { "field": "a.q" }, "data_type": "f64", "shape": [5, 3] });
        write(
            client,
            json!({ "writes": [whole], "then": { "resume": {} } }),
            &bytes((0..15).map(f64::from)),
        )
        .await
        .unwrap();
    });
    live.succeeds();
}

#[test]
fn a_read_of_a_running_job_has_both_ends_of_a_link_from_one_window() {
    solver(mixer);
    let live = mixers(ENDLESS, &[3, 2], BOTH_WAYS).start();
    block_on(async {
        let (client, mut windows) = (&mut live.client().await, Vec::new());
        for _ in 0..10 {
            let arrays =
                read(client, json!([{ "field": "a.u" }, { "field": "b.v" }])).await.unwrap();
            assert_eq!((arrays[0].0.window, &arrays[0].1), (arrays[1].0.window, &arrays[1].1));
            windows.push(arrays[0].0.window);
        }
        assert!(windows.is_sorted_by(|a, b| a < b), "{windows:?}");
        send(client, json!({ "then": { "stop": {} } })).await.unwrap();
    });
    live.succeeds();
}
