//! A field of a block: the data of `seamline_blocks`, with the operations that span ranks.

use std::ops::{Deref, Range};
use std::rc::Rc;

use seamline_blocks::{
    self as blocks, Argument, Centring, EVERY_VALUE, Element, Header, Max, Min, Reader, Reduction,
    Side, SolverArray, Sum, Writer, with_type,
};
use seamline_case::End;

use crate::error::Result;
use crate::ghosts::Fills;
use crate::hierarchy::Tiered;
use crate::loops::reduce;
use crate::registry::insert_new;
use crate::session::Session;

/// A field whose type is known at run time. Clones are handles to the same values.
#[derive(Clone)]
pub struct AnyField {
    data: blocks::AnyField,
    session: Rc<Session>,
    fills: Fills,
    tiered: Option<Tiered>,
}

/// A field of values of type `T`. Clones are handles to the same values.
#[derive(Clone)]
pub struct Field<T> {
    any: AnyField,
    data: blocks::Field<T>,
}

impl Deref for AnyField {
    type Target = blocks::AnyField;

    fn deref(&self) -> &blocks::AnyField {
        &self.data
    }
}

impl<T> Deref for Field<T> {
    type Target = AnyField;

    fn deref(&self) -> &AnyField {
        &self.any
    }
}

impl AsRef<AnyField> for AnyField {
    fn as_ref(&self) -> &AnyField {
        self
    }
}

impl<T> AsRef<AnyField> for Field<T> {
    fn as_ref(&self) -> &AnyField {
        self
    }
}

impl AnyField {
    pub(crate) fn new(session: &Rc<Session>, data: blocks::AnyField, fills: Fills) -> Self {
        Self { data, session: session.clone(), fills, tiered: None }
    }

    pub(crate) fn with_tiers(self, tiered: Option<Tiered>) -> Self {
        Self { tiered, ..self }
    }

    pub(crate) fn tiered(&self) -> Option<&Tiered> {
        self.tiered.as_ref()
    }

    pub(crate) fn session(&self) -> &Rc<Session> {
        &self.session
    }

    /// Its field's levels, if it is a handle to all of them.
    fn stack(&self) -> Option<&Rc<crate::hierarchy::Stack>> {
        self.tiered().filter(|tiered| tiered.level.is_none()).map(|tiered| &tiered.stack)
    }

    /// The field under a name, by which links can reach it unless the block has started.
    pub(crate) fn register(&self, name: &str, groups: Vec<String>) -> Result<Self> {
        let Self { data, session, fills, .. } = self;
        session.check_open()?;
        let (case, block) = (&session.net.case, session.net.block);
        let is_this = |end: &End| end.block == block && end.field == name;
        let providers = case
            .links
            .iter()
            .filter(|link| is_this(&link.to))
            .map(|link| case.end_name(&link.from))
            .collect();
        let customers = case
            .links
            .iter()
            .filter(|link| is_this(&link.from))
            .map(|link| case.end_name(&link.to))
            .collect();
        let data = data.relabelled(name, groups, providers, customers);
        let mut registry = session.registry.borrow_mut();
        if registry.passengers.contains_key(name) {
            let problem = format!("this block already has particles or a container named {name:?}");
            return Err(crate::Error::new(problem));
        }
        if !session.has_started() || registry.fields.contains_key(name) {
            match self.stack() {
                Some(stack) => registry.add_stack(stack, data.clone())?,
                None => insert_new(&mut registry.fields, "field", name, data.clone())?,
            }
            registry
                .single_levels
                .extend(self.tiered().and_then(|its| its.level).map(|_| name.to_owned()));
            registry.fills.insert(name.to_owned(), fills.clone());
            if !registry.grids.iter().any(|known| known.is(data.grid())) {
                registry.grids.push(data.grid().clone());
            }
        }
        Ok(Self { data, ..self.clone() })
    }

    /// Its values on each level that it covers, coarsest first.
    pub(crate) fn on_levels(&self) -> Vec<blocks::AnyField> {
        self.stack().map_or_else(|| vec![self.data.clone()], |stack| stack.on_levels(&self.data))
    }

    /// The same field with its type known at compile time.
    pub fn typed<T: Element>(&self) -> Result<Field<T>> {
        Ok(Field { any: self.clone(), data: self.data.typed()? })
    }

    /// Gives a slice or a view a name of its own, so that links can reach it.
    pub fn named(&self, name: &str) -> Result<Self> {
        self.register(name, Vec::new())
    }

    /// A handle to some of the same values, such as `|field| field.slice(0, 1..3)`.
    pub fn derive(
        &self,
        select: impl FnOnce(&blocks::AnyField) -> blocks::Result<blocks::AnyField>,
    ) -> Result<Self> {
        Ok(Self { data: select(&self.data)?, ..self.clone() })
    }

    /// Fills each ghost from the item that it stands for: in another patch, round a period, or
    /// across a seam between zones of this grid. Items that patches share take their owner's value.
    /// What a link writes is left alone. On a hierarchy the rest comes from the level below. Collective.
    pub fn fill_ghosts(&self) -> Result<()> {
        match &self.tiered {
            Some(tiered) => self.fill_tiers(tiered),
            None => self.session.together(|| self.fills.run(&self.session, &self.data)),
        }
    }

