//! What takes the place of an absent partner: a constant or a recording. Either is a local source
//! that the ordinary mover delivers, so sums, ratios and custom transfers work as in a coupled run.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use seamline_blocks::{AnyField, Element, Header, Region, Storage, with_type};
use seamline_case::{self as case, LinkId};
use seamline_mappings::{End, Intake, Landing, Piece, Slot, Transform, named_targets};

use super::recording::{self, Frame, Preamble, Recorded, file_error, patch_keys, terms};
use crate::error::{Error, Result};
use crate::mover::Port;
use crate::net::Net;

/// The source of one link on one rank.
pub(super) struct StandIn {
    /// The values as they arrive.
    pub header: Header,
    pub intake: Arc<Intake>,
    /// An array for each piece.
    frame: Frame,
    /// The files to read, or none for a constant.
    reels: Option<Vec<Reel>>,
    exchanges: u64,
}

/// One rank's file, of which this rank needs some boxes.
struct Reel {
    path: PathBuf,
    file: File,
    first_frame: u64,
    frame_bytes: u64,
    /// An array of the frame, and where its values lie in each recorded frame.
    reads: Vec<(usize, u64)>,
}

impl StandIn {
    /// The stand-in for each link from an absent block into a field that this block has.
    pub fn all(net: &Net, fields: &BTreeMap<String, AnyField>) -> Result<BTreeMap<usize, Self>> {
        let Some(alone) = &net.case.alone else { return Ok(Default::default()) };
        let inputs = net
            .case
            .links
            .iter()
            .enumerate()
            .filter(|(_, link)| link.to.block == net.block && link.from.block != net.block);
        let stand_in = |(id, link): (usize, &case::Link)| {
            let field = fields.get(&link.to.field)?;
            let made = match (alone.constants.get(&link.to.field), &alone.recording) {
                (Some(values), _) => Self::constant(net, link, field, values),
                (None, folder) => Self::recorded(net, LinkId(id), field, folder.as_ref()?),
            };
            Some(made.map(|made| (id, made)))
        };
        inputs.filter_map(stand_in).collect()
    }

    fn new(
        net: &Net,
        header: Header,
        boxes: &[Recorded],
        reels: Option<Vec<Reel>>,
    ) -> Result<Self> {
        let (mut intake, mut pieces) = (Intake::default(), Vec::new());
        for &Recorded { patch, part, items, landing } in boxes {
            let mut to = Slot { patch, part };
            if let Some((targets, shift)) = landing {
                intake.landings.push(Landing { to, items: targets, shift, buffer: items });
                to.patch = intake.landings.len() as u32 - 1;
            }
            pieces.push(Piece { from: to, to, items, transform: Transform::IDENTITY });
        }
        intake.batches.extend((!pieces.is_empty()).then(|| (net.rank, Arc::new(pieces))));
        let frame = Storage::allocate(
            &net.home.arena,
            header.data_type,
            boxes.iter().map(|each| each.items),
            header.extras(),
            1,
        )?;
        Ok(Self { header, intake: Arc::new(intake), frame: Frame(frame), reels, exchanges: 0 })
    }

    fn constant(net: &Net, link: &case::Link, field: &AnyField, values: &[f64]) -> Result<Self> {
        let (header, components) = (field.header(), field.header().extras().iter().product());
        let is_exact = |&value: &f64| {
            header.data_type.is_float()
                || with_type!(header.data_type, T => T::from_f64(value).to_f64() == value)
        };
        if ![1, components].contains(&values.len()) || !values.iter().all(is_exact) {
            let problem = format!(
                "holds {components} of {} for each item, and so cannot take the constant {values:?}",
                header.data_type
            );
            return Err(header.error(problem).into());
        }
        let (name, floor_plan) = (net.case.end_name(&link.to), field.grid().floor_plan().clone());
        let end =
            End { name, header: header.clone(), floor_plan, ranks: net.block_ranks().clone() };
        let region = if let case::Map::Index(map) = &link.map { Some(map) } else { None };
        let targets = named_targets(&end, region, net.home.rank)?;
        let boxes: Vec<_> = targets
            .into_iter()
            .map(|(Slot { patch, part }, items)| Recorded { patch, part, items, landing: None })
            .collect();
        let mut made = Self::new(net, header.clone(), &boxes, None)?;
        for (array, each) in boxes.iter().enumerate() {
            let size = header.data_type.size();
            for (bytes, &value) in made
                .frame
                .bytes(array)
                .chunks_mut(each.items.len() * size)
                .zip(values.iter().cycle())
            {
                with_type!(header.data_type, T => {
                    bytes.chunks_mut(size).for_each(|item| item.copy_from_slice(&T::from_f64(value).to_ne_bytes()));
                });
            }
        }
        Ok(made)
    }

