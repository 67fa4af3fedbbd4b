//! The calls of clients. Each is checked here, and limited, so that whatever a client does or
//! leaves undone, the job goes on and the hub's memory stays bounded.

use std::sync::Arc;
use std::time::Duration;

use seamline_proto::v1::command::Then;
use seamline_proto::v1::steering_server::Steering;
use seamline_proto::v1::{self, Applied, ApplyRequest, Chunk, Command, State, Update};
use tempfile::TempPath;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::{sleep, timeout};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::admission::check_steers;
use super::board::ADRIFT;
use super::changes::check_size;
use super::{Shared, director, journal, spool};

/// The most calls that wait for the job, and the most subscriptions.
const PENDING: u32 = 512;
const SUBSCRIBERS: u32 = 256;
/// The most reads, and the most writes, whose values are on their way. Others wait their turn.
const TRANSFERS: u32 = 8;
/// How often a call that waits looks whether it still can be served.
const RECHECK: Duration = Duration::from_millis(20);

type Answer<T> = Result<Response<T>, Status>;
type Messages<T> = ReceiverStream<Result<T, Status>>;

#[derive(Clone)]
pub struct Service {
    shared: Arc<Shared>,
    director: mpsc::UnboundedSender<director::Request>,
    pending: Arc<Semaphore>,
    subscribers: Arc<Semaphore>,
    reads: Arc<Semaphore>,
    writes: Arc<Semaphore>,
}

/// Counts a call in the status for as long as it lives.
struct Counted<'a>(&'a Shared);

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.board().pending -= 1;
    }
}

fn place(places: &Arc<Semaphore>, most: u32, what: &str) -> Result<OwnedSemaphorePermit, Status> {
    let permit = places.clone().try_acquire_owned();
    permit.map_err(|_| {
        Status::resource_exhausted(format!("the hub has {most} {what} already, and takes no more"))
    })
}

impl Service {
    pub fn new(shared: Arc<Shared>, director: mpsc::UnboundedSender<director::Request>) -> Self {
        let [pending, subscribers, reads, writes] = [PENDING, SUBSCRIBERS, TRANSFERS, TRANSFERS]
            .map(|count| Arc::new(Semaphore::new(count as usize)));
        Self { shared, director, pending, subscribers, reads, writes }
    }

    /// Returns once every call has had its last message.
    pub async fn idle(&self) {
        let all =
            [(&self.pending, PENDING), (&self.subscribers, SUBSCRIBERS), (&self.reads, TRANSFERS)];
        while all.iter().any(|(places, count)| places.available_permits() < *count as usize) {
            sleep(Duration::from_millis(1)).await;
        }
    }

    fn admit(&self) -> Result<OwnedSemaphorePermit, Status> {
        place(&self.pending, PENDING, "calls waiting for the job")
    }

    /// Why the job takes no more requests, if it does not.
    fn obstacle(&self) -> Option<Status> {
        let is_adrift = self.shared.board().is_adrift(&self.shared.fleet.borrow());
        Some(Status::failed_precondition(match self.shared.ending() {
            _ if !self.director.is_closed()
                && (!is_adrift || self.shared.fleet.borrow().is_broken) =>
            {
                return None;
            }
            Some(ending) => format!("the run is over: {ending}"),
            None if is_adrift => ADRIFT.into(),
            None => "the run is ending: it has passed its last window".into(),
        }))
    }

    /// Returns once the blocks have declared their fields.
    async fn started(&self) -> Result<(), Status> {
        while self.shared.board().state == State::Starting {
            self.obstacle().map_or(Ok(()), Err)?;
            sleep(RECHECK).await;
        }
        Ok(())
    }

    /// Has the director serve a request.
    async fn ask<T>(
        &self,
        request: impl FnOnce(oneshot::Sender<Result<T, Status>>) -> director::Request,
    ) -> Result<T, Status> {
        self.shared.board().pending += 1;
        let (_counted, (reply, answer)) = (Counted(&self.shared), oneshot::channel());
        let _ = self.director.send(request(reply));
        let obstacle = async {
            loop {
                sleep(RECHECK).await;
                if let Some(obstacle) = self.obstacle() {
                    break obstacle;
                }
            }
        };
        tokio::select! {
            biased;
            Ok(answer) = answer => answer,
            obstacle = obstacle => Err(obstacle),
        }
    }

    async fn submit(&self, command: Command, values: Option<TempPath>) -> Answer<Applied> {
        self.ask(|reply| director::Request::Command(command, values, reply))
            .await
            .map(Response::new)
    }

    /// A call that stands for a command without writes.
    async fn command<T>(
        &self,
        request: Request<T>,
        command: impl FnOnce(T) -> Command,
    ) -> Answer<Applied> {
        check_steers(&request)?;
        let (_place, mut command) = (self.admit()?, command(request.into_inner()));
        self.shared.check(&mut command)?;
        self.submit(command, None).await
    }
}

fn only<T>(then: fn(T) -> Then) -> impl FnOnce(T) -> Command {
    move |request| Command { then: Some(then(request)), ..Command::default() }
}

