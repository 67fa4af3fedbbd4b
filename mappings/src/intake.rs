//! Works out what one rank receives over all the links into one field.
//! They are planned together, so that each item is written by one link, or by links that add.

use std::collections::BTreeMap;
use std::sync::Arc;

use seamline_blocks::{Alignment, Centring, Patch, PatchId, Rank, Region};

use crate::coalesce::Glue;
use crate::demand::{Want, Wants, demand};
use crate::error::PlanError;
use crate::footprint::Footprint;
use crate::link::{Link, Map, Writes};
use crate::plan::{Coverage, Intake, Landing, Piece, Slot};
use crate::turn::Turn;

/// The intake of one link while it grows.
struct Draft<'a> {
    link: &'a Link,
    batches: BTreeMap<Rank, Vec<Piece>>,
    landings: Vec<Landing>,
    coverage: Coverage,
    /// The boxes written so far, kept only if another link could want them.
    written: Option<Vec<(usize, Region)>>,
    /// Wants that wait until all links have had their firm ones.
    soft: Vec<(PatchId, Slot, Want)>,
}

/// A number for each array that is the same for a field and its slices.
pub fn array_key(centring: Centring, slot: Slot) -> usize {
    3 * slot.patch as usize + centring.part(slot.part.into()).axis().unwrap_or(0)
}

/// The intakes of `rank` of the target's block, for links into the same storage. Each link comes
/// with the wants that messages brought. Items in `reserved` are written only where a link names them.
pub(crate) fn intakes(
    rank: Rank,
    links: &[(&Link, &Wants)],
    reserved: &Footprint,
) -> Result<Vec<Intake>, PlanError> {
    let mut drafts = Vec::new();
    for (link, custom) in links {
        let draft = Draft::with_firm_wants(link, custom, rank, links.len() > 1);
        drafts.push(draft.map_err(|error| error.of(link.id))?);
    }
    let mut footprints: Vec<_> = drafts.iter().map(Draft::footprint).collect();
    for (n, draft) in drafts.iter().enumerate() {
        for (other, footprint) in drafts[..n].iter().zip(&footprints) {
            draft.check_apart(other.link, footprint, rank)?;
        }
    }
    for (n, draft) in drafts.iter_mut().enumerate().filter(|(_, draft)| !draft.soft.is_empty()) {
        let link = draft.link;
        let rivals = links
            .iter()
            .zip(&footprints)
            .filter(|((other, _), _)| other.id != link.id && clash(link, other));
        let rivals: Vec<_> = rivals.map(|(_, footprint)| footprint).chain([reserved]).collect();
        draft.take_soft_wants(&rivals).map_err(|error| error.of(link.id))?;
        footprints[n] = draft.footprint();
    }
    Ok(drafts.into_iter().map(Draft::finish).collect())
}

/// Whether the two links may not write the same items.
fn clash(a: &Link, b: &Link) -> bool {
    Writes::clash((a.writes, a.components), (b.writes, b.components))
}

impl<'a> Draft<'a> {
    fn with_firm_wants(
        link: &'a Link,
        custom: &Wants,
        rank: Rank,
        has_rivals: bool,
    ) -> Result<Self, PlanError> {
        let (batches, landings, coverage, soft) = Default::default();
        let written = has_rivals.then(Vec::new);
        let mut draft = Self { link, batches, landings, coverage, written, soft };
        let mut wants = Vec::new();
        for (number, (id, patch)) in (0..).zip(link.to.floor_plan.patches_of(rank)) {
            for part in 0..link.to.parts() as u8 {
                let slot = Slot { patch: number, part };
                demand(link, custom, patch, slot, &mut wants);
                for want in wants.drain(..) {
                    match want.firm {
                        true => draft.take(id, slot, want)?,
                        false => draft.soft.push((id, slot, want)),
                    }
                }
            }
        }
        Ok(draft)
    }

    fn take_soft_wants(&mut self, rivals: &[&Footprint]) -> Result<(), PlanError> {
        for (id, slot, want) in std::mem::take(&mut self.soft) {
            let key = array_key(self.link.to.header.centring, slot);
            let free = rivals.iter().fold(vec![want.glue.items], |free, rival| {
                free.iter().flat_map(|items| rival.uncovered(key, items)).collect()
            });
            for items in free {
                self.take(id, slot, Want { glue: Glue { items, ..want.glue }, ..want })?;
            }
        }
        Ok(())
    }

