//! Checks on the `[[links]]` entries, and their expansion into one link for each pair of fields.
//! What a field is, and whether it exists, is known only once the solvers have registered.

use rustc_hash::FxHashMap;
use seamline_mappings::stencils::Method;
use seamline_mappings::{IndexMap, IndexMapError};

use crate::error::{CaseError, suggest};
use crate::model::{Block, BlockId, End, Link, Map, Outside, Span, Time, Timing, Transfer};
use crate::scalar::{At, Whole};
use crate::source::Source;
use crate::syntax::Either;
use crate::{limits, syntax};

pub(super) fn check(
    entries: &[syntax::Link],
    blocks: &[Block],
    source: &Source,
) -> Result<Vec<Link>, CaseError> {
    let mut links = Vec::new();
    let mut names = FxHashMap::default();
    for (written, number) in entries.iter().zip(1..) {
        let entry = Entry { written, number, blocks, source };
        if links.len() + written.fields.as_ref().map_or(1, |list| list.len()) > limits::LINKS {
            let problem = format!("passes the limit of {} links in a case", limits::LINKS);
            return Err(entry.error(&problem, &written.from.span(), "here"));
        }
        links.extend(entry.expand()?);
        let Some(name) = &written.name else { continue };
        let manual = entry.timing() == Timing::Manual;
        let (first, first_is_manual) = *names.entry(name.as_str()).or_insert((number, manual));
        if first != number && !(manual && first_is_manual) {
            let error = entry.error(&format!("has the name of link {first}"), &name.span(), "here");
            return Err(error.help("only manual links may share a name, to be exchanged together"));
        }
    }
    Ok(links)
}

pub(super) struct Entry<'a> {
    pub written: &'a syntax::Link,
    number: usize,
    blocks: &'a [Block],
    pub source: &'a Source,
}

