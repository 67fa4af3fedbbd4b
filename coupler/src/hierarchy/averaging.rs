//! Averaging a level down. Means are taken where the fine values lie: straight into the level below
//! if that is on the same rank, and otherwise into a buffer that the mover sends.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::sync::Arc;

use seamline_blocks::{AnyField, Header, Intent, Patch, Place, Storage, View, with_type};
use seamline_mappings::levels::restrict;
use seamline_mappings::{Map, Piece, Plan};

use super::transfers::{channels, shadow};
use crate::error::Result;
use crate::links::{array, target_port};
use crate::lone_link::{end, inflow, plan_in_block};
use crate::mover::{Exchange, Port};
use crate::net::Net;

/// The way from one level to the items under it.
pub(super) struct Averaging {
    /// Each piece of this rank's fine patches, where its means go, and whether that is the buffer.
    pieces: Vec<(Piece, Place, bool)>,
    buffer: Arc<Storage>,
    exchange: RefCell<Exchange>,
}

impl Averaging {
    /// Collective.
    pub fn plan(net: &Net, fine: &AnyField, coarse: &AnyField) -> Result<Self> {
        let Header { name, data_type, centring, shape, .. } = fine.header();
        let header =
            Header { centring: *centring, shape: shape.clone(), ..Header::new(name, *data_type) };
        let ends = [&shadow(fine.grid(), coarse.grid())?, coarse.grid()]
            .map(|grid| end(net, &header, grid));
        let mut plans = plan_in_block(net, vec![inflow(0, ends, Map::Same, None)])?;
        let Plan { intake, mut outgoing } = plans.remove(&0).unwrap_or_default();

        let (mut incoming, mut pieces) = (intake.batches.clone(), Vec::new());
        let place = |piece: &Piece| coarse.place(array(coarse, piece.to), piece.items.lo);
        // The kernel writes rows of adjacent values.
        if incoming
            .get(&net.rank)
            .is_some_and(|own| own.iter().all(|piece| place(piece).strides[0] == 1))
        {
            let own = incoming.remove(&net.rank).and(outgoing.remove(&net.rank));
            pieces.extend(
                own.iter().flat_map(|own| own.iter()).map(|piece| (*piece, place(piece), false)),
            );
        }
        let sent = || outgoing.values().flat_map(|pieces| pieces.iter());
        let buffer = Storage::allocate(
            &net.home.arena,
            *data_type,
            sent().map(Piece::source_items),
            header.extras(),
            1,
        )?;
        let in_buffer = |n: usize, piece: &Piece| buffer.place(n, piece.source_items().lo);
        pieces.extend(sent().enumerate().map(|(n, piece)| (*piece, in_buffer(n, piece), true)));
        let source =
            Port { storage: buffer.clone(), batches: &outgoing, place: Box::new(in_buffer) };
        let exchange = channels(net, &header, source, target_port(coarse, &incoming))?.into();
        Ok(Self { pieces, buffer, exchange })
    }

    /// For the fields that it was planned for. Collective.
    pub fn run(&self, net: &Net, fine: &AnyField, coarse: &AnyField) -> Result<()> {
        let (header, grid, zones) =
            (fine.header(), fine.grid(), coarse.grid().floor_plan().zones());
        let _loans = (fine.lend_to_mover(Intent::Read)?, coarse.lend_to_mover(Intent::Write)?);
        let (pieces, buffer) = (&self.pieces, &self.buffer);
        net.home.threads.run(pieces.len(), |n| {
            let (piece, place, is_sent) = &pieces[n];
            let Patch { zone, cells, .. } = grid.patches()[piece.from.patch as usize];
            let ratio = zones[zone as usize].ratio_to(&grid.floor_plan().zones()[zone as usize]);
            let stagger = header.centring.stagger(piece.from.part.into(), grid.dim());
            let (items, target) = (stagger.items(&cells), if *is_sent { buffer } else { coarse.storage() });
            let first = fine.place(array(fine, piece.from), items.lo);
            // SAFETY: both fields are on loan, and no two pieces have the same targets.
            with_type!(header.data_type, T => unsafe {
                let values = View::<T>::new(fine.storage().bases(), first, items, header.extras(), (0, 0));
                let means = View::new(target.bases(), *place, piece.source_items(), header.extras(), (0, 0));
                restrict(&values, &mut means.into_mut(), (ratio, stagger), header.amount.is_extensive());
            });
        });
        self.exchange.borrow_mut().run(net)
    }
}
