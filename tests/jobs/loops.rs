//! Loops and reductions over fields: every item once, on any number of threads, and the same bits
//! however the patches are dealt.

use std::collections::HashSet;
use std::sync::Mutex;

use fastrand::Rng;
use seamline::{Centring, Index, Max, Min, Region, Sum, parallel_for};
use seamline_tests::solver;

use crate::chance::cut;
use crate::kit::{case, expect, job, mark, refused, run_out, set};

#[test]
fn a_loop_visits_every_item_once() {
    solver(|block| {
        assert_eq!(block.threads(), 3);
        // Each patch has several tiles.
        let grid = block.grid([96, 60, 40]).periodic([true; 3]).max_patch(60).build()?;
        let field = |name, centring| block.field(name, &grid).centring(centring);
        let p = field("p", Centring::Cell).ghosts(1).allocate::<f64>()?;
        let pressure = |[i, j, k]: Index| mark([i.rem_euclid(96), j.rem_euclid(60), k], 0);
        set(&p, |at, _| pressure(at))?;
        p.fill_ghosts()?;

        let slope = field("slope", Centring::Face(1)).allocate::<f64>()?;
        let visits = field("visits", Centring::Node).allocate::<i32>()?;
        let threads = Mutex::new(HashSet::new());
        let operands = (slope.write()?, visits.write()?, p.read()?);
        parallel_for(operands, |tile, (mut slope, mut visits, p)| {
            assert_eq!(p.valid(), tile.cells);
            slope.valid().indices().for_each(|[i, j, k]| {
                slope[[i, j, k]] += p[[i, j, k]] - p[[i, j - 1, k]];
            });
            visits.valid().indices().for_each(|at| visits[at] += 1);
            threads.lock().unwrap().insert(std::thread::current().id());
            std::thread::sleep(std::time::Duration::from_millis(20));
        })?;
        assert!((2..=3).contains(&threads.lock().unwrap().len()));
        expect(&slope, |[i, j, k], _| pressure([i, j, k]) - pressure([i, j - 1, k]))?;
        expect(&visits, |_, _| 1.0)?;

        let edges = field("edges", Centring::Edges).allocate::<u8>()?;
        parallel_for(edges.write()?, |_, mut edges| {
            edges.valid().indices().for_each(|at| edges[at] += 1 + edges.part() as u8);
        })?;
        (0..3).try_for_each(|axis| expect(&edges.part(axis)?, |_, _| 1.0 + axis as f64))?;
        assert_eq!(edges.sum()?, 6.0 * 96.0 * 60.0 * 40.0);

        let elsewhere = block.field("elsewhere", &block.grid([4]).build()?).allocate::<f64>()?;
        let nothing = parallel_for((p.read()?, elsewhere.read()?), |_, _| {});
        refused(nothing, "another grid");
        let nothing = parallel_for((p.read()?, edges.read()?), |_, _| {});
        refused(nothing, "one `part(axis)` at a time");
        run_out(block)
    });
    job(&case(1, &["a"], ""), &[2]).set("blocks.a.threads=3").succeeds();
}

/// Values of both signs over many magnitudes, so that any other order of adding shows.
fn rough(at: Index) -> f64 {
    let mut rng = Rng::with_seed(mark(at, 0) as u64);
    (rng.f64() - 0.5) * 10f64.powi(rng.i32(-3..3))
}

#[test]
fn reductions_have_the_same_bits_on_any_ranks_and_threads() {
    solver(|block| {
        let cells = Region::new([0; 3], [69, 49, 29]);
        let mut grids = vec![block.grid(cells.extents()).max_patch(50).build()?];
        // The solver's own patches, with holes, reach the floor plan in the order of their ranks.
        for seed in 0..8 {
            let mut rng = Rng::with_seed(seed);
            let mut all = cut(&mut rng, Region::new([0; 3], [19, 14, 11]), 6);
            all.retain(|_| rng.u8(..3) > 0);
            let mine = all.into_iter().skip(block.rank()).step_by(block.size());
            grids.push(block.grid([20, 15, 12]).patches(mine.map(|cells| (0, cells))).build()?);
        }
        block.start()?;
        let mut bits = Vec::new();
        for (n, grid) in grids.iter().enumerate() {
            for centring in [Centring::Cell, Centring::Node, Centring::Faces] {
                let u = block.field("u", grid).centring(centring).allocate::<f64>()?;
                set(&u, |at, _| rough(at))?;
                let (Sum(sum), Min(min), Max(max), Sum(count)) = block
                    .reduce(u.read()?, |at, u| (Sum(u[at]), Min(u[at]), Max(u[at]), Sum(1.0)))?;
                // A GPU adds in another order.
                let slack = if u.side() == seamline::Side::Host { 0.0 } else { 1e-9 };
                assert!((sum - u.sum()?).abs() <= slack && (min, max) == (u.min()?, u.max()?));
                bits.extend([sum, u.sum()?, min, max, count].map(f64::to_bits));
                if (n, centring) == (0, Centring::Node) {
                    let all = || Region::new([0; 3], [70, 50, 30]).indices().map(rough);
                    assert_eq!(count, 71.0 * 51.0 * 31.0);
                    assert_eq!([min, max], [f64::min, f64::max].map(|f| all().fold(0.0, f)));
                    assert!((sum - all().sum::<f64>()).abs() < 1e-8);
                    set(&u, |at, _| if at == [9, 9, 9] { f64::NAN } else { 1.0 })?;
                    assert!(u.sum()?.is_nan() && u.min()?.is_nan() && u.max()?.is_nan());
                }
            }
        }
        println!("bits {:x}", bits.iter().fold(0u64, |all, next| all.rotate_left(7) ^ next));
        run_out(block)
    });
    // Blocks without links are as good as separate runs.
    let outcome = job(&case(1, &["a", "b", "c"], ""), &[1, 2, 3])
        .set("blocks.a.threads=1")
        .set("blocks.b.threads=3")
        .succeeds();
    let bits: Vec<_> = outcome.after("bits ").collect();
    assert_eq!(bits, [bits[0]; 6]);
}
