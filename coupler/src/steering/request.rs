//! From a client's selection to the items that it means on this rank, or to a refusal.

use std::array::from_fn;
use std::rc::Rc;

use seamline_blocks::{AnyField, Index, Intent, Region};
use seamline_proto::v1;

use super::numbering::Numbering;
use super::selection::{Selection, Share};

/// Why an order cannot be carried out. The run goes on.
pub(super) type Refusal = String;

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
