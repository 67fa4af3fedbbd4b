//! The planner: one rank's state machine, without I/O. Messages in, messages out, at last plans.
//!
//! Receivers do the planning. In the first round custom maps tell them what they want; in the
//! second they tell each sender its pieces. A sender therefore needs no floor plan but its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use seamline_blocks::{Alignment, Centring, FloorPlan, Index, Rank, Region};
use serde::{Deserialize, Serialize};

use crate::atlas::Atlas;
use crate::custom::{Answer, CustomMap, gather};
use crate::error::PlanError;
use crate::footprint::Footprint;
use crate::index_map::IndexMap;
use crate::intake::intakes;
use crate::link::{End, Link, Map, Writes};
use crate::plan::{Intake, Piece, Plan};

/// The links into one storage of this rank's block.
#[derive(Debug, Default)]
pub struct Inflow {
    /// The links, in the order of the case file.
    pub links: Vec<Link>,
    /// Items that links planned earlier write, by [`array_key`](crate::array_key).
    pub reserved: Option<Footprint>,
}

/// What one planner tells another about one link.
#[derive(Debug, Serialize, Deserialize)]
pub struct Message {
    link: usize,
    body: Body,
}

#[derive(Debug, Serialize, Deserialize)]
enum Body {
    Answer(Answer),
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
    plans: BTreeMap<usize, Plan>,
    round: u8,
}

impl<'a> Planner<'a> {
    /// A planner for the links into this rank's block, and for each link, into it or out of it,
    /// whose custom map the block registered.
    pub fn new(rank: Rank, inflows: Vec<Inflow>, custom: Vec<(Link, &'a CustomMap)>) -> Self {
        Self { rank, inflows, custom, plans: BTreeMap::new(), round: 0 }
    }

    /// Takes the mail of the last round, which is none at first.
    pub fn step(&mut self, mail: Mail) -> Result<Step, PlanError> {
        let mut answers = FxHashMap::<_, Vec<_>>::default();
        for (sender, messages) in mail {
            for Message { link, body } in messages {
                match body {
                    Body::Answer(answer) => answers.entry(link).or_default().push(answer),
                    Body::Request(pieces) => {
                        self.plans.entry(link).or_default().outgoing.insert(sender, pieces);
                    }
                }
            }
        }
        self.round += 1;
        Ok(match self.round {
            1 => Step::Send(self.answer()?),
            2 => Step::Send(self.request(answers)?),
            _ => Step::Done(std::mem::take(&mut self.plans)),
        })
    }

    fn answer(&self) -> Result<Mail, PlanError> {
        let mut mail = Mail::new();
        for (link, map) in &self.custom {
            let home = if link.to.member(self.rank).is_some() { &link.to } else { &link.from };
            for (rank, answer) in map.answer(link, home, self.rank).map_err(|e| e.of(link.id))? {
                mail.entry(rank)
                    .or_default()
                    .push(Message { link: link.id, body: Body::Answer(answer) });
            }
        }
        Ok(mail)
    }

    fn request(&mut self, mut answers: FxHashMap<usize, Vec<Answer>>) -> Result<Mail, PlanError> {
        let (mut mail, nothing) = (Mail::new(), Footprint::default());
        let mut known = FxHashMap::<_, Vec<Arc<Intake>>>::default();
        for Inflow { links, reserved } in &self.inflows {
            let Some(rank) = links.first().and_then(|link| link.to.member(self.rank)) else {
                continue;
            };
            let key =
                reserved.is_none().then(|| links.iter().map(Geometry::of).collect::<Vec<_>>());
            let planned = match key.as_ref().and_then(|key| known.get(key)) {
                Some(planned) => planned.clone(),
                None => {
                    let mut asked = Vec::new();
                    for link in links {
                        let answers = answers.remove(&link.id).unwrap_or_default();
                        asked.push((link, gather(link, rank, answers).map_err(|e| e.of(link.id))?));
                    }
                    let planned = intakes(rank, &asked, reserved.as_ref().unwrap_or(&nothing))?;
                    planned.into_iter().map(Arc::new).collect()
                }
            };
            for (link, intake) in links.iter().zip(&planned) {
                for (&sender, pieces) in &intake.batches {
                    let body = Body::Request(pieces.clone());
                    mail.entry(sender).or_default().push(Message { link: link.id, body });
                }
                self.plans.entry(link.id).or_default().intake = intake.clone();
            }
            known.extend(key.map(|key| (key, planned)));
        }
        Ok(mail)
    }
}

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
