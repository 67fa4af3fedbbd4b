//! Ghosts where links and the ghost fill meet, and nodes that several patches hold.
//! Each item has one writer, by a rule that does not depend on the ranks.

use seamline::{Centring, Index, Region};
use seamline_tests::solver;

use crate::kit::{case, expect, job, mark, on_both_routes, run_out, set};

#[test]
fn the_fill_leaves_a_links_cells_alone() {
    solver(|block| {
        let grid = block.grid([8, 6]).max_patch(3);
        if block.name() == "a" {
            set(&block.field("u", &grid.build()?).allocate::<f64>()?, |at, _| mark(at, 9))?;
            return run_out(block);
        }
        let grid = grid.periodic([true, false]).build()?;
        let [north, west] = ["north", "west"].map(|n| block.field(n, &grid).ghosts(2).allocate());
        let (north, west) = (north?, west?);
        let pair = block.field("pair", &grid).ghosts(2).components(2).allocate::<f64>()?;
        pair.component(0, 1)?.named("second")?;
        let single = block.field("single", &grid).ghosts_per_axis([0, 1]).allocate::<f32>()?;
        for patch in single.read()?.patches() {
            assert_eq!(patch.region(), patch.valid().grown([0, 1, 0]));
            for at in patch.region().indices() {
                assert!(if patch.valid().contains(at) {
                    patch[at] == 0.0
                } else {
                    patch[at].is_nan()
                });
            }
        }

        let own = |[i, j, _]: Index, tag| match j {
            0..6 => mark([i.rem_euclid(8), j, 0], tag),
            _ => f64::NAN,
        };
        let fill = |tag| {
            [&north, &west, &pair].into_iter().try_for_each(|field| {
                set::<f64>(field, |at, _| mark(at, tag))?;
                field.fill_ghosts()
            })
        };
        fill(1)?;
        expect(&west, |at, _| own(at, 1))?;
        run_out(block)?;
        fill(2)?;
        // The corners beyond the period are the link's too, though its region leaves them out.
        expect(&north, |at @ [i, j, _], _| match j {
            6.. => mark([i.rem_euclid(8), j - 6, 0], 9),
            _ => own(at, 2),
        })?;
        // These ghosts have a donor round the period, but the link has them.
        let linked = |at @ [i, j, _]: Index| match Region::new([-2, 0], [-1, 5]).contains(at) {
            true => mark([i + 2, j, 0], 9),
            false => own(at, 2),
        };
        expect(&west, |at, _| linked(at))?;
        expect(&pair, |at, c| if c == 1 { linked(at) } else { own(at, 2) })
    });
    let links = "
        { from = 'a.u', to = 'b.north', map.index = { from = [[0, 0], [7, 1]], to = [[0, 6], [7, 7]] } },
        { from = 'a.u', to = 'b.west', map.index = { from = [[0, 0], [1, 5]], to = [[-2, 0], [-1, 5]] } },
        { from = 'a.u', to = 'b.second', map.index = { from = [[0, 0], [1, 5]], to = [[-2, 0], [-1, 5]] } },";
    on_both_routes(&case(1, &["a", "b"], links), [1, 3], [2, 2]);
}

#[test]
fn a_shared_node_has_one_value_on_any_rank_count() {
    solver(|block| {
        let is_sender = block.name() == "a";
        let grid = block.grid([6, 6]).periodic([is_sender, false]);
        let grid = grid.max_patch(if is_sender { 2 } else { 3 }).build()?;
        let u = block.field("u", &grid).centring(Centring::Node).allocate::<f64>()?;
        for mut patch in u.write()?.patches() {
            let corner = patch.valid().lo;
            patch.valid().indices().for_each(|at| patch[at] = mark(corner, 0));
        }
        // The owner holds the cell above the node, or where there is none, the cell below.
        let owned = |[i, j, _]: Index, _| mark([i % 6 / 2 * 2, j.min(5) / 2 * 2, 0], 0);
        run_out(block)?;
        if is_sender {
            let distinct = Region::new([0, 0], [5, 6]).indices();
            assert_eq!(u.sum()?, distinct.map(|at| owned(at, 0)).sum::<f64>());
            u.fill_ghosts()?;
        }
        expect(&u, owned)
    });
    for ranks in [[1, 1], [4, 2]] {
        job(&case(1, &["a", "b"], "{ from = 'a.u', to = 'b.u' }"), &ranks).succeeds();
    }
}
