//! The public multiblock grids against their declared connections: the seams that are found, and
//! what ghosts hold across them in real jobs.

use std::array::from_fn;
use std::path::{Path, PathBuf};

use seamline::{Block, Centring, Grid, Index, Nodes, Region, Result};
use seamline_example_support::public_data;
use seamline_mappings::{Seam, Skin, find_seams};
use seamline_tests::{Job, solver};

use crate::connections::{Connection, Declared};
use crate::examples::total;

const LOOP: &str = "self-looping-grid.cgns";
const SPHERE: &str = "even_sphere.fmt";

/// Each file, and its connections counted from both sides.
const GRIDS: [(&str, usize); 4] =
    [("5blocks-struc.cgns", 22), ("bump_str.cgns", 4), (LOOP, 2), (SPHERE, 2 * 12)];

const DEPTH: usize = 2;

fn find(file: &str) -> Option<PathBuf> {
    public_data(&format!("multiblock/{file}"))
}

fn declared(block: &Block) -> Result<Declared> {
    Ok(Declared::read(block.param::<String>("grid")?.as_ref()))
}

fn faces(path: &Path) -> usize {
    Declared::read(path).connections.iter().map(Connection::faces).sum()
}

/// A job on one grid, with a block for each rank count and `abutting` links between those named.
fn job(path: &Path, ranks: &[usize], links: &[(&str, &str)]) -> Job {
    let mut case = "run = { end = 1, window = 1 }\n".to_owned();
    for (share, (name, count)) in ["a", "b"].iter().zip(ranks).enumerate() {
        let params = format!("grid = {path:?}, share = {share}, shares = {}", ranks.len());
        case += &format!("[blocks.{name}]\ncommand = SOLVER\nranks = {count}\n");
        case += &format!("params = {{ {params} }}\n");
    }
    for (from, to) in links {
        case += &format!("[[links]]\nfrom = '{from}.u'\nto = '{to}.u'\nmap = 'abutting'\n");
    }
    Job::new(&case)
}

const BOTH_WAYS: &[(&str, &str)] = &[("a", "b"), ("b", "a")];

/// This block's grid, and for each of its zones the file's zone and cells.
fn deal(block: &Block, file: &Declared) -> Result<(Grid, Vec<(usize, Region)>)> {
    let shares = block.param("shares")?;
    let mut pieces: Vec<_> = file.zones.iter().map(Nodes::cells).enumerate().collect();
    if let ([(_, all)], 2) = (&pieces[..], shares) {
        let halves = [(0, all.hi[0] / 2), (all.hi[0] / 2 + 1, all.hi[0])];
        pieces = halves.map(|(lo, hi)| (0, all.with_bounds(0, lo, hi))).into();
    }
    let mine: Vec<_> = pieces.into_iter().skip(block.param("share")?).step_by(shares).collect();
    let nodes = mine.iter().map(|(zone, cells)| {
        let zone = &file.zones[*zone];
        let nodes = Centring::Node.stagger(0, zone.dim()).items(cells);
        Nodes::new(nodes.extents(), nodes.indices().map(|node| zone.at(node)).collect())
    });
    Ok((block.grid_of_nodes(nodes.collect::<Result<_, _>>()?).max_patch(3).build()?, mine))
}

/// A number that no other cell of the file has.
fn label((zone, cell): (usize, Index)) -> f64 {
    cell.into_iter().fold(zone as f64 + 1.0, |label, n| 100.0 * label + f64::from(n))
}

fn as_connection(seam: &Seam, dim: usize) -> Connection {
    let (stagger, transform) = (Centring::Node.stagger(0, dim), seam.glue.transform);
    let side = seam.glue.items.lo[seam.axis] + i32::from(seam.outwards < 0);
    let nodes = stagger.items(&seam.glue.items).with_bounds(seam.axis, side, side);
    Connection {
        zone: seam.zone as usize,
        donor: seam.glue.zone as usize,
        nodes,
        donor_nodes: transform.staggered(stagger).image(&nodes),
        transform: from_fn(|n| transform.turn.sign(n) * (transform.turn.axis(n) as i32 + 1)),
    }
}

#[test]
fn the_seams_found_are_the_declared_connections() {
    solver(|block| {
        let Declared { zones, connections } = declared(block)?;
        for zones_in_a_grid in [zones.len(), 2, 1] {
            let skin = |zones: &[Nodes]| Ok(Skin::of(&block.grid_of_nodes(zones.into()).build()?));
            let skins = zones.chunks(zones_in_a_grid).map(skin).collect::<Result<Vec<_>>>()?;
            let seams = find_seams(&skins.iter().collect::<Vec<_>>())?;
            let mut found: Vec<_> =
                seams.iter().map(|s| as_connection(s, zones[0].dim())).collect();
            found.sort();
            assert_eq!(found, connections);
        }
        println!("connections: {}", connections.len());
        block.steps(None).try_for_each(|step| step.map(drop))
    });
    for (file, count) in GRIDS {
        let Some(path) = find(file) else { continue };
        for ranks in [1, 3] {
            assert_eq!(total(&job(&path, &[ranks], &[]).succeeds(), "connections:"), ranks * count);
        }
    }
}

