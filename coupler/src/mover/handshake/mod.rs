//! Turns plans into channels. Senders say where their values lie; receivers choose the routes and
//! say where theirs go.

mod channels;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use seamline_blocks::gpu::Export;
use seamline_blocks::{DataType, Extent, Header, Mapping, Place, Rank, Storage};
use seamline_case::LinkId;
use seamline_mappings::{Action, Batches, Half, Piece};
use serde::{Deserialize, Serialize};

use super::Exchange;
use super::leg::Line;
use super::room::Key;
use super::route::{Ends, Gpus, Route};
use super::signal::INBOX_BYTES;
use crate::error::Result;
use crate::net::{Net, Scope, is_cuda_aware};

/// The inboxes of one peer: one for each route, buffered or not.
const INBOXES_BYTES: usize = 2 * Route::ALL.len() * INBOX_BYTES;
/// An end on the host is pinned whole for a GPU if a link moves one part in this many of it.
const BULKY: usize = 8;

/// This rank's end of a link.
pub(crate) struct Port<'a> {
    pub storage: Arc<Storage>,
    pub batches: &'a Batches,
    pub place: Box<Locate<'a>>,
}

/// The place of a piece's lowest target item, or of its source. It gets the piece's position among
/// all of its port's.
type Locate<'a> = dyn Fn(usize, &Piece) -> Place + 'a;

/// One link's part in an exchange.
pub(crate) struct Cargo<'a> {
    /// The number by which both ends know it.
    pub id: usize,
    /// The case's link, unless this is a ghost fill.
    pub link: Option<LinkId>,
    /// The shape of the values, and how they turn.
    pub values: Header,
    pub types: (DataType, DataType),
    pub action: Action,
    pub source: Option<Port<'a>>,
    pub target: Option<Port<'a>>,
    /// Whether the source is copied before anything else happens.
    pub buffered: bool,
}

/// What one exchange carries. All ranks of the scope list the same exchanges, some of them empty.
pub(crate) struct Order<'a> {
    pub cargo: Vec<Cargo<'a>>,
    /// Sets its messages apart from those of exchanges that can be under way at the same time.
    pub number: usize,
}

/// What one end of a channel tells the other.
#[derive(Serialize, Deserialize)]
struct Note {
    order: usize,
    /// Whether the writer can map the reader's memory.
    is_neighbour: bool,
    inboxes: (Extent, usize),
    /// Present if any of its ends is on a GPU.
    gpu: Option<GpuCard>,
    /// The receiver's rings.
    rings: Rings,
    lines: Vec<Line>,
}

/// By route, and by whether their links are buffered.
type Rings = BTreeMap<(Route, bool), Key>;

#[derive(Serialize, Deserialize)]
struct GpuCard {
    uuid: [u8; 16],
    sample: Option<Export>,
    has_aware_mpi: bool,
}

type Notes = BTreeMap<Rank, Vec<Note>>;

/// Opens the channels of `orders`, together with all other ranks of the scope.
pub(crate) fn connect(net: &Net, scope: Scope, orders: &[Order<'_>]) -> Result<Vec<Exchange>> {
    let mut sides = net.agree(
        scope,
        orders.iter().map(|order| Side::new(net, order)).collect::<Result<Vec<_>>>(),
    )?;
    let write_all = |sides: &[Side<'_>]| {
        let mut notes = Notes::new();
        for (number, side) in sides.iter().enumerate() {
            side.offers(number).for_each(|(peer, note)| notes.entry(peer).or_default().push(note));
        }
        notes
    };
    let offers = net.mail(scope, Ok(write_all(&sides)))?;
    let mut replies = Notes::new();
    let accepted = offers.into_iter().try_for_each(|(peer, offers)| {
        offers.into_iter().try_for_each(|offer| {
            replies.entry(peer).or_default().push(sides[offer.order].accept(peer, offer)?);
            Ok(())
        })
    });
    let replies = net.mail(scope, accepted.map(|()| replies))?;
    let opened = replies.into_iter().try_for_each(|(peer, replies)| {
        replies.into_iter().try_for_each(|reply| sides[reply.order].confirm(peer, &reply))
    });
    net.agree(scope, opened)?;
    Ok(sides.into_iter().map(|side| side.exchange).collect())
}

/// This rank's side of one exchange while its channels open.
struct Side<'a> {
    net: &'a Net,
    order: &'a Order<'a>,
    /// The peers that this rank sends to, and those that it receives from.
    peers: [BTreeMap<Rank, Contact<'a>>; 2],
    inboxes: Rc<Mapping>,
    exchange: Exchange,
}

/// A peer in one direction.
struct Contact<'a> {
    /// Its place among the inboxes.
    number: usize,
    /// The links shared with it, each with the position of its first piece for this peer.
    links: Vec<(&'a Cargo<'a>, usize)>,
}

impl Cargo<'_> {
    pub(super) fn values_in(&self, pieces: &[Piece]) -> usize {
        let items: usize = pieces.iter().map(|piece| piece.items.len()).sum();
        items * self.values.extras().iter().product::<usize>()
    }

    fn port(&self, half: Half) -> Option<&Port<'_>> {
        if half == Half::Pack { self.source.as_ref() } else { self.target.as_ref() }
    }
}

