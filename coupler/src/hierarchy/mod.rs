//! Hierarchies: grids with finer levels that come and go. Each level is an ordinary grid, and a field
//! on a hierarchy is an ordinary field on each, so loops and views know nothing of refinement.

mod averaging;
mod builder;
mod field;
mod mesh;
mod occasion;
mod reflux;
mod register;
mod rim;
mod stack;
mod tagging;
mod transfers;

use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

pub use builder::HierarchyBuilder;
pub(crate) use field::Tiered;
pub(crate) use mesh::Mesh;
pub use register::FluxRegister;
pub(crate) use register::{Register, partners_name};
use seamline_blocks::{FloorPlan, Grid, Index, Levels, Patch, Rank, Region, SolverArray, deal};
pub(crate) use stack::Stack;
pub(crate) use transfers::Remapper;

use self::mesh::Arrays;
use crate::block::Block;
use crate::error::{Error, Result};
use crate::field::AnyField;
use crate::net::Scope;
use crate::registry::Declaration;
use crate::session::Session;

/// A grid with levels. Give it to [`Block::field`] in place of a grid. Clones are handles to the same
/// hierarchy. As a [`Grid`] it has the zones of level 0, and no patches.
#[derive(Clone)]
pub struct Hierarchy {
    mesh: Rc<Mesh>,
    session: Rc<Session>,
}

impl Deref for Hierarchy {
    type Target = Grid;

    fn deref(&self) -> &Grid {
        &self.mesh.root
    }
}

impl Block {
    /// The hierarchy that a grid stands for, if it does.
    pub fn hierarchy_of(&self, grid: &Grid) -> Option<Hierarchy> {
        let mesh = self.session.registry.borrow().mesh(grid)?.clone();
        Some(Hierarchy { mesh, session: self.session.clone() })
    }

    /// How many cells of a grid lie along each axis of a cell of level 0, if it is now a level of a
    /// hierarchy. For any other grid it is 1.
    pub fn refinement_of(&self, grid: &Grid) -> Index {
        let within = |mesh: &Rc<Mesh>| {
            let levels = mesh.levels();
            Some(levels.ratio(0, 0, levels.grids().iter().position(|its| its.is(grid))?))
        };
        self.session.registry.borrow().meshes.iter().find_map(within).unwrap_or([1; 3])
    }
}

impl Hierarchy {
    /// The number of levels that it has now, at least 1.
    pub fn levels(&self) -> usize {
        self.mesh.levels().grids().len()
    }

    /// The number of levels that it may have.
    pub fn max_levels(&self) -> usize {
        self.mesh.depth()
    }

    /// The grid of one level, as it stands until the next regrid.
    pub fn level(&self, level: usize) -> Result<Grid> {
        let levels = self.mesh.levels();
        let count = levels.grids().len();
        levels.grids().get(level).cloned().ok_or_else(|| {
            Error::new(format!("there is no level {level}: the finest is now {}", count - 1))
        })
    }

    /// By how much the level after `level` is finer along each axis, if there may be one.
    pub fn ratio(&self, level: usize) -> Option<Index> {
        (level + 1 < self.max_levels()).then(|| self.mesh.ratio(level))
    }

    /// Refines each level where `tags`, a field on its cells, is not zero, and nowhere else. Fields and
    /// particles come along. One call adds at most one level. Collective.
    pub fn regrid(&self, tags: &AnyField) -> Result<()> {
        self.regrid_above(0, tags)
    }

    /// As [`Hierarchy::regrid`], but `level` and those below it stay as they are.
    pub fn regrid_above(&self, level: usize, tags: &AnyField) -> Result<()> {
        self.change("regrid", Arrays::new(), || {
            let net = &self.session.net;
            let mut declaration = Declaration::of("regrid");
            declaration.add("the level to regrid above", level.to_string());
            declaration.check(net)?;
            let tags = self.level(level).and_then(|_| self.own(tags)).map(|_| tags.on_levels());
            tagging::patches(net, &self.mesh, level, &net.agree(Scope::Block, tags)?)
        })
    }

    /// Deals the patches of each level to the ranks afresh, in runs of even cost. `costs` has one for
    /// each of this rank's patches, level by level. Collective.
    pub fn rebalance(&self, costs: &[f64]) -> Result<()> {
        self.change("rebalance", Arrays::new(), || {
            let (net, levels) = (&self.session.net, self.mesh.levels());
            let count: usize = levels.grids().iter().map(|grid| grid.patches().len()).sum();
            net.agree(
                Scope::Block,
                if costs.len() == count {
                    Ok(())
                } else {
                    Err(Error::new(format!(
                        "`rebalance` was given {} costs for this rank's {count} patches",
                        costs.len()
                    )))
                },
            )?;
            let all = net.gather(Scope::Block, &costs.to_vec())?;
            let mut all: Vec<_> = all.into_iter().map(Vec::into_iter).collect();
            let dealt = |grid: &Grid| {
                let mut patches = grid.floor_plan().patches().to_vec();
                let cost =
                    |patch: &Patch| all[patch.rank.0 as usize].next().expect("they were counted");
                deal(&mut patches, net.block_ranks().len(), cost)?;
                Ok(patches)
            };
            levels.grids().iter().map(dealt).collect()
        })
    }

