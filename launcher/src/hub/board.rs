//! All that the hub knows of the run at this moment, and the status that follows from it.

use std::collections::BTreeMap;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use seamline_case::{Case, LinkId, Param, Timeline};
use seamline_proto::host_name;
use seamline_proto::job::Declared;
use seamline_proto::v1::{self, Activity, Addresses, Reported, State, Status, Times, Update};

use super::Shared;
use super::fleet::Fleet;
use super::iterations::{Iterations, turn};
use super::pace::Pace;

/// What the supervisor sees on the ranks' pages.
#[derive(Default)]
pub struct Outlook {
    pub blocks: Vec<BlockOutlook>,
    pub waits: Vec<v1::Wait>,
    /// What holds the job up, if something does.
    pub diagnosis: String,
}

#[derive(Clone, Copy, Default)]
pub struct BlockOutlook {
    pub activity: Activity,
    /// The windows that all its ranks have behind them, once all have reached the first.
    pub done: Option<u64>,
    pub silent_seconds: f64,
    /// The time in long stretches that are not over yet, and so that no rank has counted.
    pub ongoing: Times,
}

#[derive(Default)]
pub struct BlockFacts {
    pub params: BTreeMap<String, Param>,
    /// Known once the block has started.
    pub fields: Option<Vec<v1::Field>>,
    reported: BTreeMap<String, Reported>,
}

pub struct Board {
    pub state: State,
    pub timeline: Timeline,
    pub pause_until: Option<Instant>,
    pub step_until: Option<u64>,
    pub stopped_at: Option<u64>,
    /// How the run ended.
    pub ending: Option<String>,
    pub pending: u32,
    pub blocks: Vec<BlockFacts>,
    groups: Vec<Iterations>,
    /// The bytes of each link, by route.
    bytes: Vec<BTreeMap<String, u64>>,
    pub outlook: Outlook,
    pub pace: Pace,
    pub addresses: Addresses,
    pub started: Instant,
    started_at: f64,
}

impl Board {
    pub fn new(case: &Case, addresses: Addresses) -> Self {
        let facts = |block: &seamline_case::Block| BlockFacts {
            params: block.params.clone(),
            ..BlockFacts::default()
        };
        Self {
            state: State::Starting,
            timeline: Timeline::of(&case.run),
            pause_until: None,
            step_until: None,
            stopped_at: None,
            ending: None,
            pending: 0,
            blocks: case.blocks.iter().map(facts).collect(),
            groups: case.iterations.iter().map(|group| Iterations::new(case, group)).collect(),
            bytes: vec![BTreeMap::new(); case.links.len()],
            outlook: Outlook::default(),
            pace: Pace::default(),
            addresses,
            started: Instant::now(),
            started_at: SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .unwrap_or_default()
                .as_secs_f64(),
        }
    }

    pub fn declare(&mut self, block: usize, Declared { fields, flows }: Declared) {
        self.blocks[block].fields = Some(fields);
        for flow in flows {
            if let Some(routes) = self.bytes.get_mut(flow.link as usize) {
                routes.insert(flow.route, flow.bytes);
            }
        }
    }

    pub fn report(&mut self, block: usize, block_name: &str, update: &Update) {
        for series in &update.series {
            self.groups.iter_mut().for_each(|group| group.note(series));
            let name = series.name.get(block_name.len() + 1..).unwrap_or_default().to_owned();
            if let Some((&value, &window)) = series.values.last().zip(series.windows.last()) {
                self.blocks[block].reported.insert(name.clone(), Reported { name, value, window });
            }
        }
    }

    /// The windows that a block has behind it. Agents know that sooner, and keepers after a crash.
    fn done(&self, fleet: &Fleet, block: usize) -> Option<u64> {
        fleet.rear(Some(block)).max(self.outlook.blocks.get(block).and_then(|outlook| outlook.done))
    }

    /// Whether the ranks run, though the hub has no hold on them.
    pub fn is_adrift(&self, fleet: &Fleet) -> bool {
        fleet.is_broken
            || (!fleet.is_assembled()
                && self.outlook.blocks.iter().any(|block| block.done.is_some()))
    }

