//! Points: items with global ids, such as unstructured dofs or columns.
//! A rank knows only its own. It numbers them from 0, which is the index of their fields.

use std::collections::HashSet;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::region::{MAX_INDEX, Region};

/// One rank's points.
#[derive(Clone, Debug)]
pub struct Points {
    ids: Arc<[i64]>,
    coords: Arc<[[f64; 3]]>,
    block_len: Option<usize>,
}

impl Points {
    /// Points with distinct ids, and a position for each or for none. With a `block_len`, their
    /// fields are stored in blocks of that many points.
    pub fn new(
        ids: Arc<[i64]>,
        coords: Option<Arc<[[f64; 3]]>>,
        block_len: Option<usize>,
    ) -> Result<Self> {
        let (count, limit) = (ids.len(), MAX_INDEX as usize);
        let astray = coords
            .iter()
            .flat_map(|all| all.iter().zip(&*ids))
            .find(|(xyz, _)| !xyz.iter().all(|x| x.is_finite()));
        let problem = if count > limit {
            format!("a rank may have {limit} points, but this one has {count}")
        } else if let Some(len) = block_len.filter(|len| !(1..=limit).contains(len)) {
            format!("a block holds 1 to {limit} points, not {len}")
        } else if let Some(coords) = coords.as_ref().filter(|coords| coords.len() != count) {
            format!("{count} points were given {} positions", coords.len())
        } else if let Some((xyz, id)) = astray {
            format!("the point with id {id} lies at {xyz:?}")
        } else if let repeats @ [_, ..] = &repeats(&ids)[..] {
            let examples = &repeats[..repeats.len().min(3)];
            format!(
                "{} of this rank's ids repeat an earlier one, such as {examples:?}: list each point once on a rank",
                repeats.len()
            )
        } else {
            return Ok(Self { ids, coords: coords.unwrap_or_default(), block_len });
        };
        Err(Error::Grid(problem))
    }

    /// The global id of each point.
    pub fn ids(&self) -> &[i64] {
        &self.ids
    }

    /// The position of each point, or of none.
    pub fn coords(&self) -> &[[f64; 3]] {
        &self.coords
    }

    /// The number of points in a full block, if fields are stored in blocks.
    pub fn block_len(&self) -> Option<usize> {
        self.block_len
    }

    /// The number of points in each patch but the last. Each block is a patch.
    pub fn patch_len(&self) -> usize {
        self.block_len.unwrap_or(MAX_INDEX as usize)
    }

    /// The points of each patch.
    pub(crate) fn patches(&self) -> impl Iterator<Item = Region> {
        let (count, len) = (self.ids.len(), self.patch_len());
        (0..count)
            .step_by(len)
            .map(move |first| Region::new([first as i32], [count.min(first + len) as i32 - 1]))
    }
}

fn repeats(ids: &[i64]) -> Vec<i64> {
    if ids.is_sorted_by(|a, b| a < b) {
        return Vec::new();
    }
    let mut seen = HashSet::with_capacity(ids.len());
    ids.iter().copied().filter(|&id| !seen.insert(id)).collect()
}
