//! This rank's connections to the rest of the job: MPI, the memory of its node, and how it waits.

mod collective;
mod comm;
mod discovery;
mod leash;
mod meter;
mod node;
mod team;
mod wait;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

pub(crate) use collective::Scope;
pub(crate) use comm::{Comm, Request, is_cuda_aware};
pub(crate) use leash::Leash;
pub(crate) use meter::{Doing, Meter, Readings, Stretch};
pub(crate) use node::{Node, Peer};
use seamline_blocks::{Home, Rank};
use seamline_case::status::Page;
use seamline_case::{BlockId, Case};
pub(crate) use wait::Poll;

/// The tags of messages on the job's communicator.
pub(crate) mod tag {
    /// A rank has failed.
    pub const FAILED: i32 = 0;
    /// The first of four for set-up mail.
    pub const MAIL: i32 = 1;
    /// How often a manual link has fired.
    pub const COUNT: i32 = 5;
    /// How far a neighbour may run ahead.
    pub const LEASH: i32 = 6;
    /// The making of a communicator. Open MPI sends plain messages with this tag on the parent, which
    /// a rank that is still in its last wait would find if it looked for the same.
    pub const GROUP: i32 = 7;
    /// The first for field data.
    pub const DATA: i32 = 8;
}

/// The job as one rank sees it. Ranks are numbered among those that joined.
pub(crate) struct Net {
    pub case: Case,
    pub block: BlockId,
    pub rank: Rank,
    /// The ranks of each block, in the block's own order.
    pub members: Vec<Arc<[Rank]>>,
    /// The block of each rank, and its number there.
    places: Vec<(BlockId, u32)>,
    pub home: Arc<Home>,
    pub node: Node,
    pub page: Rc<Page>,
    pub meter: Meter,
    pub job: Comm,
    /// The block's ranks, for Seamline alone.
    own: Comm,
    /// The block's ranks, for the solver.
    pub solver: Comm,
    /// How many rounds of mail each scope has had.
    rounds: [Cell<u8>; 2],
    /// The sets of blocks that this one plans or iterates with, once it has started.
    teams: OnceCell<Vec<team::Team>>,
    pub started_mpi: bool,
    /// Whether MPI and the solver's communicator outlive the block.
    pub keeps_mpi: Cell<bool>,
    /// The solver's chance to end a long wait.
    pub interrupt: RefCell<Option<Box<Interrupt>>>,
}

type Interrupt = dyn Fn() -> crate::Result<()>;

impl Net {
    /// This block's name.
    pub fn name(&self) -> &str {
        &self.case.blocks[self.block.0].name
    }

    /// The ranks of this block.
    pub fn block_ranks(&self) -> &Arc<[Rank]> {
        &self.members[self.block.0]
    }

    /// A rank, in words.
    pub fn describe(&self, rank: Rank) -> String {
        let (block, number) = self.places[rank.0 as usize];
        format!("rank {number} of block {}", self.case.blocks[block.0].name)
    }

    /// Frees the communicators, and finalises MPI if `join` initialised it.
    pub fn close(&self) {
        self.teams.get().into_iter().flatten().for_each(|team| comm::close([&team.comm], false));
        match self.keeps_mpi.get() {
            true => comm::close([&self.own, &self.job], false),
            false => comm::close([&self.solver, &self.own, &self.job], self.started_mpi),
        }
    }
}
