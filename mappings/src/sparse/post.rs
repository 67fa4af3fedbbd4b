//! Planning in many rounds, written as plain steps and run as a state machine without I/O.
//! A task stops at each `await` with what it needs from the other ranks, and goes on with the answer.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use seamline_blocks::Rank;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::letter::Letter;
use crate::error::PlanError;
use crate::plan::Plan;

/// What a task needs, and then what it gets. All ranks of a link ask for the same kinds in turn.
#[derive(Debug)]
pub enum Round {
    /// Letters by the rank that they go to, or came from.
    Mail(BTreeMap<Rank, Vec<u8>>),
    /// This rank's notice, or those of all ranks.
    Notices(Vec<Vec<u8>>),
    /// This rank's count, or the sum over all ranks.
    Count(i64),
}

/// Where a task stands.
#[derive(Debug)]
pub enum Progress {
    /// It waits for a round.
    Needs(Round),
    /// It has ended with this rank's plan.
    Done(Plan),
}

/// One rank's share of planning one link.
pub struct Task<'a> {
    post: Post,
    steps: Pin<Box<dyn Future<Output = Result<Plan, PlanError>> + 'a>>,
}

impl<'a> Task<'a> {
    pub(super) fn new(steps: impl AsyncFnOnce(&Post) -> Result<Plan, PlanError> + 'a) -> Self {
        let post = Post::default();
        Self { post: post.clone(), steps: Box::pin(async move { steps(&post).await }) }
    }

    /// Goes on with the outcome of the last round, which is none at first.
    pub fn step(&mut self, outcome: Option<Round>) -> Result<Progress, PlanError> {
        self.post.0.set(outcome);
        match self.steps.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(plan) => plan.map(Progress::Done),
            Poll::Pending => Ok(Progress::Needs(self.post.0.take().expect("it stops only to ask"))),
        }
    }
}

/// A task's way to the other ranks.
#[derive(Clone, Default)]
pub(super) struct Post(Rc<Cell<Option<Round>>>);

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("Seamline's own types serialise")
}

fn decode<T: DeserializeOwned>(bytes: Vec<u8>) -> T {
    postcard::from_bytes(&bytes).expect("all ranks take the same steps")
}

impl Post {
    async fn round(&self, round: Round) -> Round {
        let mut asked = Some(round);
        let poll = |_: &mut Context<'_>| match asked.take() {
            Some(round) => {
                self.0.set(Some(round));
                Poll::Pending
            }
            None => Poll::Ready(self.0.take().expect("a task goes on with an outcome")),
        };
        std::future::poll_fn(poll).await
    }

    /// Sends each value to its rank, and gives those that came to this one.
    pub async fn trade<T: Serialize + DeserializeOwned>(
        &self,
        outbox: impl IntoIterator<Item = (Rank, T)>,
    ) -> BTreeMap<Rank, T> {
        let letters = outbox.into_iter().map(|(to, value)| (to, Letter(encode(&value))));
        let inbox = self.trade_letters(letters).await;
        inbox.into_iter().map(|(from, bytes)| (from, decode(bytes))).collect()
    }

    /// As [`Post::trade`], for long arrays.
    pub async fn trade_letters(
        &self,
        outbox: impl IntoIterator<Item = (Rank, Letter)>,
    ) -> BTreeMap<Rank, Vec<u8>> {
        let letters = outbox.into_iter().map(|(to, letter)| (to, letter.0)).collect();
        let Round::Mail(inbox) = self.round(Round::Mail(letters)).await else { unreachable!() };
        inbox
    }

    /// As [`Post::trade`], for single values. Those that came are in order of sender.
    pub async fn deal<T: Serialize + DeserializeOwned>(
        &self,
        values: impl IntoIterator<Item = (Rank, T)>,
    ) -> Vec<T> {
        self.trade(by_rank(values)).await.into_values().flatten().collect()
    }

    /// The notices of all ranks that have one.
    pub async fn announce<T: Serialize + DeserializeOwned>(&self, notice: Option<T>) -> Vec<T> {
        let mine = Round::Notices(vec![encode(&notice)]);
        let Round::Notices(all) = self.round(mine).await else { unreachable!() };
        all.into_iter().filter_map(decode::<Option<T>>).collect()
    }

    /// The sum over all ranks.
    pub async fn count(&self, mine: usize) -> usize {
        let Round::Count(all) = self.round(Round::Count(mine as i64)).await else { unreachable!() };
        all as usize
    }
}

/// Sorts values by rank, and keeps their order.
pub(super) fn by_rank<T>(values: impl IntoIterator<Item = (Rank, T)>) -> BTreeMap<Rank, Vec<T>> {
    let mut sorted = BTreeMap::<_, Vec<_>>::new();
    values.into_iter().for_each(|(rank, value)| sorted.entry(rank).or_default().push(value));
    sorted
}

/// Runs the tasks of all ranks for one link in this process, for tests and simulations.
/// Task n is rank n.
pub fn run_together(mut tasks: Vec<Task<'_>>) -> Result<Vec<Plan>, PlanError> {
    let (mut outcomes, mut plans) = (Vec::new(), Vec::new());
    while plans.is_empty() {
        let mut last = outcomes.into_iter();
        let mut inboxes = vec![BTreeMap::new(); tasks.len()];
        let (mut notices, mut sum) = (Vec::new(), None);
        for (rank, task) in (0..).map(Rank).zip(&mut tasks) {
            match task.step(last.next())? {
                Progress::Done(plan) => plans.push(plan),
                Progress::Needs(Round::Notices(mine)) => notices.extend(mine),
                Progress::Needs(Round::Count(mine)) => *sum.get_or_insert(0) += mine,
                Progress::Needs(Round::Mail(letters)) => letters
                    .into_iter()
                    .for_each(|(to, bytes)| _ = inboxes[to.0 as usize].insert(rank, bytes)),
            }
        }
        let outcome = |inbox| match sum {
            Some(sum) => Round::Count(sum),
            None if notices.is_empty() => Round::Mail(inbox),
            None => Round::Notices(notices.clone()),
        };
        outcomes = inboxes.into_iter().map(outcome).collect();
    }
    Ok(plans)
}
