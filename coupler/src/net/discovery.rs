//! Joining: how a rank finds the others of its block, of its node and of the job.
//! Only ranks that join take part in any call, so programs that never do are not waited for.

use std::hash::BuildHasher;
use std::rc::Rc;

use mpi::collective::CommunicatorCollectives;
use mpi::topology::{Communicator, Group, SimpleCommunicator};
use seamline_blocks::{Arena, Home, Rank};
use seamline_case::status::{Page, Stage};
use seamline_case::{BLOCK_VAR, BlockId, Case};

use super::node::{Bell, Card};
use super::{Comm, Net, Node, comm};
use crate::error::{Error, Result};

impl Net {
    /// Joins the job as part of `block`, whose ranks are those of `given` if the solver split them.
    pub fn join(
        case: Case,
        block: BlockId,
        given: Option<&SimpleCommunicator>,
        page: Rc<Page>,
    ) -> Result<Self> {
        page.set_stage(Stage::Joining);
        let started_mpi = comm::initialise()?;
        let world = SimpleCommunicator::world();
        let job = Comm::of_ranks(&world, &joining_ranks(&case, block, &world, &page)?);
        let rank = job.rank();
        let places = introduce(&case, block, &job, given)?;
        let mut members = vec![Vec::new(); case.blocks.len()];
        (0..).zip(&places).for_each(|(rank, (block, _))| members[block.0].push(Rank(rank)));
        members.iter_mut().for_each(|ranks| ranks.sort_by_key(|rank| places[rank.0 as usize].1));
        if let Some((absent, _)) =
            case.blocks.iter().zip(&members).find(|(b, ranks)| b.joins && ranks.is_empty())
        {
            let name = &absent.name;
            return Err(Error::new(format!(
                "no rank of this MPI job is block {name}: start it in the same mpiexec line, with {BLOCK_VAR}={name}"
            )));
        }
        let ranks: Vec<_> = members[block.0].iter().map(|rank| rank.0 as i32).collect();
        let own = Comm::of_ranks(job.inner(), &ranks);
        if given.is_some_and(|given| !has_same_ranks(given, own.inner())) {
            let name = &case.blocks[block.0].name;
            return Err(Error::new(format!(
                "the communicator given to `join` must hold all ranks of block {name} and no others"
            )));
        }
        let places = renumber(places, &members);

        let arena = Arena::new()?;
        let bell = Bell::new(&arena)?;
        let card = Card::new(rank, &arena, &bell, &page)?;
        let mut net = Self {
            solver: Comm::copy_of(own.inner()),
            home: Home::new(own.rank(), arena.clone(), 1),
            members: members.into_iter().map(Into::into).collect(),
            node: Node::alone(bell),
            rounds: Default::default(),
            teams: Default::default(),
            interrupt: Default::default(),
            meter: Default::default(),
            keeps_mpi: Default::default(),
            case,
            block,
            rank,
            places,
            page,
            job,
            own,
            started_mpi,
        };
        let on_node = net.job.on_node();
        let cards = net.gather_on(&on_node, &card)?;
        comm::close([&on_node], false);
        net.node.meet(rank, cards);
        let threads = net.case.blocks[block.0].threads.unwrap_or(net.node.cores as usize);
        net.home = Home::new(net.own.rank(), arena, threads);
        net.page.set_stage(Stage::Setup);
        Ok(net)
    }
}

/// The ranks of the world that join. Where some do not, only the case can say which.
fn joining_ranks(
    case: &Case,
    block: BlockId,
    world: &SimpleCommunicator,
    page: &Page,
) -> Result<Vec<i32>> {
    let (size, expected) =
        (world.size() as usize, case.blocks.iter().map(|block| block.ranks).sum::<usize>());
    if page.is_watched() && size != expected {
        return Err(Error::new(format!(
            "{expected} ranks were started, but MPI here sees {size}: this program was built with another MPI than the mpiexec in use; rebuild it, or name its own with --mpiexec"
        )));
    }
    if case.blocks.iter().all(|block| block.joins || block.ranks == 0) {
        return Ok((0..world.size()).collect());
    }
    let blocks =
        (0..).zip(&case.blocks).flat_map(|(id, block)| std::iter::repeat_n(id, block.ranks));
    if size != expected || blocks.clone().nth(world.rank() as usize) != Some(block.0) {
        return Err(Error::new(
            "with a block that has `joins = false`, mpiexec must start the blocks in the order and with the `ranks` of the case file",
        ));
    }
    Ok((0..).zip(blocks).filter(|&(_, id)| case.blocks[id].joins).map(|(rank, _)| rank).collect())
}

/// Each rank's block, and a key that orders the ranks of a block.
fn introduce(
    case: &Case,
    block: BlockId,
    job: &Comm,
    given: Option<&SimpleCommunicator>,
) -> Result<Vec<(BlockId, u32)>> {
    let version = rustc_hash::FxBuildHasher.hash_one(env!("CARGO_PKG_VERSION"));
    let key = given.map_or(job.rank().0, |given| given.rank() as u32);
    let mine = [version, case.fingerprint(), block.0 as u64, key.into()];
    let mut all = vec![[0u64; 4]; job.size()];
    job.inner().all_gather_into(&mine[..], all.as_flattened_mut());
    for (word, what) in
        ["were built with different versions of Seamline", "read different case files or overrides"]
            .iter()
            .enumerate()
    {
        if let Some(other) = all.iter().position(|theirs| theirs[word] != all[0][word]) {
            return Err(Error::new(format!("ranks 0 and {other} of the job {what}")));
        }
    }
    Ok(all.iter().map(|theirs| (BlockId(theirs[2] as usize), theirs[3] as u32)).collect())
}

/// Replaces each rank's key by its number in its block.
fn renumber(mut places: Vec<(BlockId, u32)>, members: &[Vec<Rank>]) -> Vec<(BlockId, u32)> {
    for (number, rank) in members.iter().flat_map(|ranks| (0..).zip(ranks)) {
        places[rank.0 as usize].1 = number;
    }
    places
}

fn has_same_ranks(a: &SimpleCommunicator, b: &SimpleCommunicator) -> bool {
    a.group().compare(&b.group()) == mpi::topology::GroupRelation::Identical
}