    fn recorded(net: &Net, link: LinkId, field: &AnyField, folder: &Path) -> Result<Self> {
        let keys = patch_keys(field.grid());
        let mut wanted: FxHashMap<_, _> = keys.iter().copied().zip(0u32..).collect();
        let (mut header, mut boxes, mut reels, mut ranks) =
            (field.header().clone(), Vec::new(), Vec::new(), 1);
        // A rank's own file comes first, since on the same rank count it has all that is needed.
        let own = net.home.rank.0 as usize;
        let first = if recording::path(folder, link, own).exists() { own } else { 0 };
        for number in (0..).map(|later| first + later) {
            if number - first == ranks || (number > first && wanted.is_empty()) {
                break;
            }
            let path =
                recording::path(folder, link, if number == first { first } else { number % ranks });
            let (file, preamble, first_frame) = recording::open(&path)?;
            check(net, link, field, &preamble).map_err(|problem| file_error(&path, problem))?;
            (ranks, header.data_type, header.shape) =
                (preamble.ranks, preamble.data_type, preamble.shape);
            let slots: Vec<_> = preamble.patches.iter().map(|key| wanted.remove(key)).collect();
            let mut reel = Reel { path, file, first_frame, frame_bytes: 0, reads: Vec::new() };
            for each in preamble.boxes {
                if let Some(patch) = slots[each.patch as usize] {
                    reel.reads.push((boxes.len(), reel.frame_bytes));
                    boxes.push(Recorded { patch, ..each });
                }
                let values =
                    header.extras().into_iter().fold(each.items.len(), usize::saturating_mul);
                reel.frame_bytes = reel
                    .frame_bytes
                    .saturating_add(values.saturating_mul(header.data_type.size()) as u64);
            }
            reels.push(reel);
        }
        if let Some((zone, cells, _)) = keys.iter().find(|key| wanted.contains_key(key)) {
            let (name, patch) = (&header.name, cells.display(field.grid().dim()));
            return Err(file_error(
                folder,
                match field.grid().points() {
                    Some(_) => format!(
                        "none of its {ranks} ranks had the ids that this rank has for {name}"
                    ),
                    None => format!(
                        "it lacks patch {patch} of zone {zone} of {name}: use the patches of the recorded run"
                    ),
                },
            ));
        }
        Self::new(net, header, &boxes, Some(reels))
    }

    /// Whether its values are the source's own, which still need the link's ratio and custom transfer.
    pub fn is_recorded(&self) -> bool {
        self.reels.is_some()
    }

    pub fn port(&self) -> Port<'_> {
        let place = |n, piece: &Piece| self.frame.0.place(n, piece.items.lo);
        Port {
            storage: self.frame.0.clone(),
            batches: &self.intake.batches,
            place: Box::new(place),
        }
    }

    /// Gets the values of the next exchange ready.
    pub fn load(&mut self) -> Result<()> {
        let done = self.exchanges;
        self.exchanges += 1;
        for Reel { path, file, first_frame, frame_bytes, reads } in self.reels.iter().flatten() {
            let start = first_frame.saturating_add(done.saturating_mul(*frame_bytes));
            let read = reads.iter().try_for_each(|&(array, at)| {
                file.read_exact_at(self.frame.bytes(array), start.saturating_add(at))
            });
            read.map_err(|cause| -> Error {
                match cause.kind() {
                    std::io::ErrorKind::UnexpectedEof => file_error(path, format!("it ends after {done} exchanges: shorten this run, or record a longer one")),
                    _ => file_error(path, cause),
                }
            })?;
        }
        Ok(())
    }
}

/// Checks that a file was recorded for this link and field, and that its boxes lie in their patches.
fn check(net: &Net, id: LinkId, field: &AnyField, preamble: &Preamble) -> Result<(), String> {
    let (header, link, dim) = (field.header(), &net.case.links[id.0], field.grid().dim());
    if let Some((was, is)) =
        preamble.terms.iter().zip(terms(net, id, header)).find(|(was, is)| *was != is)
    {
        return Err(format!("it was made for {was}, not for {is}"));
    }
    let resampling = if let case::Map::Index(map) = link.map {
        Some(map).filter(|map| map.resamples())
    } else {
        None
    };
    let is_sound = |&Recorded { patch, part, items, landing }: &Recorded| {
        let stored = preamble
            .patches
            .get(patch as usize)
            .filter(|key| key.1.is_within_limits() && usize::from(part) < field.parts());
        let holds = |items: &Region| {
            !items.is_empty()
                && stored.is_some_and(|key| header.stored(&key.1, part.into(), dim).encloses(items))
        };
        match (landing, resampling) {
            (None, None) => holds(&items),
            (Some((targets, shift)), Some(map)) => {
                holds(&targets)
                    && Region::at(shift).is_within_limits()
                    && map.to.region.encloses(&targets.shifted(shift))
                    && map.at_source_resolution(&targets.shifted(shift)) == items
            }
            _ => false,
        }
    };
    let arrives = Header {
        data_type: preamble.data_type,
        shape: preamble.shape.clone(),
        alignment: Default::default(),
        positive: None,
        ..header.clone()
    };
    let is_alike = (arrives.data_type, &arrives.shape) == (header.data_type, &header.shape);
    let values_fit = is_alike
        || (matches!(link.transfer, case::Transfer::Custom(_))
            && arrives.check(field.grid().floor_plan()).is_ok());
    match preamble.ranks > 0 && values_fit && preamble.boxes.iter().all(is_sound) {
        true => Ok(()),
        false => Err("it does not fit the link's map and transfer".into()),
    }
}
