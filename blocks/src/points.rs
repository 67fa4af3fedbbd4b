//! Points: items with global ids, such as unstructured dofs or columns.
//! A rank knows only its own. It numbers them from 0, which is the index of their fields.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::region::{MAX_INDEX, Region};

/// One rank's points.
#[derive(Clone, Debug)]
pub struct Points {
    ids: Arc<[i64]>,
    coords: Arc<[[f64; 3]]>,
    cells: Arc<Vec<[u32; 3]>>,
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
        let problem = if count > limit {
            format!("a rank may have {limit} points, but this one has {count}")
        } else if let Some(len) = block_len.filter(|len| !(1..=limit).contains(len)) {
            format!("a block holds 1 to {limit} points, not {len}")
        } else if let repeats @ [_, ..] = &repeats(&ids)[..] {
            let examples = &repeats[..repeats.len().min(3)];
            format!(
                "{} of this rank's ids repeat an earlier one, such as {examples:?}: list each point once on a rank",
                repeats.len()
            )
        } else {
            let points = Self { ids, coords: Arc::default(), cells: Arc::default(), block_len };
            return coords.map_or(Ok(points.clone()), |coords| points.moved_to(coords));
        };
        Err(Error::Grid(problem))
    }

    /// The same points at other positions.
    pub fn moved_to(&self, coords: Arc<[[f64; 3]]>) -> Result<Self> {
        let is_astray = |(xyz, _): &(&[f64; 3], _)| !xyz.iter().all(|x| x.is_finite());
        let problem = if coords.len() != self.ids.len() {
            format!("{} points were given {} positions", self.ids.len(), coords.len())
        } else if let Some((xyz, id)) = coords.iter().zip(&*self.ids).find(is_astray) {
            format!("the point with id {id} lies at {xyz:?}")
        } else {
            return Ok(Self { coords, ..self.clone() });
        };
        Err(Error::Grid(problem))
    }

    /// The same points joined by triangles, given by the ids of their corners. A segment is a
    /// triangle whose last corner is repeated.
    pub fn joined_by(self, cells: impl Iterator<Item = [i64; 3]>) -> Result<Self> {
        let (ids, first) = (&self.ids, self.ids.first().copied().unwrap_or(0));
        let table = std::cell::LazyCell::new(|| ids.iter().copied().zip(0..).collect());
        let find = |id: i64| {
            let guess = id.wrapping_sub(first) as usize;
            match ids.get(guess) == Some(&id) {
                true => Some(guess as u32),
                false => HashMap::<_, u32>::get(&table, &id).copied(),
            }
        };
        let cell = |corners: [i64; 3]| match [find(corners[0]), find(corners[1]), find(corners[2])]
        {
            [Some(a), Some(b), Some(c)] => Ok([a, b, c]),
            _ => Err(Error::Grid(format!(
                "a {} has a corner that is not among this rank's ids: give corners by their ids, and list each point that they use",
                match corners {
                    [a, b, c] if b == c => format!("segment {:?}", [a, b]),
                    _ => format!("triangle {corners:?}"),
                }
            ))),
        };
        let mut joined = crate::pages::with_room(cells.size_hint().0);
        cells.map(cell).try_for_each(|cell| cell.map(|cell| joined.push(cell)))?;
        Ok(Self { cells: Arc::new(joined), ..self.clone() })
    }

    /// The triangles and segments, by the indices of their corners.
    pub fn cells(&self) -> &[[u32; 3]] {
        &self.cells
    }

    /// The global id of each point.
    pub fn ids(&self) -> &[i64] {
        &self.ids
    }

    /// As [`Points::ids`], to keep.
    pub fn shared_ids(&self) -> &Arc<[i64]> {
        &self.ids
    }

    /// As [`Points::coords`], to keep.
    pub fn shared_coords(&self) -> &Arc<[[f64; 3]]> {
        &self.coords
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
