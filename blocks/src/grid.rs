//! A grid as one rank sees it: the floor plan, its own patches, and the tiles that loops run over.

use std::array::from_fn;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use crate::arena::Arena;
use crate::centring::{Centring, Stagger};
use crate::device_loops::Tasks;
use crate::error::Result;
use crate::floor_plan::{FloorPlan, Patch, Rank};
use crate::gpu::Gpu;
use crate::points::Points;
use crate::region::{Index, Region};
use crate::storage::{Side, Store};
use crate::threads::Threads;
use crate::zone::{Bounds, Nodes};

/// About the most cells in a tile. It is fixed, so that sums do not depend on the thread count.
const TILE_CELLS: usize = 32 * 1024;

/// What all grids and fields of one rank share.
#[derive(Debug)]
pub struct Home {
    /// This rank's number in its block.
    pub rank: Rank,
    /// The memory that fields are allocated from.
    pub arena: Arc<Arena>,
    /// The threads that loops and copies run on.
    pub threads: Threads,
    gpu: OnceLock<Arc<Gpu>>,
}

impl Home {
    /// The resources of one rank.
    pub fn new(rank: Rank, arena: Arc<Arena>, threads: usize) -> Arc<Self> {
        Arc::new(Self { rank, arena, threads: Threads::new(threads), gpu: OnceLock::new() })
    }

    /// This rank's GPU, which the first call opens.
    pub fn gpu(&self) -> Result<&Arc<Gpu>> {
        self.open_gpu().map_or_else(|| Gpu::open().map(|gpu| self.gpu.get_or_init(|| gpu)), Ok)
    }

    /// Its GPU, if one has been opened.
    pub fn open_gpu(&self) -> Option<&Arc<Gpu>> {
        self.gpu.get()
    }

    /// Its memory on a side.
    pub fn store(&self, side: Side) -> Result<Store<'_>> {
        Ok(if side == Side::Host { Store::Arena(&self.arena) } else { Store::Device(self.gpu()?) })
    }
}

/// A part of one patch that one thread works on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tile {
    /// The position of the patch among this rank's.
    pub patch: usize,
    /// The zone of the patch.
    pub zone: u32,
    /// The cells.
    pub cells: Region,
}

/// One or more zones, cut into patches. Clones are handles to the same grid.
#[derive(Clone, Debug)]
pub struct Grid(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    home: Arc<Home>,
    floor_plan: Arc<FloorPlan>,
    nodes: Arc<[Nodes]>,
    points: Option<Points>,
    patches: Vec<Patch>,
    tiles: OnceLock<Vec<Tile>>,
    /// For each stagger, the items that this rank owns, held in `Tile::cells`.
    owned: [OnceLock<Vec<Tile>>; 8],
    /// The same for the GPU, by centring and by whether they are for a reduction.
    tasks: Mutex<HashMap<(Centring, bool), Arc<Tasks>>>,
}

impl Grid {
    /// This rank's view of a floor plan. `nodes` has one entry for each zone, or none.
    pub fn new(home: Arc<Home>, floor_plan: Arc<FloorPlan>, nodes: Vec<Nodes>) -> Self {
        Self::of(home, floor_plan, nodes.into(), None)
    }

    /// This rank's points, as a grid of one axis.
    pub fn of_points(home: Arc<Home>, points: Points) -> Self {
        let floor_plan = Arc::new(FloorPlan::of_points(home.rank, &points));
        Self::of(home, floor_plan, Arc::default(), Some(points))
    }

    /// The same zones and nodes with other patches.
    pub fn with_floor_plan(&self, floor_plan: Arc<FloorPlan>) -> Self {
        Self::of(self.home().clone(), floor_plan, self.nodes().clone(), None)
    }

    fn of(
        home: Arc<Home>,
        floor_plan: Arc<FloorPlan>,
        nodes: Arc<[Nodes]>,
        points: Option<Points>,
    ) -> Self {
        let patches = floor_plan.patches_of(home.rank).map(|(_, patch)| *patch).collect();
        let (tiles, owned, tasks) = Default::default();
        Self(Arc::new(Shared { home, floor_plan, nodes, points, patches, tiles, owned, tasks }))
    }

    /// The resources of this rank.
    pub fn home(&self) -> &Arc<Home> {
        &self.0.home
    }

    /// The patches of all ranks.
    pub fn floor_plan(&self) -> &Arc<FloorPlan> {
        &self.0.floor_plan
    }

    /// The number of axes.
    pub fn dim(&self) -> usize {
        self.0.floor_plan.dim()
    }

