//! How patches are dealt to ranks, and what must not depend on it: ranks without data, the bits
//! that links deliver, and the size of a message.

use seamline::{Region, Route, Zone};
use seamline_tests::solver;

use crate::kit::{case, expect, job, mark, on_both_routes, own_arrays, refused, run_out, set};

#[test]
fn ranks_without_patches_take_part() {
    solver(|block| {
        let grid = block.grid([4, 4]).periodic([true, true]);
        let grid = match (block.name(), block.rank() + 1 == block.size()) {
            ("a", _) => grid,
            (_, is_last) => grid.patches(is_last.then_some((0, Region::new([0, 0], [3, 3])))),
        };
        let grid = grid.build()?;
        let u = block.field("u", &grid).ghosts(1).flux().allocate::<f64>()?;
        let back = block.field("back", &grid).wrap::<f64>(own_arrays(&grid))?;
        match block.name() {
            "a" => set(&u, |at, _| mark(at, 1))?,
            _ => set(&back, |_, _| 2.0)?,
        }
        run_out(block)?;
        u.fill_ghosts()?;
        expect(&u, |[i, j, _], _| mark([i.rem_euclid(4), j.rem_euclid(4), 0], 1))?;
        assert_eq!((back.sum()?, u.min()?, u.max()?), (32.0, 1e6, mark([3, 3, 0], 1)));
        Ok(())
    });
    let links =
        "{ from = 'a.u', to = 'b.u' }, { from = 'b.back', to = 'a.back', transfer = 'add' }";
    on_both_routes(&case(2, &["a", "b"], links), [4, 3], [2, 2]);
}

#[test]
fn sums_and_means_have_the_same_bits_on_any_rank_count() {
    solver(|block| {
        let term = |name: &str, at| match name {
            "a" => 1.0 / (3.0 + mark(at, 0)),
            _ => 1e3 * mark(at, 0).sin(),
        };
        let grid = block.grid([12, 12]).max_patch(1 + 7 / block.size()).build()?;
        let u = block.field("u", &grid).allocate::<f64>()?;
        let [sum, mean] = ["sum", "mean"].map(|name| block.field(name, &grid).allocate::<f64>());
        let (sum, mean) = (sum?, mean?);
        set(&u, |at, _| term(block.name(), at))?;
        run_out(block)?;
        if block.name() == "a" {
            return Ok(());
        }
        expect(&sum, |at, _| term("b", at) + term("a", at) + term("b", [at[1], at[0], 0]))?;
        expect(&mean, |[i, j, _], _| {
            let under = Region::new([4 * i, 4 * j], [4 * i + 3, 4 * j + 3]).indices();
            if i.max(j) < 3 { under.map(|at| term("a", at)).sum::<f64>() / 16.0 } else { 0.0 }
        })
    });
    let links = "
        { from = 'b.u', to = 'b.sum', transfer = 'add' },
        { from = 'a.u', to = 'b.sum', transfer = 'add' },
        { from = 'b.u', to = 'b.sum', transfer = 'add', map.index = { from = [[0, 0], [11, 11]], to = [[0, 0], [11, 11]], axes = ['j', 'i'] } },
        { from = 'a.u', to = 'b.mean', map.index = { from = [[0, 0], [11, 11]], to = [[0, 0], [2, 2]] } },";
    on_both_routes(&case(1, &["a", "b"], links), [3, 1], [1, 3]);
}

