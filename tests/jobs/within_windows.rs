//! Time between and within windows: `every`, and interpolation to the receiver's steps.

use seamline::{Result, Step};
use seamline_tests::solver;

use crate::kit::{case, expect_near, job, on_both_routes, refused, set};

#[test]
fn a_link_fires_on_every_nth_window_with_the_mean_since_the_last() {
    solver(|block| {
        let grid = block.grid([9]).max_patch(3).build()?;
        let field = |name| block.field(name, &grid).allocate::<f64>();
        let [lagged, fresh, posted] = [field("lagged")?, field("fresh")?, field("posted")?];
        let flux = block.field("flux", &grid).flux().allocate::<f64>()?;
        let is_source = block.name() == "a";
        for step in block.steps(if is_source { 0.25 } else { 1.0 }) {
            let Step { t, dt, window, .. } = step?;
            let latest = |window: u64, every: u64| (window / every * every) as f64;
            match block.name() {
                "a" => {
                    set(&lagged, |_, _| t + dt)?;
                    set(&flux, |_, _| t + 0.5 * dt)?;
                }
                "b" => {
                    expect_near(&lagged, 0.0, |_, _| latest(window - 1, 3))?;
                    expect_near(&flux, 1e-15, |_, _| (latest(window - 1, 3) - 1.5).max(0.0))?;
                }
                _ => {
                    expect_near(&fresh, 0.0, |_, _| latest(window, 2))?;
                    expect_near(&posted, 0.0, |_, _| latest(window - 1, 4))?;
                }
            }
        }
        Ok(())
    });
    let links = "
        { from = 'a', to = 'b', fields = ['lagged', 'flux'], every = 3 },
        { from = 'a.lagged', to = 'c.fresh', timing = 'fresh', every = 2 },
        { from = 'a.lagged', to = 'c.posted', every = 4 },";
    on_both_routes(&case(13, &["a", "b", "c"], links), [2, 1, 2], [1, 2, 1]);
}

#[test]
fn a_fresh_target_follows_steps_of_any_size_through_the_window() {
    solver(|block| {
        let grid = block.grid([7]).max_patch(3).build()?;
        let field = |name| block.field(name, &grid).allocate::<f64>();
        let (u, held, sum) = (field("u")?, field("held")?, field("sum")?);
        let single = block.field("single", &grid).allocate::<f32>()?;
        let line = |t: f64| move |[i, ..]: [i32; 3], _| 1.0 + f64::from(i) * t;
        let check = |t: f64, window: u64| -> Result<()> {
            expect_near(&u, 1e-15, line(t))?;
            expect_near(&single, 1e-7, line(t))?;
            expect_near(&sum, 1e-15, |at, c| line(t)(at, c) + line((window - 1) as f64)(at, c))?;
            expect_near(&held, 0.0, line(window as f64))
        };
        set(&u, line(0.0))?;
        match block.name() {
            "a" => block
                .steps(0.4)
                .try_for_each(|step| step.and_then(|step| set(&u, line(step.t + step.dt)))),
            "b" => block
                .steps(0.3)
                .try_for_each(|step| step.and_then(|step| check(step.t + step.dt, step.window))),
            _ => {
                block.start()?;
                for dt in [0.1, 0.7, 0.05, 2.0].into_iter().cycle().take_while(|_| block.running())
                {
                    let (t, dt) = (block.time(), block.max_dt().min(dt));
                    for t in [t + dt, t, t + 0.5 * dt] {
                        block.read_at(t)?;
                        check(t, block.window())?;
                    }
                    refused(block.read_at(t + 1.5), "this window runs from");
                    block.advance(dt)?;
                }
                expect_near(&u, 0.0, line(3.0))
            }
        }
    });
    let into = |to: &str| {
        format!(
            "{{ from = 'a', to = '{to}', timing = 'fresh', fields = ['u', {{ from = 'u', to = 'single' }}] }},
             {{ from = 'a.u', to = '{to}.held', timing = 'fresh', time = 'hold' }},
             {{ from = 'a.u', to = '{to}.sum', timing = 'fresh', transfer = 'add' }},
             {{ from = 'a.u', to = '{to}.sum', transfer = 'add' }},"
        )
    };
    on_both_routes(&case(3, &["a", "b", "c"], &(into("b") + &into("c"))), [2, 2, 1], [1, 1, 3]);
}

#[test]
fn a_window_taken_in_one_step_keeps_its_start_only_when_asked() {
    solver(|block| {
        let u = block.global("u").allocate::<f64>()?;
        for step in block.steps(None) {
            let t = step?.t;
            if block.name() == "a" {
                u.set(t + 1.0)?;
            } else {
                block.read_at(t + 0.25)?;
                assert_eq!(u.get()?, t + 0.25);
            }
        }
        Ok(())
    });
    let case = case(2, &["a", "b"], "{ from = 'a.u', to = 'b.u', timing = 'fresh' }");
    job(&case, &[1, 1]).fails_with(&["has kept no earlier value", "time = \"linear\""]);
    job(&case, &[1, 1]).set("links.1.time=linear").succeeds();
}
