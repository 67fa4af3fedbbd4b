//! What the live view knows, and what each key means. There is no I/O here.
//! Its memory does not grow with the length of the run.

use std::collections::{HashMap, VecDeque};

use ratatui::crossterm::event::{Event as Input, KeyCode, KeyModifiers};
use seamline_proto::Measure;
use seamline_proto::v1::command::Then;
use seamline_proto::v1::{Applied, Event, EventKind, ResumeRequest, State, Status, Update};

use super::trace::Trace;
use crate::steer::client::SILENT;
use crate::steer::control::{self, Limit};
use crate::steer::text;

const EVENTS: usize = 200;
const TRACES: usize = 4096;
/// How many statuses an answer stays for, since another client may soon make it untrue.
const ANSWER_LASTS: u32 = 12;
pub const PANELS: usize = 5;

pub enum News {
    Status(Box<Status>),
    Update(Update),
    Answer(Then, Result<Applied, tonic::Status>),
    /// The hub was too slow with its status.
    Silence,
    /// It is gone, for this reason.
    Lost(String),
}

pub enum Wish {
    Quit,
    Order(Then),
}

/// The rows of a panel that were last drawn.
#[derive(Clone, Copy, Default)]
pub struct Scroll {
    pub first: usize,
    pub shown: usize,
    pub rows: usize,
}

impl Scroll {
    pub fn overflows(self) -> bool {
        (1..self.rows).contains(&self.shown)
    }
}

#[derive(Default)]
pub struct Model {
    pub status: Status,
    /// By `block.name`.
    pub traces: HashMap<String, Trace>,
    /// The newest first.
    pub events: VecDeque<Event>,
    /// The most waits at one time, so that their panel does not jump as they come and go.
    pub most_waits: usize,
    /// Why the status is out of date.
    trouble: Option<String>,
    is_lost: bool,
    /// What became of the last order, or its refusal.
    pub answer: Option<Result<String, String>>,
    /// The statuses that it has yet to stay for, unless the order is still on its way.
    answer_lasts: Option<u32>,
    pub scrolls: [Scroll; PANELS],
    /// The panel that Tab last went to.
    chosen: usize,
}

impl Model {
    pub fn new(status: Status) -> Self {
        let mut model = Self::default();
        model.hear(News::Status(status.into()));
        model
    }

    /// The state in a word, and a sentence on it that may be empty.
    pub fn condition(&self) -> (String, &str) {
        let last_words = self.events.front().filter(|event| event.kind() == EventKind::Ended);
        match (&self.trouble, last_words) {
            (Some(_), Some(event)) => ("ended".into(), &event.text),
            (Some(trouble), None) if self.is_lost => ("lost".into(), trouble),
            (Some(trouble), None) => ("no answer".into(), trouble),
            (None, _) => (text::name(self.status.state()), &self.status.diagnosis),
        }
    }

    pub fn is_over(&self) -> bool {
        self.is_lost || self.status.state().is_final()
    }

    pub fn hear(&mut self, news: News) {
        self.answer_lasts = match news {
            News::Answer(..) => Some(ANSWER_LASTS),
            News::Status(_) => self.answer_lasts.map(|left| left.saturating_sub(1)),
            _ => self.answer_lasts,
        };
        self.answer.take_if(|_| self.answer_lasts == Some(0));
        match news {
            News::Update(update) => self.add(update),
            News::Answer(then, Ok(applied)) => {
                // The next key must not act on the state from before this order.
                if !self.is_over() && !applied.state().is_final() {
                    self.status.state = applied.state;
                }
                let words = [control::outcome(then, &applied)].into_iter().chain(applied.warnings);
                self.answer = Some(Ok(words.collect::<Vec<_>>().join("; ")));
            }
            News::Answer(_, Err(refusal)) => self.answer = Some(Err(refusal.message().into())),
            _ if self.status.state().is_final() => {}
            News::Status(status) => {
                self.most_waits = self.most_waits.max(status.waits.len());
                (self.status, self.trouble) = (*status, None);
            }
            News::Silence => self.trouble = Some(SILENT.into()),
            News::Lost(cause) => (self.trouble, self.is_lost) = (Some(cause), true),
        }
    }

    fn add(&mut self, update: Update) {
        for series in update.series {
            if self.traces.len() < TRACES || self.traces.contains_key(&series.name) {
                let measure = self.status.measure(&series.name);
                let is_residual = matches!(measure, Some(Measure::Residual(_)));
                let trace = self.traces.entry(series.name).or_default();
                trace.is_residual = is_residual;
                series.values.into_iter().for_each(|value| trace.push(value));
            }
        }
        update.events.into_iter().for_each(|event| self.events.push_front(event));
        self.events.truncate(EVENTS);
    }

    pub fn press(&mut self, input: &Input) -> Option<Wish> {
        let key = input.as_key_press_event()?;
        let Scroll { first, shown, rows } = &mut self.scrolls[self.focus()];
        match key.code {
            KeyCode::Char('c') if key.modifiers == KeyModifiers::CONTROL => {
                return Some(Wish::Quit);
            }
            _ if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => {}
            KeyCode::Char('q') | KeyCode::Esc => return Some(Wish::Quit),
            KeyCode::Char(' ') if self.status.state() == State::Paused => {
                return self.order(Then::Resume(ResumeRequest {}), "resuming");
            }
            KeyCode::Char(' ') => return self.order(Limit::NONE.pause(), "pausing"),
            KeyCode::Char('s') => return self.order(Limit::NONE.step(1), "stepping"),
            KeyCode::Up | KeyCode::Char('k') => *first = first.saturating_sub(1),
            KeyCode::Down | KeyCode::Char('j') => *first += 1,
            KeyCode::PageUp => *first = first.saturating_sub(*shown),
            KeyCode::PageDown => *first += *shown,
            KeyCode::Home => *first = 0,
            KeyCode::End => *first = *rows,
            KeyCode::Tab => self.chosen = (self.focus() + 1) % PANELS,
            _ => {}
        }
        None
    }

    /// The panel that the arrows move: the first from the chosen one on that has rows out of sight.
    pub fn focus(&self) -> usize {
        let mut panels = (self.chosen..self.chosen + PANELS).map(|panel| panel % PANELS);
        panels.find(|&panel| self.scrolls[panel].overflows()).unwrap_or(self.chosen)
    }

    fn order(&mut self, then: Then, doing: &str) -> Option<Wish> {
        if self.is_over() {
            return None;
        }
        (self.answer, self.answer_lasts) = (Some(Ok(format!("{doing}…"))), None);
        Some(Wish::Order(then))
    }
}
