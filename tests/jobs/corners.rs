//! Ghosts across sides, edges and corners. A box is cut into zones that each lie their own way and
//! are dealt to two programs; every ghost must then hold the value of its place in the box.

use std::array::from_fn;

use fastrand::Rng;
use seamline::{Block, Centring, Field, Index, Nodes, Region, Result};
use seamline_tests::{Job, solver};

use crate::chance::{Axes, axes, cut, own_axis, patches, position, store, value};

const CENTRINGS: [Centring; 4] = [Centring::Cell, Centring::Node, Centring::Faces, Centring::Edges];
const BOX: Region = Region { lo: [0; 3], hi: [6, 5, 4] };
const GHOSTS: usize = 2;

/// A zone: its cells in the box, and the box's axis along each of its own.
struct Piece(Region, Axes);

impl Piece {
    /// The position in the box of a position in the zone.
    fn place(&self, at: Index) -> Index {
        let mut place = [0; 3];
        for (axis, (along, sign)) in self.1.into_iter().enumerate() {
            place[along] = 2 * if sign > 0 { self.0.lo[along] } else { self.0.hi[along] + 1 }
                + sign * at[axis];
        }
        place
    }

    fn nodes(&self) -> Result<Nodes> {
        let shape = self.1.map(|(along, _)| self.0.extents()[along] + 1);
        let all = Region { lo: [0; 3], hi: shape.map(|n| n as i32 - 1) };
        // Stretched and sheared, but smooth.
        let bend = |[x, y, z]: [f64; 3]| [x + 0.01 * y * y, y + 0.2 * z, z + 0.02 * z * z];
        let xyz = all.indices().map(|node| bend(self.place(node.map(|n| 2 * n)).map(f64::from)));
        Ok(Nodes::new(shape, xyz.collect())?)
    }

    /// The component along one of the zone's axes of a vector field over the box.
    fn exact(
        &self,
        centring: Centring,
        part: usize,
        index: Index,
        component: usize,
        round: usize,
    ) -> Option<f64> {
        let place = self.place(position(centring, part, index));
        let (along, sign) = self.1[own_axis(centring, part).unwrap_or(component)];
        let is_inside = (0..3).all(|axis| (0..=2 * BOX.hi[axis] + 2).contains(&place[axis]));
        is_inside.then(|| f64::from(sign) * value(place, along, round))
    }
}

fn solve(block: &Block) -> Result<()> {
    let mut rng = Rng::with_seed(block.param("seed")?);
    let mut pieces: Vec<_> = cut(&mut rng, BOX, 4)
        .into_iter()
        .map(|cells| Piece(cells, axes(rng.usize(..48))))
        .collect();
    rng.shuffle(&mut pieces);
    let others = pieces.split_off(pieces.len() / 2);
    let pieces = if block.name() == "a" { pieces } else { others };
    let nodes = pieces.iter().map(Piece::nodes).collect::<Result<Vec<_>>>()?;
    let mine = patches(&mut rng, block, &nodes.iter().map(Nodes::cells).collect::<Vec<_>>());
    let grid = block.grid_of_nodes(nodes).patches(mine).build()?;
    let declare = |centring: Centring| {
        let shape = if own_axis(centring, 0).is_some() { &[][..] } else { &[3] };
        let field = block.field(&centring.to_string(), &grid).aligned();
        Ok((centring, store::<f64>(&mut rng.fork(), field, &grid, (centring, GHOSTS, shape))?))
    };
    let fields = CENTRINGS.into_iter().map(declare).collect::<Result<Vec<(_, Field<f64>)>>>()?;
    for round in 0..2 {
        let sweep = |visit: &dyn Fn(&mut f64, Option<f64>, bool)| -> Result<()> {
            for (centring, field) in &fields {
                for mut patch in field.write()?.patches() {
                    for ([c, ..], at) in patch
                        .components()
                        .flat_map(|c| patch.region().indices().map(move |at| (c, at)))
                        .collect::<Vec<_>>()
                    {
                        let exact = pieces[patch.zone() as usize].exact(
                            *centring,
                            patch.part(),
                            at,
                            c,
                            round,
                        );
                        let is_valid = patch.valid().contains(at);
                        visit(&mut patch[(at, c)], exact, is_valid);
                    }
                }
            }
            Ok(())
        };
        sweep(&|held, exact, is_valid| *held = exact.filter(|_| is_valid).unwrap_or(-0.5))?;
        if round == 0 {
            block.start()?
        } else {
            block.advance(1.0)?
        }
        fields.iter().try_for_each(|(_, field)| field.fill_ghosts())?;
        sweep(&|held, exact, _| assert_eq!(*held, exact.unwrap_or(-0.5)))?;
    }
    Ok(())
}

