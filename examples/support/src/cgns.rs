//! Reads the node coordinates of structured zones from CGNS files in the HDF5 format.
//! A CGNS node is a group with its kind in the attribute `label` and its values in ` data`.

use hdf5_reader::group::Group;
use hdf5_reader::{Dataset, Datatype, Hdf5File};

use crate::grid::{Reason, Zone};

const DATA: &str = " data";

pub(crate) fn read(bytes: Vec<u8>) -> Result<Vec<Zone>, Reason> {
    let damaged = |error| format!("the HDF5 file is cut short or damaged: {error}");
    let length = bytes.len() as u64;
    let file = Hdf5File::from_vec(bytes).map_err(damaged)?;
    let expected = file.superblock().eof_address;
    if length < expected {
        return Err(format!("it is cut short: it has {length} of its {expected} bytes").into());
    }
    let mut zones = Vec::new();
    for base in children(&file.root_group().map_err(damaged)?, "CGNSBase_t")? {
        for node in children(&base, "Zone_t")? {
            zones.push(zone(&node).map_err(|reason| format!("zone {}: {reason}", node.name()))?);
        }
    }
    if zones.is_empty() {
        return Err("it is an HDF5 file with no CGNS zones".into());
    }
    zones.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(zones)
}

fn children(parent: &Group, kind: &str) -> Result<Vec<Group>, Reason> {
    let label = |node: &Group| node.attribute("label").and_then(|label| label.read_string());
    let mut nodes = parent.groups()?;
    nodes.retain(|node| label(node).is_ok_and(|label| label == kind));
    Ok(nodes)
}

fn zone(node: &Group) -> Result<Zone, Reason> {
    if !node.group("ZoneType")?.dataset(DATA)?.read_raw_bytes()?.starts_with(b"Structured") {
        return Err("it is not structured".into());
    }
    // Three rows, of which the first counts nodes.
    let sizes = numbers(&node.dataset(DATA)?)?;
    let mut shape = [1; 3];
    for (extent, &size) in shape.iter_mut().zip(&sizes[..sizes.len() / 3]) {
        *extent = size as usize;
    }
    let coordinates = node.group("GridCoordinates")?;
    let (present, _) = coordinates.member_names()?;
    let mut xyz = Vec::new();
    for (axis, name) in ["CoordinateX", "CoordinateY", "CoordinateZ"].into_iter().enumerate() {
        if axis > 0 && shape[axis] == 1 && !present.iter().any(|member| member == name) {
            continue;
        }
        let values = numbers(&coordinates.group(name)?.dataset(DATA)?)?;
        if shape.into_iter().try_fold(1, usize::checked_mul) != Some(values.len()) {
            let count = values.len();
            return Err(format!("{name} has {count} values for {shape:?} nodes").into());
        }
        xyz.resize(values.len(), [0.0; 3]);
        xyz.iter_mut().zip(values).for_each(|(node, value)| node[axis] = value);
    }
    Ok(Zone { name: node.name().to_owned(), shape, xyz })
}

/// CGNS leaves the width of both integers and reals to the writer.
fn numbers(data: &Dataset) -> Result<Vec<f64>, Reason> {
    Ok(match data.dtype() {
        Datatype::FloatingPoint { size: 4, .. } => {
            data.read_array::<f32>()?.iter().map(|&value| value.into()).collect()
        }
        Datatype::FixedPoint { size: 4, .. } => {
            data.read_array::<i32>()?.iter().map(|&value| value.into()).collect()
        }
        Datatype::FixedPoint { .. } => {
            data.read_array::<i64>()?.iter().map(|&value| value as f64).collect()
        }
        _ => data.read_array::<f64>()?.iter().copied().collect(),
    })
}
