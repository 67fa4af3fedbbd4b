//! A binary tree of boxes over points or cells, and a cursor that searches it from where it last
//! was. Queries come in spatial order, so most searches touch a leaf or two and never see the root.

use seamline_blocks::pages;

use super::curve::{self, place};
use super::space::{Bounds, Vector, greater, lesser};

/// What a tree holds, numbered from 0.
pub trait Items {
    /// The most that a leaf holds, unless they share their centre.
    const LEAF: usize;
    fn count(&self) -> usize;
    fn bounds(&self, item: u32) -> Bounds;
    fn centre(&self, item: u32) -> Vector;
    /// Whether two are copies, of which the tree keeps the first.
    fn same(&self, a: u32, b: u32) -> bool;
}

#[derive(Clone, Copy, Debug)]
struct Node {
    bounds: Bounds,
    /// A leaf's first item, or the lower of two adjacent children.
    first: u32,
    /// A leaf's count of items, or 0.
    count: u32,
    axis: u8,
}

const BLANK: Node = Node { bounds: Bounds::NOTHING, first: 0, count: 0, axis: 0 };

#[derive(Debug)]
pub struct Tree {
    nodes: Vec<Node>,
    items: Vec<u32>,
}

impl Tree {
    /// A tree of at least one item.
    pub fn new<I: Items>(items: &I) -> Self {
        let mut entries = pages::collect(0..items.count() as u64);
        curve::sort(&mut entries, |item| items.centre(item));
        let nodes = pages::with_room(4 * entries.len() / I::LEAF + 1);
        let mut tree = Self { nodes, items: pages::with_room(entries.len()) };
        tree.nodes.push(BLANK);
        tree.nodes[0] = tree.grow(&mut entries, items);
        tree
    }

    /// How many items differ.
    pub fn len(&self) -> usize {
        self.items.len()
    }

    fn grow<I: Items>(&mut self, entries: &mut [u64], items: &I) -> Node {
        if entries.len() <= I::LEAF {
            return self.leaf(entries, items);
        }
        let differing = |entries: &[u64]| place(entries[0] ^ entries[entries.len() - 1]);
        if differing(entries) == 0 {
            curve::sort(entries, |item| items.centre(item));
        }
        let Some(bit) = differing(entries).checked_ilog2() else {
            return self.leaf(entries, items);
        };
        let middle = entries.partition_point(|&entry| place(entry) >> bit & 1 == 0);
        let (below, above) = entries.split_at_mut(middle);
        let first = self.nodes.len();
        self.nodes.extend([BLANK; 2]);
        self.nodes[first] = self.grow(below, items);
        self.nodes[first + 1] = self.grow(above, items);
        let bounds = self.nodes[first].bounds.with(self.nodes[first + 1].bounds);
        Node { bounds, first: first as u32, count: 0, axis: (bit % 3) as u8 }
    }

    fn leaf<I: Items>(&mut self, entries: &[u64], items: &I) -> Node {
        let first = self.items.len();
        let (mut bounds, mut run, mut last) = (Bounds::NOTHING, first, u32::MAX);
        for &entry in entries {
            let item = entry as u32;
            if place(entry) != last {
                (run, last) = (self.items.len(), place(entry));
            } else if self.items[run..].iter().any(|&kept| items.same(kept, item)) {
                continue;
            }
            self.items.push(item);
            bounds = bounds.with(items.bounds(item));
        }
        Node { bounds, first: first as u32, count: (self.items.len() - first) as u32, axis: 0 }
    }

    #[inline(always)]
    fn items_of(&self, leaf: &Node) -> &[u32] {
        &self.items[leaf.first as usize..][..leaf.count as usize]
    }

    /// Searches below a node, whose distance from `centre` has the square `gap`.
    fn search(&self, node: &Node, gap: f64, centre: Vector, seeker: &mut impl Seeker) {
        if seeker.skips(&node.bounds, gap) {
            return;
        }
        if node.count > 0 {
            return seeker.visit(self.items_of(node));
        }
        let pair = &self.nodes[node.first as usize..][..2];
        let gaps = [pair[0].bounds.gap(centre), pair[1].bounds.gap(centre)];
        let near = usize::from(gaps[1] < gaps[0]);
        for side in [near, 1 - near] {
            if gaps[side] > seeker.limit() {
                return;
            }
            self.search(&pair[side], gaps[side], centre, seeker);
        }
    }
}

/// One search. Its outcome must not depend on the order of its visits.
pub trait Seeker {
    /// The square of the distance beyond which nothing matters any more.
    fn limit(&self) -> f64;

    /// Whether nothing matters in a box within the limit, whose distance has the square `gap`.
    #[inline(always)]
    fn skips(&self, _bounds: &Bounds, _gap: f64) -> bool {
        false
    }

    fn visit(&mut self, items: &[u32]);
}

#[derive(Clone, Copy)]
struct Level {
    /// No item of another branch reaches into this.
    own: Bounds,
    node: u32,
}

/// A way from the root to the leaf of the latest search.
pub struct Cursor<'a> {
    pub tree: &'a Tree,
    path: Vec<Level>,
}

impl<'a> Cursor<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        Self { tree, path: vec![Level { own: Bounds::EVERYTHING, node: 0 }] }
    }

    /// Shows the seeker every item within its limit of `centre`, and some more.
    #[inline(always)]
    pub fn search(&mut self, centre: Vector, seeker: &mut impl Seeker) {
        let leaf = self.go_to(centre);
        seeker.visit(self.tree.items_of(leaf));
        for level in self.path[1..].iter().rev() {
            let depth = greater(level.own.depth(centre), 0.0);
            if depth * depth > seeker.limit() {
                return;
            }
            // Children come in pairs after the root.
            let sibling = &self.tree.nodes[((level.node as usize - 1) ^ 1) + 1];
            let gap = sibling.bounds.gap(centre);
            if gap <= seeker.limit() {
                self.tree.search(sibling, gap, centre, seeker);
            }
        }
    }

    #[inline(always)]
    fn go_to(&mut self, point: Vector) -> &'a Node {
        let nodes = &self.tree.nodes;
        let kept = self.path.iter().rposition(|level| level.own.depth(point) > 0.0).unwrap_or(0);
        self.path.truncate(kept + 1);
        let mut level = self.path[kept];
        loop {
            let node = &nodes[level.node as usize];
            if node.count > 0 {
                return node;
            }
            let (pair, axis) = (&nodes[node.first as usize..][..2], usize::from(node.axis));
            let (below, above) = (pair[0].bounds.hi[axis], pair[1].bounds.lo[axis]);
            if point[axis] - below <= above - point[axis] {
                level.own.hi[axis] = lesser(level.own.hi[axis], above);
                level.node = node.first;
            } else {
                level.own.lo[axis] = greater(level.own.lo[axis], below);
                level.node = node.first + 1;
            }
            self.path.push(level);
        }
    }
}
