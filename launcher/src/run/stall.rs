//! A job that stands still: saying who waits for whom, and telling a hang from a slow solver.
//! A run is ended only when no rank can move, or when a block has not joined within the limit.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use seamline_case::status::{Stage, Wait};

use super::job::{Job, Rank};
use crate::words;

/// The first wait that is worth a notice.
const NOTICE: Duration = Duration::from_secs(10);
/// Each notice of a kind makes the next one need a wait this many times as long.
const BACK_OFF: u32 = 4;
/// The seconds that every rank must wait, with nothing changing, for the job to count as hung.
const HUNG_SECONDS: u64 = 5;

pub struct Stalls {
    join_limit: Option<Duration>,
    started: Instant,
    first_join: Option<Instant>,
    all_finished: Option<Instant>,
    /// How long a delay in joining, in a wait and in exiting must be for the next notice.
    thresholds: [Duration; 3],
}

impl Stalls {
    pub fn new(join_limit: Option<Duration>) -> Self {
        let (started, thresholds) = (Instant::now(), [NOTICE; 3]);
        Self { join_limit, started, first_join: None, all_finished: None, thresholds }
    }

    /// Why the run must be ended, if it must.
    pub fn hang(&mut self, job: &Job) -> Option<String> {
        if job.joining().any(|rank| rank.state.stage == Some(Stage::Joining)) {
            let waited = self.first_join.get_or_insert_with(Instant::now).elapsed();
            if let Some(limit) = self.join_limit.filter(|&limit| waited > limit) {
                return Some(format!(
                    "after {}, {}\n  help: a program that never calls Seamline needs \
                     joins = false, and one that is slow to start needs a longer --join-timeout",
                    words::duration(limit),
                    absent(job)
                ));
            }
        }
        let is_finished = |rank: &Rank| rank.state.stage == Some(Stage::Finished);
        let is_stuck = |rank: &Rank| has_joined(rank) && job.calm_seconds(rank) >= HUNG_SECONDS;
        let first = job.joining().find(|rank| is_stuck(rank))?;
        job.joining().all(|rank| is_stuck(rank) || is_finished(rank)).then(|| {
            format!(
                "the run hangs, since no rank can go on: {}\n  help: blocks must call their \
                 manual exchanges in the same order, and all ranks of a block must make the same calls",
                chain(job, first)
            )
        })
    }

    /// What the user should know of a long delay, if it is time to say it.
    pub fn notice(&mut self, job: &Job) -> Option<String> {
        let mut is_due = |kind: usize, delay: Duration| {
            let is_due = delay >= self.thresholds[kind];
            if is_due {
                self.thresholds[kind] = delay * BACK_OFF;
            }
            is_due.then(|| words::duration(delay))
        };
        if !job.joining().all(has_joined) {
            let delay = is_due(0, self.started.elapsed())?;
            let limit = self.join_limit.filter(|_| self.first_join.is_some());
            let limit = limit.map(|limit| format!(" (the limit is {})", words::duration(limit)));
            return Some(format!("after {delay}, {}{}", absent(job), limit.unwrap_or_default()));
        }
        if job.joining().all(|rank| rank.state.stage == Some(Stage::Finished)) {
            let delay = is_due(2, self.all_finished.get_or_insert_with(Instant::now).elapsed())?;
            let running = job.names(job.ranks.iter().filter(|rank| rank.exit.is_none()));
            let running = if running.is_empty() { "mpiexec" } else { &running };
            return Some(format!("{delay} after the last window, still running: {running}"));
        }
        let longest = job.joining().max_by_key(|rank| rank.waited)?;
        let delay = is_due(1, Duration::from_secs(longest.waited))?;
        Some(format!("after {delay}, {}", waits(job)))
    }
}

fn has_joined(rank: &Rank) -> bool {
    rank.state.stage > Some(Stage::Joining)
}

