//! What a link brought for the start and the end of the window, and for its end the time before.
//! Interpolation in time and iteration both work on these copies, and then write the target.
#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use seamline_blocks::{
    AnyField, DataType, Element, Intent, Place, Region, Side, Storage, with_type,
};
use seamline_mappings::{Action, Move, Program};

use super::inlet::Inlet;
use super::outlet::scaled;
use super::sums::Sums;
use crate::error::Result;
use crate::net::Net;

/// The values of one link on one rank. Copies hold reals as f64, box after box.
pub(super) struct History {
    field: AnyField,
    /// The field's storage or the link's contribution to it, and the link's boxes there.
    results: Arc<Storage>,
    boxes: Boxes,
    /// The way from a contribution to the field.
    pub sums: Vec<Sums>,
    /// Whether the target follows the receiver's steps, and whether the case asked for that.
    pub is_linear: bool,
    pub is_asked_for: bool,
    is_iterated: bool,
    /// They are made when first needed.
    copies: Option<Copies>,
    /// In an iteration, the boxes and copies of the last arrival, while the target has other patches.
    /// A window that is repeated mostly regrids to those again, and then goes on with its exact guess.
    shelved: Option<(Boxes, Option<Copies>)>,
    /// Whether values have arrived for other items than those before.
    pub is_reshaped: bool,
    /// In an iteration, the sums of the squares of the last change, and of the new values.
    pub squares: [f64; 2],
    /// Whether the target has had a value from the link, and whether `start` and `end` have one.
    has_fired: bool,
    has_start: bool,
    has_end: bool,
    /// The share of the window at which the target now stands.
    share: f64,
}

type Boxes = Vec<(Region, Place)>;

struct Copies {
    start: Arc<Storage>,
    end: Arc<Storage>,
    /// In an iteration, the end before the last.
    before: Arc<Storage>,
    /// Where values are mixed, unless the target can take that.
    mixed: Option<Arc<Storage>>,
    /// From the target, to it, and between two copies.
    programs: [Program; 3],
}

impl History {
    pub fn new(inlet: &Inlet, is_linear: bool, is_asked_for: bool, is_iterated: bool) -> Self {
        let ((results, boxes), field) = (inlet.results(), inlet.field.clone());
        let (sums, copies, has_fired, has_start, has_end) = Default::default();
        Self {
            field,
            results,
            boxes,
            sums,
            is_linear,
            is_asked_for,
            is_iterated,
            copies,
            shelved: None,
            is_reshaped: false,
            squares: [0.0; 2],
            has_fired,
            has_start,
            has_end,
            share: 1.0,
        }
    }

    /// Goes on with a link that has been planned again. If it covers other items, the values that the
    /// target holds take the place of the earlier ones.
    pub fn follow(&mut self, net: &Net, inlet: &Inlet) -> Result<()> {
        let (results, boxes) = inlet.results();
        (self.field, self.results, self.sums) = (inlet.field.clone(), results, Vec::new());
        if boxes == self.boxes {
            return Ok(());
        }
        let old = (std::mem::replace(&mut self.boxes, boxes), self.copies.take());
        self.has_start = false;
        if let Some((_, copies)) = self.shelved.take_if(|(boxes, _)| *boxes == self.boxes) {
            self.copies = copies;
            return self.write(net, 1.0);
        } else if self.is_iterated && self.has_end {
            self.shelved.get_or_insert(old);
        }
        if self.has_end { self.capture(net) } else { Ok(()) }
    }

    fn data_type(&self) -> DataType {
        Some(self.results.data_type()).filter(|own| !own.is_float()).unwrap_or(DataType::F64)
    }

    fn make_copies(&self, net: &Net) -> Result<Copies> {
        let (own, wide, extras) =
            (self.results.data_type(), self.data_type(), self.results.extras());
        let store =
            net.home.store(if self.is_iterated { Side::Host } else { self.results.side() })?;
        let copy = |is_needed: bool| {
            let regions = self.boxes.iter().filter(|_| is_needed).map(|(items, _)| *items);
            Storage::allocate(store, wide, regions, extras, 1)
        };
        let end = copy(true)?;
        let program = |types, [is_from_copy, is_to_copy]: [bool; 2]| {
            let moves = self.boxes.iter().enumerate().map(|(n, (items, target))| {
                let place = |is_copy| if is_copy { end.place(n, items.lo) } else { *target };
                Move::new(items, extras, place(is_from_copy), place(is_to_copy), false)
            });
            Program::new(types, moves)
        };
        let programs = [
            program((own, wide), [false, true]),
            program((wide, own), [true, false]),
            program((wide, wide), [true; 2]),
        ];
        let mixed = (own != wide && self.is_linear).then(|| copy(true)).transpose()?;
        Ok(Copies {
            start: copy(self.is_linear)?,
            end,
            before: copy(self.is_iterated)?,
            mixed,
            programs,
        })
    }

