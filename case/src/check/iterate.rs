//! Checks on the `[[iterate]]` entries, and on the links that lie within or leave their groups.
//! Each link within a group gets its tolerance here.

use seamline_mappings::acceleration::{HIGHEST_ORDER, Method, Settings};

use crate::error::{CaseError, suggest};
use crate::limits;
use crate::model::{Block, BlockId, End, Iteration, Link, Span, Time, Timing, Tolerance, Transfer};
use crate::scalar::At;
use crate::source::Source;
use crate::syntax::{self, Acceleration};

const DEFAULT: Tolerance = Tolerance { relative: 1e-6, absolute: 0.0 };

pub(super) fn check(
    groups: &[syntax::Iterate],
    blocks: &[Block],
    links: &mut [Link],
    entries: &[syntax::Link],
    source: &Source,
) -> Result<Vec<Iteration>, CaseError> {
    let mut iterations = Vec::new();
    let mut is_taken = vec![false; blocks.len()];
    for written in groups {
        let group = Group { written, blocks, entries, source };
        let members = group.members(&mut is_taken)?;
        group.mark_links(&members, links)?;
        let most = written.max_iterations.as_ref();
        let most = super::count(most, "max_iterations", 1..=limits::ITERATIONS, source)?;
        iterations.push(Iteration {
            blocks: members,
            span: written.blocks.span(),
            max_iterations: most.unwrap_or(100) as u32,
            acceleration: group.acceleration()?,
        });
    }
    links.iter().try_for_each(|link| check_linear(link, &entries[link.number - 1], source))?;
    Ok(iterations)
}

struct Group<'a> {
    written: &'a syntax::Iterate,
    blocks: &'a [Block],
    entries: &'a [syntax::Link],
    source: &'a Source,
}

