//! A field: a header and storage over a grid. Handles are cheap to clone, and slices and read-only
//! views are handles to part of the same storage.

use std::array::from_fn;
use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::sync::Arc;

use crate::centring::Centring;
use crate::element::Element;
use crate::error::Result;
use crate::grid::Grid;
use crate::header::{Alignment, Header};
use crate::host_array::HostArray;
use crate::locate::{locate, stored};
use crate::points::Points;
use crate::region::{Index, Region};
use crate::storage::{Intent, Loan, Place, Storage, Use};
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

/// A field of values of type `T`.
#[derive(Clone, Debug)]
pub struct Field<T>(AnyField, PhantomData<T>);

impl<T> Deref for Field<T> {
    type Target = AnyField;

    fn deref(&self) -> &AnyField {
        &self.0
    }
}

impl AnyField {
    /// A field in Seamline's memory, with rows padded to a multiple of `row_multiple` values.
    /// Values start as 0, and ghosts of floating-point type as NaN.
    pub fn allocate(grid: &Grid, header: Header, row_multiple: usize) -> Result<Self> {
        header.check(grid.floor_plan())?;
        if !(1..=MAX_ROW_MULTIPLE).contains(&row_multiple) {
            return Err(header.error(format!(
                "cannot pad rows to a multiple of {row_multiple}, only of 1 to {MAX_ROW_MULTIPLE}"
            )));
        }
        // Blocks of points all take the room of a full one.
        let block_len = grid.points().and_then(Points::block_len);
        let row_multiple = block_len.map_or(row_multiple, |len| len.next_multiple_of(row_multiple));
        let (arena, regions) = (&grid.home().arena, stored(grid, &header));
        let storage =
            Storage::allocate(arena, header.data_type, regions, header.extras(), row_multiple)
                .map_err(|cause| header.error(cause.to_string()))?;
        let field = Self::whole(grid, Header { read_only: false, ..header.clone() }, storage);
        if header.data_type.is_float() && header.ghosts != [0; 3] {
            with_type!(header.data_type, T => field.typed::<T>()?.fill_ghosts_with(T::from_f64(f64::NAN)))?;
        }
        Ok(field.with_header(header))
    }

    /// A field in the solver's arrays: one for each of this rank's patches, or for each part of each.
    pub fn wrap(grid: &Grid, header: Header, arrays: Vec<HostArray>) -> Result<Self> {
        header.check(grid.floor_plan())?;
        let located = locate(grid, &header, &arrays)?;
        let storage = Storage::wrap(header.data_type, header.extras(), located, arrays);
        Ok(Self::whole(grid, header, storage))
    }

    fn whole(grid: &Grid, header: Header, storage: Arc<Storage>) -> Self {
        let components = Region { lo: [0; 3], hi: header.extras().map(|n| n as i32 - 1) };
        let stored_parts = header.centring.parts(grid.dim());
        let (header, grid, parts) = (Arc::new(header), grid.clone(), 0..stored_parts);
        Self { header, grid, storage, components, axes: [0, 1, 2], parts, stored_parts }
    }

    /// Follows a solver that swaps its buffers. The new arrays have the strides of the old ones,
    /// which are returned. No plan changes.
    pub fn rebind(&self, arrays: Vec<HostArray>) -> Result<Vec<HostArray>> {
        if self.header.extras() != self.storage.extras() || self.parts.len() != self.stored_parts {
            return Err(self.header.error("is a slice: rebind the whole field"));
        }
        let _exclusive = self.borrow(Intent::Write, false)?;
        let located = locate(&self.grid, &self.header, &arrays)?;
        self.storage.rebind(&located, arrays).map_err(|problem| self.header.error(problem))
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

    /// The place of this handle's values in one array, from index `first` on.
    #[inline]
    pub fn place(&self, array: usize, first: Index) -> Place {
        let mut place = self.storage.place(array, first);
        let stored = place.strides;
        for axis in 0..3 {
            place.offset += self.components.lo[axis] as isize * stored[3 + axis];
            place.strides[3 + axis] = stored[3 + self.axes[axis]];
        }
        place
    }

    /// Keeps views away while the mover reads or writes the field.
    pub fn lend_to_mover(&self, intent: Intent) -> Result<Loan> {
        self.lend(intent, true)
    }

    /// Whether no `read()` or `write()` that is still open stands in the way of such an access.
    pub fn is_free_for(&self, intent: Intent) -> bool {
        self.borrow(intent, true).is_ok()
    }

    pub(crate) fn lend(&self, intent: Intent, by_mover: bool) -> Result<Loan> {
        if intent == Intent::Write && self.header.read_only {
            return Err(self.header.error("is read-only"));
        }
        self.borrow(intent, by_mover)
    }

    fn borrow(&self, intent: Intent, by_mover: bool) -> Result<Loan> {
        let usage =
            Use { components: self.components, parts: self.parts.clone(), intent, by_mover };
        self.storage.lend(usage).ok_or_else(|| {
            self.header.error(match by_mover {
                true => "is still held by a `read()` or `write()`: drop it before the exchange",
                false => {
                    "is already held by a `read()` or `write()`, and one of the two would write"
                }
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
