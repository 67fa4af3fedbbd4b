//! A solver's handle on a set of particles: its columns, adding and removing, and reductions.

use std::any::type_name;
use std::cell::{Ref, RefMut};
use std::rc::Rc;

use seamline_blocks::particles::{Bin, Column, RawColumn, Schema, Table, Values, reduce_rows};
use seamline_blocks::{DataType, Element, Grid, Intent, Max, Min, Reduction, Sum, with_type};

use super::set::{Open, Set};
use super::{column, total};
use crate::error::Result;
use crate::passenger::Passenger;
use crate::session::Session;

/// A set of particles. Each rank has one array for each column, in which the particles of a patch
/// lie together. Clones are handles to the same set.
#[derive(Clone)]
pub struct Particles {
    pub(super) session: Rc<Session>,
    pub(super) set: Rc<Set>,
}

impl Particles {
    /// Its name in the case file.
    pub fn name(&self) -> &str {
        self.set.schema.name()
    }

    /// The grid that it was made on.
    pub fn grid(&self) -> &Grid {
        self.set.grid()
    }

    /// The name and type of each column: `id`, `x`, `y`, `z` as far as the grid has axes, `zone` if
    /// it has several, and the attributes.
    pub fn columns(&self) -> &[(String, DataType)] {
        self.set.schema.columns()
    }

    /// The number of particles on this rank, which is the length of each column.
    pub fn len(&self) -> usize {
        self.set.len.get()
    }

    /// Whether this rank has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The rows of each of this rank's patches, level by level. Particles that were added since
    /// the last redistribution follow the last.
    pub fn patches(&self) -> Vec<Bin> {
        self.set.bins()
    }

    /// How many particles of all ranks have left the grid so far, other than through a link.
    pub fn lost(&self) -> u64 {
        self.set.lost()
    }

    /// How many particles have left this rank's columns, and wait for a `migrate` link to fire.
    pub fn waiting(&self) -> usize {
        self.set.waiting()
    }

