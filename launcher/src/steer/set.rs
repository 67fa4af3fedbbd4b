//! `seamline set` and `put`: parameters and fields, changed together at one window.
//! Every file is read and converted before anything is sent, so a slip changes nothing.

use anyhow::{Context, Result, bail};
use clap::{ArgGroup, Args};
use prost::bytes::Bytes;
use seamline_case::Param;
use seamline_proto::CHUNK_BYTES;
use seamline_proto::v1::command::Then;
use seamline_proto::v1::value::Kind;
use seamline_proto::v1::{
    self, ApplyRequest, Array, Command, ResumeRequest, Selection, StopRequest, Value,
};
use serde::Deserialize;
use toml::de::ValueDeserializer;
use tonic::Status;

use super::client::Hub;
use super::control::{self, Limit};
use super::fields::{self, Items};
use super::number::Number;
use super::target::Target;
use super::{npy, text};
use crate::words;

#[derive(Args)]
#[command(
    group(ArgGroup::new("then").args(["pause", "resume", "step", "stop"])),
    group(ArgGroup::new("pauses").args(["pause", "step"])),
    mut_arg("for", |limit| limit.requires("pauses"))
)]
pub struct Options {
    #[command(flatten)]
    pub target: Target,
    /// New values of parameters, in TOML. A text parameter needs no quotes. run.window is the length of a window
    #[arg(value_name = "BLOCK.PARAM=VALUE", value_parser = pair, required_unless_present = "write")]
    params: Vec<(String, String)>,
    /// Also write a whole field
    #[arg(long, value_name = "BLOCK.FIELD=FILE.npy|NUMBER", value_parser = pair)]
    write: Vec<(String, String)>,
    /// Then pause
    #[arg(long)]
    pause: bool,
    /// Then run on
    #[arg(long)]
    resume: bool,
    /// Then run this many windows, and pause
    #[arg(long, value_name = "N", value_parser = control::windows)]
    step: Option<u64>,
    /// Then end the run
    #[arg(long)]
    stop: bool,
    #[command(flatten)]
    limit: Limit,
}

#[derive(Args)]
pub struct Put {
    #[command(flatten)]
    pub target: Target,
    #[command(flatten)]
    items: Items,
    /// The values, or one number for all of them
    #[arg(value_name = "FILE.npy|NUMBER", allow_hyphen_values = true)]
    source: String,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("a change reads BLOCK.NAME=VALUE")?;
    Ok((name.trim().into(), value.trim().into()))
}

pub async fn set(options: &Options) -> Result<()> {
    let hub = options.target.hub().await?;
    let status = hub.status().await?;
    let thens = [
        options.pause.then(|| options.limit.pause()),
        options.resume.then_some(Then::Resume(ResumeRequest {})),
        options.step.map(|windows| options.limit.step(windows)),
        options.stop.then_some(Then::Stop(StopRequest {})),
    ];
    let mut command = Command { then: thens.into_iter().flatten().next(), ..Command::default() };
    for (name, text) in &options.params {
        let value = value(text, present(&status, name)).context(format!("cannot set {name}"))?;
        command.params.insert(name.clone(), value);
    }
    let whole = |field: &String| Selection { field: field.clone(), ..Selection::default() };
    let writes = options.write.iter().map(|(field, source)| (whole(field), source.as_str()));
    apply(&options.target, &hub, command, writes.collect()).await
}

pub async fn put(options: &Put) -> Result<()> {
    let writes = vec![(options.items.selection(), options.source.as_str())];
    apply(&options.target, &options.target.hub().await?, Command::default(), writes).await
}

fn present<'a>(status: &'a v1::Status, name: &str) -> Option<&'a Kind> {
    let (block, param) = name.split_once('.')?;
    status.blocks.iter().find(|known| known.name == block)?.params.get(param)?.kind.as_ref()
}

/// A TOML value, or else plain text, as in an override. The hub judges whether it fits.
fn value(text: &str, present: Option<&Kind>) -> Result<Value> {
    let is_text = matches!(present, Some(Kind::Text(_))) && !text.starts_with(['"', '\'']);
    let param = match ValueDeserializer::parse(text).and_then(Param::deserialize) {
        _ if is_text => Param::Text(text.into()),
        Ok(param) => param,
        Err(error) if text.starts_with(['[', '{', '"', '\'']) => {
            bail!(Status::invalid_argument(format!("{text} is not a value: {}", error.message())))
        }
        // Such as `.5`, and Fortran's `1d-3`.
        Err(_) => {
            text.replace(['d', 'D'], "e").parse().map_or(Param::Text(text.into()), Param::Float)
        }
    };
    Ok(Value::from(&param))
}

async fn apply(
    target: &Target,
    hub: &Hub,
    mut command: Command,
    writes: Vec<(Selection, &str)>,
) -> Result<()> {
    let known = if writes.is_empty() { Vec::new() } else { fields::of(hub).await?.fields };
    let mut chunks = Vec::new();
    for (selection, source) in writes {
        let data_type = fields::named(&known, &selection.field)?.data_type();
        let values = match source.parse::<Number>() {
            Ok(number) => number.encode(data_type).map(|bytes| (Vec::new(), bytes.to_vec())),
            Err(_) => npy::read(source.as_ref(), data_type).context(source.to_owned()),
        };
        let (shape, data) = values.context(format!("cannot write {}", selection.field))?;
        let data = Bytes::from(data);
        chunks.extend(data.chunks(CHUNK_BYTES).map(|chunk| data.slice_ref(chunk)));
        command.writes.push(Array {
            selection: Some(selection),
            data_type: data_type.into(),
            shape,
        });
    }
    let (changes, then) = (changes(&command), command.then);
    let first = ApplyRequest { command: Some(command), data: Bytes::new() };
    let rest = chunks.into_iter().map(|data| ApplyRequest { command: None, data });
    let messages = tokio_stream::iter(std::iter::once(first).chain(rest));
    let applied = hub.command(hub.client().apply(messages)).await?.into_inner();

    let (state, when) = (text::name(applied.state()), text::moment(applied.window, applied.time));
    let limit = then.map(|then| control::limit(then, &applied)).unwrap_or_default();
    let next = match then {
        Some(Then::Stop(_)) => "stops there".into(),
        Some(Then::Step(_)) => format!("has stepped, and is {state}"),
        _ => format!("is {state}"),
    };
    control::print(target, &applied, &format!("{changes} {when}; the job {next}{limit}"))
}

/// `set a.x = 1 and wrote a.u`.
fn changes(command: &Command) -> String {
    let params =
        command.params.iter().map(|(name, new)| format!("set {name} = {}", text::param(new)));
    let fields = command.writes.iter().filter_map(|write| write.selection.as_ref());
    words::list(params.chain(fields.map(|selection| format!("wrote {}", selection.field))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_present_type_guides_a_value() {
        let (text, real) = (Kind::Text(String::new()), Kind::Real(0.0));
        for (given, present, shown) in [
            ("12", &real, "12"),
            ("-1_000.5e-1", &real, "-100.05"),
            ("[1, true, 'a']", &real, r#"[1, true, "a"]"#),
            ("fast", &real, r#""fast""#),
            ("2030-01-01", &real, r#""2030-01-01""#),
            ("1.50", &text, r#""1.50""#),
            ("[draft", &text, r#""[draft""#),
            (r#""a\tb""#, &text, r#""a\tb""#),
            ("", &text, r#""""#),
        ] {
            assert_eq!(text::param(&value(given, Some(present)).unwrap()), shown);
        }
        assert!(value("[1, 2", Some(&real)).is_err() && value("'open", Some(&text)).is_err());
    }
}