impl Group<'_> {
    fn members(&self, is_taken: &mut [bool]) -> Result<Vec<BlockId>, CaseError> {
        let member = |name: &At<String>| {
            let refuse = |problem| {
                let message =
                    format!("[[iterate]] names `{}`, which {problem}", name.escape_debug());
                self.source.error(message, &name.span(), "here")
            };
            match self.blocks.iter().position(|block| block.name == **name) {
                Some(id) if !self.blocks[id].joins => Err(refuse("never joins")),
                Some(id) if std::mem::replace(&mut is_taken[id], true) => {
                    Err(refuse("iterates already")
                        .help("list all blocks that must agree in one group"))
                }
                Some(id) => Ok(BlockId(id)),
                None => {
                    let known: Vec<_> = self.blocks.iter().map(|block| &block.name[..]).collect();
                    Err(refuse("is no block").help(suggest(name, "blocks", &known)))
                }
            }
        };
        self.written.blocks.iter().map(member).collect()
    }

    fn mark_links(&self, members: &[BlockId], links: &mut [Link]) -> Result<(), CaseError> {
        let syntax::Iterate { blocks, tolerance, atol, fields, .. } = self.written;
        let common = self.tolerance(tolerance, atol, DEFAULT)?;
        for link in links.iter_mut() {
            let (entry, number) = (&self.entries[link.number - 1], link.number);
            let refuse = |problem: &str, span: Option<Span>, help: &str| {
                let span = span.unwrap_or(entry.to.span());
                Err(self.source.error(format!("link {number} {problem}"), &span, "here").help(help))
            };
            match ([&link.from, &link.to].map(|end| members.contains(&end.block)), link.timing) {
                ([true, false] | [false, true], Timing::Manual) => refuse(
                    "is manual, and leaves blocks that repeat their windows",
                    entry.timing.as_ref().map(At::span),
                    "add its other block to the [[iterate]] group, or make it lagged or fresh",
                )?,
                ([true, true], Timing::Manual) | ([false, _] | [_, false], _) => {}
                _ if link.every > 1 => refuse(
                    "is iterated, and so fires in every window",
                    entry.every.as_ref().map(At::span),
                    "remove `every`, or lengthen the window",
                )?,
                _ if link.transfer.accumulates() => refuse(
                    "is iterated, and so cannot accumulate",
                    entry.accumulate.as_ref().map(At::span),
                    "let the solver add what arrives to a field of its own",
                )?,
                // Particles roll back, and take no part in the test of convergence.
                (_, Timing::Fresh) if matches!(link.transfer, Transfer::Particles(_)) => {}
                _ if link.transfer.migrates() => {}
                _ if matches!(link.transfer, Transfer::Particles(_)) => refuse(
                    "has particles at one end, so an iteration cannot converge on it",
                    entry.transfer.as_ref().map(At::span),
                    "make it fresh, or make this transfer within the block of the particles and link fields",
                )?,
                _ => link.tolerance = Some(common),
            }
        }
        let is_own = |link: &Link| link.tolerance.is_some() && members.contains(&link.to.block);
        if !links.iter().any(|link| is_own(link) && link.timing == Timing::Lagged) {
            let label = "no lagged link joins these blocks";
            let error =
                self.source.error("[[iterate]] has nothing to iterate", &blocks.span(), label);
            return Err(
                error.help("each iteration starts from what the lagged links brought in the last")
            );
        }
        let name = |end: &End| format!("{}.{}", self.blocks[end.block.0].name, end.field);
        for (field, given) in fields.iter().flatten() {
            let tolerance = self.tolerance(&given.tolerance, &given.atol, common)?;
            let is_named = |link: &Link| [&link.from, &link.to].map(name).contains(field);
            let named = links.iter_mut().filter(|link| is_own(link) && is_named(link));
            if named.map(|link| link.tolerance = Some(tolerance)).count() == 0 {
                let ends = links.iter().filter(|link| is_own(link));
                let known: Vec<_> =
                    ends.flat_map(|link| [&link.from, &link.to].map(name)).collect();
                let known: Vec<_> = known.iter().map(String::as_str).collect();
                let message =
                    format!("no link of this group has the end `{}`", field.escape_debug());
                let error = self.source.error(message, &field.span(), "here");
                return Err(error.help(suggest(field, "ends", &known)));
            }
        }
        Ok(())
    }

    fn tolerance(
        &self,
        relative: &Option<At<f64>>,
        absolute: &Option<At<f64>>,
        default: Tolerance,
    ) -> Result<Tolerance, CaseError> {
        let relative = self.number(relative, "`tolerance` is from 0 to below 1", |x| x < 1.0)?;
        let absolute = self.number(absolute, "`atol` is finite, and 0 or more", f64::is_finite)?;
        Ok(Tolerance {
            relative: relative.unwrap_or(default.relative),
            absolute: absolute.unwrap_or(default.absolute),
        })
    }

    /// A number that is not negative, and follows a rule.
    fn number(
        &self,
        value: &Option<At<f64>>,
        rule: &str,
        holds: fn(f64) -> bool,
    ) -> Result<Option<f64>, CaseError> {
        match value {
            Some(value) if !(**value >= 0.0 && holds(**value)) => {
                Err(self.source.error(rule, &value.span(), "out of range"))
            }
            _ => Ok(value.as_deref().copied()),
        }
    }

    fn acceleration(&self) -> Result<Settings, CaseError> {
        let syntax::Iterate { acceleration, relaxation, reuse, filter, predictor, .. } =
            self.written;
        let method = match acceleration {
            Some(Acceleration::Constant) => Method::Constant,
            Some(Acceleration::Aitken) => Method::Aitken,
            Some(Acceleration::IqnIls) | None => Method::IqnIls,
        };
        let own = reuse.as_ref().map(At::span).or(filter.as_ref().map(At::span));
        if let Some(span) = own.filter(|_| method != Method::IqnIls) {
            let error = self.source.error("this key is for \"iqn-ils\" alone", &span, "here");
            return Err(error.help("remove it, or remove `acceleration`"));
        }
        let is_factor = |x| x > 0.0 && x <= 1.0;
        Ok(Settings {
            method,
            relaxation: self.number(
                relaxation,
                "`relaxation` is above 0 and at most 1",
                is_factor,
            )?,
            reuse: super::count(reuse.as_ref(), "reuse", 0..=limits::ITERATIONS, self.source)?,
            filter: self
                .number(filter, "`filter` is above 0 and below 1", |x| x > 0.0 && x < 1.0)?,
            predictor: super::count(
                predictor.as_ref(),
                "predictor",
                0..=HIGHEST_ORDER,
                self.source,
            )?,
        })
    }
}

/// Interpolation in time needs the value at the end of the window that is being computed.
fn check_linear(link: &Link, entry: &syntax::Link, source: &Source) -> Result<(), CaseError> {
    let Some(time) = entry.time.as_ref().filter(|time| ***time == Time::Linear) else {
        return Ok(());
    };
    let (problem, help) = if link.timing != Timing::Fresh && link.tolerance.is_none() {
        (
            "does not know the end of the window",
            r#"make it "fresh", or [[iterate]] over its blocks"#,
        )
    } else if link.every > 1 {
        ("does not fire in every window", "remove `every` or `time`")
    } else if link.transfer == Transfer::Accumulate {
        ("accumulates", "remove `accumulate` or `time`")
    } else {
        return Ok(());
    };
    let message = format!("link {} {problem}, so it cannot be linear in time", link.number);
    Err(source.error(message, &time.span(), "here").help(help))
}
