//! What a field declares, in C's terms.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};

use seamline::{Centring, FieldBuilder, Positive, Shared};

use crate::arguments::{names, natural, naturals, optional_text};
use crate::device::{seamline_side, side};
use crate::status::{Failure, Result};

/// Where a field's values sit. Node n lies on the low side of cell n.
pub type seamline_centring = c_int;

/// In cells.
pub const SEAMLINE_CELL: seamline_centring = 0;
/// On nodes.
pub const SEAMLINE_NODE: seamline_centring = 1;
/// On all faces, with one array for each axis of each patch.
pub const SEAMLINE_FACES: seamline_centring = 2;
/// On all edges, likewise.
pub const SEAMLINE_EDGES: seamline_centring = 3;
/// On the faces normal to `axis`.
pub const SEAMLINE_FACE: seamline_centring = 4;
/// On the edges along `axis`.
pub const SEAMLINE_EDGE: seamline_centring = 5;

/// A flux is positive upwards.
pub const SEAMLINE_UP: c_int = 1;
/// A flux is positive downwards.
pub const SEAMLINE_DOWN: c_int = -1;

/// Where ranks share an id, each holds the whole amount.
pub const SEAMLINE_EQUAL: c_int = 1;
/// Where ranks share an id, each holds a part of the amount.
pub const SEAMLINE_ADD: c_int = 2;

/// What a field may declare.
#[repr(C)]
pub struct seamline_field_options {
    /// The width of the ghost layer on every axis, or else on each.
    pub ghosts: c_int,
    pub ghosts_per_axis: [c_int; 3],
    /// One extra axis of this many components, or else up to three, with 0 for the rest.
    pub components: c_int,
    pub shape: [c_int; 3],
    /// Where values sit, and the axis of `SEAMLINE_FACE` or `SEAMLINE_EDGE`.
    pub centring: seamline_centring,
    pub axis: c_int,
    /// Units such as "W/m^2", which links convert.
    pub units: *const c_char,
    /// `SEAMLINE_UP` or `SEAMLINE_DOWN`. Links flip the sign between the two.
    pub positive: c_int,
    /// A flag: components lie along the index axes, and links turn them with the axes.
    pub aligned: c_int,
    /// A flag: it is a rate, of which links send the mean over each window.
    pub flux: c_int,
    /// A flag: no link or view may write it.
    pub read_only: c_int,
    /// Pads each row of a field that Seamline allocates to a multiple of this many values.
    pub pad_rows: c_int,
    /// The groups that it belongs to, with commas between them.
    pub groups: *const c_char,
    /// Where it lives. The default is the host for the solver's arrays and for global values, and
    /// otherwise what `seamline_allocate_on` chose.
    pub side: seamline_side,
    /// `SEAMLINE_EQUAL` or `SEAMLINE_ADD`: it is an amount for each item, and links keep its sum.
    pub extensive: c_int,
    /// A flag: it is an amount for each area, and links keep its integral.
    pub density: c_int,
    /// The names of fields on the same items: one that is 0 where links must pass an item by, and
    /// one with the area of each.
    pub mask: *const c_char,
    pub areas: *const c_char,
    /// A flag: its values are not restored when a window is repeated.
    pub no_rollback: c_int,
}

pub(crate) fn centring_code(centring: Centring) -> seamline_centring {
    match centring {
        Centring::Cell => SEAMLINE_CELL,
        Centring::Node => SEAMLINE_NODE,
        Centring::Faces => SEAMLINE_FACES,
        Centring::Edges => SEAMLINE_EDGES,
        Centring::Face(_) => SEAMLINE_FACE,
        Centring::Edge(_) => SEAMLINE_EDGE,
    }
}

/// The entries up to the last that is set, and at least `least` of them.
pub(crate) fn in_use(entries: &[c_int; 3], least: usize) -> &[c_int] {
    &entries[..entries.iter().rposition(|&n| n != 0).map_or(0, |last| last + 1).max(least)]
}

impl seamline_field_options {
    fn centring(&self) -> Result<Centring> {
        Ok(match self.centring {
            SEAMLINE_CELL => Centring::Cell,
            SEAMLINE_NODE => Centring::Node,
            SEAMLINE_FACES => Centring::Faces,
            SEAMLINE_EDGES => Centring::Edges,
            SEAMLINE_FACE => Centring::Face(natural(self.axis, "axis")?),
            SEAMLINE_EDGE => Centring::Edge(natural(self.axis, "axis")?),
            other => {
                let problem = format!("{other} is not a centring such as SEAMLINE_CELL");
                return Err(Failure::argument(problem));
            }
        })
    }

    /// Declares these options of a field on `dim` axes.
    ///
    /// # Safety
    /// `units`, `groups`, `mask` and `areas` are text or null.
    pub(crate) unsafe fn declare<'a>(
        &self,
        field: FieldBuilder<'a>,
        dim: usize,
    ) -> Result<FieldBuilder<'a>> {
        let mut field = field.centring(self.centring()?);
        field = match (self.ghosts, &self.ghosts_per_axis) {
            (width, [0, 0, 0]) => field.ghosts(natural(width, "ghosts")?),
            (0, widths) => field.ghosts_per_axis(naturals(in_use(widths, dim), "ghosts_per_axis")?),
            _ => return Err(Failure::argument("set `ghosts` or `ghosts_per_axis`, not both")),
        };
        field = match (self.components, &self.shape) {
            (0, shape) => field.shape(naturals(in_use(shape, 0), "shape")?),
            (count, [0, 0, 0]) => field.components(natural(count, "components")?),
            _ => return Err(Failure::argument("set `components` or `shape`, not both")),
        };
        field = match self.positive {
            0 => field,
            SEAMLINE_UP => field.positive(Positive::Up),
            SEAMLINE_DOWN => field.positive(Positive::Down),
            _ => return Err(Failure::argument("`positive` is SEAMLINE_UP, SEAMLINE_DOWN or 0")),
        };
        field = match (self.extensive, self.density != 0) {
            (0, false) => field,
            (0, true) => field.density(),
            (_, true) => return Err(Failure::argument("set `extensive` or `density`, not both")),
            (SEAMLINE_EQUAL, _) => field.extensive(Shared::Equal),
            (SEAMLINE_ADD, _) => field.extensive(Shared::Add),
            _ => return Err(Failure::argument("`extensive` is SEAMLINE_EQUAL, SEAMLINE_ADD or 0")),
        };
        if self.no_rollback != 0 {
            field = field.no_rollback();
        }
        if self.aligned != 0 {
            field = field.aligned();
        }
        if self.flux != 0 {
            field = field.flux();
        }
        if self.read_only != 0 {
            field = field.read_only();
        }
        if self.pad_rows != 0 {
            field = field.pad_rows(natural(self.pad_rows, "pad_rows")?);
        }
        if self.side != 0 {
            field = field.on(side(self.side)?);
        }
        // SAFETY: by the caller's promise.
        let (mask, areas) =
            unsafe { (optional_text(self.mask, "mask")?, optional_text(self.areas, "areas")?) };
        field = mask.into_iter().fold(field, FieldBuilder::mask);
        field = areas.into_iter().fold(field, FieldBuilder::areas);
        // SAFETY: by the caller's promise.
        let (units, groups) =
            unsafe { (optional_text(self.units, "units")?, optional_text(self.groups, "groups")?) };
        let groups = names(groups.unwrap_or(""));
        Ok(groups.fold(units.into_iter().fold(field, FieldBuilder::units), FieldBuilder::group))
    }
}
