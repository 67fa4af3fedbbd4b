//! The right answer for a public grid: the connections that come with it, and the donor that they
//! give each ghost. Nothing here asks Seamline where zones meet.

use std::path::Path;

use seamline::{Centring, Index, Nodes, Region};
use seamline_example_support::read_grid;
use serde_json::{Value, from_value};

/// One side of a seam as CGNS has it, but with zones and nodes counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Connection {
    pub zone: usize,
    pub donor: usize,
    pub nodes: Region,
    pub donor_nodes: Region,
    /// The donor's axis along each of the zone's: counted from 1, and negative if backwards.
    pub transform: Index,
}

/// A grid file's zones and their connections, in order.
pub struct Declared {
    pub zones: Vec<Nodes>,
    pub connections: Vec<Connection>,
}

impl Connection {
    /// The number of cell faces.
    pub fn faces(&self) -> usize {
        self.nodes.extents().iter().map(|nodes| (nodes - 1).max(1)).product()
    }

    /// The donor's cell that stands where `cell` would.
    fn across(&self, cell: Index) -> Index {
        let mut donor = [0; 3];
        for (axis, code) in self.transform.into_iter().enumerate() {
            let (along, steps) =
                (code.unsigned_abs() as usize - 1, cell[axis] - self.nodes.lo[axis]);
            donor[along] = match code > 0 {
                true => self.donor_nodes.lo[along] + steps,
                false => self.donor_nodes.hi[along] - steps - 1,
            };
        }
        donor
    }
}

impl Declared {
    /// Reads a grid, and the `connectivity.json` beside a CGNS file.
    pub fn read(path: &Path) -> Self {
        let zones = read_grid(path).expect("a grid").into_iter();
        let nodes = |shape, xyz| Nodes::new(shape, xyz).expect("a zone");
        let (names, zones): (Vec<_>, Vec<_>) =
            zones.map(|zone| (zone.name, nodes(zone.shape, zone.xyz))).unzip();
        let mut connections = match path.extension().is_some_and(|kind| kind == "cgns") {
            true => listed(&path.with_extension("connectivity.json"), &names),
            false => shared_edges(&zones),
        };
        connections.sort();
        Self { zones, connections }
    }

    /// The axes on which `cell` lies outside its zone.
    pub fn axes_outside(&self, zone: usize, cell: Index) -> Vec<usize> {
        let Region { lo, hi } = self.zones[zone].cells();
        (0..3).filter(|&axis| !(lo[axis]..=hi[axis]).contains(&cell[axis])).collect()
    }

    /// The zone and the cell that `cell` stands for: itself, or one straight across a connection.
    pub fn donor(&self, zone: usize, cell: Index) -> Option<(usize, Index)> {
        let axis = match self.axes_outside(zone, cell)[..] {
            [] => return Some((zone, cell)),
            [axis] => axis,
            _ => return None,
        };
        let nodes = &self.zones[zone];
        let side = cell[axis].clamp(0, nodes.cells().hi[axis] + 1);
        let corners = Centring::Node.stagger(0, nodes.dim()).items(&Region::at(cell));
        let face = corners.with_bounds(axis, side, side);
        let connection =
            self.connections.iter().find(|c| c.zone == zone && c.nodes.encloses(&face));
        connection.map(|connection| (connection.donor, connection.across(cell)))
    }
}

fn listed(path: &Path, names: &[String]) -> Vec<Connection> {
    let json: Value = serde_json::from_slice(&std::fs::read(path).expect("a file")).expect("JSON");
    let zone = |name: &Value| names.iter().position(|known| name == known).expect("a known zone");
    let nodes = |range: &Value| {
        let [first, last]: [Index; 2] = from_value(range.clone()).expect("two corners");
        Region::at(first).hull(&Region::at(last)).shifted([-1; 3])
    };
    let connection = |entry: &Value| Connection {
        zone: zone(&entry["zone"]),
        donor: zone(&entry["donor"]),
        nodes: nodes(&entry["range"]),
        donor_nodes: nodes(&entry["donor_range"]),
        transform: from_value(entry["transform"].clone()).expect("three axes"),
    };
    json["connections"].as_array().expect("a list").iter().map(connection).collect()
}

/// Plot3D declares nothing, so this pairs the whole edges of surface zones whose nodes all agree.
fn shared_edges(zones: &[Nodes]) -> Vec<Connection> {
    let mut edges = Vec::new();
    for (number, zone) in zones.iter().enumerate() {
        let all = Centring::Node.stagger(0, 2).items(&zone.cells());
        for (axis, outwards) in [(0, -1), (0, 1), (1, -1), (1, 1)] {
            let side = if outwards < 0 { 0 } else { all.hi[axis] };
            let nodes = all.with_bounds(axis, side, side);
            let points: Vec<_> = nodes.indices().map(|node| zone.at(node)).collect();
            edges.push((number, axis, outwards, nodes, points));
        }
    }
    let is_near = |(a, b): (&[f64; 3], &[f64; 3])| (0..3).all(|n| (a[n] - b[n]).abs() < 1e-6);
    let mut connections = Vec::new();
    for &(zone, axis, outwards, nodes, ref ours) in &edges {
        for &(donor, onto, their_outwards, donor_nodes, ref theirs) in &edges {
            let forwards = ours.iter().zip(theirs).all(is_near);
            if zone != donor && (forwards || ours.iter().zip(theirs.iter().rev()).all(is_near)) {
                let across = -outwards * their_outwards * (onto as i32 + 1);
                let along = if forwards { 1 } else { -1 } * (2 - onto as i32);
                let transform = if axis == 0 { [across, along, 3] } else { [along, across, 3] };
                connections.push(Connection { zone, donor, nodes, donor_nodes, transform });
            }
        }
    }
    connections
}
