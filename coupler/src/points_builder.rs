//! Declaring points: this rank's share of a set of items with global ids.

use std::sync::Arc;

use seamline_blocks::{Grid, Points};

use crate::block::Block;
use crate::error::{Error, Result};
use crate::net::Scope;
use crate::registry::Declaration;

/// Points that are being described. [`PointsBuilder::build`] makes a grid of them.
#[must_use]
pub struct PointsBuilder<'a> {
    block: &'a Block,
    ids: Arc<[i64]>,
    coords: Option<Arc<[[f64; 3]]>>,
    triangles: Vec<[i64; 3]>,
    segments: Vec<[i64; 2]>,
    block_len: Option<usize>,
}

impl Block {
    /// This rank's points, which may be none, in the order of the solver's arrays. Ranks may share
    /// an id, and the lowest of them then owns it.
    pub fn points(&self, ids: impl Into<Arc<[i64]>>) -> PointsBuilder<'_> {
        let (coords, triangles, segments, block_len) = Default::default();
        PointsBuilder { block: self, ids: ids.into(), coords, triangles, segments, block_len }
    }
}

impl PointsBuilder<'_> {
    /// The position of each point.
    pub fn coords(self, coords: impl Into<Arc<[[f64; 3]]>>) -> Self {
        Self { coords: Some(coords.into()), ..self }
    }

    /// The triangles that the `linear` map projects onto, by the ids of points that this rank has.
    pub fn triangles(self, triangles: impl Into<Vec<[i64; 3]>>) -> Self {
        Self { triangles: triangles.into(), ..self }
    }

    /// As [`PointsBuilder::triangles`], for a curve.
    pub fn segments(self, segments: impl Into<Vec<[i64; 2]>>) -> Self {
        Self { segments: segments.into(), ..self }
    }

    /// Stores fields as `(nproma, extra axes..., blocks)`, with the last block partly filled.
    pub fn blocked(self, nproma: usize) -> Self {
        Self { block_len: Some(nproma), ..self }
    }

    /// Makes the points, as a grid of one axis that fields can lie on. Collective.
    pub fn build(self) -> Result<Grid> {
        let (session, rank) = (&self.block.session, self.block.rank());
        session.check_open()?;
        Declaration::of("points").check(&session.net)?;
        let segments = self.segments.into_iter().map(|[a, b]| [a, b, b]);
        let points = Points::new(self.ids, self.coords, self.block_len)
            .and_then(|points| points.joined_by(self.triangles.into_iter().chain(segments)))
            .map_err(|cause| Error::new(format!("the points of rank {rank}: {cause}")));
        Ok(Grid::of_points(session.net.home.clone(), session.net.agree(Scope::Block, points)?))
    }
}