/// Who keeps the others from joining.
fn absent(job: &Job) -> String {
    let silent = job.names(job.ranks.iter().filter(|rank| rank.host.is_none()));
    let late = job.names(job.joining().filter(|rank| rank.state.stage.is_none()));
    let others = job.names(job.ranks.iter().filter(|rank| !job.block(rank).joins));
    let waiting = job.names(job.joining().filter(|rank| rank.state.stage == Some(Stage::Joining)));
    if !silent.is_empty() {
        format!("mpiexec has not started {silent}")
    } else if !late.is_empty() {
        format!("there is no call of join from {late}")
    } else if !others.is_empty() {
        format!("join has not returned in {waiting}; it needs {others} to call MPI_Init too")
    } else {
        format!("join has not returned in {waiting}")
    }
}

/// Every wait in the job, with the ranks of a block that wait for the same thing taken together.
fn waits(job: &Job) -> String {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for rank in job.joining().filter(|rank| rank.waited > 0) {
        if let Some(wait) = rank.state.wait {
            groups.entry((rank.block, Wait { rank: None, ..wait })).or_default().push(rank);
        }
    }
    let clauses = groups.into_iter().map(|((_, wait), ranks)| {
        let wait = if let [only] = ranks[..] { only.state.wait.unwrap_or(wait) } else { wait };
        format!(
            "{} {} {}",
            job.names(ranks.iter().copied()),
            job.place(ranks[0]),
            object(job, wait)
        )
    });
    let mut text = words::list(clauses);
    let is_busy = |r: &&Rank| r.waited == 0 && r.state.stage != Some(Stage::Finished);
    let busy = job.names(job.joining().filter(is_busy));
    if !busy.is_empty() {
        text += &format!("; busy in the solver: {busy}");
    }
    let finished = job.names(job.joining().filter(|r| r.state.stage == Some(Stage::Finished)));
    if !finished.is_empty() {
        text += &format!("; finished: {finished}");
    }
    text
}

/// Follows the waits from `first` until they close a cycle or reach a rank that has finished.
fn chain<'j>(job: &'j Job, first: &'j Rank) -> String {
    let mut path = vec![first];
    let mut seen = BTreeMap::from([((first.block, first.index), 0)]);
    while let Some(next) = awaited(job, path[path.len() - 1]) {
        if let Some(start) = seen.insert((next.block, next.index), path.len()) {
            path.drain(..start);
            break;
        }
        path.push(next);
    }
    let clause = |rank: &&Rank| match rank.state.wait {
        Some(wait) if rank.state.stage != Some(Stage::Finished) => {
            format!("{} {} {}", job.names([*rank]), job.place(rank), object(job, wait))
        }
        _ => format!("{} has finished", job.names([*rank])),
    };
    // A wait that names no peer leads nowhere, and then all waits together say more.
    let last = path[path.len() - 1];
    match awaited(job, last) {
        None if path.len() == 1 || last.state.stage != Some(Stage::Finished) => waits(job),
        _ => words::list(path.iter().map(clause)),
    }
}

/// The rank that `rank` waits for, or one that stands for it.
fn awaited<'j>(job: &'j Job, rank: &Rank) -> Option<&'j Rank> {
    let wait = rank.state.wait.filter(|_| rank.state.stage != Some(Stage::Finished))?;
    let block = wait.block?;
    let first = job.ranks.partition_point(|rank| rank.block < block);
    let peers = &job.ranks[first..][..job.case.blocks.get(block.0)?.ranks];
    match wait.rank {
        Some(index) => peers.get(index),
        None => peers.iter().find(|peer| peer.state.wait != Some(wait)),
    }
}

/// `waits for wall (rank 1) on link 2 (wall.p -> fluid.p)`.
fn object(job: &Job, wait: Wait) -> String {
    let peer = match (wait.block.and_then(|id| job.case.blocks.get(id.0)), wait.rank) {
        (Some(block), Some(rank)) if block.ranks > 1 => {
            format!(" for {} (rank {rank})", block.name)
        }
        (Some(block), _) => format!(" for {}", block.name),
        (None, _) => String::new(),
    };
    match wait.link.filter(|id| id.0 < job.case.links.len()) {
        Some(link) => format!("waits{peer} on {}", job.case.link_name(link)),
        None => format!("waits{peer} in a ghost fill, a reduction or set-up"),
    }
}
