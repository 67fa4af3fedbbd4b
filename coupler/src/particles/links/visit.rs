//! `deposit` and `gather` over a link. A copy of each particle's position visits the field's block,
//! where the transfer is the same as within one: so the shape has the size of the field's cells.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use seamline_blocks::particles::{Layout, Mesh, Schema, Shape, Store, Table, Window};
use seamline_blocks::{AnyField, Centring, DataType, Rank};
use seamline_case::{End, Link, Map, ParticleTransfer, Transfer};

use super::Meeting;
use super::ends::layout_of;
use super::route::Route;
use crate::error::Result;
use crate::links::Courier;
use crate::net::Net;
use crate::particles::set::{Set, lay_out, trade};
use crate::particles::transfers::{deposit, gather};
use crate::particles::{column, real_attribute};
use crate::registry::Registry;

/// The id of a visitor is the rank that it came from, and below that its row there.
const ROW_BITS: u32 = 39;

/// The latest visitors of the links that deposit on one field together, by field and link.
pub(in crate::particles) type Deposits =
    RefCell<BTreeMap<String, BTreeMap<usize, (Store, Shape, Window)>>>;

pub(super) struct Visit {
    meeting: Meeting,
    deposits: bool,
    shape: Shape,
    /// The particles and their column, in the block that has them.
    particles: Option<(Rc<Set>, Option<usize>)>,
    /// The field's end, and its patches.
    host: End,
    layout: Arc<Layout>,
    route: Route,
    visitors: Arc<Schema>,
    /// Whether another link deposits on the same field, so that both must be kept.
    is_shared: bool,
}

impl Visit {
    pub fn open(
        net: &Net,
        registry: &Registry,
        meeting: Meeting,
        shape: Shape,
        deposits: bool,
    ) -> Result<Self> {
        let link @ Link { from, to, .. } = &meeting.link;
        let (home, host) = if deposits { (from, to) } else { (to, from) };
        let particles = meeting.at(net, home, || {
            let (set, name) = meeting.particles(net, registry, home)?;
            let found = match (name, deposits) {
                (None, true) => Ok(None),
                (None, false) => Err(set.schema.error("a gather needs a column to write").into()),
                (Some(name), true) => column(&set.schema, name).map(Some),
                (Some(name), false) => real_attribute(&set.schema, name).map(Some),
            };
            Ok((set, found.map_err(|cause| meeting.misfit(net, home, cause))?))
        })?;
        let layout = meeting.at(net, host, || {
            let levels = meeting.field(net, registry, host, &host.field)?;
            Mesh::new(&levels, shape, deposits)
                .map_err(|cause| meeting.misfit(net, host, cause))?;
            match levels[0].header().centring {
                centring if centring == Centring::Cell || link.map == Map::Same => {
                    Ok(layout_of(&levels))
                }
                other => Err(meeting.misfit(
                    net,
                    host,
                    format!("it lies on {other}, but an `index` map of particles joins cells"),
                )),
            }
        })?;
        let set = meeting.introduce(net, home, particles.as_ref().map(|its| &its.0))?;
        let field = meeting.introduce_field(net, host, layout)?;
        let ends = if deposits { [&set, &field] } else { [&field, &set] };
        let route = Route::new(net, &meeting, ends, false)?;
        let route = if deposits { route } else { route.reversed() };
        let mut visitors = Schema::new(&set.name, &field.plans[0], DataType::F64);
        visitors.add("value", DataType::F64)?;
        let sets_it = |other: &&Link| {
            matches!(
                other.transfer,
                Transfer::Particles(ParticleTransfer::Deposit { accumulates: false, .. })
            ) && (other.to.block, &other.to.field) == (to.block, &to.field)
        };
        let is_shared = net.case.links.iter().filter(sets_it).count() > 1;
        let (host, layout, visitors) = (host.clone(), field.layout(), Arc::new(visitors));
        Ok(Self { meeting, deposits, shape, particles, host, layout, route, visitors, is_shared })
    }

    /// The column of the visitors that holds what they bring or fetch.
    fn value(&self) -> usize {
        self.visitors.attributes().start
    }

    /// A visitor for each particle that the map covers, and the rank for each.
    fn embark(
        &self,
        net: &Net,
        table: &Table,
        column: Option<usize>,
    ) -> Result<(Table, Vec<Rank>)> {
        let (spots, mut strays, mut going) = (table.spots(), Vec::new(), Vec::new());
        for row in 0..table.len() {
            let Some(landing) = self.route.land(spots(row), &self.layout, DataType::F64) else {
                continue;
            };
            match landing.seat {
                Some(seat) => going.push((row, landing.spot, self.layout.patch(seat).rank)),
                None => strays.push(table.ids()[row]),
            }
        }
        self.meeting.check_strays(net, &strays)?;
        let mut visitors = Table::zeros(&self.visitors, going.len());
        let amounts = column.map(|column| table.columns[column].values());
        for (n, &(row, spot, _)) in going.iter().enumerate() {
            visitors.columns[Schema::ID].typed_mut()[n] =
                i64::from(net.home.rank.0) << ROW_BITS | row as i64;
            visitors.set_spot(n, spot);
            visitors.columns[self.value()].set(n, amounts.map_or(1.0, |amounts| amounts.get(row)));
        }
        Ok((visitors, going.into_iter().map(|(_, _, rank)| rank).collect()))
    }

