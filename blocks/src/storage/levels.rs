//! What a hierarchy needs of storages: the levels of a field joined as one, and an end to the use
//! of a level that a regrid has replaced.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{Memory, Place, Storage};

impl Storage {
    /// The arrays of several storages on the host as one list. A loan on it is a loan on each.
    pub(crate) fn joined(members: Vec<Arc<Self>>) -> Arc<Self> {
        let (mut arrays, mut bases) = (Vec::new(), Vec::new());
        for member in &members {
            assert!(member.twin.is_none(), "it lives on the host");
            arrays.extend(member.arrays.iter().map(|&(region, place)| {
                (region, Place { base: bases.len() as u32 + place.base, ..place })
            }));
            bases.extend(member.bases.iter().map(|base| base.load(Relaxed)));
        }
        let (data_type, extras) = (members[0].data_type, members[0].extras);
        Arc::new(Self::new(data_type, extras, arrays, bases, Memory::Joined(members)))
    }

    pub(super) fn members(&self) -> &[Arc<Self>] {
        if let Memory::Joined(members) = &self.memory { members } else { &[] }
    }

    /// Has every later use refused with these words.
    pub fn retire(&self, why: &'static str) {
        self.retired.get_or_init(|| why);
    }

    /// The words that it, or a storage that it joins, was retired with.
    pub fn retired(&self) -> Option<&'static str> {
        self.retired.get().copied().or_else(|| self.members().iter().find_map(|its| its.retired()))
    }
}
