//! `migrate`: particles leave one set and join another, with their positions and vectors turned.

use std::rc::Rc;
use std::sync::Arc;

use seamline_blocks::Rank;
use seamline_blocks::particles::{Layout, Schema, Table};
use seamline_case::{End, Link};
use seamline_mappings::PlanError;

use super::Meeting;
use super::passage::Passage;
use super::route::{Landing, Route};
use crate::error::Result;
use crate::links::Courier;
use crate::net::{Net, Scope};
use crate::particles::set::{Set, State};
use crate::registry::Registry;

/// The most seams of its own grid that a particle crosses in one exchange.
const MAX_HOPS: usize = 64;

/// For each attribute of the target, the source's column, and whether it changes sign.
type Sources = Vec<(usize, bool)>;

pub(super) struct Migrate {
    meeting: Meeting,
    /// The sets, in the blocks that have them.
    source: Option<Rc<Set>>,
    target: Option<Rc<Set>>,
    schema: Arc<Schema>,
    layout: Arc<Layout>,
    route: Rc<Route>,
    /// By passage.
    sources: Vec<Sources>,
}

impl Migrate {
    pub fn open(net: &Net, registry: &Registry, meeting: Meeting) -> Result<Self> {
        let Link { from, to, .. } = &meeting.link;
        let whole = |end: &End| {
            meeting.at(net, end, || match meeting.particles(net, registry, end)? {
                (set, None) => Ok(set),
                _ => Err(meeting.misfit(net, end, "particles migrate whole, so name no column")),
            })
        };
        let (source, target) = (whole(from)?, whole(to)?);
        let ends = [
            meeting.introduce(net, from, source.as_ref())?,
            meeting.introduce(net, to, target.as_ref())?,
        ];
        let is_one_grid =
            source.as_ref().zip(target.as_ref()).is_some_and(|(a, b)| a.grid.is(&b.grid));
        let route = Rc::new(Route::new(net, &meeting, ends.each_ref(), is_one_grid)?);
        let layout = ends[1].layout();
        let [leaving, schema] = ends.map(|end| end.schema.expect("it has particles"));
        let sources = route.passages.iter().map(|passage| sources(&leaving, &schema, passage));
        let sources = sources.collect::<Result<_, _>>().map_err(|cause| {
            meeting.error(net, "joins particles that do not match", &to.span, cause)
        })?;
        if let Some(set) = &source {
            let (route, precision) = (route.clone(), schema.precision());
            set.exits.borrow_mut().push(Box::new(move |spot| route.takes(spot, precision)));
        }
        Ok(Self { meeting, source, target, schema: Arc::new(schema), layout, route, sources })
    }

    /// Takes the particles that migrate out of the source, as the target's, with the rank for each.
    fn embark(
        &self,
        net: &Net,
        State { store, waiting, .. }: &mut State,
        is_first: bool,
    ) -> (Table, Vec<Rank>) {
        let layout = store.layout().clone();
        let near = store.bins().filter(|bin| {
            let cells = bin.patch.cells.coarsened(layout.ratio(bin.patch.zone, 0, bin.level));
            is_first && self.route.touches(bin.patch.zone, &cells)
        });
        let mut cargo = (Table::zeros(&self.schema, 0), Vec::new());
        let gone = self.convert(net, &store.table, near.flat_map(|bin| bin.rows), &mut cargo);
        store.remove(&gone);
        let gone = self.convert(net, waiting, 0..waiting.len(), &mut cargo);
        let left: Vec<_> =
            (0..waiting.len()).filter(|row| gone.binary_search(row).is_err()).collect();
        *waiting = waiting.select(&left);
        cargo
    }

