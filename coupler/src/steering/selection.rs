//! Some items of a field as one dense array, the first axis fastest, and this rank's share of it.

use std::array::from_fn;
use std::ops::Range;
use std::rc::Rc;

use seamline_blocks::{AnyField, DataType, Index, Intent, Region};
use seamline_case::limits;
use seamline_proto::v1;

use super::numbering::Numbering;

/// Why an order cannot be carried out. The run goes on.
pub(super) type Refusal = String;

pub(super) struct Selection {
    pub field: AnyField,
    /// Whether it stands for the ids of points, and not for the field's values.
    pub is_ids: bool,
    /// The items along each axis of the grid.
    counts: [usize; 3],
    share: Share,
}

enum Share {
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

/// One number for each of `dim` axes, from as many, from none, or where `may_repeat` from one.
fn per_axis<T: Copy>(
    what: &str,
    given: &[T],
    dim: usize,
    may_repeat: bool,
) -> Result<[Option<T>; 3], Refusal> {
    match given.len() {
        0 => Ok([None; 3]),
        1 if may_repeat && dim > 0 => Ok(from_fn(|axis| (axis < dim).then_some(given[0]))),
        len if len == dim => Ok(from_fn(|axis| given.get(axis).copied())),
        len => Err(format!("has {dim} axes, but `{what}` has {len} numbers")),
    }
}

/// Which of `count` zones or parts is meant.
fn choose(what: &str, given: Option<u32>, count: usize) -> Result<usize, Refusal> {
    match given {
        None if count == 1 => Ok(0),
        Some(number) if (number as usize) < count => Ok(number as usize),
        None => Err(format!("has {count} {what}s: name one, from 0 to {}", count - 1)),
        Some(number) => Err(format!("has no {what} {number}: the last is {}", count - 1)),
    }
}

/// The parts of a region of `all` items, each with a shift to where it is stored. On an axis that
/// `wraps`, the last item is the first, and a write that gives both takes the first one's value.
fn images(region: &Region, all: &Region, wraps: [bool; 3], intent: Intent) -> Vec<(Region, Index)> {
    (0..3).filter(|&axis| wraps[axis]).fold(vec![(*region, [0; 3])], |images, axis| {
        let ([lo, hi], [first, last]) =
            ([region.lo[axis], region.hi[axis]], [all.lo[axis], all.hi[axis]]);
        let spans = match intent != Intent::Read && lo == first {
            true => [(lo, hi.min(last - 1), 0), (first, first, last - first)],
            false => [(lo, hi, 0), (last, hi, first - last)],
        };
        let along = |(items, shift): (Region, Index)| {
            spans.map(|(lo, hi, by)| {
                (
                    items.with_bounds(axis, lo, hi),
                    from_fn(|n| if n == axis { by } else { shift[n] }),
                )
            })
        };
        images.into_iter().flat_map(along).filter(|(items, _)| !items.is_empty()).collect()
    })
}

/// A selection as it was asked for, checked as far as can be without other ranks.
pub(super) struct Request {
    zone: u32,
    part: usize,
    /// Inclusive.
    pub bounds: [[Option<i64>; 3]; 2],
    stride: [usize; 3],
    is_ids: bool,
}

impl Request {
    pub fn new(field: &AnyField, asked: &v1::Selection) -> Result<Self, Refusal> {
        let (grid, dim) = (field.grid(), field.grid().dim());
        let zone = choose("zone", asked.zone, grid.floor_plan().zones().len())? as u32;
        let part = choose("part", asked.part, field.parts())?;
        let bounds = [
            per_axis("lower", &asked.lower, dim, false)?,
            per_axis("upper", &asked.upper, dim, false)?,
        ];
        let stride = per_axis("stride", &asked.stride, dim, true)?.map(|n| n.unwrap_or(1) as usize);
        if stride.contains(&0) {
            return Err("cannot be taken with a stride of 0".into());
        } else if asked.ids && grid.points().is_none() {
            return Err("does not lie on points, and so has no ids".into());
        } else if bounds[0]
            .iter()
            .zip(bounds[1])
            .any(|(lower, upper)| upper.is_some() && *lower > upper)
        {
            return Err(format!(
                "has nothing from {:?} to {:?}: bounds are inclusive, low first",
                asked.lower, asked.upper
            ));
        }
        Ok(Self { zone, part, bounds, stride, is_ids: asked.ids })
    }

    /// The selection on a grid. Reading takes each item from its owner, and writing reaches every copy.
    pub fn on_grid(self, field: &AnyField, intent: Intent) -> Result<Selection, Refusal> {
        let (grid, Self { zone, part, bounds, stride, .. }) = (field.grid(), self);
        let (plan, dim) = (grid.floor_plan(), grid.dim());
        let stagger = field.header().centring.stagger(part, dim);
        let all = stagger.items(&plan.zones()[zone as usize].cells);
        let mut corners = [all.lo, all.hi];
        for (corner, given) in corners.iter_mut().zip(bounds) {
            for (axis, bound) in
                given.into_iter().enumerate().filter_map(|(axis, n)| Some((axis, n?)))
            {
                let within =
                    i32::try_from(bound).ok().filter(|n| (all.lo[axis]..=all.hi[axis]).contains(n));
                corner[axis] = within.ok_or_else(|| {
                    format!(
                        "has the items {}, and so no index {bound} on axis {axis}",
                        all.display(dim)
                    )
                })?;
            }
        }
        let region = Region { lo: corners[0], hi: corners[1] };
        let wraps =
            from_fn(|axis| stagger.is_nodal(axis) && plan.zones()[zone as usize].periodic[axis]);
        let mut boxes = Vec::new();
        let mine = plan
            .patches_of(grid.home().rank)
            .enumerate()
            .filter(|(_, (_, patch))| patch.zone == zone);
        for (slot, (id, patch)) in mine {
            let array = slot * field.parts() + part;
            for (items, shift) in images(&region, &all, wraps, intent) {
                let Some(items) =
                    stagger.items(&patch.cells).shifted(shift.map(|n| -n)).intersect(&items)
                else {
                    continue;
                };
                match intent {
                    Intent::Read => drop(plan.owners(zone, stagger, &items, |owned| {
                        boxes.extend(((owned.patch, owned.shift) == (id, shift)).then_some((
                            array,
                            owned.items,
                            shift,
                        )));
                    })),
                    _ => boxes.push((array, items, shift)),
                }
            }
        }
        let counts = from_fn(|axis| region.extents()[axis].div_ceil(stride[axis]));
        Selection::new(field, false, counts, Share::Boxes { boxes, lower: region.lo, stride })
    }

    /// The selection among the points with the places `first..end`.
    pub fn on_points(
        self,
        field: &AnyField,
        intent: Intent,
        numbering: Rc<Numbering>,
        [first, end]: [usize; 2],
    ) -> Result<Selection, Refusal> {
        if first == end && intent != Intent::Read {
            return Err("has no point with an id within those bounds".into());
        }
        let (stride, only_owned) = (self.stride[0], intent == Intent::Read);
        let counts = [(end - first).div_ceil(stride), 1, 1];
        Selection::new(
            field,
            self.is_ids,
            counts,
            Share::Points { numbering, first, stride, only_owned },
        )
    }
}

impl Selection {
    fn new(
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
