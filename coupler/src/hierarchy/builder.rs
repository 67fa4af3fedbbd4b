//! Declaring a hierarchy: its ratios, and how tags become patches.

use std::array::from_fn;
use std::rc::Rc;
use std::sync::Arc;

use seamline_blocks::{FloorPlan, Grid, Index, Levels, MAX_INDEX, Zone};

use super::tagging::Clustering;
use super::{Hierarchy, Mesh};
use crate::block::Block;
use crate::error::{Error, Result};
use crate::ghosts::own_atlas;
use crate::registry::Declaration;

/// The most levels, the largest ratio, and the largest `buffer` and `blocking`.
const MAX_LEVELS: usize = 32;
const MAX_RATIO: usize = 1024;
const MAX_WIDTH: usize = 1024;

/// A hierarchy that is being described. [`HierarchyBuilder::build`] makes it.
#[must_use]
pub struct HierarchyBuilder<'a> {
    block: &'a Block,
    base: Grid,
    ratios: Vec<Vec<usize>>,
    clustering: Clustering,
}

impl Block {
    /// A hierarchy whose level 0 starts as `base`. It may have one more level for each `refine`.
    pub fn hierarchy(&self, base: &Grid) -> HierarchyBuilder<'_> {
        let max_patch = if base.dim() == 1 { 1024 } else { 32 };
        let clustering = Clustering { max_patch, buffer: 1, blocking: 4, efficiency: 0.7 };
        HierarchyBuilder { block: self, base: base.clone(), ratios: Vec::new(), clustering }
    }
}

impl HierarchyBuilder<'_> {
    /// Allows one more level, finer than the last by this ratio on every axis.
    pub fn refine(self, ratio: usize) -> Self {
        let dim = self.base.dim();
        self.refine_per_axis(&[ratio; 3][..dim])
    }

    /// As [`HierarchyBuilder::refine`], with a ratio for each axis, which may be 1.
    pub fn refine_per_axis(mut self, ratios: impl AsRef<[usize]>) -> Self {
        self.ratios.push(ratios.as_ref().to_vec());
        self
    }

    /// The most cells along any side of a patch that a regrid makes. The default is 32, or 1024 on one axis.
    pub fn max_patch(mut self, cells: usize) -> Self {
        self.clustering.max_patch = cells;
        self
    }

    /// How many cells round each tag are refined too. The default is 1.
    pub fn buffer(mut self, cells: usize) -> Self {
        self.clustering.buffer = cells;
        self
    }

    /// Cells are refined in blocks of this many along each axis. The default is 4.
    pub fn blocking(mut self, cells: usize) -> Self {
        self.clustering.blocking = cells;
        self
    }

    /// The least share of a box's blocks that have a tag. The default is 0.7.
    pub fn efficiency(mut self, share: f64) -> Self {
        self.clustering.efficiency = share;
        self
    }

    /// Makes the hierarchy, which has level 0 alone until its first regrid. Collective.
    pub fn build(self) -> Result<Hierarchy> {
        let (session, base) = (&self.block.session, &self.base);
        session.check_open()?;
        let mut declaration = Declaration::of("hierarchy");
        declaration.add("the ratios of a hierarchy", format!("{:?}", self.ratios));
        declaration.add("the regrids of a hierarchy", format!("{:?}", self.clustering));
        declaration.check(&session.net)?;
        let (ratios, plan) = (self.checked_ratios()?, base.floor_plan());
        let (mut zones, mut atlases) =
            (plan.zones().to_vec(), vec![own_atlas(&session.net, base)?]);
        for (level, ratio) in (1..).zip(ratios) {
            let coarser = &zones[zones.len() - plan.zones().len()..];
            let reach = |zone: &Zone, n: usize| {
                i64::from(zone.cells.lo[n].abs().max(zone.cells.hi[n].abs() + 1))
            };
            let fits =
                |zone| (0..3).all(|n| reach(zone, n) * i64::from(ratio[n]) <= MAX_INDEX.into());
            if !coarser.iter().all(fits) {
                return Err(Error::new(format!(
                    "level {level} would have indices beyond ±{MAX_INDEX}"
                )));
            }
            zones.extend(coarser.iter().map(|zone| zone.refined(ratio)).collect::<Vec<_>>());
            atlases.push(Arc::new(atlases[level - 1].refined(ratio).ok_or_else(|| {
                Error::new(format!(
                    "level {level} has the ratios {:?}, but a seam between two zones joins axes that would then differ",
                    &ratio[..base.dim()]
                ))
            })?));
        }
        let root = base.with_floor_plan(Arc::new(FloorPlan::new(
            base.dim(),
            plan.zones().to_vec(),
            Vec::new(),
        )?));
        let mesh = Rc::new(Mesh::new(
            root,
            zones,
            atlases,
            self.clustering,
            Levels::new(vec![base.clone()]),
        ));
        session.registry.borrow_mut().meshes.push(mesh.clone());
        Ok(Hierarchy { mesh, session: session.clone() })
    }

    fn checked_ratios(&self) -> Result<Vec<Index>> {
        let (Clustering { max_patch, buffer, blocking, efficiency }, dim) =
            (self.clustering, self.base.dim());
        let is_bad = |ratios: &&Vec<usize>| {
            ratios.len() != dim || ratios.iter().any(|n| !(1..=MAX_RATIO).contains(n))
        };
        let problem = if dim == 0
            || self.base.points().is_some()
            || self.block.hierarchy_of(&self.base).is_some()
        {
            "starts from a plain grid: not from points, a global value or another hierarchy".into()
        } else if self.ratios.len() >= MAX_LEVELS {
            format!("may have {MAX_LEVELS} levels, not {}", self.ratios.len() + 1)
        } else if let Some(bad) = self.ratios.iter().find(is_bad) {
            format!(
                "needs a ratio from 1 to {MAX_RATIO} for each of its {dim} axes, but was given {bad:?}"
            )
        } else if self.ratios.iter().flatten().any(|&ratio| ratio > max_patch) || max_patch == 0 {
            format!("needs a max_patch of at least its largest ratio, but has {max_patch}")
        } else if buffer > MAX_WIDTH || !(1..=MAX_WIDTH).contains(&blocking) {
            format!(
                "needs a buffer from 0 and a blocking from 1, up to {MAX_WIDTH}, but has {buffer} and {blocking}"
            )
        } else if !(0.0..=1.0).contains(&efficiency) {
            format!("needs an efficiency from 0 to 1, but has {efficiency}")
        } else {
            let padded =
                |ratios: &Vec<usize>| from_fn(|axis| ratios.get(axis).map_or(1, |&n| n as i32));
            return Ok(self.ratios.iter().map(padded).collect());
        };
        Err(Error::new(format!("a hierarchy {problem}")))
    }
}
