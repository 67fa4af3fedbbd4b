//! Fields as a solver handles them: slices and views of one storage, arrays of its own that it
//! swaps, what a header tells, and the loans that keep views and exchanges apart.

use seamline::{Centring, SolverArray};
use seamline_tests::solver;

use crate::kit::{case, expect, job, mark, on_both_routes, own_arrays, refused, run_out, set};

#[test]
fn slices_share_storage_and_links_reach_them_by_name() {
    solver(|block| {
        let is_sender = block.name() == "a";
        let grid = block.grid([7, 5]).max_patch(if is_sender { 4 } else { 3 }).build()?;
        let state = block.field("state", &grid).shape([4, 3]).pad_rows(8).allocate::<f64>()?;
        let flux = block.field("flux", &grid).centring(Centring::Faces).allocate::<f64>()?;
        let tag = |c: usize, level: usize| (1 + c + 10 * level) as u64;
        let level = |level| state.component(1, level);
        if is_sender {
            (0..3).try_for_each(|n| set(&level(n)?, |at, c| mark(at, tag(c, n))))?;
            (0..2).try_for_each(|n| set(&flux.part(n)?, |at, _| mark(at, 50 + n as u64)))?;
            for patch in state.read()?.patches() {
                assert_eq!(patch.strides()[..2], [1, 8]);
                assert_eq!(patch[(patch.valid().hi, [3, 2])], mark(patch.valid().hi, tag(3, 2)));
            }
            level(2)?.slice(0, 1..3)?.read_only()?.named("pair")?;
            state.component(0, 3)?.named("column")?;
        } else {
            level(0)?.slice(0, 2..4)?.named("pair")?;
            state.slice(0, 0..2)?.component(0, 1)?.named("column")?;
        }
        flux.part(1)?.named("northward")?;
        run_out(block)?;
        if is_sender {
            return Ok(());
        }
        for n in 0..3 {
            expect(&level(n)?, |at, c| match (c, n) {
                (1, _) => mark(at, tag(3, n)),
                (2.., 0) => mark(at, tag(c - 1, 2)),
                _ => 0.0,
            })?;
        }
        expect(&flux.part(0)?, |_, _| 0.0)?;
        expect(&flux.part(1)?, |at, _| mark(at, 51))
    });
    let links = "{ from = 'a', to = 'b', fields = ['pair', 'column', 'northward'] }";
    on_both_routes(&case(1, &["a", "b"], links), [2, 3], [1, 2]);
}

#[test]
fn links_and_ghost_fills_follow_swapped_buffers() {
    solver(|block| {
        let is_sender = block.name() == "a";
        let grid = block.grid([12]).periodic([true]).max_patch(3 + block.size()).build()?;
        let arrays = || grid.patches().iter().map(|patch| vec![0.0; patch.cells.len() + 2]);
        let own = block.field("own", &grid).ghosts(1).wrap::<f64>(arrays())?;
        let other = block.field("other", &grid).ghosts(1).wrap::<f64>(arrays())?;
        let ours = block.field("ours", &grid).ghosts(1).allocate::<f64>()?;
        let value = |[i, ..]: [i32; 3], n| mark([i.rem_euclid(12), 0, 0], n);
        block.start()?;
        for n in 1..=3 {
            other.rebind(arrays())?;
            let old = own.rebind(arrays())?;
            if is_sender {
                [&own, &ours].into_iter().try_for_each(|u| set(u, |at, _| value(at, n)))?;
            }
            block.advance(1.0)?;
            for field in [&own, &ours].into_iter().chain((!is_sender).then_some(&other)) {
                field.fill_ghosts()?;
                expect(field, |at, _| value(at, n))?;
            }
            for (array, patch) in old.into_iter().zip(grid.patches()).filter(|_| n > 1) {
                let values = array.into_vec::<f64>().expect("the vector that was given");
                assert_eq!(values[1], value(patch.cells.lo, n - 1));
            }
        }
        Ok(())
    });
    let links = "
        { from = 'a.own', to = 'b.own' }, { from = 'a.own', to = 'b.ours' },
        { from = 'a.ours', to = 'b.other' }";
    on_both_routes(&case(3, &["a", "b"], links), [2, 1], [1, 2]);
}

