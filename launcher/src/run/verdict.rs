//! Who is to blame for a failed run, and the words for it.
//! The first cause is the earliest failure that was not a reaction to another.

use std::time::Duration;

use seamline_case::status::{Cause, Stage};
use signal_hook::consts::SIGKILL;

use super::job::{Job, Rank};
use super::logs::Logs;
use crate::family::Ending;
use crate::words;

/// Long enough for every keeper to have looked at its page once more.
const SETTLE: Duration = Duration::from_millis(300);
/// Long enough for a solver that is on its way out to print why.
const LAST_WORDS: Duration = Duration::from_millis(1500);

/// If a rank has failed: whether only because another did, and when.
pub fn fault(job: &Job, rank: &Rank) -> Option<(bool, u64)> {
    if let Some(failure) = &rank.failure {
        return Some((failure.cause == Cause::Partner, failure.at));
    }
    let (ending, at) = rank.exit?;
    let unfinished = job.block(rank).joins && rank.state.stage != Some(Stage::Finished);
    (ending != Ending::SUCCESS || unfinished).then_some((false, at))
}

/// The rank that failed first.
pub fn culprit(job: &Job) -> Option<usize> {
    let faults = job.ranks.iter().enumerate().filter_map(|(n, rank)| Some((fault(job, rank)?, n)));
    faults.min().map(|(_, rank)| rank)
}

/// How long after the first sign of trouble the job is left to run, so that the cause is known.
pub fn patience(culprit: &Rank) -> Duration {
    match culprit.failure.as_ref().map(|failure| failure.cause) {
        Some(Cause::Partner) => LAST_WORDS,
        Some(Cause::LeftEarly) if culprit.exit.is_none() => LAST_WORDS,
        _ => SETTLE,
    }
}

/// The error for a run that `culprit` brought down.
pub fn blame(job: &Job, culprit: usize, logs: &Logs) -> String {
    let rank = &job.ranks[culprit];
    let (who, place) = (who(job, rank), job.place(rank));
    let windows = job.case.run.windows;
    let ending = rank.exit.map(|(ending, _)| ending);
    let cause = rank.failure.as_ref().map(|failure| (failure.cause, failure.message.trim_end()));
    let mut text = match (cause, ending, rank.state.stage) {
        (Some((Cause::Own | Cause::Partner, message)), ..) => {
            format!("{who} failed {place}: {message}")
        }
        (_, Some(Ending::SUCCESS), None) => format!(
            "{who} exited without joining\n  \
             help: it must call join, or have joins = false if it never calls Seamline"
        ),
        (_, None | Some(Ending::SUCCESS), _) => format!(
            "{who} left its time loop early, {place}\n  \
             help: every rank must go through all {}",
            words::count(windows, "window")
        ),
        (_, Some(ending @ Ending::Signal(SIGKILL)), _) => {
            format!("{who} {ending} {place}\n  help: the system does that when memory runs out")
        }
        (_, Some(ending), _) => format!("{who} {ending} {place}"),
    };
    text += &logs.last_output(culprit);
    let is_other_cause = |&(n, other): &(usize, &Rank)| {
        n != culprit && fault(job, other).is_some_and(|(is_reaction, _)| !is_reaction)
    };
    let others = job.names(job.ranks.iter().enumerate().filter(is_other_cause).map(|(_, r)| r));
    if !others.is_empty() {
        text += &format!("\n  then also failed: {others}");
    }
    text
}

/// The error for a run that `mpiexec` ended with no rank having failed in a keeper's sight.
pub fn abort(job: &Job, mpiexec: Ending, logs: &Logs) -> String {
    // MPI_Abort has `mpiexec` kill all ranks at once. The caller is known only by what MPI prints.
    let caller = (0..job.ranks.len()).find(|&rank| logs.last_output(rank).contains("MPI_Abort"));
    if let Some(caller) = caller.or_else(|| logs.aborting_rank().filter(|&n| n < job.ranks.len())) {
        let rank = &job.ranks[caller];
        let (who, place) = (who(job, rank), job.place(rank));
        return format!("{who} called MPI_Abort {place}{}", logs.last_output(caller));
    }
    let silent = job.names(job.ranks.iter().filter(|rank| rank.host.is_none()));
    let running = job.names(job.ranks.iter().filter(|rank| rank.exit.is_none()));
    let when = match (silent.is_empty(), running.is_empty()) {
        (false, _) => format!("without having started {silent}"),
        (true, false) => format!("before {running} had ended"),
        (true, true) => "after every program had ended".into(),
    };
    format!("mpiexec {mpiexec} {when}{}", logs.last_of_mpiexec())
}

fn who(job: &Job, rank: &Rank) -> String {
    let name = format!("block `{}`, rank {}", job.block(rank).name, rank.index);
    let mut hosts = job.ranks.iter().filter_map(|rank| rank.host.as_ref());
    match &rank.host {
        Some(host) if hosts.any(|other| other != host) => format!("{name} on {host},"),
        _ => name + ",",
    }
}