    /// Sets the field to the sum of the latest visitors of all its links, in the order of the case file.
    fn deposit_with_others(
        &self,
        net: &Net,
        registry: &Registry,
        visitors: Store,
        mesh: Mesh<'_>,
    ) -> Result<()> {
        let mut fields = registry.particles.deposits.borrow_mut();
        let all = fields.entry(self.host.field.clone()).or_default();
        all.insert(self.meeting.id.0, (visitors, mesh.shape, mesh.window));
        for (store, _, window) in all.values_mut() {
            if !store.layout().is_like(&self.layout) {
                lay_out(net, store, self.layout.clone())?;
                let departures = store.departures(false)?;
                let letters = trade(net, &departures)?;
                store.receive(departures, letters.into_iter().map(|(_, bytes)| bytes));
            }
            Mesh { window: *window, ..mesh }.clear(store)?;
        }
        all.values().try_for_each(|&(ref store, shape, window)| {
            deposit(net, store, Some(self.value()), Mesh { shape, window, ..mesh }, false)
        })
    }

    fn transfer(
        &self,
        net: &Net,
        store: &mut Store,
        column: Option<usize>,
        mesh: Mesh<'_>,
    ) -> Result<()> {
        match column.filter(|_| !self.deposits) {
            Some(column) => gather(net, store, column, mesh),
            None => deposit(net, store, column, mesh, !self.meeting.link.transfer.accumulates()),
        }
    }

    /// Takes the visitors to the field, and for a gather, back again.
    fn visit(
        &self,
        net: &Net,
        registry: &Registry,
        mut home: Option<(&mut Store, Option<usize>)>,
        mesh: Option<Mesh<'_>>,
    ) -> Result<()> {
        let cargo = home.as_ref().map(|(store, column)| self.embark(net, &store.table, *column));
        let arrived = self.meeting.ship(net, self.host.block, cargo.transpose())?;
        let mut answers = None;
        if let Some(mesh) = mesh {
            let mut visitors = Store::new(&self.visitors, self.layout.clone(), net.home.clone());
            visitors.receive(visitors.departures(true)?, arrived);
            if self.is_shared && self.deposits {
                return self.deposit_with_others(net, registry, visitors, mesh);
            }
            self.transfer(net, &mut visitors, Some(self.value()), mesh)?;
            let ranks =
                visitors.table.ids().iter().map(|id| Rank((id >> ROW_BITS) as u32)).collect();
            answers = Some((visitors.table, ranks));
        }
        if self.deposits {
            return Ok(());
        }
        let mut back = Table::zeros(&self.visitors, 0);
        self.meeting
            .ship(net, self.meeting.link.to.block, Ok(answers))?
            .for_each(|bytes| back.unpack(&bytes));
        if let Some((store, Some(column))) = &mut home {
            for (id, value) in back.ids().iter().zip(back.columns[self.value()].values().typed()) {
                store.table.columns[*column].set(*id as usize % (1 << ROW_BITS), *value);
            }
        }
        Ok(())
    }
}

impl Courier for Visit {
    fn fire(&mut self, net: &Net, registry: &Registry, time: f64) -> Result<()> {
        let (host, is_host) = (&self.host, self.host.block == net.block);
        let levels =
            is_host.then(|| self.meeting.field(net, registry, host, &host.field)).transpose()?;
        self.meeting.refresh(
            net,
            host.block,
            &mut self.layout,
            levels.as_deref().map(layout_of),
        )?;
        let mesh = levels
            .as_deref()
            .map(|levels| Mesh::new(levels, self.shape, self.deposits))
            .transpose()?;
        let mesh = mesh.map(|mesh| Mesh { window: self.route.windows()[1], ..mesh });
        let mut open =
            self.particles.as_ref().map(|(set, _)| set.redistribute(net, "link")?).transpose()?;
        let home = open
            .as_mut()
            .zip(self.particles.as_ref())
            .map(|(open, its)| (&mut open.state.store, its.1));
        match (home, mesh) {
            // On their own patches, particles need no visitors.
            (Some((store, column)), Some(mesh @ Mesh { window: None, .. }))
                if store.layout().is_like(&self.layout) && !self.is_shared =>
            {
                self.transfer(net, store, column, mesh)?
            }
            (home, mesh) => self.visit(net, registry, home, mesh)?,
        }
        let written = levels.iter().flatten().filter(|_| self.deposits);
        written.map(AnyField::storage).for_each(|storage| storage.set_time_stamp(time));
        Ok(())
    }
}
