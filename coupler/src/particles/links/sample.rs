//! `sample` over a link: the field's block draws the particles, with ids and a stream of the other's.

use std::rc::Rc;
use std::sync::Arc;

use seamline_blocks::particles::{Layout, Moments, Schema, Spot, Table};
use seamline_blocks::{DataType, Rank};
use seamline_case::{Link, Sampling};

use super::Meeting;
use super::route::Route;
use crate::error::Result;
use crate::links::Courier;
use crate::net::Net;
use crate::particles::sampling::{Columns, number};
use crate::particles::set::Set;
use crate::registry::Registry;

pub(super) struct Sample {
    meeting: Meeting,
    sampling: Sampling,
    /// The particles, in the block that has them.
    target: Option<Rc<Set>>,
    schema: Arc<Schema>,
    columns: Columns,
    layout: Arc<Layout>,
    /// The way to the particles, and the way back.
    route: Route,
    back: Route,
    /// The component of the momentum for each of the velocity, and whether it changes sign.
    components: Vec<(usize, bool)>,
}

fn moments(
    net: &Net,
    registry: &Registry,
    meeting: &Meeting,
    sampling: &Sampling,
) -> Result<Moments> {
    let from = &meeting.link.from;
    let field = |name: &String| meeting.field(net, registry, from, name);
    let [momentum, energy] =
        [&sampling.momentum, &sampling.energy].map(|name| name.as_ref().map(field).transpose());
    let moments = Moments { mass: field(&from.field)?, momentum: momentum?, energy: energy? };
    moments.check(sampling.velocity.len()).map_err(|cause| meeting.misfit(net, from, cause))?;
    Ok(moments)
}

impl Sample {
    pub fn open(
        net: &Net,
        registry: &Registry,
        meeting: Meeting,
        sampling: Sampling,
    ) -> Result<Self> {
        let Link { from, to, .. } = &meeting.link;
        let moments = meeting.at(net, from, || moments(net, registry, &meeting, &sampling))?;
        let target = meeting.at(net, to, || match meeting.particles(net, registry, to)? {
            (set, Some(_)) => Ok(set),
            _ => Err(meeting.misfit(net, to, "a sampling needs a column for the mass")),
        })?;
        let field = meeting.introduce_field(
            net,
            from,
            moments.as_ref().map(|its| Arc::new(its.layout())),
        )?;
        let set = meeting.introduce(net, to, target.as_ref())?;
        let route = Route::new(net, &meeting, [&field, &set], false)?;
        let (back, layout) = (route.reversed(), set.layout());
        let schema = Arc::new(set.schema.expect("it has particles"));
        let (weight, velocity) = (&to.field[schema.name().len() + 1..], sampling.velocity.iter());
        let columns = Columns::named(&schema, weight, velocity.map(String::as_str));
        let columns = columns.map_err(|cause| meeting.misfit(net, to, cause))?;
        let momentum = || Some(moments.as_ref()?.momentum.as_ref()?[0].header().is_vector());
        let is_aligned = schema.vectors().contains(&columns.velocity);
        if meeting.hear(net, from.block, momentum)?.is_some_and(|is_vector| is_vector != is_aligned)
        {
            return Err(meeting.misfit(
                net,
                to,
                "only one of the momentum and the velocity is `aligned`",
            ));
        }
        let components = match is_aligned {
            true => route.passages[0].components(columns.velocity.len()),
            false => Ok((0..columns.velocity.len()).map(|c| (c, false)).collect()),
        };
        let components = components.map_err(|cause| meeting.unmappable(net, cause))?;
        Ok(Self { meeting, sampling, target, schema, columns, layout, route, back, components })
    }

    /// Takes new particles, which lie in the field's cells, to the target's grid.
    fn embark(
        &self,
        net: &Net,
        mut table: Table,
        cells: impl Iterator<Item = Spot>,
    ) -> Result<(Table, Vec<Rank>)> {
        let (mut rows, mut ranks, mut strays) = (Vec::new(), Vec::new(), Vec::new());
        for (row, spot) in cells.enumerate() {
            let landing = self.route.land_cells(spot, &self.layout, self.schema.precision());
            match landing.and_then(|landing| Some((landing.spot, landing.seat?))) {
                Some((spot, seat)) => {
                    table.set_spot(row, spot);
                    rows.push(row);
                    ranks.push(self.layout.patch(seat).rank);
                }
                None => strays.push(table.ids()[row]),
            }
        }
        self.meeting.check_strays(net, &strays)?;
        let (mut turned, velocity) = (table.select(&rows), &self.columns.velocity);
        for (&column, &(from, flips)) in velocity.iter().zip(&self.components) {
            turned.copy_column(column, (&table, velocity[from]), &rows);
            if flips {
                turned.negate(column);
            }
        }
        Ok((turned, ranks))
    }
}

impl Courier for Sample {
    fn fire(&mut self, net: &Net, registry: &Registry, _: f64) -> Result<()> {
        let (meeting, Sampling { count, seed, accumulates, .. }) =
            (&self.meeting, self.sampling.clone());
        let Link { from, to, .. } = &meeting.link;
        meeting.refresh(
            net,
            to.block,
            &mut self.layout,
            self.target.as_ref().map(|set| set.layout()),
        )?;
        let mut open =
            self.target.as_ref().map(|set| set.redistribute(net, "sample")?).transpose()?;
        let next = self.target.as_ref().map(|set| set.ids.next_sampled(net, 0)).transpose()?;
        let first = meeting.hear(net, to.block, || next.expect("its block has the particles"))?;
        let drawn = meeting.at(net, from, || {
            let moments = moments(net, registry, meeting, &self.sampling)?;
            let draws = moments.draw(
                self.route.windows()[0],
                count,
                self.components.len(),
                [seed, first as u64],
            );
            Ok((moments.layout(), draws?))
        })?;
        let (layout, draws) =
            drawn.as_ref().map_or((&*self.layout, &[][..]), |(layout, draws)| (layout, draws));
        let (before, made) = number(net, meeting.team, layout, draws)?;
        let table = self.columns.fill(&self.schema, draws, (first, &before), |spot| spot);
        let cargo =
            self.embark(net, table, draws.iter().flat_map(|draw| draw.spots.iter().copied()));
        let arrived = meeting.ship(net, to.block, cargo.map(Some))?;
        let (Some(set), Some(store)) =
            (&self.target, open.as_mut().map(|open| &mut open.state.store))
        else {
            return Ok(());
        };
        set.ids.next_sampled(net, made)?;
        if !accumulates {
            let spots = (0..store.table.len()).map(store.table.spots()).enumerate();
            let covered = spots.filter(|(_, spot)| self.back.takes(*spot, DataType::F64));
            let rows: Vec<_> = covered.map(|(row, _)| row).collect();
            store.remove(&rows);
        }
        arrived.for_each(|bytes| store.table.unpack(&bytes));
        drop(open);
        set.redistribute(net, "sample")?.map(drop)
    }
}
