//! The `index` map: one region of the source laid onto one of the target.
//! Extents may differ by whole ratios, and either side may have fewer axes.

use std::array::from_fn;

use seamline_blocks::{MAX_INDEX, Region};

use crate::turn::{Transform, Turn, TurnError};

/// One end of an [`IndexMap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Area {
    /// The zone that the region lies in.
    pub zone: u32,
    /// The number of axes that the region was written with.
    pub dim: usize,
    /// The region.
    pub region: Region,
}

/// A checked pair of regions and the way their axes lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IndexMap {
    /// Where values come from.
    pub from: Area,
    /// Where they go.
    pub to: Area,
    /// The source axis that each target axis runs along.
    pub turn: Turn,
}

/// Why two regions cannot be laid on each other.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum IndexMapError {
    /// A region is not two corners of 1 to 3 indices in order.
    #[error("`{key}` {problem}")]
    Region {
        /// `"from"` or `"to"`.
        key: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// The axes are no signed permutation.
    #[error(transparent)]
    Turn(#[from] TurnError),
    /// The list of axes has the wrong length.
    #[error("`axes` names {given} axes, but `to` has {expected}")]
    AxisCount {
        /// The length of the list.
        given: usize,
        /// The dimension of the target.
        expected: usize,
    },
    /// The regions have the same extents in another order, and no axes say whether that is meant.
    #[error(
        "`to` is `from` turned: give `axes`, such as [\"j\", \"i\"] to turn it, or in order to resample it"
    )]
    Turned,
    /// Two extents are not in a whole ratio.
    #[error("`to` has {to} items along {axis} where `from` has {from}, which is no whole ratio")]
    Extents {
        /// The target axis.
        axis: char,
        /// The source's extent.
        from: usize,
        /// The target's extent.
        to: usize,
    },
}

impl Area {
    fn new(key: &'static str, zone: u32, [lo, hi]: [&[i64]; 2]) -> Result<Self, IndexMapError> {
        let refuse = |problem: String| Err(IndexMapError::Region { key, problem });
        let dim = lo.len();
        if dim != hi.len() || !(1..=3).contains(&dim) {
            return refuse("needs two corners with the same 1 to 3 indices each".into());
        }
        if lo.iter().chain(hi).any(|index| index.unsigned_abs() > MAX_INDEX as u64) {
            return refuse(format!("has an index beyond ±{MAX_INDEX}"));
        }
        let pad = |corner: &[i64]| from_fn(|axis| corner.get(axis).map_or(0, |&n| n as i32));
        let region = Region { lo: pad(lo), hi: pad(hi) };
        if region.is_empty() {
            return refuse(format!(
                "runs from {lo:?} down to {hi:?}: write the low corner first, and flip with `axes`"
            ));
        }
        Ok(Self { zone, dim, region })
    }

    /// The axes that remain when a slab meets a grid of `dim` axes: the thin ones drop out.
    fn axes_facing(&self, dim: usize) -> Vec<usize> {
        let mut axes: Vec<_> = (0..self.dim).collect();
        while axes.len() > dim {
            let thin = axes.iter().rposition(|&axis| self.region.extents()[axis] == 1);
            axes.remove(thin.unwrap_or(axes.len() - 1));
        }
        axes
    }
}

impl IndexMap {
    /// Checks a map given as in a case file: each end is a zone and its `[low, high]` corners.
    pub fn new(
        (from_zone, from): (u32, [&[i64]; 2]),
        (to_zone, to): (u32, [&[i64]; 2]),
        axes: Option<&[String]>,
    ) -> Result<Self, IndexMapError> {
        let from = Area::new("from", from_zone, from)?;
        let to = Area::new("to", to_zone, to)?;
        let facing = to.axes_facing(from.dim);
        let turn = match axes {
            Some(names) if names.len() == to.dim => Turn::parse(names)?,
            Some(names) if names.len() == facing.len() => {
                Turn::parse_for(names, facing.into_iter())?
            }
            Some(names) => {
                return Err(IndexMapError::AxisCount { given: names.len(), expected: to.dim });
            }
            None => {
                let mut known = [None; 3];
                for (target, source) in facing.into_iter().zip(from.axes_facing(to.dim)) {
                    known[target] = Some((source, false));
                }
                Turn::complete(known)
            }
        };
        let map = Self { from, to, turn };
        for (axis, (from, to)) in ['i', 'j', 'k'].into_iter().zip(map.extents()) {
            if !from.max(to).is_multiple_of(from.min(to)) {
                return Err(IndexMapError::Extents { axis, from, to });
            }
        }
        let sorted = |area: Area| {
            let mut extents = area.region.extents();
            extents.sort_unstable();
            extents
        };
        if axes.is_none() && map.resamples() && sorted(from) == sorted(to) {
            return Err(IndexMapError::Turned);
        }
        Ok(map)
    }

    /// The source's and the target's extent along each target axis.
    pub fn extents(&self) -> [(usize, usize); 3] {
        from_fn(|n| (self.from.region.extents()[self.turn.axis(n)], self.to.region.extents()[n]))
    }

    /// Whether the two ends differ in resolution.
    pub fn resamples(&self) -> bool {
        self.extents().iter().any(|(from, to)| from != to)
    }

    /// The indices that cover `items` of `to` when that is cut as finely as `from`.
    /// [`IndexMap::transform`] leads from them to the source.
    pub fn at_source_resolution(&self, items: &Region) -> Region {
        let (origin, extents) = (self.to.region.lo, self.extents());
        let scaled = |axis: usize, index: i32| (index - origin[axis]) as usize * extents[axis].0;
        Region {
            lo: from_fn(|n| origin[n] + (scaled(n, items.lo[n]) / extents[n].1) as i32),
            hi: from_fn(|n| origin[n] + ((scaled(n, items.hi[n] + 1) - 1) / extents[n].1) as i32),
        }
    }

    /// The transform that takes the low corner of `to` to its corner of `from`.
    pub fn transform(&self) -> Transform {
        let Region { lo: mut corner, hi } = self.from.region;
        for axis in (0..3).filter(|&n| self.turn.sign(n) < 0).map(|n| self.turn.axis(n)) {
            corner[axis] = hi[axis];
        }
        Transform::through(self.turn, self.to.region.lo, corner)
    }
}
