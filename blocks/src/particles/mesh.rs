//! Deposits and gathers between binned particles and a field on the same patches.
//! Each patch works on a tile of its own, so the field needs no ghosts; the rim travels in parcels.

use serde::{Deserialize, Serialize};

use super::in_parallel;
use super::layout::{Layout, Seat, Window};
use super::shape::{Footing, Shape};
use super::shares::{Share, shares};
use super::store::Store;
use crate::centring::{Centring, Stagger};
use crate::element::Element;
use crate::error::Result;
use crate::field::{AnyField, Field};
use crate::header::Amount;
use crate::region::Region;
use crate::view::{View, ViewMut};
use crate::with_type;

/// A field as particles see it.
#[derive(Clone, Copy, Debug)]
pub struct Mesh<'a> {
    /// Its values on each level, coarsest first.
    pub levels: &'a [AnyField],
    /// How particles are spread.
    pub shape: Shape,
    /// The cells that take part. Their edge is a wall.
    pub window: Window,
}

/// The values of one share of a tile, on their way to or from the patch that it stands for.
#[derive(Debug, Serialize, Deserialize)]
pub struct Parcel {
    /// The patch of the tile, and the number of the share there.
    origin: (Seat, usize),
    share: Share,
    values: Vec<f64>,
}

impl Parcel {
    /// The patch of the particles.
    pub fn tile(&self) -> Seat {
        self.origin.0
    }

    /// The patch of the field.
    pub fn patch(&self) -> Seat {
        self.share.seat
    }
}

impl AnyField {
    /// Checks that particles can use this field, which has `levels` levels.
    pub fn check_for_particles(&self, levels: usize) -> Result<()> {
        let (header, grid) = (self.header(), self.grid());
        Err(header.error(if grid.dim() == 0 || grid.points().is_some() {
            "lies on no grid of cells, which particles need"
        } else if self.parts() > 1 {
            "has several directions: give particles one `part(axis)` at a time"
        } else if levels > 1 && header.centring != Centring::Cell {
            "has several levels, on which particles need a field on cells"
        } else if header.mask.is_some() || header.areas.is_some() {
            "has a mask or areas of its own, which particles cannot heed"
        } else if header.amount == Amount::Density && !grid.nodes().is_empty() {
            "is a density on a body-fitted grid, whose volumes particles do not know: make it extensive"
        } else {
            return Ok(());
        }))
    }
}

impl<'a> Mesh<'a> {
    /// All of a field of one component, if particles can use it and, with `is_written`, deposit on it.
    pub fn new(levels: &'a [AnyField], shape: Shape, is_written: bool) -> Result<Self> {
        let header = levels[0].header();
        levels[0].check_for_particles(levels.len())?;
        Err(header.error(if header.extras() != [1; 3] {
            "has several components: give particles one `component` at a time".into()
        } else if is_written && header.read_only {
            "is read-only".into()
        } else if is_written && !header.data_type.is_float() {
            format!("holds {}, but a deposit needs f64 or f32", header.data_type)
        } else {
            return Ok(Self { levels, shape, window: None });
        }))
    }

    fn stagger(&self) -> Stagger {
        self.levels[0].header().centring.stagger(0, self.levels[0].grid().dim())
    }

    /// The tile of a bin that has particles, and the shares that a deposit or a gather needs.
    fn tile(&self, store: &Store, bin: usize, deposits: bool) -> Option<(Footing, Vec<Share>)> {
        let (layout, seat) = (&store.layout, store.seats[bin]);
        let cells = layout.within(seat, self.window).filter(|_| !store.rows(bin).is_empty())?;
        let mut shares = shares(layout, seat, &cells, self.stagger(), self.window);
        // Equal copies are all written and one is read. For copies that add up it is the reverse.
        let takes_all = deposits != self.levels[0].header().amount.is_partial();
        shares.retain(|share| share.is_owner || takes_all);
        Some((Footing::new(layout, seat, &cells, self.stagger(), self.shape), shares))
    }

