//! The last step of the handshake: from the two notes of a pair of ranks to their channels.

use std::collections::BTreeMap;

use seamline_blocks::Rank;
use seamline_blocks::gpu::Kind;
use seamline_mappings::Half;

use super::{Note, Rings, Side};
use crate::error::Result;
use crate::mover::leg::{Leg, copies, flow, load, local};
use crate::mover::room::Room;
use crate::mover::route::{Medium, Route};
use crate::mover::shared::Shared;
use crate::mover::signal::{INBOX_BYTES, Signal, Spot};
use crate::mover::stream::{Carrier, Stream};
use crate::net::{Request, tag};

impl Side<'_> {
    /// Opens this rank's end of each channel with `peer`, and returns the rings that it made.
    pub(super) fn open(
        &mut self,
        half: Half,
        peer: Rank,
        offer: &Note,
        reply: &Note,
    ) -> Result<Rings> {
        let mut channels = BTreeMap::<_, Vec<_>>::new();
        for ((&(cargo, _), source), target) in
            self.peers[half as usize][&peer].links.iter().zip(&offer.lines).zip(&reply.lines)
        {
            let port = cargo.port(half).expect("it has pieces for the peer");
            let route = target.route.expect("the receiver has chosen");
            let leg = Leg { cargo, port, pieces: &port.batches[&peer], source, target };
            channels.entry((route, source.buffered)).or_default().push(leg);
        }
        let (mine, theirs) = if half == Half::Pack { (offer, reply) } else { (reply, offer) };
        let mut rings = reply.rings.clone();
        for (kind @ (route, buffered), legs) in channels {
            let about = (legs[0].cargo.link, peer);
            self.exchange.flows.extend(legs.iter().filter_map(|leg| flow(leg, half, route)));
            let (base, medium) = route.parts();
            let copies_itself =
                matches!((base, half), (Route::Push, Half::Pack) | (Route::Pull, Half::Unpack));
            if medium == Medium::Device && base != Route::Ring && !copies_itself {
                self.exchange.lends = self.net.home.open_gpu().cloned();
            }
            match base {
                Route::Local if half == Half::Unpack => {
                    self.exchange.local.extend(legs.iter().map(local))
                }
                Route::Local => {}
                Route::Split | Route::Push | Route::Pull => {
                    let signal = self.signal(kind, peer, mine, theirs)?;
                    let copies = copies(self.net, &legs, half, route, &signal)?;
                    self.exchange.shared.push(Shared::new(
                        copies,
                        signal,
                        route,
                        half == Half::Unpack,
                        about,
                    ));
                }
                _ => {
                    let load = load(&legs, half, route, buffered);
                    let (depth, bytes) = load.buffers(route);
                    let is_pinned = base == Route::Mpi && load.is_on_device();
                    let memory = if medium == Medium::Device {
                        Some(Kind::Device)
                    } else {
                        is_pinned.then_some(Kind::Pinned)
                    };
                    let allocate = || Room::allocate(self.net, memory, depth * bytes);
                    let (carrier, buffers) = if base == Route::Mpi {
                        let tag = tag::DATA
                            + 2 * (3 * self.order.number as i32 + medium as i32)
                            + i32::from(buffered);
                        (
                            Carrier::Mpi {
                                tag,
                                requests: (0..depth).map(|_| Request::NONE).collect(),
                            },
                            allocate()?,
                        )
                    } else {
                        let signal = self.signal(kind, peer, mine, theirs)?;
                        let buffers = rings.get(&kind).map_or_else(allocate, |&key| {
                            Room::open(self.net, &signal.peer, key)
                        })?;
                        rings.insert(kind, buffers.key(peer == self.net.rank)?);
                        (Carrier::Ring(signal), buffers)
                    };
                    let stream = Stream::new(load, route, carrier, buffers, about);
                    match (half, buffered) {
                        (Half::Pack, true) => self.exchange.posted.push(stream),
                        _ => self.exchange.streams.push(stream),
                    }
                }
            }
        }
        Ok(rings)
    }

    fn signal(
        &self,
        kind: (Route, bool),
        rank: Rank,
        mine: &Note,
        theirs: &Note,
    ) -> Result<Signal> {
        let peer = self.net.node.peer(rank).expect("the route is for neighbours").clone();
        let offset = INBOX_BYTES * (2 * kind.0 as usize + usize::from(kind.1));
        let theirs = Spot(peer.map(theirs.inboxes.0)?, theirs.inboxes.1 + offset);
        Ok(Signal { mine: Spot(self.inboxes.clone(), mine.inboxes.1 + offset), theirs, peer })
    }
}
