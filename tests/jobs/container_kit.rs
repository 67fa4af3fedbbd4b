//! Two containers of numbers, a sparse one of variable size and a dense one of fixed size, which the
//! tests set and compare by formula.

use std::collections::BTreeMap;

use seamline::{Arrival, Container, ContainerPatch, Containers, Error, Index, Region, Result};

/// A container in which a cell may hold a number.
pub trait Numbers: Container + Sized {
    fn new(patch: &ContainerPatch) -> Result<Self>;
    fn cells(&mut self) -> &mut BTreeMap<Index, i32>;
}

/// It packs only the cells that hold something.
#[derive(Default)]
pub struct Sparse(pub BTreeMap<Index, i32>);

impl Container for Sparse {
    fn pack(&self, cells: Region, bytes: &mut Vec<u8>) -> Result<()> {
        for (&[i, j, k], &value) in self.0.iter().filter(|(at, _)| cells.contains(**at)) {
            bytes.extend([i, j, k, value].map(i32::to_le_bytes).as_flattened());
        }
        Ok(())
    }

    fn unpack(&mut self, arrival: &Arrival, bytes: &[u8]) -> Result<()> {
        let (entries, []) = bytes.as_chunks::<16>() else {
            return Err(Error::new("an entry has 16 bytes"));
        };
        self.0.retain(|at, _| !arrival.cells.contains(*at));
        for entry in entries {
            let [i, j, k, value] =
                std::array::from_fn(|n| i32::from_le_bytes(entry.as_chunks().0[n]));
            self.0.insert(arrival.place([i, j, k]), value);
        }
        Ok(())
    }
}

/// It packs four bytes for each cell, with 0 for none.
#[derive(Default)]
pub struct Dense(pub BTreeMap<Index, i32>);

impl Container for Dense {
    fn pack(&self, cells: Region, bytes: &mut Vec<u8>) -> Result<()> {
        bytes.extend(cells.indices().flat_map(|at| self.0.get(&at).unwrap_or(&0).to_le_bytes()));
        Ok(())
    }

    fn unpack(&mut self, arrival: &Arrival, bytes: &[u8]) -> Result<()> {
        for (at, value) in arrival.packed.indices().zip(bytes.as_chunks().0) {
            match i32::from_le_bytes(*value) {
                0 => self.0.remove(&arrival.place(at)),
                value => self.0.insert(arrival.place(at), value),
            };
        }
        Ok(())
    }

    fn fixed_size(&self, cells: Region) -> Option<usize> {
        Some(4 * cells.len())
    }
}

macro_rules! numbers {
    ($($kind:ty),*) => {$(
        impl Numbers for $kind {
            fn new(_: &ContainerPatch) -> Result<Self> {
                Ok(Self::default())
            }

            fn cells(&mut self) -> &mut BTreeMap<Index, i32> {
                &mut self.0
            }
        }
    )*};
}

numbers!(Sparse, Dense);

/// A number that tells the index and the tag, in a third of the cells. Which third follows the tag.
pub fn speck([i, j, k]: Index, tag: u64) -> Option<i32> {
    let tag = tag as i32;
    ((i * i + 2 * j + k + tag) % 3 == 0).then_some(1 + i + 100 * j + 10_000 * k + 1_000_000 * tag)
}

/// Sets each patch's own cells.
pub fn scatter<C: Numbers>(
    set: &Containers<C>,
    value: impl Fn(ContainerPatch, Index) -> Option<i32>,
) -> Result<()> {
    for (patch, held) in set.write()?.patches() {
        held.cells().retain(|at, _| !patch.cells.contains(*at));
        held.cells().extend(patch.cells.indices().filter_map(|at| Some((at, value(patch, at)?))));
    }
    Ok(())
}

/// Compares all that each container holds, ghosts included.
#[track_caller]
pub fn holds<C: Numbers>(
    set: &Containers<C>,
    value: impl Fn(ContainerPatch, Index) -> Option<i32>,
) -> Result<()> {
    for (patch, held) in set.write()?.patches() {
        let due = patch.with_ghosts.indices().filter_map(|at| Some((at, value(patch, at)?)));
        assert_eq!(*held.cells(), due.collect(), "in {patch:?}");
    }
    Ok(())
}