#[test]
fn headers_tell_groups_links_and_times() {
    solver(|block| {
        let grid = block.grid([4]).build()?;
        let field = |name| block.field(name, &grid);
        let sst = field("sst").group("surface").group("output").allocate::<f64>()?;
        let ice = field("ice").group("surface").allocate::<f64>()?;
        let idle = field("idle").allocate::<f64>()?;
        let names = |group| -> Vec<_> {
            block.group(group).iter().map(|field| field.header().name.clone()).collect()
        };
        assert_eq!([names("surface"), names("output")], [&["ice", "sst"][..], &["sst"]]);
        assert!(names("none").is_empty());
        let links = [&sst.header().providers, &sst.header().customers];
        match block.name() {
            "a" => assert_eq!(links, [&[][..], &["b.sst", "b.ice"]]),
            _ => assert_eq!(links, [&["a.sst"][..], &[]]),
        }
        for step in block.steps(0.5) {
            let step = step?;
            let opened = step.window as f64 - 1.0;
            if block.name() == "a" {
                assert_eq!(sst.time_stamp(), Some(step.t));
                set(&sst, |_, _| step.t)?;
                assert_eq!(sst.time_stamp(), None);
            } else {
                let stamps = (sst.time_stamp(), ice.time_stamp());
                assert_eq!(stamps, (Some(opened), Some(step.t + step.dt)));
            }
        }
        assert_eq!((sst.time_stamp(), idle.time_stamp()), (Some(2.0), Some(0.0)));
        Ok(())
    });
    let links =
        "{ from = 'a.sst', to = 'b.sst' }, { from = 'a.sst', to = 'b.ice', timing = 'fresh' }";
    job(&case(2, &["a", "b"], links), &[1, 2]).succeeds();
}

#[test]
fn misuse_of_a_field_is_an_error() {
    seamline_tests::program(|| {
        let block = seamline::join()?;
        let grid = block.grid([4, 3]).build()?;
        let field = |name| block.field(name, &grid);
        let u = field("u").components(3).allocate::<f64>()?;
        let own = field("own").wrap::<f64>(own_arrays(&grid))?;
        refused(field("u").allocate::<f64>(), "already has a field named \"u\"");
        refused(field("v").units("furlongs per blorp").allocate::<f64>(), "blorp");
        refused(field("v").aligned().allocate::<f64>(), "needs 2 to 3 components");
        refused(field("v").centring(Centring::Face(2)).allocate::<f64>(), "k-faces with 2 axes");
        refused(field("v").ghosts_per_axis([1]).allocate::<f64>(), "but the grid has 2 axes");
        refused(field("v").ghosts(1).wrap::<f64>(own_arrays(&grid)), "has 12 values");
        refused(field("v").wrap::<f32>(own_arrays(&grid)), "holds f64, not f32");
        refused(u.typed::<i32>(), "holds f64, not i32");
        refused(u.get(), "lies on a grid");
        refused(u.slice(0, 2..4), "no slice 2..4 on axis 0");
        refused(u.part(0), "sits on cells");
        refused(u.read_only()?.write(), "is read-only");
        refused(u.read_only()?.component(0, 1)?.write(), "is read-only");
        refused(u.rebind([vec![0.0; 36]]), "allocated by Seamline");
        refused(own.rebind([SolverArray::from(vec![0.0; 12]).strides(&[3, 1])]), "same strides");
        {
            let (first, rest) = (u.component(0, 0)?, u.slice(0, 1..3)?);
            let _held = (first.write()?, rest.read()?, rest.read()?, own.read()?);
            refused(u.read(), "already held");
            refused(rest.write(), "already held");
            refused(own.rebind(own_arrays(&grid)), "already held");
        }
        run_out(&block)?;
        block.finish()?;
        refused(u.fill_ghosts(), "this block has finished");
        refused(u.sum(), "this block has finished");
        expect(&u, |_, _| 0.0)
    });
    job(&case(1, &["a"], ""), &[1]).succeeds();
}

#[test]
fn a_view_held_over_an_exchange_is_an_error() {
    solver(|block| {
        let grid = block.grid([4]).build()?;
        let u = block.field("u", &grid).allocate::<f64>()?;
        block.start()?;
        // Reading a source is no obstacle.
        let held = (block.name() == "a").then(|| u.read()).transpose()?;
        block.advance(1.0)?;
        let _held = held.map_or_else(|| u.read(), Ok)?;
        block.advance(1.0)
    });
    job(&case(2, &["a", "b"], "{ from = 'a.u', to = 'b.u' }"), &[1, 1]).fails_with(&[
        "block `b`",
        "window 2",
        "still held by a `read()` or `write()`",
    ]);
}
