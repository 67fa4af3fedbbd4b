//! Where the time of a mean window goes, and what other rank counts would make of it.
//! A block is as slow as its slowest rank.

use seamline_proto::v1::{Block, Status, Times};

use super::chain::{Chain, Order};

/// A change is worth making if it saves this share of the chain.
const WORTH: f64 = 0.15;
/// No guess goes beyond this many times a block's ranks, since few solvers scale for ever.
const GROWTH: u32 = 4;

pub struct Budget<'a> {
    /// Those that take part in windows.
    pub blocks: Vec<&'a Block>,
    /// The times of each in one window.
    pub times: Vec<Times>,
    /// The seconds of a window, without pauses.
    pub window: f64,
    pub chain: Chain,
    order: Order,
}

impl<'a> Budget<'a> {
    /// None until every block has a window behind it.
    pub fn of(status: &'a Status) -> Option<Self> {
        let blocks: Vec<_> = status.blocks.iter().filter(|b| b.joins && b.ranks > 0).collect();
        let times: Vec<_> = blocks.iter().map(|block| per_window(block)).collect::<Option<_>>()?;
        let window =
            times.iter().map(|t| t.computing + t.exchanging + t.waiting).reduce(f64::max)?;
        let order = Order::of(&blocks, status);
        let chain = order.chain(&times.iter().map(|t| t.computing_most).collect::<Vec<_>>());
        Some(Self { blocks, times, window: window.max(chain.seconds), chain, order })
    }

    /// The seconds of a window if these blocks computed so many times as fast.
    pub fn window_with(&self, speeds: &[(usize, f64)]) -> f64 {
        self.window - self.chain.seconds + self.chain_with(speeds).seconds
    }

    pub fn is_worth(&self, speeds: &[(usize, f64)]) -> bool {
        self.chain_with(speeds).seconds <= (1.0 - WORTH) * self.chain.seconds
    }

    /// The fewest blocks that must all get quicker for a window to get shorter.
    pub fn limiting(&self) -> Vec<usize> {
        let mut speeds: Vec<(usize, f64)> = Vec::new();
        while !self.is_worth(&speeds) {
            let parts = self.chain_with(&speeds).parts.into_iter();
            let fresh = parts.filter(|(id, _)| speeds.iter().all(|(known, _)| known != id));
            // Of blocks that take turns, the one where one more rank saves the most.
            // One whose turn is too short to matter comes last, however few ranks it has.
            let merit = |&(id, part): &(usize, f64)| {
                let matters = part - part / f64::from(GROWTH) >= WORTH * self.chain.seconds;
                (matters, part / f64::from(self.blocks[id].ranks + 1))
            };
            let best = fresh.rev().reduce(|a, b| if merit(&a) > merit(&b) { a } else { b });
            let Some((id, _)) = best else { break };
            speeds.push((id, GROWTH.into()));
        }
        let mut ids: Vec<_> = speeds.into_iter().map(|(id, _)| id).collect();
        ids.sort();
        ids
    }

    /// The fewest ranks for these blocks that bring nearly all there is to gain, and the seconds
    /// of a window then.
    pub fn grow(&self, ids: &[usize]) -> (Vec<u32>, f64) {
        let grown = |eighths: u32| {
            let old = ids.iter().map(|&id| self.blocks[id].ranks);
            let ranks: Vec<_> = old.clone().map(|old| (old * eighths).div_ceil(8)).collect();
            let speeds = ranks.iter().zip(old).map(|(&new, old)| f64::from(new) / f64::from(old));
            let window = self.window_with(&ids.iter().copied().zip(speeds).collect::<Vec<_>>());
            (ranks, window)
        };
        let most = grown(8 * GROWTH);
        let enough = most.1 + 0.05 * (self.window - most.1);
        (9..8 * GROWTH).map(grown).find(|(_, window)| *window <= enough).unwrap_or(most)
    }

    /// The block for which `of` is greatest.
    pub fn most(&self, of: impl Fn(&Times) -> f64) -> usize {
        let ids = 0..self.blocks.len();
        ids.max_by(|&a, &b| of(&self.times[a]).total_cmp(&of(&self.times[b]))).unwrap_or(0)
    }

    fn chain_with(&self, speeds: &[(usize, f64)]) -> Chain {
        let mut seconds: Vec<_> = self.times.iter().map(|times| times.computing_most).collect();
        speeds.iter().for_each(|&(id, speed)| seconds[id] /= speed);
        self.order.chain(&seconds)
    }
}

fn per_window(block: &Block) -> Option<Times> {
    let (times, windows) = (block.times.filter(|_| block.window > 0)?, block.window as f64);
    Some(Times {
        computing: times.computing / windows,
        exchanging: times.exchanging / windows,
        waiting: times.waiting / windows,
        paused: times.paused / windows,
        computing_most: times.computing_most.max(times.computing) / windows,
    })
}
