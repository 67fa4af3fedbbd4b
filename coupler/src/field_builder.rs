//! Declaring a field: what its header says, and whose memory it lives in.

use std::array::from_fn;
use std::sync::Arc;

use seamline_blocks::{
    Alignment, Amount, Centring, DataType, Element, FloorPlan, Grid, Header, Positive, Shared,
    Side, SolverArray,
};

use crate::block::Block;
use crate::error::Result;
use crate::field::{AnyField, Field};
use crate::hierarchy::{Stack, Tiered};

/// A field that is being described. `allocate` or `wrap` makes it. Links can name the fields that
/// are made before the start.
#[must_use]
pub struct FieldBuilder<'a> {
    block: &'a Block,
    grid: Grid,
    header: Header,
    row_multiple: usize,
    side: Option<Side>,
    /// The number of axes that ghosts were given for.
    ghost_axes: usize,
}

impl Block {
    /// A field over a grid, by default of one value for each cell.
    pub fn field(&self, name: &str, grid: &Grid) -> FieldBuilder<'_> {
        FieldBuilder {
            block: self,
            grid: grid.clone(),
            header: Header::new(name, DataType::F64),
            row_multiple: 1,
            side: None,
            ghost_axes: grid.dim(),
        }
    }

    /// A global value, of which every rank has a copy. Links read the first rank's and write all.
    pub fn global(&self, name: &str) -> FieldBuilder<'_> {
        let session = &self.session;
        let known = session.registry.borrow().grids.iter().find(|grid| grid.dim() == 0).cloned();
        let grid = known.unwrap_or_else(|| {
            Grid::new(
                session.net.home.clone(),
                Arc::new(FloorPlan::global(self.size())),
                Vec::new(),
            )
        });
        self.field(name, &grid)
    }
}

