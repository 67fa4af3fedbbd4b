//! The registration checks: every block says what it declared, and each link of this block is
//! compared with the fields at its two ends. Errors point at the line of the case file.

use std::collections::BTreeMap;

use seamline_blocks::{DataType, Header};
use seamline_case::{BlockId, Case, End, Link, Map, Span, Time, Timing, Transfer};
use seamline_mappings::{Action, IndexMap, PlanError, Writes, conversion};
use serde::{Deserialize, Serialize};

use super::stand_in::StandIn;
use crate::error::{Error, Result, suggest};
use crate::net::{Net, Scope};
use crate::registry::Registry;

/// What one block declared.
#[derive(Default, Serialize, Deserialize)]
struct Declared {
    /// Each field's header, and the number of its grid.
    fields: BTreeMap<String, (Header, usize)>,
    maps: Vec<String>,
    transfers: BTreeMap<String, Option<(DataType, DataType)>>,
}

/// A link of this block whose ends exist and match.
pub(super) struct Checked<'a> {
    pub id: usize,
    pub link: &'a Link,
    /// The header and the grid number of the source, and of the target.
    pub from: (Header, usize),
    pub to: (Header, usize),
    /// The block that registered its custom map.
    pub mapper: Option<BlockId>,
    pub writes: Writes,
    pub averages: bool,
    pub action: Action,
    /// Whether a constant stands in for the source. It goes straight to the target's items.
    pub is_constant: bool,
}

impl Checked<'_> {
    /// The map, if its ends differ in resolution.
    pub fn resampling(&self) -> Option<IndexMap> {
        match self.link.map {
            Map::Index(map) if map.resamples() && !self.is_constant => Some(map),
            _ => None,
        }
    }

    /// The name of the custom transfer that values go through.
    pub fn custom(&self) -> Option<&String> {
        match &self.link.transfer {
            Transfer::Custom(name) if !self.is_constant => Some(name),
            _ => None,
        }
    }

    /// The type and shape of values as the mover leaves them. A custom transfer gets the source's.
    pub fn arriving(&self) -> &Header {
        if self.custom().is_some() { &self.from.0 } else { &self.to.0 }
    }
}

/// An error about a link, shown at `span`.
pub(super) fn link_error(
    case: &Case,
    link: &Link,
    what: &str,
    span: &Span,
    cause: PlanError,
) -> Error {
    case.error(format!("link {} {what}", link.number), span, cause.problem).help(cause.help).into()
}

/// Checks the links of this block, together with every rank of the job.
pub(super) fn census<'a>(
    net: &'a Net,
    registry: &Registry,
    stand_ins: &BTreeMap<usize, StandIn>,
) -> Result<Vec<Checked<'a>>> {
    let mine = (net.home.rank.0 == 0).then(|| Declared {
        fields: registry
            .fields
            .iter()
            .map(|(name, field)| {
                (name.clone(), (field.header().clone(), registry.grid_number(field.grid())))
            })
            .collect(),
        maps: registry.maps.keys().cloned().collect(),
        transfers: registry
            .transfers
            .iter()
            .map(|(name, transfer)| (name.clone(), transfer.types))
            .collect(),
    });
    let mut all = net.gather(Scope::Job, &mine)?;
    let leaders = net
        .members
        .iter()
        .map(|ranks| ranks.first().and_then(|first| all[first.0 as usize].take()));
    let census =
        Census { case: &net.case, blocks: leaders.map(Option::unwrap_or_default).collect() };
    let links = net.case.links.iter().enumerate();
    let mine =
        links.filter(|(_, link)| [&link.from, &link.to].iter().any(|end| end.block == net.block));
    let check = |(id, link): (usize, &'a Link)| match net.members[link.to.block.0].is_empty() {
        true => census.field(link, &link.from).map(|_| None),
        false => census.check(id, link, stand_ins.get(&id)).map(Some),
    };
    net.agree(Scope::Job, mine.map(check).filter_map(Result::transpose).collect())
}

struct Census<'a> {
    case: &'a Case,
    blocks: Vec<Declared>,
}

