//! Maps that a solver registers, as a function or a table and at either end of the link:
//! the polar fold of a tripolar ocean grid, and a permutation with no pattern at all.

use fastrand::Rng;
use seamline::{Centring, Donor, Index, Region, Site, Turn};
use seamline_tests::solver;

use crate::kit::{case, expect, job, mark, on_both_routes, run_out, set};

const NI: i32 = 12;
const NJ: i32 = 6;

/// The cell that a ghost stands for, and -1 if the way there leads over the pole.
fn behind([i, j, _]: Index) -> Option<(Index, f64)> {
    match j {
        ..0 => None,
        0..NJ => Some(([i.rem_euclid(NI), j, 0], 1.0)),
        _ => Some(([(NI - 1 - i).rem_euclid(NI), 2 * NJ - 1 - j, 0], -1.0)),
    }
}

#[test]
fn a_polar_fold_turns_vectors_and_fills_corners() {
    solver(|block| {
        let grid = block.grid([NI as usize, NJ as usize]).periodic([true, false]);
        let grid = grid.max_patch(5).build()?;
        let half_turn = Turn::parse(&["-i", "-j"])?;
        let fold = move |Site { index: [i, j, _], .. }| {
            (j >= NJ).then(|| Donor::at([NI - 1 - i, 2 * NJ - 1 - j]).turned(half_turn))
        };
        block.map("fold", fold)?;
        let sites = Region::new([0, NJ], [NI - 1, NJ + 1]).indices().map(Site::at);
        let mine = sites.skip(block.rank()).step_by(block.size());
        block.map_table("rows", mine.filter_map(|site| Some((site, fold(site)?))))?;
        // Face i lies below cell i, so its mirror image is one further on.
        block.map("faces", move |Site { index: [i, j, _], .. }| {
            (j >= NJ).then(|| Donor::at([NI - i, 2 * NJ - 1 - j]).turned(half_turn))
        })?;

        let field = |name| block.field(name, &grid).ghosts(2);
        let scalars = [field("t").allocate::<f64>()?, field("s").allocate()?];
        let vectors = ["v", "w"].map(|name| field(name).components(3).aligned().allocate::<f64>());
        let vectors = vectors.into_iter().collect::<Result<Vec<_>, _>>()?;
        let flow = field("flow").centring(Centring::Face(0)).aligned().allocate::<f64>()?;
        for round in 0..3 {
            let value = |[i, j, _]: Index, c| mark([i.rem_euclid(NI), j, 0], 3 * round + c as u64);
            let all = || scalars.iter().chain(&vectors).chain([&flow]);
            all().try_for_each(|field| set(field, value))?;
            if round == 0 {
                block.start()?
            } else {
                block.advance(1.0)?
            }
            all().try_for_each(|field| field.fill_ghosts())?;
            for field in &scalars {
                expect(field, |at, c| behind(at).map_or(f64::NAN, |(at, _)| value(at, c)))?;
            }
            for field in &vectors {
                let turned = |(at, sign), c| value(at, c) * if c < 2 { sign } else { 1.0 };
                expect(field, |at, c| behind(at).map_or(f64::NAN, |donor| turned(donor, c)))?;
            }
            expect(&flow, |at, _| match behind(at) {
                Some(([i, j, _], sign)) => sign * value([i + i32::from(sign < 0.0), j, 0], 0),
                None => f64::NAN,
            })?;
        }
        Ok(())
    });
    let links = "
        { from = 'a', to = 'a', fields = ['t', 'v'], map.custom = 'fold' },
        { from = 'a', to = 'a', fields = ['s', 'w'], map.custom = 'rows' },
        { from = 'a.flow', to = 'a.flow', map.custom = 'faces' },";
    job(&case(2, &["a"], links), &[1]).succeeds();
    on_both_routes(&case(2, &["a"], links), [4], [3]);
}

#[test]
fn either_end_registers_a_permutation() {
    solver(|block| {
        let (line, sheet) = (Region::new([0], [89]), Region::new([0, 0], [9, 8]));
        let mut donors: Vec<_> = sheet.indices().collect();
        Rng::with_seed(3).shuffle(&mut donors);
        let rows = line.indices().zip(&donors).map(|(at, from)| (Site::at(at), Donor::at(*from)));
        let mine = rows.skip(block.rank()).step_by(block.size());
        block.map_table(&format!("table_{}", block.name()), mine)?;
        let known = donors.clone();
        let function = move |site: Site| Some(Donor::at(known[site.index[0] as usize]));
        block.map(&format!("function_{}", block.name()), function)?;

        if block.name() == "a" {
            let grid = block.grid([10, 9]).max_patch(4).build()?;
            let u = block.field("u", &grid).components(2).allocate::<f64>()?;
            return block.steps(None).try_for_each(|step| {
                let window = step?.window;
                set(&u, |at, c| mark(at, 2 * window + c as u64))
            });
        }
        let grid = block.grid([90]).max_patch(16).build()?;
        let fields = MAPS.map(|name| block.field(name, &grid).components(2).allocate::<f64>());
        run_out(block)?;
        fields.into_iter().try_for_each(|field| {
            expect(&field?, |[i, ..], c| mark(donors[i as usize], 4 + c as u64))
        })
    });
    const MAPS: [&str; 4] = ["table_a", "table_b", "function_a", "function_b"];
    let links =
        MAPS.map(|map| format!("{{ from = 'a.u', to = 'b.{map}', map.custom = '{map}' }},"));
    on_both_routes(&case(2, &["a", "b"], &links.concat()), [3, 2], [1, 4]);
}

#[test]
fn faulty_maps_are_refused_with_the_item_at_fault() {
    solver(|block| {
        let grid = block.grid([4, 4]).max_patch(2).build()?;
        block.field("u", &grid).components(2).aligned().allocate::<f64>()?;
        let row = |to: [i32; 2], from: [i32; 2]| (Site::at(to), Donor::at(from));
        block.map_table("twice", [row([3, 3], [block.rank() as i32, 0])])?;
        block.map_table("unturned", [row([1, 2], [0, 0])])?;
        block.map("astray", |Site { index: [i, j, _], .. }| {
            Some(Donor::at([i + i32::from(j == 1), j]).turned(Turn::IDENTITY))
        })?;
        run_out(block)
    });
    for (map, problem) in [
        ("twice", "the table gives [3, 3] two sources, [0, 0] and [1, 0]"),
        ("unturned", "the map does not say how they lie at [1, 2]"),
        ("astray", "for example [3, 1], since a.u has no [4, 1]"),
    ] {
        let links = format!("{{ from = 'a.u', to = 'b.u', map.custom = '{map}' }}");
        job(&case(1, &["a", "b"], &links), &[1, 2]).fails_with(&[problem, "case.toml:3:"]);
    }
}
