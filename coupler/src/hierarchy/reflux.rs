//! The fluxes through the faces between two levels, as each of them has computed those.
#![allow(unsafe_code)]

use std::array::from_fn;
use std::sync::Arc;

use seamline_blocks::{
    AnyField, DataType, Element, Grid, Header, Index, Region, Storage, View, with_type,
};
use seamline_mappings::levels::{Interface, interfaces};
use seamline_mappings::{Piece, Plan};

use super::transfers::{array_of, buffer_port, channels, request, shadow};
use crate::error::Result;
use crate::lone_link::end;
use crate::mover::{Exchange, Port};
use crate::net::Net;

/// The register between one level and the next. It holds fluxes times their steps, in f64.
pub(super) struct Pair {
    interfaces: Vec<Interface>,
    /// For each interface: what the coarse level has added, and what the fine one has.
    coarse: Arc<Storage>,
    arrived: Arc<Storage>,
    /// The fine level's, for each side of each of this rank's fine patches, and the sides that count.
    fine: Arc<Storage>,
    sides: Vec<usize>,
    ratio: Index,
    is_amount: bool,
    exchange: Exchange,
    /// Whether anything has been added since the last correction.
    pub is_pending: bool,
}

/// What a cell of a level gains from a unit of flux through a face across `axis`.
pub(super) fn gain(field: &AnyField, base: &Grid, zone: u32, axis: usize) -> f64 {
    let [its, base] = [field.grid(), base].map(|grid| &grid.floor_plan().zones()[zone as usize]);
    match its.spacing() {
        _ if field.header().amount.is_extensive() => 1.0,
        Some(spacing) => spacing[axis].abs().recip(),
        None => base.ratio_to(its)[axis].into(),
    }
}

/// The index one further along `axis` if `side` is 1.
fn face(mut at: Index, axis: usize, side: usize) -> Index {
    at[axis] += side as i32;
    at
}

impl Pair {
    /// Collective.
    pub fn plan(net: &Net, header: &Header, coarse: &Grid, fine: &Grid) -> Result<Self> {
        let values =
            Header { shape: header.shape.clone(), ..Header::new(&header.name, DataType::F64) };
        let covered = shadow(fine, coarse)?;
        let (interfaces, intake) =
            interfaces(coarse.floor_plan(), &end(net, &values, &covered), net.home.rank);
        let Plan { intake, outgoing } = request(net, intake)?;
        let buffer = |regions: Vec<Region>| {
            Storage::allocate(&net.home.arena, DataType::F64, regions, values.extras(), 1)
        };
        let for_interfaces =
            || buffer(interfaces.iter().map(|interface| interface.cells).collect());
        let mut sides: Vec<_> = outgoing
            .values()
            .flat_map(|all| all.iter())
            .map(|piece| piece.from.patch as usize)
            .collect();
        sides.sort_unstable();
        sides.dedup();
        let ways = 2 * fine.dim();
        let beside =
            |n: &usize| Interface::beside(&covered.patches()[n / ways].cells, n % ways / 2, n % 2);
        let (arrived, sums) = (for_interfaces()?, buffer(sides.iter().map(beside).collect())?);
        let place = |_, piece: &Piece| {
            let array = sides.binary_search(&(piece.from.patch as usize)).expect("it was listed");
            sums.place(array, piece.transform.apply(piece.items.lo))
        };
        let source = Port { storage: sums.clone(), batches: &outgoing, place: Box::new(place) };
        let exchange = channels(net, &values, source, buffer_port(&arrived, &intake.batches))?;
        let ratio = coarse.floor_plan().zones()[0].ratio_to(&fine.floor_plan().zones()[0]);
        let (coarse, is_amount) = (for_interfaces()?, header.amount.is_extensive());
        Ok(Self {
            interfaces,
            coarse,
            arrived,
            fine: sums,
            sides,
            ratio,
            is_amount,
            exchange,
            is_pending: false,
        })
    }

    /// `fluxes` has a view for each axis of each of this rank's coarse patches.
    pub fn add_coarse<T: Element>(&mut self, fluxes: &[View<'_, T>], dim: usize, dt: f64) {
        self.is_pending = true;
        for (n, &Interface { patch, cells, axis, side }) in self.interfaces.iter().enumerate() {
            // SAFETY: the buffer is this pair's, which is borrowed exclusively.
            let (mut sums, flux) =
                (unsafe { array_of::<f64>(&self.coarse, n) }, &fluxes[patch * dim + axis]);
            for c in sums.components() {
                cells.indices().for_each(|at| {
                    sums[(at, c)] += dt * flux[(face(at, axis, 1 - side), c)].to_f64()
                });
            }
        }
    }

    /// As [`Pair::add_coarse`], for the fine patches.
    pub fn add_fine<T: Element>(&mut self, fluxes: &[View<'_, T>], dim: usize, dt: f64) {
        self.is_pending = true;
        for (n, number) in self.sides.iter().enumerate() {
            let (flux, axis, side) = (&fluxes[number / 2], number / 2 % dim, number % 2);
            // SAFETY: as above, and peers read the buffer only during an exchange.
            let mut sums = unsafe { array_of::<f64>(&self.fine, n) };
            let (all, layer) = (flux.valid(), sums.region().lo[axis]);
            let index = [all.lo, all.hi][side][axis];
            let count = self.ratio.iter().product::<i32>() / self.ratio[axis];
            let weight = if self.is_amount { dt } else { dt / f64::from(count) };
            for c in sums.components() {
                all.with_bounds(axis, index, index).indices().for_each(|at| {
                    let cell: Index =
                        from_fn(
                            |n| if n == axis { layer } else { at[n].div_euclid(self.ratio[n]) },
                        );
                    sums[(cell, c)] += weight * flux[(at, c)].to_f64();
                });
            }
        }
    }

    /// Gives the coarse cells of `field` the fine fluxes in place of their own, and starts afresh. Collective.
    pub fn correct(&mut self, net: &Net, field: &AnyField, base: &Grid) -> Result<()> {
        self.exchange.run(net)?;
        with_type!(field.header().data_type, T => {
            let typed = field.typed::<T>()?;
            let mut writer = typed.write()?;
            let mut patches: Vec<_> = writer.patches().collect();
            for (n, &Interface { patch, cells, axis, side }) in self.interfaces.iter().enumerate() {
                // SAFETY: as above.
                let (mut own, fine) = unsafe { (array_of::<f64>(&self.coarse, n), array_of::<f64>(&self.arrived, n)) };
                let values = &mut patches[patch];
                let gain = [-1.0, 1.0][side] * gain(field, base, values.zone(), axis);
                for c in own.components() {
                    cells.indices().for_each(|at| {
                        let change = gain * (fine[(at, c)] - std::mem::take(&mut own[(at, c)]));
                        values[(at, c)] = T::from_f64(values[(at, c)].to_f64() + change);
                    });
                }
            }
        });
        for n in 0..self.fine.arrays() {
            // SAFETY: as above.
            let mut sums = unsafe { array_of::<f64>(&self.fine, n) };
            sums.components()
                .for_each(|c| sums.region().indices().for_each(|at| sums[(at, c)] = 0.0));
        }
        self.is_pending = false;
        Ok(())
    }
}
