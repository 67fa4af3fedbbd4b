//! Masks on a map without weights: each end cuts the masked items out of the plan's pieces.

use std::sync::Arc;

use seamline_blocks::{Index, Region};

use super::Party;
use super::post::Post;
use crate::plan::{Batches, Intake, Piece, Plan};

/// The pieces of `whole` that join active items. A target whose source is masked is not covered.
pub(super) async fn trim(post: &Post, [from, to]: [&Party; 2], whole: &Intake) -> Plan {
    let wanted = keep(&whole.batches, |piece, at| to.items.allows(piece.to, at));
    let asked = post.trade(wanted.clone()).await;
    let outgoing =
        keep(&asked, |piece, at| from.items.allows(piece.from, piece.transform.apply(at)));
    let batches = post.trade(outgoing.clone()).await;

    let count = |batches: &Batches| {
        batches
            .values()
            .flat_map(|all| all.iter())
            .map(|piece| piece.items.len() as u64)
            .sum::<u64>()
    };
    let (mut coverage, covered) = (whole.coverage.clone(), count(&batches));
    let lost = count(&wanted) - covered;
    (coverage.covered, coverage.uncovered) = (covered, coverage.uncovered + lost);
    if lost > 0 {
        let example = format!("an item whose source is masked in {}", from.name);
        coverage.example.get_or_insert(example);
    }
    Plan { intake: Arc::new(Intake { batches, coverage, ..Intake::default() }), outgoing }
}

fn keep(batches: &Batches, is_kept: impl Fn(&Piece, Index) -> bool) -> Batches {
    let trimmed = batches.iter().map(|(&rank, pieces)| {
        let mut kept = Vec::new();
        for piece in pieces.iter() {
            if piece.items.indices().all(|at| is_kept(piece, at)) {
                kept.push(*piece);
                continue;
            }
            let mut run = None::<Region>;
            for at @ [i, ..] in piece.items.indices() {
                let is_kept = is_kept(piece, at);
                if is_kept {
                    run.get_or_insert(Region::at(at)).hi[0] = i;
                }
                let ended = run.take_if(|_| !is_kept || i == piece.items.hi[0]);
                kept.extend(ended.map(|items| Piece { items, ..*piece }));
            }
        }
        (rank, Arc::new(kept))
    });
    trimmed.filter(|(_, pieces)| !pieces.is_empty()).collect()
}
