//! What a block tells the hub once it has started: its fields, and what its links bring.

use seamline_blocks::{AnyField, Index};
use seamline_case::LinkId;
use seamline_proto::job::{Declared, Flow};
use seamline_proto::v1;

use crate::error::Result;
use crate::links::Links;
use crate::mover::Route;
use crate::net::{Net, Scope};
use crate::registry::Registry;

/// Collective over the block.
pub(super) fn declared(net: &Net, registry: &Registry, links: &Links) -> Result<Declared> {
    let into_block = |id: &LinkId| net.case.links[id.0].to.block == net.block;
    let incoming: Vec<_> = (0..net.case.links.len()).map(LinkId).filter(into_block).collect();
    let mut bytes = vec![[0; Route::ALL.len()]; incoming.len()];
    for arrival in links.arrivals() {
        let link = incoming.binary_search(&arrival.link).expect("it ends in this block");
        bytes[link][arrival.route as usize] += arrival.bytes as i64;
    }
    net.add_up(Scope::Block, bytes.as_flattened_mut())?;
    let flows = incoming.iter().zip(bytes).flat_map(|(link, bytes)| {
        let used = Route::ALL.into_iter().zip(bytes).filter(|&(_, bytes)| bytes > 0);
        used.map(|(route, bytes)| Flow {
            link: link.0 as u32,
            route: route.to_string(),
            bytes: bytes as u64,
        })
    });
    let fields = registry.fields.values().map(|field| describe(net, field));
    Ok(Declared { fields: fields.collect(), flows: flows.collect() })
}

fn describe(net: &Net, field: &AnyField) -> v1::Field {
    let (header, grid) = (field.header(), field.grid());
    let corner = |index: Index| index[..grid.dim()].iter().map(|&n| n.into()).collect();
    let (centring, zones) = match (grid.points(), grid.dim()) {
        (Some(_), _) => ("points".into(), &[][..]),
        (None, 0) => ("global".into(), &[][..]),
        (None, _) => (header.centring.to_string(), grid.floor_plan().zones()),
    };
    let zones = zones
        .iter()
        .map(|zone| v1::Box { lower: corner(zone.cells.lo), upper: corner(zone.cells.hi) });
    v1::Field {
        name: format!("{}.{}", net.name(), header.name),
        data_type: v1::DataType::from(header.data_type).into(),
        units: header.units.clone().unwrap_or_default(),
        centring,
        shape: header.shape.iter().map(|&n| n as u64).collect(),
        zones: zones.collect(),
        parts: field.parts() as u32,
        read_only: header.read_only,
    }
}
