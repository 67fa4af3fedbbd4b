//! One rank's share of a set of particles: the loans on its columns, its redistribution, and its
//! rollback. The solver's handle and the links both work through it.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::BTreeMap;
use std::mem::swap;
use std::rc::Rc;
use std::sync::Arc;

use seamline_blocks::particles::{
    Bin, Column, Departures, Layout, Schema, Spot, Store, Table, reduce_rows,
};
use seamline_blocks::{Grid, Levels, Max, Rank, Sum};
use seamline_case::Link;
use serde_bytes::ByteBuf;

use super::ids::{Ids, Used};
use super::total;
use crate::error::{Error, Result};
use crate::net::{Net, Scope};
use crate::passenger::{Kind, Passenger};

/// All that a rollback restores.
#[derive(Clone)]
pub(super) struct State {
    pub store: Store,
    /// Particles outside the grid that a link is going to take.
    pub waiting: Table,
    /// How many particles of all ranks have left for nowhere.
    pub lost: u64,
}

pub(super) struct Set {
    pub schema: Arc<Schema>,
    pub ids: Rc<Ids>,
    pub grid: Grid,
    /// The solver borrows these one by one. They are in the store only while the set is open.
    pub columns: Vec<RefCell<Column>>,
    state: RefCell<State>,
    pub len: Cell<usize>,
    /// Whether a position may have changed since the last redistribution, or can at any time.
    pub is_stirred: Cell<bool>,
    pub is_exposed: Cell<bool>,
    /// Which positions outside the grid each `migrate` link from here takes, once it is open.
    pub exits: RefCell<Vec<Box<Exit>>>,
    kept: RefCell<(State, Used)>,
}

pub(super) type Exit = dyn Fn(Spot) -> bool;

/// The whole set, for a step that adds, removes or moves rows.
pub(super) struct Open<'a> {
    pub state: RefMut<'a, State>,
    set: &'a Set,
}

impl Open<'_> {
    fn swap_columns(&mut self) {
        let pairs = self.state.store.table.columns.iter_mut().zip(&self.set.columns);
        pairs.for_each(|(stored, lent)| swap(stored, &mut lent.borrow_mut()));
    }
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        self.set.len.set(self.state.store.table.len());
        self.swap_columns();
    }
}

impl Set {
    pub fn new(schema: Schema, grid: &Grid, layout: Layout, ids: Rc<Ids>) -> Self {
        let schema = Arc::new(schema);
        let store = Store::new(&schema, Arc::new(layout), grid.home().clone());
        let columns = store.table.columns.iter().cloned().map(RefCell::new).collect();
        let state = State { waiting: store.table.clone(), store, lost: 0 };
        let (len, is_stirred, is_exposed, exits) = Default::default();
        let (kept, state) = (RefCell::new((state.clone(), ids.0.get())), RefCell::new(state));
        Self {
            schema,
            ids,
            grid: grid.clone(),
            columns,
            state,
            len,
            is_stirred,
            is_exposed,
            exits,
            kept,
        }
    }

    /// The error for a column that the solver has open.
    pub fn in_use(&self, column: usize) -> Error {
        let name = &self.schema.columns()[column].0;
        self.schema.error(format!("column {name} is still open: drop it first")).into()
    }

