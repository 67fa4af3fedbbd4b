//! A copy of a whole storage, ghosts included, on the side where it lives.
#![allow(unsafe_code)]

use std::sync::Arc;

use seamline_blocks::Storage;
use seamline_mappings::{Action, Move, Program};

use crate::error::Result;
use crate::net::Net;

pub(super) struct Snapshot {
    original: Arc<Storage>,
    copy: Arc<Storage>,
    out: Program,
    back: Program,
}

/// The ways to the copy and back.
fn programs(original: &Storage, copy: &Storage) -> [Program; 2] {
    assert_eq!(original.arrays(), copy.arrays());
    [(original, copy), (copy, original)].map(|(from, to)| {
        let moves = (0..copy.arrays()).map(|n| {
            let items = copy.region(n);
            assert_eq!(items, original.region(n));
            Move::new(&items, copy.extras(), from.place(n, items.lo), to.place(n, items.lo), false)
        });
        Program::new((copy.data_type(), copy.data_type()), moves)
    })
}

impl Snapshot {
    /// Room for a copy, which has yet to be taken.
    pub fn of(net: &Net, original: &Arc<Storage>) -> Result<Self> {
        let (data_type, extras) = (original.data_type(), original.extras());
        let regions = || (0..original.arrays()).map(|array| original.region(array));
        let copy =
            Storage::allocate(net.home.store(original.side())?, data_type, regions(), extras, 1)?;
        let [out, back] = programs(original, &copy);
        Ok(Self { original: original.clone(), copy, out, back })
    }

    /// Goes on with another storage of the same arrays in place of the original.
    pub fn follow(&mut self, original: &Arc<Storage>) {
        [self.out, self.back] = programs(original, &self.copy);
        self.original = original.clone();
    }

    /// # Safety
    /// Nothing writes the original meanwhile.
    pub unsafe fn take(&self, net: &Net) -> Result<()> {
        // SAFETY: the program was made for these storages, and the caller vouches for the original.
        Ok(unsafe {
            self.out.between(&self.original, &self.copy, Action::COPY, &net.home.threads)
        }?)
    }

    /// # Safety
    /// Nothing else uses the original meanwhile.
    pub unsafe fn put_back(&self, net: &Net, action: Action) -> Result<()> {
        // SAFETY: as above.
        Ok(unsafe { self.back.between(&self.copy, &self.original, action, &net.home.threads) }?)
    }
}
