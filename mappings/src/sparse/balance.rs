//! Keeping sums. Weights are then the shares of each source that go to its targets,
//! and a source's shares, which lie on many ranks, must add up to 1.

use std::collections::BTreeMap;

use seamline_blocks::{Rank, pages};

use super::Party;
use super::letter::{Letter, take};
use super::post::{Post, by_rank};
use super::sheet::Sheet;

/// Shares are added in fixed point with this unit, so that their order cannot matter.
const UNIT: f64 = (1u128 << 100) as f64;

/// `(share * UNIT) as i128`, which is a slow call, in two halves that are an instruction each.
#[inline]
fn fixed(share: f64) -> i128 {
    const HALF: f64 = (1u64 << 62) as f64;
    let scaled = share * (UNIT / HALF);
    if scaled.abs() >= HALF {
        return (share * UNIT) as i128;
    }
    let high = scaled as i64;
    (i128::from(high) << 62) + i128::from(((scaled - high as f64) * HALF) as i64)
}

/// Who reads which sources, told once for any number of questions about them.
struct Readers<'a> {
    post: &'a Post,
    /// The sheet's columns by the rank of their source, and how many it has.
    columns: (BTreeMap<Rank, Vec<u32>>, usize),
    /// This rank's sources by the rank that reads them.
    items: BTreeMap<Rank, Vec<u32>>,
}

impl<'a> Readers<'a> {
    async fn of(post: &'a Post, sheet: &Sheet) -> Self {
        let addresses = &sheet.sources.addresses;
        let present = addresses.iter().zip(0..).filter(|(at, _)| at.exists());
        let columns = by_rank(present.map(|(at, column)| (at.rank, column)));
        let items = trade(post, &columns, |column| addresses[column as usize].item).await;
        let items = items.into_iter().map(|(rank, all)| (rank, take(&mut &all[..]).collect()));
        Self { post, columns: (columns, addresses.len()), items: items.collect() }
    }

    /// For each column, what `value` gives on its source's rank, or NaN if it has none.
    async fn ask(&self, value: impl Fn(u32) -> f64) -> Vec<f64> {
        let mut values = pages::collect(std::iter::repeat_n(f64::NAN, self.columns.1));
        for (rank, letter) in trade(self.post, &self.items, value).await {
            let answers = self.columns.0[&rank].iter().zip(take(&mut &letter[..]));
            answers.for_each(|(&column, value)| values[column as usize] = value);
        }
        values
    }

    async fn share_out(&self, [from, to]: [&Party; 2], sheet: &mut Sheet) -> Vec<u32> {
        let mut shares = pages::zeros::<i128>(self.columns.1);
        sheet.entries().filter(|&(item, ..)| !to.items.is_copy(item as u32)).for_each(
            |(_, column, share)| shares[column] = shares[column].saturating_add(fixed(share)),
        );
        let mut mine = pages::zeros::<i128>(from.items.count() as usize);
        for (rank, letter) in trade(self.post, &self.columns.0, |n| shares[n as usize]).await {
            for (&item, share) in self.items[&rank].iter().zip(take(&mut &letter[..])) {
                mine[item as usize] = mine[item as usize].saturating_add(share);
            }
        }
        let sums = self.ask(|item| mine[item as usize] as f64 / UNIT).await;
        sheet.reweigh(
            |_, column, share| if sums[column] > 0.0 { share / sums[column] } else { 0.0 },
        );
        let lost = (0..).zip(mine).filter(|&(item, sum)| sum <= 0 && from.gives(item));
        lost.map(|(item, _)| item).collect()
    }
}

/// Sends each rank a value for each number on its list.
async fn trade<T: bytemuck::Pod>(
    post: &Post,
    lists: &BTreeMap<Rank, Vec<u32>>,
    value: impl Fn(u32) -> T,
) -> BTreeMap<Rank, Vec<u8>> {
    let write = |list: &Vec<u32>| {
        Letter::new(size_of::<T>() * list.len()).with(list.iter().map(|&n| value(n)))
    };
    post.trade_letters(lists.iter().map(|(&rank, list)| (rank, write(list)))).await
}

/// For each source of the sheet, what `value` gives on its own rank, or NaN if it has none.
pub(super) async fn ask(post: &Post, sheet: &Sheet, value: impl Fn(u32) -> f64) -> Vec<f64> {
    Readers::of(post, sheet).await.ask(value).await
}

/// Scales the shares of each source to a sum of 1, and gives this rank's sources that have none.
pub(super) async fn share_out(post: &Post, ends: [&Party; 2], sheet: &mut Sheet) -> Vec<u32> {
    Readers::of(post, sheet).await.share_out(ends, sheet).await
}
