//! Particles on hierarchies that are regridded at random. The reference spreads each particle over
//! cells of the finest size, and adds those up to whatever patches there are.

use std::array::from_fn;

use fastrand::Rng;
use seamline::DataType::F64;
use seamline::{
    Block, Count, Field, Hierarchy, Index, Particles, Region, Result, Sampling, Shape, Shared,
};
use seamline_tests::solver;

use crate::chance::value;
use crate::kit::{case, job, run_out, set};
use crate::particle_kit::{
    SHAPES, Speck, add, close, column, deposited, fingerprint, fingerprint_rows, positions,
    same_fingerprints, specks, weights,
};

const CELLS: Region = Region { lo: [0; 3], hi: [11, 9, 0] };

/// How many cells of each level lie in one of level 0.
const RATIOS: [Index; 3] = [[1, 1, 1], [2, 2, 1], [6, 4, 1]];

struct Refined {
    mesh: Hierarchy,
    tags: Field<u8>,
}

impl Refined {
    fn new(block: &Block) -> Result<Self> {
        let base = block.grid([12, 10]).periodic([true, false]).max_patch(5).build()?;
        let mesh = block.hierarchy(&base).refine(2).refine_per_axis([3, 2]);
        let mesh = mesh.blocking(1).buffer(0).max_patch(12).build()?;
        Ok(Self { tags: block.field("tags", &mesh).allocate()?, mesh })
    }

    /// Refines round two places, which may lie on the wall or the period.
    fn regrid(&self, rng: &mut Rng) -> Result<()> {
        let centres = [(); 2].map(|()| [rng.i32(0..12), rng.i32(0..10), 0]);
        for (level, ratio) in RATIOS.into_iter().enumerate().take(self.mesh.levels()) {
            let near = centres.map(|at| Region::at(at).grown([2 - level as i32; 3]).refined(ratio));
            set(&self.tags.level(level)?, |at, _| near.iter().any(|its| its.contains(at)).into())?;
        }
        self.mesh.regrid(&self.tags).map(drop)
    }

    /// The finest level that has a point of level 0, and its cell there.
    fn find(&self, at: [f64; 3]) -> (usize, Index) {
        let cell = |level: usize| from_fn(|n| (at[n] * f64::from(RATIOS[level][n])).floor() as i32);
        let holds = |&level: &usize| {
            let grid = self.mesh.level(level).expect("a level");
            grid.floor_plan().patches().iter().any(|patch| patch.cells.contains(cell(level)))
        };
        let level = (0..self.mesh.levels()).rfind(holds).expect("level 0 has it");
        (level, cell(level))
    }

    fn holder(&self, finest: Index) -> (usize, Index) {
        self.find(from_fn(|n| (f64::from(finest[n]) + 0.5) / f64::from(RATIOS[2][n])))
    }

    /// The finest cells that a particle reaches, and its weight on each.
    fn reach(&self, at: [f64; 3], shape: Shape) -> Vec<(Index, f64)> {
        let level = self.find(at).0;
        let zone = self.mesh.floor_plan().zones()[0].refined(RATIOS[level]);
        let at = from_fn(|n| at[n] * f64::from(RATIOS[level][n]));
        let share = |(cell, w): (Index, f64)| {
            let finest = finest(level, cell);
            finest.indices().map(move |cell| (cell, w / finest.len() as f64))
        };
        weights(at, &zone, 2, [false; 3], shape).into_iter().flat_map(share).collect()
    }

    fn expect_deposit(&self, field: &Field<f64>, specks: &[Speck], shape: Shape) -> Result<()> {
        let due = deposited(specks, |at| self.reach(at, shape));
        for (level, ratio) in RATIOS.iter().enumerate().take(self.mesh.levels()) {
            let is_density = !field.header().amount.is_extensive();
            let per = if is_density { ratio.iter().product::<i32>().into() } else { 1.0 };
            for patch in field.level(level)?.read()?.patches() {
                for at in patch.valid().indices() {
                    let is_open = self.holder(finest(level, at).lo).0 == level;
                    let amount: f64 = finest(level, at).indices().map(&due).sum();
                    close(patch[at], if is_open { per * amount } else { 0.0 });
                }
                fingerprint(patch.valid().indices().map(|at| patch[at]).collect::<Vec<_>>());
            }
        }
        close(field.sum()?, specks.iter().map(|(_, w)| w).sum());
        Ok(())
    }

