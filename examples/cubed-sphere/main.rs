//! Carries a cosine bell round the sphere: test 1 of Williamson et al. (1992).
//! Each copy of this program solves on the zones that its `zones` parameter names.

mod flux;
mod report;
mod scheme;
mod sphere;
mod williamson;

use report::Report;
use scheme::Scheme;
use seamline::{Centring, Donor, Error, Result, Side, parallel_for};
use sphere::{Sphere, ZONES};

fn main() -> Result<()> {
    let block = seamline::join()?;
    let zones: Vec<u32> = block.param("zones")?;
    let sphere = Sphere { cells: block.param("cells")? };
    if sphere.cells < 2 || zones.iter().any(|&zone| zone >= ZONES) {
        return Err(Error::new("`cells` must be at least 2, and `zones` must lie from 0 to 5"));
    }

    let nodes = zones.iter().map(|&zone| sphere.nodes(zone)).collect::<Result<_>>()?;
    let grid = block.grid_of_nodes(nodes).build()?;
    block.allocate_on(if block.param_or("gpu", false)? { Side::Device } else { Side::Host })?;
    let h = block.field("h", &grid).ghosts(2).allocate::<f64>()?;
    let old = block.field("old", &grid).allocate::<f64>()?;
    let rate = block.field("rate", &grid).allocate::<f64>()?;
    let area = block.field("area", &grid).allocate::<f64>()?;
    let stream = block.field("stream", &grid).centring(Centring::Node).allocate::<f64>()?;
    let fields = (h.write()?, area.write()?, stream.write()?);
    parallel_for(fields, |tile, (mut h, mut area, mut stream)| {
        let zone = zones[tile.zone as usize];
        for at in tile.cells.indices() {
            h[at] = williamson::bell(sphere.centre(zone, at), 0.0);
            area[at] = sphere.area(zone, at);
        }
        for at in stream.valid().indices() {
            stream[at] = williamson::stream(sphere.node(zone, at));
        }
    })?;

    let scheme = Scheme { h, old, rate, area, stream, cells: sphere.cells };
    block.allocate_on(Side::Host)?;

    // Where this program's zones lie among all six, for its link to the report.
    block.map(block.name(), move |site| {
        let own = zones.iter().position(|&zone| zone == site.zone)?;
        Some(Donor::at(site.index).in_zone(own as u32))
    })?;
    let reports = block.param_or("reports", false)?;
    let mut report = reports.then(|| Report::new(&block, sphere)).transpose()?;

    // The equator has four zones, so the bell moves two thirds of a cell a step.
    for step in block.steps(williamson::PERIOD / f64::from(6 * sphere.cells)) {
        let step = step?;
        report.as_mut().map_or(Ok(()), |report| report.watch(&block, step.window))?;
        scheme.begin_step()?;
        // Three Runge-Kutta stages, of third order for a linear equation.
        for dt in [step.dt / 3.0, step.dt / 2.0, step.dt] {
            block.exchange("seams")?;
            scheme.h.fill_ghosts()?;
            scheme.stage(dt)?;
        }
    }
    report.map_or(Ok(()), |report| report.print(&block))?;
    block.finish()
}
