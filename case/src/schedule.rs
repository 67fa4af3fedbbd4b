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

use crate::model::{BlockId, Link, LinkId, Timing};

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
}

/// Fresh links that would wait on each other for ever, in order. Where one ends at another block
/// than the next starts from, manual links tie those two blocks together.
#[derive(Clone, Debug, PartialEq)]
pub struct Cycle(pub Vec<LinkId>);

impl Schedule {
    /// Orders the links among `blocks` blocks.
    pub fn new(blocks: usize, links: &[Link]) -> Result<Self, Cycle> {
        let phases = phases(blocks, links)?;
        let mut ticks = vec![Tick::default(); phases.iter().max().map_or(1, |last| last + 1)];
        for (id, link) in links.iter().enumerate() {
            let (from, to) = (phases[link.from.block.0], phases[link.to.block.0]);
            match link.timing {
                Timing::Fresh => ticks[from + 1].together.push(LinkId(id)),
                Timing::Lagged if from < to => ticks[from + 1].posted.push(LinkId(id)),
                Timing::Lagged => ticks[0].together.push(LinkId(id)),
                Timing::Manual => {}
            }
        }
        Ok(Self { phases, ticks, initial: initial_order(links) })
    }
}

fn phases(blocks: usize, links: &[Link]) -> Result<Vec<usize>, Cycle> {
    // Blocks that exchange by hand wait on each other in mid-window, so they share a phase.
    let mut tied = UnionFind::new(blocks);
    for link in links.iter().filter(|link| link.timing == Timing::Manual) {
        tied.union(link.from.block.0, link.to.block.0);
    }
    let node = |block: BlockId| NodeIndex::new(tied.find(block.0));
    let mut graph = DiGraph::<usize, LinkId>::new();
    for _ in 0..blocks {
        graph.add_node(0);
    }
    for (id, link) in links.iter().enumerate().filter(|(_, link)| link.timing == Timing::Fresh) {
        graph.add_edge(node(link.from.block), node(link.to.block), LinkId(id));
    }
    for next in toposort(&graph, None).map_err(|_| find_cycle(&graph))? {
        let senders = graph.neighbors_directed(next, petgraph::Incoming);
        graph[next] = senders.map(|sender| graph[sender] + 1).max().unwrap_or(0);
    }
    Ok((0..blocks).map(|block| graph[node(BlockId(block))]).collect())
}

fn find_cycle(graph: &DiGraph<usize, LinkId>) -> Cycle {
    let cycle = graph.edge_references().find_map(|first| {
        let (_, back) = astar(graph, first.target(), |n| n == first.source(), |_| 1, |_| 0)?;
        let rest = back.windows(2).filter_map(|pair| graph.find_edge(pair[0], pair[1]));
        Some([first.id()].into_iter().chain(rest).map(|edge| graph[edge]).collect())
    });
    Cycle(cycle.expect("a graph without an order has a cycle"))
}

fn initial_order(links: &[Link]) -> Vec<Vec<LinkId>> {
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