impl<'a> Side<'a> {
    fn new(net: &'a Net, order: &'a Order<'a>) -> Result<Self> {
        let mut numbers = 0..;
        let peers = [Half::Pack, Half::Unpack].map(|half| {
            let mut peers = BTreeMap::new();
            for cargo in &order.cargo {
                let mut first = 0;
                for (&peer, pieces) in cargo.port(half).into_iter().flat_map(|port| port.batches) {
                    let new =
                        || Contact { number: numbers.next().expect("endless"), links: Vec::new() };
                    peers.entry(peer).or_insert_with(new).links.push((cargo, first));
                    first += pieces.len();
                }
            }
            peers
        });
        let inboxes = Rc::new(net.home.arena.allocate(numbers.start * INBOXES_BYTES)?);
        Ok(Self { net, order, peers, inboxes, exchange: Exchange::default() })
    }

    fn note(&self, order: usize, half: Half, peer: Rank) -> Note {
        let Contact { number, links } = &self.peers[half as usize][&peer];
        let is_neighbour = self.net.node.peer(peer).is_some();
        let is_another = is_neighbour && peer != self.net.rank;
        let line = |&(cargo, first): &(&Cargo<'_>, usize)| {
            let port = cargo.port(half).expect("it has pieces for the peer");
            let places = (first..)
                .zip(&*port.batches[&peer])
                .map(|(n, piece)| (port.place)(n, piece))
                .collect();
            Line {
                id: cargo.id,
                key: port
                    .storage
                    .extent()
                    .map(Key::Arena)
                    .or_else(|| is_another.then(|| port.storage.export())?.map(Key::Device)),
                is_on_device: port.storage.gpu().is_some(),
                places,
                buffered: cargo.buffered,
                route: None,
            }
        };
        let inboxes = (self.inboxes.extent(), number * INBOXES_BYTES);
        let lines: Vec<_> = links.iter().map(line).collect();
        let gpu = self.net.home.open_gpu().filter(|_| lines.iter().any(|line| line.is_on_device));
        let gpu = gpu.map(|gpu| GpuCard {
            uuid: gpu.uuid,
            sample: is_another.then(|| self.net.node.sample(gpu)).flatten(),
            has_aware_mpi: is_cuda_aware(),
        });
        Note { order, is_neighbour, inboxes, gpu, rings: Rings::new(), lines }
    }

    /// What the receiver finds out about its own GPU and the sender's.
    fn gpus(&self, peer: Rank, offer: &Note, reply: &Note) -> Option<Gpus> {
        let (theirs, mine, gpu) =
            (offer.gpu.as_ref()?, reply.gpu.as_ref()?, self.net.home.open_gpu()?);
        let open = || self.net.node.peer(peer)?.import(gpu, &theirs.sample?).ok();
        Some(Gpus {
            are_open: mine.sample.is_some() && open().is_some(),
            // On one GPU the lower rank copies both ways, which saves a change of context.
            receiver_copies: theirs.uuid == mine.uuid && self.net.rank < peer,
            have_aware_mpi: theirs.has_aware_mpi && mine.has_aware_mpi,
        })
    }

    fn offers(&self, order: usize) -> impl Iterator<Item = (Rank, Note)> {
        self.peers[Half::Pack as usize]
            .keys()
            .map(move |&peer| (peer, self.note(order, Half::Pack, peer)))
    }

    /// The receiver's step: chooses the routes, opens its ends, and answers.
    fn accept(&mut self, peer: Rank, offer: Note) -> Result<Note> {
        let mut reply = self.note(offer.order, Half::Unpack, peer);
        let gpus = self.gpus(peer, &offer, &reply).unwrap_or_default();
        let links = &self.peers[Half::Unpack as usize][&peer].links;
        for ((source, target), (cargo, _)) in offer.lines.iter().zip(&mut reply.lines).zip(links) {
            let pieces = cargo.target.iter().map(|port| &port.batches[&peer]);
            let bytes =
                pieces.map(|pieces| cargo.values_in(pieces)).sum::<usize>() * cargo.types.0.size();
            let is_bulky = |line: &Line| !matches!(line.key, Some(Key::Arena(extent)) if bytes * BULKY < extent.bytes());
            assert_eq!(source.id, target.id, "both ends list the same links");
            target.buffered = source.buffered;
            target.route = Some(Route::between(Ends {
                same_rank: peer == self.net.rank,
                neighbours: offer.is_neighbour && reply.is_neighbour,
                buffered: source.buffered,
                mappable: [source.key.is_some(), target.key.is_some()],
                on_device: [source.is_on_device, target.is_on_device],
                is_bulky: is_bulky(source) && is_bulky(target),
                gpus,
            }));
        }
        reply.rings = self.open(Half::Unpack, peer, &offer, &reply)?;
        Ok(reply)
    }

    /// The sender's step.
    fn confirm(&mut self, peer: Rank, reply: &Note) -> Result<()> {
        self.open(Half::Pack, peer, &self.note(reply.order, Half::Pack, peer), reply).map(drop)
    }
}
