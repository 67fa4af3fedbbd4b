//! Links between grids that differ: in resolution, in dimension, or in the cells that they have.
//! The turns of `index` maps between like grids have a property test of their own.

use seamline::{Centring, Index, Region, Zone};
use seamline_tests::solver;

use crate::kit::{UNSET, case, expect, mark, on_both_routes, run_out, set};

#[test]
fn whole_ratios_average_and_repeat() {
    solver(|block| {
        let is_sender = block.name() == "a";
        let declare = |name, shapes: [[usize; 2]; 2], ghosts| {
            let grid = block.grid(shapes[usize::from(!is_sender)]);
            let grid = grid.max_patch(if is_sender { 5 } else { 3 }).build()?;
            let field = block.field(name, &grid).components(2);
            field.ghosts(if is_sender { 0 } else { ghosts }).allocate::<f64>()
        };
        let coarser = declare("coarser", [[12, 8], [4, 4]], 0)?;
        let summed = declare("summed", [[12, 8], [4, 4]], 0)?;
        let finer = declare("finer", [[4, 4], [8, 12]], 0)?;
        let mixed = declare("mixed", [[12, 2], [8, 4]], 0)?;
        let rim = declare("rim", [[12, 8], [6, 1]], 1)?;
        let value = |at @ [i, j, _]: Index, c: usize| mark(at, c as u64) + f64::from(i * i * j);
        if is_sender {
            for field in [&coarser, &summed, &finer, &mixed, &rim] {
                set(field, value)?;
            }
            return run_out(block);
        }
        run_out(block)?;
        let sum = |lo, hi, c| Region::new(lo, hi).indices().map(|at| value(at, c)).sum::<f64>();
        let under = |[i, j, _]: Index, c| sum([3 * i, 2 * j], [3 * i + 2, 2 * j + 1], c);
        expect(&coarser, |at, c| under(at, c) / 6.0)?;
        expect(&summed, under)?;
        expect(&finer, |[i, j, _], c| value([3 - i / 2, j / 3, 0], c))?;
        expect(&mixed, |[i, j, _], c| sum([9 - 3 * j, i / 4], [11 - 3 * j, i / 4], c) / 3.0)?;
        let ghosts = Region::new([0, -1], [5, -1]);
        for patch in rim.read()?.patches() {
            for at @ [i, ..] in patch.region().indices().filter(|at| ghosts.contains(*at)) {
                assert_eq!(patch[(at, 1)], sum([2 * i, 6], [2 * i + 1, 7], 1) / 4.0);
            }
        }
        Ok(())
    });
    let links = "
        { from = 'a.coarser', to = 'b.coarser', map.index = { from = [[0, 0], [11, 7]], to = [[0, 0], [3, 3]] } },
        { from = 'a.summed', to = 'b.summed', transfer = 'add', map.index = { from = [[0, 0], [11, 7]], to = [[0, 0], [3, 3]] } },
        { from = 'a.finer', to = 'b.finer', map.index = { from = [[0, 0], [3, 3]], to = [[0, 0], [7, 11]], axes = ['-i', 'j'] } },
        { from = 'a.mixed', to = 'b.mixed', map.index = { from = [[0, 0], [11, 1]], to = [[0, 0], [7, 3]], axes = ['j', '-i'] } },
        { from = 'a.rim', to = 'b.rim', map.index = { from = [[0, 6], [11, 7]], to = [[0, -1], [5, -1]] } },";
    on_both_routes(&case(1, &["a", "b"], links), [2, 3], [3, 1]);
}

