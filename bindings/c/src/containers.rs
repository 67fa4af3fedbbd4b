//! Containers of the solver's own: its functions as a `Container`, and the calls that reach them.
#![allow(unsafe_code)]

use std::array::from_fn;
use std::ffi::{c_char, c_int, c_void};
use std::ptr::null_mut;

use seamline::{Arrival, Container, ContainerPatch, Error, Region};

use crate::arguments::{name_of, naturals, required, room};
use crate::field_options::in_use;
use crate::grid::seamline_region;
use crate::handles::{seamline_block, seamline_containers, seamline_grid};
use crate::status::{call, in_callback, in_fallible_callback, query, seamline_status};

/// The patch that a container is for.
#[repr(C)]
pub struct seamline_container_patch {
    pub cells: seamline_region,
    pub with_ghosts: seamline_region,
    pub zone: c_int,
    pub level: c_int,
}

/// Where packed cells land. `seamline_place` gives the place of one.
#[repr(C)]
pub struct seamline_arrival {
    /// The cells to replace, and those that `pack` was given.
    pub cells: seamline_region,
    pub packed: seamline_region,
    /// The packer's axis that each axis here runs along: 1 for i, 2 for j, 3 for k, negative for
    /// backwards.
    pub axes: [c_int; 3],
}

/// The functions of a container. Those with a status return 0, or anything else to fail the run.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct seamline_container_type {
    /// Makes the container of one patch. It gets `context` as its first argument.
    pub make: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            patch: *const seamline_container_patch,
            container: *mut *mut c_void,
        ) -> seamline_status,
    >,
    /// Frees one, when its patch goes or the block finishes. It may be NULL.
    pub destroy: Option<unsafe extern "C" fn(container: *mut c_void)>,
    /// The number of bytes that `pack` would now write for `cells`.
    pub size: Option<
        unsafe extern "C" fn(container: *const c_void, cells: *const seamline_region) -> i64,
    >,
    /// Writes what it holds in `cells`, in just that many bytes.
    pub pack: Option<
        unsafe extern "C" fn(
            container: *const c_void,
            cells: *const seamline_region,
            bytes: *mut c_void,
        ) -> seamline_status,
    >,
    /// Replaces all that it holds in the arrival's cells. `bytes` may have any alignment.
    pub unpack: Option<
        unsafe extern "C" fn(
            container: *mut c_void,
            arrival: *const seamline_arrival,
            bytes: *const c_void,
            size: i64,
        ) -> seamline_status,
    >,
    /// A flag: the size of a region never changes, so that it need be sent only once.
    pub fixed: c_int,
    pub context: *mut c_void,
}

/// How containers differ from the default: no ghosts, and rolled back when a window is repeated.
#[repr(C)]
pub struct seamline_container_options {
    /// The width of the ghost layer on each axis.
    pub ghosts: [c_int; 3],
    pub no_rollback: c_int,
}

/// One container of the solver's, with functions that have been checked not to be null.
pub(crate) struct Foreign {
    functions: seamline_container_type,
    pointer: *mut c_void,
}

impl From<&ContainerPatch> for seamline_container_patch {
    fn from(patch: &ContainerPatch) -> Self {
        let (cells, with_ghosts) = (patch.cells.into(), patch.with_ghosts.into());
        Self { cells, with_ghosts, zone: patch.zone as c_int, level: patch.level as c_int }
    }
}

impl Foreign {
    fn size(&self, cells: Region) -> i64 {
        let size = self.functions.size.expect("it was checked");
        // SAFETY: the function is the solver's, and gets a container that the solver made.
        in_callback(|| unsafe { size(self.pointer, &cells.into()) })
    }
}

impl Container for Foreign {
    fn pack(&self, cells: Region, bytes: &mut Vec<u8>) -> seamline::Result<()> {
        let (size, pack) = (self.size(cells), self.functions.pack.expect("it was checked"));
        let len = usize::try_from(size).ok().filter(|&len| bytes.try_reserve(len).is_ok());
        bytes.resize(len.ok_or_else(|| Error::new(format!("its `size` is {size} bytes")))?, 0);
        // SAFETY: as above, with the room that it asked for.
        in_fallible_callback(|| unsafe {
            pack(self.pointer, &cells.into(), bytes.as_mut_ptr().cast())
        })
    }

