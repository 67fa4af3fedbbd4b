//! Compares the two ends of a link before anything is planned, and finds the conversion between them.

use seamline_blocks::{Alignment, Amount, Centring, Header};

use crate::error::PlanError;
use crate::index_map::{Area, IndexMap};
use crate::link::{End, Link, Map, Writes};
use crate::units::{Affine, convert_units};

fn refuse<T>(problem: String, help: &str) -> Result<T, PlanError> {
    Err(PlanError::new(problem, help))
}

/// The step that turns a source value into a target value: units and sign together.
/// `source` is the name of the field that `a` describes.
pub fn conversion(
    source: &str,
    a: &Header,
    b: &Header,
    writes: Writes,
) -> Result<Affine, PlanError> {
    if a.shape != b.shape && a.extras() != b.extras() {
        let problem = format!("{}, but {source} has {}", contents(b), contents(a));
        return refuse(
            problem,
            "link fields of the same shape, or give this link a custom transfer",
        );
    }
    if a.data_type != b.data_type && !(a.data_type.is_float() && b.data_type.is_float()) {
        let problem = format!("holds {}, but {source} holds {}", b.data_type, a.data_type);
        return refuse(problem, "only f32 and f64 convert: use one type, or a custom transfer");
    }
    let mut affine = match (&a.units, &b.units) {
        (Some(from), Some(to)) => convert_units(from, to).map_err(|cause| {
            PlanError::new(
                cause.to_string(),
                "link fields of the same kind, or use a custom transfer",
            )
        })?,
        (None, None) => Affine::IDENTITY,
        _ => {
            let problem = format!("{}, but {source} has {}", contents(b), contents(a));
            return refuse(problem, "give units to both fields or to neither");
        }
    };
    if affine != Affine::IDENTITY && !b.data_type.is_float() {
        let problem = format!("{}, but {source} has {}", contents(b), contents(a));
        return refuse(problem, "integers cannot be scaled: use the same units, or f64");
    }
    if affine.offset != 0.0 && writes != Writes::Alone {
        let problem = format!("{}, whose zero is not that of {source}", contents(b));
        return refuse(problem, "terms of a sum are differences: give both fields the same units");
    }
    match (a.positive, b.positive) {
        (Some(from), Some(to)) if from != to => affine.scale = -affine.scale,
        (Some(_), Some(_)) | (None, None) => {}
        _ => {
            let problem =
                format!("only one of this field and {source} says which way is `positive`");
            return refuse(problem, "declare `positive` on both fields or on neither");
        }
    }
    let kind = |header: &Header| match header.amount {
        Amount::Intensive => "neither `extensive` nor a `density`",
        Amount::Extensive(_) => "`extensive`",
        Amount::Density => "a `density`",
    };
    if kind(a) != kind(b) {
        let problem = format!("is {}, but {source} is {}", kind(b), kind(a));
        return refuse(problem, "declare the same on both fields");
    } else if affine.offset != 0.0 && a.amount != Amount::Intensive {
        let problem = format!("{}, whose zero is not that of {source}", contents(b));
        return refuse(problem, "amounts add up: give both fields the same units");
    }
    if (a.alignment == Alignment::Whole) != (b.alignment == Alignment::Whole)
        || a.is_vector() != b.is_vector()
    {
        let problem = format!("this field and {source} are not `aligned` in the same way");
        return refuse(problem, "declare `aligned` on both fields or on neither");
    }
    Ok(affine)
}

fn contents(header: &Header) -> String {
    let shape = match header.shape[..] {
        [] | [1] => "1 component".into(),
        [n] => format!("{n} components"),
        _ => format!("{:?} components", header.shape),
    };
    header
        .units
        .as_ref()
        .map_or(format!("{shape} and no units"), |units| format!("{shape} in {units}"))
}

