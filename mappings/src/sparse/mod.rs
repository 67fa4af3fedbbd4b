//! Maps with weights. All lower to sparse rows over a halo of source values, which the mover brings.
//! A row depends on the two meshes alone, never on their ranks, and so gives the same bits on any.

mod axis;
mod balance;
mod bounds;
mod columns;
mod copies;
mod halo;
mod integral;
mod items;
mod lattice;
mod letter;
mod nearby;
mod post;
mod recipe;
mod register;
mod replay;
mod sheet;
mod transpose;
mod trim;

use std::sync::Arc;

pub use halo::Weighted;
pub use integral::{Integral, Ledger};
pub use items::Items;
pub use post::{Progress, Round, Task, run_together};
pub use register::{Origin, Term};
pub use replay::{Applier, rows_source};
use seamline_blocks::{Header, Rank, Threads};

use self::items::Position;
use crate::error::PlanError;
use crate::plan::Intake;
use crate::stencils::Method;

/// One end of a link, as one rank sees it.
#[derive(Debug)]
pub struct Party {
    /// The field's name in messages.
    pub name: String,
    /// The field's header.
    pub header: Header,
    /// The ranks of its block.
    pub ranks: Arc<[Rank]>,
    /// This rank, which need not be among them.
    pub rank: Rank,
    /// This rank's items.
    pub items: Items,
}

/// Where each target value comes from.
#[derive(Debug)]
pub enum Rule {
    /// The items nearby.
    Near(Method),
    /// The cells that it overlaps.
    Overlap,
    /// The copies of the point with the same id.
    Id,
    /// Terms, of which this rank has a share. For [`Request::takes_shares`], those of a file are
    /// the shares of each source.
    Listed(Vec<Term>, Origin),
    /// The pieces of a map without weights, where both ends are active.
    Masked(Arc<Intake>),
}

/// One rank's part in a link that is to be planned.
#[derive(Debug)]
pub struct Request {
    /// The source and the target.
    pub ends: [Party; 2],
    /// Where each target value comes from.
    pub rule: Rule,
    /// Whether a target without a source takes the nearest, and an amount without a target too.
    pub reaches_out: bool,
    /// Whether an amount without a target is left out, and not an error.
    pub may_drop: bool,
    /// Whether the rows will weight a mean by a `fraction`.
    pub has_fraction: bool,
    /// Whether to check that the ranks that share an id agree on where it lies.
    pub checks_ids: bool,
}

impl Request {
    /// Whether the weights of a file are to be given as the shares of each source.
    pub fn takes_shares([from, to]: [&Header; 2]) -> bool {
        from.amount.is_extensive()
            || (from.amount == seamline_blocks::Amount::Density
                && from.areas.is_some()
                && to.areas.is_some())
    }

    /// The task that plans it, together with those of all other ranks of both blocks.
    pub fn task(self, threads: &Threads) -> Task<'_> {
        Task::new(async move |post| recipe::plan(post, self, threads).await)
    }
}

impl Party {
    /// Whether rows may read an item.
    #[inline]
    fn offers(&self, item: u32) -> bool {
        self.items.is_active(item) && !self.items.is_copy(item)
    }

    /// Whether an item's amount counts towards the field's sum.
    fn gives(&self, item: u32) -> bool {
        self.items.is_active(item) && (!self.items.is_copy(item) || self.header.amount.is_partial())
    }

    fn positions(&self) -> Result<Arc<[Position]>, PlanError> {
        self.items.positions().ok_or_else(|| {
            let help = "give its points `coords`, or its grid bounds or node coordinates";
            PlanError::new(format!("{} has no place in space", self.name), help)
        })
    }

    /// The area of each item: those that were registered, or else the grid's.
    fn areas(&self) -> Result<Vec<f64>, PlanError> {
        let areas =
            self.items.areas.clone().or_else(|| self.items.measures()).ok_or_else(|| {
                let help = "name a field that holds them as its `areas`";
                PlanError::new(
                    format!("{} is a density, but the areas of its items are unknown", self.name),
                    help,
                )
            })?;
        let is_unfit = |&(item, &area): &(u32, &f64)| {
            self.items.is_active(item) && !(area > 0.0 && area.is_finite())
        };
        match (0..).zip(&areas).find(is_unfit) {
            Some((item, area)) => Err(PlanError::new(
                format!("{} of {} has the area {area}", self.items.describe(item), self.name),
                "give each active item a positive area before the start",
            )),
            None => Ok(areas),
        }
    }
}