    fn unpack(&mut self, arrival: &Arrival, bytes: &[u8]) -> seamline::Result<()> {
        let (turn, unpack) = (arrival.turn(), self.functions.unpack.expect("it was checked"));
        let arrival = seamline_arrival {
            cells: arrival.cells.into(),
            packed: arrival.packed.into(),
            axes: from_fn(|n| turn.sign(n) * (turn.axis(n) as c_int + 1)),
        };
        // SAFETY: as above, with as many bytes as it is told.
        in_fallible_callback(|| unsafe {
            unpack(self.pointer, &arrival, bytes.as_ptr().cast(), bytes.len() as i64)
        })
    }

    fn fixed_size(&self, cells: Region) -> Option<usize> {
        (self.functions.fixed != 0).then(|| self.size(cells))?.try_into().ok()
    }
}

impl Drop for Foreign {
    fn drop(&mut self) {
        // SAFETY: as above, for the last time.
        self.functions.destroy.inspect(|destroy| in_callback(|| unsafe { destroy(self.pointer) }));
    }
}

/// Makes a container for each of this rank's patches. Links can name those made before the start.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_make_containers(
    block: seamline_block,
    name: *const c_char,
    grid: seamline_grid,
    functions: Option<&seamline_container_type>,
    options: Option<&seamline_container_options>,
    containers: Option<&mut seamline_containers>,
) -> seamline_status {
    call("seamline_make_containers", || {
        let (block, grid, functions) =
            (block.get()?, grid.get()?, *required(functions, "functions")?);
        let make = required(functions.make, "make")?;
        required(functions.size, "size")?;
        required(functions.pack, "pack")?;
        required(functions.unpack, "unpack")?;
        // SAFETY: the caller passes text or null.
        let mut builder = block.containers(unsafe { name_of(name) }?, &grid);
        if let Some(seamline_container_options { ghosts, no_rollback }) = options {
            builder = builder.ghosts_per_axis(naturals(in_use(ghosts, grid.dim()), "ghosts")?);
            builder = if *no_rollback != 0 { builder.no_rollback() } else { builder };
        }
        let made = builder.build(move |patch| {
            let mut pointer = null_mut();
            // SAFETY: the function is the solver's, and gets the context that came with it.
            in_fallible_callback(|| unsafe {
                make(functions.context, &patch.into(), &mut pointer)
            })?;
            Ok(Foreign { functions, pointer })
        })?;
        if let Some(containers) = containers {
            *containers = seamline_containers::new(made)?;
        }
        Ok(())
    })
}

/// Returns the number of containers on this rank, or -1 on an error.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_container_count(containers: seamline_containers) -> i64 {
    query("seamline_container_count", -1, || Ok(containers.get()?.read()?.patches().count() as i64))
}

/// The patch of each of those `count` containers, and the pointer that `make` gave for it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_list_containers(
    containers: seamline_containers,
    count: i64,
    patches: *mut seamline_container_patch,
    pointers: *mut *mut c_void,
) -> seamline_status {
    call("seamline_list_containers", || {
        let containers = containers.get()?;
        let reader = containers.read()?;
        let held = room(patches, count, reader.patches().count(), "patches")?;
        room(pointers, count, held, "pointers")?;
        for (n, (patch, container)) in reader.patches().enumerate() {
            // SAFETY: the caller passes room for `count` of each.
            unsafe {
                patches.add(n).write((&patch).into());
                pointers.add(n).write(container.pointer);
            }
        }
        Ok(())
    })
}

/// As `seamline_fill_ghosts`, for containers. Collective.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_fill_container_ghosts(
    containers: seamline_containers,
) -> seamline_status {
    call("seamline_fill_container_ghosts", || Ok(containers.get()?.fill_ghosts()?))
}
