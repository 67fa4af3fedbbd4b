//! Sets of particles, and what a rank does with its own: columns, patches, adding and removing.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_void};
use std::ptr::null_mut;

use seamline::{Bin, Values};
use seamline_blocks::with_type;

use crate::arguments::{item, list, name_of, names, optional_text, required, room};
use crate::arrays::{data_type, seamline_type, stated_type, type_code};
use crate::grid::seamline_region;
use crate::handles::{lasting, seamline_block, seamline_grid, seamline_particles};
use crate::status::{Result, call, seamline_status};
use crate::views::{intent, seamline_access};

/// More columns, or values in one, than this are refused before any is read.
const MAX_COLUMNS: usize = 1 << 16;
pub(crate) const MAX_ROWS: usize = 1 << 40;

/// The name and type of a column.
#[repr(C)]
pub struct seamline_attribute {
    pub name: *const c_char,
    pub r#type: seamline_type,
}

/// What particles may say besides their attributes.
#[repr(C)]
pub struct seamline_particle_options {
    /// The type of the coordinates: `SEAMLINE_F64`, the default, or `SEAMLINE_F32`.
    pub positions: seamline_type,
    /// The attributes that are vectors along the index axes, which links turn: "vx,vy;bx,by".
    pub aligned: *const c_char,
}

/// The outline of a set of particles.
#[repr(C)]
pub struct seamline_particles_info {
    pub name: *const c_char,
    /// The number of particles on this rank, which is the length of each column.
    pub length: i64,
    pub column_count: i64,
    /// The number of this rank's patches, on all levels.
    pub patch_count: i64,
    /// How many particles of all ranks have left the grid so far, other than through a link.
    pub lost: i64,
    /// How many particles have left this rank's columns, and wait for a `migrate` link to fire.
    pub waiting: i64,
}

/// This rank's values of one column, in place. It is dead once a call or a link has added, removed
/// or moved particles, which every collective call but the reductions may do.
#[repr(C)]
pub struct seamline_column {
    /// It is NULL only if `length` is 0.
    pub data: *mut c_void,
    pub length: i64,
    pub r#type: seamline_type,
}

/// The `length` values of new particles for one column. They are copied.
#[repr(C)]
pub struct seamline_values {
    pub name: *const c_char,
    pub r#type: seamline_type,
    pub data: *const c_void,
    pub length: i64,
}

/// A patch, and the `count` rows from `first` on that hold its particles.
#[repr(C)]
pub struct seamline_particle_patch {
    pub cells: seamline_region,
    pub zone: c_int,
    pub level: c_int,
    pub first: i64,
    pub count: i64,
}

/// A set on a grid or a hierarchy, with no particles yet. Its columns are "id", "x", "y", "z" as far
/// as the grid has axes, "zone" if it has several, and the `count` attributes. Links can name a set
/// that is made before the start.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_make_particles(
    block: seamline_block,
    name: *const c_char,
    grid: seamline_grid,
    count: i64,
    attributes: *const seamline_attribute,
    options: Option<&seamline_particle_options>,
    particles: Option<&mut seamline_particles>,
) -> seamline_status {
    call("seamline_make_particles", || {
        let (block, grid, particles) =
            (block.get()?, grid.get()?, required(particles, "particles")?);
        // SAFETY: the caller passes text or null.
        let mut builder = block.particles(unsafe { name_of(name) }?, &grid);
        // SAFETY: the caller passes `count` attributes.
        for attribute in unsafe { list(attributes, count, MAX_COLUMNS, "attributes") }? {
            // SAFETY: the caller passes text or null.
            let name = unsafe { name_of(attribute.name) }?;
            builder = builder.attribute(name, data_type(attribute.r#type)?);
        }
        if let Some(options) = options {
            if let Some(positions) = stated_type(options.positions)? {
                builder = builder.positions(positions);
            }
            // SAFETY: the caller passes text or null.
            let vectors = unsafe { optional_text(options.aligned, "aligned") }?.unwrap_or("");
            for vector in vectors.split(';').filter(|vector| !vector.trim().is_empty()) {
                builder = builder.aligned(names(vector));
            }
        }
        *particles = seamline_particles::new(builder.build()?)?;
        Ok(())
    })
}

/// The outline of a set of particles.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_particles_describe(
    particles: seamline_particles,
    info: Option<&mut seamline_particles_info>,
) -> seamline_status {
    call("seamline_particles_describe", || {
        let particles = particles.get()?;
        *required(info, "info")? = seamline_particles_info {
            name: lasting(particles.name()),
            length: particles.len() as i64,
            column_count: particles.columns().len() as i64,
            patch_count: particles.patches().len() as i64,
            lost: particles.lost() as i64,
            waiting: particles.waiting() as i64,
        };
        Ok(())
    })
}

/// A new handle to the grid that particles were made on.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_particles_grid(
    particles: seamline_particles,
    grid: Option<&mut seamline_grid>,
) -> seamline_status {
    call("seamline_particles_grid", || {
        let grid = required(grid, "grid")?;
        *grid = seamline_grid::new(particles.get()?.grid().clone())?;
        Ok(())
    })
}

