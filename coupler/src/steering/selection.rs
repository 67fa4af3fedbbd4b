//! Some items of a field as one dense array, the first axis fastest, and this rank's share of it.

use std::array::from_fn;
use std::ops::Range;
use std::rc::Rc;

use seamline_blocks::{AnyField, DataType, Index, Region};
use seamline_case::limits;

use super::numbering::Numbering;
use super::request::Refusal;

pub(super) struct Selection {
    pub field: AnyField,
    /// Whether it stands for the ids of points, and not for the field's values.
    pub is_ids: bool,
    /// The items along each axis of the grid.
    counts: [usize; 3],
    share: Share,
}

pub(super) enum Share {
    /// Boxes of items, each with an array of this rank's and the shift that finds it there. Item `n` of an axis has the index `lower + n * stride`.
    Boxes { boxes: Vec<(usize, Region, Index)>, lower: Index, stride: [usize; 3] },
    /// Every `stride`th point from the place `first` on.
    Points { numbering: Rc<Numbering>, first: usize, stride: usize, only_owned: bool },
}

/// Values that are adjacent in the dense array, and evenly spaced along `i` in one of the field's.
#[derive(Clone, Copy)]
pub(super) struct Run {
    /// Its place in the dense array, and its length.
    pub at: usize,
    pub len: usize,
    /// Its array, counted as `patches` gives them.
    pub array: usize,
    pub first: Index,
    pub step: usize,
    pub component: [usize; 3],
}

impl Run {
    /// The index of each of its values.
    #[inline]
    pub fn indices(self) -> impl Iterator<Item = (Index, [usize; 3])> {
        let [i, j, k] = self.first;
        (0..self.len).map(move |n| ([i + (n * self.step) as i32, j, k], self.component))
    }
}

impl Selection {
    pub fn new(
        field: &AnyField,
        is_ids: bool,
        counts: [usize; 3],
        share: Share,
    ) -> Result<Self, Refusal> {
        let selection = Self { field: field.clone(), is_ids, counts, share };
        let size = selection.data_type().size() as u64;
        match selection.shape().into_iter().fold(size, u64::saturating_mul) {
            ..=limits::STEERED_BYTES => Ok(selection),
            _ => Err(format!(
                "has the shape {:?}, which is more than {} GiB: take a region, or a stride",
                selection.shape(),
                limits::STEERED_BYTES >> 30
            )),
        }
    }

    pub fn data_type(&self) -> DataType {
        if self.is_ids { DataType::I64 } else { self.field.header().data_type }
    }

    pub fn shape(&self) -> Vec<u64> {
        let extras = if self.is_ids { &[][..] } else { &self.field.header().shape };
        self.counts[..self.field.grid().dim()].iter().chain(extras).map(|&n| n as u64).collect()
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.shape().iter().product::<u64>() as usize
    }

    /// Calls `visit` with each of this rank's runs in a part of the dense array, which is not empty.
    #[inline]
    pub fn runs(&self, slab: Range<usize>, mut visit: impl FnMut(Run)) {
        let (items, [ci, cj, _]) =
            (self.counts.iter().product::<usize>(), self.field.header().extras());
        for c in slab.start / items..slab.end.div_ceil(items) {
            let (base, component) = (c * items, [c % ci, c / ci % cj, c / ci / cj]);
            let wanted = slab.start.saturating_sub(base)..items.min(slab.end - base);
            let mut visit = |at, len, array, first, step| {
                visit(Run { at: base + at, len, array, first, step, component });
            };
            match &self.share {
                Share::Boxes { boxes, lower, stride } => {
                    for (array, region, shift) in boxes {
                        self.rows(region, (lower, stride), &wanted, |at, len, first| {
                            visit(at, len, *array, from_fn(|n| first[n] + shift[n]), stride[0])
                        });
                    }
                }
                &Share::Points { ref numbering, first, stride, only_owned } => {
                    let patch_len =
                        self.field.grid().points().expect("it lies on points").patch_len();
                    let [from, to] =
                        [wanted.start * stride, (wanted.end - 1) * stride + 1].map(|place| {
                            numbering.0.partition_point(|point| point.place < first + place)
                        });
                    for point in
                        numbering.0[from..to].iter().filter(|point| point.is_owned || !only_owned)
                    {
                        let (place, local) = (point.place - first, point.local as usize);
                        if place % stride == 0 {
                            visit(place / stride, 1, local / patch_len, [local as i32, 0, 0], 1);
                        }
                    }
                }
            }
        }
    }

    /// The place, the length and the first index of each row of `region` among the `wanted` items.
    #[inline]
    fn rows(
        &self,
        region: &Region,
        (lower, stride): (&Index, &[usize; 3]),
        wanted: &Range<usize>,
        mut visit: impl FnMut(usize, usize, Index),
    ) {
        let [is, js, ks]: [Range<usize>; 3] = from_fn(|axis| {
            let [lo, hi] =
                [region.lo, region.hi].map(|corner| corner[axis].abs_diff(lower[axis]) as usize);
            lo.div_ceil(stride[axis])..hi / stride[axis] + 1
        });
        // Those of `range` whose `size` items, counted from `base`, are at least partly wanted.
        let clip = |range: &Range<usize>, base: usize, size: usize| {
            range.start.max(wanted.start.saturating_sub(base) / size)
                ..range.end.min((wanted.end - base).div_ceil(size))
        };
        let [ni, nj, _] = self.counts;
        for k in clip(&ks, 0, ni * nj) {
            for j in clip(&js, k * ni * nj, ni) {
                let base = (k * nj + j) * ni;
                let row = clip(&is, base, 1);
                let first =
                    from_fn(|axis| lower[axis] + ([row.start, j, k][axis] * stride[axis]) as i32);
                if !row.is_empty() {
                    visit(base + row.start, row.len(), first);
                }
            }
        }
    }
}
