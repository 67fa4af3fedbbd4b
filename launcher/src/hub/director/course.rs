//! What the job does between requests, and what is said when that changes.

use std::time::{Duration, Instant};

use seamline_proto::v1::{Applied, EventKind, State};

use super::{Director, Reply};
use crate::words;

/// What the job does when no request is waiting.
pub(super) enum Course {
    Run,
    Pause(Option<Instant>),
    /// Runs to a boundary, pauses there, and then gives the answer, at the window of its changes if any.
    Step {
        goal: u64,
        seconds: Option<f64>,
        answer: (Applied, bool),
        reply: Reply<Applied>,
    },
    Stop,
}

impl Course {
    pub fn state(&self) -> State {
        match self {
            Self::Run | Self::Step { .. } => State::Running,
            Self::Pause(_) => State::Paused,
            Self::Stop => State::Stopped,
        }
    }
}

impl Director {
    pub(super) fn pause(&mut self, window: u64, seconds: Option<f64>) {
        self.take(
            window,
            Course::Pause(seconds.map(|seconds| Instant::now() + Duration::from_secs_f64(seconds))),
        );
    }

    /// Changes the course, and answers a step that this ends.
    pub(super) fn take(&mut self, window: u64, course: Course) {
        let (shared, state) = (&self.shared, course.state());
        let was = {
            let mut board = shared.board();
            board.pause_until = if let Course::Pause(until) = course { until } else { None };
            board.step_until =
                if let Course::Step { goal, .. } = course { Some(goal) } else { None };
            board.stopped_at = matches!(course, Course::Stop).then_some(window);
            // The run is stopped only once its programs have ended.
            std::mem::replace(
                &mut board.state,
                if state == State::Paused { state } else { State::Running },
            )
        };
        match (&self.course, &course) {
            (_, Course::Stop) => self.announce(EventKind::Stopping, window, "told to stop"),
            (Course::Step { .. }, Course::Pause(_)) => {
                shared.event(EventKind::Paused, "paused at the end of a step")
            }
            (_, Course::Pause(_)) if was != State::Paused => {
                self.announce(EventKind::Paused, window, "paused")
            }
            (_, Course::Step { goal, .. }) => shared.event(
                EventKind::Resumed,
                &format!("stepping {}", words::count(goal - window, "window")),
            ),
            (Course::Pause(_) | Course::Step { .. }, Course::Run) => {
                self.announce(EventKind::Resumed, window, "resumed")
            }
            _ => {}
        }
        if let Course::Step { goal, answer: (mut answer, has_changes), reply, .. } =
            std::mem::replace(&mut self.course, course)
        {
            if !has_changes {
                (answer.window, answer.time) = (window, shared.timeline().time_after(window));
            }
            if window != goal {
                answer.warnings.push(format!("the step ended after window {window}, not {goal}"));
            }
            let _ = reply.send(Ok(Applied { state: state.into(), ..answer }));
        }
    }

    pub(super) fn announce(&self, kind: EventKind, window: u64, text: &str) {
        self.shared.event(kind, text);
        self.shared.say(format!("{text} {}", words::boundary(window)));
    }
}