/// The name and type of one of the columns.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_column_describe(
    particles: seamline_particles,
    number: i64,
    column: Option<&mut seamline_attribute>,
) -> seamline_status {
    call("seamline_column_describe", || {
        let particles = particles.get()?;
        let (name, held) = item(particles.columns(), number, "columns")?;
        *required(column, "column")? =
            seamline_attribute { name: lasting(name), r#type: type_code(*held) };
        Ok(())
    })
}

/// A column, on the host. It is an error if it does not hold `type`. Ids cannot be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_view_column(
    particles: seamline_particles,
    name: *const c_char,
    r#type: seamline_type,
    access: seamline_access,
    column: Option<&mut seamline_column>,
) -> seamline_status {
    call("seamline_view_column", || {
        // SAFETY: the caller passes text or null.
        let (particles, name) = (particles.get()?, unsafe { name_of(name) }?);
        let (column, stated) = (required(column, "column")?, stated_type(r#type)?);
        if let Some(stated) = stated {
            with_type!(stated, T => drop(particles.read::<T>(name)?));
        }
        let raw = particles.raw(name, intent(access)?)?;
        let data = if raw.len == 0 { null_mut() } else { raw.address.cast() };
        *column =
            seamline_column { data, length: raw.len as i64, r#type: type_code(raw.data_type) };
        Ok(())
    })
}

/// All `count` of this rank's patches, level by level. Particles that were added since the last
/// redistribution follow the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_particle_patches(
    particles: seamline_particles,
    count: i64,
    patches: *mut seamline_particle_patch,
) -> seamline_status {
    call("seamline_particle_patches", || {
        let bins = particles.get()?.patches();
        room(patches, count, bins.len(), "patches")?;
        for (n, Bin { level, patch, rows }) in bins.into_iter().enumerate() {
            let (cells, zone, level) = (patch.cells.into(), patch.zone as c_int, level as c_int);
            let (first, count) = (rows.start as i64, rows.len() as i64);
            let patch = seamline_particle_patch { cells, zone, level, first, count };
            // SAFETY: the caller passes room for all of them.
            unsafe { patches.add(n).write_unaligned(patch) };
        }
        Ok(())
    })
}

/// Appends particles on this rank, wherever they lie, from `count` columns. "position" may stand for
/// the coordinates, with those of each particle together. Attributes that are left out are 0, and
/// without "id" they get new ids.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_add_particles(
    particles: seamline_particles,
    count: i64,
    columns: *const seamline_values,
) -> seamline_status {
    call("seamline_add_particles", || {
        let borrow = |&seamline_values { name, r#type, data, length }: &seamline_values| {
            // SAFETY: the caller passes text or null.
            let name = unsafe { name_of(name) }?;
            with_type!(data_type(r#type)?, T => {
                // SAFETY: the caller passes `length` values of the type that it names.
                Ok((name, Values::from(unsafe { list(data.cast::<T>(), length, MAX_ROWS, name) }?)))
            })
        };
        // SAFETY: the caller passes `count` columns.
        let columns = unsafe { list(columns, count, MAX_COLUMNS, "columns") }?;
        Ok(particles.get()?.add(&columns.iter().map(borrow).collect::<Result<Vec<_>>>()?)?)
    })
}

/// Removes this rank's particles whose mark is not zero. There is one mark for each. Others of the
/// same patch take their rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_remove_particles(
    particles: seamline_particles,
    count: i64,
    marks: *const u8,
) -> seamline_status {
    call("seamline_remove_particles", || {
        // SAFETY: the caller passes `count` marks.
        let marks = unsafe { list(marks, count, MAX_ROWS, "marks") }?;
        Ok(particles.get()?.remove(&Vec::from_iter(marks.iter().map(|&mark| mark != 0)))?)
    })
}
