//! A field: a header and storage over a grid. Handles are cheap to clone, and slices and read-only
//! views are handles to part of the same storage.

use std::array::from_fn;
use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::sync::Arc;

use crate::centring::Centring;
use crate::device_loops::clear;
use crate::element::{DataType, Element};
use crate::error::Result;
use crate::grid::Grid;
use crate::header::{Alignment, Header};
use crate::locate::{check_side, locate, stored};
use crate::points::Points;
use crate::region::{Index, Region};
use crate::solver_array::SolverArray;
use crate::storage::{Intent, Loan, Place, Side, Storage, Use};
use crate::with_type;

/// The most values that a row may be padded to a multiple of.
const MAX_ROW_MULTIPLE: usize = 4096;

/// A field whose type is known at run time.
#[derive(Clone, Debug)]
pub struct AnyField {
    header: Arc<Header>,
    grid: Grid,
    storage: Arc<Storage>,
    /// The box of the storage's extra axes that this handle sees.
    components: Region,
    /// The storage's axis behind each of this handle's extra axes.
    axes: [usize; 3],
    /// The parts of each patch that this handle sees, out of `stored_parts`.
    parts: Range<usize>,
    stored_parts: usize,
}

/// What a kernel must know of a field when it is compiled.
#[derive(Hash)]
pub(crate) struct Form {
    pub data_type: DataType,
    pub dim: usize,
    /// The number of extra axes, and their extents.
    pub extras: usize,
    pub extents: [usize; 3],
    /// Where the handle's values start on the storage's extra axes, and which of those are its own.
    pub starts: [usize; 3],
    pub axes: [usize; 3],
    /// The storage's arrays for each patch, and the first of those that the handle sees.
    pub parts: [usize; 2],
    pub is_compact: bool,
}

/// A field of values of type `T`.
#[derive(Clone, Debug)]
pub struct Field<T>(AnyField, PhantomData<T>);

impl<T> Deref for Field<T> {
    type Target = AnyField;

    fn deref(&self) -> &AnyField {
        &self.0
    }
}

/// What to pad rows to, so that blocks of points all take the room of a full one.
fn padded_for_blocks(grid: &Grid, row_multiple: usize) -> usize {
    let block_len = grid.points().and_then(Points::block_len);
    block_len.map_or(row_multiple, |len| len.next_multiple_of(row_multiple))
}

impl AnyField {
    /// A field in Seamline's memory, with rows padded to a multiple of `row_multiple` values.
    /// Values start as 0, and ghosts of floating-point type as NaN.
    pub fn allocate(grid: &Grid, header: Header, side: Side, row_multiple: usize) -> Result<Self> {
        header.check(grid.floor_plan())?;
        if !(1..=MAX_ROW_MULTIPLE).contains(&row_multiple) {
            return Err(header.error(format!(
                "cannot pad rows to a multiple of {row_multiple}, only of 1 to {MAX_ROW_MULTIPLE}"
            )));
        }
        let row_multiple = padded_for_blocks(grid, row_multiple);
        let (store, regions) = (grid.home().store(side), stored(grid, &header));
        let storage = store
            .and_then(|store| {
                Storage::allocate(store, header.data_type, regions, header.extras(), row_multiple)
            })
            .map_err(|cause| header.error(cause.to_string()))?;
        let field = Self::whole(grid, Header { read_only: false, ..header.clone() }, storage);
        if header.data_type.is_float() && header.ghosts != [0; 3] {
            match side {
                Side::Host => {
                    with_type!(header.data_type, T => field.typed::<T>()?.fill_ghosts_with(T::from_f64(f64::NAN)))?
                }
                Side::Device => field.storage.fill_with_nan().and_then(|()| clear(&field))?,
            }
        }
        Ok(field.with_header(header))
    }

