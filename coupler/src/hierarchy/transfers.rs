//! Moving values between two levels, or from a level to the one that replaces it: a plan, the mover,
//! and a local kernel before or after.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::sync::Arc;

use seamline_blocks::{
    AnyField, Element, FloorPlan, Grid, Header, Index, Intent, Patch, Place, Stagger, Storage,
    View, ViewMut, with_type,
};
use seamline_mappings::levels::{Boxes, Remap, carried, ghosts_from_below, interpolated};
use seamline_mappings::{Action, Atlas, Batches, Intake, Piece, Plan, Planner, Slot};

use crate::error::{Error, Result};
use crate::links::{array, plan, source_port, target_port};
use crate::lone_link::end;
use crate::mover::{Cargo, Exchange, Order, Port, connect};
use crate::net::{Net, Scope};

/// The buffer that source cells arrive in, and the kernel that makes targets of them.
pub(crate) struct Remapper {
    remap: Arc<Remap>,
    buffer: Arc<Storage>,
    places: Vec<Place>,
}

/// # Safety
/// The storage is on the host and holds `T`, and nothing else uses that array while the view lives.
pub(super) unsafe fn array_of<T: Element>(storage: &Storage, array: usize) -> ViewMut<'_, T> {
    let region = storage.region(array);
    // SAFETY: by the caller's promise.
    unsafe {
        View::new(
            storage.bases(),
            storage.place(array, region.lo),
            region,
            storage.extras(),
            (0, 0),
        )
        .into_mut()
    }
}

/// Calls `visit` with each row of a view whose rows are contiguous.
fn each_row<T: Element>(
    view: &mut ViewMut<'_, T>,
    mut visit: impl FnMut((Index, [usize; 3]), &mut [T]),
) {
    let (region, len) = (view.region(), view.region().extents()[0]);
    for component in view.components() {
        region.rows().for_each(|at| visit((at, component), view.row_mut((at, component), len)));
    }
}

impl Remapper {
    /// For values that `header` describes. `place` gives that of the nth box of the target from an index on.
    pub fn new(
        net: &Net,
        remap: &Arc<Remap>,
        header: &Header,
        place: impl Fn(usize, Slot, Index) -> Place,
    ) -> Result<Self> {
        let buffer = Storage::allocate(
            &net.home.arena,
            header.data_type,
            remap.buffers(),
            header.extras(),
            1,
        )?;
        for array in 0..buffer.arrays() {
            with_type!(header.data_type, T => {
                // SAFETY: the buffer is new.
                each_row(&mut unsafe { array_of::<T>(&buffer, array) }, |_, row| row.fill(T::from_f64(f64::NAN)));
            });
        }
        let places = remap
            .targets()
            .enumerate()
            .map(|(n, (slot, items))| place(n, slot, items.lo))
            .collect();
        Ok(Self { remap: remap.clone(), buffer, places })
    }

    pub fn port<'a>(&'a self, batches: &'a Batches) -> Port<'a> {
        buffer_port(&self.buffer, batches)
    }

    /// # Safety
    /// `target` is the storage of the places, nothing else uses it, and the exchange is over.
    pub unsafe fn apply(&self, net: &Net, target: &Storage) {
        // SAFETY: the buffer was made for the kernel, and the caller vouches for the rest.
        unsafe { self.remap.run(&self.buffer, target, &self.places, &net.home.threads) }
    }
}

/// The port of a buffer whose arrays the pieces name.
pub(super) fn buffer_port<'a>(buffer: &'a Arc<Storage>, batches: &'a Batches) -> Port<'a> {
    let place = |_, piece: &Piece| buffer.place(piece.to.patch as usize, piece.items.lo);
    Port { storage: buffer.clone(), batches, place: Box::new(place) }
}

/// The patches of a level as the cells of the level below that they cover.
pub(super) fn shadow(fine: &Grid, coarse: &Grid) -> Result<Grid> {
    let (zones, plan) = (coarse.floor_plan().zones(), fine.floor_plan());
    let coarsened = |patch: &Patch| {
        let zone = patch.zone as usize;
        Patch { cells: patch.cells.coarsened(zones[zone].ratio_to(&plan.zones()[zone])), ..*patch }
    };
    let plan =
        FloorPlan::new(fine.dim(), zones.to_vec(), plan.patches().iter().map(coarsened).collect())?;
    Ok(Grid::new(fine.home().clone(), Arc::new(plan), Vec::new()))
}

/// Tells the other ranks of the block what this one takes from them.
pub(super) fn request(net: &Net, intake: Intake) -> Result<Plan> {
    let planner = Planner::of_intakes(net.rank, [(0, intake)]);
    Ok(plan(net, Scope::Block, planner, Error::from)?.remove(&0).expect("it was given"))
}

