//! The receiving end of a density that is mapped by position. Its rows run on the host into
//! buffers, which a sum over the block then corrects on their way to the target.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use seamline_blocks::{DataType, Header, Index, Place, Storage, exact_sum};
use seamline_mappings::sparse::{Applier, Ledger, Weighted};
use seamline_mappings::{Action, Move, Program, Slot};

use super::halo::{line, packed};
use crate::error::Result;
use crate::net::{Net, Scope};

pub(super) struct Corrector {
    weighted: Arc<Weighted>,
    /// For the values, and for the amounts that they should hold.
    appliers: [(Applier, Arc<Storage>); 2],
    delivery: Program,
    /// The ledger of each component, and room for adding them up.
    ledgers: RefCell<(Vec<Ledger>, Vec<i64>)>,
}

impl Corrector {
    /// `place` gives the place of the nth box of the rows from an index on.
    pub fn new(
        net: &Net,
        weighted: &Arc<Weighted>,
        arriving: &Header,
        place: impl Fn(usize, Slot, Index) -> Place,
    ) -> Result<Self> {
        let (boxes, extras) = (&weighted.boxes, arriving.extras());
        let firsts = boxes
            .iter()
            .scan(0, |end, (_, items)| Some(std::mem::replace(end, *end + items.len())));
        let firsts: Vec<_> = firsts.collect();
        let buffer =
            || line((&net.home.arena).into(), DataType::F64, weighted.rows.ends.len(), extras);
        let (values, amounts) = (buffer()?, buffer()?);
        let own = |n: usize, _, at: Index| {
            let items = &boxes[n].1;
            let first = packed(&values, firsts[n], items);
            (0..3).fold(first, |place, axis| {
                place.advanced(axis, (at[axis] - items.lo[axis]) as isize)
            })
        };
        let moves = boxes.iter().enumerate().map(|(n, &(slot, items))| {
            Move::new(&items, extras, own(n, slot, items.lo), place(n, slot, items.lo), false)
        });
        let delivery = Program::new((DataType::F64, arriving.data_type), moves);
        let rows = weighted.integral.as_ref().expect("it keeps an integral").amounts.clone();
        let sources =
            Weighted { rows, boxes: boxes.clone(), halo: weighted.halo, ..Weighted::default() };
        let [first, second] =
            [weighted.clone(), Arc::new(sources)].map(|rows| Applier::new(rows, extras, own));
        let ledgers =
            RefCell::new((vec![[exact_sum::ZERO; 3]; extras.iter().product()], Vec::new()));
        Ok(Self {
            weighted: weighted.clone(),
            appliers: [(first, values), (second, amounts)],
            delivery,
            ledgers,
        })
    }

    /// Collective over the block.
    ///
    /// # Safety
    /// The halo holds f64 on the host, `target` is the storage of the places, and nothing else uses them.
    pub unsafe fn apply(&self, net: &Net, halo: &Storage, target: &Storage) -> Result<()> {
        let (threads, len) = (&net.home.threads, self.weighted.rows.ends.len());
        for (applier, buffer) in &self.appliers {
            // SAFETY: it was made for this buffer, and the caller vouches for the halo.
            unsafe { applier.run(halo, None, buffer, threads) }?;
        }
        let (ledgers, scratch) = &mut *self.ledgers.borrow_mut();
        // SAFETY: each buffer holds that many values, and is this corrector's alone.
        let [values, amounts] = self.appliers.each_ref().map(|(_, buffer)| unsafe {
            std::slice::from_raw_parts_mut(
                buffer.bases()[0].load(Relaxed).cast::<f64>(),
                len * ledgers.len(),
            )
        });
        let integral = self.weighted.integral.as_ref().expect("it keeps an integral");
        for (n, ledger) in ledgers.iter_mut().enumerate() {
            *ledger = integral.ledger(&values[n * len..][..len], &amounts[n * len..][..len]);
        }
        net.sum(Scope::Block, ledgers.as_flattened_mut().as_flattened_mut(), scratch)?;
        for (n, ledger) in ledgers.iter().enumerate() {
            integral.correct(&mut values[n * len..][..len], &amounts[n * len..][..len], ledger);
        }
        // SAFETY: the program was made for these storages.
        Ok(unsafe { self.delivery.between(&self.appliers[0].1, target, Action::COPY, threads) }?)
    }
}
