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

/// The words for a run that ended well, or was stopped after so many windows.
pub fn success(job: &Job, stopped_at: Option<u64>, time: Duration) -> String {
    let (windows, time) = (words::count(job.windows, "window"), words::duration(time));
    match stopped_at {
        Some(done) => format!("stopped after {done} of {windows} in {time}"),
        None => format!("finished {windows} in {time}"),
    }
}

/// The error for a run that `culprit` brought down.
pub fn blame(job: &Job, culprit: usize, last_output: &str) -> String {
    let rank = &job.ranks[culprit];
    let (who, place) = (who(job, rank), job.place(rank));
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
        (None, Some(Ending::SUCCESS), Some(Stage::Over)) => {
            format!("{who} went through all its windows, but exited without calling finish")
        }
        (_, None | Some(Ending::SUCCESS), Some(Stage::Setup)) => format!(
            "{who} left its time loop early, {place}\n  help: it must call `start`, or loop over `steps`"
        ),
        (_, None | Some(Ending::SUCCESS), _) => format!(
            "{who} left its time loop early, {place}\n  \
             help: every rank must go through all {}",
            words::count(job.windows, "window")
        ),
        (_, Some(ending @ Ending::Signal(SIGKILL)), _) => {
            format!("{who} {ending} {place}\n  help: the system does that when memory runs out")
        }
        (Some((Cause::LeftEarly, _)), Some(ending), Some(Stage::Running)) => {
            format!("{who} {ending} {place}, having left its time loop")
        }
        (_, Some(ending), _) => format!("{who} {ending} {place}"),
    };
    text += last_output;
    let is_other_cause = |&(n, other): &(usize, &Rank)| {
        n != culprit && fault(job, other).is_some_and(|(is_reaction, _)| !is_reaction)
    };
    let others = job.names(job.ranks.iter().enumerate().filter(is_other_cause).map(|(_, r)| r));
    if !others.is_empty() {
        text += &format!("\n  then also failed: {others}");
    }
    text
}

/// Whether a line of a rank is MPICH's note that the rank has called `MPI_Abort`.
/// That call has `mpiexec` kill all ranks at once, so its caller is known only by what MPI prints.
pub fn is_abort(line: &str) -> bool {
    line.contains("application called MPI_Abort(")
}

/// The rank that has called `MPI_Abort`, if a line of Open MPI's `mpiexec` says so.
pub fn aborter(line: &str) -> Option<usize> {
    let rest = line.strip_prefix("MPI_ABORT was invoked on rank ")?;
    rest.strip_suffix(" in communicator MPI_COMM_WORLD")?.parse().ok()
}

/// The error for a run that `caller` ended with `MPI_Abort`.
pub fn abort(job: &Job, caller: usize, logs: &Logs) -> String {
    let rank = &job.ranks[caller];
    format!("{} called MPI_Abort {}{}", who(job, rank), job.place(rank), logs.last_output(caller))
}

/// The error for a run that `mpiexec` ended with no rank to blame.
pub fn unexplained(job: &Job, mpiexec: Ending, logs: &Logs) -> String {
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
    let mut hosts =
        job.ranks.iter().filter_map(|rank| rank.host.as_ref().filter(|host| !host.is_empty()));
    match &rank.host {
        Some(host) if !host.is_empty() && hosts.any(|other| other != host) => {
            format!("{name} on {host},")
        }
        _ => name + ",",
    }
}
