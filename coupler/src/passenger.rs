//! What a block keeps on a grid besides fields: particles, and the solver's own containers.
//! These follow regrids, roll back, and travel over links, each in its own way.

use std::any::Any;

use seamline_blocks::{Grid, Levels};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::net::Net;

/// What a passenger is, as other blocks learn it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    Particles,
    Container,
}

/// One rank's share of something that lies on a grid. It holds no session, since that holds it.
pub(crate) trait Passenger: Any {
    fn kind(&self) -> Kind;

    /// The grid that it was made on, which may stand for a hierarchy.
    fn grid(&self) -> &Grid;

    /// All that the ranks of its block must agree on, in words.
    fn declaration(&self) -> String;

    /// Refuses a regrid that it could not follow, while that still changes nothing.
    fn check_can_follow(&self) -> Result<()>;

    /// Moves to the new levels of its grid. Collective over the block.
    fn follow(&self, net: &Net, levels: &Levels) -> Result<()>;

    /// Remembers its state as a window opens that may be repeated.
    fn keep(&self) -> Result<()>;

    /// Goes back to that state. Its grid has the same patches again as it had then.
    fn put_back(&self) -> Result<()>;
}