    /// This rank's patches, in the order in which fields hold them.
    pub fn patches(&self) -> &[Patch] {
        &self.0.patches
    }

    /// This rank's points, if the grid is made of them.
    pub fn points(&self) -> Option<&Points> {
        self.0.points.as_ref()
    }

    /// Whether it is made of points, and has yet to be told which of them other ranks own.
    pub fn needs_owners(&self) -> bool {
        self.points().is_some() && self.0.owned[0].get().is_none()
    }

    /// Says which points or cells this rank counts in a reduction, as boxes of its patches.
    pub fn set_owned(&self, owned: impl Iterator<Item = (usize, Region)>) {
        self.0.owned[0]
            .get_or_init(|| owned.flat_map(|(slot, items)| tile(slot, 0, items)).collect());
    }

    /// Whether the grid has a place in space.
    pub fn has_coordinates(&self) -> bool {
        !self.0.nodes.is_empty() || self.0.floor_plan.zones().iter().all(|z| z.bounds.is_some())
    }

    /// The node coordinates of each zone, if the grid is body-fitted.
    pub fn nodes(&self) -> &Arc<[Nodes]> {
        &self.0.nodes
    }

    /// The position of a node of a zone, if the grid has coordinates.
    pub fn node(&self, zone: u32, index: Index) -> Option<[f64; 3]> {
        let described = self.0.floor_plan.zones().get(zone as usize)?;
        if let Some(nodes) = self.0.nodes.get(zone as usize) {
            let all = crate::Centring::Node.stagger(0, self.dim()).items(&described.cells);
            return all.contains(index).then(|| nodes.at(index));
        }
        let (Bounds { lower, .. }, spacing) = (described.bounds?, described.spacing()?);
        Some(from_fn(|n| lower[n] + spacing[n] * f64::from(index[n] - described.cells.lo[n])))
    }

    /// Whether both are handles to one grid.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn tiles(&self) -> &[Tile] {
        self.0.tiles.get_or_init(|| {
            let patches = self.patches().iter().enumerate();
            patches.flat_map(|(slot, patch)| tile(slot, patch.zone, patch.cells)).collect()
        })
    }

    /// The items of a tile. Of the nodes between two tiles, each belongs to the upper one.
    #[inline]
    pub(crate) fn items(&self, tile: &Tile, stagger: Stagger) -> Region {
        let mut items = tile.cells;
        for axis in (0..3).filter(|&axis| stagger.is_nodal(axis)) {
            items.hi[axis] +=
                i32::from(items.hi[axis] == self.patches()[tile.patch].cells.hi[axis]);
        }
        items
    }

    pub(crate) fn tasks(
        &self,
        key: (Centring, bool),
        make: impl FnOnce() -> Result<Tasks>,
    ) -> Result<Arc<Tasks>> {
        let mut known = crate::lock(&self.0.tasks);
        match known.get(&key) {
            Some(tasks) => Ok(tasks.clone()),
            None => Ok(known.entry(key).or_insert(Arc::new(make()?)).clone()),
        }
    }

    /// Tiles of the items that this rank owns, so that a reduction counts each item once.
    pub(crate) fn owned_tiles(&self, stagger: Stagger) -> &[Tile] {
        self.0.owned[stagger.number()].get_or_init(|| {
            let mut tiles = Vec::new();
            for (slot, (id, patch)) in self.floor_plan().patches_of(self.home().rank).enumerate() {
                let items = stagger.items(&patch.cells);
                self.floor_plan().owners(patch.zone, stagger, &items, |owned| {
                    if owned.patch == id && owned.shift == [0; 3] {
                        tiles.extend(tile(slot, patch.zone, owned.items));
                    }
                });
            }
            tiles
        })
    }
}

/// Keeps rows whole where it can, and is about as deep as it is high, for stencils.
fn tile(patch: usize, zone: u32, region: Region) -> impl Iterator<Item = Tile> {
    let extents @ [ni, nj, nk] = region.extents();
    let rows = (TILE_CELLS / ni).max(1);
    let high = rows.isqrt().max(rows / nk).min(nj);
    let size = [TILE_CELLS, high, rows / high];
    let count = Region { lo: [0; 3], hi: from_fn(|n| ((extents[n] - 1) / size[n]) as i32) };
    count.indices().map(move |at| {
        let lo: Index = from_fn(|axis| region.lo[axis] + at[axis] * size[axis] as i32);
        let hi = from_fn(|axis| region.hi[axis].min(lo[axis] + size[axis] as i32 - 1));
        Tile { patch, zone, cells: Region { lo, hi } }
    })
}
