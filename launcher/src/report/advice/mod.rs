//! Which block to give more ranks, or why none, in words and with the figures behind them.

mod budget;
mod chain;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;

use seamline_proto::v1::{Group, Link, Status};
use serde::Serialize;

use self::budget::Budget;
use super::amounts::{about, bytes, load, percent, seconds};
use crate::words::{count, list};

/// A shorter run shows mostly cold caches and the whims of the scheduler.
const LEAST_SECONDS: f64 = 0.1;
/// Ranks are uneven if the slowest computes this many times their mean.
const UNEVEN: f64 = 1.4;
/// Waiting that nothing explains is mentioned from this share of a window on.
const NOTABLE: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    MoreRanks,
    Balanced,
    Uneven,
    Exchange,
    Waiting,
    OneBlock,
    TooShort,
}

#[derive(Serialize)]
pub struct Advice {
    pub verdict: Verdict,
    /// Those that the headline names.
    pub blocks: Vec<String>,
    pub headline: String,
    pub reasons: Vec<String>,
    /// The mean, without pauses.
    pub window_seconds: Option<f64>,
    pub suggestion: Option<Suggestion>,
}

#[derive(Serialize)]
pub struct Suggestion {
    pub ranks: BTreeMap<String, u32>,
    /// For `seamline run`.
    pub arguments: String,
    /// What to expect, and in words with its assumption.
    pub window_seconds: f64,
    pub outlook: String,
}

impl Advice {
    pub fn on(status: &Status) -> Self {
        let long = |budget: &Budget| budget.window * status.window as f64 >= LEAST_SECONDS;
        let Some(budget) = Budget::of(status).filter(long) else {
            let reason = format!(
                "It takes a whole window of every block, and {} of windows in all.",
                seconds(LEAST_SECONDS)
            );
            return Self::new(Verdict::TooShort, "Too little was measured to advise.", [reason]);
        };
        let exchanging = budget.times[budget.most(|times| times.exchanging)].exchanging;
        let unexplained = budget.window - budget.chain.seconds - exchanging;
        let limiting = budget.limiting();
        let mut advice = if unexplained > budget.window / 2.0 {
            let headline = "The blocks mostly wait, and no one block is the cause.";
            Self::new(Verdict::Waiting, headline, [computing(&budget)])
        } else if exchanging > budget.chain.seconds {
            exchange(&budget, &status.links)
        } else if let Some(advice) = uneven(&budget, &limiting) {
            advice
        } else if let [block] = budget.blocks[..] {
            let headline = format!("There is nothing to balance: {} is alone.", block.name);
            Self::new(Verdict::OneBlock, &headline, [computing(&budget)]).naming(&budget, &[0])
        } else if limiting.len() == budget.blocks.len() {
            balanced(&budget)
        } else {
            more_ranks(&budget, &limiting)
        };
        advice.reasons.extend(status.groups.iter().filter_map(|group| repeating(&budget, group)));
        if unexplained > NOTABLE * budget.window {
            advice.reasons.push(format!(
                "{} of a window is waiting that no block's computing explains. That happens with \
                 more ranks than free cores, with work that varies from window to window, with \
                 manual links that make blocks take turns, and with little work between exchanges.",
                percent(unexplained, budget.window)
            ));
        }
        Self { window_seconds: Some(budget.window), ..advice }
    }

    fn new(verdict: Verdict, headline: &str, reasons: impl IntoIterator<Item = String>) -> Self {
        let (headline, reasons) = (headline.into(), reasons.into_iter().collect());
        let blocks = Vec::new();
        Self { verdict, blocks, headline, reasons, window_seconds: None, suggestion: None }
    }

    fn naming(self, budget: &Budget, ids: &[usize]) -> Self {
        Self { blocks: names(budget, ids).collect(), ..self }
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}", self.headline)?;
        self.reasons.iter().try_for_each(|reason| writeln!(f, "  {reason}"))?;
        self.suggestion.iter().try_for_each(|s| writeln!(f, "Try {}\n  {}", s.arguments, s.outlook))
    }
}

fn names(budget: &Budget, ids: &[usize]) -> impl Iterator<Item = String> {
    ids.iter().map(|&id| budget.blocks[id].name.clone())
}

/// How much of a window the chain computes.
fn computing(budget: &Budget) -> String {
    let Budget { blocks, times, chain, window, .. } = budget;
    let whole = format!("A window takes {}", seconds(*window));
    let part = |&id: &usize| {
        let ranks = count(blocks[id].ranks, "rank");
        format!("{} computes for {} on {ranks}", blocks[id].name, seconds(times[id].computing_most))
    };
    let mut ids: Vec<_> = chain.parts.keys().collect();
    ids.sort_by_key(|&&id| (blocks[id].phase, blocks[id].turn));
    match ids[..] {
        [id] => format!("{whole}, of which {}.", part(id)),
        _ => format!("{whole}, in which blocks take turns: {}.", list(ids.into_iter().map(part))),
    }
}

