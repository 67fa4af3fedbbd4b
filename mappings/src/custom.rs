//! Maps that a solver supplies, as a function or a table. They run once, while planning, and only
//! in the block that registered them; the ranks that hold the targets get boxes.

use std::collections::BTreeMap;
use std::fmt;

use rustc_hash::FxHashMap;
use seamline_blocks::{Alignment, Index, Patch, PatchId, Rank, Region};
use serde::{Deserialize, Serialize};

use crate::coalesce::{Donor, coalesce};
use crate::demand::{Want, Wants, open_ghosts};
use crate::error::PlanError;
use crate::link::{End, Link};
use crate::plan::Slot;
use crate::turn::Transform;

/// One item of a link's target: a valid one, or a ghost that no patch of its zone covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    /// Its zone.
    pub zone: u32,
    /// Its index, which on a periodic axis lies within the zone.
    pub index: Index,
    /// In a field on all faces or edges, the axis that it belongs to; else 0.
    pub part: usize,
}

impl Site {
    /// The item at `index` of zone 0, given with 1 to 3 axes.
    pub fn at<const D: usize>(index: [i32; D]) -> Self {
        Self { zone: 0, index: Region::new(index, index).lo, part: 0 }
    }
}

/// Answers many sites at once, in order, or says why it cannot.
pub type Lookup<'a> = dyn Fn(&[Site]) -> Result<Vec<Option<Donor>>, String> + 'a;

/// About the most sites that a function is asked at once.
const BATCH: usize = 1 << 18;

/// The source of each target item that has one.
pub enum CustomMap {
    /// A function, the same on every rank of its block.
    Function(Box<Lookup<'static>>),
    /// Any share of a table. Ranks may repeat each other's rows.
    Table(Vec<(Site, Donor)>),
}

impl fmt::Debug for CustomMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if matches!(self, Self::Table(_)) { "Table" } else { "Function" })
    }
}

/// What a custom map says of one rank's targets.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Answer {
    wants: Vec<(Slot, Want)>,
    rows: Vec<(Site, Donor)>,
}

impl CustomMap {
    /// Evaluates the share of `rank` in the block at `home`, for the ranks that hold the targets.
    pub(crate) fn answer(
        &self,
        link: &Link,
        home: &End,
        rank: Rank,
    ) -> Result<BTreeMap<Rank, Answer>, PlanError> {
        let mut answers = BTreeMap::<_, Answer>::new();
        match self {
            Self::Function(function) => {
                let is_mine = |&(id, patch): &(PatchId, &Patch)| match home.ranks == link.to.ranks {
                    true => link.to.holder(patch) == rank,
                    false => home.ranks[id.0 as usize % home.ranks.len()] == rank,
                };
                let patches = (0..).map(PatchId).zip(link.to.floor_plan.patches()).filter(is_mine);
                for (holder, slot, want) in evaluate(link, patches, None, function)? {
                    answers.entry(holder).or_default().wants.push((slot, want));
                }
            }
            Self::Table(rows) => {
                for &(site, donor) in rows {
                    let (site, holders) = find_holders(&link.to, site)?;
                    for holder in holders {
                        answers.entry(holder).or_default().rows.push((site, donor));
                    }
                }
            }
        }
        Ok(answers)
    }
}

/// The site brought within the periods, and the ranks that store it.
fn find_holders(to: &End, mut site: Site) -> Result<(Site, Vec<Rank>), PlanError> {
    let mut holders = Vec::new();
    let exists = (site.zone as usize) < to.floor_plan.zones().len() && site.part < to.parts();
    if exists && Region::at(site.index).is_within_limits() {
        let zone = to.zone(site.zone);
        let (item, shift) = zone.images(&Region::at(site.index)).next().expect("one image");
        let item = item.shifted(shift);
        for (near, shift) in zone.images(&item.grown(to.header.ghosts.map(|n| n + 1))) {
            to.floor_plan.search(site.zone, &near.shifted(shift), |id, _| {
                let patch = to.floor_plan.patch(id);
                if to.stored(patch, site.part).encloses(&item.shifted(shift)) {
                    holders.push(to.holder(patch));
                }
            });
        }
        site.index = item.lo;
    }
    holders.sort_unstable();
    holders.dedup();
    if holders.is_empty() {
        return Err(PlanError::new(
            format!(
                "the table has a row for {}, which {} lacks",
                to.describe(site.zone, site.index),
                to.name
            ),
            "each row is a target and then its source",
        ));
    }
    Ok((site, holders))
}

/// Merges the answers that reached `rank` of the target's block.
pub(crate) fn gather(link: &Link, rank: Rank, answers: Vec<Answer>) -> Result<Wants, PlanError> {
    let (mut found, mut table, mut hull) = (Vec::new(), FxHashMap::default(), None::<Region>);
    for Answer { wants, rows } in answers {
        found.extend(wants);
        for (site, donor) in rows {
            let item = Region::at(site.index);
            hull = Some(hull.unwrap_or(item).hull(&item));
            if let Some(other) = table.insert(site, donor).filter(|other| *other != donor) {
                let [a, b] = [other, donor].map(|d| link.from.describe(d.zone, d.index));
                let site = link.to.describe(site.zone, site.index);
                return Err(PlanError::new(
                    format!("the table gives {site} two sources, {a} and {b}"),
                    "give each target one source",
                ));
            }
        }
    }
    if hull.is_some() {
        let lookup =
            |sites: &[Site]| Ok(sites.iter().map(|site| table.get(site).copied()).collect());
        let rows = evaluate(link, link.to.floor_plan.patches_of(rank), hull, &lookup)?;
        found.extend(rows.into_iter().map(|(_, slot, want)| (slot, want)));
    }
    let mut wants = Wants::default();
    found.into_iter().for_each(|(slot, want)| wants.entry(slot).or_default().push(want));
    Ok(wants)
}

