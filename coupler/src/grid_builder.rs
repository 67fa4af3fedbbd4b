//! Declaring a grid: its zones, and either how to cut and deal them or the solver's own patches.

use std::array::from_fn;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use seamline_blocks::{Bounds, FloorPlan, Grid, Nodes, Patch, Rank, Region, Zone, chop, deal};

use crate::block::Block;
use crate::error::{Error, Result};
use crate::net::Scope;
use crate::registry::Declaration;

type Weight<'a> = Box<dyn Fn(&Patch) -> f64 + 'a>;

/// A grid that is being described. [`GridBuilder::build`] makes it.
#[must_use]
pub struct GridBuilder<'a> {
    block: &'a Block,
    dim: usize,
    zones: Vec<Zone>,
    nodes: Vec<Nodes>,
    max_patch: Option<[usize; 3]>,
    weight: Option<Weight<'a>>,
    patches: Option<Vec<(u32, Region)>>,
    /// The first mistake, which `build` reports.
    mistake: Option<String>,
}

impl Block {
    /// A grid of one zone with `shape` cells on 1 to 3 axes, numbered from 0.
    pub fn grid(&self, shape: impl AsRef<[usize]>) -> GridBuilder<'_> {
        let shape = shape.as_ref();
        let last = |axis| {
            shape.get(axis).map_or(0, |&cells: &usize| cells.min(i32::MAX as usize) as i32 - 1)
        };
        self.grid_of_zones(shape.len(), vec![Zone::new(Region { lo: [0; 3], hi: from_fn(last) })])
    }

    /// A grid of zones with any bounds, on `dim` axes.
    pub fn grid_of_zones(&self, dim: usize, zones: Vec<Zone>) -> GridBuilder<'_> {
        let (nodes, max_patch, weight, patches, mistake) = Default::default();
        GridBuilder { block: self, dim, zones, nodes, max_patch, weight, patches, mistake }
    }

    /// A body-fitted grid, from the node coordinates of each zone. Every rank gives all zones.
    pub fn grid_of_nodes(&self, nodes: Vec<Nodes>) -> GridBuilder<'_> {
        let dim = nodes.first().map_or(1, Nodes::dim);
        let zones = nodes.iter().map(|nodes| Zone::new(nodes.cells())).collect();
        let odd = nodes.iter().position(|nodes| nodes.dim() != dim);
        let mistake = odd
            .map(|odd| format!("zone {odd} has {} axes, but zone 0 has {dim}", nodes[odd].dim()));
        GridBuilder { nodes, mistake, ..self.grid_of_zones(dim, zones) }
    }
}

impl<'a> GridBuilder<'a> {
    /// One value for each axis of the grid, and `rest` for the others.
    fn per_axis<T: Copy>(&mut self, what: &str, values: &[T], rest: T) -> [T; 3] {
        if values.len() != self.dim {
            let mistake =
                format!("{what} has {} entries, but the grid has {} axes", values.len(), self.dim);
            self.mistake.get_or_insert(mistake);
        }
        from_fn(|axis| values.get(axis).copied().unwrap_or(rest))
    }

    /// Places a grid of one uniform zone in space, by the positions of its corners.
    pub fn bounds(mut self, lower: impl AsRef<[f64]>, upper: impl AsRef<[f64]>) -> Self {
        let (lower, upper) = (
            self.per_axis("lower", lower.as_ref(), 0.0),
            self.per_axis("upper", upper.as_ref(), 0.0),
        );
        match &mut self.zones[..] {
            [zone] if self.nodes.is_empty() => zone.bounds = Some(Bounds { lower, upper }),
            _ => {
                self.mistake =
                    Some("lower and upper are for a grid of one zone without nodes".into())
            }
        }
        self
    }

    /// Makes every zone wrap round on the axes marked.
    pub fn periodic(mut self, periodic: impl AsRef<[bool]>) -> Self {
        let periodic = self.per_axis("periodic", periodic.as_ref(), false);
        self.zones.iter_mut().for_each(|zone| zone.periodic = periodic);
        self
    }

    /// The most cells along any side of a patch. The default is 32, or 1024 on one axis.
    pub fn max_patch(self, cells: usize) -> Self {
        Self { max_patch: Some([cells; 3]), ..self }
    }

