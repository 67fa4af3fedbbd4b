//! What the launcher knows of every rank: the sum of the keepers' events so far.
//! It does no I/O. Ranks are counted through the whole job, in the order of the blocks.

use std::collections::BTreeMap;
use std::time::Instant;

use seamline_case::status::{Failure, Sign, Stage, State};
use seamline_case::{Block, BlockId, Case};

use crate::family::Ending;
use crate::wire::Event;
use crate::words;

#[derive(Clone)]
pub struct Rank {
    pub block: BlockId,
    /// Its rank within the block.
    pub index: usize,
    /// Its node, once its keeper has started.
    pub host: Option<String>,
    pub state: State,
    /// When that last changed.
    pub changed: Instant,
    /// The seconds that it has spent in its present wait.
    pub waited: u64,
    pub failure: Option<Failure>,
    /// How and when it ended, unless it was told to.
    pub exit: Option<(Ending, u64)>,
    /// The job's count of changes when it last said that it waits, and the seconds at that count.
    calm: (u64, u64),
}

pub struct Job<'a> {
    pub case: &'a Case,
    pub ranks: Vec<Rank>,
    /// The windows of the whole run, which steering may change.
    pub windows: u64,
    /// The number of times that any rank has changed its state.
    changes: u64,
}

impl Rank {
    /// The windows that it has behind it, once it has reached the first.
    pub fn windows_done(&self) -> Option<u64> {
        let State { stage, window, hold, .. } = self.state;
        (stage >= Some(Stage::Running)).then(|| {
            match stage == Some(Stage::Running) && hold.is_none() {
                true => window.saturating_sub(1),
                false => window,
            }
        })
    }
}

impl<'a> Job<'a> {
    pub fn new(case: &'a Case) -> Self {
        let rank = |block, index| Rank {
            block: BlockId(block),
            index,
            host: None,
            state: State::default(),
            changed: Instant::now(),
            waited: 0,
            failure: None,
            exit: None,
            calm: (0, 0),
        };
        let blocks = case.blocks.iter().enumerate();
        let ranks = blocks.flat_map(|(id, block)| (0..block.ranks).map(move |n| rank(id, n)));
        Self { case, ranks: ranks.collect(), windows: case.run.windows, changes: 0 }
    }

    pub fn update(&mut self, rank: usize, event: Event) {
        let rank = &mut self.ranks[rank];
        match event {
            Event::Started { host } => rank.host = Some(host),
            Event::Sign(Sign::State(state)) => {
                (rank.state, rank.waited, rank.changed) = (state, 0, Instant::now());
                self.changes += 1;
            }
            Event::Sign(Sign::StillWaiting) => {
                rank.waited += 1;
                rank.calm =
                    (self.changes, if rank.calm.0 == self.changes { rank.calm.1 + 1 } else { 1 });
            }
            Event::Sign(Sign::Failed(failure)) => rank.failure = Some(failure),
            Event::Exited { ending, at } => rank.exit = Some((ending, at)),
            Event::Output(..) => {}
        }
    }

    /// Notes that a rank has left in good order, where no keeper will say so.
    pub fn finish(&mut self, rank: usize) {
        let state = State { stage: Some(Stage::Finished), wait: None, ..self.ranks[rank].state };
        self.update(rank, Event::Sign(Sign::State(state)));
    }

    pub fn block(&self, rank: &Rank) -> &'a Block {
        &self.case.blocks[rank.block.0]
    }

    /// The ranks of the blocks that call Seamline.
    pub fn joining(&self) -> impl Iterator<Item = &Rank> + Clone {
        self.ranks.iter().filter(|rank| self.block(rank).joins)
    }

    /// For how many seconds `rank` has waited while no rank of the job has changed its state.
    /// The keepers count them, so a launcher that was held up draws no false conclusion.
    pub fn calm_seconds(&self, rank: &Rank) -> u64 {
        if rank.calm.0 == self.changes { rank.calm.1 } else { 0 }
    }

    /// The windows that every block has behind it, once all have reached the first.
    pub fn windows_done(&self) -> Option<u64> {
        self.joining().map(Rank::windows_done).min().flatten()
    }

    /// `fluid` for a whole block, else `fluid (rank 1)` or `fluid (ranks 0 and 2)`.
    pub fn names<'r>(&self, ranks: impl IntoIterator<Item = &'r Rank>) -> String {
        let mut blocks = BTreeMap::<_, Vec<_>>::new();
        for rank in ranks {
            blocks.entry(rank.block).or_default().push(rank.index.to_string());
        }
        words::list(blocks.into_iter().map(|(id, indices)| {
            let Block { name, ranks, .. } = &self.case.blocks[id.0];
            match indices.len() {
                all if all == *ranks => name.clone(),
                1 => format!("{name} (rank {})", indices[0]),
                _ => format!("{name} (ranks {})", words::list(indices)),
            }
        }))
    }

    /// Where in the run a rank is: `in window 3`.
    pub fn place(&self, rank: &Rank) -> String {
        match rank.state.stage {
            None if !self.block(rank).joins => "beside the coupled blocks".into(),
            None => "before joining".into(),
            Some(Stage::Joining) => "while joining".into(),
            Some(Stage::Over | Stage::Finished) => "after its last window".into(),
            _ if rank.state.window == 0 => "before its first window".into(),
            _ if rank.state.hold.is_some() => words::boundary(rank.state.window),
            _ => format!("in window {}", rank.state.window),
        }
    }
}
