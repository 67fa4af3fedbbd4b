//! What particles do across ranks: redistribution, reductions, and transfers to and from fields.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};

use seamline::{Count, Max, Min, Particles, Sampling, Shape, Sum};

use crate::arguments::{list, name_of, names, natural, optional_text, required, required_text};
use crate::handles::{seamline_field, seamline_particles};
use crate::kernels::{SEAMLINE_MAX, SEAMLINE_MIN, SEAMLINE_SUM, seamline_kind};
use crate::particles::MAX_ROWS;
use crate::status::{Failure, Result, call, seamline_status};

/// How a particle is spread over the items round it.
pub type seamline_shape = c_int;

/// All of it lies in the nearest item.
pub const SEAMLINE_NEAREST: seamline_shape = 1;
/// Linear weights on two items along each axis.
pub const SEAMLINE_CLOUD_IN_CELL: seamline_shape = 2;
/// Quadratic weights on three items along each axis.
pub const SEAMLINE_QUADRATIC: seamline_shape = 3;

/// What to turn into particles, and how. It needs `mass`, `weight`, and `per_cell` or `of_mass`.
#[repr(C)]
pub struct seamline_sampling {
    /// The mass of each cell, and the attribute that gets each particle's share of it.
    pub mass: seamline_field,
    pub weight: *const c_char,
    /// How many particles a cell gives, or else about what mass each is to have.
    pub per_cell: i64,
    pub of_mass: f64,
    /// The momentum, and the sum of weight * velocity^2 / 2.
    pub momentum: seamline_field,
    pub energy: seamline_field,
    /// The attributes that get the velocity, with commas between them.
    pub velocity: *const c_char,
    /// Chooses the random numbers. Each call also draws new ones.
    pub seed: u64,
}

fn shape_of(code: seamline_shape) -> Result<Shape> {
    match code {
        SEAMLINE_NEAREST => Ok(Shape::Nearest),
        SEAMLINE_CLOUD_IN_CELL => Ok(Shape::CloudInCell),
        SEAMLINE_QUADRATIC => Ok(Shape::Quadratic),
        _ => Err(Failure::argument(format!("{code} is not a shape such as SEAMLINE_NEAREST"))),
    }
}

/// Gives a number to a caller that has asked for it.
fn tell(number: u64, result: Option<&mut i64>) {
    result.into_iter().for_each(|result| *result = number as i64);
}

/// Brings each particle to the finest patch that holds it, and removes those outside the grid.
/// `lost` gets their number on all ranks, and may be NULL. Collective.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_redistribute(
    particles: seamline_particles,
    lost: Option<&mut i64>,
) -> seamline_status {
    call("seamline_redistribute", || Ok(particles.get()?.redistribute().map(|n| tell(n, lost))?))
}

/// Redistributes, and orders each patch's particles by cell, with i running fastest. Collective.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_sort_particles(particles: seamline_particles) -> seamline_status {
    call("seamline_sort_particles", || Ok(particles.get()?.sort()?))
}

/// The number of particles on all ranks. Collective.
#[unsafe(no_mangle)]
pub extern "C" fn seamline_count_particles(
    particles: seamline_particles,
    count: Option<&mut i64>,
) -> seamline_status {
    call("seamline_count_particles", || {
        let count = required(count, "count")?;
        *count = particles.get()?.count()? as i64;
        Ok(())
    })
}

fn no_reduction(kind: seamline_kind) -> Failure {
    Failure::argument(format!("`kind` is {kind}, not SEAMLINE_SUM, SEAMLINE_MIN or SEAMLINE_MAX"))
}

/// The `SEAMLINE_SUM`, `SEAMLINE_MIN` or `SEAMLINE_MAX` of a column over all ranks. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_reduce_column(
    particles: seamline_particles,
    kind: seamline_kind,
    name: *const c_char,
    result: Option<&mut f64>,
) -> seamline_status {
    call("seamline_reduce_column", || {
        let reduction = match kind {
            SEAMLINE_SUM => Particles::sum,
            SEAMLINE_MIN => Particles::min,
            SEAMLINE_MAX => Particles::max,
            _ => return Err(no_reduction(kind)),
        };
        // SAFETY: the caller passes text or null.
        let (name, result) = (unsafe { name_of(name) }?, required(result, "result")?);
        *result = reduction(&*particles.get()?, name)?;
        Ok(())
    })
}

