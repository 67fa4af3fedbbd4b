//! A cycle of fresh links, told as a sentence.
//! The error points at the last of them in the file, which is usually the one just added.

use crate::error::CaseError;
use crate::model::{Block, BlockId, Link};
use crate::scalar::At;
use crate::schedule::Cycle;
use crate::source::Source;
use crate::syntax;

pub(super) fn explain(
    cycle: &Cycle,
    blocks: &[Block],
    links: &[Link],
    entries: &[syntax::Link],
    source: &Source,
) -> CaseError {
    let name = |block: BlockId| &blocks[block.0].name;
    // Waiting runs against the flow of data.
    let waits: Vec<_> = cycle.links.iter().rev().map(|id| &links[id.0]).collect();
    let mut clauses = Vec::new();
    for (link, next) in waits.iter().zip(waits.iter().cycle().skip(1)) {
        let (receiver, sender) = (name(link.to.block), name(link.from.block));
        let awaited = if receiver == sender { "itself" } else { sender };
        clauses.push(format!("{receiver} waits for {awaited} on link {}", link.number));
        if link.from.block != next.to.block {
            let partner = name(next.to.block);
            let tie =
                if cycle.is_iterated { "[[iterate]] or manual links" } else { "manual links" };
            clauses.push(format!("{sender} waits for {partner} through {tie}"));
        }
    }
    if let [_, .., last] = clauses.as_mut_slice() {
        last.insert_str(0, "and ");
    }
    let last = waits.iter().map(|link| link.number).max().expect("a cycle has a link");
    let entry = &entries[last - 1];
    let span = entry.timing.as_ref().map_or(entry.to.span(), At::span);
    let message = format!("fresh links would hang the run: {}", clauses.join(", "));
    source
        .error(message, &span, "the receiver waits until the sender has finished the window")
        .help(format!(
            r#"make link {last} "lagged", so that it brings the values of the window before"#
        ))
}
