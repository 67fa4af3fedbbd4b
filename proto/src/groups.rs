//! Which reported values are a group's own: its count of iterations, and its residuals.

use crate::v1::{Group, Status};

/// What a value that a group reports stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure<'a> {
    /// How often a window was computed.
    Iterations,
    /// The relative residual of this `block.field`.
    Residual(&'a str),
}

impl Group {
    /// What the value `block.name` is, if it is one of this group's.
    pub fn measure<'a>(&self, name: &'a str) -> Option<Measure<'a>> {
        match name.strip_prefix(self.blocks.first()?)?.strip_prefix('.')? {
            "iterations" => Some(Measure::Iterations),
            own => {
                let field = own.strip_prefix("residual.")?;
                let (block, _) = field.split_once('.')?;
                self.blocks.iter().any(|known| known == block).then_some(Measure::Residual(field))
            }
        }
    }
}

impl Status {
    /// What the value `block.name` is, if it is one of any group's.
    pub fn measure<'a>(&self, name: &'a str) -> Option<Measure<'a>> {
        self.groups.iter().find_map(|group| group.measure(name))
    }
}
