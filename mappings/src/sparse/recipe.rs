//! Which steps make the rows of each map, for each kind of field.

use seamline_blocks::{Amount, Stagger, Threads, pages};

use super::balance::{ask, share_out};
use super::copies::check_positions;
use super::integral::Integral;
use super::lattice::Lattice;
use super::post::Post;
use super::register::{Origin, Register, Term, rows};
use super::sheet::{EXEMPT, Sheet, span};
use super::transpose::transpose;
use super::{Party, Request, Rule, halo, nearby, trim};
use crate::error::PlanError;
use crate::plan::Plan;
use crate::stencils::Method;

/// A cell of which less than this share is covered merely touches its source.
const LEAST_COVER: f64 = 1e-9;

/// From this many sources nearest to a target, their mean says more of a density than a sample.
const CROWD: usize = 16;
/// By how much the areas of two meshes of one surface may differ.
const AREA_SLACK: f64 = 0.05;

#[derive(Clone, Copy)]
struct Recipe<'a> {
    post: &'a Post,
    from: &'a Party,
    to: &'a Party,
    reaches_out: bool,
    may_drop: bool,
    threads: &'a Threads,
}

pub(super) async fn plan(
    post: &Post,
    request: Request,
    threads: &Threads,
) -> Result<Plan, PlanError> {
    let Request { mut ends, rule, reaches_out, may_drop, has_fraction, checks_ids } = request;
    if let Rule::Masked(whole) = &rule {
        return Ok(trim::trim(post, ends.each_ref(), whole).await);
    }
    let (amount, is_near) = (ends[0].header.amount, matches!(rule, Rule::Near(_)));
    // A target that is only written to may have any ids.
    for party in ends.iter().take(if amount == Amount::Intensive { 1 } else { 2 }) {
        if checks_ids && is_near && party.ranks.len() > 1 {
            check_positions(post, party).await?;
        }
    }
    for party in
        ends.iter_mut().filter(|party| amount != Amount::Intensive && party.ranks.len() > 1)
    {
        if post.count(party.items.points.iter().count()).await > 0 {
            party.items.copies = Register::open(post, party).await.find_copies(post).await;
        }
    }
    let [from, to] = &ends;
    let recipe = Recipe { post, from, to, reaches_out, may_drop, threads };
    let mut sheet = match (rule, amount) {
        (Rule::Near(method), _) if has_fraction => {
            let mut sheet = recipe.interpolate(method, |item| to.items.is_active(item)).await?;
            // A mean has no negative weights, and these need not add up to 1.
            sheet.reweigh(|_, _, weight| weight.max(0.0));
            sheet
        }
        (Rule::Near(method), Amount::Intensive) => {
            recipe.interpolate(method, |item| to.items.is_active(item)).await?
        }
        (Rule::Near(method), Amount::Extensive(_)) => recipe.spread(method).await?,
        (Rule::Near(method), Amount::Density) => return recipe.keep_integral(method).await,
        (Rule::Overlap, _) => recipe.overlap().await?,
        (Rule::Id, _) => {
            let term = |&id: &i64| Term { target: id, source: id, weight: 1.0, cover: 1.0 };
            let keys = to.items.keys();
            let owned = (0..).zip(&*keys).filter(|(item, _)| !to.items.is_copy(*item));
            recipe.listed(owned.map(|(_, id)| term(id)).collect(), Origin::Ids).await?
        }
        (Rule::Listed(terms, origin), _) => {
            let mut sheet = recipe.listed(terms, origin).await?;
            if origin == Origin::Weights && Request::takes_shares([&from.header, &to.header]) {
                recipe.apply_shares(&mut sheet).await?;
            }
            sheet
        }
        (Rule::Masked(_), _) => unreachable!("it has no rows"),
    };
    recipe.reach_out(&mut sheet).await?;
    if to.header.amount.is_partial() {
        sheet.retain(|item, _| !to.items.is_copy(item as u32));
    }
    halo::lower(post, [from, to], sheet, None).await
}

