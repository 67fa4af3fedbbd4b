//! Links that the solvers fire themselves, in one call or as a start and a finish.
//! A target holds what the last exchange brought, whatever windows have passed since.

use seamline_tests::solver;

use crate::kit::{UNSET, case, expect, job, mark, on_both_routes, own_arrays, refused, set};

#[test]
fn stages_are_exchanged_by_hand() {
    solver(|block| {
        let me = u64::from(block.name() == "b");
        let grid = block.grid([96, 90, 9]).max_patch([96, 40][me as usize]).build()?;
        let out = block.field("out", &grid).allocate::<f64>()?;
        let halo = block.field("halo", &grid).wrap::<f64>(own_arrays(&grid))?;
        let late = block.field("late", &grid).allocate::<f64>()?;
        let compute = |stage: u64| set(&out, |at, _| mark(at, 2 * stage + me));
        let holds = |field, stage: u64| expect(field, |at, _| mark(at, 2 * stage + 1 - me));
        set(&late, |_, _| UNSET)?;
        compute(0)?;
        refused(block.exchange("stage"), "comes after `start`");
        block.start()?;
        holds(&halo, 0)?;
        expect(&late, |_, _| UNSET)?;
        refused(block.exchange("stag"), "did you mean \"stage\"?");
        refused(block.finish_exchange("stage"), "has not been started");
        let mut stage = 0;
        while block.running() {
            for _ in 0..2 {
                stage += 1;
                compute(stage)?;
                block.exchange("stage")?;
                holds(&halo, stage)?;
            }

            stage += 1;
            compute(stage)?;
            block.start_exchange("stage")?;
            refused(block.start_exchange("stage"), "must be finished first");
            compute(99)?;
            holds(&halo, stage - 1)?;
            block.finish_exchange("stage")?;
            holds(&halo, stage)?;

            // Both send before either receives.
            compute(stage + 50)?;
            block.exchange(["ab", "ba"][me as usize])?;
            block.exchange(["ba", "ab"][me as usize])?;
            compute(99)?;
            block.advance(1.0)?;
            holds(&halo, stage)?;
            holds(&late, stage + 50)?;
        }
        Ok(())
    });
    let links = "
        { name = 'stage', from = 'a.out', to = 'b.halo', timing = 'manual' },
        { name = 'stage', from = 'b.out', to = 'a.halo', timing = 'manual' },
        { name = 'ab', from = 'a.out', to = 'b.late', timing = 'manual', initial = false },
        { name = 'ba', from = 'b.out', to = 'a.late', timing = 'manual', initial = false },";
    on_both_routes(&case(2, &["a", "b"], links), [2, 3], [1, 2]);
}

#[test]
fn manual_links_mix_with_fresh_and_lagged_ones() {
    solver(|block| {
        let [x, y, z] = ["x", "y", "z"].map(|name| block.global(name).allocate::<f64>());
        let (x, y, z) = (x?, y?, z?);
        for step in block.steps(None) {
            let n = step?.window as f64;
            match block.name() {
                "a" => {
                    assert_eq!(z.get()?, 20.0 * (n - 1.0));
                    x.set(n)?;
                }
                "b" => {
                    y.set(10.0 * x.get()?)?;
                    block.exchange("pass")?;
                }
                _ => {
                    block.exchange("pass")?;
                    z.set(2.0 * y.get()?)?;
                }
            }
        }
        assert!(block.name() == "b" || z.get()? == 80.0);
        Ok(())
    });
    let links = "
        { from = 'a.x', to = 'b.x', timing = 'fresh' },
        { name = 'pass', from = 'b.y', to = 'c.y', timing = 'manual' },
        { from = 'c.z', to = 'a.z' },";
    on_both_routes(&case(4, &["a", "b", "c"], links), [1, 2, 1], [1, 1, 2]);
}

#[test]
fn an_exchange_must_finish_in_its_window() {
    solver(|block| {
        block.global("x").allocate::<f64>()?;
        block.start()?;
        block.start_exchange("halo")?;
        block.advance(1.0)
    });
    let links = "{ name = 'halo', from = 'a.x', to = 'b.x', timing = 'manual' }";
    job(&case(1, &["a", "b"], links), &[1, 1])
        .fails_with(&["exchange \"halo\" was started and not finished in window 1"]);
}
