//! The order of the exchanges at the start. The case orders them by the names of fields, but a
//! block may receive values under one name and pass them on under that of a slice.

use std::collections::BTreeSet;

use seamline_case::{End, Link, LinkId};

use crate::error::Result;
use crate::net::{Net, Scope};
use crate::registry::Registry;

/// The links of each exchange at the start, found together with every rank of the job.
pub(super) fn initial_order(net: &Net, registry: &Registry) -> Result<Vec<Vec<LinkId>>> {
    let case = &net.case;
    let initial = || case.links.iter().enumerate().filter(|(_, link)| link.initial);
    let is_told_here = |end: &End| {
        end.block == net.block && net.home.rank.0 == 0 && registry.fields.contains_key(&end.field)
    };
    let field = |end: &End| &registry.fields[&end.field];
    let sources: Vec<_> = initial()
        .filter(|(_, link)| is_told_here(&link.from))
        .map(|(id, link)| (id, &link.from.field, field(&link.from)))
        .collect();
    let (mut relays, mut known) = (Vec::new(), BTreeSet::new());
    for (first, Link { to, .. }) in initial().filter(|(_, link)| is_told_here(&link.to)) {
        let target = field(to);
        for &(then, name, source) in &sources {
            if source.overlaps(target) && *name != to.field && known.insert((&to.field, name)) {
                relays.push((first, then));
            }
        }
    }

    // Each relay stands in the graph as a link from the one name to the other.
    let stand_ins = net.gather(Scope::Job, &relays)?.into_iter().flatten().map(|(first, then)| {
        let (first, then): (&Link, &Link) = (&case.links[first], &case.links[then]);
        let (from, to) = (first.to.clone(), then.from.clone());
        Link { from, to, ..first.clone() }
    });
    let links: Vec<_> = case.links.iter().cloned().chain(stand_ins).collect();
    let mut stages = seamline_case::initial_order(&links);
    stages.iter_mut().for_each(|stage| stage.retain(|id| id.0 < case.links.len()));
    stages.retain(|stage| !stage.is_empty());
    Ok(stages)
}