    /// Adds those of some rows that migrate to the cargo, and returns them.
    fn convert(
        &self,
        net: &Net,
        table: &Table,
        rows: impl Iterator<Item = usize>,
        (cargo, ranks): &mut (Table, Vec<Rank>),
    ) -> Vec<usize> {
        let (spots, precision) = (table.spots(), self.schema.precision());
        let landing = |row| Some((row, self.route.lead(spots(row), &self.layout, precision)?));
        let mut going: Vec<(usize, Landing)> = rows.filter_map(landing).collect();
        let gone = going.iter().map(|(row, _)| *row).collect();
        // One that lands on no patch is the target's to pass on or to count, on any of its ranks.
        let any = Rank(net.home.rank.0 % net.members[self.meeting.link.to.block.0].len() as u32);
        going.sort_by_key(|(_, landing)| landing.passage);
        for group in going.chunk_by(|a, b| a.1.passage == b.1.passage) {
            let rows: Vec<_> = group.iter().map(|(row, _)| *row).collect();
            let mut turned = Table::zeros(&self.schema, rows.len());
            turned.copy_column(Schema::ID, (table, Schema::ID), &rows);
            for (column, &(from, flips)) in
                self.schema.attributes().zip(&self.sources[group[0].1.passage])
            {
                turned.copy_column(column, (table, from), &rows);
                if flips {
                    turned.negate(column);
                }
            }
            for (row, (_, Landing { spot, seat, .. })) in group.iter().enumerate() {
                turned.set_spot(row, *spot);
                ranks.push(seat.map_or(any, |seat| self.layout.patch(seat).rank));
            }
            cargo.append(&turned);
        }
        gone
    }
}

impl Courier for Migrate {
    fn fire(&mut self, net: &Net, _: &Registry, _: f64) -> Result<()> {
        let to = self.meeting.link.to.block;
        self.meeting.refresh(
            net,
            to,
            &mut self.layout,
            self.target.as_ref().map(|set| set.layout()),
        )?;
        let is_loop =
            self.source.as_ref().zip(self.target.as_ref()).is_some_and(|(a, b)| Rc::ptr_eq(a, b));
        for hop in 0..MAX_HOPS {
            let embark = |set: &Rc<Set>| {
                Ok(self.embark(net, &mut set.redistribute(net, "migrate")??.state, hop == 0))
            };
            let arrived =
                self.meeting.ship(net, to, self.source.as_ref().map(embark).transpose())?;
            let Some(set) = &self.target else { break };
            let mut open = set.open()?;
            arrived.for_each(|bytes| open.state.store.table.unpack(&bytes));
            drop(open);
            let open = set.redistribute(net, "migrate")??;
            if !is_loop {
                break;
            }
            let (waiting, precision) = (&open.state.waiting, self.schema.precision());
            let onward = (0..waiting.len())
                .map(waiting.spots())
                .filter(|&spot| self.route.takes(spot, precision));
            let mut onward = [onward.count() as i64];
            net.add_up(Scope::Block, &mut onward)?;
            if onward == [0] {
                break;
            }
        }
        Ok(())
    }
}

/// Matches attributes by name, and the components of vectors by the axes of a passage.
fn sources(from: &Schema, to: &Schema, passage: &Passage) -> Result<Sources, PlanError> {
    let help = "give both sets the same attributes, of the same types, aligned in the same way";
    for (has, lacks) in [(from, to), (to, from)] {
        let mut attributes = has.columns()[has.attributes()].iter();
        if let Some((name, kind)) =
            attributes.find(|its| !lacks.columns()[lacks.attributes()].contains(its))
        {
            return Err(PlanError::new(
                format!("only one end has the attribute {name} of type {kind}"),
                help,
            ));
        }
    }
    let source = |column: usize| from.find(&to.columns()[column].0).expect("both have it");
    let mut sources: Sources = to.attributes().map(|column| (source(column), false)).collect();
    let vectors =
        to.vectors().iter().map(|vector| vector.iter().map(|&n| source(n)).collect::<Vec<_>>());
    if from.vectors().len() != vectors.len()
        || !vectors.clone().all(|its| from.vectors().contains(&its))
    {
        return Err(PlanError::new("the two ends do not align the same attributes", help));
    }
    for (vector, components) in to.vectors().iter().zip(vectors) {
        for (&column, (axis, flips)) in vector.iter().zip(passage.components(vector.len())?) {
            sources[column - to.attributes().start] = (components[axis], flips);
        }
    }
    Ok(sources)
}
