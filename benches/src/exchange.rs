//! One field from block `a` to block `b`, beside packed MPI and one contiguous send in the same job.
//! With only block `a`, the field goes from one grid to another within the rank.

use anyhow::{Result, ensure};
use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use seamline::{Block, Element, Field, Grid, Index, Region};
use seamline_blocks::{Patch, chop};
use seamline_mappings::{IndexMap, Transform};

use crate::packed::{Arrays, overlaps};
use crate::runner::{Results, job};
use crate::timing::{report, timed};

/// The three methods take turns this often, so that a noisy spell meets them all.
const TURNS: usize = 3;

/// What moves, and between what memory.
#[derive(Clone, Copy)]
pub struct Workload {
    /// The target's cells.
    pub shape: [usize; 3],
    /// The patch size of the source and of the target.
    pub patches: [usize; 2],
    pub axes: [&'static str; 3],
    pub components: usize,
    pub is_single: bool,
    /// Whether the source, and the target, are the solver's own arrays.
    pub owned: [bool; 2],
    /// Whether they are on the GPU, for the solver of `gpu.rs`.
    pub devices: [bool; 2],
    pub route: &'static str,
    pub one_rank: bool,
    /// Whether the peers run too.
    pub with_peers: bool,
    /// The ranks of each block. The peers take only one.
    pub ranks: usize,
}

impl Workload {
    pub const fn of(shape: [usize; 3]) -> Self {
        let axes = ["i", "j", "k"];
        Self {
            shape,
            patches: [32, 64],
            axes,
            components: 1,
            is_single: false,
            owned: [false; 2],
            devices: [false; 2],
            route: "",
            one_rank: false,
            with_peers: true,
            ranks: 1,
        }
    }

    /// The medians of `seamline` and, between two blocks, of `packed` and `contiguous`.
    pub fn measure(&self) -> Result<Results> {
        self.measure_with("[BENCH, '--exchange']")
    }

    /// The same, with the solver that `command` starts.
    pub fn measure_with(&self, command: &str) -> Result<Results> {
        let values = self.shape.iter().product::<usize>() * self.components;
        self.measure_for(command, TURNS * (30_000_000 / values).clamp(5, 1000))
    }

