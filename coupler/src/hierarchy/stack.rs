//! The values of one field on all levels of a hierarchy, and how they follow a regrid.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use seamline_blocks::{
    AnyField, Centring, Grid, Header, Intent, Levels, Region, Side, SolverArray, Storage,
};

use super::averaging::Averaging;
use super::mesh::{Arrays, Mesh};
use super::transfers::{Interpolation, carry};
use crate::error::{Error, Result};
use crate::ghosts::Fills;
use crate::net::Net;

const REPLACED: &str =
    "is a level that a regrid has since replaced: ask the field for that level again";

pub(crate) struct Stack {
    pub(super) mesh: Rc<Mesh>,
    pub(super) header: Header,
    row_multiple: usize,
    /// Whether it lives in the solver's arrays.
    pub is_solvers: bool,
    tiers: RefCell<Vec<Rc<Tier>>>,
    /// All levels as one field, which is how links and reductions see it.
    flat: RefCell<AnyField>,
}

/// One level of a field, and its plans with the level below. A regrid that replaces that replaces this.
pub(super) struct Tier {
    pub data: AnyField,
    pub fills: Fills,
    pub interpolations: Plans<Interpolation>,
    averagings: Plans<Averaging>,
}

/// Plans, by the slice of a field that each is for.
pub(super) struct Plans<T>(RefCell<Vec<(Slice, Rc<T>)>>);

type Slice = (Region, Centring, [usize; 3]);

impl<T> Plans<T> {
    pub fn of(&self, field: &AnyField, make: impl FnOnce() -> Result<T>) -> Result<Rc<T>> {
        let key = (field.components(), field.header().centring, field.header().extras());
        let mut known = self.0.borrow_mut();
        if let Some((_, plan)) = known.iter().find(|(its, _)| *its == key) {
            return Ok(plan.clone());
        }
        let plan = Rc::new(make()?);
        known.push((key, plan.clone()));
        Ok(plan)
    }
}

impl Tier {
    fn new(mesh: &Mesh, level: usize, data: AnyField) -> Rc<Self> {
        let (interpolations, averagings) = (Plans(RefCell::default()), Plans(RefCell::default()));
        Rc::new(Self {
            data,
            fills: Fills::within(mesh.atlases.get(level).cloned()),
            interpolations,
            averagings,
        })
    }
}

/// The solver's arrays of each level.
fn by_level(
    header: &Header,
    levels: &Levels,
    arrays: Vec<SolverArray>,
) -> Result<Vec<Vec<SolverArray>>> {
    check_count(header, levels, arrays.len())?;
    let mut arrays = arrays.into_iter();
    Ok(levels
        .grids()
        .iter()
        .map(|grid| arrays.by_ref().take(count(header, grid)).collect())
        .collect())
}

fn count(header: &Header, grid: &Grid) -> usize {
    grid.patches().len() * header.centring.parts(grid.dim())
}

fn check_count(header: &Header, levels: &Levels, given: usize) -> Result<()> {
    let needed: Vec<_> = levels.grids().iter().map(|grid| count(header, grid)).collect();
    match needed.iter().sum::<usize>() {
        all if all == given => Ok(()),
        all => Err(header
            .error(format!(
                "needs {all} arrays on this rank, {needed:?} level by level, but was given {given}"
            ))
            .into()),
    }
}

impl Stack {
    /// A field on every level that the mesh has, in Seamline's memory or in the solver's arrays.
    pub fn new(
        mesh: &Rc<Mesh>,
        header: &Header,
        row_multiple: usize,
        arrays: Option<Vec<SolverArray>>,
    ) -> Result<Rc<Self>> {
        if header.amount.is_extensive()
            && (!header.data_type.is_float() || header.centring == Centring::Node)
        {
            return Err(header.error("is `extensive` on a hierarchy, and so must hold reals that do not sit on nodes").into());
        }
        let (header, levels) = (Header { read_only: false, ..header.clone() }, mesh.levels());
        let mut arrays = arrays
            .map(|arrays| by_level(&header, &levels, arrays).map(Vec::into_iter))
            .transpose()?;
        let field = |grid| match &mut arrays {
            None => AnyField::allocate(grid, header.clone(), Side::Host, row_multiple),
            Some(arrays) => AnyField::wrap(
                grid,
                header.clone(),
                Side::Host,
                arrays.next().expect("one for each"),
            ),
        };
        let fields = levels.grids().iter().map(field).collect::<Result<Vec<_>, _>>()?;
        let flat = RefCell::new(AnyField::of_levels(&mesh.flat(), &fields));
        let tiers = fields
            .into_iter()
            .enumerate()
            .map(|(level, data)| Tier::new(mesh, level, data))
            .collect();
        let (mesh, is_solvers, tiers) = (mesh.clone(), arrays.is_some(), RefCell::new(tiers));
        let stack = Rc::new(Self { mesh, header, row_multiple, is_solvers, tiers, flat });
        stack.mesh.add(&stack);
        Ok(stack)
    }

    pub(super) fn levels(&self) -> usize {
        self.tiers.borrow().len()
    }

    pub(super) fn tier(&self, level: usize) -> Result<Rc<Tier>> {
        self.tiers.borrow().get(level).cloned().ok_or_else(|| {
            self.header
                .error(format!("has no level {level}: the finest is now {}", self.levels() - 1))
                .into()
        })
    }

    /// What `handle` sees of all levels together.
    pub fn flat(&self, handle: &AnyField) -> AnyField {
        handle.laid_on(&self.flat.borrow())
    }

