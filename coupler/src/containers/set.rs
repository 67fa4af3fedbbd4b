//! The containers of one name, as the block knows them: how they fill their ghosts, follow a
//! regrid and roll back.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::collections::BTreeMap;
use std::sync::Arc;

use seamline_blocks::{Centring, Grid, Header, Levels, Region};
use seamline_case::LinkId;
use seamline_mappings::{End, Footprint, Intake, Map, PlanError, Transform, array_key};

use super::Arrival;
use super::shipment::Shipment;
use super::stock::{Factory, Spot, Stock};
use crate::error::{Error, Result};
use crate::lone_link::{end, inflow, plan_in_block};
use crate::net::{Net, Scope};
use crate::passenger::{Kind, Passenger};
use crate::registry::Declaration;
use crate::session::Session;

pub(super) struct Set {
    pub header: Header,
    /// How often its levels have changed.
    pub regrids: Cell<u64>,
    grid: Grid,
    factory: RefCell<Box<Factory>>,
    stock: RefCell<Stock>,
    /// What holds for each level until its patches change.
    plans: RefCell<BTreeMap<usize, OfLevel>>,
    /// Each container, packed as the window opened.
    kept: RefCell<Vec<(Spot, Region, Vec<u8>)>>,
}

#[derive(Default)]
struct OfLevel {
    /// What each link writes.
    claims: BTreeMap<usize, Arc<Intake>>,
    fill: Option<Shipment>,
}

fn cells_of(intake: &Intake) -> impl Iterator<Item = (usize, Region)> {
    intake.targets().map(|(slot, cells)| (array_key(Centring::Cell, slot), cells))
}

impl Set {
    pub fn new(
        header: Header,
        grid: Grid,
        levels: Levels,
        mut factory: Box<Factory>,
    ) -> Result<Self> {
        let stock = Stock::make(header.clone(), levels, 0, &mut factory)?.into();
        let (regrids, plans, kept) = Default::default();
        Ok(Self { header, regrids, grid, factory: factory.into(), stock, plans, kept })
    }

    pub fn read(&self) -> Result<Ref<'_, Stock>> {
        self.stock.try_borrow().map_err(|_| self.in_use())
    }

    pub fn write(&self) -> Result<RefMut<'_, Stock>> {
        self.stock.try_borrow_mut().map_err(|_| self.in_use())
    }

    fn in_use(&self) -> Error {
        let name = &self.header.name;
        Error::new(format!(
            "container {name:?} is still open: drop its `read()` or `write()` first"
        ))
    }

    /// The end of a plan on one level of this block.
    pub fn end(&self, net: &Net, grid: &Grid) -> End {
        end(net, &self.header, grid)
    }

    /// Forgets what a link wrote, before it is planned again.
    pub fn release(&self, LinkId(id): LinkId) {
        for level in self.plans.borrow_mut().values_mut() {
            level.claims.remove(&id);
            level.fill = None;
        }
    }

    /// Notes what a link writes on a level, so that ghost fills leave it alone. It refuses cells
    /// that another link writes.
    pub fn claim(
        &self,
        net: &Net,
        LinkId(id): LinkId,
        level: usize,
        intake: &Arc<Intake>,
    ) -> Result<(), PlanError> {
        let mut plans = self.plans.borrow_mut();
        let claims = &mut plans.entry(level).or_default().claims;
        for (&other, theirs) in claims.iter() {
            let theirs: Footprint = cells_of(theirs).collect();
            if let Some(both) = cells_of(intake).find_map(|(n, cells)| theirs.overlap(n, &cells)) {
                let (other, cell) =
                    (net.case.link_name(LinkId(other)), &both.lo[..self.grid.dim()]);
                let problem = format!("{other} also writes cell {cell:?} of {}", self.header.name);
                return Err(PlanError::new(problem, "give the links regions that do not overlap"));
            }
        }
        claims.insert(id, intake.clone());
        Ok(())
    }

    /// Fills the ghosts of one level, and plans that first if need be.
    pub fn fill_ghosts(&self, session: &Session, level: usize) -> Result<()> {
        let (net, mut stock, mut plans) = (&session.net, self.write()?, self.plans.borrow_mut());
        let OfLevel { claims, fill } = plans.entry(level).or_default();
        let fill = match fill {
            Some(fill) => fill,
            None => {
                let mut declaration = Declaration::of("fill_ghosts");
                declaration.add("the container to fill", &self.header.name);
                declaration.add("its layout", format!("{}, level {level}", self.declaration()));
                declaration.check(net)?;
                let grid = stock.grid(level);
                let map = Map::Ghosts(match session.registry.borrow().mesh(&self.grid) {
                    Some(mesh) => mesh.atlases[level].clone(),
                    None => session.surroundings.borrow_mut().plain_atlas(net, grid)?,
                });
                let reserved = claims.values().flat_map(|intake| cells_of(intake)).collect();
                let ends = [grid; 2].map(|grid| self.end(net, grid));
                let plans = plan_in_block(net, vec![inflow(level, ends, map, Some(reserved))])?;
                fill.insert(
                    Shipment::new(Scope::Block, &plans, Some(&stock)).for_replay(net, None)?,
                )
            }
        };
        fill.send(net, Some(&stock))?;
        fill.deliver(&mut stock)
    }
}

impl Passenger for Set {
    fn kind(&self) -> Kind {
        Kind::Container
    }

    fn grid(&self) -> &Grid {
        &self.grid
    }

    fn declaration(&self) -> String {
        let (dim, zones) = (self.grid.dim(), self.grid.floor_plan().zones());
        let (ghosts, first) = (&self.header.ghosts[..dim], zones[0].cells.display(dim));
        format!("a container with ghosts {ghosts:?} on a grid whose first zone is {first}")
    }

    fn check_can_follow(&self) -> Result<()> {
        self.write().map(drop)
    }

    fn follow(&self, net: &Net, levels: &Levels) -> Result<()> {
        let mut old = self.write()?;
        let same = old.levels.shared_with(levels);
        let mut new = Stock::make(
            self.header.clone(),
            levels.clone(),
            same,
            &mut *self.factory.borrow_mut(),
        )?;
        let inflows = (same..old.held.len().min(new.held.len())).map(|level| {
            inflow(level, [&*old, &new].map(|its| self.end(net, its.grid(level))), Map::Same, None)
        });
        let plans = plan_in_block(net, inflows.collect())?;
        let mut shipment = Shipment::new(Scope::Block, &plans, Some(&old));
        shipment.send(net, Some(&old))?;
        shipment.deliver(&mut new)?;
        new.held[..same].swap_with_slice(&mut old.held[..same]);
        *old = new;
        self.regrids.set(self.regrids.get() + 1);
        self.plans.borrow_mut().retain(|&level, _| level < same);
        Ok(())
    }

    fn keep(&self) -> Result<()> {
        let (stock, mut kept) = (self.read()?, self.kept.borrow_mut());
        let wholes = || stock.wholes().filter(|_| self.header.rolls_back);
        kept.resize(wholes().count(), ((0, 0), Region::at([0; 3]), Vec::new()));
        kept.iter_mut().zip(wholes()).try_for_each(|((spot, cells, bytes), whole)| {
            (*spot, *cells) = whole;
            stock.pack(*spot, *cells, None, bytes)
        })
    }

    fn put_back(&self) -> Result<()> {
        let mut stock = self.write()?;
        self.kept.borrow().iter().try_for_each(|(spot, cells, bytes)| {
            stock.unpack(*spot, &Arrival::new(*cells, Transform::IDENTITY), bytes)
        })
    }
}
