//! The solver's side of its containers: declaring them, reaching them, and filling their ghosts.

use std::any::Any;
use std::array::from_fn;
use std::cell::{Ref, RefMut};
use std::marker::PhantomData;
use std::rc::Rc;

use seamline_blocks::{DataType, Grid, Header};

use super::set::Set;
use super::stock::{Factory, Stock};
use super::{Container, ContainerPatch};
use crate::block::Block;
use crate::error::{Error, Result};
use crate::session::Session;

/// Containers that are being described. `build` makes them. Links can name those that are made
/// before the start.
#[must_use]
pub struct ContainersBuilder<'a> {
    block: &'a Block,
    name: String,
    grid: Grid,
    ghosts: Vec<usize>,
    rolls_back: bool,
}

/// One container for each of this rank's patches, on every level of a grid.
pub struct Containers<C> {
    session: Rc<Session>,
    set: Rc<Set>,
    held: PhantomData<C>,
}

/// Containers that are open for reading.
pub struct ContainersReader<'a, C>(Ref<'a, Stock>, PhantomData<C>);

/// Containers that are open for writing.
pub struct ContainersWriter<'a, C>(RefMut<'a, Stock>, PhantomData<C>);

impl Block {
    /// Containers of the solver's own type over a grid, by default without ghosts.
    pub fn containers(&self, name: &str, grid: &Grid) -> ContainersBuilder<'_> {
        let (name, ghosts) = (name.to_owned(), vec![0; grid.dim()]);
        ContainersBuilder { block: self, name, grid: grid.clone(), ghosts, rolls_back: true }
    }
}

impl ContainersBuilder<'_> {
    /// A layer of ghosts this wide on every axis of the grid.
    pub fn ghosts(self, width: usize) -> Self {
        Self { ghosts: vec![width; self.grid.dim()], ..self }
    }

    /// A layer of ghosts with a width for each axis.
    pub fn ghosts_per_axis(self, widths: impl AsRef<[usize]>) -> Self {
        Self { ghosts: widths.as_ref().to_vec(), ..self }
    }

    /// They keep their contents when a window is repeated.
    pub fn no_rollback(self) -> Self {
        Self { rolls_back: false, ..self }
    }

    /// Has `factory` make the container of each of this rank's patches, now and after each regrid.
    pub fn build<C: Container>(
        self,
        mut factory: impl FnMut(&ContainerPatch) -> Result<C> + 'static,
    ) -> Result<Containers<C>> {
        let Self { block: Block { session }, name, grid, ghosts, rolls_back } = self;
        session.check_open()?;
        let refuse = |problem: String| Err(Error::new(format!("container {name:?} {problem}")));
        if grid.points().is_some() || grid.dim() == 0 {
            return refuse("needs a grid of cells, and cannot lie on points".into());
        } else if ghosts.len() != grid.dim() {
            let (widths, dim) = (ghosts.len(), grid.dim());
            return refuse(format!("has {widths} ghost widths, but the grid has {dim} axes"));
        }
        let ghosts =
            from_fn(|axis| ghosts.get(axis).map_or(0, |&n| n.try_into().unwrap_or(i32::MAX)));
        let header = Header { ghosts, rolls_back, ..Header::new(&name, DataType::U8) };
        match header.check(grid.floor_plan()) {
            Err(seamline_blocks::Error::Field { problem, .. }) => return refuse(problem),
            checked => checked?,
        }
        let levels = session.registry.borrow().levels(&grid);
        let factory: Box<Factory> = Box::new(move |patch| Ok(Box::new(factory(patch)?)));
        let set = Rc::new(Set::new(header, grid, levels, factory)?);
        session.registry.borrow_mut().add_passenger(&name, set.clone())?;
        Ok(Containers { session: session.clone(), set, held: PhantomData })
    }
}

impl<C: Container> Containers<C> {
    /// Opens them for reading.
    pub fn read(&self) -> Result<ContainersReader<'_, C>> {
        Ok(ContainersReader(self.set.read()?, PhantomData))
    }

    /// Opens them for writing.
    pub fn write(&self) -> Result<ContainersWriter<'_, C>> {
        Ok(ContainersWriter(self.set.write()?, PhantomData))
    }

    /// Fills each ghost from the cell of the same level that it stands for: in another patch, round
    /// a period, or across a seam between zones. What a link writes is left alone. Collective.
    pub fn fill_ghosts(&self) -> Result<()> {
        let Self { session, set, .. } = self;
        session.together(|| {
            let levels = set.read()?.held.len();
            (0..levels).try_for_each(|level| set.fill_ghosts(session, level))
        })
    }

    /// As [`Containers::fill_ghosts`], on one level.
    pub fn fill_ghosts_on(&self, level: usize) -> Result<()> {
        let Self { session, set, .. } = self;
        session.together(|| {
            let (name, finest) = (&set.header.name, set.read()?.held.len() - 1);
            if level > finest {
                let problem = format!("has no level {level}: its finest is {finest}");
                return Err(Error::new(format!("container {name:?} {problem}")));
            }
            set.fill_ghosts(session, level)
        })
    }
}

impl<C> Clone for Containers<C> {
    fn clone(&self) -> Self {
        Self { session: self.session.clone(), set: self.set.clone(), held: PhantomData }
    }
}

impl<C: Container> ContainersReader<'_, C> {
    /// Each of this rank's patches and its container, level by level in the order of the grid's.
    pub fn patches(&self) -> impl Iterator<Item = (ContainerPatch, &C)> {
        self.0.held.iter().flatten().map(|(patch, held)| {
            (*patch, (&**held as &dyn Any).downcast_ref().expect("its factory made it"))
        })
    }
}

impl<C: Container> ContainersWriter<'_, C> {
    /// As [`ContainersReader::patches`].
    pub fn patches(&mut self) -> impl Iterator<Item = (ContainerPatch, &mut C)> {
        self.0.held.iter_mut().flatten().map(|(patch, held)| {
            (*patch, (&mut **held as &mut dyn Any).downcast_mut().expect("its factory made it"))
        })
    }
}
