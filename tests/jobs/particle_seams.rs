//! Particles that migrate: each flies in a straight line through space, whichever grids it crosses,
//! also when its windows are repeated.

use fastrand::Rng;
use seamline::DataType::{F32, F64};
use seamline::{Block, Grid, Nodes, Particles, Region, Result};
use seamline_tests::solver;

use crate::kit::{case, job};
use crate::particle_kit::{column, fingerprint_rows, positions, same_fingerprints};

/// A square of 4 x 4 in space, with its lower corner at `corner`, whose axes are turned so often.
#[derive(Clone, Copy)]
struct Square {
    corner: [f64; 2],
    turns: usize,
}

impl Square {
    fn turn(self, vector: [f64; 2]) -> [f64; 2] {
        (0..self.turns).fold(vector, |[x, y], _| [-y, x])
    }

    fn in_space(self, [i, j]: [f64; 2]) -> [f64; 2] {
        let [x, y] = self.turn([i - 2.0, j - 2.0]);
        [self.corner[0] + 2.0 + x, self.corner[1] + 2.0 + y]
    }

    fn nodes(self) -> Result<Nodes> {
        let nodes = Region::new([0, 0], [4, 4])
            .indices()
            .map(|[i, j, _]| self.in_space([i.into(), j.into()]));
        Ok(Nodes::new([5, 5, 1], nodes.map(|[x, y]| [x, y, 0.0]).collect())?)
    }
}

/// Where each particle starts, in the square at the origin, and its velocity. None ever lies on a face.
fn flights() -> Vec<[f64; 4]> {
    let rng = &mut Rng::with_seed(3);
    let mut eighths = |range| f64::from(rng.i32(range)) / 8.0;
    (0..200)
        .map(|_| {
            [eighths(0..32) + 0.0625, eighths(0..32) + 0.0625, eighths(-4..40), eighths(-4..40)]
        })
        .collect()
}

fn swarm(block: &Block, grid: &Grid, is_home: bool) -> Result<Particles> {
    let set =
        block.particles("swarm", grid).attribute("u", F64).attribute("v", F64).aligned(["u", "v"]);
    let set = set.positions(if block.name() == "b" { F32 } else { F64 }).build()?;
    for (id, flight) in (0i64..).zip(flights()).filter(|_| is_home && block.rank() == 0) {
        let [at, u, v] = [&flight[..2], &flight[2..3], &flight[3..]].map(Into::into);
        set.add(&[("id", (&[id]).into()), ("position", at), ("u", u), ("v", v)])?;
    }
    Ok(set)
}

fn fly(set: &Particles, dt: f64) -> Result<()> {
    for (x, v) in [("x", "u"), ("y", "v")] {
        let v = column(set, v)?;
        match set.columns()[1].1 {
            F32 => set.write::<f32>(x)?.iter_mut().zip(v).for_each(|(x, v)| *x += (v * dt) as f32),
            _ => set.write::<f64>(x)?.iter_mut().zip(v).for_each(|(x, v)| *x += v * dt),
        }
    }
    set.redistribute().map(drop)
}

/// The set must hold just those that are in its squares at time `t`.
fn expect_flights(set: &Particles, squares: &[Square], t: f64) -> Result<()> {
    let flights: Vec<_> =
        flights().iter().map(|[x, y, u, v]| ([x + u * t, y + v * t], [*u, *v])).collect();
    let (u, v, ids) = (column(set, "u")?, column(set, "v")?, column(set, "id")?);
    let zones = if squares.len() > 1 { column(set, "zone")? } else { vec![0.0; set.len()] };
    for (n, [i, j, _]) in positions(set)?.into_iter().enumerate() {
        let square = squares[zones[n] as usize];
        assert_eq!((square.in_space([i, j]), square.turn([u[n], v[n]])), flights[ids[n] as usize]);
    }
    let holds = |square: &Square, at: [f64; 2]| {
        (0..2).all(|n| (0.0..4.0).contains(&(at[n] - square.corner[n])))
    };
    let due =
        (0..flights.len()).filter(|&n| squares.iter().any(|square| holds(square, flights[n].0)));
    assert_eq!(
        (set.count()?, set.sum("id")?),
        (due.clone().count() as u64, due.sum::<usize>() as f64)
    );
    fingerprint_rows(set, &["x"])
}

