//! From text to the types of [`crate::syntax`], with the overrides laid over the file.
//! The parser's complaints are retold in the words of the case file.

use serde::Deserialize;
use toml::de::{DeTable, Deserializer};

use crate::error::{CaseError, suggest};
use crate::overrides;
use crate::source::Source;
use crate::syntax::File;

/// Serde's words for things, and those that someone who writes TOML knows.
const PLAIN_WORDS: [(&str, &str); 9] = [
    ("expected f64", "expected a number"),
    ("expected a sequence", "expected a list"),
    ("expected a map", "expected a table"),
    ("expected a string", "expected text in quotes"),
    ("expected a boolean", "expected true or false"),
    ("invalid type: sequence", "found a list"),
    ("invalid type: map", "found a table"),
    ("invalid type:", "found the"),
    ("invalid value:", "found the"),
];

pub(crate) fn file(source: &Source) -> Result<File, CaseError> {
    let mut table = DeTable::parse(source.file()).map_err(|error| {
        let span = error.span().unwrap_or_default();
        source.error("the case file is not valid TOML", &span, error.message())
    })?;
    for span in &source.overrides {
        overrides::apply(table.get_mut(), source, span)?;
    }
    File::deserialize(Deserializer::from(table)).map_err(|error| retell(&error, source))
}

fn retell(error: &toml::de::Error, source: &Source) -> CaseError {
    let (message, span) = (error.message(), error.span().unwrap_or_default());
    for (opening, noun) in [("unknown field `", "key"), ("unknown variant `", "value")] {
        let parts = message.strip_prefix(opening).and_then(|rest| rest.rsplit_once("`, expected"));
        if let Some((name, expected)) = parts {
            let known: Vec<_> = expected.split('`').skip(1).step_by(2).collect();
            return source
                .error(format!("unknown {noun} `{}`", name.escape_debug()), &span, "not known here")
                .help(suggest(name, &format!("{noun}s here"), &known));
        }
    }
    if let Some(key) = message.strip_prefix("missing field ") {
        let table = match key {
            "`run`" => "[run] table, with `end` and `window`",
            "`blocks`" => "[blocks.NAME] table, with a `command`",
            _ => return source.error(format!("the key {key} is missing"), &span, "in this table"),
        };
        return CaseError::new(format!("{} has no {table}", source.path.display()));
    }
    let line = source.text.get(..span.start).and_then(|before| before.rsplit('\n').next());
    let key = line.and_then(|line| line.strip_suffix(['=', ' ']));
    let key = key.and_then(|key| key.trim_end_matches(['=', ' ']).rsplit(['.', ' ', '{']).next());
    let label = PLAIN_WORDS.iter().fold(message.to_owned(), |text, (a, b)| text.replace(a, b));
    let error = source.error("this value is of the wrong kind", &span, label);
    match key {
        Some("command") => error.help(r#"list the words: command = ["./solver", "--fast"]"#),
        Some("map") => error.help(
            r#"a map is a word such as "id" or "linear", { index = { from = ..., to = ... } }, { custom = "name" }, { weights = "w.nc" } or { weights = { file = "w.nc", from_base = 0, to_base = 0 } }"#,
        ),
        Some("transfer") => error.help(r#"a transfer is "copy", "add" or { custom = "name" }"#),
        _ if source.text.get(span).is_some_and(|text| text == "[links]") => {
            error.help("each link opens with [[links]]")
        }
        _ => error,
    }
}
