//! One half of a rod whose ends are held at two temperatures. It settles on a straight line.

const CELLS: i32 = 10;
const DX: f64 = 0.5 / CELLS as f64;

fn main() -> seamline::Result<()> {
    let block = seamline::join()?;
    let first: i32 = block.param("first")?;
    let grid = block.grid([CELLS as usize]).build()?;
    let u = block.field("temperature", &grid).ghosts(1).units("degC").allocate::<f64>()?;

    for step in block.steps(None) {
        let rate = step?.dt / (DX * DX);
        let held: f64 = block.param("held")?; // read in every step, so that it can be steered
        u.fill_ghosts()?;
        for mut u in u.write()?.patches() {
            let (lo, hi) = (u.valid().lo[0], u.valid().hi[0]);
            if first + lo == 0 {
                u[[lo - 1]] = 2.0 * held - u[[lo]];
            }
            if first + hi == 2 * CELLS - 1 {
                u[[hi + 1]] = 2.0 * held - u[[hi]];
            }
            let mut left = u[[lo - 1]];
            for i in lo..=hi {
                let old = u[[i]];
                u[[i]] += rate * (left - 2.0 * old + u[[i + 1]]);
                left = old;
            }
        }
        block.report("mean", u.sum()? / f64::from(CELLS))?;
    }

    let mean = u.sum()? / f64::from(CELLS);
    if block.rank() == 0 {
        println!("mean temperature {mean:.3}");
    }
    block.finish()
}
