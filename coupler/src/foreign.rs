//! What bindings to other languages need beyond the Rust interface: communicators as plain
//! handles, callbacks on whole arrays, and a say in waits and failures.

use seamline_blocks::RawArray;
use seamline_case::status::Cause;
use seamline_mappings::{CustomMap, Donor, Site};

use crate::block::{Block, join_with};
use crate::error::Result;
use crate::links::Delivery;
use crate::net::Comm;
use crate::registry::CustomTransfer;

/// As [`join_with`], for the Fortran handle of a communicator, which `MPI_Comm_c2f` gives.
pub fn join_with_handle(handle: i32) -> Result<Block> {
    join_with(&*Comm::from_handle(handle)?)
}

impl Block {
    /// The Fortran handle of [`Block::comm`], which `MPI_Comm_f2c` turns into a communicator.
    pub fn comm_handle(&self) -> i32 {
        self.session.net.solver.handle()
    }

    /// Leaves MPI running and [`Block::comm`] valid after the block has finished. Says whether
    /// `join` initialised MPI, which is then the caller's to finalise.
    pub fn keep_mpi(&self) -> bool {
        self.session.net.keeps_mpi.set(true);
        self.session.net.started_mpi
    }

    /// As [`Block::map`], for a function that answers many sites at once, in order.
    pub fn map_batches(
        &self,
        name: &str,
        function: impl Fn(&[Site]) -> Result<Vec<Option<Donor>>> + 'static,
    ) -> Result<()> {
        let function = move |sites: &[Site]| function(sites).map_err(|error| error.to_string());
        self.custom_map(name, CustomMap::Function(Box::new(function)))
    }

    /// As [`Block::transfer`], for a function on arrays of any types. An error fails the run.
    pub fn transfer_arrays(
        &self,
        name: &str,
        mut function: impl FnMut(RawArray, RawArray) -> Result<()> + 'static,
    ) -> Result<()> {
        let function = move |delivery: &Delivery<'_>| {
            let (values, target) = delivery.raw();
            function(values, target)
        };
        self.custom_transfer(name, CustomTransfer { types: None, apply: Box::new(function) })
    }

    /// Has `check` called at least every 0.1 s of a long wait. Its error ends the wait and the run.
    pub fn while_waiting(&self, check: impl Fn() -> Result<()> + 'static) {
        self.session.net.interrupt.replace(Some(Box::new(check)));
    }

    /// Fails the run with the solver's own message. The block can then only be dropped.
    pub fn fail(&self, message: &str) {
        self.session.fail(Cause::Own, message);
    }

    /// The window that is being computed, counted from 1.
    pub fn window(&self) -> u64 {
        self.session.clock.get().done + 1
    }
}