#[test]
fn ghosts_hold_the_value_of_their_place() {
    solver(solve);
    for (seed, ranks) in (0..).zip([(1, 1), (3, 2), (1, 4), (2, 2), (2, 1), (1, 1)]) {
        let link = |from, to| {
            format!(
                "[[links]]\nfrom = '{from}'\nto = '{to}'\nmap = 'abutting'\nfields = {:?}\n",
                CENTRINGS.map(|c| c.to_string())
            )
        };
        let block = |name, ranks| {
            format!(
                "blocks.{name} = {{ command = SOLVER, ranks = {ranks}, params.seed = {seed} }}\n"
            )
        };
        // Seams within a block are the ghost fill's, unless a link has them.
        let own = if seed % 2 == 0 { link("a", "a") } else { String::new() };
        let case = [
            "run = { end = 1, window = 1 }\n".into(),
            block("a", ranks.0),
            block("b", ranks.1),
            link("a", "b"),
            link("b", "a"),
            own,
        ];
        Job::new(&case.concat())
            .env("SEAMLINE_ROUTE", if seed == 3 { "mpi" } else { "" })
            .succeeds();
    }
}

#[test]
fn periodic_ghosts_wrap_more_than_once() {
    solver(|block| {
        let mut rng = Rng::with_seed(5);
        for (n, centring) in (0..24).zip(CENTRINGS.into_iter().cycle()) {
            let (shape, periodic): ([usize; 3], [bool; 3]) =
                (from_fn(|_| rng.usize(1..7)), from_fn(|_| rng.usize(..4) > 0));
            let cells = Region { lo: [0; 3], hi: shape.map(|n| n as i32 - 1) };
            let grid = block
                .grid(shape)
                .periodic(periodic)
                .patches(patches(&mut rng, block, &[cells]))
                .build()?;
            let field = store::<f64>(
                &mut rng.fork(),
                block.field(&format!("u{n}"), &grid),
                &grid,
                (centring, 3, &[]),
            )?;
            let exact = |part, index| {
                let (at, ends) = (position(centring, part, index), shape.map(|n| 2 * n as i32));
                let at: Index = from_fn(|axis| {
                    if periodic[axis] { at[axis].rem_euclid(ends[axis]) } else { at[axis] }
                });
                (0..3).all(|axis| (0..=ends[axis]).contains(&at[axis])).then(|| value(at, 0, n))
            };
            for mut patch in field.write()?.patches() {
                for at in patch.region().indices() {
                    patch[at] = exact(patch.part(), at)
                        .filter(|_| patch.valid().contains(at))
                        .unwrap_or(-0.5);
                }
            }
            field.fill_ghosts()?;
            for patch in field.read()?.patches() {
                patch
                    .region()
                    .indices()
                    .for_each(|at| assert_eq!(patch[at], exact(patch.part(), at).unwrap_or(-0.5)));
            }
        }
        block.steps(None).try_for_each(|step| step.map(drop))
    });
    for ranks in [1, 3] {
        Job::new("run = { end = 1, window = 1 }\nblocks.a.command = SOLVER")
            .ranks("a", ranks)
            .succeeds();
    }
}
