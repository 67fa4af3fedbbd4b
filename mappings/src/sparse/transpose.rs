//! Turns rows round. Each entry goes straight to the ranks that hold its column's item, and a row
//! there takes its entries in the order of their sources' keys, which no rank count changes.

use std::collections::BTreeMap;

use seamline_blocks::{Rank, pages};

use super::Party;
use super::letter::{Letter, take, take_bytes, values};
use super::post::Post;
use super::register::Register;
use super::sheet::{Address, EXEMPT, Sheet, check_size, span};
use crate::error::PlanError;

/// The entries for one rank: some sources, and how many of the entries each has.
#[derive(Default)]
struct Bundle {
    sources: Vec<[u32; 2]>,
    targets: Vec<u32>,
    weights: Vec<f64>,
}

/// The rows of `to` over `from`, given the rows of `from` over `to`.
pub(super) async fn transpose(
    post: &Post,
    [from, to]: [&Party; 2],
    back: Sheet,
) -> Result<Sheet, PlanError> {
    let (starts, copies) = Register::open(post, to).await.locate(post, &back.sources.keys).await;
    let runs = copies.chunk_by(|a, b| a.rank == b.rank);
    let bundles: BTreeMap<_, _> = runs.map(|run| (run[0].rank, Bundle::default())).collect();
    let (ranks, mut bundles): (Vec<_>, Vec<_>) = bundles.into_iter().unzip();
    for bundle in &mut bundles {
        let share = back.rows.columns.len() / ranks.len();
        (bundle.targets, bundle.weights) = (pages::with_room(share), pages::with_room(share));
    }
    for item in (0..back.cover.len()).filter(|&item| back.cover[item] > 0.0) {
        for n in span(&back.rows, item).filter(|&n| back.rows.weights[n] != 0.0) {
            let column = back.rows.columns[n] as usize;
            for copy in &copies[starts[column] as usize..starts[column + 1] as usize] {
                let bundle = &mut bundles[ranks.partition_point(|&rank| rank < copy.rank)];
                match bundle.sources.last_mut() {
                    Some([last, count]) if *last as usize == item => *count += 1,
                    _ => bundle.sources.push([item as u32, 1]),
                }
                bundle.targets.push(copy.item);
                bundle.weights.push(back.rows.weights[n]);
            }
        }
    }
    drop((back, starts, copies));
    let keys = from.items.keys();
    let write = |Bundle { sources, targets, weights }| {
        let letter = Letter::new(16 * sources.len() + 12 * targets.len());
        let letter = letter.with(sources.iter().map(|&[item, _]| keys[item as usize]));
        letter.with(sources).with(targets).with(weights)
    };
    gather(to, post.trade_letters(ranks.into_iter().zip(bundles.into_iter().map(write))).await)
}

fn gather(to: &Party, letters: BTreeMap<Rank, Vec<u8>>) -> Result<Sheet, PlanError> {
    let (mut sources, mut entries) = (Vec::new(), Vec::new());
    let (mut next, mut total) = (pages::zeros::<u32>(to.items.count() as usize), 0);
    for (&rank, letter) in &letters {
        let rest = &mut &letter[..];
        let (keys, counts, mut first) = (take::<i64>(rest), take::<[u32; 2]>(rest), 0);
        let (targets, weights) = (take_bytes(rest), take_bytes(rest));
        total += values::<u32>(targets).len();
        check_size(total)?;
        sources.extend(keys.zip(counts).map(|(key, [item, count])| {
            first += count;
            (key, Address { rank, item }, entries.len() as u32, first - count, count)
        }));
        values::<u32>(targets).for_each(|target| next[target as usize] += 1);
        entries.push((targets, weights));
    }
    sources.sort_unstable();

    let mut sheet = Sheet::default();
    let idle = |item: u32| if to.items.is_active(item) { 0.0 } else { EXEMPT };
    let cover = (0..).zip(&next).map(|(item, &count)| if count > 0 { 1.0 } else { idle(item) });
    sheet.cover = pages::collect(cover);
    next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    (sheet.rows.columns, sheet.rows.weights) = (pages::zeros(total), pages::zeros(total));
    for (key, address, letter, first, count) in sources {
        let (column, (targets, weights)) =
            (sheet.sources.add(address, key), entries[letter as usize]);
        let (targets, weights) = (&targets[4 * first as usize..], &weights[8 * first as usize..]);
        for (target, weight) in values::<u32>(targets).zip(values(weights)).take(count as usize) {
            let slot = &mut next[target as usize];
            sheet.rows.columns[*slot as usize] = column;
            sheet.rows.weights[*slot as usize] = weight;
            *slot += 1;
        }
    }
    sheet.rows.ends = next;
    Ok(sheet)
}
