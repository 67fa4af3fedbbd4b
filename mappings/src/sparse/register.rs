//! Rows that name their items by key, and may start out on any rank. They find their items through
//! a register that is spread over the ranks of each block, so that no rank sees more than its share.

use std::collections::BTreeMap;

use seamline_blocks::{Rank, pages};
use serde::{Deserialize, Serialize};

use super::Party;
use super::letter::{Letter, take};
use super::post::{Post, by_rank};
use super::sheet::{Address, EXEMPT, Sheet};
use crate::directory::keeper;
use crate::error::PlanError;

/// One weight of a row. An item is named by a point's id, or by its place in a grid from 0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Term {
    /// The item that it is for.
    pub target: i64,
    /// The item that it reads.
    pub source: i64,
    /// What that item's value is multiplied by.
    pub weight: f64,
    /// The share of the target that its row covers. Below 0, the item is no target and has no row.
    pub cover: f64,
}

/// A term, and where its source lies.
pub(super) type Placed = (Term, Address);

/// One copy of an item.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Listing {
    key: i64,
    /// The copy with the least is the owner.
    standing: (bool, u32),
    address: Address,
    is_active: bool,
}

/// The share of one end's items that this rank keeps track of.
pub(super) struct Register<'a> {
    party: &'a Party,
    listings: Vec<Listing>,
}

impl<'a> Register<'a> {
    pub async fn open(post: &Post, party: &'a Party) -> Self {
        let (items, rank, keys) = (&party.items, party.rank, party.items.keys());
        let seniority = party.ranks.iter().position(|&member| member == rank).unwrap_or(0) as u32;
        let numbered = (0..).zip(&*keys).map(|(item, &key)| (keeper(&party.ranks, key), item));
        let write = |(keeper, mine): (Rank, Vec<u32>)| {
            let flags = |&item: &u32| [items.is_copy(item), items.is_active(item)].map(u8::from);
            let letter = Letter::new(14 * mine.len()).with(mine.iter().map(|&n| keys[n as usize]));
            (keeper, letter.with(mine.iter().map(flags)).with(mine).with([seniority]))
        };
        let mut listings = Vec::new();
        for (rank, letter) in post.trade_letters(by_rank(numbered).into_iter().map(write)).await {
            let rest = &mut &letter[..];
            let listed = take(rest).zip(take::<[u8; 2]>(rest)).zip(take(rest));
            let seniority = take(rest).next().expect("it was written");
            listings.extend(listed.map(|((key, [is_copy, is_active]), item)| Listing {
                key,
                standing: (is_copy == 1, seniority),
                address: Address { rank, item },
                is_active: is_active == 1,
            }));
        }
        listings.sort_unstable();
        Self { party, listings }
    }

    fn keeper(&self, key: i64) -> Rank {
        keeper(&self.party.ranks, key)
    }

    /// The copies of an item that this rank keeps track of, the owner first.
    fn copies(&self, key: i64) -> impl Iterator<Item = &Listing> {
        let first = self.listings.partition_point(|listing| listing.key < key);
        self.listings[first..].iter().take_while(move |listing| listing.key == key)
    }

    /// Whether each of this rank's items is a copy of another.
    pub async fn find_copies(&self, post: &Post) -> Vec<bool> {
        let later = self.listings.windows(2).filter(|pair| pair[0].key == pair[1].key);
        let mut copies = vec![false; self.party.items.count() as usize];
        for item in post.deal(later.map(|pair| (pair[1].address.rank, pair[1].address.item))).await
        {
            copies[item as usize] = true;
        }
        copies
    }

    /// The active copies of some items, and where those of each start and the last end.
    pub async fn locate(&self, post: &Post, keys: &[i64]) -> (Vec<u32>, Vec<Address>) {
        let asked = by_rank(keys.iter().map(|&key| (self.keeper(key), key))).into_iter();
        let asked = asked.map(|(rank, keys)| (rank, Letter::new(8 * keys.len()).with(keys)));
        let reply = |(rank, letter): (Rank, Vec<u8>)| {
            let (mut counts, mut found) = (Vec::<u32>::new(), Vec::new());
            for key in take(&mut &letter[..]) {
                let (before, active) =
                    (found.len(), self.copies(key).filter(|copy| copy.is_active));
                found.extend(active.map(|copy| [copy.address.rank.0, copy.address.item]));
                counts.push((found.len() - before) as u32);
            }
            (rank, Letter::new(4 * counts.len() + 8 * found.len()).with(counts).with(found))
        };
        let replies =
            post.trade_letters(post.trade_letters(asked).await.into_iter().map(reply)).await;
        let read = replies.iter().map(|(&rank, letter)| {
            let rest = &mut &letter[..];
            (rank, (take::<u32>(rest), take::<[u32; 2]>(rest)))
        });
        let mut replies: BTreeMap<_, _> = read.collect();
        let (mut starts, mut copies) = (vec![0], pages::with_room(keys.len()));
        for &key in keys {
            let (counts, found) = replies.get_mut(&self.keeper(key)).expect("it was asked");
            let found = found.take(counts.next().expect("each has an answer") as usize);
            copies.extend(found.map(|[rank, item]| Address { rank: Rank(rank), item }));
            starts.push(copies.len() as u32);
        }
        (starts, copies)
    }

