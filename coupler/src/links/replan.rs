//! Planning links again while the job runs. Before each exchange of links that `replan` can name,
//! their two blocks find out whether any of their ranks has asked for it.

use super::lowering::Lowering;
use super::stage::Due;
use super::{Context, Links, coverage, tiers, weighted};
use crate::error::{Error, Result, suggest};
use crate::net::{Net, Scope};

impl Links {
    /// Has the links of one name planned again at their next exchange.
    pub fn ask_to_replan(&mut self, net: &Net, name: &str) -> Result<()> {
        let is_named = |link: &seamline_case::Link| link.name.as_deref() == Some(name);
        let named = || self.checked.iter().filter(|checked| is_named(&checked.link));
        if named().any(|checked| checked.is_movable()) {
            self.asked
                .extend(named().filter(|checked| checked.is_movable()).map(|checked| checked.id));
            return Ok(());
        }
        // Without its partners, a block has nothing to plan.
        let is_alone = net.case.alone.is_some() && net.case.links.iter().any(is_named);
        let problem = match named().next() {
            _ if is_alone || net.case.is_implied() => return Ok(()),
            Some(_) => "it has neither weights nor masks, so nothing about it can change".into(),
            None => {
                let known = self.checked.iter().filter_map(|checked| checked.link.name.as_deref());
                format!("no link of this block has that `name`: {}", suggest(name, known))
            }
        };
        Err(Error::new(format!("cannot replan {name:?}: {problem}")))
    }

    /// Plans those links of a stage again that either of their blocks has asked for.
    #[inline]
    pub(super) fn refresh(&mut self, context: Context<'_>, stage: usize, due: Due) -> Result<()> {
        for number in 0..self.stages[stage].parts.len() {
            let part = &self.stages[stage].parts[number];
            let Some(team) = part.team.filter(|_| due.includes(part)) else { continue };
            let mut askers = [f64::from(part.links().any(|id| self.asked.contains(&id)))];
            context.net.sum(team, &mut askers, &mut self.scratch)?;
            if askers != [0.0] {
                self.replan(context, team, (stage, number))?;
            }
        }
        Ok(())
    }

    #[cold]
    fn replan(
        &mut self,
        Context { net, registry }: Context<'_>,
        team: Scope,
        (stage, number): (usize, usize),
    ) -> Result<()> {
        let (registry, part) = (&registry.borrow(), &mut self.stages[stage].parts[number]);
        part.exchange.flush(net)?;
        let links: Vec<_> =
            self.checked.iter().filter(|checked| part.links().any(|id| id == checked.id)).collect();
        let mut askers: Vec<_> =
            links.iter().map(|checked| self.asked.remove(&checked.id).into()).collect();
        net.add_up(team, &mut askers)?;
        let links: Vec<_> = links
            .into_iter()
            .zip(askers)
            .filter(|(_, askers)| *askers > 0)
            .map(|(link, _)| link)
            .collect();
        let (tiered, sparse): (Vec<_>, Vec<_>) =
            links.iter().partition(|checked| checked.lowering == Lowering::Levels);
        let mut plans = weighted::plan(net, registry, &sparse, &self.unmasked, false)?;
        plans.extend(tiers::plan(net, registry, &tiered, &mut self.composites)?);
        net.agree(team, coverage::check(net, links.iter().copied(), &plans))?;
        let reopened = links.iter().try_for_each(|checked| {
            let plan = plans.remove(&checked.id).expect("it was planned");
            self.ends.reopen(net, registry, checked, plan)
        });
        net.agree(
            team,
            reopened.and_then(|()| coverage::check_apart(net, &self.checked, &self.ends)),
        )?;
        self.connect_part(net, team, (stage, number))?;
        self.plan_sums(net)
    }
}
