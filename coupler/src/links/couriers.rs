//! Links with particles or a container at one end. What they carry changes from one exchange to the
//! next, so their two blocks meet for it, after the stage's links between fields.

use std::collections::BTreeMap;

use seamline_case::LinkId;

use super::stage::Due;
use super::{Context, Links};
use crate::error::Result;
use crate::net::Net;
use crate::passenger::Kind;
use crate::registry::Registry;

/// One rank's part in such a link.
pub(crate) trait Courier {
    /// One exchange, after which the target belongs to `time`. Collective over the two blocks.
    fn fire(&mut self, net: &Net, registry: &Registry, time: f64) -> Result<()>;
}

/// The couriers of this block, by link.
pub(super) type Couriers = BTreeMap<usize, Box<dyn Courier>>;

/// Opens these links of this block, in order, each together with all ranks of its two blocks.
pub(super) fn open(net: &Net, registry: &Registry, links: &[(usize, Kind)]) -> Result<Couriers> {
    let open = |&(id, kind): &(usize, Kind)| {
        let link = &net.case.links[id];
        let team = net.scope_of(&[link.from.block, link.to.block]);
        let courier = match kind {
            Kind::Particles => crate::particles::open_link(net, registry, LinkId(id), team),
            Kind::Container => crate::containers::open_link(net, registry, LinkId(id), team),
        };
        Ok((id, courier?))
    };
    links.iter().map(open).collect()
}

impl Links {
    /// Fires the couriers of a stage that are due, in the order of the case file.
    #[inline]
    pub(super) fn send_couriers(
        &mut self,
        Context { net, registry }: Context<'_>,
        stage: usize,
        due: Due,
    ) -> Result<()> {
        for id in &self.stages[stage].couriers {
            if due.window.is_multiple_of(net.case.links[*id].every) {
                let courier = self.couriers.get_mut(id).expect("it has an end in this block");
                courier.fire(net, &registry.borrow(), due.time)?;
            }
        }
        Ok(())
    }
}
