//! `seamline get`: the values of a field, into a file, as JSON, or summed up for a person.
//! They pass through a chunk at a time, so a field may be larger than this machine's memory.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use prost::bytes::Bytes;
use seamline_proto::v1::{Array, Chunk, ReadRequest, Selection};
use serde_json::{Value, json};
use signal_hook::consts::{SIGINT, SIGTERM};
use tonic::{Status, Streaming};

use super::client::Hub;
use super::fields::Items;
use super::number::{self, Number};
use super::target::Target;
use super::{interrupt, npy, output, text};

/// The most values that are printed for a person, and as JSON.
const SHOWN: u64 = 200;
const SHOWN_AS_JSON: u64 = 1 << 20;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    pub target: Target,
    #[command(flatten)]
    items: Items,
    /// Write the values to this NumPy file
    #[arg(short, long, value_name = "FILE.npy")]
    output: Option<PathBuf>,
    /// For points: read their ids, in place of the field's values
    #[arg(long)]
    ids: bool,
}

pub async fn get(options: &Options) -> Result<()> {
    let hub = options.target.hub().await?;
    let selection = Selection { ids: options.ids, ..options.items.selection() };
    match &options.output {
        Some(path) if path.extension().is_some_and(|extension| extension != "npy") => {
            bail!(Status::invalid_argument(
                "the values are saved in NumPy's format, so name a .npy file; --json prints them as text"
            ))
        }
        Some(path) => {
            let saving = save(hub, selection, path, options.target.json);
            interrupt::cleanly(&[SIGINT, SIGTERM], saving).await
        }
        None if options.target.json => print_json(Reading::start(hub, selection).await?).await,
        None => print_summary(Reading::start(hub, selection).await?).await,
    }
}

/// One array on its way from the hub.
struct Reading {
    hub: Hub,
    stream: Streaming<Chunk>,
    first: Chunk,
    array: Array,
    values: u64,
    bytes_left: u64,
}

impl Reading {
    async fn start(hub: Hub, selection: Selection) -> Result<Self> {
        let opening = async {
            let request = ReadRequest { selections: vec![selection] };
            let mut stream = hub.client().read(request).await?.into_inner();
            Ok((stream.message().await?.unwrap_or_default(), stream))
        };
        let (first, stream) = hub.wait(opening).await?;
        let array = first.header.clone().context("the hub sent no array")?;
        let size = number::size(array.data_type())? as u64;
        let bytes_left = array.bytes().context("the hub sent an impossible shape")?;
        Ok(Self { hub, stream, first, array, values: bytes_left / size, bytes_left })
    }

    async fn next(&mut self) -> Result<Option<Bytes>> {
        let data = match std::mem::take(&mut self.first.data) {
            data if !data.is_empty() => Some(data),
            _ => self.hub.wait(self.stream.message()).await?.map(|chunk| chunk.data),
        };
        match &data {
            None if self.bytes_left == 0 => {}
            Some(data) if data.len() as u64 <= self.bytes_left => {
                self.bytes_left -= data.len() as u64
            }
            _ => bail!(Status::data_loss("the values that the hub sent do not fill their shape")),
        }
        Ok(data)
    }

    async fn for_each(&mut self, mut visit: impl FnMut(Number)) -> Result<()> {
        let (data_type, mut bytes) = (self.array.data_type(), Vec::new());
        let size = number::size(data_type)?;
        while let Some(data) = self.next().await? {
            // A chunk may end inside a value.
            bytes.extend_from_slice(&data);
            let values = bytes.chunks_exact(size).filter_map(|one| Number::decode(data_type, one));
            values.for_each(&mut visit);
            bytes.drain(..bytes.len() / size * size);
        }
        Ok(())
    }

    /// `fluid.p after window 3, t = 0.3: 64 x 32 of f64`.
    fn title(&self) -> String {
        let field = self.array.selection.as_ref().map_or("", |selection| &selection.field);
        let when = text::moment(self.first.window, self.first.time);
        let shape = if self.array.shape.is_empty() { &[1] } else { &self.array.shape[..] };
        format!("{field} {when}: {} of {}", text::shape(shape), text::name(self.array.data_type()))
    }
}

