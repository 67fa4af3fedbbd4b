//! Eight cells of a ring. In each window, every value moves one cell to the right.

use seamline::Region;

fn main() -> seamline::Result<()> {
    let block = seamline::join()?;
    let (first, units): (f64, String) = (block.param("first")?, block.param("units")?);
    // Eight cells, and a ghost at each end.
    let values: Vec<_> = (-1..9).map(|i| first + f64::from(i)).collect();

    let holds_cells = block.rank() == 0;
    let grid =
        block.grid([8]).patches(holds_cells.then_some((0, Region::new([0], [7])))).build()?;
    let u = block
        .field("u", &grid)
        .ghosts(1)
        .units(&units)
        .wrap::<f64>(holds_cells.then_some(values))?;

    for step in block.steps(None) {
        step?;
        u.write()?.patches().for_each(|mut u| u.row_mut([-1], 9).copy_within(..8, 1));
    }

    for u in u.read()?.patches() {
        let values: Vec<_> = u.row([0], 8).iter().map(f64::to_string).collect();
        println!("u = {}", values.join(" "));
    }
    block.finish()
}
