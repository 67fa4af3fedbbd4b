//! Maps by position. A rank fetches the source items near its targets and makes their rows. Each
//! row says how far it had to look, and is made again from more items if not all of that was there.

use std::borrow::Cow;
use std::collections::BTreeMap;

use seamline_blocks::{Rank, Threads};
use serde::{Deserialize, Serialize};

use super::Party;
use super::bounds::Bounds;
use super::items::Position;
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

/// Some of one rank's items, and the cells among them.
#[derive(Default, Serialize, Deserialize)]
struct Parcel {
    keys: Vec<i64>,
    items: Vec<u32>,
    positions: Vec<Position>,
    cells: Vec<[u32; 3]>,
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
        let mut pending: Vec<u32> = (0..queries.len() as u32).collect();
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
            let reach = match self.unpack(post.trade(parcels).await) {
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

    /// This rank's items in some boxes, and its cells that touch them.
    fn parcel(&self, positions: &[Position], boxes: &[Bounds]) -> Parcel {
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
        let is_taken = |(item, &at)| u32::from(party.offers(item) && is_asked(Bounds::at(at)));
        let mut numbers: Vec<u32> = (0..).zip(positions).map(is_taken).collect();
        let cells =
            party.items.points.iter().filter(|_| self.has_cells).flat_map(|points| points.cells());
        let cells = cells.filter(|corners| {
            corners.iter().all(|&item| party.items.is_active(item))
                && is_asked(Bounds::of(corners.map(|item| positions[item as usize])))
        });
        let mut parcel = Parcel { cells: cells.copied().collect(), ..Parcel::default() };
        parcel.cells.as_flattened().iter().for_each(|&item| numbers[item as usize] = 1);
        for (item, number) in (0..).zip(&mut numbers).filter(|(_, number)| **number == 1) {
            *number = parcel.items.len() as u32;
            parcel.items.push(item);
        }
        parcel.cells.as_flattened_mut().iter_mut().for_each(|item| *item = numbers[*item as usize]);
        parcel.keys = pick(&party.items.keys(), &parcel.items).into();
        parcel.positions = pick(positions, &parcel.items).into();
        parcel
    }

    /// The items that came, in the order of their keys, each from the first rank that has it.
    fn unpack(&self, mut parcels: BTreeMap<Rank, Parcel>) -> Option<(Cloud, Table)> {
        let (mut sources, mut positions, mut cells) = (Table::default(), Vec::new(), Vec::new());
        for (&rank, parcel) in
            self.among.ranks.iter().filter_map(|rank| Some((rank, parcels.remove(rank)?)))
        {
            let first = positions.len() as u32;
            sources.addresses.extend(parcel.items.into_iter().map(|item| Address { rank, item }));
            if first == 0 {
                (sources.keys, positions, cells) = (parcel.keys, parcel.positions, parcel.cells);
                continue;
            }
            sources.keys.extend(parcel.keys);
            positions.extend(parcel.positions);
            cells.extend(parcel.cells.into_iter().map(|corners| corners.map(|n| first + n)));
        }
        if !sources.keys.is_sorted_by(|a, b| a < b) {
            let mut order: Vec<_> =
                std::mem::take(&mut sources.keys).into_iter().zip(0u32..).collect();
            order.sort_unstable();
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
            corners.sort_unstable();
            corners[1] = corners[1 + usize::from(corners[0] == corners[1])];
        }
        (!positions.is_empty()).then(|| (Cloud::new(positions, cells, self.threads), sources))
    }
}
