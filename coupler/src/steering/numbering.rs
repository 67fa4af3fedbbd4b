//! The place of each point among all of its block's, by ascending id.
//! It is found in rounds of a bounded size, so that no rank ever holds all ids.

use seamline_blocks::Points;

use crate::error::Result;
use crate::net::{Net, Scope};

/// The most ids in one round, unless more ranks than this list the same one.
const ROUND: i64 = 1 << 18;

/// One of this rank's points.
#[derive(Clone, Copy)]
pub(super) struct Numbered {
    pub place: usize,
    /// Its index on this rank.
    pub local: u32,
    /// Whether no lower rank lists it.
    pub is_owned: bool,
}

/// This rank's points, by ascending id.
pub(super) struct Numbering(pub Vec<Numbered>);

impl Numbering {
    /// Collective over the block.
    pub fn new(net: &Net, points: &Points) -> Result<Self> {
        let mut mine: Vec<(i64, u32)> = points.ids().iter().copied().zip(0..).collect();
        mine.sort_unstable();
        let (mut numbered, mut before) = (Vec::with_capacity(mine.len()), 0);
        let (mut rest, me) = (&mine[..], net.home.rank.0 as usize);
        while let Some(last) = end_of_round(net, rest)? {
            let (round, later) = rest.split_at(rest.partition_point(|point| point.0 <= last));
            let lists =
                net.gather(Scope::Block, &round.iter().map(|point| point.0).collect::<Vec<_>>())?;
            let listed = lists
                .iter()
                .enumerate()
                .flat_map(|(rank, ids)| ids.iter().map(move |&id| (id, rank)));
            let mut all: Vec<_> = listed.collect();
            all.sort();
            all.dedup_by_key(|point| point.0);
            let mut places = all.iter().zip(before..);
            numbered.extend(round.iter().map(|&(id, local)| {
                let (&(_, owner), place) =
                    places.find(|(point, _)| point.0 == id).expect("it was listed");
                Numbered { place, local, is_owned: owner == me }
            }));
            (rest, before) = (later, before + all.len());
        }
        Ok(Self(numbered))
    }

    /// The places of the points whose ids lie within inclusive bounds. Collective over the block.
    pub fn places(
        &self,
        net: &Net,
        points: &Points,
        [lower, upper]: [i64; 2],
    ) -> Result<[usize; 2]> {
        let owned = || {
            self.0
                .iter()
                .filter(|point| point.is_owned)
                .map(|point| points.ids()[point.local as usize])
        };
        let mut counts =
            [owned().filter(|&id| id < lower).count(), owned().filter(|&id| id <= upper).count()]
                .map(|count| count as i64);
        net.add_up(Scope::Block, &mut counts)?;
        Ok(counts.map(|count| count as usize))
    }
}

/// The highest id of the next round, or none if no rank has any left.
fn end_of_round(net: &Net, rest: &[(i64, u32)]) -> Result<Option<i64>> {
    let ends = net.gather(
        Scope::Block,
        &rest.first().zip(rest.last()).map(|(first, last)| [first.0, last.0]),
    )?;
    let ids = ends.iter().flatten().flatten().copied();
    let (Some(mut fits), Some(mut most)) = (ids.clone().min(), ids.max()) else { return Ok(None) };
    let mut trial = most;
    while fits < most {
        let mut count = [rest.partition_point(|point| point.0 <= trial) as i64];
        net.add_up(Scope::Block, &mut count)?;
        match count[0] {
            ..=ROUND if count[0] > ROUND / 2 => return Ok(Some(trial)),
            ..=ROUND => fits = trial,
            _ => most = trial - 1,
        }
        trial = fits.saturating_add_unsigned(most.abs_diff(fits).div_ceil(2));
    }
    Ok(Some(fits))
}
