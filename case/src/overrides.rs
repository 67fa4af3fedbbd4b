//! Overrides such as `blocks.fluid.ranks=4`, applied to the parsed file before any check.
//! What they set has spans in the override's own text, so an error shows that and not the file.

use std::mem;

use toml::Spanned;
use toml::de::{DeArray, DeTable, DeValue};

use crate::error::{CaseError, suggest};
use crate::model::Span;
use crate::source::Source;

/// The most parts that the key of an override may have.
const DEPTH: usize = 8;

/// Sets the key that the override at `span` names.
pub(crate) fn apply<'a>(
    root: &mut DeTable<'a>,
    source: &'a Source,
    span: &Span,
) -> Result<(), CaseError> {
    let path = source.text[span.clone()].split_once('=').map(|(path, _)| path);
    let Some(path) = path.filter(|path| path.split('.').count() <= DEPTH) else {
        let error = source.error("an override reads KEY=VALUE", span, "this does not");
        return Err(error.help("for example: --set blocks.fluid.ranks=4"));
    };
    let value = value(source, trimmed(source, span.start + path.len() + 1..span.end))?;
    // A case without links has an empty list of them, in which no entry can be set.
    let no_links = Spanned::new(span.clone(), DeValue::Array(DeArray::new()));
    root.entry(Spanned::new(span.clone(), "links".into())).or_insert(no_links);
    let mut tree = Spanned::new(span.clone(), DeValue::Table(mem::take(root)));
    let (mut place, mut at) = (&mut tree, span.start);
    for part in path.split('.') {
        // A misspelt name must not make a new block.
        let may_add = source.text[span.start..at].trim() != "blocks.";
        place = child(place.get_mut(), source, trimmed(source, at..at + part.len()), may_add)?;
        at += part.len() + 1;
    }
    *place = value;
    if let DeValue::Table(table) = tree.into_inner() {
        *root = table;
    }
    Ok(())
}

fn trimmed(source: &Source, span: Span) -> Span {
    let text = &source.text[span.clone()];
    let start = span.end - text.trim_start().len();
    start..start + text.trim().len()
}

fn child<'t, 'a>(
    parent: &'t mut DeValue<'a>,
    source: &'a Source,
    span: Span,
    may_add: bool,
) -> Result<&'t mut Spanned<DeValue<'a>>, CaseError> {
    let key = &source.text[span.clone()];
    match parent {
        DeValue::Table(table) => {
            if !may_add && !table.contains_key(key) {
                let known: Vec<_> = table.keys().map(|name| name.get_ref().as_ref()).collect();
                let error = source.error(format!("there is no block `{key}`"), &span, "named here");
                return Err(error.help(suggest(key, "blocks", &known)));
            }
            let empty = Spanned::new(span.clone(), DeValue::Table(DeTable::new()));
            Ok(table.entry(Spanned::new(span, key.into())).or_insert(empty))
        }
        DeValue::Array(items) => {
            let label = format!("entries are counted from 1, and there are {}", items.len());
            let index = key.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
            let item = index.and_then(|index| items.get_mut(index));
            item.ok_or_else(|| source.error(format!("there is no entry `{key}`"), &span, label))
        }
        _ => Err(source.error(
            format!("cannot set `{key}`"),
            &span,
            "what comes before is a single value, not a table",
        )),
    }
}

/// A TOML value, or else plain text, since the shell has usually eaten the quotes.
fn value(source: &Source, span: Span) -> Result<Spanned<DeValue<'_>>, CaseError> {
    let text = &source.text[span.clone()];
    match DeValue::parse(text) {
        Ok(value) if !value.get_ref().is_datetime() => Ok(shifted(value, span.start)),
        Err(error) if text.starts_with(['[', '{', '"', '\'']) => Err(source.error(
            "the value of this override is not valid TOML",
            &span,
            error.message(),
        )),
        _ => Ok(Spanned::new(span, DeValue::String(text.into()))),
    }
}

fn shifted(value: Spanned<DeValue<'_>>, by: usize) -> Spanned<DeValue<'_>> {
    let shift = |span: Span| span.start + by..span.end + by;
    let span = shift(value.span());
    let value = match value.into_inner() {
        DeValue::Array(items) => {
            DeValue::Array(items.into_iter().map(|item| shifted(item, by)).collect())
        }
        DeValue::Table(table) => {
            let entries = table.into_iter().map(|(key, item)| {
                (Spanned::new(shift(key.span()), key.into_inner()), shifted(item, by))
            });
            DeValue::Table(entries.collect())
        }
        leaf => leaf,
    };
    Spanned::new(span, value)
}
