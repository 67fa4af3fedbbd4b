//! A job that stands still: saying who waits for whom, and telling a hang from a slow solver.
//! A run is ended only when no rank can move, or when a block has not joined within the limit.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use seamline_case::status::{Hold, Stage, Wait};

use super::job::{Job, Rank};
use super::outlook::outlook;
use crate::hub::Hub;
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
    /// Whether the hub has been told that the ranks it holds keep others from going on.
    has_given_way: bool,
}

impl Stalls {
    pub fn new(join_limit: Option<Duration>) -> Self {
        let (started, thresholds) = (Instant::now(), [NOTICE; 3]);
        Self {
            join_limit,
            started,
            first_join: None,
            all_finished: None,
            thresholds,
            has_given_way: false,
        }
    }

    /// Weighs the job, keeps the hub in the picture, and `say`s what the user should know.
    /// Gives the reason if the run must be ended.
    pub fn review(
        &mut self,
        job: &Job,
        hub: Option<&Hub>,
        say: impl FnOnce(&str),
    ) -> Option<String> {
        if let Some(hub) = hub {
            hub.observe(outlook(job));
            let is_still = |rank: &Rank| is_stuck(job, rank) || is_held(rank) || is_finished(rank);
            let is_in_the_way = job.joining().all(is_still)
                && job.joining().any(is_held)
                && job.joining().any(|rank| is_stuck(job, rank));
            if is_in_the_way && !std::mem::replace(&mut self.has_given_way, true) {
                hub.give_way();
            }
            self.has_given_way &= is_in_the_way;
        }
        let hang = self.hang(job);
        if let Some(notice) = self.notice(job).filter(|_| hang.is_none()) {
            hub.inspect(|hub| hub.notice(&notice));
            say(&notice);
        }
        hang
    }

    fn hang(&mut self, job: &Job) -> Option<String> {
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
        let first = job.joining().find(|rank| is_stuck(job, rank))?;
        job.joining().all(|rank| is_stuck(job, rank) || is_finished(rank)).then(|| {
            format!(
                "the run hangs, since no rank can go on: {}\n  help: blocks must call their \
                 manual exchanges in the same order, and all ranks of a block must make the same calls",
                chain(job, first)
            )
        })
    }

    /// What the user should know of a long delay, if it is time to say it.
    fn notice(&mut self, job: &Job) -> Option<String> {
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
        let longest = job.joining().filter(|rank| !is_held(rank)).max_by_key(|rank| rank.waited)?;
        let delay = is_due(1, Duration::from_secs(longest.waited))?;
        Some(format!("after {delay}, {}", waits(job)))
    }
}

fn has_joined(rank: &Rank) -> bool {
    rank.state.stage > Some(Stage::Joining)
}

fn is_finished(rank: &Rank) -> bool {
    rank.state.stage == Some(Stage::Finished)
}

fn is_held(rank: &Rank) -> bool {
    rank.state.hold == Some(Hold::Gate)
}

fn is_stuck(job: &Job, rank: &Rank) -> bool {
    has_joined(rank) && !is_held(rank) && job.calm_seconds(rank) >= HUNG_SECONDS
}

/// What holds the job up, if something has for a second or so.
pub fn diagnosis(job: &Job) -> Option<String> {
    let is_lasting = |rank: &Rank| rank.changed.elapsed() >= Duration::from_secs(1);
    if !job.joining().all(has_joined) {
        return job.joining().any(is_lasting).then(|| absent(job));
    }
    let is_kept = |rank: &Rank| rank.waited > 0 || (is_held(rank) && is_lasting(rank));
    (job.joining().any(is_kept) && !job.joining().all(is_held)).then(|| waits(job))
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

/// Ranks of one block that wait for the same thing.
pub struct Group<'j> {
    pub ranks: Vec<&'j Rank>,
    pub wait: Wait,
}

impl Group<'_> {
    pub fn sentence(&self, job: &Job) -> String {
        let (names, first) = (job.names(self.ranks.iter().copied()), self.ranks[0]);
        format!("{names} {} {}", job.place(first), object(job, first, self.wait))
    }
}

/// The waits that have lasted so many seconds.
pub fn groups<'j>(job: &'j Job, seconds: u64) -> Vec<Group<'j>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for rank in job.joining().filter(|rank| rank.waited >= seconds && !is_held(rank)) {
        if let Some(wait) = rank.state.wait {
            groups
                .entry((rank.block, rank.state.hold, Wait { rank: None, ..wait }))
                .or_default()
                .push(rank);
        }
    }
    let group = |((.., wait), ranks): ((_, _, Wait), Vec<&'j Rank>)| {
        let is_one_peer = ranks.iter().all(|rank| rank.state.wait == ranks[0].state.wait);
        Group { wait: ranks[0].state.wait.filter(|_| is_one_peer).unwrap_or(wait), ranks }
    };
    groups.into_iter().map(group).collect()
}

/// Every wait in the job, and what the other ranks do.
fn waits(job: &Job) -> String {
    let is_busy = |rank: &Rank| rank.waited == 0 && !is_finished(rank) && !is_held(rank);
    let those = |what: &str, is_so: fn(&Rank) -> bool| match job
        .names(job.joining().filter(|rank| is_so(rank)))
    {
        names if names.is_empty() => names,
        names => format!("{what}: {names}"),
    };
    let others = [
        those("held for a command", is_held),
        those("busy in the solver", is_busy),
        those("finished", is_finished),
    ];
    let waits = words::list(groups(job, 1).iter().map(|group| group.sentence(job)));
    [waits].into_iter().chain(others).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ")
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
            format!("{} {} {}", job.names([*rank]), job.place(rank), object(job, rank, wait))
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
fn object(job: &Job, waiter: &Rank, wait: Wait) -> String {
    let peer = match (wait.block.and_then(|id| job.case.blocks.get(id.0)), wait.rank) {
        (Some(block), Some(rank)) if block.ranks > 1 => {
            format!(" for {} (rank {rank})", block.name)
        }
        (Some(block), _) => format!(" for {}", block.name),
        (None, _) => String::new(),
    };
    match wait.link.filter(|id| id.0 < job.case.links.len()) {
        Some(link) => format!("waits{peer} on {}", job.case.link_name(link)),
        None if waiter.state.hold.is_some() => format!("waits{peer} to catch up"),
        None => format!("waits{peer} in a ghost fill, a reduction or set-up"),
    }
}