    /// As [`GridBuilder::max_patch`], for each axis.
    pub fn max_patch_shape(mut self, cells: impl AsRef<[usize]>) -> Self {
        Self { max_patch: Some(self.per_axis("max_patch", cells.as_ref(), 1)), ..self }
    }

    /// The cost of a patch, by which patches are dealt to ranks. The default is its cell count.
    pub fn weights(self, weight: impl Fn(&Patch) -> f64 + 'a) -> Self {
        Self { weight: Some(Box::new(weight)), ..self }
    }

    /// Hands over the solver's own decomposition: this rank's patches, each a zone and its cells.
    /// A rank may have none.
    pub fn patches(self, mine: impl IntoIterator<Item = (u32, Region)>) -> Self {
        Self { patches: Some(mine.into_iter().collect()), ..self }
    }

    /// Makes the grid. Collective.
    pub fn build(self) -> Result<Grid> {
        let session = &self.block.session;
        let net = &session.net;
        session.check_open()?;
        // Every collective call opens the same way, so that ranks in different ones find out.
        Declaration::of("grid").check(net)?;
        let dealt = net.agree(Scope::Block, self.deal())?;
        self.declaration(&dealt).check(net)?;
        let patches = match &self.patches {
            None => dealt,
            Some(mine) => {
                let of_rank = |(rank, all): (u32, Vec<_>)| {
                    all.into_iter().map(move |(zone, cells)| Patch {
                        zone,
                        cells,
                        rank: Rank(rank),
                    })
                };
                (0..).zip(net.gather(Scope::Block, mine)?).flat_map(of_rank).collect()
            }
        };
        let floor_plan = FloorPlan::new(self.dim, self.zones, patches)?;
        if self.patches.is_some() {
            net.agree(Scope::Block, floor_plan.check_disjoint(net.home.rank).map_err(Error::from))?;
        }
        Ok(Grid::new(net.home.clone(), Arc::new(floor_plan), self.nodes))
    }

    /// The patches that Seamline makes, which are none if the solver brings its own.
    fn deal(&self) -> Result<Vec<Patch>> {
        if let Some(mistake) = &self.mistake {
            return Err(Error::new(mistake));
        }
        FloorPlan::check_zones(self.dim, &self.zones)?;
        match (&self.patches, self.max_patch.is_some() || self.weight.is_some()) {
            (Some(_), true) => Err(Error::new(
                "a grid with the solver's own patches takes no max_patch or weights",
            )),
            (Some(_), false) => Ok(Vec::new()),
            (None, _) => {
                let max_patch =
                    self.max_patch.unwrap_or([if self.dim == 1 { 1024 } else { 32 }; 3]);
                let zones: Vec<_> = (0..).zip(self.zones.iter().map(|zone| zone.cells)).collect();
                let mut patches = chop(&zones, max_patch)?;
                let weight = |patch: &Patch| {
                    self.weight.as_ref().map_or(patch.cells.len() as f64, |weight| weight(patch))
                };
                deal(&mut patches, self.block.size(), weight)?;
                Ok(patches)
            }
        }
    }

    fn declaration(&self, dealt: &[Patch]) -> Declaration {
        let mut declaration = Declaration::of("grid");
        declaration.add("the number of axes of a grid", self.dim.to_string());
        for (number, Zone { cells, periodic, bounds }) in self.zones.iter().enumerate() {
            declaration
                .add(format!("the cells of zone {number}"), cells.display(self.dim).to_string());
            declaration.add(
                format!("the periodic axes of zone {number}"),
                format!("{:?}", &periodic[..self.dim]),
            );
            declaration.add(format!("the corners of zone {number}"), format!("{bounds:?}"));
        }
        for (number, nodes) in self.nodes.iter().enumerate() {
            declaration.add(
                format!("the nodes of zone {number}"),
                checksum(nodes.positions().as_flattened().iter().map(|x| x.to_bits())),
            );
        }
        let patches = match self.patches {
            Some(_) => "its own patches".into(),
            None => format!(
                "{} with {}",
                dealt.len(),
                checksum(dealt.iter().map(|patch| (patch.cells, patch.rank)))
            ),
        };
        declaration.add("the patches that max_patch and the weights give", patches);
        declaration
    }
}

fn checksum(values: impl Iterator<Item = impl Hash>) -> String {
    let mut hasher = rustc_hash::FxHasher::default();
    values.for_each(|value| value.hash(&mut hasher));
    format!("checksum {:x}", hasher.finish())
}
