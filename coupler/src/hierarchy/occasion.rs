//! When a hierarchy may change its levels, and how the block's links hear of that.

use seamline_blocks::{Grid, Levels};

use super::Mesh;
use crate::error::{Error, Result};
use crate::session::Session;

impl Session {
    /// Refuses new levels for a mesh at a moment when something would be lost by them.
    pub(super) fn check_regrid(
        &self,
        mesh: &Mesh,
        levels: &Levels,
        has_arrays: bool,
    ) -> Result<()> {
        let (registry, links, old) = (self.registry.borrow(), self.links.borrow(), mesh.levels());
        let kept = old.shared_with(levels);
        let is_replaced = |grid: &Grid| old.grids()[kept..].iter().any(|its| its.is(grid));
        let mut ends = self.net.case.links.iter().flat_map(|link| [&link.from, &link.to]);
        let is_pinned = |name| {
            registry.single_levels.contains(name) && is_replaced(registry.fields[name].grid())
        };
        if let Some(end) = ends.find(|end| end.block == self.net.block && is_pinned(&end.field)) {
            return Err(Error::new(format!(
                "cannot change level {kept} and those above: field {}, which a link names, lies on one of them alone",
                end.field
            )));
        } else if has_arrays && links.iterates() {
            return Err(Error::new(
                "cannot change levels in the solver's own arrays within `[[iterate]]`, since those could not be put back",
            ));
        }
        registry
            .registers
            .iter()
            .filter(|its| its.lies_on(mesh))
            .try_for_each(|its| its.check_settled(kept))?;
        let mut passengers = registry.passengers.values().filter(|its| its.grid().is(&mesh.root));
        passengers.try_for_each(|its| its.check_can_follow())?;
        links.check_regrid(&self.net, &registry, mesh)
    }

    /// Makes a `change` to a mesh, which its links follow if its levels are new.
    pub(super) fn regrid(
        &self,
        mesh: &Mesh,
        is_new: bool,
        change: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.together(|| {
            if is_new {
                self.links.borrow_mut().regrid(self.context(), mesh, change)
            } else {
                change()
            }
        })
    }
}
