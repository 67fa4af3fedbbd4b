//! The checks on a command that need no solver, so that a mistake is refused at once and without
//! holding the job: names, types and limits. Regions and shapes are for the blocks to check.

use prost::Message;
use seamline_case::{Param, Timeline, limits, nearest};
use seamline_proto::v1::command::Then;
use seamline_proto::v1::{Command, Field, PauseRequest, Selection, StepRequest, Value};
use tonic::Status;

use super::Shared;
use crate::words;

/// The most bytes in a command or a read, apart from the values of fields.
const REQUEST_BYTES: usize = 256 << 10;
/// The longest limit on a pause: a year.
const PAUSE_SECONDS: f64 = 365.0 * 86_400.0;

/// A name from a client, short enough for the trailer of a reply.
fn quoted(name: &str) -> String {
    format!("{:?}", console::truncate_str(name, 100, "…"))
}

fn unknown<'a>(what: String, name: &str, known: impl Iterator<Item = &'a str> + Clone) -> Status {
    let help = match (nearest(name, known.clone()), words::list(known.map(quoted))) {
        (Some(near), _) => format!("did you mean {near:?}?"),
        (None, all) if all.is_empty() => "there are none".into(),
        (None, all) => format!("there are {all}"),
    };
    Status::not_found(format!("{what} {}: {help}", quoted(name)))
}

pub fn check_size(request: &impl Message) -> Result<(), Status> {
    match request.encoded_len() {
        ..=REQUEST_BYTES => Ok(()),
        bytes => Err(Status::resource_exhausted(format!(
            "the request has {bytes} bytes, and may have {REQUEST_BYTES}"
        ))),
    }
}

pub fn check_bytes(bytes: Option<u64>) -> Result<u64, Status> {
    bytes.filter(|&bytes| bytes <= limits::STEERED_BYTES).ok_or_else(|| {
        Status::resource_exhausted(format!(
            "one call may carry {} GiB of fields",
            limits::STEERED_BYTES >> 30
        ))
    })
}

/// `new` in the form of `given`: a whole number takes the kind that the case gives.
fn conform(given: &Param, new: Param) -> Result<Param, String> {
    Ok(match (given, new) {
        (_, Param::Float(x)) if !x.is_finite() => {
            return Err(format!("must be finite, and so cannot be {x}"));
        }
        (Param::Float(_), Param::Integer(n)) => Param::Float(n as f64),
        (Param::Integer(_), Param::Float(x)) if x as i64 as f64 == x => Param::Integer(x as i64),
        (Param::Integer(_), new @ Param::Float(_)) => new,
        (Param::List(given), Param::List(new)) if given.len() != new.len() => {
            return Err(format!(
                "is a list of {}, and cannot become one of {}",
                given.len(),
                new.len()
            ));
        }
        (Param::List(given), Param::List(new)) => {
            let items = given.iter().zip(new).map(|(given, new)| conform(given, new));
            Param::List(
                items
                    .collect::<Result<_, _>>()
                    .map_err(|why| format!("has an entry that {why}"))?,
            )
        }
        (_, new) if std::mem::discriminant(given) == std::mem::discriminant(&new) => new,
        (_, new) => {
            let kind = match given {
                Param::Bool(_) => "true or false",
                Param::Integer(_) | Param::Float(_) => "a number",
                Param::Text(_) => "text",
                Param::List(_) => "a list",
            };
            return Err(format!(
                "is {kind}, and cannot be {}",
                console::truncate_str(&new.to_string(), 100, "…")
            ));
        }
    })
}

/// What a checked command makes of the run's times, once `window` windows are over.
pub fn timeline_after(
    command: &Command,
    timeline: Timeline,
    window: u64,
) -> Result<Timeline, Status> {
    match command.params.get(Timeline::WINDOW).and_then(Value::to_param) {
        Some(Param::Float(length)) => {
            timeline.with_window(window, length).map_err(Status::invalid_argument)
        }
        _ => Ok(timeline),
    }
}

impl Shared {
    pub fn block_named(&self, name: &str) -> Result<usize, Status> {
        let blocks = &self.case.blocks;
        let found = blocks.iter().position(|block| block.name == name);
        let id = found.ok_or_else(|| {
            unknown("there is no block".into(), name, blocks.iter().map(|block| &block.name[..]))
        })?;
        match blocks[id].joins {
            true => Ok(id),
            false => Err(Status::failed_precondition(format!(
                "block {name} does not join this run, and so cannot be steered"
            ))),
        }
    }

