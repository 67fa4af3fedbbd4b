//! What the hub costs a job, and how quickly it serves a client.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use seamline_proto::v1::steering_client::SteeringClient;
use seamline_proto::v1::{self, Value, value};
use seamline_proto::{Address, Connection};
use tokio::time::sleep;

use crate::runner::{beside, parse};
use crate::timing::median;

const POINTS: i64 = 10_000;
const WINDOWS: u64 = 25_000;
/// Jobs of each kind, which take turns.
const TURNS: usize = 9;
const COMMANDS: usize = 100;
pub const FIELD: usize = 256;

type Client = SteeringClient<Connection>;

/// A job that ends with this handle at the latest.
struct Job(Option<Child>, tempfile::TempDir);

impl Job {
    /// C7 at 10⁴ points on the first two cores, with a report in every window.
    fn start(windows: u64, nap: u64, options: &[&str]) -> Result<Self> {
        let (folder, bench) = (tempfile::tempdir()?, std::env::current_exe()?);
        let block = |name, core| {
            let command = format!("['taskset', '--cpu-list', '{core}', {bench:?}, '--steered']");
            format!(
                "blocks.{name} = {{ command = {command}, threads = 1, params = {{ gain = 0.0, nap = {nap} }} }}"
            )
        };
        let link =
            |from, to| format!("{{ from = '{from}.sent', to = '{to}.received', map = 'id' }}");
        let case = format!(
            "run = {{ end = {windows}, window = 1 }}\n{}\n{}\nlinks = [{}, {}]",
            block("a", 0),
            block("b", 1),
            link("a", "b"),
            link("b", "a")
        );
        std::fs::write(folder.path().join("case.toml"), case)?;
        let mut command = Command::new(beside("seamline")?);
        command.args(["run", "case.toml", "--no-bind"]).args(options).current_dir(&folder);
        Ok(Self(Some(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?), folder))
    }

    async fn client(&self) -> Result<Client> {
        let (run, give_up) = (self.1.path().join("out"), Instant::now() + Duration::from_secs(10));
        while !Path::exists(&Address::path(&run)) && Instant::now() < give_up {
            sleep(Duration::from_millis(5)).await;
        }
        Ok(Client::new(Address::read(&run)?.door(&run)?.open().await?))
    }

    /// The mean time of a window, with the solvers' own work.
    fn finish(mut self) -> Result<f64> {
        let output = self.0.take().context("it ends once")?.wait_with_output()?;
        ensure!(output.status.success(), "the job ended with {}", output.status);
        Ok(parse(&String::from_utf8_lossy(&output.stdout))?.into_values().fold(0.0, f64::max))
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|child| drop((child.kill(), child.wait())));
    }
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}

/// Takes every reported value, and the status ten times a second.
async fn watch(job: &Job) -> Result<()> {
    let mut client = job.client().await?;
    let everything = v1::SubscribeRequest { from_start: true, ..Default::default() };
    let (mut updates, mut values) = (client.subscribe(everything).await?.into_inner(), 0);
    let mut ticks = tokio::time::interval(Duration::from_millis(100));
    loop {
        tokio::select! {
            _ = ticks.tick() => drop(client.get_status(v1::StatusRequest {}).await),
            update = updates.message() => match update? {
                Some(update) => values += update.series.iter().map(|series| series.values.len() as u64 + series.skipped).sum::<u64>(),
                None => break,
            },
        }
    }
    ensure!(values == 2 * WINDOWS, "{values} reports arrived");
    Ok(())
}

/// The medians of a window with no hub, and with a client watching.
pub fn overhead() -> Result<(f64, f64)> {
    let (mut bare, mut watched) = (Vec::new(), Vec::new());
    for _ in 0..TURNS {
        bare.push(Job::start(WINDOWS, 0, &["--no-hub"])?.finish()?);
        let job = Job::start(WINDOWS, 0, &[])?;
        block_on(watch(&job))?;
        watched.push(job.finish()?);
    }
    Ok((median(bare), median(watched)))
}

/// The median and the longest time that setting a parameter takes, where a window takes `nap` µs more.
pub fn latency(nap: u64) -> Result<(f64, f64)> {
    let job = Job::start(u32::MAX.into(), nap, &[])?;
    let times = block_on(async {
        let (mut client, mut times) = (job.client().await?, Vec::new());
        for n in 0..=COMMANDS / if nap > 0 { 4 } else { 1 } {
            sleep(Duration::from_micros(10_000 + 1237 * n as u64 % 20_000)).await;
            let params =
                [("a.gain".into(), Value { kind: Some(value::Kind::Real(n as f64)) })].into();
            let start = Instant::now();
            client.set(v1::SetRequest { params }).await?;
            times.extend((n > 0).then(|| start.elapsed().as_secs_f64()));
        }
        client.stop(v1::StopRequest {}).await?;
        Ok(times)
    })?;
    job.finish()?;
    Ok((median(times.clone()), times.into_iter().fold(0.0, f64::max)))
}

/// The median time in which a client gets a whole cube.
pub fn read() -> Result<f64> {
    let job = Job::start(2, 0, &["--paused"])?;
    let times = block_on(async {
        let (mut client, mut times) = (job.client().await?, Vec::new());
        for _ in 0..5 {
            let selections = vec![v1::Selection { field: "a.cube".into(), ..Default::default() }];
            let (start, mut bytes) = (Instant::now(), 0);
            let mut chunks = client.read(v1::ReadRequest { selections }).await?.into_inner();
            while let Some(chunk) = chunks.message().await? {
                bytes += chunk.data.len();
            }
            ensure!(bytes == 8 * FIELD.pow(3), "{bytes} bytes arrived");
            times.push(start.elapsed().as_secs_f64());
        }
        client.resume(v1::ResumeRequest {}).await?;
        Ok(times)
    })?;
    job.finish().map(|_| median(times))
}

pub fn solve() -> Result<()> {
    let block = seamline::join()?;
    let points = block.points(Vec::from_iter(0..POINTS)).build()?;
    let field = |name| block.field(name, &points).wrap::<f64>([vec![0.0; POINTS as usize]]);
    let (sent, received) = (field("sent")?, field("received")?);
    block.field("cube", &block.grid([FIELD; 3]).max_patch(32).build()?).allocate::<f64>()?;
    let nap = Duration::from_micros(block.param("nap")?);
    block.start()?;
    let start = Instant::now();
    while block.running() {
        let round = block.time();
        sent.write()?
            .patches()
            .for_each(|mut patch| patch.row_mut([0], POINTS as usize).fill(round));
        std::thread::sleep(nap);
        block.report("round", round + block.param::<f64>("gain")?)?;
        block.advance(block.max_dt())?;
        let wrong = |patch: seamline::View<'_, f64>| {
            patch.row([0], POINTS as usize).iter().filter(|&&x| x != round).count()
        };
        ensure!(
            received.read()?.patches().map(wrong).sum::<usize>() == 0,
            "wrong values at t = {round}"
        );
    }
    println!("result {} {:e}", block.name(), start.elapsed().as_secs_f64() / block.time());
    Ok(block.finish()?)
}
