//! Checks on the `[blocks.NAME]` tables.
//! Whether a program exists is left to the launcher, since ranks load the case too.

use std::collections::BTreeMap;

use crate::case::BlockSpans;
use crate::error::CaseError;
use crate::model::{Block, Param};
use crate::scalar::{At, Word};
use crate::source::Source;
use crate::{BLOCK_VAR, CASE_VAR, SET_VAR, limits, status, syntax};

pub(super) fn check(
    tables: &At<BTreeMap<At<String>, syntax::Block>>,
    source: &Source,
) -> Result<(Vec<Block>, Vec<BlockSpans>), CaseError> {
    let mut in_order: Vec<_> = tables.iter().collect();
    in_order.sort_by_key(|(name, _)| name.span().start);
    let (mut blocks, mut spans, mut ranks) = (Vec::<Block>::new(), Vec::new(), 0);
    for &(name, table) in &in_order {
        if blocks.len() == limits::BLOCKS {
            let message = format!("a case has at most {} blocks", limits::BLOCKS);
            return Err(source.error(message, &name.span(), "one too many"));
        }
        check_name(name, &blocks, source)?;
        let block = block(name, table, source)?;
        ranks += block.ranks;
        if ranks > limits::RANKS {
            let message = format!("a job has at most {} ranks", limits::RANKS);
            return Err(source.error(message, &name.span(), format!("this block makes {ranks}")));
        }
        blocks.push(block);
        let dir = table.dir.as_ref().map_or(name.span(), At::span);
        spans.push(BlockSpans { program: table.command[0].span(), dir });
    }
    if !blocks.iter().any(|block| block.joins) {
        let joins = in_order.first().and_then(|(_, table)| table.joins.as_ref());
        let span = joins.map_or(tables.span(), At::span);
        let error = source.error("no block joins, so there is nothing to couple", &span, "here");
        return Err(error.help("at least one [blocks.NAME] must be a program that calls Seamline"));
    }
    Ok((blocks, spans))
}

fn check_name(name: &At<String>, earlier: &[Block], source: &Source) -> Result<(), CaseError> {
    let allowed = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    if name.is_empty()
        || name.starts_with('-')
        || !name.chars().all(allowed)
        || name.len() > limits::BLOCK_NAME
    {
        let help = format!(
            "it goes into file names and before the dot of block.field, so use up to {} letters, \
             digits, `_` and `-`, and no `-` first",
            limits::BLOCK_NAME
        );
        return Err(source.error("a block cannot have this name", &name.span(), "here").help(help));
    }
    if **name == "run" {
        let error = source.error("a block cannot have this name", &name.span(), "here");
        return Err(error.help("in steering, `run` is the run itself, as in run.window"));
    }
    match earlier.iter().find(|block| block.name.eq_ignore_ascii_case(name)) {
        Some(twin) => Err(source
            .error(
                format!("blocks `{}` and `{}` differ only in case", twin.name, **name),
                &name.span(),
                "here",
            )
            .help("rename one: on some file systems they would share a log")),
        None => Ok(()),
    }
}

fn block(name: &str, table: &syntax::Block, source: &Source) -> Result<Block, CaseError> {
    let command: Vec<_> =
        table.command.iter().map(|part| word(part, source)).collect::<Result<_, _>>()?;
    if command.first().is_none_or(String::is_empty) {
        let message = format!("block `{name}` has no program");
        let error = source.error(message, &table.command.span(), "the first word is the program");
        return Err(error.help(r#"for example: command = ["./solver", "--fast"]"#));
    }
    let dir = match &table.dir {
        Some(dir) => super::name(dir, &dir.span(), "`dir`", source)?,
        None => ".".into(),
    };
    let env = table.env.iter().flatten();
    let params = table.params.iter().flatten();
    Ok(Block {
        name: name.into(),
        command,
        ranks: super::count(table.ranks.as_ref(), "ranks", 1..=limits::RANKS, source)?.unwrap_or(1),
        dir: source.resolve(&dir),
        env: env
            .map(|(key, value)| Ok((variable(key, source)?, word(value, source)?)))
            .collect::<Result<_, _>>()?,
        threads: super::count(table.threads.as_ref(), "threads", 1..=limits::THREADS, source)?,
        gpus: super::count(table.gpus.as_ref(), "gpus", 0..=limits::GPUS, source)?,
        joins: table.joins.as_deref().copied().unwrap_or(true),
        params: params.map(|(key, value)| param(key, value, source)).collect::<Result<_, _>>()?,
    })
}

pub(super) fn word(word: &At<Word>, source: &Source) -> Result<String, CaseError> {
    match &**word {
        Word::Text(text) if text.contains('\0') => {
            Err(source.error("a program cannot be given a NUL character", &word.span(), "in here"))
        }
        Word::Text(text) => Ok(text.clone()),
        Word::Number(_) | Word::Bool(_) => Ok(source.text[word.span()].into()),
    }
}

fn variable(key: &At<String>, source: &Source) -> Result<String, CaseError> {
    let name = super::name(key, &key.span(), "the name of this variable", source)?;
    if name.contains('=') {
        return Err(source.error("the name of a variable cannot hold `=`", &key.span(), "here"));
    }
    if [CASE_VAR, BLOCK_VAR, SET_VAR, status::PAGE_VAR].contains(&name.as_str()) {
        return Err(source.error(
            format!("Seamline sets {name} itself"),
            &key.span(),
            "remove this",
        ));
    }
    Ok(name)
}

fn param(key: &str, value: &At<Param>, source: &Source) -> Result<(String, Param), CaseError> {
    fn is_finite(param: &Param) -> bool {
        match param {
            Param::Float(x) => x.is_finite(),
            Param::List(items) => items.iter().all(is_finite),
            _ => true,
        }
    }
    if !is_finite(value) {
        let message = format!("the parameter `{key}` must be finite");
        return Err(source.error(message, &value.span(), "this is not"));
    }
    Ok((key.into(), (**value).clone()))
}