#[tonic::async_trait]
impl Steering for Service {
    type ReadStream = Messages<Chunk>;
    type SubscribeStream = Messages<Update>;

    async fn get_status(&self, _: Request<v1::StatusRequest>) -> Answer<v1::Status> {
        Ok(Response::new(self.shared.status()))
    }

    async fn list_fields(&self, _: Request<v1::FieldsRequest>) -> Answer<v1::Fields> {
        let _place = self.admit()?;
        self.started().await?;
        let board = self.shared.board();
        let fields = board.blocks.iter().flat_map(|block| block.fields.iter().flatten());
        Ok(Response::new(v1::Fields { fields: fields.cloned().collect() }))
    }

    async fn pause(&self, request: Request<v1::PauseRequest>) -> Answer<Applied> {
        self.command(request, only(Then::Pause)).await
    }

    async fn resume(&self, request: Request<v1::ResumeRequest>) -> Answer<Applied> {
        self.command(request, only(Then::Resume)).await
    }

    async fn step(&self, request: Request<v1::StepRequest>) -> Answer<Applied> {
        self.command(request, only(Then::Step)).await
    }

    async fn stop(&self, request: Request<v1::StopRequest>) -> Answer<Applied> {
        self.command(request, only(Then::Stop)).await
    }

    async fn set(&self, request: Request<v1::SetRequest>) -> Answer<Applied> {
        self.command(request, |set| Command { params: set.params, ..Command::default() }).await
    }

    async fn apply(&self, request: Request<Streaming<ApplyRequest>>) -> Answer<Applied> {
        check_steers(&request)?;
        let (_place, mut stream) = (self.admit()?, request.into_inner());
        let turn = self.writes.acquire().await;
        let first = timeout(spool::STALL, stream.message()).await.unwrap_or(Ok(None))?;
        let Some(ApplyRequest { command: Some(mut command), data }) = first else {
            return Err(Status::invalid_argument("the first message must have the command"));
        };
        if !command.writes.is_empty() {
            self.started().await?;
        }
        let bytes = self.shared.check(&mut command)?;
        let values = match command.writes.is_empty() && data.is_empty() {
            true => None,
            false => Some(
                spool::receive(
                    &self.shared.case.run.output.join(journal::FOLDER),
                    data,
                    &mut stream,
                    bytes,
                )
                .await?,
            ),
        };
        drop(turn);
        self.submit(command, values).await
    }

    async fn read(&self, request: Request<v1::ReadRequest>) -> Answer<Self::ReadStream> {
        let (_place, request) = (self.admit()?, request.into_inner());
        check_size(&request)?;
        if request.selections.is_empty() {
            return Err(Status::invalid_argument("a read must select a field"));
        }
        self.started().await?;
        request
            .selections
            .iter()
            .try_for_each(|selection| self.shared.field(selection).map(drop))?;
        let turn = self.reads.clone().acquire_owned().await;
        let mut spool =
            self.ask(|reply| director::Request::Read(request.selections, reply)).await?;
        // One place is kept for the error that ends the stream of a client that has stalled.
        let (chunks, stream) = mpsc::channel(2);
        tokio::spawn(async move {
            let (_turn, last_word) = (turn, chunks.reserve().await.ok()?);
            while let Some(chunk) = spool.next().await.transpose() {
                let Ok(sent) =
                    timeout(spool::STALL, chunks.send(chunk.map_err(Status::from))).await
                else {
                    last_word.send(Err(Status::deadline_exceeded(format!(
                        "no chunk was taken for {:?}",
                        spool::STALL
                    ))));
                    break;
                };
                sent.ok()?;
            }
            Some(())
        });
        Ok(Response::new(ReceiverStream::new(stream)))
    }

    async fn subscribe(
        &self,
        request: Request<v1::SubscribeRequest>,
    ) -> Answer<Self::SubscribeStream> {
        let (place, request) =
            (place(&self.subscribers, SUBSCRIBERS, "subscribers")?, request.into_inner());
        check_size(&request)?;
        for name in &request.names {
            self.shared.block_named(name.split('.').next().unwrap_or_default())?;
        }
        let mut volume = self.shared.chronicle.updates.subscribe();
        let mut log = self
            .shared
            .chronicle
            .history
            .updates()
            .map_err(|error| Status::internal(format!("{error:#}")))?;
        log.skip_bytes(if request.from_start { 0 } else { volume.borrow().bytes })?;
        let (updates, stream) = mpsc::channel(1);
        tokio::spawn(async move {
            let _place = place;
            loop {
                let has_ended = volume.borrow_and_update().has_ended;
                for update in &mut log {
                    match update.map(|update| request.filter(update)).transpose() {
                        Some(update) => updates.send(update.map_err(Status::from)).await.ok()?,
                        None => tokio::task::yield_now().await,
                    }
                }
                tokio::select! {
                    () = updates.closed(), if !has_ended => return None,
                    changed = volume.changed(), if !has_ended => changed.ok()?,
                    else => return Some(()),
                }
            }
        });
        Ok(Response::new(ReceiverStream::new(stream)))
    }
}