#[test]
fn slabs_meet_grids_of_lower_dimension() {
    solver(|block| {
        if block.name() == "a" {
            let grid = block.grid([6, 5, 4]).max_patch(3).build()?;
            set(&block.field("air", &grid).allocate::<f64>()?, |at, _| mark(at, 1))?;
            let lift = block.field("lift", &grid).centring(Centring::Face(2));
            set(&lift.allocate::<f64>()?, |at, _| mark(at, 2))?;
            let back = block.field("back", &grid).allocate::<f64>()?;
            set(&back, |_, _| UNSET)?;
            run_out(block)?;
            return expect(&back, |[i, j, k], _| match (i, k) {
                (_, 0) => mark([i, j, 0], 3),
                (5, _) => mark([j, 0, 0], 4),
                _ => UNSET,
            });
        }
        let declare = |name, shape: &[usize]| {
            block.field(name, &block.grid(shape).max_patch(4).build()?).allocate::<f64>()
        };
        let (top, side) = (declare("top", &[6, 5])?, declare("side", &[4, 6])?);
        let (lift, column) = (declare("lift", &[6, 5])?, declare("column", &[4])?);
        let depth = declare("depth", &[6, 5])?;
        set(&declare("sea", &[6, 5])?, |at, _| mark(at, 3))?;
        set(&declare("line", &[5])?, |at, _| mark(at, 4))?;
        run_out(block)?;
        expect(&top, |[i, j, _], _| mark([i, j, 3], 1))?;
        expect(&side, |[i, j, _], _| mark([j, 2, 3 - i], 1))?;
        expect(&lift, |[i, j, _], _| mark([i, j, 4], 2))?;
        expect(&column, |[i, ..], _| mark([4, 1, i], 1))?;
        expect(&depth, |[i, j, _], _| (0..4).map(|k| mark([i, j, k], 1)).sum::<f64>() / 4.0)
    });
    let links = "
        { from = 'a.air', to = 'b.top', map.index = { from = [[0, 0, 3], [5, 4, 3]], to = [[0, 0], [5, 4]] } },
        { from = 'a.air', to = 'b.side', map.index = { from = [[0, 2, 0], [5, 2, 3]], to = [[0, 0], [3, 5]], axes = ['-k', 'i'] } },
        { from = 'a.lift', to = 'b.lift', map.index = { from = [[0, 0, 4], [5, 4, 4]], to = [[0, 0], [5, 4]] } },
        { from = 'a.air', to = 'b.column', map.index = { from = [[4, 1, 0], [4, 1, 3]], to = [[0], [3]] } },
        { from = 'a.air', to = 'b.depth', map.index = { from = [[0, 0, 0], [5, 4, 3]], to = [[0, 0], [5, 4]] } },
        { from = 'b.sea', to = 'a.back', map.index = { from = [[0, 0], [5, 4]], to = [[0, 0, 0], [5, 4, 0]] } },
        { from = 'b.line', to = 'a.back', map.index = { from = [[0], [4]], to = [[5, 0, 1], [5, 4, 3]] } },";
    on_both_routes(&case(1, &["a", "b"], links), [3, 2], [1, 2]);
}

#[test]
fn targets_outside_the_source_are_kept_on_request() {
    solver(|block| {
        let (low, high) = (Region::new([-3, -2], [1, 0]), Region::new([0, 1], [4, 3]));
        if block.name() == "a" {
            let grid = block.grid_of_zones(2, vec![Zone::new(low.hull(&high))]);
            let grid = grid.bounds([-0.3, -0.2], [0.5, 0.4]);
            let mine = [low, high].into_iter().skip(block.rank()).step_by(block.size());
            let grid = grid.patches(mine.map(|cells| (0, cells))).build()?;
            set(&block.field("u", &grid).allocate::<f64>()?, |at, _| mark(at, 1))?;
            return run_out(block);
        }
        let grid = block.grid([7, 3]).bounds([0.0, 0.0], [0.7, 0.3]).max_patch(3).build()?;
        let u = block.field("u", &grid).allocate::<f64>()?;
        set(&u, |_, _| UNSET)?;
        run_out(block)?;
        expect(&u, |at, _| if low.contains(at) || high.contains(at) { mark(at, 1) } else { UNSET })
    });
    let links = "{ from = 'a.u', to = 'b.u', outside = 'keep' }";
    on_both_routes(&case(1, &["a", "b"], links), [3, 2], [1, 1]);
}
