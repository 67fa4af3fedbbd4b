//! Which cores a rank gets. The ranks of a node divide all usable cores among them, so that a
//! solver with threads of its own finds room, and no core lies idle beside a crowded one.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::{iter, thread};

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::launch::Launch;

/// A run's hold on this machine's cores. A second run that finds them held stays unbound.
/// The locks are advisory, on the kernel's own folders, so they leave nothing behind.
pub struct Claim {
    _locks: Vec<File>,
}

impl Claim {
    pub fn take() -> Option<Self> {
        let mut locks = Vec::new();
        for cpu in cores(&allowed()).iter().map(|core| core[0]) {
            let Ok(folder) = File::open(format!("/sys/devices/system/cpu/cpu{cpu}")) else { break };
            if let Err(TryLockError::WouldBlock) = folder.try_lock() {
                return None;
            }
            locks.push(folder);
        }
        Some(Self { _locks: locks })
    }
}

/// How many CPUs this process can keep busy, by its affinity mask and its container's quota.
pub fn usable() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// The CPUs of one of `ranks` ranks on this node, if binding does no harm.
pub fn share(launch: &Launch, (rank, ranks): (usize, usize)) -> Option<Vec<usize>> {
    let cpus = allowed();
    // A quota below the mask means that strangers share these cores.
    if usable() < cpus.len() {
        return None;
    }
    let programs = launch.programs.iter();
    let threads: Vec<_> = if ranks == launch.ranks() {
        programs.flat_map(|program| iter::repeat_n(program.threads, program.ranks)).collect()
    } else {
        // Which blocks the other ranks of this node belong to is not known here.
        vec![programs.map(|program| program.threads).max()?; ranks]
    };
    let cores = cores(&cpus);
    let hardware_threads: Vec<_> = cores.iter().flatten().map(|&cpu| vec![cpu]).collect();
    divide(&cores, &threads, rank).or_else(|| divide(&hardware_threads, &threads, rank))
}

/// Runs `start` bound to `cpus`, which a process that it starts inherits.
pub fn bound_to<T>(cpus: Option<Vec<usize>>, start: impl FnOnce() -> T) -> T {
    let (Some(cpus), Ok(before)) = (cpus, sched_getaffinity(None)) else { return start() };
    let mut mask = CpuSet::new();
    cpus.into_iter().for_each(|cpu| mask.set(cpu));
    // Binding is only for speed, so a refusal is no error.
    let _ = sched_setaffinity(None, &mask);
    let started = start();
    let _ = sched_setaffinity(None, &before);
    started
}

/// Each rank gets a unit for each thread. Those that state no number share what is left.
fn divide(units: &[Vec<usize>], threads: &[Option<usize>], rank: usize) -> Option<Vec<usize>> {
    let mut sizes: Vec<_> = threads.iter().map(|threads| threads.unwrap_or(1)).collect();
    let spare = units.len().checked_sub(sizes.iter().sum())?;
    let all_stated = threads.iter().all(Option::is_some);
    let takers = (0..threads.len()).filter(|&rank| all_stated || threads[rank].is_none());
    takers.cycle().take(spare).for_each(|rank| sizes[rank] += 1);
    let size = *sizes.get(rank)?;
    Some(units[sizes[..rank].iter().sum()..][..size].concat())
}

fn allowed() -> Vec<usize> {
    let mask = sched_getaffinity(None).unwrap_or_default();
    (0..CpuSet::MAX_CPU).filter(|&cpu| mask.is_set(cpu)).collect()
}

/// The CPUs grouped by physical core, socket after socket.
fn cores(cpus: &[usize]) -> Vec<Vec<usize>> {
    let mut cores = BTreeMap::<_, Vec<_>>::new();
    for &cpu in cpus {
        let first_in = |file| {
            let text =
                fs::read_to_string(format!("/sys/devices/system/cpu/cpu{cpu}/topology/{file}"));
            text.ok()?.split([',', '-', '\n']).next()?.parse::<usize>().ok()
        };
        let core =
            (first_in("physical_package_id"), first_in("thread_siblings_list").unwrap_or(cpu));
        cores.entry(core).or_default().push(cpu);
    }
    cores.into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::divide;

    fn shares(threads: &[Option<usize>]) -> Option<Vec<Vec<usize>>> {
        let cores: Vec<_> = (0..4).map(|core| vec![core, core + 4]).collect();
        (0..threads.len()).map(|rank| divide(&cores, threads, rank)).collect()
    }

    #[test]
    fn ranks_divide_all_cores_and_keep_siblings_together() {
        assert_eq!(shares(&[None, None]).unwrap(), [[0, 4, 1, 5], [2, 6, 3, 7]]);
        assert_eq!(shares(&[Some(1), None]).unwrap(), [&[0, 4][..], &[1, 5, 2, 6, 3, 7]]);
        assert_eq!(shares(&[Some(2), Some(1)]).unwrap(), [&[0, 4, 1, 5, 2, 6][..], &[3, 7]]);
    }

    #[test]
    fn ranks_that_do_not_fit_get_no_share() {
        assert_eq!(shares(&[Some(4), None]), None);
        assert_eq!(shares(&[None; 5]), None);
    }
}