impl Entry<'_> {
    pub fn error(&self, problem: &str, span: &Span, label: impl Into<String>) -> CaseError {
        self.source.error(format!("link {} {problem}", self.number), span, label)
    }

    fn name(&self, text: &str, span: &Span, of: &str) -> Result<String, CaseError> {
        super::name(text, span, &format!("in link {}, the name of {of}", self.number), self.source)
    }

    fn timing(&self) -> Timing {
        self.written.timing.as_deref().copied().unwrap_or_default()
    }

    fn expand(&self) -> Result<Vec<Link>, CaseError> {
        let written = self.written;
        let name = written.name.as_ref().map(|name| self.name(name, &name.span(), "the link"));
        let (name, ends) = (name.transpose()?, self.ends()?);
        let map = self.map()?;
        let transfer = self.transfer(&map)?;
        self.check_manual()?;
        self.check_weights(&map)?;
        let initial = written.initial.as_deref().copied();
        let most = limits::WINDOWS as usize;
        let every = super::count(written.every.as_ref(), "every", 1..=most, self.source)?;
        let beside = |end: &End, field: &Option<At<String>>| {
            let prefix = format!("{}.", self.blocks[end.block.0].name);
            let named = |field: &At<String>| {
                self.end(end.block, field.strip_prefix(&prefix).unwrap_or(field), field.span())
            };
            field.as_ref().map(named).transpose()
        };
        let (fraction, coverage) =
            (beside(&ends[0][0], &written.fraction)?, beside(&ends[0][1], &written.coverage)?);
        let link = |[from, to]: [End; 2]| Link {
            number: self.number,
            name: name.clone(),
            map: map.clone(),
            map_span: written.map.as_ref().map_or(to.span.clone(), At::span),
            transfer: transfer.clone(),
            transfer_span: written.transfer.as_ref().map_or(to.span.clone(), At::span),
            from,
            to,
            timing: self.timing(),
            time: written.time.as_deref().copied(),
            initial: initial.unwrap_or(!transfer.accumulates() && !transfer.migrates()),
            outside: written.outside.as_deref().copied().unwrap_or_default(),
            every: every.unwrap_or(1) as u64,
            fraction: fraction.clone(),
            coverage: coverage.clone(),
            tolerance: None,
        };
        Ok(ends.into_iter().map(link).collect())
    }

    fn ends(&self) -> Result<Vec<[End; 2]>, CaseError> {
        let syntax::Link { from, to, fields, .. } = self.written;
        let Some(fields) = fields else { return Ok(vec![[self.dotted(from)?, self.dotted(to)?]]) };
        let (from, to) = (self.bare(from)?, self.bare(to)?);
        if fields.is_empty() {
            return Err(self.error("lists no fields", &fields.span(), "name at least one"));
        }
        let pair = |field: &At<Either<syntax::Names>>| match &**field {
            Either::Text(name) => {
                Ok([self.end(from, name, field.span())?, self.end(to, name, field.span())?])
            }
            Either::Table(names) => Ok([
                self.end(from, &names.from, names.from.span())?,
                self.end(to, &names.to, names.to.span())?,
            ]),
        };
        fields.iter().map(pair).collect()
    }

    fn end(&self, block: BlockId, field: &str, span: Span) -> Result<End, CaseError> {
        Ok(End { block, field: self.name(field, &span, "a field")?, span })
    }

    /// An end written as `block.field`.
    fn dotted(&self, text: &At<String>) -> Result<End, CaseError> {
        let Some((block, field)) = text.split_once('.') else {
            let error = self.error("needs a block and a field", &text.span(), "this is one name");
            return Err(error.help(r#"write "block.field", or add fields = ["a", "b"]"#));
        };
        self.end(self.block(block, &text.span())?, field, text.span())
    }

    /// An end written as `block`, beside a list of fields.
    fn bare(&self, text: &At<String>) -> Result<BlockId, CaseError> {
        if text.contains('.') {
            let error = self.error("names its fields twice", &text.span(), "here, and in `fields`");
            return Err(error.help("with `fields`, `from` and `to` name only the blocks"));
        }
        self.block(text, &text.span())
    }

    fn block(&self, name: &str, span: &Span) -> Result<BlockId, CaseError> {
        match self.blocks.iter().position(|block| block.name == name) {
            Some(id) if self.blocks[id].joins => Ok(BlockId(id)),
            Some(_) => Err(self
                .error(&format!("names `{name}`, which never joins"), span, "it has joins = false")
                .help("only a program that calls Seamline has fields")),
            None => {
                let known: Vec<_> = self.blocks.iter().map(|block| block.name.as_str()).collect();
                let problem = format!("names `{}`, which is no block", name.escape_debug());
                Err(self.error(&problem, span, "here").help(suggest(name, "blocks", &known)))
            }
        }
    }

    fn map(&self) -> Result<Map, CaseError> {
        Ok(match self.written.map.as_deref() {
            None | Some(syntax::Map::Same) => Map::Same,
            Some(syntax::Map::Id) => Map::Id,
            Some(syntax::Map::Abutting) => Map::Abutting,
            Some(syntax::Map::Index(index)) => Map::Index(self.index_map(index)?),
            Some(syntax::Map::Custom(name)) => {
                Map::Custom(self.name(name, &name.span(), "the map")?)
            }
            Some(syntax::Map::Nearest) => Map::Near(Method::Nearest),
            Some(syntax::Map::Linear) => Map::Near(Method::Linear),
            Some(syntax::Map::Rbf) => Map::Near(Method::Rbf),
            Some(syntax::Map::Overlap) => Map::Overlap,
            Some(syntax::Map::Weights(weights)) => {
                let (file, bases) = match &**weights {
                    Either::Text(file) => (file, [None; 2]),
                    Either::Table(table) => (&table.file, [table.from_base, table.to_base]),
                };
                let path = self.source.resolve(&self.name(file, &weights.span(), "the file")?);
                Map::Weights(path, bases.map(|base| base.map_or(1, |Whole(base)| base)))
            }
        })
    }

    /// Refuses the keys that need a map with weights, on a link that cannot have one.
    fn check_weights(&self, map: &Map) -> Result<(), CaseError> {
        let syntax::Link { outside, fraction, .. } = self.written;
        let nearest = outside.as_ref().filter(|outside| ***outside == Outside::Nearest);
        match fraction.as_ref().map(At::span).or(nearest.map(At::span)) {
            Some(span) if !map.has_weights() && !matches!(map, Map::Custom(_)) => Err(self
                .error("has no weights", &span, format!("this does not go with `{}`", map.name()))
                .help("use the map nearest, linear, rbf, overlap or weights, or custom rows")),
            _ => Ok(()),
        }
    }

    fn index_map(&self, index: &syntax::Index) -> Result<IndexMap, CaseError> {
        const PROBLEM: &str = "has an index map that cannot be laid out";
        let zone = |zone: &Option<At<Whole>>, key| {
            let zone = super::count(zone.as_ref(), key, 0..=u32::MAX as usize, self.source)?;
            Ok(zone.unwrap_or(0) as u32)
        };
        let corners = |region: &At<Vec<Vec<Whole>>>| match region.as_slice() {
            [lo, hi] => Ok([lo, hi].map(|corner| corner.iter().map(|n| n.0).collect::<Vec<_>>())),
            _ => Err(self
                .error(PROBLEM, &region.span(), "a region is two corners")
                .help("write the low corner and the high one: [[0, 0], [31, 1]]")),
        };
        let (from, to) = (corners(&index.from)?, corners(&index.to)?);
        IndexMap::new(
            (zone(&index.from_zone, "from_zone")?, [&from[0], &from[1]]),
            (zone(&index.to_zone, "to_zone")?, [&to[0], &to[1]]),
            index.axes.as_deref().map(Vec::as_slice),
        )
        .map_err(|error| {
            let span = match (&error, &index.axes) {
                (IndexMapError::Region { key: "from", .. }, _) => index.from.span(),
                (IndexMapError::Turn(_) | IndexMapError::AxisCount { .. }, Some(axes)) => {
                    axes.span()
                }
                _ => index.to.span(),
            };
            self.error(PROBLEM, &span, error.to_string())
        })
    }

    fn transfer(&self, map: &Map) -> Result<Transfer, CaseError> {
        let with_particles = self.particle_transfer(map)?;
        let transfer = match self.written.transfer.as_deref() {
            Some(syntax::Transfer::Add) if where_true(&self.written.accumulate).is_some() => {
                Transfer::Accumulate
            }
            Some(syntax::Transfer::Add) => Transfer::Add,
            Some(syntax::Transfer::Custom(name)) => {
                Transfer::Custom(self.name(name, &name.span(), "the transfer")?)
            }
            _ => with_particles.map_or(Transfer::Copy, Transfer::Particles),
        };
        let Some(accumulate) = where_true(&self.written.accumulate) else { return Ok(transfer) };
        if !transfer.accumulates() {
            let error = self.error("accumulates, but does not add", &accumulate, "here");
            return Err(error
                .help(r#"set transfer = "add", "deposit" or "sample", or remove `accumulate`"#));
        }
        match where_true(&self.written.initial) {
            Some(initial) => Err(self
                .error("accumulates, so it cannot fire at the start", &initial, "here")
                .help("remove `initial`: nothing has been computed yet that could be added")),
            None => Ok(transfer),
        }
    }

    fn check_manual(&self) -> Result<(), CaseError> {
        let syntax::Link { name, timing, time, every, .. } = self.written;
        let Some(timing) = timing.as_ref().filter(|_| self.timing() == Timing::Manual) else {
            return Ok(());
        };
        if name.is_none() {
            let error = self.error("is manual, but has no name", &timing.span(), "here");
            return Err(
                error.help(r#"add name = "halo", and call exchange("halo") in both blocks"#)
            );
        }
        let help = r#"remove this, or make the link "lagged" or "fresh""#;
        match (time, every) {
            (Some(time), _) if **time == Time::Mean => Err(self
                .error("is manual, so it has no window to take a mean over", &time.span(), "here")
                .help(help)),
            (_, Some(every)) => Err(self
                .error("is manual, so the solvers say when it fires", &every.span(), "here")
                .help(help)),
            _ => Ok(()),
        }
    }
}

pub(super) fn where_true(flag: &Option<At<bool>>) -> Option<Span> {
    flag.as_ref().filter(|flag| ***flag).map(At::span)
}
