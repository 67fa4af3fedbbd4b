//! What a solver can change about its links while it runs: positions, and the rows of its own maps.

use std::sync::Arc;

use seamline_blocks::{Grid, Index, Nodes};
use seamline_mappings::sparse::Term;

use crate::block::Block;
use crate::error::{Error, Result};

impl Block {
    /// Registers the rows behind `map = { custom = name }`: each target becomes the sum of its
    /// sources times their weights. An item is a point's id, or a grid's nth item from 0, with `i`
    /// fastest, zone by zone. Each rank gives any share. After the start, this replaces its share.
    pub fn map_rows(
        &self,
        name: &str,
        targets: &[i64],
        sources: &[i64],
        weights: &[f64],
    ) -> Result<()> {
        self.session.check_open()?;
        let is_known = self.session.registry.borrow().rows.contains_key(name);
        let lens = [targets.len(), sources.len(), weights.len()];
        let problem = if lens != [lens[0]; 3] {
            format!(
                "has {} targets, {} sources and {} weights: give one of each for every term",
                lens[0], lens[1], lens[2]
            )
        } else if let Some(n) = weights.iter().position(|weight| !weight.is_finite()) {
            format!("gives target {} the weight {}", targets[n], weights[n])
        } else if self.session.registry.borrow().maps.contains_key(name) {
            "is a function or a table already".into()
        } else {
            if !is_known {
                self.check_registering("map", name)?;
            }
            let term = |n: usize| Term {
                target: targets[n],
                source: sources[n],
                weight: weights[n],
                cover: 1.0,
            };
            let mut terms: Vec<_> = (0..lens[0]).map(term).collect();
            // One rank's repeats add up, while other ranks' are the same term again.
            terms.sort_by_key(|term| (term.target, term.source));
            terms.dedup_by(|next, first| {
                let is_repeat = (next.target, next.source) == (first.target, first.source);
                first.weight += if is_repeat { next.weight } else { 0.0 };
                is_repeat
            });
            self.session.registry.borrow_mut().rows.insert(name.to_owned(), terms);
            return Ok(());
        };
        Err(Error::new(format!("map {name:?} {problem}")))
    }

    /// Gives new positions to this rank's points, or to all nodes of a body-fitted grid, zone after
    /// zone. Maps by position use them from the start, or from the next [`Block::replan`].
    pub fn move_to(&self, grid: &Grid, coords: impl Into<Arc<[[f64; 3]]>>) -> Result<()> {
        self.session.check_open()?;
        let (coords, mut registry) = (coords.into(), self.session.registry.borrow_mut());
        let count = |nodes: &Nodes| nodes.positions().len();
        let all: usize = grid.nodes().iter().map(count).sum();
        let geometry = match grid.points() {
            Some(points) => (Some(points.moved_to(coords)?), Arc::default()),
            None if all == 0 => {
                return Err(Error::new("only points and grids made from nodes can move"));
            }
            None if all != coords.len() => {
                return Err(Error::new(format!(
                    "{all} nodes were given {} positions",
                    coords.len()
                )));
            }
            None => {
                let mut coords = coords.iter().copied();
                let moved =
                    |nodes: &Nodes| nodes.moved_to(coords.by_ref().take(count(nodes)).collect());
                (None, grid.nodes().iter().map(moved).collect::<Result<_, _>>()?)
            }
        };
        registry.moved.retain(|(known, _)| !known.is(grid));
        registry.moved.push((grid.clone(), geometry));
        Ok(())
    }

    /// The positions of this rank's points now. The grid itself keeps those that it was made with.
    pub fn coords(&self, grid: &Grid) -> Option<Arc<[[f64; 3]]>> {
        let (points, _) = self.session.registry.borrow().geometry(grid);
        Some(points?.shared_coords().clone())
    }

    /// As [`Grid::node`], after any [`Block::move_to`].
    pub fn node(&self, grid: &Grid, zone: u32, index: Index) -> Option<[f64; 3]> {
        let (first, (_, zones)) =
            (grid.node(zone, index)?, self.session.registry.borrow().geometry(grid));
        Some(zones.get(zone as usize).map_or(first, |nodes| nodes.at(index)))
    }

    /// Has the links of this name take the positions, masks, areas and rows that both blocks have at
    /// their next exchange. One call on any rank of either block is enough.
    pub fn replan(&self, link: &str) -> Result<()> {
        self.session.replan(link)
    }
}
