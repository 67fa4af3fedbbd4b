//! Couples the zones of any multiblock grid. Each cell holds its own zone and index, so each ghost
//! comes to name its donor, and the coordinates then show whether that cell lies across the face.

mod drawing;
mod faces;
mod zones;

use seamline::{Error, Max, Reduction, Result, Sum, parallel_for};

/// Cells that meet have a gap below this share of the distance between their centres.
const WIDEST_GAP: f64 = 0.01;

fn main() -> Result<()> {
    let block = seamline::join()?;
    let share: usize = block.param("share")?;
    let zones = match block.param_or("grid", String::new())?.as_str() {
        "" => zones::disc()?,
        path => zones::read(path)?,
    };
    let number = |own: u32| share + 2 * own as usize;
    let grid = block.grid_of_nodes(zones.iter().skip(share).step_by(2).cloned().collect());
    let grid = grid.max_patch(8).build()?;
    let label = block.field("label", &grid).components(4).ghosts(1).allocate::<f64>()?;
    parallel_for(label.write()?, |tile, mut label| {
        for at in tile.cells.indices() {
            (0..3).for_each(|axis| label[(at, axis)] = at[axis].into());
            label[(at, 3)] = number(tile.zone) as f64;
        }
    })?;

    // The links fill the ghosts from the other program's zones, and `fill_ghosts` the rest.
    for step in block.steps(None) {
        step?;
        label.fill_ghosts()?;
    }

    let (Sum(joined), Sum(open), Max(gap)) = block.reduce(label.read()?, |at, label| {
        let zone = &zones[number(label.zone())];
        let verdicts = faces::outer(zone, at).map(|ghost| {
            // A ghost that nothing fills is NaN.
            if label[(ghost, 3)].is_nan() {
                return (Sum(0.0), Sum(1.0), Max(0.0));
            }
            let donor = [0, 1, 2].map(|axis| label[(ghost, axis)] as i32);
            let gap = faces::gap((zone, at), ghost, (&zones[label[(ghost, 3)] as usize], donor));
            (Sum(1.0), Sum(0.0), Max(gap))
        });
        verdicts.fold(Reduction::IDENTITY, Reduction::merge)
    })?;
    block.report("joined faces", joined)?;
    block.report("widest gap", gap)?;
    if gap > WIDEST_GAP {
        return Err(Error::new(format!("a ghost's donor lies {gap} cells away from its face")));
    }
    if block.rank() == 0 {
        println!("joined faces: {joined}\nopen faces: {open}\nwidest gap: {gap:.1e}");
        if share == 0 {
            let path = block.output().join("grid.png");
            drawing::grid_lines(&zones).save(&path)?;
            println!("picture: {}", path.display());
        }
    }
    block.finish()
}