    /// Takes over the levels of a solver with its own refinement: this rank's patches, each a level, a
    /// zone and its cells. `arrays` has the new arrays of each field that lives in the solver's, level
    /// by level. Other fields, and particles, come along. Collective.
    pub fn set_levels(
        &self,
        mine: impl IntoIterator<Item = (usize, u32, Region)>,
        arrays: Vec<(&AnyField, Vec<SolverArray>)>,
    ) -> Result<()> {
        let (net, mine) = (&self.session.net, mine.into_iter().collect::<Vec<_>>());
        self.session.check_open()?;
        Declaration::of("set_levels").check(net)?;
        let arrays = arrays.into_iter().map(|(field, arrays)| Ok((self.own(field)?, arrays)));
        let arrays = net.agree(Scope::Block, arrays.collect())?;
        self.change("set_levels", arrays, || {
            let mut levels = vec![Vec::new()];
            for (rank, patches) in (0..).zip(net.gather(Scope::Block, &mine)?) {
                for (level, zone, cells) in patches {
                    if level >= self.max_levels() {
                        return Err(Error::new(format!(
                            "rank {rank} has a patch on level {level}, but the ratios allow for levels 0 to {}",
                            self.max_levels() - 1
                        )));
                    }
                    levels.resize(levels.len().max(level + 1), Vec::new());
                    levels[level].push(Patch { zone, cells, rank: Rank(rank) });
                }
            }
            Ok(levels)
        })
    }

    fn own(&self, field: &AnyField) -> Result<Rc<Stack>> {
        let stack = field.tiered().map(|tiered| &tiered.stack);
        let stack = stack.filter(|stack| Rc::ptr_eq(&stack.mesh, &self.mesh));
        stack.cloned().ok_or_else(|| field.header().error("does not lie on this hierarchy").into())
    }

    /// Goes over to the patches of each level that `find` gives. A refusal leaves all as it was.
    fn change(
        &self,
        call: &str,
        arrays: Arrays,
        find: impl FnOnce() -> Result<Vec<Vec<Patch>>>,
    ) -> Result<()> {
        let (session, net) = (&self.session, &self.session.net);
        session.check_open()?;
        let stacks = self.mesh.stacks(net, call)?;
        let levels = self.levels_of(find()?);
        let levels = net.agree(Scope::Block, levels)?;
        let is_new = !levels.is(&self.mesh.levels());
        let fits =
            stacks.iter().try_for_each(|stack| stack.check_can_follow(&levels, &arrays, call));
        let is_free = || {
            if is_new {
                session.check_regrid(&self.mesh, &levels, !arrays.is_empty())
            } else {
                Ok(())
            }
        };
        net.agree(Scope::Block, fits.and_then(|()| is_free()))?;
        session.regrid(&self.mesh, is_new, || {
            self.mesh.change(net, &session.registry, &levels, arrays)
        })
    }

    /// The grids of these patches. Those below the first level that differs stay the very same.
    fn levels_of(&self, patches: Vec<Vec<Patch>>) -> Result<Levels> {
        let (old, mut grids) = (self.mesh.levels(), Vec::<Grid>::new());
        let mut is_same = true;
        for (level, patches) in patches.into_iter().enumerate() {
            let known = old.grids().get(level).filter(|old| old.floor_plan().patches() == patches);
            is_same &= known.is_some();
            if let Some(known) = known.filter(|_| is_same) {
                grids.push(known.clone());
                continue;
            }
            let refuse = |cause| Error::new(format!("on level {level}, {cause}"));
            let plan = FloorPlan::new(self.dim(), self.mesh.zones(level).to_vec(), patches)
                .map_err(refuse)?;
            plan.check_disjoint(self.home().rank).map_err(refuse)?;
            if let Some(below) = grids.last() {
                plan.check_nested(below.floor_plan(), self.home().rank).map_err(refuse)?;
            }
            grids.push(match level {
                0 => self.mesh.root.with_floor_plan(Arc::new(plan)),
                _ => Grid::new(self.home().clone(), Arc::new(plan), Vec::new()),
            });
        }
        Ok(Levels::new(grids))
    }
}