    /// Opens a column for reading, until the result is dropped.
    pub fn read<T: Element>(&self, name: &str) -> Result<Ref<'_, [T]>> {
        let column = self.typed::<T>(name)?;
        let lent = self.set.columns[column].try_borrow().map_err(|_| self.set.in_use(column))?;
        Ok(Ref::map(lent, |column| column.values().typed()))
    }

    /// Opens a column for writing, until the result is dropped. Ids cannot be written.
    pub fn write<T: Element>(&self, name: &str) -> Result<RefMut<'_, [T]>> {
        Ok(RefMut::map(self.lend(self.typed::<T>(name)?, Intent::Write)?, Column::typed_mut))
    }

    /// A column for another language, which holds no loan on it. It stays the column until a call
    /// or a link adds, removes or moves particles, and its memory lasts as long as the result does.
    pub fn raw(&self, name: &str, intent: Intent) -> Result<RawColumn> {
        let column = column(&self.set.schema, name)?;
        let raw = self.lend(column, intent)?.raw();
        if intent != Intent::Read && !self.set.schema.attributes().contains(&column) {
            self.set.is_exposed.set(true);
        }
        Ok(raw)
    }

    fn typed<T: Element>(&self, name: &str) -> Result<usize> {
        let column = column(&self.set.schema, name)?;
        match self.columns()[column].1 {
            held if held == T::TYPE => Ok(column),
            held => {
                Err(self.set.schema.error(format!("{name} holds {held}, not {}", T::TYPE)).into())
            }
        }
    }

    fn lend(&self, column: usize, intent: Intent) -> Result<RefMut<'_, Column>> {
        if intent != Intent::Read && column == Schema::ID {
            return Err(self.set.schema.error("ids cannot be written: give them to `add`").into());
        }
        if intent != Intent::Read && !self.set.schema.attributes().contains(&column) {
            self.set.is_stirred.set(true);
        }
        self.set.columns[column].try_borrow_mut().map_err(|_| self.set.in_use(column))
    }

    /// Adds particles at the end of this rank's columns, wherever they lie. `position` may stand
    /// for `x`, `y` and `z`, with the coordinates of each particle together. Attributes that are
    /// left out are 0, and without `id` they get new ids.
    pub fn add(&self, columns: &[(&str, Values<'_>)]) -> Result<()> {
        self.session.check_open()?;
        let (Set { schema, ids, .. }, net) = (&*self.set, &self.session.net);
        let named = |name: &str| (name != "position").then(|| column(schema, name)).transpose();
        let given = columns.iter().map(|(name, values)| Ok((named(name)?, *values)));
        let given = given.collect::<Result<Vec<_>>>()?;
        let (mut new, layout) = (Table::from_columns(schema, &given)?, self.set.layout());
        let mut spots = (0..new.len()).map(new.spots()).enumerate();
        if let Some((row, fault)) = spots.find_map(|(row, spot)| Some((row, layout.fault(spot)?))) {
            return Err(schema
                .error(format!("new particle {row} {fault}, so none was added"))
                .into());
        }
        drop(spots);
        let mut open = self.set.open()?;
        match given.iter().any(|(column, _)| *column == Some(Schema::ID)) {
            true => ids.note(net, new.ids()),
            false => ids.fill(net, new.columns[Schema::ID].typed_mut())?,
        }
        open.state.store.table.append(&new);
        Ok(())
    }

    /// Removes the particles of this rank that are marked. Others of the same patch take their rows.
    pub fn remove(&self, marks: &[bool]) -> Result<()> {
        if marks.len() != self.len() {
            let (marks, len) = (marks.len(), self.len());
            let problem = format!("`remove` got {marks} marks, but this rank has {len} particles");
            return Err(self.set.schema.error(problem).into());
        }
        let rows: Vec<_> = (0..marks.len()).filter(|&row| marks[row]).collect();
        self.set.open()?.state.store.remove(&rows);
        Ok(())
    }

    /// Brings each particle to the finest patch that holds it, however far away, and removes those
    /// outside the grid. Returns how many were lost on all ranks. Collective.
    pub fn redistribute(&self) -> Result<u64> {
        let before = self.lost();
        Ok(self.settled("redistribute")?.state.lost - before)
    }

    /// Redistributes, and orders the particles of each patch by cell, with `i` running fastest.
    /// Collective.
    pub fn sort(&self) -> Result<()> {
        self.settled("sort")?.state.store.sort();
        Ok(())
    }

    /// The whole set, once it has been redistributed for `call`.
    pub(super) fn settled(&self, call: &str) -> Result<Open<'_>> {
        self.session.together(|| self.set.redistribute(&self.session.net, call))?
    }

    /// The number of particles on all ranks. Collective.
    pub fn count(&self) -> Result<u64> {
        let len = self.len() as f64;
        let mine = reduce_rows([].into_iter(), 1, |_| Sum(len));
        let call = format!("{}.count", self.name());
        let totals = self.session.together(|| total(&self.session.net, &call, mine))?;
        Ok(totals.result::<Sum>().0 as u64)
    }

    /// The sum of a column over all ranks. Collective.
    pub fn sum(&self, name: &str) -> Result<f64> {
        Ok(self.reduce_column("sum", name, Sum)?.0)
    }

    /// The least value of a column on any rank, or NaN if any is. Collective.
    pub fn min(&self, name: &str) -> Result<f64> {
        Ok(self.reduce_column("min", name, Min)?.0)
    }

    /// The greatest value of a column on any rank, or NaN if any is. Collective.
    pub fn max(&self, name: &str) -> Result<f64> {
        Ok(self.reduce_column("max", name, Max)?.0)
    }

    /// Reduces `item` over the rows of all ranks, in one pass. Collective.
    pub fn reduce<R: Reduction>(&self, item: impl Fn(usize) -> R) -> Result<R> {
        let kind = type_name::<R>().replace("seamline_blocks::reduction::", "");
        self.reduce_as(&format!("reduce({kind})"), item)
    }

    fn reduce_column<R: Reduction>(
        &self,
        call: &str,
        name: &str,
        of: impl Fn(f64) -> R,
    ) -> Result<R> {
        with_type!(self.columns()[column(&self.set.schema, name)?].1, T => {
            let values = self.read::<T>(name)?;
            self.reduce_as(&format!("{call}({name})"), |row| of(values[row].to_f64()))
        })
    }

    fn reduce_as<R: Reduction>(&self, call: &str, item: impl Fn(usize) -> R) -> Result<R> {
        let mine = reduce_rows(self.patches().into_iter(), self.len(), item);
        let call = format!("{}.{call}", self.name());
        Ok(self.session.together(|| total(&self.session.net, &call, mine))?.result())
    }
}
