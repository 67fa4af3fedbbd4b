//! Checks on the links whose transfer has particles at one end or both.

use seamline_blocks::particles::{Count, Shape};

use super::links::{Entry, where_true};
use crate::error::CaseError;
use crate::model::{Link, Map, Time, Transfer};
use crate::particles::{self as written, ParticleTransfer, Sampling};
use crate::scalar::At;
use crate::source::Source;
use crate::syntax;

impl Entry<'_> {
    /// The transfer of a link with particles, if it is one. Its keys go with no other.
    pub(super) fn particle_transfer(
        &self,
        map: &Map,
    ) -> Result<Option<ParticleTransfer>, CaseError> {
        let syntax::Link { transfer, shape, sample, accumulate, .. } = self.written;
        let accumulates = where_true(accumulate).is_some();
        let spread = match shape.as_deref() {
            Some(written::ShapeName::Nearest) => Shape::Nearest,
            None | Some(written::ShapeName::CloudInCell) => Shape::CloudInCell,
            Some(written::ShapeName::Quadratic) => Shape::Quadratic,
        };
        let found = match transfer.as_deref() {
            Some(syntax::Transfer::Deposit) => {
                Some(ParticleTransfer::Deposit { shape: spread, accumulates })
            }
            Some(syntax::Transfer::Gather) => Some(ParticleTransfer::Gather(spread)),
            Some(syntax::Transfer::Sample) => {
                Some(ParticleTransfer::Sample(self.sampling(accumulates)?))
            }
            Some(syntax::Transfer::Migrate) => Some(ParticleTransfer::Migrate),
            _ => None,
        };
        let name = found.as_ref().map_or("", ParticleTransfer::name);
        if let Some(shape) = shape.as_ref().filter(|_| !matches!(name, "deposit" | "gather")) {
            let error = self.error("has a shape, but spreads no particles", &shape.span(), "here");
            return Err(error.help(r#"set transfer = "deposit" or "gather", or remove `shape`"#));
        }
        if let Some(sample) = sample.as_ref().filter(|_| name != "sample") {
            let error = self.error("says how to sample, but does not", &sample.span(), "here");
            return Err(error.help(r#"set transfer = "sample", or remove `sample`"#));
        }
        found.iter().try_for_each(|found| self.check_keys(found, map))?;
        Ok(found)
    }

    fn check_keys(&self, transfer: &ParticleTransfer, map: &Map) -> Result<(), CaseError> {
        let syntax::Link { map: written_map, time, initial, fraction, coverage, .. } = self.written;
        let migrates = *transfer == ParticleTransfer::Migrate;
        let (span, help) = match map {
            Map::Same | Map::Index(_) => (None, ""),
            Map::Abutting if migrates => (None, ""),
            Map::Abutting => (
                written_map.as_ref().map(At::span),
                "`abutting` names ghosts, which hold no particles: migrate them, or link a field that they were deposited on",
            ),
            _ => (
                written_map.as_ref().map(At::span),
                "particles go through the maps `same` and `index`, and migrate through `abutting` too",
            ),
        };
        let varies = time.as_ref().filter(|time| ***time != Time::Hold);
        let refusals = [
            (span, help),
            (varies.map(At::span), "remove `time`: particles are taken as they stand"),
            (
                fraction.as_ref().or(coverage.as_ref()).map(At::span),
                "remove it: only fields have shares",
            ),
            (
                where_true(initial).filter(|_| migrates),
                "remove `initial`: particles migrate once they have moved",
            ),
        ];
        match refusals.into_iter().find_map(|(span, help)| Some((span?, help))) {
            Some((span, help)) => {
                let problem = format!("cannot {} in this way", transfer.name());
                Err(self.error(&problem, &span, "here").help(help))
            }
            None => Ok(()),
        }
    }

    fn sampling(&self, accumulates: bool) -> Result<Sampling, CaseError> {
        let (velocity, momentum, energy) = Default::default();
        let plain =
            Sampling { count: Count::PerCell(1), seed: 0, momentum, energy, velocity, accumulates };
        let Some(table) = &self.written.sample else { return Ok(plain) };
        let refuse = |span, label: &str| Err(self.error("cannot sample in this way", &span, label));
        let per_cell =
            super::count(table.per_cell.as_ref(), "per_cell", 1..=Count::MAX, self.source)?;
        let count = match (per_cell, &table.mass) {
            (Some(_), Some(mass)) => {
                return refuse(mass.span(), "give `per_cell` or `mass`, not both");
            }
            (_, Some(mass)) if !Count::OfMass(**mass).is_valid() => {
                return refuse(mass.span(), "a mass is positive and finite");
            }
            (_, Some(mass)) => Count::OfMass(**mass),
            (count, None) => Count::PerCell(count.unwrap_or(1)),
        };
        let velocity = table.velocity.clone().unwrap_or_default();
        let moves = table.momentum.is_some() || table.energy.is_some();
        if velocity.len() > 3 || moves == velocity.is_empty() {
            let label = "a `momentum` or an `energy` goes with a `velocity` of 1 to 3 attributes";
            return refuse(table.span(), label);
        }
        let (momentum, energy) = (table.momentum.clone(), table.energy.clone());
        let seed = table.seed.map_or(0, |seed| seed.0 as u64);
        Ok(Sampling { count, seed, momentum, energy, velocity, ..plain })
    }
}

/// Deposits add up with each other, but know nothing of what `add` links have brought.
pub(super) fn check_sums(links: &[Link], source: &Source) -> Result<(), CaseError> {
    let is_deposit = |link: &Link| {
        matches!(link.transfer, Transfer::Particles(ParticleTransfer::Deposit { .. }))
    };
    for deposit in links.iter().filter(|link| is_deposit(link)) {
        let clashes = |other: &&Link| {
            let is_sum =
                is_deposit(other) || matches!(other.transfer, Transfer::Add | Transfer::Accumulate);
            let accumulate = [deposit, other].map(|link| link.transfer.accumulates());
            (other.to.block, &other.to.field) == (deposit.to.block, &deposit.to.field)
                && is_sum
                && accumulate != [true; 2]
                && !(is_deposit(other) && accumulate == [false; 2])
        };
        if let Some(other) = links.iter().find(clashes) {
            let message = format!(
                "link {} deposits where link {} adds in another way",
                deposit.number, other.number
            );
            let error = source.error(message, &deposit.to.span, "both write this");
            return Err(error.help("give each a field of its own, or let both accumulate"));
        }
    }
    Ok(())
}
