//! What a block has declared: its grids, fields, custom maps and custom transfers.
//! All ranks of the block must declare the same, and a difference is an error that names it.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::{Arc, Weak};

use seamline_blocks::{AnyField, DataType, Grid, Header, Levels, Nodes, Points, Rank, Storage};
use seamline_mappings::CustomMap;
use seamline_mappings::sparse::Term;

use crate::error::{Error, Result};
use crate::ghosts::Fills;
use crate::hierarchy::{Mesh, Register, Stack};
use crate::links::Delivery;
use crate::net::{Net, Scope};
use crate::passenger::Passenger;

/// A function that turns a box of a link's buffer into the same box of its target.
pub(crate) type ApplyTransfer = dyn FnMut(&Delivery<'_>) -> Result<()>;

/// A transfer that the solver supplies.
pub(crate) struct CustomTransfer {
    /// The types that it reads and writes, if it is fussy.
    pub types: Option<(DataType, DataType)>,
    pub apply: Box<ApplyTransfer>,
}

/// This rank's points, or the nodes of a body-fitted grid.
pub(crate) type Geometry = (Option<Points>, Arc<[Nodes]>);

/// The declarations of one rank.
#[derive(Default)]
pub(crate) struct Registry {
    pub grids: Vec<Grid>,
    /// The fields made before the start, which links can name.
    pub fields: BTreeMap<String, AnyField>,
    /// Their ghost fills, by the same names.
    pub fills: BTreeMap<String, Fills>,
    pub meshes: Vec<Rc<Mesh>>,
    /// Those of the fields that lie on a hierarchy, with their handles. `fields` has all their levels as one.
    pub stacks: BTreeMap<String, (Rc<Stack>, AnyField)>,
    /// The names of fields that are one level of such a field.
    pub single_levels: Vec<String>,
    pub registers: Vec<Rc<Register>>,
    /// Its particles and containers, whenever they were made. Links can name those made before the start.
    pub passengers: BTreeMap<String, Rc<dyn Passenger>>,
    /// What all its particles have in common.
    pub particles: crate::particles::Common,
    pub maps: BTreeMap<String, CustomMap>,
    /// This rank's share of each custom map with weights.
    pub rows: BTreeMap<String, Vec<Term>>,
    pub transfers: BTreeMap<String, CustomTransfer>,
    /// The grids that have moved, and where to.
    pub moved: Vec<(Grid, Geometry)>,
    /// Whether the solver has promised that it can repeat a window.
    pub is_repeatable: bool,
    /// The storage of every field that is still alive, for time stamps.
    pub storages: Vec<Weak<Storage>>,
}

/// Adds an entry whose name must be new.
pub(crate) fn insert_new<T>(
    entries: &mut BTreeMap<String, T>,
    kind: &str,
    name: &str,
    entry: T,
) -> Result<()> {
    if entries.contains_key(name) {
        return Err(Error::new(format!("this block already has a {kind} named {name:?}")));
    }
    entries.insert(name.to_owned(), entry);
    Ok(())
}

impl Registry {
    /// The position of a grid among this block's.
    pub fn grid_number(&self, grid: &Grid) -> usize {
        let grid = self
            .meshes
            .iter()
            .find(|mesh| mesh.is_flattened_to(grid))
            .map_or(grid, |mesh| &mesh.root);
        self.grids
            .iter()
            .position(|known| known.is(grid))
            .expect("a field's grid is registered with it")
    }

    /// The levels of a grid as they stand. A grid that is no hierarchy is its own only level.
    pub fn levels(&self, grid: &Grid) -> Levels {
        self.mesh(grid).map_or_else(|| Levels::new(vec![grid.clone()]), |mesh| mesh.levels())
    }

    /// The hierarchy that a grid stands for.
    pub fn mesh(&self, grid: &Grid) -> Option<&Rc<Mesh>> {
        self.meshes.iter().find(|mesh| mesh.root.is(grid))
    }

    /// Lets links name what `handle` sees of a field on a hierarchy.
    pub fn add_stack(&mut self, stack: &Rc<Stack>, handle: AnyField) -> Result<()> {
        let name = handle.header().name.clone();
        insert_new(&mut self.fields, "field", &name, stack.flat(&handle))?;
        self.stacks.insert(name, (stack.clone(), handle));
        Ok(())
    }

    /// Has `fields` follow a regrid.
    pub fn follow_stacks(&mut self) {
        let flat =
            self.stacks.iter().map(|(name, (stack, handle))| (name.clone(), stack.flat(handle)));
        self.fields.extend(flat);
    }

    /// The grid that a field of [`Registry::fields`] was made on, and its values on each level.
    pub fn on_levels(&self, field: &AnyField) -> (Grid, Vec<AnyField>) {
        match self.stacks.get(&field.header().name) {
            Some((stack, handle)) => (stack.root().clone(), stack.on_levels(handle)),
            None => (field.grid().clone(), vec![field.clone()]),
        }
    }

    /// Adds particles or a container, under a name that no field has either.
    pub fn add_passenger(&mut self, name: &str, passenger: Rc<dyn Passenger>) -> Result<()> {
        if self.fields.contains_key(name) {
            return Err(Error::new(format!("this block already has a field named {name:?}")));
        }
        insert_new(&mut self.passengers, "set of particles or container", name, passenger)
    }

    /// Where a grid lies now.
    pub fn geometry(&self, grid: &Grid) -> Geometry {
        let moved = self.moved.iter().find(|(known, _)| known.is(grid));
        moved.map_or_else(|| (grid.points().cloned(), grid.nodes().clone()), |(_, to)| to.clone())
    }

    /// Ends a turn of the solver, and stamps with `time` each field that was written in it.
    pub fn end_step(&mut self, time: f64) -> Result<()> {
        let mut outcome = Ok(());
        self.storages.retain(|storage| {
            let Some(storage) = storage.upgrade() else { return false };
            storage.set_time_stamp(storage.time_stamp().unwrap_or(time));
            if let Err(error) = storage.end_step() {
                outcome = Err(error.into());
            }
            true
        });
        outcome
    }

    /// Everything declared, in words.
    pub fn declaration(&self) -> Declaration {
        let mut declaration = Declaration::of("start");
        let mut first_names = BTreeMap::new();
        for (name, field) in &self.fields {
            let Header {
                data_type,
                centring,
                ghosts,
                shape,
                units,
                positive,
                alignment,
                flux,
                amount,
                mask,
                areas,
                rolls_back,
                read_only,
                ..
            } = field.header();
            declaration.add(format!("field {name}"), "one");
            let mut add = |what: &str, value: String| {
                declaration.add(format!("the {what} of field {name}"), value)
            };
            add("type", data_type.to_string());
            add("grid", format!("grid {}", self.grid_number(field.grid())));
            add("centring", centring.to_string());
            add("ghosts", format!("{:?}", &ghosts[..field.grid().dim()]));
            add("extra axes", format!("{shape:?}"));
            add("units", units.clone().unwrap_or("none".into()));
            add(
                "flags",
                format!(
                    "positive {positive:?}, aligned {alignment:?}, flux {flux}, read-only {read_only}, {amount:?}, rolls back {rolls_back}"
                ),
            );
            add("mask and areas", format!("{mask:?} and {areas:?}"));
            let whole = first_names.entry(Arc::as_ptr(field.storage())).or_insert(name);
            add("storage", format!("components {} of {whole}", field.components().display(3)));
        }
        for (name, passenger) in &self.passengers {
            declaration.add(name, passenger.declaration());
        }
        self.maps.keys().for_each(|name| declaration.add(format!("map {name}"), "registered"));
        self.rows.keys().for_each(|name| declaration.add(format!("map {name}"), "rows"));
        declaration.add("the promise to repeat windows", self.is_repeatable.to_string());
        self.transfers
            .keys()
            .for_each(|name| declaration.add(format!("transfer {name}"), "registered"));
        declaration
    }
}

/// Things and their values, which all ranks of a block must agree on.
pub(crate) struct Declaration(Vec<(String, String)>);

impl Declaration {
    /// The declaration that goes with one collective call.
    pub fn of(call: &str) -> Self {
        Self(vec![("the call to make next".into(), format!("`{call}`"))])
    }

    pub fn add(&mut self, what: impl Into<String>, value: impl Into<String>) {
        self.0.push((what.into(), value.into()));
    }

    /// Compares with the block's first rank, together with all others.
    pub fn check(&self, net: &Net) -> Result<()> {
        let rank = net.home.rank;
        let first: Vec<(String, String)> =
            net.broadcast(Scope::Block, Rank(0), Some(&self.0).filter(|_| rank.0 == 0))?;
        let [theirs, mine] = [&first, &self.0].map(|all| {
            all.iter().map(|(what, value)| (what, value.as_str())).collect::<BTreeMap<_, _>>()
        });
        let difference =
            first.iter().chain(&self.0).find(|(what, _)| theirs.get(what) != mine.get(what));
        net.agree(Scope::Block, difference.map_or(Ok(()), |(what, _)| {
            let [theirs, mine] = [&theirs, &mine].map(|all| all.get(what).copied().unwrap_or("nothing"));
            Err(Error::new(format!(
                "ranks 0 and {rank} of block {} differ on {what}: rank 0 has {theirs}, and rank {rank} has {mine}",
                net.name(),
                rank = rank.0
            )))
        }))
    }
}