    /// The block of `block.name`, and the rest.
    pub fn split<'n>(&self, name: &'n str) -> Result<(usize, &'n str), Status> {
        let (block, rest) = name.split_once('.').ok_or_else(|| {
            Status::not_found(format!(
                "{} should be a block and a name, as in \"fluid.inflow\"",
                quoted(name)
            ))
        })?;
        Ok((self.block_named(block)?, rest))
    }

    /// The field that a selection is of. Its block has started.
    pub fn field(&self, selection: &Selection) -> Result<Field, Status> {
        let (block, name) = self.split(&selection.field)?;
        let (board, block_name) = (self.board(), &self.case.blocks[block].name);
        let fields = board.blocks[block].fields.iter().flatten();
        let names = fields.clone().map(|field| &field.name[block_name.len() + 1..]);
        let found = fields.clone().find(|field| field.name == selection.field).cloned();
        found.ok_or_else(|| unknown(format!("block {block_name} has no field"), name, names))
    }

    /// The value that the case gives to a name that can be set.
    fn given(&self, full_name: &str) -> Result<Param, Status> {
        let seamline_case::Case { run, alone, blocks, .. } = &self.case;
        if full_name == Timeline::WINDOW {
            let replays = alone.as_ref().is_some_and(|alone| alone.recording.is_some());
            let does = match (run.record.is_some(), replays) {
                (false, false) => return Ok(Param::Float(run.window)),
                (true, _) => "records its links",
                (_, true) => "takes its inputs from a recording",
            };
            return Err(Status::failed_precondition(format!(
                "{full_name} cannot change: this run {does}, and a recording has windows of one length"
            )));
        } else if full_name.starts_with("run.") {
            return Err(Status::not_found(format!(
                "{} cannot be steered: of the run itself, only {} can",
                quoted(full_name),
                Timeline::WINDOW
            )));
        }
        let (block, name) = self.split(full_name)?;
        let seamline_case::Block { name: block, params, .. } = &blocks[block];
        let known = params.keys().map(String::as_str);
        params.get(name).cloned().ok_or_else(|| {
            unknown(format!("the case gives block {block} no parameter"), name, known)
        })
    }

    /// Puts a command in its normal form, and gives the bytes of its writes.
    pub fn check(&self, command: &mut Command) -> Result<u64, Status> {
        let invalid = |text: String| Status::invalid_argument(text);
        check_size(command)?;
        for (full_name, value) in &mut command.params {
            let given = self.given(full_name)?;
            let new = value
                .to_param()
                .ok_or("was given an empty value".into())
                .and_then(|new| conform(&given, new));
            *value = Value::from(&new.map_err(|why| invalid(format!("{full_name} {why}")))?);
        }
        let mut bytes = Some(0u64);
        for write in &command.writes {
            let selection = write
                .selection
                .as_ref()
                .ok_or_else(|| invalid("a write must select a field".into()))?;
            let field = self.field(selection)?;
            let [holds, given] = [field.data_type(), write.data_type()]
                .map(|all| all.known().map_or("no type".into(), |known| known.to_string()));
            if field.read_only || selection.ids {
                return Err(invalid(format!(
                    "{}{} cannot be written",
                    if selection.ids { "the ids of " } else { "the read-only field " },
                    field.name
                )));
            } else if holds != given {
                return Err(invalid(format!(
                    "{} holds {holds}, but the values have {given}",
                    field.name
                )));
            }
            bytes = bytes.zip(write.bytes()).and_then(|(all, more)| all.checked_add(more));
        }
        match command.then {
            None if command.params.is_empty() && command.writes.is_empty() => {
                Err(invalid("the command changes nothing".into()))
            }
            Some(Then::Step(StepRequest { windows: 0, .. })) => {
                Err(invalid("a step is of 1 window or more".into()))
            }
            Some(
                Then::Pause(PauseRequest { seconds: Some(seconds) })
                | Then::Step(StepRequest { seconds: Some(seconds), .. }),
            ) if !(seconds > 0.0 && seconds <= PAUSE_SECONDS) => Err(invalid(format!(
                "the limit of a pause is above 0 and at most {PAUSE_SECONDS} seconds, not {seconds}"
            ))),
            _ => check_bytes(bytes),
        }
    }
}

#[cfg(test)]
mod tests {
    use Param::{Bool, Float, Integer, List, Text};

    use super::*;

    #[test]
    fn a_new_value_takes_the_form_of_the_given_one() {
        let pair = |a, b| List(vec![a, b]);
        for (given, new, due) in [
            (Float(1.0), Integer(2), Ok(Float(2.0))),
            (Integer(1), Float(2.0), Ok(Integer(2))),
            (Integer(1), Float(2.5), Ok(Float(2.5))),
            (Integer(1), Float(1e300), Ok(Float(1e300))),
            (
                pair(Float(0.0), Bool(true)),
                pair(Integer(1), Bool(false)),
                Ok(pair(Float(1.0), Bool(false))),
            ),
            (Float(1.0), Float(f64::NAN), Err("must be finite, and so cannot be NaN")),
            (Float(1.0), Text("2".into()), Err("is a number, and cannot be \"2\"")),
            (Bool(true), Integer(1), Err("is true or false, and cannot be 1")),
            (
                List(vec![]),
                List(vec![Integer(1)]),
                Err("is a list of 0, and cannot become one of 1"),
            ),
        ] {
            assert_eq!(conform(&given, new), due.map_err(String::from));
        }
    }
}
