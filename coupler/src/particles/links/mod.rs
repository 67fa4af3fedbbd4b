//! Links with particles at one end or both. Whatever the transfer, it is the particles that travel:
//! a deposit or a gather takes place in the field's block, among visitors from the other.

mod ends;
mod migrate;
mod passage;
mod route;
mod sample;
mod visit;

use std::collections::BTreeMap;
use std::sync::Arc;

use seamline_blocks::particles::{Layout, Table};
use seamline_blocks::{FloorPlan, Rank};
use seamline_case::{BlockId, Link, LinkId, Outside, ParticleTransfer, Span, Transfer};
use seamline_mappings::PlanError;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub(super) use visit::Deposits;

use crate::error::{Error, Result};
use crate::links::{Courier, link_error};
use crate::net::{Net, Scope};
use crate::registry::Registry;

/// Opens a link, together with all ranks of its two blocks.
pub(crate) fn open_link(
    net: &Net,
    registry: &Registry,
    id: LinkId,
    team: Scope,
) -> Result<Box<dyn Courier>> {
    let meeting = Meeting { id, link: net.case.links[id.0].clone(), team };
    let Transfer::Particles(transfer) = meeting.link.transfer.clone() else {
        let help = r#"set transfer = "deposit", "gather", "sample" or "migrate""#;
        let cause = PlanError::new("it has particles at one end", help);
        return Err(meeting.error(
            net,
            "cannot use its transfer",
            &meeting.link.transfer_span,
            cause,
        ));
    };
    Ok(match transfer {
        ParticleTransfer::Deposit { shape, .. } => {
            Box::new(visit::Visit::open(net, registry, meeting, shape, true)?)
        }
        ParticleTransfer::Gather(shape) => {
            Box::new(visit::Visit::open(net, registry, meeting, shape, false)?)
        }
        ParticleTransfer::Sample(sampling) => {
            Box::new(sample::Sample::open(net, registry, meeting, sampling)?)
        }
        ParticleTransfer::Migrate => Box::new(migrate::Migrate::open(net, registry, meeting)?),
    })
}

/// A link, and the ranks that meet for it.
struct Meeting {
    id: LinkId,
    link: Link,
    team: Scope,
}

impl Meeting {
    fn error(&self, net: &Net, what: &str, span: &Span, cause: PlanError) -> Error {
        link_error(&net.case, &self.link, what, span, cause)
    }

    fn unmappable(&self, net: &Net, cause: PlanError) -> Error {
        self.error(net, "cannot map its particles", &self.link.map_span, cause)
    }

    /// What the first rank of one of the two blocks says. Only that rank is asked.
    fn hear<T: Serialize + DeserializeOwned>(
        &self,
        net: &Net,
        block: BlockId,
        say: impl FnOnce() -> T,
    ) -> Result<T> {
        let (first, Link { from, to, .. }) = (net.members[block.0][0], &self.link);
        let before =
            |block: BlockId| net.members[block.0].iter().filter(|&&rank| rank < first).count();
        let root = before(from.block) + if from.block == to.block { 0 } else { before(to.block) };
        net.broadcast(self.team, Rank(root as u32), (net.rank == first).then(say).as_ref())
    }

    /// Brings what all ranks know of a block's patches up to date with what that block has `now`.
    fn refresh(
        &self,
        net: &Net,
        block: BlockId,
        known: &mut Arc<Layout>,
        now: Option<Arc<Layout>>,
    ) -> Result<()> {
        let changed =
            || now.as_ref().filter(|now| !now.is_like(known)).map(|now| now.plans().to_vec());
        let news: Option<Vec<Arc<FloorPlan>>> = self.hear(net, block, changed)?;
        if let Some(layout) = now.or(news.map(|plans| Arc::new(Layout::new(plans)))) {
            *known = layout;
        }
        Ok(())
    }

    /// Sends each row of a table to the rank of `block` that `ranks` gives for it, or else an error
    /// to all. Returns what has come for this rank.
    fn ship(
        &self,
        net: &Net,
        block: BlockId,
        cargo: Result<Option<(Table, Vec<Rank>)>>,
    ) -> Result<impl Iterator<Item = Vec<u8>> + use<>> {
        let letters = cargo.map(|cargo| {
            let Some((table, ranks)) = cargo else { return Vec::new() };
            let mut rows = BTreeMap::<Rank, Vec<usize>>::new();
            ranks
                .into_iter()
                .enumerate()
                .for_each(|(row, rank)| rows.entry(rank).or_default().push(row));
            rows.iter()
                .map(|(rank, rows)| {
                    (net.members[block.0][rank.0 as usize], table.select(rows).pack())
                })
                .collect()
        });
        Ok(net.mail_bytes(self.team, letters)?.into_iter().map(|(_, bytes)| bytes))
    }

    /// Refuses particles that the map takes to where the other end has no patch, unless the link allows it.
    fn check_strays(&self, net: &Net, strays: &[i64]) -> Result<()> {
        let Some(id) = strays.first().filter(|_| self.link.outside != Outside::Keep) else {
            return Ok(());
        };
        let problem = format!(
            "{} particles of {}, such as {id}, lie where only one end has a patch",
            strays.len(),
            net.describe(net.rank)
        );
        let help = r#"set outside = "keep" to leave those out, or use an `index` map"#;
        Err(self.error(
            net,
            "does not cover its particles",
            &self.link.map_span,
            PlanError::new(problem, help),
        ))
    }
}
