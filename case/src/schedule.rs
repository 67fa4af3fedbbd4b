//! When each link fires, in one order that all blocks share, so that no wait can form a cycle.
//!
//! Fresh links sort the blocks into phases. Tick `q` of a window comes just before the blocks of
//! phase `q` compute it. Between two of its windows a block passes each tick once, starting with
//! the one after its own phase, so it has sent all it owes before anything overwrites it.

use petgraph::algo::{astar, tarjan_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::unionfind::UnionFind;
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashMap;

use crate::model::{BlockId, Iteration, Link, LinkId, Timing};

/// The links that fire at one point of every window.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tick {
    /// Links for which sender and receiver meet here.
    pub together: Vec<LinkId>,
    /// Lagged links into a later phase. The sender leaves a copy after this tick and goes on,
    /// and the receiver collects it at tick 0.
    pub posted: Vec<LinkId>,
}

/// The order of a case's exchanges.
#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    /// The phase of each block: the length of the longest chain of fresh links that leads to it.
    pub phases: Vec<usize>,
    /// One tick for each phase. Lagged links meet at tick 0.
    pub ticks: Vec<Tick>,
    /// The exchanges before the first window. A field is received before it is passed on.
    pub initial: Vec<Vec<LinkId>>,
    /// For each `[[iterate]]` group, the order of its own links in every iteration. Among all
    /// other links the group counts as one block.
    pub inner: Vec<Schedule>,
}

/// Fresh links that would wait on each other for ever.
#[derive(Clone, Debug, PartialEq)]
pub struct Cycle {
    /// The links, in order. Where one ends at another block than the next starts from, those two
    /// blocks are tied together.
    pub links: Vec<LinkId>,
    /// Whether a tie may be an `[[iterate]]` group, and not only manual links.
    pub is_iterated: bool,
}

impl Schedule {
    /// Orders the links among `blocks` blocks.
    pub fn new(blocks: usize, links: &[Link], groups: &[Iteration]) -> Result<Self, Cycle> {
        let mut group_of = vec![None; blocks];
        for (number, group) in groups.iter().enumerate() {
            group.blocks.iter().for_each(|block| group_of[block.0] = Some(number));
        }
        let mut own = vec![Vec::new(); groups.len() + 1];
        for (id, link) in links.iter().enumerate() {
            let [from, to] = [&link.from, &link.to].map(|end| group_of[end.block.0]);
            own[from.filter(|_| from == to).unwrap_or(groups.len())].push((LinkId(id), link));
        }
        let outer = own.pop().expect("the last list is of the other links");
        // An iteration ends with a test that all blocks of the group wait for, so copies gain nothing.
        let inner = own.iter().map(|links| Self::of(blocks, links, &[], false));
        let inner = inner.collect::<Result<_, _>>()?;
        Ok(Self { initial: initial_order(links), inner, ..Self::of(blocks, &outer, groups, true)? })
    }

    fn of(
        blocks: usize,
        links: &[(LinkId, &Link)],
        groups: &[Iteration],
        may_post: bool,
    ) -> Result<Self, Cycle> {
        let phases = phases(blocks, links, groups)?;
        let mut ticks = vec![Tick::default(); phases.iter().max().map_or(1, |last| last + 1)];
        for &(id, link) in links {
            let (from, to) = (phases[link.from.block.0], phases[link.to.block.0]);
            match link.timing {
                Timing::Fresh => ticks[from + 1].together.push(id),
                Timing::Lagged if from < to && may_post => ticks[from + 1].posted.push(id),
                Timing::Lagged => ticks[0].together.push(id),
                Timing::Manual => {}
            }
        }
        Ok(Self { phases, ticks, initial: Vec::new(), inner: Vec::new() })
    }
}

fn phases(
    blocks: usize,
    links: &[(LinkId, &Link)],
    groups: &[Iteration],
) -> Result<Vec<usize>, Cycle> {
    // Blocks that exchange by hand or iterate wait on each other in mid-window, so they share a phase.
    let mut tied = UnionFind::new(blocks);
    for (_, link) in links.iter().filter(|(_, link)| link.timing == Timing::Manual) {
        tied.union(link.from.block.0, link.to.block.0);
    }
    for pair in groups.iter().flat_map(|group| group.blocks.windows(2)) {
        tied.union(pair[0].0, pair[1].0);
    }
    let node = |block: BlockId| NodeIndex::new(tied.find(block.0));
    let mut graph = DiGraph::<usize, LinkId>::new();
    for _ in 0..blocks {
        graph.add_node(0);
    }
    for &(id, link) in links.iter().filter(|(_, link)| link.timing == Timing::Fresh) {
        graph.add_edge(node(link.from.block), node(link.to.block), id);
    }
    let cycle = |_| Cycle { links: find_cycle(&graph), is_iterated: !groups.is_empty() };
    for next in toposort(&graph, None).map_err(cycle)? {
        let senders = graph.neighbors_directed(next, petgraph::Incoming);
        graph[next] = senders.map(|sender| graph[sender] + 1).max().unwrap_or(0);
    }
    Ok((0..blocks).map(|block| graph[node(BlockId(block))]).collect())
}

fn find_cycle(graph: &DiGraph<usize, LinkId>) -> Vec<LinkId> {
    let cycle = graph.edge_references().find_map(|first| {
        let (_, back) = astar(graph, first.target(), |n| n == first.source(), |_| 1, |_| 0)?;
        let rest = back.windows(2).filter_map(|pair| graph.find_edge(pair[0], pair[1]));
        Some([first.id()].into_iter().chain(rest).map(|edge| graph[edge]).collect())
    });
    cycle.expect("a graph without an order has a cycle")
}

/// The exchanges before the first window, in which a field is received before it is passed on.
pub fn initial_order(links: &[Link]) -> Vec<Vec<LinkId>> {
    let mut graph = DiGraph::<usize, LinkId>::new();
    let mut fields = FxHashMap::default();
    for (id, link) in links.iter().enumerate().filter(|(_, link)| link.initial) {
        let [from, to] = [&link.from, &link.to]
            .map(|end| *fields.entry((end.block, &end.field)).or_insert_with(|| graph.add_node(0)));
        graph.add_edge(from, to, LinkId(id));
    }
    // A node's weight becomes the first stage in which its field may be read. Fields that feed
    // each other have no order, and their links fire together.
    let mut stages: Vec<Vec<LinkId>> = Vec::new();
    for group in tarjan_scc(&graph).into_iter().rev() {
        let mut stage = 0;
        for from_inside in [false, true] {
            let edges = group.iter().flat_map(|&n| graph.edges_directed(n, petgraph::Incoming));
            let first = stage;
            for edge in edges.filter(|edge| group.contains(&edge.source()) == from_inside) {
                let at = if from_inside { first } else { graph[edge.source()] };
                stages.resize(stages.len().max(at + 1), Vec::new());
                stages[at].push(*edge.weight());
                stage = stage.max(at + 1);
            }
        }
        for node in group {
            graph[node] = stage;
        }
    }
    stages.iter_mut().for_each(|stage| stage.sort());
    stages
}
