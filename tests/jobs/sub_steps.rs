//! Steps within a window: their count, the four time calls, and what links make of them.
//! A flux must deliver exactly what its sender integrated, whatever steps either side takes.

use seamline_tests::solver;

use crate::kit::{case, expect, expect_near, job, mark, on_both_routes, refused, set};

#[test]
fn steps_are_counted_exactly() {
    solver(|block| {
        let count = block.global("count").allocate::<i64>()?;
        let (dt, steps, shortest) =
            if block.name() == "a" { (0.001, 6400, 0.001) } else { (0.03, 256, 0.01) };
        let (mut taken, mut window) = (0, 0);
        for step in block.steps(dt) {
            let step = step?;
            if step.window != window {
                assert_eq!((step.window, step.t), (window + 1, 2.0 + window as f64 * 0.1));
                window = step.window;
            }
            assert!(step.dt <= dt && step.dt > 0.999 * shortest, "a step of {}", step.dt);
            taken += 1;
            match block.name() {
                "a" => count.set(taken)?,
                _ => assert_eq!(count.get()?, 100 * (window as i64 - 1)),
            }
        }
        assert_eq!((taken, count.get()?, block.time()), (steps, 6400, 2.0 + 64.0 * 0.1));
        Ok(())
    });
    let links = "{ from = 'a.count', to = 'b.count' }";
    let run = |end| {
        let job = job(&case(1, &["a", "b"], links), &[1, 1]);
        job.set("run.start=2").set("run.window=0.1").set(&format!("run.end={end}"))
    };
    run(8.4).succeeds();
    run(8.45).fails_with(&["whole number of windows"]);
}

#[test]
fn a_solver_drives_its_own_loop() {
    solver(|block| {
        refused(block.advance(0.5), "comes after `start`");
        block.start()?;
        refused(block.start(), "already started");
        refused(block.map("late", |_| None), "register it before the start");
        for window in [0.0, 1.0] {
            assert_eq!((block.running(), block.time(), block.max_dt()), (true, window, 1.0));
            block.advance(0.25)?;
            refused(block.advance(0.8), "passes the end of window");
            for dt in [0.0, -0.1, f64::NAN] {
                refused(block.advance(dt), "positive and finite");
            }
            assert_eq!((block.time(), block.max_dt()), (window + 0.25, 0.75));
            block.advance(block.max_dt())?;
        }
        assert_eq!((block.running(), block.time(), block.max_dt()), (false, 2.0, 0.0));
        refused(block.advance(0.1), "the run ended at t = 2");
        assert_eq!(block.steps(None).count(), 0);
        Ok(())
    });
    job(&case(2, &["a"], ""), &[2]).succeeds();
}

/// The sender's steps in each window, and its rate during one of them.
const STEPS: [f64; 3] = [0.5, 0.125, 0.375];

fn rate(window: u64, step: usize) -> f64 {
    (8 * window + [1, 7, 2][step]) as f64
}

#[test]
fn a_flux_is_averaged_by_step_length_and_a_state_is_held() {
    solver(|block| {
        let is_sender = block.name() == "a";
        let grid = block.grid([9, 7]).max_patch(if is_sender { 4 } else { 5 }).build()?;
        let field = |name| block.field(name, &grid);
        let [flux, fresh, held] = ["flux", "fresh", "held"].map(|n| field(n).flux().allocate());
        let [state, mean] = ["state", "mean"].map(|name| field(name).allocate());
        let fields = [flux?, fresh?, held?, state?, mean?];
        let single = field("single").flux().units(if is_sender { "kW" } else { "W" });
        let single = single.allocate::<f32>()?;
        let shape = |at| 1.0 + mark(at, 0);
        let compute = |rate: f64| {
            set(&single, |at, _| rate * shape(at))?;
            fields.iter().try_for_each(|field| set::<f64>(field, |at, _| rate * shape(at)))
        };
        // Window 0 is the start, at which the sender's rate is 3.
        let integral = |n| (0..3).map(|step| STEPS[step] * rate(n, step)).sum::<f64>();
        let averaged = |n| if n == 0 { 3.0 } else { integral(n) };
        let last = |n| if n == 0 { 3.0 } else { rate(n, 2) };
        let check = |lagged: u64, newest: u64| {
            let rates = [averaged(lagged), averaged(newest), last(lagged), last(lagged)];
            for (field, rate) in fields.iter().zip(rates.into_iter().chain([averaged(lagged)])) {
                expect(field, |at, _| rate * shape(at))?;
            }
            expect_near(&single, 1e-7, |at, _| 1e3 * averaged(lagged) * shape(at))
        };
        if is_sender {
            compute(3.0)?;
            block.start()?;
            for (window, step) in (1..=3).flat_map(|n| (0..3).map(move |step| (n, step))) {
                compute(rate(window, step))?;
                block.advance(STEPS[step])?;
            }
            return Ok(());
        }
        let mut received = 0.0;
        for step in block.steps(0.3) {
            let step = step?;
            check(step.window - 1, step.window)?;
            received += step.dt * fields[1].sum()?;
        }
        let cells = grid.floor_plan().zones()[0].cells;
        let sent = (1..=3).map(integral).sum::<f64>() * cells.indices().map(shape).sum::<f64>();
        assert!((received - sent).abs() < 1e-14 * sent, "{received} arrived of {sent}");
        check(3, 3)
    });
    let links = "
        { from = 'a', to = 'b', fields = ['flux', 'state', 'single'] },
        { from = 'a.fresh', to = 'b.fresh', timing = 'fresh' },
        { from = 'a.held', to = 'b.held', time = 'hold' },
        { from = 'a.mean', to = 'b.mean', time = 'mean' },";
    on_both_routes(&case(3, &["a", "b"], links), [2, 3], [3, 1]);
}
