//! The agents of the job, and where their ranks stand. It does no I/O of its own.

use seamline_proto::job::{Hello, Measures, Notice, Position, notice};
use tokio::sync::mpsc::Sender;
use tonic::Status;

pub type Line = Sender<Result<Notice, Status>>;

/// The thread that speaks for the ranks of one block on one node.
pub struct Agent {
    pub block: usize,
    /// Whether the block's first rank is among them.
    pub is_first: bool,
    ranks: usize,
    /// Gone once the agent is.
    pub line: Option<Line>,
    pub position: Position,
    pub measures: Measures,
}

#[derive(Default)]
pub struct Fleet {
    pub agents: Vec<Agent>,
    /// The job's number, and the ranks of each of its blocks.
    job: Option<u64>,
    pub sizes: Vec<usize>,
    /// The ranks that no agent has spoken for yet.
    missing: usize,
    /// Whether an agent has left without its ranks having finished.
    pub is_broken: bool,
}

impl Fleet {
    /// Takes in an agent, and gives its number.
    pub fn enlist(&mut self, hello: &Hello, line: Line) -> Result<usize, &'static str> {
        if self.job.is_none() {
            self.sizes = hello.sizes.iter().map(|&size| size as usize).collect();
            (self.job, self.missing) = (Some(hello.job), self.sizes.iter().sum());
        }
        let (block, ranks) = (hello.block as usize, hello.ranks.len());
        let fits = |size| hello.ranks.iter().all(|&rank| (rank as usize) < size);
        if self.job != Some(hello.job)
            || ranks > self.missing
            || !self.sizes.get(block).copied().is_some_and(fits)
        {
            return Err("it already serves another job");
        }
        self.missing -= ranks;
        let (is_first, (position, measures)) = (hello.ranks.contains(&0), Default::default());
        self.agents.push(Agent { block, is_first, ranks, line: Some(line), position, measures });
        Ok(self.agents.len() - 1)
    }

    /// Whether every rank has an agent.
    pub fn is_assembled(&self) -> bool {
        self.job.is_some() && self.missing == 0
    }

    /// Whether every agent that is left has set the gate of this number and looked at its ranks since.
    pub fn has_heard(&self, serial: u64) -> bool {
        self.agents.iter().all(|agent| agent.position.serial == serial || agent.line.is_none())
    }

    /// The last boundary that every rank has reached, or every rank of one block.
    pub fn rear(&self, block: Option<usize>) -> Option<u64> {
        let agents =
            self.agents.iter().filter(|agent| block.is_none_or(|block| block == agent.block));
        agents.map(|agent| agent.position.rear).min().flatten()
    }

    /// The last boundary that any rank has reached.
    pub fn front(&self) -> Option<u64> {
        self.agents.iter().map(|agent| agent.position.front).max().flatten()
    }

    /// The lines to the agents that `wanted` chooses.
    pub fn lines(&self, wanted: impl Fn(&Agent) -> bool) -> Vec<Line> {
        self.agents
            .iter()
            .filter(|agent| wanted(agent))
            .filter_map(|agent| agent.line.clone())
            .collect()
    }

    /// The ranks that the agents of a block speak for.
    pub fn ranks(&self, block: usize) -> usize {
        self.agents.iter().filter(|agent| agent.block == block).map(|agent| agent.ranks).sum()
    }

    pub fn abort(&self, why: &str) {
        for line in self.lines(|_| true) {
            // An agent that takes nothing has ranks that cannot fail either, and others will.
            let _ = line.try_send(Ok(Notice { kind: Some(notice::Kind::Abort(why.into())) }));
        }
    }
}

/// Sends a notice down some lines. That an agent has gone shows in the fleet.
pub async fn notify(lines: &[Line], notice: notice::Kind) {
    for line in lines {
        let _ = line.send(Ok(Notice { kind: Some(notice.clone()) })).await;
    }
}
