//! Planning a map with weights for many ranks in one process: no rank needs much beyond its share.

use std::sync::Arc;

use seamline_blocks::Bounds;
use seamline_blocks::{DataType, FloorPlan, Header, Patch, Rank, Region, Stagger, Threads, Zone};
use seamline_mappings::sparse::{Items, Party, Request, Rule, run_together};
use seamline_mappings::stencils::Method;

/// The unit square in `tiles` by `tiles` patches of `side` cells a side, one for each rank.
fn tiled(tiles: i32, side: i32) -> Arc<FloorPlan> {
    let bounds = Some(Bounds { lower: [0.0; 3], upper: [1.0; 3] });
    let zone = Zone { bounds, ..Zone::new(Region::new([0, 0], [tiles * side - 1; 2])) };
    let patch = |n: i32| {
        let cells =
            Region::new([0, 0], [side - 1; 2]).shifted([n % tiles * side, n / tiles * side, 0]);
        Patch { zone: 0, cells, rank: Rank(n as u32) }
    };
    Arc::new(FloorPlan::new(2, vec![zone], (0..tiles * tiles).map(patch).collect()).unwrap())
}

#[test]
fn a_rank_reads_little_more_than_its_share_from_a_few_neighbours() {
    let (grids, firsts, threads) = ([tiled(8, 20), tiled(7, 21)], [0, 64, 113], Threads::new(1));
    let plane =
        |side: f64, [i, j, _]: [i32; 3]| (f64::from(i) + 0.5 + 3.0 * (f64::from(j) + 0.5)) / side;
    for method in [Method::Linear, Method::Rbf] {
        let party = |rank: u32, end: usize| {
            let ranks = firsts[end]..firsts[end + 1];
            let items = match ranks.contains(&rank) {
                true => Items::new(
                    grids[end].clone(),
                    Rank(rank - ranks.start),
                    Stagger::CELL,
                    None,
                    Arc::default(),
                )
                .unwrap(),
                false => Items::none(),
            };
            let (header, ranks) = (Header::new("u", DataType::F64), ranks.map(Rank).collect());
            Party { name: "u".into(), header, ranks, rank: Rank(rank), items }
        };
        let request = |rank| Request {
            ends: [0, 1].map(|end| party(rank, end)),
            rule: Rule::Near(method),
            reaches_out: false,
            may_drop: false,
            has_fraction: false,
            checks_ids: true,
        };
        let plans =
            run_together((0..113).map(|rank| request(rank).task(&threads)).collect()).unwrap();
        for intake in plans[64..].iter().map(|plan| &plan.intake) {
            let halo: Vec<_> = intake
                .pieces()
                .flat_map(|piece| piece.items.indices())
                .map(|at| plane(160.0, at))
                .collect();
            assert!(
                halo.len() < 3 * 23 * 23 && intake.batches.len() <= 9,
                "{method:?}: {}",
                halo.len()
            );
            let (rows, mut first) = (&intake.weighted.as_ref().unwrap().rows, 0);
            assert_eq!(rows.ends.len(), 21 * 21);
            for (at, &end) in
                intake.targets().flat_map(|(_, items)| items.indices()).zip(&rows.ends)
            {
                let entries = std::mem::replace(&mut first, end as usize)..end as usize;
                let value: f64 =
                    entries.map(|n| rows.weights[n] * halo[rows.columns[n] as usize]).sum();
                assert!((value - plane(147.0, at)).abs() < 1e-11, "{method:?} at {at:?}");
            }
        }
    }
}
