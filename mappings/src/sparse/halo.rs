//! From rows to a plan. The sources that a rank's rows read become runs of each sender's items,
//! which the mover brings as ordinary pieces into one buffer, the halo.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use seamline_blocks::{Rank, Region, pages};

use super::Party;
use super::integral::Integral;
use super::post::Post;
use super::sheet::{Address, Sheet, Table, check_size};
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
    /// What keeps the integral, for a density that is mapped by position.
    pub integral: Option<Integral>,
}

/// The `integral` is for all items, and comes with the sources of its rows.
pub(super) async fn lower(
    post: &Post,
    [from, to]: [&Party; 2],
    mut sheet: Sheet,
    integral: Option<(Integral, Table)>,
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
    let mut integral = integral.map(|(Integral { amounts, mut areas, mut spans }, sources)| {
        let mut amounts = sheet.adopt(amounts, sources);
        keep_covered(&mut amounts.ends, &cover);
        [&mut areas, &mut spans].into_iter().for_each(|each| keep_covered(each, &cover));
        Integral { amounts, areas, spans }
    });
    if cover.iter().any(|&share| share <= 0.0) {
        sheet.retain(|item, _| cover[item] > 0.0);
        keep_covered(&mut sheet.rows.ends, &cover);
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

    let (runs, halo) =
        lay_out(&mut sheet, integral.as_mut().map_or(&mut [], |its| &mut its.amounts.columns))?;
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
    let weighted = Some(Arc::new(Weighted { rows: sheet.rows, boxes, cover, halo, integral }));
    let intake = Intake { batches, coverage, weighted, ..Intake::default() };
    Ok(Plan { intake: Arc::new(intake), outgoing })
}

fn keep_covered<T>(values: &mut Vec<T>, cover: &[f64]) {
    let mut shares = cover.iter();
    values.retain(|_| shares.next().is_some_and(|&share| share > 0.0));
}

type Runs = BTreeMap<Rank, Vec<Range<u32>>>;

/// Has the sheet's columns and `others` count the items of a halo, and gives its runs and its length.
fn lay_out(sheet: &mut Sheet, others: &mut [u32]) -> Result<(Runs, usize), PlanError> {
    let addresses = std::mem::take(&mut sheet.sources).addresses;
    let mut places = pages::zeros::<u32>(addresses.len());
    sheet.rows.columns.iter().chain(&*others).for_each(|&column| places[column as usize] = 1);
    // Sources mostly follow each other as their items do, which leaves little to sort.
    let mut used = Vec::<(Address, u32, u32)>::new();
    for (column, at) in (0..).zip(addresses).filter(|&(column, _)| places[column as usize] == 1) {
        match used.last_mut() {
            Some((first, start, len))
                if (first.rank, first.item + *len, *start + *len) == (at.rank, at.item, column) =>
            {
                *len += 1
            }
            _ => used.push((at, column, 1)),
        }
    }
    used.sort_unstable_by_key(|(at, ..)| u64::from(at.rank.0) << 32 | u64::from(at.item));
    let (mut runs, mut halo, mut is_moved) = (Runs::new(), 0, false);
    for used in used.chunk_by(|(a, ..), (b, ..)| a.rank == b.rank) {
        let runs = runs.entry(used[0].0.rank).or_default();
        for &(Address { item, .. }, column, len) in used {
            if runs.last().is_none_or(|run| item >= run.end + GAP) {
                runs.push(item..item);
            }
            let run = runs.last_mut().expect("there is one");
            let end = run.end.max(item + len);
            halo += (end - std::mem::replace(&mut run.end, end)) as usize;
            check_size(halo)?;
            let first = halo as u32 - (end - item);
            places[column as usize..][..len as usize]
                .iter_mut()
                .zip(first..)
                .for_each(|(p, n)| *p = n);
            is_moved |= first != column;
        }
    }
    if is_moved {
        sheet
            .rows
            .columns
            .iter_mut()
            .chain(others)
            .for_each(|column| *column = places[*column as usize]);
    }
    Ok((runs, halo))
}
