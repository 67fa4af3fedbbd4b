//! Structured multiblock grids as lists of node coordinates.
//! The format of a file is told from its first bytes, not from its name.

use std::error::Error;
use std::path::{Path, PathBuf};

use crate::{cgns, plot3d};

/// One structured zone.
#[derive(Clone, Debug, PartialEq)]
pub struct Zone {
    /// Its name in a CGNS file. Plot3D zones are `zone-1`, `zone-2` and so on.
    pub name: String,
    /// The number of nodes along each axis; 1 along an axis that the zone lacks.
    pub shape: [usize; 3],
    /// The nodes' coordinates, with `i` running fastest.
    pub xyz: Vec<[f64; 3]>,
}

/// A file that cannot be read as a grid.
#[derive(Debug, thiserror::Error)]
#[error("cannot read the grid {}: {reason}", path.display())]
pub struct GridError {
    path: PathBuf,
    reason: Reason,
}

pub(crate) type Reason = Box<dyn Error + Send + Sync>;

/// Reads structured CGNS (HDF5), with the zones in name order, or formatted multi-zone Plot3D,
/// with the zones in the file's order.
pub fn read_grid(path: impl AsRef<Path>) -> Result<Vec<Zone>, GridError> {
    let path = path.as_ref();
    read(path).map_err(|reason| GridError { path: path.to_owned(), reason })
}

fn read(path: &Path) -> Result<Vec<Zone>, Reason> {
    let bytes = std::fs::read(path)?;
    let zones = if bytes.starts_with(b"\x89HDF") {
        cgns::read(bytes)?
    } else if bytes.get(4..16) == Some(b"ADF Database") {
        return Err("it is CGNS in the ADF format: convert it with `cgnsconvert -h`".into());
    } else {
        let text = str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0'));
        plot3d::read(text.ok_or("it is neither CGNS (HDF5) nor formatted (text) Plot3D")?)?
    };
    match zones.iter().find(|zone| !zone.xyz.as_flattened().iter().all(|x| x.is_finite())) {
        Some(zone) => Err(format!("{} has a coordinate that is not finite", zone.name).into()),
        None => Ok(zones),
    }
}
