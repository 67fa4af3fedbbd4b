//! Keeping sums and integrals. Weights are then the shares of each source that go to its targets,
//! and a source's shares, which lie on many ranks, must add up to 1.

use super::Party;
use super::post::{Post, by_rank};
use super::sheet::{Sheet, span};

/// Shares are added in fixed point with this unit, so that their order cannot matter.
const UNIT: f64 = (1u128 << 100) as f64;

/// Rounds of scaling rows and columns in turn. What they leave of the error of a constant is smooth.
const ROUNDS: usize = 32;

/// For each source of the sheet, what `answer` gives on its own rank, or NaN if it has none.
/// That gets the item and the sum of the `shares` of all ranks in it. Those sums are returned too.
async fn consult(
    post: &Post,
    from: &Party,
    sheet: &Sheet,
    shares: &[i128],
    answer: impl Fn(u32, f64) -> f64,
) -> (Vec<f64>, Vec<i128>) {
    let sources = || sheet.sources.addresses.iter().enumerate().filter(|(_, at)| at.exists());
    let asked = sources().map(|(n, at)| (at.rank, (at.item, shares.get(n).copied().unwrap_or(0))));
    let (asked, mut sums) =
        (post.trade(by_rank(asked)).await, vec![0i128; from.items.count() as usize]);
    for &(item, share) in asked.values().flatten() {
        sums[item as usize] = sums[item as usize].saturating_add(share);
    }
    let reply = |&(item, _): &(u32, i128)| answer(item, sums[item as usize] as f64 / UNIT);
    let replies =
        asked.iter().map(|(&rank, asked)| (rank, asked.iter().map(reply).collect::<Vec<_>>()));
    let replies = post.trade(replies).await.into_iter().map(|(rank, all)| (rank, all.into_iter()));
    let mut replies: std::collections::BTreeMap<_, _> = replies.collect();
    let next = |at: &super::sheet::Address| {
        replies.get_mut(&at.rank).and_then(Iterator::next).unwrap_or(f64::NAN)
    };
    (sheet.sources.addresses.iter().map(next).collect(), sums)
}

/// For each source of the sheet, what `value` gives on its own rank, or NaN if it has none.
pub(super) async fn ask(
    post: &Post,
    from: &Party,
    sheet: &Sheet,
    value: impl Fn(u32) -> f64,
) -> Vec<f64> {
    consult(post, from, sheet, &[], |item, _| value(item)).await.0
}

/// Scales the shares of each source to a sum of 1, and gives this rank's sources that have none.
pub(super) async fn share_out(post: &Post, ends: [&Party; 2], sheet: &mut Sheet) -> Vec<u32> {
    divide_shares(post, ends, sheet, |sum| sum).await
}

/// As [`share_out`], with a divisor that follows from each sum.
async fn divide_shares(
    post: &Post,
    [from, to]: [&Party; 2],
    sheet: &mut Sheet,
    divisor: impl Fn(f64) -> f64,
) -> Vec<u32> {
    let mut shares = vec![0i128; sheet.sources.keys.len()];
    for (_, column, share) in sheet.entries().filter(|&(item, ..)| !to.items.is_copy(item as u32)) {
        shares[column] = shares[column].saturating_add((share * UNIT) as i128);
    }
    let (sums, mine) = consult(post, from, sheet, &shares, |_, sum| divisor(sum)).await;
    sheet.reweigh(|_, column, share| if sums[column] > 0.0 { share / sums[column] } else { 0.0 });
    (0..)
        .zip(mine)
        .filter(|&(item, sum)| sum <= 0 && from.gives(item))
        .map(|(item, _)| item)
        .collect()
}

/// Makes shares that keep the integral, and that come near to keeping a constant, by Sinkhorn's
/// scaling. `areas` are those of the sheet's sources and of its targets.
pub(super) async fn balance(
    post: &Post,
    ends: [&Party; 2],
    sheet: &mut Sheet,
    [sources, targets]: [&[f64]; 2],
) -> Vec<u32> {
    for round in 0..ROUNDS {
        // Overshooting carries an imbalance several times as far. Roots round alike on any CPU.
        let pushed = |x: f64| match (3..ROUNDS - 3).contains(&round) && (0.5..2.0).contains(&x) {
            true => x * x.sqrt() * x.sqrt().sqrt(),
            false => x,
        };
        divide_shares(post, ends, sheet, pushed).await;
        for (item, area) in targets.iter().enumerate() {
            let (entries, rows) = (span(&sheet.rows, item), &mut sheet.rows);
            let taken: f64 =
                entries.clone().map(|n| rows.weights[n] * sources[rows.columns[n] as usize]).sum();
            // The bound keeps the fixed point from overflowing where the two sides differ in size.
            let scale = pushed(area / taken).clamp(1e-3, 1e3);
            rows.weights[entries].iter_mut().for_each(|share| *share *= scale);
        }
    }
    share_out(post, ends, sheet).await
}