impl FieldBuilder<'_> {
    fn with(mut self, change: impl FnOnce(&mut Header)) -> Self {
        change(&mut self.header);
        self
    }

    /// A layer of ghosts this wide on every axis of the grid.
    pub fn ghosts(self, width: usize) -> Self {
        let dim = self.grid.dim();
        self.ghosts_per_axis(&[width; 3][..dim])
    }

    /// A layer of ghosts with a width for each axis.
    pub fn ghosts_per_axis(self, widths: impl AsRef<[usize]>) -> Self {
        let width = |axis| {
            widths.as_ref().get(axis).map_or(0, |&n: &usize| n.min(i32::MAX as usize) as i32)
        };
        let ghost_axes = widths.as_ref().len();
        Self { ghost_axes, ..self }.with(|header| header.ghosts = from_fn(width))
    }

    /// Where the values sit.
    pub fn centring(self, centring: Centring) -> Self {
        self.with(|header| header.centring = centring)
    }

    /// One extra axis, of this many components.
    pub fn components(self, count: usize) -> Self {
        self.shape([count])
    }

    /// Up to three extra axes, for components or levels.
    pub fn shape(self, extents: impl AsRef<[usize]>) -> Self {
        self.with(|header| header.shape = extents.as_ref().to_vec())
    }

    /// Units such as `W/m^2`, `W m-2` or `degC`, which links convert.
    pub fn units(self, units: &str) -> Self {
        self.with(|header| header.units = Some(units.to_owned()))
    }

    /// The direction in which a flux is positive. Links flip the sign between the two.
    pub fn positive(self, positive: Positive) -> Self {
        self.with(|header| header.positive = Some(positive))
    }

    /// Declares components along the index axes, which links turn with the axes.
    pub fn aligned(self) -> Self {
        self.with(|header| header.alignment = Alignment::Whole)
    }

    /// Declares a rate, of which links send the mean over each window.
    pub fn flux(self) -> Self {
        self.with(|header| header.flux = true)
    }

    /// Declares an amount for each item, such as a force, of which links keep the sum.
    pub fn extensive(self, shared: Shared) -> Self {
        self.with(|header| header.amount = Amount::Extensive(shared))
    }

    /// Declares an amount for each area, such as a heat flux, of which links keep the integral.
    pub fn density(self) -> Self {
        self.with(|header| header.amount = Amount::Density)
    }

    /// Names the field that holds the length, area or volume of each item, in place of the grid's.
    pub fn areas(self, field: &str) -> Self {
        self.with(|header| header.areas = Some(field.to_owned()))
    }

    /// Names a field on the same items. Links neither read nor write those where it is 0.
    pub fn mask(self, field: &str) -> Self {
        self.with(|header| header.mask = Some(field.to_owned()))
    }

    /// Keeps its values when `[[iterate]]` repeats a window.
    pub fn no_rollback(self) -> Self {
        self.with(|header| header.rolls_back = false)
    }

    /// Refuses every write, by a link or through a view.
    pub fn read_only(self) -> Self {
        self.with(|header| header.read_only = true)
    }

    /// Adds the field to a group, which [`Block::group`] lists.
    pub fn group(self, group: &str) -> Self {
        self.with(|header| header.groups.push(group.to_owned()))
    }

    /// Pads each row of a field that Seamline allocates to a multiple of this many values.
    pub fn pad_rows(self, multiple: usize) -> Self {
        Self { row_multiple: multiple, ..self }
    }

    /// Where the field lives. The default is the host for the solver's arrays and for global values,
    /// and otherwise what [`Block::allocate_on`] chose.
    pub fn on(self, side: Side) -> Self {
        Self { side: Some(side), ..self }
    }

    /// Makes the field in Seamline's memory, which is the quickest to exchange. Values start as 0,
    /// and ghosts of floating-point type as NaN.
    pub fn allocate<T: Element>(self) -> Result<Field<T>> {
        self.build(T::TYPE, None)?.typed()
    }

    /// Makes the field in the solver's arrays, used in place: one for each of this rank's patches,
    /// or on all faces or edges one for each axis of each patch.
    pub fn wrap<T: Element>(
        self,
        arrays: impl IntoIterator<Item = impl Into<SolverArray>>,
    ) -> Result<Field<T>> {
        self.build(T::TYPE, Some(arrays.into_iter().map(Into::into).collect()))?.typed()
    }

    /// As `allocate`, or with `arrays` as `wrap`, for a type that is known only at run time.
    pub fn build(self, data_type: DataType, arrays: Option<Vec<SolverArray>>) -> Result<AnyField> {
        let Self { block, grid, mut header, row_multiple, side, ghost_axes } = self;
        block.session.check_open()?;
        if ghost_axes != grid.dim() {
            let dim = grid.dim();
            let problem = format!("has {ghost_axes} ghost widths, but the grid has {dim} axes");
            return Err(header.error(problem).into());
        }
        header.data_type = data_type;
        if let Some(units) = &header.units {
            seamline_mappings::check_units(units)
                .map_err(|cause| header.error(cause.to_string()))?;
        }
        let (name, groups) = (header.name.clone(), header.groups.clone());
        let is_default = arrays.is_none() && grid.dim() > 0;
        let side = side.unwrap_or(if is_default { block.session.side.get() } else { Side::Host });
        let mesh = block.session.registry.borrow().mesh(&grid).cloned();
        if let Some(mesh) = mesh {
            if side == Side::Device {
                return Err(header
                    .error(
                        "lies on a hierarchy, which lives on the host: declare it `on(Side::Host)`",
                    )
                    .into());
            }
            let whole =
                seamline_blocks::AnyField::allocate(&grid, header.clone(), side, row_multiple)?;
            whole.storage().retire("lies on a hierarchy: take one `level(n)` of it");
            let stack = Stack::new(&mesh, &header, row_multiple, arrays)?;
            block
                .session
                .registry
                .borrow_mut()
                .storages
                .extend(stack.storages().iter().map(Arc::downgrade));
            let whole = AnyField::new(&block.session, whole, Default::default());
            return whole.with_tiers(Some(Tiered { stack, level: None })).register(&name, groups);
        }
        let field = match arrays {
            None => seamline_blocks::AnyField::allocate(&grid, header, side, row_multiple)?,
            Some(arrays) => seamline_blocks::AnyField::wrap(&grid, header, side, arrays)?,
        };
        block.session.registry.borrow_mut().storages.push(Arc::downgrade(field.storage()));
        AnyField::new(&block.session, field, Default::default()).register(&name, groups)
    }
}
