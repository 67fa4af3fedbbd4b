//! A plan between containers, ready to replay. Pieces of fixed size go through a [`Pipe`], and
//! others by mail, each behind its length.

use std::collections::BTreeMap;
use std::ops::Range;

use seamline_blocks::{Rank, Region};
use seamline_case::LinkId;
use seamline_mappings::Plan;

use super::Arrival;
use super::pipe::{CAPACITY, Loads, Pipe};
use super::stock::{Spot, Stock};
use crate::error::Result;
use crate::net::{Net, Scope};

/// The plan of each level.
pub(super) type Plans = BTreeMap<usize, Plan>;

/// A piece that this rank packs.
struct Outgoing {
    spot: Spot,
    cells: Region,
    size: Option<usize>,
}

/// A piece that it unpacks.
struct Incoming {
    sender: Rank,
    spot: Spot,
    arrival: Arrival,
    /// Where it lies in the pipe, or in its sender's last letter.
    bytes: Range<usize>,
}

pub(super) struct Shipment {
    scope: Scope,
    outgoing: BTreeMap<Rank, Vec<Outgoing>>,
    /// By sender, in the order in which each packs them.
    incoming: Vec<Incoming>,
    /// The order of unpacking, which follows the cells so that the rank count plays no part.
    order: Vec<usize>,
    pipe: Option<Pipe>,
    /// The mail that has yet to be unpacked.
    letters: BTreeMap<Rank, Vec<u8>>,
    /// Room for one piece.
    packed: Vec<u8>,
}

impl Shipment {
    /// A shipment by mail. `source` is absent on a rank of a block that only receives.
    pub fn new(scope: Scope, plans: &Plans, source: Option<&Stock>) -> Self {
        let (mut outgoing, mut incoming) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (&level, plan) in plans {
            for (&receiver, pieces) in &plan.outgoing {
                outgoing.entry(receiver).or_default().extend(pieces.iter().map(|piece| {
                    let (spot, cells) = ((level, piece.from.patch as usize), piece.source_items());
                    Outgoing { spot, cells, size: sending(source).fixed_size(spot, cells) }
                }));
            }
            for (&sender, pieces) in &plan.intake.batches {
                incoming.extend(pieces.iter().map(|piece| Incoming {
                    sender,
                    spot: (level, piece.to.patch as usize),
                    arrival: Arrival::new(piece.items, piece.transform),
                    bytes: 0..0,
                }));
            }
        }
        incoming.sort_by_key(|piece| piece.sender);
        let mut order: Vec<_> = (0..incoming.len()).collect();
        order.sort_unstable_by_key(|&n| (incoming[n].spot, incoming[n].arrival.cells));
        let (pipe, letters, packed) = Default::default();
        Self { scope, outgoing, incoming, order, pipe, letters, packed }
    }

    /// The same for many exchanges. If all sizes are fixed, receivers learn them here, once.
    /// Collective over the scope.
    pub fn for_replay(mut self, net: &Net, link: Option<LinkId>) -> Result<Self> {
        // A size that varies counts as one that no pipe holds.
        let size = |piece: &Outgoing| piece.size.unwrap_or(usize::MAX).min(CAPACITY + 1);
        let sizes = |(&peer, pieces): (_, &Vec<_>)| (peer, pieces.iter().map(size).collect());
        let sent: BTreeMap<Rank, Vec<usize>> = self.outgoing.iter().map(sizes).collect();
        let received = net.mail(self.scope, Ok(sent.clone()))?;
        let loads = [&sent, &received].map(|sizes| {
            sizes.iter().map(|(&peer, sizes)| (peer, sizes.iter().sum())).collect::<Loads>()
        });
        let mut overfull =
            [loads.iter().any(|loads| loads.values().sum::<usize>() > CAPACITY).into()];
        net.add_up(self.scope, &mut overfull)?;
        if overfull == [0] {
            let mut end = 0;
            for (piece, size) in self.incoming.iter_mut().zip(received.values().flatten()) {
                piece.bytes = end..end + size;
                end += size;
            }
            self.pipe = Some(Pipe::open(net, self.scope, link, &loads)?);
        }
        Ok(self)
    }

    /// Packs every piece and exchanges them. Collective over the scope.
    pub fn send(&mut self, net: &Net, source: Option<&Stock>) -> Result<()> {
        let Self { outgoing, packed, .. } = self;
        let mut pack = |pieces: &[Outgoing], put: &mut dyn FnMut(&[u8])| {
            pieces.iter().try_for_each(|&Outgoing { spot, cells, size }| {
                sending(source).pack(spot, cells, size, packed).map(|()| put(packed))
            })
        };
        if let Some(pipe) = &mut self.pipe {
            return pipe.send(net, |mut room| {
                let mut put = |bytes: &[u8]| {
                    let next = room.split_off_mut(..bytes.len()).expect("it has its stated size");
                    next.copy_from_slice(bytes);
                };
                outgoing.values().try_for_each(|pieces| pack(pieces, &mut put))
            });
        }
        let mut letters = BTreeMap::<Rank, Vec<u8>>::new();
        let written = outgoing.iter().try_for_each(|(&receiver, pieces)| {
            let letter = letters.entry(receiver).or_default();
            pack(pieces, &mut |bytes| {
                letter.extend_from_slice(&bytes.len().to_le_bytes());
                letter.extend_from_slice(bytes);
            })
        });
        self.letters.extend(letters.remove_entry(&net.rank));
        self.letters.extend(net.mail_bytes(self.scope, written.map(|()| Vec::from_iter(letters)))?);
        for pieces in self.incoming.chunk_by_mut(|a, b| a.sender == b.sender) {
            let (letter, mut end) = (&self.letters[&pieces[0].sender], 0);
            for piece in pieces {
                let len = letter[end..].first_chunk().expect("both ends list the same pieces");
                let start = end + len.len();
                end = start + usize::from_le_bytes(*len);
                piece.bytes = start..end;
            }
        }
        Ok(())
    }

    /// Unpacks what [`Shipment::send`] brought.
    pub fn deliver(&mut self, target: &mut Stock) -> Result<()> {
        let mut pieces = self.order.iter().map(|&n| &self.incoming[n]);
        let mut unpack = |piece: &Incoming, all: &[u8]| {
            target.unpack(piece.spot, &piece.arrival, &all[piece.bytes.clone()])
        };
        let letters = std::mem::take(&mut self.letters);
        match &self.pipe {
            Some(pipe) => pipe.receive(|all| pieces.try_for_each(|piece| unpack(piece, all))),
            None => pieces.try_for_each(|piece| unpack(piece, &letters[&piece.sender])),
        }
    }
}

fn sending(source: Option<&Stock>) -> &Stock {
    source.expect("only a rank of the source's block is asked for pieces")
}
