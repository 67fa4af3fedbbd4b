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
    /// One kernel of the sender's, into the receiver's GPU memory.
    IpcPush,
    /// One kernel of the receiver's, out of the sender's GPU memory.
    IpcPull,
    /// One kernel of each, through a buffer in the receiver's GPU memory.
    IpcRing,
    /// One kernel of the sender's, into the receiver's host memory.
    PinnedPush,
    /// One kernel of the receiver's, out of the sender's host memory.
    PinnedPull,
    /// A ring in host memory, which a GPU packs or unpacks.
    PinnedRing,
    /// MPI messages in host memory, which a GPU packs or unpacks.
    PinnedMpi,
    /// MPI messages in GPU memory.
    CudaMpi,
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

/// What is known of the two ends when a route is chosen. Pairs are of the source and the target.
#[derive(Clone, Copy, Default)]
pub(super) struct Ends {
    pub same_rank: bool,
    /// Whether each rank can map the other's host memory.
    pub neighbours: bool,
    /// Whether the sender must take a copy of its source.
    pub buffered: bool,
    /// Whether Seamline allocated it, so that the other rank can reach it.
    pub mappable: [bool; 2],
    pub on_device: [bool; 2],
    /// Whether the link moves enough of an end on the host for all of that to be worth pinning.
    pub is_bulky: bool,
    pub gpus: Gpus,
}

/// What is known of the GPUs of two ranks that both have one.
#[derive(Clone, Copy, Default)]
pub(super) struct Gpus {
    /// Whether each can open the other's memory.
    pub are_open: bool,
    /// Whether the receiver does a copy that either could do.
    pub receiver_copies: bool,
    /// Whether their MPI takes device pointers.
    pub have_aware_mpi: bool,
}

/// Where a route keeps what it needs beside the fields.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Medium {
    Host,
    Pinned,
    Device,
}

/// Its name in lower case, such as `ipc-push`.
impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let medium = match self.parts() {
            (_, Medium::Host) => "",
            (_, Medium::Pinned) => "pinned-",
            (Self::Mpi, Medium::Device) => "cuda-",
            (_, Medium::Device) => "ipc-",
        };
        write!(f, "{medium}{}", format!("{:?}", self.base()).to_lowercase())
    }
}

impl Route {
    pub(crate) const ALL: [Self; 14] = {
        use Route::*;
        [
            Local, Split, Push, Pull, Ring, Mpi, IpcPush, IpcPull, IpcRing, PinnedPush, PinnedPull,
            PinnedRing, PinnedMpi, CudaMpi,
        ]
    };

    /// The route between hosts whose steps it follows, and its medium.
    pub(super) fn parts(self) -> (Self, Medium) {
        match self {
            Self::IpcPush => (Self::Push, Medium::Device),
            Self::IpcPull => (Self::Pull, Medium::Device),
            Self::IpcRing => (Self::Ring, Medium::Device),
            Self::CudaMpi => (Self::Mpi, Medium::Device),
            Self::PinnedPush => (Self::Push, Medium::Pinned),
            Self::PinnedPull => (Self::Pull, Medium::Pinned),
            Self::PinnedRing => (Self::Ring, Medium::Pinned),
            Self::PinnedMpi => (Self::Mpi, Medium::Pinned),
            plain => (plain, Medium::Host),
        }
    }

    /// Whether an end on a GPU is waited for in each exchange.
    pub(crate) fn waits_for_gpu(self) -> bool {
        self.parts().1 != Medium::Host
    }

    pub(super) fn base(self) -> Self {
        self.parts().0
    }

    pub(super) fn between(ends: Ends) -> Self {
        match ends.on_device {
            [false, false] => Self::between_hosts(ends),
            [true, true] => Self::between_gpus(ends),
            [from_device, _] => {
                let is_direct =
                    ends.mappable[usize::from(from_device)] && ends.is_bulky && !ends.buffered;
                match ends {
                    Ends { same_rank: true, .. } if is_direct => Self::Local,
                    Ends { neighbours: false, .. } => Self::PinnedMpi,
                    _ if !is_direct => Self::PinnedRing,
                    _ if from_device => Self::PinnedPush,
                    _ => Self::PinnedPull,
                }
            }
        }
    }

    fn between_hosts(ends: Ends) -> Self {
        match ends {
            Ends { same_rank: true, buffered: false, .. } => Self::Local,
            Ends { neighbours: false, .. } => Self::Mpi,
            Ends { buffered: true, .. } | Ends { mappable: [false, false], .. } => Self::Ring,
            Ends { mappable: [true, true], .. } => Self::Split,
            Ends { mappable: [false, true], .. } => Self::Push,
            Ends { mappable: [true, false], .. } => Self::Pull,
        }
    }

    fn between_gpus(ends: Ends) -> Self {
        let Ends { same_rank, gpus, .. } = ends;
        match Self::between_hosts(ends) {
            Self::Local => Self::Local,
            Self::Mpi if gpus.have_aware_mpi => Self::CudaMpi,
            Self::Mpi => Self::PinnedMpi,
            _ if !gpus.are_open && !same_rank => Self::PinnedRing,
            Self::Ring => Self::IpcRing,
            Self::Pull => Self::IpcPull,
            Self::Split if gpus.receiver_copies => Self::IpcPull,
            _ => Self::IpcPush,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// These need hardware that the tests of whole jobs may never meet.
    #[test]
    fn gpus_that_cannot_open_each_other_or_share_no_node_still_have_a_route() {
        let gpus = Gpus { have_aware_mpi: true, ..Gpus::default() };
        let far = Ends { on_device: [true; 2], mappable: [true; 2], gpus, ..Ends::default() };
        for (ends, due) in [
            (far, "cuda-mpi"),
            (Ends { on_device: [true, false], ..far }, "pinned-mpi"),
            (Ends { gpus: Gpus::default(), ..far }, "pinned-mpi"),
            (Ends { neighbours: true, ..far }, "pinned-ring"),
            (Ends { neighbours: true, gpus: Gpus { are_open: true, ..gpus }, ..far }, "ipc-push"),
        ] {
            assert_eq!(Route::between(ends).to_string(), due);
        }
    }
}
