//! A steady window allocates nothing, on any route. This test program counts the allocations of
//! the solver's thread. MPI's own do not pass through the counter.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::BTreeSet;

use seamline::{Max, Route, Sum, View, ViewMut, parallel_for};
use seamline_tests::{is_on_device, solver};

use crate::container_kit::Dense;
use crate::kit::{case, on_both_routes, own_arrays};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    static BYTES: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call goes on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        BYTES.set(BYTES.get() + layout.size());
        // SAFETY: by the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: by the caller's promise.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[test]
fn a_steady_window_allocates_nothing() {
    solver(|block| {
        let grid = block.grid([96, 96]).bounds([0.0; 2], [1.0; 2]);
        let grid = grid.periodic([true, true]).max_patch(48).build()?;
        let u = block.field("u", &grid).ghosts(1).allocate::<f64>()?;
        for name in ["split", "push", "local", "swap", "mean", "sum", "fresh", "hand", "coarse"] {
            block.field(name, &grid).allocate::<f64>()?;
        }
        block.field("heat", &grid).density().allocate::<f64>()?;
        for name in ["rows", "icy", "seldom"] {
            block.field(name, &grid).allocate::<f64>()?;
        }
        for name in ["own", "pull", "ring", "custom"] {
            block.field(name, &grid).wrap::<f64>(own_arrays(&grid))?;
        }
        block.transfer("first", |from: &View<'_, f64>, to: &mut ViewMut<'_, f64>| {
            to[from.region().lo] = from[from.region().lo];
        })?;
        let fixed = block.containers("fixed", &grid).ghosts(1).build(|_| Ok(Dense::default()))?;
        let mut warm = 0;
        for step in block.steps(0.5) {
            if step?.window == 4 {
                warm = ALLOCATIONS.get();
            }
            parallel_for(u.write()?, |tile, mut u| u[tile.cells.lo] += 1.0)?;
            u.fill_ghosts()?;
            fixed.fill_ghosts()?;
            block.exchange(block.name())?;
            block.reduce(u.read()?, |at, u| (Sum(u[at]), Max(u[at])))?;
            block.report("sum", u.sum()? + block.param_or("absent", 0.0)?)?;
        }
        assert_eq!(ALLOCATIONS.get() - warm, 0);

        let routes: BTreeSet<_> = block.traffic().iter().map(|traffic| traffic.route).collect();
        let due: &[_] = match std::env::var("SEAMLINE_ROUTE").as_deref() {
            Ok("mpi") => &[Route::Local, Route::Mpi],
            _ => &[Route::Local, Route::Split, Route::Push, Route::Pull, Route::Ring],
        };
        let has_gpu = ["a", "b"].into_iter().any(is_on_device);
        assert!(block.name() != "b" || has_gpu || routes.iter().eq(due), "{routes:?}");
        Ok(())
    });
    let links = "
        { from = 'a.u', to = 'b.split' }, { from = 'a.own', to = 'b.push' },
        { from = 'a.u', to = 'b.pull' }, { from = 'a.own', to = 'b.ring' },
        { from = 'b.u', to = 'b.local' }, { from = 'a.fixed', to = 'b.fixed' },
        { from = 'a.swap', to = 'b.swap' }, { from = 'b.swap', to = 'a.swap' },
        { from = 'a.u', to = 'b.mean', time = 'mean' },
        { from = 'a.u', to = 'b.sum', transfer = 'add' }, { from = 'b.u', to = 'b.sum', transfer = 'add' },
        { from = 'a.u', to = 'b.custom', transfer.custom = 'first' },
        { from = 'a.u', to = 'b.coarse', map.index = { from = [[0, 0], [95, 95]], to = [[0, 0], [47, 47]] } },
        { from = 'a.u', to = 'b.rows', map = 'linear', name = 'movable' },
        { from = 'a.u', to = 'b.icy', map = 'overlap', fraction = 'own' },
        { from = 'a.heat', to = 'b.heat', map = 'nearest' },
        { from = 'a.u', to = 'b.seldom', time = 'mean', every = 3 },
        { from = 'b.u', to = 'c.fresh', timing = 'fresh' }, { from = 'a.u', to = 'c.split' },";
    let by_hand = ["a", "b", "c"].map(|me| {
        format!("{{ name = '{me}', from = '{me}.u', to = '{me}.hand', timing = 'manual' }},")
    });
    let threads = ["a", "b", "c"].map(|name| format!("blocks.{name}.threads = 1\n"));
    let case =
        case(40, &["a", "b", "c"], &(links.to_owned() + &by_hand.concat())) + &threads.concat();
    on_both_routes(&case, [1, 2, 1], [2, 1, 1]);
}

#[test]
fn a_redistribution_allocates_only_for_the_particles_that_move() {
    solver(|block| {
        let grid = block.grid([4]).periodic([true]).max_patch(1).build()?;
        let ions = block.particles("ions", &grid).build()?;
        let x: Vec<_> = (0..100_000).map(|n| f64::from(n % 4) + 0.5).collect();
        ions.add(&[("x", (&x).into())])?;
        ions.redistribute()?;
        // All go to the first patch, so that one rank's columns grow and its bins shift.
        ions.write::<f64>("x")?.iter_mut().step_by(1000).for_each(|x| *x = 4.25);
        let before = BYTES.get();
        ions.redistribute()?;
        let (taken, held) = (BYTES.get() - before, 16 * ions.len());
        assert!(taken < held / 25, "{taken} bytes, for columns of {held}");
        crate::kit::run_out(block)
    });
    crate::kit::job(&case(1, &["a"], ""), &[2]).set("blocks.a.threads=1").succeeds();
}
