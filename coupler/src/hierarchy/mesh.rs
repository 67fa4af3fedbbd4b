//! The state of a hierarchy on one rank, and the one way in which its levels change.

use std::cell::{OnceCell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use seamline_blocks::{FloorPlan, Grid, Index, Levels, SolverArray, Stagger, Zone};
use seamline_mappings::Atlas;

use super::tagging::Clustering;
use super::{Stack, rim};
use crate::error::Result;
use crate::net::{Net, Scope};
use crate::registry::{Declaration, Registry};

/// The solver's new arrays for some fields, level by level.
pub(super) type Arrays = Vec<(Rc<Stack>, Vec<SolverArray>)>;

pub(crate) struct Mesh {
    /// The grid that stands for it: the zones of level 0, without patches.
    pub root: Grid,
    /// The zones of every level that it may have, one level after another.
    zones: Vec<Zone>,
    /// The seams among them, by level.
    pub atlases: Vec<Arc<Atlas>>,
    pub(super) clustering: Clustering,
    /// Its levels, and all their patches as one grid.
    now: RefCell<(Levels, Grid)>,
    /// Its fields by name, in the order in which they were made.
    stacks: RefCell<Vec<(String, Weak<Stack>)>>,
    /// The cells along its walls, once a flux register needs them.
    pub(super) rim: OnceCell<Rc<Mesh>>,
    /// Its levels when the window opened, if that may be repeated.
    pub kept: RefCell<Option<Levels>>,
}

/// The patches of all levels as one grid, on which a reduction counts the cells that no finer ones cover.
fn flatten(zones: &[Zone], levels: &Levels) -> Grid {
    let grids = levels.grids();
    let plans: Vec<_> = grids.iter().map(|grid| &**grid.floor_plan()).collect();
    let flat = Grid::new(
        grids[0].home().clone(),
        Arc::new(FloorPlan::of_levels(zones.to_vec(), &plans)),
        Vec::new(),
    );
    let patches = grids
        .iter()
        .enumerate()
        .flat_map(|(level, grid)| grid.patches().iter().map(move |patch| (level, patch)));
    flat.set_owned(patches.enumerate().flat_map(|(slot, (level, patch))| {
        let bare = plans.get(level + 1).map_or(vec![patch.cells], |finer| {
            let ratio = levels.ratio(patch.zone, level, level + 1);
            let bare = finer.owners(patch.zone, Stagger::CELL, &patch.cells.refined(ratio), |_| {});
            bare.iter().map(|cells| cells.coarsened(ratio)).collect()
        });
        bare.into_iter().map(move |cells| (slot, cells))
    }));
    flat
}

impl Mesh {
    pub(super) fn new(
        root: Grid,
        zones: Vec<Zone>,
        atlases: Vec<Arc<Atlas>>,
        clustering: Clustering,
        levels: Levels,
    ) -> Self {
        let (flat, (stacks, rim, kept)) = (flatten(&zones, &levels), Default::default());
        Self {
            root,
            zones,
            atlases,
            clustering,
            now: RefCell::new((levels, flat)),
            stacks,
            rim,
            kept,
        }
    }

    /// The number of levels that it may have.
    pub fn depth(&self) -> usize {
        self.zones.len() / self.root.floor_plan().zones().len()
    }

    pub(super) fn zones(&self, level: usize) -> &[Zone] {
        let count = self.root.floor_plan().zones().len();
        &self.zones[level * count..][..count]
    }

    pub(super) fn ratio(&self, level: usize) -> Index {
        self.zones(level)[0].ratio_to(&self.zones(level + 1)[0])
    }

    pub fn levels(&self) -> Levels {
        self.now.borrow().0.clone()
    }

    pub(super) fn flat(&self) -> Grid {
        self.now.borrow().1.clone()
    }

    /// Whether a grid is that of all its patches, or of all its rim's.
    pub fn is_flattened_to(&self, grid: &Grid) -> bool {
        self.now.borrow().1.is(grid) || self.rim.get().is_some_and(|rim| rim.is_flattened_to(grid))
    }

    /// Whether a field lies on it or on its rim.
    pub fn holds(&self, stack: &Stack) -> bool {
        std::ptr::eq(&*stack.mesh, self) || self.rim.get().is_some_and(|rim| rim.holds(stack))
    }

    pub(super) fn add(&self, stack: &Rc<Stack>) {
        self.stacks.borrow_mut().push((stack.header.name.clone(), Rc::downgrade(stack)));
    }

    /// The fields that all ranks still have. Any that only some have are retired. Collective.
    pub(super) fn stacks(&self, net: &Net, call: &str) -> Result<Vec<Rc<Stack>>> {
        let (mut known, mut declaration) = (self.stacks.borrow_mut(), Declaration::of(call));
        let names: Vec<_> = known.iter().map(|(name, _)| name).collect();
        declaration.add("the fields of a hierarchy", format!("{names:?}"));
        declaration.check(net)?;
        let mut dropped: Vec<_> =
            known.iter().map(|(_, stack)| (stack.strong_count() == 0).into()).collect();
        net.add_up(Scope::Block, &mut dropped)?;
        let mut dropped = dropped.into_iter();
        known.retain(|(_, stack)| {
            let is_whole = dropped.next() == Some(0);
            stack
                .upgrade()
                .filter(|_| !is_whole)
                .inspect(|stack| stack.retire("has been dropped by other ranks"));
            is_whole
        });
        Ok(known.iter().filter_map(|(_, stack)| stack.upgrade()).collect())
    }

    /// The widest ghosts of any of its fields.
    pub(super) fn widest_ghosts(&self) -> Index {
        let stacks = self.stacks.borrow();
        let ghosts = stacks.iter().filter_map(|(_, stack)| Some(stack.upgrade()?.header.ghosts));
        ghosts.fold([0; 3], |widest, ghosts| [0, 1, 2].map(|axis| widest[axis].max(ghosts[axis])))
    }

    /// Goes back to the levels that it had when the window opened. Collective.
    pub fn roll_back(&self, net: &Net, registry: &RefCell<Registry>) -> Result<()> {
        let kept = self.kept.borrow().clone().expect("they were kept");
        self.stacks(net, "advance")?;
        self.change(net, registry, &kept, Arrays::new())
    }

    /// Goes over to other levels with all that lies on them. Collective, after [`Mesh::stacks`].
    pub(super) fn change(
        &self,
        net: &Net,
        registry: &RefCell<Registry>,
        levels: &Levels,
        arrays: Arrays,
    ) -> Result<()> {
        let old = self.levels();
        self.move_fields(net, registry, levels, arrays)?;
        if old.is(levels) {
            return Ok(());
        }
        if let Some(rim) = self.rim.get() {
            let levels = rim::levels(&rim.levels().grids()[..old.shared_with(levels)], levels)?;
            rim.move_fields(net, registry, &levels, Arrays::new())?;
        }
        registry.borrow_mut().follow_stacks();
        let registry = registry.borrow();
        let mut registers = registry.registers.iter().filter(|register| register.lies_on(self));
        registers.try_for_each(|register| register.follow(net, old.shared_with(levels)))?;
        let mut passengers = registry.passengers.values().filter(|its| its.grid().is(&self.root));
        passengers.try_for_each(|its| its.follow(net, levels))
    }

    fn move_fields(
        &self,
        net: &Net,
        registry: &RefCell<Registry>,
        levels: &Levels,
        mut arrays: Arrays,
    ) -> Result<()> {
        let is_new = !self.levels().is(levels);
        if is_new {
            self.now.replace((levels.clone(), flatten(&self.zones, levels)));
        }
        let stacks: Vec<_> =
            self.stacks.borrow().iter().filter_map(|(_, stack)| stack.upgrade()).collect();
        for stack in stacks {
            let its = arrays.iter().position(|(known, _)| Rc::ptr_eq(known, &stack));
            let storages =
                stack.follow(net, levels, its.map(|n| arrays.swap_remove(n).1), is_new)?;
            registry.borrow_mut().storages.extend(storages.iter().map(Arc::downgrade));
        }
        Ok(())
    }
}
