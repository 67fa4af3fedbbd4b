//! From tags to the patches of all levels. Ranks share their tags in blocks, and then each works out
//! the same patches, which therefore do not depend on the number of ranks.

use std::array::from_fn;

use rustc_hash::FxHashSet;
use seamline_blocks::{
    AnyField, Centring, Element, FloorPlan, Index, Patch, Region, Stagger, Zone, chop, cluster,
    deal, nested, with_type,
};

use super::Mesh;
use crate::error::Result;
use crate::net::{Net, Scope};

/// How tags become patches.
#[derive(Clone, Copy, Debug)]
pub(super) struct Clustering {
    pub max_patch: usize,
    pub buffer: usize,
    pub blocking: usize,
    pub efficiency: f64,
}

/// The blocks of one level that are to be refined, each by its zone and its number there.
struct Blocks<'a> {
    zones: &'a [Zone],
    size: Index,
    tagged: FxHashSet<(u32, Index)>,
}

impl Blocks<'_> {
    /// Tags the blocks that hold any of `cells`, round periods too.
    fn add(&mut self, number: u32, cells: &Region) {
        let zone = &self.zones[number as usize];
        for (cells, shift) in zone.images(cells) {
            let Some(cells) = cells.shifted(shift).intersect(&zone.cells) else { continue };
            let blocks = cells.shifted(zone.cells.lo.map(|n| -n)).coarsened(self.size);
            self.tagged.extend(blocks.indices().map(|block| (number, block)));
        }
    }

    /// Adds this rank's tags: those in its cells, and in its ghosts beyond the zone.
    fn read(&mut self, tags: &AnyField, buffer: Index) -> Result<()> {
        if tags.header().centring != Centring::Cell || tags.header().extras() != [1; 3] {
            return Err(tags
                .header()
                .error("cannot hold tags: it needs one value in each cell")
                .into());
        }
        with_type!(tags.header().data_type, T => {
            for patch in tags.typed::<T>()?.read()?.patches() {
                let zone = &self.zones[patch.zone() as usize];
                let walls = (0..3).filter(|&axis| zone.periodic[axis]).fold(zone.cells, |walls, axis| {
                    walls.with_bounds(axis, patch.region().lo[axis], patch.region().hi[axis])
                });
                let mut boxes = patch.region().without([walls]);
                boxes.push(patch.valid());
                for (cells, [first, j, k]) in boxes.iter().flat_map(|cells| cells.rows().map(move |at| (cells, at))) {
                    let is_tagged = |i: i32| i <= cells.hi[0] && patch[[i, j, k]].to_f64().abs() > 0.0;
                    let mut from = first;
                    while let Some(lo) = (from..=cells.hi[0]).find(|&i| is_tagged(i)) {
                        from = (lo..).find(|&i| !is_tagged(i)).expect("the row ends");
                        self.add(patch.zone(), &Region { lo: [lo, j, k], hi: [from - 1, j, k] }.grown(buffer));
                    }
                }
            }
        });
        Ok(())
    }

    /// Boxes of cells that cover the blocks.
    fn boxes(self, efficiency: f64) -> Vec<(u32, Region)> {
        let mut by_zone = vec![Vec::new(); self.zones.len()];
        self.tagged.into_iter().for_each(|(zone, block)| by_zone[zone as usize].push(block));
        let of_zone = |((number, zone), blocks): ((u32, &Zone), _)| {
            let (all, size) = (zone.cells, self.size);
            let cells = move |blocks: Region| {
                Some((number, blocks.refined(size).shifted(all.lo).intersect(&all)?))
            };
            cluster(blocks, efficiency).into_iter().filter_map(cells)
        };
        (0..).zip(self.zones).zip(by_zone).flat_map(of_zone).collect()
    }
}

/// The patches of every level after a regrid above level `fixed`. Collective.
pub(super) fn patches(
    net: &Net,
    mesh: &Mesh,
    fixed: usize,
    tags: &[AnyField],
) -> Result<Vec<Vec<Patch>>> {
    let (Clustering { max_patch, buffer, blocking, efficiency }, dim) =
        (mesh.clustering, mesh.root.dim());
    let on_axes =
        |width: usize, rest: i32| from_fn(|axis| if axis < dim { width as i32 } else { rest });
    // The ghosts of the next level lie over this one, and their slopes look one cell further.
    let margin = |level: usize| {
        let (ghosts, ratio) = (mesh.widest_ghosts(), mesh.ratio(level));
        from_fn(|n| if n < dim { ((ghosts[n] + ratio[n] - 1) / ratio[n]).max(1) + 1 } else { 0 })
    };

    // From the top down, so that each level also covers what the next needs of it.
    let mut wanted = Vec::<Vec<(u32, Region)>>::new();
    for level in (fixed..tags.len().min(mesh.depth() - 1)).rev() {
        let mut blocks = Blocks {
            zones: mesh.zones(level),
            size: on_axes(blocking, 1),
            tagged: FxHashSet::default(),
        };
        net.agree(Scope::Block, blocks.read(&tags[level], on_axes(buffer, 0)))?;
        let mine: Vec<_> = blocks.tagged.iter().copied().collect();
        blocks.tagged.extend(net.gather(Scope::Block, &mine)?.into_iter().flatten());
        for (zone, cells) in wanted.last().into_iter().flatten() {
            blocks.add(*zone, &cells.grown(margin(level + 1)).coarsened(mesh.ratio(level)));
        }
        wanted.push(blocks.boxes(efficiency));
    }

    let old = mesh.levels();
    let mut levels: Vec<_> =
        old.grids()[..=fixed].iter().map(|grid| grid.floor_plan().patches().to_vec()).collect();
    for (level, boxes) in (fixed..).zip(wanted.into_iter().rev()) {
        let (zones, ratio, base) =
            (mesh.zones(level), mesh.ratio(level), old.grids()[0].floor_plan());
        let plan = FloorPlan::new(dim, zones.to_vec(), levels[level].clone())?;
        let clipped = boxes.iter().flat_map(|&(zone, cells)| {
            let finer = base.zones()[zone as usize].ratio_to(&zones[zone as usize]);
            let lacks_base = |cells: &Region| {
                let missing = base.owners(zone, Stagger::CELL, &cells.coarsened(finer), |_| {});
                missing.iter().map(|cells| cells.refined(finer)).collect()
            };
            nested(&cells, zone, margin(level), &plan, lacks_base)
                .into_iter()
                .map(move |cells| (zone, cells))
        });
        let mut patches =
            chop(&clipped.collect::<Vec<_>>(), ratio.map(|ratio| max_patch / ratio as usize))?;
        if patches.is_empty() {
            break;
        }
        patches.iter_mut().for_each(|patch| patch.cells = patch.cells.refined(ratio));
        deal(&mut patches, net.block_ranks().len(), |patch| patch.cells.len() as f64)?;
        levels.push(patches);
    }
    Ok(levels)
}
