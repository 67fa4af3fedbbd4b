//! A link that has passed the registration checks, and what follows from its two fields.

use seamline_blocks::{Amount, DataType, Header};
use seamline_case::{BlockId, Case, Link, Map, Span, Time, Timing, Transfer};
use seamline_mappings::levels::Seams;
use seamline_mappings::{Action, IndexMap, PlanError, Writes};

use super::lowering::Lowering;
use crate::error::Error;

/// A link of this block whose ends exist and match.
pub(super) struct Checked {
    pub id: usize,
    pub link: Link,
    /// The header and the grid number of the source, and of the target.
    pub from: (Header, usize),
    pub to: (Header, usize),
    /// The block that registered its custom map.
    pub mapper: Option<BlockId>,
    pub lowering: Lowering,
    /// Present if it joins flux registers.
    pub seams: Option<Seams>,
    /// Whether each end lies on points.
    pub on_points: [bool; 2],
    /// The type of the source's `fraction` field.
    pub fraction: Option<DataType>,
    pub writes: Writes,
    pub averages: bool,
    pub action: Action,
    /// Whether a constant stands in for the source. It goes straight to the target's items.
    pub is_constant: bool,
}

impl Checked {
    pub fn blocks(&self) -> [BlockId; 2] {
        [self.link.from.block, self.link.to.block]
    }

    /// Whether a regrid or `replan` can change it, so that its two blocks ask each other at each exchange.
    pub fn is_movable(&self) -> bool {
        self.lowering == Lowering::Levels
            || (self.link.name.is_some() && self.lowering != Lowering::Pieces)
    }

    /// Whether a correction after its rows keeps the integral, for which values arrive as f64.
    pub fn is_corrected(&self) -> bool {
        let is_mapped = self.lowering == Lowering::Rows && matches!(self.link.map, Map::Near(_));
        is_mapped && self.from.0.amount == Amount::Density && self.fraction.is_none()
    }

    /// Whether its target follows the receiver's steps through each window.
    pub fn is_linear(&self) -> bool {
        let Link { timing, tolerance, every, transfer, time, .. } = &self.link;
        let knows_the_end = (*timing == Timing::Fresh || tolerance.is_some()) && *every == 1;
        let is_state = self.to.0.data_type.is_float()
            && !self.from.0.flux
            && !self.to.0.flux
            && self.seams.is_none();
        let by_default =
            knows_the_end && is_state && matches!(transfer, Transfer::Copy | Transfer::Add);
        time.map_or(by_default, |time| time == Time::Linear)
    }

    /// The map, if its ends differ in resolution.
    pub fn resampling(&self) -> Option<IndexMap> {
        match self.link.map {
            Map::Index(map)
                if map.resamples() && !self.is_constant && self.lowering != Lowering::Levels =>
            {
                Some(map)
            }
            _ => None,
        }
    }

    /// The name of the custom transfer that values go through.
    pub fn custom(&self) -> Option<&String> {
        match &self.link.transfer {
            Transfer::Custom(name) if !self.is_constant => Some(name),
            _ => None,
        }
    }

    /// The type and shape of values as the mover leaves them. A custom transfer gets the source's.
    pub fn arriving(&self) -> &Header {
        if self.custom().is_some() { &self.from.0 } else { &self.to.0 }
    }
}

/// An error about a link, shown at `span`.
pub(crate) fn link_error(
    case: &Case,
    link: &Link,
    what: &str,
    span: &Span,
    cause: PlanError,
) -> Error {
    case.error(format!("link {} {what}", link.number), span, cause.problem).help(cause.help).into()
}
