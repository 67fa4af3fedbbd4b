//! The registration checks: every block says what it declared, and each link of this block is
//! compared with the fields at its two ends. Errors point at the line of the case file.

use std::collections::BTreeMap;

use seamline_blocks::{Centring, DataType, Header};
use seamline_case::{BlockId, Case, End, Link, Map, Time, Timing, Transfer};
use seamline_mappings::{Action, PlanError, Writes, conversion};
use serde::{Deserialize, Serialize};

use super::checked::{Checked, link_error};
use super::lowering::{Lowering, lowering};
use super::stand_in::StandIn;
use super::tiers;
use crate::error::{Result, suggest};
use crate::hierarchy::partners_name;
use crate::net::{Net, Scope};
use crate::passenger::Kind;
use crate::registry::Registry;

/// What one block declared.
#[derive(Default, Serialize, Deserialize)]
struct Declared {
    /// Each field's header, and the number of its grid.
    fields: BTreeMap<String, (Header, usize)>,
    passengers: BTreeMap<String, Kind>,
    /// The fields that lie on a hierarchy, and whether each is a flux register.
    tiered: BTreeMap<String, bool>,
    /// Whether each grid is made of points, and its number of axes.
    grids: Vec<(bool, usize)>,
    /// Its custom maps, and whether each has weights.
    maps: BTreeMap<String, bool>,
    transfers: BTreeMap<String, Option<(DataType, DataType)>>,
}

/// The links of a block that are for couriers, and what lies at one of their ends.
type ForCouriers = Vec<(usize, Kind)>;

