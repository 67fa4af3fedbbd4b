//! Maps by position. A rank fetches the source items near its targets and makes their rows. Each
//! row says how far it had to look, and is made again from more items if not all of that was there.

use std::borrow::Cow;
use std::collections::BTreeMap;

use seamline_blocks::{Rank, Threads, pages};
use serde::{Deserialize, Serialize};

use super::Party;
use super::bounds::Bounds;
use super::items::Position;
use super::letter::{Letter, take};
use super::post::Post;
use super::sheet::{Address, Sheet, Table, check_size, span};
use crate::error::PlanError;
use crate::stencils::{Cloud, Method, Stencils};

/// Where one rank's items lie.
#[derive(Serialize, Deserialize)]
struct Holding {
    rank: Rank,
    bounds: Bounds,
    count: usize,
}

/// A search among the items of one end of a link.
struct Search<'a> {
    post: &'a Post,
    among: &'a Party,
    has_cells: bool,
    /// How many spacings round its queries a rank asks for at first.
    spacings: f64,
    threads: &'a Threads,
}

/// Gives rows from `from` to some items of `to`, in ascending order, and covers those that lie
/// within two local spacings of it. With `at_any_distance`, it covers all.
pub(super) async fn interpolate(
    post: &Post,
    method: Method,
    [from, to]: [&Party; 2],
    (sheet, items): (&mut Sheet, &[u32]),
    at_any_distance: bool,
    threads: &Threads,
) -> Result<(), PlanError> {
    let positions = to.positions()?;
    let queries = pick(&positions, items);
    let spacings = match method {
        Method::Nearest => 4.0,
        Method::Linear => 5.0,
        Method::Rbf => 10.0,
    };
    let search =
        Search { post, among: from, has_cells: method == Method::Linear, spacings, threads };
    items.iter().for_each(|&item| sheet.cover[item as usize] = 0.0);
    let mut strays = BTreeMap::new();
    let answer = |cloud: &Cloud, sources, pending: &[u32], queries: &[Position]| {
        let Stencils { rows, mut reach, strays: found } = cloud.stencils(method, queries, threads);
        check_size(sheet.rows.columns.len() + rows.columns.len())?;
        // A corner of a cell may have come from a rank that does not own it, if it lies far off.
        for (n, reach) in
            reach.iter_mut().enumerate().filter(|_| search.has_cells && from.ranks.len() > 1)
        {
            let corners = rows.columns[span(&rows, n)].iter().map(|&point| cloud.position(point));
            let gaps = corners.map(|corner| Bounds::at(corner).gap(&Bounds::at(queries[n])));
            *reach = gaps.fold(*reach, |reach, gap| reach.max((gap as f32).next_up()));
        }
        let items = pick(items, pending);
        for item in items.iter() {
            strays.remove(item);
            sheet.cover[*item as usize] = 1.0;
        }
        let found = found.into_iter().filter(|_| !at_any_distance);
        strays.extend(found.map(|(n, nearest)| (items[n as usize], cloud.position(nearest))));
        sheet.replace(&items, rows, sources);
        Ok(reach)
    };
    search.run(&queries, answer).await?;
    if post.count(strays.len()).await == 0 {
        return Ok(());
    }
    // The coarser side decides, and that may be the target's.
    let (items, nearest): (Vec<_>, Vec<_>) = strays.into_iter().unzip();
    let answer = |cloud: &Cloud, _, pending: &[u32], queries: &[Position]| {
        let judge = |(&n, &own): (&u32, &Position)| {
            let (is_near, reach) = cloud.covers(own, nearest[n as usize]);
            sheet.cover[items[n as usize] as usize] = is_near.into();
            reach
        };
        Ok(pending.iter().zip(queries).map(judge).collect())
    };
    let search = Search { among: to, has_cells: true, ..search };
    search.run(&pick(&positions, &items), answer).await
}

/// Some of the values, whose numbers come in ascending order.
fn pick<'a, T: Copy>(all: &'a [T], numbers: &[u32]) -> Cow<'a, [T]> {
    match numbers.len() == all.len() {
        true => all.into(),
        false => numbers.iter().map(|&n| all[n as usize]).collect(),
    }
}

