//! Calls to a live hub. None hangs in silence: a long wait says what the job is doing, a time limit
//! ends it, and a lost connection is explained by the run's end where that is known.

use std::error::Error;
use std::pin::pin;
use std::time::Duration;

use seamline_proto::Connection;
use seamline_proto::v1::steering_client::SteeringClient;
use seamline_proto::v1::{self, Activity, State, StatusRequest};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tonic::{Code, Status};

use super::{output, text};
use crate::history::History;
use crate::words;

/// The wait before the first note. Each further one needs a wait four times as long.
const FIRST_NOTE: Duration = Duration::from_secs(3);
/// A hub that is well gives its status in much less.
const ANSWER: Duration = Duration::from_secs(2);
/// The status of a very large case may pass gRPC's usual limit.
const REPLY_BYTES: usize = 64 << 20;

/// When `--timeout` runs out, and its seconds.
#[derive(Clone, Copy)]
pub struct Deadline(Option<(Instant, f64)>);

impl Deadline {
    pub fn after(seconds: Option<f64>) -> Self {
        Self(seconds.map(|seconds| (Instant::now() + Duration::from_secs_f64(seconds), seconds)))
    }

    pub async fn limit<T>(self, work: impl Future<Output = T>) -> Result<T, Status> {
        let Some((end, seconds)) = self.0 else { return Ok(work.await) };
        let late =
            |_| Status::deadline_exceeded(format!("gave up after {}", text::seconds(seconds)));
        timeout_at(end, work).await.map_err(late)
    }
}

#[derive(Clone)]
pub struct Hub {
    client: SteeringClient<Connection>,
    /// Known if the hub was found through its run directory.
    history: Option<History>,
    pub deadline: Deadline,
}

/// The refusal of a run that has ended.
pub fn over(status: &v1::Status) -> Status {
    Status::failed_precondition(format!("the run is over: {}", text::ending(status)))
}

impl Hub {
    pub fn new(connection: Connection, history: Option<History>, deadline: Deadline) -> Self {
        let client = SteeringClient::new(connection).max_decoding_message_size(REPLY_BYTES);
        Self { client, history, deadline }
    }

    pub fn client(&self) -> SteeringClient<Connection> {
        self.client.clone()
    }

    /// The status, however long it takes. That of a run which has just ended comes from its history.
    pub async fn ask(&self) -> Result<v1::Status, Status> {
        match self.client().get_status(StatusRequest {}).await {
            Ok(status) => Ok(status.into_inner()),
            Err(error) if is_lost(&error) => self.last_status().ok_or_else(|| self.explain(error)),
            Err(error) => Err(error),
        }
    }

    /// The status, or nothing if the hub is too slow.
    pub async fn glance(&self) -> Option<Result<v1::Status, Status>> {
        timeout(ANSWER, self.ask()).await.ok()
    }

    pub async fn status(&self) -> Result<v1::Status, Status> {
        self.wait(self.ask()).await
    }

    /// Waits for a call, and says what for if that takes long.
    pub async fn wait<T>(
        &self,
        call: impl Future<Output = Result<T, Status>>,
    ) -> Result<T, Status> {
        let mut notes = pin!(async {
            let start = Instant::now();
            sleep(FIRST_NOTE).await;
            loop {
                output::note(&format!("seamline: still waiting: {}", self.hold_up().await));
                sleep(3 * start.elapsed()).await;
            }
        });
        let answer = tokio::select! {
            answer = self.listen(call) => answer,
            never = &mut notes => never,
        };
        match answer {
            Err(late) if late.code() == Code::DeadlineExceeded => {
                let message = format!("{}: {}", late.message(), self.hold_up().await);
                Err(Status::deadline_exceeded(message))
            }
            answer => answer,
        }
    }

    /// As [`Hub::wait`], for a command. Whoever gives up on one must know what became of it.
    pub async fn command<T>(
        &self,
        call: impl Future<Output = Result<T, Status>>,
    ) -> Result<T, Status> {
        match self.wait(call).await {
            Err(late) if late.code() == Code::DeadlineExceeded => {
                let fate = match self.glance().await {
                    Some(Ok(v1::Status { step_until: Some(goal), .. })) => {
                        format!("a step has begun, with its changes, and goes on to window {goal}")
                    }
                    Some(Ok(_)) => {
                        "the command is dropped, unless the journal shows that it landed just then"
                            .into()
                    }
                    _ => "the journal shows whether the command landed".into(),
                };
                Err(Status::deadline_exceeded(format!("{}\n  note: {fate}", late.message())))
            }
            answer => answer,
        }
    }

    /// Waits for a call that may well take long.
    pub async fn listen<T>(
        &self,
        call: impl Future<Output = Result<T, Status>>,
    ) -> Result<T, Status> {
        self.deadline.limit(call).await?.map_err(|error| self.explain(error))
    }

    fn explain(&self, error: Status) -> Status {
        let Some(cause) = std::iter::successors(error.source(), |&cause| cause.source()).last()
        else {
            return error;
        };
        match self.last_status() {
            Some(status) => over(&status),
            None => Status::unavailable(format!(
                "lost the connection to the hub: {}",
                cause.to_string().split(": https://").next().unwrap_or_default()
            )),
        }
    }

    fn last_status(&self) -> Option<v1::Status> {
        self.history.as_ref()?.status().ok().filter(|status| status.state().is_final())
    }

    async fn hold_up(&self) -> String {
        match self.glance().await {
            Some(Ok(status)) => hold_up(&status),
            Some(Err(error)) => error.message().into(),
            None => SILENT.into(),
        }
    }
}

/// What to say of a hub that is too slow.
pub const SILENT: &str = "the hub does not answer; is its process suspended, or the network down?";

/// A refusal by the hub has no cause on this side of the connection.
fn is_lost(error: &Status) -> bool {
    error.source().is_some()
}

fn hold_up(status: &v1::Status) -> String {
    if !status.diagnosis.is_empty() {
        return status.diagnosis.clone();
    }
    let busy = status.blocks.iter().filter(|block| block.joins).filter_map(|block| {
        match (block.activity(), text::silence(block)) {
            (Activity::Starting, _) => {
                Some(format!("{} has not reached its first window", block.name))
            }
            (Activity::Computing, Some(silence)) => Some(format!(
                "{} has been computing in window {} for {silence}",
                block.name,
                block.window + 1
            )),
            _ => None,
        }
    });
    match (words::list(busy), status.state()) {
        (busy, _) if !busy.is_empty() => busy,
        (_, State::Starting) => "the job is starting".into(),
        (_, state) => format!("the job is {}, at {}", text::name(state), text::progress(status)),
    }
}