impl Recipe<'_> {
    fn ends(&self) -> [&Party; 2] {
        [self.from, self.to]
    }

    async fn nearby(
        &self,
        method: Method,
        sheet: &mut Sheet,
        items: &[u32],
        at_any_distance: bool,
    ) -> Result<(), PlanError> {
        if self.post.count(items.len()).await == 0 {
            return Ok(());
        }
        nearby::interpolate(
            self.post,
            method,
            self.ends(),
            (sheet, items),
            at_any_distance,
            self.threads,
        )
        .await
    }

    /// The source's grid on every rank, if it is rectilinear.
    async fn lattice(&self) -> Option<Lattice> {
        let mine = (self.from.ranks[0] == self.from.rank).then(|| Lattice::of(&self.from.items));
        self.post.announce(mine.flatten()).await.pop()
    }

    /// Whether each source of the sheet exists and is active.
    async fn usable(&self, sheet: &Sheet) -> Vec<bool> {
        if self.from.header.mask.is_none() {
            return sheet.sources.addresses.iter().map(|at| at.exists()).collect();
        }
        let active = ask(self.post, sheet, |item| self.from.items.is_active(item).into());
        active.await.into_iter().map(|active| active == 1.0).collect()
    }

    /// Rows that give the source's value at the position of each target.
    async fn interpolate(
        &self,
        method: Method,
        is_target: impl Fn(u32) -> bool,
    ) -> Result<Sheet, PlanError> {
        let lattice = if method == Method::Linear { self.lattice().await } else { None };
        let Some(lattice) = lattice else {
            let mut sheet = Sheet::exempt(self.to.items.count());
            let targets =
                pages::collect((0..self.to.items.count()).filter(|&item| is_target(item)));
            return self.nearby(method, &mut sheet, &targets, false).await.map(|()| sheet);
        };
        let mut sheet = lattice.interpolate(&self.from.ranks, &self.to.positions()?, is_target);
        let usable = self.usable(&sheet).await;
        let broken = sheet.entries().filter(|&(_, column, _)| !usable[column]);
        for item in broken.map(|(item, ..)| item).collect::<Vec<_>>() {
            sheet.cover[item] = 0.0;
        }
        // Beside masks and holes, and far off the grid, its items count as bare points.
        let left = sheet.uncovered();
        self.nearby(method, &mut sheet, &left, false).await.map(|()| sheet)
    }

    /// Gives each target without a source the nearest, if the link says so. An amount is not
    /// there to be taken twice, so its targets get 0.
    async fn reach_out(&self, sheet: &mut Sheet) -> Result<(), PlanError> {
        let left = if self.reaches_out { sheet.uncovered() } else { return Ok(()) };
        if !self.from.header.amount.is_extensive() {
            return self.nearby(Method::Nearest, sheet, &left, true).await;
        }
        let cover = sheet.cover.clone();
        sheet.retain(|item, _| cover[item] > 0.0);
        left.into_iter().for_each(|item| sheet.cover[item as usize] = 1.0);
        Ok(())
    }

    /// The transpose of the interpolation from the target to those sources for which `gives`
    /// holds: the shares of each in the targets round it. Also gives the sources that reach none.
    async fn transpose(
        &self,
        method: Method,
        gives: impl Fn(u32) -> bool,
    ) -> Result<(Sheet, Vec<u32>), PlanError> {
        let back = Self { from: self.to, to: self.from, ..*self };
        let mut sheet = back.interpolate(method, gives).await?;
        if self.reaches_out {
            let left = sheet.uncovered();
            back.nearby(Method::Nearest, &mut sheet, &left, true).await?;
        }
        let lost = sheet.uncovered();
        Ok((transpose(self.post, self.ends(), sheet).await?, lost))
    }

    /// Rows that hand each source's amount to the targets round it.
    async fn spread(&self, method: Method) -> Result<Sheet, PlanError> {
        let (mut sheet, lost) = self.transpose(method, |item| self.from.gives(item)).await?;
        self.check_lost(&lost).await?;
        // A target that gets nothing has a source all the same, if one is near.
        let (mut near, left) = (Sheet::exempt(self.to.items.count()), sheet.uncovered());
        self.nearby(Method::Nearest, &mut near, &left, false).await?;
        left.into_iter().for_each(|item| sheet.cover[item as usize] = near.cover[item as usize]);
        Ok(sheet)
    }

    /// The plan of a density: rows that interpolate, and others that tell the integral to keep.
    async fn keep_integral(&self, method: Method) -> Result<Plan, PlanError> {
        let (Self { post, from, to, .. }, own, mut areas) =
            (*self, self.from.areas()?, self.to.areas()?);
        let mut sheet = self.interpolate(method, |item| to.items.is_active(item)).await?;
        let (mut amounts, lost) = self.transpose(Method::Nearest, |item| from.gives(item)).await?;
        self.check_lost(&lost).await?;
        let sources = ask(post, &amounts, |item| own[item as usize]).await;
        amounts.reweigh(|_, column, _| sources[column]);
        let takes_mean = |&item: &u32| {
            let count = span(&amounts.rows, item as usize).len();
            count >= if sheet.cover[item as usize] > 0.0 { CROWD } else { 1 }
        };
        let crowded: Vec<_> = (0..to.items.count()).filter(takes_mean).collect();
        let (mut means, table) = amounts.select(&crowded);
        for (n, &item) in crowded.iter().enumerate() {
            let entries = span(&means, n);
            let area: f64 = means.weights[entries.clone()].iter().sum();
            means.weights[entries].iter_mut().for_each(|weight| *weight /= area);
            sheet.cover[item as usize] = 1.0;
        }
        sheet.replace(&crowded, means, table);
        self.reach_out(&mut sheet).await?;

        let (mut spans, mut mine) = (Vec::with_capacity(areas.len()), [0.0; 2]);
        for (item, area) in areas.iter_mut().enumerate() {
            let sources: f64 = amounts.rows.weights[span(&amounts.rows, item)].iter().sum();
            spans.push(sources.max(*area));
            match sheet.cover[item] > 0.0 && !to.items.is_copy(item as u32) {
                true => mine = [mine[0] + sources, mine[1] + *area],
                false => *area = 0.0,
            }
        }
        let totals = post.announce(Some(mine)).await;
        let [source, target] = [0, 1].map(|end| totals.iter().map(|rank| rank[end]).sum::<f64>());
        let is_uncovered = post.count(sheet.uncovered().len()).await > 0 && !self.may_drop;
        if (source - target).abs() > AREA_SLACK * source.max(target) && !is_uncovered {
            return Err(PlanError::new(
                format!(
                    "where they meet, {} has the area {source:.4e} and {} has {target:.4e}, so keeping the integral would distort the values",
                    from.name, to.name
                ),
                "check their `areas`, and mask the items that lie beyond the other side; or use `overlap`, or remove `density`",
            ));
        }
        let integral = Integral { amounts: amounts.rows, areas, spans };
        halo::lower(post, self.ends(), sheet, Some((integral, amounts.sources))).await
    }

    /// Rows that give each cell the mean of the source over the part of it that is covered.
    async fn overlap(&self) -> Result<Sheet, PlanError> {
        let Self { post, from, to, .. } = *self;
        let refuse = |party: &Party| {
            let problem = format!("{} does not lie in the cells of a rectilinear grid", party.name);
            PlanError::new(
                problem,
                "`overlap` needs bounds, or nodes whose x follows i alone, y j and z k: use `linear` or a weight file",
            )
        };
        if let Some(party) =
            self.ends().into_iter().find(|party| party.items.stagger != Stagger::CELL)
        {
            return Err(refuse(party));
        }
        let source = self.lattice().await.ok_or_else(|| refuse(from))?;
        let mut sheet = match to.ranks.contains(&to.rank).then(|| Lattice::of(&to.items)) {
            None => Sheet::default(),
            Some(None) => return Err(refuse(to)),
            Some(Some(target)) if target.dim() == source.dim() => {
                source.overlap(&from.ranks, &target, &to.items)
            }
            Some(Some(target)) => {
                let problem = format!(
                    "{} has {} axes, but {} has {}",
                    to.name,
                    target.dim(),
                    from.name,
                    source.dim()
                );
                return Err(PlanError::new(problem, "`overlap` joins grids of one dimension"));
            }
        };
        let usable = self.usable(&sheet).await;
        if usable.contains(&false) {
            sheet.retain(|_, column| usable[column]);
        }
        for (item, cover) in
            sheet.cover.iter_mut().enumerate().filter(|(_, cover)| **cover != EXEMPT)
        {
            let entries = span(&sheet.rows, item);
            let weights = &mut sheet.rows.weights[entries];
            let sum: f64 = weights.iter().sum();
            weights.iter_mut().for_each(|weight| *weight /= sum);
            *cover = if sum < LEAST_COVER {
                0.0
            } else if sum > 1.0 - 1e-14 {
                1.0
            } else {
                sum
            };
        }
        let has_areas = from.header.areas.is_some() || to.header.areas.is_some();
        if from.header.amount.is_extensive() || (from.header.amount == Amount::Density && has_areas)
        {
            let [own, targets] =
                self.ends().map(|party| party.items.measures().expect("a lattice has them"));
            let (sources, cover) =
                (ask(post, &sheet, |item| own[item as usize]).await, sheet.cover.clone());
            sheet.reweigh(|item, column, weight| {
                weight * cover[item] * targets[item] / sources[column]
            });
            self.apply_shares(&mut sheet).await?;
        }
        Ok(sheet)
    }

    /// Turns the shares of each source's area that its targets cover into the weights of the field.
    async fn apply_shares(&self, sheet: &mut Sheet) -> Result<(), PlanError> {
        if self.from.header.amount.is_extensive() {
            return self.check_lost(&share_out(self.post, self.ends(), sheet).await).await;
        }
        let (own, targets, cover) = (self.from.areas()?, self.to.areas()?, sheet.cover.clone());
        let sources = ask(self.post, sheet, |item| own[item as usize]).await;
        sheet
            .reweigh(|item, column, share| share * sources[column] / (targets[item] * cover[item]));
        Ok(())
    }

    async fn listed(&self, terms: Vec<Term>, origin: Origin) -> Result<Sheet, PlanError> {
        let terms = Register::open(self.post, self.from).await.place(self.post, terms).await;
        let (terms, unknown) =
            Register::open(self.post, self.to).await.deliver(self.post, terms).await;
        match unknown.filter(|_| origin == Origin::Solver) {
            Some(key) => Err(PlanError::new(
                format!("there is a row for {key}, which {} lacks", self.to.name),
                "an item is a point's id, or a grid's nth item counted from 0",
            )),
            None => rows(self.ends(), terms, origin),
        }
    }

    /// Refuses to leave out the amounts of sources that no target takes.
    async fn check_lost(&self, lost: &[u32]) -> Result<(), PlanError> {
        let (count, from) = (self.post.count(lost.len()).await, self.from);
        match lost.first().filter(|_| !self.may_drop) {
            None => Ok(()),
            Some(&item) => Err(PlanError::new(
                format!(
                    "{count} items of {} have no target, such as {}, so their amounts would be lost",
                    from.name,
                    from.items.describe(item)
                ),
                "mask them, or leave them out with `outside = \"keep\"`",
            )),
        }
    }
}
