//! Who is using a storage, on which side, and for what.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Storage;
use crate::error::Result;
use crate::lock;
use crate::region::Region;

/// Where values are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Side {
    /// In the CPU's memory.
    #[default]
    Host,
    /// In the GPU's.
    Device,
}

/// What an access is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    /// To read values.
    Read,
    /// To read and write them.
    Write,
    /// To write values, with no need of any old one, ghosts included.
    Overwrite,
}

/// The part of a storage that one access covers.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Use {
    pub components: Region,
    pub parts: Range<usize>,
    pub side: Side,
    pub intent: Intent,
    /// The mover keeps its own reads and writes apart, so its uses do not exclude each other.
    pub by_mover: bool,
    /// The one array that it is for, if it is not for all.
    pub array: Option<usize>,
}

impl Use {
    fn excludes(&self, other: &Self) -> bool {
        let overlaps = self.parts.start < other.parts.end
            && other.parts.start < self.parts.end
            && self.components.intersect(&other.components).is_some();
        // A side is fresh or stale as a whole.
        (self.intent != Intent::Read || other.intent != Intent::Read)
            && !(self.by_mover && other.by_mover)
            && (overlaps || self.side != other.side)
    }
}

/// The right to use part of a storage, until it is dropped.
#[derive(Debug)]
pub struct Loan {
    storage: Arc<Storage>,
    /// Gone once it has ended.
    usage: Option<Use>,
}

impl Storage {
    /// Whether no loan that is out excludes a use.
    pub(crate) fn is_free_for(&self, usage: &Use) -> bool {
        !lock(&self.uses).iter().any(|other| usage.excludes(other))
            && self.members().iter().all(|member| member.is_free_for(usage))
    }

    /// The loan, with its side brought up to date, unless one that is out excludes it.
    #[inline]
    pub(crate) fn lend(self: &Arc<Self>, usage: Use, name: &str) -> Result<Option<Loan>> {
        let mut uses = lock(&self.uses);
        let is_held = |member: &Arc<Self>| !member.is_free_for(&usage);
        if uses.iter().any(|other| usage.excludes(other)) || self.members().iter().any(is_held) {
            return Ok(None);
        } else if let Some(twin) = &self.twin {
            twin.name.get_or_init(|| name.into());
            twin.open(self, &usage, uses.iter().any(|other| other.side == Side::Host))?;
        }
        uses.push(usage.clone());
        let mut bases = self.bases.iter();
        for member in self.members() {
            lock(&member.uses).push(usage.clone());
            // The solver may have rebound it.
            for (its, base) in member.bases.iter().zip(&mut bases) {
                base.store(its.load(Relaxed), Relaxed);
            }
        }
        if usage.intent != Intent::Read && !usage.by_mover {
            self.mark_written();
        }
        Ok(Some(Loan { storage: self.clone(), usage: Some(usage) }))
    }

    /// Says that the solver has had its turn, in which it may have used any address that it knows.
    pub fn end_step(&self) -> Result<()> {
        let Some(twin) = &self.twin else { return Ok(()) };
        match lock(&self.uses).iter().any(|usage| usage.side == Side::Host) {
            true => Ok(()),
            false => twin.end_step(self),
        }
    }
}

impl Loan {
    /// Ends it as dropping does, and gives an error of the GPU that would otherwise show later.
    pub fn end(mut self) -> Result<()> {
        self.give_back(true)
    }

    /// Ends the loan of someone who goes on using its side through an address.
    pub(crate) fn leave_open(mut self) -> Result<()> {
        self.give_back(false)
    }

    #[inline]
    fn give_back(&mut self, is_done: bool) -> Result<()> {
        let Some(usage) = self.usage.take() else { return Ok(()) };
        let mut uses = lock(&self.storage.uses);
        let strike_off = |uses: &mut Vec<Use>| {
            uses.iter().position(|known| *known == usage).map(|mine| uses.swap_remove(mine))
        };
        strike_off(&mut uses);
        self.storage.members().iter().for_each(|member| _ = strike_off(&mut lock(&member.uses)));
        let Some(twin) = &self.storage.twin else { return Ok(()) };
        let leaves_host = is_done
            && usage.side == Side::Host
            && uses.iter().all(|other| other.side != Side::Host);
        twin.close(&self.storage, leaves_host)
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        // An error of the GPU stays, and comes back with the next call that uses it.
        let _ = self.give_back(true);
    }
}
