//! The rows of a map by position between two fields on one GPU, within one process.

use anyhow::{Result, ensure};
use seamline::Block;
use seamline_blocks::Threads;
use seamline_mappings::stencils::{Cloud, Method};

use super::{queued, report_copy};
use crate::surfaces::mesh::{Mesh, WARP, franke};
use crate::timing::report;

/// Reports a window, and the card's copy for as much traffic as the rows and both fields make.
pub fn run(block: &Block) -> Result<()> {
    let (side, map): (i64, String) = (block.param("side")?, block.param("map")?);
    let meshes = [0.0, WARP].map(|warp| Mesh::new(block, side, warp, false));
    let [from, to] = [0, 1].map(|end| Vec::from_iter(meshes[end].coords()));
    let source =
        block.field("source", &meshes[0].prepare(map == "linear")(block)?).allocate::<f64>()?;
    let target = block.field("target", &meshes[1].prepare(false)(block)?).allocate::<f64>()?;
    for mut patch in source.write()?.patches() {
        patch.valid().indices().for_each(|at| patch[at] = franke(from[at[0] as usize]));
    }
    block.start()?;
    report("seamline", queued(block.gpu()?, || Ok(block.advance(1.0)?))?);
    for patch in target.read()?.patches() {
        let is_right = |(value, &at): (&f64, _)| (value - franke(at)).abs() < 10.0 / side as f64;
        ensure!(patch.row([0], to.len()).iter().zip(&to).all(is_right), "values are wrong");
    }
    let entries = match map.as_str() {
        "nearest" => to.len(),
        "linear" => 3 * to.len(),
        _ => {
            let threads = Threads::new(block.threads());
            let cloud = Cloud::new(from.clone(), Vec::new(), &threads);
            cloud.stencils(Method::Rbf, &to, &threads).rows.weights.len()
        }
    };
    // The nearest point needs no weight, and a copy reads and writes each of its bytes.
    let traffic = entries * if map == "nearest" { 4 } else { 12 } + 8 * (from.len() + to.len());
    report_copy(block, traffic / 2)
}