/// Checks that the map can join the two grids and centrings.
pub fn check_map(link @ Link { from, to, map, .. }: &Link) -> Result<(), PlanError> {
    let kinds = [from, to].map(|end| end.floor_plan.is_points());
    if kinds != [matches!(map, Map::Id(_)); 2] {
        let [a, b] = kinds.map(|is_points| if is_points { "points" } else { "a grid" });
        let problem =
            format!("this map does not fit: {} lies on {a}, and {} on {b}", from.name, to.name);
        return refuse(
            problem,
            "`map = \"id\"` joins points, `same`, `index` and `abutting` join grids, and `nearest`, `linear` and `rbf` join any",
        );
    }
    let family = |end: &End| std::mem::discriminant(&end.header.centring.part(0));
    let is_comparable = from.dim() == to.dim() || from.parts().max(to.parts()) > 1;
    if is_comparable && (family(from) != family(to) || from.dim() != to.dim()) {
        let [a, b] =
            [from, to].map(|end| format!("{} of a {}D grid", end.header.centring, end.dim()));
        let problem = format!("{} sits on {b}, but {} on {a}", to.name, from.name);
        return refuse(problem, "give both fields the same centring");
    }
    match map {
        Map::Index(map) => check_index(link, map),
        Map::Same if from.dim() != to.dim() => {
            let problem =
                format!("{} has {} axes, but {} has {}", to.name, to.dim(), from.name, from.dim());
            refuse(problem, "an `index` map lays a slab on a grid of lower dimension")
        }
        Map::Same => check_spacing(from, to),
        Map::Abutting(..) if to.header.ghosts == [0; 3] => refuse(
            format!("{} has no ghosts", to.name),
            "`abutting` fills ghosts: give the field some",
        ),
        _ => Ok(()),
    }
}

/// Checks that the same index is the same place in both, as far as they say.
pub fn check_spacing(from: &End, to: &End) -> Result<(), PlanError> {
    for (a, b) in from.floor_plan.zones().iter().zip(to.floor_plan.zones()) {
        let (Some(a), Some(b)) = (a.spacing(), b.spacing()) else { continue };
        let (a, b) = (&a[..to.dim()], &b[..to.dim()]);
        // Loose enough for corners that were once single precision.
        if a.iter().zip(b).any(|(a, b)| (a - b).abs() > 1e-6 * a.abs()) {
            let problem =
                format!("{} has cells of size {b:?}, but {} of {a:?}", to.name, from.name);
            return refuse(problem, "the same index is then another place: use an `index` map");
        }
    }
    Ok(())
}

/// Checks that the region written as `key` has the zone and the axes of its end.
pub fn check_area(key: &str, end: &End, Area { zone, dim, .. }: Area) -> Result<(), PlanError> {
    let (zones, axes) = (end.floor_plan.zones().len(), end.dim().max(1));
    if zone as usize >= zones {
        let problem = format!("`{key}_zone` is {zone}, but {} has {zones}", end.name);
        return refuse(problem, "zones are counted from 0");
    }
    if dim != axes {
        let problem = format!("`{key}` has {dim} axes, but {} has {axes}", end.name);
        return refuse(problem, "give each corner one index for each axis of its grid");
    }
    Ok(())
}

/// Checks that the `to` of a map lies in its target.
pub(crate) fn check_target(to: &End, map: &IndexMap) -> Result<(), PlanError> {
    check_area("to", to, map.to)?;
    let cells = to.zone(map.to.zone).cells;
    let stored =
        if to.parts() > 1 { cells } else { to.stagger(0).items(&cells) }.grown(to.header.ghosts);
    if !stored.encloses(&map.to.region) {
        let problem = format!(
            "`to` reaches outside {}, which spans {} with its ghosts",
            to.name,
            stored.display(map.to.dim)
        );
        return refuse(problem, "bounds are inclusive: shrink `to`, or give the field more ghosts");
    }
    Ok(())
}

fn check_index(Link { from, to, writes, .. }: &Link, map: &IndexMap) -> Result<(), PlanError> {
    check_area("from", from, map.from)?;
    check_target(to, map)?;
    if (from.parts() > 1) != (to.parts() > 1) {
        let problem = format!(
            "{} sits on {}, but {} on {}",
            to.name, to.header.centring, from.name, from.header.centring
        );
        return refuse(problem, "link all directions, or one `part` of each field");
    }
    for (axis, (source, target)) in
        map.extents().into_iter().enumerate().filter(|(_, (a, b))| a != b)
    {
        let is_nodal = |end: &End, axis: usize| {
            end.header.centring != Centring::Cell
                && (end.parts() > 1 || end.stagger(0).is_nodal(axis))
        };
        if is_nodal(to, axis) || is_nodal(from, map.turn.axis(axis)) {
            let problem = format!(
                "{source} items meet {target} on an axis along which they are not in cells"
            );
            return refuse(problem, "ratios join cells: give both regions the same extent there");
        }
        let is_amount = to.header.amount.is_extensive();
        if source < target && is_amount && !to.header.data_type.is_float() {
            let problem = format!("{} holds integers, and cannot share out an amount", to.name);
            return refuse(problem, "use f64");
        }
        if source > target
            && *writes == Writes::Alone
            && !is_amount
            && !to.header.data_type.is_float()
        {
            let problem =
                format!("{} holds integers, and cannot take the mean of finer cells", to.name);
            return refuse(problem, "sum them with `transfer = \"add\"`, or use f64");
        }
    }
    Ok(())
}
