//! Handles: numbers that are checked against a table, so that a wrong one is an error.
//! The table belongs to the thread that joined, and no number is ever given out twice.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CString, c_char};
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use seamline::{AnyField, Block, Containers, FluxRegister, Grid, Particles};

use crate::arguments::c_string;
use crate::containers::Foreign;
use crate::status::{Failure, Result, SEAMLINE_BAD_HANDLE};

/// One solver's part in a job. It stays on the thread that joined, as do its grids and fields.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct seamline_block {
    pub id: u64,
}

/// A grid, a hierarchy, or a set of points.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct seamline_grid {
    pub id: u64,
}

/// A field, a part of one, or a global value.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct seamline_field {
    pub id: u64,
}

/// The solver's own containers on the patches of a grid.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct seamline_containers {
    pub id: u64,
}

/// The fluxes of one conserved field on a hierarchy.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct seamline_flux_register {
    pub id: u64,
}

/// A set of particles.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct seamline_particles {
    pub id: u64,
}

/// The low bits of a handle are its slot, and the rest a serial number.
const SLOTS: u64 = 1 << 24;

static SERIAL: AtomicU64 = AtomicU64::new(1);

/// Objects are shared, so that the table is not borrowed while a call runs.
#[derive(Clone)]
enum Object {
    Block(Rc<Block>),
    Grid(Rc<Grid>),
    Field(Rc<AnyField>),
    Containers(Rc<Containers<Foreign>>),
    FluxRegister(Rc<FluxRegister>),
    Particles(Rc<Particles>),
}

struct Table {
    slots: Vec<Option<(u64, Object)>>,
    vacant: Vec<usize>,
    /// The handles to levels, by the handle that owns each and the level.
    levels: BTreeMap<(u64, usize), u64>,
    /// Names and the like that were given out, which the solver may keep for ever.
    texts: BTreeMap<String, CString>,
}

thread_local! {
    // Never dropped: leaving the job is collective, and must not happen behind the solver's back
    // at exit, when its arrays and MPI may be gone.
    static TABLE: ManuallyDrop<RefCell<Table>> = const {
        ManuallyDrop::new(RefCell::new(Table {
            slots: Vec::new(),
            vacant: Vec::new(),
            levels: BTreeMap::new(),
            texts: BTreeMap::new(),
        }))
    };
}

#[inline]
fn with_table<T>(action: impl FnOnce(&mut Table) -> T) -> T {
    TABLE.with(|table| action(&mut table.borrow_mut()))
}

fn insert(object: Object) -> Result<u64> {
    with_table(|table| {
        let slot = table.vacant.pop().unwrap_or(table.slots.len());
        if slot as u64 == SLOTS {
            return Err(Failure::argument(format!("{SLOTS} handles are in use: free some")));
        }
        if slot == table.slots.len() {
            table.slots.push(None);
        }
        let id = SERIAL.fetch_add(1, Relaxed).wrapping_mul(SLOTS) + slot as u64;
        table.slots[slot] = Some((id, object));
        Ok(id)
    })
}

#[inline]
fn find(id: u64) -> Option<Object> {
    with_table(|table| match table.slots.get((id % SLOTS) as usize) {
        Some(Some((held, object))) if *held == id => Some(object.clone()),
        _ => None,
    })
}

/// Frees a handle that has been checked, and the handles to its levels.
pub(crate) fn remove(id: u64) {
    let slot = (id % SLOTS) as usize;
    drop(with_table(|table| {
        table.vacant.push(slot);
        table.levels.retain(|_, level| *level != id);
        table.slots[slot].take()
    }));
    remove_levels(|owner, _, _| owner == id);
}

/// The one handle to a level of `owner`, which `make` gives when it is first asked for.
pub(crate) fn level(owner: u64, level: usize, make: impl FnOnce() -> Result<u64>) -> Result<u64> {
    if let Some(known) = with_table(|table| table.levels.get(&(owner, level)).copied()) {
        return Ok(known);
    }
    let id = make()?;
    with_table(|table| table.levels.insert((owner, level), id));
    Ok(id)
}

/// Frees the handles to levels that `goes` picks by their owner, their level and themselves.
pub(crate) fn remove_levels(goes: impl Fn(u64, usize, u64) -> bool) {
    for ((owner, level), id) in with_table(|table| table.levels.clone()) {
        if find(id).is_some() && goes(owner, level, id) {
            remove(id);
        }
    }
}

/// Frees every handle of this thread.
pub(crate) fn clear() {
    drop(with_table(|table| {
        table.vacant.clear();
        table.levels.clear();
        std::mem::take(&mut table.slots)
    }));
}

#[cold]
fn refuse(id: u64, kind: &str, found: Option<Object>) -> Failure {
    let problem = match found {
        Some(Object::Block(_)) => "is that of a block",
        Some(Object::Grid(_)) => "is that of a grid",
        Some(Object::Field(_)) => "is that of a field",
        Some(Object::Containers(_)) => "is that of containers",
        Some(Object::FluxRegister(_)) => "is that of a flux register",
        Some(Object::Particles(_)) => "is that of particles",
        None if !(1..SERIAL.load(Relaxed)).contains(&(id / SLOTS)) => "was never set by Seamline",
        None if with_table(|table| table.slots.is_empty()) => {
            "is stale or foreign: its block has finished, or this is not the thread that joined"
        }
        None => "is stale: it has been freed, or was to a level that a regrid has replaced",
    };
    Failure { status: SEAMLINE_BAD_HANDLE, message: format!("the {kind} handle {problem}") }
}

macro_rules! handle {
    ($handle:ty, $Object:ident, $Rust:ty, $kind:literal) => {
        impl $handle {
            pub(crate) fn new(object: $Rust) -> Result<Self> {
                Ok(Self { id: insert(Object::$Object(Rc::new(object)))? })
            }

            #[inline]
            pub(crate) fn get(self) -> Result<Rc<$Rust>> {
                match find(self.id) {
                    Some(Object::$Object(object)) => Ok(object),
                    other => Err(refuse(self.id, $kind, other)),
                }
            }
        }
    };
}

handle!(seamline_block, Block, Block, "block");
handle!(seamline_grid, Grid, Grid, "grid");
handle!(seamline_field, Field, AnyField, "field");
handle!(seamline_containers, Containers, Containers<Foreign>, "containers");
handle!(seamline_flux_register, FluxRegister, FluxRegister, "flux register");
handle!(seamline_particles, Particles, Particles, "particles");

/// This thread's block, if it has one. That is always its first handle.
pub(crate) fn block() -> Option<Rc<Block>> {
    match with_table(|table| table.slots.first()?.clone()) {
        Some((_, Object::Block(block))) => Some(block),
        _ => None,
    }
}

/// Fails the run, if this thread has a block.
pub(crate) fn fail_block(message: &str) {
    block().inspect(|block| block.fail(message));
}

/// `text` for C, at an address that stays valid.
pub(crate) fn lasting(text: &str) -> *const c_char {
    with_table(|table| match table.texts.get(text) {
        Some(known) => known.as_ptr(),
        None => table.texts.entry(text.to_owned()).or_insert(c_string(text)).as_ptr(),
    })
}