#[test]
fn particles_migrate_across_abutting_zones_and_blocks() {
    solver(|block| {
        let corners =
            if block.name() == "a" { [[0.0, 0.0], [0.0, 4.0]] } else { [[4.0, 0.0], [4.0, 4.0]] };
        let first = 2 * usize::from(block.name() == "b");
        let squares = [0, 1].map(|n| Square { corner: corners[n], turns: first + n });
        let grid = block
            .grid_of_nodes(vec![squares[0].nodes()?, squares[1].nodes()?])
            .max_patch(2)
            .build()?;
        let set = swarm(block, &grid, block.name() == "a")?;
        for step in block.steps(0.5) {
            let step = step?;
            if step.t > 0.0 && step.t.fract() == 0.0 {
                expect_flights(&set, &squares, step.t)?;
            }
            // Those that wait at a seam do not fly on, so all flying is done in a window's first step.
            fly(&set, if step.t.fract() == 0.0 { 1.0 } else { 0.0 })?;
        }
        expect_flights(&set, &squares, 3.0)?;
        if block.rank() == 0 {
            println!("accounted for {}", set.count()? + set.lost());
        } else {
            set.count()?;
        }
        Ok(())
    });
    let link = |(from, to)| {
        format!(
            "{{ from = '{from}.swarm', to = '{to}.swarm', transfer = 'migrate', map = 'abutting' }},"
        )
    };
    // A particle that leaves by a corner needs two links, in either order.
    let links = [("a", "a"), ("a", "b"), ("b", "b"), ("b", "a")].map(link).concat();
    same_fingerprints([[1, 2], [3, 1]].map(|ranks| {
        let run = job(&case(3, &["a", "b"], &links), &ranks).succeeds();
        assert_eq!(
            run.after("accounted for ").map(|n| n.parse::<u64>().unwrap()).sum::<u64>(),
            200
        );
        run
    }));
}

#[test]
fn particles_roll_back_and_migrate_once_in_an_iterated_window() {
    solver(|block| {
        let is_first = block.name() == "a";
        let square = Square {
            corner: [if is_first { 0.0 } else { 4.0 }, 0.0],
            turns: usize::from(!is_first),
        };
        let grid = block.grid([4, 4]).max_patch(2).build()?;
        let set = swarm(block, &grid, is_first)?;
        let extra = block.particles("extra", &grid).build()?;
        let (heard, said) =
            (block.global("heard").allocate::<f64>()?, block.global("said").allocate::<f64>()?);
        block.repeatable()?;
        let (mut repeats, mut first_id) = (0, 0);
        for step in block.steps(None) {
            let t = step?.t;
            set.redistribute()?;
            expect_flights(&set, &[square], t)?;
            fly(&set, 1.0)?;
            assert_eq!(extra.len(), t as usize);
            extra.add(&[("position", (&[1.0, 1.0]).into())])?;
            let id = extra.read::<i64>("id")?[t as usize];
            assert!(block.iteration() == 1 || id == first_id);
            (repeats, first_id) = (repeats + u32::from(block.iteration() > 1), id);
            said.set(t + 1.0 + 0.5 * heard.get()?)?;
        }
        assert!(repeats >= 2);
        expect_flights(&set, &[square], 2.0)
    });
    // The map is that of a field's ghosts.
    let links = "
        { from = 'a.said', to = 'b.heard' }, { from = 'b.said', to = 'a.heard' },
        { from = 'a.swarm', to = 'b.swarm', transfer = 'migrate', map.index = { from = [[3, 0], [3, 3]], to = [[0, 4], [3, 4]], axes = ['j', '-i'] } },";
    let case = case(2, &["a", "b"], links) + "[[iterate]]\nblocks = ['a', 'b']";
    job(&case, &[2, 1]).succeeds();
}

#[test]
fn particles_migrate_to_where_the_target_has_patches() {
    solver(|block| {
        let is_first = block.name() == "a";
        let half = Region::new([if is_first { 0 } else { 4 }], [if is_first { 3 } else { 7 }]);
        let grid = block
            .grid([8])
            .periodic([true])
            .patches((block.rank() == 0).then_some((0, half)))
            .build()?;
        let (set, sink) =
            (block.particles("swarm", &grid).build()?, block.particles("sink", &grid).build()?);
        let x = [0.25, 1.25, 2.25, 3.25, 4.25];
        set.add(&[("x", x[..if is_first && block.rank() == 0 { 5 } else { 0 }].into())])?;
        assert_eq!(set.redistribute()?, 0, "one waits for its link");
        block.start()?;
        let mut counts = Vec::new();
        while block.running() {
            block.exchange("cross")?;
            counts.push([set.count()?, sink.count()?]);
            set.write::<f64>("x")?.iter_mut().for_each(|x| *x += 3.0);
            block.advance(1.0)?;
        }
        // The sink takes those in cell 7, as soon as they are there.
        assert_eq!(
            counts,
            if is_first { [[4, 0], [1, 0], [2, 0]] } else { [[1, 0], [3, 1], [1, 2]] }
        );
        assert!(set.lost() == 0 && column(&sink, "x")?.iter().all(|&x| x == 4.75));
        Ok(())
    });
    let links = "
        { from = 'a.swarm', to = 'b.swarm', transfer = 'migrate', timing = 'manual', name = 'cross' },
        { from = 'b.swarm', to = 'a.swarm', transfer = 'migrate', timing = 'manual', name = 'cross' },
        { from = 'b.swarm', to = 'b.sink', transfer = 'migrate', timing = 'manual', name = 'cross', map.index = { from = [[7], [7]], to = [[4], [4]], axes = ['-i'] } },";
    job(&case(3, &["a", "b"], links), &[2, 1]).succeeds();
}