/// A box of sites in one array, and the shift that brought them within the periods.
struct Query {
    holder: Rank,
    slot: Slot,
    zone: u32,
    sites: Region,
    shift: Index,
}

/// Asks `lookup` about the sites of some patches, or those of them `within` a region.
fn evaluate<'a>(
    link: &Link,
    patches: impl Iterator<Item = (PatchId, &'a Patch)>,
    within: Option<Region>,
    lookup: &Lookup<'_>,
) -> Result<Vec<(Rank, Slot, Want)>, PlanError> {
    let to = &link.to;
    let (mut wants, mut batch, mut size) = (Vec::new(), Vec::new(), 0);
    for ((id, patch), part) in
        patches.flat_map(|patch| (0..to.parts()).map(move |part| (patch, part)))
    {
        let slot = Slot { patch: to.floor_plan.slot(id) as u32, part: part as u8 };
        let valid = to.zone(patch.zone).images(&to.stagger(part).items(&patch.cells));
        for (items, shift) in valid.chain(open_ghosts(to, patch, part)) {
            let sites = items.shifted(shift);
            let mut open = Vec::from_iter(sites.intersect(&within.unwrap_or(sites)));
            while let Some(sites) = open.pop() {
                if let Some(axis) =
                    (0..3).rfind(|&n| sites.len() > BATCH && sites.lo[n] < sites.hi[n])
                {
                    let (lo, hi) = (sites.lo[axis], sites.hi[axis]);
                    let middle = lo + (hi - lo) / 2;
                    open.extend([
                        sites.with_bounds(axis, middle + 1, hi),
                        sites.with_bounds(axis, lo, middle),
                    ]);
                    continue;
                }
                batch.push(Query {
                    holder: to.holder(patch),
                    slot,
                    zone: patch.zone,
                    sites,
                    shift,
                });
                size += sites.len();
                if size >= BATCH {
                    ask(link, &std::mem::take(&mut batch), lookup, &mut wants)?;
                    size = 0;
                }
            }
        }
    }
    if !batch.is_empty() {
        ask(link, &batch, lookup, &mut wants)?;
    }
    Ok(wants)
}

fn ask(
    link: &Link,
    batch: &[Query],
    lookup: &Lookup<'_>,
    wants: &mut Vec<(Rank, Slot, Want)>,
) -> Result<(), PlanError> {
    let mut sites = Vec::new();
    for &Query { slot, zone, sites: region, .. } in batch {
        region.indices().for_each(|index| sites.push(Site { zone, index, part: slot.part.into() }));
    }
    let donors = lookup(&sites).map_err(|why| PlanError::new("the map failed", why))?;
    if donors.len() != sites.len() {
        let problem = format!("the map gave {} answers for {} sites", donors.len(), sites.len());
        return Err(PlanError::new(problem, "answer every site, in order"));
    }
    sites
        .iter()
        .zip(&donors)
        .try_for_each(|(site, donor)| donor.map_or(Ok(()), |donor| check(link, site, &donor)))?;
    let mut donors = donors.into_iter();
    for &Query { holder, slot, sites, shift, .. } in batch {
        for mut glue in coalesce(&sites, |_| donors.next().flatten()) {
            glue.items = glue.items.shifted(shift.map(|n| -n));
            glue.transform = Transform::shift(shift).then(&glue.transform);
            wants.push((
                holder,
                slot,
                Want { glue, kinked: false, firm: shift == [0; 3], holder: None },
            ));
        }
    }
    Ok(())
}

#[inline]
fn check(Link { from, to, .. }: &Link, site: &Site, donor: &Donor) -> Result<(), PlanError> {
    let turns =
        to.header.alignment != Alignment::None || to.header.centring.part(0).axis().is_some();
    let site = || to.describe(site.zone, site.index);
    if !Region::at(donor.index).is_within_limits() {
        return Err(PlanError::new(
            format!(
                "the map takes {} from {}, beyond any grid",
                site(),
                from.describe(donor.zone, donor.index)
            ),
            "give no donor for a target that has none",
        ));
    }
    if usize::from(donor.dim) < from.dim() {
        return Err(PlanError::new(
            format!(
                "the donor of {} has an index on {} of the {} axes of {}",
                site(),
                donor.dim,
                from.dim(),
                from.name
            ),
            "give each donor one index for each axis of the source",
        ));
    }
    if turns && donor.axes.is_none() {
        return Err(PlanError::new(
            format!(
                "{} turns with the axes, but the map does not say how they lie at {}",
                to.name,
                site()
            ),
            "give each donor its axes",
        ));
    }
    Ok(())
}
