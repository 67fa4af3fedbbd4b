//! Checks on `[alone]`, which runs one block with constants or a recording in place of its partners.
//! The other blocks stay in the case with no ranks, so that links keep their numbers and order.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::error::{CaseError, suggest};
use crate::model::{Alone, Block, BlockId, Link, Map, Param, Run, Timing, Transfer};
use crate::scalar::At;
use crate::source::Source;
use crate::syntax;

pub(super) fn check(
    table: &syntax::Alone,
    run: &Run,
    blocks: &mut [Block],
    links: &[Link],
    source: &Source,
) -> Result<Alone, CaseError> {
    let name = &table.block;
    let Some(block) =
        blocks.iter().position(|block| block.joins && block.name == **name).map(BlockId)
    else {
        let known: Vec<_> =
            blocks.iter().filter(|block| block.joins).map(|block| block.name.as_str()).collect();
        let error = source.error(
            format!("there is no block `{}` that could run alone", **name),
            &name.span(),
            "named here",
        );
        return Err(error.help(suggest(name, "blocks", &known)));
    };
    let inputs = || links.iter().filter(|link| link.to.block == block && link.from.block != block);
    let mut constants = BTreeMap::new();
    for (field, value) in table.constants.iter().flatten() {
        let known: Vec<_> = inputs().map(|link| link.to.field.as_str()).collect();
        if !known.contains(&field.as_str()) {
            let error = source.error(
                format!("no other block sends to {}.{}", **name, **field),
                &field.span(),
                "named here",
            );
            return Err(error.help(suggest(field, "inputs", &known)));
        }
        let values = numbers(value).ok_or_else(|| {
            source.error(
                "a constant is a number, or a list with one for each component",
                &value.span(),
                "this is not",
            )
        })?;
        constants.insert(String::clone(field), values);
    }
    let recording = table
        .recording
        .as_ref()
        .map(|path| folder(path, "`recording`", &run.output, source))
        .transpose()?;
    for Link { number, to, map, map_span, transfer, transfer_span, .. } in inputs() {
        if matches!(transfer, Transfer::Particles(_)) {
            let message = format!("link {number} has no source while {} runs alone", **name);
            let error = source.error(message, transfer_span, "nothing can stand in for this");
            return Err(error.help(
                "constants and recordings are for links between fields: run the blocks together",
            ));
        }
        match (constants.contains_key(&to.field), map) {
            (true, Map::Abutting | Map::Custom(_)) => {
                let error = source.error(
                    format!("link {number} cannot take a constant"),
                    map_span,
                    "only the partner can say which items this fills",
                );
                return Err(
                    error.help("record a coupled run with --record DIR, and give --recording DIR")
                );
            }
            (false, _) if recording.is_none() => {
                let error = source.error(
                    format!("link {number} has no source while {} runs alone", **name),
                    &to.span,
                    "nothing fills this",
                );
                return Err(
                    error.help(format!("give --constant {}=VALUE, or --recording DIR", to.field))
                );
            }
            _ => {}
        }
    }
    for (_, other) in blocks.iter_mut().enumerate().filter(|(id, _)| *id != block.0) {
        (other.ranks, other.joins) = (0, false);
    }
    Ok(Alone { block, constants, recording })
}

/// A block that runs alone computes each window once, with the values that its group agreed on.
pub(super) fn without_iterations(block: BlockId, links: &mut [Link]) {
    for link in links.iter_mut().filter(|link| link.timing != Timing::Manual) {
        if link.to.block != block {
            link.timing = Timing::Lagged;
        } else if link.tolerance.is_some() && link.from.block != block {
            link.timing = Timing::Fresh;
        }
    }
}

fn numbers(param: &Param) -> Option<Vec<f64>> {
    let number = |param: &Param| match *param {
        Param::Float(x) => Some(x),
        Param::Integer(n) => Some(n as f64),
        _ => None,
    };
    match param {
        Param::List(items) if !items.is_empty() => items.iter().map(number).collect(),
        single => number(single).map(|x| vec![x]),
    }
}

/// The folder of a recording. Each run clears the run directory, so it must lie elsewhere.
pub(super) fn folder(
    path: &At<String>,
    key: &str,
    output: &std::path::Path,
    source: &Source,
) -> Result<PathBuf, CaseError> {
    let folder = source.resolve(&super::name(path, &path.span(), key, source)?);
    if folder.starts_with(output) && output != source.folder() {
        let error = source.error(
            format!("{key} lies in the run directory"),
            &path.span(),
            "the next run would move this",
        );
        return Err(error.help("choose a folder beside it"));
    }
    Ok(folder)
}
