//! Exchanges, ghost fills, loops and reductions on a GPU, beside the card's own copy.
#![allow(unsafe_code)]

mod rows;
mod sparse;

use anyhow::{Result, ensure};
use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use seamline::{
    Argument, Block, Cuda, DataType, Field, Gpu, Grid, Side, SolverArray, Turn, cuda,
    parallel_for_device,
};
use seamline_blocks::gpu::Kind;

pub use self::rows::{g6, rows};
use crate::exchange::regions;
use crate::ghosts::GHOSTS;
use crate::timing::{median, report, timed};

/// Launches that are timed together, so that the wait at their end counts little.
const BATCH: usize = 20;
const ROUNDS: usize = 15;

const FILL: Cuda<'_> = cuda! {"for (int c = 0; c < u.components; c++) u.flat(i, j, k, c) = i + 7 * j + 61 * k + 1009 * c + round;"};
/// Counts what differs from `FILL` of the source, whose index is `FIRST + i * I + j * J + k * K`.
const CHECK: Cuda<'_> = cuda! {"
    for (int c = 0; c < u.components; c++) wrong.add(u.flat(i, j, k, c) != FIRST + i * I + j * J + k * K + 1009 * c + round);
"};
/// Counts the items of a periodic cube, ghosts included, that differ from `FILL`.
const CHECK_GHOSTS: Cuda<'_> = cuda! {"
    for (int n = 0; n < 27; n++) {
        const int a = i + (n % 3 - 1) * G, b = j + (n / 3 % 3 - 1) * G, c = k + (n / 9 - 1) * G;
        for (int m = 0; m < u.components; m++) wrong.add(u(a, b, c, m) != (a + N) % N + 7 * ((b + N) % N) + 61 * ((c + N) % N) + 1009 * m);
    }
"};

/// The medians of one of `work`, from batches that are queued back to back.
fn queued(gpu: &Gpu, mut work: impl FnMut() -> Result<()>) -> Result<Vec<f64>> {
    let mut batch = || {
        gpu.wait()?;
        let (seconds, outcome) =
            timed(|| (0..BATCH).try_for_each(|_| work()).and_then(|()| Ok(gpu.wait()?)));
        outcome.map(|()| seconds / BATCH as f64)
    };
    (0..ROUNDS).map(|_| batch()).collect()
}

/// Reports how long the card takes to copy so many bytes.
fn report_copy(block: &Block, bytes: usize) -> Result<()> {
    let gpu = block.gpu()?;
    let (from, to) = (gpu.allocate(Kind::Device, bytes)?, gpu.allocate(Kind::Device, bytes)?);
    // SAFETY: both have the size, and outlive the copies.
    report("copy", queued(gpu, || Ok(unsafe { gpu.copy(from.start(), to.start(), bytes) }?))?);
    Ok(())
}

fn fill<T: seamline::Element>(u: &Field<T>, round: usize) -> Result<()> {
    Ok(parallel_for_device(
        FILL,
        &[Argument::write("u", u), Argument::value("round", round as i64)],
    )?)
}

fn declare<T: seamline::Element>(
    block: &Block,
    name: &str,
    grid: &Grid,
    end: usize,
) -> Result<Field<T>> {
    let components = block.param("components")?;
    let side = if block.param::<Vec<bool>>("devices")?[end] { Side::Device } else { Side::Host };
    let field = block.field(name, grid).components(components).on(side);
    if !block.param::<Vec<bool>>("owned")?[end] {
        return Ok(field.allocate()?);
    }
    let array = |patch: &seamline::Patch| {
        let buffer =
            block.gpu()?.allocate(Kind::Device, patch.cells.len() * components * size_of::<T>())?;
        // SAFETY: the array holds its buffer.
        Ok(unsafe { SolverArray::from_raw(T::TYPE, buffer.start()) }.owned_by(buffer))
    };
    Ok(field.wrap(grid.patches().iter().map(array).collect::<Result<Vec<_>>>()?)?)
}

