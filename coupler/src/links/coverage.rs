//! Which targets each link writes: the checks that all have one source, and the field that shows it.

use std::sync::Arc;

use seamline_blocks::{AnyField, Element, with_type};
use seamline_case::{LinkId, Map, Outside};
use seamline_mappings::{Footprint, Intake, PlanError, Writes};

use super::Ends;
use super::checked::{Checked, link_error};
use super::lowering::Lowering;
use super::outlet::array;
use super::wiring::Plans;
use crate::error::Result;
use crate::net::{Net, Scope};

/// Refuses a link that leaves targets without a source, or that moves nothing at all.
/// Collective over the block.
pub(super) fn check<'a>(
    net: &Net,
    links: impl Iterator<Item = &'a Checked>,
    plans: &Plans,
) -> Result<()> {
    let incoming = links.filter(|checked| checked.link.to.block == net.block);
    let incoming: Vec<_> =
        incoming.map(|checked| (checked, &plans[&checked.id].intake.coverage)).collect();
    let mut counts: Vec<_> =
        incoming.iter().map(|(_, mine)| [mine.covered as i64, mine.uncovered as i64]).collect();
    net.add_up(Scope::Block, counts.as_flattened_mut())?;
    incoming.into_iter().zip(counts).try_for_each(|((checked, mine), [covered, uncovered])| {
        let link = &checked.link;
        // Masks and rows may leave nothing to do, and may change.
        let may_idle = matches!(checked.lowering, Lowering::Masked | Lowering::Rows) && (checked.is_movable() || uncovered == 0);
        let (what, cause) = match (&mine.example, link.outside) {
            (Some(example), Outside::Error | Outside::Nearest) => (
                format!("leaves {uncovered} of {} target items without a source", covered + uncovered),
                PlanError::new(format!("for example {example}"), advice(checked)),
            ),
            (_, outside) if covered == 0 && (uncovered == 0 || outside == Outside::Keep) && !may_idle => (
                "moves nothing".into(),
                PlanError::new("this map finds a source for no target item", match link.map {
                    Map::Abutting => "zones abut where their nodes match, to 1% of a cell's shortest edge",
                    Map::Near(_) | Map::Overlap => "check that both sides use the same coordinates and lengths",
                    _ => "check the map against the patches of both grids",
                }),
            ),
            _ => return Ok(()),
        };
        Err(link_error(&net.case, link, &what, &link.map_span, cause))
    })
}

fn advice(Checked { link, lowering, .. }: &Checked) -> &'static str {
    match link.map {
        _ if link.outside == Outside::Nearest => {
            "the source has no active item that could be nearest"
        }
        Map::Near(_) => {
            "they lie more than two local spacings from any source: check the coordinates, give triangles for points that are stretched over 1000:1, mask them, or set `outside` to \"keep\" or \"nearest\""
        }
        Map::Overlap => {
            "they overlap no active source cell: mask them, or set `outside` to \"keep\" or \"nearest\""
        }
        Map::Weights(..) => {
            "the file has no row for them: check `to_base`, mask them, or set `outside` to \"keep\" or \"nearest\""
        }
        _ if *lowering == Lowering::Masked => {
            "mask them too, or leave them as they are with `outside = \"keep\"`"
        }
        Map::Id => {
            "add those ids to the source, or leave the targets as they are with `outside = \"keep\"`"
        }
        Map::Same => {
            "`same` joins equal indices: number both grids alike (Fortran's start at 1) or use an `index` map; if the source really is smaller, set `outside = \"keep\"`"
        }
        _ if *lowering == Lowering::Rows => {
            "all their sources are masked: `outside = \"keep\"` leaves such items as they are"
        }
        _ => {
            "check the bounds, which are inclusive; `outside = \"keep\"` leaves such items as they are"
        }
    }
}

/// Refuses two links that write the same item, where the planner has not seen both.
pub(super) fn check_apart(net: &Net, links: &[Checked], ends: &Ends) -> Result<()> {
    let incoming =
        || links.iter().filter_map(|checked| Some((checked, ends.inlets.get(&checked.id)?)));
    for (checked, inlet) in incoming().filter(|(checked, _)| checked.lowering != Lowering::Pieces) {
        let field = &inlet.field;
        let footprint = std::cell::LazyCell::new(|| {
            inlet
                .intake
                .targets()
                .map(|(slot, items)| (array(field, slot), items))
                .collect::<Footprint>()
        });
        for (other, rival) in incoming().filter(|(other, _)| other.id != checked.id) {
            let writes =
                [(checked.writes, field.components()), (other.writes, rival.field.components())];
            if !Arc::ptr_eq(field.storage(), rival.field.storage())
                || !Writes::clash(writes[0], writes[1])
            {
                continue;
            }
            let shared = |(slot, items)| footprint.overlap(array(&rival.field, slot), &items);
            let Some(items) = rival.intake.targets().find_map(shared) else { continue };
            let item = match field.grid().points() {
                Some(points) => format!("the point with id {}", points.ids()[items.lo[0] as usize]),
                None => format!("{:?}", &items.lo[..field.grid().dim()]),
            };
            let (case, link) = (&net.case, &checked.link);
            let cause = PlanError::written_twice(
                &case.link_name(LinkId(other.id)),
                &item,
                &case.end_name(&link.to),
            );
            return Err(link_error(case, link, "cannot map its fields", &link.map_span, cause));
        }
    }
    Ok(())
}

/// Gives each valid item of `field` the share of it that the intake covers.
pub(super) fn show(field: &AnyField, intake: &Intake) -> Result<()> {
    with_type!(field.header().data_type, T => {
        let field = field.typed::<T>()?;
        let mut writer = field.write()?;
        let mut patches: Vec<_> = writer.patches().collect();
        for patch in &mut patches {
            patch.valid().indices().for_each(|at| patch[at] = T::default());
        }
        let mut shares = intake.weighted.iter().flat_map(|weighted| &weighted.cover);
        for (slot, items) in intake.targets() {
            let patch = &mut patches[slot.patch as usize];
            for at in items.intersect(&patch.region()).iter().flat_map(|items| items.indices()) {
                patch[at] = T::from_f64(shares.next().copied().unwrap_or(1.0));
            }
        }
    });
    Ok(())
}
