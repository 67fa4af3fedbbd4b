//! The solver's own containers within one block: ghosts, rollback and mistakes.

use seamline::mpi::traits::CommunicatorCollectives;
use seamline::{Arrival, Block, Container, Error, Region, Result, Zone};
use seamline_tests::solver;

use crate::container_kit::{Dense, Numbers, Sparse, holds, scatter, speck};
use crate::kit::{case, job, on_both_routes, refused, run_out};

/// Ghosts wider than a patch, round two periods and at two walls.
fn fill_periods<C: Numbers>(block: &Block, name: &str) -> Result<()> {
    let grid = block.grid([7, 5, 3]).periodic([true, false, true]).max_patch(3).build()?;
    let set = block.containers(name, &grid).ghosts_per_axis([4, 1, 2]).build(C::new)?;
    let made = Vec::from_iter(set.read()?.patches().map(|(patch, _)| patch.with_ghosts));
    assert_eq!(made, Vec::from_iter(grid.patches().iter().map(|its| its.cells.grown([4, 1, 2]))));
    (0..3).try_for_each(|tag| {
        scatter(&set, |_, at| speck(at, tag))?;
        set.fill_ghosts()?;
        holds(&set, |_, [i, j, k]| {
            speck([i.rem_euclid(7), j, k.rem_euclid(3)], tag).filter(|_| (0..5).contains(&j))
        })
    })
}

/// Two zones side by side in space, of which the second counts from 10.
fn fill_seam<C: Numbers>(block: &Block, name: &str) -> Result<()> {
    let zone = |first: i32, x: f64| Zone {
        bounds: Some(seamline::Bounds { lower: [x, 0.0, 0.0], upper: [x + 1.0, 1.0, 0.0] }),
        ..Zone::new(Region::new([first, 0], [first + 3, 3]))
    };
    let grid = block.grid_of_zones(2, vec![zone(0, 0.0), zone(10, 1.0)]).max_patch(2).build()?;
    let set = block.containers(name, &grid).ghosts(1).build(C::new)?;
    let value = |patch: seamline::ContainerPatch, [i, j, _]: [i32; 3]| {
        let x = i - 6 * patch.zone as i32;
        speck([x, j, 0], 0).filter(|_| (0..8).contains(&x) && (0..4).contains(&j))
    };
    scatter(&set, value)?;
    set.fill_ghosts()?;
    holds(&set, value)
}

#[test]
fn containers_fill_their_ghosts() {
    solver(|block| {
        fill_periods::<Sparse>(block, "sparse")?;
        fill_seam::<Sparse>(block, "zones")?;
        block.start()?;
        fill_periods::<Dense>(block, "dense")?;
        fill_seam::<Dense>(block, "dense-zones")?;
        block.advance(1.0)
    });
    job(&case(1, &["a"], ""), &[1]).succeeds();
    on_both_routes(&case(1, &["a"], ""), [4], [3]);
}

/// It notes the order in which its ghosts arrive.
struct Diary(Vec<Region>);

impl Container for Diary {
    fn pack(&self, _: Region, _: &mut Vec<u8>) -> Result<()> {
        Ok(())
    }

    fn unpack(&mut self, arrival: &Arrival, _: &[u8]) -> Result<()> {
        self.0.push(arrival.cells);
        Ok(())
    }

    fn fixed_size(&self, _: Region) -> Option<usize> {
        Some(0)
    }
}

/// The last rank has no patch, and holds back until the others are through. A fill that asked the
/// block for sizes would never end.
#[test]
fn containers_of_fixed_size_meet_only_their_neighbours() {
    solver(|block| {
        let (rank, is_idle) = (block.rank() as i32, block.rank() == 2);
        let mine = (!is_idle).then(|| (0, Region::new([4 - 4 * rank, 0], [7 - 4 * rank, 3])));
        let grid = block.grid([8, 4]).periodic([true, true]).patches(mine).build()?;
        let set = block.containers("dense", &grid).ghosts(1).build(Dense::new)?;
        set.fill_ghosts()?;
        scatter(&set, |_, at| speck(at, 0))?;
        if is_idle {
            block.comm().barrier();
        }
        set.fill_ghosts()?;
        if !is_idle {
            block.comm().barrier();
        }
        holds(&set, |_, [i, j, _]| speck([i.rem_euclid(8), j.rem_euclid(4), 0], 0))?;

        let diaries =
            block.containers("diary", &grid).ghosts(1).build(|_| Ok(Diary(Vec::new())))?;
        diaries.fill_ghosts()?;
        for (_, Diary(arrived)) in diaries.read()?.patches() {
            assert!(arrived.len() == 8 && arrived.is_sorted(), "{arrived:?}");
        }
        run_out(block)
    });
    job(&case(1, &["a"], ""), &[3]).succeeds();
}