/// Reports `seamline`, for which both ranks use the card before and after, and `unswitched`, for
/// which neither does. With one rank those are queued back to back.
fn exchange<T: seamline::Element>(block: &Block) -> Result<()> {
    let (shape, axes): (Vec<usize>, Vec<String>) = (block.param("shape")?, block.param("axes")?);
    let (regions, sizes) =
        (regions(shape[..].try_into()?, &axes)?, block.param::<Vec<usize>>("patches")?);
    let world = SimpleCommunicator::world();
    let (sends, receives) = (block.name() == "a", block.name() == "b" || world.size() == 1);
    let field = |name, end: usize| {
        declare::<T>(
            block,
            name,
            &block.grid(regions[end].extents()).max_patch(sizes[end]).build()?,
            end,
        )
    };
    let (source, target) = (
        sends.then(|| field("source", 0)).transpose()?,
        receives.then(|| field("target", 1)).transpose()?,
    );
    let turn = Turn::parse(&axes)?;
    let weigh = |[i, j, k]: [i32; 3]| i + 7 * j + 61 * k;
    let first = weigh(turn.apply(regions[1].hi).map(|last| (-last).max(0)));
    let steps = [[1, 0, 0], [0, 1, 0], [0, 0, 1]].map(|unit| weigh(turn.apply(unit)));
    let gpu = block.gpu()?;
    block.start()?;
    let small = block.field("small", &block.grid([1]).build()?).allocate::<f64>()?;
    // A rank that goes on to use the card has to wait for its turn on it.
    let timed_window = |uses_card: bool| -> Result<f64> {
        let window = || {
            block.advance(1.0)?;
            if uses_card {
                fill(&small, 0)?
            }
            Ok::<_, anyhow::Error>(gpu.wait()?)
        };
        gpu.wait()?;
        world.barrier();
        let ((mine, outcome), mut slowest) = (timed(window), 0.0);
        outcome?;
        world.all_reduce_into(&mine, &mut slowest, SystemOperation::max());
        Ok(slowest)
    };
    let mut samples = Vec::new();
    for round in 0..ROUNDS {
        match &source {
            Some(u) if u.side() == Side::Device => fill(u, round)?,
            Some(u) => u.write()?.patches().for_each(|mut u| {
                u.valid()
                    .indices()
                    .for_each(|at| u[at] = T::from_f64(f64::from(weigh(at)) + round as f64))
            }),
            None => {}
        }
        samples.push(timed_window(true)?);
        let wrong = match &target {
            Some(u) if u.side() == Side::Device => {
                let [i, j, k] = [("I", 0), ("J", 1), ("K", 2)]
                    .map(|(name, axis)| Argument::option(name, steps[axis]));
                let arguments = [
                    Argument::read("u", u),
                    Argument::Sum("wrong"),
                    Argument::value("round", round as i64),
                    Argument::option("FIRST", first),
                    i,
                    j,
                    k,
                ];
                block.reduce_device(CHECK, &arguments)?[0]
            }
            Some(u) => {
                block
                    .reduce(u.read()?, |at, u| {
                        seamline::Sum(
                            (u[at].to_f64() != f64::from(weigh(at)) + round as f64).into(),
                        )
                    })?
                    .0
            }
            None => 0.0,
        };
        ensure!(wrong == 0.0, "{wrong} values are wrong");
        world.barrier();
    }
    let unswitched = match world.size() {
        1 => queued(gpu, || Ok(block.advance(1.0)?))?,
        _ => (0..3 * ROUNDS).map(|_| timed_window(false)).collect::<Result<_>>()?,
    };
    if receives {
        report("seamline", samples);
        report("unswitched", unswitched);
        report_copy(
            block,
            regions[1].len() * block.param::<usize>("components")? * size_of::<T>(),
        )?;
    }
    Ok(())
}

fn ghosts(block: &Block) -> Result<()> {
    let size: usize = block.param("size")?;
    let grid =
        block.grid([size; 3]).periodic([true; 3]).max_patch(block.param("patch")?).build()?;
    let u = block
        .field("u", &grid)
        .ghosts(GHOSTS)
        .components(block.param("components")?)
        .allocate::<f64>()?;
    block.start()?;
    // The field is rewritten before each fill, and the time of that alone is taken off.
    let both = queued(block.gpu()?, || fill(&u, 0).and_then(|()| Ok(u.fill_ghosts()?)))?;
    let arguments = [
        Argument::read("u", &u),
        Argument::Sum("wrong"),
        Argument::option("N", size as i64),
        Argument::option("G", GHOSTS as i64),
    ];
    ensure!(block.reduce_device(CHECK_GHOSTS, &arguments)?[0] == 0.0, "ghosts are wrong");
    let writing = median(queued(block.gpu()?, || fill(&u, 0))?);
    report("seamline", both.into_iter().map(|seconds| seconds - writing).collect());
    Ok(block.advance(1.0)?)
}

fn loops(block: &Block) -> Result<()> {
    let (gpu, size) = (block.gpu()?, block.param::<usize>("size")?);
    let grid = block.grid([size; 3]).max_patch(block.param("patch")?).build()?;
    let field = |name| block.field(name, &grid).allocate::<f64>();
    let (a, b, c) = (field("a")?, field("b")?, field("c")?);
    fill(&b, 0).and(fill(&c, 1))?;
    block.start()?;
    let (before, mut found) = (gpu.counts().launches, Vec::new());
    let triad = [
        Argument::overwrite("a", &a),
        Argument::read("b", &b),
        Argument::read("c", &c),
        Argument::value("s", 2.0),
    ];
    report(
        "triad",
        queued(gpu, || {
            Ok(parallel_for_device(cuda! {"a(i, j, k) = b(i, j, k) + s * c(i, j, k);"}, &triad)?)
        })?,
    );
    let mut fields = [&a, &b, &c].into_iter().cycle().skip((3 - (ROUNDS * BATCH - 1) % 3) % 3);
    let mut reduce = || {
        // The fields take turns, so that none is found in the cache.
        let arguments = [
            Argument::read("u", fields.next().expect("a cycle")),
            Argument::Sum("sum"),
            Argument::Min("low"),
            Argument::Max("high"),
        ];
        found = block
            .reduce_device(
                cuda! {"const double x = u(i, j, k); sum.add(x), low.add(x), high.add(x);"},
                &arguments,
            )?
            .to_vec();
        Ok(())
    };
    report("reduce", queued(gpu, &mut reduce)?);
    let high = 3.0 * 69.0 * (size - 1) as f64 + 2.0;
    ensure!(
        found == [(2.0 + high) / 2.0 * size.pow(3) as f64, 2.0, high],
        "the reduction gave {found:?}"
    );
    ensure!(
        gpu.counts().launches - before == 2 * (ROUNDS * BATCH) as u64,
        "each should be one launch"
    );
    report_copy(block, size.pow(3) * DataType::F64.size())?;
    Ok(block.advance(1.0)?)
}

pub fn solve(what: &str) -> Result<()> {
    let block = seamline::join()?;
    block.allocate_on(Side::Device)?;
    match what {
        "ghosts" => ghosts(&block)?,
        "loops" => loops(&block)?,
        "sparse" => sparse::run(&block)?,
        _ if block.param("single")? => exchange::<f32>(&block)?,
        _ => exchange::<f64>(&block)?,
    }
    Ok(block.finish()?)
}