    /// The same, over so many windows.
    pub fn measure_for(&self, command: &str, windows: usize) -> Result<Results> {
        let Self {
            shape,
            patches,
            axes,
            components,
            is_single,
            owned,
            devices,
            with_peers,
            ranks,
            ..
        } = self;
        let rounds = windows / TURNS;
        let [from, to] = regions(*shape, axes)?.map(|region| region.display(3));
        let params = format!(
            "{{ shape = {shape:?}, patches = {patches:?}, axes = {axes:?}, components = {components}, single = {is_single}, owned = {owned:?}, devices = {devices:?}, rounds = {rounds}, peers = {with_peers} }}"
        );
        let block = |name| {
            format!(
                "blocks.{name} = {{ command = {command}, ranks = {ranks}, threads = 1, params = {params} }}\n"
            )
        };
        let (target, partner) =
            if self.one_rank { ("a", String::new()) } else { ("b", block("b")) };
        let link = format!(
            "from = 'a.source'\nto = '{target}.target'\nmap.index = {{ from = {from}, to = {to}, axes = {axes:?} }}"
        );
        job(
            &format!(
                "run = {{ end = {windows}, window = 1 }}\n{}{partner}[[links]]\n{link}",
                block("a")
            ),
            self.route,
        )
    }
}

/// The cells of the source and of the target.
pub fn regions(shape: [usize; 3], axes: &[impl AsRef<str>]) -> Result<[Region; 2]> {
    let last = shape.map(|n| n as i32 - 1);
    Ok([seamline::Turn::parse(axes)?.apply(last).map(i32::abs), last]
        .map(|hi| Region { lo: [0; 3], hi }))
}

pub fn solve() -> Result<()> {
    let block = seamline::join()?;
    if block.param("single")? {
        compare::<f32>(&block)?
    } else {
        compare::<f64>(&block)?
    }
    Ok(block.finish()?)
}

/// The value of a source cell, which f32 holds exactly.
#[inline]
fn value<T: Element>([i, j, k]: Index, component: usize, round: usize) -> T {
    T::from_f64(f64::from(i + 7 * j + 61 * k + (1009 * component + round) as i32))
}

/// Calls `visit` with each row of a patch: its first cell, its component and its values.
type Rows<'a, T> = &'a mut dyn FnMut(Index, usize, &mut [T]);

fn field_rows<T: Element>(field: &Field<T>, visit: Rows<'_, T>) -> Result<()> {
    for mut patch in field.write()?.patches() {
        let cells = patch.valid();
        for [c, ..] in patch.components() {
            cells.rows().for_each(|row| visit(row, c, patch.row_mut((row, c), cells.extents()[0])));
        }
    }
    Ok(())
}

fn array_rows<T: Element>(arrays: &mut Arrays<T>, visit: Rows<'_, T>) -> Result<()> {
    for (cells, values) in arrays.regions.iter().zip(&mut arrays.values) {
        let starts = (0..arrays.components).flat_map(|c| cells.rows().map(move |row| (row, c)));
        starts
            .zip(values.chunks_mut(cells.extents()[0]))
            .for_each(|((row, c), values)| visit(row, c, values));
    }
    Ok(())
}

/// The untimed work round an exchange, and the timing of it.
struct Bench {
    world: SimpleCommunicator,
    round: usize,
}

impl Bench {
    fn write<T: Element>(&self, rows: impl FnOnce(Rows<'_, T>) -> Result<()>) -> Result<()> {
        rows(&mut |[lo, j, k], c, values| {
            values.iter_mut().zip(lo..).for_each(|(x, i)| *x = value([i, j, k], c, self.round))
        })
    }

    fn check<T: Element>(
        &self,
        transform: &Transform,
        rows: impl FnOnce(Rows<'_, T>) -> Result<()>,
    ) -> Result<()> {
        let (mut wrong, step) = (0, transform.turn.apply([1, 0, 0]));
        rows(&mut |row, c, values| {
            let first = transform.apply(row);
            let exact = |n: i32| {
                value::<T>([0, 1, 2].map(|axis| first[axis] + n * step[axis]), c, self.round)
            };
            wrong += values.iter().zip(0..).filter(|&(x, n)| *x != exact(n)).count();
        })?;
        ensure!(wrong == 0, "{wrong} values are wrong");
        Ok(())
    }

    /// The time from a barrier until the slower rank is done.
    fn time(&self, work: impl FnOnce() -> seamline::Result<()>) -> Result<f64> {
        self.world.barrier();
        let ((mine, outcome), mut slowest) = (timed(work), 0.0);
        outcome?;
        self.world.all_reduce_into(&mine, &mut slowest, SystemOperation::max());
        Ok(slowest)
    }
}

fn compare<T: Element + Equivalence>(block: &Block) -> Result<()> {
    let shape: [usize; 3] = block.param::<Vec<_>>("shape")?[..].try_into()?;
    let (axes, sizes): (Vec<String>, Vec<usize>) = (block.param("axes")?, block.param("patches")?);
    let (owned, components, rounds): (Vec<bool>, usize, usize) =
        (block.param("owned")?, block.param("components")?, block.param("rounds")?);
    let regions = regions(shape, &axes)?;
    let corners = regions.map(|region| [region.lo, region.hi].map(|corner| corner.map(i64::from)));
    let [from, to] = corners.each_ref().map(|[lo, hi]| (0, [&lo[..], &hi[..]]));
    let transform = IndexMap::new(from, to, Some(&axes))?.transform();

    let mut bench = Bench { world: SimpleCommunicator::world(), round: 0 };
    let (sends, receives) = (block.name() == "a", block.name() == "b" || bench.world.size() == 1);
    let declare = |end: usize| -> Result<Field<T>> {
        let grid: Grid = block.grid(regions[end].extents()).max_patch(sizes[end]).build()?;
        let field = block.field(["source", "target"][end], &grid).components(components);
        Ok(if owned[end] {
            field.wrap(Arrays::<T>::new(grid.patches(), components).values)?
        } else {
            field.allocate()?
        })
    };
    let (source, target) =
        (sends.then(|| declare(0)).transpose()?, receives.then(|| declare(1)).transpose()?);
    block.start()?;

    let patches = |end: usize| chop(&[(0, regions[end])], [sizes[end]; 3]);
    let overlaps = overlaps(&patches(0)?, &patches(1)?, &transform);
    let mut arrays = Arrays::<T>::new(&patches(usize::from(receives))?, components);
    let mut buffer = Arrays::<T>::new(&[Patch { cells: regions[1], ..patches(1)?[0] }], components);
    let mut samples = [const { Vec::new() }; 3];
    let methods = if bench.world.size() > 1 && block.param("peers")? { 3 } else { 1 };
    for (method, round) in (0..TURNS * methods * rounds).map(|n| (n / rounds % methods, n)) {
        bench.round = round;
        match (method, &source) {
            (0, Some(source)) => bench.write(|visit| field_rows(source, visit))?,
            (1, Some(_)) => bench.write(|visit| array_rows(&mut arrays, visit))?,
            (_, Some(_)) => bench.write(|visit| array_rows(&mut buffer, visit))?,
            (_, None) => {}
        }
        samples[method].push(bench.time(|| {
            let buffer = &mut buffer.values[0][..];
            match (method, sends) {
                (0, _) => return block.advance(1.0),
                (1, true) => arrays.pack(&overlaps, buffer),
                _ => {}
            }
            match sends {
                true => bench.world.process_at_rank(1).send(buffer),
                false => _ = bench.world.process_at_rank(0).receive_into(buffer),
            }
            if method == 1 && receives {
                arrays.unpack(&overlaps, &transform, buffer);
            }
            Ok(())
        })?);
        match (method, &target) {
            (0, Some(target)) => bench.check(&transform, |visit| field_rows(target, visit))?,
            (1, Some(_)) => bench.check(&transform, |visit| array_rows(&mut arrays, visit))?,
            (_, Some(_)) => {
                bench.check(&Transform::IDENTITY, |visit| array_rows(&mut buffer, visit))?
            }
            (_, None) => {}
        }
    }
    let named = ["seamline", "packed", "contiguous"].into_iter().zip(samples).take(methods);
    named.filter(|_| receives).for_each(|(name, samples)| report(name, samples));
    Ok(())
}
