//! What limits a window: the chain of blocks that compute one after the other.
//! Phases take turns only where a link leads back, and else overlap like a pipeline. So this plays
//! some windows by the ticks of `seamline_case::Schedule`, with exchanges that take no time.
//! The blocks of a group meet after every iteration, so all its iterations play as one long one.

use std::collections::BTreeMap;

use seamline_proto::v1::{Block, Status};

/// The windows that are played. The first and the last quarter are left out, as the pipeline
/// fills and drains there.
const WINDOWS: usize = 48;

/// Who waits for whom in every window.
pub struct Order(Vec<Tick>);

#[derive(Default)]
struct Tick {
    /// The first block waits until the second has come to this tick.
    waits: Vec<(usize, usize)>,
    /// The blocks that compute after it.
    computing: Vec<usize>,
}

/// The blocks whose computing adds up to the length of a window.
pub struct Chain {
    pub seconds: f64,
    /// What each of them adds to that.
    pub parts: BTreeMap<usize, f64>,
}

/// One block's computing of one window.
struct Work {
    block: usize,
    window: usize,
    end: f64,
    /// The work that it had to wait for.
    after: Option<usize>,
}

impl Order {
    pub fn of(blocks: &[&Block], status: &Status) -> Self {
        let ids: BTreeMap<_, _> = blocks.iter().map(|block| &block.name).zip(0..).collect();
        let mut ticks = BTreeMap::<(u32, u32), Tick>::new();
        for (id, block) in blocks.iter().enumerate() {
            ticks.entry((block.phase, block.turn)).or_default().computing.push(id);
        }
        let mut groups = vec![None; blocks.len()];
        for (number, group) in status.groups.iter().enumerate() {
            let members: Vec<_> = group.blocks.iter().filter_map(|name| ids.get(name)).collect();
            for &&id in &members {
                groups[id] = Some(number);
                let tick = ticks.entry((blocks[id].phase, u32::MAX)).or_default();
                tick.waits.extend(members.iter().map(|&&other| (id, other)));
            }
        }
        for link in &status.links {
            let Some((&from, &to)) = ids.get(&link.from_block).zip(ids.get(&link.to_block)) else {
                continue;
            };
            let Block { phase, turn, .. } = *blocks[from];
            let is_inner = groups[from].is_some() && groups[from] == groups[to];
            let tick = match link.timing.as_str() {
                "fresh" if is_inner => (phase, turn + 1),
                _ if is_inner => continue,
                "fresh" => (phase + 1, 0),
                "manual" => (phase, 0),
                // The sender leaves a copy and goes on, a whole window before it is needed.
                _ if phase < blocks[to].phase => continue,
                _ => (1, 0),
            };
            ticks.entry(tick).or_default().waits.extend([(from, to), (to, from)]);
        }
        Self(ticks.into_values().collect())
    }

    /// The chain if each block computes a window in these seconds.
    pub fn chain(&self, seconds: &[f64]) -> Chain {
        let mut works = Vec::<Work>::new();
        let end = |works: &[Work], work: Option<usize>| work.map_or(0.0, |work| works[work].end);
        let mut latest = vec![None; seconds.len()];
        for window in 0..WINDOWS {
            for tick in &self.0 {
                let arrived = latest.clone();
                for &(block, partner) in &tick.waits {
                    if end(&works, arrived[partner]) > end(&works, latest[block]) {
                        latest[block] = arrived[partner];
                    }
                }
                for &block in &tick.computing {
                    let after = latest[block].replace(works.len());
                    let end = end(&works, after) + seconds[block];
                    works.push(Work { block, window, end, after });
                }
            }
        }
        let last = works.iter().max_by(|a, b| a.end.total_cmp(&b.end));
        let path = std::iter::successors(last, |work| Some(&works[work.after?]));
        let steady = WINDOWS / 4..WINDOWS * 3 / 4;
        let mut parts = BTreeMap::new();
        for work in path.filter(|work| steady.contains(&work.window)) {
            *parts.entry(work.block).or_default() += seconds[work.block] / steady.len() as f64;
        }
        Chain { seconds: parts.values().sum(), parts }
    }
}
