//! What a field on a hierarchy can do beyond one on a plain grid. A handle is either to the whole
//! field, which has no values of its own, or to one level as it stands.

use std::rc::Rc;

use seamline_blocks::{self as blocks, Element, Header, SolverArray};

use super::Stack;
use super::stack::Tier;
use super::transfers::Interpolation;
use crate::error::{Error, Result};
use crate::field::{AnyField, Field};
use crate::net::Net;

/// The part of a handle that ties it to its hierarchy.
#[derive(Clone)]
pub(crate) struct Tiered {
    pub stack: Rc<Stack>,
    /// The one level that it sees, unless it is the whole field.
    pub level: Option<usize>,
}

impl AnyField {
    /// The number of levels that its hierarchy has now, which is 1 on a plain grid.
    pub fn levels(&self) -> usize {
        self.tiered().map_or(1, |tiered| tiered.stack.levels())
    }

    /// The level that this handle sees, unless it is to a whole field on a hierarchy.
    pub fn level_number(&self) -> Option<usize> {
        self.tiered().map_or(Some(0), |tiered| tiered.level)
    }

    /// One level, as an ordinary field. The handle is good until a regrid changes that level.
    pub fn level(&self, level: usize) -> Result<Self> {
        match self.tiered() {
            Some(Tiered { stack, .. }) => {
                let (tier, stack) = (stack.tier(level)?, stack.clone());
                let handle =
                    Self::new(self.session(), self.laid_on(&tier.data), tier.fills.clone());
                Ok(handle.with_tiers(Some(Tiered { stack, level: Some(level) })))
            }
            None if level == 0 => Ok(self.clone()),
            None => Err(self
                .header()
                .error(format!("lies on a plain grid, and has no level {level}"))
                .into()),
        }
    }

    /// Gives each item under a finer level the mean of the items there: from this level to the one
    /// below, or of a whole field from the finest all the way down. Collective.
    pub fn average_down(&self) -> Result<()> {
        let Some(Tiered { stack, level }) = self.tiered() else { return Ok(()) };
        let levels = level.map_or(1..stack.levels(), |level| level.max(1)..level + 1);
        self.check_current()?;
        let session = self.session();
        session.together(|| {
            levels.rev().try_for_each(|level| stack.average_down(&session.net, self, level))
        })
    }

    /// As [`AnyField::fill_ghosts`] on one level, with the level below taken at `share` of the way from
    /// what it holds in `earlier` to what it holds in this field. Collective.
    pub fn fill_ghosts_between(&self, earlier: &Self, share: f64) -> Result<()> {
        let layout = |field: &Self| {
            let Header { data_type, centring, ghosts, .. } = field.header();
            (*data_type, *centring, *ghosts, field.header().extras())
        };
        let problem = match (self.tiered(), earlier.tiered()) {
            (None | Some(Tiered { level: None, .. }), _) => {
                "is not one level of a hierarchy: take its `level(n)` first".into()
            }
            _ if !(-1e-9..=1.0 + 1e-9).contains(&share) => {
                format!("cannot take a share of {share}, only one from 0 to 1")
            }
            (Some(Tiered { stack, level: Some(level) }), Some(Tiered { stack: other, .. }))
                if Rc::ptr_eq(&stack.mesh, &other.mesh)
                    && !Rc::ptr_eq(stack, other)
                    && layout(self) == layout(earlier) =>
            {
                self.check_current()?;
                let earlier = Some((&**other, &**earlier, share.max(0.0))).filter(|_| share < 1.0);
                return self.session().together(|| self.fill_level(stack, *level, earlier));
            }
            _ => format!(
                "needs its earlier values in another field on the same hierarchy, with the same type, centring, ghosts and extra axes, which {} is not",
                earlier.header().name
            ),
        };
        Err(self.header().error(problem).into())
    }

    /// Refuses a level that a regrid has replaced.
    fn check_current(&self) -> Result<()> {
        let why = self.storage().retired().filter(|_| self.level_number().is_some());
        why.map_or(Ok(()), |why| Err(self.header().error(why).into()))
    }

    /// The ghost fill of one level, or of all from the coarsest up.
    pub(crate) fn fill_tiers(&self, Tiered { stack, level }: &Tiered) -> Result<()> {
        let mut levels = level.map_or(0..stack.levels(), |level| level..level + 1);
        self.check_current()?;
        self.session().together(|| levels.try_for_each(|level| self.fill_level(stack, level, None)))
    }

    fn fill_level(
        &self,
        stack: &Stack,
        level: usize,
        earlier: Option<(&Stack, &blocks::AnyField, f64)>,
    ) -> Result<()> {
        let (net, tier) = (&self.session().net, stack.tier(level)?);
        let fine = self.laid_on(&tier.data);
        if level > 0 && self.header().ghosts != [0; 3] {
            let now = fetch(net, stack, self, (level, &tier))?;
            if let Some((stack, earlier, share)) = earlier {
                now.blend(&*fetch(net, stack, earlier, (level, &*stack.tier(level)?))?, share);
            }
            now.apply(net, &fine)?;
        }
        tier.fills.run(self.session(), &fine)
    }

    /// Follows a solver that swaps its buffers, and returns the old ones. The new arrays have the
    /// same strides, and on a hierarchy come level by level. No plan changes.
    pub fn rebind(&self, arrays: Vec<SolverArray>) -> Result<Vec<SolverArray>> {
        match self.tiered() {
            Some(Tiered { stack, level: None }) if self.is_whole() => stack.rebind(arrays),
            _ => blocks::AnyField::rebind(self, arrays).map_err(Error::from),
        }
    }
}

/// Fetches what the ghosts of one level need from the level below.
fn fetch(
    net: &Net,
    stack: &Stack,
    handle: &blocks::AnyField,
    (level, tier): (usize, &Tier),
) -> Result<Rc<Interpolation>> {
    let (coarse, fine) = (handle.laid_on(&stack.tier(level - 1)?.data), handle.laid_on(&tier.data));
    let interpolation = tier.interpolations.of(&fine, || {
        Interpolation::of_ghosts(
            net,
            [&stack.tier(0)?.data, &coarse, &fine],
            &stack.mesh.atlases[level],
        )
    })?;
    interpolation.fetch(net, &coarse).map(|()| interpolation)
}

impl<T: Element> Field<T> {
    /// One level, as an ordinary field. The handle is good until a regrid changes that level.
    pub fn level(&self, level: usize) -> Result<Self> {
        AnyField::level(self, level)?.typed()
    }
}
