//! Links that add. Each keeps its latest contribution, and the items that a stage touches are
//! summed afresh in the order of the case file, so the bits do not depend on who arrives first.
#![allow(unsafe_code)]

use std::sync::Arc;

use seamline_blocks::{AnyField, Place, Region, Storage};
use seamline_mappings::{Action, Footprint, Move, Program, Slot, Writes};

use super::inlet::Inlet;
use super::outlet::array;
use super::staging::Staged;
use crate::error::Result;
use crate::net::Net;

/// The passes of one stage over one target.
pub(super) struct Sums {
    target: Arc<Storage>,
    passes: Vec<(Arc<Storage>, Program, Action)>,
}

impl Sums {
    /// For the links that add into the same components of one storage, in order, each with whether
    /// it fires in this stage.
    pub fn new(net: &Net, terms: &[(&Inlet, bool)]) -> Result<Self> {
        let first = &terms[0].0.field;
        let (data_type, extras) = (first.header().data_type, first.header().extras());
        let program = |moves: Vec<Move>| Program::new((data_type, data_type), moves);
        let onto = |field: &AnyField, slot: Slot, items: &Region, from: Place| {
            Move::new(items, extras, from, field.place(array(field, slot), items.lo), false)
        };
        let restarting =
            terms.iter().filter(|(inlet, fires)| *fires && inlet.treatment.writes == Writes::Sum);
        let restarted: Footprint = restarting
            .clone()
            .flat_map(|(inlet, _)| {
                inlet
                    .staging
                    .boxes
                    .iter()
                    .map(|&Staged { slot, items, .. }| (array(&inlet.field, slot), items))
            })
            .collect();

        let zero = Storage::allocate(
            net.home.store(first.side())?,
            data_type,
            [Region::at([0; 3])],
            [1; 3],
            1,
        )?;
        let everywhere = Place { base: 0, offset: 0, strides: [0; 6] };
        let mut passes = Vec::new();
        for (inlet, _) in restarting {
            let moves =
                inlet.staging.boxes.iter().map(|&Staged { slot, items, .. }| {
                    onto(&inlet.field, slot, &items, everywhere)
                });
            passes.push((zero.clone(), program(moves.collect()), Action::COPY));
        }
        for &(inlet, fires) in
            terms.iter().filter(|(inlet, fires)| *fires || inlet.treatment.writes == Writes::Sum)
        {
            let contribution = inlet.contribution.as_ref().expect("a link that adds keeps one");
            let moves = inlet.staging.boxes.iter().flat_map(|&Staged { array: n, slot, items }| {
                let untouched = if fires {
                    Vec::new()
                } else {
                    restarted.uncovered(array(&inlet.field, slot), &items)
                };
                let due = items.without(untouched).into_iter();
                due.map(move |items| {
                    onto(&inlet.field, slot, &items, contribution.place(n, items.lo))
                })
            });
            passes.push((contribution.clone(), program(moves.collect()), Action::Add(1.0)));
        }
        Ok(Self { target: first.storage().clone(), passes })
    }

    /// The target is on loan to the mover.
    pub fn run(&self, net: &Net) -> Result<()> {
        for (source, program, action) in &self.passes {
            // SAFETY: each program was made for its source and this target, and one link writes no
            // item twice.
            unsafe { program.between(source, &self.target, *action, &net.home.threads) }?;
        }
        Ok(())
    }
}
