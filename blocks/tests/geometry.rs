//! Boxes, searches and floor plans against references that go index by index.
//! The seeds are fixed, so that a failure repeats.

use std::array::from_fn;
use std::collections::BTreeMap;

use fastrand::Rng;
use seamline_blocks::{
    Centring, FloorPlan, Index, PatchId, Region, RegionIndex, Zone, chop, cluster, deal,
};

fn region(rng: &mut Rng, reach: i32, size: i32) -> Region {
    let lo: Index = from_fn(|_| rng.i32(-reach..=reach));
    Region { lo, hi: lo.map(|lo| lo + rng.i32(0..size)) }
}

fn sorted(indices: impl Iterator<Item = Index>) -> Vec<Index> {
    let mut indices: Vec<_> = indices.collect();
    indices.sort_unstable();
    indices
}

#[test]
fn what_holes_leave_is_covered_once() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..500 {
        let whole = region(&mut rng, 2, 9);
        let holes: Vec<_> = (0..rng.usize(..12)).map(|_| region(&mut rng, 5, 7)).collect();
        let left = whole.without(holes.iter().copied());
        assert!(!left.iter().any(Region::is_empty));
        let due = whole.indices().filter(|at| !holes.iter().any(|hole| hole.contains(*at)));
        assert_eq!(sorted(left.iter().flat_map(Region::indices)), sorted(due), "{whole:?}");
    }
}

#[test]
fn a_search_finds_what_a_scan_finds() {
    let mut rng = Rng::with_seed(2);
    for round in 0..200 {
        // Crowded and sparse lists, with a few regions far larger than the rest.
        let reach = [5, 40, 1000, 200_000_000][round % 4];
        let one = |rng: &mut Rng| {
            let size = if rng.u8(..20) == 0 { reach } else { 8 };
            region(rng, reach, size)
        };
        let regions: Vec<_> = (0..rng.usize(..300)).map(|_| one(&mut rng)).collect();
        let index: RegionIndex = regions.iter().copied().collect();
        let near = regions.iter().take(20).map(|region| region.grown([3; 3]));
        for query in near.chain((0..20).map(|_| one(&mut rng))) {
            let mut found = Vec::new();
            index.search(&query, |number, overlap| found.push((number, overlap)));
            found.sort_unstable();
            let due =
                (0..).zip(&regions).filter_map(|(n, each)| Some((n, each.intersect(&query)?)));
            assert_eq!(found, due.collect::<Vec<_>>(), "{query:?}");
        }
    }
}

#[test]
fn patches_tile_their_zones_and_ranks_get_even_runs() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..200 {
        let zones: Vec<_> =
            (0..rng.usize(1..4)).map(|_| Zone::new(region(&mut rng, 9, 12))).collect();
        let max_patch = from_fn(|_| rng.usize(1..8));
        let boxes: Vec<_> = (0..).zip(zones.iter().map(|zone| zone.cells)).collect();
        let mut patches = chop(&boxes, max_patch).unwrap();
        for (number, zone) in (0..).zip(&zones) {
            let own = || patches.iter().filter(|patch| patch.zone == number).map(|p| p.cells);
            assert_eq!(
                sorted(own().flat_map(|cells| cells.indices())),
                sorted(zone.cells.indices())
            );
            for (axis, most) in max_patch.into_iter().enumerate() {
                let sides = || own().map(|cells| cells.extents()[axis]);
                let (short, long) = (sides().min().unwrap(), sides().max().unwrap());
                assert!(long <= most && long - short <= 1);
            }
        }

        let ranks = rng.usize(1..20);
        let weight = |cells: &Region| f64::from(cells.lo[0].rem_euclid(5) + 1);
        deal(&mut patches, ranks, |patch| weight(&patch.cells)).unwrap();
        assert!(patches.is_sorted_by_key(|patch| patch.rank));
        let mut loads = vec![0.0; ranks];
        patches.iter().for_each(|patch| loads[patch.rank.0 as usize] += weight(&patch.cells));
        let share = loads.iter().sum::<f64>() / ranks as f64;
        assert!(loads.iter().all(|load| (load - share).abs() <= 5.0), "{loads:?}");
    }
}

#[test]
fn an_item_belongs_to_the_highest_cell_that_touches_it() {
    let mut rng = Rng::with_seed(4);
    for round in 0..300 {
        let zone = Zone { periodic: from_fn(|_| rng.bool()), ..Zone::new(region(&mut rng, 3, 6)) };
        let mut patches = chop(&[(0, zone.cells)], from_fn(|_| rng.usize(1..4))).unwrap();
        patches.retain(|_| rng.u8(..4) > 0);
        rng.shuffle(&mut patches);
        let plan = FloorPlan::new(3, vec![zone.clone()], patches).unwrap();
        let centring =
            [Centring::Cell, Centring::Node, Centring::Faces, Centring::Edges][round % 4];
        let (stagger, items) = (centring.stagger(round % 3, 3), zone.cells.grown([3; 3]));

        let mut found = BTreeMap::new();
        let unowned = plan.owners(0, stagger, &items, |owned| {
            for at in owned.items.indices() {
                assert!(found.insert(at, Some((owned.patch, owned.shift))).is_none());
            }
        });
        for at in unowned.iter().flat_map(Region::indices) {
            assert!(found.insert(at, None).is_none());
        }

        let holder = |cell: Index| {
            let shift: Index = from_fn(|axis| {
                let (from_low, period) =
                    (cell[axis] - zone.cells.lo[axis], zone.cells.extents()[axis]);
                if zone.periodic[axis] { from_low.rem_euclid(period as i32) - from_low } else { 0 }
            });
            let cell = Region::at(cell).shifted(shift);
            let patch = plan.patches().iter().position(|patch| patch.cells.encloses(&cell))?;
            Some((PatchId(patch as u32), shift))
        };
        let owner = |at: Index| {
            let lo = from_fn(|axis| at[axis] - i32::from(stagger.is_nodal(axis)));
            (at, Region { lo, hi: at }.indices().filter_map(holder).last())
        };
        assert_eq!(found, items.indices().map(owner).collect(), "{plan:?}");
    }
}

#[test]
fn clusters_cover_each_tag_once_and_are_full_enough() {
    let mut rng = Rng::with_seed(5);
    for _ in 0..200 {
        let blobs: Vec<_> = (0..rng.usize(0..5)).map(|_| region(&mut rng, 12, 7)).collect();
        let mut tags: Vec<_> =
            blobs.iter().flat_map(Region::indices).filter(|_| rng.u8(..8) > 0).collect();
        let efficiency = rng.f64();
        let boxes = cluster(tags.clone(), efficiency);
        rng.shuffle(&mut tags);
        assert_eq!(cluster(tags.clone(), efficiency), boxes);
        for (n, cells) in boxes.iter().enumerate() {
            let tagged = cells.indices().filter(|at| tags.contains(at)).count();
            assert!(tagged as f64 >= efficiency * cells.len() as f64);
            assert!(boxes[..n].iter().all(|other| other.intersect(cells).is_none()));
        }
        assert!(tags.iter().all(|&tag| boxes.iter().any(|cells| cells.contains(tag))));
    }
    // An L is cut at its inflection, and a box apart from it at the hole.
    let parts = [([0, 0], [11, 2]), ([0, 3], [2, 9]), ([20, 4], [22, 6])]
        .map(|(lo, hi)| Region::new(lo, hi));
    let boxes = cluster(parts.iter().flat_map(Region::indices).collect(), 0.9);
    assert_eq!((boxes.len(), boxes.iter().map(Region::len).sum()), (3, 36 + 21 + 9));
}
