//! `seamline serve`: the hub for a job that the user starts. The job's agents stand in for keepers,
//! so waits and hangs are explained as in `run`; its output and its processes stay the user's.

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Result;
use seamline_case::status::LOOK;
use seamline_case::{BLOCK_VAR, CASE_VAR, Case, SET_VAR};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::job::Job;
use super::outlook::outlook;
use super::stall::Stalls;
use super::{directory, verdict};
use crate::family::Ending;
use crate::hub::{self, Hub, Told};
use crate::wire::Event;
use crate::words;

/// How long after the first loss the other agents have to say what they know.
const LAST_WORDS: Duration = Duration::from_millis(1500);

fn say(text: &str) {
    use std::io::Write;
    // A reader that has gone is no reason to leave the job without its hub.
    let _ = writeln!(std::io::stderr(), "{text}");
}

pub fn serve(case: &Case, overrides: &[String], options: &hub::Options) -> Result<ExitCode> {
    let signal = Arc::new(AtomicUsize::new(0));
    for number in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register_usize(number, signal.clone(), number as usize)?;
    }
    let (directory, script) = super::take_directory(case, options)?;
    let hub = Hub::start(case, overrides, options, script, true)?;
    directory.notes().iter().for_each(|note| say(&format!("seamline: {note}")));
    let settings = [(CASE_VAR, case.path().display().to_string()), (SET_VAR, overrides.join("\n"))];
    let settings = settings
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(key, value)| format!("{key}={} ", words::shell([value])));
    say(&format!(
        "seamline: serving {}{}; start the job with {}{BLOCK_VAR}=NAME for each block",
        directory::shown(&case.run.output),
        hub.address.tcp.as_ref().map_or(String::new(), |tcp| format!(", and at {tcp} with TLS")),
        settings.collect::<String>()
    ));

    let outcome = match attend(case, &hub, &signal) {
        Ok(text) => (true, text, ExitCode::SUCCESS),
        Err(text) if signal.load(Relaxed) == 0 => (false, text, ExitCode::FAILURE),
        Err(text) => (false, text, Ending::Signal(signal.load(Relaxed) as i32).code()),
    };
    say(&format!("{}: {}", if outcome.0 { "seamline" } else { "error" }, outcome.1));
    hub.conclude(outcome.0, &outcome.1);
    Ok(outcome.2)
}

/// Follows one job, and says how it ended.
fn attend(case: &Case, hub: &Hub, signal: &AtomicUsize) -> Result<String, String> {
    let hear = || match signal.load(Relaxed) {
        0 => Ok(hub.told.recv_timeout(LOOK).ok()),
        _ => Err("the hub was interrupted".to_owned()),
    };
    let mut case = case.clone();
    loop {
        match hear()? {
            Some(Told::Say(text)) => say(&format!("seamline: {text}")),
            Some(Told::Refused(why)) => {
                // Each of the job's agents should get the reason, and not a closed door.
                std::thread::sleep(LOOK);
                return Err(why);
            }
            Some(Told::Attached(sizes)) => {
                break case
                    .blocks
                    .iter_mut()
                    .zip(sizes)
                    .for_each(|(block, size)| block.ranks = size);
            }
            _ => {}
        }
    }
    say(&format!("seamline: attached to {}", words::summary(&case)));
    let (mut job, mut stalls, started) = (Job::new(&case), Stalls::new(None), Instant::now());
    job.ranks.iter_mut().for_each(|rank| rank.host = Some(String::new()));
    let (mut present, mut reviewed) = (job.ranks.len(), started);
    let (mut lost, mut trouble, mut fatal) = (Vec::new(), None, None);
    while present > 0 && trouble.is_none_or(|since: Instant| since.elapsed() < LAST_WORDS) {
        let mut why = None;
        match hear()? {
            Some(Told::Say(text)) => say(&format!("seamline: {text}")),
            Some(Told::Fatal(text)) => why = Some(text),
            Some(Told::Sign(rank, sign)) => job.update(rank, Event::Sign(sign)),
            Some(Told::Left { ranks, host, in_good_order }) => {
                present -= ranks.len();
                for rank in ranks {
                    job.ranks[rank].host = Some(host.clone());
                    match in_good_order {
                        true => job.finish(rank),
                        false => lost.push(rank),
                    }
                }
            }
            Some(Told::Attached(_) | Told::Refused(_)) | None => {}
        }
        if reviewed.elapsed() >= LOOK && trouble.is_none() {
            reviewed = Instant::now();
            why = why.or_else(|| {
                stalls.review(&job, Some(hub), |notice| say(&format!("seamline: {notice}")))
            });
        }
        if let Some(why) = why {
            hub.abort(fatal.get_or_insert(why));
        }
        if fatal.is_some() || !lost.is_empty() {
            trouble.get_or_insert_with(Instant::now);
        }
    }
    job.windows = hub.windows();
    hub.observe(outlook(&job));
    match (fatal, verdict::culprit(&job), lost.first()) {
        (Some(why), ..) => Err(why),
        (_, Some(culprit), _) => Err(verdict::blame(&job, culprit, "")),
        (.., Some(&first)) => Err(format!(
            "the job has gone without finishing, {} first, {}\n  help: the output of mpiexec has the cause",
            job.names([&job.ranks[first]]),
            job.place(&job.ranks[first])
        )),
        _ => Ok(verdict::success(&job, hub.stopped_at(), started.elapsed())),
    }
}