async fn save(hub: Hub, selection: Selection, path: &Path, as_json: bool) -> Result<()> {
    let unwritable = || format!("cannot write {}", path.display());
    let mut file = npy::Writer::create(path).with_context(unwritable)?;
    let mut reading = Reading::start(hub, selection).await?;
    file.begin(&reading.array).with_context(unwritable)?;
    while let Some(data) = reading.next().await? {
        file.write(&data).with_context(unwritable)?;
    }
    file.finish().with_context(unwritable)?;
    match as_json {
        true => output::json(&reading.first),
        false => output::lines(&format!("{}, saved as {}", reading.title(), path.display())),
    }
}

async fn print_json(mut reading: Reading) -> Result<()> {
    if reading.values > SHOWN_AS_JSON {
        bail!(Status::resource_exhausted(format!(
            "{} values pass the limit of {SHOWN_AS_JSON} for JSON\n  \
             help: save them with -o FILE.npy, or take fewer with --stride, --lower or --upper",
            reading.values
        )));
    }
    let mut values = Vec::new();
    reading.for_each(|value| values.push(value)).await?;
    let mut result = serde_json::to_value(&reading.first)?;
    result["values"] = nested(&values, &reading.array.shape, 0, 1);
    output::json(&result)
}

/// Values in Fortran's order as lists of lists, to be indexed `[i][j]`.
fn nested(values: &[Number], shape: &[u64], start: usize, stride: usize) -> Value {
    let Some((&extent, inner)) = shape.split_first() else { return json!(values[start]) };
    let extent = extent as usize;
    (0..extent).map(|i| nested(values, inner, start + i * stride, stride * extent)).collect()
}

async fn print_summary(mut reading: Reading) -> Result<()> {
    let (is_small, all) = (reading.values <= SHOWN, reading.values as f64);
    let (mut shown, mut range, mut mean, mut nans) = (Vec::new(), None, 0.0, 0u64);
    let visit = |value: Number| {
        shown.extend(is_small.then_some(value));
        if value.real().is_nan() {
            return nans += 1;
        }
        let (least, most) = range.get_or_insert((value, value));
        if value < *least {
            *least = value;
        } else if value > *most {
            *most = value;
        }
        // Dividing first keeps the sum of very large values finite.
        mean += value.real() / all;
    };
    reading.for_each(visit).await?;
    let mean = text::short(mean * (all / (all - nans as f64)));
    let range = range.filter(|_| reading.values > 1);
    let parts = [
        range.map(|(least, most)| format!("min {least}, max {most}, mean {mean}")),
        (nans > 0).then(|| format!("{nans} NaN")),
    ];
    let statistics = parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let lines = [reading.title(), statistics, rows(&shown, &reading.array.shape)];
    output::lines(&lines.into_iter().filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"))
}

/// A line for each index on all axes but the last, as NumPy would arrange them.
fn rows(values: &[Number], shape: &[u64]) -> String {
    let width = values.iter().map(|value| value.to_string().len()).max().unwrap_or(0);
    let outer = &shape[..shape.len().saturating_sub(1)];
    let count = if values.is_empty() { 0 } else { outer.iter().product::<u64>() };
    let mut lines: Vec<_> = (0..count)
        .map(|start| {
            let index = outer
                .iter()
                .scan(start, |rest, extent| Some(std::mem::replace(rest, *rest / extent) % extent));
            let row = values.iter().skip(start as usize).step_by(count as usize);
            (index.collect::<Vec<_>>(), row.map(|value| format!("  {value:>width$}")).collect())
        })
        .collect::<Vec<(_, String)>>();
    lines.sort();
    let label = |index: &[u64]| -> String {
        let digits = outer.iter().map(|extent| (extent - 1).to_string().len());
        index.iter().zip(digits).map(|(i, digits)| format!("[{i:digits$}]")).collect()
    };
    lines.iter().map(|(index, row)| label(index) + row + "\n").collect()
}