/// Opens the channels between two ports within the block, for plain copies.
pub(super) fn channels(
    net: &Net,
    values: &Header,
    source: Port<'_>,
    target: Port<'_>,
) -> Result<Exchange> {
    let types = (values.data_type, values.data_type);
    let (values, source, target) = (values.clone(), Some(source), Some(target));
    let cargo = Cargo {
        id: 0,
        link: None,
        values,
        types,
        action: Action::COPY,
        source,
        target,
        buffered: false,
    };
    // These never overlap in time with each other or with ghost fills, and so share their number.
    Ok(connect(net, Scope::Block, &[Order { cargo: vec![cargo], number: 0 }])?.remove(0))
}

/// The way from one level to some items of the next.
pub(super) struct Interpolation {
    remapper: Remapper,
    exchange: RefCell<Exchange>,
}

impl Interpolation {
    fn plan(net: &Net, coarse: &AnyField, fine: &AnyField, intake: Intake) -> Result<Self> {
        let Plan { intake, outgoing } = request(net, intake)?;
        let place = |_, slot, first| fine.place(array(fine, slot), first);
        let remapper = Remapper::new(
            net,
            intake.remap.as_ref().expect("it interpolates"),
            fine.header(),
            place,
        )?;
        let exchange = channels(
            net,
            fine.header(),
            source_port(coarse, &outgoing),
            remapper.port(&intake.batches),
        )?;
        Ok(Self { remapper, exchange: exchange.into() })
    }

    /// For the ghosts of `fine` that no patch of its level holds. `base` is level 0.
    pub fn of_ghosts(
        net: &Net,
        [base, coarse, fine]: [&AnyField; 3],
        atlas: &Atlas,
    ) -> Result<Self> {
        let [from, to] = [coarse, fine].map(|field| end(net, field.header(), field.grid()));
        let (intake, lacking) =
            interpolated(&from, &to, &ghosts_from_below(&to, atlas, net.home.rank));
        let base = base.grid().floor_plan();
        let astray = lacking.iter().find(|&&(slot, zone, items)| {
            let ratio =
                base.zones()[zone as usize].ratio_to(&from.floor_plan.zones()[zone as usize]);
            let is_in_cells =
                fine.header().centring.stagger(slot.part.into(), base.dim()) == Stagger::CELL;
            is_in_cells
                && base.owners(zone, Stagger::CELL, &items.coarsened(ratio), |_| {}).is_empty()
        });
        net.agree(Scope::Block, astray.map_or(Ok(()), |(_, _, items)| {
            Err(fine.header().error(format!(
                "has ghosts over {} of the level below, which has no patch there: nest the levels more deeply, or make the field before the regrid",
                items.display(base.dim())
            )).into())
        }))?;
        Self::plan(net, coarse, fine, intake)
    }

    /// Fetches the coarse values.
    pub fn fetch(&self, net: &Net, coarse: &AnyField) -> Result<()> {
        let _loan = coarse.lend_to_mover(Intent::Read)?;
        self.exchange.borrow_mut().run(net)
    }

    /// Makes what was fetched the values at `share` of the way from those that `earlier` has fetched,
    /// which is the same plan for another field.
    pub fn blend(&self, earlier: &Self, share: f64) {
        let [now, before] = [self, earlier].map(|its| &its.remapper.buffer);
        assert!(!Arc::ptr_eq(now, before) && now.data_type() == before.data_type());
        for array in 0..now.arrays() {
            with_type!(now.data_type(), T => {
                // SAFETY: each buffer is its plan's alone, and both exchanges are over.
                let (mut now, before) = unsafe { (array_of::<T>(now, array), array_of::<T>(before, array)) };
                each_row(&mut now, |at, row| {
                    let len = row.len();
                    for (value, &old) in row.iter_mut().zip(before.row(at, len)) {
                        *value = match share {
                            0.0 => old,
                            _ => T::from_f64(old.to_f64() + share * (value.to_f64() - old.to_f64())),
                        };
                    }
                });
            });
        }
    }

    /// Gives the items of `fine`, which it was planned for, their values.
    pub fn apply(&self, net: &Net, fine: &AnyField) -> Result<()> {
        let _loan = fine.lend_to_mover(Intent::Write)?;
        // SAFETY: the places are this field's, and it is on loan.
        unsafe { self.remapper.apply(net, fine.storage()) };
        Ok(())
    }
}

/// Fills a new level of a field from the one that it replaces, and the rest from the level below.
pub(super) fn carry(
    net: &Net,
    old: Option<&AnyField>,
    below: Option<&AnyField>,
    new: &AnyField,
) -> Result<()> {
    let of = |field: &AnyField| end(net, field.header(), field.grid());
    let (intake, left): (_, Boxes) = carried(old.map(of).as_ref(), &of(new), net.home.rank);
    if let Some(old) = old {
        let Plan { intake, outgoing } = request(net, intake)?;
        let _loans = (old.lend_to_mover(Intent::Read)?, new.lend_to_mover(Intent::Write)?);
        channels(
            net,
            new.header(),
            source_port(old, &outgoing),
            target_port(new, &intake.batches),
        )?
        .run(net)?;
    }
    let Some(below) = below else { return Ok(()) };
    let interpolation =
        Interpolation::plan(net, below, new, interpolated(&of(below), &of(new), &left).0)?;
    interpolation.fetch(net, below)?;
    interpolation.apply(net, new)
}