/// What one iteration fewer would save, for a group that limits the window.
fn repeating(budget: &Budget, group: &Group) -> Option<String> {
    // It takes two iterations to see that a fresh link has settled.
    let mean = Some(group.mean_iterations).filter(|&mean| mean >= 3.0)?;
    let ids = (0..budget.blocks.len()).filter(|&id| group.blocks.contains(&budget.blocks[id].name));
    let speeds: Vec<_> = ids.map(|id| (id, mean / (mean - 1.0))).collect();
    let saved = budget.window - budget.window_with(&speeds);
    (saved >= 0.01 * budget.window).then(|| {
        format!(
            "The times of {} are for all iterations of a window. One iteration fewer would save {} of it.",
            list(group.blocks.iter().cloned()),
            percent(saved, budget.window)
        )
    })
}

fn exchange(budget: &Budget, links: &[Link]) -> Advice {
    let id = budget.most(|times| times.exchanging);
    let (name, time) = (&budget.blocks[id].name, seconds(budget.times[id].exchanging));
    let heaviest = links.iter().max_by(|a, b| a.moving_seconds.total_cmp(&b.moving_seconds));
    let heaviest = heaviest.map(|link| {
        let (size, routes) = (bytes(load(link)), list(link.bytes.keys().cloned()));
        format!("The costliest is {}, with {size} an exchange by {routes}.", link.name)
    });
    let reasons = [
        Some(computing(budget)),
        Some(format!("Moving the data of links takes {name} {time} a window.")),
        heaviest,
        Some("Move less or less often: a smaller region, or a longer window.".into()),
    ];
    let headline = "Exchanging takes longer than computing: look at the links, not the ranks.";
    Advice::new(Verdict::Exchange, headline, reasons.into_iter().flatten())
}

fn uneven(budget: &Budget, limiting: &[usize]) -> Option<Advice> {
    let skew = |id: usize| (id, budget.times[id].computing_most / budget.times[id].computing);
    let speeds: Vec<_> = limiting.iter().map(|&id| skew(id)).filter(|s| s.1 >= UNEVEN).collect();
    if !budget.is_worth(&speeds) {
        return None;
    }
    let ids: Vec<_> = speeds.iter().map(|&(id, _)| id).collect();
    let (block, times) = (budget.blocks[*ids.first()?], budget.times[ids[0]]);
    let reasons = [
        format!(
            "The slowest rank of {} computes for {} a window, and the mean of its {} is {}.",
            block.name,
            seconds(times.computing_most),
            count(block.ranks, "rank"),
            seconds(times.computing)
        ),
        "More ranks will not help while one holds so much of the work. Use smaller or more equal \
         patches, or deal the points out more evenly. Ranks that must share a core look uneven \
         too."
            .into(),
        format!(
            "With even ranks a window would take {} in place of {}.",
            about(budget.window_with(&speeds)),
            seconds(budget.window)
        ),
    ];
    let headline = format!("Even out the ranks of {}.", list(names(budget, &ids)));
    Some(Advice::new(Verdict::Uneven, &headline, reasons).naming(budget, &ids))
}

fn balanced(budget: &Budget) -> Advice {
    let quickest = budget.most(|times| -times.computing_most);
    let (name, time) = (&budget.blocks[quickest].name, budget.times[quickest].computing_most);
    let reasons = [
        computing(budget),
        format!("The quickest block, {name}, computes for {}.", seconds(time)),
        "More ranks for one block would gain little. To go faster, give more to all.".into(),
    ];
    Advice::new(Verdict::Balanced, "The blocks are balanced.", reasons)
}

fn more_ranks(budget: &Budget, ids: &[usize]) -> Advice {
    let named = list(names(budget, ids));
    let mut reasons = vec![computing(budget)];
    if budget.chain.parts.len() > 1 {
        let hint = "Fresh links make them take turns. With lagged ones, if the scheme allows \
                    that, they would compute side by side";
        let iterates = budget.chain.parts.keys().filter(|&&id| budget.blocks[id].turn > 0).count();
        let cost = if iterates > 1 { ", but may need more iterations." } else { "." };
        reasons.push(format!("{hint}{cost}"));
    }
    if ids.len() > 1 {
        reasons.push(format!("More ranks for only one of {named} would gain little."));
    }
    let idlest = budget.most(|times| times.waiting);
    if !ids.contains(&idlest) && budget.times[idlest].waiting > 0.1 * budget.window {
        let waiting = percent(budget.times[idlest].waiting, budget.window);
        reasons.push(format!("{} waits for {waiting} of the time.", budget.blocks[idlest].name));
    }

    let (ranks, window_seconds) = budget.grow(ids);
    let ranks: BTreeMap<_, _> = names(budget, ids).zip(ranks).collect();
    let settings = ranks.iter().map(|(name, ranks)| format!("--set blocks.{name}.ranks={ranks}"));
    let arguments = settings.collect::<Vec<_>>().join(" ");
    let outlook = format!(
        "A window would take {} in place of {}, if the work divides evenly among the ranks \
         and each has a core of its own.",
        about(window_seconds),
        seconds(budget.window)
    );
    let advice = Advice::new(Verdict::MoreRanks, &format!("Give {named} more ranks."), reasons);
    let suggestion = Some(Suggestion { ranks, arguments, window_seconds, outlook });
    Advice { suggestion, ..advice }.naming(budget, ids)
}
