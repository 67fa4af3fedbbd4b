//! The ways in which values get from one rank to another, and the rule that chooses among them.

use std::fmt;

use seamline_case::LinkId;
use serde::{Deserialize, Serialize};

/// How values get from one rank to another. All routes give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Route {
    /// A direct copy within one rank.
    Local,
    /// One copy between memory that both ranks map, with the work split between them.
    Split,
    /// One copy by the sender, out of the solver's own arrays.
    Push,
    /// One copy by the receiver, into the solver's own arrays.
    Pull,
    /// Packing and unpacking, overlapped through a shared ring.
    Ring,
    /// MPI messages.
    Mpi,
}

/// What one link brings to this rank from one other in each exchange.
#[derive(Clone, Debug, PartialEq)]
pub struct Traffic {
    /// The link, as messages name it.
    pub link: String,
    /// The way it comes.
    pub route: Route,
    /// Its size.
    pub bytes: usize,
}

/// What one link takes from this rank to one other, or brings from one, in each exchange.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Flow {
    pub link: LinkId,
    pub route: Route,
    pub bytes: usize,
    pub is_incoming: bool,
}

/// What is known of the two ends when a route is chosen.
pub(super) struct Ends {
    pub same_rank: bool,
    /// Whether each rank can map the other's memory.
    pub neighbours: bool,
    /// Whether the sender must take a copy of its source.
    pub buffered: bool,
    /// Whether Seamline allocated the source, and the target.
    pub mappable: [bool; 2],
}

/// Its name in lower case.
impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Route {
    pub(crate) const ALL: [Self; 6] =
        [Self::Local, Self::Split, Self::Push, Self::Pull, Self::Ring, Self::Mpi];

    pub(super) fn between(ends: Ends) -> Self {
        match ends {
            Ends { same_rank: true, buffered: false, .. } => Self::Local,
            Ends { neighbours: false, .. } => Self::Mpi,
            Ends { buffered: true, .. } | Ends { mappable: [false, false], .. } => Self::Ring,
            Ends { mappable: [true, true], .. } => Self::Split,
            Ends { mappable: [false, true], .. } => Self::Push,
            Ends { mappable: [true, false], .. } => Self::Pull,
        }
    }
}
