//! The `index` map against a cell-by-cell reference: every signed permutation and centring, on
//! random floor plans, memory layouts and rank counts. Every route must give the reference's bits.

use std::array::from_fn;
use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;
use seamline::{AnyField, Block, Centring, Element, Index, Region, Result, Zone};
use seamline_tests::{Job, is_on_device, solver};

use crate::chance::{Axes, axes, own_axis, patches, position, store, value};

const UNTOUCHED: f64 = 111.0;

struct Trial {
    number: usize,
    seed: u64,
    axes: Axes,
    /// The source's and the target's.
    centrings: [Centring; 2],
    zones: [Region; 2],
    regions: [Region; 2],
    shape: Vec<usize>,
    aligned: bool,
    /// 0 to 4 are the five types unconverted; 5 is f32 in km to f64 in m.
    kind: usize,
    sender: &'static str,
    is_manual: bool,
}

/// All 48 permutations with one of two halves of the centrings.
fn trials(seed: u64) -> Vec<Trial> {
    let mut rng = Rng::with_seed(seed);
    let trial = |number: usize| {
        let (axes, own) = (axes(number % 48), rng.usize(..3));
        let centrings = match number / 48 * 2 + (seed as usize + number) % 2 {
            0 => [Centring::Cell; 2],
            1 => [Centring::Node; 2],
            2 => [Centring::Faces; 2],
            3 => [Centring::Edges; 2],
            4 => [Centring::Face(axes[own].0), Centring::Face(own)],
            _ => [Centring::Edge(axes[own].0), Centring::Edge(own)],
        };
        // One in eight is large enough for several segments, chunks and whole tiles.
        let longest = if rng.usize(..8) == 0 { 40 } else { 6 };
        let extents: Index = from_fn(|_| rng.i32(longest / 2 - 2..=longest));
        let mut turned = [0; 3];
        (0..3).for_each(|axis| turned[axes[axis].0] = extents[axis]);
        let regions = [turned, extents].map(|extents| {
            let lo: Index = from_fn(|_| rng.i32(-9..9));
            Region { lo, hi: from_fn(|axis| lo[axis] + extents[axis] - 1) }
        });
        let mut zones = regions.map(|region| region.grown(from_fn(|_| rng.i32(0..3))));
        // The target may lie partly in the ghosts.
        zones[1] = zones[1].shifted(from_fn(|_| rng.i32(-1..=1)));
        let kind = rng.usize(..6);
        let aligned = kind != 4 && rng.bool();
        let mut shape: Vec<_> = (0..rng.usize(..=3)).map(|_| rng.usize(1..3)).collect();
        if aligned && own_axis(centrings[1], 0).is_none() {
            shape.splice(..shape.len().min(1), [3]);
        }
        let (sender, is_manual) =
            (if rng.usize(..6) == 0 { "b" } else { "a" }, rng.usize(..4) == 0);
        Trial {
            number,
            seed: rng.u64(..),
            axes,
            centrings,
            zones,
            regions,
            shape,
            aligned,
            kind,
            sender,
            is_manual,
        }
    };
    (0..3 * 48).map(trial).collect()
}

impl Trial {
    fn link(&self) -> String {
        let Self { number, sender, .. } = self;
        let [from, to] = self.regions.map(|region| region.display(3));
        let axes = self.axes.map(|(axis, sign)| {
            format!("{}{}", if sign < 0 { "-" } else { "" }, ["i", "j", "k"][axis])
        });
        let timing = if self.is_manual { "timing = 'manual'\nname = 'by-hand'" } else { "" };
        format!(
            "[[links]]\nfrom = '{sender}.s{number}'\nto = 'b.t{number}'\nmap.index = {{ from = {from}, to = {to}, axes = {axes:?} }}\n{timing}\n"
        )
    }

    fn declare(&self, block: &Block, end: usize) -> Result<AnyField> {
        let mut rng = Rng::with_seed(self.seed + end as u64);
        let mine = patches(&mut rng, block, &[self.zones[end]]);
        let grid =
            block.grid_of_zones(3, vec![Zone::new(self.zones[end])]).patches(mine).build()?;
        let mut field = block.field(&format!("{}{}", ["s", "t"][end], self.number), &grid);
        field = if self.aligned { field.aligned() } else { field };
        let (rng, layout) = (&mut rng.fork(), (self.centrings[end], 1, &self.shape[..]));
        Ok(match (self.kind, end) {
            (0, _) => AnyField::clone(&*store::<f64>(rng, field, &grid, layout)?),
            (1, _) => AnyField::clone(&*store::<f32>(rng, field, &grid, layout)?),
            (2, _) => AnyField::clone(&*store::<i64>(rng, field, &grid, layout)?),
            (3, _) => AnyField::clone(&*store::<i32>(rng, field, &grid, layout)?),
            (4, _) => AnyField::clone(&*store::<u8>(rng, field, &grid, layout)?),
            (_, 0) => AnyField::clone(&*store::<f32>(rng, field.units("km"), &grid, layout)?),
            _ => AnyField::clone(&*store::<f64>(rng, field.units("m"), &grid, layout)?),
        })
    }

