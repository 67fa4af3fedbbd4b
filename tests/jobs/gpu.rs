//! Fields on a GPU: coherence, streams, loops and reductions. `make test-gpu` runs these, and then
//! all the other jobs again with the fields of some blocks on the GPU.
#![allow(unsafe_code)]

use std::ffi::c_void;

use cudarc::driver::result::stream::{StreamKind, create};
use seamline::{
    Argument, Block, Centring, Cuda, DataType, Gpu, Intent, Max, Min, Result, Side, SolverArray,
    Sum, cuda, parallel_for_device,
};
use seamline_tests::solver;
use serde_json::json;

use crate::hub_kit::{block_on, bytes, read, reals, send, write};
use crate::kit::{case, expect, job, mark, refused, run_out, set};

/// Sets `u` to `mark`, after the first items have kept the GPU busy for some 50 ms.
const SLOW: Cuda<'_> = cuda! {"
    if (i + j + k == 0) for (const long long start = clock64(); clock64() - start < 100000000;) {}
    u(i, j, k) = i + 100 * j + 10000 * k + 1e6 * tag;
"};

/// The solver's own kernel and stream, which Seamline knows nothing of.
struct Foreign(std::sync::Arc<Gpu>);

impl Foreign {
    fn new() -> Result<Self> {
        let gpu = Gpu::open()?;
        let stream = create(StreamKind::NonBlocking).expect("a stream");
        // SAFETY: the stream is never destroyed.
        unsafe { gpu.set_stream(Some(stream.cast::<c_void>())) }?;
        Ok(Self(gpu))
    }

    /// Queues a copy of `count` values, plus `add`, that starts after `cycles`.
    fn copy(&self, from: *mut u8, to: *mut u8, count: usize, add: i64, cycles: i64) -> Result<()> {
        let source = "struct All { double *from, *to; long long count, add, cycles; };
            extern \"C\" __global__ void run(All all) {
                for (const long long start = clock64(); clock64() - start < all.cycles;) {}
                for (int n = threadIdx.x; n < all.count; n += blockDim.x) all.to[n] = all.from[n] + all.add;
            }";
        let function = self.0.function(source, || source.into())?;
        let words = [from.addr() as i64, to.addr() as i64, count as i64, add, cycles];
        // SAFETY: those are its words, and the callers' arrays have `count` values.
        Ok(unsafe { self.0.launch(function, [1, 1], &words) }?)
    }
}

#[test]
fn asking_for_a_gpu_where_there_is_none_is_a_clear_error() {
    solver(|block| {
        assert!(!seamline::has_gpu());
        let grid = block.grid([4]).build()?;
        let u = block.field("u", &grid).on(Side::Host).allocate::<f64>()?;
        refused(
            parallel_for_device(SLOW, &[Argument::write("u", &u)]),
            "field u: lives on the host",
        );
        block.field("v", &grid).on(Side::Device).allocate::<f64>().map(drop)
    });
    let job =
        job(&case(1, &["a"], ""), &[1]).env("CUDA_VISIBLE_DEVICES", "").env("TEST_DEVICE", "");
    job.fails_with(&["field v: a GPU was asked for, but there is none to use"]);
}

