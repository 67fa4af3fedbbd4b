//! The rows of a map by position between two fields on one GPU, within one process.

use std::sync::Arc;

use anyhow::{Result, ensure};
use seamline::{Block, Intent, Side};
use seamline_blocks::Threads;
use seamline_mappings::Slot;
use seamline_mappings::sparse::{Applier, Weighted};
use seamline_mappings::stencils::{Cloud, Method};

use super::{queued, report_copy};
use crate::surfaces::mesh::{Mesh, WARP, franke};
use crate::timing::report;

/// Reports a window, its rows alone, and the card's copy for as much traffic as the rows and both fields make.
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
    let check = || {
        for mut patch in target.write()?.patches() {
            let values = patch.row_mut([0], to.len());
            let is_right =
                |(value, &at): (&f64, _)| (value - franke(at)).abs() < 10.0 / side as f64;
            ensure!(values.iter().zip(&to).all(is_right), "values are wrong");
            values.fill(0.0);
        }
        // This takes the zeros to the GPU.
        Ok(target.lend(Side::Device, Intent::Write, true)?.end()?)
    };
    report("window", queued(block.gpu()?, || Ok(block.advance(1.0)?))?);
    check()?;

    // The same rows by themselves, with the source as their halo.
    let (method, cells) = match map.as_str() {
        "nearest" => (Method::Nearest, Vec::new()),
        "linear" => (
            Method::Linear,
            meshes[0].triangles().iter().map(|ids| ids.map(|id| id as u32)).collect(),
        ),
        _ => (Method::Rbf, Vec::new()),
    };
    let threads = Threads::new(block.threads());
    let mut rows = Cloud::new(from.clone(), cells, &threads).stencils(method, &to, &threads).rows;
    rows.weights.retain(|_| method != Method::Nearest);
    let traffic = 4 * rows.columns.len() + 8 * (rows.weights.len() + from.len() + to.len());
    let boxes = vec![(Slot { patch: 0, part: 0 }, target.grid().patches()[0].cells)];
    let weighted = Arc::new(Weighted { rows, boxes, halo: from.len(), ..Weighted::default() });
    let applier = Applier::new(weighted, [1; 3], |_, _, at| target.place(0, at));
    let loan = target.lend(Side::Device, Intent::Write, true)?;
    // SAFETY: both fields are dense arrays of f64 on the GPU, and nothing else uses them.
    let apply = || Ok(unsafe { applier.run(source.storage(), None, target.storage(), &threads) }?);
    report("seamline", queued(block.gpu()?, apply)?);
    loan.end()?;
    check()?;
    // A copy reads and writes each of its bytes.
    report_copy(block, traffic / 2)
}
