//! Deposits and gathers over the ranks of a block: the kernels of `seamline_blocks`, and between
//! them the mail that takes the rim of each tile to the patches round it.

use std::collections::BTreeMap;

use seamline_blocks::particles::{Layout, Mesh, Parcel, Seat, Shape, Store};
use seamline_blocks::{self as blocks, Rank};

use super::handle::Particles;
use super::{column, real_attribute};
use crate::error::Result;
use crate::field::AnyField;
use crate::net::{Net, Scope};

impl Particles {
    /// Sets a field of the same grid to the particles' amounts in a column, or without one to their
    /// number. A density gets them for each volume. It redistributes first. Collective.
    pub fn deposit<'a>(
        &self,
        column: impl Into<Option<&'a str>>,
        field: &AnyField,
        shape: Shape,
    ) -> Result<()> {
        self.spread(column.into(), field, shape, true)
    }

    /// As [`Particles::deposit`], adding to what the field holds.
    pub fn accumulate<'a>(
        &self,
        column: impl Into<Option<&'a str>>,
        field: &AnyField,
        shape: Shape,
    ) -> Result<()> {
        self.spread(column.into(), field, shape, false)
    }

    fn spread(
        &self,
        name: Option<&str>,
        field: &AnyField,
        shape: Shape,
        clears: bool,
    ) -> Result<()> {
        let column = name.map(|name| column(&self.set.schema, name)).transpose()?;
        let levels = self.beneath(field)?;
        let mesh = Mesh::new(&levels, shape, true)?;
        let open = self.settled(&format!("deposit({}, {shape:?})", field.header().name))?;
        self.session
            .together(|| deposit(&self.session.net, &open.state.store, column, mesh, clears))
    }

    /// Sets a column to the value of a field of the same grid at each particle, with the weights of
    /// a deposit. It redistributes first. Collective.
    pub fn gather(&self, field: &AnyField, column: &str, shape: Shape) -> Result<()> {
        let column = real_attribute(&self.set.schema, column)?;
        let levels = self.beneath(field)?;
        let mesh = Mesh::new(&levels, shape, false)?;
        let mut open = self.settled(&format!("gather({}, {shape:?})", field.header().name))?;
        self.session.together(|| gather(&self.session.net, &mut open.state.store, column, mesh))
    }

    /// The levels of a field, which must have the patches that the particles have.
    pub(super) fn beneath(&self, field: &AnyField) -> Result<Vec<blocks::AnyField>> {
        let levels = field.on_levels();
        if Layout::of(levels.iter().map(blocks::AnyField::grid)).is_like(&self.set.layout()) {
            return Ok(levels);
        }
        let name = &field.header().name;
        let problem =
            format!("field {name} lies on other patches: use one grid for both, or a link");
        Err(self.set.schema.error(problem).into())
    }
}

/// Deposits binned particles, together with all ranks of the block.
pub(super) fn deposit(
    net: &Net,
    store: &Store,
    column: Option<usize>,
    mesh: Mesh<'_>,
    clears: bool,
) -> Result<()> {
    let rims = post(net, store, mesh.deposit(store, column, clears), Parcel::patch)?;
    Ok(mesh.add(store, rims)?)
}

/// Gathers to binned particles, together with all ranks of the block.
pub(super) fn gather(net: &Net, store: &mut Store, column: usize, mesh: Mesh<'_>) -> Result<()> {
    let requests = post(net, store, Ok(mesh.requests(store)), Parcel::patch)?;
    let rims = post(net, store, mesh.answer(store, requests), Parcel::tile)?;
    Ok(mesh.gather(store, column, rims)?)
}

/// Takes each parcel to the rank of one of its two patches.
fn post(
    net: &Net,
    store: &Store,
    parcels: blocks::Result<Vec<Parcel>>,
    address: fn(&Parcel) -> Seat,
) -> Result<Vec<Parcel>> {
    let outbox = parcels.map_err(Into::into).map(|parcels| {
        let mut outbox = BTreeMap::<Rank, Vec<Parcel>>::new();
        for parcel in parcels {
            let rank = store.layout().patch(address(&parcel)).rank;
            outbox.entry(net.block_ranks()[rank.0 as usize]).or_default().push(parcel);
        }
        outbox
    });
    Ok(net.mail(Scope::Block, outbox)?.into_values().flatten().collect())
}
