//! A block: one solver program's handle on the job.

use std::rc::Rc;

use mpi::topology::SimpleCommunicator;
use seamline_blocks::{Element, View, ViewMut};
use seamline_mappings::{CustomMap, Donor, Site};

use crate::error::{Error, Result};
use crate::field::AnyField;
use crate::hierarchy::Tiered;
use crate::links::typed_transfer;
use crate::mover::Traffic;
use crate::registry::{CustomTransfer, insert_new};
use crate::session::Session;

/// One solver's part in a coupled job. It stays on the thread that joined.
///
/// Calls marked collective are made by every rank of the block, in the same order.
pub struct Block {
    pub(crate) session: Rc<Session>,
}

/// Joins the job that this program was started in. It initialises MPI unless the solver has.
pub fn join() -> Result<Block> {
    Ok(Block { session: Rc::new(Session::join(None)?) })
}

/// As [`join`], for a solver that has already split off the communicator of its own ranks.
pub fn join_with(comm: &SimpleCommunicator) -> Result<Block> {
    Ok(Block { session: Rc::new(Session::join(Some(comm))?) })
}

impl Block {
    /// The block's name in the case file.
    pub fn name(&self) -> &str {
        self.session.net.name()
    }

    /// This rank's number in the block.
    pub fn rank(&self) -> usize {
        self.session.net.home.rank.0 as usize
    }

    /// The number of ranks in the block.
    pub fn size(&self) -> usize {
        self.session.net.block_ranks().len()
    }

    /// The number of threads that loops and copies use.
    pub fn threads(&self) -> usize {
        self.session.net.home.threads.count()
    }

    /// The block's ranks, for the solver to use in place of `MPI_COMM_WORLD`.
    pub fn comm(&self) -> &SimpleCommunicator {
        self.session.net.solver.inner()
    }

    /// The run directory.
    pub fn output(&self) -> &std::path::Path {
        &self.session.net.case.run.output
    }

    /// The fields that declared this group before the start, in order of name.
    pub fn group(&self, group: &str) -> Vec<AnyField> {
        let registry = self.session.registry.borrow();
        let members = registry
            .fields
            .values()
            .filter(|field| field.header().groups.iter().any(|g| g == group));
        members
            .map(|field| {
                let name = &field.header().name;
                let (data, tiered) =
                    registry.stacks.get(name).map_or((field, None), |(stack, handle)| {
                        (handle, Some(Tiered { stack: stack.clone(), level: None }))
                    });
                AnyField::new(&self.session, data.clone(), registry.fills[name].clone())
                    .with_tiers(tiered)
            })
            .collect()
    }

    /// Registers the function behind `map = { custom = name }`. It gives the source of each target
    /// item that has one, and runs only while planning.
    pub fn map(
        &self,
        name: &str,
        function: impl Fn(Site) -> Option<Donor> + 'static,
    ) -> Result<()> {
        self.map_batches(name, move |sites| Ok(sites.iter().map(|&site| function(site)).collect()))
    }

    /// As [`Block::map`], from a table of targets and sources. Each rank gives any share of it.
    pub fn map_table(
        &self,
        name: &str,
        rows: impl IntoIterator<Item = (Site, Donor)>,
    ) -> Result<()> {
        self.custom_map(name, CustomMap::Table(rows.into_iter().collect()))
    }

    pub(crate) fn custom_map(&self, name: &str, map: CustomMap) -> Result<()> {
        self.check_registering("map", name)?;
        let mut registry = self.session.registry.borrow_mut();
        if registry.rows.contains_key(name) {
            return Err(Error::new(format!("this block already has a map named {name:?}")));
        }
        insert_new(&mut registry.maps, "map", name, map)
    }

    /// Registers the function behind `transfer = { custom = name }`, in the target's block. At each
    /// exchange it gets the source's values, unconverted but laid on the target's indices, and the
    /// target, box by box.
    pub fn transfer<S: Element, T: Element>(
        &self,
        name: &str,
        function: impl FnMut(&View<'_, S>, &mut ViewMut<'_, T>) + 'static,
    ) -> Result<()> {
        self.custom_transfer(name, typed_transfer(function))
    }

    pub(crate) fn custom_transfer(&self, name: &str, transfer: CustomTransfer) -> Result<()> {
        self.check_registering("transfer", name)?;
        insert_new(&mut self.session.registry.borrow_mut().transfers, "transfer", name, transfer)
    }

    pub(crate) fn check_registering(&self, kind: &str, name: &str) -> Result<()> {
        self.session.check_open()?;
        match self.session.has_started() {
            true => Err(Error::new(format!(
                "{kind} {name:?} comes too late: register it before the start"
            ))),
            false => Ok(()),
        }
    }

    /// Promises, before the start, that the solver can repeat a window, which `[[iterate]]` needs.
    /// Seamline then puts the time and the fields back, and the solver any other state.
    pub fn repeatable(&self) -> Result<()> {
        self.session.check_open()?;
        let mut registry = self.session.registry.borrow_mut();
        if self.session.has_started() && !registry.is_repeatable {
            return Err(Error::new("`repeatable` comes too late: call it before the start"));
        }
        registry.is_repeatable = true;
        Ok(())
    }

    /// Checks the links against what all blocks declared, plans them, and fires them once.
    /// Collective.
    pub fn start(&self) -> Result<()> {
        self.session.start()
    }

    /// Whether any window is left.
    pub fn running(&self) -> bool {
        self.session.clock.get().is_running()
    }

    /// The time left in this window: the longest step that [`Block::advance`] takes.
    pub fn max_dt(&self) -> f64 {
        self.session.clock.get().left()
    }

    /// Reports a step of `dt`. One that ends a window exchanges what is due, and goes back to the
    /// window's start if that is to be repeated. Collective.
    pub fn advance(&self, dt: f64) -> Result<()> {
        self.session.advance(dt)
    }

    /// The simulated time.
    pub fn time(&self) -> f64 {
        self.session.clock.get().time()
    }

    /// How often the current window has been begun, which is 1 outside `[[iterate]]`.
    pub fn iteration(&self) -> u32 {
        self.session.iteration.get()
    }

    /// Gives the targets of links that are linear in time their values at `t`, within this window.
    pub fn read_at(&self, t: f64) -> Result<()> {
        self.session.read_at(t)
    }

    /// Fires the manual links of this name. Collective.
    pub fn exchange(&self, name: &str) -> Result<()> {
        self.start_exchange(name)?;
        self.finish_exchange(name)
    }

    /// Sends the sources of the manual links of this name, as they stand. The solver may then do
    /// anything with any field until [`Block::finish_exchange`]. Collective.
    pub fn start_exchange(&self, name: &str) -> Result<()> {
        self.session.exchange(name, true)
    }

    /// Writes the targets of the exchange that was started. Collective.
    pub fn finish_exchange(&self, name: &str) -> Result<()> {
        self.session.exchange(name, false)
    }

    /// What each link brings to this rank in one exchange, and by which route.
    pub fn traffic(&self) -> Vec<Traffic> {
        self.session.traffic()
    }

    /// Leaves the job, and finalises MPI if `join` initialised it. Dropping the block does the
    /// same. Before the last window is over, either fails the run. Collective.
    pub fn finish(self) -> Result<()> {
        self.session.finish()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // A failure has reached the status page and the other ranks, and nobody is left to ask.
        let _ = self.session.finish();
    }
}