impl<'a> Census<'a> {
    fn check(&self, id: usize, link: &'a Link, stand_in: Option<&StandIn>) -> Result<Checked<'a>> {
        let is_absent = self.case.blocks[link.from.block.0].ranks == 0;
        let from = if is_absent { None } else { Some(self.field(link, &link.from)?) };
        let to = self.field(link, &link.to)?;
        let mismatch = |cause| {
            link_error(self.case, link, "joins fields that do not match", &link.to.span, cause)
        };
        if to.0.read_only {
            let help = "a link writes its target: swap `from` and `to`, or drop `read_only`";
            return Err(mismatch(PlanError::new("is read-only", help)));
        }
        let writes = match link.transfer {
            Transfer::Add => Writes::Sum,
            Transfer::Accumulate => Writes::Increment,
            Transfer::Copy | Transfer::Custom(_) => Writes::Alone,
        };
        let Some(from) = from else {
            let stand_in = stand_in.expect("the case gives every input of a lone block a source");
            let (from, is_constant) = ((stand_in.header.clone(), to.1), !stand_in.is_recorded());
            if let (Transfer::Custom(name), false) = (&link.transfer, is_constant) {
                self.check_transfer(link, name, &from.0, &to.0)?;
            }
            return Ok(Checked {
                id,
                link,
                from,
                to,
                mapper: None,
                writes,
                averages: false,
                action: Action::COPY,
                is_constant,
            });
        };
        let source = self.case.end_name(&link.from);
        let by_default = if from.0.flux || to.0.flux { Time::Mean } else { Time::Hold };
        let averages =
            link.timing != Timing::Manual && link.time.unwrap_or(by_default) == Time::Mean;
        if averages && !from.0.data_type.is_float() {
            let problem =
                format!("would get the mean of {source}, which holds {}", from.0.data_type);
            return Err(mismatch(PlanError::new(problem, "use f64, or set `time = \"hold\"`")));
        }
        let action = match &link.transfer {
            Transfer::Custom(name) => {
                self.check_transfer(link, name, &from.0, &to.0).map(|()| Action::COPY)?
            }
            _ => Action::Set(conversion(&source, &from.0, &to.0, writes).map_err(mismatch)?),
        };
        Ok(Checked {
            id,
            link,
            mapper: self.mapper(link)?,
            from,
            to,
            writes,
            averages,
            action,
            is_constant: false,
        })
    }

    fn name(&self, block: BlockId) -> &str {
        &self.case.blocks[block.0].name
    }

    fn field(&self, link: &Link, end: &End) -> Result<(Header, usize)> {
        let fields = &self.blocks[end.block.0].fields;
        fields.get(&end.field).cloned().ok_or_else(|| {
            let problem = format!(
                "block {} registered no field {:?} before its start",
                self.name(end.block),
                end.field
            );
            let help = suggest(&end.field, fields.keys().map(String::as_str));
            link_error(
                self.case,
                link,
                "names an unknown field",
                &end.span,
                PlanError::new(problem, help),
            )
        })
    }

    /// The block that runs the link's custom map. If both have one of that name, it is the target's.
    fn mapper(&self, link: &Link) -> Result<Option<BlockId>> {
        let Map::Custom(name) = &link.map else { return Ok(None) };
        let blocks = [link.to.block, link.from.block];
        let mapper = blocks.into_iter().find(|block| self.blocks[block.0].maps.contains(name));
        mapper.map(Some).ok_or_else(|| {
            let known =
                blocks.iter().flat_map(|block| &self.blocks[block.0].maps).map(String::as_str);
            let cause = PlanError::new(
                format!("neither end registered a map {name:?}"),
                suggest(name, known),
            );
            link_error(self.case, link, "names an unknown map", &link.map_span, cause)
        })
    }

    fn check_transfer(&self, link: &Link, name: &str, from: &Header, to: &Header) -> Result<()> {
        let transfers = &self.blocks[link.to.block.0].transfers;
        let cause = match transfers.get(name) {
            None => PlanError::new(
                format!(
                    "block {}, which receives, registered no transfer {name:?}",
                    self.name(link.to.block)
                ),
                suggest(name, transfers.keys().map(String::as_str)),
            ),
            Some(&Some((reads, writes))) if (reads, writes) != (from.data_type, to.data_type) => {
                PlanError::new(
                    format!(
                        "it turns {reads} into {writes}, but the fields hold {} and {}",
                        from.data_type, to.data_type
                    ),
                    "register it with the types of the fields",
                )
            }
            Some(_) => return Ok(()),
        };
        Err(link_error(self.case, link, "cannot use its transfer", &link.transfer_span, cause))
    }
}
