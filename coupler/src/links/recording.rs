//! Recordings: what one link brought to one rank at each exchange, kept to stand in for its source.
//! A file is one line of JSON, and then for each exchange the dense values of each box that it lists.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use seamline_blocks::{DataType, Grid, Header, Index, Place, Region, Storage};
use seamline_case::{LinkId, Map};
use seamline_mappings::{Action, IndexMap, Move, Program};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::inlet::Inlet;
use crate::error::{Error, Result};
use crate::net::Net;

const FORMAT: u32 = 1;

/// The most bytes in the first line.
const MAX_PREAMBLE: u64 = 1 << 30;

/// The first line of a file.
#[derive(Serialize, Deserialize)]
pub(super) struct Preamble {
    format: u32,
    /// All that must be the same in a later run, in words.
    pub terms: [String; 4],
    /// The number of ranks that recorded, each in a file of its own.
    pub ranks: usize,
    /// The type and the extra axes of the values.
    pub data_type: DataType,
    pub shape: Vec<usize>,
    pub patches: Vec<PatchKey>,
    pub boxes: Vec<Recorded>,
}

/// What makes a patch the same in another run: its zone, its cells, and a checksum of its ids.
pub(super) type PatchKey = (u32, Region, u64);

/// One box of each frame.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Recorded {
    /// The position of its patch in the preamble.
    pub patch: u32,
    pub part: u8,
    /// The indices of its values.
    pub items: Region,
    /// If they are at the source's resolution, the target's items and their periodic shift.
    pub landing: Option<(Region, Index)>,
}

/// The key of each of this rank's patches.
pub(super) fn patch_keys(grid: &Grid) -> Vec<PatchKey> {
    let ids = |cells: Region| {
        grid.points()
            .map_or(&[][..], |points| &points.ids()[cells.lo[0] as usize..=cells.hi[0] as usize])
    };
    let checksum = |ids: &[i64]| {
        ids.iter().fold(0u64, |sum, &id| sum.wrapping_mul(0x100_0000_01b3).wrapping_add(id as u64))
    };
    grid.patches()
        .iter()
        .map(|patch| (patch.zone, patch.cells, checksum(ids(patch.cells))))
        .collect()
}

/// What the link, its rules, its target and the clock must still be for a recording to fit.
pub(super) fn terms(net: &Net, link: LinkId, target: &Header) -> [String; 4] {
    let (case, Header { data_type, centring, ghosts, shape, positive, alignment, flux, .. }) =
        (&net.case, target);
    let (link, units) = (&case.links[link.0], target.units.as_deref().unwrap_or("no units"));
    let map = match &link.map {
        Map::Custom(name) => format!("custom {name}"),
        Map::Index(IndexMap { from, to, turn }) => {
            let [from, to] = [from, to]
                .map(|area| format!("{} of zone {}", area.region.display(area.dim), area.zone));
            format!("index from {from} to {to} as {turn}")
        }
        map => map.name().into(),
    };
    let timing = link.tolerance.map_or(link.timing.name(), |_| "iterated");
    let rules = json!({ "timing": timing, "every": link.every, "time": link.time, "initial": link.initial, "outside": link.outside });
    let signs = json!({ "positive": positive, "aligned": alignment, "flux": flux });
    [
        format!("{} -> {}", case.end_name(&link.from), case.end_name(&link.to)),
        format!("the map {map} with {rules}"),
        format!(
            "{data_type} in {units} on {centring}, ghosts {ghosts:?}, extra axes {shape:?}, {signs}"
        ),
        format!("windows of {} from t = {}", case.run.window, case.run.start),
    ]
}

pub(super) fn path(folder: &Path, link: LinkId, rank: usize) -> PathBuf {
    folder.join(format!("link-{}-rank-{rank}.inputs", link.0 + 1))
}

pub(super) fn file_error(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(format!("recording {}: {cause}", path.display()))
}

/// The file, its preamble, and where its frames start.
pub(super) fn open(path: &Path) -> Result<(File, Preamble, u64)> {
    let read = || -> Result<_, Box<dyn std::error::Error>> {
        let (file, mut line) = (File::open(path)?, Vec::new());
        BufReader::new(&file).take(MAX_PREAMBLE).read_until(b'\n', &mut line)?;
        let preamble: Preamble =
            serde_json::from_slice(&line).map_err(|cause| format!("it is damaged: {cause}"))?;
        if preamble.format != FORMAT {
            return Err(format!(
                "it has format {}, but this Seamline reads {FORMAT}",
                preamble.format
            )
            .into());
        }
        Ok((file, preamble, line.len() as u64))
    };
    read().map_err(|cause| file_error(path, cause))
}

