//! The ranks that share this node: their memory, their cores, and the bell that wakes each one.
#![allow(unsafe_code)]

use std::cell::{OnceCell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, fence};
use std::time::Duration;

use rustc_hash::FxHashMap;
use rustix::thread::{CpuSet, futex};
use seamline_blocks::gpu::{Buffer, Export, Gpu, Import, Kind};
use seamline_blocks::{Arena, ArenaKey, Extent, Mapping, PeerArena, Rank};
use seamline_case::status::{Page, PageKey};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// Set to `mpi`, it sends all data between ranks through MPI.
const ROUTE_VAR: &str = "SEAMLINE_ROUTE";

/// What a rank tells the others of its node.
#[derive(Serialize, Deserialize)]
pub(super) struct Card {
    rank: Rank,
    arena: Option<ArenaKey>,
    bell: Extent,
    page: PageKey,
    cores: Vec<usize>,
}

/// A word that is 1 while its rank sleeps.
pub(super) struct Bell(Mapping);

/// The ranks of this node.
pub(crate) struct Node {
    pub(super) bell: Bell,
    peers: FxHashMap<Rank, Neighbour>,
    /// How many cores this rank has to itself.
    pub(super) cores: f64,
    /// GPU memory on which neighbours try whether they can open any.
    sample: OnceCell<Option<(Buffer, Export)>>,
}

/// A rank's card, and its memory once this rank has tried to open it.
type Neighbour = (Card, OnceCell<Option<Rc<Peer>>>);

/// A rank whose memory this one can map.
pub(crate) struct Peer {
    arena: PeerArena,
    bell: Bell,
    mapped: RefCell<FxHashMap<Extent, Weak<Mapping>>>,
    /// Its GPU allocations by their handles. It never frees one, so they stay open.
    imported: RefCell<FxHashMap<[[u8; 32]; 2], Rc<Import>>>,
}

impl Bell {
    pub fn new(arena: &Arc<Arena>) -> Result<Self> {
        Ok(Self(arena.allocate(4)?))
    }

    fn word(&self) -> &AtomicU32 {
        // SAFETY: the mapping starts on a page, and every process reaches it through this alone.
        unsafe { AtomicU32::from_ptr(self.0.start().cast()) }
    }

    /// Asks to be woken. The caller looks for work once more before it sleeps.
    pub fn arm(&self) {
        self.word().store(1, Relaxed);
        fence(SeqCst);
    }

    pub fn disarm(&self) {
        self.word().store(0, Relaxed);
    }

    /// Sleeps for at most `limit`, unless the bell has rung since it was armed.
    pub fn sleep(&self, limit: Duration) {
        let limit = futex::Timespec { tv_sec: 0, tv_nsec: limit.subsec_nanos().into() };
        // A ring, a time-out and a signal all mean the same: look again.
        let _ = futex::wait(self.word(), futex::Flags::empty(), 1, Some(&limit));
    }
}

impl Card {
    pub fn new(rank: Rank, arena: &Arena, bell: &Bell, page: &Page) -> Result<Self> {
        let arena = match std::env::var_os(ROUTE_VAR) {
            Some(route) if route == "mpi" => None,
            Some(route) if !route.is_empty() => {
                return Err(Error::new(format!(
                    "{ROUTE_VAR} is {route:?}, but can only be \"mpi\" or unset"
                )));
            }
            _ => Some(arena.key()?),
        };
        // A machine with more cores than a `CpuSet` holds counts as having one to spare.
        let allowed = rustix::thread::sched_getaffinity(None).unwrap_or_default();
        let cores = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).collect();
        Ok(Self { rank, arena, bell: bell.0.extent(), page: page.key(rank.0), cores })
    }
}

impl Node {
    /// Enough to wait on, until the ranks of the node have met.
    pub(super) fn alone(bell: Bell) -> Self {
        Self { bell, peers: FxHashMap::default(), cores: 0.0, sample: OnceCell::new() }
    }

    pub(super) fn meet(&mut self, rank: Rank, cards: Vec<Card>) {
        let mut users = vec![0.0; CpuSet::MAX_CPU];
        cards.iter().flat_map(|card| &card.cores).for_each(|&core| users[core] += 1.0);
        let mine = cards.iter().find(|card| card.rank == rank).expect("a rank is on its own node");
        let share =
            mine.cores.iter().map(|&core| 1.0 / users[core]).sum::<f64>() / mine.cores.len() as f64;
        // A container's quota may allow fewer cores than the mask does.
        let allowed = std::thread::available_parallelism().map_or(1, usize::from);
        self.cores = if mine.cores.is_empty() { 1.0 } else { share * allowed as f64 + 1e-6 };
        self.peers = cards.into_iter().map(|card| (card.rank, (card, OnceCell::new()))).collect();
    }

    /// The way to some of this rank's GPU memory, if there can be one.
    pub fn sample(&self, gpu: &Arc<Gpu>) -> Option<Export> {
        let make = || {
            let buffer = gpu.allocate(Kind::Device, 1).ok()?;
            buffer.export().ok().map(|export| (buffer, export))
        };
        self.sample.get_or_init(make).as_ref().map(|(_, export)| *export)
    }

    /// The way to a rank's page, if it is on this node and shares memory at all.
    pub fn page(&self, rank: Rank) -> Option<&PageKey> {
        let (card, _) = self.peers.get(&rank)?;
        card.arena.is_some().then_some(&card.page)
    }

    /// The rank's memory, if it is on this node and can be mapped.
    pub fn peer(&self, rank: Rank) -> Option<&Rc<Peer>> {
        let (card, opened) = self.peers.get(&rank)?;
        let open = || {
            let arena = PeerArena::open(&card.arena?).ok()?;
            let bell = Bell(arena.map(card.bell).ok()?);
            Some(Rc::new(Peer {
                arena,
                bell,
                mapped: RefCell::default(),
                imported: RefCell::default(),
            }))
        };
        opened.get_or_init(open).as_ref()
    }
}

impl Peer {
    /// Maps one of its allocations, once however many plans use it.
    pub fn map(&self, extent: Extent) -> Result<Rc<Mapping>> {
        let mut mapped = self.mapped.borrow_mut();
        if let Some(mapping) = mapped.get(&extent).and_then(Weak::upgrade) {
            return Ok(mapping);
        }
        if mapped.len() == mapped.capacity() {
            mapped.retain(|_, mapping| mapping.strong_count() > 0);
        }
        let mapping = Rc::new(self.arena.map(extent)?);
        mapped.insert(extent, Rc::downgrade(&mapping));
        Ok(mapping)
    }

    /// Opens one of its GPU allocations, once however many plans use it.
    pub fn import(&self, gpu: &Arc<Gpu>, export: &Export) -> Result<Rc<Import>> {
        let mut imported = self.imported.borrow_mut();
        match imported.get(&export.handle) {
            Some(import) => Ok(import.clone()),
            None => {
                Ok(imported.entry(export.handle).or_insert(Rc::new(gpu.import(export)?)).clone())
            }
        }
    }

    /// Wakes it if it sleeps, after something that it waits for has been stored.
    #[inline]
    pub fn wake(&self) {
        fence(SeqCst);
        let word = self.bell.word();
        if word.load(Relaxed) == 1 && word.swap(0, Relaxed) == 1 {
            let _ = futex::wake(word, futex::Flags::empty(), 1);
        }
    }
}
