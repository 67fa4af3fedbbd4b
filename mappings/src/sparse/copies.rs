//! The check that ranks which share an id mean the same point by it. Ids that each rank counts from
//! 0 would otherwise leave most of a mesh out of a map, and nothing would show it.

use super::Party;
use super::bounds::Bounds;
use super::post::Post;
use crate::directory::keeper;
use crate::error::PlanError;

/// Copies may lie this share of the mesh's size apart, which is far more than rounding does.
const SLACK: f64 = 1e-5;

pub(super) async fn check_positions(post: &Post, party: &Party) -> Result<(), PlanError> {
    let (ids, positions) = party
        .items
        .points
        .as_ref()
        .map_or((&[][..], &[][..]), |points| (points.ids(), points.coords()));
    let range = ids.iter().min().zip(ids.iter().max()).map(|(&first, &last)| [first, last]);
    let mine = range.map(|range| (party.rank, range, Bounds::of(positions.iter().copied())));
    let all = post.announce(mine).await;
    let hull = all.iter().map(|(.., bounds)| *bounds).fold(Bounds::EMPTY, Bounds::hull);
    // Only ids within another rank's range can be shared.
    let mut others: Vec<_> =
        all.iter().filter(|(rank, ..)| *rank != party.rank).map(|each| each.1).collect();
    others.sort_unstable();
    (1..others.len()).for_each(|n| others[n][1] = others[n][1].max(others[n - 1][1]));
    let may_be_shared = |id: i64| {
        others[..others.partition_point(|range| range[0] <= id)]
            .last()
            .is_some_and(|range| id <= range[1])
    };
    let listed = ids.iter().zip(positions).filter(|(id, _)| may_be_shared(**id));
    let mut listed = post.deal(listed.map(|(&id, &at)| (keeper(&party.ranks, id), (id, at)))).await;
    listed.sort_unstable_by_key(|&(id, _)| id);
    let is_astray = |pair: &&[(i64, [f64; 3])]| {
        pair[0].0 == pair[1].0
            && Bounds::at(pair[0].1).gap(&Bounds::at(pair[1].1)) > SLACK * hull.spacing(1)
    };
    match listed.windows(2).find(is_astray) {
        Some(&[(id, one), (_, other)]) => Err(PlanError::new(
            format!(
                "the point of {} with id {id} lies at {one:?} on one rank, and at {other:?} on another",
                party.name
            ),
            "ids are global: ranks give the same id only to the same point",
        )),
        _ => Ok(()),
    }
}