    /// The sum of all valid values on all ranks. On a hierarchy it is over the cells that no finer ones
    /// cover, each by its share of a cell of level 0 unless the field is extensive. Collective.
    pub fn sum(&self) -> Result<f64> {
        let Some(flat) = self.stack().map(|stack| stack.flat(&self.data)) else {
            return Ok(self.reduce(|value, _| Sum(value), Argument::Sum("all"))?.0);
        };
        let (header, plan) = (self.header(), flat.grid().floor_plan());
        if header.centring != Centring::Cell {
            return Err(header
                .error("has a sum over all levels only in cells: sum one `level(n)`")
                .into());
        }
        let share =
            |zone| plan.zone_below(zone).1.iter().map(|&n| f64::from(n)).product::<f64>().recip();
        let shares: Vec<_> = (0..plan.zones().len() as u32)
            .map(|zone| if header.amount.is_extensive() { 1.0 } else { share(zone) })
            .collect();
        Ok(self.reduce(|value, zone| Sum(value * shares[zone as usize]), Argument::Sum("all"))?.0)
    }

    /// The least valid value on any rank, or NaN if any is. Collective.
    pub fn min(&self) -> Result<f64> {
        Ok(self.reduce(|value, _| Min(value), Argument::Min("all"))?.0)
    }

    /// The greatest valid value on any rank, or NaN if any is. Collective.
    pub fn max(&self) -> Result<f64> {
        Ok(self.reduce(|value, _| Max(value), Argument::Max("all"))?.0)
    }

    fn reduce<R: Reduction>(
        &self,
        of_value: impl Fn(f64, u32) -> R + Send + Sync,
        all: Argument<'_>,
    ) -> Result<R> {
        if self.side() == Side::Device {
            let (kind, arguments) = (std::any::type_name::<R>(), [Argument::read("u", self), all]);
            return Ok(
                crate::device::reduce(&self.session, kind, EVERY_VALUE, &arguments)?.result()
            );
        }
        let Header { data_type, shape, .. } = self.header();
        let flat = self.stack().map(|stack| stack.flat(&self.data));
        with_type!(data_type, T => {
            let (field, session) = (flat.as_ref().unwrap_or(&self.data).typed::<T>()?, &self.session);
            match shape.is_empty() {
                true => reduce(session, field.read()?, |at, view| of_value(view[at].to_f64(), view.zone())),
                false => reduce(session, field.read()?, |at, view| {
                    view.components().map(|c| of_value(view[(at, c)].to_f64(), view.zone())).fold(R::IDENTITY, R::merge)
                }),
            }
        })
    }
}

impl<T: Element> Field<T> {
    /// Opens the field for reading on the host, until the result is dropped. No exchange may write it meanwhile.
    pub fn read(&self) -> Result<Reader<'_, T>> {
        Ok(self.data.read()?)
    }

    /// Opens the field for writing on the host, until the result is dropped. Nothing else may use it meanwhile.
    pub fn write(&self) -> Result<Writer<'_, T>> {
        Ok(self.data.write()?)
    }

    /// As [`Field::write`], with no need of any old value, so that none is fetched from a GPU.
    pub fn overwrite(&self) -> Result<Writer<'_, T>> {
        Ok(self.data.overwrite()?)
    }

    /// This rank's copy of a global value, or its first component.
    pub fn get(&self) -> Result<T> {
        self.check_global()?;
        Ok(self.read()?.patches().next().expect("every rank has a copy")[[0]])
    }

    /// Sets this rank's copy of a global value, or its first component.
    pub fn set(&self, value: T) -> Result<()> {
        self.check_global()?;
        self.write()?.patches().for_each(|mut copy| copy[[0]] = value);
        Ok(())
    }

    fn check_global(&self) -> Result<()> {
        match self.grid().dim() {
            0 => Ok(()),
            _ => Err(self.header().error("lies on a grid: use `read` or `write`").into()),
        }
    }

    /// Follows a solver that swaps its buffers, and returns the old ones. The new arrays have the
    /// same strides. No plan changes.
    pub fn rebind(
        &self,
        arrays: impl IntoIterator<Item = impl Into<SolverArray>>,
    ) -> Result<Vec<SolverArray>> {
        self.any.rebind(arrays.into_iter().map(Into::into).collect())
    }

    /// The values in `range` of extra axis `axis`, in the same storage.
    pub fn slice(&self, axis: usize, range: Range<usize>) -> Result<Self> {
        self.derive(|field| field.slice(axis, range))?.typed()
    }

    /// The values at `index` of extra axis `axis`, which the result no longer has.
    pub fn component(&self, axis: usize, index: usize) -> Result<Self> {
        self.derive(|field| field.component(axis, index))?.typed()
    }

    /// One direction of a field on all faces or edges.
    pub fn part(&self, axis: usize) -> Result<Self> {
        self.derive(|field| field.part(axis))?.typed()
    }

    /// The same values, which cannot be written through the result.
    pub fn read_only(&self) -> Result<Self> {
        self.derive(|field| Ok(field.read_only()))?.typed()
    }

    /// Gives a slice or a view a name of its own, so that links can reach it.
    pub fn named(&self, name: &str) -> Result<Self> {
        self.any.named(name)?.typed()
    }
}
