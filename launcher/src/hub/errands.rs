//! What the hub has the blocks do while the whole job stands still: one order at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::io::SeekFrom;
use std::path::Path;
use std::sync::Arc;

use seamline_case::Timeline;
use seamline_proto::job::{Done, Order, news, notice, order};
use seamline_proto::v1::{Chunk, Command, Selection};
use tokio::fs::File;
use tokio::io::AsyncSeekExt;
use tokio::sync::mpsc::Receiver;
use tonic::Status;

use super::board::ADRIFT;
use super::changes::{check_bytes, timeline_after};
use super::fleet::notify;
use super::pace::Pace;
use super::spool::{self, Spool, no_room};
use super::{Shared, Told};

pub struct Errands {
    pub shared: Arc<Shared>,
    pub answers: Receiver<news::Kind>,
}

/// One block's part of a command, and where the values of each of its writes lie.
#[derive(Default)]
struct Part {
    command: Command,
    stretches: Vec<(u64, u64)>,
}

impl Errands {
    async fn order(&self, block: usize, kind: order::Kind) {
        let lines = self.shared.fleet.borrow().lines(|agent| agent.block == block);
        notify(&lines, notice::Kind::Order(Order { kind: Some(kind) })).await;
    }

    /// The next chunk of the answer, or its end. If a rank goes, the director drops the wait.
    async fn answer(&mut self) -> Result<Result<Chunk, Vec<String>>, Status> {
        match self.answers.recv().await {
            Some(news::Kind::Chunk(chunk)) => Ok(Ok(chunk)),
            Some(news::Kind::Done(Done { refusal, warnings })) if refusal.is_empty() => {
                Ok(Err(warnings))
            }
            Some(news::Kind::Done(Done { refusal, .. })) => Err(Status::invalid_argument(refusal)),
            _ => Err(Status::failed_precondition(ADRIFT)),
        }
    }

    /// Makes all changes of a command that has been checked, or none. Gives the blocks' warnings.
    pub async fn change(
        &mut self,
        command: &Command,
        values: Option<&Path>,
        window: u64,
    ) -> Result<Vec<String>, Status> {
        let timeline = timeline_after(command, self.shared.timeline(), window)?;
        let (mut parts, mut at) = (BTreeMap::<_, Part>::new(), 0);
        for (name, value) in command.params.iter().filter(|(name, _)| *name != Timeline::WINDOW) {
            parts
                .entry(self.shared.split(name)?.0)
                .or_default()
                .command
                .params
                .insert(name.clone(), value.clone());
        }
        for write in &command.writes {
            let name = write.selection.as_ref().map_or("", |selection| &selection.field);
            let (part, bytes) =
                (parts.entry(self.shared.split(name)?.0).or_default(), write.bytes().unwrap_or(0));
            part.command.writes.push(write.clone());
            part.stretches.push((at, bytes));
            at += bytes;
        }
        let mut file =
            values.map(std::fs::File::open).transpose().map_err(no_room)?.map(File::from_std);
        let mut warnings = Vec::new();
        for (&block, part) in &parts {
            self.order(block, order::Kind::Check(part.command.clone())).await;
            warnings.extend(self.answer().await?.err().into_iter().flatten());
        }
        let made = async {
            for (block, part) in parts {
                self.apply(block, part, file.as_mut()).await?;
            }
            self.retime(timeline).await
        };
        warnings.extend(made.await.map_err(|status| {
            let why = status.message();
            self.shared.tell(Told::Fatal(format!("a command was made only in part: {why}")));
            Status::internal(why)
        })?);
        Ok(warnings)
    }

    /// Gives every block the length of this timeline's windows. Both ends of a link may warn of it.
    async fn retime(&mut self, timeline: Timeline) -> Result<BTreeSet<String>, Status> {
        let (shared, mut warnings) = (self.shared.clone(), BTreeSet::new());
        if timeline == shared.timeline() {
            return Ok(warnings);
        }
        for (block, _) in shared.case.blocks.iter().enumerate().filter(|(_, block)| block.joins) {
            self.order(block, order::Kind::Window(timeline.window())).await;
            warnings.extend(self.answer().await?.err().into_iter().flatten());
        }
        // A solver may take more steps in a window or longer ones, so the old pace says nothing.
        let mut board = shared.board();
        (board.timeline, board.pace) = (timeline, Pace::default());
        Ok(warnings)
    }

    async fn apply(
        &mut self,
        block: usize,
        part: Part,
        mut file: Option<&mut File>,
    ) -> Result<(), Status> {
        self.order(block, order::Kind::Apply(part.command.clone())).await;
        let first =
            self.shared.fleet.borrow().lines(|agent| agent.block == block && agent.is_first);
        for (at, mut left) in part.stretches {
            let Some(file) = &mut file else { break };
            file.seek(SeekFrom::Start(at)).await?;
            while let Some(data) = spool::next_chunk(file, &mut left).await? {
                notify(&first, notice::Kind::Data(data)).await;
            }
        }
        self.answer().await.map(drop)?;
        for (name, value) in &part.command.params {
            let name = self.shared.split(name)?.1.to_owned();
            self.shared.board().blocks[block]
                .params
                .extend(value.to_param().map(|value| (name, value)));
        }
        Ok(())
    }

    pub async fn read(&mut self, selections: Vec<Selection>, window: u64) -> Result<Spool, Status> {
        let mut spool = Spool::new(&self.shared.case.run.output).map_err(no_room)?;
        let time = self.shared.timeline().time_after(window);
        for selection in selections {
            self.order(self.shared.split(&selection.field)?.0, order::Kind::Read(selection)).await;
            // The block sends all of its answer whatever becomes of it.
            let mut kept = Ok(());
            while let Ok(chunk) = self.answer().await? {
                let is_header = chunk.header.is_some();
                if kept.is_ok() {
                    kept = spool.add(Chunk { window, time, ..chunk }).await.map_err(no_room);
                }
                if is_header {
                    kept = kept.and_then(|()| check_bytes(spool.bytes()).map(drop));
                }
            }
            kept?;
        }
        spool.rewind().await.map_err(no_room)?;
        Ok(spool)
    }
}
