//! The two ends of a link with particles: each block finds its own, and tells the other of it.

use std::any::Any;
use std::rc::Rc;
use std::sync::Arc;

use seamline_blocks::particles::{Layout, Schema};
use seamline_blocks::{AnyField, FloorPlan};
use seamline_case::{End, Map};
use seamline_mappings::{PlanError, Skin};
use serde::{Deserialize, Serialize};

use super::Meeting;
use crate::error::{Error, Result, suggest};
use crate::net::Net;
use crate::particles::set::Set;
use crate::registry::Registry;

/// One end, as all ranks of both blocks know it.
#[derive(Serialize, Deserialize)]
pub(super) struct Terminal {
    pub name: String,
    pub plans: Vec<Arc<FloorPlan>>,
    /// What its particles are, if it has any.
    pub schema: Option<Schema>,
    pub skin: Option<Skin>,
}

impl Terminal {
    pub fn layout(&self) -> Arc<Layout> {
        Arc::new(Layout::new(self.plans.clone()))
    }
}

/// The layout of a field's levels.
pub(super) fn layout_of(levels: &[AnyField]) -> Arc<Layout> {
    Arc::new(Layout::of(levels.iter().map(AnyField::grid)))
}

impl Meeting {
    /// The error for an end that does not suit the transfer.
    pub(super) fn misfit(&self, net: &Net, end: &End, cause: impl ToString) -> Error {
        let cause = PlanError::new(cause.to_string(), FORMS);
        self.error(net, "has an end that does not fit its transfer", &end.span, cause)
    }

    /// The particles at an end, and the name of the column there if it has one.
    pub(super) fn particles<'a>(
        &self,
        net: &Net,
        registry: &Registry,
        end: &'a End,
    ) -> Result<(Rc<Set>, Option<&'a str>)> {
        let set = |name: &str| {
            (registry.passengers.get(name)?.clone() as Rc<dyn Any>).downcast::<Set>().ok()
        };
        let column = || {
            end.field.rsplit_once('.').and_then(|(name, column)| Some((set(name)?, Some(column))))
        };
        set(&end.field).map(|set| (set, None)).or_else(column).ok_or_else(|| {
            let name = end.field.split('.').next().unwrap_or_default();
            let known =
                registry.passengers.keys().map(String::as_str).filter(|name| set(name).is_some());
            let (block, hint) = (net.name(), suggest(name, known));
            self.misfit(
                net,
                end,
                format!("block {block} made no particles {name:?} before its start: {hint}"),
            )
        })
    }

    /// The levels, as they stand, of a field in the block of an end.
    pub(super) fn field(
        &self,
        net: &Net,
        registry: &Registry,
        end: &End,
        name: &str,
    ) -> Result<Vec<AnyField>> {
        let field = registry.fields.get(name).ok_or_else(|| {
            let (block, hint) =
                (net.name(), suggest(name, registry.fields.keys().map(String::as_str)));
            self.misfit(
                net,
                end,
                format!("block {block} registered no field {name:?} before its start: {hint}"),
            )
        })?;
        Ok(registry.on_levels(field).1)
    }

    /// What `find` gives in the block of an end, unless it fails on any rank.
    pub(super) fn at<T>(
        &self,
        net: &Net,
        end: &End,
        find: impl FnOnce() -> Result<T>,
    ) -> Result<Option<T>> {
        net.agree(self.team, (end.block == net.block).then(find).transpose())
    }

    /// Tells both blocks of the particles at an end.
    pub(super) fn introduce(
        &self,
        net: &Net,
        end: &End,
        set: Option<&Rc<Set>>,
    ) -> Result<Terminal> {
        self.hear(net, end.block, || {
            let set = set.expect("its block has found it");
            let skin = (self.link.map == Map::Abutting).then(|| Skin::of(&set.grid));
            let (plans, schema) = (set.layout().plans().to_vec(), Some(Schema::clone(&set.schema)));
            Terminal { name: net.case.end_name(end), plans, schema, skin }
        })
    }

    /// Tells both blocks of the field at an end.
    pub(super) fn introduce_field(
        &self,
        net: &Net,
        end: &End,
        layout: Option<Arc<Layout>>,
    ) -> Result<Terminal> {
        self.hear(net, end.block, || {
            let plans = layout.expect("its block has found it").plans().to_vec();
            Terminal { name: net.case.end_name(end), plans, schema: None, skin: None }
        })
    }
}

const FORMS: &str = "`deposit` goes from block.particles.column to a field, `gather` and `sample` from a field to such a column, and `migrate` from block.particles to block.particles";