    fn typed<T: Element>(&self) -> Result<Vec<Field<T>>> {
        self.levels.iter().map(AnyField::typed).collect()
    }

    fn write<T: Element, R>(&self, work: impl FnOnce(Vec<ViewMut<'_, T>>) -> R) -> Result<R> {
        let fields = self.typed::<T>()?;
        let mut writers = fields.iter().map(Field::write).collect::<Result<Vec<_>>>()?;
        Ok(work(writers.iter_mut().flat_map(|writer| writer.patches()).collect()))
    }

    fn read<T: Element, R>(&self, work: impl FnOnce(Vec<View<'_, T>>) -> R) -> Result<R> {
        let fields = self.typed::<T>()?;
        let readers = fields.iter().map(Field::read).collect::<Result<Vec<_>>>()?;
        Ok(work(readers.iter().flat_map(|reader| reader.patches()).collect()))
    }

    /// Sets the window to 0, on the patches of a store.
    pub fn clear(&self, store: &Store) -> Result<()> {
        with_type!(self.levels[0].header().data_type, T => self.write::<T, _>(|views| {
            in_parallel(&store.home.threads, views, |bin, mut view| self.clear_bin(store, bin, &mut view));
        }))
    }

    fn clear_bin<T: Element>(&self, store: &Store, bin: usize, view: &mut ViewMut<'_, T>) {
        if let Some(cells) = store.layout.within(store.seats[bin], self.window) {
            let items = self.stagger().items(&cells);
            let len = items.extents()[0];
            match view.strides()[0] {
                1 => items.rows().for_each(|at| view.row_mut(at, len).fill(T::default())),
                _ => items.indices().for_each(|at| view[at] = T::default()),
            }
        }
    }

    /// Adds a column, or else 1 for each particle, to its own patch. Returns what is for others.
    pub fn deposit(
        &self,
        store: &Store,
        column: Option<usize>,
        clears: bool,
    ) -> Result<Vec<Parcel>> {
        let amounts = column.map(|n| store.table.columns[n].values());
        let parcels = with_type!(self.levels[0].header().data_type, T => self.write::<T, _>(|views| {
            in_parallel(&store.home.threads, views, |bin, mut view| {
                let (seat, mut parcels) = (store.seats[bin], Vec::new());
                if clears {
                    self.clear_bin(store, bin, &mut view);
                }
                let Some((footing, shares)) = self.tile(store, bin, true) else { return parcels };
                let mut tile = vec![0.0; footing.tile.len()];
                footing.scatter(&store.table, store.rows(bin), amounts, &mut tile);
                for (n, share) in shares.into_iter().enumerate() {
                    if share.seat == seat {
                        self.pour(&store.layout, &share, (&footing.tile, &tile), &mut view);
                    } else {
                        let (rim, mut values) = (share.in_tile(), Vec::with_capacity(share.in_tile().len()));
                        rim.rows().for_each(|at| values.extend(tile[footing.tile.offset(at)..].iter().take(rim.extents()[0])));
                        parcels.push(Parcel { origin: (seat, n), share, values });
                    }
                }
                parcels
            })
        }))?;
        Ok(parcels.into_iter().flatten().collect())
    }

    /// Adds the parcels for this rank's patches, in an order that does not depend on the ranks.
    pub fn add(&self, store: &Store, mut parcels: Vec<Parcel>) -> Result<()> {
        let (layout, bin_of) = (&store.layout, store.bin_of());
        parcels.sort_by_key(|Parcel { origin, share, .. }| {
            (bin_of(share.seat), layout.key(origin.0), origin.1)
        });
        with_type!(self.levels[0].header().data_type, T => self.write::<T, _>(|mut views| {
            for Parcel { share, values, .. } in &parcels {
                self.pour(layout, share, (&share.in_tile(), values), &mut views[bin_of(share.seat)]);
            }
        }))
    }

    fn pour<T: Element>(
        &self,
        layout: &Layout,
        share: &Share,
        (tile, values): (&Region, &[f64]),
        view: &mut ViewMut<'_, T>,
    ) {
        let size =
            layout.content(self.levels[0].header().amount, view.zone(), share.seat.level as usize);
        let factor = share.weight() / size;
        let add = |held: &mut T, value: f64| *held = T::from_f64(held.to_f64() + factor * value);
        share.runs(tile, view.strides()[0] == 1, |offsets, at| {
            let pairs = view.row_mut(at, offsets.len()).iter_mut().zip(&values[offsets]);
            pairs.for_each(|(held, &value)| add(held, value));
        });
    }

    /// Empty parcels for all that a gather needs from other patches than each particle's own.
    pub fn requests(&self, store: &Store) -> Vec<Parcel> {
        let of_bin = |(bin, &seat): (usize, &Seat)| {
            let shares = self.tile(store, bin, false).into_iter().flat_map(|(_, shares)| shares);
            let foreign = shares.enumerate().filter(move |(_, share)| share.seat != seat);
            foreign.map(move |(n, share)| Parcel { origin: (seat, n), share, values: Vec::new() })
        };
        store.seats.iter().enumerate().flat_map(of_bin).collect()
    }

    /// Fills the parcels that ask for values of this rank's patches.
    pub fn answer(&self, store: &Store, mut parcels: Vec<Parcel>) -> Result<Vec<Parcel>> {
        let bin_of = store.bin_of();
        with_type!(self.levels[0].header().data_type, T => self.read::<T, _>(|views| {
            for Parcel { share, values, .. } in &mut parcels {
                *values = vec![0.0; share.in_tile().len()];
                draw(share, &views[bin_of(share.seat)], (&share.in_tile(), values));
            }
        }))?;
        Ok(parcels)
    }

    /// Sets a column to the field's value at each particle, given the answers to its requests.
    pub fn gather(&self, store: &mut Store, column: usize, mut parcels: Vec<Parcel>) -> Result<()> {
        let (shared, bin_of) = (&*store, store.bin_of());
        parcels.sort_by_key(|Parcel { origin, .. }| (bin_of(origin.0), origin.1));
        let found = with_type!(self.levels[0].header().data_type, T => self.read::<T, _>(|views| {
            in_parallel(&shared.home.threads, views, |bin, view| {
                let Some((footing, shares)) = self.tile(shared, bin, false) else { return Vec::new() };
                let (seat, mut tile) = (shared.seats[bin], vec![0.0; footing.tile.len()]);
                for share in shares.iter().filter(|share| share.seat == seat) {
                    draw(share, &view, (&footing.tile, &mut tile));
                }
                let first = parcels.partition_point(|parcel| bin_of(parcel.tile()) < bin);
                for parcel in parcels[first..].iter().take_while(|parcel| parcel.tile() == seat) {
                    let items = parcel.share.in_tile().indices().zip(&parcel.values);
                    items.for_each(|(at, value)| tile[footing.tile.offset(at)] += value);
                }
                footing.interpolate(&shared.table, shared.rows(bin), &tile)
            })
        }))?;
        drop(bin_of);
        for (bin, values) in found.into_iter().enumerate() {
            let (rows, column) = (store.rows(bin), &mut store.table.columns[column]);
            with_type!(column.values().data_type(), T => {
                let pairs = column.typed_mut::<T>()[rows].iter_mut().zip(values);
                pairs.for_each(|(held, value)| *held = T::from_f64(value));
            })
        }
        Ok(())
    }
}

fn draw<T: Element>(share: &Share, view: &View<'_, T>, (tile, values): (&Region, &mut [f64])) {
    let weight = share.weight();
    share.runs(tile, view.strides()[0] == 1, |offsets, at| {
        let pairs = view.row(at, offsets.len()).iter().zip(&mut values[offsets]);
        pairs.for_each(|(held, value)| *value += weight * held.to_f64());
    });
}