    fn block(&self, case: &Case, fleet: &Fleet, id: usize) -> v1::Block {
        let (block, facts) = (&case.blocks[id], &self.blocks[id]);
        let outlook = self.outlook.blocks.get(id).copied().unwrap_or_default();
        let mut times = outlook.ongoing;
        let ranks = fleet.ranks(id) as f64;
        for sum in fleet
            .agents
            .iter()
            .filter(|agent| agent.block == id)
            .filter_map(|agent| agent.measures.times)
        {
            times.computing += sum.computing / ranks;
            times.exchanging += sum.exchanging / ranks;
            times.waiting += sum.waiting / ranks;
            times.paused += sum.paused / ranks;
            times.computing_most =
                times.computing_most.max(outlook.ongoing.computing_most + sum.computing_most);
        }
        // The pages are looked at only now and then, and the hub knows some things better.
        let activity = match (self.state, outlook.activity) {
            (State::Finished | State::Stopped, _) => Activity::Finished,
            (_, seen @ (Activity::Finished | Activity::Failed)) => seen,
            (State::Paused, _) if block.joins => Activity::Paused,
            (State::Running, Activity::Unspecified | Activity::Starting) => Activity::Computing,
            (State::Running, Activity::Paused) if self.pending == 0 => Activity::Computing,
            (_, Activity::Unspecified) => Activity::Starting,
            (_, seen) => seen,
        };
        let is_silent =
            matches!(activity, Activity::Computing | Activity::Starting) && !self.state.is_final();
        v1::Block {
            name: block.name.clone(),
            ranks: fleet.sizes.get(id).copied().filter(|_| block.joins).unwrap_or(block.ranks)
                as u32,
            joins: block.joins,
            phase: case.schedule.phases[id] as u32 + 1,
            turn: turn(case, id),
            activity: activity.into(),
            window: self.done(fleet, id).unwrap_or(0),
            silent_seconds: if is_silent { outlook.silent_seconds } else { 0.0 },
            params: facts.params.iter().map(|(name, value)| (name.clone(), value.into())).collect(),
            reported: facts.reported.values().cloned().collect(),
            times: Some(times),
        }
    }

    fn links(&self, case: &Case, fleet: &Fleet) -> Vec<v1::Link> {
        let link = |(id, link): (usize, &seamline_case::Link)| v1::Link {
            name: case.link_name(LinkId(id)),
            from_block: case.blocks[link.from.block.0].name.clone(),
            from_field: link.from.field.clone(),
            to_block: case.blocks[link.to.block.0].name.clone(),
            to_field: link.to.field.clone(),
            timing: link.timing.name().into(),
            bytes: self.bytes[id].clone(),
            ..v1::Link::default()
        };
        let mut links: Vec<_> = case.links.iter().enumerate().map(link).collect();
        for time in fleet.agents.iter().flat_map(|agent| &agent.measures.links) {
            let Some(link) = links.get_mut(time.link as usize) else { continue };
            link.exchanges = link.exchanges.max(time.exchanges);
            link.moving_seconds = link.moving_seconds.max(time.moving);
            link.waiting_seconds = link.waiting_seconds.max(time.waiting);
        }
        links
    }
}

impl Shared {
    /// How the run ended, in few enough words for the trailer of a reply.
    pub fn ending(&self) -> Option<String> {
        self.board().ending.as_ref().map(|ending| console::truncate_str(ending, 1000, "…").into())
    }

    pub fn timeline(&self) -> Timeline {
        self.board().timeline
    }

    /// The windows that every rank has behind it.
    pub fn window(&self) -> u64 {
        let (board, fleet) = (self.board(), self.fleet.borrow());
        let joining = (0..).zip(&self.case.blocks).filter(|(_, block)| block.joins);
        joining.map(|(id, _)| board.done(&fleet, id).unwrap_or(0)).min().unwrap_or(0)
    }

    pub fn status(&self) -> Status {
        let (case, window) = (&self.case, self.window());
        let (board, fleet) = (self.board(), self.fleet.borrow());
        let is_adrift = board.is_adrift(&fleet) && !board.state.is_final();
        let is_moving = matches!(board.state, State::Starting | State::Running);
        let usual = board.pace.seconds_for(3).unwrap_or(0.0).max(5.0);
        let is_stalled =
            is_moving && board.outlook.blocks.iter().any(|block| block.silent_seconds > usual);
        let diagnosis = match &board.ending {
            Some(ending) => ending.clone(),
            None if is_adrift && board.outlook.diagnosis.is_empty() => ADRIFT.into(),
            None if is_moving => board.outlook.diagnosis.clone(),
            None => String::new(),
        };
        Status {
            state: if is_adrift { State::Running } else { board.state }.into(),
            window,
            windows: board.timeline.windows(),
            window_length: board.timeline.window(),
            time: board.timeline.time_after(window),
            end: board.timeline.end(),
            case_file: case.path().file_name().unwrap_or_default().to_string_lossy().into(),
            host: host_name(),
            started_at: board.started_at,
            elapsed_seconds: board.started.elapsed().as_secs_f64(),
            seconds_left: board
                .pace
                .seconds_for(board.timeline.windows().saturating_sub(window))
                .filter(|_| !board.state.is_final() && !is_stalled),
            pause_seconds_left: board
                .pause_until
                .map(|until| until.saturating_duration_since(Instant::now()).as_secs_f64()),
            step_until: board.step_until.filter(|_| is_moving),
            pending: board.pending,
            blocks: (0..case.blocks.len()).map(|id| board.block(case, &fleet, id)).collect(),
            links: board.links(case, &fleet),
            groups: board.groups.iter().map(|counted| counted.group.clone()).collect(),
            waits: if is_moving { board.outlook.waits.clone() } else { Vec::new() },
            diagnosis,
            addresses: Some(board.addresses.clone()),
        }
    }
}

pub const ADRIFT: &str =
    "the job cannot be steered, since some of its ranks are out of the hub's reach";
