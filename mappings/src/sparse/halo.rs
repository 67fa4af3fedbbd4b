//! From rows to a plan. The sources that a rank's rows read become runs of each sender's items,
//! which the mover brings as ordinary pieces into one buffer, the halo.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use seamline_blocks::{Rank, Region};

use super::Party;
use super::post::Post;
use super::sheet::{Sheet, check_size};
use crate::error::PlanError;
use crate::plan::{Batches, Coverage, Intake, Piece, Plan, Slot};
use crate::stencils::Rows;
use crate::turn::Transform;

/// Moving this many items that no row reads costs less than starting another run.
const GAP: u32 = 16;

/// One rank's rows of a link. Pieces lie back to back in its halo, in order of sender.
#[derive(Clone, Debug, Default)]
pub struct Weighted {
    /// A row for each item of `boxes` in turn, over the halo. Without weights, all are 1.
    pub rows: Rows,
    /// The targets that have a source.
    pub boxes: Vec<(Slot, Region)>,
    /// The covered share of each of those, unless all are whole.
    pub cover: Vec<f64>,
    /// The number of items in the halo.
    pub halo: usize,
}

pub(super) async fn lower(
    post: &Post,
    [from, to]: [&Party; 2],
    mut sheet: Sheet,
) -> Result<Plan, PlanError> {
    check_size(sheet.rows.columns.len())?;
    let uncovered = sheet.uncovered();
    let mut boxes = Vec::new();
    let mut first = 0;
    for run in sheet.cover.chunk_by(|a, b| (*a > 0.0) == (*b > 0.0)) {
        let items = first..first + run.len() as u32;
        first = items.end;
        if run[0] > 0.0 {
            to.items.boxes(items, |slot, items| boxes.push((slot, items)));
        }
    }
    let mut cover = std::mem::take(&mut sheet.cover);
    if cover.iter().any(|&share| share <= 0.0) {
        sheet.retain(|item, _| cover[item] > 0.0);
        let mut shares = cover.iter();
        sheet.rows.ends.retain(|_| shares.next().is_some_and(|&share| share > 0.0));
        cover.retain(|&share| share > 0.0);
    }
    let example = uncovered.first().map(|&item| to.items.describe(item));
    let coverage =
        Coverage { covered: cover.len() as u64, uncovered: uncovered.len() as u64, example };
    for ones in [&mut cover, &mut sheet.rows.weights] {
        if ones.iter().all(|&x| x == 1.0) {
            *ones = Vec::new();
        }
    }

    let (runs, halo) = lay_out(&mut sheet)?;
    let pieces = |(rank, runs): (Rank, Vec<Range<u32>>)| {
        let (mut pieces, to) = (Vec::new(), Slot { patch: 0, part: 0 });
        for run in runs {
            from.items.boxes(run, |from, items| {
                pieces.push(Piece { from, to, items, transform: Transform::IDENTITY })
            });
        }
        (rank, Arc::new(pieces))
    };
    let outgoing: Batches = post.trade(runs).await.into_iter().map(pieces).collect();
    let batches = post.trade(outgoing.clone()).await;
    let weighted = Some(Arc::new(Weighted { rows: sheet.rows, boxes, cover, halo }));
    let intake = Intake { batches, landings: Vec::new(), coverage, weighted };
    Ok(Plan { intake: Arc::new(intake), outgoing })
}

type Runs = BTreeMap<Rank, Vec<Range<u32>>>;

/// Has the columns count the items of a halo, and gives its runs and its length.
fn lay_out(sheet: &mut Sheet) -> Result<(Runs, usize), PlanError> {
    let addresses = std::mem::take(&mut sheet.sources).addresses;
    let mut places = vec![0u32; addresses.len()];
    sheet.rows.columns.iter().for_each(|&column| places[column as usize] = 1);
    let used =
        addresses.into_iter().zip(0u32..).filter(|&(_, column)| places[column as usize] == 1);
    let mut used: Vec<_> = used.collect();
    used.sort_unstable_by_key(|(at, _)| u64::from(at.rank.0) << 32 | u64::from(at.item));
    let (mut runs, mut halo) = (Runs::new(), 0);
    for run in used.chunk_by(|(a, _), (b, _)| a.rank == b.rank && b.item - a.item <= GAP) {
        let (first, last) = (run[0].0, run[run.len() - 1].0);
        for (at, column) in run {
            places[*column as usize] = (halo + (at.item - first.item) as usize) as u32;
        }
        runs.entry(first.rank).or_default().push(first.item..last.item + 1);
        halo += (last.item - first.item) as usize + 1;
    }
    check_size(halo)?;
    sheet.rows.columns.iter_mut().for_each(|column| *column = places[*column as usize]);
    Ok((runs, halo))
}
