//! What happens to values on the way: sums of several links, the solver's own transfers, and the
//! conversions that follow from two headers.

use seamline::{Positive, Region, View, ViewMut};
use seamline_tests::solver;

use crate::kit::{
    UNSET, case, expect, expect_near, job, mark, on_both_routes, own_arrays, run_out, set,
};

#[test]
fn a_sum_holds_the_latest_contribution_of_each_link() {
    solver(|block| {
        let grid = block.grid([10, 4]).max_patch(2 + block.size()).build()?;
        let term = block.field("term", &grid).allocate::<f64>()?;
        let sum = block.field("sum", &grid).wrap::<f64>(own_arrays(&grid))?;
        let heap = block.field("heap", &grid).allocate::<f64>()?;
        let of = |name: &str, n: u64, at| mark(at, n + if name == "a" { 10 } else { 200 });
        set(&term, |at, _| of(block.name(), 0, at))?;
        set(&sum, |_, _| UNSET)?;
        set(&heap, |_, _| 7.0)?;
        // Columns 0 to 5 come fresh from a, 3 to 8 lagged from b, and 5 by hand from b.
        let check = |fresh: u64, lagged: u64, manual: u64| {
            expect(&sum, |at @ [i, j, _], _| {
                let terms = [
                    (i <= 5).then(|| of("a", fresh, at)),
                    (3..=8).contains(&i).then(|| of("b", lagged, [i - 3, j, 0])),
                    (i == 5).then(|| of("b", manual, [9, j, 0])),
                ];
                terms.into_iter().flatten().reduce(|a, b| a + b).unwrap_or(UNSET)
            })?;
            let brought = |name, last, at| (1..=last).map(|n| of(name, n, at)).sum::<f64>();
            expect(&heap, |at, _| 7.0 + brought("a", fresh, at) + brought("b", lagged, at))
        };
        for step in block.steps(None) {
            let n = step?.window;
            set(&term, |at, _| of(block.name(), n, at))?;
            match block.name() {
                "a" => {}
                "b" => block.exchange("column")?,
                _ => {
                    check(n, n - 1, n - 1)?;
                    block.exchange("column")?;
                    check(n, n - 1, n)?;
                }
            }
        }
        if block.name() == "c" { check(3, 3, 3) } else { Ok(()) }
    });
    let links = "
        { from = 'a.term', to = 'c.sum', transfer = 'add', timing = 'fresh', map.index = { from = [[0, 0], [5, 3]], to = [[0, 0], [5, 3]] } },
        { from = 'b.term', to = 'c.sum', transfer = 'add', map.index = { from = [[0, 0], [5, 3]], to = [[3, 0], [8, 3]] } },
        { from = 'b.term', to = 'c.sum', transfer = 'add', timing = 'manual', name = 'column', map.index = { from = [[9, 0], [9, 3]], to = [[5, 0], [5, 3]] } },
        { from = 'a.term', to = 'c.heap', transfer = 'add', accumulate = true, timing = 'fresh' },
        { from = 'b.term', to = 'c.heap', transfer = 'add', accumulate = true },";
    on_both_routes(&case(3, &["a", "b", "c"], links), [1, 2, 3], [2, 1, 1]);
}

#[test]
fn a_custom_transfer_gets_the_source_on_the_targets_indices() {
    solver(|block| {
        if block.name() == "a" {
            let grid = block.grid([6, 8]).max_patch(3).build()?;
            let wind = block.field("wind", &grid).components(2).units("m/s").allocate::<f32>()?;
            for step in block.steps(None) {
                let n = step?.window as f64;
                set(&wind, |at, c| [mark(at, 0), n][c])?;
            }
            return Ok(());
        }
        let grid = block.grid([8, 6]).max_patch(5).build()?;
        let tally = block.field("tally", &grid).allocate::<i64>()?;
        block.transfer("tally", |wind: &View<'_, f32>, tally: &mut ViewMut<'_, i64>| {
            assert_eq!(wind.region(), tally.region());
            for at in wind.region().indices() {
                tally[at] += (wind[(at, 0)] * wind[(at, 1)]) as i64;
            }
        })?;
        run_out(block)?;
        expect(&tally, |[i, j, _], _| (1.0 + 2.0 + 3.0) * mark([j, 7 - i, 0], 0))
    });
    let links = "{ from = 'a.wind', to = 'b.tally', transfer.custom = 'tally', map.index = { from = [[0, 0], [5, 7]], to = [[0, 0], [7, 5]], axes = ['-j', 'i'] } }";
    on_both_routes(&case(3, &["a", "b"], links), [2, 3], [3, 1]);
}

