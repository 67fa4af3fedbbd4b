//! Teams: the ranks of a few blocks that plan a link or iterate together, while the others go on.

use std::cell::Cell;
use std::collections::BTreeSet;

use seamline_blocks::Rank;
use seamline_case::BlockId;

use super::{Comm, Net, Scope};

pub(super) struct Team {
    blocks: BTreeSet<BlockId>,
    /// Its ranks in the job, in ascending order.
    pub ranks: Vec<Rank>,
    pub comm: Comm,
    /// How many rounds of mail it has had.
    pub round: Cell<u8>,
}

impl Team {
    /// The number within the team of one of its ranks.
    pub fn number_of(&self, rank: Rank) -> Rank {
        Rank(self.ranks.binary_search(&rank).expect("mail stays within its scope") as u32)
    }
}

impl Net {
    /// Makes a team of each set of blocks that this one is in. It blocks until the ranks of those
    /// do the same, so it follows a collective of the whole job.
    pub fn form_teams(&self, sets: impl Iterator<Item = Vec<BlockId>>) {
        let sets: BTreeSet<BTreeSet<_>> = sets.map(BTreeSet::from_iter).collect();
        let team = |blocks: BTreeSet<BlockId>| {
            let mut ranks: Vec<_> =
                blocks.iter().flat_map(|id| self.members[id.0].iter().copied()).collect();
            ranks.sort_unstable();
            let numbers: Vec<_> = ranks.iter().map(|rank| rank.0 as i32).collect();
            Team {
                blocks,
                ranks,
                comm: Comm::of_ranks(self.job.inner(), &numbers),
                round: Cell::new(0),
            }
        };
        self.teams.get_or_init(|| sets.into_iter().map(team).collect());
    }

    /// The scope of a team that has been formed. All ranks put their teams in the same order.
    pub fn scope_of(&self, blocks: &[BlockId]) -> Scope {
        let (blocks, teams) =
            (blocks.iter().copied().collect(), self.teams.get().expect("they are formed"));
        Scope::Team(teams.binary_search_by(|team| team.blocks.cmp(&blocks)).expect("it was formed"))
    }

    pub(super) fn team(&self, number: usize) -> &Team {
        &self.teams.get().expect("its scope has been given out")[number]
    }
}