#[test]
fn the_launcher_deals_the_gpus_that_it_sees() {
    solver(|block| {
        println!(
            "sees {} {} {:?}",
            block.name(),
            block.rank(),
            std::env::var("CUDA_VISIBLE_DEVICES").unwrap()
        );
        run_out(block)
    });
    let case = case(1, &["a", "b", "c", "d"], "")
        + "blocks.a.gpus = 1\nblocks.b.gpus = 0\nblocks.c.gpus = 2";
    let with =
        |gpus| job(&case, &[2, 1, 2, 1]).env("CUDA_VISIBLE_DEVICES", gpus).env("TEST_DEVICE", "");
    let outcome = with("4,5,6").succeeds();
    let mut seen: Vec<_> = outcome.after("sees ").collect();
    seen.sort();
    assert_eq!(seen.join("; "), r#"a 0 "4"; a 1 "5"; b 0 ""; c 0 "6,4"; c 1 "5,6"; d 0 "4,5,6""#);
    with("4").fails_with(&["block `c`", "gpus = 2, but this node has 1 GPU"]);
    with("").fails_with(&["a GPU was asked for, but there is none to use"]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_copy_happens_only_when_the_side_asked_for_is_stale() {
    solver(|block| {
        let (gpu, grid) = (block.gpu()?, block.grid([20, 9, 3]).max_patch(8).build()?);
        let u =
            block.field("u", &grid).on(Side::Device).ghosts(1).components(2).allocate::<f64>()?;
        let copies = || (gpu.counts().uploads, gpu.counts().downloads);
        let double = |u: Argument<'_>| parallel_for_device(cuda! {"u(i, j, k, 0) *= 2;"}, &[u]);
        for patch in u.read()?.patches() {
            assert!(patch.region().indices().all(|at| if patch.valid().contains(at) {
                patch[(at, 1)] == 0.0
            } else {
                patch[(at, 1)].is_nan()
            }));
        }
        u.read()?;
        assert_eq!((u.sum()?, copies()), (0.0, (0, 1)));
        set(&u, |_, _| 1.0)?;
        double(Argument::write("u", &u))?;
        double(Argument::write("u", &u))?;
        assert_eq!((u.max()?, copies()), (4.0, (1, 1)));
        u.overwrite()?.patches().for_each(|mut patch| {
            patch.region().indices().for_each(|at| (patch[(at, 0)], patch[(at, 1)]) = (3.0, 3.0))
        });
        assert_eq!((u.min()?, u.max()?, copies()), (3.0, 3.0, (2, 1)));

        // Overwriting a slice keeps the rest, and no side may change while the other is in use.
        double(Argument::write("u", &u))?;
        let second = u.slice(0, 1..2)?;
        let held = second.overwrite()?;
        let first = u.slice(0, 0..1)?;
        refused(double(Argument::write("u", &first)), "is already held");
        drop(held);
        assert_eq!((u.max()?, copies()), (6.0, (3, 2)));
        run_out(block)
    });
    job(&case(1, &["a"], ""), &[1]).succeeds();
}

#[test]
#[ignore = "needs a GPU"]
fn an_exchange_comes_after_a_slow_kernel_on_every_route() {
    solver(|block| {
        let grid = block.grid([40, 30, 20]).max_patch(16).build()?;
        let on = |name, side| block.field(name, &grid).on(side).allocate::<f64>();
        let (u, v, host) =
            (on("u", Side::Device)?, on("v", Side::Device)?, on("host", Side::Host)?);
        for step in block.steps(None) {
            let tag = step?.window;
            for field in [&v, &host].into_iter().filter(|_| tag > 1) {
                expect(field, |at, _| mark(at, tag - 1))?;
            }
            // The link must also come after a kernel that still writes its target.
            parallel_for_device(SLOW, &[Argument::overwrite("u", &v), Argument::value("tag", -7)])?;
            parallel_for_device(
                SLOW,
                &[Argument::overwrite("u", &u), Argument::value("tag", tag as i64)],
            )?;
        }
        Ok(())
    });
    let links = "{ from = 'a.u', to = 'b.v' }, { from = 'b.u', to = 'a.v' }, { from = 'a.u', to = 'b.host' }, { from = 'b.u', to = 'a.host' }";
    crate::kit::on_both_routes(&case(3, &["a", "b"], links), [2, 1], [1, 1]);
}

#[test]
#[ignore = "needs a GPU"]
fn the_solvers_own_stream_is_in_order_whether_it_is_named_or_not() {
    const COUNT: usize = 5000;
    solver(|block| {
        let (foreign, points) =
            (Foreign::new()?, block.points(Vec::from_iter(0..COUNT as i64)).build()?);
        if block.param("named")? {
            // SAFETY: the stream is never destroyed.
            unsafe { block.set_stream(foreign.0.stream()) }?;
        }
        let array = || foreign.0.upload(&[0.0; COUNT]);
        let wrap = |name, start| {
            // SAFETY: the buffers outlive the time loop.
            block
                .field(name, &points)
                .on(Side::Device)
                .wrap::<f64>([unsafe { SolverArray::from_raw(DataType::F64, start) }])
        };
        let (own, seen) = (array()?, array()?);
        let (sent, last) = (wrap("sent", own.start())?, wrap("last", seen.start())?);
        let received = block.field("received", &points).on(Side::Device).allocate::<f64>()?;
        received.open(Side::Device, Intent::Read)?;
        let arrived = received.raw_whole(Side::Device)?.first;
        for step in block.steps(None) {
            let window = step?.window;
            // Nothing but the order of the streams keeps the next exchange behind these two.
            foreign.copy(arrived, seen.start(), COUNT, 0, 100_000_000)?;
            foreign.copy(own.start(), own.start(), COUNT, 1, 0)?;
            if window == 3 {
                expect(&last, |_, _| 2.0)?;
            }
        }
        expect(&last, |_, _| 3.0)?;
        expect(&received, |_, _| 4.0)?;
        // What the host writes is there for the solver's next kernel.
        set(&sent, |_, _| 9.0)?;
        foreign.copy(own.start(), seen.start(), COUNT, 0, 0)?;
        expect(&last, |_, _| 9.0)?;
        // SAFETY: it is refused before any use.
        refused(
            block
                .field("wrong", &points)
                .wrap::<f64>([unsafe { SolverArray::from_raw(DataType::F64, own.start()) }]),
            "is in GPU memory",
        );
        refused(
            block.field("wrong", &points).on(Side::Device).wrap::<f64>([vec![0.0; COUNT]]),
            "is not in GPU memory",
        );
        Ok(())
    });
    let case = case(
        4,
        &["a", "b"],
        "{ from = 'a.sent', to = 'b.received', map = 'id' }, { from = 'b.sent', to = 'b.last', map = 'id', timing = 'manual', name = 'never', initial = false }, { from = 'b.sent', to = 'a.received', map = 'id' }",
    );
    for (a, b) in [(false, true), (true, false)] {
        job(&format!("{case}blocks.a.params.named = {a}\nblocks.b.params.named = {b}"), &[1, 1])
            .succeeds();
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_temporary_may_be_dropped_while_its_kernels_run() {
    solver(|block| {
        block.allocate_on(Side::Device)?;
        let grid = block.grid([64, 64, 64]).max_patch(32).build()?;
        let total = block.field("total", &grid).allocate::<f64>()?;
        let mut addresses = std::collections::BTreeSet::new();
        for step in block.steps(None) {
            let scratch = block.field("scratch", &grid).allocate::<f64>()?;
            addresses
                .insert(scratch.storage().bases()[0].load(std::sync::atomic::Ordering::Relaxed));
            parallel_for_device(
                SLOW,
                &[Argument::overwrite("u", &scratch), Argument::value("tag", step?.window as i64)],
            )?;
            parallel_for_device(
                cuda! {"total(i, j, k) += u(i, j, k);"},
                &[Argument::write("total", &total), Argument::read("u", &scratch)],
            )?;
        }
        assert_eq!(addresses.len(), 1, "the arena uses one buffer again and again");
        expect(&total, |at, _| (1..=4).map(|tag| mark(at, tag)).sum())
    });
    job(&case(4, &["a"], ""), &[1]).succeeds();
}

/// A stencil with an option, and a reduction of it, on the GPU and by the same operations on the CPU.
fn stencil_and_reduction(block: &Block, centring: Centring) -> Result<[f64; 3]> {
    let (gpu, grid) = (
        block.gpu()?,
        block.grid([70, 33, 41]).periodic([true, false, true]).max_patch(24).build()?,
    );
    let field = |name| block.field(name, &grid).centring(centring).shape([2, 3]);
    let (u, v) =
        (field("u").ghosts(1).allocate::<f64>()?, field("v").pad_rows(8).allocate::<f32>()?);
    set(&u, |[i, j, k], c| (mark([i % 70, j, k % 41], c as u64) * 0.37).sin())?;
    u.fill_ghosts()?;
    let (u, v) = (u.component(1, 2)?, v.component(0, 1)?);
    let before = gpu.counts().launches;
    let arguments = [
        Argument::write("v", &v),
        Argument::read("u", &u),
        Argument::value("rate", 0.3),
        Argument::option("AXIS", 2),
        Argument::Prelude(cuda! {"constexpr int along(int axis) { return axis == AXIS; }"}),
    ];
    parallel_for_device(
        cuda! {"v(i, j, k, 1) = rate * u(i - along(0), j, k - along(2), 1) + u(i + 1, j, k, 0);"},
        &arguments,
    )?;
    let arguments = [
        Argument::Min("low"),
        Argument::read("v", &v),
        Argument::Sum("sum"),
        Argument::Max("high"),
    ];
    let found = block.reduce_device(
        cuda! {"const double x = v(i, j, k, 1); low.add(x), sum.add(x * x), high.add(x);"},
        &arguments,
    )?;
    assert_eq!(gpu.counts().launches - before, 2);

    for (u, v) in u.read()?.patches().zip(v.read()?.patches()) {
        let due =
            |[i, j, k]: [i32; 3]| (0.3 * u[([i, j, k - 1], 1)] + u[([i + 1, j, k], 0)]) as f32;
        assert!(
            v.valid()
                .indices()
                .all(|at| v[(at, 1)].to_bits() == due(at).to_bits() && v[(at, 0)] == 0.0)
        );
    }
    let (Min(low), Sum(sum), Max(high)) = block.reduce(v.read()?, |at, v| {
        let x = f64::from(v[(at, 1)]);
        (Min(x), Sum(x * x), Max(x))
    })?;
    assert!(
        found[0] == low && found[2] == high && (found[1] / sum - 1.0).abs() < 1e-13,
        "{found:?} for {low} {sum} {high}"
    );
    Ok([found[0], found[1], found[2]])
}

#[test]
#[ignore = "needs a GPU"]
fn loops_and_reductions_are_one_launch_and_match_the_cpu_on_any_ranks() {
    solver(|block| {
        block.allocate_on(Side::Device)?;
        block.start()?;
        let found = [Centring::Cell, Centring::Node, Centring::Faces]
            .map(|centring| stencil_and_reduction(block, centring).unwrap());
        println!("found {found:?}");
        let odd = block.field("odd", &block.grid([1]).build()?).components(3).allocate::<f64>()?;
        for (values, due) in [
            ([1.0, f64::NAN, 2.0], "NaN NaN NaN"),
            ([-5e-324, 1e300, f64::NEG_INFINITY], "-inf -inf 1e300"),
            ([-5e-324, -1e-310, 0.0], "-1.00000000000005e-310 -1e-310 0e0"),
        ] {
            set(&odd, |_, c| values[c])?;
            assert_eq!(format!("{:e} {:e} {:e}", odd.sum()?, odd.min()?, odd.max()?), due);
        }
        run_out(block)
    });
    let found = [1, 3].map(|ranks| {
        job(&case(1, &["a"], ""), &[ranks]).succeeds().after("found ").next().unwrap().to_owned()
    });
    assert_eq!(found[0], found[1]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_that_strays_or_races_fails_the_run_by_name() {
    solver(|block| {
        let grid = block.grid([8, 8]).build()?;
        let u = block.field("u", &grid).on(Side::Device).ghosts(1).components(2);
        let u = u.allocate::<f64>()?;
        block.start()?;
        let run = |body: Cuda<'_>| parallel_for_device(body, &[Argument::write("u", &u)]);
        // Neither a ghost nor a colour that is only read is a race.
        run(cuda! {"u(i, j, 0) = 1; if (i == 0) u(i - 1, j, 0) = 2;"})?;
        run(cuda! {"if (i % 2 == 0) u(i, j, 0) += u.any(i - 1, j, 0);"})?;
        assert_eq!(u.sum()?, 8.0 * 13.0);
        let text = format!("if (i == 7 && j == 3) u{} = 1;", block.param::<String>("at")?);
        run(Cuda { text: &text, ..cuda! {""} })?;
        run_out(block)
    });
    for (at, words) in [
        ("(i + 2, j, 0)", "outside the patch and ghosts of u, at the index [9, 3, 0]"),
        ("(i, j, 2)", "a component that u lacks, at the index [7, 3, 0]"),
        ("(i - 1, j, 0)", "a value of u that another thread may be writing"),
    ] {
        job(&format!("{}blocks.a.params.at = '{at}'", case(1, &["a"], "")), &[1])
            .fails_with(&["the kernel at tests/jobs/gpu.rs:", words]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_client_reads_and_writes_a_field_on_the_gpu() {
    solver(|block| {
        let u = block
            .field("u", &block.grid([6]).max_patch(2).build()?)
            .on(Side::Device)
            .allocate::<f64>()?;
        block.steps(None).try_for_each(|_| {
            parallel_for_device(cuda! {"u(i) += i;"}, &[Argument::write("u", &u)])
        })
    });
    let live = job(&case(9, &["a"], ""), &[2]).options(&["--paused"]).start();
    block_on(async {
        let client = &mut live.client().await;
        let hundred =
            json!([{ "selection": { "field": "a.u", "lower": [4] }, "data_type": "f64" }]);
        send(client, json!({ "then": { "step": { "windows": 2 } } })).await.unwrap();
        write(
            client,
            json!({ "writes": hundred, "then": { "step": { "windows": 1 } } }),
            &bytes([100.0]),
        )
        .await
        .unwrap();
        assert_eq!(
            reals(&read(client, json!([{ "field": "a.u" }])).await.unwrap()[0].1),
            [0.0, 3.0, 6.0, 9.0, 104.0, 105.0]
        );
        send(client, json!({ "then": { "stop": {} } })).await.unwrap();
    });
    live.succeeds();
}

#[test]
#[ignore = "needs a GPU"]
fn transposes_and_conversions_of_many_patches_are_one_launch_for_each_link() {
    solver(|block| {
        block.allocate_on(Side::Device)?;
        let grid = |shape: [usize; 3], patch| block.grid(shape).max_patch(patch).build();
        let u = block.field("u", &grid([70, 45, 37], 13)?).units("km").allocate::<f32>()?;
        let v = block.field("v", &grid([37, 70, 45], 50)?).units("m").allocate::<f64>()?;
        set(&u, |at, _| mark(at, 0))?;
        block.start()?;
        let before = block.gpu()?.counts();
        block.advance(1.0)?;
        let after = block.gpu()?.counts();
        assert!(
            after.launches - before.launches <= 2
                && after.downloads == before.downloads
                && after.uploads == before.uploads
        );
        expect(&v, |[i, j, k], _| 1000.0 * mark([j, k, 36 - i], 0))
    });
    let map = "map.index = { from = [[0, 0, 0], [69, 44, 36]], to = [[0, 0, 0], [36, 69, 44]], axes = ['-k', 'i', 'j'] }";
    let links =
        format!("{{ from = 'a.u', to = 'b.v', {map} }}, {{ from = 'b.u', to = 'a.v', {map} }}");
    job(&case(1, &["a", "b"], &links), &[1, 1]).succeeds();
}
