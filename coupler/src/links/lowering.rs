//! Whether a link's plan is made of pieces or of weighted rows, and what each cannot carry.

use seamline_blocks::{Alignment, Amount, Centring, Header};
use seamline_case::{Case, Link, Map, Outside, Transfer};
use seamline_mappings::PlanError;
use seamline_mappings::stencils::Method;

/// What a link's plan is made of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Lowering {
    Pieces,
    /// Pieces, less the items that either end masks.
    Masked,
    /// Weighted rows, and the pieces that they read.
    Rows,
    /// The cells of one or more levels, and a kernel that makes targets of them.
    Levels,
}

/// `grids` says of each end whether it lies on points, and how many axes it has.
pub(super) fn lowering(
    case: &Case,
    link: &Link,
    headers @ [from, to]: [&Header; 2],
    grids: [(bool, usize); 2],
    has_rows: bool,
) -> Result<Lowering, PlanError> {
    let names = [&link.from, &link.to].map(|end| case.end_name(end));
    let check = |is_wrong: &dyn Fn(&Header, usize) -> bool, problem: &str, help: &str| match (0..2)
        .find(|&end| is_wrong(headers[end], grids[end].1))
    {
        Some(end) => Err(PlanError::new(format!("{} {problem}", names[end]), help)),
        None => Ok(()),
    };
    let is_partial = from.amount.is_partial() || to.amount.is_partial();
    let adds_copies = is_partial && link.map == Map::Id && grids.iter().all(|grid| grid.0);
    if !has_rows && !adds_copies {
        if link.fraction.is_some() || link.outside == Outside::Nearest {
            let help =
                "`fraction` and `outside = \"nearest\"` need rows: register them with `map_rows`";
            return Err(PlanError::new("this map has no weights", help));
        }
        check(
            &|header, _| header.amount.is_partial() && header.centring != Centring::Cell,
            "adds up the copies of items that patches share, which this map cannot",
            "use `nearest`, or make the copies equal",
        )?;
        let resamples = matches!(link.map, Map::Index(map) if map.resamples());
        check(
            &|header, _| header.mask.is_some() && resamples,
            "has a mask, which a ratio cannot follow",
            "use `overlap`",
        )?;
        let is_masked = from.mask.is_some() || to.mask.is_some();
        return Ok(if is_masked { Lowering::Masked } else { Lowering::Pieces });
    }
    check(&|_, dim| dim == 0, "is a global value", "remove `map`")?;
    check(
        &|header, _| matches!(header.centring, Centring::Faces | Centring::Edges),
        "has a part for each axis",
        "link one `part` at a time",
    )?;
    check(
        &|header, _| header.alignment != Alignment::None,
        "is `aligned`, and this map does not know how the axes lie",
        "send Cartesian components, without `aligned`",
    )?;
    let is_copied = matches!(link.map, Map::Near(Method::Nearest) | Map::Id)
        && from.amount != Amount::Density
        && link.fraction.is_none();
    let arriving = if matches!(link.transfer, Transfer::Custom(_)) { from } else { to };
    check(
        &|header, _| header == arriving && !header.data_type.is_float() && !is_copied,
        "holds integers, which cannot be weighted",
        "use f64, or `nearest`",
    )?;
    check(
        &|header, _| header.amount.is_extensive() && link.fraction.is_some(),
        "is `extensive`, but a `fraction` makes a mean",
        "remove `fraction`",
    )?;
    if link.fraction.is_some() && link.map == Map::Near(Method::Rbf) {
        let problem = "`rbf` has negative weights, with which a `fraction` makes no mean";
        return Err(PlanError::new(problem, "use `linear`"));
    }
    Ok(Lowering::Rows)
}
