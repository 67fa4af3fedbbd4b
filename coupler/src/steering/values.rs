//! The values of a selection, between the ranks of a block and its first one, a slab at a time.
//! The hub is one sink or source, so this costs no more than its own connection does, and no rank
//! needs memory for more than a slab.

use std::collections::BTreeMap;
use std::ops::Range;

use seamline_blocks::{Element, Rank, with_type};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::selection::{Run, Selection};
use crate::error::Result;
use crate::net::{Net, Scope};

const SLAB_BYTES: usize = 2 << 20;

/// One rank's values in a slab: the place and the length of each stretch in bytes, and the bytes.
#[derive(Default, Serialize, Deserialize)]
struct Share {
    stretches: Vec<(usize, usize)>,
    bytes: ByteBuf,
}

impl Share {
    #[inline]
    fn add<const SIZE: usize>(
        &mut self,
        at: usize,
        len: usize,
        values: impl Iterator<Item = [u8; SIZE]>,
    ) {
        match self.stretches.last_mut() {
            Some((start, bytes)) if *start + *bytes == at * SIZE => *bytes += len * SIZE,
            _ => self.stretches.push((at * SIZE, len * SIZE)),
        }
        let end = self.bytes.len();
        self.bytes.resize(end + len * SIZE, 0);
        self.bytes[end..]
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(values)
            .for_each(|(room, value)| *room = value);
    }
}

impl Selection {
    fn slabs(&self) -> impl Iterator<Item = Range<usize>> {
        let (len, slab) = (self.len(), SLAB_BYTES / self.data_type().size());
        (0..len).step_by(slab).map(move |start| start..len.min(start + slab))
    }

    /// Gives the first rank's `sink` each slab in turn. Collective over the block.
    pub fn read(&self, net: &Net, mut sink: impl FnMut(Vec<u8>) -> Result<()>) -> Result<()> {
        let blank = with_type!(self.data_type(), T => T::from_f64(f64::NAN).to_le_bytes().to_vec());
        let mut collect = |add: &dyn Fn(&mut Share, Range<usize>)| {
            for slab in self.slabs() {
                let (mut mine, len) = (Share::default(), slab.len());
                add(&mut mine, slab);
                let letter = (!mine.bytes.is_empty()).then(|| (net.block_ranks()[0], mine));
                let shares = net.mail(Scope::Block, Ok(BTreeMap::from_iter(letter)))?;
                if net.home.rank.0 == 0 {
                    sink(assemble(blank.repeat(len), shares))?;
                }
            }
            Ok(())
        };
        if let Some(points) = self.field.grid().points().filter(|_| self.is_ids) {
            return collect(&|share, slab| {
                self.runs(slab.clone(), |run| {
                    let id = points.ids()[run.first[0] as usize];
                    share.add(run.at - slab.start, 1, [id.to_le_bytes()].into_iter());
                });
            });
        }
        with_type!(self.data_type(), T => {
            let field = self.field.typed::<T>()?;
            let reader = field.read()?;
            let views: Vec<_> = reader.patches().collect();
            collect(&|share, slab| self.runs(slab.clone(), |run: Run| {
                let view = &views[run.array];
                share.add(run.at - slab.start, run.len, run.indices().map(|at| view[at].to_le_bytes()));
            }))
        })
    }

    /// Fills the selection with the bytes that the first rank's `source` gives when asked for so
    /// many: those of all values, or of one for all. Collective over the block.
    pub fn write(
        &self,
        net: &Net,
        is_uniform: bool,
        mut source: impl FnMut(usize) -> Result<Option<ByteBuf>>,
    ) -> Result<()> {
        let size = self.data_type().size();
        let mut fetch =
            |len: usize| net.broadcast(Scope::Block, Rank(0), source(len * size)?.as_ref());
        let uniform = is_uniform.then(|| fetch(1)).transpose()?;
        with_type!(self.data_type(), T => {
            let field = self.field.typed::<T>()?;
            let mut writer = field.write()?;
            let mut views: Vec<_> = writer.patches().collect();
            for slab in self.slabs() {
                let bytes = match &uniform {
                    Some(value) => value.repeat(slab.len()),
                    None => fetch(slab.len())?.into_vec(),
                };
                let (values, start) = (bytes.as_chunks().0, slab.start);
                self.runs(slab, |run| {
                    let view = &mut views[run.array];
                    for (at, value) in run.indices().zip(&values[run.at - start..]) {
                        view[at] = T::from_le_bytes(*value);
                    }
                });
            }
        });
        Ok(())
    }
}

fn assemble(mut slab: Vec<u8>, shares: BTreeMap<Rank, Share>) -> Vec<u8> {
    for Share { stretches, bytes } in shares.into_values().rev() {
        let mut rest = &bytes[..];
        for (at, len) in stretches {
            slab[at..][..len].copy_from_slice(rest.split_off(..len).expect("as it was added"));
        }
    }
    slab
}
