//! The layout of a link's buffer on the receiving side.
//! Pieces that lie thickly in a patch share one array, so that kernels after the move get a few
//! large boxes however the source was cut.

use std::collections::BTreeMap;

use seamline_blocks::Region;
use seamline_mappings::{Intake, Slot};

/// A box of target items, and the array of the buffer that holds them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Staged {
    pub array: usize,
    pub slot: Slot,
    pub items: Region,
}

/// The arrays of a buffer at the target's resolution.
#[derive(Default)]
pub(super) struct Staging {
    pub arrays: Vec<Region>,
    /// Every item that the link writes.
    pub boxes: Vec<Staged>,
    /// The array behind each of the intake's targets.
    pub homes: Vec<usize>,
}

impl Staging {
    pub fn of(intake: &Intake) -> Self {
        let mut by_slot = BTreeMap::<_, Vec<_>>::new();
        intake
            .targets()
            .enumerate()
            .for_each(|(n, (slot, items))| by_slot.entry(slot).or_default().push((n, items)));
        let mut staging = Self { homes: vec![0; intake.targets().count()], ..Self::default() };
        for (slot, targets) in by_slot {
            let items = || targets.iter().map(|&(_, items)| items);
            let hull = items().reduce(|a, b| a.hull(&b)).expect("a slot is listed with a target");
            let gaps = hull.len() - items().map(|items| items.len()).sum::<usize>();
            match gaps {
                0 => staging.add(slot, hull, vec![hull], &targets),
                _ if gaps < hull.len() / 2 => {
                    staging.add(slot, hull, hull.without(hull.without(items())), &targets)
                }
                _ => targets
                    .iter()
                    .for_each(|target| staging.add(slot, target.1, vec![target.1], &[*target])),
            }
        }
        staging
    }

    fn add(&mut self, slot: Slot, region: Region, boxes: Vec<Region>, targets: &[(usize, Region)]) {
        let array = self.arrays.len();
        self.arrays.push(region);
        self.boxes.extend(boxes.into_iter().map(|items| Staged { array, slot, items }));
        targets.iter().for_each(|&(n, _)| self.homes[n] = array);
    }
}
