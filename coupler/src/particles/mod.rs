//! Particles across the ranks of a block, and the links that they take part in.

mod builder;
mod handle;
mod ids;
mod links;
mod sampling;
mod set;
mod transfers;

use std::hash::{Hash, Hasher};
use std::rc::Rc;

pub use builder::ParticlesBuilder;
pub use handle::Particles;
pub(crate) use links::open_link;
pub use sampling::Sampling;
use seamline_blocks::Totals;
use seamline_blocks::particles::Schema;

use crate::error::{Result, suggest};
use crate::net::Net;
use crate::registry::Declaration;

/// What all particles of a block have in common.
#[derive(Default)]
pub(crate) struct Common {
    ids: Rc<ids::Ids>,
    deposits: links::Deposits,
}

/// The column of a name.
fn column(schema: &Schema, name: &str) -> Result<usize> {
    schema.find(name).ok_or_else(|| {
        let known = schema.columns().iter().map(|(name, _)| name.as_str());
        schema.error(format!("there is no column {name:?}: {}", suggest(name, known))).into()
    })
}

/// The column of an attribute that a transfer is to write.
fn real_attribute(schema: &Schema, name: &str) -> Result<usize> {
    let column = column(schema, name)?;
    if schema.attributes().contains(&column) && schema.columns()[column].1.is_float() {
        return Ok(column);
    }
    let problem =
        format!("a transfer cannot write {name}, which is no attribute of type f64 or f32");
    Err(schema.error(problem).into())
}

/// Completes a reduction over the block, whose ranks must all be in the same `call`.
fn total(net: &Net, call: &str, mut totals: Totals) -> Result<Totals> {
    let mut signature = rustc_hash::FxHasher::default();
    call.hash(&mut signature);
    if !net.total(&mut totals, signature.finish(), &mut Vec::new())? {
        Declaration::of(call).check(net)?;
    }
    Ok(totals)
}