/// The same of `count` values of the solver's, one for each of this rank's particles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_reduce_particles(
    particles: seamline_particles,
    kind: seamline_kind,
    count: i64,
    values: *const f64,
    result: Option<&mut f64>,
) -> seamline_status {
    call("seamline_reduce_particles", || {
        let (particles, result) = (particles.get()?, required(result, "result")?);
        if count != particles.len() as i64 {
            let len = particles.len();
            return Err(Failure::argument(format!(
                "{count} values for this rank's {len} particles"
            )));
        }
        // SAFETY: the caller passes `count` values.
        let values = unsafe { list(values, count, MAX_ROWS, "values") }?;
        *result = match kind {
            SEAMLINE_SUM => particles.reduce(|row| Sum(values[row]))?.0,
            SEAMLINE_MIN => particles.reduce(|row| Min(values[row]))?.0,
            SEAMLINE_MAX => particles.reduce(|row| Max(values[row]))?.0,
            _ => return Err(no_reduction(kind)),
        };
        Ok(())
    })
}

/// Sets a field of the same grid to the particles' amounts in a column, or with NULL to their
/// number. A density gets them for each volume. It redistributes first. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_deposit(
    particles: seamline_particles,
    column: *const c_char,
    field: seamline_field,
    shape: seamline_shape,
) -> seamline_status {
    call("seamline_deposit", || {
        // SAFETY: the caller passes text or null.
        let column = unsafe { optional_text(column, "column") }?;
        Ok(particles.get()?.deposit(column, &*field.get()?, shape_of(shape)?)?)
    })
}

/// As `seamline_deposit`, adding to what the field holds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_accumulate(
    particles: seamline_particles,
    column: *const c_char,
    field: seamline_field,
    shape: seamline_shape,
) -> seamline_status {
    call("seamline_accumulate", || {
        // SAFETY: the caller passes text or null.
        let column = unsafe { optional_text(column, "column") }?;
        Ok(particles.get()?.accumulate(column, &*field.get()?, shape_of(shape)?)?)
    })
}

/// Sets a column to the value of a field of the same grid at each particle, with the weights of a
/// deposit. It redistributes first. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_gather(
    particles: seamline_particles,
    field: seamline_field,
    column: *const c_char,
    shape: seamline_shape,
) -> seamline_status {
    call("seamline_gather", || {
        // SAFETY: the caller passes text or null.
        let column = unsafe { required_text(column, "column") }?;
        Ok(particles.get()?.gather(&*field.get()?, column, shape_of(shape)?)?)
    })
}

/// Adds particles that have the mass, and where given the momentum and energy, of each cell. `made`
/// gets their number on all ranks, and may be NULL. It redistributes. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_sample(
    particles: seamline_particles,
    sampling: Option<&seamline_sampling>,
    made: Option<&mut i64>,
) -> seamline_status {
    call("seamline_sample", || {
        let (particles, given) = (particles.get()?, required(sampling, "sampling")?);
        let count = match (given.per_cell != 0, given.of_mass != 0.0) {
            (true, false) => Count::PerCell(natural(given.per_cell, "per_cell")?),
            (false, true) => Count::OfMass(given.of_mass),
            _ => return Err(Failure::argument("set one of `per_cell` and `of_mass`")),
        };
        let optional = |field: seamline_field| (field.id != 0).then(|| field.get()).transpose();
        let (momentum, energy) = (optional(given.momentum)?, optional(given.energy)?);
        // SAFETY: the caller passes text or null.
        let (weight, velocity) = unsafe {
            (required_text(given.weight, "weight")?, optional_text(given.velocity, "velocity")?)
        };
        let number = particles.sample(&Sampling {
            mass: &*given.mass.get()?,
            weight,
            count,
            momentum: momentum.as_deref(),
            energy: energy.as_deref(),
            velocity: &Vec::from_iter(names(velocity.unwrap_or(""))),
            seed: given.seed,
        })?;
        tell(number, made);
        Ok(())
    })
}
