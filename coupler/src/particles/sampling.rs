//! Sampling over many ranks: the ids of the new particles follow the patches, not who holds them.

use std::sync::Arc;

use seamline_blocks::particles::{Count, Draw, Layout, Moments, Schema, Spot, Table};

use super::handle::Particles;
use super::real_attribute;
use crate::error::Result;
use crate::field::AnyField;
use crate::net::{Net, Scope};

/// What to turn into particles, and how.
#[derive(Clone, Copy)]
pub struct Sampling<'a> {
    /// The mass of each cell, or for each volume if it is a density.
    pub mass: &'a AnyField,
    /// The attribute that gets each particle's share of it.
    pub weight: &'a str,
    /// How many particles a cell gives.
    pub count: Count,
    /// The momentum, with one component for each attribute of `velocity`.
    pub momentum: Option<&'a AnyField>,
    /// The sum of ½ · weight · velocity² that the particles are to have.
    pub energy: Option<&'a AnyField>,
    /// The attributes that get the velocity.
    pub velocity: &'a [&'a str],
    /// Chooses the random numbers. Each call also draws new ones.
    pub seed: u64,
}

impl<'a> Sampling<'a> {
    /// The sampling of a mass alone, with seed 0.
    pub fn new(mass: &'a AnyField, weight: &'a str, count: Count) -> Self {
        Self { mass, weight, count, momentum: None, energy: None, velocity: &[], seed: 0 }
    }
}

impl Particles {
    /// Adds particles that have the mass, and where given the momentum and energy, of each cell of
    /// fields on the same grid. Returns how many, on all ranks. It redistributes. Collective.
    pub fn sample(&self, sampling: &Sampling<'_>) -> Result<u64> {
        let (net, schema, ids) = (&self.session.net, &self.set.schema, &self.set.ids);
        let Sampling { mass, weight, count, momentum, energy, velocity, seed } = *sampling;
        let columns = Columns::named(schema, weight, velocity.iter().copied())?;
        let beneath = |field: Option<&AnyField>| field.map(|it| self.beneath(it)).transpose();
        let (mass, momentum, energy) = (self.beneath(mass)?, beneath(momentum)?, beneath(energy)?);
        let moments = Moments { mass, momentum, energy };
        moments.check(velocity.len())?;
        if !count.is_valid() {
            let problem = format!(
                "cannot sample {count:?}: a cell gives 1 to {} particles, of a positive mass",
                Count::MAX
            );
            return Err(schema.error(problem).into());
        }
        let mut open = self.settled("sample")?;
        let (first, layout) = (ids.next_sampled(net, 0)?, open.state.store.layout().clone());
        let draws = moments.draw(None, count, velocity.len(), [seed, first as u64]);
        let draws = net.agree(Scope::Block, draws.map_err(Into::into))?;
        let (firsts, made) =
            self.session.together(|| number(net, Scope::Block, &layout, &draws))?;
        ids.next_sampled(net, made)?;
        let place = |spot| layout.from_cells(spot, schema.precision());
        open.state.store.table.append(&columns.fill(schema, &draws, (first, &firsts), place));
        drop(open);
        self.settled("sample").map(|_| made)
    }
}

/// How many particles of all ranks come before those of each draw, and how many there are.
pub(super) fn number(
    net: &Net,
    scope: Scope,
    layout: &Layout,
    draws: &[Draw],
) -> Result<(Vec<u64>, u64)> {
    let sizes = draws.iter().map(|draw| (layout.key(draw.seat), draw.spots.len() as u64));
    let mine: Vec<_> = sizes.clone().filter(|(_, count)| *count > 0).collect();
    let mut all = net.gather(scope, &mine)?.concat();
    all.sort_unstable();
    let mut total = 0;
    all.iter_mut().for_each(|(_, count)| (*count, total) = (total, total + *count));
    let before = |(key, _)| all.binary_search_by_key(&key, |its| its.0).map_or(0, |n| all[n].1);
    Ok((sizes.map(before).collect(), total))
}

/// The columns that a sampling writes.
pub(super) struct Columns {
    weight: usize,
    pub velocity: Vec<usize>,
}

impl Columns {
    pub fn named<'a>(
        schema: &Schema,
        weight: &'a str,
        velocity: impl Iterator<Item = &'a str>,
    ) -> Result<Self> {
        let mut all = Vec::new();
        for name in [weight].into_iter().chain(velocity) {
            let column = real_attribute(schema, name)?;
            if all.contains(&column) {
                return Err(schema.error(format!("a sampling cannot write {name} twice")).into());
            }
            all.push(column);
        }
        Ok(Self { weight: all.remove(0), velocity: all })
    }

    /// The particles of some draws, with ids from `first` on, at the positions that `place` gives.
    pub fn fill(
        &self,
        schema: &Arc<Schema>,
        draws: &[Draw],
        (first, before): (i64, &[u64]),
        place: impl Fn(Spot) -> Spot,
    ) -> Table {
        let mut table = Table::zeros(schema, draws.iter().map(|draw| draw.spots.len()).sum());
        let each = draws.iter().zip(before).flat_map(|(draw, &before)| {
            (0..draw.spots.len()).map(move |n| (draw, n, first + before as i64 + n as i64))
        });
        for (row, (draw, n, id)) in each.enumerate() {
            table.columns[Schema::ID].typed_mut()[row] = id;
            table.set_spot(row, place(draw.spots[n]));
            table.columns[self.weight].set(row, draw.masses[n]);
            for (c, &column) in self.velocity.iter().enumerate() {
                table.columns[column].set(row, draw.velocities[n][c]);
            }
        }
        table
    }
}
