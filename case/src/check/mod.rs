//! Every check that needs no solver, on the way from the file as written to a [`Case`].
//! The first fault ends the checking, and its error points at the line.

mod alone;
mod blocks;
mod cycle;
mod iterate;
mod links;
mod particles;
mod run;

use std::ops::RangeInclusive;

use crate::case::Case;
use crate::error::CaseError;
use crate::model::{Block, Iteration, Link, Span};
use crate::scalar::{At, Whole};
use crate::schedule::Schedule;
use crate::source::Source;
use crate::syntax::File;

pub(crate) fn case(file: File, source: Source) -> Result<Case, CaseError> {
    let run = run::check(&file.run, &source)?;
    let (mut blocks, spans) = blocks::check(&file.blocks, &source)?;
    let entries = file.links.unwrap_or_default();
    let mut links = links::check(&entries, &blocks, &source)?;
    particles::check_sums(&links, &source)?;
    let groups = file.iterate.unwrap_or_default();
    let mut iterations = iterate::check(&groups, &blocks, &mut links, &entries, &source)?;
    let order = |blocks: &[Block], links: &[Link], iterations: &[Iteration]| {
        Schedule::new(blocks.len(), links, iterations)
            .map_err(|cycle| cycle::explain(&cycle, blocks, links, &entries, &source))
    };
    let mut schedule = order(&blocks, &links, &iterations)?;
    let alone = file.alone.map(|table| alone::check(&table, &run, &mut blocks, &links, &source));
    let alone = alone.transpose()?;
    if let Some(alone) = alone.as_ref().filter(|_| !iterations.is_empty()) {
        alone::without_iterations(alone.block, &mut links);
        iterations.clear();
        schedule = order(&blocks, &links, &iterations)?;
    }
    Ok(Case { run, blocks, links, iterations, schedule, alone, spans, source })
}

/// The value of the key `key`, if it is given and lies in `range`.
fn count(
    value: Option<&At<Whole>>,
    key: &str,
    range: RangeInclusive<usize>,
    source: &Source,
) -> Result<Option<usize>, CaseError> {
    let Some(value) = value else { return Ok(None) };
    let Whole(number) = **value;
    match usize::try_from(number) {
        Ok(number) if range.contains(&number) => Ok(Some(number)),
        _ => {
            let message = format!("`{key}` must be from {} to {}", range.start(), range.end());
            Err(source.error(message, &value.span(), "out of range"))
        }
    }
}

/// Text that names something, and so is neither empty nor holds a control character.
fn name(text: &str, span: &Span, what: &str, source: &Source) -> Result<String, CaseError> {
    if text.trim().is_empty() {
        return Err(source.error(format!("{what} is empty"), span, "here"));
    }
    if text.contains(char::is_control) {
        let error = source.error(format!("{what} holds a control character"), span, "here");
        return Err(error.help(r"in double quotes, a backslash is written \\"));
    }
    Ok(text.into())
}
