//! The solver on either side of a map by position. It sends Franke's function, scaled anew in each
//! window, and reports its set-up time, window time, peak memory and error.

use anyhow::{Context, Result};
use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use seamline::{Block, Element, Field, Grid, Shared};

use super::mesh::{Mesh, WARP, franke};
use crate::timing::{report, timed};

fn peak_bytes() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let kib = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1);
    Ok(1024.0 * kib.context("the system tells a process its peak memory")?.parse::<f64>()?)
}

/// Calls `visit` with each value, the number of its item on this rank, and its component.
fn visit<T: Element>(field: &Field<T>, mut visit: impl FnMut(&mut T, usize, usize)) -> Result<()> {
    let mut first = 0;
    for mut patch in field.write()?.patches() {
        for [c, ..] in patch.components() {
            let items = patch.valid().indices().enumerate();
            items.for_each(|(n, at)| visit(&mut patch[(at, c)], first + n, c));
        }
        first += patch.valid().len();
    }
    Ok(())
}

/// A grid whose outer cell centres lie on the edges of the unit square, and the data there.
fn cartesian(block: &Block, side: i64) -> Result<(Grid, Vec<f64>)> {
    let step = 1.0 / (side - 1) as f64;
    let grid = block.grid([side as usize; 2]).bounds([-0.5 * step; 2], [1.0 + 0.5 * step; 2]);
    let grid = grid.build()?;
    let cells = grid.patches().iter().flat_map(|patch| patch.cells.indices());
    let exact = cells.map(|at| franke(at.map(|index| f64::from(index) * step))).collect();
    Ok((grid, exact))
}

fn run<T: Element>(block: &Block) -> Result<()> {
    let (world, is_first) = (SimpleCommunicator::world(), block.name() == "a");
    let (side, amount): (i64, String) = (block.param("side")?, block.param("amount")?);
    let (components, is_moving): (usize, bool) =
        (block.param("components")?, block.param("moving")?);
    let mut mesh =
        Mesh::new(block, side, if is_first { 0.0 } else { WARP }, block.param("scattered")?);
    mesh.is_flat = block.param("from_grid")?;
    let mut exact: Vec<_> = mesh.coords().map(franke).collect();
    let areas = (amount == "density").then(|| mesh.areas());
    let hand_over = mesh.prepare(block.param("triangles")?);

    world.barrier();
    let (setup, outcome) = timed(|| {
        let grid;
        if mesh.is_flat && is_first {
            (grid, exact) = cartesian(block, side)?;
        } else {
            grid = hand_over(block)?;
        }
        if let Some(areas) = &areas {
            block.field("areas", &grid).wrap::<f64>([areas.clone()])?;
        }
        let field = |name| {
            let field = block.field(name, &grid).components(components);
            let field = match amount.as_str() {
                "extensive" => field.extensive(Shared::Equal),
                "density" => field.density().areas("areas"),
                _ => field,
            };
            let own =
                |patch: &seamline::Patch| vec![T::from_f64(0.0); components * patch.cells.len()];
            field.wrap::<T>(grid.patches().iter().map(own))
        };
        let fields = (field("sent")?, field("received")?);
        block.start()?;
        anyhow::Ok((grid, fields))
    });
    let (grid, (sent, received)) = outcome?;

    let (mut samples, mut error) = (Vec::new(), 0.0_f64);
    while block.running() {
        let coords = is_moving.then(|| {
            // The points slide along their surface, so that their neighbours on the other change.
            mesh.warp += if is_first { -0.002 } else { 0.001 };
            exact = mesh.coords().map(franke).collect();
            mesh.coords().collect::<std::sync::Arc<[_]>>()
        });
        let value = |n: usize, c: usize| (1.0 + block.time() + c as f64) * exact[n];
        visit(&sent, |held, n, c| *held = T::from_f64(value(n, c)))?;
        world.barrier();
        let (seconds, outcome) = timed(|| {
            if let Some(coords) = coords {
                block.move_to(&grid, coords)?;
                block.replan("there").and_then(|()| block.replan("back"))?;
            }
            block.advance(1.0)
        });
        outcome?;
        samples.push(seconds);

        let (mut mine, mut all) = ([0.0; 2], [0.0; 2]);
        if amount.is_empty() {
            visit(&received, |held, n, c| {
                let due = (block.time() + c as f64) * exact[n];
                mine = [mine[0] + (held.to_f64() - due).powi(2), mine[1] + due * due];
            })?;
            block.comm().all_reduce_into(&mine[..], &mut all[..], SystemOperation::sum());
            all = all.map(f64::sqrt);
        } else {
            // What counts is that the total of a reaches b. Each has one rank.
            let mut total = Total::default();
            visit(if is_first { &sent } else { &received }, |held, n, _| {
                total.add(held.to_f64() * areas.as_ref().map_or(1.0, |areas| areas[n]));
            })?;
            mine = if is_first { [total.value(); 2] } else { [-total.value(), 0.0] };
            world.all_reduce_into(&mine[..], &mut all[..], SystemOperation::sum());
        }
        error = std::cmp::max_by(error, (all[0] / all[1]).abs(), f64::total_cmp);
    }
    let name = |what: &str| format!("{what}.{}.{}", block.name(), block.rank());
    report(&name("window"), samples);
    for (what, value) in [("setup", setup), ("memory", peak_bytes()?), ("error", error)] {
        report(&name(what), vec![value]);
    }
    Ok(())
}

/// A sum and what rounding has taken from it, which would hide the map's own error.
#[derive(Default)]
struct Total(f64, f64);

impl Total {
    fn add(&mut self, value: f64) {
        let sum = self.0 + value;
        let taken = sum - self.0;
        *self = Self(sum, self.1 + (self.0 - (sum - taken)) + (value - taken));
    }

    fn value(&self) -> f64 {
        self.0 + self.1
    }
}

pub fn solve() -> Result<()> {
    let block = seamline::join()?;
    if block.param("single")? {
        run::<f32>(&block)?
    } else {
        run::<f64>(&block)?
    }
    Ok(block.finish()?)
}