#[test]
fn floor_plans_follow_weights_and_refuse_bad_patches() {
    solver(|block| {
        let line = || block.grid([120]).max_patch(10);
        assert_eq!(line().build()?.patches().len(), 4);
        // Two patches of 5 and ten of 0.5 make three shares of 5.
        let weighted = line().weights(|patch| if patch.cells.lo[0] < 20 { 5.0 } else { 0.5 });
        assert_eq!(weighted.build()?.patches().len(), [1, 1, 10][block.rank()]);
        let zones = [Region::new([-8, -4], [-1, 3]), Region::new([0, 0], [3, 3])].map(Zone::new);
        let grid = block.grid_of_zones(2, zones.into()).max_patch(4).build()?;
        let u = block.field("u", &grid).allocate::<i32>()?;
        set(&u, |_, _| 1.0)?;
        assert_eq!((grid.floor_plan().patches().len(), u.sum()?), (5, 80.0));

        let rank = block.rank() as i32;
        let own =
            |zone, lo, hi| block.grid([12]).patches([(zone, Region::new([lo], [hi]))]).build();
        refused(own(0, 3 * rank, 3 * rank + 3), "[[0], [3]] of rank 0 and [[3], [6]] of rank 1");
        refused(own(0, 4 * rank + 1, 4 * rank + 4), "[[9], [12]] of rank 2 reaches outside");
        refused(own(rank as u32, 0, 3), "of rank 1 names zone 1");
        refused(own(0, 3, 2), "is empty");
        refused(line().weights(|_| f64::NAN).build(), "must be finite and not negative");
        refused(
            line().weights(|p| f64::from(rank * p.cells.lo[0])).build(),
            "differ on the patches",
        );
        refused(line().max_patch(0).build(), "at least 1");
        refused(line().periodic([true, false]).build(), "has 2 entries, but the grid has 1");
        refused(block.grid([4, 0]).build(), "zone 0 needs cells");
        refused(block.grid([2; 4]).build(), "1 to 3 dimensions");
        run_out(block)
    });
    job(&case(1, &["a"], ""), &[3]).succeeds();
}

/// The memory that is free for a test, in bytes.
fn spare_memory() -> u64 {
    let number = |text: &str| text.split_whitespace().next()?.parse::<u64>().ok();
    let read = |path| std::fs::read_to_string(path).unwrap_or_default();
    let free = read("/proc/meminfo").split_once("MemAvailable:").and_then(|(_, kb)| number(kb));
    (1024 * free.unwrap_or(0)).min(number(&read("/sys/fs/cgroup/memory.max")).unwrap_or(u64::MAX))
}

#[test]
fn a_message_over_two_gibibytes_arrives() {
    const SHAPE: [usize; 2] = [1 << 16, (1 << 15) + 3];
    solver(|block| {
        let grid = block.grid(SHAPE).max_patch(SHAPE[0]).build()?;
        let u = block.field("u", &grid).allocate::<u8>()?;
        // Each row is the last one moved on by one, and no power of two is a period.
        let pattern: Vec<_> = (0..SHAPE[0] + 251).map(|n| (n % 251) as u8).collect();
        let row = |j: i32| &pattern[j as usize % 251..][..SHAPE[0]];
        for mut patch in u.write()?.patches().filter(|_| block.name() == "a") {
            for at in patch.valid().rows() {
                patch.row_mut(at, SHAPE[0]).copy_from_slice(row(at[1]));
            }
        }
        run_out(block)?;
        for patch in u.read()?.patches().filter(|_| block.name() == "b") {
            assert!(patch.valid().rows().all(|at| patch.row(at, SHAPE[0]) == row(at[1])));
            let traffic = &block.traffic()[0];
            assert!(
                matches!(traffic.route, Route::Mpi | Route::PinnedMpi) && traffic.bytes > 1 << 31
            );
        }
        Ok(())
    });
    if spare_memory() < 6 << 30 {
        // The test harness would swallow `eprintln!`.
        let notice = b"skipped the message over 2 GiB: it needs 6 GiB of free memory\n";
        return std::io::Write::write_all(&mut std::io::stderr(), notice).expect("a terminal");
    }
    let links = "{ from = 'a.u', to = 'b.u', initial = false }";
    job(&case(1, &["a", "b"], links), &[1, 1]).env("SEAMLINE_ROUTE", "mpi").succeeds();
}