    fn fill(&self, field: &Field<f64>) -> Result<()> {
        (0..self.mesh.levels()).try_for_each(|n| set(&field.level(n)?, |at, _| value(at, n, 0)))
    }

    /// What a particle gathers from a field that was filled.
    fn gathered(&self, at: [f64; 3], shape: Shape) -> f64 {
        let held = |(level, cell)| value(cell, level, 0);
        self.reach(at, shape).into_iter().map(|(cell, w)| w * held(self.holder(cell))).sum()
    }

    /// Each speck must be there once, in the finest patch that holds it.
    fn expect_specks(&self, set: &Particles, specks: &[Speck]) -> Result<()> {
        let (at, ids) = (positions(set)?, column(set, "id")?);
        for bin in set.patches() {
            let holds = |(level, cell)| level == bin.level && bin.patch.cells.contains(cell);
            let due: Vec<_> =
                (0..specks.len()).filter(|&n| holds(self.find(specks[n].0))).collect();
            let mut held: Vec<_> = bin.rows.clone().map(|row| ids[row] as usize).collect();
            held.sort_unstable();
            assert_eq!(held, due);
            bin.rows.for_each(|row| assert_eq!(at[row], specks[ids[row] as usize].0));
        }
        assert_eq!(set.count()?, specks.len() as u64);
        fingerprint_rows(set, &["x"])
    }
}

fn finest(level: usize, cell: Index) -> Region {
    Region::at(cell).refined(from_fn(|n| RATIOS[2][n] / RATIOS[level][n]))
}

/// Moves every third speck along the period, by an amount of its own.
fn drift(specks: &mut [Speck], set: Option<&Particles>) -> Result<()> {
    let step = |id: usize| if id.is_multiple_of(3) { id as f64 / 8.0 } else { 0.0 };
    specks.iter_mut().enumerate().for_each(|(id, (at, _))| at[0] = (at[0] + step(id)) % 12.0);
    let Some(set) = set else { return Ok(()) };
    let ids = column(set, "id")?;
    set.write::<f64>("x")?.iter_mut().zip(ids).for_each(|(x, id)| *x += step(id as usize));
    Ok(())
}

#[test]
fn particles_follow_regrids_and_deposit_across_levels() {
    solver(|block| {
        let (rng, its) = (&mut Rng::with_seed(5), Refined::new(block)?);
        let rho = block.field("rho", &its.mesh).density().allocate::<f64>()?;
        let mass = block.field("mass", &its.mesh).extensive(Shared::Equal).allocate::<f64>()?;
        let plain = block.field("plain", &its.mesh).allocate::<f64>()?;
        let particles =
            |name| block.particles(name, &its.mesh).attribute("w", F64).attribute("e", F64).build();
        let (ions, gas) = (particles("ions")?, particles("gas")?);
        let mut specks = specks(rng, CELLS, 2, 300);
        add(block, &ions, &specks)?;
        for round in 0..6 {
            its.regrid(rng)?;
            its.expect_specks(&ions, &specks)?;
            drift(&mut specks, Some(&ions))?;
            let shape = SHAPES[round % 3];
            let field = [&rho, &mass, &plain][round / 2];
            ions.deposit("w", field, shape)?;
            its.expect_specks(&ions, &specks)?;
            its.expect_deposit(field, &specks, shape)?;

            gas.remove(&vec![true; gas.len()])?;
            gas.sample(&Sampling::new(field, "w", Count::PerCell(2)))?;
            let sampled = positions(&gas)?.into_iter().zip(column(&gas, "w")?);
            for (at, w) in sampled {
                let (level, cell) = its.find(at);
                let field = field.level(level)?;
                let reader = field.read()?;
                let held =
                    reader.patches().find(|its| its.valid().contains(cell)).expect("it is here")
                        [cell];
                close(
                    2.0 * w,
                    held / if !field.header().amount.is_extensive() {
                        RATIOS[level].iter().product::<i32>().into()
                    } else {
                        1.0
                    },
                );
            }
            close(gas.sum("w")?, ions.sum("w")?);
            fingerprint_rows(&gas, &["x"])?;

            its.fill(field)?;
            ions.gather(field, "e", shape)?;
            let gathered = positions(&ions)?.into_iter().zip(column(&ions, "e")?);
            gathered.for_each(|(at, e)| close(e, its.gathered(at, shape)));
        }
        assert_eq!(its.mesh.levels(), 3);
        let costs: Vec<_> = ions.patches().iter().map(|bin| 1.0 + bin.rows.len() as f64).collect();
        its.mesh.rebalance(&costs)?;
        its.expect_specks(&ions, &specks)?;
        run_out(block)
    });
    same_fingerprints([1, 3].map(|ranks| job(&case(1, &["a"], ""), &[ranks]).succeeds()));
}