#[test]
fn containers_roll_back() {
    solver(|block| {
        let grid = block.grid([6]).periodic([true]).max_patch(2).build()?;
        let set = block.containers("set", &grid).ghosts(1).build(Sparse::new)?;
        let news = block.containers("news", &grid).no_rollback().build(Sparse::new)?;
        let [x, y] = ["x", "y"].map(|name| block.global(name).allocate::<f64>());
        let (x, y, is_a) = (x?, y?, block.name() == "a");
        let state = |tag| move |_, [i, ..]: [i32; 3]| speck([i.rem_euclid(6), 0, 0], tag);
        scatter(&set, state(0))?;
        set.fill_ghosts()?;
        block.repeatable()?;
        let mut steps = 0;
        for step in block.steps(None) {
            let window = step?.window;
            holds(&set, state(window - 1))?;
            match is_a {
                true if steps > 0 => holds(&news, state(steps))?,
                true => {}
                false => holds(&news, state(steps + 1))?,
            }
            steps += 1;
            scatter(&set, state(window))?;
            set.fill_ghosts()?;
            scatter(&news, state(if is_a { steps } else { 0 }))?;
            y.set(0.5 * x.get()? + window as f64)?;
        }
        assert!(steps >= 6, "each of the three windows is repeated");
        holds(&set, state(3))
    });
    let links = r#"
        { from = "a.y", to = "b.x", timing = "fresh" },
        { from = "a.news", to = "b.news", timing = "fresh" },
        { from = "b.y", to = "a.x" },"#;
    let case = case(3, &["a", "b"], links) + r#"iterate = [{ blocks = ["a", "b"] }]"#;
    job(&case, &[2, 3]).succeeds();
    let refusal = ["link 2 joins containers", "[[iterate]] cannot test or accelerate them"];
    job(&case, &[1, 1]).set("links.2.timing=\"lagged\"").fails_with(&refusal);
}

/// It breaks its word in the patch that starts at 2.
struct Faulty {
    fault: String,
}

impl Container for Faulty {
    fn pack(&self, _: Region, bytes: &mut Vec<u8>) -> Result<()> {
        bytes.resize(if self.fault == "size" { 9 } else { 8 }, 0);
        if self.fault == "pack" { Err(Error::new("out of ink")) } else { Ok(()) }
    }

    fn unpack(&mut self, _: &Arrival, _: &[u8]) -> Result<()> {
        if self.fault == "unpack" { Err(Error::new("no such species")) } else { Ok(()) }
    }

    fn fixed_size(&self, _: Region) -> Option<usize> {
        (self.fault != "pack").then_some(8)
    }
}

#[test]
fn containers_that_fail_say_where() {
    solver(|block| {
        let grid = block.grid([4]).max_patch(2).build()?;
        let new = |name| block.containers(name, &grid);
        refused(new("c").ghosts_per_axis([1, 1]).build(Sparse::new), "2 ghost widths");
        refused(new("c").ghosts(2000).build(Sparse::new), "container \"c\" has ghosts [2000");
        let failed = new("c").build(|_| Err::<Sparse, _>(Error::new("no room")));
        refused(failed, "of zone 0, level 0: no room");
        let points = block.points([block.rank() as i64]).build()?;
        refused(block.containers("c", &points).build(Sparse::new), "cannot lie on points");

        let fault: String = block.param("fault")?;
        let set = new("c").ghosts(1).build(move |patch| {
            Ok(Faulty { fault: if patch.cells.lo[0] == 2 { fault.clone() } else { String::new() } })
        })?;
        refused(new("c").build(Sparse::new), "already has");
        refused(block.field("c", &grid).allocate::<u8>(), "already has");
        refused(set.read().and_then(|_reader| set.write()), "container \"c\" is still open");
        set.fill_ghosts()?;
        run_out(block)
    });
    for (fault, words) in [
        ("size", ["container \"c\" cannot pack", "wrote 9 bytes, but its `fixed_size` was 8"]),
        ("pack", ["container \"c\" cannot pack", "of zone 0, level 0: out of ink"]),
        ("unpack", ["container \"c\" cannot unpack 8 bytes into", "no such species"]),
    ] {
        let job = job(&case(1, &["a"], ""), &[2]);
        job.set(&format!("blocks.a.params.fault={fault:?}")).fails_with(&words);
    }
}
