//! What the pages of the ranks say, in the form in which the hub shows it.

use seamline_case::status::{Hold, Stage};
use seamline_proto::v1::{self, Activity};

use super::job::{Job, Rank};
use super::{stall, verdict};
use crate::hub::{BlockOutlook, Outlook};

fn activity(job: &Job, rank: &Rank) -> Activity {
    let state = &rank.state;
    match state.stage {
        _ if verdict::fault(job, rank).is_some_and(|(is_reaction, _)| !is_reaction) => {
            Activity::Failed
        }
        _ if rank.exit.is_some() => Activity::Finished,
        Some(Stage::Finished) => Activity::Finished,
        _ if state.hold == Some(Hold::Gate) => Activity::Paused,
        _ if state.wait.is_some() || rank.failure.is_some() => Activity::Waiting,
        Some(Stage::Running | Stage::Over) => Activity::Computing,
        _ if !job.block(rank).joins => Activity::Computing,
        _ => Activity::Starting,
    }
}

fn block(job: &Job, ranks: &[Rank]) -> BlockOutlook {
    use Activity::{Computing, Failed, Finished, Paused, Starting, Waiting};
    let is_any = |wanted: &Activity| ranks.iter().any(|rank| activity(job, rank) == *wanted);
    let busy = ranks.iter().filter(|rank| {
        job.block(rank).joins && matches!(activity(job, rank), Computing | Starting)
    });
    let mut ongoing = v1::Times::default();
    for rank in ranks.iter().filter(|rank| rank.state.stage == Some(Stage::Running)) {
        let seconds = Some(rank.changed.elapsed().as_secs_f64())
            .filter(|&seconds| seconds >= 1.0)
            .unwrap_or(0.0);
        let total = match activity(job, rank) {
            Waiting => &mut ongoing.waiting,
            Paused => &mut ongoing.paused,
            _ => {
                ongoing.computing_most = ongoing.computing_most.max(seconds);
                &mut ongoing.computing
            }
        };
        *total += seconds / ranks.len() as f64;
    }
    BlockOutlook {
        ongoing,
        activity: [Failed, Starting, Computing, Waiting, Paused]
            .into_iter()
            .find(is_any)
            .unwrap_or(Finished),
        done: ranks.iter().map(Rank::windows_done).min().flatten(),
        silent_seconds: busy.map(|rank| rank.changed.elapsed().as_secs_f64()).fold(0.0, f64::max),
    }
}

pub fn outlook(job: &Job) -> Outlook {
    let mut blocks = vec![BlockOutlook::default(); job.case.blocks.len()];
    for ranks in job.ranks.chunk_by(|a, b| a.block == b.block) {
        blocks[ranks[0].block.0] = block(job, ranks);
    }
    let waits = stall::groups(job, 0).into_iter().map(|group| v1::Wait {
        block: job.block(group.ranks[0]).name.clone(),
        ranks: group.ranks.len() as u32,
        for_block: group
            .wait
            .block
            .and_then(|id| job.case.blocks.get(id.0))
            .map(|block| block.name.clone())
            .unwrap_or_default(),
        link: group
            .wait
            .link
            .filter(|id| id.0 < job.case.links.len())
            .map(|id| job.case.link_name(id))
            .unwrap_or_default(),
        seconds: group.ranks.iter().map(|rank| rank.waited).max().unwrap_or(0) as f64,
        text: group.sentence(job),
    });
    Outlook { blocks, waits: waits.collect(), diagnosis: stall::diagnosis(job).unwrap_or_default() }
}
