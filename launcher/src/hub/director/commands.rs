//! Carrying out one command where the job stands: from a client, or from the journal of an earlier run.

use std::collections::BTreeSet;
use std::path::Path;

use seamline_case::Timeline;
use seamline_proto::v1::command::Then;
use seamline_proto::v1::{Applied, Command, EventKind, PauseRequest, StepRequest};
use tempfile::TempPath;
use tonic::Status;

use super::course::Course;
use super::{Director, Reply};
use crate::hub::changes::timeline_after;
use crate::hub::journal::Entry;
use crate::words;

impl Director {
    /// Finds what would be refused of the journal, and where, before any window is computed.
    pub(super) fn rehearse(&mut self) -> Result<(), (u64, Status)> {
        let mut timeline = self.shared.timeline();
        for Entry { window, command, .. } in &mut self.script {
            self.shared.check(command).map_err(|refusal| (*window, refusal))?;
            if *window < timeline.windows() {
                timeline = timeline_after(command, timeline, *window)
                    .map_err(|refusal| (*window, refusal))?;
            } else {
                // This replay has an earlier `end`, and so no window for that length.
                command.params.remove(Timeline::WINDOW);
            }
        }
        Ok(())
    }

    pub(super) async fn repeat(
        &mut self,
        window: u64,
        Entry { window: due, command, data }: Entry,
    ) -> Result<(), Status> {
        if due != window {
            return Err(Status::aborted(format!("the job could not be held after window {due}")));
        }
        self.change(window, &command, data.map(|name| self.journal.folder.join(name)).as_deref())
            .await?;
        if command.then.is_some() {
            self.take(window, Course::Stop);
        }
        Ok(())
    }

    async fn change(
        &mut self,
        window: u64,
        command: &Command,
        values: Option<&Path>,
    ) -> Result<Vec<String>, Status> {
        let warnings = self.errands.change(command, values, window).await?;
        if let Course::Step { goal, .. } = &mut self.course {
            *goal = self.shared.timeline().windows().min(*goal);
            self.shared.board().step_until = Some(*goal);
        }
        let params = command
            .params
            .iter()
            .filter_map(|(name, value)| Some(format!("set {name} = {}", value.to_param()?)));
        let writes = command
            .writes
            .iter()
            .filter_map(|write| Some(format!("wrote {}", write.selection.as_ref()?.field)));
        let writes: BTreeSet<_> = writes.collect();
        let text = words::list(
            params.chain(writes).map(|text| console::truncate_str(&text, 200, "…").into()),
        );
        if !text.is_empty() {
            self.announce(EventKind::Changed, window, &text);
        }
        Ok(warnings)
    }

    pub(super) async fn command(
        &mut self,
        window: u64,
        command: Command,
        values: Option<TempPath>,
        reply: Reply<Applied>,
    ) {
        let last = self.shared.timeline().windows();
        let has_changes = !command.params.is_empty() || !command.writes.is_empty();
        let changed = match (self.script.back().filter(|_| has_changes), command.then) {
            (Some(entry), _) => Err(Status::failed_precondition(format!(
                "the run replays a journal, and takes no other change until window {} is over",
                entry.window
            ))),
            (_, Some(Then::Step(_))) if window == last => Err(Status::failed_precondition(
                "no window is left to step through: resume or stop ends the run",
            )),
            _ => self.change(window, &command, values.as_deref()).await,
        };
        let mut warnings = match changed {
            Ok(warnings) => warnings,
            Err(refusal) => return drop(reply.send(Err(refusal))),
        };
        if let Err(error) = self.journal.add(window, &command, values) {
            warnings.push(format!(
                "the journal lacks this command, since it cannot be written: {error}"
            ));
            self.shared
                .say(format!("warning: after window {window}, {}", warnings[warnings.len() - 1]));
        }
        let timeline = self.shared.timeline();
        let answer = Applied { window, time: timeline.time_after(window), state: 0, warnings };
        match command.then {
            None => {}
            Some(Then::Pause(PauseRequest { seconds })) => self.pause(window, seconds),
            Some(Then::Resume(_)) => self.take(window, Course::Run),
            Some(Then::Stop(_)) => self.take(window, Course::Stop),
            Some(Then::Step(StepRequest { windows, seconds })) => {
                let goal = window.saturating_add(windows).min(timeline.windows());
                return self.take(
                    window,
                    Course::Step { goal, seconds, answer: (answer, has_changes), reply },
                );
            }
        }
        let _ = reply.send(Ok(Applied { state: self.course.state().into(), ..answer }));
    }
}