    /// A field in the solver's arrays: one for each of this rank's patches, or for each part of each.
    pub fn wrap(grid: &Grid, header: Header, side: Side, arrays: Vec<SolverArray>) -> Result<Self> {
        header.check(grid.floor_plan())?;
        let located = locate(grid, &header, &arrays)?;
        let gpu = (side == Side::Device)
            .then(|| grid.home().gpu())
            .transpose()
            .map_err(|cause| header.error(cause.to_string()))?;
        check_side(&header, gpu, &located)?;
        let mirror = gpu.map(|gpu| (gpu, padded_for_blocks(grid, 1)));
        let storage = Storage::wrap(mirror, header.data_type, header.extras(), located, arrays);
        Ok(Self::whole(grid, header, storage))
    }

    /// The whole fields of all levels as one, on the grid of [`FloorPlan::of_levels`].
    ///
    /// [`FloorPlan::of_levels`]: crate::FloorPlan::of_levels
    pub fn of_levels(grid: &Grid, levels: &[Self]) -> Self {
        let storage = Storage::joined(levels.iter().map(|level| level.storage.clone()).collect());
        assert_eq!(storage.arrays(), grid.patches().len() * levels[0].stored_parts);
        Self::whole(grid, levels[0].header().clone(), storage)
    }

    /// The values that this handle would see of `whole`, which is its field on another level.
    pub fn laid_on(&self, whole: &Self) -> Self {
        let layout = |its: &Self| (its.storage.data_type(), its.storage.extras(), its.stored_parts);
        assert!(layout(self) == layout(whole) && self.header.ghosts == whole.header.ghosts);
        Self { grid: whole.grid.clone(), storage: whole.storage.clone(), ..self.clone() }
    }

    fn whole(grid: &Grid, header: Header, storage: Arc<Storage>) -> Self {
        let components = Region { lo: [0; 3], hi: header.extras().map(|n| n as i32 - 1) };
        let stored_parts = header.centring.parts(grid.dim());
        let (header, grid, parts) = (Arc::new(header), grid.clone(), 0..stored_parts);
        Self { header, grid, storage, components, axes: [0, 1, 2], parts, stored_parts }
    }

    /// Follows a solver that swaps its buffers. The new arrays have the strides of the old ones,
    /// which are returned. No plan changes.
    pub fn rebind(&self, arrays: Vec<SolverArray>) -> Result<Vec<SolverArray>> {
        if !self.is_whole() {
            return Err(self.header.error("is a slice: rebind the whole field"));
        }
        let _exclusive = self.borrow(self.usage(self.side(), Intent::Write, false))?;
        let located = locate(&self.grid, &self.header, &arrays)?;
        check_side(&self.header, self.storage.gpu(), &located)?;
        self.storage.rebind(&located, arrays).map_err(|problem| self.header.error(problem))
    }

    /// Checks that arrays on the host could hold this field on a grid: in place of its own, if that is
    /// the grid that it lies on.
    pub fn check_arrays(&self, grid: &Grid, arrays: &[SolverArray]) -> Result<()> {
        let located = locate(grid, &self.header, arrays)?;
        check_side(&self.header, None, &located)?;
        let fits = if grid.is(&self.grid) { self.storage.check_strides(&located) } else { Ok(()) };
        fits.map_err(|problem| self.header.error(problem))
    }

    /// The same field with its type known at compile time.
    pub fn typed<T: Element>(&self) -> Result<Field<T>> {
        if T::TYPE != self.header.data_type {
            return Err(self.header.error(format!(
                "holds {}, not {}",
                self.header.data_type,
                T::TYPE
            )));
        }
        Ok(Field(self.clone(), PhantomData))
    }

    /// What the field says about itself.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The grid that it lies on.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// The arrays behind it, which slices share.
    pub fn storage(&self) -> &Arc<Storage> {
        &self.storage
    }

    /// The simulated time that the values belong to, unless they changed in the current step.
    pub fn time_stamp(&self) -> Option<f64> {
        self.storage.time_stamp()
    }

    /// The box of the storage's extra axes that this handle sees.
    pub fn components(&self) -> Region {
        self.components
    }

