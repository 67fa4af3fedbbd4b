//! One link between two ranks, once both have said where their values lie, and what it is lowered
//! to on each route. Both ends lower the same moves, and so agree on every chunk and segment.

use std::sync::Arc;

use seamline_blocks::Place;
use seamline_mappings::{Half, Move, Piece, Program, Segmenter};
use serde::{Deserialize, Serialize};

use super::room::{Key, Room};
use super::route::{Flow, Route};
use super::shared::Copy;
use super::signal::Signal;
use super::stream::{Load, segments};
use super::{Cargo, Local, Port};
use crate::error::Result;
use crate::net::Net;

/// What one end tells the other about one link.
#[derive(Serialize, Deserialize)]
pub(super) struct Line {
    pub id: usize,
    /// The way to its storage, if a neighbour can have one.
    pub key: Option<Key>,
    pub is_on_device: bool,
    pub places: Vec<Place>,
    pub buffered: bool,
    /// The receiver's choice.
    pub route: Option<Route>,
}

/// One link between two ranks, once both have spoken.
pub(super) struct Leg<'a> {
    pub cargo: &'a Cargo<'a>,
    pub port: &'a Port<'a>,
    pub pieces: &'a [Piece],
    pub source: &'a Line,
    pub target: &'a Line,
}

impl Leg<'_> {
    fn values(&self) -> usize {
        self.cargo.values_in(self.pieces)
    }

    fn moves(&self) -> impl Iterator<Item = Move> {
        let places = self.source.places.iter().zip(&self.target.places);
        let moves = |(piece, (from, to)): (_, (&Place, &Place))| {
            Move::of_piece(piece, &self.cargo.values, *from, *to)
        };
        self.pieces.iter().zip(places).flat_map(moves)
    }
}

pub(super) fn flow(leg: &Leg<'_>, half: Half, route: Route) -> Option<Flow> {
    let bytes = leg.values() * leg.cargo.types.0.size();
    Some(Flow { link: leg.cargo.link?, route, bytes, is_incoming: half == Half::Unpack })
}

pub(super) fn local(leg: &Leg<'_>) -> Local {
    let Cargo { source, types, action, .. } = leg.cargo;
    let source = source.as_ref().expect("this rank is the sender too").storage.clone();
    let target = leg.port.storage.clone();
    let program = match Arc::ptr_eq(&source, &target) && target.extent().is_some() {
        true => Program::within(types.1, leg.moves()),
        false => Program::new(*types, leg.moves()),
    };
    Local { program, ends: [source, target], action: *action }
}

/// The copies that this rank can do on a one-copy route.
pub(super) fn copies(
    net: &Net,
    legs: &[Leg<'_>],
    half: Half,
    route: Route,
    signal: &Signal,
) -> Result<Vec<Copy>> {
    let is_idle =
        matches!((route.base(), half), (Route::Push, Half::Unpack) | (Route::Pull, Half::Pack));
    let copy = |leg: &Leg<'_>| {
        let theirs = if half == Half::Pack { leg.target } else { leg.source };
        Ok(Copy {
            program: Program::for_two(leg.cargo.types, leg.values(), leg.moves()),
            action: leg.cargo.action,
            mine: leg.port.storage.clone(),
            theirs: Room::open(net, &signal.peer, theirs.key.expect("the route maps it"))?,
        })
    };
    legs.iter().filter(|_| !is_idle).map(copy).collect()
}

pub(super) fn load(legs: &[Leg<'_>], half: Half, route: Route, buffered: bool) -> Load {
    let mut segmenter = Segmenter::new(half, segments(route).0);
    legs.iter().enumerate().for_each(|(n, leg)| segmenter.add(n, leg.cargo.types, leg.moves()));
    let ends = legs.iter().map(|leg| (leg.port.storage.clone(), leg.cargo.action)).collect();
    Load { half, segments: segmenter.finish(), ends, buffered }
}