/// Checks every ghost across a side, and a surface's corner ghosts. Prints how many there are,
/// counting each only in the patch that lies nearest to it.
fn check_ghosts(block: &Block) -> Result<()> {
    let file = declared(block)?;
    let (grid, pieces) = deal(block, &file)?;
    let u = block.field("u", &grid).ghosts(DEPTH).allocate::<f64>()?;
    let in_file = |zone: u32, at: Index| {
        let (zone, cells) = pieces[zone as usize];
        (zone, Region::at(at).shifted(cells.lo).lo)
    };
    for mut patch in u.write()?.patches() {
        patch.valid().indices().for_each(|at| patch[at] = label(in_file(patch.zone(), at)));
    }
    block.steps(None).try_for_each(|step| step.and_then(|_| u.fill_ghosts()))?;

    let (mut joined, mut corners) = (0, 0);
    for patch in u.read()?.patches() {
        for at in patch.region().indices() {
            let (zone, cell) = in_file(patch.zone(), at);
            let outside = file.axes_outside(zone, cell);
            // Three zones meet at each corner of the sphere. The edges of a volume may have donors.
            if outside.len() > 1 && grid.dim() == 3 {
                continue;
            }
            let expected = file.donor(zone, cell).map(label);
            let held = Some(patch[at]).filter(|held| !held.is_nan());
            assert_eq!(held, expected, "in cell {cell:?} of zone {zone}");
            let last = file.zones[zone].cells().hi;
            let nearest = from_fn(|n| at[n] + cell[n].clamp(0, last[n]) - cell[n]);
            if patch.valid().contains(nearest) {
                joined += usize::from(outside.len() == 1 && held.is_some());
                corners += usize::from(outside.len() == 2);
            }
        }
    }
    println!("joined ghosts: {joined}\nempty corner ghosts: {corners}");
    Ok(())
}

#[test]
fn ghosts_hold_their_declared_donors_and_otherwise_nan() {
    solver(check_ghosts);
    for (file, _) in GRIDS {
        let Some(path) = find(file) else { continue };
        for (ranks, route) in [([1, 1], ""), ([3, 2], ""), ([1, 3], "mpi")] {
            let outcome = job(&path, &ranks, BOTH_WAYS).env("SEAMLINE_ROUTE", route).succeeds();
            assert_eq!(total(&outcome, "joined ghosts:"), DEPTH * faces(&path), "{file}");
            if file == SPHERE {
                assert_eq!(total(&outcome, "empty corner ghosts:"), 6 * 4 * DEPTH * DEPTH);
            }
        }
    }
}

#[test]
fn a_zone_joins_itself_by_a_link_or_by_fill_ghosts_alone() {
    solver(check_ghosts);
    let Some(path) = find(LOOP) else { return };
    for links in [&[("a", "a")][..], &[]] {
        for ranks in [1, 3] {
            let outcome = job(&path, &[ranks], links).succeeds();
            assert_eq!(total(&outcome, "joined ghosts:"), DEPTH * faces(&path));
        }
    }
}

#[test]
fn a_cell_vector_is_refused_across_the_kinks_of_the_sphere() {
    solver(|block| {
        let (grid, _) = deal(block, &declared(block)?)?;
        let _u = block.field("u", &grid).components(2).aligned().ghosts(DEPTH).allocate::<f64>()?;
        block.start()
    });
    let Some(path) = find(SPHERE) else { return };
    for ranks in [[1, 1], [2, 3]] {
        job(&path, &ranks, BOTH_WAYS).fails_with(&["kinked", "keep the vector on faces"]);
    }
}

#[test]
fn face_data_turns_across_the_kinks_of_the_sphere() {
    solver(|block| {
        let file = declared(block)?;
        let (grid, pieces) = deal(block, &file)?;
        let u = block.field("u", &grid).centring(Centring::Faces).aligned().ghosts(DEPTH);
        let u = u.allocate::<f64>()?;
        // The step across a face, which changes its sign with the direction of the axis.
        let gradient = |zone: u32, axis: usize, above: Index| {
            let below = from_fn(|n| above[n] - i32::from(n == axis));
            let value = |cell| Some(label(file.donor(pieces[zone as usize].0, cell)?).sqrt());
            Some(value(above)? - value(below)?)
        };
        for mut patch in u.write()?.patches() {
            for at in patch.valid().indices() {
                patch[at] = gradient(patch.zone(), patch.part(), at).expect("a closed surface");
            }
        }
        block.steps(None).try_for_each(|step| step.and_then(|_| u.fill_ghosts()))?;
        let mut checked = 0;
        for patch in u.read()?.patches() {
            let (zone, axis) = (patch.zone(), patch.part());
            let own = Centring::Faces.stagger(axis, 2).items(&pieces[zone as usize].1);
            for at in patch.region().indices() {
                let Some(expected) = gradient(zone, axis, at) else { continue };
                assert_eq!(patch[at], expected, "on face {at:?} of axis {axis} in zone {zone}");
                checked += usize::from(!own.contains(at));
            }
        }
        println!("faces beyond seams: {checked}");
        Ok(())
    });
    let Some(path) = find(SPHERE) else { return };
    for ranks in [[1, 1], [2, 3]] {
        let outcome = job(&path, &ranks, BOTH_WAYS).succeeds();
        assert!(total(&outcome, "faces beyond seams:") >= DEPTH * faces(&path));
    }
}

#[test]
fn the_example_joins_every_declared_face() {
    for ((file, _), ranks) in GRIDS.into_iter().zip([2, 1, 3, 2]) {
        let Some(path) = find(file) else { continue };
        let outcome = Job::from_file("examples/public-grid/case.toml")
            .set(&format!("blocks.even.params.grid={path:?}"))
            .set(&format!("blocks.odd.params.grid={path:?}"))
            .ranks("even", ranks)
            .succeeds();
        // Cutting the loop in two makes one more seam, of one face.
        let cut = if file == LOOP { 2 } else { 0 };
        assert_eq!(total(&outcome, "joined faces:"), faces(&path) + cut, "{file}");
    }
}
