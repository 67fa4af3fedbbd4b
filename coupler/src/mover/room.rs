//! Memory that a channel uses beside this rank's fields: its buffers, or the peer's field.

use std::rc::Rc;
use std::sync::Arc;

use seamline_blocks::gpu::{Buffer, Export, Gpu, Import, Kind};
use seamline_blocks::{Extent, Mapping};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::net::{Net, Peer};

#[derive(Clone)]
pub(super) enum Room {
    /// In the arena of this rank or of a neighbour.
    Arena(Rc<Mapping>),
    /// This rank's, on its GPU or pinned.
    Pool(Rc<Buffer>),
    /// On a neighbour's GPU, so far into an allocation.
    Foreign(Rc<Import>, usize),
    /// On the GPU, and held by the other end of a channel from this rank to itself.
    Own(usize),
}

/// What leads the other end of a channel to a room.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Key {
    Arena(Extent),
    Device(Export),
    Own(usize),
}

impl Room {
    /// In the arena, or else in memory of one of the GPU's kinds.
    pub fn allocate(net: &Net, kind: Option<Kind>, bytes: usize) -> Result<Self> {
        Ok(match kind {
            None => Self::Arena(Rc::new(net.home.arena.allocate(bytes)?)),
            Some(kind) => Self::Pool(Rc::new(net.home.gpu()?.allocate(kind, bytes)?)),
        })
    }

    pub fn open(net: &Net, peer: &Peer, key: Key) -> Result<Self> {
        Ok(match key {
            Key::Arena(extent) => Self::Arena(peer.map(extent)?),
            Key::Device(export) => {
                Self::Foreign(peer.import(net.home.gpu()?, &export)?, export.offset)
            }
            Key::Own(address) => Self::Own(address),
        })
    }

    /// The key of a room that this rank allocated, for a neighbour or for itself.
    pub fn key(&self, is_for_itself: bool) -> Result<Key> {
        Ok(match self {
            Self::Arena(mapping) => Key::Arena(mapping.extent()),
            Self::Pool(buffer) if !is_for_itself => Key::Device(buffer.export()?),
            _ => Key::Own(self.start().addr()),
        })
    }

    #[inline]
    pub fn start(&self) -> *mut u8 {
        match self {
            Self::Arena(mapping) => mapping.start(),
            Self::Pool(buffer) => buffer.start(),
            Self::Foreign(import, offset) => import.start().wrapping_add(*offset),
            Self::Own(address) => std::ptr::without_provenance_mut(*address),
        }
    }

    /// Where kernels find its start.
    pub fn on(&self, gpu: &Arc<Gpu>) -> Result<*mut u8> {
        Ok(if let Self::Arena(mapping) = self { mapping.on(gpu)? } else { self.start() })
    }
}
