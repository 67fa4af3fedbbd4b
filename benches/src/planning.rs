//! Planning a link between two large floor plans on one rank, search structures included.

use std::sync::Arc;

use anyhow::{Result, ensure};
use seamline::{DataType, FloorPlan, Header, Rank, Region, Zone};
use seamline_blocks::chop;
use seamline_mappings::{End, Inflow, Link, Map, Planner, Writes, plan_together};

use crate::runner::{pinned, results};
use crate::timing::{report, timed};

pub const PATCHES_PER_AXIS: i32 = 64;
const PATCH: i32 = 16;

pub fn measure() -> Result<f64> {
    let mut command = pinned(std::env::current_exe()?);
    // The peer keeps freed memory too, so neither pays for page faults after its first plan.
    command.env("MALLOC_MMAP_MAX_", "0").env("MALLOC_TRIM_THRESHOLD_", "4000000000");
    Ok(results(command.arg("--planning"))?["seamline"])
}

fn end(shift: i32) -> Result<End> {
    let zones = vec![Zone::new(Region::new([shift; 3], [shift + PATCH * PATCHES_PER_AXIS - 1; 3]))];
    let patches = chop(&[(0, zones[0].cells)], [PATCH as usize; 3])?;
    let (header, floor_plan) =
        (Header::new("u", DataType::F64), Arc::new(FloorPlan::new(3, zones, patches)?));
    Ok(End { name: "u".into(), header, floor_plan, ranks: [Rank(0)].into() })
}

pub fn solve() -> Result<()> {
    let sample = |_| {
        let (from, to, components) = (end(0)?, end(PATCH / 2)?, Region::at([0; 3]));
        let link = Link {
            id: 0,
            name: "link".into(),
            from,
            to,
            map: Map::Same,
            writes: Writes::Alone,
            components,
        };
        let planner =
            Planner::new(Rank(0), vec![Inflow { links: vec![link], reserved: None }], Vec::new());
        let (seconds, plans) = timed(|| plan_together(vec![planner]));
        let pieces = plans?[0][&0].intake.pieces().count();
        ensure!(
            pieces == (2 * PATCHES_PER_AXIS as usize - 1).pow(3),
            "the plan has {pieces} pieces"
        );
        Ok(seconds)
    };
    report("seamline", (0..7).map(sample).collect::<Result<_>>()?);
    Ok(())
}