/// Dense arrays that only their holder and the local mover use.
pub(super) struct Frame(pub Arc<Storage>);

impl Frame {
    /// The bytes of one array. The mover is not running.
    pub fn bytes(&mut self, array: usize) -> &mut [u8] {
        let (region, size) = (self.0.region(array), self.0.data_type().size());
        let len = region.len() * self.0.extras().iter().product::<usize>() * size;
        let first = self.0.bases()[0]
            .load(Relaxed)
            .wrapping_add(self.0.place(array, region.lo).offset as usize * size);
        // SAFETY: the array is dense, any bytes are valid values, and nothing else uses it now.
        unsafe { std::slice::from_raw_parts_mut(first, len) }
    }
}

/// Writes what one link brings to this rank.
pub(super) struct Recorder {
    path: PathBuf,
    file: std::io::BufWriter<File>,
    frame: Frame,
    boxes: Vec<Recorded>,
    source: Arc<Storage>,
    program: Program,
}

/// The program that copies what has arrived into a frame.
fn gathering(arrivals: &[(Recorded, Place)], frame: &Storage) -> Program {
    let moves = arrivals.iter().enumerate().map(|(n, (Recorded { items, .. }, place))| {
        Move::new(items, frame.extras(), *place, frame.place(n, items.lo), false)
    });
    Program::new((frame.data_type(), frame.data_type()), moves)
}

impl Recorder {
    pub fn new(
        net: &Net,
        folder: &Path,
        link: LinkId,
        inlet: &Inlet,
        arriving: &Header,
    ) -> Result<Self> {
        let (source, arrivals) = inlet.arrivals();
        let (data_type, extras) = (arriving.data_type, arriving.extras());
        let frame = Storage::allocate(
            &net.home.arena,
            data_type,
            arrivals.iter().map(|(each, _)| each.items),
            extras,
            1,
        )?;
        let program = gathering(&arrivals, &frame);

        let path = path(folder, link, net.home.rank.0 as usize);
        let terms = terms(net, link, inlet.field.header());
        let (ranks, shape, patches) =
            (net.block_ranks().len(), arriving.shape.clone(), patch_keys(inlet.field.grid()));
        let boxes = arrivals.iter().map(|(each, _)| *each).collect();
        let preamble = Preamble { format: FORMAT, terms, ranks, data_type, shape, patches, boxes };
        let create = || -> std::io::Result<_> {
            std::fs::create_dir_all(folder)?;
            let mut file = std::io::BufWriter::new(File::create_new(&path)?);
            serde_json::to_writer(&mut file, &preamble)?;
            writeln!(file).and_then(|()| file.flush()).map(|()| file)
        };
        let file = create().map_err(|cause| match cause.kind() {
            std::io::ErrorKind::AlreadyExists => {
                file_error(&path, "it exists already: remove it, or record into another folder")
            }
            _ => file_error(&path, cause),
        })?;
        Ok(Self { path, file, frame: Frame(frame), boxes: preamble.boxes, source, program })
    }

    /// Goes on with a link that has been planned again.
    pub fn follow(&mut self, inlet: &Inlet) -> Result<()> {
        let (source, arrivals) = inlet.arrivals();
        if !arrivals.iter().map(|(each, _)| each).eq(&self.boxes) {
            return Err(file_error(
                &self.path,
                "`replan` changed the items that the link covers, and a recording cannot follow that",
            ));
        }
        (self.source, self.program) = (source, gathering(&arrivals, &self.frame.0));
        Ok(())
    }

    /// Appends what has just arrived. The link's target is on loan to the mover.
    pub fn record(&mut self, net: &Net) -> Result<()> {
        // SAFETY: the program was made for these storages, and the exchange is over.
        unsafe {
            self.program.between(&self.source, &self.frame.0, Action::COPY, &net.home.threads)
        }?;
        let written = (0..self.boxes.len())
            .try_for_each(|array| self.file.write_all(self.frame.bytes(array)));
        written.and_then(|()| self.file.flush()).map_err(|cause| file_error(&self.path, cause))
    }
}
