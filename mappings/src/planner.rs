//! The planner: one rank's state machine, without I/O. Messages in, messages out, at last plans.
//!
//! Receivers do the planning. In the first two rounds custom maps and directories of ids tell them
//! what they want; in the third they tell each sender its pieces.
//! A sender therefore needs no floor plan but its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use seamline_blocks::{Alignment, Centring, FloorPlan, Index, Rank, Region};
use serde::{Deserialize, Serialize};

use crate::atlas::Atlas;
use crate::custom::{Answer, CustomMap, gather};
use crate::demand::Wants;
use crate::directory::{Directory, Entry, Reply, replies};
use crate::error::PlanError;
use crate::footprint::Footprint;
use crate::index_map::IndexMap;
use crate::intake::intakes;
use crate::link::{End, Link, Map, Writes};
use crate::plan::{Coverage, Intake, Piece, Plan};

/// The links into one storage of this rank's block.
#[derive(Debug, Default)]
pub struct Inflow {
    /// The links, in the order of the case file.
    pub links: Vec<Link>,
    /// Items that links planned earlier write, by [`array_key`](crate::array_key).
    pub reserved: Option<Footprint>,
}

/// What one planner tells another about one link or directory.
#[derive(Debug, Serialize, Deserialize)]
pub struct Message {
    about: usize,
    body: Body,
}

#[derive(Debug, Serialize, Deserialize)]
enum Body {
    Answer(Answer),
    Entry(Entry),
    Reply(Reply),
    Request(Arc<Vec<Piece>>),
}

/// Messages by the rank that they go to, or came from.
pub type Mail = BTreeMap<Rank, Vec<Message>>;

/// What a planner needs next. All ranks take the same number of steps.
#[derive(Debug)]
pub enum Step {
    /// Deliver this mail, and step again with what arrives.
    Send(Mail),
    /// The plan of each link that this rank receives over or sends anything over.
    Done(BTreeMap<usize, Plan>),
}

/// One rank's share of planning a set of links.
#[derive(Debug)]
pub struct Planner<'a> {
    rank: Rank,
    inflows: Vec<Inflow>,
    custom: Vec<(Link, &'a CustomMap)>,
    directories: BTreeMap<usize, Directory>,
    answers: FxHashMap<usize, Vec<Answer>>,
    plans: BTreeMap<usize, Plan>,
    round: u8,
}

