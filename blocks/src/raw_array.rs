//! An array as an address, a shape and strides: the form in which other languages get at a field.
//! It holds no loan, so its user must keep to the rule that a view is not used during an exchange.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::element::DataType;
use crate::error::Result;
use crate::field::AnyField;
use crate::region::Region;
use crate::storage::{Place, Side, Storage};

/// One array of a field or of a link's buffer.
#[derive(Clone, Debug)]
pub struct RawArray {
    /// The type of its values.
    pub data_type: DataType,
    /// The address of its lowest item. It is null only if the array has no values.
    pub first: *mut u8,
    /// The side that the address is on.
    pub side: Side,
    /// The number of axes of the grid.
    pub dim: usize,
    /// Its extents: along the grid's axes, and then along the extra ones.
    pub shape: Vec<usize>,
    /// The distance in values between neighbours along each of those.
    pub strides: Vec<isize>,
    /// Its indices in the grid, ghosts included.
    pub region: Region,
    /// Its indices without ghosts.
    pub valid: Region,
    /// The zone that it lies in.
    pub zone: u32,
    /// For a field on all faces or edges, the axis that it belongs to; else 0.
    pub part: usize,
    /// Whether writing it is forbidden.
    pub read_only: bool,
    /// Keeps the memory alive, unless it is the solver's and the field is rebound.
    pub storage: Arc<Storage>,
}

impl RawArray {
    /// The items of `region` from `place` on, on a grid of `dim` axes and with extra axes `extras`.
    pub fn new(
        (storage, side): (&Arc<Storage>, Side),
        place: Place,
        region: Region,
        dim: usize,
        extras: &[usize],
    ) -> Self {
        let (data_type, base) =
            (storage.data_type(), storage.on(side).bases()[place.base as usize].load(Relaxed));
        Self {
            data_type,
            first: base.wrapping_offset(place.offset * data_type.size() as isize),
            side,
            dim,
            shape: [&region.extents()[..dim], extras].concat(),
            strides: [&place.strides[..dim], &place.strides[3..3 + extras.len()]].concat(),
            region,
            valid: region,
            zone: 0,
            part: 0,
            read_only: false,
            storage: storage.clone(),
        }
    }
}

impl AnyField {
    /// The number of arrays on this rank: one for each part of each patch.
    pub fn array_count(&self) -> usize {
        self.grid().patches().len() * self.parts()
    }

    /// The `number`th array, counted patch by patch and within a patch part by part.
    /// Like the others here, it needs [`AnyField::open`] to have been called for the side.
    pub fn raw_array(&self, side: Side, number: usize) -> Result<RawArray> {
        let count = self.array_count();
        if number >= count {
            return Err(self
                .header()
                .error(format!("has {count} arrays on this rank, and so none numbered {number}")));
        }
        let (slot, part) = (number / self.parts(), number % self.parts());
        let stored = self.storage().region(self.array(slot, part));
        let valid = stored.grown(self.header().ghosts.map(|n| -n));
        Ok(RawArray { valid, ..self.raw_items(side, slot, part, stored) })
    }

    /// Some items of one part of this rank's `slot`th patch.
    pub fn raw_items(&self, side: Side, slot: usize, part: usize, items: Region) -> RawArray {
        let (grid, header) = (self.grid(), self.header());
        let place = self.place_on(side, self.array(slot, part), items.lo);
        let array = RawArray::new((self.storage(), side), place, items, grid.dim(), &header.shape);
        RawArray { zone: grid.patches()[slot].zone, part, read_only: header.read_only, ..array }
    }

    /// All of this rank's values as one array: for points, a global value, or a single patch.
    /// Points in blocks have the shape `(block_len, extra axes..., blocks)`.
    pub fn raw_whole(&self, side: Side) -> Result<RawArray> {
        let (count, header) = (self.array_count(), self.header());
        let Some(points) = self.grid().points() else {
            let problem =
                format!("has {count} arrays on this rank, not one: go through its patches");
            return if count == 1 { self.raw_array(side, 0) } else { Err(header.error(problem)) };
        };
        let all = Region::new([0], [points.ids().len() as i32 - 1]);
        let mut whole = match count {
            0 => RawArray {
                data_type: header.data_type,
                first: std::ptr::null_mut(),
                side,
                dim: 1,
                shape: [&[0], &header.shape[..]].concat(),
                strides: vec![0; 1 + header.shape.len()],
                region: all,
                valid: all,
                zone: 0,
                part: 0,
                read_only: header.read_only,
                storage: self.storage().clone(),
            },
            _ => RawArray { region: all, valid: all, ..self.raw_array(side, 0)? },
        };
        if let Some(block_len) = points.block_len() {
            let second = if count > 1 { self.raw_array(side, 1)?.first } else { whole.first };
            let bytes = second.addr().wrapping_sub(whole.first.addr()) as isize;
            whole.shape[0] = block_len;
            whole.shape.push(count);
            whole.strides.push(bytes / header.data_type.size() as isize);
        }
        Ok(whole)
    }
}