#[test]
fn units_signs_and_precisions_convert_unasked() {
    solver(|block| {
        let side = usize::from(block.name() == "b");
        let grid = block.grid([9, 5]).max_patch(3 + side).build()?;
        let field = |name, units: [&str; 2]| block.field(name, &grid).units(units[side]);
        let positive = [Positive::Up, Positive::Down][side];
        let warm = field("warm", ["degC", "K"]).allocate::<f64>()?;
        let cold = field("cold", ["K", "degC"]).wrap::<f64>(own_arrays(&grid))?;
        let heat = field("heat", ["kW/m^2", "W m-2"]).positive(positive).allocate::<f64>()?;
        let same = field("same", ["W/m^2", "W m-2"]).positive(Positive::Up).allocate::<f64>()?;
        let load = field("load", ["hPa", "Pa"]).positive(positive).allocate::<f64>()?;
        let single = field("single", ["km", "m"]).allocate::<f32>()?;
        let double = field("double", ["km", "m"]).allocate::<f64>()?;
        let whole = block.field("whole", &grid).positive(positive).allocate::<i64>()?;
        let value = |at| 0.1 + mark(at, 0);
        // No f64 holds this number.
        let big = (1 << 60) + 1;
        if side == 0 {
            for field in [&warm, &cold, &heat, &same, &load, &double] {
                set(field, |at, _| value(at))?;
            }
            set(&single, |at, _| value(at))?;
            for mut patch in whole.write()?.patches() {
                patch.valid().indices().for_each(|at| patch[at] = big);
            }
            return run_out(block);
        }
        run_out(block)?;
        expect_near(&warm, 1e-15, |at, _| value(at) + 273.15)?;
        expect_near(&cold, 1e-14, |at, _| value(at) - 273.15)?;
        expect(&heat, |at, _| -1e3 * value(at))?;
        expect(&same, |at, _| value(at))?;
        expect(&load, |at, _| -100.0 * value(at) - 100.0 * value(at))?;
        expect(&single, |at, _| f64::from((1e3 * value(at)) as f32))?;
        expect(&double, |at, _| 1e3 * f64::from(value(at) as f32))?;
        for patch in whole.read()?.patches() {
            patch.valid().indices().for_each(|at| assert_eq!(patch[at], -big));
        }
        Ok(())
    });
    let links = "
        { from = 'a', to = 'b', fields = ['warm', 'cold', 'heat', 'same', 'whole'] },
        { from = 'a', to = 'b', fields = ['load', 'load'], transfer = 'add' },
        { from = 'a.single', to = 'b.double' }, { from = 'a.double', to = 'b.single' },";
    on_both_routes(&case(1, &["a", "b"], links), [2, 2], [1, 2]);
}

#[test]
fn global_values_go_from_the_first_rank_to_all() {
    solver(|block| {
        let is_sender = block.name() == "a";
        let power = block.global("power").units(if is_sender { "kW" } else { "W" });
        let (power, total) = (power.allocate::<f64>()?, block.global("total").allocate::<i32>()?);
        let force = block.global("force").components(3).allocate::<f64>()?;
        let grid = block.grid([4, 2]).max_patch(2).build()?;
        let sheet = block.field("sheet", &grid).allocate::<f64>()?;
        let level = block.global("level").allocate::<f64>()?;
        if is_sender {
            power.set(2.5 + block.rank() as f64)?;
            total.set(21)?;
            level.set(4.0)?;
            set(&force, |_, c| (c + 10 * block.rank()) as f64)?;
            set(&sheet, |at, _| mark(at, 0))?;
            return run_out(block);
        }
        run_out(block)?;
        assert_eq!((power.get()?, total.get()?, power.sum()?), (2500.0, 42, 2500.0));
        let cells = Region::new([0, 0], [3, 1]).indices();
        assert_eq!(level.get()?, cells.map(|at| mark(at, 0)).sum::<f64>() / 8.0);
        expect(&force, |_, c| c as f64)?;
        expect(&sheet, |_, _| 4.0)
    });
    let links = "
        { from = 'a', to = 'b', fields = ['power', 'force'] },
        { from = 'a', to = 'b', fields = ['total', 'total'], transfer = 'add' },
        { from = 'a.level', to = 'b.sheet', map.index = { from = [[0], [0]], to = [[0, 0], [3, 1]] } },
        { from = 'a.sheet', to = 'b.level', map.index = { from = [[0, 0], [3, 1]], to = [[0], [0]] } },";
    job(&case(1, &["a", "b"], links), &[2, 3]).succeeds();
}