    /// Copies the target to `end`.
    fn capture(&mut self, net: &Net) -> Result<()> {
        if self.copies.is_none() {
            self.copies = Some(self.make_copies(net)?);
        }
        let Copies { end, programs: [take, ..], .. } =
            self.copies.as_ref().expect("they were made");
        let _loan = self.field.lend_to_mover(Intent::Read)?;
        self.has_end = true;
        // SAFETY: the program was made for these storages, and the field is on loan.
        Ok(unsafe { take.between(&self.results, end, Action::COPY, &net.home.threads) }?)
    }

    /// Makes the end of the last window the start of the next. A window that the solver takes in
    /// one step needs neither, unless the case says so.
    pub fn open_window(&mut self, net: &Net, is_one_step: bool) -> Result<()> {
        if is_one_step && !self.is_iterated && !self.is_asked_for {
            (self.has_start, self.has_end) = (false, false);
            return Ok(());
        } else if !self.has_end {
            self.capture(net)?;
        }
        self.has_start = self.has_fired && self.is_linear;
        let Copies { start, end, programs: [.., copy], .. } =
            self.copies.as_mut().expect("it has an end");
        if !self.is_iterated {
            std::mem::swap(start, end);
        } else if self.is_linear {
            // SAFETY: the copies are alike, and this history's alone.
            unsafe { copy.between(end, start, Action::COPY, &net.home.threads) }?;
        }
        Ok(())
    }

    /// Notes that the link has written its target.
    pub fn arrive(&mut self, net: &Net) -> Result<()> {
        (self.has_fired, self.share) = (true, 1.0);
        let Some(Copies { end, before, .. }) = self.copies.as_mut().filter(|_| self.has_end) else {
            return Ok(());
        };
        if !self.is_iterated {
            return self.capture(net);
        }
        std::mem::swap(end, before);
        self.is_reshaped |= self.shelved.take().is_some();
        self.capture(net)?;
        self.squares = self.measure();
        Ok(())
    }

    /// Whether it lacks the start of the window only because that seemed to be taken in one step.
    pub fn was_skipped(&self) -> bool {
        self.is_linear && !self.has_end
    }

    /// Gives the target its value at a share of the window, if it is linear in time.
    #[inline]
    pub fn show(&mut self, net: &Net, share: f64) -> Result<()> {
        if !self.has_start || share == self.share { Ok(()) } else { self.write(net, share) }
    }

    /// Gives the target its value at a share of the window, whatever it holds.
    pub fn write(&mut self, net: &Net, share: f64) -> Result<()> {
        let Copies { start, end, mixed, programs: [_, give, copy], .. } =
            self.copies.as_ref().expect("it has an end");
        let loan = self.field.lend_to_mover(Intent::Write)?;
        // SAFETY: each program was made for such storages, and the field is on loan.
        let run = |program: &Program, from: &Storage, to: &Storage, action| unsafe {
            program.between(from, to, action, &net.home.threads)
        };
        if share == 1.0 {
            run(give, end, &self.results, Action::COPY)?;
        } else {
            let (program, to) = mixed.as_ref().map_or((give, &self.results), |mixed| (copy, mixed));
            run(program, start, to, scaled(1.0 - share))?;
            run(program, end, to, Action::Add(share))?;
            mixed.iter().try_for_each(|mixed| run(give, mixed, &self.results, Action::COPY))?;
        }
        self.sums.iter().try_for_each(|sums| sums.run(net))?;
        self.share = share;
        Ok(loan.end()?)
    }

    pub fn stamp(&self, time: f64) {
        if self.has_start {
            self.field.storage().set_time_stamp(time);
        }
    }

    /// The number of values.
    pub fn count(&self) -> usize {
        let items: usize = self.boxes.iter().map(|(items, _)| items.len()).sum();
        items * self.results.extras().iter().product::<usize>()
    }

    /// Whether its values can be accelerated.
    pub fn is_real(&self) -> bool {
        self.results.data_type().is_float()
    }

    /// In an iteration, the values before the last arrival, and after it.
    fn values<T: Element>(&mut self) -> (&[T], &mut [T]) {
        let Copies { before, end, .. } = self.copies.as_ref().expect("a window has opened");
        assert!(self.is_iterated && end.data_type() == T::TYPE);
        let ([before, end], len) =
            ([before, end].map(|copy| copy.bases()[0].load(Relaxed).cast::<T>()), self.count());
        match len {
            0 => (&[], &mut []),
            // SAFETY: on the host, arrays lie back to back, and these are this history's alone.
            _ => unsafe {
                (std::slice::from_raw_parts(before, len), std::slice::from_raw_parts_mut(end, len))
            },
        }
    }

    /// As [`History::values`], for reals.
    pub fn reals(&mut self) -> (&[f64], &mut [f64]) {
        self.values()
    }

    fn measure(&mut self) -> [f64; 2] {
        with_type!(self.data_type(), T => {
            let (before, end) = self.values::<T>();
            before.iter().zip(end).fold([0.0; 2], |[change, size], (old, new)| {
                let (old, new) = (old.to_f64(), new.to_f64());
                [change + (new - old) * (new - old), size + new * new]
            })
        })
    }
}