/// Checks the links of this block, together with every rank of the job.
pub(super) fn census(
    net: &Net,
    registry: &Registry,
    stand_ins: &BTreeMap<usize, StandIn>,
) -> Result<(Vec<Checked>, ForCouriers)> {
    let mine = (net.home.rank.0 == 0).then(|| Declared {
        fields: registry
            .fields
            .iter()
            .map(|(name, field)| {
                (name.clone(), (field.header().clone(), registry.grid_number(field.grid())))
            })
            .collect(),
        passengers: registry
            .passengers
            .iter()
            .map(|(name, its)| (name.clone(), its.kind()))
            .collect(),
        tiered: (registry.stacks.keys())
            .map(|name| (name.clone(), registry.registers.iter().any(|its| its.name == *name)))
            .collect(),
        grids: registry.grids.iter().map(|grid| (grid.points().is_some(), grid.dim())).collect(),
        maps: registry
            .maps
            .keys()
            .map(|name| (name.clone(), false))
            .chain(registry.rows.keys().map(|name| (name.clone(), true)))
            .collect(),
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
    let has_both_ends =
        |link: &Link| [&link.from, &link.to].iter().all(|end| !net.members[end.block.0].is_empty());
    let for_couriers = mine.clone().filter(|(_, link)| has_both_ends(link));
    let for_couriers =
        for_couriers.filter_map(|(id, link)| Some((id, census.kind(link)?))).collect();
    let mine = mine.filter(|(_, link)| census.kind(link).is_none());
    let check = |(id, link): (usize, &Link)| match net.members[link.to.block.0].is_empty() {
        true => census.field(link, &link.from).map(|_| None),
        false => census.check(id, link, stand_ins.get(&id)).map(Some),
    };
    let checked = mine.map(check).filter_map(Result::transpose).collect();
    Ok((net.agree(Scope::Job, checked)?, for_couriers))
}

struct Census<'a> {
    case: &'a Case,
    blocks: Vec<Declared>,
}

impl Census<'_> {
    /// What lies at an end of the link that names particles, a column of theirs, or a container.
    fn kind(&self, link: &Link) -> Option<Kind> {
        if matches!(link.transfer, Transfer::Particles(_)) {
            return Some(Kind::Particles);
        }
        [&link.from, &link.to].into_iter().find_map(|end| {
            let Declared { fields, passengers, .. } = &self.blocks[end.block.0];
            let whole = end.field.rsplit_once('.').filter(|_| !fields.contains_key(&end.field));
            passengers.get(&end.field).or_else(|| passengers.get(whole?.0)).copied()
        })
    }

    fn check(&self, id: usize, link: &Link, stand_in: Option<&StandIn>) -> Result<Checked> {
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
        if link.time == Some(Time::Linear) && !to.0.data_type.is_float() {
            let problem = format!("holds {}, and so cannot be linear in time", to.0.data_type);
            return Err(mismatch(PlanError::new(problem, "use f64, or remove `time`")));
        }
        link.coverage.iter().try_for_each(|end| self.real_beside(link, end, &to).map(drop))?;
        let writes = match link.transfer {
            Transfer::Add => Writes::Sum,
            Transfer::Accumulate => Writes::Increment,
            Transfer::Copy | Transfer::Custom(_) | Transfer::Particles(_) => Writes::Alone,
        };
        let Some(from) = from else {
            let stand_in = stand_in.expect("the case gives every input of a lone block a source");
            let (from, is_constant) = ((stand_in.header.clone(), to.1), !stand_in.is_recorded());
            if let (Transfer::Custom(name), false) = (&link.transfer, is_constant) {
                self.check_transfer(link, name, &from.0, &to.0)?;
            }
            return Ok(Checked {
                id,
                link: link.clone(),
                from,
                to,
                mapper: None,
                lowering: Lowering::Pieces,
                seams: None,
                on_points: [false; 2],
                fraction: None,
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
        let mapper = self.mapper(link)?;
        let grid = |end: &End, number: usize| self.blocks[end.block.0].grids[number];
        let grids = [grid(&link.from, from.1), grid(&link.to, to.1)];
        let has_rows = match (&link.map, mapper) {
            (Map::Custom(name), Some(block)) => self.blocks[block.0].maps[name],
            (map, _) => map.has_weights(),
        };
        let fraction = link.fraction.as_ref().map(|end| self.real_beside(link, end, &from));
        let tiered =
            [&link.from, &link.to].map(|end| self.blocks[end.block.0].tiered.get(&end.field));
        let lowered = match tiered {
            [None, None] => {
                lowering(self.case, link, [&from.0, &to.0], grids, has_rows).map(|it| (it, None))
            }
            _ => {
                tiers::check(self.case, link, [&from.0, &to.0], tiered.map(|it| it == Some(&true)))
                    .map(|seams| (Lowering::Levels, seams))
            }
        };
        let (lowering, seams) = lowered.map_err(|cause| match tiered {
            [None, None] => {
                link_error(self.case, link, "cannot map its fields", &link.map_span, cause)
            }
            _ => link_error(self.case, link, "cannot join these fields", &link.to.span, cause),
        })?;
        for (end, field @ (header, _)) in [(&link.from, &from), (&link.to, &to)] {
            for name in header.mask.iter().chain(&header.areas) {
                self.beside(link, &End { field: name.clone(), ..end.clone() }, field)?;
            }
        }
        let mut checked = Checked {
            id,
            link: link.clone(),
            mapper,
            lowering,
            seams,
            on_points: grids.map(|(on_points, _)| on_points),
            fraction: fraction.transpose()?,
            from,
            to,
            writes,
            averages,
            action,
            is_constant: false,
        };
        if let (Some(map), Action::Set(affine)) = (checked.resampling(), &mut checked.action)
            && checked.to.0.amount.is_extensive()
        {
            // The finer cells share the amount of the one over them.
            let cells = map.extents().map(|(source, target)| target.div_ceil(source));
            affine.scale /= cells.iter().product::<usize>() as f64;
        }
        if let (Some(_), Action::Set(affine)) = (seams, &mut checked.action) {
            // A register holds changes, and keeps its own beside what its partners send.
            (affine.offset, checked.link.to.field) = (0.0, partners_name(&link.to.field));
        }
        Ok(checked)
    }

    /// The type of a field that must have one value for each item of another in its block.
    fn beside(&self, link: &Link, end: &End, (of, grid): &(Header, usize)) -> Result<DataType> {
        let (header, own_grid) = self.field(link, end)?;
        let is_single = !matches!(of.centring, Centring::Faces | Centring::Edges);
        if (own_grid, header.centring, header.extras()) == (*grid, of.centring, [1; 3]) && is_single
        {
            return Ok(header.data_type);
        }
        let cause = PlanError::new(
            format!("{} does not have one value for each item of {}", header.name, of.name),
            "give it the same grid, the same centring of one direction, and one component",
        );
        Err(link_error(self.case, link, "names a field that does not fit", &end.span, cause))
    }

    /// As [`Census::beside`], for a field of shares.
    fn real_beside(&self, link: &Link, end: &End, of: &(Header, usize)) -> Result<DataType> {
        let data_type = self.beside(link, end, of)?;
        if data_type.is_float() {
            return Ok(data_type);
        }
        let cause = PlanError::new(format!("holds {data_type}"), "a share needs f64 or f32");
        Err(link_error(self.case, link, "names a field that does not fit", &end.span, cause))
    }

    fn name(&self, block: BlockId) -> &str {
        &self.case.blocks[block.0].name
    }

    fn field(&self, link: &Link, end: &End) -> Result<(Header, usize)> {
        let Declared { fields, passengers, .. } = &self.blocks[end.block.0];
        fields.get(&end.field).cloned().ok_or_else(|| {
            let problem = format!(
                "block {} registered no field {:?} before its start",
                self.name(end.block),
                end.field
            );
            let help =
                suggest(&end.field, fields.keys().chain(passengers.keys()).map(String::as_str));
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
        let mapper = blocks.into_iter().find(|block| self.blocks[block.0].maps.contains_key(name));
        mapper.map(Some).ok_or_else(|| {
            let known = blocks
                .iter()
                .flat_map(|block| self.blocks[block.0].maps.keys())
                .map(String::as_str);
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
