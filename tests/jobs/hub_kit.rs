//! What the tests of the hub share: a solver to steer, and calls written as JSON.

use std::thread::sleep;
use std::time::Duration;

use seamline::{Block, Result};
use seamline_proto::v1::steering_client::SteeringClient;
use seamline_proto::v1::{self, Applied, ApplyRequest, Chunk, ReadRequest, StatusRequest};
use seamline_proto::{CHUNK_BYTES, Connection};
use seamline_tests::Job;
use serde_json::{Value, from_value};
use tonic::{Code, Status};

use crate::kit::{case, job, mark, set};

pub type Client = SteeringClient<Connection>;

/// More windows than any test waits for.
pub const ENDLESS: u64 = 1_000_000_000;
pub const BOTH_WAYS: &str = "{ from = 'a.u', to = 'b.v' }, { from = 'b.u', to = 'a.v' }";

pub fn block_on<T>(test: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(test)
}

/// In each window it naps, and mixes `v` and its parameter `gain` into `u`. Every rank prints each
/// gain with the first window that has it, and at the end its last window and the bits of its sum.
pub fn mixer(block: &Block) -> Result<()> {
    let grid = block
        .grid([block.param_or("cells", 12)?, 6])
        .max_patch(block.param_or("patch", 4)?)
        .build()?;
    let (u, v) =
        (block.field("u", &grid).allocate::<f64>()?, block.field("v", &grid).allocate::<f64>()?);
    set(&u, |at, _| mark(at, 0))?;
    let (mut known, mut last) = (block.param::<f64>("gain")?, 0);
    for step in block.steps(None) {
        last = step?.window;
        let gain = block.param("gain")?;
        if std::mem::replace(&mut known, gain) != gain {
            println!("gain {gain} from {last}");
        }
        sleep(Duration::from_micros(block.param::<u64>("nap")?));
        for (mut u, v) in u.write()?.patches().zip(v.read()?.patches()) {
            u.valid().indices().for_each(|at| u[at] = 0.999 * u[at] + (gain * v[at]).sin());
        }
        block.report("twice", 2.0 * last as f64)?;
    }
    println!("ended {} {last} {:x}", block.name(), u.sum()?.to_bits());
    Ok(())
}

/// The case of mixers called a, b, c and so on.
pub fn mixers_case(windows: u64, blocks: usize, links: &str) -> String {
    let blocks = &["a", "b", "c", "d"][..blocks];
    let params =
        blocks.iter().map(|name| format!("blocks.{name}.params = {{ gain = 1.0, nap = 0 }}\n"));
    case(windows, blocks, links) + &params.collect::<String>()
}

pub fn mixers(windows: u64, ranks: &[usize], links: &str) -> Job {
    job(&mixers_case(windows, ranks.len(), links), ranks)
}

/// Sends a command with the values of its writes.
pub async fn write(client: &mut Client, command: Value, values: &[u8]) -> Result<Applied, Status> {
    let first =
        ApplyRequest { command: Some(from_value(command).unwrap()), data: Default::default() };
    let rest = values
        .chunks(CHUNK_BYTES - 3)
        .map(|data| ApplyRequest { command: None, data: data.to_vec().into() });
    let messages: Vec<_> = [first].into_iter().chain(rest).collect();
    Ok(client.apply(tokio_stream::iter(messages)).await?.into_inner())
}

pub async fn send(client: &mut Client, command: Value) -> Result<Applied, Status> {
    write(client, command, &[]).await
}

pub async fn status(client: &mut Client) -> v1::Status {
    client.get_status(StatusRequest {}).await.unwrap().into_inner()
}

/// The first status of which `is_so` holds.
pub async fn status_when(client: &mut Client, is_so: impl Fn(&v1::Status) -> bool) -> v1::Status {
    for _ in 0..1500 {
        match status(client).await {
            status if is_so(&status) => return status,
            _ => tokio::time::sleep(Duration::from_millis(20)).await,
        }
    }
    panic!("it never came to that: {:#?}", status(client).await)
}

/// The first chunk of each of the selections, with all its values.
pub async fn read(client: &mut Client, selections: Value) -> Result<Vec<(Chunk, Vec<u8>)>, Status> {
    let request = ReadRequest { selections: from_value(selections).unwrap() };
    let (mut stream, mut arrays) =
        (client.read(request).await?.into_inner(), Vec::<(_, Vec<u8>)>::new());
    while let Some(chunk) = stream.message().await? {
        arrays.extend(chunk.header.is_some().then(|| (chunk.clone(), Vec::new())));
        arrays.last_mut().unwrap().1.extend(&chunk.data);
    }
    Ok(arrays)
}

pub fn reals(bytes: &[u8]) -> Vec<f64> {
    bytes.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect()
}

pub fn bytes(reals: impl IntoIterator<Item = f64>) -> Vec<u8> {
    reals.into_iter().flat_map(f64::to_le_bytes).collect()
}

#[track_caller]
pub fn refused<T>(answer: Result<T, Status>, code: Code, words: &str) {
    let Err(status) = answer else { panic!("no refusal, where one should say {words:?}") };
    assert!(
        status.code() == code && status.message().contains(words),
        "{status}, not {code}: {words}"
    );
}

/// A number from a file of `/proc`, such as `VmHWM:` of `status`.
pub fn process_figure(pid: &str, file: &str, key: &str) -> u64 {
    let text = std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap();
    text.split_once(key).unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}