    /// Turns a want into pieces.
    #[inline]
    fn take(&mut self, id: PatchId, slot: Slot, mut want: Want) -> Result<(), PlanError> {
        let Link { from, to, map, .. } = self.link;
        let (patch, key) = (to.floor_plan.patch(id), array_key(to.header.centring, slot));
        let (mut written, mut target) = (self.written.as_mut(), slot);
        let mut landing = None;
        if let Map::Index(map) = map
            && map.resamples()
        {
            let (items, shift) = (want.glue.items, want.glue.transform.shift);
            let buffer = map.at_source_resolution(&items.shifted(shift));
            want.glue = Glue { items: buffer, zone: map.from.zone, transform: map.transform() };
            target.patch = self.landings.len() as u32;
            landing = Some(Landing { to: slot, items, shift, buffer });
            self.landings.extend(landing);
            written.take().into_iter().for_each(|written| written.push((key, items)));
        }
        let Glue { items, zone, transform } = want.glue;
        let mut add = |sender: Rank, piece: Piece| {
            self.coverage.covered += piece.items.len() as u64;
            written.iter_mut().for_each(|written| written.push((key, piece.items)));
            self.batches.entry(sender).or_default().push(piece);
        };
        if let Some((sender, patch)) = want.holder {
            add(sender, Piece { from: Slot { patch, part: 0 }, to: slot, items, transform });
            return Ok(());
        }
        let part = source_part(self.link, patch, slot, &want)?;
        let (sources, back) = (transform.image(&items), transform.inverse());
        let mut missing = vec![];
        if zone as usize >= from.floor_plan.zones().len() {
            missing.push(sources);
        } else {
            missing = from.floor_plan.owners(
                zone,
                from.stagger(part),
                &sources,
                #[inline(always)]
                |owned| {
                    let mut piece = Piece {
                        from: Slot {
                            patch: from.floor_plan.slot(owned.patch) as u32,
                            part: part as u8,
                        },
                        to: target,
                        items: back.image(&owned.items),
                        transform,
                    };
                    (0..3).for_each(|axis| piece.transform.shift[axis] += owned.shift[axis]);
                    let is_itself =
                        owned.patch == id && piece.transform == crate::Transform::IDENTITY;
                    if is_itself && matches!(map, Map::Ghosts(_)) {
                        return;
                    }
                    add(from.holder(from.floor_plan.patch(owned.patch)), piece);
                },
            );
        }
        let Some(source) = missing.first().filter(|_| want.firm || landing.is_some()) else {
            return Ok(());
        };
        let lacking = format!("{} has no {}", from.name, from.describe(zone, source.lo));
        if landing.is_some() {
            return Err(PlanError::new(lacking, "a map with a ratio needs all of `from` to exist"));
        }
        self.coverage.uncovered += missing.iter().map(|items| items.len() as u64).sum::<u64>();
        let item = to.describe(patch.zone, back.apply(source.lo));
        self.coverage.example.get_or_insert(format!("{item}, since {lacking}"));
        Ok(())
    }

    fn footprint(&self) -> Footprint {
        self.written.iter().flatten().copied().collect()
    }

    fn check_apart(
        &self,
        other: &Link,
        footprint: &Footprint,
        rank: Rank,
    ) -> Result<(), PlanError> {
        let mut written = self.written.iter().flatten().filter(|_| clash(self.link, other));
        let shared =
            written.find_map(|(key, items)| Some((key / 3, footprint.overlap(*key, items)?)));
        let Some((slot, items)) = shared else { return Ok(()) };
        let to = &self.link.to;
        let zone = to.floor_plan.patches_of(rank).nth(slot).map_or(0, |(_, patch)| patch.zone);
        let item = to.describe(zone, items.lo);
        Err(PlanError::written_twice(&other.name, &item, &to.name).of(self.link.id))
    }

    fn finish(self) -> Intake {
        let batches =
            self.batches.into_iter().map(|(rank, pieces)| (rank, Arc::new(pieces))).collect();
        Intake { batches, landings: self.landings, coverage: self.coverage, ..Intake::default() }
    }
}

/// The part of the source that feeds a want, once it is sure that the values can turn that way.
#[inline]
pub(crate) fn source_part(
    link: &Link,
    patch: &Patch,
    slot: Slot,
    want: &Want,
) -> Result<usize, PlanError> {
    let (Link { from, to, .. }, turn) = (link, want.glue.transform.turn);
    let refuse = |problem: String, help| {
        let place = to.describe(patch.zone, want.glue.items.lo);
        let axes = &turn.names()[..to.dim()];
        Err(PlanError::new(format!("at {place} the axes lie as {axes:?}, and {problem}"), help))
    };
    let is_partial = [from, to].iter().any(|end| end.header.alignment == Alignment::Partial);
    if want.kinked && (to.header.is_vector() || is_partial) {
        return refuse(
            format!(
                "the grid is kinked, so the components of {} cannot just be permuted",
                from.name
            ),
            "send Cartesian components without `aligned`, or keep the vector on faces",
        );
    }
    let components = to.header.extras()[0];
    let is_closed = || (0..components).all(|axis| turn.axis(axis) < components);
    if (is_partial && turn != Turn::IDENTITY) || (to.header.is_vector() && !is_closed()) {
        return refuse(format!("{} lacks components to turn", from.name), "link the whole vector");
    }
    let stagger = to.stagger(slot.part.into());
    let fits = |part: &usize| {
        let mut shared = (0..to.dim()).filter(|&axis| turn.axis(axis) < from.dim());
        shared.all(|axis| stagger.is_nodal(axis) == from.stagger(*part).is_nodal(turn.axis(axis)))
    };
    match (0..from.parts()).find(fits) {
        Some(part) => Ok(part),
        None => refuse(
            format!(
                "the {} of {} do not fall on the {} of {}",
                to.header.centring.part(slot.part.into()),
                to.name,
                from.header.centring,
                from.name
            ),
            "link the matching direction, or put both fields on all faces or edges",
        ),
    }
}