    pub(super) fn whole(&self) -> AnyField {
        self.flat.borrow().clone()
    }

    /// What `handle` sees of each level.
    pub fn on_levels(&self, handle: &AnyField) -> Vec<AnyField> {
        self.tiers.borrow().iter().map(|tier| handle.laid_on(&tier.data)).collect()
    }

    /// The grid that stands for its hierarchy.
    pub fn root(&self) -> &Grid {
        &self.mesh.root
    }

    pub fn storages(&self) -> Vec<Arc<Storage>> {
        let tiers = self.tiers.borrow();
        tiers
            .iter()
            .map(|tier| tier.data.storage().clone())
            .chain([self.whole().storage().clone()])
            .collect()
    }

    pub(super) fn retire(&self, why: &'static str) {
        self.storages().iter().for_each(|storage| storage.retire(why));
    }

    /// Gives the items under `level` the mean of what `handle` sees there. Collective.
    pub(super) fn average_down(&self, net: &Net, handle: &AnyField, level: usize) -> Result<()> {
        let tier = self.tier(level)?;
        let (fine, coarse) =
            (handle.laid_on(&tier.data), handle.laid_on(&self.tier(level - 1)?.data));
        tier.averagings.of(&fine, || Averaging::plan(net, &fine, &coarse))?.run(net, &fine, &coarse)
    }

    /// Swaps the solver's arrays of every level or of none, and returns the old ones.
    pub(super) fn rebind(&self, arrays: Vec<SolverArray>) -> Result<Vec<SolverArray>> {
        let (levels, mut old) = (self.mesh.levels(), Vec::new());
        self.check_arrays(&levels, &arrays)?;
        self.whole().lend(Side::Host, Intent::Write, false)?.end()?;
        for (tier, arrays) in
            self.tiers.borrow().iter().zip(by_level(&self.header, &levels, arrays)?)
        {
            old.extend(tier.data.rebind(arrays)?);
        }
        Ok(old)
    }

    /// Checks the solver's arrays for some levels, before anything is changed.
    fn check_arrays(&self, levels: &Levels, mut arrays: &[SolverArray]) -> Result<()> {
        check_count(&self.header, levels, arrays.len())?;
        let tiers = self.tiers.borrow();
        for (level, grid) in levels.grids().iter().enumerate() {
            let its = arrays.split_off(..count(&self.header, grid)).expect("they were counted");
            let checked = tiers[level.min(tiers.len() - 1)].data.check_arrays(grid, its);
            checked.map_err(|cause| Error::new(format!("on level {level}, {cause}")))?;
        }
        Ok(())
    }

    pub(super) fn check_can_follow(
        &self,
        levels: &Levels,
        arrays: &Arrays,
        call: &str,
    ) -> Result<()> {
        let mut given = arrays.iter().filter(|(stack, _)| std::ptr::eq(&**stack, self));
        let problem = match (given.next(), given.next(), self.is_solvers) {
            _ if !self.whole().is_free_for(Intent::Write) => {
                format!("is still held by a `read()` or `write()`: drop it before `{call}`")
            }
            (_, Some(_), _) => "was given arrays twice".into(),
            (Some((_, arrays)), _, true) => return self.check_arrays(levels, arrays),
            (None, _, false) => return Ok(()),
            (Some(_), _, false) => "was allocated by Seamline, and takes no arrays".into(),
            (None, _, true) => "lives in the solver's arrays, so its levels change only by `set_levels`, with new arrays for it".into(),
        };
        Err(self.header.error(problem).into())
    }

    /// Goes over to the mesh's levels, and gives the storages that are new. Collective.
    pub(super) fn follow(
        &self,
        net: &Net,
        levels: &Levels,
        arrays: Option<Vec<SolverArray>>,
        is_new: bool,
    ) -> Result<Vec<Arc<Storage>>> {
        let (old, grids) = (self.tiers.borrow().clone(), levels.grids());
        let kept =
            old.iter().zip(grids).take_while(|(tier, grid)| tier.data.grid().is(grid)).count();
        let mut tiers = old[..kept].to_vec();
        if let Some(arrays) = arrays {
            for (level, arrays) in by_level(&self.header, levels, arrays)?.into_iter().enumerate() {
                match tiers.get(level) {
                    Some(tier) => drop(tier.data.rebind(arrays)?),
                    None => {
                        let data =
                            AnyField::wrap(&grids[level], self.header.clone(), Side::Host, arrays)?;
                        tiers.push(Tier::new(&self.mesh, level, data));
                    }
                }
            }
        } else {
            // Cells that lose their finer ones must hold what those held.
            let whole = self.whole();
            (kept.max(1)..old.len())
                .rev()
                .try_for_each(|level| self.average_down(net, &whole, level))?;
            for (level, grid) in grids.iter().enumerate().skip(kept) {
                let data =
                    AnyField::allocate(grid, self.header.clone(), Side::Host, self.row_multiple)?;
                carry(
                    net,
                    old.get(level).map(|tier| &tier.data),
                    tiers.last().map(|tier| &tier.data),
                    &data,
                )?;
                tiers.push(Tier::new(&self.mesh, level, data));
            }
        }
        if !is_new {
            return Ok(Vec::new());
        }
        old[kept..].iter().for_each(|tier| tier.data.storage().retire(REPLACED));
        let fields: Vec<_> = tiers.iter().map(|tier| tier.data.clone()).collect();
        self.flat.replace(AnyField::of_levels(&self.mesh.flat(), &fields));
        self.tiers.replace(tiers);
        Ok(self.storages().split_off(kept))
    }
}
