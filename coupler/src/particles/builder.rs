//! Declaring a set of particles: its grid, its attributes, and which of those turn with the axes.

use std::rc::Rc;

use seamline_blocks::particles::{Layout, Schema};
use seamline_blocks::{DataType, Grid};

use super::handle::Particles;
use super::set::Set;
use crate::block::Block;
use crate::error::Result;

/// Particles that are being described. `build` makes them. Links can name those made before the start.
#[must_use]
pub struct ParticlesBuilder<'a> {
    block: &'a Block,
    name: String,
    grid: Grid,
    positions: DataType,
    attributes: Vec<(String, DataType)>,
    vectors: Vec<Vec<String>>,
}

impl Block {
    /// A set of particles on a grid or a hierarchy, each with an id and a position.
    pub fn particles(&self, name: &str, grid: &Grid) -> ParticlesBuilder<'_> {
        let (name, grid, (attributes, vectors)) =
            (name.to_owned(), grid.clone(), Default::default());
        ParticlesBuilder { block: self, name, grid, positions: DataType::F64, attributes, vectors }
    }
}

impl ParticlesBuilder<'_> {
    /// One more column.
    pub fn attribute(mut self, name: &str, data_type: DataType) -> Self {
        self.attributes.push((name.to_owned(), data_type));
        self
    }

    /// The type of the coordinates: `F64`, the default, or `F32`.
    pub fn positions(self, positions: DataType) -> Self {
        Self { positions, ..self }
    }

    /// Declares attributes as the components of a vector along the index axes, which links turn.
    pub fn aligned(mut self, components: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.vectors.push(components.into_iter().map(|name| name.as_ref().to_owned()).collect());
        self
    }

    /// Makes the set, with no particles yet.
    pub fn build(self) -> Result<Particles> {
        let Self { block, name, grid, positions, attributes, vectors } = self;
        block.session.check_open()?;
        let mut schema = Schema::new(&name, grid.floor_plan(), positions);
        let refuse = |problem: String| Err(schema.error(problem).into());
        if grid.dim() == 0 || grid.points().is_some() {
            return refuse("need a grid of cells, not points or a global value".into());
        }
        let mut registry = block.session.registry.borrow_mut();
        let layout = Layout::of(registry.levels(&grid).grids());
        if !positions.is_float() || !layout.resolves(positions) {
            return refuse(format!(
                "positions of type {positions} cannot tell the cells of this grid apart: use f64, or move it nearer to 0"
            ));
        }
        for (name, data_type) in attributes {
            schema.add(&name, data_type)?;
        }
        for names in vectors {
            let columns = names.iter().map(|name| super::column(&schema, name));
            schema.align(columns.collect::<Result<_>>()?)?;
        }
        let set = Rc::new(Set::new(schema, &grid, layout, registry.particles.ids.clone()));
        registry.add_passenger(&name, set.clone())?;
        Ok(Particles { session: block.session.clone(), set })
    }
}