#[test]
fn links_with_particles_follow_the_regrids_of_both_blocks() {
    solver(|block| {
        let is_first = block.name() == "a";
        let (rng, its) = (&mut Rng::with_seed(is_first.into()), Refined::new(block)?);
        let [rho, e] =
            ["rho", "e"].map(|name| block.field(name, &its.mesh).density().allocate::<f64>());
        let particles =
            |name| block.particles(name, &its.mesh).attribute("w", F64).attribute("e", F64).build();
        let (rho, e, ions, still, guests) =
            (rho?, e?, particles("ions")?, particles("still")?, particles("guests")?);
        let [mut moving, resting] =
            [7, 8].map(|seed| specks(&mut Rng::with_seed(seed), CELLS, 2, 150));
        if is_first {
            add(block, &ions, &moving)?;
            add(block, &still, &resting)?;
        }
        block.start()?;
        while block.running() {
            its.regrid(rng)?;
            drift(&mut moving, is_first.then_some(&ions))?;
            for level in 0..its.mesh.levels() {
                set(&e.level(level)?, |_, _| block.time())?;
            }
            guests.remove(&vec![true; guests.len()])?;
            if is_first {
                add(block, &guests, &moving)?;
            }
            let time = block.time();
            block.advance(1.0)?;
            if is_first {
                column(&ions, "e")?.into_iter().for_each(|e| close(e, time));
                assert_eq!(guests.count()?, 0);
            } else {
                // The link of those at rest fired only at the start, on other levels.
                its.expect_deposit(&rho, &[&moving[..], &resting].concat(), Shape::CloudInCell)?;
                its.expect_specks(&guests, &moving)?;
            }
        }
        Ok(())
    });
    let links = "
        { from = 'a.ions.w', to = 'b.rho', transfer = 'deposit' },
        { from = 'a.still.w', to = 'b.rho', transfer = 'deposit', every = 100 },
        { from = 'b.e', to = 'a.ions.e', transfer = 'gather', shape = 'quadratic' },
        { from = 'a.guests', to = 'b.guests', transfer = 'migrate' },";
    same_fingerprints(
        [[1, 3], [2, 1]].map(|ranks| job(&case(4, &["a", "b"], links), &ranks).succeeds()),
    );
}

#[test]
fn particles_roll_back_with_the_levels_of_a_repeated_window() {
    solver(|block| {
        let its = Refined::new(block)?;
        let ions = block.particles("ions", &its.mesh).attribute("w", F64).build()?;
        let rho = block.field("rho", &its.mesh).density().allocate::<f64>()?;
        let [heard, said] = ["heard", "said"].map(|name| block.global(name).allocate::<f64>());
        let (heard, said) = (heard?, said?);
        let mut by_window = vec![specks(&mut Rng::with_seed(7), CELLS, 2, 100)];
        add(block, &ions, &by_window[0])?;
        block.repeatable()?;
        for step in block.steps(None) {
            let window = step?.t as usize;
            by_window.truncate(window + 1);
            let mut specks = by_window[window].clone();
            ions.deposit("w", &rho, Shape::CloudInCell)?;
            its.expect_specks(&ions, &specks)?;
            its.expect_deposit(&rho, &specks, Shape::CloudInCell)?;
            drift(&mut specks, Some(&ions))?;
            its.regrid(&mut Rng::with_seed(10 * window as u64 + u64::from(block.iteration())))?;
            by_window.push(specks);
            said.set(window as f64 + 1.0 + 0.5 * heard.get()?)?;
        }
        its.expect_specks(&ions, &by_window[2])
    });
    let links = "{ from = 'a.said', to = 'b.heard' }, { from = 'b.said', to = 'a.heard' }";
    job(&(case(2, &["a", "b"], links) + "[[iterate]]\nblocks = ['a', 'b']"), &[2, 1]).succeeds();
}
