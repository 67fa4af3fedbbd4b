//! The hub's end of an agent's stream: each piece of news goes to whoever it is for.

use std::sync::Arc;

use seamline_proto::job::job_server::Job;
use seamline_proto::job::{Hello, News, Notice, news};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::admission::check_steers;
use super::{Shared, Told};

#[derive(Clone)]
pub struct Attach {
    pub shared: Arc<Shared>,
    /// For what answers an order.
    pub answers: mpsc::Sender<news::Kind>,
}

#[tonic::async_trait]
impl Job for Attach {
    type AttachStream = ReceiverStream<Result<Notice, Status>>;

    async fn attach(
        &self,
        request: Request<Streaming<News>>,
    ) -> Result<Response<Self::AttachStream>, Status> {
        check_steers(&request)?;
        let mut stream = request.into_inner();
        let Some(News { kind: Some(news::Kind::Hello(hello)) }) = stream.message().await? else {
            return Err(Status::invalid_argument("an agent begins with a hello"));
        };
        let (line, notices) = mpsc::channel(8);
        let number = self.enlist(&hello, line).map_err(|why| {
            let why = format!("the hub refuses the job, since {why}");
            if self.shared.fleet.borrow().agents.is_empty() {
                self.shared.tell(Told::Refused(why.clone()));
            }
            Status::failed_precondition(why)
        })?;
        tokio::spawn(self.clone().follow(number, hello, stream));
        Ok(Response::new(ReceiverStream::new(notices)))
    }
}

impl Attach {
    fn enlist(&self, hello: &Hello, line: super::fleet::Line) -> Result<usize, String> {
        let (case, version) = (&self.shared.case, env!("CARGO_PKG_VERSION"));
        if hello.version != version {
            return Err(format!(
                "it is of Seamline {version}, and the solvers of {}",
                hello.version
            ));
        } else if hello.fingerprint != case.fingerprint() || hello.sizes.len() != case.blocks.len()
        {
            return Err("it has read another case file or other overrides: give --set and SEAMLINE_SET the same".into());
        }
        let mut number = Ok(0);
        self.shared.fleet.send_modify(|fleet| number = fleet.enlist(hello, line));
        if number == Ok(0) {
            self.shared.tell(Told::Attached(self.shared.fleet.borrow().sizes.clone()));
        }
        Ok(number?)
    }

    async fn follow(self, number: usize, hello: Hello, mut stream: Streaming<News>) {
        let (shared, block, mut in_good_order) = (&self.shared, hello.block as usize, false);
        let before: usize = shared.fleet.borrow().sizes[..block].iter().sum();
        while let Ok(Some(News { kind: Some(news) })) = stream.message().await {
            match news {
                news::Kind::Position(position) => {
                    shared.fleet.send_modify(|fleet| fleet.agents[number].position = position);
                }
                news::Kind::Measures(measures) => {
                    shared.fleet.send_if_modified(|fleet| {
                        fleet.agents[number].measures = measures;
                        false
                    });
                }
                news::Kind::Sighting(sighting) => {
                    let sign = postcard::from_bytes(&sighting.sign)
                        .ok()
                        .filter(|_| hello.ranks.contains(&sighting.rank));
                    sign.into_iter().for_each(|sign| {
                        shared.tell(Told::Sign(before + sighting.rank as usize, sign))
                    });
                }
                news::Kind::Declared(declared) => shared.board().declare(block, declared),
                news::Kind::Reports(update) => {
                    shared.board().report(block, &shared.case.blocks[block].name, &update);
                    shared.record(|chronicle| chronicle.add_update(&update));
                }
                news::Kind::Spans(spans) => shared.record(|chronicle| chronicle.add_spans(&spans)),
                news::Kind::Chunk(_) | news::Kind::Done(_) => drop(self.answers.send(news).await),
                news::Kind::Goodbye(_) => in_good_order = true,
                news::Kind::Hello(_) => break,
            }
        }
        shared.fleet.send_modify(|fleet| {
            fleet.agents[number].line = None;
            fleet.is_broken |= !in_good_order;
        });
        let ranks = hello.ranks.iter().map(|&rank| before + rank as usize).collect();
        shared.tell(Told::Left { ranks, host: hello.host, in_good_order });
    }
}