impl Search<'_> {
    /// Has `answer` called with items, the numbers of some queries and their positions, until it
    /// has seen all that lies within the reach that it gives for each.
    async fn run(
        &self,
        queries: &[Position],
        mut answer: impl FnMut(&Cloud, Table, &[u32], &[Position]) -> Result<Vec<f32>, PlanError>,
    ) -> Result<(), PlanError> {
        let (post, party, positions) = (self.post, self.among, self.among.positions()?);
        let offered = || (0..).zip(&*positions).filter(|(item, _)| party.offers(*item));
        let (bounds, count) = (Bounds::of(offered().map(|(_, at)| *at)), offered().count());
        let holdings =
            post.announce((count > 0).then_some(Holding { rank: party.rank, bounds, count })).await;
        if holdings.is_empty() {
            return Ok(());
        }
        let all = holdings.iter().map(|holding| holding.bounds).fold(Bounds::EMPTY, Bounds::hull);
        let first = self.spacings * all.spacing(holdings.iter().map(|holding| holding.count).sum());
        let mut pending = pages::collect(0..queries.len() as u32);
        // How far round itself each pending query needs items. It is empty at first.
        let mut needs = Vec::<f64>::new();
        loop {
            let queries = pick(queries, &pending);
            let (bins, mut boxes) = Bounds::bins(&queries);
            let mut margins = vec![first; boxes.len()];
            for (&bin, &need) in bins.iter().zip(&needs) {
                margins[usize::from(bin)] = margins[usize::from(bin)].max(need);
            }
            for (bin, margin) in
                boxes.iter_mut().zip(&mut margins).filter(|(bin, _)| bin.lo[0].is_finite())
            {
                let gaps = holdings.iter().map(|holding| holding.bounds.gap(bin));
                *margin = margin.max(1.25 * gaps.fold(f64::INFINITY, f64::min) + first);
                *bin = bin.grown(*margin);
            }
            let asked = holdings.iter().filter_map(|Holding { rank, bounds, .. }| {
                let boxes: Vec<_> =
                    boxes.iter().copied().filter(|each| each.meets(bounds)).collect();
                (!boxes.is_empty()).then_some((*rank, boxes))
            });
            let asked = post.trade(asked).await;
            let parcels =
                asked.into_iter().map(|(rank, boxes)| (rank, self.parcel(&positions, &boxes)));
            let reach = match self.unpack(post.trade_letters(parcels).await) {
                Some((cloud, sources)) => answer(&cloud, sources, &pending, &queries)?,
                None => vec![f32::INFINITY; pending.len()],
            };
            let open = (0..pending.len()).filter_map(|n| {
                let (bin, reach) = (usize::from(bins[n]), f64::from(reach[n]));
                let need = if reach.is_finite() { reach } else { 4.0 * margins[bin] };
                let is_settled = boxes[bin].holds(&Bounds::at(queries[n]).grown(reach), &all);
                (!is_settled)
                    .then(|| (pending[n], need.max(2.0 * margins[bin]).max(f64::MIN_POSITIVE)))
            });
            (pending, needs) = open.unzip();
            if post.count(pending.len()).await == 0 {
                return Ok(());
            }
        }
    }

    /// This rank's items in some boxes, and its cells that touch them: numbers, keys, positions, cells.
    fn parcel(&self, positions: &[Position], boxes: &[Bounds]) -> Letter {
        let (party, hull) = (self.among, boxes.iter().copied().fold(Bounds::EMPTY, Bounds::hull));
        let mut last = 0;
        let mut is_asked = |bounds: Bounds| {
            boxes[last].meets(&bounds)
                || (hull.meets(&bounds)
                    && boxes
                        .iter()
                        .position(|each| each.meets(&bounds))
                        .inspect(|&n| last = n)
                        .is_some())
        };
        let mut numbers = pages::zeros::<u32>(positions.len());
        for (item, (number, &at)) in (0..).zip(numbers.iter_mut().zip(positions)) {
            *number = u32::from(party.offers(item) && is_asked(Bounds::at(at)));
        }
        let cells = party.items.points.as_ref().filter(|_| self.has_cells);
        let cells = cells.map_or(&[][..], |points| points.cells());
        let mut taken = pages::zeros::<bool>(cells.len());
        for (taken, &[a, b, c]) in taken.iter_mut().zip(cells) {
            let corner = |item: u32| Bounds::at(positions[item as usize]);
            *taken = [a, b, c].iter().all(|&item| party.items.is_active(item))
                && (numbers[a as usize] == 1
                    || is_asked(corner(a).hull(corner(b)).hull(corner(c))));
        }
        let cells = cells.iter().zip(&taken).filter(|(_, taken)| **taken).map(|(cell, _)| cell);
        cells.clone().flatten().for_each(|&item| numbers[item as usize] = 1);
        let mut items = pages::with_room(positions.len());
        for (item, number) in (0..).zip(&mut numbers).filter(|(_, number)| **number == 1) {
            *number = items.len() as u32;
            items.push(item);
        }
        let (keys, number) = (party.items.keys(), |item: u32| numbers[item as usize]);
        Letter::new(36 * items.len() + 12 * cells.clone().count())
            .with(items.iter().copied())
            .with(items.iter().map(|&item: &u32| keys[item as usize]))
            .with(items.iter().map(|&item| positions[item as usize]))
            .with(cells.map(|&[a, b, c]| [number(a), number(b), number(c)]))
    }

    /// The items that came, in the order of their keys, each from the first rank that has it.
    fn unpack(&self, letters: BTreeMap<Rank, Vec<u8>>) -> Option<(Cloud, Table)> {
        let read = |&rank: &Rank| {
            let rest = &mut &letters.get(&rank)?[..];
            Some((
                rank,
                take::<u32>(rest),
                take::<i64>(rest),
                take::<Position>(rest),
                take::<[u32; 3]>(rest),
            ))
        };
        let parcels: Vec<_> = self.among.ranks.iter().filter_map(read).collect();
        let count = parcels.iter().map(|parcel| parcel.1.len()).sum();
        let mut sources =
            Table { addresses: pages::with_room(count), keys: pages::with_room(count) };
        let mut positions = pages::with_room(count);
        let mut cells = pages::with_room(parcels.iter().map(|parcel| parcel.4.len()).sum());
        for (rank, items, keys, places, corners) in parcels {
            let first = positions.len() as u32;
            sources.addresses.extend(items.map(|item| Address { rank, item }));
            sources.keys.extend(keys);
            positions.extend(places);
            cells.extend(corners.map(|[a, b, c]| [first + a, first + b, first + c]));
        }
        drop(letters);
        if !sources.keys.is_sorted_by(|a, b| a < b) {
            let mut order: Vec<_> =
                std::mem::take(&mut sources.keys).into_iter().zip(0u32..).collect();
            // Each rank's keys often ascend already, and this sort merges such runs.
            order.sort();
            let (addresses, given) =
                (std::mem::take(&mut sources.addresses), std::mem::take(&mut positions));
            let mut numbers = vec![0; order.len()];
            for copies in order.chunk_by(|a, b| a.0 == b.0) {
                let (key, first) = copies[0];
                let number = sources.add(addresses[first as usize], key);
                positions.push(given[first as usize]);
                copies.iter().for_each(|&(_, n)| numbers[n as usize] = number);
            }
            cells.as_flattened_mut().iter_mut().for_each(|n| *n = numbers[*n as usize]);
        }
        for corners in &mut cells {
            let [a, b, c] = *corners;
            let (low, high) = (a.min(b).min(c), a.max(b).max(c));
            let middle = a ^ b ^ c ^ low ^ high;
            *corners = [low, if middle == low { high } else { middle }, high];
        }
        (!positions.is_empty()).then(|| (Cloud::new(positions, cells, self.threads), sources))
    }
}