impl<'a> Planner<'a> {
    /// A planner for the links into this rank's block, and for each link, into it or out of it,
    /// whose custom map the block registered.
    pub fn new(rank: Rank, inflows: Vec<Inflow>, custom: Vec<(Link, &'a CustomMap)>) -> Self {
        let (directories, answers, plans) = Default::default();
        Self { rank, inflows, custom, directories, answers, plans, round: 0 }
    }

    /// A planner for links whose receivers have worked out what they take, and need only say so.
    pub fn of_intakes(rank: Rank, intakes: impl IntoIterator<Item = (usize, Intake)>) -> Self {
        let plan = |(id, intake)| (id, Plan { intake: Arc::new(intake), ..Plan::default() });
        Self {
            plans: intakes.into_iter().map(plan).collect(),
            round: 2,
            ..Self::new(rank, Vec::new(), Vec::new())
        }
    }

    /// Adds the directories that this rank has a part in, by the number that all ranks know them by.
    pub fn with_directories(self, directories: BTreeMap<usize, Directory>) -> Self {
        Self { directories, ..self }
    }

    /// Takes the mail of the last round, which is none at first.
    pub fn step(&mut self, mail: Mail) -> Result<Step, PlanError> {
        let mut entries = BTreeMap::<_, Vec<_>>::new();
        let mut replied = FxHashMap::<_, BTreeMap<_, _>>::default();
        for (sender, messages) in mail {
            for Message { about, body } in messages {
                match body {
                    Body::Answer(answer) => self.answers.entry(about).or_default().push(answer),
                    Body::Entry(entry) => entries.entry(about).or_default().push((sender, entry)),
                    Body::Reply(reply) => {
                        _ = replied.entry(about).or_default().insert(sender, reply)
                    }
                    Body::Request(pieces) => {
                        _ = self.plans.entry(about).or_default().outgoing.insert(sender, pieces)
                    }
                }
            }
        }
        let mut mail = Mail::new();
        let mut send = |to, about, body| mail.entry(to).or_default().push(Message { about, body });
        self.round += 1;
        match self.round {
            1 => self.open(&mut send)?,
            2 => entries.into_iter().for_each(|(about, entries)| {
                replies(entries).for_each(|(to, reply)| send(to, about, Body::Reply(reply)));
            }),
            3 => {
                let wants = |(&number, directory): (_, &Directory)| {
                    (number, directory.wants(replied.remove(&number).unwrap_or_default()))
                };
                self.request(&self.directories.iter().map(wants).collect(), &mut send)?;
            }
            _ => return Ok(Step::Done(std::mem::take(&mut self.plans))),
        }
        Ok(Step::Send(mail))
    }

    fn open(&self, send: &mut impl FnMut(Rank, usize, Body)) -> Result<(), PlanError> {
        for (link, map) in &self.custom {
            let home = if link.to.member(self.rank).is_some() { &link.to } else { &link.from };
            let answers = map.answer(link, home, self.rank).map_err(|error| error.of(link.id))?;
            answers.into_iter().for_each(|(to, answer)| send(to, link.id, Body::Answer(answer)));
        }
        for (&number, directory) in &self.directories {
            directory
                .entries(self.rank)
                .into_iter()
                .for_each(|(to, entry)| send(to, number, Body::Entry(entry)));
        }
        Ok(())
    }

    fn request(
        &mut self,
        matched: &Matched,
        send: &mut impl FnMut(Rank, usize, Body),
    ) -> Result<(), PlanError> {
        let inflows = std::mem::take(&mut self.inflows);
        let mut known = FxHashMap::<_, Vec<Arc<Intake>>>::default();
        for inflow @ Inflow { links, reserved } in &inflows {
            let key =
                reserved.is_none().then(|| links.iter().map(Geometry::of).collect::<Vec<_>>());
            let planned = match key.as_ref().and_then(|key| known.get(key)) {
                Some(planned) => planned.clone(),
                None => self.plan(inflow, matched)?,
            };
            for (link, intake) in links.iter().zip(&planned) {
                self.plans.entry(link.id).or_default().intake = intake.clone();
            }
            known.extend(key.map(|key| (key, planned)));
        }
        for (&id, Plan { intake, .. }) in &self.plans {
            intake
                .batches
                .iter()
                .for_each(|(&to, pieces)| send(to, id, Body::Request(pieces.clone())));
        }
        Ok(())
    }

    fn plan(
        &mut self,
        Inflow { links, reserved }: &Inflow,
        matched: &Matched,
    ) -> Result<Vec<Arc<Intake>>, PlanError> {
        let Some(rank) = links.first().and_then(|link| link.to.member(self.rank)) else {
            return Ok(Vec::new());
        };
        let by_id = |link: &Link| match link.map {
            Map::Id(number) | Map::Copies(number) => matched.get(&number),
            _ => None,
        };
        let mut custom = Vec::new();
        for link in links {
            let answers = self.answers.remove(&link.id).unwrap_or_default();
            custom.push(gather(link, rank, answers).map_err(|error| error.of(link.id))?);
        }
        let asked = links
            .iter()
            .zip(&custom)
            .map(|(link, custom)| (link, by_id(link).map_or(custom, |(wants, _)| wants)));
        let mut planned = intakes(
            rank,
            &asked.collect::<Vec<_>>(),
            reserved.as_ref().unwrap_or(&Footprint::default()),
        )?;
        for (link, Intake { coverage, .. }) in links.iter().zip(&mut planned) {
            if let Some((_, missing)) = by_id(link) {
                *coverage = Coverage { covered: coverage.covered, ..missing.clone() };
            }
        }
        Ok(planned.into_iter().map(Arc::new).collect())
    }
}

/// What each directory found for this rank's targets, and what it did not.
type Matched = BTreeMap<usize, (Wants, Coverage)>;

/// All that planning reads of a link. Links that agree on it share a plan.
#[derive(PartialEq, Eq, Hash)]
struct Geometry<'a> {
    ends: [(*const FloorPlan, Rank, Centring, Alignment, [usize; 3]); 2],
    ghosts: Index,
    map: MapKey<'a>,
    writes: Writes,
    components: Region,
}

#[derive(PartialEq, Eq, Hash)]
enum MapKey<'a> {
    Same,
    Index(IndexMap),
    Abutting(*const Atlas, u32),
    Custom(&'a str),
    Id(usize),
    Copies(usize),
    Ghosts(*const Atlas),
}

impl<'a> Geometry<'a> {
    fn of(link: &'a Link) -> Self {
        let end = |End { header, floor_plan, ranks, .. }: &End| {
            (Arc::as_ptr(floor_plan), ranks[0], header.centring, header.alignment, header.extras())
        };
        let map = match &link.map {
            Map::Same => MapKey::Same,
            Map::Index(map) => MapKey::Index(*map),
            Map::Abutting(atlas, first_zone) => MapKey::Abutting(Arc::as_ptr(atlas), *first_zone),
            Map::Custom(name) => MapKey::Custom(name),
            Map::Id(directory) => MapKey::Id(*directory),
            Map::Copies(directory) => MapKey::Copies(*directory),
            Map::Ghosts(atlas) => MapKey::Ghosts(Arc::as_ptr(atlas)),
        };
        let (ends, ghosts) = ([&link.from, &link.to].map(end), link.to.header.ghosts);
        Self { ends, ghosts, map, writes: link.writes, components: link.components }
    }
}

/// Runs the planners of all ranks in this process, for tests and simulations. Planner n is rank n.
pub fn plan_together(
    mut planners: Vec<Planner<'_>>,
) -> Result<Vec<BTreeMap<usize, Plan>>, PlanError> {
    let (mut inboxes, mut plans) = (BTreeMap::<Rank, Mail>::new(), Vec::new());
    while plans.len() < planners.len() {
        let mut arrived = std::mem::take(&mut inboxes);
        for planner in &mut planners {
            match planner.step(arrived.remove(&planner.rank).unwrap_or_default())? {
                Step::Done(done) => plans.push(done),
                Step::Send(mail) => mail.into_iter().for_each(|(to, messages)| {
                    inboxes.entry(to).or_default().insert(planner.rank, messages);
                }),
            }
        }
    }
    Ok(plans)
}