    pub fn open(&self) -> Result<Open<'_>> {
        if let Some(column) = self.columns.iter().position(|its| its.try_borrow_mut().is_err()) {
            return Err(self.in_use(column));
        }
        let mut open = Open { state: self.state.borrow_mut(), set: self };
        open.swap_columns();
        Ok(open)
    }

    pub fn layout(&self) -> Arc<Layout> {
        self.state.borrow().store.layout().clone()
    }

    pub fn bins(&self) -> Vec<Bin> {
        self.state.borrow().store.bins().collect()
    }

    pub fn lost(&self) -> u64 {
        self.state.borrow().lost
    }

    pub fn waiting(&self) -> usize {
        self.state.borrow().waiting.len()
    }

    /// Whether no position can have changed since the last redistribution.
    fn trusts_bins(&self) -> bool {
        !self.is_stirred.get() && !self.is_exposed.get()
    }

    /// Those of some particles outside the grid that a link takes, or may take once it is open.
    fn awaited(&self, net: &Net, outside: &Table) -> Vec<usize> {
        let leads_away = |Link { from, to, transfer, .. }: &&Link| {
            (from.block, from.field.as_str()) == (net.block, self.schema.name())
                && transfer.migrates()
                && !net.members[to.block.0].is_empty()
        };
        let (exits, spots) = (self.exits.borrow(), outside.spots());
        let is_early =
            !outside.is_empty() && exits.len() < net.case.links.iter().filter(leads_away).count();
        (0..outside.len())
            .filter(|&row| is_early || exits.iter().any(|takes| takes(spots(row))))
            .collect()
    }

    /// Brings every particle to its patch, for `call`, together with all ranks of the block.
    /// The inner error is a mistake of the solver's, which all ranks hear of and which changes nothing.
    pub fn redistribute(&self, net: &Net, call: &str) -> Result<Result<Open<'_>>> {
        let found = self
            .open()
            .and_then(|open| Ok((open.state.store.departures(self.trusts_bins())?, open)));
        let (mut outside, mut lost, mut away) = (Table::zeros(&self.schema, 0), 0, 0);
        if let Ok((departures, open)) = &found {
            outside = departures.outside.clone();
            outside.append(&open.state.waiting);
            let awaited = self.awaited(net, &outside);
            (lost, away) = (outside.len() - awaited.len(), departures.away.len());
            outside = outside.select(&awaited);
        }
        let counts = [usize::from(found.is_err()), lost, away].map(|count| Sum(count as f64));
        let seen = self.ids.0.get().seen.map(|serial| Max(serial as f64));
        let mine =
            reduce_rows([].into_iter(), 1, |_| (counts[0], counts[1], counts[2], seen[0], seen[1]));
        let (Sum(mistakes), Sum(lost), Sum(away), Max(added), Max(sampled)) =
            total(net, &format!("{}.{call}", self.schema.name()), mine)?.result();
        let found = if mistakes > 0.0 { net.agree(Scope::Block, found) } else { found };
        let (departures, mut open) = match found {
            Ok(found) => found,
            Err(mistake) => return Ok(Err(mistake)),
        };
        let letters = if away > 0.0 { trade(net, &departures)? } else { Vec::new() };
        open.state.store.receive(departures, letters.into_iter().map(|(_, bytes)| bytes));
        open.state.waiting = outside;
        open.state.lost += lost as u64;
        self.ids.skip(net, [added as u64, sampled as u64]);
        self.is_stirred.set(false);
        Ok(Ok(open))
    }
}

/// Sends off the departures for other ranks of the block, and gives what those have sent.
pub(super) fn trade(net: &Net, departures: &Departures) -> Result<Vec<(Rank, Vec<u8>)>> {
    let letter =
        |(rank, table): (&Rank, &Table)| (net.block_ranks()[rank.0 as usize], table.pack());
    net.mail_bytes(Scope::Block, Ok(departures.away.iter().map(letter).collect()))
}

/// Has a store take other patches, together with all ranks of the block.
pub(super) fn lay_out(net: &Net, store: &mut Store, layout: Arc<Layout>) -> Result<()> {
    let mut outbox = BTreeMap::<Rank, Vec<_>>::new();
    for (seat, bytes) in store.bequests(&layout) {
        let rank = net.block_ranks()[layout.patch(seat).rank.0 as usize];
        outbox.entry(rank).or_default().push((seat, ByteBuf::from(bytes)));
    }
    let bequests = net.mail(Scope::Block, Ok(outbox))?.into_values().flatten();
    store.lay_out(layout, bequests.map(|(seat, bytes)| (seat, bytes.into_vec())));
    Ok(())
}

impl Passenger for Set {
    fn kind(&self) -> Kind {
        Kind::Particles
    }

    fn grid(&self) -> &Grid {
        &self.grid
    }

    fn declaration(&self) -> String {
        let columns = self.schema.columns().iter().map(|(name, its)| format!("{name} ({its})"));
        let columns = columns.collect::<Vec<_>>().join(", ");
        format!("particles with {columns}, and the vectors {:?}", self.schema.vectors())
    }

    fn check_can_follow(&self) -> Result<()> {
        Ok(self.open()?.state.store.departures(self.trusts_bins()).map(drop)?)
    }

    fn follow(&self, net: &Net, levels: &Levels) -> Result<()> {
        let layout = Arc::new(Layout::of(levels.grids()));
        let is_redealt = layout.redeals(&self.layout());
        lay_out(net, &mut net.agree(Scope::Block, self.open())?.state.store, layout)?;
        // One rank would have had nothing to deal, and no redistribution either.
        if is_redealt {
            return Ok(());
        }
        self.is_stirred.set(true);
        self.redistribute(net, "regrid")?.map(drop)
    }

    fn keep(&self) -> Result<()> {
        self.kept.replace((self.open()?.state.clone(), self.ids.0.get()));
        Ok(())
    }

    fn put_back(&self) -> Result<()> {
        let (state, used) = &*self.kept.borrow();
        *self.open()?.state = state.clone();
        self.ids.0.set(*used);
        self.is_stirred.set(true);
        Ok(())
    }
}
