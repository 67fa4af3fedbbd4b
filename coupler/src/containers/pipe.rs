//! Bytes whose number both ends know, on the mover's routes. Each end is a field of one row, in
//! which the bytes for each peer follow one another.

use std::collections::BTreeMap;
use std::sync::Arc;

use seamline_blocks::{
    AnyField, DataType, Field, FloorPlan, Grid, Header, MAX_INDEX, Patch, Rank, Region, Side, Zone,
};
use seamline_case::LinkId;
use seamline_mappings::{Action, Batches, Piece, Slot, Transform};

use crate::error::Result;
use crate::mover::{Cargo, Exchange, Order, Port, connect};
use crate::net::{Net, Scope};

/// The most bytes that one rank can send, or receive.
pub(super) const CAPACITY: usize = MAX_INDEX as usize;

/// The number of bytes for each peer.
pub(super) type Loads = BTreeMap<Rank, usize>;

pub(super) struct Pipe {
    outbox: Row,
    inbox: Row,
    exchange: Exchange,
}

struct Row {
    field: Field<u8>,
    len: usize,
    batches: Batches,
    /// Where the bytes of each of the batches begin.
    starts: Vec<i32>,
}

impl Row {
    fn new(net: &Net, loads: &Loads) -> Result<Self> {
        let first = |bytes: usize| Region::new([0], [bytes as i32 - 1]);
        let (mut len, mut batches, mut starts) = (0, Batches::new(), Vec::new());
        for (&peer, &bytes) in loads.iter().filter(|(_, bytes)| **bytes > 0) {
            let (slot, transform) = (Slot { patch: 0, part: 0 }, Transform::IDENTITY);
            let piece = Piece { from: slot, to: slot, items: first(bytes), transform };
            batches.insert(peer, Arc::new(vec![piece]));
            starts.push(len as i32);
            len += bytes;
        }
        let cells = first(len.max(1));
        let patch = Patch { zone: 0, cells, rank: net.home.rank };
        let floor_plan = FloorPlan::new(1, vec![Zone::new(cells)], vec![patch])?;
        let grid = Grid::new(net.home.clone(), Arc::new(floor_plan), Vec::new());
        let header = Header::new("packed containers", DataType::U8);
        let field = AnyField::allocate(&grid, header, Side::Host, 1)?.typed()?;
        Ok(Self { field, len, batches, starts })
    }

    fn port(&self) -> Port<'_> {
        Port {
            storage: self.field.storage().clone(),
            batches: &self.batches,
            place: Box::new(|n, _| self.field.place(0, [self.starts[n], 0, 0])),
        }
    }
}

impl Pipe {
    /// Opens the channels for what this rank sends and receives, together with all of the scope.
    pub fn open(
        net: &Net,
        scope: Scope,
        link: Option<LinkId>,
        [sent, received]: &[Loads; 2],
    ) -> Result<Self> {
        let (outbox, inbox) = (Row::new(net, sent)?, Row::new(net, received)?);
        let cargo = Cargo {
            id: 0,
            link,
            values: outbox.field.header().clone(),
            types: (DataType::U8, DataType::U8),
            action: Action::COPY,
            source: Some(outbox.port()),
            target: Some(inbox.port()),
            buffered: false,
        };
        // It runs from start to end at once, as a ghost fill does, and so shares their number.
        let exchange = connect(net, scope, &[Order { cargo: vec![cargo], number: 0 }])?.remove(0);
        Ok(Self { outbox, inbox, exchange })
    }

    /// Has `write` fill the outbox, in order of receiver, and exchanges it.
    pub fn send(&mut self, net: &Net, write: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<()> {
        let Row { field, len, .. } = &self.outbox;
        write(field.write()?.patches().next().expect("it has a row").row_mut([0], *len))?;
        self.exchange.run(net)
    }

    /// Shows `read` what has arrived, in order of sender.
    pub fn receive(&self, read: impl FnOnce(&[u8]) -> Result<()>) -> Result<()> {
        let Row { field, len, .. } = &self.inbox;
        read(field.read()?.patches().next().expect("it has a row").row([0], *len))
    }
}