    /// What the target's item must hold, if the link writes it.
    fn expected(&self, item: &Item, round: usize) -> Option<f64> {
        let ([from, to], centring) = (self.regions, self.centrings[1]);
        let at = position(centring, item.part, item.index);
        let touches = |cells: &Region| {
            (0..3).all(|n| (2 * cells.lo[n]..=2 * cells.hi[n] + 2).contains(&at[n]))
        };
        // Regions count cells on all faces or edges, and otherwise the field's own items.
        let in_cells = matches!(centring, Centring::Faces | Centring::Edges);
        let is_named = match (in_cells, item.is_valid) {
            (true, true) => to.intersect(&self.zones[1]).is_some_and(|cells| touches(&cells)),
            (true, false) => touches(&to),
            (false, _) => to.contains(item.index),
        };
        if !is_named || (!item.is_valid && touches(&self.zones[1])) {
            return None;
        }
        let ends = |region: Region, centring| match in_cells {
            true => (region.lo.map(|n| 2 * n), region.hi.map(|n| 2 * n + 2)),
            false => (position(centring, 0, region.lo), position(centring, 0, region.hi)),
        };
        let ((low, high), (origin, _)) = (ends(from, self.centrings[0]), ends(to, centring));
        let mut source = [0; 3];
        for (axis, (along, sign)) in self.axes.into_iter().enumerate() {
            source[along] =
                if sign > 0 { low[along] } else { high[along] } + sign * (at[axis] - origin[axis]);
        }
        let (mut component, mut sign) = (item.component, 1);
        match own_axis(centring, item.part).filter(|_| self.aligned) {
            Some(axis) => sign = self.axes[axis].1,
            None if self.aligned => (component[0], sign) = self.axes[component[0]],
            None => {}
        }
        Some(
            f64::from(sign)
                * value(source, flat(component), round)
                * if self.kind == 5 { 1000.0 } else { 1.0 },
        )
    }
}

fn flat([a, b, c]: [usize; 3]) -> usize {
    a + 3 * (b + 3 * c)
}

struct Item {
    part: usize,
    index: Index,
    component: [usize; 3],
    is_valid: bool,
}

/// Replaces every value of a field, ghosts included, by a function of it.
fn update(field: &AnyField, new: impl Fn(&Item, f64) -> f64) -> Result<()> {
    fn typed<T: Element>(field: &AnyField, new: &dyn Fn(&Item, f64) -> f64) -> Result<()> {
        for mut patch in field.typed::<T>()?.write()?.patches() {
            for (component, index) in patch
                .components()
                .flat_map(|c| patch.region().indices().map(move |at| (c, at)))
                .collect::<Vec<_>>()
            {
                let item = Item {
                    part: patch.part(),
                    index,
                    component,
                    is_valid: patch.valid().contains(index),
                };
                patch[(index, component)] =
                    T::from_f64(new(&item, patch[(index, component)].to_f64()));
            }
        }
        Ok(())
    }
    let each = [typed::<f64>, typed::<f32>, typed::<i64>, typed::<i32>, typed::<u8>];
    each[field.header().data_type as usize](field, &new)
}

fn solve(block: &Block) -> Result<()> {
    let trials = trials(block.param("seed")?);
    let ends = |end, block_of: fn(&Trial) -> &str| {
        let mine = trials.iter().filter(|trial| block_of(trial) == block.name());
        mine.map(|trial| Ok((trial, trial.declare(block, end)?))).collect::<Result<Vec<_>>>()
    };
    let (sources, targets) = (ends(0, |trial| trial.sender)?, ends(1, |_| "b")?);
    targets.iter().try_for_each(|(_, field)| update(field, |_, _| UNTOUCHED))?;
    for round in 0..3 {
        for (trial, field) in &sources {
            let at = |item: &Item| position(trial.centrings[0], item.part, item.index);
            update(field, |item, _| {
                if item.is_valid { value(at(item), flat(item.component), round) } else { 0.0 }
            })?;
        }
        if round == 0 {
            block.start()?;
        } else {
            block.exchange("by-hand")?;
            block.advance(block.max_dt())?;
        }
        for (trial, field) in &targets {
            update(field, |item, held| {
                let expected = trial.expected(item, round).unwrap_or(UNTOUCHED);
                assert_eq!(
                    held.to_bits(),
                    expected.to_bits(),
                    "{held} for {expected} at {:?} of {:?} {}",
                    item.index,
                    trial.centrings,
                    trial.link()
                );
                UNTOUCHED
            })?;
        }
    }
    let routes: BTreeSet<_> = block.traffic().iter().map(|traffic| traffic.route).collect();
    routes.iter().for_each(|route| println!("route {route}"));
    Ok(())
}

#[test]
fn every_turn_and_centring_on_every_route() {
    solver(solve);
    // Block b has all targets and some sources.
    let on_node: &[_] = match ["a", "b"].map(is_on_device) {
        [false, false] => &["local", "pull", "push", "ring", "split"],
        [true, false] => &["pinned-push", "pinned-ring"],
        [false, true] => &["local", "pinned-pull", "pinned-ring"],
        [true, true] => &[
            "ipc-pull",
            "ipc-push",
            "ipc-ring",
            "local",
            "pinned-pull",
            "pinned-push",
            "pinned-ring",
        ],
    };
    let over_mpi = if on_node.contains(&"split") { "mpi" } else { "pinned-mpi" };
    for (route, expected) in [("", on_node), ("mpi", &["local", over_mpi])] {
        for (seed, (senders, receivers)) in (0..).zip([(1, 1), (2, 5), (5, 2), (3, 4), (4, 3)]) {
            let mut case = String::from("run = { end = 2, window = 1 }\n");
            for (name, ranks) in [("a", senders), ("b", receivers)] {
                writeln!(
                    case,
                    "blocks.{name} = {{ command = SOLVER, ranks = {ranks}, params.seed = {seed} }}"
                )
                .unwrap();
            }
            case.extend(trials(seed).iter().map(Trial::link));
            let outcome = Job::new(&case).env("SEAMLINE_ROUTE", route).succeeds();
            let seen: BTreeSet<_> = outcome.after("route ").collect();
            assert!(expected.iter().all(|route| seen.contains(route)), "{}", outcome.text);
            assert!(
                route.is_empty()
                    || seen.iter().all(|seen| seen.ends_with("mpi") || *seen == "local")
            );
        }
    }
}
