//! Maps that a solver supplies, as a function or a table. They run once, while planning, and only
//! in the block that registered them; the ranks that hold the targets get boxes.

use std::collections::BTreeMap;
use std::fmt;

use rustc_hash::FxHashMap;
use seamline_blocks::{Alignment, Index, Patch, PatchId, Rank, Region};
use serde::{Deserialize, Serialize};

use crate::coalesce::{Donor, coalesce};
use crate::demand::{Want, open_ghosts};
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

/// The source of each target item that has one.
pub enum CustomMap {
    /// A function, the same on every rank of its block.
    Function(Box<dyn Fn(Site) -> Option<Donor>>),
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

/// The wants of each array of a link's target.
pub(crate) type Wants = FxHashMap<Slot, Vec<Want>>;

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
                for (id, patch) in (0..).map(PatchId).zip(link.to.floor_plan.patches()) {
                    let holder = link.to.holder(patch);
                    let dealt = home.ranks[id.0 as usize % home.ranks.len()];
                    if rank == if home.ranks == link.to.ranks { holder } else { dealt } {
                        let wants = evaluate(link, id, patch, None, function)?;
                        answers.entry(holder).or_default().wants.extend(wants);
                    }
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
    for (id, patch) in link.to.floor_plan.patches_of(rank).filter(|_| hull.is_some()) {
        found.extend(evaluate(link, id, patch, hull, |site| table.get(&site).copied())?);
    }
    let mut wants = Wants::default();
    found.into_iter().for_each(|(slot, want)| wants.entry(slot).or_default().push(want));
    Ok(wants)
}

/// Asks `function` about the sites of one patch, or those of them `within` a region.
fn evaluate(
    link: &Link,
    id: PatchId,
    patch: &Patch,
    within: Option<Region>,
    function: impl Fn(Site) -> Option<Donor>,
) -> Result<Vec<(Slot, Want)>, PlanError> {
    let to = &link.to;
    let turns =
        to.header.alignment != Alignment::None || to.header.centring.part(0).axis().is_some();
    let (mut wants, mut fault) = (Vec::new(), None);
    for part in 0..to.parts() {
        let slot = Slot { patch: to.floor_plan.slot(id) as u32, part: part as u8 };
        let valid = to.zone(patch.zone).images(&to.stagger(part).items(&patch.cells));
        for (items, shift) in valid.chain(open_ghosts(to, patch, part)) {
            let sites = items.shifted(shift);
            let Some(sites) = sites.intersect(&within.unwrap_or(sites)) else { continue };
            let checked = |index| {
                let donor = function(Site { zone: patch.zone, index, part })?;
                let is_sound =
                    Region::at(donor.index).is_within_limits() && (donor.axes.is_some() || !turns);
                fault = fault.or((!is_sound).then_some((index, donor)));
                is_sound.then_some(donor)
            };
            for mut glue in coalesce(&sites, checked) {
                glue.items = glue.items.shifted(shift.map(|n| -n));
                glue.transform = Transform::shift(shift).then(&glue.transform);
                wants.push((slot, Want { glue, kinked: false, firm: shift == [0; 3] }));
            }
        }
    }
    let Some((index, donor)) = fault else { return Ok(wants) };
    let (site, source) =
        (to.describe(patch.zone, index), link.from.describe(donor.zone, donor.index));
    Err(match Region::at(donor.index).is_within_limits() {
        true => PlanError::new(
            format!(
                "{} turns with the axes, but the map does not say how they lie at {site}",
                to.name
            ),
            "give each donor its axes",
        ),
        false => PlanError::new(
            format!("the map takes {site} from {source}, beyond any grid"),
            "give no donor for a target that has none",
        ),
    })
}