    /// Finds the sources of terms. Where copies add up, a term becomes one for each.
    pub async fn place(&self, post: &Post, terms: Vec<Term>) -> Vec<Placed> {
        let most = if self.party.header.amount.is_partial() { usize::MAX } else { 1 };
        let mut placed = Vec::new();
        for term in post.deal(terms.into_iter().map(|term| (self.keeper(term.source), term))).await
        {
            let address =
                |copy: &Listing| if copy.is_active { copy.address } else { Address::MASKED };
            let before = placed.len();
            placed.extend(self.copies(term.source).take(most).map(|copy| (term, address(copy))));
            placed.extend((placed.len() == before).then_some((term, Address::ABSENT)));
        }
        placed
    }

    /// Takes terms to every active copy of their targets, and gives this rank's by item, in an
    /// order that does not depend on the ranks. Also gives a target that no rank has, if one came.
    pub async fn deliver(
        &self,
        post: &Post,
        terms: Vec<Placed>,
    ) -> (Vec<(u32, Placed)>, Option<i64>) {
        let terms =
            post.deal(terms.into_iter().map(|placed| (self.keeper(placed.0.target), placed))).await;
        let mut unknown = None;
        let copies = terms.into_iter().flat_map(|placed @ (Term { target, .. }, _)| {
            let mut copies = self.copies(target).peekable();
            unknown = unknown.or(copies.peek().is_none().then_some(target));
            let active = copies.filter(|copy| copy.is_active);
            active.map(move |copy| (copy.address.rank, (copy.address.item, placed)))
        });
        let mut mine = post.deal(copies).await;
        mine.sort_unstable_by_key(|&(item, (term, from))| {
            (item, term.source, from, term.weight.to_bits())
        });
        (mine, unknown)
    }
}

/// What a list of terms means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// Each target asks for its own id, which the source may lack.
    Ids,
    /// The solver's rows. Ranks may repeat each other, and an item without a row is no target.
    Solver,
    /// A file.
    Weights,
}

/// The rows of the terms that were delivered. Where a row loses masked sources, the rest make up
/// for them, unless they are amounts.
pub(super) fn rows(
    [from, to]: [&Party; 2],
    mut terms: Vec<(u32, Placed)>,
    origin: Origin,
) -> Result<Sheet, PlanError> {
    if origin == Origin::Solver {
        terms.dedup();
        let is_clash =
            |[a, b]: &&[(u32, Placed); 2]| (a.0, a.1.0.source, a.1.1) == (b.0, b.1.0.source, b.1.1);
        let mut pairs = terms.windows(2).filter_map(|pair| pair.try_into().ok());
        if let Some([(item, (a, _)), (_, (b, _))]) = pairs.find(is_clash) {
            let (item, source) = (to.items.describe(*item), a.source);
            let problem = format!(
                "ranks give {item} the weights {} and {} for source {source}",
                a.weight, b.weight
            );
            return Err(PlanError::new(
                problem,
                "give each weight on one rank, or the same on several",
            ));
        }
    }
    let (mut sheet, mut rows) = (Sheet::default(), terms.chunk_by(|a, b| a.0 == b.0).peekable());
    for item in 0..to.items.count() {
        let Some(row) = rows.next_if(|row| row[0].0 == item) else {
            sheet.end_row(if origin == Origin::Solver || !to.items.is_active(item) {
                EXEMPT
            } else {
                0.0
            });
            continue;
        };
        let terms = || row.iter().map(|(_, placed)| placed);
        if terms().any(|(term, _)| term.cover < 0.0) {
            sheet.end_row(EXEMPT);
            continue;
        } else if let Some((term, _)) =
            terms().find(|(_, at)| *at == Address::ABSENT && origin != Origin::Ids)
        {
            let problem = format!(
                "the row of {} reads {}, which {} lacks",
                to.items.describe(item),
                term.source,
                from.name
            );
            return Err(PlanError::new(
                problem,
                match origin {
                    Origin::Solver => {
                        "an item is a point's id, or a grid's nth item counted from 0"
                    }
                    _ => "`from_base` is the id of the point that the file calls 1",
                },
            ));
        }
        let kept = || terms().filter(|(_, at)| at.exists());
        let size = |(term, _): &Placed| term.weight.abs();
        let share = if kept().count() == row.len() {
            1.0
        } else {
            kept().map(size).sum::<f64>() / terms().map(size).sum::<f64>()
        };
        let weight = |(term, _): &Placed| term.weight;
        let (all, rest): (f64, f64) = (terms().map(weight).sum(), kept().map(weight).sum());
        let scale = if all == rest || from.header.amount.is_extensive() { 1.0 } else { all / rest };
        if !(share > 0.0 && scale > 0.0 && scale.is_finite()) {
            sheet.end_row(0.0);
            continue;
        }
        for &(term, address) in kept() {
            let column = sheet.sources.add(address, term.source);
            sheet.push(column, scale * term.weight);
        }
        sheet.end_row(share * row[0].1.0.cover);
    }
    Ok(sheet)
}