    /// Whether both handles see some of the same values of one storage.
    pub fn overlaps(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage)
            && self.components.intersect(&other.components).is_some()
            && self.parts.clone().any(|part| other.parts.contains(&part))
    }

    /// The number of arrays that each patch has.
    pub fn parts(&self) -> usize {
        self.parts.len()
    }

    /// The storage's array for one part of this rank's `slot`th patch.
    #[inline]
    pub fn array(&self, slot: usize, part: usize) -> usize {
        slot * self.stored_parts + self.parts.start + part
    }

    /// The side that it lives on, where links and ghost fills work.
    #[inline]
    pub fn side(&self) -> Side {
        self.storage.side()
    }

    /// Whether it sees all of its storage.
    pub fn is_whole(&self) -> bool {
        self.components.extents() == self.storage.extras() && self.parts.len() == self.stored_parts
    }

    pub(crate) fn form(&self) -> Form {
        Form {
            data_type: self.header.data_type,
            dim: self.grid.dim(),
            extras: self.header.shape.len(),
            extents: self.header.extras(),
            starts: self.components.lo.map(|n| n as usize),
            axes: self.axes,
            parts: [self.stored_parts, self.parts.start],
            is_compact: self.storage.is_compact(),
        }
    }

    /// The place of this handle's values in one array, from index `first` on.
    #[inline]
    pub fn place(&self, array: usize, first: Index) -> Place {
        self.place_on(self.side(), array, first)
    }

    /// As [`AnyField::place`], on a side for which a loan has been taken.
    #[inline]
    pub fn place_on(&self, side: Side, array: usize, first: Index) -> Place {
        let mut place = self.storage.on(side).place(array, first);
        let stored = place.strides;
        for axis in 0..3 {
            place.offset += self.components.lo[axis] as isize * stored[3 + axis];
            place.strides[3 + axis] = stored[3 + self.axes[axis]];
        }
        place
    }

    /// Keeps views away while the mover reads or writes the field, on the side where it lives.
    pub fn lend_to_mover(&self, intent: Intent) -> Result<Loan> {
        self.lend(self.side(), intent, true)
    }

    /// Whether no `read()` or `write()` that is still open stands in the way of one more.
    pub fn is_free_for(&self, intent: Intent) -> bool {
        self.storage.is_free_for(&self.usage(Side::Host, intent, false))
    }

    /// The right to use a side, which this brings up to date.
    pub fn lend(&self, side: Side, intent: Intent, by_mover: bool) -> Result<Loan> {
        self.lend_for(self.usage(side, intent, by_mover))
    }

    fn lend_for(&self, usage: Use) -> Result<Loan> {
        if usage.intent != Intent::Read && self.header.read_only {
            return Err(self.header.error("is read-only"));
        } else if usage.side == Side::Device && self.side() == Side::Host {
            return Err(self.header.error("lives on the host, and has no values on a GPU"));
        }
        self.borrow(usage)
    }

    /// Brings a side up to date for someone who goes on to use it through addresses.
    pub fn open(&self, side: Side, intent: Intent) -> Result<()> {
        self.open_for(self.usage(side, intent, false))
    }

    /// As [`AnyField::open`], for someone who uses only the `number`th of this rank's arrays.
    /// A read on the host then looks for the solver's writes in that array alone.
    pub fn open_array(&self, side: Side, intent: Intent, number: usize) -> Result<()> {
        assert!(number < self.array_count());
        let array = Some(self.array(number / self.parts(), number % self.parts()));
        self.open_for(Use { array, ..self.usage(side, intent, false) })
    }

    fn open_for(&self, usage: Use) -> Result<()> {
        if usage.side == Side::Device {
            self.storage.expose();
        }
        self.lend_for(usage)?.leave_open()
    }

    fn usage(&self, side: Side, intent: Intent, by_mover: bool) -> Use {
        // The rest of the storage keeps its values.
        let intent =
            if intent == Intent::Overwrite && !self.is_whole() { Intent::Write } else { intent };
        Use {
            components: self.components,
            parts: self.parts.clone(),
            side,
            intent,
            by_mover,
            array: None,
        }
    }

    fn borrow(&self, usage: Use) -> Result<Loan> {
        let by_mover = usage.by_mover;
        if let Some(why) = self.storage.retired() {
            return Err(self.header.error(why));
        }
        self.storage.lend(usage, &self.header.name)?.ok_or_else(|| {
            self.header.error(match by_mover {
                true => "is still held by a `read()` or `write()`: drop it before the exchange",
                false => "is already held by a `read()`, a `write()` or another argument, and one of the two would write",
            })
        })
    }

    fn with_header(self, header: Header) -> Self {
        Self { header: Arc::new(header), ..self }
    }

    /// The same values under another name, with other groups and links.
    pub fn relabelled(
        &self,
        name: &str,
        groups: Vec<String>,
        providers: Vec<String>,
        customers: Vec<String>,
    ) -> Self {
        let name = name.to_owned();
        self.clone().with_header(Header {
            name,
            groups,
            providers,
            customers,
            ..self.header().clone()
        })
    }

    /// The same values, which cannot be written through this handle.
    pub fn read_only(&self) -> Self {
        self.clone().with_header(Header { read_only: true, ..self.header().clone() })
    }

    /// The values in `range` of extra axis `axis`.
    pub fn slice(&self, axis: usize, range: Range<usize>) -> Result<Self> {
        let shape = &self.header.shape;
        if range.is_empty() || shape.get(axis).is_none_or(|&extent| range.end > extent) {
            return Err(self.header.error(format!(
                "has extra axes {shape:?}, and so no slice {range:?} on axis {axis}"
            )));
        }
        let stored = self.axes[axis];
        let lo = self.components.lo[stored] + range.start as i32;
        Ok(self.within(self.components.with_bounds(stored, lo, lo + range.len() as i32 - 1)))
    }

    /// The values in a box of the storage's extra axes, which [`AnyField::components`] encloses.
    pub fn within(&self, components: Region) -> Self {
        assert!(self.components.encloses(&components) && !components.is_empty());
        let mut header = self.header().clone();
        header
            .shape
            .iter_mut()
            .zip(self.axes)
            .for_each(|(n, axis)| *n = components.extents()[axis]);
        if header.is_vector() && header.shape[0] != self.header.shape[0] {
            header.alignment = Alignment::Partial;
        }
        Self { components, ..self.clone() }.with_header(header)
    }

    /// The values at `index` of extra axis `axis`, which the result no longer has.
    pub fn component(&self, axis: usize, index: usize) -> Result<Self> {
        let slice = self.slice(axis, index..index.saturating_add(1))?;
        let mut header = slice.header().clone();
        header.shape.remove(axis);
        if axis == 0 && header.is_vector() {
            header.alignment = Alignment::Partial;
        }
        let axes = from_fn(|n| self.axes[if n == 2 { axis } else { n + usize::from(n >= axis) }]);
        Ok(Self { axes, ..slice }.with_header(header))
    }

    /// The faces normal to `axis`, or the edges along it, of a field on all faces or edges.
    pub fn part(&self, axis: usize) -> Result<Self> {
        let centring = self.header.centring;
        if !matches!(centring, Centring::Faces | Centring::Edges) || axis >= self.parts() {
            return Err(self.header.error(format!("sits on {centring}, and has no part {axis}")));
        }
        let header = Header { centring: centring.part(axis), ..self.header().clone() };
        Ok(Self { parts: axis..axis + 1, ..self.clone() }.with_header(header))
    }
}

impl<T: Element> Field<T> {
    fn fill_ghosts_with(&self, value: T) -> Result<()> {
        for mut patch in self.write()?.patches() {
            let components = patch.components().collect::<Vec<_>>();
            for slab in patch.region().around(&patch.valid()) {
                for &component in &components {
                    slab.indices().for_each(|at| patch[(at, component)] = value);
                }
            }
        }
        Ok(())
    }
}
